//! The typed builder.

use backend::run::{Engine, run};
use backend::{Builder, Program};
use generated::{BuildOps, CATALOGUE};
use ir::{DType, PrintOptions, Result, TensorType, Value};
use sim::Tensor;

fn counting(builder: &mut Builder) -> Result<Value> {
    let values =
        ir::parse_attribute("dense<[[3.0, 1.0, 2.0], [4.0, 6.0, 5.0]]> : tensor<2x3xf32>")?;
    let ir::Attribute::Elements(values) = values else { unreachable!() };
    builder.constant(values)
}

fn numbers(tensor: &Tensor) -> Vec<f64> {
    tensor.values().unwrap().into_iter().map(ir::Number::to_f64).collect()
}

#[test]
fn types_and_goldens_follow_each_op() -> Result<()> {
    let mut builder = Builder::new(&CATALOGUE);
    let x = counting(&mut builder)?;
    let [sorted, order] = builder.sort(x, -1, false, true)?;
    assert_eq!(numbers(builder.golden(sorted).unwrap()), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(numbers(builder.golden(order).unwrap()), [1.0, 2.0, 0.0, 0.0, 2.0, 1.0]);
    let sums = builder.sum(x, false, Some(vec![1]))?;
    let whole = builder.typecast(sums, false, TensorType::new(vec![2], DType::I32))?;
    assert_eq!(builder.ty(whole)?.to_string(), "tensor<2xi32>");
    assert_eq!(numbers(builder.golden(whole).unwrap()), [6.0, 15.0]);
    Ok(())
}

#[test]
fn a_location_and_a_tag_reach_one_op_and_a_refused_op_leaves_nothing() -> Result<()> {
    let mut builder = Builder::new(&CATALOGUE);
    let x = builder.input(sim::seeded(&[4, 8], DType::Bf16, (-1.0, 1.0), 0)?)?;
    let refused = builder.located("lost").softmax(x, 2, true).unwrap_err();
    assert!(refused.message.contains("'ttir.softmax' op"), "{refused}");
    let y = builder.located("first").tagged("my.mark").cos(x)?;
    let z = builder.sin(y)?;
    let module = builder.module("main", &[z])?;
    backend::verify(&module, &CATALOGUE)?;
    let text =
        ir::print(&module, PrintOptions { generic: false, locations: true, local_scope: false });
    let marked: Vec<_> = text.lines().filter(|line| line.contains("my.mark")).collect();
    assert!(
        matches!(marked[..], [line] if line.contains("ttir.cos") && line.contains("loc(\"first\")")),
        "{text}"
    );
    assert!(!text.contains("softmax") && !text.contains("lost"), "{text}");
    Ok(())
}

#[test]
fn a_parsed_function_is_rebuilt_with_its_goldens() -> Result<()> {
    let module = ir::parse(include_str!("../../generated/tests/lit/layer_norm.mlir"))?;
    let program = Program::new(&module, module.function(None)?)?;
    let inputs = backend::inputs::seeded_inputs(&program, &CATALOGUE, 0)?;
    let expected = run(&program, &CATALOGUE, Engine::Golden, inputs.clone(), &mut |_| Ok(()))?;
    let (mut builder, results) = Builder::rebuild(&CATALOGUE, &program, inputs)?;
    assert_eq!(numbers(builder.golden(results[0]).unwrap()), numbers(expected[0].on_chip(0)));
    let more = builder.cos(results[0])?;
    assert_eq!(builder.module("longer", &[more])?.functions()[0].children().count(), 3);
    Ok(())
}
