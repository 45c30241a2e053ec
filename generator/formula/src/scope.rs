//! The names that every expression of one op can see.

use super::{Binding, Expr, Kind, Pattern, Ty};
use crate::Declarations;
use crate::{Dialect, Fact, Field, Signature};
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;
use text::Text;

/// An operand, an attribute, a fact about a result, or a top-level `let`.
pub struct Definition {
    pub pattern: Pattern,
    pub value: Expr,
}

/// What the formulas of a dialect know, in place of a signature.
pub struct IrScope {
    pub declared: Arc<Declarations>,
    pub dialect: String,
    pub reach: Reach,
    /// Whether a type converter is at hand.
    pub converts: bool,
    /// In a rule of a type converter, the types that it is for.
    pub converted_from: Option<dialect::Constraint>,
    pub conditions: Rc<[Condition]>,
}

/// Conditions under one name, which the `when` of any pattern of a pass may list.
pub struct Condition {
    pub name: Text,
    pub text: Text,
    pub is_used: Cell<bool>,
}

/// How much of the IR a formula may read.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Operands, attributes and parameters: all that there is while an op or a type is being made.
    Parts,
    /// All but methods, which therefore cannot recurse.
    Method,
    All,
}

pub struct Scope {
    pub ir: Option<IrScope>,
    pub signature: Signature,
    /// Each may use those before it.
    pub definitions: Vec<Definition>,
    /// `None` for a name whose definition has a mistake, which is not reported again.
    pub(super) names: BTreeMap<String, Option<Expr>>,
    facts: BTreeMap<(usize, Fact), Expr>,
    bindings: Cell<usize>,
}

impl Scope {
    /// A scope without names.
    pub fn empty(signature: Signature) -> Self {
        let (names, facts) = Default::default();
        Self { ir: None, signature, definitions: Vec::new(), names, facts, bindings: Cell::new(0) }
    }

    pub fn on_ir(ir: IrScope) -> Self {
        Self { ir: Some(ir), ..Self::empty(Signature::new(Dialect::Ttir, "")) }
    }

    /// Makes `name` stand for `value` itself, with no definition.
    pub fn alias(&mut self, name: &str, value: Expr) {
        self.names.insert(name.to_owned(), Some(value));
    }

    /// A scope with the operands, and the facts about results. Attributes are for the caller.
    pub fn new(signature: &Signature) -> Self {
        let mut scope = Self::empty(signature.clone());
        for (index, operand) in signature.operands.iter().enumerate() {
            scope.define(&operand.name, Some(signature.field(Field::Operand(index))));
        }
        for (result, fact) in (0..signature.results.len()).flat_map(|i| Fact::ALL.map(|f| (i, f))) {
            let field = Field::Fact(result, fact);
            let local = scope.hidden(&signature.field_name(field), signature.field(field));
            scope.facts.insert((result, fact), local);
        }
        signature.broken.iter().for_each(|name| scope.define(name, None));
        scope
    }

    pub fn binding(&self, name: &str) -> Binding {
        Binding { id: self.bindings.replace(self.bindings.get() + 1), name: name.to_owned() }
    }

    fn hidden(&mut self, name: &str, value: Expr) -> Expr {
        let binding = self.binding(name);
        let local = Expr::new(Kind::Local(binding.clone()), value.ty.clone());
        self.definitions.push(Definition { pattern: Pattern::Bind(binding), value });
        local
    }

    pub fn define(&mut self, name: &str, value: Option<Expr>) {
        let local = value.map(|value| self.hidden(name, value));
        self.names.insert(name.to_owned(), local);
    }

    pub fn get(&self, name: &str) -> Option<Expr> {
        self.names.get(name)?.clone()
    }

    pub fn type_of(&self, name: &str) -> Option<&Ty> {
        Some(&self.names.get(name)?.as_ref()?.ty)
    }

    pub fn fact(&self, result: usize, fact: Fact) -> Expr {
        self.facts[&(result, fact)].clone()
    }

    /// The positions of the definitions that `exprs` need, directly or not.
    pub fn needed<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> BTreeSet<usize> {
        needed_lets(self.definitions.iter().map(|it| (&it.pattern, &it.value)), exprs)
    }

    /// The fields that `exprs` read, directly or not.
    pub fn fields_read(&self, exprs: &[&Expr]) -> BTreeSet<Field> {
        let needed = self.needed(exprs.iter().copied());
        let values = needed.into_iter().map(|index| &self.definitions[index].value);
        values.chain(exprs.iter().copied()).flat_map(Expr::fields).collect()
    }
}

/// The positions of the `let`s that `exprs` use, directly or not.
pub fn needed_lets<'l, 'e>(
    lets: impl DoubleEndedIterator<Item = (&'l Pattern, &'l Expr)> + ExactSizeIterator,
    exprs: impl IntoIterator<Item = &'e Expr>,
) -> BTreeSet<usize> {
    fn note(used: &mut BTreeSet<usize>, expr: &Expr) {
        expr.walk(&mut |expr| {
            if let Kind::Local(binding) = &expr.kind {
                used.insert(binding.id);
            }
        });
    }
    let (mut used, mut needed) = (BTreeSet::new(), BTreeSet::new());
    exprs.into_iter().for_each(|expr| note(&mut used, expr));
    for (index, (pattern, value)) in lets.enumerate().rev() {
        if pattern.bindings().iter().any(|binding| used.contains(&binding.id)) {
            needed.insert(index);
            note(&mut used, value);
        }
    }
    needed
}
