//! The patterns that turn StableHLO's composites, custom calls and ops into the op.

use super::lowering::{NO_MATCH, replace, steps_of_pattern};
use super::target::{Source, Stage};
use super::{Export, Patch};
use crate::contains_words;
use anyhow::{Context, Result, ensure};
use dialect::AttrKind;
use emit::cpp::{Code, Printer, Said, Target, Tensor, Value, string_literal};
use formula::{Operator, Ty};
use heck::ToUpperCamelCase;
use ir::Arity;
use model::{Attr, Composite, Field, Role, Signature};

/// The attributes that stand for what an op's region does.
const DERIVED: [&str; 5] = ["combiner", "keys", "descending", "is_strict", "is_total_order"];

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Composite,
    CustomCall,
    /// An op that the pattern knows by its name.
    Op,
}

impl Form {
    fn of(composite: &Composite) -> Self {
        match composite.role {
            Role::Composite => Self::Composite,
            _ if composite.is_custom_call() => Self::CustomCall,
            _ => Self::Op,
        }
    }

    fn operands(self) -> &'static str {
        if self == Self::Op { "operands" } else { "adaptor.getOperands()" }
    }

    fn attr(self, name: &str, is_text: bool) -> Code {
        let name = string_literal(name);
        let text = match self {
            Self::Composite => format!("op.getCompositeAttributes().get({name})"),
            Self::CustomCall if is_text => format!("getCustomCallAttr(op, {name})"),
            Self::CustomCall => format!("getSpelledAttr(getCustomCallAttr(op, {name}))"),
            Self::Op => format!("op->getAttr({name})"),
        };
        Code::atom(text, Ty::Opaque)
    }
}

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    for composite in export.forms(Role::Composite) {
        let (source, name) = (Source::new(export, Stage::Frontend), &composite.name.value);
        let (class, text) = pattern(export, &source, composite)
            .with_context(|| format!("in the composite {name}"))?;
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

pub fn add_stablehlo(export: &Export, patch: &mut Patch) -> Result<()> {
    for entry in export.forms(Role::StableHlo) {
        match stablehlo_class(export, entry, patch) {
            Ok((class, text)) => insert_stablehlo(entry, &class, &text, patch),
            Err(error) => {
                let (spec, name) = (&export.spec.name, &entry.name.value);
                patch.note(format!("{spec}: the conversion of {name} is left out: {error}"));
            }
        }
    }
    Ok(())
}

/// The name and the text of the entry's pattern. What that needs goes into `patch`.
pub fn stablehlo_class(
    export: &Export,
    entry: &Composite,
    patch: &mut Patch,
) -> Result<(String, String)> {
    let mut source = Source::new(export, Stage::Frontend);
    source.wraps_own_op = export.makes_composite();
    let class = stablehlo_pattern(export, &source, entry)?;
    source.ensure_helpers(patch, "stablehlo");
    Ok(class)
}

pub fn insert_stablehlo(entry: &Composite, class: &str, text: &str, patch: &mut Patch) {
    patch.insert("stablehlo", class, format!("namespace {{\n{text}}} // namespace\n\n"));
    let benefit = if entry.has_condition { ", /*benefit=*/2" } else { "" };
    let registration = format!("  patterns.add<{class}>(typeConverter, ctx{benefit});");
    patch.insert("stablehlo_registration", class, registration);
}

/// How the tree's patterns name the op or the call's target.
pub fn mention(entry: &Composite) -> String {
    match entry.name.value.split_once('.') {
        Some((dialect, op)) if !entry.is_custom_call() => {
            format!("{dialect}::{}Op", op.to_upper_camel_case())
        }
        _ => string_literal(&entry.name.value),
    }
}

pub fn converts(export: &Export, entry: &Composite) -> bool {
    stablehlo_pattern(export, &Source::new(export, Stage::Frontend), entry).is_ok()
}

fn stablehlo_pattern(
    export: &Export,
    source: &Source,
    entry: &Composite,
) -> Result<(String, String)> {
    let is_derived = |it: &&Attr| DERIVED.contains(&&*it.name) || it.name.ends_with("_dims");
    if let Some(attr) =
        entry.op.signature.attrs.iter().find(is_derived).filter(|_| !entry.is_custom_call())
    {
        anyhow::bail!("only `opc` reads `{}` from a region or from dimension numbers", attr.name);
    }
    let is_there =
        export.tree.original("stablehlo").is_ok_and(|it| contains_words(&it, &mention(entry)));
    let is_replaced = export.baseline.replaces(super::Part::Stablehlo);
    ensure!(entry.has_condition || is_replaced || !is_there, "the tree converts it already");
    pattern(export, source, entry)
}

/// Its class, and its text.
fn pattern(export: &Export, source: &Source, composite: &Composite) -> Result<(String, String)> {
    let (name, form) = (&composite.name.value, Form::of(composite));
    let class = match (form, composite.number) {
        (Form::Composite, _) => name.clone(),
        (_, 1) => format!("{name} to {}", export.spec.name),
        (_, number) => format!("{name} to {} {number}", export.spec.name),
    };
    let class = format!("{}ConversionPattern", class.to_upper_camel_case());
    let context = serde_json::json!({
        "class": class, "name": string_literal(name), "body": body(export, source, composite, form)?,
        "is_custom_call": form == Form::CustomCall,
    });
    let text = match form {
        Form::Op => render!("tt_mlir/named_pattern.cpp", (context))?,
        _ => render!("tt_mlir/composite_pattern.cpp", (context))?,
    };
    Ok((class, text))
}

fn body(export: &Export, source: &Source, composite: &Composite, form: Form) -> Result<String> {
    let (op, mut printer) = (&composite.op, source.printer("rewriter.getContext()", NO_MATCH));
    printer.start_building("rewriter", "op->getLoc()");
    read_tensors(&mut printer, &op.signature, form, form.operands());
    // A value of StableHLO never changes, so nothing else may see a write to it.
    let own = &export.model.ops[&export.spec.op].signature.operands;
    for (at, operand) in
        op.signature.operands.iter().take_while(|it| it.arity == Arity::One).enumerate()
    {
        if own.iter().any(|it| it.in_place && it.name == operand.name) {
            let is_unshared = Code::atom(format!("op->getOperand({at}).hasOneUse()"), Ty::Bool);
            printer
                .require(&is_unshared, &[Said::Text(&operand.name), Said::Text(" has other uses")]);
        }
    }
    read_attrs(source, &mut printer, &op.signature, form);
    printer.checks = true;
    printer.steps(&op.verify.steps);
    let formula = op.formula.routine().context("it has no formula")?;
    steps_of_pattern(&mut printer, formula, "it has another form");
    replace(&mut printer, op, &formula.value, true)?;
    Ok(printer.finish()?.text)
}

/// Gives the printer the fields of a custom call that is not being converted.
pub fn read_custom_call(source: &Source, printer: &mut Printer, signature: &Signature) {
    read_tensors(printer, signature, Form::CustomCall, "op->getOperands()");
    read_attrs(source, printer, signature, Form::CustomCall);
}

fn read_attrs(source: &Source, printer: &mut Printer, signature: &Signature, form: Form) {
    for (index, attr) in signature.attrs.iter().enumerate() {
        let value = match attr.name.as_str() {
            "result_count" => Code::atom("op->getNumResults()", Ty::Int).widened().into(),
            _ => read_attr(
                source,
                printer,
                attr,
                &form.attr(&attr.name, attr.ty.form == AttrKind::String),
            ),
        };
        printer.keep(Field::Attr(index), value, &attr.name);
    }
}

/// For each operand of a custom call that has flags, whether it is there.
pub fn read_flags_of_custom_call(
    printer: &mut Printer,
    signature: &Signature,
) -> Option<Vec<Code>> {
    read_flags(printer, signature, Form::CustomCall)
}

fn read_flags(printer: &mut Printer, signature: &Signature, form: Form) -> Option<Vec<Code>> {
    let read = |flag: Option<&str>| match flag {
        Some(flag) => {
            printer.hold(flag, &Code::call("isFlagSet", [&form.attr(flag, false)], Ty::Bool))
        }
        None => Code::bool(true),
    };
    Some(signature.flags()?.into_iter().map(read).collect())
}

fn read_tensors(printer: &mut Printer, signature: &Signature, form: Form, given: &str) {
    let flags = read_flags(printer, signature, form);
    let counted = |flag: &Code| flag.choose(&Code::int(1), &Code::int(0));
    let (operands, results) =
        (Code::atom("op->getNumOperands()", Ty::Int), Code::atom("op->getNumResults()", Ty::Int));
    let all = Code::int(signature.operands.len() as i128);
    let required = signature.operands.iter().filter(|it| it.arity == Arity::One).count() as i128;
    let enough = if required == 0 { Code::bool(true) } else { operands.at_least(required) };
    let fits = match signature.operands.iter().map(|it| it.arity).find(|&it| it != Arity::One) {
        _ if let Some(flags) = &flags => {
            let count = flags.iter().fold(Code::int(0), |count, it| count.plus(&counted(it)));
            operands.widened().equals(&count)
        }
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
        let value = Code::atom(format!("{given}[{at}]"), Ty::Tensor);
        let mut count = Code::int(1);
        let tensor = match operand.arity {
            Arity::One => {
                let value = printer.hold(&operand.name, &value);
                printer.typed(&value, &operand.name).into()
            }
            Arity::Optional => {
                let is_there = match &flags {
                    Some(flags) => flags[index].clone(),
                    None => operands.compare(Operator::Gt, &at),
                };
                count = if flags.is_some() { counted(&is_there) } else { count };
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
                let slice = format!("{given}.slice({at}, {count})");
                let values = printer.vector(Ty::Tensor, vec![slice.into()]);
                printer.hold(&operand.name, &values).into()
            }
        };
        printer.keep(Field::Operand(index), tensor, &operand.name);
        at = at.plus(&count);
    }
    for (index, result) in signature.results.iter().enumerate() {
        let declared =
            printer.typed(&Code::atom(format!("op->getResult({index})"), Ty::Tensor), &result.name);
        printer.declare_result(index, declared.into());
    }
}

/// A frontend may write an attribute in any form that holds its value.
fn read_attr(source: &Source, printer: &mut Printer, attr: &Attr, given: &Code) -> Value {
    let (given, ty) = (printer.hold(&format!("{}_attr", attr.name), given), attr.ty.ty());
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
