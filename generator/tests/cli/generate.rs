//! What `generate` writes, leaves alone and removes.

use crate::scratch::{PICK, Scratch, edited, files_under, repository};
use std::fs;

fn generated(spec: &str) -> Scratch {
    let scratch = Scratch::with_spec("pick", spec);
    scratch.succeed(&["generate"]);
    scratch
}

#[test]
fn the_checked_in_crate_comes_back_from_the_specs_alone() {
    let scratch = Scratch::new();
    for folder in ["specs", "custom"].into_iter().filter(|it| repository().join(it).exists()) {
        for (path, text) in files_under(&repository().join(folder)) {
            scratch.write(&format!("{folder}/{path}"), &text);
        }
    }
    scratch.succeed(&["generate"]);
    let mut expected = files_under(&repository().join("generated"));
    expected.retain(|path, _| !path.ends_with("Cargo.toml"));
    let restored = files_under(&scratch.path("generated"));
    assert!(restored == expected, "generated/ is out of date: run `opsmith generate`");
}

#[test]
fn a_changed_formula_rewrites_only_what_shows_it() {
    let scratch = generated(PICK);
    let modified =
        || fs::metadata(scratch.path("generated/src/lib.rs")).unwrap().modified().unwrap();
    let (before, time) = (scratch.files(), modified());
    scratch.spec("pick", &edited(PICK, "take(input,", "take(input * 2,"));
    assert!(
        scratch
            .fail(&["generate", "--check"])
            .contains("+        Ok(vec![g.take(input * 2, index, dim)])")
    );
    scratch.succeed(&["generate"]);
    let changed: Vec<_> = scratch
        .files()
        .into_iter()
        .filter(|(path, text)| before[path] != *text)
        .map(|it| it.0)
        .collect();
    assert_eq!(
        changed,
        [
            "generated/docs/pick.md",
            "generated/python/ttir_cpu.py",
            "generated/src/ttir/pick.rs",
            "specs/test/pick.toml"
        ]
    );
    assert_eq!(modified(), time);
}

#[test]
fn files_without_a_spec_are_found_and_removed() {
    let scratch = generated(PICK);
    scratch.write("generated/Cargo.toml", "by hand");
    let before = scratch.files();
    scratch.spec("stray", &edited(PICK, "\"gather\"", "\"stray\""));
    scratch.succeed(&["generate"]);
    fs::remove_file(scratch.path("specs/test/stray.toml")).unwrap();
    assert!(scratch.fail(&["generate", "--check"]).contains("generated/src/ttir/stray.rs"));
    scratch.succeed(&["generate"]);
    assert!(scratch.files() == before);
}

#[test]
fn a_file_as_editors_save_it_gives_the_same_output() {
    let saved = format!("\u{feff}{}", PICK.replace(" = ", "\t=  ").replace('\n', " \r\n"));
    let output = |spec| files_under(&generated(spec).path("generated"));
    assert!(output(&saved) == output(PICK));
}

#[test]
fn bad_usage_has_its_own_status() {
    assert_eq!(Scratch::new().run(&["generate", "--force"]).status, Some(2));
}
