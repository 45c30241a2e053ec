//! `opc run --on ttnn`

use crate::catalogue;
use crate::progress;
use backend::chip::{self, Chip, Halt};
use backend::passes::Options;
use backend::run::MeshTensor;
use backend::{Program, arch_of};
use ir::{Result, error};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(clap::Args)]
pub struct ChipOptions {
    /// For --on ttnn, the Python that has it [default: $OPSMITH_PYTHON, or that of `opsmith setup`]
    #[arg(long, value_name = "FILE")]
    python: Option<PathBuf>,
    /// For --on ttnn, how long one op may take before it counts as a hang
    #[arg(long, value_name = "SECONDS", default_value_t = 1800)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=86_400))]
    timeout: u32,
}

pub struct OnTtnn {
    pub lowered: Program,
    tiles: bool,
    chip: Chip,
}

impl OnTtnn {
    pub fn open(lowered: Program, tiles: bool, options: &ChipOptions) -> Result<Self> {
        let python = chip::find_python(options.python.as_deref(), Path::new(""));
        let python =
            python.ok_or_else(|| error!("no Python with ttnn is set up: {}", chip::HOW_TO_GET))?;
        let chip = Chip::open(&python, arch_of(lowered.function())?, options.timeout)?;
        crate::note(format_args!("real kernels: {}, {}", chip.title, chip.arch));
        Ok(Self { lowered, tiles, chip })
    }

    pub fn results(&mut self, inputs: &[MeshTensor]) -> Result<Vec<MeshTensor>> {
        run(&mut self.chip, &self.lowered, inputs)
    }

    /// The results of another program, which is still in TTIR.
    pub fn results_of(
        &mut self,
        program: &Program,
        inputs: &[MeshTensor],
    ) -> Result<Vec<MeshTensor>> {
        let options = Options { tiles: self.tiles, ..Options::AS_WRITTEN };
        run(&mut self.chip, &program.lowered_with(catalogue(), options)?, inputs)
    }
}

fn run(chip: &mut Chip, lowered: &Program, inputs: &[MeshTensor]) -> Result<Vec<MeshTensor>> {
    let bar = progress::bar("kernels", chip::statements(lowered).len());
    // A kernel takes seconds to build, and the clock should not stand still meanwhile.
    bar.enable_steady_tick(Duration::from_millis(200));
    let results = chip.run(lowered, catalogue(), (inputs, None), &mut |step, op| {
        bar.set_position(step as u64);
        bar.set_message(op.name.to_string());
    });
    results?.map_err(Halt::into_error)
}
