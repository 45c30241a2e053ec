//! The part of the printer that a dialect's own syntax is written with.

use super::{Printer, Shown};
use crate::{Operation, Region, Type, Value};
use std::fmt::Display;

pub struct Writer<'p, 'a> {
    pub(super) printer: &'p mut Printer<'a>,
    pub(super) depth: usize,
}

impl<'a> Writer<'_, 'a> {
    pub fn put(&mut self, text: impl Display) {
        self.printer.put(text);
    }

    pub fn values(&mut self, values: &[Value]) {
        self.printer.values(values);
    }

    pub fn types(&mut self, values: &[Value]) {
        self.printer.value_types(values);
    }

    pub fn type_of(&self, value: Value) -> &Type {
        &self.printer.module.values[value]
    }

    pub fn op_name(&mut self, op: &Operation) {
        self.printer.op_name(op);
    }

    /// Goes on below, at the op's own indentation.
    pub fn new_line(&mut self) {
        self.put('\n');
        self.printer.indent(self.depth);
    }

    pub fn successors(&mut self, blocks: &[u32]) {
        self.printer.separated(blocks.iter().copied(), Printer::label);
    }

    pub fn region(&mut self, owner: &Operation, region: &'a Region, with_terminator: bool) {
        let shown =
            Shown { entry_label: !region.arguments.is_empty(), terminator: with_terminator };
        self.printer.region(owner, region, shown, self.depth);
    }

    /// All of an op that is written as `func.func` is.
    pub fn function(&mut self, op: &'a Operation, body: &'a Region) {
        self.printer.function(op, body, self.depth);
    }
}
