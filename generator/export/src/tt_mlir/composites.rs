//! The patterns that turn StableHLO composites into the op.

use super::lowering::{NO_MATCH, replace};
use super::target::{Source, Stage};
use super::{Export, Patch};
use anyhow::{Context, Result};
use dialect::AttrKind;
use emit::cpp::{Code, Printer, Said, Target, Tensor, Value, string_literal};
use formula::{Operator, Ty};
use heck::ToUpperCamelCase;
use ir::Arity;
use model::{Attr, Composite, Field, Signature};

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    for composite in export.spec.forms(model::Role::Composite) {
        let (source, name) = (Source::new(export, Stage::Frontend), &composite.name.value);
        let body = body(&source, composite).with_context(|| format!("in the composite {name}"))?;
        let class = format!("{}ConversionPattern", name.to_upper_camel_case());
        let text = render!("tt_mlir/composite_pattern.cpp", { "class": class, "name": string_literal(name), "body": body })?;
        patch.claim("composite", string_literal(name));
        patch.claim("composite", format!("class {class}"));
        source.insert(patch, "composite", &class, text + "\n");
        patch.insert(
            "composite_registration",
            &class,
            format!("  patterns.add<{class}>(context);"),
        );
    }
    Ok(())
}

fn body(source: &Source, composite: &Composite) -> Result<String> {
    let (op, mut printer) = (&composite.op, source.printer("rewriter.getContext()", NO_MATCH));
    printer.start_building("rewriter", "op.getLoc()");
    read_tensors(&mut printer, &op.signature);
    for (index, attr) in op.signature.attrs.iter().enumerate() {
        let value = match attr.name.as_str() {
            "result_count" => Code::atom("op.getNumResults()", Ty::Int).widened().into(),
            _ => read_attr(source, &mut printer, attr),
        };
        printer.keep(Field::Attr(index), value, &attr.name);
    }
    printer.checks = true;
    printer.steps(&op.verify.steps);
    let formula = op.formula.routine().context("it has no formula")?;
    printer.steps(&formula.steps);
    replace(&mut printer, op, &formula.value, true)?;
    Ok(printer.finish()?.text)
}

fn read_tensors(printer: &mut Printer, signature: &Signature) {
    let (operands, results) =
        (Code::atom("op.getNumOperands()", Ty::Int), Code::atom("op.getNumResults()", Ty::Int));
    let all = Code::int(signature.operands.len() as i128);
    let required = signature.operands.iter().filter(|it| it.arity == Arity::One).count() as i128;
    let enough = if required == 0 { Code::bool(true) } else { operands.at_least(required) };
    let fits = match signature.operands.iter().map(|it| it.arity).find(|&it| it != Arity::One) {
        None => operands.equals(&all),
        Some(Arity::Optional) => enough.and(&operands.compare(Operator::Le, &all)),
        Some(_) => enough,
    };
    printer.require(&fits, &[Said::Text("unexpected number of operands")]);
    printer.require(
        &results.equals(&Code::int(signature.results.len() as i128)),
        &[Said::Text("unexpected number of results")],
    );
    let mut at = Code::int(0);
    for (index, operand) in signature.operands.iter().enumerate() {
        let value = Code::atom(format!("adaptor.getOperands()[{at}]"), Ty::Tensor);
        let mut count = Code::int(1);
        let tensor = match operand.arity {
            Arity::One => {
                let value = printer.hold(&operand.name, &value);
                printer.typed(&value, &operand.name).into()
            }
            Arity::Optional => {
                let is_there = operands.compare(Operator::Gt, &at);
                let value = printer.hold(
                    &operand.name,
                    &is_there.choose(&value, &Code::atom("Value()", Ty::Tensor)),
                );
                let tensor = Value::Maybe(
                    Code::is_set(&value),
                    Value::from(Tensor::of_value(&value)).into(),
                );
                printer.remember_operand(&tensor, &value);
                tensor
            }
            Arity::Variadic => {
                count = operands.minus(&Code::int(required));
                let slice = format!("adaptor.getOperands().slice({at}, {count})");
                let values = printer.vector(Ty::Tensor, vec![slice.into()]);
                printer.hold(&operand.name, &values).into()
            }
        };
        printer.keep(Field::Operand(index), tensor, &operand.name);
        at = at.plus(&count);
    }
    for (index, result) in signature.results.iter().enumerate() {
        let declared =
            printer.typed(&Code::atom(format!("op.getResult({index})"), Ty::Tensor), &result.name);
        printer.declare_result(index, declared.into());
    }
}

