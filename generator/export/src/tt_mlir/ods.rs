//! Each op's TableGen definition and its verifier.

use super::definitions::{Argument, Definition};
use super::names::{class, prefix};
use super::target::{Source, Stage};
use super::{Export, Patch, workarounds};
use anyhow::{Result, bail, ensure};
use dialect::AttrKind;
use emit::cpp::{self, Code, string_literal};
use formula::{Const, Expr, Kind, Ty};
use heck::ToTitleCase;
use ir::Arity;
use ir::DType;
use model::{Attr, Dialect, Model, Op, Signature, Value};

/// Their accessors would be ones that every op, or every op of these dialects, has already.
const TAKEN: &str = "attributes attrs context device loc memory_config operands operation properties regions \
    results system_desc type num_operands num_results ods_builder ods_state result_types";

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    for op in export.ttir.into_iter().chain(export.ttnn.map(|(op, _)| op)) {
        check_names(op)?;
        let (signature, source) = (&op.signature, Source::new(export, Stage::Ttir));
        let (dialect, class, base) =
            (signature.dialect, class(signature), elementwise_base(export.model, op));
        // In TTIR, the trait of the elementwise classes compares the shapes.
        let infers = base.is_none() || dialect == Dialect::Ttnn;
        let verifier = cpp::verifier(export.model, &source, &source.helpers, op, infers)?;
        for reason in &verifier.omissions {
            patch.note(format!(
                "the verifier of {} leaves out some checks: {reason}",
                signature.full_name()
            ));
        }
        let text = table_gen(export, op, base, !verifier.text.is_empty())?;
        patch.insert(&format!("{dialect}_op"), &class, text);
        if !verifier.text.is_empty() {
            let text = format!(
                "{}::mlir::LogicalResult mlir::tt::{dialect}::{class}::verify() {{\n{}\nreturn success();\n}}\n\n",
                banner(&class),
                verifier.text
            );
            source.insert(patch, &format!("{dialect}_verifier"), &class, text);
        }
    }
    Ok(())
}

pub fn banner(title: &str) -> String {
    let rule = format!("//==={}===//\n", "-".repeat(70));
    format!("{rule}// {title}\n{rule}\n")
}

fn check_names(op: &Op) -> Result<()> {
    let signature = &op.signature;
    let ports = signature
        .operands
        .iter()
        .chain(&signature.results)
        .filter(|it| it.arity != Arity::Variadic || it.name != "results");
    for name in ports.map(|it| &it.name).chain(signature.attrs.iter().map(|it| &it.name)) {
        if cpp::KEYWORDS.split(' ').chain(TAKEN.split_whitespace()).any(|it| it == name) {
            bail!(
                "`{name}` of {} cannot be a name in ODS, where C++ or MLIR has it already",
                signature.full_name()
            );
        }
    }
    let reads_quantization = |expr: &Expr| {
        let mut found = false;
        expr.walk(&mut |it| found |= *it.ty.present() == Ty::Quantization);
        found
    };
    let is_quantized =
        op.formula.routine().is_some_and(|formula| formula.exprs().any(reads_quantization));
    ensure!(!is_quantized, "its formula reads quantization parameters, which have no C++ form yet");
    Ok(())
}

/// `Unary` or `Binary`, if the op has the operands of that base class and works element by element.
pub fn elementwise_base(model: &Model, op: &Op) -> Option<&'static str> {
    let ports = op.signature.operands.iter().chain(&op.signature.results);
    let names: Option<Vec<_>> = ports
        .map(|it| (it.arity == Arity::One && !it.in_place).then_some(it.name.as_str()))
        .collect();
    let base = match names?[..] {
        ["input", "result"] => "Unary",
        ["lhs", "rhs", "result"] => "Binary",
        _ => return None,
    };
    is_elementwise(model, op).then_some(base)
}

fn is_elementwise(model: &Model, op: &Op) -> bool {
    let Some(formula) = op.formula.routine() else { return false };
    let mut is_so = true;
    for expr in formula.exprs() {
        expr.walk(&mut |expr| match &expr.kind {
            Kind::Builtin(builtin, _) if builtin.returns == Ty::Tensor => {
                is_so &= builtin.parameters.iter().all(|it| it.takes_scalar || it.ty == Ty::DType)
                    && !builtin.parameters.is_empty();
            }
            Kind::Builtin(builtin, _) => {
                is_so &= !["shape", "rank", "axis"].contains(&builtin.name)
            }
            Kind::Call(callee, _) => is_so = is_so && is_elementwise(model, &model.ops[callee]),
            _ => {}
        });
    }
    is_so
}

