//! What a dialect's specs name, of their own and of other dialects.

use dialect::{AttrDef, AttrKind, Constraint};
use formula::{Expr, Intrinsic, Kind, Routine, Step, Ty};
use model::dialect::{Dialects, Rewrite};
use std::collections::BTreeSet;

pub struct Mentions<'a> {
    all: &'a Dialects,
    /// The full names of ops, interfaces, types, attributes and enums.
    pub names: BTreeSet<String>,
    /// The types and attributes that are tested for, made or taken apart, and not just spelled.
    pub opened: BTreeSet<String>,
}

pub fn mentions<'a>(all: &'a Dialects, dialect: &str) -> Mentions<'a> {
    let mut found = Mentions { all, names: BTreeSet::new(), opened: BTreeSet::new() };
    for symbol in all.symbols_of(dialect) {
        found.attrs(&symbol.def.params);
        found.rules(&symbol.verify);
    }
    for interface in all.interfaces_of(dialect) {
        found.attrs(&interface.def.attrs);
        let arguments = interface.def.arguments.values().flatten();
        interface.def.methods.iter().chain(arguments).for_each(|(_, ty)| found.ty(ty));
        found.rules(&interface.verify);
        found.exprs(interface.defaults.values().flat_map(Routine::exprs));
    }
    for op in all.ops_of(dialect) {
        found.attrs(&op.def.attrs);
        op.def.ports().for_each(|port| found.constraint(&port.constraint));
        found.names.extend(op.def.interfaces.iter().cloned());
        found.rules(&op.verify);
        found.exprs(op.infer.iter().chain(op.methods.values()).flat_map(Routine::exprs));
        op.folds.iter().for_each(|fold| found.pattern(fold));
    }
    for pass in all.passes_of(dialect) {
        found.names.extend(pass.anchor.iter().chain(pass.checks.iter().map(|it| &it.0)).cloned());
        found.exprs(pass.check_exprs());
        found.exprs(pass.prelude.iter().flat_map(Routine::exprs));
        pass.patterns.iter().for_each(|pattern| found.pattern(pattern));
        for (from, to) in pass.conversion.iter().flat_map(|it| &it.types) {
            found.constraint(from);
            found.exprs(to.exprs());
        }
    }
    found
}

impl Mentions<'_> {
    fn enums(&mut self, attrs: &[AttrDef]) {
        for attr in attrs {
            if let AttrKind::Enum(def) | AttrKind::Bits(def) = &attr.kind {
                self.names.insert(def.name.clone());
            }
        }
    }

    fn attrs(&mut self, attrs: &[AttrDef]) {
        self.enums(attrs);
        attrs.iter().filter_map(|it| it.kind.constraint()).for_each(|it| self.constraint(it));
    }

    fn open(&mut self, symbol: &str) {
        self.names.insert(symbol.to_owned());
        self.opened.insert(symbol.to_owned());
    }

    fn constraint(&mut self, constraint: &Constraint) {
        match constraint {
            Constraint::Container(_, element) => self.constraint(element),
            Constraint::Exact(text) => self.text(text),
            Constraint::Symbol(name, parts) => {
                self.open(name);
                parts.iter().for_each(|it| self.constraint(it));
            }
            Constraint::OneOf(choices) => choices.iter().for_each(|it| self.constraint(it)),
            _ => {}
        }
    }

    fn text(&mut self, text: &str) {
        self.names.extend(self.all.symbols.keys().filter(|name| text.contains(*name)).cloned());
    }

    fn rules(&mut self, routine: &Routine<()>) {
        self.exprs(routine.steps.iter().flat_map(Step::exprs));
    }

    fn pattern(&mut self, pattern: &Rewrite) {
        self.names.insert(pattern.on.clone());
        self.exprs(pattern.exprs());
    }

    fn ty(&mut self, ty: &Ty) {
        match ty {
            Ty::List(inner) | Ty::Optional(inner) => self.ty(inner),
            Ty::Enum(def) => _ = self.names.insert(def.mnemonic.clone()),
            _ => self.names.extend(ty.op_kind().map(str::to_owned)),
        }
    }

    fn exprs<'e>(&mut self, exprs: impl Iterator<Item = &'e Expr>) {
        for expr in exprs {
            expr.walk(&mut |expr| {
                self.ty(&expr.ty);
                match &expr.kind {
                    Kind::Ir(Intrinsic::Literal(text), _) => self.text(text),
                    Kind::Ir(Intrinsic::Build(name), _) => {
                        self.names.insert(name.clone());
                        self.enums(&self.all.ops[name].def.attrs);
                    }
                    Kind::Ir(
                        Intrinsic::Make(name) | Intrinsic::Is(name) | Intrinsic::Parameter(name, _),
                        _,
                    ) => self.open(name),
                    _ => {}
                }
            });
        }
    }
}
