//! Tiny files that ask for much, other spacing, and readers that have gone.

use crate::{GATHER, opc, opc_in, typed};
use std::fs;
use std::process::{Command, Stdio};

const COMMANDS: &[&str] = &[
    "opt in.mlir",
    "opt in.mlir --ttir-to-ttnn-runtime-pipeline",
    "compile in.mlir --emit python",
    "compile in.mlir --emit cpp",
    "compile in.mlir --emit flatbuffer",
    "compile in.mlir --emit linalg",
    "compile in.mlir --emit torch",
    "compile in.mlir --emit ttkernel",
    "run in.mlir",
    "run in.mlir --on golden",
    "run in.mlir --on tiles",
    "split in.mlir --into parts",
    "model in.mlir",
    "survey . --simulate",
];

/// The exit status, with 2 GB of address space and 10 s of CPU time.
fn capped(module: &str, arguments: &str, stream: fn() -> Stdio) -> Option<i32> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.mlir"), module).unwrap();
    let script = format!("ulimit -c 0; ulimit -v 2000000; ulimit -t 10; exec \"$0\" {arguments}");
    let mut command = Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_opc")]).current_dir(folder.path());
    command.env("RAYON_NUM_THREADS", "2").stdout(stream()).stderr(stream());
    command.status().unwrap().code()
}

#[test]
fn a_huge_tensor_in_a_tiny_file_is_never_allocated() {
    let huge = |ops: &str| {
        typed("1000000x1000000xf32", &format!("func.func @f(%x: T) -> T {{ {ops} return %0 : T }}"))
    };
    let modules = [
        huge(r#"%0 = "ttir.exp"(%x) : (T) -> T"#),
        huge(
            r#"%c = "ttir.constant"() <{value = dense<1.0> : T}> : () -> T %0 = "ttir.add"(%c, %x) : (T, T) -> T"#,
        ),
        huge(r#"%0 = "ttir.cumsum"(%x) <{dim = 0 : i64}> : (T) -> T"#),
    ];
    for module in &modules {
        opc("run - --on golden", module).fails_with("memory limit");
        for command in COMMANDS {
            let status = capped(module, command, Stdio::null);
            assert!(matches!(status, Some(0 | 1)), "`{command}` gives {status:?} on {module}");
        }
    }
}

#[test]
fn closed_pipes_are_no_failure_in_any_command() {
    for command in COMMANDS.iter().chain(&["--help"]) {
        let status = capped(GATHER, command, || std::io::pipe().unwrap().1.into());
        assert_eq!(status, Some(0), "{command}");
    }
}

#[test]
fn spacing_changes_neither_the_output_nor_an_error_s_line() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace(' ', " \t").replace('\n', " \r\n"));
    assert_eq!(opc("opt -", saved(GATHER)).ok(), opc("opt -", GATHER).ok());
    let folder = tempfile::tempdir().unwrap();
    let parts = [GATHER, "// -----\n", &GATHER.replace("dim = 1", "dim = 7")].concat();
    fs::write(folder.path().join("in.mlir"), saved(&parts).replace("// \t-", "// -")).unwrap();
    opc_in(folder.path(), "opt in.mlir --split-input-file", "").fails_with("in.mlir:7:");
}
