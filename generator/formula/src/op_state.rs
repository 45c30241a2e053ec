//! Between an untyped op and the interpreter's fields: what a generated struct's `read` and
//! `write` do.

use super::{Attr, AttrType, Fact, Field, Form, Signature, Value};
use crate::{Arguments, Const};
use ir::codec::{self, Codec, OneOrMany};
use ir::{Arity, Attribute, OpState, Result, TensorType, bail, error};
use sim::{Dynamic, Int, Traced};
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

impl Signature {
    pub fn arities(&self) -> Vec<Arity> {
        self.operands.iter().map(|operand| operand.arity).collect()
    }

    /// The op's fields, and every fact about the results that it declares.
    pub fn read_state<'g>(&self, state: &OpState<Traced<'g>>) -> Result<Arguments<'g>> {
        let mut fields = Arguments::new();
        for (index, group) in state.groups(&self.arities())?.into_iter().enumerate() {
            let value = match self.operands[index].arity {
                Arity::Variadic => group.to_vec().into(),
                _ => group.first().copied().into(),
            };
            fields.insert(Field::Operand(index), value);
        }
        for (index, attr) in self.attrs.iter().enumerate() {
            let value = match attr.decode(state)? {
                Some(value) => value,
                None => attr
                    .or_default()
                    .ok_or_else(|| error!("requires attribute '{}'", attr.name))??,
            };
            fields.insert(Field::Attr(index), value);
        }
        for field in &self.facts {
            if let Field::Fact(result, _) = field {
                state.result(*result)?;
            }
        }
        for index in 0..self.results.len() {
            fields.insert(Field::Fact(index, Fact::Count), state.results.len().into());
            state.results.get(index).into_iter().for_each(|ty| declare(&mut fields, index, ty));
        }
        Ok(fields)
    }

    /// Without result types.
    pub fn write_state<'g>(&self, fields: &Arguments<'g>) -> Result<OpState<Traced<'g>>> {
        let groups = (0..self.operands.len()).map(|index| match &fields[&Field::Operand(index)] {
            Dynamic::Absent => Ok(Vec::new()),
            Dynamic::Tensor(one) => Ok(vec![*one]),
            many => many.get(),
        });
        let groups = groups.collect::<Result<Vec<_>>>()?;
        let groups: Vec<_> = groups.iter().map(Vec::as_slice).collect();
        let mut state = OpState::new(interned(&self.full_name()), &self.arities(), &groups);
        for (index, attr) in self.attrs.iter().enumerate() {
            if let Some(attribute) = attr.ty.encode(&fields[&Field::Attr(index)])? {
                state.attributes.set(attr.name.as_str(), attribute);
            }
        }
        Ok(state)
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

pub fn one_or_many<'g>(value: OneOrMany) -> Dynamic<'g> {
    match value {
        OneOrMany::One(one) => Int::from(one).into(),
        OneOrMany::Many(many) => ints(many),
    }
}

fn ints<'g>(values: Vec<impl Into<Int>>) -> Dynamic<'g> {
    Dynamic::List(values.into_iter().map(|value| Dynamic::Int(value.into())).collect())
}

impl Attr {
    /// What stands for the attribute where it is left out, if it may be.
    pub fn or_default<'g>(&self) -> Option<Result<Dynamic<'g>>> {
        let default = self.default.as_ref().map(|value| self.store(value.dynamic()));
        default.or(self.optional.then_some(Ok(Dynamic::Absent)))
    }

    fn decode<'g>(&self, state: &OpState<Traced<'g>>) -> Result<Option<Dynamic<'g>>> {
        fn with<'g, C: Codec>(
            (state, name): (&OpState<Traced<'g>>, &str),
            codec: C,
            widen: impl FnOnce(C::Value) -> Dynamic<'g>,
        ) -> Result<Option<Dynamic<'g>>> {
            Ok(state.optional(name, codec)?.map(widen))
        }
        let place = (state, self.name.as_str());
        match &self.ty.form {
            Form::Bool => with(place, codec::Bool, Dynamic::Bool),
            Form::Integer(dtype) => with(place, codec::Integer::of(*dtype), Dynamic::Int),
            Form::Float => with(place, codec::Float, |value| f64::from(value).into()),
            Form::Double => with(place, codec::Double, Dynamic::Float),
            Form::FloatOrInteger => with(place, codec::FloatOrInteger, Dynamic::from),
            Form::String => with(place, codec::Text, Dynamic::Text),
            Form::Array(dtype) => with(place, codec::Array::<Int>::of(*dtype), ints),
            Form::DenseArray(dtype) => with(place, codec::DenseArray::<Int>::of(*dtype), ints),
            Form::IntegerOrArray(dtype) => with(place, codec::IntegerOrArray(*dtype), one_or_many),
            Form::Elements => with(place, codec::Dense, Dynamic::Elements),
            Form::Shape(mnemonic) => with(place, codec::Shape(mnemonic), ints),
            Form::Record(mnemonic, fields) => {
                let fields: Vec<_> = fields.iter().map(String::as_str).collect();
                with(place, codec::Record(mnemonic, &fields), ints)
            }
            Form::Enum(definition) => {
                let cases = definition.named_cases();
                with(place, codec::Enum(&definition.mnemonic, &cases), |it| it.to_owned().into())
            }
            Form::Opaque if let Some(ty) = self.ty.structure => {
                with(place, ty, |it| it.to_string().into())
            }
            Form::Opaque => with(place, codec::Opaque, |it| it.to_string().into()),
        }
    }
}

impl AttrType {
    fn encode(&self, value: &Dynamic) -> Result<Option<Attribute>> {
        let value = match value {
            Dynamic::Absent => return Ok(None),
            Dynamic::Int(value) => Value::Scalar(Const::Int(*value)),
            Dynamic::Float(value) => Value::Scalar(Const::Float(*value)),
            Dynamic::Bool(value) => Value::Scalar(Const::Bool(*value)),
            Dynamic::Text(text) if self.form == Form::Opaque => {
                Value::Mlir(ir::parse_attribute(text)?)
            }
            Dynamic::Text(text) => Value::Scalar(Const::Text(text.clone())),
            Dynamic::Elements(elements) => Value::Mlir(Attribute::Elements(elements.clone())),
            Dynamic::List(_) => Value::Ints(value.get()?),
            _ => bail!("{value} is no value of {}", self.name),
        };
        Ok(Some(self.attribute(&value)))
    }
}
