//! The chip that a function is compiled for.

use ir::{Attribute, Module, Operation, Result, error};
use sim::Arch;

const ARCH: &str = "opsmith.arch";

pub fn set_arch(module: &mut Module, arch: Arch) -> Result<()> {
    module.edit_functions(&mut |function, _| {
        function.attributes.set(ARCH, Attribute::String(arch.name().into()));
        Ok(())
    })
}

/// `None` unless the function names one.
pub fn arch_of(function: &Operation) -> Result<Option<Arch>> {
    let parsed = |name: &Attribute| name.as_str().unwrap_or_default().parse();
    let arch = function.attribute(ARCH).map(parsed).transpose();
    arch.map_err(|cause: String| error!("has a wrong '{ARCH}': {cause}"))
}

pub fn vector_unit(arch: Arch) -> sfpu::Chip {
    match arch {
        Arch::Wormhole => sfpu::Chip::Wormhole,
        Arch::Blackhole => sfpu::Chip::Blackhole,
    }
}
