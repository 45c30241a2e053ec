//! `opc` as its users call it.

mod commands;
mod device_dialect;
mod files;
mod growth;
mod hoisting;
mod hostile;
mod inputs;
mod meshes;
mod passes;
mod rewrites;
mod running;
mod simplifying;
mod stablehlo;
mod tensor_files;
mod tiles;
mod verdict;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

const GATHER: &str = r#"func.func @pick(%x: tensor<4x64xbf16>, %i: tensor<4x32xi32>) -> tensor<4x32xbf16> {
  %0 = "ttir.gather_dim"(%x, %i) <{dim = 1 : i32}> : (tensor<4x64xbf16>, tensor<4x32xi32>) -> tensor<4x32xbf16> loc("here")
  return %0 : tensor<4x32xbf16>
}
"#;

const PIPELINE: &str = "--ttir-to-ttnn-runtime-pipeline";

#[derive(Debug)]
struct Finished {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Finished {
    #[track_caller]
    fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    fn fails_with(&self, cause: &str) {
        assert!(self.status == Some(1) && self.stderr.contains(cause), "{self:#?}");
    }
}

/// Runs `opc` in `folder`. The words of `arguments` hold no spaces.
fn opc_in(folder: &Path, arguments: &str, stdin: impl AsRef<[u8]>) -> Finished {
    let mut command = Command::new(env!("CARGO_BIN_EXE_opc"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // A command that fails early does not read its input.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Finished {
        status: output.status.code(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

fn opc(arguments: &str, stdin: impl AsRef<[u8]>) -> Finished {
    opc_in(tempfile::tempdir().unwrap().path(), arguments, stdin)
}

/// `text` with `T` standing for `tensor<ty>`.
fn typed(ty: &str, text: &str) -> String {
    text.replace('T', &format!("tensor<{ty}>"))
}
