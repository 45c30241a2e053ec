//! `init` and `upgrade`. tests/install.sh builds what they write.

use crate::scratch::{PICK, Scratch, edited, files_under, repository};
use std::fs;
use std::os::unix::fs::PermissionsExt;

const STAMP: &str = "opsmith.lock";

fn initialised() -> Scratch {
    let scratch = Scratch::new();
    fs::remove_dir_all(scratch.path("specs")).unwrap();
    scratch.write(".git/HEAD", "ref: refs/heads/main");
    let status = std::process::Command::new(env!("CARGO_BIN_EXE_opsmith"))
        .args(["init", "."])
        .current_dir(scratch.path(""))
        .output();
    assert!(status.as_ref().unwrap().status.success(), "{status:?}");
    scratch
}

/// Makes it seem that opsmith 0.0.1 wrote these files, and not those without a text.
fn backdate(scratch: &Scratch, files: &[(&str, Option<&str>)]) {
    let mut stamp: toml::Table = scratch.read(STAMP).parse().unwrap();
    stamp["version"] = "0.0.1".into();
    let recorded = stamp["files"].as_table_mut().unwrap();
    for &(path, text) in files {
        if let Some(text) = text {
            scratch.write(path, text);
            recorded.insert(path.into(), crc32fast::hash(text.as_bytes()).into());
        } else {
            fs::remove_file(scratch.path(path)).unwrap();
            recorded.remove(path);
        }
    }
    scratch.write(STAMP, &stamp.to_string());
}

#[test]
fn a_new_workspace_is_whole_and_up_to_date() {
    let scratch = initialised();
    scratch.succeed(&["generate", "--check"]);
    assert_eq!(scratch.read(".git/HEAD"), "ref: refs/heads/main");
    assert!(scratch.read(".github/workflows/opsmith.yml").contains("generate --check"));
    let script = fs::metadata(scratch.path("tests/oracles/install.sh")).unwrap();
    assert_ne!(script.permissions().mode() & 0o100, 0);
    for path in files_under(&scratch.path("templates")).keys() {
        assert!(repository().join("templates").join(path).exists(), "{path} has a new name");
    }
    let manifest: toml::Table = scratch.read("Cargo.toml").parse().unwrap();
    for member in manifest["workspace"]["members"].as_array().unwrap() {
        let member = member.as_str().unwrap();
        for entry in fs::read_dir(repository().join(member)).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            let is_ours_alone =
                ["benches", "data", "kit", "tests"].contains(&&*name) || name.ends_with(".sh");
            let path = format!("{member}/{name}");
            assert!(is_ours_alone || scratch.path(&path).exists(), "generator/kit lacks {path}");
        }
    }
}

#[test]
fn init_refuses_a_folder_that_holds_anything() {
    let scratch = Scratch::new();
    scratch.write("specs/mine/.hidden", "kept");
    assert!(scratch.fail(&["init", "mine"]).contains("mine is not empty"));
    assert!(scratch.fail(&["init", "types.toml"]).contains("cannot create the folder types.toml"));
}

#[test]
fn upgrade_replaces_what_was_not_edited_and_keeps_the_rest() {
    let scratch = initialised();
    let fresh = scratch.files();
    scratch.spec("pick", &edited(PICK, "\"gather\"", "\"pick\""));
    scratch.succeed(&["generate"]);
    let lock = scratch.read("specs/flatbuffer.lock");
    backdate(
        &scratch,
        &[
            ("ir/src/lib.rs", Some("// old\n")),
            ("ir/src/error.rs", None),
            ("ir/src/gone.rs", Some("// old\n")),
            ("sim/src/lib.rs", Some("// old\n")),
            ("sim/src/gone.rs", Some("// old\n")),
        ],
    );
    scratch.write("ir/src/lib.rs", "// old\r\n");
    let edits = ["sim/src/lib.rs", "sim/src/gone.rs", "README.md"];
    edits.iter().for_each(|path| scratch.write(path, "mine"));
    fs::remove_file(scratch.path("specs/elementwise/selu.toml")).unwrap();
    assert!(scratch.fail(&["generate"]).contains("0.0.1 made this workspace"));
    assert!(scratch.fail(&["check"]).contains("run `opsmith upgrade`"));

    let warnings = scratch.succeed(&["upgrade"]).stderr;
    assert!(warnings.contains("merge .upgrade/sim/src/lib.rs"), "{warnings}");
    assert_eq!(warnings.lines().count(), 2, "{warnings}");
    assert_eq!(scratch.read(".upgrade/sim/src/lib.rs"), fresh["sim/src/lib.rs"]);
    assert!(edits.iter().all(|path| scratch.read(path) == "mine"));
    let ir = files_under(&scratch.path("ir"));
    assert!(ir.iter().all(|(path, text)| fresh.get(&format!("ir/{path}")) == Some(text)));
    assert!(ir.contains_key("src/error.rs"));
    assert!(!scratch.path("specs/elementwise/selu.toml").exists());
    assert!(!scratch.path("generated/src/ttir/selu.rs").exists());
    assert_eq!(scratch.read("specs/flatbuffer.lock"), lock);
    assert_eq!(scratch.read(STAMP), fresh[STAMP]);
}

#[test]
fn upgrade_keeps_links_and_other_files() {
    let scratch = initialised();
    let linked = ["ir/src/lib.rs", "ir/src/gone.rs"];
    backdate(&scratch, &linked.map(|path| (path, Some("// old\n"))));
    scratch.write("generated/mine.rs", "// old\n");
    for path in linked {
        fs::remove_file(scratch.path(path)).unwrap();
        std::os::unix::fs::symlink("../../generated/mine.rs", scratch.path(path)).unwrap();
    }
    assert!(scratch.succeed(&["upgrade"]).stderr.contains("merge .upgrade/ir/src/lib.rs"));
    assert!(linked.iter().all(|path| scratch.path(path).is_symlink()));
    assert_eq!(scratch.read("generated/mine.rs"), "// old\n");
}

#[test]
fn a_stamp_from_elsewhere_is_explained() {
    let scratch = Scratch::new();
    assert!(scratch.fail(&["upgrade"]).contains("has no opsmith.lock"));
    scratch.write(STAMP, "version = \"99.0.0\"\nfiles = \"in a new form\"");
    assert!(scratch.fail(&["upgrade"]).contains("install the newer one"));
    assert!(scratch.fail(&["generate"]).contains("install the newer one"));
    scratch.write(STAMP, &format!("version = {:?}", env!("CARGO_PKG_VERSION")));
    assert!(scratch.fail(&["generate"]).contains("another build of opsmith"));
    scratch.write(STAMP, "version = \"0.0.1\"\nfiles = { \"../outside\" = 1 }");
    assert!(scratch.fail(&["upgrade"]).contains("not a path in the workspace"));
}
