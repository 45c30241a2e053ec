//! An op's operands, attributes and results: all that a caller needs to know of it.

use crate::{AttrType, Const, Expr, Kind, Ty, Value, facts_read};
use dialect::{AttrDef, Effect, OpDef};
use ir::{Arity, DType, Number};
use sim::Dynamic;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use text::{Span, Stated, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Ttir,
    Ttnn,
    /// A StableHLO composite, which has a signature and no struct.
    Composite,
}

/// What only a result's declared type can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    Shape,
    DType,
    Quantization,
    Complex,
    Encoding,
    /// How many results the op has. Only a rule reads it.
    Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Operand(usize),
    Attr(usize),
    Fact(usize, Fact),
}

/// An operand or a result.
#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub span: Span,
    pub arity: Arity,
    pub in_place: bool,
    pub dtypes: Option<Stated<DTypes>>,
    pub ranks: Option<Stated<Vec<i128>>>,
    /// Whether an optional result is there.
    pub when: Option<Text>,
    /// What the formula gives a result, stated briefly.
    pub shape: Option<Text>,
    /// For an operand of a composite, the bool attribute that says whether it is there.
    pub flag: Option<Text>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DTypes {
    Int,
    Float,
    OneOf(Vec<DType>),
}

/// What an attribute's value, or each entry of it, must be.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub lengths: Option<Stated<Vec<i128>>>,
    pub min: Option<Stated<Number>>,
    pub one_of: Option<Stated<Vec<Const>>>,
}

#[derive(Clone, Debug)]
pub struct Attr {
    pub name: String,
    pub span: Span,
    pub ty: Arc<AttrType>,
    pub optional: bool,
    pub default: Option<Value>,
    pub default_span: Span,
    pub axis_of: Option<Text>,
    pub limits: Limits,
    /// Why no layer reads it.
    pub unused: Option<String>,
    /// Whether the spec has it in `attrs`, and not only in `params`.
    pub is_declared: bool,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub dialect: Dialect,
    pub name: String,
    pub operands: Vec<Port>,
    pub attrs: Vec<Attr>,
    pub results: Vec<Port>,
    /// The facts that the op's struct holds.
    pub facts: BTreeSet<Field>,
    /// The names of entries that have a mistake.
    pub broken: Vec<String>,
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Fact {
    pub const ALL: [Self; 6] =
        [Self::Shape, Self::DType, Self::Quantization, Self::Complex, Self::Encoding, Self::Count];

    pub fn read_by(function: &str) -> Option<Self> {
        match function {
            "shape" | "rank" => Some(Self::Shape),
            "dtype" => Some(Self::DType),
            "quantization" => Some(Self::Quantization),
            "is_complex" => Some(Self::Complex),
            "encoding" => Some(Self::Encoding),
            "len" => Some(Self::Count),
            _ => None,
        }
    }
}

impl Port {
    /// One without limits.
    pub fn new(name: &str, span: Span, arity: Arity) -> Self {
        let (in_place, dtypes, ranks, when, shape, flag) = Default::default();
        Self { name: name.to_owned(), span, arity, in_place, dtypes, ranks, when, shape, flag }
    }

    /// The same without what becomes a rule, or a check.
    pub fn unlimited(&self) -> Self {
        Self { dtypes: None, ranks: None, shape: None, ..self.clone() }
    }

    pub fn default_results(operands: &[Self], span: Span) -> Vec<Self> {
        let result = Self::new("result", span, Arity::One);
        if operands.iter().any(|operand| operand.in_place) { Vec::new() } else { vec![result] }
    }
}

impl Attr {
    /// One that is required, and has no limits.
    pub fn new(name: &str, span: Span, ty: Arc<AttrType>) -> Self {
        let (optional, default, axis_of, limits, unused, is_declared) = Default::default();
        let (name, default_span) = (name.to_owned(), span);
        Self {
            name,
            span,
            ty,
            optional,
            default,
            default_span,
            axis_of,
            limits,
            unused,
            is_declared,
        }
    }

    pub fn lengths(&self) -> &[i128] {
        self.limits.lengths.as_ref().map_or(&[], |it| &it.value)
    }

    /// `value` as the op's struct would hold it.
    pub fn store<'g>(&self, value: Dynamic<'g>) -> ir::Result<Dynamic<'g>> {
        self.ty.store(value).map_err(|cause| ir::error!("{} = {cause}", self.name))
    }
}

impl Signature {
    /// For each operand, its flag. `None` if no operand has one.
    pub fn flags(&self) -> Option<Vec<Option<&str>>> {
        let flags = Vec::from_iter(self.operands.iter().map(|it| Some(&*it.flag.as_ref()?.value)));
        flags.iter().any(Option::is_some).then_some(flags)
    }

