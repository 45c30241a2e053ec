//! An op's operands, attributes and results: all that a caller needs to know of it.

use super::names::field_name;
use super::{AttrType, TypeTable, Value};
use crate::formula::{Expr, Kind, Ty, facts_read};
use crate::model::keys;
use crate::text::{Diagnostic, Diagnostics, Key, Node, Span, Table, Text};
use heck::ToSnakeCase;
use ir::Arity;
use sim::Dynamic;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

const MAX_FIELDS: usize = 200;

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
    /// Its entry in the spec, for the keys that become rules.
    pub entry: Option<Node>,
}

#[derive(Clone, Debug)]
pub struct Attr {
    pub name: String,
    pub span: Span,
    pub ty: Arc<AttrType>,
    pub optional: bool,
    pub default: Option<Value>,
    pub axis_of: Option<Text>,
    pub lengths: Vec<i128>,
    pub entry: Option<Node>,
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
    fn read(node: &Node, keys: &[Key], diagnostics: &Diagnostics) -> Option<Self> {
        let entry = node.spelled_out("name");
        let table = entry.table(keys, diagnostics)?;
        let arity = match (table.flag("optional") || table.has("when"), table.flag("variadic")) {
            (false, false) => Arity::One,
            (true, false) => Arity::Optional,
            (false, true) => Arity::Variadic,
            (true, true) => {
                return diagnostics.fail(node.span, "this cannot be both optional and variadic");
            }
        };
        let text = table.required_text("name")?;
        let (name, span, in_place) =
            (field_name(text, diagnostics)?, text.span, table.flag("in_place"));
        Some(Self { name, span, arity, in_place, entry: Some(entry) })
    }

    /// The `results` of `table`, if it has that key.
    pub fn results(table: Table) -> Option<Vec<Self>> {
        let read = |node| Self::read(node, keys::op::RESULT, table.diagnostics);
        table.has("results").then(|| table.array("results").iter().filter_map(read).collect())
    }

    pub fn default_results(operands: &[Self], span: Span) -> Vec<Self> {
        let result =
            Self { name: "result".into(), span, arity: Arity::One, in_place: false, entry: None };
        if operands.iter().any(|operand| operand.in_place) { Vec::new() } else { vec![result] }
    }
}

impl Attr {
    fn read(name: String, table: Table, types: &TypeTable) -> Option<Self> {
        let diagnostics = table.diagnostics;
        let ty = types.attribute(table.required_text("type")?, diagnostics)?;
        let default = match table.get("default") {
            Some(node)
                if matches!(ty.ty(), Ty::Elements | Ty::Opaque) && ty.structure.is_none() =>
            {
                return diagnostics.fail(node.span, format!("{} takes no default", ty.name));
            }
            Some(node) => Some(ty.value(node, diagnostics)?),
            None => None,
        };
        let lengths = table.ints("len");
        let fits = |length: &i128| (1..=ir::MAX_RANK as i128).contains(length);
        if ty.ty() == Ty::OneOrMany && (lengths.is_empty() || !lengths.iter().all(fits)) {
            let message = format!("{} needs `len`, from 1 to {}", ty.name, ir::MAX_RANK);
            return diagnostics.fail(table.span(), message);
        }
        let (optional, axis_of) =
            (table.flag("optional") && default.is_none(), table.text("axis_of").cloned());
        let (span, entry) = (table.required("name")?.span, Some(table.node.clone()));
        Some(Self { name, span, ty, optional, default, axis_of, lengths, entry })
    }

    /// `value` as the op's struct would hold it.
    pub fn store<'g>(&self, value: Dynamic<'g>) -> ir::Result<Dynamic<'g>> {
        self.ty.store(value).map_err(|cause| ir::error!("{} = {cause}", self.name))
    }
}

impl Signature {
    pub fn new(dialect: Dialect, name: &str) -> Self {
        let (operands, attrs, results, facts, broken) = Default::default();
        Self { dialect, name: name.to_owned(), operands, attrs, results, facts, broken }
    }

    pub fn read(dialect: Dialect, name: &str, spec: Table, types: &TypeTable) -> Self {
        let (mut signature, diagnostics) = (Self::new(dialect, name), spec.diagnostics);
        let operands = spec.array("operands").iter();
        signature.operands =
            operands.filter_map(|node| Port::read(node, keys::op::OPERAND, diagnostics)).collect();
        for table in spec.tables("attrs", keys::op::ATTR) {
            let Some(name) = table.required_text("name").and_then(|it| field_name(it, diagnostics))
            else {
                continue;
            };
            match Attr::read(name.clone(), table, types) {
                Some(attr) => signature.attrs.push(attr),
                None => signature.broken.push(name),
            }
        }
        signature.results = Port::results(spec)
            .unwrap_or_else(|| Port::default_results(&signature.operands, spec.span()));
        signature
    }

    /// Makes a field of each fact that `source` reads.
    pub fn note_facts(&mut self, source: &str) {
        for (index, result) in self.results.iter().enumerate() {
            let facts = facts_read(source, &result.name).into_iter().filter_map(Fact::read_by);
            self.facts.extend(facts.map(|fact| Field::Fact(index, fact)));
        }
    }

    /// Reports what is wrong with the entries taken together.
    pub fn check(&self, diagnostics: &Diagnostics) {
        let ports = self.results.iter().chain(&self.operands).map(|it| (it.name.clone(), it.span));
        let facts = self.facts.iter().map(|&fact| (self.field_name(fact), self.span_of(fact)));
        let attrs = self.attrs.iter().map(|it| (it.name.clone(), it.span));
        let mut seen = BTreeMap::new();
        for (name, span) in ports.chain(facts).chain(attrs) {
            if let Some(first) = seen.insert(name.to_snake_case(), span) {
                let clash = Diagnostic::new(
                    span,
                    format!("{} has two things named `{name}`", self.full_name()),
                );
                diagnostics.report::<()>(clash.related(first, "the other"));
            } else if seen.len() == MAX_FIELDS + 1 {
                diagnostics.error(span, format!("an op has at most {MAX_FIELDS} names"));
            }
        }
        for (index, operand) in self.operands.iter().enumerate().filter(|(_, it)| it.in_place) {
            if operand.arity == Arity::Variadic
                || self.operands[..index].iter().any(|it| it.arity != Arity::One)
            {
                diagnostics.error(
                    operand.span,
                    "an in-place operand is one tensor, after required operands only",
                );
            } else if !self.results.is_empty() {
                diagnostics.error(operand.span, "an op has results or in-place operands, not both");
            }
        }
        for result in self.results.iter().rev().skip(1).filter(|it| it.arity != Arity::One) {
            diagnostics.error(result.span, "only the last result may be optional or variadic");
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
