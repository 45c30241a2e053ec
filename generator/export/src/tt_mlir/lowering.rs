//! The way from TTIR: the conversion to TTNN, and the decomposition for wherever that does not apply.

use super::ods::banner;
use super::target::{Source, Stage};
use super::{Export, Patch};
use anyhow::{Context, Result, bail, ensure};
use emit::cpp::{Accessors, Code, Printer, Said, Tensor, Term, Value};
use emit::terms;
use formula::{Expr, Kind, Pattern, Routine, Step, Ty};
use ir::Arity;
use model::{Body, Field, Op};
use std::collections::BTreeSet;

pub const NO_MATCH: &str = "return rewriter.notifyMatchFailure(op, {});";

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let Some(op) = export.ttir else { return Ok(()) };
    let name = &export.spec.name;
    let lowering = match export.lowering {
        Some(Body::Custom) => bail!("its lowering is written by hand, in Rust"),
        Some(Body::None(reason)) => {
            patch.note(format!("{name} has no conversion to TTNN. {reason}"));
            None
        }
        Some(Body::Formula(lowering)) => Some(lowering),
        None => None,
    };
    let member = super::family::Member::of(export);
    if let Some(lowering) = lowering
        && !member.is_some_and(|it| it.add_conversion(export, patch))
    {
        conversion(export, op, lowering, patch).context("in its conversion to TTNN")?;
    }
    // The tree has its own ways to the other backends.
    let is_always_converted = lowering.is_some_and(|it| condition(it).is_none());
    if export.is_adopted && is_always_converted && !export.makes_composite() {
        return Ok(());
    }
    match decomposition(export, op, lowering, patch) {
        Err(error) if export.lowering.is_none() && export.spec.lowering.is_some() => {
            patch.note(format!("{name} has no way to TTNN in this tree: {error}"));
        }
        Err(error) if export.lowering.is_none() || export.makes_composite() => {
            return Err(error.context("in its decomposition"));
        }
        Err(error) if op.formula.routine().is_some() => {
            let needs = if lowering.and_then(condition).is_some() {
                "an op that fails `when`, and Linalg,"
            } else {
                "Linalg"
            };
            patch.note(format!("{name} has no decomposition, which {needs} would need: {error}"));
        }
        _ => {}
    }
    Ok(())
}

/// The steps before `when`, and `when`.
pub fn condition(lowering: &Routine<Expr>) -> Option<(&[Step], &Expr)> {
    lowering.steps.iter().enumerate().find_map(|(at, step)| match step {
        Step::OnlyWhen(condition) => Some((&lowering.steps[..at], condition)),
        _ => None,
    })
}

/// The operand or attribute that `expr` is, by its own name or by that of a `let`.
pub fn field_in(lowering: &Routine<Expr>, expr: &Expr) -> Option<Field> {
    match &expr.kind {
        Kind::Field(field) => Some(*field),
        Kind::Local(local) => lowering.steps.iter().find_map(|step| match step {
            Step::Let(Pattern::Bind(name), value) if name.id == local.id => {
                field_in(lowering, value)
            }
            _ => None,
        }),
        _ => None,
    }
}

/// Whether the op can be decomposed, so that a test may count on it.
pub fn decomposes(export: &Export) -> bool {
    decomposition_uses(export).is_some()
}

/// The classes and functions that the decomposition names, in its helpers too.
pub fn decomposition_uses(export: &Export) -> Option<BTreeSet<String>> {
    let source = Source::new(export, Stage::Ttir);
    decomposed(&source, export.ttir?).ok().map(|_| source.helpers.needed().1)
}

pub fn pattern(export: &Export, name: &str, op: &Op, body: &str) -> String {
    let source = format!("{}::{}", op.signature.dialect, export.definitions.class(&op.signature));
    format!(
        "namespace {{
class {name} : public OpConversionPattern<{source}> {{
public:
using OpConversionPattern<{source}>::OpConversionPattern;

LogicalResult matchAndRewrite({source} op, OpAdaptor adaptor, ConversionPatternRewriter &rewriter) const override {{
{body}return success();
}}
}};
}} // namespace\n\n"
    )
}

pub fn start<'a>(source: &'a Source, op: &Op) -> Printer<'a> {
    let mut printer = source.printer("rewriter.getContext()", NO_MATCH);
    printer.start_building("rewriter", "op.getLoc()");
    printer.read_fields(&op.signature, Accessors { op: "op.", values: "adaptor." });
    let changed = op.signature.in_place().into_iter().map(Field::Operand);
    source
        .writable
        .get_or_init(|| changed.map(|it| printer.fields[&it].presence().1.key()).collect());
    printer.taking_for_granted(|printer| printer.steps(&op.verify.steps));
    printer
}

