//! The custom syntax of `scf`, which no declarative format can say.

use super::Printer;
use super::regions::Shown;
use crate::{Operation, Region, Type, Value};

fn is_bare(op: &Operation) -> bool {
    op.is("scf.yield") && op.operands.is_empty() && op.attributes.is_empty()
}

impl<'a> Printer<'a> {
    /// Prints `op` if it is a loop or a conditional that has the parts of one.
    pub(super) fn structured(&mut self, op: &'a Operation, depth: usize) -> bool {
        match (&*op.name, &op.operands[..], &op.regions[..]) {
            ("scf.for", [from, to, step, starts @ ..], [body])
                if body.arguments.len() == starts.len() + 1 =>
            {
                let is_unsigned = op.attribute("unsignedCmp").is_some();
                self.out += if is_unsigned { "scf.for unsigned " } else { "scf.for " };
                for (value, after) in
                    [(body.arguments[0], " = "), (*from, " to "), (*to, " step "), (*step, "")]
                {
                    self.value(value);
                    self.out += after;
                }
                self.assignments(" iter_args", &body.arguments[1..], starts);
                self.yielded(op);
                let counter = &self.module.values[*from];
                if *counter != Type::Other("index".into()) {
                    self.put(format_args!("  : {counter}"));
                }
                self.yielding_region(op, body, depth);
            }
            ("scf.if", [condition], [then, otherwise]) => {
                self.out += "scf.if ";
                self.value(*condition);
                self.yielded(op);
                self.yielding_region(op, then, depth);
                if !otherwise.operations.is_empty() {
                    self.out += " else";
                    self.yielding_region(op, otherwise, depth);
                }
            }
            ("scf.while", starts, [before, after]) if before.arguments.len() == starts.len() => {
                self.out += "scf.while";
                self.assignments(" ", &before.arguments, starts);
                self.signature(op);
                self.out.push(' ');
                self.region(op, before, Shown::BODY, depth);
                self.out += " do ";
                self.region(
                    op,
                    after,
                    Shown { entry_label: !after.arguments.is_empty(), ..Shown::BODY },
                    depth,
                );
                self.keyword_attributes(op);
                return true;
            }
            _ => return false,
        }
        self.discardable_attributes(op);
        true
    }

    /// `(%a = %x, %b = %y)`
    fn assignments(&mut self, before: &str, arguments: &[Value], starts: &[Value]) {
        if !starts.is_empty() {
            self.put(format_args!("{before}("));
            self.separated(arguments.iter().zip(starts), |printer, (&argument, &start)| {
                printer.value(argument);
                printer.out += " = ";
                printer.value(start);
            });
            self.out.push(')');
        }
    }

    fn yielded(&mut self, op: &Operation) {
        if !op.results.is_empty() {
            self.out += " -> (";
            self.value_types(&op.results);
            self.out.push(')');
        }
    }

    fn yielding_region(&mut self, op: &Operation, region: &'a Region, depth: usize) {
        let terminator = !region.operations.last().is_some_and(is_bare);
        self.out.push(' ');
        self.region(op, region, Shown { terminator, ..Shown::BODY }, depth);
    }
}
