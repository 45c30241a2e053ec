//! Shardy's rule for a custom call. If no step of its formula moves an axis, all its tensors line up
//! at their last axes. Any axis can then be sharded, unless a step works along it or reads its size.
//! Otherwise its `shards` name the axes, and its cases must bear them out.

use super::composites::{converts, read_custom_call, read_flags_of_custom_call};
use super::lowering::steps_of_pattern;
use super::target::{Source, Stage};
use super::{Export, Patch};
use crate::contains_words;
use anyhow::{Context, Result, anyhow, ensure};
use emit::cpp::{Code, Printer, Target, Term, Value, string_literal};
use emit::terms;
use formula::{Builtin, Enum, Expr, Kind, Ty};
use heck::ToUpperCamelCase;
use model::{Composite, Fact, Field, Model, Role};

/// The primitives that leave each axis where it is, and mix elements only along those that they name.
const ALONG_AXES: [&str; 8] =
    ["reduce", "scan", "argsort", "take", "slice", "concat", "pad", "flip"];

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let all = Vec::from_iter(export.forms(Role::StableHlo).filter(|it| it.is_custom_call()));
    let known = export.tree.original("sharding_rule").unwrap_or_default();
    for entry in all.iter().filter(|it| it.number == 1 && converts(export, it)) {
        let (name, source) = (&entry.name.value, Source::new(export, Stage::Frontend));
        if contains_words(&known, &string_literal(name)) {
            continue;
        }
        source.helpers.add(support::embed!("support/cpp/sharding.cpp"));
        let has_one_form = all.iter().filter(|it| it.name.value == *name).count() == 1;
        check_shards(export, entry)?;
        let body = has_one_form.then(|| match entry.shards.is_empty() {
            true => derived(export.model, &source, entry),
            false => stated(&source, entry),
        });
        match body.context("it has several forms").flatten() {
            Ok(body) => {
                let function = format!("get{}ShardingRule", name.to_upper_camel_case());
                let text = format!(
                    "static mlir::sdy::OpShardingRuleAttr {function}(mlir::stablehlo::CustomCallOp op) {{\n{body}}}\n\n"
                );
                source.insert(patch, "sharding_rule", &function, text);
                let item = format!("{{{}, {function}}},", string_literal(name));
                patch.insert("sharding_rule_registration", &function, item);
            }
            Err(reason) => patch
                .note(format!("{name} gets no sharding rule: {reason}; `shards` can state one")),
        }
    }
    Ok(())
}

fn check_shards(export: &Export, entry: &Composite) -> Result<()> {
    for shard in &entry.shards {
        let place =
            || format!("{}: the shard {} of {}", export.spec.path, shard.text, entry.name.value);
        let mut is_tested = false;
        for run in entry.examples(&export.spec.runs) {
            let holds = shard.holds(&export.model.ops, &entry.op, run);
            let holds =
                holds.map_err(|it| anyhow!("{} fails on {}: {}", place(), run.name, it.message))?;
            ensure!(holds != Some(false), "{} changes the values of {}", place(), run.name);
            is_tested |= holds.is_some();
        }
        ensure!(is_tested, "{} needs a case whose sizes along those axes are even", place());
    }
    Ok(())
}

fn stated(source: &Source, entry: &Composite) -> Result<String> {
    let mut printer = source.printer("op->getContext()", "return nullptr;");
    let given = read_flags_of_custom_call(&mut printer, &entry.op.signature).map(|flags| {
        let flags = Term::braces("", flags.iter().map(Term::from).collect());
        printer.declare("llvm::SmallVector<bool>", "is_given", &Code::atom(flags, Ty::Opaque))
    });
    let shards = entry.shards.iter().map(|shard| {
        let axis = |it: &Option<i64>| it.map_or("std::nullopt".into(), |it| it.to_string());
        let mut operands = format!("{{{}}}", ir::join(shard.operands.iter().map(axis), ", "));
        if let Some(given) = &given {
            operands = format!("getAxesOfGiven({operands}, {given})");
        }
        format!("{{{operands}, {{{}}}}}", ir::join(&shard.results, ", "))
    });
    let shards = format!("{{{}}}", ir::join(shards, ", "));
    printer.returns(Term::call("getSplitShardingRule", terms!["op", shards]));
    Ok(printer.finish()?.text)
}

