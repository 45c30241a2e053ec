//! What tensor ops add to `opt`: the device's options, and flatbuffers as input.

use crate::{Catalogue, Mesh, flatbuffer};
use clap::{ArgMatches, Args, Command, FromArgMatches};
use dialect::cli::Frontend;
use dialect::{Invocation, Registry};
use ir::{Module, Result};
use sim::Arch;
use std::process::ExitCode;

#[derive(Args, Clone, Copy)]
pub struct DeviceOptions {
    /// The mesh of chips, in place of the one that the module declares
    #[arg(long, value_name = "ROWSxCOLUMNS", value_parser = parse_mesh)]
    pub mesh: Option<Mesh>,
    /// The chip: wormhole or blackhole [default: the one that the module names, or else wormhole]
    #[arg(long, value_name = "CHIP")]
    pub arch: Option<Arch>,
}

pub fn parse_mesh(text: &str) -> Result<Mesh, String> {
    let size = |text: &str| text.parse().ok().filter(|size| (1..=64).contains(size));
    let mesh = text.split_once(['x', ',']).and_then(|(a, b)| Some([size(a)?, size(b)?]));
    mesh.ok_or_else(|| "expected rows and columns from 1 to 64, such as 2x4".to_owned())
}

impl DeviceOptions {
    pub fn apply(self, module: &mut Module) -> Result<()> {
        if self.mesh.is_some() || self.arch.is_some() {
            // Setting either edits functions, which would mend a wrong signature.
            module.verify_functions()?;
        }
        self.mesh.map_or(Ok(()), |mesh| crate::set_mesh(module, mesh))?;
        self.arch.map_or(Ok(()), |arch| crate::set_arch(module, arch))
    }
}

struct Tensors<'a> {
    catalogue: &'a Catalogue,
    device: DeviceOptions,
}

impl Frontend for Tensors<'_> {
    fn read_binary(&self, bytes: &[u8]) -> Option<Result<Module>> {
        flatbuffer::is_flatbuffer(bytes).then(|| flatbuffer::read(bytes, self.catalogue))
    }

    fn prepare(&self, module: &mut Module, passes: &[Invocation]) -> Result<()> {
        let mut device = self.device;
        for pass in passes.iter().rev() {
            let (mesh, arch) = crate::pipelines::device(&pass.options)?;
            (device.mesh, device.arch) = (device.mesh.or(mesh), device.arch.or(arch));
        }
        device.apply(module)
    }
}

pub fn opt_command(registry: &Registry, name: &'static str) -> Command {
    dialect::cli::command(registry, name)
        .args(DeviceOptions::augment_args(Command::new("")).get_arguments())
}

/// `matches` are those of [`opt_command`].
pub fn opt(
    catalogue: &Catalogue,
    registry: &Registry,
    command: Command,
    matches: &ArgMatches,
) -> ExitCode {
    let device = DeviceOptions::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    dialect::cli::run(registry, &Tensors { catalogue, device }, command, matches)
}
