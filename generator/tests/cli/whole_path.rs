//! Specs that the project does not have, through `add-op` and the compiler, in a copy of it.

use crate::scratch::{Scratch, files_under, repository};
use std::fs;

/// The specs and a generated crate of its own, on the repository's other crates.
fn copy_of_the_project() -> Scratch {
    let (scratch, root) = (Scratch::new(), repository());
    for folder in ["specs", "custom"].into_iter().filter(|it| root.join(it).exists()) {
        for (path, text) in files_under(&root.join(folder)) {
            scratch.write(&format!("{folder}/{path}"), &text);
        }
    }
    // A reader may have followed the tutorial here.
    for path in scratch.files().keys().filter(|path| path.ends_with("/softshrink.toml")) {
        fs::remove_file(scratch.path(path)).unwrap();
    }
    let read = |path| fs::read_to_string(root.join(path)).unwrap();
    let mut manifest: toml::Table = read("Cargo.toml").parse().unwrap();
    manifest["workspace"]["members"] = vec!["generated", "kernels"].into();
    for name in ["backend", "ir", "sfpu", "sim"] {
        manifest["workspace"]["dependencies"][name]["path"] =
            root.join(name).to_str().unwrap().into();
    }
    manifest["profile"]["dev"].as_table_mut().unwrap().remove("package");
    scratch.write("Cargo.toml", &manifest.to_string());
    ["Cargo.lock", "generated/Cargo.toml", "kernels/Cargo.toml"]
        .into_iter()
        .for_each(|path| scratch.write(path, &read(path)));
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

/// One test, since both parts build in one folder.
#[test]
fn the_tutorial_and_every_form_of_the_language() {
    let scratch = copy_of_the_project();
    let tutorial = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    assert_eq!(replay(&tutorial, &scratch), 4);

    scratch.spec("type", include_str!("../data/type.toml"));
    let outcome = scratch.succeed(&["add-op", "type"]);
    assert_eq!(outcome.stdout.matches(" ok\n").count(), 11, "{}", outcome.stdout);
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    assert!(!scratch.read("generated/tests/lit/type.invalid.mlir").contains("RUN: false"));
    assert!(
        scratch
            .read("generated/docs/type.md")
            .contains(r"\*/ /\* \}\] \{\{ x \}\} \{% if %\} \<b\>\|\` and a")
    );
}
