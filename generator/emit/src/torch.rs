//! What the PyTorch oracle needs to know of a spec.

use super::{File, layers};
use anyhow::Result;
use formula::{Const, Ty};
use model::{Attr, Body, Form, Model, Spec, Value};
use serde_json::json;

pub fn file(model: &Model, spec: &Spec) -> Result<File> {
    let text = serde_json::to_string_pretty(&description(model, spec))? + "\n";
    Ok(File::generated(&format!("tests/torch/{}.json", spec.name), text))
}

pub fn description(model: &Model, spec: &Spec) -> serde_json::Value {
    let op = &model.ops[&spec.op];
    let operands = op.signature.operands.iter().map(|operand| {
        let arity = format!("{:?}", operand.arity).to_lowercase();
        json!({ "name": operand.name, "arity": arity, "in_place": operand.in_place })
    });
    json!({
        "op": spec.op,
        "lowers": spec.lowering.as_ref().and_then(Body::missing).is_none(),
        "linalg": layers::not_on_the_cpu(model, spec).is_none(),
        "tiles": layers::has_tiles(model, spec),
        "ttir_cpu": layers::not_in_python(model, spec).is_none(),
        "torch": spec.torch,
        "random": model.uses_builtin(op, &["random"]),
        "operands": operands.collect::<Vec<_>>(),
        "attrs": op.signature.attrs.iter().map(attribute).collect::<Vec<_>>(),
        "results": op.signature.results.iter().map(|result| &result.name).collect::<Vec<_>>(),
    })
}

fn attribute(attr: &Attr) -> serde_json::Value {
    let default = attr.default.as_ref().map(|value| match value {
        Value::Scalar(Const::Int(value)) => json!(value),
        Value::Scalar(Const::Float(value)) if value.is_finite() => json!(value),
        Value::Scalar(Const::Bool(value)) => json!(value),
        Value::Ints(values) => json!(values),
        other => json!(other.dynamic().to_string()),
    });
    let cases = match &attr.ty.form {
        Form::Enum(definition) => Some(serde_json::Map::from_iter(
            definition.cases.iter().map(|it| (it.clone(), json!(it))),
        )),
        _ => None,
    };
    let spread = attr.lengths().last().filter(|_| attr.ty.ty() == Ty::OneOrMany);
    json!({ "name": attr.name, "default": default, "float": attr.ty.ty() == Ty::Float, "spread": spread, "cases": cases })
}
