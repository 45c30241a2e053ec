//! The module that a command works on.

use crate::catalogue;
use crate::failure::{InFile, Outcome};
use crate::files::{self, MAX_MODULE_BYTES};
use backend::passes::ConstEval;
use backend::{Mesh, Program, flatbuffer};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ir::{Module, Position, Result, error};
use sim::Arch;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Source {
    /// MLIR text or a flatbuffer; `-` reads stdin
    pub file: PathBuf,
    #[command(flatten)]
    pub device: DeviceOptions,
}

#[derive(clap::Args, Clone, Copy)]
pub struct DeviceOptions {
    /// The mesh of chips, in place of the one that the module declares
    #[arg(long, value_name = "ROWSxCOLUMNS", value_parser = parse_mesh)]
    pub mesh: Option<Mesh>,
    /// The chip: wormhole or blackhole [default: the one that the module names, or else wormhole]
    #[arg(long, value_name = "CHIP")]
    pub arch: Option<Arch>,
}

#[derive(clap::Args, Clone, Copy)]
pub struct ConstEvalOption {
    /// Where what depends only on constants and parameters is computed, once for all calls
    #[arg(long, value_name = "WHERE", default_value = ConstEval::default().name(), value_parser = const_evals())]
    pub const_eval: ConstEval,
}

fn const_evals() -> impl TypedValueParser<Value = ConstEval> {
    PossibleValuesParser::new(ConstEval::ALL.map(ConstEval::name)).map(|name| {
        ConstEval::ALL.into_iter().find(|known| known.name() == name).unwrap_or_default()
    })
}

pub fn parse_mesh(text: &str) -> Result<Mesh, String> {
    let size = |text: &str| text.parse().ok().filter(|size| (1..=64).contains(size));
    let mesh = text.split_once(['x', ',']).and_then(|(a, b)| Some([size(a)?, size(b)?]));
    mesh.ok_or_else(|| "expected rows and columns from 1 to 64, such as 2x4".to_owned())
}

impl DeviceOptions {
    pub fn verify(self, module: &mut Module) -> Result<()> {
        if self.mesh.is_some() || self.arch.is_some() {
            // Setting either edits functions, which would mend a wrong signature.
            module.verify_functions()?;
        }
        self.mesh.map_or(Ok(()), |mesh| backend::set_mesh(module, mesh))?;
        self.arch.map_or(Ok(()), |arch| backend::set_arch(module, arch))?;
        backend::verify(module, catalogue())
    }

    pub fn load(self, path: &Path) -> Outcome<Module> {
        self.load_either(path).map(|(module, _)| module)
    }

    /// The module, and whether it was a flatbuffer.
    pub fn load_either(self, path: &Path) -> Outcome<(Module, bool)> {
        let bytes = files::read(path, MAX_MODULE_BYTES).in_file(path)?;
        let (mut module, is_stored) =
            (parse_module(&bytes).in_file(path)?, flatbuffer::is_flatbuffer(&bytes));
        drop(bytes);
        self.verify(&mut module).in_file(path)?;
        backend::settle_mesh(&mut module, catalogue()).in_file(path).map(|()| (module, is_stored))
    }
}

impl Source {
    /// The module, verified.
    pub fn load(&self) -> Outcome<Module> {
        self.device.load(&self.file)
    }
}

/// The function called `name`, or else the first public one.
pub fn program(module: &Module, name: Option<&str>) -> Result<Program> {
    Program::new(module, module.function(name)?)
}

/// TTNN that has its layouts is taken as it stands, so that what the device would refuse in it is seen.
pub fn on_device(program: &Program, const_eval: ConstEval) -> Result<Program> {
    let mut used = program.function().children().flat_map(|op| &op.operands);
    let has_layout =
        |&value| program.values()[value].as_tensor().is_none_or(|ty| ty.encoding.is_some());
    if program.is_lowered() && used.all(has_layout) {
        Ok(program.clone())
    } else {
        program.lowered_with(catalogue(), const_eval)
    }
}

pub fn read_module(path: &Path) -> Result<Module> {
    parse_module(&files::read(path, MAX_MODULE_BYTES)?)
}

pub fn parse_module(bytes: &[u8]) -> Result<Module> {
    match flatbuffer::is_flatbuffer(bytes) {
        true => flatbuffer::read(bytes, catalogue()),
        false => ir::parse(as_text(bytes)?),
    }
}

pub fn as_text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|cause| {
        let lines = bytes[..cause.valid_up_to()].split(|&byte| byte == b'\n');
        let column = lines.clone().next_back().map_or(0, <[u8]>::len) as u32 + 1;
        error!("the file is neither UTF-8 text nor a flatbuffer of this compiler")
            .at(Some(Position { line: lines.count() as u32, column }))
    })
}