fn tensor(arity: Arity) -> &'static str {
    match arity {
        Arity::One => "AnyRankedTensor",
        Arity::Optional => "Optional<AnyRankedTensor>",
        Arity::Variadic => "Variadic<AnyRankedTensor>",
    }
}

fn arguments(export: &Export, op: &Op) -> Result<Vec<String>> {
    let (signature, mut arguments) = (&op.signature, Vec::new());
    for operand in &signature.operands {
        let (ty, name) = (tensor(operand.arity), &operand.name);
        arguments.push(if operand.in_place {
            format!("Arg<{ty}, \"{name} tensor\", [MemRead, MemWrite]>:${name}")
        } else {
            format!("{ty}:${name}")
        });
    }
    if export
        .model
        .devices
        .get(&signature.full_name())
        .is_some_and(|it| it.library.value.takes_device())
    {
        arguments.push("TTNN_Device:$device".to_owned());
    }
    for attr in exported_attrs(signature) {
        let constraint = export.definitions.constraint(&attr.ty)?;
        let constraint = match &attr.default {
            Some(default) => defaulted(export, attr, &constraint, default)?,
            None if attr.optional => format!("OptionalAttr<{constraint}>"),
            None => constraint,
        };
        arguments.push(format!("{constraint}:${}", attr.name));
    }
    Ok(arguments)
}

/// A device op's structs are no attributes in the tree: its calls pass their defaults.
pub fn is_exported(signature: &Signature, attr: &Attr) -> bool {
    attr.ty.structure().is_none() || signature.dialect != Dialect::Ttnn
}

fn exported_attrs(signature: &Signature) -> impl Iterator<Item = &Attr> {
    signature.attrs.iter().filter(|attr| is_exported(signature, attr))
}

/// The op as it will be once it is in the tree.
pub fn definition(export: &Export, op: &Op) -> Result<Definition> {
    let arguments = arguments(export, op)?.iter().filter_map(|it| Argument::parse(it)).collect();
    Ok(Definition {
        class: class(&op.signature),
        arguments,
        result_count: op.signature.results.len(),
    })
}

fn defaulted(export: &Export, attr: &Attr, constraint: &str, default: &Value) -> Result<String> {
    let quoted = |code: &str| format!("\"{}\"", code.replace('\\', "\\\\").replace('"', "\\\""));
    let number = |value: f64| {
        if attr.ty.form == AttrKind::Float(DType::F64) || !value.is_finite() {
            Code::float(value).to_string()
        } else {
            format!("{:?}f", value as f32)
        }
    };
    let (constraint, code) = match (&attr.ty.form, default) {
        // A choice of attributes has no builder of constants, so it gets that of the default's kind.
        (AttrKind::Number | AttrKind::OneOrMany(_), _) => {
            let (make, code) = match default {
                Value::Scalar(Const::Float(value)) => ("getF32FloatAttr($0)", number(*value)),
                Value::Scalar(Const::Int(value)) if constraint.contains("SI32") => {
                    ("getSI32IntegerAttr($0)", value.to_string())
                }
                Value::Scalar(Const::Int(value)) => ("getI32IntegerAttr($0)", value.to_string()),
                Value::Ints(values) => {
                    ("getDenseI32ArrayAttr($0)", format!("{{{}}}", ir::join(values, ", ")))
                }
                _ => bail!("the default of `{}` has no form in ODS", attr.name),
            };
            let call = make.replace("$0", &code);
            return Ok(format!(
                "DefaultValuedAttr<{constraint}, {}>",
                quoted(&format!("$_builder.{call}"))
            ));
        }
        (AttrKind::Case(definition), Value::Scalar(Const::Text(case))) => {
            let name = export.definitions.enumeration(definition).unwrap_or_default();
            (
                constraint,
                format!(
                    "::mlir::tt::{name}::{}",
                    export.definitions.case(definition, case).unwrap_or_default()
                ),
            )
        }
        (AttrKind::Array(_) | AttrKind::DenseArray(_), Value::Ints(values)) => {
            (constraint, format!("{{{}}}", ir::join(values, ", ")))
        }
        (_, Value::Scalar(Const::Text(text))) => (constraint, string_literal(text)),
        (_, Value::Scalar(Const::Float(value))) => (constraint, number(*value)),
        (_, Value::Scalar(Const::Int(value))) => (constraint, Code::int(*value).to_string()),
        (_, Value::Scalar(Const::Bool(value))) => (constraint, value.to_string()),
        _ => bail!("the default of `{}` has no form in ODS", attr.name),
    };
    Ok(format!("DefaultValuedAttr<{constraint}, {}>", quoted(&code)))
}

