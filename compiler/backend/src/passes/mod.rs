//! The passes from TTIR to TTNN, under the names that tt-mlir gives them.

mod const_eval;
mod convert;
mod copies;
mod cpu_hoist;
mod dead_code;
mod deallocate;
mod decompose;
mod form;
mod integers;
mod layout;
mod lowering;
mod outline;
mod requirements;
mod result_dtypes;
mod transfers;
mod wide_constants;
mod workaround;
mod wrap;

use crate::hoisted::Kind;
use crate::simplify::fusing::{self, Coarser};
use crate::{Catalogue, simplify, stablehlo, verify};
use ir::{Module, Pass, Result, run_passes};

pub use crate::stablehlo::COMPOSITE;
pub(crate) use cpu_hoist::TAG as HOIST_TAG;
pub(crate) use dead_code::remove as remove_dead_code;

pub const LEGALIZE_COMPOSITES: &Pass<Catalogue> = &Pass {
    name: "legalize-stablehlo-composite-to-ttir",
    summary: "Turn each StableHLO composite that a spec names into its op",
    run: stablehlo::legalize_composites,
};

pub const FROM_STABLEHLO: &Pass<Catalogue> = &Pass {
    name: "convert-stablehlo-to-ttir",
    summary: "Inline calls, and turn each StableHLO op into TTIR ops",
    run: stablehlo::convert,
};

pub const FUSING: &Pass<Catalogue> = &Pass {
    name: "ttir-fusing",
    summary: "Replace the formula of each op that fuses by that op",
    run: |module, catalogue| fusing::run(module, catalogue, Coarser::Allowed),
};

pub const PRECISE_FUSING: &Pass<Catalogue> = &Pass {
    name: "ttir-precise-fusing",
    summary: "The same, unless the op's kernel is less precise than the ops that it would replace",
    run: |module, catalogue| fusing::run(module, catalogue, Coarser::Refused),
};

pub const INLINE: &Pass<Catalogue> = &Pass {
    name: "inline",
    summary: "Replace each call by the ops of its function",
    run: |module, _| crate::inline::inline_calls(module),
};

/// A pass that the registry has, since it applies patterns.
macro_rules! registered {
    ($name:expr) => {
        &Pass {
            name: $name,
            summary: "",
            run: |module, catalogue| {
                let registry = (catalogue.registry)();
                registry.apply(module, registry.known_pass($name)?)
            },
        }
    };
}

const CSE: &Pass<Catalogue> = registered!("cse");

/// The passes that leave less for the device to do.
const SIMPLIFYING: &[&Pass<Catalogue>] = &[
    INLINE,
    PRECISE_FUSING,
    registered!(simplify::DECOMPOSITION.0),
    CSE,
    registered!("canonicalize"),
    registered!(simplify::INVERSE_OPS.0),
    CSE,
];

pub const TO_LINALG: &Pass<Catalogue> = &Pass {
    name: "convert-ttir-to-linalg",
    summary: "Inline calls, and turn each TTIR op into upstream Linalg",
    run: crate::linalg::run,
};

const WRAP: &Pass<Catalogue> = &Pass {
    name: "ttcore-wrap-device-module",
    summary: "Move the functions into a device module",
    run: wrap::run,
};

const HOIST_TAGGED: &Pass<Catalogue> = &Pass {
    name: "cpu-hoist-manually-tagged",
    summary: "Move each op that is tagged ttir.should_hoist into a CPU function",
    run: cpu_hoist::tagged,
};

const CONST_EVAL: &Pass<Catalogue> = &Pass {
    name: "const-eval-hoist-transform",
    summary: "Move what depends only on constants and parameters into cached functions",
    run: const_eval::run,
};

const HOIST_CONST_EVAL: &Pass<Catalogue> = &Pass {
    name: "cpu-hoist-const-eval",
    summary: "Make the cached functions of TTIR ops run on the CPU",
    run: cpu_hoist::const_eval,
};

const CONVERT: &Pass<Catalogue> = &Pass {
    name: "convert-ttir-to-ttnn",
    summary: "Inline calls, and turn each TTIR op into TTNN ops on the device's dtypes",
    run: convert::run,
};

const DEVICE_FOLDS: &Pass<Catalogue> = &Pass {
    name: "ttnn-canonicalize",
    summary: "Canonicalize, if the module has a TTNN op with folds or patterns",
    run: |module, catalogue| {
        let registry = (catalogue.registry)();
        let has_folds = |name: &&str| registry.op(name).is_some_and(|it| !it.folds.is_empty());
        let folding =
            Vec::from_iter(catalogue.ttnn.iter().map(|it| it.def.name()).filter(has_folds));
        let has_one = |it: &&ir::Operation| it.children().any(|op| folding.contains(&&*op.name));
        match !folding.is_empty() && module.functions().iter().any(has_one) {
            true => registry.apply(module, registry.known_pass("canonicalize")?),
            false => Ok(()),
        }
    },
};

