//! The module that a command works on.

use crate::catalogue;
use crate::failure::{InFile, Outcome};
use crate::files::{self, MAX_MODULE_BYTES};
pub use backend::cli::DeviceOptions;
use backend::passes::{ConstEval, Options};
use backend::{Program, flatbuffer};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ir::{Module, Result};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Source {
    /// MLIR text or a flatbuffer; `-` reads stdin
    pub file: PathBuf,
    #[command(flatten)]
    pub device: DeviceOptions,
}

#[derive(clap::Args, Clone, Copy)]
pub struct LoweringOptions {
    /// Where what depends only on constants and parameters is computed, once for all calls
    #[arg(long, value_name = "WHERE", default_value = ConstEval::default().name(), value_parser = const_evals())]
    const_eval: ConstEval,
    /// Lower each op as it is written, without fusing, folding or merging any
    #[arg(long)]
    no_simplify: bool,
    /// Make each chain of elementwise ops one compute kernel; for `--emit python` and `--on ttnn`
    #[arg(long)]
    pub tiles: bool,
}

impl From<LoweringOptions> for Options {
    fn from(options: LoweringOptions) -> Self {
        Self {
            const_eval: options.const_eval,
            simplifies: !options.no_simplify,
            tiles: options.tiles,
        }
    }
}

fn const_evals() -> impl TypedValueParser<Value = ConstEval> {
    PossibleValuesParser::new(ConstEval::ALL.map(ConstEval::name)).map(|name| {
        ConstEval::ALL.into_iter().find(|known| known.name() == name).unwrap_or_default()
    })
}

/// Any StableHLO in it becomes TTIR.
pub fn verify(device: DeviceOptions, module: &mut Module) -> Result<()> {
    device.apply(module).and_then(|()| backend::verify(module, catalogue()))?;
    if backend::stablehlo::is_in(module, catalogue()) {
        backend::stablehlo::convert(module, catalogue())?;
        backend::verify(module, catalogue())?;
    }
    Ok(())
}

pub fn load(device: DeviceOptions, path: &Path) -> Outcome<Module> {
    load_either(device, path).map(|(module, _)| module)
}

/// The module, and whether it was a flatbuffer.
pub fn load_either(device: DeviceOptions, path: &Path) -> Outcome<(Module, bool)> {
    let bytes = files::read(path, MAX_MODULE_BYTES).in_file(path)?;
    let (mut module, is_stored) =
        (parse_module(&bytes).in_file(path)?, flatbuffer::is_flatbuffer(&bytes));
    drop(bytes);
    verify(device, &mut module).and_then(|()| backend::tiles::gather(&mut module)).in_file(path)?;
    backend::settle_mesh(&mut module, catalogue()).in_file(path).map(|()| (module, is_stored))
}

impl Source {
    /// The module, verified.
    pub fn load(&self) -> Outcome<Module> {
        load(self.device, &self.file)
    }
}

/// The function called `name`, or else the first public one.
pub fn program(module: &Module, name: Option<&str>) -> Result<Program> {
    Program::new(module, module.function(name)?)
}

/// TTNN that has its layouts is taken as it stands, so that what the device would refuse in it is seen.
pub fn on_device(program: &Program, options: Options) -> Result<Program> {
    let mut used = program.function().children().flat_map(|op| &op.operands);
    let has_layout =
        |&value| program.values()[value].as_tensor().is_none_or(|ty| ty.encoding.is_some());
    if program.is_lowered() && used.all(has_layout) {
        Ok(program.clone())
    } else {
        program.lowered_with(catalogue(), options)
    }
}

pub fn read_module(path: &Path) -> Result<Module> {
    parse_module(&files::read(path, MAX_MODULE_BYTES)?)
}

pub fn parse_module(bytes: &[u8]) -> Result<Module> {
    match flatbuffer::is_flatbuffer(bytes) {
        true => flatbuffer::read(bytes, catalogue()),
        false => ir::parse_with(files::as_text(bytes)?, crate::registry().syntax()),
    }
}