fn table_gen(
    export: &Export,
    op: &Op,
    elementwise: Option<&str>,
    has_verifier: bool,
) -> Result<String> {
    let (signature, device) = (&op.signature, export.model.devices.get(&op.signature.full_name()));
    let (prefix, mut traits) = (prefix(signature), Vec::new());
    let base = match (elementwise, signature.dialect) {
        (Some(kind), _) => format!("Elementwise{kind}Op"),
        _ if !signature.in_place().is_empty() || signature.results.is_empty() => {
            "InplaceOp".to_owned()
        }
        (_, Dialect::Ttir) if signature.operands.is_empty() => "CreationOp".to_owned(),
        (_, Dialect::Ttir) => "NamedOp".to_owned(),
        _ => "Op".to_owned(),
    };
    if signature.operands.iter().filter(|it| it.arity != Arity::One).count() > 1 {
        traits.push("AttrSizedOperandSegments");
    }
    traits.extend(device.and_then(|it| it.no_model.as_ref()).map(|_| "OpModelExempt"));
    let traits =
        if traits.is_empty() { String::new() } else { format!(", [{}]", traits.join(", ")) };
    let mut parts = vec![format!(
        "  let summary = \"{} operation.\";\n  let description = [{{\n{}  }}];\n",
        signature.name.to_title_case(),
        description(export, op)
    )];
    let list = |opening: &str, items: Vec<String>| {
        format!("{opening}{});\n", items.join(&format!(",\n{}", " ".repeat(opening.len()))))
            .replace(" );", ");")
    };
    if elementwise.is_none() || exported_attrs(signature).next().is_some() {
        parts.push(list("  let arguments = (ins ", arguments(export, op)?));
    }
    if elementwise.is_none() && !signature.results.is_empty() {
        parts.push(list(
            "  let results = (outs ",
            signature
                .results
                .iter()
                .map(|it| format!("{}:${}", tensor(it.arity), it.name))
                .collect(),
        ));
    }
    if elementwise == Some("Unary")
        && device.is_some()
        && exported_attrs(signature).next().is_some()
    {
        parts.push(
            "  // The builder of the base class takes no attributes.\n  let builders = [];\n"
                .to_owned(),
        );
    }
    parts.extend(has_verifier.then(|| "  let hasVerifier = 1;\n".to_owned()));
    parts.extend(device.and_then(|device| workarounds::hook(signature, device)));
    Ok(format!(
        "def {prefix}_{} : {prefix}_{base}<\"{}\"{traits}> {{\n{}}}\n\n",
        class(signature),
        signature.name,
        parts.join("\n")
    ))
}

fn description(export: &Export, op: &Op) -> String {
    let mut text = String::new();
    let maps_to = export
        .model
        .devices
        .get(&op.signature.full_name())
        .map(|it| format!("Maps to `{}`.", it.library.value.cpp));
    let words = export.spec.summary.split(' ').chain(maps_to.iter().flat_map(|it| it.split(' ')));
    let mut line = String::from("   ");
    for word in words {
        if line.len() + 1 + word.len() > 80 && !line.trim().is_empty() {
            text += &(std::mem::replace(&mut line, "   ".to_owned()) + "\n");
        }
        line += &format!(" {word}");
    }
    text += &format!("{line}\n");
    let example =
        export.spec.runs.iter().find(|run| matches!(run.verdict, model::Verdict::Accepted(_)));
    if let Some(run) = example.filter(|_| op.signature.full_name() == export.spec.op) {
        let function = super::lit::function(export, run);
        let call = function
            .lines()
            .find(|line| line.contains(&format!("\"{}\"", export.spec.op)))
            .unwrap_or_default();
        text += &format!(
            "\n    Example:\n    ```mlir\n    {}\n    ```\n",
            call.trim().replacen(" : (", "\n        : (", 1)
        );
    }
    // These would end the block of text, or open a comment in the header that quotes it.
    text.replace("}]", "} ]").replace("*/", "* /").replace("\\\n", "\\ .\n")
}
