//! Checks the formulas of ops, types and interfaces.

use super::attrs::check_distinct;
use super::op::{entries, implied_type, names_meant};
use super::{
    Declarations, Guard, Interface, InterfaceDef, OpSpec, Rewrite, SymbolSpec, dialect_of,
    formula_type,
};
use crate::draft::Draft;
use crate::keys::dialect as keys;
use crate::spec::one_line;
use dialect::{OpDef, SymbolDef};
use formula::{
    Checker, Context, Expr, Intrinsic, IrScope, Kind, Member, Reach, Routine, RoutineBuilder,
    Scope, Step, Ty,
};
use ir::Arity;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use text::{Node, Span, Table, Text};

/// Where the formulas of one dialect are checked.
#[derive(Clone, Copy)]
pub struct Desk<'a> {
    pub context: Context<'a>,
    pub declared: &'a Arc<Declarations>,
    pub dialect: &'a str,
}

pub fn this(ty: Ty) -> Expr {
    Expr::new(Kind::Ir(Intrinsic::This, Vec::new()), ty)
}

pub fn summary(table: Table) -> String {
    table.text("summary").map(|it| one_line(it, table.diagnostics)).unwrap_or_default()
}

pub fn description(table: Table) -> String {
    table.string("description").unwrap_or_default().replace("\r\n", "\n")
}

/// It names a generated function, and so none of those that stand beside it.
pub fn pattern_name(table: Table) -> Option<(String, Span)> {
    let name = table.required_text("name")?;
    if !crate::is_lower_case_name(&name.value) || ["definition", "prelude"].contains(&&*name.value)
    {
        let rule = "a pattern's name is in lower case, like `cancel_pair`, and is neither `definition` nor `prelude`";
        table.diagnostics.error(name.span, rule);
    }
    Some((name.value.clone(), name.span))
}

fn with_arguments(mut scope: Scope, interface: &InterfaceDef, method: &str) -> Scope {
    for (position, (name, ty)) in interface.arguments_of(method).iter().enumerate() {
        scope.alias(
            name,
            Expr::new(
                Kind::Ir(Intrinsic::Argument(name.clone(), position), Vec::new()),
                ty.clone(),
            ),
        );
    }
    scope
}

impl<'a> Desk<'a> {
    pub fn scope(self, reach: Reach, converts: bool) -> Scope {
        let (declared, dialect) = (self.declared.clone(), self.dialect.to_owned());
        Scope::on_ir(IrScope {
            declared,
            dialect,
            reach,
            converts,
            converted_from: None,
            conditions: [].into(),
        })
    }

    /// Adds `op`, which is of `kind`, and its members.
    pub fn with_op(self, mut scope: Scope, kind: &str) -> Scope {
        let (op, nothing) = (this(Ty::op(kind)), Text::default());
        let (reach, converts) =
            scope.ir.as_ref().map_or((Reach::All, false), |it| (it.reach, it.converts));
        for (name, member, value) in Checker::new(self.context, &scope, &nothing).members(&op) {
            match (member, reach) {
                (Member::Method, Reach::Method | Reach::Parts)
                | (Member::Result | Member::Region, Reach::Parts) => {}
                (Member::Operand, _) if converts => {
                    let each = if value.ty == Ty::VALUE {
                        "converted(it)"
                    } else {
                        "it.map(|it| converted(it))"
                    };
                    let each = Text::derived(each, Default::default());
                    let converted =
                        Checker::new(self.context, &scope, &each).with_local("it", value).infer();
                    scope.define(&name, converted);
                }
                _ => scope.define(&name, Some(value)),
            }
        }
        if reach != Reach::Parts {
            scope.alias("op", op);
        }
        scope
    }

