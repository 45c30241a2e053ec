use crate::{GATHER, PIPELINE, opc, opc_in, typed};
use std::fs;

#[test]
fn every_command_has_examples_and_bad_usage_exits_with_2() {
    for command in ["", "opt", "compile", "run", "split", "model", "survey"] {
        assert!(opc(&format!("{command} --help"), "").ok().contains("Examples:\n  opc"));
    }
    for usage in ["", "opt --no-such-pass", "compile -", "run - --on card", "run - --mesh 0x2"] {
        assert_eq!(opc(usage, GATHER).status, Some(2), "{usage}");
    }
}

#[test]
fn opt_prints_either_syntax() {
    let custom = opc("opt", GATHER).ok();
    assert!(
        custom.contains("func.func @pick(%arg0: tensor<4x64xbf16>") && !custom.contains("loc(")
    );
    let generic = opc("opt - -mlir-print-op-generic", GATHER).ok();
    assert!(generic.contains("\"func.func\"()"));
    assert_eq!(opc("opt", generic).ok(), custom);
}

#[test]
fn errors_point_at_the_op() {
    opc("opt", GATHER.replace("gather_dim", "gahter_dim")).fails_with(
        "<stdin>:2:8: error: 'ttir.gahter_dim' op is unknown: no spec defines it; did you mean 'ttir.gather_dim'?",
    );
    opc("opt", GATHER.replace("4x32xbf16", "4x31xbf16"))
        .fails_with("2:8: error: 'ttir.gather_dim' op the result has shape [4, 31], but");
    opc("opt", GATHER.replace("dim = 1", "dim = 2")).fails_with("dim = 2 is out of range");
    opc("opt", b"module {\n \xff }").fails_with("<stdin>:2:2: error: the file is neither");
    opc("opt absent.mlir", "").fails_with("absent.mlir: error: cannot read");
}

#[test]
fn other_dialects_verify_but_do_not_lower() {
    let foreign = GATHER.replace("ttir.", "mine.");
    opc("opt", &foreign)
        .fails_with("2:8: error: 'mine.gather_dim' op is of an unregistered dialect");
    assert!(opc("opt --allow-unregistered-dialect", &foreign).ok().contains("\"mine.gather_dim\""));
    opc("compile - --emit ttnn", foreign)
        .fails_with("2:8: error: 'mine.gather_dim' op cannot be lowered");
}

#[test]
fn a_split_file_reports_each_bad_part_and_prints_the_rest() {
    let bad = GATHER.replace("dim = 1", "dim = 2");
    let finished = opc("opt --split-input-file", [&bad, GATHER, &bad].join("// -----\n"));
    finished.fails_with("<stdin>:2:8: error");
    finished.fails_with("<stdin>:12:8: error");
    assert_eq!(finished.stdout.matches("func.func").count(), 1);
}

#[test]
fn passes_run_in_the_order_given() {
    let flags = "--ttnn-layout --convert-ttir-to-ttnn --ttnn-layout --mlir-print-ir-after-all";
    let dumps = opc(&format!("opt {flags}"), GATHER).stderr;
    let names: Vec<_> =
        dumps.lines().filter_map(|l| l.strip_prefix("// -----// IR Dump After ")).collect();
    assert_eq!(names.len(), 3);
    assert!(names[1].starts_with("convert-ttir-to-ttnn"), "{names:?}");
    let on_mesh = opc("opt --ttir-to-ttnn-backend-pipeline=mesh-shape=1,2", GATHER).ok();
    assert!(on_mesh.contains("#ttnn<mesh_shape 1x2>"));
}

#[test]
fn compile_writes_each_target() {
    assert_eq!(
        opc("compile - --emit ttnn", GATHER).ok(),
        opc(&format!("opt {PIPELINE}"), GATHER).ok()
    );
    assert!(opc("compile - --emit python", GATHER).ok().contains("ttnn.gather("));
    assert!(opc("compile - --emit cpp", GATHER).ok().contains("ttnn::gather("));
}

#[test]
fn a_failure_leaves_the_output_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("out"), "kept").unwrap();
    opc_in(folder.path(), "compile - --emit python -o out", "nonsense").fails_with("<stdin>:1:1");
    assert_eq!(fs::read_to_string(folder.path().join("out")).unwrap(), "kept");
    opc_in(folder.path(), "opt -o out", GATHER).ok();
    assert!(fs::read_to_string(folder.path().join("out")).unwrap().contains("@pick"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    opc_in(folder.path(), "opt -o absent/out", GATHER)
        .fails_with("absent/out: error: cannot write");
}

#[test]
fn model_counts_a_product_and_its_padded_bytes() {
    let product = typed(
        "40x40xbf16",
        r#"func.func @f(%a: T, %b: T) -> T {
      %0 = "ttir.matmul"(%a, %b) : (T, T) -> T
      return %0 : T }"#,
    );
    let table = opc("model -", product).ok();
    let row: Vec<_> = table.lines().nth(2).unwrap().split_whitespace().collect();
    assert_eq!(row[..5], ["2", "ttnn.matmul", &(3 * 64 * 64 * 2).to_string(), "0", "1.28e5"]);
    assert_eq!(row[6..], ["40x40xbf16", "tile", "dram"]);
}

#[test]
fn split_writes_modules_that_run() {
    let folder = tempfile::tempdir().unwrap();
    let two_ops = GATHER.replace(
        "  return %0",
        &typed("4x32xbf16", "  %1 = \"ttir.multiply\"(%0, %0) : (T, T) -> T\n  return %1"),
    );
    let paths = opc_in(folder.path(), "split - --into ops", two_ops).ok();
    assert_eq!(paths, "ops/000_ttir_gather_dim.mlir\nops/001_ttir_multiply.mlir\n");
    for path in paths.lines() {
        assert!(opc_in(folder.path(), &format!("run {path}"), "").ok().contains("PCC 1.000000"));
    }
}

#[test]
fn survey_gives_every_module_a_verdict() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("bad", GATHER.replace("dim = 1", "dim = 2")),
        ("good", GATHER.into()),
        ("huge", GATHER.replace("<4x", "<4000000x")),
    ] {
        fs::write(folder.path().join(name).with_extension("mlir"), text).unwrap();
    }
    let finished =
        opc_in(folder.path(), "survey . --simulate --python scripts --memory-limit 0.1", "");
    finished.fails_with("2 of 3 modules failed");
    let rows: Vec<_> =
        finished.stdout.lines().map(|row| ir::join(row.split_whitespace(), " ")).collect();
    assert!(rows[1].starts_with("bad.mlir ok FAIL - ") && rows[1].contains("2:8:"), "{rows:#?}");
    assert!(rows[2].starts_with("good.mlir ok ok ok ok ok ok ok "), "{rows:#?}");
    assert!(rows[3].contains("ok FAIL") && rows[3].contains("memory limit"), "{rows:#?}");
    assert_eq!(rows[4], "passed, of 3 3 2 2 2 2 2 1");
    assert!(folder.path().join("scripts/good.py").is_file());
    fs::write(folder.path().join("add.mlir"), typed("8xf32", crate::running::ADD)).unwrap();
    let limited = opc_in(folder.path(), "survey add.mlir --simulate --work-limit 0", "");
    assert!(limited.stdout.contains("past the work limit of 0"), "{limited:?}");
}
