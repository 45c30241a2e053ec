//! Chains of elementwise ops as kernels that stay among a program's calls to ttnn.

use super::body::Body;
use super::names::{GENERIC, TILE_FORMAT};
use super::schedule::schedule;
use super::{cpp, to_d2m};
use crate::hoisted::Kind;
use crate::mesh::Meshes;
use crate::{Catalogue, inline};
use ir::{Attribute, Module, Operation, Result, ensure};
use sfpu::Format;

const SOURCE: &str = "source";
const DST32: &str = "fp32_dest_acc_en";

pub(super) fn run(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    ensure!(!super::is_tiled(module), "kernels for ttnn start from TTIR, and this module has D2M");
    inline::inline_calls(module)?;
    let meshes = Meshes::of(module);
    module.edit_functions(&mut |function, values| {
        if Kind::of(function) == Some(Kind::Cpu) {
            return Ok(());
        }
        to_d2m::convert(function, values, meshes, catalogue)?;
        for generic in function.regions[0].operations.iter_mut().filter(|op| op.is(GENERIC)) {
            let body = Body::of(generic, values, catalogue)?;
            let kernel = schedule(&body).map_err(|error| generic.blame(error))?;
            if kernel.formats().any(|it| matches!(it, Format::Bfp8 | Format::Bfp4)) {
                let cause = ir::error!("has '{TILE_FORMAT}', which only `--on tiles` takes");
                return Err(generic.blame(cause));
            }
            let source = cpp::source(&kernel, catalogue)?;
            generic.regions.clear();
            generic.properties.set(SOURCE, Attribute::String(source.into()));
            generic.properties.set(DST32, Attribute::bool(kernel.dst32));
        }
        Ok(())
    })
}

/// The C++ of an op that this pass has made, and whether its DST has 32 bits.
pub fn launched(op: &Operation) -> Option<(&str, bool)> {
    let source = op.attribute(SOURCE).filter(|_| op.is(GENERIC))?.as_str()?;
    Some((source, op.attribute(DST32) == Some(&Attribute::bool(true))))
}
