use crate::{GATHER, PIPELINE, opc, typed};

/// The device ops that `module` lowers to, without their dialect.
fn ops(flags: &str, module: &str) -> String {
    let text = opc(&format!("opt {flags}"), module).ok();
    ir::join(text.split("\"ttnn.").skip(1).filter_map(|rest| rest.split('"').next()), " ")
}

const WITHOUT_FREEING: &str = "--convert-ttir-to-ttnn --ttnn-layout --ttnn-workaround";

#[test]
fn the_device_refuses_an_op_without_its_workaround() {
    let unfitted = opc("opt --convert-ttir-to-ttnn --ttnn-layout", GATHER).ok();
    opc("run -", &unfitted)
        .fails_with("'ttnn.gather' op is refused by the device: operand 1 is si32");
    let fitted = opc("opt --ttnn-workaround", unfitted).ok();
    assert!(opc("run -", fitted).ok().starts_with("result0 4x32xbf16"));
}

#[test]
fn lowering_keeps_locations_and_is_done_after_one_run() {
    let once = opc(&format!("opt {PIPELINE} --mlir-print-debuginfo"), GATHER).ok();
    let mut device_ops = once.lines().filter(|line| line.contains("\"ttnn."));
    assert!(device_ops.all(|line| line.ends_with("loc(\"here\")")), "{once}");
    assert_eq!(opc(&format!("opt {PIPELINE} --mlir-print-debuginfo"), &once).ok(), once);
}

#[test]
fn users_of_one_tensor_share_its_conversion() {
    let second = r#"  %1 = "ttir.gather_dim"(%0, %i) <{dim = 1 : i32}> : (tensor<4x32xbf16>, tensor<4x32xi32>) -> tensor<4x32xbf16>
      return %1"#;
    assert_eq!(
        ops(WITHOUT_FREEING, &GATHER.replace("  return %0", second)),
        "typecast gather gather"
    );
}

#[test]
fn calls_are_inlined_and_unused_ops_dropped() {
    let module = typed(
        "8xf32",
        r#"
      func.func private @wave(%x: T) -> T {
        %0 = "ttir.sin"(%x) : (T) -> T
        %unused = "ttir.cos"(%x) : (T) -> T
        return %0 : T }
      func.func @main(%x: T) -> T {
        %0 = call @wave(%x) : (T) -> T
        %1 = "ttcore.composite"(%0) <{decomposition = @wave}> : (T) -> T
        return %1 : T }"#,
    );
    assert_eq!(ops("--convert-ttir-to-ttnn", &module), "sin sin");
    assert!(opc("run -", &module).ok().contains("PCC 1.000000"));
    let endless = module.replace("\"ttir.cos\"", "call @wave");
    opc("run -", endless).fails_with("4:19: error: 'func.call' op calls @wave from within itself");
}

#[test]
fn a_buffer_outlives_its_views_and_parameters_stay() {
    let module = r#"func.func @f(%x: tensor<8xf32>, %w: tensor<8xf32> {ttcore.argument_type = #ttcore.argument_type<parameter>}) -> tensor<2x4xf32> {
      %0 = "ttir.add"(%x, %w) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
      %1 = "ttir.reshape"(%0) <{shape = [2 : i32, 4 : i32]}> : (tensor<8xf32>) -> tensor<2x4xf32>
      %2 = "ttir.sin"(%1) : (tensor<2x4xf32>) -> tensor<2x4xf32>
      return %2 : tensor<2x4xf32> }"#;
    assert_eq!(ops(PIPELINE, module), "add deallocate reshape sin deallocate deallocate");
    assert_eq!(ops(PIPELINE, &module.replace("return %2", "return %1")), "add deallocate reshape");
}

