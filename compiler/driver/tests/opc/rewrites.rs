//! `--canonicalize`, `--cse` and `--pass-pipeline`, on tensor ops and on any other.

use crate::{opc, typed};

fn count(flags: &str, module: &str, op: &str) -> usize {
    opc(&format!("opt {flags}"), module).ok().matches(op).count()
}

fn function(body: &str) -> String {
    typed("1x1x32x32xbf16", &format!("func.func @f(%x: T, %y: T) -> T {{\n{body}\n}}"))
}

const NEGATED_TWICE: &str = r#"%0 = "ttir.neg"(%x) : (T) -> T
    BETWEEN
    %1 = "ttir.neg"(%0) : (T) -> T
    return %1 : T"#;

const REPEATED: &str = r#"%0 = "ttir.exp"(%x) : (T) -> T
    BETWEEN
    %1 = "ttir.exp"(%x) : (T) -> T
    %2 = "ttir.add"(%0, %1) : (T, T) -> T
    return %2 : T"#;

fn around(body: &str, between: &str) -> String {
    function(&body.replace("BETWEEN", between))
}

fn write_to(cache: &str) -> String {
    format!(r#""ttir.fill_cache"({cache}, %y) <{{batch_offset = 0 : i32}}> : (T, T) -> ()"#)
}

#[test]
fn canonicalize_applies_the_folds_of_a_tensor_spec() {
    let folded = opc("opt --canonicalize", around(NEGATED_TWICE, "")).ok();
    assert!(folded.contains("return %arg0") && !folded.contains("ttir.neg"), "{folded}");
    assert_eq!(count("--cse", &around(NEGATED_TWICE, ""), "ttir.neg"), 2);
}

#[test]
fn cse_merges_equal_ops_and_no_others() {
    assert_eq!(count("--cse", &around(REPEATED, ""), "ttir.exp"), 1);
    let other = around(REPEATED, "").replacen("exp\"(%x)", "exp\"(%y)", 1);
    assert_eq!(count("--cse", &other, "ttir.exp"), 2);
    let sums = "func.func @f(%a: i32) -> i32 {
      %0 = arith.addi %a, %a : i32
      %1 = arith.addi %a, %a : i32
      %2 = arith.muli %0, %1 : i32
      return %2 : i32 }";
    assert!(opc("opt --cse", sums).ok().contains("%1 = arith.muli %0, %0 : i32"));
}

#[test]
fn no_rewrite_crosses_a_write() {
    for written in ["%x", "%0"] {
        let write = write_to(written);
        assert_eq!(count("--cse", &around(REPEATED, &write), "ttir.exp"), 2);
        assert_eq!(count("--canonicalize", &around(NEGATED_TWICE, &write), "ttir.neg"), 2);
        assert_eq!(count("--canonicalize --cse", &around(REPEATED, &write), "fill_cache"), 1);
    }
}

#[test]
fn no_rewrite_crosses_a_call_that_writes() {
    let callee =
        function(&format!("{}\nreturn %y : T", write_to("%x"))).replace("@f", "private @fill");
    let caller = around(REPEATED, "%filled = call @fill(%x, %y) : (T, T) -> T");
    assert_eq!(count("--cse", &format!("{caller}\n{callee}"), "ttir.exp"), 2);
}

#[test]
fn lowered_code_keeps_its_values() {
    let lowered =
        opc(&format!("opt {} --canonicalize --cse", crate::PIPELINE), around(REPEATED, "")).ok();
    opc("run -", lowered).ok();
    let tiled = opc("opt --ttir-to-d2m --cse", around(REPEATED, "")).ok();
    assert_eq!(tiled.matches("d2m.tile_exp").count(), 1, "{tiled}");
}

#[test]
fn a_pipeline_runs_what_the_flags_run() {
    let module = around(REPEATED, "");
    let pipeline = "--pass-pipeline=builtin.module(func.func(cse),ttir-to-ttnn-runtime-pipeline{mesh-shape=1,2})";
    let flags = format!("opt --cse {}=mesh-shape=1,2", crate::PIPELINE);
    assert_eq!(opc(&format!("opt {pipeline}"), &module).ok(), opc(&flags, &module).ok());
    for (text, cause) in
        [("cse", "expected `builtin.module(..)`"), ("builtin.module(sce)", "no pass `sce`")]
    {
        let finished = opc(&format!("opt --pass-pipeline={text}"), &module);
        assert!(finished.status == Some(2) && finished.stderr.contains(cause), "{finished:?}");
    }
}

const BRANCHES: &str = r#"%flag = arith.constant true
    %0 = "ttir.exp"(%x) : (T) -> T
    cf.cond_br %flag, ^left, ^right
  ^left:
    %1 = "ttir.exp"(%x) : (T) -> T
    %2 = "ttir.sin"(%1) : (T) -> T
    cf.br ^end(%2 : T)
  ^right:
    %3 = "ttir.sin"(%0) : (T) -> T
    cf.br ^end(%3 : T)
  ^end(%result: T):
    return %result : T"#;

#[test]
fn an_op_is_merged_only_into_one_that_dominates_it() {
    let merged = opc("opt --cse", function(BRANCHES)).ok();
    assert_eq!(["ttir.exp", "ttir.sin"].map(|op| merged.matches(op).count()), [1, 2], "{merged}");
    assert_eq!(opc("opt", &merged).ok(), merged);
    assert_eq!(opc("opt", opc("opt --mlir-print-op-generic", &merged).ok()).ok(), merged);
}

#[test]
fn branches_are_verified_and_never_lowered() {
    opc("opt", function(&BRANCHES.replace("sin\"(%0)", "sin\"(%1)")))
        .fails_with("not defined before it");
    opc("opt", function(&BRANCHES.replace("^end(%3 : T)", "^end")))
        .fails_with("to a block that takes");
    for command in ["run -", "compile - --emit python", "opt --convert-ttir-to-ttnn"] {
        opc(command, function(BRANCHES)).fails_with("has several blocks");
    }
}
