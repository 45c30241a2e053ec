//! Dialects through the commands: `try` with no build, and `add-op` with one.

use crate::scratch::{PICK, Scratch, repository};
use std::fs;
use std::process::Command;

const DEMO: &str = include_str!("../data/demo/dialect.toml");

const SUM: &str = "func.func @f() -> i32 {
  %0 = demo.constant 2
  %1 = demo.add %0, %0 : i32
  return %1 : i32
}
";

fn with_demo(scratch: Scratch) -> Scratch {
    scratch.write("specs/demo/dialect.toml", DEMO);
    scratch.write("sum.mlir", SUM);
    scratch
}

#[test]
fn try_runs_passes_in_order_and_prints_around_them() {
    let scratch = with_demo(Scratch::empty());
    let flags = ["--demo-simplify=ratio=0.25", "-demo-lower", "--print-ir-before=demo-lower"];
    let outcome = scratch.succeed(&[&["try", "../sum.mlir"], &flags[..]].concat());
    assert!(
        outcome.stdout.contains("%c4_i32 = arith.constant 4 : i32\n    return %c4_i32"),
        "{}",
        outcome.stdout
    );
    assert!(outcome.stderr.starts_with("// -----// IR Dump Before demo-lower"));
    assert!(outcome.stderr.contains("demo.constant 4") && !outcome.stderr.contains("After"));
    let both = scratch.succeed(&[
        "try",
        "../sum.mlir",
        "--demo-simplify",
        "--demo-lower",
        "--print-ir-after",
    ]);
    assert_eq!(both.stderr.matches("IR Dump After").count(), 2);
}

#[test]
fn try_tells_bad_input_from_bad_usage() {
    let scratch = with_demo(Scratch::empty());
    scratch.write("bad.mlir", &SUM.replace("demo.add", "demo.sub"));
    let shown = scratch.fail(&["try", "../bad.mlir"]);
    assert_eq!(shown, "../bad.mlir:3:8: error: the dialect `demo` has no op 'demo.sub'\n");
    assert!(scratch.fail(&["try", "../none.mlir"]).contains("cannot read the file"));
    assert!(scratch.fail(&["try", "demo.ad"]).contains("did you mean `demo.add`?"));
    for (flag, cause) in [
        ("--demo-simplfy", "--demo-simplify"),
        ("--demo-simplify=max-times=many", "`max-times` must be an integer"),
        ("--print-ir-after=demo-lower", "no such pass runs"),
    ] {
        let outcome = scratch.run(&["try", "../sum.mlir", flag]);
        assert!(outcome.status == Some(2) && outcome.stderr.contains(cause), "{}", outcome.stderr);
    }
}

#[test]
fn a_dialect_stands_beside_ttir() {
    let scratch = with_demo(Scratch::with_spec("pick", PICK));
    scratch.succeed(&["generate"]);
    let modules = scratch.read("generated/src/lib.rs");
    assert!(modules.contains("pub mod dialects;") && modules.contains("pub mod ttir;"));
    assert!(scratch.read("generated/src/dialects/demo/ops/add.rs").contains("pub struct AddOp"));
    assert!(scratch.succeed(&["try", "../sum.mlir"]).stdout.contains("demo.add %0, %0 : i32"));
    assert!(
        scratch.succeed(&["try", "pick", "--emit", "linalg"]).stdout.contains("linalg.generic")
    );
    assert!(scratch.succeed(&["try", "demo.add"]).stdout.contains("ok, on 3 cases"));
}

