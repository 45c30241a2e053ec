//! The passes from TTIR to TTNN, under the names that tt-mlir gives them.

mod composites;
mod convert;
mod dead_code;
mod deallocate;
mod decompose;
mod layout;
mod lowering;
mod result_dtypes;
mod workaround;
mod wrap;

use crate::{Catalogue, verify};
use ir::{Module, Pass, Result, run_passes};

pub use composites::COMPOSITE;

pub const LEGALIZE_COMPOSITES: &Pass<Catalogue> = &Pass {
    name: "legalize-stablehlo-composite-to-ttir",
    summary: "Turn each StableHLO composite that a spec names into its op",
    run: composites::run,
};

pub const TO_LINALG: &Pass<Catalogue> = &Pass {
    name: "convert-ttir-to-linalg",
    summary: "Inline calls, and turn each TTIR op into upstream Linalg",
    run: crate::linalg::run,
};

pub const PIPELINE_NAME: &str = "ttir-to-ttnn-runtime-pipeline";
pub const PIPELINE_ALIAS: &str = "ttir-to-ttnn-backend-pipeline";

/// Every pass, in the order of the pipeline.
pub const PIPELINE: &[&Pass<Catalogue>] = &[
    &Pass {
        name: "ttcore-wrap-device-module",
        summary: "Move the functions into a device module",
        run: wrap::run,
    },
    &Pass {
        name: "convert-ttir-to-ttnn",
        summary: "Inline calls, and turn each TTIR op into TTNN ops on the device's dtypes",
        run: convert::run,
    },
    &Pass {
        name: "ttnn-layout",
        summary: "Put each tensor that has no layout in tiles, in DRAM",
        run: layout::run,
    },
    &Pass {
        name: "ttnn-workaround",
        summary: "Convert tensors to the dtypes and layouts that each op demands",
        run: workaround::run,
    },
    &Pass {
        name: "ttnn-deallocate",
        summary: "Free each tensor after its last use",
        run: deallocate::run,
    },
];

/// Runs `passes` on a verified module, and verifies what each of them leaves.
pub fn run(
    module: &mut Module,
    passes: &[&Pass<Catalogue>],
    catalogue: &Catalogue,
    after_each: &mut dyn FnMut(&Pass<Catalogue>, &Module),
) -> Result<()> {
    run_passes(module, passes, catalogue, &mut |pass, module| {
        after_each(pass, module);
        verify(module, catalogue).map_err(|error| error.context(format!("after --{}", pass.name)))
    })
}

/// The whole pipeline.
pub fn lower_to_ttnn(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    run_passes(module, PIPELINE, catalogue, &mut |_, _| Ok(()))?;
    verify(module, catalogue).map_err(|error| error.context("after lowering"))
}

/// Whether the module holds TTNN ops, and none of TTIR.
pub fn is_lowered(module: &Module) -> bool {
    let (mut ttir, mut ttnn) = (false, false);
    module.root.walk(&mut |op| {
        ttir |= op.dialect() == "ttir";
        ttnn |= op.dialect() == "ttnn";
    });
    ttnn && !ttir
}
