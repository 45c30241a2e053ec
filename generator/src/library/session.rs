//! The Python process that has ttnn. Questions and answers are lines of JSON.

use super::api::{Function, Header, Symbols};
use super::call::{Call, Outcome};
use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use tempfile::TempDir;

const HOW_TO_INSTALL: &str = "run `pip install ttnn==0.81.1` with Python 3.10 or 3.12, and \
    name that Python with --python or OPSMITH_PYTHON";

/// Where the set-up script, tests/oracles/install.sh, puts its Python.
const SET_UP: &str = "tests/oracles/.env/bin/python";
const LOG: &str = "log.txt";

macro_rules! scripts {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../templates/library/", $name)))),+]
    };
}
const SCRIPTS: [(&str, &str); 5] =
    scripts!("serve.py", "headers.py", "mock_chip.py", "trials.py", "ttnn_api.py");

#[derive(clap::Args)]
pub struct Options {
    /// The Python that has ttnn [default: $OPSMITH_PYTHON, or that of tests/oracles/install.sh]
    #[arg(long, value_name = "FILE")]
    python: Option<PathBuf>,
    /// How long one call into ttnn may take before it counts as a hang
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=86_400))]
    timeout: u32,
}

impl Options {
    fn python(&self, root: &Path) -> Option<PathBuf> {
        let variable = || std::env::var_os("OPSMITH_PYTHON").filter(|it| !it.is_empty());
        (self.python.clone().or_else(|| variable().map(PathBuf::from)))
            .or_else(|| Some(root.join(SET_UP)).filter(|python| python.exists()))
    }
}

pub struct Session {
    pub version: String,
    timeout: u32,
    process: RefCell<(Child, BufReader<ChildStdout>)>,
    outcomes: RefCell<HashMap<String, Outcome>>,
    folder: TempDir,
}

impl Session {
    pub fn start(options: &Options, root: &Path) -> Result<Self> {
        let python = options.python(root);
        let python =
            python.with_context(|| format!("no Python with ttnn is named: {HOW_TO_INSTALL}"))?;
        Self::with(&python, options.timeout).map_err(|error| {
            anyhow!(
                "cannot load ttnn with {}: {error:#}\nTo get it, {HOW_TO_INSTALL}",
                python.display()
            )
        })
    }

    fn with(python: &Path, timeout: u32) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("opsmith").tempdir()?;
        SCRIPTS.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
        let mut child = Command::new(python)
            .arg(folder.path().join(SCRIPTS[0].0))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.path().join(LOG))?)
            .spawn()?;
        let answers = BufReader::new(child.stdout.take().context("it has no output")?);
        let (process, outcomes) = (RefCell::new((child, answers)), RefCell::default());
        let mut session = Self { version: String::new(), timeout, process, outcomes, folder };
        session.version = session.ask(&json!(["start"]))?;
        Ok(session)
    }

    fn ask<T: DeserializeOwned>(&self, question: &Value) -> Result<T> {
        let ((child, answers), mut line) = (&mut *self.process.borrow_mut(), String::new());
        let sent =
            child.stdin.as_mut().map(|input| input.write_all(format!("{question}\n").as_bytes()));
        if !matches!(sent, Some(Ok(()))) || answers.read_line(&mut line)? == 0 {
            let status = child.wait()?;
            let log = fs::read(self.folder.path().join(LOG))?;
            let last = String::from_utf8_lossy(&log).lines().last().map(|it| format!(": {it}"));
            return Err(anyhow!("it ended with {status}{}", last.unwrap_or_default()));
        }
        let answer: Result<T, String> =
            serde_json::from_str(&line).context("its answer makes no sense")?;
        answer.map_err(|fault| anyhow!(fault))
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

    pub fn header_is_gone(&self, header: &str) -> Result<bool> {
        self.ask(&json!(["header_is_gone", header]))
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

    /// How many different calls have been tried.
    pub fn attempts(&self) -> usize {
        self.outcomes.borrow().len()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Waiting closes its input, at which it stops its children and ends.
        _ = self.process.get_mut().0.wait();
    }
}
