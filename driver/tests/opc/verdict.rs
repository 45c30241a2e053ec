//! What counts as agreement, and the programs that once passed with wrong values.

use crate::{Finished, opc, opc_in, typed};
use driver::read_safetensors;
use std::path::{Path, PathBuf};

fn faults() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/oracles/faults")
}

fn fault(name: &str) -> String {
    std::fs::read_to_string(faults().join(name).with_extension("mlir")).unwrap()
}

/// The first result on the simulated device, which must also agree with the golden.
fn values(text: &str) -> Vec<f64> {
    let folder = tempfile::tempdir().unwrap();
    opc_in(folder.path(), "run - --outputs out", text).ok();
    let results = read_safetensors(&std::fs::read(folder.path().join("out")).unwrap()).unwrap();
    let (_, first) = results.into_iter().next().unwrap();
    first.values().unwrap().iter().map(|it| it.to_f64()).collect()
}

/// The verdict on `actual`, with `golden` in the place of its own.
fn against(golden: &str, actual: &str) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("golden.mlir"), golden).unwrap();
    opc_in(folder.path(), "run - --golden golden.mlir", actual)
}

fn constant(ty: &str, elements: &str) -> String {
    let text = format!(
        "func.func @f() -> T {{\n%0 = \"ttir.constant\"() <{{value = dense<{elements}> : T}}> : () -> T\nreturn %0 : T\n}}"
    );
    typed(ty, &text)
}

/// `op` of an i64 argument and the constant 2^40.
fn with_wide_constant(op: &str, result: &str) -> String {
    let text = format!(
        "func.func @f(%x: T) -> tensor<{result}> {{
           %k = \"ttir.constant\"() <{{value = dense<1099511627776> : tensor<1xi64>}}> : () -> tensor<1xi64>
           %b = \"ttir.broadcast\"(%k) <{{broadcast_dimensions = array<i64: 4>}}> : (tensor<1xi64>) -> T
           %0 = \"ttir.{op}\"(%x, %b) : (T, T) -> tensor<{result}>
           return %0 : tensor<{result}>\n}}"
    );
    typed("4xi64", &text)
}

#[test]
fn integers_and_moved_data_are_exact() {
    assert_eq!(values(&fault("int-flat-index")), [4100.0, 12302.0, 127100.0, 69700.0]);
    assert_eq!(values(&fault("int-matmul-small")), [601.0, 1025.0, 2047.0, 2049.0]);
    assert_eq!(values(&fault("verdict-ints")), Vec::from_iter((0..2000).map(f64::from)));
    assert_eq!(values(&fault("i8-wrap")), [-16.0, -56.0, 0.0, 2.0]);
    assert_eq!(values(&fault("pad-f32-value")), [1.0, 1.0, 7.0, 8.0]);
    assert_eq!(values(&fault("pad-f32-neg-inf")), [-f64::INFINITY, -f64::INFINITY, 7.0, 8.0]);
    assert_eq!(values(&fault("fill-cache-tail")), [vec![5.0; 4 * 32], vec![1.0; 36 * 32]].concat());
    for name in ["f32-embedding", "verdict-int-matmul"] {
        assert!(opc("run -", fault(name)).ok().contains("relative error 0.00e0"));
    }
}

#[test]
fn one_element_fails_an_exact_result() {
    let [right, wrong] = ["[100000, 7]", "[100000, 8]"].map(|it| constant("2xi32", it));
    against(&right, &wrong)
        .fails_with("element [1] is 8 where the golden has 7, and it must be exact");
    let [right, wrong] = ["[1.0, 0.5]", "[1.0, 0.50000006]"].map(|it| constant("2xf32", it));
    against(&right, &wrong).fails_with("it must be exact");
}

#[test]
fn a_huge_value_hides_no_other() {
    let verdict = against(&fault("verdict-mask-golden"), &fault("verdict-mask-wrong"));
    verdict.fails_with("more than rounding explains");
}

#[test]
fn all_nan_is_no_agreement() {
    opc("run -", fault("verdict-all-nan")).fails_with("has no verdict");
}

#[test]
fn every_target_gives_one_verdict() {
    let text = fault("tiles-false-alarm");
    assert_eq!(opc("run - --on tiles", &text).ok(), opc("run -", &text).ok());
}

#[test]
fn a_wide_constant_is_only_a_bound_or_a_sentinel() {
    opc("compile - --emit flatbuffer", fault("i64-constant"))
        .fails_with("3:8: error: 'ttir.add' op uses the constant 4294967295");
    for (op, result) in [("minimum", "4xi64"), ("lt", "4xi1"), ("eq", "4xi1")] {
        opc("run -", with_wide_constant(op, result)).ok();
    }
    for (op, result) in [("maximum", "4xi64"), ("remainder", "4xi64"), ("add", "4xi64")] {
        opc("run -", with_wide_constant(op, result)).fails_with("uses the constant 1099511627776");
    }
}

#[test]
fn a_dynamic_slice_must_span_its_result() {
    let text = fault("slice-dynamic-ends");
    opc("run -", &text)
        .fails_with("3:8: error: 'ttir.slice_dynamic' op `begins` and `ends` do not span");
    assert_eq!(values(&text.replace("dense<8>", "dense<5>")), [5.0, 6.0, 7.0, 8.0]);
}

#[test]
fn hypot_does_not_overflow() {
    let ratios = values(&fault("hypot-overflow"))
        .into_iter()
        .zip([1.0e20, 3.0e-25])
        .map(|(got, side)| got / side);
    ratios.for_each(|ratio| assert!((ratio - 2f64.sqrt()).abs() < 1e-6, "{ratio}"));
}

#[test]
fn the_compute_config_reaches_every_layer() {
    let text = fault("wide-reductions");
    for (target, setting) in [
        ("ttnn", "math_fidelity = hifi4"),
        ("python", "MathFidelity.HiFi4"),
        ("cpp", "MathFidelity::HiFi4"),
    ] {
        assert_eq!(
            opc(&format!("compile - --emit {target}"), &text).ok().matches(setting).count(),
            3,
            "{target}"
        );
    }
    let folder = tempfile::tempdir().unwrap();
    opc_in(folder.path(), "compile - --emit flatbuffer -o stored", &text).ok();
    assert_eq!(
        opc_in(folder.path(), "opt stored", "").ok().matches("fp32_dest_acc_en = true").count(),
        3
    );
}

#[test]
fn a_call_that_a_kernel_gets_wrong_is_refused() {
    let lowered = opc("compile - --emit ttnn", fault("masked-attention-9-keys")).ok();
    assert!(lowered.contains("1x2x32x32xbf16"), "the keys are not padded:\n{lowered}");
    let direct = fault("masked-attention-9-keys").replace("ttir.", "ttnn.");
    opc("compile - --emit python", direct)
        .fails_with("the padding of the last tile of keys takes part");
}

#[test]
fn the_chip_sets_the_memory_and_the_model() {
    let text = fault("wide-reductions");
    assert_ne!(
        opc("model - --arch blackhole", &text).ok(),
        opc("model - --arch wormhole", &text).ok()
    );
    assert!(opc("compile - --emit ttnn --arch blackhole", &text).ok().contains("opsmith.arch"));
}
