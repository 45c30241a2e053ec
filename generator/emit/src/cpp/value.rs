//! A formula's value, as the C++ expressions that hold its parts.

use super::term::{SHAPE, TO_VECTOR};
use super::{Code, Printer, Term};
use crate::terms;
use formula::{IrTy, Ty};
use std::rc::Rc;

#[derive(Clone)]
pub enum Value {
    Code(Code),
    /// A list whose length is known, with the type of its items.
    Items(Vec<Value>, Ty),
    Tuple(Vec<Value>),
    /// Whether it is there, and what may be evaluated only if so.
    Maybe(Code, Box<Value>),
    /// Whether it is a float, and an int or a double.
    Number(Code, Code),
    Tensor(Rc<Tensor>),
    /// What `None` holds.
    Unset,
    /// The function has returned.
    Never,
}

#[derive(Clone)]
pub struct Tensor {
    pub shape: Value,
    pub dtype: Code,
    /// An `mlir::Value`.
    pub value: Option<Code>,
    /// The number that fills it, if no op has made it yet.
    pub(super) fill: Option<Code>,
    /// Whether it is a bare number, which takes the dtype of a tensor beside it.
    pub(super) is_scalar: bool,
}

impl From<Code> for Value {
    fn from(code: Code) -> Self {
        Self::Code(code)
    }
}

impl From<Tensor> for Value {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor.into())
    }
}

impl Value {
    pub fn none() -> Self {
        Self::Maybe(Code::bool(false), Self::Unset.into())
    }

    pub fn ints(items: impl IntoIterator<Item = Code>) -> Self {
        Self::Items(items.into_iter().map(Self::Code).collect(), Ty::Int)
    }

    /// Whether it is present, and its content. What is not optional is always there.
    pub fn presence(&self) -> (Code, &Self) {
        match self {
            Self::Maybe(is_there, inner) => (is_there.clone(), inner),
            other => (Code::bool(true), other),
        }
    }

    /// The outputs of an op.
    pub fn outputs(&self) -> &[Self] {
        if let Self::Tuple(items) = self { items } else { std::slice::from_ref(self) }
    }

    /// Equal for two values that are spelled alike. For a list it is also C++.
    pub fn key(&self) -> Term {
        match self {
            Self::Code(code) | Self::Number(_, code) => code.into(),
            Self::Items(items, _) => Term::braces("", items.iter().map(Self::key).collect()),
            Self::Maybe(is_there, inner) => Term::Joined(terms![is_there, inner.key()]),
            Self::Tensor(tensor) => tensor.value.as_ref().map_or(Term::EMPTY, Term::from),
            _ => Term::EMPTY,
        }
    }
}

impl Tensor {
    pub(super) fn new(shape: Value, dtype: Code) -> Self {
        Self { shape, dtype, value: None, fill: None, is_scalar: false }
    }

    /// From an expression of type `RankedTensorType`.
    pub fn of_type(ty: &Code, value: Option<Code>) -> Self {
        let mut shape = ty.method(SHAPE, Ty::ints());
        shape.known.least = Some(0);
        shape.known.length = Some(ty.method("getRank()", Ty::Int).into());
        Self { value, ..Self::new(shape.into(), ty.method("getElementType()", Ty::DType)) }
    }
}

