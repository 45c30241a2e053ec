//! What someone else wrote stays as it is, and no spec is passed over.

use crate::scratch::{PICK, Scratch, edited, files_under, repository};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

fn generated() -> Scratch {
    let scratch = Scratch::with_spec("pick", PICK);
    scratch.succeed(&["generate"]);
    scratch
}

#[test]
fn every_kind_of_generated_file_goes_with_its_spec() {
    let fresh = Scratch::new();
    fresh.succeed(&["generate"]);
    for workspace in ["", "examples/brainfuck", "examples/quantum"] {
        let scratch = Scratch::new();
        for (path, text) in files_under(&repository().join(workspace).join("generated")) {
            scratch.write(&format!("generated/{path}"), &text);
        }
        for manifest in scratch.files().keys().filter(|path| path.ends_with("/Cargo.toml")) {
            fs::remove_file(scratch.path(manifest)).unwrap();
        }
        assert_eq!(scratch.succeed(&["generate"]).stderr, "");
        assert!(scratch.files() == fresh.files());
    }
}

#[test]
fn files_that_opsmith_did_not_write_are_named_and_left() {
    let scratch = generated();
    let copy = |path: &str| scratch.read(&format!("generated/{path}"));
    let own = [
        ("generated/NOTES.md", "Mine.".to_owned()),
        ("generated/.git/HEAD", "ref: refs/heads/main".to_owned()),
        ("generated/docs/mine.md", "Mine.".to_owned()),
        ("generated/src/ttir/empty.rs", String::new()),
        ("generated/tests/torch/mine.json", "{}".to_owned()),
        ("generated/backup/docs/pick.md", copy("docs/pick.md")),
        ("generated/python/mine.py", copy("python/ttir_cpu.py")),
        ("generated/src/ttir/pick.rs.orig", copy("src/ttir/pick.rs")),
        ("generated/tests/lit/mine.mlir", copy("tests/lit/pick.mlir")),
        ("generated/tests/torch/copy.json", copy("tests/torch/pick.json")),
        ("CHECKLIST.md", "- [ ] Mine.".to_owned()),
    ];
    own.iter().for_each(|(path, text)| scratch.write(path, text));
    fs::remove_file(scratch.path("specs/test/pick.toml")).unwrap();
    let notes = scratch.succeed(&["generate"]).stderr;
    for (path, text) in &own {
        assert_eq!(scratch.read(path), *text);
        assert!(
            notes.contains(&format!("left {} alone", path.trim_end_matches("/HEAD"))),
            "{notes}"
        );
    }
    assert!(!scratch.path("generated/docs/pick.md").exists());
    scratch.succeed(&["generate", "--check"]);
}

#[test]
fn a_file_in_the_way_stops_the_run() {
    let scratch = Scratch::with_spec("pick", PICK);
    scratch.write("generated/docs/pick.md", "Mine.");
    scratch.write("mine.rs", "// Mine.");
    fs::create_dir_all(scratch.path("generated/src")).unwrap();
    symlink("../../mine.rs", scratch.path("generated/src/lib.rs")).unwrap();
    let refusal = scratch.fail(&["generate"]);
    assert!(refusal.contains("move them away:\n  generated/docs/pick.md\n  generated/src/lib.rs"));
}

#[test]
fn a_generated_file_with_a_merge_conflict_is_written_anew() {
    let scratch = generated();
    let before = scratch.files();
    for path in ["CHECKLIST.md", "generated/src/ttnn/gather.rs", "generated/tests/torch/pick.json"]
    {
        scratch.write(path, &format!("<<<<<<< HEAD\n{0}=======\n{0}>>>>>>> other\n", before[path]));
    }
    scratch.succeed(&["generate"]);
    assert!(scratch.files() == before);
}

#[test]
fn links_stay_and_lose_nothing_that_they_lead_to() {
    let (scratch, elsewhere) = (Scratch::with_spec("pick", PICK), Scratch::empty());
    elsewhere.write("out/thesis.tex", "Mine.");
    symlink(elsewhere.path("out"), scratch.path("generated")).unwrap();
    scratch.succeed(&["generate"]);
    assert_eq!(elsewhere.read("out/thesis.tex"), "Mine.");

    fs::rename(scratch.path("CHECKLIST.md"), elsewhere.path("list.md")).unwrap();
    fs::set_permissions(elsewhere.path("list.md"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink(elsewhere.path("list.md"), scratch.path("CHECKLIST.md")).unwrap();
    scratch.spec("other", &edited(PICK, "\"gather\"", "\"other\""));
    scratch.succeed(&["generate"]);
    assert!(
        scratch.path("CHECKLIST.md").is_symlink() && elsewhere.read("list.md").contains("other")
    );
    assert_eq!(
        fs::metadata(elsewhere.path("list.md")).unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn a_spec_behind_a_link_counts_and_a_broken_link_is_refused() {
    let scratch = generated();
    fs::rename(scratch.path("specs/test"), scratch.path("shared")).unwrap();
    symlink("../shared", scratch.path("specs/test")).unwrap();
    symlink("someone@host.1", scratch.path("shared/.#pick.toml")).unwrap();
    scratch.succeed(&["generate", "--check"]);

    symlink("../specs", scratch.path("shared/loop")).unwrap();
    assert!(
        scratch.fail(&["generate"]).contains("specs/test/loop is a link to a folder that holds")
    );
    fs::rename(scratch.path("shared"), scratch.path("moved")).unwrap();
    assert!(scratch.fail(&["generate"]).contains("cannot read specs/test: "));
}

#[test]
fn an_extension_in_upper_case_is_refused() {
    let scratch = generated();
    fs::rename(scratch.path("specs/test/pick.toml"), scratch.path("specs/test/pick.TOML")).unwrap();
    for command in [&["generate"][..], &["check"], &["try", "pick"]] {
        let refusal = scratch.fail(command);
        assert!(refusal.contains("specs/test/pick.TOML") && refusal.contains("to pick.toml"));
    }
}
