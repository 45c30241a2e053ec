//! CPU hoisting: the op's call to `ttir_cpu`, that function, and its way to Linalg.

use super::call::{int_type, variable};
use super::names::{class, getter};
use super::python::{Reference, identifier, ttir_cpu};
use super::{Export, Patch, lit, lowering};
use anyhow::Result;
use dialect::AttrKind;
use emit::cpp::string_literal;
use emit::layers::not_on_the_cpu;
use formula::Kind;
use heck::ToUpperCamelCase;
use ir::Arity;
use model::{Attr, Body};

/// The ops of primitives that tt-mlir's `TTIRToLinalg` lacks and the export adds, each with its headers.
const LINALG_PATTERNS: [(&str, &str, &[&str]); 3] = [
    ("GatherOp", support::embed!("support/cpp/linalg/gather.cpp"), &[]),
    ("ReverseOp", support::embed!("support/cpp/linalg/reverse.cpp"), &[]),
    (
        "ScatterOp",
        support::embed!("support/cpp/linalg/scatter.cpp"),
        &["mlir/Dialect/Arith/Utils/Utils.h", "mlir/Dialect/SCF/IR/SCF.h"],
    ),
];

/// Why the op cannot be hoisted.
pub fn obstacle(export: &Export) -> Option<String> {
    if let Some(reason) = not_on_the_cpu(export.model, export.spec) {
        return Some(reason.to_owned());
    }
    let reference = match Reference::new(export.model, export.spec) {
        Ok(reference) => reference,
        Err(reason) => return Some(reason),
    };
    let (signature, name) = (reference.signature, &export.spec.name);
    if !signature.in_place().is_empty() {
        return Some("It changes an operand in place.".into());
    }
    if identifier(name) != *name {
        return Some("Its name is a keyword of Python.".into());
    }
    let mut read = signature.attrs.iter().filter(|it| ttir_cpu::is_read(&reference, &it.name));
    let unprintable = read.find(|it| {
        matches!(it.ty.form, AttrKind::Elements | AttrKind::Other(_) | AttrKind::Struct(_))
    });
    unprintable.map(|attr| format!("Attribute `{}` has no Python literal.", attr.name))
}

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let name = &export.spec.name;
    let Some(op) = export.ttir else { return Ok(()) };
    let (None, Ok(reference)) = (obstacle(export), Reference::new(export.model, export.spec))
    else {
        patch.note(format!(
            "{name} gets no function in ttir_cpu.py. {}",
            obstacle(export).unwrap_or_default()
        ));
        return Ok(());
    };
    patch.claim("cpu_function", format!("def {name}("));
    patch.insert("cpu_function", name, format!("\n\n{}", ttir_cpu::function(&reference)));
    let (class, title) = (class(&op.signature), name.to_upper_camel_case());
    let pattern = format!("TTIR{title}ToEmitPy");
    let text = render!("tt_mlir/cpu_pattern.cpp", {
        "title": title, "pattern": pattern, "class": class, "arguments": arguments(&reference),
    })?;
    let json = text.contains("llvm::json").then_some("llvm/Support/JSON.h");
    for header in emit::cpp::headers(&text).chain(json) {
        patch.include("cpu_include", header);
    }
    patch.claim("cpu_pattern", format!("class {pattern}"));
    patch.insert("cpu_pattern", &pattern, text + "\n");
    patch.insert(
        "cpu_registration",
        &pattern,
        format!("    patterns.add<{pattern}>(typeConverter, &getContext());\n\n"),
    );
    if !reaches_linalg(export) {
        patch.note(format!("{name} can be hoisted for EmitPy only: tt-mlir cannot lower all of its formula to Linalg"));
    } else if export.tree.has_place("linalg") {
        add_linalg_patterns(export, patch);
    }
    lit_test(export, &reference, patch)
}

/// Whether the op decomposes into ops that tt-mlir lowers to Linalg.
pub fn reaches_linalg(export: &Export) -> bool {
    let Some(uses) = lowering::decomposition_uses(export) else { return false };
    uses.iter().filter_map(|name| name.strip_prefix("ttir::")).all(|class| {
        LINALG_PATTERNS.iter().any(|it| it.0 == class)
            || !export.definitions.never_reaches_linalg(class)
    })
}

fn add_linalg_patterns(export: &Export, patch: &mut Patch) {
    let uses = lowering::decomposition_uses(export).unwrap_or_default();
    let is_used = |class: &str| uses.contains(&format!("ttir::{class}"));
    for (class, text, headers) in LINALG_PATTERNS.into_iter().filter(|it| is_used(it.0)) {
        let name = format!("{class}ConversionPattern");
        patch.ensure("linalg", &name, format!("{text}\n"));
        patch.ensure(
            "linalg_registration",
            &name,
            format!("  patterns.add<{name}>(typeConverter, ctx);"),
        );
        headers.iter().for_each(|it| patch.include("linalg_include", it));
    }
}

