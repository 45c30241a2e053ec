//! Values at the edge of what an op takes are the golden's on every target, or else an error.

use backend::Program;
use backend::run::{Engine, on_tiles, run};
use backend::view::View;
use generated::CATALOGUE;
use ir::{DType, Number};
use sim::Tensor;
use tests::compile::{assert_has, lowered, one_op, verified};

#[test]
fn linalg_stops_at_an_index_out_of_range() {
    let scatter = "dim = 0 : i32, scatter_reduce_type = #ttcore.reduce_type<sum>";
    for text in [
        one_op("gather", "dim = 0 : i32", "(4xf32, 2xi32) -> (2xf32)"),
        one_op("scatter", scatter, "(4xf32, 2xi32, 2xf32) -> (4xf32)"),
    ] {
        let linalg = View::Linalg.of(&verified(&text), &CATALOGUE, Default::default()).unwrap();
        assert_has(&linalg, "arith.cmpi ult");
        assert_has(&linalg, "\"an index is out of range for axis 0, of size 4\"");
    }
}

#[test]
fn a_float_function_of_integers_is_exact_on_tiles() {
    let numbers = |values: [i128; 4]| values.map(Number::Int);
    for (op, expected) in [("erf", [-1, 0, 1, 1]), ("gelu", [0, 0, 6, 9])] {
        let module = verified(&one_op(op, "", "(4xi32) -> (4xi32)"));
        let program = Program::new(&module, module.function(None).unwrap()).unwrap();
        let input = Tensor::from_values(&[4], DType::I32, &numbers([-6, 0, 6, 9])).unwrap();
        let results = on_tiles(&program, &CATALOGUE, vec![input.into()]).unwrap();
        assert_eq!(results[0].on_chip(0).values().unwrap(), numbers(expected), "{op}");
    }
}

/// The result of a function whose arguments are all `input`. The simulator must give the same as
/// the golden.
fn integers(text: &str, input: Number) -> Vec<i128> {
    let program =
        |module: &ir::Module| Program::new(module, module.function(None).unwrap()).unwrap();
    let source = program(&verified(text));
    let filled = |&argument: &ir::Value| {
        let ty = source.values().tensor(argument).unwrap();
        Tensor::full(&ty.shape, ty.dtype(), input).unwrap().into()
    };
    let inputs = Vec::from_iter(source.function().arguments().iter().map(filled));
    let engines = [(source, Engine::Golden), (program(&lowered(text)), Engine::Simulator)];
    let [golden, device] = engines.map(|(program, engine)| {
        let results = run(&program, &CATALOGUE, engine, inputs.clone(), &mut |_| Ok(())).unwrap();
        Vec::from_iter(results[0].on_chip(0).values().unwrap().into_iter().map(Number::to_int))
    });
    assert_eq!(device, golden, "{text}");
    golden
}

#[test]
fn a_fill_value_wraps_at_the_declared_width() {
    for (dtype, value, expected) in
        [("i8", 300, 44), ("i8", -200, 56), ("i16", 70000, 4464), ("ui8", -1, 255), ("i1", 5, 1)]
    {
        let attributes = format!("shape = array<i32: 1>, fill_value = {value} : i32");
        let text = one_op("full", &attributes, &format!("() -> (1x{dtype})"));
        assert_eq!(integers(&text, 4.into()), [expected], "{text}");
    }
}

fn pad(dtype: DType, value: &str) -> String {
    let attributes = format!("padding = array<i32: 0, 1>, value = {value} : f32");
    one_op("pad", &attributes, &format!("(1x{dtype}) -> (2x{dtype})"))
}

#[test]
fn padding_is_the_nearest_value_of_the_declared_dtype() {
    for (dtype, value, expected) in [
        (DType::I8, "300.0", 127),
        (DType::I16, "-70000.0", -32768),
        (DType::Ui8, "300.0", 255),
        (DType::Ui32, "3.0e9", 3_000_000_000),
        (DType::Ui32, "0x7F800000", u32::MAX.into()),
        (DType::I1, "300.0", 1),
    ] {
        assert_eq!(integers(&pad(dtype, value), 4.into())[1], expected, "{dtype} {value}");
    }
}

#[test]
fn a_float_constant_that_needs_64_bits_is_refused() {
    let full = one_op("full", "shape = array<i32: 1>, fill_value = 5.0e9 : f32", "() -> (1xi64)");
    let clamp =
        one_op("clamp_scalar", "min = 5.0e9 : f32, max = 6.0e9 : f32", "(1xi64) -> (1xi64)");
    for text in [full, clamp, pad(DType::I64, "5.0e9")] {
        let error = backend::passes::lower_to_ttnn(&mut verified(&text), &CATALOGUE).unwrap_err();
        assert_has(&error.message, "uses the constant 5000000000");
    }
}

#[test]
fn flipped_unsigned_bits_are_not_negative() {
    let text = one_op("bitwise_not", "", "(1xui8) -> (1xf32)");
    assert_eq!(integers(&text, 4.into()), [251]);
}

#[test]
fn a_float_bound_that_no_integer_reaches_is_harmless() {
    let bounds = "min = 0xFF800000 : f32, max = 5.0e9 : f32";
    assert_eq!(integers(&one_op("clamp_scalar", bounds, "(1xi64) -> (1xi64)"), 4.into()), [4]);
}

#[test]
fn a_random_mask_does_not_follow_the_made_up_input() {
    let module = verified(&one_op("dropout", "prob = 0.5 : f32", "(64x64xf32) -> (64x64xf32)"));
    let program = Program::new(&module, module.function(None).unwrap()).unwrap();
    let inputs = backend::inputs::seeded_inputs(&program, &CATALOGUE, 0).unwrap();
    let results = run(&program, &CATALOGUE, Engine::Golden, inputs, &mut |_| Ok(())).unwrap();
    let values = results[0].on_chip(0).values().unwrap();
    let negative = values.iter().filter(|it| it.to_f64() < 0.0).count();
    assert!((900..1150).contains(&negative), "{negative} of 4096");
}

#[test]
fn a_product_of_bytes_keeps_the_digits_that_its_result_holds() {
    for op in ["linear", "matmul"] {
        for result in ["i32", "f32"] {
            let text = one_op(op, "", &format!("(1x70xi8, 70x1xi8) -> (1x1x{result})"));
            assert_eq!(integers(&text, 100.into()), [700_000], "{text}");
        }
    }
}

#[test]
fn a_float_is_not_rounded_before_it_is_truncated() {
    // In bf16 this is 1.
    let text = one_op("exp", "", "(1xbf16) -> (1xi32)");
    assert_eq!(integers(&text, Number::Float(-0.001)), [0]);
}
