//! What a dialect declares. The functions in it are compiled, or else interpret the specs.

use crate::{AttrKind, Constraint, Ir, OpId, Pattern, Piece};
use ir::{Arity, Attribute, Result, Type};
use std::sync::Arc;

pub type OpFn<T> = Arc<dyn Fn(&Ir, OpId) -> Result<T> + Send + Sync>;
pub type SymbolFn = Arc<dyn Fn(&Ir, &Attribute) -> Result<()> + Send + Sync>;

#[derive(Clone, Default)]
pub struct OpDef {
    /// With its dialect.
    pub name: String,
    pub operands: Vec<Port>,
    pub attrs: Vec<AttrDef>,
    pub results: Vec<Port>,
    pub regions: Vec<RegionDef>,
    pub successors: Vec<SuccessorDef>,
    /// How control moves between the op and its regions, if it says.
    pub flow: Vec<Flow>,
    /// With those that they imply.
    pub traits: Vec<Trait>,
    /// The traits and interfaces of dialects, each with its dialect.
    pub interfaces: Vec<String>,
    /// Those on no value in particular.
    pub effects: Vec<Effect>,
    pub format: Option<String>,
    /// MLIR's own op, which may have more attributes and more syntax than are declared.
    pub is_upstream: bool,
    /// An op of TTIR or TTNN, which [`crate::TensorOps`] verifies.
    pub is_tensor_op: bool,
    pub verify: Option<OpFn<()>>,
    /// Gives the type of every result, and reads only operands and attributes.
    pub infer: Option<OpFn<Vec<Type>>>,
    pub folds: Vec<Pattern>,
}

/// An operand or a result.
#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub arity: Arity,
    pub constraint: Constraint,
    /// A port of one value, which has no `same_as` of its own.
    pub same_as: Option<String>,
    /// For a result, the name that is printed in place of its number.
    pub printed_as: Option<String>,
    pub effects: Vec<Effect>,
}

/// An attribute of an op, a parameter of a type or an attribute, or an option of a pass.
#[derive(Clone, Debug)]
pub struct AttrDef {
    pub name: String,
    pub kind: AttrKind,
    /// It may be absent, and has no default.
    pub optional: bool,
    pub default: Option<Attribute>,
}

#[derive(Clone, Debug)]
pub struct RegionDef {
    pub name: String,
    pub arguments: Option<Vec<Constraint>>,
    pub ends_with: Option<String>,
    pub has_many_blocks: bool,
}

#[derive(Clone, Debug)]
pub struct SuccessorDef {
    pub name: String,
    /// Only the last may be.
    pub is_variadic: bool,
    /// The operand whose values the block takes.
    pub operands: Option<String>,
}

/// Where control may go. Each place is a region by its position, or `None` for the op itself.
#[derive(Clone, Debug)]
pub struct Flow {
    pub from: Option<usize>,
    pub to: Vec<Option<usize>>,
    /// From the op, the operand whose values go along. From a region, its terminator's do.
    pub operands: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Trait {
    Pure,
    RecursiveMemoryEffects,
    Terminator,
    NoTerminator,
    SingleBlock,
    IsolatedFromAbove,
    Symbol,
    SymbolTable,
    FunctionLike,
    /// `HasParent` is this with one op.
    ParentOneOf(Vec<String>),
    SingleBlockImplicitTerminator(String),
    Commutative,
    ConstantLike,
    ReturnLike,
    SameOperandsAndResultType,
    AffineScope,
    AutomaticAllocationScope,
    BranchOpInterface,
    CallOpInterface,
    SymbolUserOpInterface,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Read,
    Write,
    Allocate,
    Free,
}

/// A type or an attribute of a dialect.
#[derive(Clone)]
pub struct SymbolDef {
    /// `!demo.array` or `#demo.pair`
    pub name: String,
    pub params: Vec<AttrDef>,
    /// What follows its name. Empty for its parameters between `<` and `>`.
    pub format: Vec<Piece>,
    /// A type comes as a type attribute.
    pub verify: Option<SymbolFn>,
}

pub(crate) fn strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

impl OpDef {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn upstream(name: &str) -> Self {
        Self { is_upstream: true, ..Self::new(name) }
    }

    pub fn on_tensors(name: &str) -> Self {
        Self { is_tensor_op: true, ..Self::new(name) }
    }