fn lit_test(export: &Export, op: &Reference, patch: &mut Patch) -> Result<()> {
    let (name, lowers) = (&export.spec.name, export.lowering.and_then(Body::missing).is_none());
    let Some(run) = op.plain_runs().next().filter(|_| lowers) else { return Ok(()) };
    let function = lit::function(export, run);
    let Some((op_text, rest)) = function.rsplit_once(" : (") else { return Ok(()) };
    // An op that the formula calls may have forms that tt-mlir does not take to Linalg.
    let mut calls = false;
    let formula = export.ttir.and_then(|op| op.formula.routine());
    for expr in formula.iter().flat_map(|it| it.exprs()) {
        expr.walk(&mut |it| calls |= matches!(it.kind, Kind::Call(..)));
    }
    let text = render!("tt_mlir/cpu_hoisted.mlir", {
        "name": name, "before": op_text, "after": rest,
        "reaches_linalg": !calls && reaches_linalg(export),
    })?;
    patch.create(&format!("test/ttmlir/EmitPy/{name}/cpu_hoisted_{name}.mlir"), text);
    Ok(())
}

/// The statement that passes an attribute, from what its accessor gives.
fn keyword_argument(attr: &Attr, got: &str) -> String {
    let (name, keyword) = (variable(&attr.name), string_literal(&identifier(&attr.name)));
    let text = match &attr.ty.form {
        AttrKind::Bool => format!("{got} ? \"True\" : \"False\""),
        AttrKind::Int(dtype) if dtype.is_signless() => {
            format!("std::to_string(static_cast<{}>({got}))", int_type(*dtype))
        }
        AttrKind::Int(_) => format!("std::to_string({got})"),
        // As a string, which may also be an infinity or NaN.
        AttrKind::Float(_) => {
            format!("llvm::formatv(\"float('{{0:e16}}')\", {got}.convertToDouble()).str()")
        }
        AttrKind::Number => format!("formatScalarAttr({got})"),
        AttrKind::String => format!("llvm::formatv(\"{{0}}\", llvm::json::Value({got})).str()"),
        AttrKind::Case(_) => format!("(\"'\" + stringifyEnum({got}) + \"'\").str()"),
        AttrKind::Array(dtype) if dtype.bits() <= 32 => {
            format!("formatI32List(arrayAttrToI32Vec({got}))")
        }
        AttrKind::Array(_) => {
            let ints = "[](IntegerAttr entry) { return entry.getInt(); }";
            format!("formatI64List(llvm::map_to_vector({got}.getAsRange<IntegerAttr>(), {ints}))")
        }
        AttrKind::DenseArray(dtype) => format!("formatI{}List({got})", dtype.bits()),
        AttrKind::Shape(_) => format!("formatI64List({got}.getShape())"),
        AttrKind::Record(_, fields) => {
            let fields = fields.iter().map(|field| format!("{got}.{}()", getter(field)));
            format!("formatI64List({{{}}})", ir::join(fields, ", "))
        }
        _ => {
            return format!(
                "if (auto {name} = dyn_cast<DenseI32ArrayAttr>({got})) {{
b.addKwarg({keyword}, formatI32List({name}.asArrayRef()));
}} else {{
b.addKwarg({keyword}, std::to_string(cast<IntegerAttr>({got}).getValue().getSExtValue()));
}}"
            );
        }
    };
    format!("b.addKwarg({keyword}, {text});")
}

fn arguments(op: &Reference) -> Vec<String> {
    let signature = op.signature;
    let guarded = |is_optional: bool, value: &str, code: String| match is_optional {
        true => format!("if ({value}) {{\n{code}\n}}"),
        false => code,
    };
    let mut operands: Vec<_> = signature.operands.iter().collect();
    operands.sort_by_key(|it| it.arity == Arity::Optional);
    let mut lines = Vec::new();
    for operand in operands {
        let (name, value) =
            (variable(&operand.name), format!("adaptor.{}()", getter(&operand.name)));
        lines.push(match operand.arity {
            Arity::One => format!("b.addOperand({value});"),
            Arity::Optional => guarded(true, &value, format!("b.addKwarg({}, {value});", string_literal(&identifier(&operand.name)))),
            Arity::Variadic => format!(
                "auto {name}List = rewriter.create<emitpy::CallOpaqueOp>(op.getLoc(), \
                 emitpy::OpaqueType::get(rewriter.getContext(), \"[torch.Tensor]\"), \
                 \"util_create_list\", {value}, nullptr, nullptr);\nb.addOperand({name}List.getResult(0));"
            ),
        });
    }
    for attr in signature.attrs.iter().filter(|it| ttir_cpu::is_read(op, &it.name)) {
        let accessor = format!("op.{}()", getter(&attr.name));
        let got = if attr.optional { format!("{accessor}.value()") } else { accessor.clone() };
        lines.push(guarded(attr.optional, &accessor, keyword_argument(attr, &got)));
    }
    for (index, result) in signature.results.iter().enumerate() {
        let value = format!("op.{}()", getter(&result.name));
        let ty = match result.arity {
            Arity::Variadic => format!("cast<RankedTensorType>({value}.front().getType())"),
            _ => format!("{value}.getType()"),
        };
        let name = &result.name;
        let mut code = format!(
            "b.addKwarg(\"{name}_dtype\", elemTypeToTorchDtypeStr({ty}.getElementType()));"
        );
        if op.shaped.contains(&index) {
            code += &format!("\nb.addKwarg(\"{name}_shape\", formatI64List({ty}.getShape()));");
        }
        lines.push(guarded(result.arity == Arity::Optional, &value, code));
    }
    lines
}
