//! The spec's cases as tests of the builder, for each target that the op reaches.

use super::attrs::literal;
use super::builder::{parameter, presence};
use super::golden::about_result;
use super::reference::{Reference, avoiding, identifier, indented};
use backend::emit::torch_dtype;
use ir::{Arity, Number};
use model::{Input, Run};

/// What the tile path is tested on, since it takes fewer shapes than most ops do.
const TILED_SHAPE: [usize; 2] = [128, 128];

pub struct Targets {
    pub ttnn: bool,
    pub cpu: bool,
    pub linalg: bool,
    pub ttmetal: bool,
}

const UNIFORM: &str = "def uniform(shape, dtype, low, high):
    values = torch.empty(shape, dtype=torch.float64).uniform_(low, high)
    return (values if dtype.is_floating_point else values.floor()).to(dtype)
";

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

fn module_function(op: &Reference) -> String {
    let name = &op.signature.name;
    let has_list = op.signature.operands.iter().any(|it| it.arity == Arity::Variadic);
    let (tensors, bound) = if has_list {
        ("tensors, structure = tree_flatten(operands)", "tree_unflatten(inputs, structure)")
    } else {
        ("tensors = list(operands.values())", "dict(zip(operands, inputs))")
    };
    let (function, method) = (
        avoiding(name, "module operands options tensors uniform dict zip torch"),
        identifier(name),
    );
    format!(
        "def make_module(operands, options, unit_attrs=None):
    {tensors}

    def module(builder: TTIRBuilder):
        @builder.func([t.shape for t in tensors], [t.dtype for t in tensors])
        def {function}(*args):
            *inputs, builder = args
            builder.set_goldens(dict(zip(inputs, tensors)))
            return builder.{method}(**{bound}, **options, unit_attrs=unit_attrs)

    return module
"
    )
}

fn test(op: &Reference, head: &str, module: &str, target: &str) -> String {
    let unchecked = if op.is_random { " check_pcc=False," } else { "" };
    let call = format!(
        "compile_and_execute_ttir({module}, **get_request_kwargs(request), target={target}, device=device,{unchecked})"
    );
    format!("{head}\n{}\n", indented([call]).concat())
}

/// The module after its licence. `None` if the builder can express no case, or there is no target.
pub fn module(op: &Reference, targets: &Targets) -> Option<String> {
    let (name, runs) = (&op.signature.name, Vec::from_iter(op.plain_runs()));
    let first = runs.first().filter(|_| targets.ttnn || targets.ttmetal)?;
    let cases = runs.iter().map(|run| {
        let (operands, options) = (operands(op, run, tensor), options(op, run));
        format!("pytest.param(lambda: {operands}, {options}, id=\"{}\"),", case_id(run))
    });
    let mut parts = Vec::new();
    let parametrized = |targets: &str| {
        format!(
            "@pytest.mark.parametrize(\"make_operands, options\", CASES)\n\
             @pytest.mark.parametrize(\"target\", [{targets}])"
        )
    };
    let arguments = "make_operands, options, target: str, request, device";
    let is_hoisted = targets.cpu && targets.ttnn;
    if targets.ttnn {
        parts.push(format!("CASES = [\n{}\n]\n", indented(cases).join("\n")));
    }
    parts.push(module_function(op));
    if targets.ttnn {
        let head = format!(
            "{}\ndef test_{name}({arguments}):",
            parametrized(r#""ttnn", "emitpy", "emitc""#)
        );
        parts.push(test(op, &head, "make_module(make_operands(), options)", "target"));
    }
    if is_hoisted {
        let marks =
            parametrized(if targets.linalg { r#""ttnn", "emitpy""# } else { r#""emitpy""# });
        let head = format!("@x86_only\n{marks}\ndef test_cpu_hoistable_{name}({arguments}):");
        let module = "make_module(make_operands(), options, unit_attrs=[\"ttir.should_hoist\"])";
        parts.push(test(op, &head, module, "target"));
    }
    if targets.ttmetal {
        let operands = operands(op, first, |input| drawn(input, &TILED_SHAPE));
        let head = format!(
            "@pytest.mark.parametrize(\"target\", [\"ttmetal\"])\n\
             def test_{name}_tiles(target: str, request, device):\n    operands = {operands}"
        );
        parts.push(test(
            op,
            &head,
            &format!("make_module(operands, {})", options(op, first)),
            "target",
        ));
    }
    let body = parts.join("\n\n");
    let uniform = if body.contains("uniform(") { format!("{UNIFORM}\n\n") } else { String::new() };
    let trees = if body.contains("= tree_flatten(") {
        "from torch.utils._pytree import tree_flatten, tree_unflatten\n"
    } else {
        ""
    };
    let x86 = if is_hoisted { "x86_only, " } else { "" };
    Some(format!(
        "import pytest
import torch
{trees}from conftest import {x86}get_request_kwargs
from builder.ttir.ttir_builder import TTIRBuilder
from builder.base.builder_apis import compile_and_execute_ttir

pytestmark = pytest.mark.frontend(\"ttir\")


{uniform}{body}"
    ))
}
