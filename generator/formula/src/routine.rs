//! The body of one generated function: the steps that lead up to its value.

use super::{Expr, Message, Part, Pattern, Scope};
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub struct Rule {
    /// The condition as it is written, without white space.
    pub text: String,
    /// Optionals that must be present for the rule to apply, and the names that they then have.
    pub assumes: Vec<(Pattern, Expr)>,
    pub that: Expr,
    pub message: Message,
}

#[derive(Clone, Debug)]
pub enum Step {
    Let(Pattern, Expr),
    Require(Rule),
    /// Ends the routine with success unless the op declares this result.
    NeedResult(usize),
    /// Ends the routine with the golden formula unless this holds.
    OnlyWhen(Expr),
}

/// Closed: its steps bind every name that it uses.
#[derive(Clone, Debug)]
pub struct Routine<T> {
    pub steps: Vec<Step>,
    pub value: T,
}

impl Rule {
    pub fn exprs(&self) -> Vec<&Expr> {
        let assumed = self.assumes.iter().map(|(_, optional)| optional);
        assumed.chain([&self.that]).chain(self.message.iter().filter_map(Part::value)).collect()
    }
}

impl Step {
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Let(_, expr) | Self::OnlyWhen(expr) => vec![expr],
            Self::Require(rule) => rule.exprs(),
            Self::NeedResult(_) => Vec::new(),
        }
    }
}

impl Routine<Expr> {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.steps.iter().flat_map(Step::exprs).chain([&self.value])
    }

    pub fn of(scope: &Scope, value: Expr) -> Self {
        RoutineBuilder::new(scope).giving(value)
    }
}

/// Puts each definition just before the first step that needs it, so that rules guard it.
pub struct RoutineBuilder<'a> {
    scope: &'a Scope,
    defined: BTreeSet<usize>,
    steps: Vec<Step>,
}

impl<'a> RoutineBuilder<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self { scope, defined: BTreeSet::new(), steps: Vec::new() }
    }

    pub fn need<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        for index in self.scope.needed(exprs) {
            if self.defined.insert(index) {
                let definition = &self.scope.definitions[index];
                self.steps.push(Step::Let(definition.pattern.clone(), definition.value.clone()));
            }
        }
    }

    pub fn push(&mut self, step: Step) {
        self.need(step.exprs());
        self.steps.push(step);
    }

    pub fn finish<T>(self, value: T) -> Routine<T> {
        Routine { steps: self.steps, value }
    }

    pub fn giving(mut self, value: Expr) -> Routine<Expr> {
        self.need([&value]);
        self.finish(value)
    }
}