#[test]
fn any_op_has_traits_and_patterns() {
    let scratch = Scratch::initialised();
    scratch.write("specs/tidy/dialect.toml", include_str!("../data/tidy/dialect.toml"));
    scratch.spec("shifted", include_str!("../data/tidy/shifted.toml"));
    let run = |body: &str, pass: &str| {
        let module = format!("func.func @f(%x: T) -> T {{\n{body}\nreturn %1 : T }}");
        scratch.write("f.mlir", &module.replace('T', "tensor<4xf32>"));
        scratch.succeed(&["try", "../f.mlir", pass]).stdout
    };
    let subtracts = r#"%1 = "ttir.subtract"(%x, %x) : (T, T) -> T"#;
    assert!(run(subtracts, "--tidy-subtract").contains("\"ttir.add\"(%arg0, %0)"));
    assert!(run(subtracts, "--ttir-to-ttnn-runtime-pipeline").contains("ttnn.subtract"));
    let shifts = r#"%0 = "ttir.shifted"(%x) <{by = 2 : i32}> : (T) -> T
        %1 = "ttir.shifted"(%0) <{by = -2 : i32}> : (T) -> T"#;
    assert!(run(shifts, "--canonicalize").contains("return %arg0"));
    assert!(run(&shifts.replace("-2", "3"), "--canonicalize").contains("(%arg0) <{by = 5 : i32}>"));
    scratch.write("f.mlir", &scratch.read("f.mlir").replace("<4x", "<1x1x1x1x4x"));
    assert!(scratch.fail(&["try", "../f.mlir", "--cse"]).contains("too many axes to be costed"));

    let spec = scratch.read("specs/test/shifted.toml");
    for (old, new, cause) in [
        ("inner.by", "inner.buy", "unknown field of ttir.shifted `buy`"),
        ("tidy.Costed", "Symbol", "an op on tensors cannot be `Symbol`"),
    ] {
        scratch.spec("shifted", &crate::scratch::edited(&spec, old, new));
        let shown = scratch.fail(&["try", "shifted", "--quick"]);
        assert!(shown.contains(cause) && shown.contains("specs/test/shifted.toml:"), "{shown}");
    }
}

#[test]
fn a_workspace_declares_more_of_mlir() {
    let scratch = with_demo(Scratch::empty());
    let more = "upstream = true\n[ops.ctpop]\noperands = [\"x\"]\nresults = [{ name = \"y\", same_as = \"x\" }]\ntraits = [\"Pure\"]";
    scratch.write("specs/math/dialect.toml", more);
    scratch.write("dead.mlir", "%0 = demo.constant 1\n%1 = \"math.ctpop\"(%0) : (i32) -> i32");
    assert_eq!(
        scratch.succeed(&["try", "../dead.mlir", "--demo-simplify"]).stdout,
        "module {\n}\n"
    );
}

/// The cases passed in the interpreter when they were loaded, so the two agree.
#[test]
fn add_op_starts_an_op_and_passes_every_case_compiled() {
    let (scratch, root) = (with_demo(Scratch::empty()), repository().canonicalize().unwrap());
    assert!(
        scratch.succeed(&["add-op", "demo.same"]).stdout.contains("Wrote specs/demo/same.toml")
    );
    let others = root.join("tests/oracles/dialects");
    let text_of = |path: &str| fs::read_to_string(others.join(path)).unwrap();
    for name in ["hand", "native", "rich"] {
        let text = text_of(&format!("{name}/dialect.toml")).replace("\"hand\", \"odd\"", "");
        scratch.write(&format!("specs/{name}/dialect.toml"), &text);
    }
    assert!(scratch.fail(&["check"]).contains("custom/hand.rs is missing"));
    scratch.write("custom/hand.rs", &text_of("hand_written/hand.rs"));
    assert!(scratch.succeed(&["try", "hand.tag"]).stdout.contains("not checked: 2 of 2 cases"));
    let manifest = fs::read_to_string(root.join("examples/quantum/generated/Cargo.toml")).unwrap();
    let manifest = manifest.replace("../../..", root.to_str().unwrap()).replace("quantum", "demo");
    scratch.write("generated/Cargo.toml", &(manifest + "[lints.rust]\nwarnings = \"deny\"\n"));
    // The profile of the examples, whose build of the support crates this shares.
    let profile = "[profile.dev]\ndebug = false\noverflow-checks = false";
    scratch.write(
        "Cargo.toml",
        &format!("[workspace]\nresolver = \"3\"\nmembers = [\"generated\"]\n{profile}"),
    );
    scratch.write("Cargo.lock", &fs::read_to_string(root.join("Cargo.lock")).unwrap());
    for (dialect, spec) in [
        ("demo", "demo.same "),
        ("hand", "hand-count "),
        ("native", "native.fork "),
        ("rich", "rich-lint "),
    ] {
        let output = Command::new(env!("CARGO_BIN_EXE_opsmith"))
            .args(["add-op", dialect])
            .current_dir(scratch.path("specs"))
            .env("CARGO_TARGET_DIR", root.join("target/examples"))
            .output()
            .unwrap();
        let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "{shown}");
        assert!(
            shown.lines().any(|line| line.contains(spec) && line.contains("ok, on")),
            "{shown}"
        );
    }
}

