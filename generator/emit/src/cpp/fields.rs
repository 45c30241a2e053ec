//! An op's fields, read through the accessors that `mlir-tblgen` writes.

use super::{Code, Printer, Tensor, Value};
use crate::terms;
use dialect::AttrKind;
use formula::Ty;
use ir::Arity;
use model::{Attr, AttrType, Fact, Field, Signature};

/// As `mlir-tblgen` derives it, which keeps an underscore that no letter follows.
pub fn getter(name: &str) -> String {
    let word = |word: &str| match word.chars().next() {
        Some(first) if first.is_ascii_lowercase() => first.to_uppercase().to_string() + &word[1..],
        _ => format!("_{word}"),
    };
    format!("get{}", name.split('_').map(word).collect::<String>())
}

/// Where the accessors are.
#[derive(Clone, Copy)]
pub struct Accessors<'a> {
    /// Such as `op.`, or nothing in one of the op's own methods.
    pub op: &'a str,
    /// Such as `adaptor.`, for the operands' values.
    pub values: &'a str,
}

impl Printer<'_> {
    pub fn read_fields(&mut self, signature: &Signature, from: Accessors) {
        let port = |printer: &mut Self, name: &str, arity: Arity, values: &str| {
            let (own, value) = (get(from.op, name, Ty::Bool), get(values, name, Ty::Tensor));
            let ty = own.method("getType()", Ty::Opaque);
            match arity {
                Arity::One => {
                    let ty = printer.declare("RankedTensorType", &format!("{name}_type"), &ty);
                    Tensor::of_type(&ty, Some(value)).into()
                }
                Arity::Optional => {
                    let is_there = Code::is_set(&own);
                    Value::Maybe(is_there, Value::from(Tensor::of_type(&ty, Some(value))).into())
                }
                Arity::Variadic if printer.builds => printer.collected(&value, Ty::Tensor),
                Arity::Variadic => printer.types_of(&value),
            }
        };
        for (index, operand) in signature.operands.iter().enumerate() {
            let value = port(self, &operand.name, operand.arity, from.values);
            if let Value::Tensor(tensor) = value.presence().1 {
                self.shape_names.insert(tensor.shape.key(), operand.name.clone());
            }
            self.remember_operand(&value, &get(from.values, &operand.name, Ty::Tensor));
            self.keep(Field::Operand(index), value, &operand.name);
        }
        for (index, result) in signature.results.iter().enumerate() {
            let count = Code::atom(format!("{}getOperation()->getNumResults()", from.op), Ty::Int)
                .widened();
            let declared = match port(self, &result.name, result.arity, from.op) {
                list @ Value::Code(_) => Value::Maybe(
                    count.at_least(index as i128 + 1),
                    self.entry(&list, &Code::int(0)).into(),
                ),
                other => other,
            };
            self.declare_result(index, declared);
            self.fields.insert(Field::Fact(index, Fact::Count), count.into());
        }
        let types = Code::atom(format!("{}getOperation()->getResultTypes()", from.op), Ty::Opaque);
        self.result_types = signature.gives_list().then_some(types);
        for (index, attr) in signature.attrs.iter().enumerate() {
            let value = self.attr_of(attr, from.op);
            self.keep(Field::Attr(index), value, &attr.name);
        }
    }

    /// `owner` is what goes before an accessor.
    pub fn attr_of(&mut self, attr: &Attr, owner: &str) -> Value {
        let value = self.read_attr(attr, owner);
        self.accessors.push((value.key(), attr.ty.name.clone(), stored(attr, owner)));
        value
    }

    /// `accessor` gives the operand as it is, be it absent or a range.
    pub fn remember_operand(&mut self, value: &Value, accessor: &Code) {
        self.accessors.push((value.key(), String::new(), accessor.clone()));
    }

    fn accessor(&self, value: &Value, ty: &str) -> Option<Code> {
        let held = value.presence();
        let key = if held.0.as_bool() == Some(true) { held.1.key() } else { value.key() };
        self.accessors.iter().find(|it| it.0 == key && it.1 == ty).map(|it| it.2.clone())
    }

    /// The op's own operand, if that is what `value` is.
    pub fn stored_operand(&self, value: &Value) -> Option<Code> {
        self.accessor(value, "")
    }

    /// The op's own attribute, if it has that type and is what `value` was read from.
    pub fn stored_attr(&self, value: &Value, ty: &AttrType) -> Option<Code> {
        self.accessor(value, &ty.name)
    }

    pub fn keep(&mut self, field: Field, value: Value, name: &str) {
        if !matches!(value, Value::Tensor(_)) {
            self.name(&value, name);
        }
        self.fields.insert(field, value);
    }

    /// `declared` is a tensor, perhaps optional.
    pub fn declare_result(&mut self, index: usize, declared: Value) {
        let tensor = self.tensor(declared.presence().1);
        let is_complex = Code::call("mlir::isa<ComplexType>", &[&tensor.dtype], Ty::Bool);
        let facts = [
            (Fact::Quantization, self.quantization(&tensor.dtype)),
            (Fact::Shape, tensor.shape),
            (Fact::DType, tensor.dtype.into()),
            (Fact::Complex, is_complex.into()),
        ];
        self.fields.extend(facts.map(|(fact, value)| (Field::Fact(index, fact), value)));
        self.results.push(declared);
    }

    pub(super) fn declares(&self, result: usize) -> Code {
        self.results.get(result).map_or(Code::bool(false), |declared| declared.presence().0)
    }

    fn read_attr(&mut self, attr: &Attr, owner: &str) -> Value {
        let ty = attr.ty.ty();
        let (got, stored) = (get(owner, &attr.name, ty.clone()), stored(attr, owner));
        let held = if attr.optional { got.prefixed('*', ty.clone()) } else { got.clone() };
        let value = match &attr.ty.form {
            // The accessor of a signless integer is unsigned.
            AttrKind::Int(dtype) if !dtype.is_unsigned() && !dtype.name().starts_with('s') => {
                stored.method("getInt()", ty)
            }
            AttrKind::Int(_) if attr.optional => held.widened(),
            AttrKind::Float(_) => held.method("convertToDouble()", ty),
            AttrKind::Number => {
                let is_float = Code::call("mlir::isa<FloatAttr>", &[&stored], Ty::Bool);
                let number =
                    Value::Number(is_float, Code::call("getNumberValue", &[&stored], Ty::Float));
                return optional(attr, &got, number);
            }
            AttrKind::DenseArray(dtype) if dtype.bits() == 64 => held,
            AttrKind::DenseArray(_) if !attr.optional => return self.collected(&got, Ty::Int),
            AttrKind::Array(_) | AttrKind::DenseArray(_) | AttrKind::OneOrMany(_) => {
                let list = self.computed(&Code::call("getIntegers", &[&stored], Ty::ints()));
                return optional(attr, &got, list);
            }
            // A copy, so that it does not pass for the shape of a tensor type.
            AttrKind::Shape(_) => self.vector(Ty::Int, terms![stored.term.member("getShape()")]),
            AttrKind::Record(_, fields) => {
                let fields = fields
                    .iter()
                    .map(|field| stored.method(&format!("{}()", getter(field)), Ty::Int));
                return optional(attr, &got, Value::ints(fields));
            }
            AttrKind::Elements | AttrKind::Other(_) | AttrKind::Struct(_) => {
                Code::atom(&stored, ty)
            }
            _ => held,
        };
        let value = if attr.optional { value } else { self.hold(&attr.name, &value) };
        optional(attr, &got, value.into())
    }
}

fn get(owner: &str, name: &str, ty: Ty) -> Code {
    Code::atom(format!("{owner}{}()", getter(name)), ty)
}

fn stored(attr: &Attr, owner: &str) -> Code {
    get(owner, &format!("{}_attr", attr.name), Ty::Opaque)
}

fn optional(attr: &Attr, got: &Code, value: Value) -> Value {
    if attr.optional {
        Value::Maybe(got.method("has_value()", Ty::Bool), value.into())
    } else {
        value
    }
}
