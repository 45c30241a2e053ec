//! Writes a valid op by its format, with the spacing that ODS gives it.

use super::spacing::Spacing;
use super::{Element, NEW_LINE, Part, Typed};
use crate::graph::{OPERAND_SEGMENTS, RESULT_SEGMENTS};
use crate::{AttrKind, OpDef, Registry};
use ir::{Arity, Attribute, Operation, Region, Type, Value, Writer};

struct Line<'o, 'w, 'p, 'a> {
    registry: &'o Registry,
    def: &'o OpDef,
    format: &'o [Element],
    op: &'a Operation,
    /// The values of each operand, and then of each result.
    groups: Vec<&'a [Value]>,
    writer: &'w mut Writer<'p, 'a>,
    successors: Vec<&'a [u32]>,
    spacing: Spacing,
}

pub(crate) fn write<'a>(
    registry: &Registry,
    def: &OpDef,
    format: &[Element],
    op: &'a Operation,
    writer: &mut Writer<'_, 'a>,
) -> bool {
    let (Ok(operands), Ok(results), Some(successors)) = (
        def.operand_groups(op, |_| true),
        def.result_groups(op),
        def.successor_groups(&op.successors),
    ) else {
        return false;
    };
    // In `attr-dict`, MLIR would take a native property of its own ops for a stray attribute.
    let is_declared = |name: &str| {
        def.attrs.iter().any(|it| it.name == name)
            || [OPERAND_SEGMENTS, RESULT_SEGMENTS].contains(&name)
    };
    let has_strays = def.is_upstream && !op.properties.iter().all(|(name, _)| is_declared(name));
    if op.regions.len() != def.regions.len() || has_strays {
        return false;
    }
    let groups = [operands, results].concat();
    let mut line =
        Line { registry, def, format, op, groups, writer, successors, spacing: Spacing::USUAL };
    if !format.iter().all(|element| line.reads_back(element)) {
        return false;
    }
    line.writer.op_name(op);
    format.iter().for_each(|element| line.element(element));
    true
}

