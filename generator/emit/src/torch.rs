//! What the tests and the PyTorch oracle need to know of a spec.

use super::{File, layers};
use anyhow::Result;
use backend::testing::{Manifest, Rewrite};
use dialect::AttrKind;
use formula::{Const, Intrinsic, Kind, Query, Ty};
use model::{Attr, Body, Model, Spec, Value, Verdict};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

pub fn file(model: &Model, spec: &Spec) -> Result<File> {
    let parts = [description(model, spec), serde_json::to_value(manifest(model, spec))?];
    let entries: BTreeMap<_, _> = parts.iter().filter_map(|it| it.as_object()).flatten().collect();
    let lines = entries.into_iter().map(|(key, value)| format!("  \"{key}\": {value}"));
    let text = format!("{{\n{}\n}}\n", ir::join(lines, ",\n"));
    Ok(File::generated(&format!("tests/torch/{}.json", spec.name), text))
}

pub fn manifest(model: &Model, spec: &Spec) -> Manifest {
    let reasons = spec.runs.iter().filter_map(|run| match &run.verdict {
        Verdict::Rejected(reason) => Some(reason.clone()),
        Verdict::Accepted(_) => None,
    });
    let tiles = model.tiles.get(&spec.name);
    Manifest {
        op: spec.op.clone(),
        layers: layers::tested(model, spec).map(|layer| layer.test.to_owned()).collect(),
        reasons: reasons.collect(),
        max_ulp: tiles
            .iter()
            .flat_map(|it| &it.max_ulp)
            .map(|(format, bound)| (format.name().into(), *bound))
            .collect(),
        digests: tiles
            .iter()
            .flat_map(|it| &it.digests)
            .map(|(trial, digest)| (trial.name(), digest.clone()))
            .collect(),
        domain: tiles.map_or([None; 2], |it| it.domain.map(|end| end.is_finite().then_some(end))),
        rewrites: model.rewrites(spec).map(|it| rewrite(model, it)).collect(),
    }
}

fn rewrite(model: &Model, rewrite: &formula::Rewrite) -> Rewrite {
    let mut ops = BTreeSet::new();
    let is_constant = |it: &&Spec| it.implementations.iter().any(|it| it.primitive == "constant");
    let constant = model.specs.iter().find(is_constant);
    for guard in &rewrite.guards {
        guard.expr().walk(&mut |expr| {
            ops.extend(match &expr.kind {
                Kind::Ir(Intrinsic::Cast(op) | Intrinsic::Is(op), _) => Some(op.clone()),
                Kind::Ir(Intrinsic::Query(Query::Splat), _) => constant.map(|it| it.op.clone()),
                _ => None,
            });
        });
    }
    let (name, example) = (rewrite.name.clone(), rewrite.example.clone());
    let (path, line) = model.dialects.places[&(rewrite.on.clone(), name.clone())].clone();
    Rewrite {
        name,
        on: rewrite.on.clone(),
        path,
        line: Some(line),
        ops: ops.into_iter().collect(),
        example,
    }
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
        AttrKind::Case(definition) => Some(serde_json::Map::from_iter(
            definition.cases.iter().map(|it| (it.clone(), json!(it))),
        )),
        _ => None,
    };
    let spread = attr.lengths().last().filter(|_| attr.ty.ty() == Ty::OneOrMany);
    json!({ "name": attr.name, "default": default, "float": attr.ty.ty() == Ty::Float, "spread": spread, "cases": cases })
}