fn derived(model: &Model, source: &Source, entry: &Composite) -> Result<String> {
    keeps_axes(model, entry)?;
    let (op, target) = (&entry.op, Axes(source));
    let formula = op.formula.routine().context("it has no formula")?;
    let mut printer = source.printer_for(&target, "op->getContext()", "return nullptr;");
    printer.start_building("builder", "op->getLoc()");
    read_custom_call(source, &mut printer, &op.signature);
    printer.inferring(|printer| {
        steps_of_pattern(printer, formula, "");
        printer.value(&formula.value)
    });
    printer.returns(Term::call("getAxiswiseShardingRule", terms!["op", "wholeAxes"]));
    Ok(format!("llvm::SmallVector<int64_t> wholeAxes;\n{}", printer.finish()?.text))
}

fn is_shape(expr: &Expr) -> bool {
    matches!(&expr.kind, Kind::Builtin(it, given) if it.name == "shape" && given[0].ty == Ty::Tensor)
}

fn keeps_axes(model: &Model, entry: &Composite) -> Result<()> {
    let (mut moving, mut whole_shapes) = (None, 0);
    for op in model.reached(&entry.op) {
        let formula = op.formula.routine().context("it calls an op that has no formula")?;
        for expr in formula.exprs() {
            expr.walk(&mut |expr| match &expr.kind {
                Kind::Field(Field::Fact(_, Fact::Shape)) => whole_shapes += 1,
                _ if is_shape(expr) => whole_shapes += 1,
                Kind::Builtin(it, given) if it.name == "@at" && is_shape(&given[0]) => {
                    whole_shapes -= 1
                }
                Kind::Builtin(it, _) if it.returns == Ty::Tensor => {
                    let is_elementwise = ["cast", "require"].contains(&it.name)
                        || it.parameters.iter().all(|it| it.takes_scalar);
                    if !is_elementwise && !ALONG_AXES.contains(&it.name) {
                        moving = Some(it.name);
                    }
                }
                _ => {}
            });
        }
    }
    ensure!(moving.is_none(), "its formula uses `{}`", moving.unwrap_or_default());
    ensure!(whole_shapes == 0, "its formula reads a whole shape");
    Ok(())
}

/// Adds to `wholeAxes` wherever the formula needs an axis whole.
struct Axes<'a>(&'a Source<'a>);

impl Target for Axes<'_> {
    fn enumeration(&self, definition: &Enum) -> Option<String> {
        self.0.enumeration(definition)
    }

    fn case(&self, definition: &Enum, case: &str) -> Option<String> {
        self.0.case(definition, case)
    }

    fn observe(
        &self,
        printer: &mut Printer,
        builtin: &Builtin,
        written: &[Expr],
        values: &[Value],
    ) {
        let (shape, axes) = match builtin.name {
            "@at" if is_shape(&written[0]) => (values[0].clone(), &values[1]),
            name if ALONG_AXES.contains(&name) => {
                let first = match name {
                    "concat" => printer.entry(&values[0], &Code::int(0)),
                    _ => values[0].clone(),
                };
                (printer.tensor(&first).shape, &values[1 + usize::from(name == "take")])
            }
            _ => return,
        };
        let rank = printer.length(&shape);
        let axes = match axes {
            Value::Code(one) if one.ty == Ty::Int => Value::ints([one.clone()]),
            list => list.clone(),
        };
        let kept = Term::call("keepWhole", terms!["wholeAxes", axes.key(), &rank]);
        printer.once(kept.clone(), |printer| {
            printer.runs(kept);
            Value::Unset
        });
        if builtin.name == "take" {
            // An index that is shorter on another axis does not broadcast.
            let index = printer.tensor(&values[1]).shape;
            printer.runs(Term::call(
                "keepUnequalWhole",
                terms!["wholeAxes", shape.key(), index.key()],
            ));
        }
    }
}
