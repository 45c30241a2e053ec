//! Stored specs and lock files: old ones, newer ones, and merged ones.

use crate::scratch::{PICK, Scratch, edited, files_under, repository};
use std::fs;
use std::process::Command;

const LOCK: &str = "specs/flatbuffer.lock";

fn version_1() -> Scratch {
    let scratch = Scratch::new();
    let files = files_under(&repository().join("generator/tests/data/version1"));
    files.iter().for_each(|(path, text)| scratch.write(path, text));
    scratch
}

fn add_op(scratch: &Scratch, name: &str) {
    scratch.spec(name, &edited(PICK, "gather\"", &format!("{name}\"")));
    scratch.succeed(&["generate"]);
}

#[test]
fn version_1_loads_and_keeps_its_numbers_as_ops_and_attributes_come_and_go() {
    let scratch = version_1();
    let stored = scratch.read(LOCK);
    scratch.succeed(&["generate"]);
    assert_eq!(scratch.read(LOCK), stored);

    fs::remove_file(scratch.path("specs/pad.toml")).unwrap();
    let softmax = edited(&scratch.read("specs/softmax.toml"), "numericStable", "steady");
    scratch.write("specs/softmax.toml", &softmax.replace("numericStable", "steady"));
    add_op(&scratch, "aardvark");
    let [old, new] = [stored, scratch.read(LOCK)].map(|it| it.parse::<toml::Table>().unwrap());
    for (name, op) in old["ops"].as_table().unwrap() {
        let [was, is] = [op, &new["ops"][name]].map(|op| op["slots"].as_array().unwrap());
        assert!(op["tag"] == new["ops"][name]["tag"] && is.starts_with(was), "{name} has moved");
    }
    assert!(scratch.read("generated/schema/program.fbs").contains("deprecated"));
}

#[test]
fn a_newer_format_is_named_before_the_keys_that_it_brings() {
    let scratch = version_1();
    let lock = scratch.read(LOCK);
    scratch.write(LOCK, &edited(&lock, "version = 1", "version = 2\nnovelty = true"));
    assert!(scratch.fail(&["generate"]).contains("it has version 2, and this opsmith reads 1"));
    scratch.write(LOCK, &lock);

    for path in ["specs/softmax.toml", "specs/types.toml"] {
        let text = scratch.read(path);
        scratch.write(
            path,
            &format!("version = 2\nnovelty = true\n{}", text.replace("version = 1\n", "")),
        );
        let shown = scratch.fail(&["check"]);
        assert!(shown.contains(&format!("{path}:1:")) && shown.contains("version 2"), "{shown}");
        assert!(!shown.contains("unknown key"), "{shown}");
        scratch.write(path, &text);
    }
}

#[test]
fn two_branches_that_each_add_an_op_do_not_clash_in_silence() {
    let scratch = version_1();
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").args([
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@b",
        ]);
        git.args(arguments.split(' '))
            .current_dir(scratch.path(""))
            .output()
            .unwrap()
            .status
            .success()
    };
    let commit = || assert!(git("add specs") && git("commit -m step"));
    assert!(git("init -b first"));
    commit();
    assert!(git("branch second") && git("branch third"));
    for (branch, op) in [("third", "aardwolf"), ("second", "zebra"), ("first", "aardvark")] {
        assert!(git(&format!("switch {branch}")));
        add_op(&scratch, op);
        commit();
    }
    let refusal = || {
        let outcome = scratch.run(&["generate"]);
        assert_eq!(outcome.status, Some(1));
        outcome.stderr
    };
    assert!(!git("merge third"));
    assert!(refusal().contains("it has a merge conflict"));

    // These entries lie far apart, so git sees no conflict.
    assert!(git("merge --abort") && git("merge second"));
    assert!(refusal().contains("aardvark and zebra: remove the entry of the newer one"));
    let mut lock: toml::Table = scratch.read(LOCK).parse().unwrap();
    let clashing = lock["ops"].as_table_mut().unwrap().remove("zebra").unwrap()["tag"].clone();
    scratch.write(LOCK, &lock.to_string());
    scratch.succeed(&["generate"]);
    let lock: toml::Table = scratch.read(LOCK).parse().unwrap();
    assert_eq!(lock["ops"]["aardvark"]["tag"], clashing);
    assert_ne!(lock["ops"]["zebra"]["tag"], clashing);
}
