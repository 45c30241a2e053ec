//! The conditions of a pattern, and the ops that it builds.

use super::Checker;
use super::ir::intrinsic;
use super::names::plain_name;
use super::patterns::Position;
use crate::{Binding, Const, Expr, Intrinsic, IrScope, Kind, Member, Pattern, Ty, syntax};
use crate::{Declarations, Guard, formula_type};
use dialect::{AttrDef, OpDef, Plain};
use ir::Arity;
use std::collections::BTreeMap;
use syn::spanned::Spanned;
use text::{Span, Text};

const MAX_CONDITIONS: usize = 32;

/// The name of an argument, its type, and what stands for it if it is left out.
type Slot = (String, Ty, Option<Expr>);

fn empty(ty: &Ty) -> Option<Expr> {
    match ty {
        Ty::List(_) => Some(Expr::new(Kind::List(Vec::new()), ty.clone())),
        Ty::Optional(_) => Some(Expr::absent(ty.clone())),
        _ => None,
    }
}

fn default_of(attr: &AttrDef) -> Option<Expr> {
    let ty = formula_type(attr);
    let own = |value: Kind, own: Ty| match ty {
        Ty::Number | Ty::OneOrMany => Kind::Convert(Expr::new(value, own).into()),
        _ => value,
    };
    let literal = |text: String| Kind::Ir(Intrinsic::Literal(text), Vec::new());
    let kind = match attr.kind.decode(attr.default.as_ref()).unwrap_or(Plain::Absent) {
        Plain::Absent => {
            (attr.optional || attr.default.is_some()).then_some(Kind::Const(Const::Absent))?
        }
        Plain::Bool(value) => Kind::Const(Const::Bool(value)),
        Plain::Int(value) => own(Kind::Const(Const::Int(value)), Ty::Int),
        Plain::Float(value) => own(Kind::Const(Const::Float(value)), Ty::Float),
        Plain::Text(text) => Kind::Const(Const::Text(text)),
        Plain::Ints(values) => {
            own(Kind::List(values.into_iter().map(Expr::int).collect()), Ty::ints())
        }
        Plain::Texts(texts) => Kind::List(texts.iter().map(|it| Expr::text(it)).collect()),
        Plain::Type(ty) => literal(ty.to_string()),
        Plain::Attribute(attribute) => literal(attribute.to_string()),
    };
    Some(Expr::new(kind, ty))
}

fn conjuncts(condition: &syn::Expr) -> Vec<&syn::Expr> {
    let (mut found, mut rest) = (Vec::new(), condition);
    while let syn::Expr::Binary(syn::ExprBinary { left, op: syn::BinOp::And(_), right, .. }) = rest
    {
        found.push(&**right);
        rest = left;
    }
    found.into_iter().chain([rest]).rev().collect()
}

impl<'a> Checker<'a> {
    /// Lets the text build ops.
    pub fn building(self) -> Self {
        Self { builds: true, ..self }
    }

    /// Goes on to `text`, with the names that have been bound.
    pub fn then(&self, text: &'a Text) -> Self {
        Self { locals: self.locals.clone(), ..Self::new(self.context, self.scope, text) }
    }

    pub fn guards(&mut self) -> Option<Vec<Guard>> {
        self.guards_beside(&mut BTreeMap::new())
    }

