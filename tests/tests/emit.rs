//! The text of emitted programs. The oracles judge whether ttnn accepts it.

use backend::emit;
use generated::CATALOGUE;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tests::compile::{assert_has, cpp, lowered, mlir, one_op, python, verified};

fn selu(attributes: &str) -> String {
    one_op("selu", attributes, "(2x3xf32) -> 2x3xf32")
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).unwrap().1.split_once(end).unwrap().0
}

#[test]
fn main_opens_the_device_makes_valid_inputs_and_checks_shapes() {
    let module =
        lowered(&one_op("gather_dim", "dim = 1 : i32", "(4x64xbf16, 4x9xi32) -> 4x9xbf16"));
    let (python, cpp) = (python(&module), cpp(&module));
    assert_has(&python, "ttnn.open_device(device_id=0,");
    assert_has(&python, "make_input(device, [4, 9], 0.0, 64.0, ttnn.int32,");
    assert_has(&python, "assert list(results.shape) == [4, 9]");
    assert_has(&cpp, "make_input<int32_t>(device, ttnn::Shape({4, 9}), 0.0, 64.0,");
    assert_has(&cpp, "expect_shape(results, ttnn::Shape({4, 9}));");
}

#[test]
fn a_function_with_a_mesh_opens_that_mesh() {
    let text = selu("").replacen("{", "attributes {opsmith.mesh = array<i64: 2, 4>} {", 1);
    assert_has(&python(&lowered(&text)), "ttnn.open_mesh_device(ttnn.MeshShape(2, 4),");
    assert_has(&cpp(&lowered(&text)), "MeshDeviceConfig(ttnn::MeshShape(2, 4))");
}

#[test]
fn any_function_name_becomes_an_identifier_of_its_own() {
    let names =
        ["main", "class", "lambda", "a.b", "a-b", r#"x\22); import os #\0A"#, "7", "selu_0"];
    let module =
        lowered(&names.map(|name| selu("").replace("@f", &format!("@\"{name}\""))).concat());
    let (python, cpp) = (python(&module), cpp(&module));
    for name in ["main_0", "class_0", "a_b", "a_b_0", "x_import_os", "function_7", "selu_0"] {
        assert_has(&python, &format!("def {name}(device, arg0): selu_1 = "));
        assert_has(&cpp, &format!("ttnn::Tensor {name}(ttnn::MeshDevice* device,"));
    }
    assert_has(&python, "def lambda_0(");
    assert_has(&cpp, "ttnn::Tensor lambda(");
}

#[test]
fn a_call_passes_the_device_on_and_only_the_caller_is_checked() {
    let text = mlir(&lowered(&selu("")));
    let ty = between(&text, "%arg0: ", ") ->");
    let caller = format!(
        "func.func @g(%x: {ty}) -> {ty} {{ %0 = call @f(%x) : ({ty}) -> {ty} return %0 : {ty} }}"
    );
    let module = verified(&text.replace("func.func @f", &format!("{caller} func.func private @f")));
    assert_has(&python(&module), "call_0 = f(device, arg0)");
    assert_has(&cpp(&module), "ttnn::Tensor call_0 = program::f(device, arg0);");
    assert!(python(&module).contains("check_g(") && !python(&module).contains("check_f("));
}

#[test]
fn a_long_constant_keeps_every_value_on_short_lines() {
    let values = ir::join(-150..150, ", ");
    let attribute = format!("value = dense<[{values}]> : tensor<300xi32>");
    let module = lowered(&one_op("constant", &attribute, "() -> 300xi32"));
    assert_has(&python(&module), &format!("[{values}]"));
    assert_has(&cpp(&module), &format!("std::vector<int32_t>{{ {values} }}"));
    for emit in [emit::python, emit::cpp] {
        let source = emit(&module, &CATALOGUE).unwrap();
        assert!(source.lines().all(|line| line.len() <= 100), "{source}");
        assert!(source.lines().count() < 120, "{source}");
    }
}

#[test]
fn a_sharded_result_states_its_cores_and_its_shard() {
    let layout = ir::Layout { tiled: true, memory: ir::Memory::HeightSharded { cores: 10 } };
    let ty = ir::TensorType::with_layout(vec![320, 64], ir::DType::Bf16, Some(layout));
    let module = verified(&format!("func.func @f(%x: {ty}) -> {ty} {{ return %x : {ty} }}"));
    assert_has(&python(&module), "ttnn.CoreCoord(0, 1), ttnn.CoreCoord(1, 1))]), [32, 64],");
    assert_has(&cpp(&module), "ttnn::CoreCoord(1, 1)) }), std::array<uint32_t, 2>{32, 64},");
}

#[test]
fn what_cannot_be_emitted_is_an_error() {
    for emit in [emit::python, emit::cpp] {
        let error = emit(&verified(&selu("")), &CATALOGUE).unwrap_err().in_file("a.mlir");
        assert!(error.starts_with("a.mlir:2:"), "{error}");
        assert_has(&error, "'ttir.selu' op has no call in the ttnn library");
        let error = emit(&verified("module {}"), &CATALOGUE).unwrap_err();
        assert_eq!(error.message, "the module has no function to emit");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The constant is the one float whose shortest digits change on the way through a double.
    #[test]
    fn every_finite_float_reads_back(bits in prop_oneof![1 => Just(0x15AE_43FD), 30 => any::<u32>()]) {
        prop_assume!(f32::from_bits(bits).is_finite());
        let module = lowered(&selu(&format!("scale = 0x{bits:08X} : f32")));
        let in_python: f64 = between(&python(&module), "scale=", ",").parse().unwrap();
        let in_cpp: f32 = between(&cpp(&module), "/*scale=*/", "f,").parse().unwrap();
        prop_assert_eq!([(in_python as f32).to_bits(), in_cpp.to_bits()], [bits; 2]);
    }
}
