//! Each op's TableGen definition and its verifier.

use super::constant_folder::Folder;
use super::definitions::{Argument, Definition, Definitions};
use super::names::{class, prefix};
use super::rewrites::Canonicalizer;
use super::target::{Source, Stage};
use super::{Export, Patch, configs, workarounds};
use crate::dialect::default_of;
use crate::tablegen::op::{OpRecord, Style, Vocabulary, literal};
use crate::tablegen::{field, prose, verbatim};
use anyhow::{Context, Result, bail, ensure};
use dialect::{AttrDef, AttrKind, OpDef, Plain, Port};
use emit::cpp;
use formula::{Expr, Kind, Ty};
use ir::Arity;
use model::{Dialect, Model, Op, Signature};

/// Their accessors would be ones that every op, or every op of these dialects, has already.
const TAKEN: &str = "attributes attrs context device loc memory_config operands operation properties regions \
    results system_desc type num_operands num_results ods_builder ods_state result_types";

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    for op in export.ops() {
        check_names(op)?;
        export.definitions.declare_enums(&op.signature, patch)?;
        export.definitions.structs(&op.signature)?.iter().for_each(|it| it.declare(patch));
        let (dialect, class) = (op.signature.dialect, class(&op.signature));
        let has_bases = dialect == Dialect::Ttir || !export.era.states_dtypes;
        let base = elementwise_base(export.model, op).filter(|_| has_bases);
        let verifier = verifier(export, op, patch)?;
        let folds = Canonicalizer::of(export, op);
        let folder = Folder::of(export, op)?;
        let flags = [
            verifier.as_ref().map(|_| "hasVerifier"),
            (!folds.is_empty()).then_some("hasCanonicalizer"),
            folder.as_ref().map(|_| "hasFolder"),
        ];
        let text = table_gen(export, op, base, flags.into_iter().flatten())?;
        patch.insert(&format!("{dialect}_op"), &class, text);
        if let Some(verifier) = verifier {
            let text = format!("{}{verifier}\n", banner(&class));
            patch.insert(&format!("{dialect}_verifier"), &class, text);
        }
        if lacks_model(export, op) && export.era.models_every_op {
            super::op_model::decline(export, &class, patch)?;
        }
        folds.add(&class, "", patch);
        folder.into_iter().try_for_each(|it| it.add(export, patch))?;
    }
    Ok(())
}

/// The op's `verify` method, if it has anything to check. Its helpers go into `patch`.
pub fn verifier(export: &Export, op: &Op, patch: &mut Patch) -> Result<Option<String>> {
    let (source, dialect) = (Source::new(export, Stage::Ttir), op.signature.dialect);
    let body = checks(export, &source, op)?;
    note_omissions(op, &body, patch);
    // A spec that states a shape means its rules to be all that the verifier checks.
    for gap in
        (!op.shapes.is_empty()).then(|| export.model.search(op)).iter().flat_map(|it| &it.gaps)
    {
        patch.note(format!(
            "the verifier of {} follows the formula, as no rule rejects {gap}",
            op.def.name
        ));
    }
    source.ensure_helpers(patch, &format!("{dialect}_verifier"));
    Ok((!body.text.is_empty()).then(|| verify_method(export, op, &body.text)))
}

pub fn checks(export: &Export, source: &Source, op: &Op) -> Result<cpp::Body> {
    // In TTIR, the trait of the elementwise classes compares the shapes.
    let has_shape_trait =
        op.signature.dialect == Dialect::Ttir && elementwise_base(export.model, op).is_some();
    cpp::verifier(export.model, source, &source.helpers, op, has_shape_trait)
}

pub fn verify_method(export: &Export, op: &Op, checks: &str) -> String {
    let (dialect, class) = (op.signature.dialect, export.definitions.class(&op.signature));
    format!(
        "::mlir::LogicalResult mlir::tt::{dialect}::{class}::verify() {{\n{checks}\nreturn success();\n}}\n"
    )
}

pub fn note_omissions(op: &Op, body: &cpp::Body, patch: &mut Patch) {
    for reason in &body.omissions {
        patch.note(format!("the verifier of {} leaves out some checks: {reason}", op.def.name));
    }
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

/// `Unary`, `Binary` or `Ternary`, if the op has the operands of that base class and works element by element.
pub fn elementwise_base(model: &Model, op: &Op) -> Option<&'static str> {
    let ports = op.signature.operands.iter().chain(&op.signature.results);
    let names: Option<Vec<_>> = ports
        .map(|it| (it.arity == Arity::One && !it.in_place).then_some(it.name.as_str()))
        .collect();
    let base = match names?[..] {
        ["input", "result"] => "Unary",
        ["lhs", "rhs", "result"] => "Binary",
        ["first", "second", "third", "result"] => "Ternary",
        _ => return None,
    };
    is_elementwise(model, op).then_some(base)
}