    /// `met` has the named conditions that have come up, and whether each is checked to its end.
    fn guards_beside(&mut self, met: &mut BTreeMap<String, bool>) -> Option<Vec<Guard>> {
        let Some(condition) = syntax::parse_condition(self.text, self.context.diagnostics) else {
            let names = syntax::names_in(&self.text.value).into_iter();
            let unknown: Vec<_> = names.filter(|name| self.variable(name).is_none()).collect();
            self.locals.extend(unknown.into_iter().map(|name| (name.to_owned(), None)));
            return None;
        };
        let guards: Vec<_> =
            conjuncts(&condition).into_iter().map(|it| self.conjunct(it, met)).collect();
        Some(guards.into_iter().collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn conjunct(
        &mut self,
        condition: &syn::Expr,
        met: &mut BTreeMap<String, bool>,
    ) -> Option<Vec<Guard>> {
        let name = plain_name(condition).unwrap_or_default();
        let Some(named) =
            self.ir().and_then(|ir| ir.conditions.iter().find(|it| it.name.value == name))
        else {
            return self.guard(condition).map(|it| vec![it]);
        };
        named.is_used.set(true);
        match met.get(&name) {
            Some(true) => return Some(Vec::new()),
            Some(false) => return self.fail(condition, format!("`{name}` depends on itself")),
            None if met.len() == MAX_CONDITIONS => {
                return self.fail(
                    condition,
                    format!("a pattern has at most {MAX_CONDITIONS} named conditions"),
                );
            }
            None => _ = met.insert(name.clone(), false),
        }
        let mut inner = self.then(&named.text);
        let guards = inner.guards_beside(met);
        self.locals = inner.locals;
        met.insert(name, true);
        guards
    }

    fn guard(&mut self, condition: &syn::Expr) -> Option<Guard> {
        let syn::Expr::Let(test) = condition else {
            return self.typed(condition, &Ty::Bool).map(Guard::That);
        };
        let value = self.expr(&test.expr, None).map(|value| self.settle(value));
        let is_test = matches!(&*test.pat, syn::Pat::TupleStruct(_));
        let position = if is_test { Position::Arm } else { Position::Binding };
        match self.bind(&test.pat, value.as_ref().map(|it| &it.ty), position)? {
            Pattern::Present(inner) if inner.is_irrefutable() => {
                Some(Guard::Present(*inner, value?))
            }
            Pattern::Present(_) => self.fail(&test.pat, "expected `Some(name)`"),
            pattern => Some(Guard::Let(pattern, value?)),
        }
    }

    /// Checks the text as what an op becomes, and gives it as a list of values.
    pub fn replacement(mut self, count: Option<usize>) -> Option<Expr> {
        let (value, span) = self.part(0..self.text.value.len(), None)?;
        let given = match (&value.kind, &value.ty) {
            (Kind::List(items), _) => Some(items.len()),
            (_, Ty::Tuple(items)) if items.iter().all(|it| *it == Ty::VALUE) => Some(items.len()),
            (_, ty) => (*ty == Ty::VALUE).then_some(1),
        };
        if let Some((count, given)) = count.zip(given).filter(|(count, given)| count != given) {
            let message = format!("the op has {count} results, but this gives {given}");
            return self.context.diagnostics.fail(span, message);
        }
        self.listed(value, span)
    }

    fn listed(&self, value: Expr, span: Span) -> Option<Expr> {
        let list = |items| Expr::new(Kind::List(items), Ty::VALUE.list());
        let block = |lets, last: Expr| Expr::new(Kind::Block(lets, last.into()), Ty::VALUE.list());
        Some(match (value.kind, value.ty) {
            (Kind::Block(mut lets, last), _) => match self.listed(*last, span)? {
                Expr { kind: Kind::Block(more, last), .. } => {
                    lets.extend(more);
                    block(lets, *last)
                }
                last => block(lets, last),
            },
            (Kind::Tuple(items), _) if items.iter().all(|it| it.ty == Ty::VALUE) => list(items),
            (kind, ty) if ty == Ty::UNIT => {
                block(vec![(Pattern::Any, Expr::new(kind, ty))], list(Vec::new()))
            }
            (kind, ty) if ty == Ty::VALUE => list(vec![Expr::new(kind, ty)]),
            (kind, ty) if ty == Ty::VALUE.optional() => {
                let (pattern, present) = self.temporary("value", &Ty::VALUE);
                let present = (Pattern::Present(pattern.into()), list(vec![present]));
                let arms = vec![present, (Pattern::Any, list(Vec::new()))];
                Expr::new(Kind::Match(Expr::new(kind, ty).into(), arms), Ty::VALUE.list())
            }
            (kind, Ty::Tuple(types)) => {
                let (patterns, items): (_, Vec<_>) =
                    types.iter().map(|ty| self.temporary("value", ty)).unzip();
                let are_single = types.iter().all(|ty| *ty == Ty::VALUE);
                let last = if are_single {
                    list(items)
                } else {
                    let lists = items.into_iter().map(|item| self.listed(item, span));
                    let lists = Expr::new(
                        Kind::List(lists.collect::<Option<_>>()?),
                        Ty::VALUE.list().list(),
                    );
                    self.builtin("flatten", vec![lists], &proc_macro2::TokenStream::new())?
                };
                block(vec![(Pattern::Tuple(patterns), Expr::new(kind, Ty::Tuple(types)))], last)
            }
            (kind, ty) if ty.fits(&Ty::VALUE.list()) => {
                self.convert(Expr::new(kind, ty), &Ty::VALUE.list())
            }
            (_, ty) => {
                let message = format!("expected a value for each result, found {ty}");
                return self.context.diagnostics.fail(span, message);
            }
        })
    }

    fn may_build(&self, whole: &impl Spanned) -> Option<()> {
        self.builds
            .then_some(())
            .or_else(|| self.fail(whole, "only `becomes` and `prelude` can build ops"))
    }

    /// One argument for each slot.
    pub(super) fn arguments(
        &mut self,
        callee: &str,
        slots: Vec<Slot>,
        call: &syn::ExprCall,
    ) -> Option<Vec<Expr>> {
        let names: Vec<_> = slots.iter().map(|(name, ..)| name.as_str()).collect();
        let usage = || format!("expected {callee}({})", names.join(", "));
        let mut given: Vec<Option<Option<Expr>>> = vec![None; slots.len()];
        for (position, argument) in call.args.iter().enumerate() {
            let (index, value) = match argument {
                syn::Expr::Assign(named) => {
                    let (name, span) =
                        (plain_name(&named.left).unwrap_or_default(), self.span(&named.left));
                    let unknown =
                        || self.context.diagnostics.unknown(span, "argument", &name, &names);
                    (names.iter().position(|it| *it == name).or_else(unknown)?, &*named.right)
                }
                _ if position < slots.len() => (position, argument),
                _ => return self.fail_with_help(argument, "too many arguments".into(), usage()),
            };
            let value = match value {
                syn::Expr::Call(new)
                    if slots[index].1 == Ty::REGION
                        && plain_name(&new.func).is_some_and(|it| it == "region") =>
                {
                    self.new_region(new)
                }
                _ => self.typed(value, &slots[index].1),
            };
            if given[index].replace(value).is_some() {
                return self.fail(argument, format!("`{}` is given twice", names[index]));
            }
        }
        let arguments = given.into_iter().zip(&slots).map(|(value, (name, _, default))| {
            let missing =
                || self.fail_with_help(call, format!("missing argument `{name}`"), usage());
            value.unwrap_or_else(|| default.clone().or_else(missing))
        });
        arguments.collect::<Vec<_>>().into_iter().collect()
    }

    fn new_region(&mut self, call: &syn::ExprCall) -> Option<Expr> {
        let (types, closure) = match call.args.iter().collect::<Vec<_>>()[..] {
            [types, syn::Expr::Closure(closure)] if closure.inputs.len() == 1 => (types, closure),
            _ => return self.fail(call, "expected `region([types], |[arguments]| ..)`"),
        };
        let types = self.typed(types, &Ty::TYPE.list());
        let (parameters, body) = self.closure(closure, &[Ty::VALUE.list()])?;
        let binding: Binding = match &parameters[0] {
            Pattern::Bind(binding) => binding.clone(),
            _ => self.scope.binding("arguments"),
        };
        Some(intrinsic(
            Intrinsic::NewRegion(binding),
            vec![types?, self.discarded(body)],
            Ty::REGION,
        ))
    }

    /// `value`, for its effects alone.
    pub fn discarded(&self, value: Expr) -> Expr {
        if value.ty == Ty::UNIT {
            return value;
        }
        let (mut lets, last) = match value.kind {
            Kind::Block(lets, last) => (lets, *last),
            kind => (Vec::new(), Expr::new(kind, value.ty)),
        };
        lets.push((Pattern::Any, self.settle(last)));
        Expr::new(Kind::Block(lets, Expr::unit().into()), Ty::UNIT)
    }

    pub(super) fn build(&mut self, ir: &IrScope, op: &OpDef, call: &syn::ExprCall) -> Option<Expr> {
        self.may_build(call)?;
        if op.successors.iter().any(|it| !it.is_variadic) {
            return self.fail(
                call,
                format!("{} has successors, and a formula cannot name a block", op.name),
            );
        }
        let port = |port: &dialect::Port, one| {
            let ty = Declarations::port_type(port, one);
            let exact = match (&port.constraint, port.arity, &ty) {
                (dialect::Constraint::Exact(text), Arity::One, Ty::Ir(crate::IrTy::Type)) => {
                    Some(intrinsic(Intrinsic::Literal(text.clone()), Vec::new(), Ty::TYPE))
                }
                _ => None,
            };
            // A tensor op's formula gives the types of the results, unless the pattern does.
            let is_inferred = op.is_tensor_op && ty == Ty::TYPE;
            let ty = if is_inferred { ty.optional() } else { ty };
            (port.name.clone(), ty.clone(), exact.or_else(|| empty(&ty)))
        };
        let results = op.results.iter().filter(|_| !ir.declared.inferring.contains(&op.name));
        let slots = (op.operands.iter().map(|it| port(it, Ty::VALUE)))
            .chain(op.attrs.iter().map(|it| (it.name.clone(), formula_type(it), default_of(it))))
            .chain(
                op.regions
                    .iter()
                    .map(|it| (it.name.clone(), Ty::REGION, Some(Expr::absent(Ty::REGION)))),
            )
            .chain(results.map(|it| port(it, Ty::TYPE)));
        // MLIR adds flags to its ops over time, so those must not push the other arguments back.
        let has_flags = op.is_upstream
            && ir.declared.symbols.is_closed(op.dialect())
            && !op.has(&dialect::Trait::FunctionLike);
        let mut slots: Vec<_> = slots.enumerate().collect();
        slots.sort_by_key(|(_, it)| {
            has_flags && it.2.is_some() && op.attrs.iter().any(|attr| attr.name == it.0)
        });
        let (places, slots): (Vec<_>, Vec<_>) = slots.into_iter().unzip();
        let arguments = self.arguments(&op.name.replace('.', "::"), slots, call)?;
        let arguments =
            BTreeMap::from_iter(places.into_iter().zip(arguments)).into_values().collect();
        Some(intrinsic(Intrinsic::Build(op.name.clone()), arguments, Declarations::built_type(op)))
    }

    pub(super) fn copy(
        &mut self,
        ir: &IrScope,
        arguments: &[&syn::Expr],
        whole: &syn::Expr,
    ) -> Option<Expr> {
        self.may_build(whole)?;
        let [original, operands, changes @ ..] = arguments else {
            return self.fail(whole, "expected `copy(op, [operands], attribute = value)`");
        };
        let (op, operands) = (self.expr(original, None), self.typed(operands, &Ty::VALUE.list()));
        let op = op?;
        let Some(kind) = op.ty.op_kind() else {
            return self.fail(original, format!("expected an op of a known kind, found {}", op.ty));
        };
        if let Some(def) = ir.declared.ops_of_kind(kind).find(|def| !def.regions.is_empty()) {
            return self
                .fail(original, format!("{} has regions, so it cannot be copied", def.name));
        }
        let mut attrs = ir.declared.members(kind);
        attrs.retain(|(_, member, _)| *member == Member::Attr);
        let (mut names, mut values) = (Vec::new(), vec![op.clone(), operands?]);
        for change in changes {
            let syn::Expr::Assign(named) = change else {
                return self.fail(change, "expected `attribute = value`");
            };
            let (name, span) =
                (plain_name(&named.left).unwrap_or_default(), self.span(&named.left));
            let unknown = || {
                self.context.diagnostics.unknown(
                    span,
                    "attribute",
                    &name,
                    attrs.iter().map(|it| &it.0),
                )
            };
            let (.., ty) = attrs.iter().find(|it| it.0 == name).or_else(unknown)?;
            values.push(self.typed(&named.right, ty)?);
            names.push(name);
        }
        Some(intrinsic(Intrinsic::Copy(names), values, Ty::VALUE.list()))
    }

    pub(super) fn inline(&mut self, arguments: &[&syn::Expr], whole: &syn::Expr) -> Option<Expr> {
        self.may_build(whole)?;
        let [region, values] = arguments else {
            return self.fail(whole, "expected `inline(region, [arguments])`");
        };
        let (region, values) =
            (self.typed(region, &Ty::REGION), self.typed(values, &Ty::VALUE.list()));
        Some(intrinsic(Intrinsic::Inline, vec![region?, values?], Ty::VALUE.list()))
    }
}