#[test]
fn a_deallocated_tensor_cannot_be_used() {
    let module = typed(
        "8xf32",
        r#"func.func @f(%x: T) -> T {
      "ttnn.deallocate"(%x) <{force = false}> : (T) -> ()
      %0 = "ttnn.sin"(%x) : (T) -> T
      return %0 : T }"#,
    );
    opc("run -", module)
        .fails_with("3:12: error: 'ttnn.sin' op uses a tensor that was deallocated");
}

#[test]
fn a_decomposition_computes_in_f32_and_rounds_once() {
    let module = typed(
        "2x8x8xbf16",
        r#"func.func @f(%x: T) -> T {
      %0 = "ttir.layer_norm"(%x) <{normalized_shape = array<i64: 8, 8>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (T) -> T
      return %0 : T }"#,
    );
    let lowered = ops("--convert-ttir-to-ttnn", &module);
    assert!(lowered.matches("typecast").count() == 2 && lowered.ends_with("typecast"), "{lowered}");
    opc("run - --tolerance 1e-3", module).ok();
}

#[test]
fn a_cast_to_bool_gives_zeros_and_ones() {
    let module = r#"func.func @f(%x: tensor<3xf32> {opsmith.values = dense<[0.0, 0.5, -7.0]> : tensor<3xf32>}) -> tensor<3xi32> {
      %0 = "ttir.typecast"(%x) : (tensor<3xf32>) -> tensor<3xi1>
      %1 = "ttir.typecast"(%0) : (tensor<3xi1>) -> tensor<3xi32>
      return %1 : tensor<3xi32> }"#;
    assert!(
        opc("run - --tolerance 0", module).ok().contains("min 0.000e0, mean 6.667e-1, max 1.000e0")
    );
}

#[test]
fn an_empty_result_needs_no_arithmetic() {
    let module = typed(
        "0x4xf32",
        r#"func.func @f(%x: T) -> T {
      %0 = "ttir.sin"(%x) : (T) -> T
      return %0 : T }"#,
    );
    assert_eq!(ops("--convert-ttir-to-ttnn", &module), "get_device full");
    assert!(opc("run -", module).ok().starts_with("result0 0x4xf32"));
}

#[test]
fn later_ops_see_a_change_made_in_place() {
    let module = typed(
        "1x1x32x32xbf16",
        r#"func.func @f(
        %cache: T {opsmith.values = dense<0.0> : T},
        %new: tensor<1x1x1x32xbf16> {opsmith.values = dense<8.0> : tensor<1x1x1x32xbf16>},
        %at: tensor<1xi32>) -> (T, T) {
      %before = "ttir.add"(%cache, %cache) : (T, T) -> T
      "ttir.update_cache"(%cache, %new, %at) <{batch_offset = 0 : i32}> : (T, tensor<1x1x1x32xbf16>, tensor<1xi32>) -> ()
      %after = "ttir.add"(%cache, %cache) : (T, T) -> T
      return %before, %after : T, T }"#,
    );
    let report = opc("run - --tolerance 0", module).ok();
    let lines: Vec<_> = report.lines().collect();
    assert!(
        lines[0].ends_with("max 0.000e0") && lines[1].ends_with("mean 5.000e-1, max 1.600e1"),
        "{report}"
    );
}

#[test]
fn an_argument_stays_on_the_host_only_if_every_user_wants_it_there() {
    let module = typed(
        "1x1x1x1xbf16",
        r#"
      func.func @f(%x: T, %w: T) -> T {
        %0 = "ttir.conv2d"(%x, %w) <{stride = 1 : i32, padding = 0 : i32, dilation = 1 : i32, groups = 1 : i32,
          flattened_compat_info = #ttir<flattened_compat input_width = 1, batch_size = 1, input_height = 1,>}> : (T, T) -> T
        return %0 : T
      }"#,
    );
    assert_eq!(ops(WITHOUT_FREEING, &module), "get_device conv2d");
    let shared = module.replace("(%x, %w)", "(%w, %w)");
    assert_eq!(ops(WITHOUT_FREEING, &shared), "get_device to_layout from_device conv2d");
}
