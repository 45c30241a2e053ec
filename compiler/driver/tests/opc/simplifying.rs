//! What the pipeline does before it lowers, and tt-mlir's ways to ask for the pipeline.

use crate::{opc, typed};

/// The device ops of a function of `%x: T` that ends in `%y`.
fn device_ops(ty: &str, flags: &str, body: &str) -> Vec<String> {
    let module = typed(ty, &format!("func.func @f(%x: T) -> T {{\n{body}\nreturn %y : T\n}}"));
    opc(&format!("run - {flags}"), &module).ok();
    let lowered = opc(&format!("compile - --emit ttnn --const-eval off {flags}"), &module).ok();
    let names = lowered
        .split("\"ttnn.")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('"')?.0.to_owned()));
    names.filter(|name| name != "deallocate" && name != "get_device").collect()
}

const SOFTMAX: &str = r#"%0 = "ttir.exp"(%x) : (T) -> T
    %1 = "ttir.sum"(%0) <{dim_arg = [1 : i32], keep_dim = true}> : (T) -> tensor<4x1xf32>
    %2 = "ttir.div"(%0, %1) : (T, tensor<4x1xf32>) -> tensor<4x8xf32>
    %y = "ttir.typecast"(%2) : (tensor<4x8xf32>) -> T"#;

#[test]
fn a_coarser_kernel_replaces_ops_only_if_asked_or_if_it_does_not_show() {
    assert_eq!(device_ops("4x8xbf16", "", SOFTMAX), ["softmax"]);
    assert_eq!(device_ops("4x8xf32", "", SOFTMAX), ["exp", "sum", "divide"]);
    let module =
        typed("4x8xf32", &format!("func.func @f(%x: T) -> T {{\n{SOFTMAX}\nreturn %y : T\n}}"));
    assert!(opc("opt --ttir-fusing", module).ok().contains("ttir.softmax"));
}

#[test]
fn arithmetic_that_is_needed_anyway_is_not_fused() {
    let silu = r#"%0 = "ttir.sigmoid"(%x) : (T) -> T
        %1 = "ttir.multiply"(%x, %0) : (T, T) -> T
        %y = "ttir.add"(%1, OTHER) : (T, T) -> T"#;
    assert_eq!(device_ops("4xf32", "", &silu.replace("OTHER", "%x")), ["silu", "add"]);
    assert_eq!(
        device_ops("4xf32", "", &silu.replace("OTHER", "%0")),
        ["sigmoid", "multiply", "add"]
    );
}

#[test]
fn views_and_casts_there_and_back_go_away() {
    let body = r#"%0 = "ttir.transpose"(%x) <{dim0 = 0 : si32, dim1 = 1 : si32}> : (T) -> tensor<8x4xbf16>
        %1 = "ttir.reshape"(%0) <{shape = [32 : i32]}> : (tensor<8x4xbf16>) -> tensor<32xbf16>
        %2 = "ttir.typecast"(%1) : (tensor<32xbf16>) -> tensor<32xWIDE>
        %3 = "ttir.typecast"(%2) : (tensor<32xWIDE>) -> tensor<32xbf16>
        %4 = "ttir.abs"(%3) : (tensor<32xbf16>) -> tensor<32xbf16>
        %5 = "ttir.reshape"(%4) <{shape = [8 : i32, 4 : i32]}> : (tensor<32xbf16>) -> tensor<8x4xbf16>
        %y = "ttir.permute"(%5) <{permutation = array<i64: 1, 0>}> : (tensor<8x4xbf16>) -> T"#;
    assert_eq!(device_ops("4x8xbf16", "", &body.replace("WIDE", "f32")), ["abs"]);
    assert_eq!(
        device_ops("4x8xbf16", "", &body.replace("WIDE", "i32")),
        ["typecast", "typecast", "abs"]
    );
    let written = device_ops("4x8xbf16", "--no-simplify", &body.replace("WIDE", "f32"));
    assert_eq!(written, ["transpose", "reshape", "abs", "reshape", "permute"]);
}

#[test]
fn constants_are_folded_and_broadcast_implicitly() {
    let body = r#"%0 = "ttir.arange"() <{start = 0 : si64, end = 8 : si64, step = 1 : si64, arange_dimension = 1 : i64}> : () -> tensor<1x8xf32>
        %1 = "ttir.exp"(%0) : (tensor<1x8xf32>) -> tensor<1x8xf32>
        %2 = "ttir.broadcast"(%1) <{broadcast_dimensions = array<i64: 400, 1>}> : (tensor<1x8xf32>) -> T
        %3 = "ttir.ones"() <{shape = array<i32: 400, 8>}> : () -> T
        %4 = "ttir.multiply"(%3, %x) : (T, T) -> T
        %y = "ttir.add"(%4, %2) : (T, T) -> T"#;
    assert_eq!(device_ops("400x8xf32", "", body), ["constant", "add"]);
}

#[test]
fn the_run_lines_of_tt_mlir_can_be_pasted() {
    let module = crate::GATHER;
    let lowered = opc("opt --ttir-to-ttnn-runtime-pipeline", module).ok();
    for flags in [
        "--ttcore-register-device=system-desc-path= --ttcore-mark-functions-as-forward --ttir-to-ttnn-backend-pipeline",
        "--ttir-to-ttnn-common-pipeline=optimization-level=0 --ttnn-common-to-runtime-pipeline",
        "--ttir-to-ttnn-common-pipeline=system-desc-path=%system_desc_path% --ttnn-common-to-emitc-pipeline",
        "--ttir-to-emitpy-pipeline",
    ] {
        assert_eq!(opc(&format!("opt {flags}"), module).ok(), lowered);
    }
    let on_blackhole = opc("opt --ttcore-register-device=mock-system-desc-arch=blackhole", module);
    assert!(on_blackhole.ok().contains("opsmith.arch = \"blackhole\""));
    for option in ["optimization-level=1", "enable-trace=true", "system-desc-path=missing.ttsys"] {
        let refused = opc(&format!("opt --ttir-to-ttnn-backend-pipeline={option}"), module);
        assert!(refused.status != Some(0) && refused.stdout.is_empty(), "{refused:?}");
    }
}

#[test]
fn a_product_takes_in_its_bias_and_its_activation() {
    let body = r#"%b = "ttir.sum"(%x) <{dim_arg = [0 : i32], keep_dim = false}> : (T) -> tensor<8xbf16>
        %w = "ttir.abs"(%x) : (T) -> T
        %0 = "ttir.matmul"(%x, %w) : (T, T) -> T
        %1 = "ttir.add"(%0, %b) : (T, tensor<8xbf16>) -> T
        %y = "ttir.NAME"(%1) : (T) -> T"#;
    let ops = |name| device_ops("8x8xbf16", "", &body.replace("NAME", name));
    for name in ["relu", "gelu", "silu", "sigmoid"] {
        assert_eq!(ops(name), ["sum", "abs", "linear"], "{name}");
    }
    assert_eq!(ops("exp"), ["sum", "abs", "linear", "exp"]);
}
