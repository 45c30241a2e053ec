//! The body of an op's `verify()`.

use super::{Accessors, Body, Code, Failure, Helpers, Printer, Target, Tensor, Value};
use crate::say;
use anyhow::Result;
use formula::{Expr, Routine, Site, Step, Ty};
use ir::Arity;
use model::{Field, Model, Op, Signature};
use std::collections::BTreeSet;

/// The op's rules, what else can fail in its formula, and then its declared shapes against the
/// inferred ones, unless a trait has compared them. The text is empty if there is nothing to check,
/// and has no final `return`.
pub fn verifier(
    model: &Model,
    target: &dyn Target,
    helpers: &Helpers,
    op: &Op,
    has_shape_trait: bool,
) -> Result<Body> {
    // The search is slow, and most formulas leave nothing that it could take out.
    let text = |guarded| {
        write(model, target, &Helpers::default(), op, has_shape_trait, guarded)
            .ok()
            .map(|it| it.text)
    };
    let is_settled =
        op.shapes.is_empty() && text(BTreeSet::new()) == text(model.searched_steps(op));
    let guarded = if is_settled { BTreeSet::new() } else { model.search(op).guarded.clone() };
    write(model, target, helpers, op, has_shape_trait, guarded)
}

fn write(
    model: &Model,
    target: &dyn Target,
    helpers: &Helpers,
    op: &Op,
    has_shape_trait: bool,
    guarded: BTreeSet<Site>,
) -> Result<Body> {
    let failure = Failure::Diagnose("emitOpError()".to_owned());
    let mut printer = Printer::new(model, target, helpers, "getContext()", failure);
    (printer.checks, printer.guarded) = (true, Some(guarded));
    printer.itemises = true;
    printer.read_fields(&op.signature, Accessors { op: "", values: "" });
    printer.steps(&op.verify.steps);
    printer.steps(&op.verify_results.steps);
    let signature = &op.signature;
    if let Some(last) = signature.results.last().filter(|it| it.arity == Arity::Optional) {
        let (wanted, name) = (printer.wants_last_output(op), Code::string(&last.name));
        let is_there = printer.declares(signature.results.len() - 1);
        printer.require(&wanted.not().or(&is_there), &say!["needs the result ", name]);
        printer.require(&wanted.or(&is_there.not()), &say!["must not have the result ", name]);
    }
    if let Some(formula) = op.formula.routine() {
        printer.operands_broadcast = has_shape_trait;
        let outputs = printer.after_rules(op, formula);
        if has_shape_trait {
            return printer.finish();
        }
        if signature.gives_list() {
            printer.compare_list(&signature.results[0].name, &outputs);
            return printer.finish();
        }
        let results = signature.results.iter().zip(printer.results.clone());
        let changed = signature.in_place().into_iter();
        let changed: Vec<_> = changed
            .map(|at| (&signature.operands[at], printer.fields[&Field::Operand(at)].clone()))
            .collect();
        for ((port, declared), output) in results.chain(changed).zip(outputs.outputs()) {
            printer.compare_shapes(&port.name, &declared, output);
        }
    }
    printer.finish()
}

/// The same for some of an op's steps, in a function that takes the op as `op`.
pub fn some_rules(
    model: &Model,
    target: &dyn Target,
    helpers: &Helpers,
    signature: &Signature,
    steps: &[Step],
) -> Result<Body> {
    let failure = Failure::Diagnose("op.emitOpError()".to_owned());
    let mut printer = Printer::new(model, target, helpers, "op.getContext()", failure);
    printer.checks = true;
    printer.read_fields(signature, Accessors { op: "op.", values: "op." });
    printer.steps(steps);
    printer.finish()
}

impl Printer<'_> {
    /// The outputs of `formula`, once the op's rules have been written. In a verifier they have the
    /// shapes that the spec states.
    pub(super) fn after_rules(&mut self, op: &Op, formula: &Routine<Expr>) -> Value {
        let mut defined = BTreeSet::from_iter(op.verify.steps.iter().filter_map(definition));
        let mut value = |printer: &mut Self, routine: &Routine<Expr>| {
            let is_new = |step: &&Step| definition(step).is_none_or(|it| defined.insert(it));
            printer.steps(&Vec::from_iter(routine.steps.iter().filter(is_new).cloned()));
            printer.value(&routine.value)
        };
        let mut outputs = value(self, formula);
        for (index, routine) in &op.shapes {
            let each = match &mut outputs {
                Value::Tuple(items) => items,
                only => std::slice::from_mut(only),
            };
            if let Some(Value::Tensor(output)) = each.get_mut(*index)
                && self.guarded.as_ref().is_some_and(|it| it.contains(&routine.value.site))
            {
                *output = Tensor::new(value(self, routine), output.dtype.clone()).into();
            }
        }
        outputs
    }

    fn compare_list(&mut self, name: &str, inferred: &Value) {
        let (count, declared) =
            (self.length(inferred), Code::atom("getNumResults()", Ty::Int).widened());
        let message =
            say!["it has ", declared, " results, but the operands and attributes give ", count];
        self.require(&declared.equals(&count), &message);
        self.for_each(&Self::positions(&count), "i", &mut |printer, at| {
            let at = printer.code(&at);
            let declared = printer.typed(&Code::call("getResult", [&at], Ty::Tensor), "result");
            let inferred = printer.entry(inferred, &at);
            printer.compare_shapes(name, &declared.into(), &inferred);
        });
    }

    fn compare_shapes(&mut self, name: &str, declared: &Value, inferred: &Value) {
        let (is_there, declared) = declared.presence();
        let (Value::Tensor(declared), Value::Tensor(inferred)) = (declared, inferred) else {
            return;
        };
        self.when(&is_there, |printer| {
            let expected = match &inferred.shape {
                Value::Items(sizes, _) if !sizes.is_empty() => {
                    printer.stored(&inferred.shape, "shape").into()
                }
                other => other.clone(),
            };
            let port = if printer.results.len() > 1 { format!("{name}_") } else { String::new() };
            printer.name(&expected, &format!("expected_{port}shape"));
            let (shape, mut fits) = (&declared.shape, printer.equal(&declared.shape, &expected));
            if printer.are_equal(&shape.key(), &expected.key()) {
                fits = Code::bool(true);
            }
            let but = ", but the operands and attributes give ";
            printer.require(&fits, &say![[name], " has shape ", shape, [but], expected]);
        });
    }
}

fn definition(step: &Step) -> Option<Site> {
    if let Step::Let(_, value) = step { Some(value.site) } else { None }
}
