//! Writes a valid op by its format, with the spacing that ODS gives it.

use super::{Element, Typed};
use crate::graph::{OPERAND_SEGMENTS, RESULT_SEGMENTS};
use crate::{AttrKind, OpDef};
use ir::{Arity, Attribute, Operation, Type, Value, Writer};

struct Line<'o, 'w, 'p, 'a> {
    def: &'o OpDef,
    format: &'o [Element],
    op: &'a Operation,
    /// The values of each operand, and then of each result.
    groups: Vec<&'a [Value]>,
    writer: &'w mut Writer<'p, 'a>,
    wants_space: bool,
    follows_punctuation: bool,
}

pub(crate) fn write<'a>(
    def: &OpDef,
    format: &[Element],
    op: &'a Operation,
    writer: &mut Writer<'_, 'a>,
) -> bool {
    let (Ok(operands), Ok(results)) = (def.operand_groups(op, |_| true), def.result_groups(op))
    else {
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
        Line { def, format, op, groups, writer, wants_space: true, follows_punctuation: false };
    if !format.iter().all(|element| line.reads_back(element)) {
        return false;
    }
    line.writer.put(&op.name);
    format.iter().for_each(|element| line.element(element));
    true
}

impl Line<'_, '_, '_, '_> {
    fn space(&mut self) {
        if self.wants_space || !self.follows_punctuation {
            self.writer.put(' ');
        }
        (self.wants_space, self.follows_punctuation) = (true, false);
    }

    fn literal(&mut self, text: &str) {
        if text.trim().is_empty() {
            self.writer.put(text);
            (self.wants_space, self.follows_punctuation) = (false, true);
            return;
        }
        let is_one_of = |chars: &str| text.len() == 1 && chars.contains(text);
        let is_tight = is_one_of(if self.follows_punctuation { ">)}]," } else { "<>(){}[]," });
        if self.wants_space && !is_tight {
            self.writer.put(' ');
        }
        self.writer.put(text);
        self.wants_space = !is_one_of("<({[");
        self.follows_punctuation = !text.starts_with(|it: char| it == '_' || it.is_alphabetic());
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
            Element::Optional { elements, anchor } if self.is_there(&elements[*anchor]) => {
                elements.iter().all(|it| self.reads_back(it))
            }
            _ => true,
        }
    }

    fn element(&mut self, element: &Element) {
        let op = self.op;
        match element {
            Element::Literal(text) => self.literal(text),
            Element::Optional { elements, anchor } if self.is_there(&elements[*anchor]) => {
                elements.iter().for_each(|element| self.element(element));
            }
            Element::Operand(_) | Element::Operands | Element::Types(_)
                if !self.is_there(element) =>
            {
                (self.wants_space, self.follows_punctuation) = (true, false);
            }
            Element::Optional { .. } => {}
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
                        None => self.writer.put(attr.kind.text(value)),
                    }
                }
            }
            Element::Region(index) => {
                self.space();
                self.writer.region(&op.regions[*index]);
            }
            Element::Regions => {
                for (index, region) in op.regions.iter().enumerate() {
                    self.writer.put(if index == 0 { " " } else { ", " });
                    self.writer.region(region);
                }
            }
            Element::Functional(inputs, outputs) => {
                self.space();
                let [inputs, results] = [inputs, outputs].map(|typed| {
                    let values = self.values_of(*typed).into_iter();
                    values.map(|value| self.writer.type_of(value).clone()).collect()
                });
                self.writer.put(Type::Function { inputs, results });
            }
            Element::AttrDict { has_keyword } => self.attr_dict(*has_keyword),
        }
    }

    fn attr_dict(&mut self, has_keyword: bool) {
        let mut rest = self.op.attributes.clone();
        let leaves = || self.format.iter().flat_map(Element::leaves);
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
        self.follows_punctuation = false;
    }
}
