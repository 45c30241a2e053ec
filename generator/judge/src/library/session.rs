//! The Python process that has ttnn.

use super::api::{Function, Header, Symbols};
use super::call::{Call, Outcome};
use anyhow::{Context, Result, anyhow};
use backend::chip::{self, HOW_TO_GET, Halt, Python, Service};
use backend::run::MeshTensor;
use backend::{Catalogue, Program};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sim::Arch;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

const MOCK_SECONDS: u32 = 30;

macro_rules! scripts {
    ($($name:literal),+) => {
        &[$(($name, support::embed!("support/judges/", $name))),+]
    };
}
pub const SCRIPTS: &[(&str, &str)] = scripts!(
    "generic_mlir.py",
    "headers.py",
    "kernel_trials.py",
    "mock_chip.py",
    "reference.py",
    "serve.py",
    "torch_interpreter.py",
    "trace_attributes.py",
    "trace_formula.py",
    "trace_numbers.py",
    "trace_recording.py",
    "trace_shapes.py",
    "trace_subject.py",
    "trace_terms.py",
    "trace_torch.py",
    "tracing.py",
    "trials.py",
    "ttnn_api.py",
    "ttnn_references.py"
);
pub const SERVICE: Service = Service { name: "serve", scripts: SCRIPTS };

#[derive(clap::Args)]
pub struct Options {
    /// The Python that has torch and ttnn [default: $OPSMITH_PYTHON, or that of `opsmith setup`]
    #[arg(long, value_name = "FILE")]
    python: Option<PathBuf>,
    /// How long one call may take before it counts as a hang [default: 30, or 600 on real kernels]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=86_400))]
    timeout: Option<u32>,
}

impl Options {
    pub fn python(&self, root: &Path) -> Option<PathBuf> {
        chip::find_python(self.python.as_deref(), root)
    }

    pub fn timeout(&self, default: u32) -> u32 {
        self.timeout.unwrap_or(default)
    }
}

pub struct Session {
    pub version: String,
    timeout: u32,
    python: RefCell<Python>,
    outcomes: RefCell<HashMap<String, Outcome>>,
}

impl Session {
    pub fn start(options: &Options, root: &Path) -> Result<Self> {
        let how = format!("{HOW_TO_GET}, or name one with --python or OPSMITH_PYTHON");
        let python =
            options.python(root).with_context(|| format!("no Python with ttnn is named: {how}"))?;
        let started = Self::with(&python, options)
            .and_then(|it| it.ask::<()>(&json!(["start"])).map(|()| it));
        started.map_err(|error| {
            anyhow!(
                "cannot load ttnn with {}: {error:#}\nTo get a Python that has it, {how}",
                python.display()
            )
        })
    }

    /// Does not import ttnn until something is asked of it.
    pub fn with(python: &Path, options: &Options) -> Result<Self> {
        let mut python = SERVICE.connect(python)?;
        let version: Option<_> = python.ask(&json!(["version", "ttnn"]))?;
        let (version, timeout) =
            (version.context("the Python has no ttnn")?, options.timeout(MOCK_SECONDS));
        Ok(Self { version, timeout, python: python.into(), outcomes: RefCell::default() })
    }

    fn ask<T: DeserializeOwned>(&self, question: &Value) -> Result<T> {
        Ok(self.python.borrow_mut().ask(question)?)
    }

    /// The path under `ttnn.` of each op.
    pub fn operations(&self) -> Result<Vec<String>> {
        self.ask(&json!(["operations"]))
    }

    pub fn function(&self, path: &str) -> Result<Option<Function>> {
        self.ask(&json!(["describe", path]))
    }

    /// The C++ function `name`, and those whose last name is the same.
    pub fn symbols(&self, name: &str) -> Result<Symbols> {
        self.ask(&json!(["symbols", name])).context("cannot list ttnn's symbols with binutils' nm")
    }

    /// `known` has the headers of other symbols.
    pub fn header(
        &self,
        path: &str,
        symbol: &str,
        known: &BTreeMap<&str, &str>,
    ) -> Result<Option<Header>> {
        self.ask(&json!(["header", path, symbol, known]))
    }

    /// Whether `header` declares `symbol`. `None` if the headers at hand cannot tell.
    pub fn declares(&self, header: &str, symbol: &str) -> Result<Option<bool>> {
        self.ask(&json!(["declares", header, symbol]))
    }

    pub fn attempt(&self, call: &Call) -> Result<Outcome> {
        let question = json!(["attempt", call, self.timeout]);
        let key = question.to_string();
        if let Some(outcome) = self.outcomes.borrow().get(&key) {
            return Ok(outcome.clone());
        }
        let outcome: Outcome = self.ask(&question).context("cannot call ttnn")?;
        self.outcomes.borrow_mut().insert(key, outcome.clone());
        Ok(outcome)
    }

    /// What ttnn's torch reference for a function comes to, or why that cannot be told.
    pub fn trace<T: DeserializeOwned>(&self, request: &Value) -> Result<Result<T, String>> {
        self.ask(&json!(["trace", request, self.timeout])).context("cannot trace ttnn's reference")
    }

    /// How many different calls have been tried.
    pub fn attempts(&self) -> usize {
        self.outcomes.borrow().len()
    }

    /// Runs the emitted script on a mock chip, which checks each call and computes nothing.
    pub fn dry_run(
        &self,
        lowered: &Program,
        catalogue: &Catalogue,
        arch: Arch,
    ) -> Result<Result<(), Halt>> {
        let python = &mut *self.python.borrow_mut();
        let job = chip::job(python, lowered, catalogue, &[])?;
        let dtypes = lowered.result_types()?.into_iter().map(|ty| {
            catalogue.device_dtypes.iter().find(|it| it.dtype == ty.dtype()).map(|it| it.python)
        });
        let question = json!(["dry_run", job, Vec::from_iter(dtypes), arch.name(), self.timeout]);
        Ok(chip::ask_for_run(python, &question, lowered, &mut |_, _| {})?.map(drop))
    }

    /// The emitted script's results, with ttnn's own torch reference in place of each call.
    pub fn references(
        &self,
        lowered: &Program,
        catalogue: &Catalogue,
        inputs: &[MeshTensor],
    ) -> Result<Result<Vec<MeshTensor>, Halt>> {
        let python = &mut *self.python.borrow_mut();
        let question = json!(["references", chip::job(python, lowered, catalogue, inputs)?]);
        Ok(chip::ask_for_run(python, &question, lowered, &mut |_, _| {})?)
    }
}
