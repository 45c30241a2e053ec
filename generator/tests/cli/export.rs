//! How `export tt-mlir` treats somebody else's tree. `tests/oracles/` judges the code that it writes.

use crate::interrupted::with_file_limit;
use crate::scratch::{PICK, Scratch, edited, files_under, repository};
use std::collections::BTreeMap;
use std::process::Command;

pub const EXPORT: [&str; 5] = ["export", "tt-mlir", "pick", "--into", "../tree"];
pub const DEFINITIONS: &str = "tree/include/ttmlir/Dialect/TTIR/IR/TTIROps.td";
pub const VERIFIERS: &str = "tree/lib/Dialect/TTIR/IR/TTIROps.cpp";
const SCHEMA: &str = "tree/include/ttmlir/Target/TTNN/program.fbs";

pub fn add_tree(scratch: &Scratch) {
    for (path, text) in files_under(&repository().join("generator/tests/data/trees/tt-mlir")) {
        scratch.write(&format!("tree/{path}"), &text);
    }
}

pub fn with_tree() -> Scratch {
    let scratch = Scratch::with_spec("pick", PICK);
    add_tree(&scratch);
    scratch
}

pub fn exported() -> Scratch {
    let scratch = with_tree();
    scratch.succeed(&EXPORT);
    scratch
}

/// Makes what was exported the tree's own code.
pub fn disown(scratch: &Scratch) {
    std::fs::remove_dir_all(scratch.path("tree/.opsmith")).unwrap();
}

pub fn with(flag: &str) -> Vec<&str> {
    [&EXPORT[..], &[flag]].concat()
}

/// Without the record of exports.
pub fn sources(scratch: &Scratch) -> BTreeMap<String, String> {
    let mut files = files_under(&scratch.path("tree"));
    files.retain(|path, _| !path.starts_with(".opsmith"));
    files
}

pub fn change(scratch: &Scratch, path: &str, old: &str, new: &str) {
    scratch.write(path, &edited(&scratch.read(path), old, new));
}

fn reworded() -> String {
    edited(PICK, "index has rank", "the index has rank")
}

#[test]
fn git_applies_the_dry_run_and_the_next_export_knows_that_code() {
    let scratch = with_tree();
    let before = scratch.files();
    let patch = scratch.succeed(&with("--dry-run")).stdout;
    assert!(scratch.files() == before);
    scratch.write("pick.patch", &patch);
    let mut git = Command::new("git");
    git.args(["apply", "--whitespace=nowarn", "../pick.patch"]).current_dir(scratch.path("tree"));
    assert!(git.status().unwrap().success());
    assert!(sources(&scratch) == sources(&exported()));
    assert!(scratch.succeed(&EXPORT).stdout.contains("is up to date"));
}

#[test]
fn a_second_export_changes_nothing_and_a_removal_leaves_no_trace() {
    let scratch = exported();
    let before = scratch.files();
    assert!(scratch.succeed(&EXPORT).stdout.contains("is up to date"));
    assert_eq!(scratch.succeed(&with("--dry-run")).stdout, "");
    assert!(scratch.files() == before);
    scratch.succeed(&with("--remove"));
    assert!(sources(&scratch) == sources(&with_tree()));
    assert!(scratch.fail(&with("--remove")).contains("pick was not exported"));
}

#[test]
fn a_changed_spec_replaces_its_code_even_after_the_tree_has_moved_on() {
    let workaround = "workarounds = [{ operand = \"index\", dtypes = [\"ui32\"] }]";
    let [again, fresh] = [exported(), with_tree()].map(|scratch| {
        scratch.write(VERIFIERS, &format!("// One.\n// Two.\n{}", scratch.read(VERIFIERS)));
        scratch.spec("pick", &edited(&reworded(), workaround, ""));
        scratch.succeed(&EXPORT);
        sources(&scratch)
    });
    assert!(again == fresh);
}

#[test]
fn an_edit_is_merged_with_a_change_elsewhere() {
    let scratch = exported();
    change(&scratch, VERIFIERS, "return success();\n}\n", "return mine();\n}\n");
    assert!(scratch.succeed(&EXPORT).stdout.contains("is up to date"));
    for (spec, has_change) in [(reworded(), true), (PICK.to_owned(), false)] {
        scratch.spec("pick", &spec);
        scratch.succeed(&EXPORT);
        let text = scratch.read(VERIFIERS);
        assert!(text.contains("mine()") && text.contains("the index has rank") == has_change);
    }
}

#[test]
fn a_conflicting_edit_is_replaced_only_by_force() {
    let scratch = exported();
    change(&scratch, VERIFIERS, "index has rank", "my index has rank");
    scratch.spec("pick", &reworded());
    let before = scratch.files();
    for arguments in [EXPORT.to_vec(), with("--remove")] {
        let said = scratch.fail(&arguments);
        assert!(said.contains("TTIROps.cpp:") && said.contains("was edited"), "{said}");
    }
    assert!(scratch.files() == before);
    scratch.succeed(&with("--force"));
    let text = scratch.read(VERIFIERS);
    assert!(text.contains("the index has rank") && !text.contains("my index"));
}