/// Works out the formula, and replaces the op by its outputs. With `trusts_types`, a call at the
/// end gets the declared types, whatever its own formula gives.
pub fn replace(printer: &mut Printer, op: &Op, formula: &Expr, trusts_types: bool) -> Result<()> {
    replace_by(printer, op, (formula, trusts_types), &|_, result| result)
}

/// `finish` gets each result's position and value, and gives the value that replaces it.
fn replace_by(
    printer: &mut Printer,
    op: &Op,
    (formula, trusts_types): (&Expr, bool),
    finish: &dyn Fn(usize, Code) -> Code,
) -> Result<()> {
    let declared = printer.results.clone();
    let declared: Vec<Tensor> = declared.iter().map(|it| printer.tensor(it.presence().1)).collect();
    let signature = &op.signature;
    let is_fixed = signature.results.iter().all(|it| it.arity == Arity::One);
    let is_trusted = trusts_types && (is_fixed || signature.gives_list());
    let outputs = printer.tail(formula, Some(&declared[..]).filter(|_| is_trusted));
    if signature.gives_list() {
        replace_by_list(printer, &outputs);
        return Ok(());
    }
    if signature.results.is_empty() {
        for (index, output) in signature.in_place().into_iter().zip(outputs.outputs()) {
            let operand = printer.fields[&Field::Operand(index)].clone();
            let is_same = printer.code(operand.presence().1).term == printer.code(output).term;
            ensure!(
                is_same,
                "tt-mlir cannot copy a new value back into `{}`",
                signature.operands[index].name
            );
        }
        printer.does("rewriter.eraseOp(op);");
        return Ok(());
    }
    let mut results = Vec::new();
    for (index, (output, declared)) in outputs.outputs().iter().zip(&declared).enumerate() {
        let (output, is_there) = (printer.tensor(output), printer.results[index].presence().0);
        let converted = |printer: &mut Printer| {
            let converted = printer.cast(&output, &declared.dtype).into();
            finish(index, printer.code(&converted)).into()
        };
        let result =
            printer.branch(&is_there, converted, |_| Code::atom("Value()", Ty::Tensor).into());
        printer.name(&result, &signature.results[index].name);
        results.push(printer.code(&result).term);
    }
    let all = Term::braces("", results.clone());
    let values = match &results[..] {
        _ if matches!(outputs, Value::Never) => return Ok(()),
        [only] => only.clone(),
        _ if is_fixed => all,
        _ => Term::call("ValueRange", vec![all]).member("take_front(op->getNumResults())"),
    };
    printer.runs(Term::from("rewriter").method("replaceOp", terms!["op", values]));
    Ok(())
}

fn replace_by_list(printer: &mut Printer, outputs: &Value) {
    let positions = Printer::positions(&Code::atom("op->getNumResults()", Ty::Int).widened());
    let results = printer.map(&positions, "i", &Ty::Tensor, &mut |printer, at| {
        let at = printer.code(&at);
        let declared = Tensor::of_value(&Code::call("op->getResult", [&at], Ty::Tensor));
        let output = printer.entry(outputs, &at);
        let output = printer.tensor(&output);
        printer.cast(&output, &declared.dtype).into()
    });
    printer.name(&results, "results");
    let results = printer.code(&results);
    printer.runs(Term::from("rewriter").method("replaceOp", terms!["op", &results]));
}

/// The routine's steps. If its `when` does not hold, the pattern fails with `refusal`.
pub fn steps_of_pattern(printer: &mut Printer, routine: &Routine<Expr>, refusal: &str) {
    let mut rest = &routine.steps[..];
    if let Some((steps, condition)) = condition(routine) {
        printer.steps(steps);
        let applies = printer.expression(condition);
        printer.require(&applies, &[Said::Text(refusal)]);
        rest = &rest[steps.len()..];
    }
    printer.steps(rest);
}

