//! A workspace for one test.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;
use walkdir::WalkDir;

/// A sound spec for tests to change.
pub const PICK: &str = r#"summary = "Pick along an axis."
operands = [{ name = "input" }, { name = "index", dtype = "int" }]
attrs = [{ name = "dim", type = "i32", axis_of = "input" }]

[[verify]]
that = "rank(index) == rank(input)"
error = "index has rank {rank(index)}"

[golden]
formula = "take(input, index, dim)"
torch = "torch.gather(input, dim, index.long())"

[ttnn]
function = "gather"
header = "gather.hpp"
params = ["input", { from = "dim", cpp = "int8_t" }, "index"]
workarounds = [{ operand = "index", dtypes = ["ui32"] }]

[[cases]]
input = "4x64xbf16"
index = "4x32xi32"
dim = -1
"#;

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub struct Scratch(TempDir);

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn empty() -> Self {
        Self(tempfile::Builder::new().prefix("op smith").tempdir().unwrap())
    }

    /// With the type table and no spec.
    pub fn new() -> Self {
        let scratch = Self::empty();
        scratch.write(
            "specs/types.toml",
            &fs::read_to_string(repository().join("specs/types.toml")).unwrap(),
        );
        scratch
    }

    /// As `init` makes it, in a folder that holds only `.git`.
    pub fn initialised() -> Self {
        let scratch = Self::empty();
        scratch.write(".git/HEAD", "ref: refs/heads/main");
        let output =
            scratch.command(&["init", "."]).current_dir(scratch.path("")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        scratch
    }

    pub fn with_spec(name: &str, text: &str) -> Self {
        let scratch = Self::new();
        scratch.spec(name, text);
        scratch
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn spec(&self, name: &str, text: &str) {
        self.write(&format!("specs/test/{name}.toml"), text);
    }

    pub fn files(&self) -> BTreeMap<String, String> {
        files_under(self.0.path())
    }

    /// On a machine that has no judge.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_opsmith"));
        command.args(arguments).env_remove("OPSMITH_PYTHON").env_remove("TT_METAL_SIMULATOR");
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        let mut command = self.command(arguments);
        command.current_dir(self.path("specs"));
        let output = command.env("CARGO_TARGET_DIR", env!("CARGO_TARGET_TMPDIR")).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Outcome { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &[&str]) -> Outcome {
        let outcome = self.run(arguments);
        assert_eq!(outcome.status, Some(0), "{}{}", outcome.stdout, outcome.stderr);
        outcome
    }

    /// The messages of a run that must fail, and change nothing.
    #[track_caller]
    pub fn fail(&self, arguments: &[&str]) -> String {
        let before = self.files();
        let outcome = self.run(arguments);
        assert_eq!(outcome.status, Some(1), "{}{}", outcome.stdout, outcome.stderr);
        assert!(self.files() == before, "a failed run changed a file");
        outcome.stdout + &outcome.stderr
    }
}

pub fn files_under(root: &Path) -> BTreeMap<String, String> {
    let files =
        WalkDir::new(root).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file());
    let read = |path: &Path| {
        (
            path.strip_prefix(root).unwrap().to_str().unwrap().to_owned(),
            fs::read_to_string(path).unwrap(),
        )
    };
    files.map(|entry| read(entry.path())).collect()
}

/// `text` with `old`, which it must hold, replaced once.
#[track_caller]
pub fn edited(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "the text has no {old}");
    text.replacen(old, new, 1)
}
