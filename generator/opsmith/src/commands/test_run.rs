//! Builds the generated tests with cargo, and runs those of one op.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Outcome {
    stdout: String,
    stderr: String,
}

/// Gives the test program. The compiler's messages go to stderr.
pub fn build(root: &Path, test: &str) -> Result<PathBuf> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["test", "--no-run", "--manifest-path", "generated/Cargo.toml", "--test", test]);
    cargo
        .arg("--message-format=json-render-diagnostics")
        .current_dir(root)
        .stderr(Stdio::inherit());
    let output = cargo.output().context("cannot run cargo")?;
    ensure!(output.status.success(), "the generated crate does not build");
    let messages =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let programs =
        messages.flatten().filter_map(|message| message["executable"].as_str().map(PathBuf::from));
    programs.last().context("cargo built no test program")
}

pub fn run(program: &Path, op: &str, tests: &[&str]) -> Result<Outcome> {
    // A module that is named after a keyword keeps its `r#` in a test's name.
    let names = tests.iter().flat_map(|test| [format!("{op}::{test}"), format!("r#{op}::{test}")]);
    let mut command = Command::new(program);
    command
        .args(["--exact", "--color=never", "--format=pretty"])
        .args(names)
        .env_remove("RUST_TEST_NOCAPTURE");
    let output = command.output().context("cannot run the generated tests")?;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    Ok(Outcome { stdout, stderr })
}

impl Outcome {
    pub fn passed(&self, test: &str) -> bool {
        self.stdout
            .lines()
            .any(|line| line.starts_with("test ") && line.ends_with(&format!("::{test} ... ok")))
    }

    /// What the failed tests said.
    pub fn details(&self) -> String {
        let failures = self.stdout.split("\nfailures:\n").nth(1).unwrap_or(&self.stdout);
        format!("{}\n{}", failures.trim(), self.stderr.trim())
    }
}