    /// The rules of `table`, after those that the keys of its attributes ask for.
    pub fn verify(self, mut scope: Scope, table: Table, attrs: &str) -> Routine<()> {
        table
            .texts("let")
            .into_iter()
            .for_each(|text| Checker::define_all(self.context, &mut scope, text));
        let mut draft = Draft::in_scope(self.context, scope);
        for node in table.get(attrs).map_or(&[][..], Node::one_or_many) {
            let entry = Table { node, diagnostics: table.diagnostics };
            if let Some(name) = node
                .get("name")
                .and_then(Node::as_text)
                .filter(|it| draft.scope.get(&it.value).is_some())
            {
                draft.value_rules(&name.value, &crate::signature::limits(entry), true);
            }
        }
        draft.add_rules(table);
        let mut routine = RoutineBuilder::new(&draft.scope);
        draft.rules.iter().for_each(|rule| routine.push(Step::Require(rule.clone())));
        routine.finish(())
    }

    pub fn value(self, scope: &Scope, text: &Text, wanted: &Ty) -> Option<Routine<Expr>> {
        Some(Routine::of(scope, Checker::new(self.context, scope, text).check(wanted)?))
    }

    pub fn symbol(self, def: &SymbolDef, table: Table) -> SymbolSpec {
        let mut scope = self.scope(Reach::Parts, false);
        let whole = this(if def.is_type() { Ty::TYPE } else { Ty::ATTRIBUTE });
        for (index, param) in def.params.iter().enumerate() {
            let read = Kind::Ir(Intrinsic::Parameter(def.name.clone(), index), vec![whole.clone()]);
            scope.define(&param.name, Some(Expr::new(read, formula_type(param))));
        }
        let names = table.array("params").iter().filter_map(|it| it.get("name")?.as_text());
        for name in names.filter(|name| def.params.iter().all(|it| it.name != name.value)) {
            scope.define(&name.value, None);
        }
        let verify = self.verify(scope, table, "params");
        // A rule that made a type could make this one, and never end.
        for expr in verify.steps.iter().flat_map(Step::exprs) {
            expr.walk(&mut |expr| match &expr.kind {
                Kind::Ir(Intrinsic::Make(text) | Intrinsic::Literal(text), parts) if !parts.is_empty() || self.has_params(text) => {
                    let span = table.get("verify").map_or(table.span(), |it| it.span);
                    table.diagnostics.error(span, "these rules cannot make a dialect's type or attribute that has parameters: use `is`");
                }
                _ => {}
            });
        }
        let format = table.string("format").map(|it| ir::join(it.split_whitespace(), " "));
        SymbolSpec {
            def: def.clone(),
            summary: summary(table),
            description: description(table),
            format,
            verify,
        }
    }

    fn has_params(self, text: &str) -> bool {
        self.declared.symbols.symbols().any(|it| text.contains(&format!("{}<", it.name)))
    }

    pub fn interface(self, def: &InterfaceDef, table: Table) -> Interface {
        let defaults =
            def.methods.iter().zip(table.array("methods")).filter_map(|((name, ty), node)| {
                let scope = with_arguments(
                    self.with_op(self.scope(Reach::Method, false), &def.name),
                    def,
                    name,
                );
                Some((
                    name.clone(),
                    self.value(&scope, node.get("default")?.text(table.diagnostics)?, ty)?,
                ))
            });
        let defaults = defaults.collect();
        let verify =
            self.verify(self.with_op(self.scope(Reach::All, false), &def.name), table, "attrs");
        Interface { def: def.clone(), summary: summary(table), verify, defaults }
    }

    fn own_scope(self, reach: Reach, def: &OpDef, table: Table) -> Scope {
        let mut scope = self.scope(reach, false);
        if self.declared.broken.contains(&def.name) {
            names_meant(table).iter().for_each(|name| scope.define(name, None));
        }
        self.with_op(scope, &def.name)
    }

