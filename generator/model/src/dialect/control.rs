//! Reads where an op passes control: to other blocks, and between its regions.

use super::attrs::member_name;
use super::op::{Draft, entries};
use crate::keys::dialect as keys;
use dialect::{Flow, SuccessorDef, Trait};
use ir::Arity;
use text::{Table, Text};

/// The op itself, as a place in `flow`.
const OP: &str = "op";

impl Draft<'_> {
    /// The variadic operand that `operands` names, if the table has that key.
    fn passed(&self, table: Table) -> Option<String> {
        let text = table.text("operands").filter(|_| self.is_whole)?;
        let lists =
            || self.def.operands.iter().filter(|it| it.arity == Arity::Variadic).map(|it| &it.name);
        let found = lists().find(|it| **it == text.value).cloned();
        found.or_else(|| {
            table.diagnostics.unknown(text.span, "variadic operand", &text.value, lists())
        })
    }

    pub fn add_successors(&mut self) {
        let nodes = entries(self.table, "successors");
        for (position, node) in nodes.iter().enumerate() {
            let successor = node.table(keys::SUCCESSOR, self.site.diagnostics).and_then(|table| {
                let (is_variadic, operands) = (table.flag("variadic"), self.passed(table));
                if is_variadic && position + 1 < nodes.len() {
                    table.diagnostics.error(node.span, "only the last successor can be variadic");
                }
                member_name(table)
                    .map(|(name, span)| (SuccessorDef { name, is_variadic, operands }, span))
            });
            let successor = self.note(successor, |it| &it.name);
            self.def.successors.extend(successor);
        }
        let passes_values = self.def.successors.iter().any(|it| it.operands.is_some());
        for (is_implied, implied) in
            [(!nodes.is_empty(), Trait::Terminator), (passes_values, Trait::BranchOpInterface)]
        {
            if is_implied && !self.def.has(&implied) {
                self.def.traits.push(implied);
            }
        }
    }

    fn place(&self, text: &Text) -> Option<Option<usize>> {
        let names = || self.def.regions.iter().map(|it| it.name.as_str());
        let region = names().position(|it| it == text.value).map(Some);
        let unknown =
            || self.site.diagnostics.unknown(text.span, "region", &text.value, names().chain([OP]));
        region.or((text.value == OP).then_some(None)).or_else(unknown)
    }

    pub fn add_flow(&mut self) {
        let tables = self.table.tables("flow", keys::FLOW);
        for &table in tables.iter().filter(|_| self.is_whole) {
            let from = table.required_text("from").and_then(|it| self.place(it));
            let to: Vec<_> =
                table.texts("to").into_iter().filter_map(|it| self.place(it)).collect();
            table.required("to");
            if from.flatten().is_some() {
                table.forbid(&["operands"], "from a region, whose terminator passes the values");
            }
            let operands = self.passed(table);
            self.def.flow.extend(from.map(|from| Flow { from, to, operands }));
        }
        let mut places = [None].into_iter().chain((0..self.def.regions.len()).map(Some));
        let is_complete =
            places.all(|place| self.def.flow.iter().filter(|it| it.from == place).count() == 1);
        if let Some(node) =
            self.table.get("flow").filter(|_| self.def.flow.len() == tables.len() && !is_complete)
        {
            self.site
                .diagnostics
                .error(node.span, "expected one entry from `op`, and one from each region");
        }
    }
}
