//! What a dialect declares. The functions in it are compiled, or else interpret the specs.

use crate::{AttrKind, Constraint, Ir, OpId};
use ir::{Arity, Attribute, Attributes, Module, Result, Type};
use std::sync::Arc;

pub type OpFn<T> = Arc<dyn Fn(&Ir, OpId) -> Result<T> + Send + Sync>;
pub type SymbolFn = Arc<dyn Fn(&Ir, &Attribute) -> Result<()> + Send + Sync>;
pub type TypeFn = Arc<dyn Fn(&Ir, Type) -> Result<Type> + Send + Sync>;

#[derive(Clone, Default)]
pub struct OpDef {
    /// With its dialect.
    pub name: String,
    pub operands: Vec<Port>,
    pub attrs: Vec<AttrDef>,
    pub results: Vec<Port>,
    pub regions: Vec<RegionDef>,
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
    /// A type comes as a type attribute.
    pub verify: Option<SymbolFn>,
}

#[derive(Clone)]
pub struct Pattern {
    pub name: String,
    /// An op, a trait or an interface.
    pub on: String,
    /// Gives `false`, and changes nothing, if the pattern does not apply.
    pub rewrite: OpFn<bool>,
    /// An op's own pattern that `--canonicalize` leaves to a pass that decomposes.
    pub decomposes: bool,
}

#[derive(Clone, Default)]
pub struct PassDef {
    /// Its flag, without the dashes.
    pub name: String,
    pub summary: String,
    /// `None` for the module.
    pub anchor: Option<String>,
    pub options: Vec<AttrDef>,
    pub prelude: Option<OpFn<()>>,
    pub patterns: Vec<Pattern>,
    pub fold: bool,
    /// Whether it applies each op's patterns that decompose it.
    pub decomposes: bool,
    /// Whether it simply ends at the limit of rewrites, where patterns that never settle are otherwise an error.
    pub may_stop_early: bool,
    pub conversion: Option<Conversion>,
    pub work: Work,
}

pub type ModuleFn = Arc<dyn Fn(&mut Module) -> Result<()> + Send + Sync>;

#[derive(Clone, Default)]
pub enum Work {
    /// The pass applies its patterns.
    #[default]
    Patterns,
    MergeCommonOps,
    Native(ModuleFn),
    /// It stands for other passes, whose names follow from its options.
    Pipeline(fn(&Attributes) -> Result<Vec<&'static str>>),
}

/// Its lists name dialects and ops.
#[derive(Clone, Default)]
pub struct Conversion {
    pub is_full: bool,
    pub legal: Vec<String>,
    pub illegal: Vec<String>,
    pub retyped: Vec<String>,
    pub types: Vec<(Constraint, TypeFn)>,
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
        Self { name, arity: Arity::One, constraint, same_as: None, effects: Vec::new() }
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
        Self { name: name.to_owned(), arguments: None, ends_with: None }
    }

    pub fn arguments(self, arguments: &[Constraint]) -> Self {
        Self { arguments: Some(arguments.to_vec()), ..self }
    }

    pub fn ends_with(self, op: &str) -> Self {
        Self { ends_with: Some(op.to_owned()), ..self }
    }
}

impl Trait {
    pub fn parent_one_of(ops: &[&str]) -> Self {
        Self::ParentOneOf(strings(ops))
    }
}

impl SymbolDef {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), params: Vec::new(), verify: None }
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

impl Pattern {
    pub fn new<K: From<OpId>>(
        name: &str,
        on: &str,
        rewrite: impl Fn(&Ir, K) -> Result<bool> + Send + Sync + 'static,
    ) -> Self {
        let rewrite = Arc::new(move |ir: &Ir, op: OpId| rewrite(ir, op.into()));
        Self { name: name.to_owned(), on: on.to_owned(), rewrite, decomposes: false }
    }

    pub fn decomposing(self) -> Self {
        Self { decomposes: true, ..self }
    }
}

impl PassDef {
    pub fn new(name: &str, summary: &str) -> Self {
        Self { name: name.to_owned(), summary: summary.to_owned(), ..Self::default() }
    }

    pub fn anchor(self, op: &str) -> Self {
        Self { anchor: Some(op.to_owned()), ..self }
    }

    pub fn option(mut self, option: AttrDef) -> Self {
        self.options.push(option);
        self
    }

    pub fn prelude<K: From<OpId>>(
        self,
        build: impl Fn(&Ir, K) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { prelude: Some(Arc::new(move |ir, op| build(ir, op.into()))), ..self }
    }

    pub fn pattern(mut self, pattern: Pattern) -> Self {
        self.patterns.push(pattern);
        self
    }

    pub fn doing(self, work: Work) -> Self {
        Self { work, ..self }
    }

    pub fn folding(self) -> Self {
        Self { fold: true, ..self }
    }

    pub fn converting(self, conversion: Conversion) -> Self {
        Self { conversion: Some(conversion), ..self }
    }
}

impl Conversion {
    pub fn partial() -> Self {
        Self::default()
    }

    pub fn full() -> Self {
        Self { is_full: true, ..Self::default() }
    }

    pub fn legal(self, names: &[&str]) -> Self {
        Self { legal: strings(names), ..self }
    }

    pub fn illegal(self, names: &[&str]) -> Self {
        Self { illegal: strings(names), ..self }
    }

    pub fn retyped(self, names: &[&str]) -> Self {
        Self { retyped: strings(names), ..self }
    }

    pub fn ty(
        mut self,
        from: Constraint,
        to: impl Fn(&Ir, Type) -> Result<Type> + Send + Sync + 'static,
    ) -> Self {
        self.types.push((from, Arc::new(to)));
        self
    }
}
