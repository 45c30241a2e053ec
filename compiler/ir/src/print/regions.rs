//! Prints regions, their blocks, and the branches between those.

use super::{Printer, ValueName};
use crate::{CONDITIONAL_BRANCH, Operation, Region, Value};

impl<'a> Printer<'a> {
    pub(super) fn region(&mut self, region: &'a Region, with_label: bool, depth: usize) {
        if region.later_blocks.is_empty() || self.has_named_blocks {
            return self.blocks(region, with_label, depth);
        }
        // A block may use what a later one defines, so a first printing only gives the names.
        let (start, next) = (self.out.len(), self.next);
        self.has_named_blocks = true;
        self.blocks(region, with_label, depth);
        self.out.truncate(start);
        self.dictionary_texts.clear();
        self.next = next;
        self.blocks(region, with_label, depth);
        self.has_named_blocks = false;
    }

    fn blocks(&mut self, region: &'a Region, with_label: bool, depth: usize) {
        self.out += "{\n";
        for (position, (arguments, operations)) in region.blocks().enumerate() {
            if with_label || position > 0 {
                self.indent(depth);
                self.numbered("^bb", position as u32);
                if !arguments.is_empty() {
                    self.out.push('(');
                    let argument =
                        if position == 0 { Self::argument } else { Self::later_argument };
                    self.separated(arguments.iter().copied(), argument);
                    self.out.push(')');
                }
                self.out += ":\n";
            }
            operations.iter().for_each(|op| self.operation(op, depth + 1));
        }
        self.indent(depth);
        self.out.push('}');
    }

    /// As in MLIR, these are numbered among the results.
    fn later_argument(&mut self, argument: Value) {
        self.names[argument.0 as usize] = ValueName::Result(self.next.1);
        self.next.1 += 1;
        self.value(argument);
        self.out += ": ";
        self.ty(&self.module.values[argument]);
    }

    pub(super) fn successors(&mut self, op: &Operation) {
        if !op.successors.is_empty() {
            self.out.push('[');
            self.separated(&op.successors, |printer, &block| printer.numbered("^bb", block));
            self.out.push(']');
        }
    }

    /// Prints `op` if it is one of `cf`'s branches.
    pub(super) fn branch(&mut self, op: &'a Operation) -> bool {
        let is_conditional = op.is(CONDITIONAL_BRANCH);
        let is_plain =
            op.attributes.is_empty() && op.properties.iter().count() == is_conditional.into();
        let Some(passed) = op.successor_operands().filter(|_| is_plain) else { return false };
        self.put(format_args!("{} ", op.name));
        if is_conditional {
            self.value(op.operands[0]);
            self.out += ", ";
        }
        self.separated(op.successors.iter().zip(passed), |printer, (&block, passed)| {
            printer.numbered("^bb", block);
            if !passed.is_empty() {
                printer.out.push('(');
                printer.values(passed);
                printer.out += " : ";
                printer.value_types(passed);
                printer.out.push(')');
            }
        });
        true
    }
}
