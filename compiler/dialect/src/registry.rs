//! Every dialect of a workspace, and the way in and out of text.

use crate::format::{self, Directive, Element, parse_format};
use crate::{Ir, OpDef, PassDef, Pattern, SymbolDef, Trait, Work, upstream};
use ir::{
    Module, Operation, PrintOptions, Reader, Result, Syntax, Type, Value, Values, Writer, error,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, OnceLock, PoisonError};

/// What only the formulas of TTIR and TTNN can tell of their ops.
pub trait TensorOps: Send + Sync {
    fn verify(&self, module: &Module) -> Result<()>;
    fn result_types(&self, op: &Operation, values: &Values) -> Result<Vec<Type>>;
    /// The value of every element, if the op has no operands and gives one value throughout.
    fn splat(&self, op: &Operation, values: &Values) -> Option<ir::Number>;
    /// The results of the ops that must stay as they are, such as those on tensors that may change.
    fn pinned(&self, module: &Module) -> FxHashSet<Value>;
}

pub struct Registry {
    pub tensor_ops: Option<Box<dyn TensorOps>>,
    /// Tried after each op's own.
    pub common_folds: Vec<Pattern>,
    ops: FxHashMap<String, OpDef>,
    formats: FxHashMap<String, Vec<Element>>,
    symbols: BTreeMap<String, SymbolDef>,
    passes: BTreeMap<String, PassDef>,
    /// By dialect and name.
    directives: BTreeMap<(String, String), Directive>,
    /// The dialects that are declared in full, so that any other op in them is a mistake, and whether
    /// each is the workspace's own.
    closed: FxHashMap<String, bool>,
    /// The passes that log each rewrite. An empty list stands for all.
    pub(crate) traced: OnceLock<Vec<String>>,
    /// The hand-written code that was needed, but that only a compiled dialect has.
    missed: Mutex<BTreeSet<String>>,
}

impl Default for Registry {
    /// With the passes that work on any dialect.
    fn default() -> Self {
        let (
            tensor_ops,
            common_folds,
            ops,
            formats,
            symbols,
            passes,
            directives,
            closed,
            traced,
            missed,
        ) = Default::default();
        let mut registry = Self {
            tensor_ops,
            common_folds,
            ops,
            formats,
            symbols,
            passes,
            directives,
            closed,
            traced,
            missed,
        };
        let summary = "Apply each op's folds and patterns, and erase unused ops";
        registry.add_pass(PassDef::new("canonicalize", summary).folding().hoisting_constants());
        let summary = "Merge equal ops, and erase unused ones";
        registry.add_pass(PassDef::new("cse", summary).doing(Work::MergeCommonOps));
        registry
    }
}

impl Registry {
    pub fn add_dialect(&mut self, name: &str) {
        self.closed.insert(name.to_owned(), true);
    }

    /// For one of MLIR's, all of whose ops are declared.
    pub fn add_upstream_dialect(&mut self, name: &str) {
        self.closed.insert(name.to_owned(), false);
    }

    pub fn add_directive(&mut self, dialect: &str, name: &str, directive: Directive) {
        self.directives.insert((dialect.to_owned(), name.to_owned()), directive);
    }

    pub(crate) fn directive(&self, dialect: &str, name: &str) -> Result<Directive> {
        let own = self.directives.get(&(dialect.to_owned(), name.to_owned())).copied();
        own.or_else(|| upstream::directive(dialect, name))
            .ok_or_else(|| self.miss(&format!("custom<{name}>")))
    }

    /// Notes that hand-written code was needed, and gives the error for where nothing can do without it.
    pub fn miss(&self, what: &str) -> ir::Error {
        self.missed.lock().unwrap_or_else(PoisonError::into_inner).insert(what.to_owned());
        error!("{what} is hand-written, so it takes the compiled dialect: run `opc opt`")
    }