impl<'a> Line<'_, '_, '_, 'a> {
    fn space(&mut self) {
        self.writer.put(self.spacing.before_value());
    }

    fn literal(&mut self, text: &str) {
        self.writer.put(self.spacing.before_literal(text));
        if text == NEW_LINE { self.writer.new_line() } else { self.writer.put(text) }
    }

    fn types_of(&self, typed: Typed) -> Vec<Type> {
        self.values_of(typed).into_iter().map(|value| self.writer.type_of(value).clone()).collect()
    }

    fn region(&mut self, region: &'a Region) {
        let is_implied = |last: &Operation| {
            Some(&*last.name) == self.def.implicit_terminator()
                && last.operands.is_empty()
                && last.attributes.is_empty()
                && last.properties.is_empty()
        };
        let with_terminator = !region.operations.last().is_some_and(is_implied);
        self.writer.region(self.op, region, with_terminator);
    }

    fn part(&self, argument: &Element) -> Part {
        match argument {
            Element::Types(typed) => Part::Types(self.types_of(*typed)),
            Element::Attr(index) => {
                Part::Attribute(self.op.attribute(&self.def.attrs[*index].name).cloned())
            }
            Element::Operand(index) => Part::Values(self.groups[*index].to_vec()),
            _ => Part::Values(Vec::new()),
        }
    }

    fn stripped(&mut self, inner: &Element) {
        let values = match self.part(inner) {
            Part::Types(types) => types.into_iter().map(Attribute::Type).collect(),
            Part::Attribute(value) => Vec::from_iter(value),
            Part::Values(_) => Vec::new(),
        };
        let symbol = inner.symbol(self.def).and_then(|it| self.registry.symbol(it));
        let text = |value| {
            symbol.and_then(|it| it.body_of(value)).map_or_else(|| value.to_string(), str::to_owned)
        };
        self.space();
        self.writer.put(ir::join(values.iter().map(text), ", "));
    }

    /// Whether a clause of an `oilist` has anything to say.
    fn has_values(&self, clause: &[Element]) -> bool {
        clause.iter().any(|it| !matches!(it, Element::Literal(_)) && self.is_there(it))
    }

    fn values_of(&self, typed: Typed) -> Vec<Value> {
        self.groups[typed.ports(self.def)].concat()
    }

    fn is_there(&self, element: &Element) -> bool {
        match element {
            Element::Operand(index) => !self.groups[*index].is_empty(),
            Element::Operands => !self.op.operands.is_empty(),
            Element::Types(typed) => !self.values_of(*typed).is_empty(),
            Element::Region(index) => !self.op.regions[*index].operations.is_empty(),
            Element::Attr(index) => {
                let attr = &self.def.attrs[*index];
                self.op.attribute(&attr.name).is_some_and(|it| Some(it) != attr.default.as_ref())
            }
            Element::Successor(index) => !self.successors[*index].is_empty(),
            Element::Stripped(inner) => self.is_there(inner),
            Element::Custom(_, arguments) => self.has_values(arguments),
            _ => true,
        }
    }

    fn reads_back(&self, element: &Element) -> bool {
        match element {
            Element::Types(typed) if !self.is_there(element) => {
                let is_one = matches!(typed, Typed::Operand(_) | Typed::Result(_));
                let port = self.def.ports().nth(typed.ports(self.def).start);
                is_one && port.is_some_and(|it| it.arity == Arity::Optional)
            }
            Element::Optional { elements, anchor, otherwise } => {
                let chosen = if self.is_there(&elements[*anchor]) { elements } else { otherwise };
                chosen.iter().all(|it| self.reads_back(it))
            }
            Element::Clauses(clauses) => clauses
                .iter()
                .filter(|it| self.has_values(it))
                .flatten()
                .all(|it| self.reads_back(it)),
            Element::Stripped(inner) => self.is_there(inner) || matches!(**inner, Element::Attr(_)),
            Element::Custom(name, _) => self.registry.directive(self.def.dialect(), name).is_ok(),
            _ => true,
        }
    }

    /// ODS settles the spacing before it knows the op, so what is left out still has a say in it.
    fn part_of_choice(&mut self, elements: &[Element], is_chosen: bool) {
        for element in elements {
            match element {
                _ if is_chosen => self.element(element),
                Element::Literal(text) => _ = self.spacing.before_literal(text),
                Element::Attr(index) if self.def.attrs[*index].kind == AttrKind::Unit => {}
                _ => _ = self.spacing.before_value(),
            }
        }
    }

    fn element(&mut self, element: &Element) {
        let op = self.op;
        match element {
            Element::Literal(text) => self.literal(text),
            Element::Optional { elements, anchor, otherwise } => {
                let is_there = self.is_there(&elements[*anchor]);
                self.part_of_choice(elements, is_there);
                self.part_of_choice(otherwise, !is_there);
            }
            Element::Clauses(clauses) => {
                clauses.iter().for_each(|it| self.part_of_choice(it, self.has_values(it)));
            }
            Element::Custom(name, arguments) => {
                let parts: Vec<_> = arguments.iter().map(|it| self.part(it)).collect();
                self.space();
                self.registry
                    .directive(self.def.dialect(), name)
                    .into_iter()
                    .for_each(|it| (it.write)(self.writer, &parts));
            }
            Element::Stripped(inner) => self.stripped(inner),
            Element::Operand(_) | Element::Operands | Element::Types(_) | Element::Successor(_)
                if !self.is_there(element) =>
            {
                self.spacing = Spacing::USUAL;
            }
            Element::Successor(index) => {
                self.space();
                self.writer.successors(self.successors[*index]);
            }
            Element::Successors => {
                self.space();
                self.writer.successors(&op.successors);
            }
            Element::Operand(index) => {
                self.space();
                self.writer.values(self.groups[*index]);
            }
            Element::Operands => {
                self.space();
                self.writer.values(&op.operands);
            }
            Element::Types(typed) => {
                self.space();
                self.writer.types(&self.values_of(*typed));
            }
            Element::Attr(index) => {
                let attr = &self.def.attrs[*index];
                if let Some(value) =
                    op.attribute(&attr.name).filter(|_| attr.kind != AttrKind::Unit)
                {
                    self.space();
                    match value.as_str().filter(|_| self.def.is_symbol_name(attr)) {
                        Some(name) => self.writer.put(Attribute::Symbol(name.into())),
                        None => self.writer.put(attr.kind.text(value, false)),
                    }
                }
            }
            Element::Region(index) => {
                self.space();
                self.region(&op.regions[*index]);
            }
            Element::Regions => {
                for (index, region) in op.regions.iter().enumerate() {
                    self.writer.put(if index == 0 { " " } else { ", " });
                    self.region(region);
                }
            }
            Element::Functional(inputs, outputs) => {
                self.space();
                let [inputs, results] = [inputs, outputs].map(|typed| self.types_of(*typed).into());
                self.writer.put(Type::Function { inputs, results });
            }
            Element::AttrDict { has_keyword } => self.attr_dict(*has_keyword),
        }
    }

    fn attr_dict(&mut self, has_keyword: bool) {
        let mut rest = self.op.attributes.clone();
        let leaves = || self.format.iter().flat_map(Element::flattened);
        for (name, value) in self.op.properties.iter() {
            let declared = self.def.attrs.iter().enumerate().find(|(_, it)| *it.name == **name);
            let is_said = declared.is_some_and(|(index, attr)| {
                attr.default.as_ref() == Some(value)
                    || leaves().any(|it| *it == Element::Attr(index))
            });
            if !is_said && ![OPERAND_SEGMENTS, RESULT_SEGMENTS].contains(&&**name) {
                rest.set(name.clone(), value.clone());
            }
        }
        if !rest.is_empty() {
            self.writer
                .put(format_args!(" {}{rest}", if has_keyword { "attributes " } else { "" }));
        }
        self.spacing.after_dictionary();
    }
}
