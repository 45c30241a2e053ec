//! The tile path: TTIR to D2M, D2M to TTKernel, and TTKernel on simulated cores or as C++.

mod body;
mod chain;
mod cpp;
mod definitions;
mod for_ttnn;
mod kernel;
mod launch;
mod machine;
mod names;
mod on_grid;
mod schedule;
mod to_d2m;
mod to_ttkernel;
mod walk;

pub use cpp::kernel_cpp;
pub(crate) use definitions::definitions;
pub use definitions::{d2m_op, own_ops, ttkernel_op};
pub(crate) use for_ttnn::launched;
pub(crate) use kernel::TileKernel;
pub(crate) use launch::{launch, round_to_format};
pub(crate) use names::{GENERIC, KERNEL, TILE_FORMAT, stated_format};
pub use on_grid::gather;
pub(crate) use walk::Walk;

use crate::{Catalogue, passes};
use ir::{Module, Pass, Result};

pub const TO_D2M: &Pass<Catalogue> = &Pass {
    name: "ttir-to-d2m",
    summary: "Inline calls, and turn each chain of elementwise ops into a d2m.generic on tiles",
    run: to_d2m::run,
};

pub const TO_TTKERNEL: &Pass<Catalogue> = &Pass {
    name: "convert-d2m-to-ttkernel",
    summary: "Turn the region of each d2m.generic into a compute kernel",
    run: to_ttkernel::run,
};

pub(crate) const FOR_TTNN: &Pass<Catalogue> = &Pass {
    name: "ttir-to-kernel-launches",
    summary: "Turn each chain of elementwise ops into the launch of one compute kernel",
    run: for_ttnn::run,
};

/// Both passes to TTKernel.
pub fn lower(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    to_d2m::to_plain_form(module, catalogue)?;
    passes::run(module, &[TO_TTKERNEL], catalogue, &mut |_, _| {})
}

/// Whether the module has been through `--ttir-to-d2m`.
pub fn is_tiled(module: &Module) -> bool {
    let mut found = false;
    module.root.walk(&mut |op| found |= op.is(GENERIC));
    found
}
