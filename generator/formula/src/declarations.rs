//! What is known of all dialects before any formula is checked.

use crate::{Enum, Member, Ty};
use dialect::{AttrDef, AttrKind, EnumDef, OpDef, Port, Registry};
use heck::ToUpperCamelCase;
use ir::Arity;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

#[derive(Default)]
pub struct Declarations {
    pub dialects: BTreeSet<String>,
    pub enums: BTreeMap<String, Arc<EnumDef>>,
    /// The types and attributes, without their rules.
    pub symbols: Registry,
    pub interfaces: BTreeMap<String, InterfaceDef>,
    pub ops: BTreeMap<String, OpDef>,
    /// The ops that infer their results.
    pub inferring: BTreeSet<String>,
    /// The ops and interfaces that have a mistake, whose uses are not reported.
    pub broken: BTreeSet<String>,
    /// The sound parts of those ops, against which their own formulas are still checked.
    pub partial: BTreeMap<String, OpDef>,
}

#[derive(Clone)]
pub struct InterfaceDef {
    /// `quantum.Rotation`
    pub name: String,
    pub is_trait: bool,
    pub attrs: Vec<AttrDef>,
    pub methods: Vec<(String, Ty)>,
    /// Those of each method that takes any.
    pub arguments: BTreeMap<String, Vec<(String, Ty)>>,
    /// The methods that have a default.
    pub defaulted: BTreeSet<String>,
}

impl InterfaceDef {
    pub fn arguments_of(&self, method: &str) -> &[(String, Ty)] {
        self.arguments.get(method).map_or(&[], Vec::as_slice)
    }
}

/// The type that a formula sees. An enum's is named like `quantum::Axis`.
pub fn formula_type(attr: &AttrDef) -> Ty {
    let ty = kind_type(&attr.kind);
    if attr.optional && attr.kind != AttrKind::Unit { ty.optional() } else { ty }
}

pub(crate) fn kind_type(kind: &AttrKind) -> Ty {
    match kind {
        AttrKind::Bool | AttrKind::Unit => Ty::Bool,
        AttrKind::Int(_) | AttrKind::OddInt(_) | AttrKind::Bits(_) => Ty::Int,
        AttrKind::Strings => Ty::Text.list(),
        AttrKind::Float(_) => Ty::Float,
        AttrKind::Number => Ty::Number,
        AttrKind::String | AttrKind::Symbol => Ty::Text,
        AttrKind::Array(_)
        | AttrKind::DenseArray(_)
        | AttrKind::Shape(_)
        | AttrKind::Record(..) => Ty::ints(),
        AttrKind::OneOrMany(_) => Ty::OneOrMany,
        AttrKind::Elements => Ty::Elements,
        AttrKind::Type(_) => Ty::TYPE,
        AttrKind::Enum(definition) => enum_type(definition),
        AttrKind::Case(definition) => Ty::Enum(definition.clone()),
        AttrKind::Other(_) | AttrKind::Struct(_) | AttrKind::Builtin(_) => Ty::ATTRIBUTE,
    }
}

pub fn enum_type(definition: &EnumDef) -> Ty {
    let (dialect, name) = definition.name.split_once('.').unwrap_or_default();
    Ty::Enum(Arc::new(Enum {
        name: format!("{dialect}::{}", name.to_upper_camel_case()),
        mnemonic: definition.name.clone(),
        cases: definition.cases.clone(),
    }))
}

impl Declarations {
    /// `one`, in the number that `port` has of it.
    pub fn port_type(port: &Port, one: Ty) -> Ty {
        match port.arity {
            Arity::One => one,
            Arity::Optional => one.optional(),
            Arity::Variadic => one.list(),
        }
    }

    /// What building `op` gives: its one result, or a tuple.
    pub fn built_type(op: &OpDef) -> Ty {
        let mut types: Vec<_> =
            op.results.iter().map(|it| Self::port_type(it, Ty::VALUE)).collect();
        if types.len() == 1 { types.remove(0) } else { Ty::Tuple(types) }
    }

    /// The dialects whose types and attributes stand in MLIR text.
    pub fn dialects_in(&self, text: &str) -> Vec<String> {
        let is_in =
            |name: &&String| ['!', '#'].iter().any(|it| text.contains(&format!("{it}{name}.")));
        self.dialects.iter().filter(is_in).cloned().collect()
    }

    pub fn dialects_of(&self, kind: &AttrKind) -> Vec<String> {
        match kind {
            AttrKind::Enum(definition) | AttrKind::Bits(definition) => {
                vec![dialect_of(&definition.name).to_owned()]
            }
            AttrKind::Type(it) | AttrKind::Other(it) => self.dialects_in(&it.to_string()),
            _ => Vec::new(),
        }
    }

    pub fn op(&self, name: &str) -> Option<&OpDef> {
        self.ops.get(name).or_else(|| self.partial.get(name))
    }

    pub fn enum_types(&self) -> impl Iterator<Item = Ty> {
        self.enums
            .values()
            .filter(|it| it.separator.is_none())
            .map(|definition| enum_type(definition))
    }

    /// What formulas can read of an op or an interface. An op's methods are not among it: they
    /// are read from the op as its interface.
    pub fn members(&self, kind: &str) -> Vec<(String, Member, Ty)> {
        let attr = |it: &AttrDef| (it.name.clone(), Member::Attr, formula_type(it));
        if let Some(interface) = self.interfaces.get(kind) {
            let methods = interface
                .methods
                .iter()
                .filter(|it| interface.arguments_of(&it.0).is_empty())
                .cloned();
            let methods = methods.map(|(name, ty)| (name, Member::Method, ty));
            return interface.attrs.iter().map(attr).chain(methods).collect();
        }
        let Some(op) = self.op(kind) else { return Vec::new() };
        let port = |it: &Port, member| (it.name.clone(), member, Self::port_type(it, Ty::VALUE));
        (op.operands.iter().map(|it| port(it, Member::Operand)))
            .chain(op.attrs.iter().map(attr))
            .chain(op.results.iter().map(|it| port(it, Member::Result)))
            .chain(op.regions.iter().map(|it| (it.name.clone(), Member::Region, Ty::REGION)))
            .collect()
    }

    /// The ops that are of `kind`.
    pub fn ops_of_kind(&self, kind: &str) -> impl Iterator<Item = &OpDef> {
        let is_of_kind =
            move |op: &&OpDef| op.name == kind || op.interfaces.iter().any(|it| it == kind);
        self.ops.values().filter(is_of_kind)
    }
}

/// Of the full name of anything.
pub fn dialect_of(name: &str) -> &str {
    name.trim_start_matches(['!', '#']).split(['.', ':']).next().unwrap_or_default()
}