/// A frontend may write an attribute in any form that holds its value.
fn read_attr(source: &Source, printer: &mut Printer, attr: &Attr) -> Value {
    let given = Code::atom(
        format!("op.getCompositeAttributes().get({})", string_literal(&attr.name)),
        Ty::Opaque,
    );
    let (given, ty) = (printer.hold(&format!("{}_attr", attr.name), &given), attr.ty.ty());
    let name = &attr.name;
    let complaint = [Said::Text("missing or malformed attribute "), Said::Text(name)];
    let read = |printer: &mut Printer| -> Value {
        let mut cast = |class: &str, attr: &Code| {
            let cast =
                Code::call(&format!("mlir::dyn_cast_if_present<{class}>"), &[attr], ty.clone());
            let cast = printer.declare("auto", &format!("typed_{name}"), &cast);
            printer.require(&Code::is_set(&cast), &complaint);
            cast
        };
        let scalar = Code::call("getScalarAttr", &[&given], Ty::Opaque);
        let value: Value = match &attr.ty.form {
            AttrKind::Bool => {
                cast("IntegerAttr", &scalar).method("getValue().getBoolValue()", ty.clone()).into()
            }
            AttrKind::Int(_) => Code::atom(
                format!("getIntegers({}).front()", cast("IntegerAttr", &scalar)),
                ty.clone(),
            )
            .into(),
            AttrKind::Float(_) | AttrKind::Number => {
                let typed = cast("TypedAttr", &scalar);
                let number = Code::call("getNumberValue", &[&typed], Ty::Float);
                if ty == Ty::Float {
                    number.into()
                } else {
                    Value::Number(Code::call("mlir::isa<FloatAttr>", &[&typed], Ty::Bool), number)
                }
            }
            AttrKind::String => cast("StringAttr", &given).method("getValue()", ty.clone()).into(),
            AttrKind::Elements => cast("ElementsAttr", &given).into(),
            AttrKind::Other(_) | AttrKind::Struct(_) => given.clone().into(),
            AttrKind::Case(definition) => {
                let name = source.enumeration(definition).unwrap_or_default();
                let (dialect, name) = name.split_once("::").unwrap_or_default();
                let symbolize = format!("{dialect}::symbolize{name}");
                let case = format!(
                    "mlir::isa<StringAttr>({given}) ? {symbolize}(mlir::cast<StringAttr>({given}).getValue()) \
                     : mlir::isa<IntegerAttr>({given}) ? {symbolize}(getIntegers({given}).front()) : std::nullopt"
                );
                let case = printer.declare("auto", "symbol", &Code::atom(case, Ty::Opaque));
                printer.require(&case.method("has_value()", Ty::Bool), &complaint);
                case.prefixed('*', ty.clone()).into()
            }
            _ => printer.computed(&Code::call("getIntegers", &[&given], Ty::ints())),
        };
        if attr.optional { Value::Maybe(Code::bool(true), value.into()) } else { value }
    };
    match attr.default.as_ref().and_then(|default| default.expr(&ty)) {
        Some(default) => {
            printer.branch(&Code::is_set(&given), read, |printer| printer.value(&default))
        }
        None if attr.optional => printer.branch(&Code::is_set(&given), read, |_| Value::none()),
        None => {
            printer.require(&Code::is_set(&given), &complaint);
            read(printer)
        }
    }
}
