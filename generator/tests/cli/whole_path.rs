//! Specs that the project does not have, through `add-op` and the compiler, in a copy of it.

use crate::scratch::{Scratch, edited, repository};
use std::fs;

/// A workspace with nothing optimised and without the largest ops, which is quicker to build.
fn copy_of_the_project() -> Scratch {
    let scratch = Scratch::initialised();
    // A reader may have followed the tutorial here.
    for path in scratch.files().keys().filter(|path| path.ends_with("/softshrink.toml")) {
        fs::remove_file(scratch.path(path)).unwrap();
    }
    for family in ["attention", "cache", "convolution", "experts", "quantisation", "training"] {
        fs::remove_dir_all(scratch.path("specs").join(family)).unwrap();
    }
    scratch.succeed(&["generate"]);
    let manifest = scratch.read("Cargo.toml");
    let (start, _) = manifest.split_once("opsmith-ir = { opt-level").unwrap();
    scratch.write("Cargo.toml", start);
    scratch
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// Writes each `toml` block to the file that its first line names, and runs each `console` block.
fn replay(page: &str, scratch: &Scratch) -> usize {
    let mut commands = 0;
    for (language, text) in blocks(page) {
        let (first, rest) = text.split_once('\n').unwrap();
        if language == "toml" {
            scratch.write(first.strip_prefix("# ").unwrap(), rest);
        } else if let Some(arguments) = first.strip_prefix("$ cargo run -p generator -- ") {
            let outcome = scratch.run(&arguments.split(' ').collect::<Vec<_>>());
            let shown = outcome.stdout + &outcome.stderr;
            assert_eq!(outcome.status, Some(rest.contains("error:").into()), "{shown}");
            for line in rest.lines().filter(|line| line.trim() != "...") {
                assert!(shown.contains(line), "`{first}` does not print `{line}`:\n{shown}");
            }
            commands += 1;
        }
    }
    commands
}

/// What the scratch build reads in the stored flatbuffer.
fn stored_program(scratch: &Scratch) -> String {
    scratch.succeed(&["generate"]);
    scratch.write("generated/tests/stored.rs", include_str!("../data/stored.rs"));
    let copy = scratch.path("generated/tests/version1.ttnn");
    fs::copy(repository().join("tests/data/version1.ttnn"), copy).unwrap();
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["test", "-p", "generated", "--test", "stored", "--", "--nocapture"]);
    cargo.current_dir(scratch.path("")).env("CARGO_TARGET_DIR", env!("CARGO_TARGET_TMPDIR"));
    let output = cargo.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// By now the project has gained ops. It loses one, and `selu` swaps `alpha` for `gain`.
fn an_old_flatbuffer_outlives_changes(scratch: &Scratch) {
    const SELU: &str = "specs/elementwise/selu.toml";
    fs::remove_file(scratch.path("specs/elementwise/mish.toml")).unwrap();
    let selu = edited(&scratch.read(SELU), "1.6732635498046875", "4.0").replace("alpha", "gain");
    scratch.write(SELU, &selu);
    let program = stored_program(scratch);
    assert!(
        program.contains("<{gain = 4.000000e+00 : f32, scale = 7.500000e-01 : f32}>"),
        "{program}"
    );

    let retyped = edited(&selu, r#""scale", type = "f32""#, r#""scale", type = "f64""#);
    scratch.write(
        SELU,
        &retyped.split("[llk]").next().map(|it| format!("{it}[[cases]]\ninput = \"f32\"")).unwrap(),
    );
    let refusal = stored_program(scratch);
    assert!(refusal.contains("ttnn.selu: scale has changed its type"), "{refusal}");
}

/// One test, since all parts build in one folder.
#[test]
fn the_tutorial_and_every_form_of_the_language() {
    let scratch = copy_of_the_project();
    let tutorial = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    assert_eq!(replay(&tutorial, &scratch), 6);

    scratch.spec("type", include_str!("../data/type.toml"));
    scratch.spec("pieces", include_str!("../data/pieces.toml"));
    for name in ["type", "pieces"] {
        let outcome = scratch.succeed(&["add-op", name]);
        let passed =
            [" self-checked ", " emitted "].map(|word| outcome.stdout.matches(word).count());
        assert_eq!(passed, [9, 4], "{}", outcome.stdout);
        assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    }
    assert!(!scratch.read("generated/tests/lit/type.invalid.mlir").contains("RUN: false"));
    assert!(
        scratch
            .read("generated/docs/type.md")
            .contains(r"\*/ /\* \}\] \{\{ x \}\} \{% if %\} \<b\>\|\` and a")
    );

    scratch.write("specs/tidy/dialect.toml", include_str!("../data/tidy/dialect.toml"));
    scratch.spec("shifted", include_str!("../data/tidy/shifted.toml"));
    scratch.spec("unfinished", "summary = \"A starter.\"");
    let outcome = scratch.succeed(&["add-op", "tidy"]);
    assert!(outcome.stdout.contains("ok, on 1 case"), "{}", outcome.stdout);
    assert!(outcome.stderr.contains("left out specs/test/unfinished.toml"), "{}", outcome.stderr);
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    fs::remove_file(scratch.path("specs/test/unfinished.toml")).unwrap();

    an_old_flatbuffer_outlives_changes(&scratch);
}
