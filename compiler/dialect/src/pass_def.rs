//! What a pass is made of.

use crate::def::{OpFn, strings};
use crate::{AttrDef, Constraint, Ir, OpId};
use ir::{Attributes, Module, Result, Type};
use std::sync::Arc;

pub type TypeFn = Arc<dyn Fn(&Ir, Type) -> Result<Type> + Send + Sync>;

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
    /// Each with the op, trait or interface that must pass it. They run before the patterns.
    pub checks: Vec<(String, OpFn<()>)>,
    pub fold: bool,
    /// Whether it merges equal constants, and moves them to the start of their function.
    pub hoists_constants: bool,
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
    /// A hand-written pass, which is given each anchor.
    Custom(OpFn<()>),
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

    pub fn hoisting_constants(self) -> Self {
        Self { hoists_constants: true, ..self }
    }

    pub fn check<K: From<OpId>>(
        mut self,
        on: &str,
        check: impl Fn(&Ir, K) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.checks.push((on.to_owned(), Arc::new(move |ir, op| check(ir, op.into()))));
        self
    }

    pub fn custom<K: From<OpId>>(
        self,
        run: impl Fn(&Ir, K) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.doing(Work::Custom(Arc::new(move |ir, op| run(ir, op.into()))))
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
