//! Builds the generated tests with cargo, and runs those of one op.

use anyhow::{Context, Result, ensure};
use backend::testing::{REPORT, Report};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Gives the test program. The compiler's messages go to stderr.
pub fn build(root: &Path, test: &str) -> Result<PathBuf> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["test", "--no-run", "--manifest-path", "generated/Cargo.toml", "--test", test]);
    cargo
        // It shares its build with `cargo run`.
        .arg("--profile=dev")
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

/// The outcome of each layer of a tensor op.
pub fn layers(program: &Path, spec: &str) -> Result<Report> {
    let output = Command::new(program).args([REPORT, spec]).stderr(Stdio::inherit()).output();
    let output = output.context("cannot run the generated tests")?;
    ensure!(output.status.success(), "the generated tests ended with {}", output.status);
    serde_json::from_slice(&output.stdout).context("the generated tests gave no report")
}

/// Runs the first `count` cases in a dialect's test module. If any fails, gives all that they printed.
pub fn failed_cases(program: &Path, module: &str, count: usize) -> Result<Option<String>> {
    let names = (1..=count).map(|number| format!("{module}::case_{number}"));
    let output = Command::new(program).arg("--exact").args(names).output();
    let output = output.context("cannot run the generated tests")?;
    Ok((!output.status.success())
        .then(|| String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()))
}
