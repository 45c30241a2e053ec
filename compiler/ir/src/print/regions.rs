//! Prints regions and their blocks.

use super::Printer;
use crate::{FUNCTION, MODULE, Operation, Region};

/// The parts of a region that an op's own syntax may leave out.
#[derive(Clone, Copy)]
pub(super) struct Shown {
    pub entry_label: bool,
    pub terminator: bool,
}

impl Shown {
    pub const BODY: Self = Self { entry_label: false, terminator: true };
}

/// For each block, the blocks that branch to it.
fn predecessors(region: &Region) -> Vec<Vec<u32>> {
    let mut found = vec![Vec::new(); region.later_blocks.len() + 1];
    for (from, (_, operations)) in (0..).zip(region.blocks()) {
        for &to in operations.last().into_iter().flat_map(|last| &last.successors) {
            found.get_mut(to as usize).into_iter().for_each(|it| it.push(from));
        }
    }
    found
}

impl<'a> Printer<'a> {
    pub(super) fn region(
        &mut self,
        owner: &Operation,
        region: &'a Region,
        shown: Shown,
        depth: usize,
    ) {
        let implied = if owner.is(FUNCTION) || owner.is(MODULE) { owner.dialect() } else { "" };
        let outer = std::mem::replace(&mut self.implied_dialect, implied.to_owned());
        self.out += "{\n";
        let blocks = (0..).zip(region.blocks()).zip(predecessors(region));
        for ((position, (arguments, operations)), predecessors) in blocks {
            if shown.entry_label || position > 0 {
                self.indent(depth);
                self.label(position);
                if !arguments.is_empty() {
                    self.out.push('(');
                    self.separated(arguments.iter().copied(), Self::argument);
                    self.out.push(')');
                }
                self.out.push(':');
                match predecessors.len() {
                    0 if position == 0 => {}
                    0 => self.out += "  // no predecessors",
                    1 => self.out += "  // pred: ",
                    count => self.put(format_args!("  // {count} preds: ")),
                }
                self.separated(predecessors, Self::label);
                self.out.push('\n');
            }
            let count = operations.len().saturating_sub(usize::from(!shown.terminator));
            operations[..count].iter().for_each(|op| self.operation(op, depth + 1));
        }
        self.indent(depth);
        self.out.push('}');
        self.implied_dialect = outer;
    }

    pub(super) fn label(&mut self, block: u32) {
        self.numbered("^bb", block);
    }

    pub(super) fn successors(&mut self, op: &Operation) {
        if !op.successors.is_empty() {
            self.out.push('[');
            self.separated(op.successors.iter().copied(), Self::label);
            self.out.push(']');
        }
    }
}
