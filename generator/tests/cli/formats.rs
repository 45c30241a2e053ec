//! Stored specs and lock files: old ones, newer ones, and merged ones.

use crate::scratch::{PICK, Scratch, edited, files_under, repository};
use std::fs;
use std::process::Command;

const LOCK: &str = "specs/flatbuffer.lock";
const SCHEMA: &str = "generated/schema/program.fbs";
const LOCKED: &str = "generated/src/locked.rs";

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
    let locked = scratch.read(LOCKED);
    let members = || {
        let schema = scratch.read(SCHEMA);
        schema.split("union Op {").nth(1).unwrap().split('}').next().unwrap().to_owned()
    };
    let before = members();

    fs::remove_file(scratch.path("specs/pad.toml")).unwrap();
    let softmax = edited(&scratch.read("specs/softmax.toml"), "numericStable", "steady");
    scratch.write("specs/softmax.toml", &softmax.replace("numericStable", "steady"));
    add_op(&scratch, "aardvark");
    assert_eq!([scratch.read(LOCK), scratch.read(LOCKED)], [stored, locked]);
    assert_eq!(members(), format!("{before}  AardvarkOp,\n"));
    let fields = "retired_2: bool = null (id: 2, deprecated);\n  steady: bool = null (id: 3);";
    assert!(scratch.read(SCHEMA).contains(fields));
}

#[test]
fn a_deleted_lock_is_not_made_anew() {
    let scratch = version_1();
    scratch.succeed(&["generate"]);
    assert!(scratch.read(LOCKED).contains("ttnn.softmax"));
    fs::remove_file(scratch.path(LOCK)).unwrap();
    scratch.succeed(&["generate"]);
    assert!(!scratch.path(LOCK).exists() && !scratch.read(LOCKED).contains("ttnn."));
}

#[test]
fn a_tag_that_is_shared_or_past_the_limit_is_refused() {
    let scratch = version_1();
    scratch.write(LOCK, &format!("{}\n[ops.merged]\ntag = 1\nslots = []\n", scratch.read(LOCK)));
    assert!(scratch.fail(&["generate"]).contains("two ops have tag 1"));
    scratch.write(LOCK, "version = 1\n[ops.last]\ntag = 16384\nslots = []\n");
    assert!(scratch.fail(&["generate"]).contains("and the limit is 16384"));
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
fn branches_that_add_ops_and_attributes_merge_and_need_only_generate() {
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
    let add_attribute = |spec: &str| {
        let path = format!("specs/{spec}.toml");
        let extra = r#"attrs = [{ name = "extra", type = "bool", default = false },"#;
        let text = edited(&scratch.read(&path), "attrs = [", extra);
        scratch.write(&path, &edited(&text, "params = [", "params = [\"extra\", "));
    };
    assert!(git("branch second") && git("branch third"));
    let branches = [("third", "aardwolf", "softmax"), ("second", "zebra", "gather_dim")];
    for (branch, op, changed) in branches {
        assert!(git(&format!("switch {branch}")));
        add_attribute(changed);
        add_op(&scratch, op);
        commit();
    }
    assert!(git("switch first"));
    add_op(&scratch, "aardvark");
    commit();

    assert!(git("merge third") && git("merge second"));
    scratch.succeed(&["generate"]);
    assert!(git("diff --exit-code -- specs"));
    let schema = scratch.read(SCHEMA);
    assert!(schema.contains("  AardvarkOp,\n  AardwolfOp,\n  ZebraOp,\n}"), "{schema}");
    assert_eq!(schema.matches("extra: bool").count(), 2, "{schema}");
}
