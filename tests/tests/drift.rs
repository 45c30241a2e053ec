//! Faults that tt-mlir's hand-written op layers have had, each with its right value.

use backend::run::{Engine, MeshTensor, run};
use backend::{Program, emit, passes};
use generated::CATALOGUE;
use ir::{DType, Module, Number};
use sim::Tensor;
use tests::compile::{
    assert_has, cpp, lowered, mlir, one_op, python, through_flatbuffer, verified,
};

fn program(module: &Module) -> Program {
    Program::new(module, module.function(None).unwrap()).unwrap()
}

/// The first result, from the golden and from the flatbuffer on the simulator.
fn results(text: &str, shape: &[usize], input: &[f64]) -> [Vec<f64>; 2] {
    let input: Vec<_> = input.iter().map(|&value| Number::Float(value)).collect();
    let input = MeshTensor::from(Tensor::from_values(shape, DType::F32, &input).unwrap());
    let compiled = through_flatbuffer(&lowered(text));
    [(verified(text), Engine::Golden), (compiled, Engine::Simulator)].map(|(module, engine)| {
        let inputs = vec![input.clone()];
        let results = run(&program(&module), &CATALOGUE, engine, inputs, &mut |_| Ok(())).unwrap();
        results[0].on_chip(0).values().unwrap().into_iter().map(Number::to_f64).collect()
    })
}

fn gather(dim: i32) -> String {
    one_op("gather", &format!("dim = {dim} : i32"), "(4x64xbf16, 4x32xi32) -> 4x32xbf16")
}

#[test]
fn a_small_float_reads_back_bit_for_bit() {
    let attributes = "normalized_shape = array<i64: 64>, epsilon = 1.0e-8 : f32, \
        operandSegmentSizes = array<i32: 1, 0, 0>";
    let module = lowered(&one_op("layer_norm", attributes, "(4x64xf32) -> 4x64xf32"));
    assert_has(&python(&module), "epsilon=1e-8");
    assert_has(&cpp(&module), "/*epsilon=*/1e-8f");
    assert_has(&mlir(&through_flatbuffer(&module)), "epsilon = 9.99999993E-9 : f32");
}

#[test]
fn minus_infinity_is_a_valid_literal() {
    let module = lowered(&one_op(
        "full",
        "shape = array<i32: 4>, fill_value = 0xFF800000 : f32",
        "() -> 4xf32",
    ));
    assert_has(&python(&module), "float(\"-inf\")");
    assert_has(&cpp(&module), "-std::numeric_limits<float>::infinity()");
}

#[test]
fn a_negative_signless_integer_stays_negative() {
    let module = through_flatbuffer(&lowered(&gather(-1)));
    assert_has(&mlir(&module), "dim = -1 : si32");
    assert_has(&python(&module), "ttnn.gather(arg0, -1, ");
    assert_has(&cpp(&module), "ttnn::gather(arg0, /*dim=*/int8_t{-1}, ");
    let fill = lowered(&one_op("constant", "value = dense<-1> : tensor<4xi32>", "() -> 4xi32"));
    for source in [python(&fill), cpp(&fill)] {
        assert!(source.contains("-1,") && !source.contains("4294967295"), "{source}");
    }
}

#[test]
fn the_last_optional_operand_is_passed() {
    let (attributes, qkv) = ("operandSegmentSizes = array<i32: 1, 1, 1, 0, 1>", "1x2x32x32xbf16");
    let types = format!("({qkv}, {qkv}, {qkv}, 1x2x1x1xbf16) -> {qkv}");
    let module = lowered(&one_op("scaled_dot_product_attention", attributes, &types));
    let module = through_flatbuffer(&module);
    let (python, cpp) = (python(&module), cpp(&module));
    let sink = python.split_once("attention_sink=").unwrap().1.split_once(')').unwrap().0;
    assert_has(&python, &format!(" {sink} = ttnn."));
    assert_has(&cpp, &format!("/*attention_sink=*/{sink});"));
    assert_has(&cpp, "/*attn_mask=*/std::nullopt,");
}

#[test]
fn placement_comes_from_the_result_layout() {
    let in_dram = lowered(&one_op("selu", "", "(32x32xf32) -> 32x32xf32"));
    let in_l1 = verified(&mlir(&in_dram).replace("buffer_type<dram>", "buffer_type<l1>"));
    for (module, config) in [(in_dram, "DRAM_MEMORY_CONFIG"), (in_l1, "L1_MEMORY_CONFIG")] {
        let module = through_flatbuffer(&module);
        assert_has(&python(&module), &format!("memory_config=ttnn.{config}) "));
        assert_has(&cpp(&module), &format!("/*memory_config=*/ttnn::{config});"));
    }
}

