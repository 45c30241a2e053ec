//! `cargo run -p generator`, `add-op`, `cargo run -p driver` and `cargo test --workspace` share one build.

use std::collections::BTreeSet;
use std::process::Command;

/// Each crate that ends up in a binary, with its features.
fn crates(arguments: &str) -> BTreeSet<String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["tree", "--prefix=none", "--no-dedupe", "--format={p} {f}"]);
    let output = cargo.args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn no_package_needs_its_own_copy_of_a_crate() {
    let shared = crates("--workspace --edges=normal,dev,no-proc-macro");
    for build in [
        "-p generator --edges=normal,no-proc-macro",
        "-p driver --edges=normal,no-proc-macro",
        "-p generated --edges=normal,dev,no-proc-macro",
    ] {
        let own = &crates(build) - &shared;
        assert!(own.is_empty(), "`{build}` has other features than the workspace: {own:#?}");
    }
}