fn conversion(export: &Export, op: &Op, lowering: &Routine<Expr>, patch: &mut Patch) -> Result<()> {
    let source = Source::new(export, Stage::Ttnn);
    if let Some(device_op) = &export.spec.device {
        source.pair(&export.model.ops[device_op])?;
    }
    let mut printer = start(&source, op);
    steps_of_pattern(&mut printer, lowering, "the device op does not take these arguments");
    let class = export.definitions.class(&op.signature);
    // New ops give tiles in DRAM, but the tree may have chosen another layout for an op of its own.
    let names_op = |pass: String| crate::contains_words(&pass, &format!("ttir::{class}"));
    let has_own_layout =
        export.is_adopted && export.tree.original("layout_pass").is_ok_and(names_op);
    let finish = |index: usize, result: Code| match has_own_layout {
        true => {
            let ty = format!("op->getResult({index}).getType()");
            Code::call("buildToLayout", terms!["rewriter", "op.getLoc()", &result, ty], Ty::Tensor)
        }
        false => result,
    };
    replace_by(&mut printer, op, (&lowering.value, true), &finish)?;
    let name = format!("{class}ConversionPattern");
    let body = printer.finish_whole()?;
    patch.claim("conversion", format!("class {name}"));
    convert_shift(&source, patch);
    source.insert(patch, "conversion", &name, pattern(export, &name, op, &body));
    patch.insert("conversion_registration", &name, format!("{name},"));
    Ok(())
}

/// `>>` is the one primitive whose op tt-mlir does not take to TTNN, so its users bring a pattern.
fn convert_shift(source: &Source, patch: &mut Patch) {
    let is_used = source.helpers.needed().1.contains("ttir::RightShiftOp");
    if is_used && source.export.definitions.never_reaches_ttnn("ttir.right_shift") {
        let name = "RightShiftAsLogicalShiftPattern";
        patch.insert(
            "conversion",
            name,
            format!("{}\n", support::embed!("support/cpp/right_shift.cpp")),
        );
        patch.insert("conversion_registration", name, format!("{name},"));
    }
}

fn decomposed(source: &Source, op: &Op) -> Result<String> {
    let Some(formula) = op.formula.routine() else {
        bail!("its formula is written by hand, in Rust")
    };
    ensure!(op.signature.in_place().is_empty(), "it changes an operand in place");
    let mut printer = start(source, op);
    printer.steps(&formula.steps);
    replace(&mut printer, op, &formula.value, false)?;
    Ok(printer.finish()?.text)
}

pub fn decomposition(
    export: &Export,
    op: &Op,
    lowering: Option<&Routine<Expr>>,
    patch: &mut Patch,
) -> Result<()> {
    let (source, class) =
        (Source::new(export, Stage::Ttir), export.definitions.class(&op.signature));
    let (body, name) = (decomposed(&source, op)?, format!("{class}DecompositionPattern"));

    let pass = Source::new(export, Stage::Ttir);
    let mut printer = pass.printer("op.getContext()", "return true;");
    printer.mesh = Some("getMeshSizes(op)".to_owned());
    let is_mode = |mode: &str| {
        Code::atom("decompConfig", Ty::Opaque)
            .equals(&Code::atom(format!("DecompMode::{mode}"), Ty::Opaque))
    };
    let has_tiles = super::tiles::is_exported(export)?;
    let on_tiles = if has_tiles { is_mode("TTMetal") } else { Code::bool(false) };
    // There it stands for the formula, which is used if the device op is not.
    if export.makes_composite() {
        let is_inside =
            Code::call("ttir::utils::isInsideCompositeDecomposition", terms!["op"], Ty::Bool);
        printer.when(&is_inside, |printer| printer.returns(&Code::bool(false)));
    }
    let is_legal = match lowering.map(condition) {
        Some(Some((steps, condition))) => {
            printer.when(&is_mode("TTNN").not(), |printer| printer.returns(&on_tiles));
            printer.read_fields(&op.signature, Accessors { op: "op.", values: "op." });
            printer.taking_for_granted(|printer| printer.steps(&op.verify.steps));
            printer.steps(steps);
            printer.expression(condition)
        }
        Some(None) => is_mode("TTNN").or(&on_tiles),
        None => on_tiles,
    };
    printer.returns(&is_legal);
    let legality = match printer.finish()?.text {
        _ if is_legal.as_bool() == Some(false) => {
            format!("target.addIllegalOp<ttir::{class}>();\n\n")
        }
        test => format!(
            "// {class} is decomposed wherever the backend has no op for it.\n\
             target.addDynamicallyLegalOp<ttir::{class}>([&](ttir::{class} op) -> bool {{\n{test}}});\n\n"
        ),
    };
    pass.insert(patch, "legality", &class, legality);
    convert_shift(&source, patch);
    patch.claim("decomposition", format!("class {name}"));
    source.insert(
        patch,
        "decomposition",
        &name,
        banner(&format!("{class} decomposition")) + &pattern(export, &name, op, &body),
    );
    patch.insert(
        "decomposition_registration",
        &name,
        format!("  patterns.add<{name}>(typeConverter, ctx);"),
    );
    Ok(())
}
