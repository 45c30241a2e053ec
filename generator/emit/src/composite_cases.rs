//! Each composite that a spec names, as a frontend would write it. A StableHLO op is written as a
//! composite too, with the attributes that its spec sees.

use super::lit::function_text;
use super::{File, notice, render};
use anyhow::Result;
use formula::Const;
use heck::ToSnakeCase;
use ir::{Attribute, Attributes, DType, Elements, Number, Operation, Region, Type, Values};
use model::{Composite, Role, Run, Spec, Value};
use serde_json::json;

pub fn file(spec: &Spec, role: Role) -> Result<Option<File>> {
    let mut cases = Vec::new();
    for composite in spec.forms(role) {
        let number =
            if composite.number > 1 { format!("_{}", composite.number) } else { String::new() };
        for run in composite.examples(&spec.runs) {
            let name = format!("{}{number}_{}", composite.name.value.to_snake_case(), run.name);
            cases.push(json!({ "function": function(&name, composite, run)?, "name": name }));
        }
    }
    let (folder, template) = match role {
        Role::Composite => ("composites", support::embed!("templates/composites.mlir.tera")),
        _ => ("stablehlo", support::embed!("templates/stablehlo.mlir.tera")),
    };
    let text =
        render(template, &json!({ "notice": notice(&spec.path), "op": spec.op, "cases": cases }))?;
    Ok(spec
        .forms(role)
        .next()
        .map(|_| File::generated(&format!("tests/{folder}/{}.mlir", spec.name), text)))
}

pub fn function(name: &str, composite: &Composite, run: &Run) -> Result<String> {
    written(name, composite, run, false)
}

/// With the op or the custom call itself.
pub fn native_function(name: &str, composite: &Composite, run: &Run) -> Result<String> {
    written(name, composite, run, true)
}

fn written(name: &str, composite: &Composite, run: &Run, is_native: bool) -> Result<String> {
    let (mut values, mut body, mut operands) = (Values::default(), Region::default(), Vec::new());
    let mut ranges = Vec::new();
    for input in run.operands.iter().flatten() {
        let operand = values.add(Type::Tensor(input.ty.clone()));
        match &input.values {
            Some(elements) => {
                let mut constant = Operation::new("stablehlo.constant", Vec::new(), vec![operand]);
                constant.properties.set("value", Attribute::Elements(elements.clone()));
                body.operations.push(constant);
            }
            None => {
                body.arguments.push(operand);
                ranges.push(super::lit::input_attributes(input));
            }
        }
        operands.push(operand);
    }
    let mut attributes = Attributes::default();
    for (attr, value) in composite.op.signature.attrs.iter().zip(&run.attrs) {
        // Frontends write 64-bit numbers, and lists as tensors.
        let attribute = match value {
            None => continue,
            Some(_) if is_native && attr.name == "result_count" => continue,
            Some(value) if is_native && !composite.is_custom_call() => attr.ty.attribute(value),
            Some(Value::Scalar(Const::Int(it))) if is_native => {
                Attribute::String(it.to_string().into())
            }
            Some(Value::Scalar(Const::Float(it))) if is_native => {
                Attribute::String(format!("{it:?}").into())
            }
            Some(Value::Scalar(Const::Bool(it))) if is_native => {
                Attribute::String(if *it { "True" } else { "False" }.into())
            }
            Some(Value::Scalar(Const::Int(value))) => Attribute::number(*value, DType::I64),
            Some(Value::Scalar(Const::Float(value))) => Attribute::number(*value, DType::F64),
            Some(Value::Ints(list)) => {
                let numbers: Vec<_> = list.iter().copied().map(Number::Int).collect();
                Attribute::Elements(Elements::new(vec![list.len()], DType::I64, &numbers)?.into())
            }
            Some(other) => attr.ty.attribute(other),
        };
        attributes.set(attr.name.as_str(), attribute);
    }
    for (port, given) in composite.op.signature.operands.iter().zip(&run.operands) {
        let Some(flag) = &port.flag else { continue };
        let attribute = match is_native && composite.is_custom_call() {
            true => Attribute::String(if given.is_empty() { "False" } else { "True" }.into()),
            false => Attribute::bool(!given.is_empty()),
        };
        attributes.set(flag.value.as_str(), attribute);
    }
    let results: Vec<_> =
        run.results.iter().map(|ty| values.add(Type::Tensor(ty.clone()))).collect();
    let new = |name: &str| Operation::new(name, operands, results.clone());
    let mut op;
    let target = Attribute::String(composite.name.value.as_str().into());
    if !is_native {
        op = new(backend::passes::COMPOSITE);
        op.properties.set("name", target);
        op.properties.set("composite_attributes", Attribute::Dictionary(attributes.into()));
    } else if composite.is_custom_call() {
        op = new("stablehlo.custom_call");
        op.properties.set("call_target_name", target);
        op.attributes.set("mhlo.frontend_attributes", Attribute::Dictionary(attributes.into()));
    } else {
        op = Operation { attributes, ..new(&composite.name.value) };
    }
    body.operations.push(op);
    let mut function = Operation::function(name, body, results, &values);
    if composite.role == Role::StableHlo && !is_native {
        function.set_entry_attributes("arg_attrs", ranges);
    }
    Ok(function_text(function, values))
}
