//! Runs that are killed, that cannot write, that race, or that nobody listens to.

use crate::scratch::{PICK, Scratch, edited};
use std::process::{Command, Output, Stdio};

const OPSMITH: &str = env!("CARGO_BIN_EXE_opsmith");

/// A workspace whose next `generate` has files to add, change and remove.
fn out_of_date() -> Scratch {
    let scratch = Scratch::with_spec("old", PICK);
    scratch.succeed(&["generate"]);
    std::fs::remove_file(scratch.path("specs/test/old.toml")).unwrap();
    scratch.spec("pick", &edited(PICK, "\"gather\"", "\"pick\""));
    scratch
}

fn up_to_date() -> Scratch {
    let scratch = out_of_date();
    scratch.succeed(&["generate"]);
    scratch
}

/// Writing past `blocks` of a file kills the run with SIGXFSZ, or else fails as on a full disk.
pub fn with_file_limit(scratch: &Scratch, blocks: usize, kills: bool, arguments: &str) -> Output {
    let trap = if kills { "" } else { "trap '' XFSZ;" };
    let script = format!("{trap} ulimit -c 0; ulimit -f {blocks}; exec \"$0\" {arguments}");
    Command::new("sh")
        .args(["-c", &script, OPSMITH])
        .envs(["OPSMITH_PYTHON", "TT_METAL_SIMULATOR"].map(|name| (name, "")))
        .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
        .current_dir(scratch.path(""))
        .output()
        .unwrap()
}

#[test]
fn a_full_disk_changes_nothing() {
    let scratch = out_of_date();
    let before = scratch.files();
    for blocks in [0, 4, 16] {
        for arguments in ["generate", "init mine"] {
            let output = with_file_limit(&scratch, blocks, false, arguments);
            assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write"), "{output:?}");
            assert!(output.status.code() == Some(1) && scratch.files() == before, "{output:?}");
        }
    }
    assert_eq!(
        with_file_limit(&scratch, 0, false, "add-op fresh --like pick").status.code(),
        Some(1)
    );
    assert!(scratch.files() == before, "a part of a starter is left");
}

#[test]
fn after_a_kill_the_files_are_whole_and_the_next_run_leaves_no_trace() {
    let expected = up_to_date().files();
    for blocks in [0, 4, 16] {
        let scratch = out_of_date();
        let before = scratch.files();
        assert_eq!(with_file_limit(&scratch, blocks, true, "generate").status.code(), None);
        let after = scratch.files();
        assert!(before.iter().all(|(path, text)| after[path] == *text));
        scratch.succeed(&["generate"]);
        assert!(scratch.files() == expected);
    }
}

#[test]
fn runs_at_once_take_turns() {
    let scratch = out_of_date();
    let outcomes = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(|| scratch.succeed(&["generate"])))
            .map(|it| it.join().unwrap())
    });
    assert_eq!(outcomes.iter().filter(|it| it.stdout.contains("added")).count(), 1);
    assert!(scratch.files() == up_to_date().files());
}

#[test]
fn closed_pipes_change_no_exit_status() {
    let commands = [
        "--help",
        "check",
        "check absent",
        "generate",
        "generate --check",
        "add-op fresh --like pick",
        "try pick",
        "try pick --emit python",
        "accuracy pick",
        "supports exp_tile",
        "classify specs",
        "completions bash",
        "upgrade",
    ];
    for command in commands {
        let status = |stream: fn() -> Stdio| {
            let (scratch, mut opsmith) = (out_of_date(), Command::new(OPSMITH));
            opsmith.args(command.split(' ')).current_dir(scratch.path(""));
            opsmith.stdout(stream()).stderr(stream()).status().unwrap().code()
        };
        let expected = status(Stdio::null);
        assert!(matches!(expected, Some(0 | 1)), "`{command}` gives {expected:?}");
        assert_eq!(status(|| std::io::pipe().unwrap().1.into()), expected, "{command}");
    }
}
