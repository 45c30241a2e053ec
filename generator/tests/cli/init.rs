//! `init` and `upgrade`. tests/install.sh builds what they write.

use crate::scratch::{PICK, Scratch, edited, files_under, repository};
use std::fs;

const STAMP: &str = "opsmith.lock";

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
    let scratch = Scratch::initialised();
    scratch.succeed(&["generate", "--check"]);
    assert_eq!(scratch.read(".git/HEAD"), "ref: refs/heads/main");
    assert!(scratch.read(".github/workflows/opsmith.yml").contains("generate --check"));
    let files = scratch.files();
    let own = files.keys().filter(|it| !it.starts_with("specs/") && !it.starts_with("generated/"));
    assert_eq!(
        ir::join(own, " "),
        ".git/HEAD .github/workflows/opsmith.yml .gitignore .taplo.toml CHECKLIST.md Cargo.lock Cargo.toml README.md \
         driver/Cargo.toml driver/src/main.rs generator/Cargo.toml generator/src/main.rs opsmith.lock"
    );
    let [ours, theirs] =
        [fs::read_to_string(repository().join("Cargo.toml")).unwrap(), scratch.read("Cargo.toml")]
            .map(|text| text.parse::<toml::Table>().unwrap());
    for profile in ["dev", "release"] {
        assert_eq!(
            ours["profile"][profile], theirs["profile"][profile],
            "support/profiles.toml differs"
        );
    }
    let packages = ours["workspace"]["dependencies"].as_table().unwrap().values();
    for name in packages.filter_map(|it| it.get("package")?.as_str()) {
        assert!(theirs["patch"]["crates-io"].get(name).is_some(), "pin.rs lacks {name}");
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
    let scratch = Scratch::initialised();
    let fresh = scratch.files();
    scratch.spec("pick", &edited(PICK, "\"gather\"", "\"pick\""));
    scratch.succeed(&["generate"]);
    let lock = scratch.read("specs/flatbuffer.lock");
    backdate(
        &scratch,
        &[
            ("driver/src/main.rs", Some("// old\n")),
            ("driver/Cargo.toml", None),
            ("ir/src/lib.rs", Some("// old\n")),
            ("generator/src/main.rs", Some("// old\n")),
            ("sim/src/lib.rs", Some("// old\n")),
        ],
    );
    scratch.write("driver/src/main.rs", "// old\r\n");
    let edits = ["generator/src/main.rs", "sim/src/lib.rs", "README.md"];
    edits.iter().for_each(|path| scratch.write(path, "mine"));
    fs::remove_file(scratch.path("specs/elementwise/selu.toml")).unwrap();
    assert!(scratch.fail(&["generate"]).contains("0.0.1 made this workspace"));
    assert!(scratch.fail(&["check"]).contains("run `opsmith upgrade`"));

    let warnings = scratch.succeed(&["upgrade"]).stderr;
    assert!(warnings.contains("merge .upgrade/generator/src/main.rs"), "{warnings}");
    assert_eq!(warnings.lines().count(), 2, "{warnings}");
    assert_eq!(scratch.read(".upgrade/generator/src/main.rs"), fresh["generator/src/main.rs"]);
    assert!(edits.iter().all(|path| scratch.read(path) == "mine"));
    let driver = files_under(&scratch.path("driver"));
    assert!(driver.iter().all(|(path, text)| fresh.get(&format!("driver/{path}")) == Some(text)));
    assert!(driver.contains_key("Cargo.toml") && !scratch.path("ir").exists());
    assert!(!scratch.path("specs/elementwise/selu.toml").exists());
    assert!(!scratch.path("generated/src/ttir/selu.rs").exists());
    assert_eq!(scratch.read("specs/flatbuffer.lock"), lock);
    assert_eq!(scratch.read(STAMP), fresh[STAMP]);
}

#[test]
fn upgrade_keeps_links_and_other_files() {
    let scratch = Scratch::initialised();
    let linked = ["driver/src/main.rs", "driver/src/gone.rs"];
    backdate(&scratch, &linked.map(|path| (path, Some("// old\n"))));
    scratch.write("generated/mine.rs", "// old\n");
    for path in linked {
        fs::remove_file(scratch.path(path)).unwrap();
        std::os::unix::fs::symlink("../../generated/mine.rs", scratch.path(path)).unwrap();
    }
    assert!(scratch.succeed(&["upgrade"]).stderr.contains("merge .upgrade/driver/src/main.rs"));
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
    scratch.write(STAMP, "version = \"0.0.1\"\nfiles = { \"../outside\" = 1 }");
    assert!(scratch.fail(&["upgrade"]).contains("not a path in the workspace"));
}