impl Printer<'_> {
    pub fn cpp_type(&mut self, ty: &Ty) -> String {
        match ty {
            Ty::Int | Ty::Never => "int64_t".into(),
            Ty::Float => "double".into(),
            Ty::Number => "std::tuple<bool, double>".into(),
            Ty::Bool => "bool".into(),
            Ty::Text | Ty::Combine => "llvm::StringRef".into(),
            // The text of a library's value, which may have been put together.
            Ty::Constant => "std::string".into(),
            Ty::DType => "Type".into(),
            Ty::Tensor if self.on_elements => super::folder::ELEMENT.into(),
            Ty::Tensor if self.builds => "Value".into(),
            Ty::Tensor => "RankedTensorType".into(),
            Ty::Elements => "ElementsAttr".into(),
            Ty::Opaque => "Attribute".into(),
            Ty::Ir(IrTy::Type) => "Type".into(),
            Ty::Ir(IrTy::Attribute) => "Attribute".into(),
            Ty::Ir(IrTy::Value) => "Value".into(),
            Ty::Ir(IrTy::Region) => "Region *".into(),
            Ty::Ir(IrTy::Op(kind)) => {
                let class = kind.as_ref().and_then(|kind| self.target.op_class(kind));
                class.unwrap_or("Operation *".into())
            }
            Ty::OneOrMany => self.cpp_type(&Ty::ints()),
            Ty::Enum(definition) => match self.target.enumeration(definition) {
                Some(name) => name,
                None => self
                    .obstacle(&format!("C++ has no enum for {}", definition.mnemonic), ty)
                    .to_string(),
            },
            Ty::List(item) => format!("llvm::SmallVector<{}>", self.cpp_type(item)),
            Ty::Optional(inner) => format!("std::optional<{}>", self.cpp_type(inner)),
            Ty::Tuple(items) => {
                let items: Vec<_> = items.iter().map(|item| self.cpp_type(item)).collect();
                format!("std::tuple<{}>", items.join(", "))
            }
            other => self.obstacle(&format!("a {other} has no form in C++"), ty).to_string(),
        }
    }

    /// An int, a float, a bool, a dtype, a list, or anything else that is one expression.
    pub fn code(&mut self, value: &Value) -> Code {
        match value {
            Value::Code(code) | Value::Number(_, code) => code.clone(),
            Value::Items(items, ty) => {
                let packed = items.iter().map(|item| self.pack(item, ty).term).collect();
                let ty = ty.clone().list();
                let mut code = Code::atom(Term::braces(self.cpp_type(&ty), packed), ty);
                code.known.length = Some(Code::int(items.len() as i128).into());
                code
            }
            Value::Tensor(tensor) if self.on_elements => {
                Code::atom(self.with_dtype(tensor), Ty::Tensor)
            }
            Value::Tensor(tensor) if self.builds => self.materialise(tensor),
            Value::Tensor(tensor) => self.type_of(tensor),
            // Only code that is never reached asks for these.
            _ => Code::atom("{}", Ty::Never),
        }
    }

    pub fn tensor(&mut self, value: &Value) -> Tensor {
        match value {
            Value::Tensor(tensor) => (**tensor).clone(),
            number => {
                let (is_float, number) = (self.is_float_number(number), self.code(number));
                self.scalar(&is_float, &number)
            }
        }
    }

    pub fn is_float_number(&mut self, number: &Value) -> Code {
        match number {
            Value::Number(is_float, _) => is_float.clone(),
            other => Code::bool(self.code(other).ty == Ty::Float),
        }
    }

    /// The value as one expression of type `cpp_type(ty)`.
    pub fn pack(&mut self, value: &Value, ty: &Ty) -> Code {
        let parts = match (value, ty) {
            (Value::Number(is_float, number), Ty::Number) => terms![is_float, &number.to_float()],
            (Value::Tuple(items), Ty::Tuple(types)) => {
                items.iter().zip(types).map(|(it, ty)| self.pack(it, ty).term).collect()
            }
            (Value::Maybe(is_there, inner), Ty::Optional(held)) => {
                let (variable, code) = self.variable("optional", ty, None);
                self.when(is_there, |printer| {
                    let packed = printer.pack(inner, held);
                    printer.sets(variable, code.term.set_to(&packed));
                });
                return code;
            }
            (Value::Code(list), Ty::List(_)) => return self.owned(list),
            _ => return self.code(value),
        };
        Code::call(&self.cpp_type(ty), parts, ty.clone())
    }

    /// A new `SmallVector` of such items, from what its constructor takes.
    pub fn vector(&mut self, item: Ty, arguments: Vec<Term>) -> Code {
        let ty = item.list();
        Code::atom(Term::Vector(Box::new(self.cpp_type(&ty).into()), arguments), ty)
    }

    /// `range` as a list of its own, which no later change to the IR can touch.
    pub fn collected(&mut self, range: impl Into<Term>, item: Ty) -> Value {
        let list = self.vector(item, terms![range.into()]);
        self.computed(&list)
    }

    /// A list that a `SmallVector` can be set to.
    pub(super) fn owned(&mut self, list: &Code) -> Code {
        let is_vector = list.term.as_variable().is_some_and(|it| self.variables[it].is_vector);
        let is_owned = is_vector || list.term.is_new_list();
        if is_owned { list.clone() } else { list.spelled(Term::call(TO_VECTOR, terms![list])) }
    }

    /// The tensor that an expression of type `cpp_type(Ty::Tensor)` is, while building.
    pub(super) fn built(&mut self, code: &Code) -> Tensor {
        if self.on_elements { self.element(&code.term) } else { Tensor::of_value(code) }
    }

    pub fn unpack(&mut self, code: &Code) -> Value {
        let get =
            |index: usize, ty: &Ty| Code::call(&format!("std::get<{index}>"), &[code], ty.clone());
        match &code.ty {
            Ty::Number => Value::Number(get(0, &Ty::Bool), get(1, &Ty::Float)),
            Ty::Tuple(types) => Value::Tuple(
                types.iter().enumerate().map(|(at, ty)| self.unpack(&get(at, ty))).collect(),
            ),
            Ty::Optional(held) => {
                let inner = self.unpack(&code.prefixed('*', (**held).clone()));
                Value::Maybe(code.method("has_value()", Ty::Bool), inner.into())
            }
            Ty::Tensor if self.builds => self.built(code).into(),
            Ty::Tensor => {
                self.inferred_types.insert(code.into());
                Tensor::of_type(code, None).into()
            }
            _ => code.clone().into(),
        }
    }
}

impl Tensor {
    /// From an expression of type `Value`.
    pub fn of_value(value: &Code) -> Self {
        Self::of_type(&tensor_type(value), Some(value.clone()))
    }
}

pub(super) fn tensor_type(value: &Code) -> Code {
    Code::call(
        "mlir::cast<RankedTensorType>",
        &[&value.method("getType()", Ty::Opaque)],
        Ty::Opaque,
    )
}
