//! Hand-written TTNN, in the forms that tt-mlir has.

use crate::{opc, typed};

fn function(ty: &str, body: &str) -> String {
    typed(ty, &format!("func.func @f(%x: T) -> T {{\n{body}\nreturn %y : T\n}}"))
}

#[test]
fn an_op_without_a_spec_is_verified_and_not_lowered() {
    let dump = r#""ttnn.dump_tensor"(%x) <{file_path = PAH}> : (T) -> ()
        %y = "ttnn.neg"(%x) : (T) -> T"#;
    let module = |path| function("4xf32", &dump.replace("PAH", path));
    assert!(opc("opt", module("\"x.bin\"")).ok().contains("ttnn.dump_tensor"));
    opc("opt", module("1")).fails_with("file_path");
    opc("compile - --emit python", module("\"x.bin\"")).fails_with("<stdin>:2:");
}

#[test]
fn one_scale_factor_stands_for_both_axes() {
    let python = |factor: &str| {
        let module = format!(
            r#"func.func @f(%x: tensor<1x2x3x4xbf16>) -> tensor<1x4x6x4xbf16> {{
              %y = "ttnn.upsample"(%x) <{{scale_factor = {factor}}}> : (tensor<1x2x3x4xbf16>) -> tensor<1x4x6x4xbf16>
              return %y : tensor<1x4x6x4xbf16>
            }}"#
        );
        let folder = tempfile::tempdir().unwrap();
        crate::opc_in(folder.path(), "compile - --emit flatbuffer -o f.opsm", module).ok();
        crate::opc_in(folder.path(), "compile f.opsm --emit python", "").ok()
    };
    assert!(python("2 : si32").contains("[2, 2]"));
    assert_eq!(python("2 : si32"), python("array<i32: 2, 2>"));
}

#[test]
fn a_conversion_to_block_floats_and_back_is_kept() {
    let tile = "!ttcore.tile<32x32, bfp_bf4>";
    let packed = format!(
        "tensor<32x32x{tile}, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, \
         memref<1x1x{tile}, #ttnn.buffer_type<dram>>, <interleaved>>>"
    );
    let body = format!(
        r#"%0 = "ttnn.to_tensor_spec"(%x) : (T) -> {packed}
        %y = "ttnn.typecast"(%0) : ({packed}) -> T"#
    );
    let python = opc("compile - --emit python", function("32x32xbf16", &body)).ok();
    assert!(python.split("def make_input").next().unwrap().contains("ttnn.bfloat4_b"), "{python}");
}

#[test]
fn a_constant_without_its_values_is_not_emitted() {
    let body = r#"%y = "ttnn.constant"() <{value = dense_resource<gone> : T}> : () -> T"#;
    opc("compile - --emit python", function("4xf32", body)).fails_with("<stdin>:2:");
}
