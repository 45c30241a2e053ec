//! Runs one pass.

use crate::{AttrDef, AttrKind, Ir, OpId, PassDef, Plain, Registry};
use ir::{Attributes, Module, Result, ensure, error, join};

/// A pass, with a value for each of its options.
#[derive(Clone)]
pub struct Invocation {
    pub pass: String,
    options: Attributes,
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
        Ok(Invocation { pass: self.name.clone(), options: values })
    }
}

impl Registry {
    /// Runs a pass on a module that has been verified, and verifies what it gives.
    pub fn run(&self, module: Module, invocation: &Invocation) -> Result<Module> {
        let name = &invocation.pass;
        let pass = self.pass(name).ok_or_else(|| error!("there is no pass --{name}"))?;
        let mut ir = Ir::new(self, module);
        ir.pass = Some((pass, invocation.options.clone()));
        let anchors = match &pass.anchor {
            None => vec![Ir::ROOT],
            Some(anchor) => {
                let children = ir.ops(ir.graph.borrow()[Ir::ROOT].regions[0]);
                children.into_iter().filter(|&op| ir.is(op, anchor)).collect()
            }
        };
        let ran = anchors.into_iter().try_for_each(|anchor| ir.run_on(pass, anchor));
        ran.map_err(|error| error.context(format_args!("--{name}")))?;
        ir.verify().map_err(|error| error.context(format_args!("after --{name}")))?;
        Ok(ir.into_module())
    }
}

impl<'r> Ir<'r> {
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
        match pass.conversion {
            Some(_) => self.convert(pass, anchor),
            None => self.apply_greedily(pass, anchor),
        }
        .map_err(|error| error.at(position))
    }
}
