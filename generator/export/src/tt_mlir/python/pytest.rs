//! The spec's cases as tests of the builder, for each target that the op reaches.

use super::attrs::literal;
use super::builder::{parameter, presence};
use super::golden::about_result;
use super::reference::{Reference, avoiding, identifier};
use crate::license;
use anyhow::Result;
use backend::emit::torch_dtype;
use ir::{Arity, DType, Number};
use model::{Input, Run, Signature, Verdict};
use serde_json::json;

/// What the tile path is tested on, since it takes fewer shapes than most ops do.
const TILED_SHAPE: [usize; 2] = [128, 128];

#[derive(serde::Serialize)]
pub struct Targets {
    pub ttnn: bool,
    pub cpu: bool,
    pub linalg: bool,
    pub ttmetal: bool,
}

fn tuple(shape: &[usize]) -> String {
    format!("({}{})", ir::join(shape, ", "), if shape.len() == 1 { "," } else { "" })
}

fn number(value: Number) -> String {
    match value {
        Number::Float(value) if value.is_finite() => format!("{value:?}"),
        Number::Float(value) => format!("float(\"{}\")", value.to_string().to_lowercase()),
        value => value.to_int().to_string(),
    }
}

fn drawn(input: &Input, shape: &[usize]) -> String {
    let dtype = input.ty.dtype();
    let usual = if dtype.is_float() { [-1.0, 1.0] } else { [0.0, 2.0] };
    let [low, high] = input.range.unwrap_or(usual).map(|bound| match bound {
        _ if dtype.is_float() => number(Number::Float(bound)),
        _ => bound.to_string(),
    });
    format!("uniform({}, {}, {low}, {high})", tuple(shape), torch_dtype(dtype))
}

fn tensor(input: &Input) -> String {
    let Some(values) = &input.values else { return drawn(input, &input.ty.shape) };
    let (shape, dtype) = (&input.ty.shape, torch_dtype(input.ty.dtype()));
    if let Some(value) = values.splat() {
        return format!("torch.full({}, {}, dtype={dtype})", tuple(shape), number(value));
    }
    let shortest = |value| match value {
        Number::Float(value) if input.ty.dtype().bits() <= 32 && value.is_finite() => {
            format!("{:?}", value as f32)
        }
        value => number(value),
    };
    let flat =
        format!("torch.tensor([{}], dtype={dtype})", ir::join(values.values().map(shortest), ", "));
    if shape.len() == 1 { flat } else { format!("{flat}.reshape{}", tuple(shape)) }
}

fn operands(op: &Reference, run: &Run, tensor: impl Fn(&Input) -> String) -> String {
    let given = op.signature.operands.iter().zip(&run.operands);
    let entries = given.filter_map(|(port, inputs)| {
        let value = match port.arity {
            Arity::Variadic => format!("[{}]", ir::join(inputs.iter().map(&tensor), ", ")),
            _ => tensor(inputs.first()?),
        };
        Some(format!("{}={value}", parameter(&port.name)))
    });
    format!("dict({})", ir::join(entries, ", "))
}

fn options(op: &Reference, run: &Run) -> String {
    let signature = op.signature;
    let given = signature.attrs.iter().zip(&run.attrs);
    let mut entries: Vec<_> = given
        .filter_map(|(attr, value)| {
            Some(format!("{}={}", parameter(&attr.name), literal(attr, value.as_ref()?)))
        })
        .collect();
    for (index, (port, ty)) in signature.results.iter().zip(&run.results).enumerate() {
        if op.shaped.contains(&index) {
            entries.push(format!(
                "{}={}",
                about_result(signature, index, "shape"),
                tuple(&ty.shape)
            ));
        }
        if port.arity == Arity::Optional && presence(signature, port).is_none() {
            entries.push(format!("with_{}=True", port.name));
        }
        if !op.usual_dtype(index).holds(run, index) {
            entries.push(format!(
                "{}={}",
                about_result(signature, index, "type"),
                torch_dtype(ty.dtype())
            ));
        }
    }
    if entries.is_empty() { "{}".to_owned() } else { format!("dict({})", entries.join(", ")) }
}

/// The first operand's type, and what is left out.
fn case_id(run: &Run) -> String {
    let first = run.operands.iter().flatten().map(|it| &it.ty).chain(&run.results).next();
    let sizes = first.iter().flat_map(|ty| ty.shape.iter().map(usize::to_string));
    let ty = ir::join(sizes.chain(first.map(|ty| ty.dtype().name().to_owned())), "x");
    run.name.find("_no_").map_or(ty.clone(), |at| ty + &run.name[at..].replace("_no_", "-no_"))
}

/// `None` if the builder can express no case, or there is no target.
pub fn module(op: &Reference, targets: &Targets) -> Option<Result<String>> {
    tests(op, op.signature, op.plain_runs().collect(), targets)
}

/// On the cases that reach the device op with the dtypes that they have.
pub fn of_device_op(op: &Reference, built: &Signature) -> Option<Result<String>> {
    let reaches = |run: &&Run| {
        let Verdict::Accepted(device_ops) = &run.verdict else { return false };
        let mut types = run.operands.iter().flatten().map(|it| &it.ty).chain(&run.results);
        (op.signature.dialect == built.dialect || device_ops.contains(&built.full_name()))
            && types
                .all(|it| it.shape.len() >= 2 && [DType::Bf16, DType::F32].contains(&it.dtype()))
    };
    let targets = Targets { ttnn: true, cpu: false, linalg: false, ttmetal: false };
    tests(op, built, op.plain_runs().filter(reaches).collect(), &targets)
}

fn tests(
    op: &Reference,
    built: &Signature,
    runs: Vec<&Run>,
    targets: &Targets,
) -> Option<Result<String>> {
    let name = &built.name;
    let first = runs.first().filter(|_| targets.ttnn || targets.ttmetal)?;
    let case = |run: &&Run| json!({ "operands": operands(op, run, tensor), "options": options(op, run), "id": case_id(run) });
    let mut inputs = runs.iter().flat_map(|run| run.operands.iter().flatten());
    Some(render!("tt_mlir/test_op.py", {
        "license": license("#"), "name": name, "method": identifier(name), "targets": targets,
        "dialect": built.dialect.to_string(),
        "function": avoiding(name, "module operands options tensors uniform dict zip torch"),
        "cases": Vec::from_iter(runs.iter().map(case)), "is_random": op.is_random,
        "tiled": operands(op, first, |input| drawn(input, &TILED_SHAPE)),
        "draws": inputs.any(|input| targets.ttmetal || input.values.is_none()),
        "has_list": op.signature.operands.iter().any(|it| it.arity == Arity::Variadic),
    }))
}
