use crate::failure::{Failure, InFile, Outcome};
use crate::source::{ConstEvalOption, Source};
use crate::{files, native};
use backend::{emit, flatbuffer, passes, tiles};
use generated::CATALOGUE;
use ir::{Module, PrintOptions};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

/// Compile TTIR to one target
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  opc compile model.mlir --emit python -o model.py
  opc compile model.mlir --emit flatbuffer -o model.ttnn")]
pub struct Compile {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    lowering: ConstEvalOption,
    /// The target
    #[arg(long)]
    emit: Target,
    /// Where to write it
    #[arg(short, long, default_value = "-", value_name = "OUT")]
    output: PathBuf,
    /// Also build the hoisted CPU functions into this shared library, with LLVM's tools
    #[arg(long, value_name = "FILE")]
    cpu_library: Option<PathBuf>,
    /// The folder that has mlir-opt, mlir-translate and clang
    #[arg(long, value_name = "DIR", default_value = "/usr/lib/llvm-22/bin")]
    llvm: PathBuf,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Target {
    /// MLIR text in the TTNN dialect
    Ttnn,
    /// A script that calls the ttnn library
    Python,
    /// A program that calls the ttnn library
    Cpp,
    /// A binary for `opc run`
    Flatbuffer,
    /// MLIR text in upstream dialects, for the CPU
    Linalg,
    /// MLIR text with chains of elementwise ops on tiles
    D2m,
    /// MLIR text with a compute kernel for each chain
    Ttkernel,
    /// Those kernels in C++, with `// -----` between them
    KernelCpp,
    /// Python functions that run on the CPU, through ttir_cpu.py
    Torch,
}

impl Compile {
    pub fn run(self) -> Outcome {
        let to_terminal = files::is_standard(&self.output) && std::io::stdout().is_terminal();
        if self.emit == Target::Flatbuffer && to_terminal {
            return Err(Failure::new(
                &self.source.file,
                "a flatbuffer is binary; name a file with -o",
            ));
        }
        let (mut module, file) = (self.source.load()?, &self.source.file);
        let compiled = self.compile(&mut module).in_file(file)?;
        if let Some(library) = &self.cpu_library {
            files::write(library, native::build(&module, &self.llvm).in_file(file)?)?;
        }
        match self.emit {
            Target::Python | Target::Torch => write_script(&self.output, &compiled),
            _ => files::write(&self.output, compiled),
        }
    }

    fn compile(&self, module: &mut Module) -> ir::Result<Vec<u8>> {
        match self.emit {
            Target::Linalg => (passes::TO_LINALG.run)(module, &CATALOGUE)?,
            Target::D2m => (tiles::TO_D2M.run)(module, &CATALOGUE)?,
            Target::Ttkernel | Target::KernelCpp => tiles::lower(module, &CATALOGUE)?,
            Target::Torch => {}
            _ => passes::lower_with(module, &CATALOGUE, self.lowering.const_eval)?,
        }
        match self.emit {
            Target::Ttnn | Target::Linalg | Target::D2m | Target::Ttkernel => {
                Ok(ir::print(module, PrintOptions::default()).into())
            }
            Target::KernelCpp => tiles::kernel_cpp(module, &CATALOGUE).map(Into::into),
            Target::Python => emit::python(module, &CATALOGUE).map(Into::into),
            Target::Torch => emit::torch(module, &CATALOGUE).map(Into::into),
            Target::Cpp => emit::cpp(module, &CATALOGUE).map(Into::into),
            Target::Flatbuffer => flatbuffer::write(module, &CATALOGUE),
        }
    }
}

/// Writes a script and, if it is a file that imports `ttir_cpu`, that module beside it.
pub fn write_script(path: &Path, script: &[u8]) -> Outcome {
    let imports = script.split(|&byte| byte == b'\n').any(|line| line == b"import ttir_cpu");
    let is_stream = files::is_standard(path) || path.metadata().is_ok_and(|it| !it.is_file());
    if imports && !is_stream {
        let module = path.with_file_name("ttir_cpu.py");
        if module == path {
            return Err(Failure::new(path, "the script imports this name; choose another"));
        }
        files::write(&module, CATALOGUE.ttir_cpu)?;
    }
    files::write(path, script)
}