pub(crate) const LAYOUT: &Pass<Catalogue> = &Pass {
    name: "ttnn-layout",
    summary: "Put tensors in tiles in DRAM, and move them to and from CPU functions",
    run: layout::run,
};

const WORKAROUND: &Pass<Catalogue> = &Pass {
    name: "ttnn-workaround",
    summary: "Convert tensors to what each op demands, and keep writes out of views",
    run: workaround::run,
};

const DEALLOCATE: &Pass<Catalogue> = &Pass {
    name: "ttnn-deallocate",
    summary: "Free each tensor after its last use",
    run: deallocate::run,
};

/// Every pass that a pipeline may hold.
pub const LOWERING: &[&Pass<Catalogue>] = &[
    WRAP,
    HOIST_TAGGED,
    CONST_EVAL,
    HOIST_CONST_EVAL,
    CONVERT,
    DEVICE_FOLDS,
    LAYOUT,
    WORKAROUND,
    DEALLOCATE,
];

/// Where the ops that depend only on constants and parameters run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ConstEval {
    /// In place, in every call.
    Off,
    /// On the device, in the first call.
    #[default]
    Device,
    /// On the CPU, in the first call.
    Cpu,
}

impl ConstEval {
    pub const ALL: [Self; 3] = [Self::Off, Self::Device, Self::Cpu];

    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Device => "device",
            Self::Cpu => "cpu",
        }
    }
}

/// What the pipeline does beyond lowering each op.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub const_eval: ConstEval,
    /// Whether it first fuses, folds and merges ops.
    pub simplifies: bool,
    /// Whether each chain of elementwise ops becomes one kernel, which only Python can launch.
    pub tiles: bool,
}

impl Options {
    /// Lowers the very ops that are given, as the tests of one op must.
    pub const AS_WRITTEN: Self =
        Self { const_eval: ConstEval::Device, simplifies: false, tiles: false };
}

impl From<ConstEval> for Options {
    fn from(const_eval: ConstEval) -> Self {
        Self { const_eval, simplifies: true, tiles: false }
    }
}

impl Default for Options {
    fn default() -> Self {
        ConstEval::default().into()
    }
}

/// The passes from TTIR to TTNN, in order.
pub fn pipeline(options: impl Into<Options>) -> Vec<&'static Pass<Catalogue>> {
    let Options { const_eval, simplifies, tiles } = options.into();
    let kernels: &[_] = if tiles { &[crate::tiles::FOR_TTNN] } else { &[] };
    let (simplifying, folding): (_, &[_]) =
        if simplifies { (SIMPLIFYING, &[DEVICE_FOLDS]) } else { (&[], &[]) };
    let (early, late): (&[_], &[_]) = match const_eval {
        ConstEval::Off => (&[], &[]),
        // After the workarounds, so that the conversions of weights are cached too.
        ConstEval::Device => (&[], &[CONST_EVAL]),
        ConstEval::Cpu => (&[CONST_EVAL, HOIST_CONST_EVAL], &[CONST_EVAL]),
    };
    [
        &[WRAP, HOIST_TAGGED],
        simplifying,
        early,
        kernels,
        &[CONVERT],
        folding,
        &[LAYOUT, WORKAROUND],
        late,
        &[DEALLOCATE],
    ]
    .concat()
}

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
    lower_with(module, catalogue, Options::default())
}

pub fn lower_with(
    module: &mut Module,
    catalogue: &Catalogue,
    options: impl Into<Options>,
) -> Result<()> {
    run_passes(module, &pipeline(options), catalogue, &mut |_, _| Ok(()))?;
    verify(module, catalogue).map_err(|error| error.context("after lowering"))
}

/// Whether the module holds TTNN ops, and TTIR ops only in its CPU functions.
pub fn is_lowered(module: &Module) -> bool {
    let on_device = module.functions().into_iter().filter(|f| Kind::of(f) != Some(Kind::Cpu));
    let dialects: Vec<_> = on_device.flat_map(|f| f.children()).map(|op| op.dialect()).collect();
    dialects.contains(&"ttnn") && !dialects.contains(&"ttir")
}

/// Whether the formula in `g` differs from chip to chip, or from mesh to mesh.
fn uses_mesh(g: &sim::Graph) -> bool {
    g.has_read_mesh() || g.nodes().iter().any(|node| node.primitive.depends_on_mesh())
}
