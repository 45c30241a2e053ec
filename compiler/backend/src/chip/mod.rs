//! Runs a lowered program's emitted Python on ttnn's real kernels: on ttsim, or on a card.

mod python;
mod tensor_files;

pub use python::{
    HOW_TO_GET, Python, Server, Service, cache_folder, environment_folder, find_python,
};
pub use tensor_files::TensorFile;

use crate::pass_ops::GET_DEVICE;
use crate::run::MeshTensor;
use crate::{Catalogue, Program, emit};
use ir::{Attribute, Error, Operation, Result, ensure, error};
use serde::Deserialize;
use serde_json::{Value, json};
use sim::Arch;
use std::path::Path;

pub const KERNELS: Service = Service { name: "kernels", scripts: &[] };
pub const NO_CHIP: &str = "there is no card, and TT_METAL_SIMULATOR is not set";
/// The name that the program has in its script.
const ENTRY: &str = "forward";

/// Whether there is anything to run kernels on.
pub fn is_present() -> bool {
    let has_card = || std::fs::read_dir("/dev/tenstorrent").is_ok_and(|mut it| it.next().is_some());
    python::variable("TT_METAL_SIMULATOR").is_some() || has_card()
}

pub struct Chip {
    python: Python,
    pub arch: Arch,
    /// Such as `ttnn 0.81.1 on ttsim`.
    pub title: String,
    /// How long one call may take.
    seconds: u32,
}

/// Why a run gave no results. Each error is placed at the op that was running.
pub enum Halt {
    /// The simulator cannot do what the kernel does, or there are too few chips.
    NotJudged(Error),
    /// ttnn refused a call, crashed or hung, or the kernel did something undefined.
    Failed(Error),
}

/// What Python says of a run.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Results(Vec<Vec<TensorFile>>),
    NotJudged(String),
    Failed(String),
}

impl Reply {
    fn read(
        self,
        python: &Python,
        placed: impl Fn(String) -> Error,
    ) -> Result<Result<Vec<MeshTensor>, Halt>> {
        Ok(match self {
            Self::Results(files) => Ok(python.take(&files)?),
            Self::NotJudged(cause) => Err(Halt::NotJudged(placed(cause))),
            Self::Failed(cause) => Err(Halt::Failed(placed(cause))),
        })
    }
}

impl Halt {
    pub fn into_error(self) -> Error {
        match self {
            Self::NotJudged(cause) => cause.context("not judged"),
            Self::Failed(cause) => cause,
        }
    }
}

/// What `emitted.py` needs to call `lowered` on `inputs`.
pub fn job(
    python: &Python,
    lowered: &Program,
    catalogue: &Catalogue,
    inputs: &[MeshTensor],
) -> Result<Value> {
    let mut named = lowered.clone();
    named.function_mut().properties.set("sym_name", Attribute::String(ENTRY.into()));
    let script = emit::python(named.module(), catalogue)?;
    let inputs = inputs.iter().zip(lowered.argument_types()?).map(|(it, ty)| it.cast(ty.dtype()));
    let inputs = python.put(&inputs.collect::<Result<Vec<_>>>()?)?;
    let has_cpu = lowered
        .module()
        .functions()
        .iter()
        .any(|it| crate::hoisted::Kind::of(it) == Some(crate::hoisted::Kind::Cpu));
    let ttir_cpu = has_cpu.then_some(catalogue.ttir_cpu);
    Ok(json!({ "script": script, "ttir_cpu": ttir_cpu, "mesh": lowered.mesh(), "inputs": inputs }))
}

/// The ops that the statements of the emitted function stand for.
pub fn statements(lowered: &Program) -> Vec<&Operation> {
    lowered.operations().iter().filter(|op| !op.is(GET_DEVICE)).collect()
}

/// Asks for a run of `lowered`, and reads its results. `progress` gets each op as it starts.
pub fn ask_for_run(
    python: &mut Python,
    question: &Value,
    lowered: &Program,
    progress: &mut dyn FnMut(usize, &Operation),
) -> Result<Result<Vec<MeshTensor>, Halt>> {
    let (ops, mut running) = (statements(lowered), None);
    let reply = python.ask_with_progress(question, &mut |step| {
        running = ops.get(step).copied();
        running.inspect(|op| progress(step, op));
    })?;
    let placed = |cause: String| match running {
        Some(op) => error!("in '{}': {cause}", op.name).at(op.location.position),
        None => Error::new(cause),
    };
    Reply::read(reply, python, placed)
}

impl Chip {
    /// Refuses any chip but the `wanted` one.
    pub fn open(python: &Path, wanted: Option<Arch>, seconds: u32) -> Result<Self> {
        Self::open_with(KERNELS, python, wanted, seconds)
    }

    /// `service` must answer `describe` as [`KERNELS`] does.
    pub fn open_with(
        service: Service,
        python: &Path,
        wanted: Option<Arch>,
        seconds: u32,
    ) -> Result<Self> {
        ensure!(is_present(), "{NO_CHIP}: {HOW_TO_GET}, which says where ttsim comes from");
        let mut python = service.connect(python)?;
        let (arch, title): (String, String) =
            python.ask(&json!(["describe", cache_folder().join("kernels")]))?;
        let arch: Arch = arch.parse().map_err(|cause| error!("the chip is {arch}: {cause}"))?;
        if let Some(wanted) = wanted {
            ensure!(wanted == arch, "the chip is {arch} ({title}), and not {wanted}");
        }
        Ok(Self { python, arch, title, seconds })
    }

    /// Has a service that answers `call` make one.
    pub fn call(
        &mut self,
        call: &Value,
        inputs: &[MeshTensor],
    ) -> Result<Result<Vec<MeshTensor>, Halt>> {
        let question = json!(["call", call, self.python.put(inputs)?, self.seconds]);
        let reply: Reply = self.python.ask(&question)?;
        reply.read(&self.python, Error::new)
    }

    /// `padding` fills the tiles of each input past its edges, in place of zeros.
    pub fn run(
        &mut self,
        lowered: &Program,
        catalogue: &Catalogue,
        (inputs, padding): (&[MeshTensor], Option<f64>),
        progress: &mut dyn FnMut(usize, &Operation),
    ) -> Result<Result<Vec<MeshTensor>, Halt>> {
        let job = job(&self.python, lowered, catalogue, inputs)?;
        let question = json!(["run", job, padding.map(|it| it.to_string()), self.seconds]);
        ask_for_run(&mut self.python, &question, lowered, progress)
    }
}
