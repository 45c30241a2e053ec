//! A Python process that answers questions. Each question and each answer is a line of JSON.

use super::tensor_files::{self, TensorFile};
use crate::run::MeshTensor;
use ir::{Error, Result, error};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use tempfile::TempDir;

pub const HOW_TO_GET: &str = "run `opsmith setup`";
/// Where the oracle tests' install script puts its Python.
const OF_ORACLES: &str = "tests/oracles/.env/bin/python";
const SOCKET: &str = "socket";
const LOG: &str = "log.txt";

macro_rules! scripts {
    ($($name:literal),+) => { &[$(($name, support::embed!("support/chip/", $name))),+] };
}
const SHARED: &[(&str, &str)] =
    scripts!("chips.py", "emitted.py", "kernels.py", "serving.py", "tensor_files.py");

/// A program that serves questions.
#[derive(Clone, Copy)]
pub struct Service {
    /// The module to run.
    pub name: &'static str,
    /// The names and texts of the files that it needs beside the shared ones.
    pub scripts: &'static [(&'static str, &'static str)],
}

/// Where Opsmith keeps what it can make again: its Python, built kernels and verdicts.
pub fn cache_folder() -> PathBuf {
    let home = || std::env::home_dir().unwrap_or_else(std::env::temp_dir).join(".cache");
    variable("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join("opsmith")
}

/// The virtual environment that `opsmith setup` makes.
pub fn environment_folder() -> PathBuf {
    cache_folder().join("python")
}

pub(super) fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|it| !it.is_empty())
}

/// The one that is `given`, or in `OPSMITH_PYTHON`, or set up for the workspace or the user.
pub fn find_python(given: Option<&Path>, root: &Path) -> Option<PathBuf> {
    let set_up = [root.join(OF_ORACLES), environment_folder().join("bin/python")];
    (given.map(Path::to_owned).or_else(|| variable("OPSMITH_PYTHON").map(PathBuf::from)))
        .or_else(|| set_up.into_iter().find(|python| python.exists()))
}

/// A running service. It lives until this is dropped.
pub struct Server {
    child: Child,
    folder: TempDir,
}

impl Service {
    pub fn start(self, python: &Path) -> Result<Server> {
        let start = || -> io::Result<Server> {
            let folder = tempfile::Builder::new().prefix("opsmith").tempdir()?;
            for (name, text) in SHARED.iter().chain(self.scripts) {
                fs::write(folder.path().join(name), text)?;
            }
            let (listener, log) = (
                UnixListener::bind(folder.path().join(SOCKET))?,
                File::create(folder.path().join(LOG))?,
            );
            let child = Command::new(python)
                .arg(folder.path().join(self.name).with_extension("py"))
                .stdin(OwnedFd::from(listener))
                .stdout(log.try_clone()?)
                .stderr(log)
                .spawn()?;
            Ok(Server { child, folder })
        };
        start().map_err(|cause| error!("cannot run {}: {cause}", python.display()))
    }

    fn shared_variable(self) -> String {
        format!("OPSMITH_SERVER_{}", self.name.to_uppercase())
    }

    /// Lets `command` use `server` instead of starting a Python of its own.
    pub fn share(self, server: &Server, command: &mut Command) {
        command.env(self.shared_variable(), server.folder.path());
    }

    pub fn connect(self, python: &Path) -> Result<Python> {
        if let Some(Ok(shared)) =
            variable(&self.shared_variable()).map(|it| Python::connect(it.into(), None))
        {
            return Ok(shared);
        }
        let server = self.start(python)?;
        Python::connect(server.folder.path().to_owned(), Some(server))
    }
}

impl Server {
    /// Has the service load what it would otherwise load for its first question.
    pub fn warm_up(&self) -> Result<()> {
        Python::connect(self.folder.path().to_owned(), None)?.ask(&serde_json::json!(["warm_up"]))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn ended(folder: &Path, cause: io::Error) -> Error {
    let log = fs::read(folder.join(LOG)).unwrap_or_default();
    match String::from_utf8_lossy(&log).lines().last() {
        Some(last) => error!("Python has ended: {last}"),
        None => error!("Python has ended: {cause}"),
    }
}

/// A conversation with a service.
pub struct Python {
    stream: BufReader<UnixStream>,
    folder: PathBuf,
    server: Option<Server>,
}

#[derive(Deserialize)]
enum Answer<T> {
    Ok(T),
    Err(String),
    Progress(usize),
}

impl Python {
    fn connect(folder: PathBuf, server: Option<Server>) -> Result<Self> {
        let stream = UnixStream::connect(folder.join(SOCKET)).map_err(|it| ended(&folder, it))?;
        Ok(Self { stream: BufReader::new(stream), folder, server })
    }

    pub fn ask<T: DeserializeOwned>(&mut self, question: &Value) -> Result<T> {
        self.ask_with_progress(question, &mut |_| {})
    }

    pub fn ask_with_progress<T: DeserializeOwned>(
        &mut self,
        question: &Value,
        progress: &mut dyn FnMut(usize),
    ) -> Result<T> {
        let sent = self.stream.get_mut().write_all(format!("{question}\n").as_bytes());
        sent.map_err(|cause| ended(&self.folder, cause))?;
        loop {
            let mut line = String::new();
            match self.stream.read_line(&mut line) {
                Ok(0) => return Err(ended(&self.folder, io::ErrorKind::UnexpectedEof.into())),
                Err(cause) => return Err(ended(&self.folder, cause)),
                Ok(_) => {}
            }
            match serde_json::from_str(&line)
                .map_err(|it| error!("Python's answer makes no sense: {it}"))?
            {
                Answer::Ok(answer) => return Ok(answer),
                Answer::Err(fault) => return Err(Error::new(fault)),
                Answer::Progress(step) => progress(step),
            }
        }
    }

    /// Puts tensors where the service can read them, in place of those that were put before.
    pub fn put(&self, tensors: &[MeshTensor]) -> Result<Vec<Vec<TensorFile>>> {
        tensor_files::write(&self.folder, tensors)
    }

    /// The tensors that the service has written.
    pub fn take(&self, files: &[Vec<TensorFile>]) -> Result<Vec<MeshTensor>> {
        tensor_files::read(&self.folder, files)
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // A card must be closed in order, which killing the process would not do.
        if self.server.is_some() {
            _ = self.ask::<Value>(&serde_json::json!(["close"]));
        }
    }
}
