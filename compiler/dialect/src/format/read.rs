//! Reads an op by its format.

use super::{Element, Part, Typed, is_blank};
use crate::build::set_segments;
use crate::graph::{OPERAND_SEGMENTS, RESULT_SEGMENTS};
use crate::queries::groups;
use crate::{AttrKind, Constraint, Ir, OpDef, Port, Registry, Trait};
use ir::{Arity, Attribute, Operation, Reader, Region, Result, Type, Value, error};

type Use = (Value, usize);

struct Parts<'o> {
    registry: &'o Registry,
    def: &'o OpDef,
    op: &'o mut Operation,
    operands: Vec<Vec<Use>>,
    successors: Vec<Vec<u32>>,
    /// The types that are written, and for which of the op's ports.
    types: Vec<(Typed, Vec<Type>)>,
}

/// Gives the op's result types.
pub(crate) fn read(
    registry: &Registry,
    def: &OpDef,
    format: &[Element],
    op: &mut Operation,
    reader: &mut Reader,
) -> Result<Vec<Type>> {
    let start = reader.offset_behind(&def.name);
    op.regions = def.regions.iter().map(|_| Region::default()).collect();
    let operands = vec![Vec::new(); def.operands.len()];
    let successors = vec![Vec::new(); def.successors.len()];
    let mut parts = Parts { registry, def, op, operands, successors, types: Vec::new() };
    format.iter().try_for_each(|element| parts.element(element, reader))?;
    parts.finish(reader).or_else(|error| match error.position {
        Some(_) => Err(error),
        None => reader.fail_at(start, format!("'{}' op {}", def.name, error.message)),
    })
}

/// Items with commas between them: at least one if `is_next`, and at most one unless `are_many`.
fn list<T>(
    reader: &mut Reader,
    is_next: bool,
    are_many: bool,
    item: impl Fn(&mut Reader) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    while if items.is_empty() { is_next } else { are_many && reader.eat(",") } {
        items.push(item(reader)?);
    }
    Ok(items)
}

fn uses(reader: &mut Reader, arity: Arity) -> Result<Vec<Use>> {
    let is_next = arity == Arity::One || reader.ahead().starts_with('%');
    list(reader, is_next, arity == Arity::Variadic, |reader| reader.value())
}

fn symbol_name(reader: &mut Reader) -> Result<Attribute> {
    let start = reader.offset();
    match reader.attribute() {
        Ok(Attribute::Symbol(name)) => Ok(Attribute::String(name)),
        _ => reader.fail_at(start, "expected a name that starts with `@`"),
    }
}

fn starts_type(reader: &mut Reader) -> bool {
    let ahead = reader.ahead();
    ahead.starts_with(['!', '(']) || Reader::start(ahead, |reader| reader.ty()).is_ok()
}

fn starts_attribute(kind: &AttrKind, reader: &mut Reader) -> bool {
    let ahead = reader.ahead();
    match kind {
        AttrKind::String => ahead.starts_with('"'),
        AttrKind::Type(_) => starts_type(reader),
        AttrKind::Other(Constraint::Exact(_) | Constraint::Symbol(..)) => ahead.starts_with('#'),
        _ => {
            let value = Reader::start(ahead, |reader| kind.read(reader, false));
            value.is_ok_and(|value| kind.decode(Some(&value)).is_some())
        }
    }
}

fn starts_with(literal: &str, reader: &mut Reader) -> bool {
    Reader::start(reader.ahead(), |it| Ok(it.eat(literal))).unwrap_or_default()
}