    pub fn take_missed(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.missed.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// An op whose format has a mistake, which the generator refuses, has none.
    pub fn add_op(&mut self, mut op: OpDef) {
        if op.is_upstream {
            op.folds.extend(upstream::fold(&op.name));
        }
        let format = op.format.as_ref().map(|text| parse_format(text, &op, op.infer.is_some()));
        self.formats.extend(format.and_then(Result::ok).map(|it| (op.name.clone(), it)));
        self.ops.insert(op.name.clone(), op);
    }

    /// Adds to an op that is here already.
    pub fn extend_op(&mut self, name: &str, extend: impl FnOnce(OpDef) -> OpDef) {
        if let Some(op) = self.ops.remove(name) {
            self.add_op(extend(op));
        }
    }

    pub fn add_symbol(&mut self, symbol: SymbolDef) {
        self.symbols.insert(symbol.name.clone(), symbol);
    }

    pub fn add_pass(&mut self, pass: PassDef) {
        self.passes.insert(pass.name.clone(), pass);
    }

    pub fn op(&self, name: &str) -> Option<&OpDef> {
        self.ops.get(name)
    }

    pub fn symbol(&self, name: &str) -> Option<&SymbolDef> {
        self.symbols.get(name)
    }

    pub fn symbols(&self) -> impl Iterator<Item = &SymbolDef> + Clone {
        self.symbols.values()
    }

    pub fn pass(&self, name: &str) -> Option<&PassDef> {
        self.passes.get(name)
    }

    pub fn passes(&self) -> impl Iterator<Item = &PassDef> {
        self.passes.values()
    }

    pub fn is_closed(&self, dialect: &str) -> bool {
        self.closed.contains_key(dialect)
    }

    pub(crate) fn is_own(&self, dialect: &str) -> bool {
        self.closed.get(dialect) == Some(&true)
    }

    /// Refuses each op of a dialect that neither the workspace nor MLIR nor tt-mlir has.
    pub(crate) fn ensure_registered(&self, module: &Module) -> Result<()> {
        let mut errors = Vec::new();
        module.root.walk(&mut |op| {
            let dialect = op.dialect();
            if !upstream::is_registered(dialect)
                && !self.is_closed(dialect)
                && self.op(&op.name).is_none()
            {
                errors.push(op.blame(error!(
                    "is of an unregistered dialect; --allow-unregistered-dialect lets it pass"
                )));
            }
        });
        ir::Error::all(errors)
    }

    pub(crate) fn traces(&self, pass: &str) -> bool {
        self.traced.get().is_some_and(|names| names.is_empty() || names.iter().any(|it| it == pass))
    }

    pub fn syntax(&self) -> Option<&dyn Syntax> {
        Some(self)
    }

    /// Parses and verifies.
    pub fn read(&self, text: &str) -> Result<Module> {
        self.verified(ir::parse_with(text, self.syntax())?)
    }

    /// The module with its defaults filled in, if it is valid.
    pub fn verified(&self, module: Module) -> Result<Module> {
        if self.tensor_ops.is_some() && !self.needs_graph(&module) {
            return self.verify_tensor_ops(&module).map(|()| module);
        }
        self.finish(Ir::new(self, module))
    }

    /// Tensor ops in plain functions need none, and a model is verified much sooner without.
    fn needs_graph(&self, module: &Module) -> bool {
        let mut needs = module.branching_op().is_some();
        module.root.walk(&mut |op| {
            needs |= match self.op(&op.name) {
                Some(def) if def.is_tensor_op => def.has_own_rules(),
                Some(_) => ![ir::MODULE, ir::FUNCTION, ir::CALL, ir::RETURN].contains(&&*op.name),
                None => self.is_closed(op.dialect()),
            };
        });
        needs
    }

    pub(crate) fn finish(&self, ir: Ir) -> Result<Module> {
        let module = ir.verify().map(|()| ir.into_module())?;
        self.verify_tensor_ops(&module).map(|()| module)
    }

    fn verify_tensor_ops(&self, module: &Module) -> Result<()> {
        self.tensor_ops.iter().try_for_each(|ops| ops.verify(module))
    }

    pub fn print(&self, module: &Module, options: PrintOptions) -> String {
        ir::print_with(module, options, self.syntax())
    }
}

impl Syntax for Registry {
    fn read_op(&self, op: &mut Operation, reader: &mut Reader) -> Result<Option<Vec<Type>>> {
        match (self.op(&op.name), self.formats.get(&*op.name)) {
            (Some(def), Some(format)) => format::read(self, def, format, op, reader).map(Some),
            (Some(def), None) if def.has(&Trait::FunctionLike) => {
                reader.function(op).map(|()| Some(Vec::new()))
            }
            // The parser knows these by itself.
            (Some(def), None)
                if def.is_tensor_op
                    || matches!(def.dialect(), "builtin" | "func")
                    || ["scf.for", "scf.if", "scf.while"].contains(&&*def.name) =>
            {
                Ok(None)
            }
            (Some(def), None) => {
                let name = &def.name;
                let message = format!("`{name}` has no format here; write \"{name}\"(..) : ..");
                let start = reader.offset_behind(name);
                reader.fail_at(start, message)
            }
            (None, _) if self.is_closed(op.dialect()) => {
                let (message, start) = (unknown_op(op).message, reader.offset_behind(&op.name));
                reader.fail_at(start, message)
            }
            (None, _) => Ok(None),
        }
    }

    fn read_symbol(&self, name: &str, reader: &mut Reader) -> Result<Option<String>> {
        self.parse_symbol(name, reader)
    }

    fn write_op<'a>(&self, op: &'a Operation, writer: &mut Writer<'_, 'a>) -> bool {
        let Some(def) = self.op(&op.name) else {
            return false;
        };
        match (self.formats.get(&*op.name), &op.regions[..]) {
            (Some(format), _) => format::write(self, def, format, op, writer),
            (None, [body]) if def.has(&Trait::FunctionLike) => {
                writer.function(op, body);
                true
            }
            _ => false,
        }
    }

    fn result_names(&self, op: &Operation, values: &Values) -> Vec<(usize, String)> {
        let Some(def) = self.op(&op.name) else { return Vec::new() };
        if let Some(name) = upstream::constant_name(op, values) {
            return vec![(0, name)];
        }
        // As ODS has it. MLIR's own results often have no name there, though they have one here.
        let are_named = def.results.len() > 1 && !def.is_upstream;
        let (mut names, mut start) = (Vec::new(), 0);
        for (port, group) in def.results.iter().zip(def.result_groups(op).unwrap_or_default()) {
            let name = port.printed_as.as_ref().or(are_named.then_some(&port.name));
            names.extend(name.filter(|_| !group.is_empty()).map(|it| (start, it.clone())));
            start += group.len();
        }
        names
    }

    fn omits_empty_block(&self, op: &Operation) -> bool {
        self.op(&op.name).is_some_and(|def| !def.has(&Trait::NoTerminator))
    }
}

pub(crate) fn unknown_op(op: &Operation) -> ir::Error {
    error!("the dialect `{}` has no op '{}'", op.dialect(), op.name)
}
