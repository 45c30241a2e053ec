//! What counts as agreement, and the programs that once passed with wrong values.

use crate::{Finished, opc, opc_in, typed};
use opc::tensor_files::read_safetensors;
use std::path::{Path, PathBuf};

fn faults() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/oracles/faults")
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

#[test]
fn constant_bounds_of_a_dynamic_slice_are_checked_at_compile_time() {
    let with_ends = |end: i32| {
        let bound = |name: &str, value: i32| {
            format!("%{name} = \"ttir.constant\"() <{{value = dense<{value}> : T}}> : () -> T")
        };
        let text = format!(
            "func.func @f(%x: tensor<10xf32>) -> tensor<4xf32> {{\n{}\n{}
               %e = \"ttir.add\"(%b, %n) : (T, T) -> T
               %0 = \"ttir.slice_dynamic\"(%x, %b, %e) : (tensor<10xf32>, T, T) -> tensor<4xf32>
               return %0 : tensor<4xf32>\n}}",
            bound("b", 2),
            bound("n", end - 2)
        );
        opc("compile - --emit python", typed("1xi32", &text))
    };
    with_ends(6).ok();
    with_ends(3).fails_with("5:21: error: 'ttir.slice_dynamic' op `begins` and `ends` do not span");
}

/// A function that gives one TTNN op these operands: each a type and its elements.
fn on_device(op: &str, attributes: &str, operands: &[(&str, &str)], results: &[&str]) -> String {
    let types = ir::join(operands.iter().map(|(ty, _)| format!("tensor<{ty}>")), ", ");
    let results: Vec<_> = results.iter().map(|ty| format!("tensor<{ty}>")).collect();
    let arguments = operands.iter().enumerate().map(|(at, (ty, elements))| {
        format!("%a{at}: tensor<{ty}> {{opsmith.values = dense<{elements}> : tensor<{ty}>}}")
    });
    format!(
        "func.func @f({}) -> {last} {{
           %r:{count} = \"ttnn.{op}\"({}) <{{{attributes}}}> : ({types}) -> ({})
           return %r#{} : {last}\n}}",
        ir::join(arguments, ", "),
        ir::join((0..operands.len()).map(|at| format!("%a{at}")), ", "),
        results.join(", "),
        results.len() - 1,
        count = results.len(),
        last = results[results.len() - 1],
    )
}

#[test]
fn the_simulator_imitates_what_kernels_get_wrong() {
    let zeros = ("2xf32", "[0.0, -0.0]");
    let sides = [zeros, ("2xf32", "1.0"), ("2xf32", "2.0")];
    assert_eq!(values(&on_device("where", "", &sides, &["2xf32"])), [2.0, 1.0]);
    assert_eq!(values(&on_device("logical_not", "", &[zeros], &["2xf32"])), [1.0, 0.0]);

    let softmax = |is_stable: bool| {
        let attributes = format!("dimension = 1 : si32, numericStable = {is_stable}");
        let rows = [("2x2xf32", "[[0.0, 0.0], [99.0, 99.0]]")];
        values(&on_device("softmax", &attributes, &rows, &["2x2xf32"]))[2]
    };
    assert!(softmax(true) == 0.5 && softmax(false).is_nan());
}

#[test]
fn the_simulator_refuses_values_that_kernels_get_wrong() {
    let run = |op, attributes, operands: &[_], result| {
        opc("run -", on_device(op, attributes, operands, &[result]))
    };
    let along = "dim_arg = 0 : si64, keep_dim = true";
    run("prod", along, &[("3xbf16", "[1.0, -1.0, 1.0]")], "1xbf16").ok();
    run("prod", along, &[("3xbf16", "1.1")], "1xbf16").fails_with("cuts off each partial product");
    run("softmax", "dimension = 0 : si32", &[("2x2xf32", "1.0")], "2x2xf32")
        .fails_with("any axis but the last");
    let repeats = [("1x1x1x32xui32", "0"), ("32x32xbf16", "0.0"), ("1x1x32x32xbf16", "1.0")];
    run("embedding_bw", "", &repeats, "1x1x32x32xbf16").fails_with("the kernel adds in bf16");
    let blocks = [("1x1x4x4xbf16", "1.0"), ("1x2x4x4xbf16", "1.0"), ("1x1x1x2xbf16", "1.0")];
    let count = "nnz = 1 : i64, program_config = array<i32: 1, 1, 1>";
    run("sparse_matmul", count, &blocks, "1x1x1x2x4x4xbf16").fails_with("hangs unless `nnz`");
}
