//! The part of the printer that a dialect's own syntax is written with.

use super::Printer;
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

    pub fn region(&mut self, region: &'a Region) {
        self.printer.region(region, !region.arguments.is_empty(), self.depth);
    }

    /// All of an op that is written as `func.func` is.
    pub fn function(&mut self, op: &'a Operation, body: &'a Region) {
        self.printer.function(op, body, self.depth);
    }
}