    pub fn op(self, def: &OpDef, path: &str, table: Table) -> OpSpec {
        if def.is_upstream {
            table.forbid(&["folds", "patterns"], "in an upstream dialect");
        } else {
            table.required("summary");
        }
        let has_rules = table.has("let")
            || table.has("verify")
            || table
                .array("attrs")
                .iter()
                .any(|it| ["min", "one_of", "len"].iter().any(|key| it.get(key).is_some()));
        let mut op = OpSpec::bare(def.clone(), path, &summary(table));
        if has_rules {
            op.verify = self.verify(self.own_scope(Reach::All, def, table), table, "attrs");
        }
        op.has_custom_verifier = table.choice("custom", &[("verify", ())]).is_some();
        self.with_rewrites(
            OpSpec { description: description(table), infer: self.infer(def, table), ..op },
            table,
        )
    }

    /// Adds what any op's spec may have: methods, folds and patterns.
    pub fn with_rewrites(self, op: OpSpec, table: Table) -> OpSpec {
        let (def, stem) = (&op.def, format!("fold_{}", op.def.mnemonic().replace('.', "_")));
        let (fold_keys, pattern_keys) = if def.is_tensor_op {
            (keys::TENSOR_FOLD, keys::TENSOR_PATTERN)
        } else {
            (keys::FOLD, keys::OWN_PATTERN)
        };
        let folds = table.tables("folds", fold_keys).into_iter().zip(1..).map(|(fold, number)| {
            let name = if number == 1 { stem.clone() } else { format!("{stem}_{number}") };
            ((name, fold.span()), fold)
        });
        let patterns = table.tables("patterns", pattern_keys).into_iter();
        let named: Vec<_> =
            folds.chain(patterns.filter_map(|it| Some((pattern_name(it)?, it)))).collect();
        check_distinct(&def.name, named.iter().map(|(name, _)| name.clone()), table.diagnostics);
        let rewrite = |((name, _), it): ((String, Span), Table)| {
            self.rewrite(&name, &def.name, &self.own_scope(Reach::All, def, table), it)
        };
        let (methods, folds) =
            (self.methods(def, table), named.into_iter().filter_map(rewrite).collect());
        OpSpec { methods, folds, ..op }
    }

    fn infer(self, def: &OpDef, table: Table) -> Option<Routine<Expr>> {
        self.declared.inferring.get(&def.name)?;
        let scope = self.with_op(self.scope(Reach::Parts, false), &def.name);
        let nodes = entries(table, "results");
        let types = def.results.iter().zip(&nodes).map(|(port, node)| {
            let implied = Text::derived(implied_type(def, port).unwrap_or_default(), node.span);
            let text = node.get("infer").map_or(Some(&implied), |it| it.text(table.diagnostics))?;
            Checker::new(self.context, &scope, text).check(&Declarations::port_type(port, Ty::TYPE))
        });
        let mut types: Vec<_> = types.collect::<Vec<_>>().into_iter().collect::<Option<_>>()?;
        if def.results.iter().all(|port| port.arity == Arity::One) {
            return Some(Routine::of(&scope, Expr::new(Kind::List(types), Ty::TYPE.list())));
        }
        let lists = def.results.iter().enumerate().map(|(index, port)| match port.arity {
            Arity::One => format!("[t{index}]"),
            Arity::Optional => format!("(if let Some(it) = t{index} {{ [it] }} else {{ [] }})"),
            Arity::Variadic => format!("t{index}"),
        });
        let joined = Text::derived(ir::join(lists, " + "), table.span());
        let mut checker = Checker::new(self.context, &scope, &joined);
        for (index, ty) in types.drain(..).enumerate() {
            checker = checker.with_local(&format!("t{index}"), ty);
        }
        Some(Routine::of(&scope, checker.check(&Ty::TYPE.list())?))
    }