#[test]
fn a_keyword_of_cpp_gives_way_unless_the_ir_holds_it() {
    let scratch = Scratch::empty();
    let export = ["export", "ods", "--dialect", "union", "--into", "../out"];
    let op = "[ops.pick]\nsummary = 'Pick.'\nattrs = [{ name = 'default', type = 'i32' }]";
    scratch.write("specs/union/dialect.toml", op);
    let shown = scratch.fail(&export);
    assert!(shown.contains("specs/union/dialect.toml") && shown.contains("`default`"), "{shown}");
    scratch.write("specs/union/dialect.toml", &op.replace("attrs", "operands"));
    scratch.succeed(&export);
    let record = |part| scratch.read(&format!("out/include/Dialect/Union/Union{part}.td"));
    assert!(record("Dialect").contains("\"::mlir::union_\""));
    assert!(record("Ops").contains("I32:$default_value"));
}

#[test]
fn try_verifies_diagnostics_with_its_flags_in_any_order() {
    let scratch = with_demo(Scratch::empty());
    let run = |comment: &str, op: &str| {
        scratch.write("t.mlir", &format!("// -----\n// {comment}\n%0 = {op}\n"));
        let outcome =
            scratch.run(&["try", "--verify-diagnostics", "../t.mlir", "-split-input-file"]);
        (outcome.status, outcome.stderr)
    };
    let (sound, unknown) = ("demo.constant 1", "demo.nothing");
    for place in ["@+1", " @below "] {
        let expectation = format!("expected-error{place}{{{{has no op}}}}");
        assert_eq!(run(&expectation, unknown), (Some(0), String::new()));
    }
    assert_eq!(run("", sound).0, Some(0));
    for (comment, op, cause) in [
        ("", unknown, "t.mlir:3:6: error: unexpected error: "),
        ("expected-error {{has no op}}", unknown, "t.mlir:2:4: error: expected error"),
        ("expected-error@+1 {{other words}}", unknown, "was not produced"),
        ("expected-error@+1 {{has no op}}", sound, "was not produced"),
        ("expected-error@next {{has no op}}", unknown, "or the like"),
    ] {
        let (status, said) = run(comment, op);
        assert!(status == Some(1) && said.contains(cause), "{said}");
    }
}

#[test]
fn a_checking_pass_reports_every_error() {
    let scratch = Scratch::empty();
    scratch.write(
        "specs/rich/dialect.toml",
        include_str!("../../../tests/oracles/dialects/rich/dialect.toml"),
    );
    scratch.write("f.mlir", "func.func @f(%a: i8) {\n%0 = arith.divsi %a, %a : i8\n%1 = arith.divsi %0, %0 : i8\nreturn\n}");
    let shown = scratch.fail(&["try", "../f.mlir", "--rich-lint"]);
    assert!(shown.contains("f.mlir:2:") && shown.contains("f.mlir:3:"), "{shown}");
}

#[test]
fn upgrade_keeps_a_pass_from_folding() {
    let scratch = with_demo(Scratch::initialised());
    let as_it_was = DEMO.replace("fold = false\n", "").replace('\n', "\r\n");
    scratch.write("specs/demo/dialect.toml", &as_it_was);
    assert!(scratch.fail(&["check"]).contains("the case is not rejected"));
    let stamp = scratch.read("opsmith.lock").replacen(env!("CARGO_PKG_VERSION"), "0.1.0", 1);
    scratch.write("opsmith.lock", &stamp);
    scratch.succeed(&["upgrade"]);
    let upgraded = scratch.read("specs/demo/dialect.toml");
    assert!(upgraded.contains("fold = false\r\nhoist_constants = false\r\n"));
    let is_added = |line: &&str| ["fold = false", "hoist_constants = false"].contains(line);
    assert!(upgraded.lines().filter(|it| !is_added(it)).eq(as_it_was.lines()));
}