    pub fn new(dialect: Dialect, name: &str) -> Self {
        let (operands, attrs, results, facts, broken) = Default::default();
        Self { dialect, name: name.to_owned(), operands, attrs, results, facts, broken }
    }

    /// Makes a field of each fact that `source` reads.
    pub fn note_facts(&mut self, source: &str) {
        for (index, result) in self.results.iter().enumerate() {
            let facts = facts_read(source, &result.name).into_iter().filter_map(Fact::read_by);
            self.facts.extend(facts.map(|fact| Field::Fact(index, fact)));
        }
    }

    /// Without traits, which follow from the formula.
    pub fn definition(&self) -> OpDef {
        let port = |port: &Port| {
            let effects: &[_] = if port.in_place { &[Effect::Read, Effect::Write] } else { &[] };
            dialect::Port { arity: port.arity, ..dialect::Port::tensor(&port.name) }
                .effects(effects)
        };
        let attr = |attr: &Attr| AttrDef {
            optional: attr.optional,
            default: attr.default.as_ref().map(|value| attr.ty.attribute(value)),
            ..AttrDef::new(&attr.name, attr.ty.form.clone())
        };
        OpDef {
            operands: self.operands.iter().map(port).collect(),
            attrs: self.attrs.iter().map(attr).collect(),
            results: self.results.iter().map(port).collect(),
            ..OpDef::on_tensors(&self.full_name())
        }
    }

    pub fn full_name(&self) -> String {
        format!("{}.{}", self.dialect, self.name)
    }

    /// In the order of a call's arguments.
    pub fn fields(&self) -> Vec<Field> {
        let operands = (0..self.operands.len()).map(Field::Operand);
        operands
            .chain((0..self.attrs.len()).map(Field::Attr))
            .chain(self.facts.iter().copied())
            .collect()
    }

    pub fn find(&self, name: &str) -> Option<Field> {
        let operand = self.operands.iter().position(|it| it.name == name).map(Field::Operand);
        operand.or_else(|| self.attrs.iter().position(|it| it.name == name).map(Field::Attr))
    }

    pub fn result_index(&self, name: &str) -> Option<usize> {
        self.results.iter().position(|result| result.name == name)
    }

    pub fn field_name(&self, field: Field) -> String {
        match field {
            Field::Operand(index) => self.operands[index].name.clone(),
            Field::Attr(index) => self.attrs[index].name.clone(),
            Field::Fact(index, fact) => {
                format!("{}_{}", self.results[index].name, format!("{fact:?}").to_lowercase())
            }
        }
    }

    pub fn span_of(&self, field: Field) -> Span {
        match field {
            Field::Operand(index) => self.operands[index].span,
            Field::Attr(index) => self.attrs[index].span,
            Field::Fact(index, _) => self.results[index].span,
        }
    }

    /// The field's stored value.
    pub fn field(&self, field: Field) -> Expr {
        let ty = match field {
            Field::Operand(index) => match self.operands[index].arity {
                Arity::One => Ty::Tensor,
                Arity::Optional => Ty::Tensor.optional(),
                Arity::Variadic => Ty::Tensor.list(),
            },
            Field::Attr(index) if self.attrs[index].optional => {
                self.attrs[index].ty.ty().optional()
            }
            Field::Attr(index) => self.attrs[index].ty.ty(),
            Field::Fact(_, Fact::Shape) => Ty::ints(),
            Field::Fact(_, Fact::DType) => Ty::DType,
            Field::Fact(_, Fact::Quantization) => Ty::Quantization.optional(),
            Field::Fact(_, Fact::Complex) => Ty::Bool,
            Field::Fact(_, Fact::Encoding) => Ty::Text,
            Field::Fact(_, Fact::Count) => Ty::Int,
        };
        Expr::new(Kind::Field(field), ty)
    }

    /// What stands for an argument that a call leaves out.
    pub fn default_of(&self, field: Field) -> Option<Expr> {
        let ty = self.field(field).ty;
        match field {
            _ if ty.is_optional() => Some(Expr::absent(ty)),
            Field::Attr(index) => self.attrs[index].default.as_ref()?.expr(&ty),
            _ => None,
        }
    }

    pub fn in_place(&self) -> Vec<usize> {
        (0..self.operands.len()).filter(|&index| self.operands[index].in_place).collect()
    }

    /// Whether its only result is variadic, so that the formula says how many there are.
    pub fn gives_list(&self) -> bool {
        matches!(&self.results[..], [only] if only.arity == Arity::Variadic)
    }

    /// What the formula gives.
    pub fn output_type(&self) -> Ty {
        if self.gives_list() { Ty::Tensor.list() } else { Ty::outputs(self.output_count()) }
    }

    /// How many tensors the formula gives, unless it gives a list.
    pub fn output_count(&self) -> usize {
        self.results.len() + self.in_place().len()
    }
}
