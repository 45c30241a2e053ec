//! The pass manager.

use crate::{AttrDef, AttrKind, Ir, OpId, PassDef, Plain, Registry, Work};
use ir::{Attributes, Module, Result, Value, ensure, error, join};
use rustc_hash::FxHashSet;

/// A pass, with a value for each of its options.
#[derive(Clone)]
pub struct Invocation {
    pub pass: String,
    pub options: Attributes,
    /// The ops that lead from the module to those that it runs on, as in `--pass-pipeline`.
    pub nesting: Vec<String>,
}

impl AttrDef {
    /// An option's name on the command line.
    pub fn flag(&self) -> String {
        self.name.replace('_', "-")
    }
}

impl PassDef {
    /// `options` is as in mlir-opt: `max-depth=3 strict`.
    pub fn with_options(&self, options: &str) -> Result<Invocation> {
        let mut values = Attributes::default();
        for option in &self.options {
            option.default.iter().for_each(|it| values.set(&*option.name, it.clone()));
        }
        for entry in options.split_whitespace() {
            let (flag, text) = entry.split_once('=').unwrap_or((entry, ""));
            let option = self.options.iter().find(|it| it.flag() == flag).ok_or_else(|| {
                let known = join(self.options.iter().map(AttrDef::flag), ", ");
                let known = if known.is_empty() { "none" } else { &known };
                error!("--{} has no option `{flag}`; it has {known}", self.name)
            })?;
            let value = match (&option.kind, text) {
                (AttrKind::Bool, "" | "true" | "1") => Some(true.into()),
                (AttrKind::Bool, "false" | "0") => Some(false.into()),
                (AttrKind::Int(_), _) => text.parse::<i64>().ok().map(|it| Plain::Int(it.into())),
                (AttrKind::Float(_), _) => text.parse().ok().map(Plain::Float),
                (AttrKind::String, _) => Some(text.into()),
                _ => None,
            };
            let value = value.and_then(|value| option.kind.encode(value).ok()?);
            let kind = &option.kind;
            let value = value.ok_or_else(|| error!("`{flag}` must be {kind}, not `{text}`"))?;
            values.set(&*option.name, value);
        }
        Ok(Invocation { pass: self.name.clone(), options: values, nesting: Vec::new() })
    }
}

impl Registry {
    pub fn known_pass(&self, name: &str) -> Result<&PassDef> {
        self.pass(name).ok_or_else(|| error!("there is no pass --{name}"))
    }

    /// The passes that `invocation` stands for: itself, or those of a pipeline.
    pub fn expanded(&self, invocation: Invocation) -> Result<Vec<Invocation>> {
        let Work::Pipeline(passes) = self.known_pass(&invocation.pass)?.work else {
            return Ok(vec![invocation]);
        };
        let each = passes(&invocation.options)?.into_iter();
        Ok(each.map(|name| Invocation { pass: name.to_owned(), ..invocation.clone() }).collect())
    }

    /// Runs a pass on a module that has been verified, and verifies what it gives.
    pub fn run(&self, mut module: Module, invocation: &Invocation) -> Result<Module> {
        let (name, pass) = (&invocation.pass, self.known_pass(&invocation.pass)?);
        let after = |error: ir::Error| error.context(format_args!("after --{name}"));
        match &pass.work {
            Work::Pipeline(_) => {
                let passes = self.expanded(invocation.clone())?;
                passes.iter().try_fold(module, |module, it| self.run(module, it))
            }
            Work::Native(run) => {
                ensure!(invocation.nesting.is_empty(), "--{name} runs only on the whole module");
                run(&mut module).and_then(|()| self.verified(module).map_err(after))
            }
            Work::Patterns | Work::MergeCommonOps | Work::Custom(_) => {
                self.finish(self.rewritten(module, pass, invocation)?).map_err(after)
            }
        }
    }

