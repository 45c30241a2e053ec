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
    let results: Vec<_> =
        run.results.iter().map(|ty| values.add(Type::Tensor(ty.clone()))).collect();
    let mut op = Operation::new(backend::passes::COMPOSITE, operands, results.clone());
    op.properties.set("name", Attribute::String(composite.name.value.as_str().into()));
    op.properties.set("composite_attributes", Attribute::Dictionary(attributes.into()));
    body.operations.push(op);
    let mut function = Operation::function(name, body, results, &values);
    if composite.role == Role::StableHlo {
        function.set_entry_attributes("arg_attrs", ranges);
    }
    Ok(function_text(function, values))
}