    /// Adds operands that are one tensor each.
    pub fn takes(self, names: &[&str]) -> Self {
        names.iter().map(|name| Port::tensor(name)).fold(self, Self::operand)
    }

    /// Adds results that are one tensor each.
    pub fn gives(self, names: &[&str]) -> Self {
        names.iter().map(|name| Port::tensor(name)).fold(self, Self::result)
    }

    pub fn pure(self) -> Self {
        self.traits(&[Trait::Pure])
    }

    /// The positions of the operands that it writes to.
    pub fn written_operands(&self) -> impl Iterator<Item = usize> {
        (0..self.operands.len()).filter(|&at| self.operands[at].effects.contains(&Effect::Write))
    }

    pub fn operand(mut self, port: Port) -> Self {
        self.operands.push(port);
        self
    }

    pub fn attr(mut self, attr: AttrDef) -> Self {
        self.attrs.push(attr);
        self
    }

    pub fn result(mut self, port: Port) -> Self {
        self.results.push(port);
        self
    }

    pub fn region(mut self, region: RegionDef) -> Self {
        self.regions.push(region);
        self
    }

    pub fn successor(mut self, successor: SuccessorDef) -> Self {
        self.successors.push(successor);
        self
    }

    pub fn flow(
        mut self,
        from: Option<usize>,
        to: &[Option<usize>],
        operands: Option<&str>,
    ) -> Self {
        self.flow.push(Flow { from, to: to.to_vec(), operands: operands.map(str::to_owned) });
        self
    }

    pub fn traits(mut self, traits: &[Trait]) -> Self {
        self.traits.extend_from_slice(traits);
        self
    }

    pub fn interfaces(self, names: &[&str]) -> Self {
        Self { interfaces: strings(names), ..self }
    }

    pub fn effects(self, effects: &[Effect]) -> Self {
        Self { effects: effects.to_vec(), ..self }
    }

    pub fn format(self, format: &str) -> Self {
        Self { format: Some(format.to_owned()), ..self }
    }

    pub fn verifier<K: From<OpId>>(
        self,
        verify: impl Fn(&Ir, K) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { verify: Some(Arc::new(move |ir, op| verify(ir, op.into()))), ..self }
    }

    pub fn inferring<K: From<OpId>>(
        self,
        infer: impl Fn(&Ir, K) -> Result<Vec<Type>> + Send + Sync + 'static,
    ) -> Self {
        Self { infer: Some(Arc::new(move |ir, op| infer(ir, op.into()))), ..self }
    }

    pub fn fold(mut self, pattern: Pattern) -> Self {
        self.folds.push(pattern);
        self
    }

    /// A format writes that string as `@name`.
    pub fn is_symbol_name(&self, attr: &AttrDef) -> bool {
        attr.name == "sym_name" && self.has(&Trait::Symbol)
    }

    /// Whether a tensor op has more to verify than its formulas tell.
    pub fn has_own_rules(&self) -> bool {
        self.verify.is_some() || self.traits.iter().any(|it| *it != Trait::Pure)
    }

    pub fn has(&self, wanted: &Trait) -> bool {
        self.traits.contains(wanted)
    }

    pub fn implicit_terminator(&self) -> Option<&str> {
        self.traits.iter().find_map(|it| {
            if let Trait::SingleBlockImplicitTerminator(op) = it { Some(&**op) } else { None }
        })
    }

    /// The blocks of each successor.
    pub(crate) fn successor_groups<'s>(&self, mut rest: &'s [u32]) -> Option<Vec<&'s [u32]>> {
        let groups = self
            .successors
            .iter()
            .map(|it| rest.split_off(..if it.is_variadic { rest.len() } else { 1 }));
        groups.collect::<Option<_>>().filter(|_| rest.is_empty())
    }

    pub fn dialect(&self) -> &str {
        self.name.split_once('.').map_or("", |(dialect, _)| dialect)
    }

    /// Its name without its dialect.
    pub fn mnemonic(&self) -> &str {
        self.name.split_once('.').map_or("", |(_, mnemonic)| mnemonic)
    }

    pub fn ports(&self) -> impl Iterator<Item = &Port> + Clone {
        self.operands.iter().chain(&self.results)
    }
}