    /// Runs a pass of patterns or `--cse` with its default options, and does not verify what it gives.
    pub fn apply(&self, module: &mut Module, pass: &PassDef) -> Result<()> {
        let taken = std::mem::replace(module, Module::new(Vec::new(), Default::default()));
        *module = self.rewritten(taken, pass, &pass.with_options("")?)?.into_module();
        Ok(())
    }

    fn rewritten<'r>(
        &'r self,
        module: Module,
        pass: &'r PassDef,
        invocation: &Invocation,
    ) -> Result<Ir<'r>> {
        let pinned = self.tensor_ops.as_ref().map(|ops| ops.pinned(&module));
        let mut ir = Ir::new(self, module);
        ir.pass = Some((pass, invocation.options.clone()));
        if pass.conversion.is_none() {
            ir.hide_producers_of(&pinned.unwrap_or_default());
        }
        let anchors = ir.anchors(pass, &invocation.nesting);
        let ran = ir::Error::all(anchors.iter().flat_map(|&it| ir.failed_checks(pass, it)))
            .and_then(|()| anchors.iter().try_for_each(|&it| ir.run_on(pass, it)));
        ran.map(|()| ir).map_err(|error| error.context(format_args!("--{}", pass.name)))
    }
}

impl<'r> Ir<'r> {
    /// An op is pure only on tensors that never change. On any other, no rewrite may move or merge it.
    fn hide_producers_of(&self, pinned: &FxHashSet<Value>) {
        let mut graph = self.graph.borrow_mut();
        for op in graph.inside(Self::ROOT) {
            let node = &mut graph[op];
            let is_pinned = node.op.results.iter().any(|it| pinned.contains(it));
            node.def.take_if(|def| is_pinned && def.has(&crate::Trait::Pure));
        }
    }

    fn anchors(&self, pass: &PassDef, nesting: &[String]) -> Vec<OpId> {
        let graph = self.graph.borrow();
        let own = pass.anchor.iter().filter(|&anchor| nesting.last() != Some(anchor));
        nesting.iter().chain(own).fold(vec![Self::ROOT], |outer, name| {
            let blocks = outer.into_iter().flat_map(|op| graph.blocks_of(op));
            blocks.flat_map(|it| graph.children(it)).filter(|&op| graph[op].op.is(name)).collect()
        })
    }

    fn failed_checks(&self, pass: &PassDef, anchor: OpId) -> Vec<ir::Error> {
        let ops = if pass.checks.is_empty() {
            Vec::new()
        } else {
            [vec![anchor], self.inside(anchor)].concat()
        };
        let failures = ops.into_iter().flat_map(|op| {
            let checks = pass.checks.iter().filter(move |(on, _)| self.is(op, on));
            checks.filter_map(move |(_, check)| check(self, op).err().map(|it| self.blame(op, it)))
        });
        failures.collect()
    }

    fn run_on(&self, pass: &'r PassDef, anchor: OpId) -> Result<()> {
        if let Some(prelude) = &pass.prelude {
            let mut graph = self.graph.borrow_mut();
            ensure!(!graph[anchor].regions.is_empty(), "the anchor has no region");
            let region = graph[anchor].regions[0];
            graph.cursor = Some((region, graph[region].first));
            graph.location = graph[anchor].op.location.clone();
            drop(graph);
            prelude(self, anchor)?;
        }
        self.graph.borrow_mut().touched.clear();
        let position = self.graph.borrow()[anchor].op.location.position;
        match (&pass.work, &pass.conversion) {
            (Work::MergeCommonOps, _) => {
                self.eliminate_common_ops(anchor);
                Ok(())
            }
            (Work::Custom(run), _) => run(self, anchor),
            (_, Some(_)) => self.convert(pass, anchor),
            // A pass that only checks changes nothing.
            _ if !pass.checks.is_empty() && pass.patterns.is_empty() && !pass.fold => Ok(()),
            (_, None) => self.apply_greedily(pass, anchor),
        }
        .map_err(|error| error.at(position))
    }
}
