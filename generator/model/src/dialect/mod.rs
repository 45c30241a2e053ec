//! Dialects that specs declare. What a running dialect needs is held as the `dialect` crate's own
//! definitions, here without their functions, for which the routines stand.

mod attrs;
mod cases;
mod constraints;
mod control;
mod enums;
mod files;
mod load;
mod op;
mod passes;
mod rules;
mod run;
mod tensors;
mod traits;

pub use attrs::is_member_name;
pub use files::{DIALECT_FILE, folders};
pub use formula::{Declarations, Guard, InterfaceDef, Rewrite, dialect_of, formula_type};
pub(crate) use load::load;
pub use op::implied_type;

use dialect::{AttrDef, Constraint, DYNAMIC_INDEX_LIST, Element, OpDef, SymbolDef};
use formula::{Expr, Routine};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Every map is by full name.
#[derive(Default)]
pub struct Dialects {
    pub dialects: BTreeMap<String, DialectSpec>,
    pub declared: Arc<Declarations>,
    pub symbols: BTreeMap<String, SymbolSpec>,
    pub interfaces: BTreeMap<String, Interface>,
    pub ops: BTreeMap<String, OpSpec>,
    /// By flag.
    pub passes: BTreeMap<String, PassSpec>,
    /// The file and the line of each fold and pattern of a tensor op, by op and name.
    pub places: BTreeMap<(String, String), (String, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// A folder with a `dialect.toml`.
    Workspace,
    /// MLIR has it, and we only declare it.
    Upstream,
    /// TTIR, TTNN, D2M or TTKernel, whose ops follow from the specs of tensor ops.
    TensorSpecs,
}

#[derive(Clone)]
pub struct DialectSpec {
    pub name: String,
    pub path: String,
    pub summary: String,
    pub description: String,
    /// Of its classes and files, as in `QNetDialect`.
    pub cpp_name: Option<String>,
    /// Whether it has no op but those that are declared.
    pub is_complete: bool,
    /// Without a leading `::`.
    pub cpp_namespace: String,
    pub origin: Origin,
    /// The other dialects that it declares or that its ops, types and folds name.
    pub depends: BTreeSet<String>,
    /// The summary of each enum, by full name.
    pub enums: BTreeMap<String, String>,
}

/// A type or an attribute.
#[derive(Clone)]
pub struct SymbolSpec {
    pub def: SymbolDef,
    pub summary: String,
    pub description: String,
    /// As the spec has it, for `def.format`.
    pub format: Option<String>,
    /// It reads `This` only through `Parameter`.
    pub verify: Routine<()>,
}

/// An interface, or a trait, which is one without attributes and methods.
pub struct Interface {
    pub def: InterfaceDef,
    pub summary: String,
    pub verify: Routine<()>,
    pub defaults: BTreeMap<String, Routine<Expr>>,
}

pub struct OpSpec {
    pub def: OpDef,
    pub path: String,
    pub summary: String,
    pub description: String,
    /// Its own rules, which run after those of its interfaces.
    pub verify: Routine<()>,
    /// Whether a hand-written check follows them.
    pub has_custom_verifier: bool,
    /// A list of all result types. It reads `This` only through its operands and attributes.
    pub infer: Option<Routine<Expr>>,
    /// By interface and method. The others take the interface's default.
    pub methods: BTreeMap<(String, String), Routine<Expr>>,
    pub folds: Vec<Rewrite>,
    pub cases: Vec<IrCase>,
}

pub struct PassSpec {
    pub name: String,
    pub dialect: String,
    pub path: String,
    pub summary: String,
    pub description: String,
    /// `None` for the module.
    pub anchor: Option<String>,
    /// Its own dialect, those that it declares, and those whose ops and types it makes.
    pub depends: BTreeSet<String>,
    /// Each with its summary. All have a default.
    pub options: Vec<(AttrDef, String)>,
    pub prelude: Option<Routine<Expr>>,
    pub patterns: Vec<Rewrite>,
    /// Each with the op or the interface that must meet its rules.
    pub checks: Vec<(String, Routine<()>)>,
    pub fold: bool,
    pub hoists_constants: bool,
    pub is_custom: bool,
    pub conversion: Option<ConversionSpec>,
    pub cases: Vec<IrCase>,
}

/// Its lists name dialects and ops.
pub struct ConversionSpec {
    pub is_full: bool,
    pub legal: Vec<String>,
    pub illegal: Vec<String>,
    pub retyped: Vec<String>,
    /// `This` is the type.
    pub types: Vec<(Constraint, Routine<Expr>)>,
}

pub struct IrCase {
    pub ir: String,
    /// Of the pass, as its flag takes them.
    pub options: String,
    /// The module as it is then printed, or part of the error.
    pub outcome: Result<String, String>,
    /// One that needs hand-written code has not, and its outcome is the one that it expects.
    pub has_run: bool,
}

impl OpSpec {
    /// One with nothing but its definition.
    pub fn bare(def: OpDef, path: &str, summary: &str) -> Self {
        let (infer, methods, folds, cases) = Default::default();
        let verify = Routine { steps: Vec::new(), value: () };
        Self {
            def,
            path: path.into(),
            summary: summary.into(),
            description: String::new(),
            has_custom_verifier: false,
            verify,
            infer,
            methods,
            folds,
            cases,
        }
    }

