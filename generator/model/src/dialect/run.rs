//! The dialects as they run with no build: their definitions, with the interpreter in each.

use super::{Dialects, OpSpec, Origin, PassSpec, Rewrite};
use backend::Catalogue;
use dialect::{Conversion, Ir, OpDef, OpId, PassDef, Pattern, Registry};
use formula::{Declarations, Expr, Routine, Subject};
use ir::Attribute;
use sim::Dynamic;
use std::sync::Arc;

impl formula::Dialects for Dialects {
    fn declared(&self) -> &Declarations {
        &self.declared
    }

    fn method(&self, op: &str, interface: &str, name: &str) -> Option<&Routine<Expr>> {
        let own = self.ops.get(op).and_then(|it| it.methods.get(&(interface.into(), name.into())));
        own.or_else(|| self.interfaces.get(interface)?.defaults.get(name))
    }
}

impl Dialects {
    /// `catalogue` has the tensor ops, if the workspace has any.
    pub fn registry(self: &Arc<Self>, catalogue: Option<&'static Catalogue>) -> Registry {
        let mut registry = Registry::default();
        catalogue.into_iter().for_each(|it| backend::register(it, &mut registry));
        for dialect in self.dialects.values().filter(|it| it.is_complete) {
            match dialect.origin {
                Origin::Workspace => registry.add_dialect(&dialect.name),
                _ => registry.add_upstream_dialect(&dialect.name),
            }
        }
        for (name, symbol) in self
            .symbols
            .iter()
            .filter(|(_, it)| self.dialects[it.def.dialect()].origin != Origin::TensorSpecs)
        {
            let (all, name) = (self.clone(), name.clone());
            registry.add_symbol(symbol.def.clone().verifier(move |ir, value: &Attribute| {
                Subject::new(&*all, ir, value.clone().into()).verify(&all.symbols[&name].verify)
            }));
        }
        self.ops.values().for_each(|op| registry.add_op(self.running_op(op)));
        self.passes.values().for_each(|pass| registry.add_pass(self.running_pass(pass)));
        registry
    }

    /// `find` finds the same rewrite again, since a pattern outlives any borrow.
    fn running_pattern(
        self: &Arc<Self>,
        find: impl Fn(&Self) -> &Rewrite + Send + Sync + 'static,
    ) -> Pattern {
        let (all, &Rewrite { ref name, ref on, decomposes, .. }) = (self.clone(), find(self));
        Pattern {
            decomposes,
            ..Pattern::new(name, on, move |ir, op| Subject::op(&*all, ir, op).rewrite(find(&all)))
        }
    }

    fn running_op(self: &Arc<Self>, spec: &OpSpec) -> OpDef {
        let (all, name) = (self.clone(), spec.def.name.clone());
        let mut def = spec.def.clone().verifier(move |ir, op| {
            let (subject, spec) = (Subject::op(&*all, ir, op), &all.ops[&name]);
            if spec.has_custom_verifier {
                ir.miss(&format!("the verifier of {name}"));
            }
            let mut inherited = spec.def.interfaces.iter().map(|it| &all.interfaces[it].verify);
            inherited
                .try_for_each(|rules| subject.verify(rules))
                .and_then(|()| subject.verify(&spec.verify))
        });
        def.verify.take_if(|_| {
            spec.def.interfaces.is_empty()
                && spec.verify.steps.is_empty()
                && !spec.has_custom_verifier
        });
        if let Some(infer) = spec.infer.clone() {
            let all = self.clone();
            def = def.inferring(move |ir, op| Subject::op(&*all, ir, op).value(&infer)?.get());
        }
        (0..spec.folds.len()).fold(def, |def, index| {
            let name = spec.def.name.clone();
            def.fold(self.running_pattern(move |all| &all.ops[&name].folds[index]))
        })
    }

    fn running_pass(self: &Arc<Self>, spec: &PassSpec) -> PassDef {
        let patterns = (0..spec.patterns.len()).map(|index| {
            let name = spec.name.clone();
            self.running_pattern(move |all| &all.passes[&name].patterns[index])
        });
        let conversion = spec.conversion.as_ref().map(|it| {
            let (legal, illegal, retyped) =
                (it.legal.clone(), it.illegal.clone(), it.retyped.clone());
            let conversion =
                Conversion { is_full: it.is_full, legal, illegal, retyped, types: Vec::new() };
            it.types.iter().cloned().fold(conversion, |conversion, (from, to)| {
                let all = self.clone();
                conversion.ty(from, move |ir, ty| {
                    Subject::new(&*all, ir, Dynamic::Type(ty)).value(&to)?.get()
                })
            })
        });
        let mut def = PassDef {
            anchor: spec.anchor.clone(),
            options: spec.options.iter().map(|(option, _)| option.clone()).collect(),
            patterns: patterns.collect(),
            fold: spec.fold,
            hoists_constants: spec.hoists_constants,
            conversion,
            ..PassDef::new(&spec.name, &spec.summary)
        };
        for (on, rules) in spec.checks.clone() {
            let all = self.clone();
            def = def.check(&on, move |ir, op| Subject::op(&*all, ir, op).verify(&rules));
        }
        if spec.is_custom {
            let flag = format!("--{}", spec.name);
            return def.custom(move |ir, _: OpId| Err(ir.miss(&flag)));
        }
        let (all, Some(prelude)) = (self.clone(), spec.prelude.clone()) else { return def };
        def.prelude(move |ir: &Ir, op: OpId| Subject::op(&*all, ir, op).value(&prelude).map(drop))
    }
}
