//! New ops that change their operands.

use super::build::placeholder;
use super::printer::Scope;
use super::{Code, Printer, Said, Tensor, Value};
use crate::terms;
use formula::Ty;
use model::Op;

impl Printer<'_> {
    /// With a copy for each operand that the op would change, and must not.
    pub(super) fn with_copies(&mut self, op: &Op, arguments: &[Value]) -> Vec<Value> {
        let mut arguments = arguments.to_vec();
        for at in op.signature.in_place() {
            let (is_there, held) = arguments[at].presence();
            if is_there.as_bool() == Some(false) || self.target.may_overwrite(&held.key()) {
                continue;
            }
            let (tensor, held) = (self.tensor(held), held.clone());
            let absent = |_: &mut Self| Code::atom("Value()", Ty::Tensor).into();
            let copy = self.branch(&is_there, |printer| printer.copy(&held).into(), absent);
            let copy = Tensor { value: Some(self.code(&copy)), fill: None, ..tensor }.into();
            arguments[at] = match &arguments[at] {
                Value::Maybe(..) => Value::Maybe(is_there, Box::new(copy)),
                _ => copy,
            };
        }
        arguments
    }

    /// Not by `declare`, which would give two copies of a tensor one variable.
    fn copy(&mut self, tensor: &Value) -> Code {
        let given = terms![self.site.0, &self.site.1.clone(), &self.code(tensor)];
        let (copy, (variable, own)) =
            (Code::call("buildCopy", given, Ty::Tensor), self.fresh("copy"));
        self.sets(variable, own.declared("Value").set_to(&copy));
        copy.spelled(own)
    }

    /// Writes the loop of a fold if each round only changes `start` in place, and tells whether so.
    pub(super) fn fold_in_place(
        &mut self,
        list: &Value,
        name: &str,
        start: &Value,
        body: &mut dyn FnMut(&mut Self, Value, Value) -> Value,
    ) -> bool {
        let is_held = matches!(start, Value::Tensor(it) if it.value.is_some());
        let mut is_kept = self.builds && is_held && self.target.may_overwrite(&start.key());
        if is_kept {
            self.within(&mut Scope::default(), |printer| {
                printer.for_each(list, name, &mut |printer, item| {
                    is_kept &= body(printer, start.clone(), item).key() == start.key();
                });
            });
        }
        if is_kept {
            self.for_each(list, name, &mut |printer, item| {
                drop(body(printer, start.clone(), item))
            });
        }
        is_kept
    }

    pub(super) fn write_in_place(&mut self, op: &Op, created: Code) {
        if !self.target.may_lose_write(op) {
            return self.runs(created.term);
        }
        let created = self.declare("auto", &format!("{}_op", op.signature.name), &created);
        let is_lost = Code::call("convertsWrittenOperand", [&created], Ty::Bool);
        let reason = "the kernel takes an operand that it changes only in another dtype or layout";
        self.require(&is_lost.not(), &[Said::Text(reason)]);
    }

    /// The outputs of an op that works in place.
    pub(super) fn changed_operands(
        &mut self,
        op: &Op,
        arguments: &[Value],
        is_last: bool,
    ) -> Vec<Value> {
        let changed = op.signature.in_place().into_iter().map(|index| arguments[index].presence());
        let output = |(at, (is_there, held)): (usize, (Code, &Value))| {
            let absent = |printer: &mut Self| {
                let types = printer.as_types(arguments);
                let outputs = printer.inferring(|printer| printer.inline(op, &types));
                let inferred = printer.tensor(&outputs.outputs()[at]);
                printer.code(&placeholder(&inferred)).into()
            };
            if is_last || is_there.as_bool() == Some(true) {
                return held.clone();
            }
            let value = self.branch(&is_there, |printer| printer.code(held).into(), absent);
            let value = self.code(&value);
            self.typed(&value, "changed").into()
        };
        changed.enumerate().map(output).collect()
    }
}