pub fn is_elementwise(model: &Model, op: &Op) -> bool {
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

/// The tree's names for the types of a signature.
struct InTree<'a>(&'a Definitions, &'a Signature);

impl Vocabulary for InTree<'_> {
    fn port(&self, _: &OpDef, port: &Port) -> (String, String) {
        ("AnyRankedTensor".into(), port.name.clone())
    }

    fn attr(&self, _: &OpDef, attr: &AttrDef) -> Result<String> {
        let attr = self.1.attrs.iter().find(|it| it.name == attr.name);
        self.0.constraint(&attr.context("the signature lacks an attribute")?.ty)
    }

    fn enumerator(&self, kind: &AttrKind, case: &str) -> Option<String> {
        let AttrKind::Case(it) = kind else { return None };
        Some(format!("::mlir::tt::{}::{}", self.0.enumeration(it)?, self.0.case(it, case)?))
    }

    /// A choice of attributes gets the builder of the default's kind.
    fn defaulted(&self, attr: &AttrDef, record: &str) -> Result<String> {
        let value = default_of(attr).unwrap_or(Plain::Absent);
        let kind = match (&attr.kind, &value) {
            (AttrKind::Number, Plain::Float(_)) => "F32Float",
            (_, Plain::Int(_)) if record.contains("SI32") => "SI32Integer",
            (_, Plain::Int(_)) => "I32Integer",
            (AttrKind::OneOrMany(_), Plain::Ints(_)) => "DenseI32Array",
            _ => bail!("the default of `{}` has no form in ODS", attr.name),
        };
        let value = literal(&attr.kind, &value).unwrap_or_default();
        Ok(format!("DefaultValuedAttr<{record}, \"$_builder.get{kind}Attr({value})\">"))
    }
}

fn record(export: &Export, op: &Op) -> Result<OpRecord> {
    let (signature, mut def) = (&op.signature, op.def.clone());
    // Each layer has a struct's default, for an op that leaves it out.
    for attr in def.attrs.iter_mut().filter(|it| matches!(it.kind, AttrKind::Struct(_))) {
        attr.optional |= attr.default.take().is_some();
    }
    let mut record = OpRecord::of(&def, &InTree(export.definitions, signature))?;
    if export.model.devices.get(&def.name).is_some_and(|it| it.library.value.takes_device()) {
        record.arguments.insert(def.operands.len(), "TTNN_Device:$device".into());
    }
    Ok(record)
}

/// The op as it will be once it is in the tree.
pub fn definition(export: &Export, op: &Op) -> Result<Definition> {
    let arguments =
        record(export, op)?.arguments.iter().filter_map(|it| Argument::parse(it)).collect();
    Ok(Definition {
        class: export.definitions.class(&op.signature),
        arguments,
        results: op.signature.results.iter().map(|it| it.name.clone()).collect(),
    })
}

fn lacks_model(export: &Export, op: &Op) -> bool {
    let device = export.model.devices.get(&op.def.name);
    device.is_some_and(|it| it.no_model.is_some() || !export.has(super::Layer::OpModel))
}

fn table_gen(
    export: &Export,
    op: &Op,
    elementwise: Option<&str>,
    flags: impl Iterator<Item = &'static str>,
) -> Result<String> {
    let (signature, device) = (&op.signature, export.model.devices.get(&op.signature.full_name()));
    let (prefix, mut record) = (prefix(signature), record(export, op)?);
    let base = match (elementwise, signature.dialect) {
        (Some(kind), _) => format!("Elementwise{kind}Op"),
        _ if !signature.in_place().is_empty() || signature.results.is_empty() => {
            "InplaceOp".to_owned()
        }
        (_, Dialect::Ttir) if signature.operands.is_empty() => "CreationOp".to_owned(),
        (_, Dialect::Ttir) => "NamedOp".to_owned(),
        _ => "Op".to_owned(),
    };
    let is_exempt = lacks_model(export, op) && !export.era.models_every_op;
    record.traits.extend(is_exempt.then(|| "OpModelExempt".into()));
    let interface = configs::compute_config(signature).map(|_| configs::INTERFACE.into());
    record.traits.extend(interface);
    let (has_attrs, mut fields) = (!signature.attrs.is_empty(), Vec::new());
    // An elementwise class has the operands and the result already.
    if elementwise.is_some() {
        record.results.clear();
        record.arguments.retain(|_| has_attrs);
    }
    if elementwise == Some("Unary") && device.is_some() && has_attrs {
        fields.push(
            "  // The builder of the base class takes no attributes.\n  let builders = [];".into(),
        );
    }
    fields.extend(flags.map(|it| field(it, 1)));
    fields.extend(device.and_then(|device| workarounds::hook(&class(signature), device)));
    let summary = crate::tablegen::summary(&export.spec.summary);
    let summary = format!("{summary}\n  let description = [{{\n{}  }}];", description(export, op));
    let head = format!("{prefix}_{} : {prefix}_{base}", class(signature));
    Ok(record.text(Style::TtMlir, &head, summary, fields) + "\n")
}

fn description(export: &Export, op: &Op) -> String {
    let device = export.model.devices.get(&op.signature.full_name());
    let maps_to = device.map(|it| format!("Maps to `{}`.", it.library.value.cpp));
    let mut text = prose(maps_to.as_ref().unwrap_or(&export.spec.summary), 4);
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
    verbatim(&text)
}