#[test]
fn keywords_and_positions_are_the_library_s() {
    let attributes = "dimension = 1 : si32, numericStable = true";
    let softmax = lowered(&one_op("softmax", attributes, "(4x64xbf16) -> 4x64xbf16"));
    assert_has(&python(&softmax), "numeric_stable=True");
    // The dialect has the index before the axis.
    assert_has(&cpp(&lowered(&gather(1))), "ttnn::gather(arg0, /*dim=*/int8_t{1}, typecast_0,");
}

#[test]
fn a_constant_argument_is_passed() {
    let mish = lowered(&one_op("mish", "", "(4x64xbf16) -> 4x64xbf16"));
    assert_has(&cpp(&mish), "ttnn::mish(arg0, /*fast_and_approximate_mode=*/false, ");
}

#[test]
fn pooling_padding_is_reordered_in_every_layer() {
    let attributes = "kernel = array<i32: 2, 2>, stride = array<i32: 1, 1>, ceil_mode = false, \
        dilation = array<i32: 1, 1>, padding = array<i32: 0, 0, 1, 1>";
    let text = one_op("max_pool2d", attributes, "(1x2x2x1xbf16) -> 1x2x2x1xbf16");
    let module = lowered(&text);
    assert_has(&mlir(&through_flatbuffer(&module)), "padding = array<i32: 0, 1, 0, 1>");
    assert_has(&python(&module), "[0, 1, 0, 1]");
    assert_has(&cpp(&module), "{0, 1, 0, 1}");
    let input = [4.0, 3.0, 2.0, 1.0];
    assert_eq!(results(&text, &[1, 2, 2, 1], &input), [input, input]);
}

#[test]
fn the_runtime_sees_every_input_of_a_convolution() {
    let attributes = "stride = 1 : i32, padding = 0 : i32, dilation = 1 : i32, groups = 1 : i32";
    for (bias, count) in [("", 2), ("1x1x1x32xbf16", 3)] {
        let types = format!("(1x8x8x16xbf16, 32x16x3x3xbf16, {bias}) -> 1x6x6x32xbf16");
        let program = program(&through_flatbuffer(&lowered(&one_op("conv2d", attributes, &types))));
        let inputs = backend::inputs::seeded_inputs(&program, &CATALOGUE, 0).unwrap();
        let mut seen = Vec::new();
        run(&program, &CATALOGUE, Engine::Simulator, inputs, &mut |step| {
            seen.extend(step.op.is("ttnn.conv2d").then_some(step.inputs.len()));
            Ok(())
        })
        .unwrap();
        assert_eq!(seen, [count]);
    }
}

#[test]
fn softmax_along_axis_0_is_along_axis_0() {
    let text = one_op("softmax", "dimension = 0 : si32", "(2x2xf32) -> 2x2xf32");
    assert_eq!(results(&text, &[2, 2], &[0.0, 5.0, 0.0, 5.0]), [[0.5; 4]; 2]);
}

#[test]
fn a_long_sort_has_wide_indices() {
    for (length, dtype) in [(64, "ui16"), (32_769, "ui32")] {
        let types = format!("(1x{length}xbf16) -> (1x{length}xbf16, 1x{length}xi32)");
        let text = mlir(&lowered(&one_op("sort", "", &types)));
        let sort = text.lines().find(|line| line.contains("ttnn.sort")).unwrap();
        assert_has(sort, &format!("tensor<1x{length}x{dtype},"));
    }
}

#[test]
fn one_value_used_twice_keeps_both_uses() {
    let text = "func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
        %0 = \"ttir.multiply\"(%x, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
        return %0 : tensor<2xf32>
    }";
    let whole = program(&verified(text));
    let alone = mlir(backend::split(&whole, &CATALOGUE).unwrap()[0].1.module());
    assert_has(&python(&lowered(text)), "ttnn.multiply(arg0, arg0,");
    assert_eq!(results(text, &[2], &[3.0, -4.0]), [[9.0, 16.0]; 2]);
    assert_eq!(results(&alone, &[2], &[3.0, -4.0]), [[9.0, 16.0]; 2]);
}

#[test]
fn a_value_that_the_library_cannot_hold_is_an_error() {
    use backend::emit::{Arg, CppType, LibraryCall};
    let axis = |value: i128| {
        let arg = Arg::of(value, &CppType::Int { name: "int8_t", dtype: DType::I8 });
        LibraryCall::new("ttnn.gather", "ttnn::gather").positional("dim", arg).check()
    };
    assert_eq!(axis(127), Ok(()));
    assert_eq!(axis(128).unwrap_err().message, "dim = 128 does not fit in ttnn's int8_t");

    let huge = "value = dense<1.0> : tensor<4294967296xf32>";
    let mut module = verified(&one_op("constant", huge, "() -> 4294967296xf32"));
    let emitted = passes::lower_to_ttnn(&mut module, &CATALOGUE)
        .and_then(|()| emit::cpp(&module, &CATALOGUE));
    assert_has(&emitted.unwrap_err().message, "does not fit");
}