    fn methods(self, def: &OpDef, table: Table) -> BTreeMap<(String, String), Routine<Expr>> {
        let (given, diagnostics) = (table.entries("methods"), table.diagnostics);
        let interfaces = || def.interfaces.iter().map(|it| &self.declared.interfaces[it]);
        let known = || interfaces().flat_map(|it| &it.methods).map(|(name, _)| name);
        let stray: Vec<_> =
            given.iter().filter(|(name, _)| known().all(|it| *it != name.value)).collect();
        let is_broken = self.declared.broken.contains(&def.name);
        for (name, _) in stray.iter().filter(|_| !is_broken) {
            diagnostics.unknown::<()>(name.span, "method", &name.value, known());
        }
        let span = table.get("traits").map_or(table.span(), |it| it.span);
        let mut methods = BTreeMap::new();
        for interface in interfaces() {
            for (name, ty) in &interface.methods {
                let scope =
                    with_arguments(self.own_scope(Reach::Method, def, table), interface, name);
                let field = Text::derived(format!("r#{name}"), span);
                let text = match given.iter().find(|(given, _)| given.value == *name) {
                    Some((_, node)) => node.text(diagnostics),
                    None if scope.get(name).is_some() => Some(&field),
                    None if interface.defaulted.contains(name)
                        || !stray.is_empty()
                        || is_broken =>
                    {
                        None
                    }
                    None => diagnostics.fail(
                        span,
                        format!(
                            "{} needs {} to give `{name}`, in [methods]",
                            interface.name, def.name
                        ),
                    ),
                };
                let key = (interface.name.clone(), name.clone());
                methods
                    .extend(text.and_then(|text| self.value(&scope, text, ty)).map(|it| (key, it)));
            }
        }
        methods
    }

    pub fn rewrite(self, name: &str, on: &str, scope: &Scope, table: Table) -> Option<Rewrite> {
        let nothing = Text::default();
        let mut checker = Checker::new(self.context, scope, table.text("when").unwrap_or(&nothing));
        let guards = if table.text("when").is_some() { checker.guards() } else { Some(Vec::new()) };
        let results = self.declared.ops.get(on).map(|op| &op.results);
        let count =
            results.filter(|it| it.iter().all(|port| port.arity == Arity::One)).map(Vec::len);
        let becomes = table
            .required_text("becomes")
            .and_then(|it| checker.then(it).building().replacement(count));
        let erase: Vec<_> =
            table.texts("erase").into_iter().map(|it| checker.then(it).check(&Ty::OP)).collect();
        let (becomes, erase): (_, Vec<_>) = (becomes?, erase.into_iter().collect::<Option<_>>()?);
        // Each name is worked out just before its first use, and all before anything changes.
        let (mut closed, mut defined) = (Vec::new(), BTreeSet::new());
        let mut define = |closed: &mut Vec<Guard>, exprs: Vec<&Expr>| {
            let needed = scope.needed(exprs).into_iter().filter(|&index| defined.insert(index));
            closed.extend(
                needed
                    .map(|index| &scope.definitions[index])
                    .map(|it| Guard::Let(it.pattern.clone(), it.value.clone())),
            );
        };
        for guard in guards? {
            define(&mut closed, vec![guard.expr()]);
            closed.push(guard);
        }
        define(&mut closed, erase.iter().chain([&becomes]).collect());
        Some(Rewrite {
            name: name.to_owned(),
            summary: summary(table),
            on: on.to_owned(),
            span: table.span(),
            example: table.string("example"),
            decomposes: table.flag("decomposes"),
            guards: closed,
            becomes,
            erase,
        })
    }
}

/// The dialects whose ops, types and attributes `exprs` make.
pub fn dialects_made<'e>(
    exprs: impl IntoIterator<Item = &'e Expr>,
    declared: &Declarations,
) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for expr in exprs {
        expr.walk(&mut |expr| match &expr.kind {
            Kind::Ir(Intrinsic::Build(name) | Intrinsic::Make(name), _) => {
                found.insert(dialect_of(name).to_owned());
            }
            Kind::Ir(Intrinsic::Literal(text), _) => found.extend(declared.dialects_in(text)),
            _ => {}
        });
    }
    found
}