impl Port {
    pub fn one(name: &str, constraint: Constraint) -> Self {
        let name = name.to_owned();
        Self {
            name,
            arity: Arity::One,
            constraint,
            same_as: None,
            printed_as: None,
            effects: Vec::new(),
        }
    }

    pub fn tensor(name: &str) -> Self {
        Self::one(name, Constraint::any_tensor())
    }

    pub fn optional(name: &str, constraint: Constraint) -> Self {
        Self { arity: Arity::Optional, ..Self::one(name, constraint) }
    }

    pub fn variadic(name: &str, constraint: Constraint) -> Self {
        Self { arity: Arity::Variadic, ..Self::one(name, constraint) }
    }

    pub fn same_as(self, other: &str) -> Self {
        Self { same_as: Some(other.to_owned()), ..self }
    }

    pub fn printed_as(self, name: &str) -> Self {
        Self { printed_as: Some(name.to_owned()), ..self }
    }

    pub fn effects(self, effects: &[Effect]) -> Self {
        Self { effects: effects.to_vec(), ..self }
    }

    /// Whether `other` has one value, whose type is this one's.
    pub fn follows(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|port| port.same_as.as_ref().unwrap_or(&port.name));
        own == others && other.arity == Arity::One
    }

    /// Whether only an attribute can tell which values belong to which of `ports`.
    pub fn need_segments(ports: &[Self]) -> bool {
        ports.iter().filter(|port| port.arity != Arity::One).count() > 1
    }
}

impl AttrDef {
    pub fn new(name: &str, kind: AttrKind) -> Self {
        let optional = matches!(kind, AttrKind::Unit);
        Self { name: name.to_owned(), kind, optional, default: None }
    }

    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    /// A value that does not fit gives no default. The generator has refused those.
    pub fn or(self, value: impl Into<crate::Plain>) -> Self {
        Self { default: self.kind.encode(value.into()).ok().flatten(), ..self }
    }

    /// The same for a default that is MLIR text.
    pub fn or_text(self, text: &str) -> Self {
        Self { default: ir::parse_attribute(text).ok(), ..self }
    }
}

impl RegionDef {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), arguments: None, ends_with: None, has_many_blocks: false }
    }

    pub fn with_many_blocks(self) -> Self {
        Self { has_many_blocks: true, ..self }
    }

    pub fn arguments(self, arguments: &[Constraint]) -> Self {
        Self { arguments: Some(arguments.to_vec()), ..self }
    }

    pub fn ends_with(self, op: &str) -> Self {
        Self { ends_with: Some(op.to_owned()), ..self }
    }
}

impl SuccessorDef {
    pub fn one(name: &str) -> Self {
        Self { name: name.to_owned(), is_variadic: false, operands: None }
    }

    pub fn variadic(name: &str) -> Self {
        Self { is_variadic: true, ..Self::one(name) }
    }

    pub fn taking(self, operands: &str) -> Self {
        Self { operands: Some(operands.to_owned()), ..self }
    }
}

impl Trait {
    pub fn implicit_terminator(op: &str) -> Self {
        Self::SingleBlockImplicitTerminator(op.to_owned())
    }

    pub fn parent_one_of(ops: &[&str]) -> Self {
        Self::ParentOneOf(strings(ops))
    }
}

impl SymbolDef {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), params: Vec::new(), format: Vec::new(), verify: None }
    }

    pub fn param(mut self, name: &str, kind: AttrKind) -> Self {
        self.params.push(AttrDef::new(name, kind));
        self
    }

    pub fn verifier(
        self,
        verify: impl Fn(&Ir, &Attribute) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { verify: Some(Arc::new(verify)), ..self }
    }

    /// A format with a mistake, which the generator refuses, counts as none.
    pub fn format(self, text: &str) -> Self {
        Self { format: crate::parse_symbol_format(text, &self.params).unwrap_or_default(), ..self }
    }

    pub fn is_type(&self) -> bool {
        self.name.starts_with('!')
    }

    pub fn dialect(&self) -> &str {
        self.name[1..].split_once('.').map_or("", |(dialect, _)| dialect)
    }

    pub fn mnemonic(&self) -> &str {
        self.name.split_once('.').map_or("", |(_, mnemonic)| mnemonic)
    }
}
