//! Reads an op by its format.

use super::{Element, Typed};
use crate::build::set_segments;
use crate::graph::{OPERAND_SEGMENTS, RESULT_SEGMENTS};
use crate::queries::groups;
use crate::{AttrKind, Constraint, Ir, OpDef, Port, Registry};
use ir::{Arity, Attribute, Operation, Reader, Region, Result, Type, Value, error};

type Use = (Value, usize);

struct Parts<'o> {
    def: &'o OpDef,
    op: &'o mut Operation,
    operands: Vec<Vec<Use>>,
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
    let mut parts = Parts { def, op, operands, types: Vec::new() };
    format.iter().try_for_each(|element| parts.element(element, reader))?;
    parts.finish(registry, reader).or_else(|error| match error.position {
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
            let value = Reader::start(ahead, |reader| kind.read(reader));
            value.is_ok_and(|value| kind.decode(Some(&value)).is_some())
        }
    }
}

impl Parts<'_> {
    fn element(&mut self, element: &Element, reader: &mut Reader) -> Result<()> {
        let def = self.def;
        match element {
            Element::Literal(text) if text.trim().is_empty() => {}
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
                    _ => attr.kind.read(reader)?,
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
            Element::Optional { elements, .. } => {
                let is_there = match &elements[0] {
                    Element::Literal(text) => {
                        Reader::start(reader.ahead(), |it| Ok(it.eat(text))).unwrap_or_default()
                    }
                    Element::Operand(_) => reader.ahead().starts_with('%'),
                    Element::Region(_) => reader.ahead().starts_with('{'),
                    Element::Attr(index) => starts_attribute(&def.attrs[*index].kind, reader),
                    _ => false,
                };
                if is_there {
                    elements.iter().try_for_each(|element| self.element(element, reader))?;
                }
            }
        }
        Ok(())
    }

    fn finish(self, registry: &Registry, reader: &mut Reader) -> Result<Vec<Type>> {
        let Self { def, op, operands, types } = self;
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