impl Parts<'_> {
    /// Takes the value in full too, as MLIR does.
    fn stripped(&self, element: &Element, reader: &mut Reader) -> Result<Attribute> {
        let (start, symbol) =
            (reader.offset(), element.symbol(self.def).and_then(|it| self.registry.symbol(it)));
        match symbol.filter(|_| !reader.ahead().starts_with(['#', '!'])) {
            Some(symbol) => self.registry.read_stripped(symbol, start, reader),
            None => reader.attribute(),
        }
    }

    fn stripped_type(&self, element: &Element, reader: &mut Reader) -> Result<Type> {
        let start = reader.offset();
        match self.stripped(element, reader)? {
            Attribute::Type(ty) => Ok(ty),
            _ => reader.fail_at(start, "expected a type"),
        }
    }

    fn custom(&mut self, name: &str, arguments: &[Element], reader: &mut Reader) -> Result<()> {
        let start = reader.offset();
        let directive = self
            .registry
            .directive(self.def.dialect(), name)
            .or_else(|it| reader.fail_at(start, it.message))?;
        let mut parts = (directive.read)(reader)?.into_iter();
        for argument in arguments {
            match (argument, parts.next()) {
                (Element::Operand(index), Some(Part::Values(values))) => {
                    self.operands[*index] = values
                }
                (Element::Types(typed), Some(Part::Types(types))) => {
                    self.types.push((*typed, types))
                }
                (Element::Attr(index), Some(Part::Attribute(value))) => {
                    value
                        .into_iter()
                        .for_each(|it| self.op.properties.set(&*self.def.attrs[*index].name, it));
                }
                _ => {
                    return reader.fail_at(
                        start,
                        format!("custom<{name}> does not give a part for each of its arguments"),
                    );
                }
            }
        }
        Ok(())
    }

    fn clauses(&mut self, clauses: &[Vec<Element>], reader: &mut Reader) -> Result<()> {
        let mut seen = vec![false; clauses.len()];
        loop {
            let is_next = |it: &Vec<_>| matches!(&it[0], Element::Literal(keyword) if starts_with(keyword, reader));
            let Some(at) = clauses.iter().position(is_next) else { return Ok(()) };
            if std::mem::replace(&mut seen[at], true) {
                let start = reader.offset();
                return reader.fail_at(start, "this clause can appear at most once");
            }
            clauses[at].iter().try_for_each(|element| self.element(element, reader))?;
        }
    }

    fn starts_group(&self, elements: &[Element], reader: &mut Reader) -> bool {
        match elements.iter().find(|it| !matches!(it, Element::Literal(text) if is_blank(text))) {
            Some(Element::Literal(text)) => starts_with(text, reader),
            Some(Element::Operand(_)) => reader.ahead().starts_with('%'),
            Some(Element::Region(_)) => reader.ahead().starts_with('{'),
            Some(Element::Attr(index)) => starts_attribute(&self.def.attrs[*index].kind, reader),
            Some(Element::Stripped(inner)) => {
                Reader::start(reader.ahead(), |it| self.stripped(inner, it)).is_ok()
            }
            _ => false,
        }
    }

    fn element(&mut self, element: &Element, reader: &mut Reader) -> Result<()> {
        let def = self.def;
        match element {
            Element::Literal(text) if is_blank(text) => {}
            Element::Literal(text) => reader.expect(text)?,
            Element::Operand(index) => {
                self.operands[*index] = uses(reader, def.operands[*index].arity)?;
            }
            Element::Operands => {
                let (start, all) = (reader.offset(), uses(reader, Arity::Variadic)?);
                let split = groups(&def.operands, &all, None, "operand");
                let split = split.or_else(|error| reader.fail_at(start, error.message))?;
                self.operands = split.into_iter().map(<[_]>::to_vec).collect();
            }
            Element::Attr(index) => {
                let attr = &def.attrs[*index];
                let value = match attr.kind {
                    AttrKind::Unit => Attribute::Unit,
                    _ if def.is_symbol_name(attr) => symbol_name(reader)?,
                    _ => attr.kind.read(reader, false)?,
                };
                self.op.properties.set(&*attr.name, value);
            }
            Element::Region(index) => self.op.regions[*index] = reader.region()?,
            Element::Regions => {
                for index in 0..def.regions.len() {
                    reader.expect(if index == 0 { "" } else { "," })?;
                    self.op.regions[index] = reader.region()?;
                }
            }
            Element::Successor(index) => {
                let are_many = def.successors[*index].is_variadic;
                let is_next = !are_many || reader.ahead().starts_with('^');
                self.successors[*index] = list(reader, is_next, are_many, |it| it.successor())?;
            }
            Element::Successors => {
                self.successors[0] = list(reader, true, true, |it| it.successor())?
            }
            Element::Stripped(inner) if let Element::Attr(index) = **inner => {
                let value = self.stripped(inner, reader)?;
                self.op.properties.set(&*def.attrs[index].name, value);
            }
            Element::Stripped(inner) => {
                let Element::Types(typed) = **inner else { return Ok(()) };
                let are_many = def
                    .ports()
                    .nth(typed.ports(def).start)
                    .is_some_and(|it| it.arity == Arity::Variadic);
                let types =
                    list(reader, true, are_many, |reader| self.stripped_type(inner, reader))?;
                self.types.push((typed, types));
            }
            Element::Custom(name, arguments) => self.custom(name, arguments, reader)?,
            Element::Clauses(clauses) => self.clauses(clauses, reader)?,
            Element::AttrDict { has_keyword } => {
                if !has_keyword || reader.eat("attributes") {
                    self.op.attributes = reader.optional_dictionary()?;
                }
            }
            Element::Types(typed) => {
                let arity = match *typed {
                    Typed::Operand(index) => def.operands[index].arity,
                    Typed::Result(index) => def.results[index].arity,
                    Typed::Operands | Typed::Results => Arity::Variadic,
                };
                // As in ODS, a list of types is never empty.
                let is_next = arity != Arity::Optional || starts_type(reader);
                let types = list(reader, is_next, arity == Arity::Variadic, |reader| reader.ty())?;
                self.types.push((*typed, types));
            }
            Element::Functional(of_inputs, of_outputs) => {
                let start = reader.offset();
                let Type::Function { inputs, results } = reader.ty()? else {
                    return reader.fail_at(start, "expected a function type");
                };
                self.types.extend([(*of_inputs, inputs.to_vec()), (*of_outputs, results.to_vec())]);
            }
            Element::Optional { elements, otherwise, .. } => {
                let chosen = if self.starts_group(elements, reader) { elements } else { otherwise };
                chosen.iter().try_for_each(|element| self.element(element, reader))?;
            }
        }
        Ok(())
    }

    fn finish(self, reader: &mut Reader) -> Result<Vec<Type>> {
        let Self { registry, def, op, operands, successors, types } = self;
        op.successors = successors.concat();
        def.implicit_terminator().into_iter().for_each(|name| end_regions_with(name, op, registry));
        op.operands = operands.iter().flatten().map(|&(value, _)| value).collect();
        // The format has told how many values each port has.
        [OPERAND_SEGMENTS, RESULT_SEGMENTS]
            .iter()
            .for_each(|name| drop(op.attributes.remove(name)));
        set_segments(op, OPERAND_SEGMENTS, &def.operands, &operands);
        let mut written: Vec<Option<Vec<Type>>> = vec![None; def.results.len()];
        for (typed, types) in types {
            match typed {
                Typed::Operand(index) => drop(reader.typed(&operands[index], &types)?),
                Typed::Operands => drop(reader.typed(&operands.concat(), &types)?),
                Typed::Result(index) => written[index] = Some(types),
                Typed::Results => {
                    let split = groups(&def.results, &types, None, "result")?;
                    written = split.into_iter().map(|types| Some(types.to_vec())).collect();
                }
            }
        }
        if let Some(infer) = def.infer.as_ref().filter(|_| written.iter().all(Option::is_none)) {
            let (ir, mut copy) =
                (Ir::empty(registry), Operation::new(op.name.clone(), Vec::new(), Vec::new()));
            (copy.properties, copy.attributes) = (op.properties.clone(), op.attributes.clone());
            let mut graph = ir.graph.borrow_mut();
            copy.operands =
                op.operands.iter().map(|&it| graph.new_value(reader.type_of(it).clone())).collect();
            let copy = graph.add(copy, registry);
            drop(graph);
            return infer(&ir, copy);
        }
        let of_operands = operands.iter().map(|uses| Some(reader.type_of(uses.first()?.0).clone()));
        let of_results = written.iter().map(|types| types.as_ref()?.first().cloned());
        let known: Vec<_> = def.ports().zip(of_operands.chain(of_results)).collect();
        let results = def.results.iter().zip(&written).map(|(port, written)| match written {
            Some(types) => Ok(types.clone()),
            None if port.arity != Arity::One => Ok(Vec::new()),
            None => implied_type(port, &known, registry).map(|ty| vec![ty]),
        });
        let results = results.collect::<Result<Vec<_>>>()?;
        set_segments(op, RESULT_SEGMENTS, &def.results, &results);
        Ok(results.concat())
    }
}

fn end_regions_with(terminator: &str, op: &mut Operation, registry: &Registry) {
    for region in &mut op.regions {
        let last = region.operations.last().and_then(|it| registry.op(&it.name));
        if !last.is_some_and(|it| it.has(&Trait::Terminator)) {
            region.operations.push(Operation::new(terminator, Vec::new(), Vec::new()));
        }
    }
}

fn implied_type(port: &Port, known: &[(&Port, Option<Type>)], registry: &Registry) -> Result<Type> {
    let exact = |port: &Port| match &port.constraint {
        Constraint::Exact(text) => Ir::empty(registry).ty(text).ok(),
        _ => None,
    };
    let mut tied = known.iter().filter(|(other, _)| port.follows(other));
    exact(port)
        .or_else(|| tied.find_map(|(other, ty)| ty.clone().or_else(|| exact(other))))
        .ok_or_else(|| error!("does not tell the type of '{}'", port.name))
}
