//! Between an untyped op and the interpreter's fields: what a generated struct's `read` and
//! `write` do.

use crate::{Arguments, Attr, Fact, Field, Op, Ty};
use dialect::Plain;
use ir::{Arity, Attribute, OpState, Result, TensorType};
use sim::{Dynamic, Traced};
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

/// `text` for as long as the program runs, as the backend's types need. Each is kept once.
pub fn interned(text: &str) -> &'static str {
    static KEPT: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    kept.get(text).copied().unwrap_or_else(|| {
        let text = &*text.to_owned().leak();
        kept.insert(text);
        text
    })
}

impl Op {
    /// The op's fields, and every fact about the results that it declares.
    pub fn read_state<'g>(&self, state: &OpState<Traced<'g>>) -> Result<Arguments<'g>> {
        let mut fields = Arguments::new();
        for (index, group) in state.groups(&self.def.arities())?.into_iter().enumerate() {
            let value = match self.def.operands[index].arity {
                Arity::Variadic => group.to_vec().into(),
                _ => group.first().copied().into(),
            };
            fields.insert(Field::Operand(index), value);
        }
        for (index, attr) in self.def.attrs.iter().enumerate() {
            fields.insert(
                Field::Attr(index),
                stored_value(attr.value(state.attributes.get(&attr.name))?),
            );
        }
        for field in &self.signature.facts {
            if let Field::Fact(result, _) = field {
                state.result(*result)?;
            }
        }
        for index in 0..self.def.results.len() {
            fields.insert(Field::Fact(index, Fact::Count), state.results.len().into());
            state.results.get(index).into_iter().for_each(|ty| declare(&mut fields, index, ty));
        }
        Ok(fields)
    }

    /// Without result types.
    pub fn write_state<'g>(&self, fields: &Arguments<'g>) -> Result<OpState<Traced<'g>>> {
        let groups =
            (0..self.def.operands.len()).map(|index| match &fields[&Field::Operand(index)] {
                Dynamic::Absent => Ok(Vec::new()),
                Dynamic::Tensor(one) => Ok(vec![*one]),
                many => many.get(),
            });
        let groups = groups.collect::<Result<Vec<_>>>()?;
        let groups: Vec<_> = groups.iter().map(Vec::as_slice).collect();
        let attrs = self.signature.attrs.iter().enumerate().map(|(index, attr)| {
            match &fields[&Field::Attr(index)] {
                Dynamic::Text(text) if attr.ty.ty() == Ty::Opaque => {
                    ir::parse_attribute(text).map(Plain::from)
                }
                value => plain(value),
            }
        });
        self.def.state(interned(&self.def.name), &groups, attrs.collect::<Result<_>>()?)
    }
}

/// Adds the facts of a result's declared type.
pub fn declare(fields: &mut Arguments, result: usize, ty: &TensorType) {
    fields.insert(Field::Fact(result, Fact::Shape), ty.shape.clone().into());
    fields.insert(Field::Fact(result, Fact::DType), ty.dtype().into());
    fields.insert(Field::Fact(result, Fact::Quantization), ty.quantization().cloned().into());
    fields.insert(Field::Fact(result, Fact::Complex), ty.is_complex().into());
    fields.insert(Field::Fact(result, Fact::Encoding), ty.encoding_text().into());
}

pub(crate) fn plain(value: &Dynamic) -> Result<Plain> {
    Ok(match value.clone() {
        Dynamic::Absent => Plain::Absent,
        Dynamic::Bool(value) => value.into(),
        Dynamic::Int(value) => value.into(),
        Dynamic::Float(value) => value.into(),
        Dynamic::Text(text) => text.into(),
        Dynamic::Type(ty) => ty.into(),
        Dynamic::Attribute(attribute) => attribute.into(),
        Dynamic::Elements(elements) => elements.into(),
        Dynamic::List(items) if matches!(items.first(), Some(Dynamic::Text(_))) => {
            Plain::Texts(value.get()?)
        }
        list => Plain::Ints(list.get()?),
    })
}

pub(crate) fn of_plain<'g>(value: Plain) -> Dynamic<'g> {
    match value {
        Plain::Absent => Dynamic::Absent,
        Plain::Bool(value) => value.into(),
        Plain::Int(value) => value.into(),
        Plain::Float(value) => value.into(),
        Plain::Text(text) => text.into(),
        Plain::Ints(values) => values.into(),
        Plain::Texts(texts) => texts.into(),
        Plain::Type(ty) => ty.into(),
        Plain::Attribute(attribute) => attribute.into(),
    }
}

/// A tensor op's attribute as its formulas see it. One that they cannot read is its text.
pub fn stored_value<'g>(value: Plain) -> Dynamic<'g> {
    match value {
        Plain::Attribute(Attribute::Elements(elements)) => elements.into(),
        Plain::Attribute(opaque) => opaque.to_string().into(),
        other => of_plain(other),
    }
}

impl Attr {
    /// What stands for the attribute where it is left out, if it may be.
    pub fn or_default<'g>(&self) -> Option<Result<Dynamic<'g>>> {
        let default = self.default.as_ref().map(|value| self.store(value.dynamic()));
        default.or(self.optional.then_some(Ok(Dynamic::Absent)))
    }
}