#[test]
fn a_layer_that_is_skipped_is_neither_written_nor_removed() {
    let (scratch, emitpy) = (with_tree(), "tree/lib/Conversion/TTNNToEmitPy/TTNNToEmitPy.cpp");
    assert!(scratch.fail(&with("--only=emitpy")).contains("need the layer `dialect`"));
    let said = scratch.succeed(&with("--skip=emitpy,op-model,flatbuffer")).stderr;
    assert!(said.contains("the layer `runtime` is left out"), "{said}");
    assert!(!scratch.read(emitpy).contains("GatherOp") && !scratch.read(SCHEMA).contains("Gather"));
    assert!(sources(&scratch).values().any(|text| text.contains("OpModelExempt")));
    assert!(!sources(&scratch).contains_key("test/ttmlir/EmitPy/pick/pick.mlir"));

    scratch.succeed(&EXPORT);
    assert!(sources(&scratch) == sources(&exported()));
    scratch.spec("pick", &reworded());
    assert!(scratch.succeed(&with("--only=emitpy,runtime")).stdout.contains("is up to date"));
    assert!(scratch.succeed(&with("--only=dialect")).stdout.contains("TTIROps.cpp"));
    assert!(scratch.read(emitpy).contains("GatherOp"));
}

#[test]
fn a_layer_that_the_tree_lacks_is_left_out() {
    let scratch = with_tree();
    std::fs::remove_file(scratch.path("tree/tools/golden/mapping.py")).unwrap();
    let said = scratch.succeed(&EXPORT).stderr;
    assert!(
        said.contains("`builder` is left out: the tree has no tools/golden/mapping.py"),
        "{said}"
    );
    assert!(!scratch.read("tree/tools/builder/ttir/ttir_builder.py").contains("pick"));
}

#[test]
fn every_missing_or_ambiguous_place_is_named() {
    let scratch = with_tree();
    change(&scratch, SCHEMA, "union OpType", "union Other");
    let executor = "tree/runtime/lib/ttnn/program_executor.cpp";
    scratch.write(executor, &scratch.read(executor).repeat(2));
    std::fs::remove_file(scratch.path(VERIFIERS)).unwrap();
    let said = scratch.fail(&EXPORT);
    for part in [
        "program.fbs: cannot find `union OpType {`",
        "program_executor.cpp: `case ::tt::target::ttnn::OpType::NONE:` is ambiguous",
        "TTIROps.cpp: no such file",
    ] {
        assert!(said.contains(part), "{said}");
    }
}

#[test]
fn an_op_is_refused_once_the_schema_has_no_tag_left() {
    for (count, fits) in [(254, true), (255, false)] {
        let scratch = with_tree();
        let members = String::from_iter((1..count).map(|it| format!("  Op{it},\n")));
        let schema = "tree/include/ttmlir/Target/TTNN/program.fbs";
        change(&scratch, schema, "  SampleOp,\n", &format!("  SampleOp,\n{members}"));
        match fits {
            true => drop(scratch.succeed(&EXPORT)),
            false => assert!(scratch.fail(&EXPORT).contains("256 members, and can have 255")),
        }
    }
}

#[test]
fn an_op_that_the_tree_has_is_refused() {
    let scratch = with_tree();
    change(&scratch, DEFINITIONS, "#endif", "def TTIR_ChooseOp : TTIR_NamedOp< \"pick\">;\n#endif");
    let said = scratch.fail(&EXPORT);
    assert!(said.contains("TTIROps.td:") && said.contains("pick clashes with"), "{said}");
}

#[test]
fn a_tree_with_crlf_gets_the_same_code_with_crlf() {
    let with_crlf = |files: BTreeMap<String, String>| -> BTreeMap<_, _> {
        files.into_iter().map(|(path, text)| (path, text.replace('\n', "\r\n"))).collect()
    };
    let scratch = with_tree();
    for (path, text) in with_crlf(sources(&scratch)) {
        scratch.write(&format!("tree/{path}"), &text);
    }
    scratch.succeed(&EXPORT);
    assert!(sources(&scratch) == with_crlf(sources(&exported())));
}

#[test]
fn a_full_disk_or_a_kill_changes_no_source_and_the_next_export_completes() {
    let (untouched, expected) = (sources(&with_tree()), sources(&exported()));
    for (blocks, kills) in [(0, false), (4, false), (32, false), (4, true), (32, true)] {
        let scratch = with_tree();
        let output = with_file_limit(&scratch, blocks, kills, "export tt-mlir pick --into tree");
        assert_eq!(output.status.code(), (!kills).then_some(1), "{output:?}");
        assert!(sources(&scratch) == untouched);
        scratch.succeed(&EXPORT);
        assert!(sources(&scratch) == expected);
    }
}

#[test]
fn exports_at_once_lose_neither_op() {
    let scratch = &with_tree();
    scratch.spec("other", &edited(PICK, "\"gather\"", "\"other\""));
    let export = |name| ["export", "tt-mlir", name, "--into", "../tree"];
    std::thread::scope(|scope| {
        for name in ["pick", "other", "pick", "other"] {
            scope.spawn(move || scratch.succeed(&export(name)));
        }
    });
    scratch.succeed(&[&export("other")[..], &["--remove"]].concat());
    assert!(sources(scratch) == sources(&exported()));
}