    /// Whether Opsmith itself declares it, as one of MLIR's.
    pub fn is_built_in(&self) -> bool {
        self.path.starts_with(files::BUILT_IN)
    }

    /// The elements of its format, if it has one.
    pub fn format(&self) -> Vec<Element> {
        let parsed = self
            .def
            .format
            .as_ref()
            .map(|it| dialect::parse_format(it, &self.def, self.infer.is_some()));
        parsed.and_then(Result::ok).unwrap_or_default()
    }

    /// The directives of its format that the workspace must write, each with its arguments.
    pub fn directives(&self) -> Vec<(String, Vec<Element>)> {
        if self.is_built_in() {
            return Vec::new();
        }
        let own = |it: &Element| match it {
            Element::Custom(name, arguments) if name != DYNAMIC_INDEX_LIST => {
                Some((name.clone(), arguments.clone()))
            }
            _ => None,
        };
        self.format().iter().flat_map(Element::flattened).filter_map(own).collect()
    }
}

impl PassSpec {
    /// Whether the greedy driver runs.
    pub fn is_greedy(&self) -> bool {
        let only_checks = !self.checks.is_empty() && self.patterns.is_empty() && !self.fold;
        self.conversion.is_none() && !self.is_custom && !only_checks
    }

    pub fn check_exprs(&self) -> impl Iterator<Item = &Expr> {
        self.checks.iter().flat_map(|(_, rules)| rules.steps.iter().flat_map(formula::Step::exprs))
    }
}

/// Where a dialect's hand-written Rust is, from the workspace's root.
pub fn custom_file(dialect: &str) -> String {
    format!("custom/{dialect}.rs")
}

impl Dialects {
    /// The ops of TTNN that have a declaration and no spec. Each one's summary says why.
    pub fn only_declared(&self) -> impl Iterator<Item = &OpSpec> {
        self.ops_of("ttnn").filter(|op| !op.def.is_tensor_op)
    }

    /// The workspace's own.
    pub fn own(&self) -> impl Iterator<Item = &DialectSpec> {
        self.dialects.values().filter(|dialect| dialect.origin == Origin::Workspace)
    }

    /// The hand-written parts of a dialect, as messages name them.
    pub fn hand_written(&self, dialect: &str) -> BTreeSet<String> {
        let verifiers = self
            .ops_of(dialect)
            .filter(|op| op.has_custom_verifier)
            .map(|op| format!("the verifier of {}", op.def.name));
        let directives = self
            .ops_of(dialect)
            .flat_map(OpSpec::directives)
            .map(|(name, _)| format!("custom<{name}>"));
        let passes =
            self.passes_of(dialect).filter(|it| it.is_custom).map(|it| format!("--{}", it.name));
        verifiers.chain(directives).chain(passes).collect()
    }

    pub fn ops_of(&self, dialect: &str) -> impl Iterator<Item = &OpSpec> {
        self.ops.values().filter(move |op| op.def.dialect() == dialect)
    }

    pub fn symbols_of(&self, dialect: &str) -> impl Iterator<Item = &SymbolSpec> {
        self.symbols.values().filter(move |symbol| symbol.def.dialect() == dialect)
    }

    pub fn interfaces_of(&self, dialect: &str) -> impl Iterator<Item = &Interface> {
        self.interfaces.values().filter(move |it| dialect_of(&it.def.name) == dialect)
    }

    pub fn passes_of(&self, dialect: &str) -> impl Iterator<Item = &PassSpec> {
        self.passes.values().filter(move |pass| pass.dialect == dialect)
    }
}
