//! The names and functions with which a dialect's formulas read the IR.

use super::Checker;
use super::names::{case_of, segments};
use crate::scope::Definition;
use crate::{
    Builtin, Expr, Intrinsic, IrScope, IrTy, Kind, Member, Pattern, Query, Reach, Style, Ty,
};
use crate::{InterfaceDef, dialect_of, formula_type};
use ::ir::{DType, Reader};
use dialect::{Constraint, SymbolDef};
use heck::ToUpperCamelCase;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

const FORMS: [&str; 7] = ["is", "cast", "copy", "inline", "region", "map", "filter"];

pub(super) fn intrinsic(intrinsic: Intrinsic, arguments: Vec<Expr>, ty: Ty) -> Expr {
    Expr::new(Kind::Ir(intrinsic, arguments), ty)
}

fn symbol_type(symbol: &SymbolDef) -> Ty {
    if symbol.is_type() { Ty::TYPE } else { Ty::ATTRIBUTE }
}

/// Whether a builtin is about numbers, optionals and lists alone.
fn has_no_tensors(builtin: &Builtin) -> bool {
    let is_plain = |ty: &Ty| {
        !matches!(ty, Ty::Tensor | Ty::DType | Ty::Elements | Ty::Quantization | Ty::Text)
    };
    !matches!(builtin.style, Style::Graph(_))
        && builtin.parameters.iter().all(|it| is_plain(&it.ty))
}

impl IrScope {
    /// How a formula of this dialect spells an op, an interface, a type or an attribute.
    fn spellings(&self, full_name: &str, is_camel: bool) -> Vec<String> {
        let (dialect, own) =
            (dialect_of(full_name), full_name.split_once('.').unwrap_or_default().1);
        let own = if is_camel { own.to_upper_camel_case() } else { own.replace('.', "::") };
        let bare =
            (dialect == self.dialect && own.starts_with(char::is_uppercase)).then(|| own.clone());
        bare.into_iter().chain([format!("{dialect}::{own}")]).collect()
    }

    fn symbol(&self, path: &[String]) -> Option<&SymbolDef> {
        let path = path.join("::");
        self.declared.symbols.symbols().find(|it| self.spellings(&it.name, true).contains(&path))
    }

    fn symbol_names(&self) -> impl Iterator<Item = String> {
        self.declared.symbols.symbols().map(|it| self.spellings(&it.name, true).remove(0))
    }

    /// Those of its own dialect first.
    pub(super) fn enums(&self) -> Vec<Ty> {
        let mut enums: Vec<_> = self.declared.enum_types().collect();
        enums.sort_by_key(|ty| dialect_of(&ty.to_string()) != self.dialect);
        enums
    }
}

impl<'a> Checker<'a> {
    pub(super) fn ir(&self) -> Option<&'a IrScope> {
        self.scope.ir.as_ref()
    }

    pub(super) fn ir_path(
        &self,
        ir: &IrScope,
        path: &syn::Path,
        hint: Option<&Ty>,
    ) -> Option<Expr> {
        let parts = segments(path);
        let (name, owner) = parts.split_last()?;
        let literal =
            |text: &str, ty| Some(intrinsic(Intrinsic::Literal(text.into()), Vec::new(), ty));
        if owner.is_empty() {
            if let Some(value) = self.variable(name) {
                return value.clone();
            }
            if name == "index" || DType::from_name(name).is_some() {
                return literal(name, Ty::TYPE);
            }
            if let Some(case) = hint.and_then(|hint| case_of(hint.present(), name)) {
                return Some(case);
            }
        }
        if let Some(symbol) = ir.symbol(&parts) {
            if symbol.params.is_empty() {
                return literal(&symbol.name, symbol_type(symbol));
            }
            let help = format!("write `{name}(..)`, or test with `is(x, {name})`");
            return self.fail_with_help(path, format!("{} has parameters", symbol.name), help);
        }
        let is_owner = |ty: &&Ty| format!("::{ty}").ends_with(&format!("::{}", owner.join("::")));
        let enums = ir.enums();
        let enums = || enums.iter().filter(|ty| owner.is_empty() || is_owner(ty));
        let constant = owner.is_empty().then(|| self.plain_constant(name)).flatten();
        constant.or_else(|| enums().find_map(|ty| case_of(ty, name))).or_else(|| {
            let mut known: Vec<_> = self.scope.names.keys().cloned().collect();
            known.extend(self.locals.iter().map(|(name, _)| name.clone()));
            if name.starts_with(char::is_uppercase) {
                let hinted = hint.map(Ty::present).filter(|ty| matches!(ty, Ty::Enum(_)));
                let cases = enums().filter(|&ty| hinted.is_none_or(|it| it == ty));
                let cases = cases
                    .filter_map(|ty| if let Ty::Enum(it) = ty { Some(&it.cases) } else { None });
                let spelled =
                    |case: &String| [owner, &[case.to_upper_camel_case()]].concat().join("::");
                known = cases.flatten().map(spelled).collect();
                known.extend(ir.symbol_names().filter(|_| hinted.is_none()));
            }
            self.context.diagnostics.unknown(self.span(path), "name", &parts.join("::"), known)
        })
    }

    /// The full name of the op or the interface that `path` spells.
    pub(super) fn kind(&self, ir: &IrScope, path: &syn::Path, what: &str) -> Option<String> {
        let (spelled, declared) = (segments(path).join("::"), &ir.declared);
        let interfaces = declared.interfaces.keys().filter(|_| what != "op");
        let kinds = || declared.ops.keys().chain(interfaces.clone()).chain(&declared.broken);
        let found = kinds().find(|kind| ir.spellings(kind, false).contains(&spelled));
        let found = found.or_else(|| {
            let known = kinds().map(|kind| ir.spellings(kind, false).remove(0));
            let qualified = format!("{}::{spelled}", ir.dialect);
            if known.clone().any(|it| it == qualified) {
                let message = format!("unknown {what} `{spelled}`");
                return self.fail_with_help(path, message, format!("write `{qualified}`"));
            }
            self.context.diagnostics.unknown(self.span(path), what, &spelled, known)
        });
        found.filter(|&kind| !declared.broken.contains(kind)).cloned()
    }

    fn kind_argument(&self, ir: &IrScope, argument: &syn::Expr) -> Option<String> {
        match argument {
            syn::Expr::Path(path) => self.kind(ir, &path.path, "op or interface"),
            _ => self.fail(argument, "expected an op or an interface, such as `scf::while`"),
        }
    }

    fn cast_to(&self, op: Expr, kind: &str) -> Expr {
        let op = self.convert(op, &Ty::OP.optional());
        intrinsic(Intrinsic::Cast(kind.to_owned()), vec![op], Ty::op(kind).optional())
    }

    pub(super) fn ir_call(
        &mut self,
        ir: &IrScope,
        path: &syn::Path,
        call: &syn::ExprCall,
    ) -> Option<Expr> {
        let parts = segments(path);
        let (name, owner) = parts.split_last()?;
        let is_camel = |name: &String| name.starts_with(char::is_uppercase);
        if !is_camel(name) && !owner.last().is_some_and(is_camel) {
            let op = self.kind(ir, path, "op")?;
            return self.build(ir, &ir.declared.ops[&op], call);
        }
        let spelled = if is_camel(name) { &parts[..] } else { owner };
        let symbol = ir.symbol(spelled).or_else(|| {
            let (span, spelled) = (self.span(path), spelled.join("::"));
            self.context.diagnostics.unknown(span, "type or attribute", &spelled, ir.symbol_names())
        })?;
        if is_camel(name) {
            let slots = symbol.params.iter().map(|it| (it.name.clone(), formula_type(it), None));
            let arguments = self.arguments(&parts.join("::"), slots.collect(), call)?;
            let make = Intrinsic::Make(symbol.name.clone());
            return Some(intrinsic(make, arguments, symbol_type(symbol)));
        }
        let [argument] = call.args.iter().collect::<Vec<_>>()[..] else {
            return self.fail(call, format!("expected `{}(x)`", parts.join("::")));
        };
        let value = self.typed(argument, &symbol_type(symbol))?;
        self.parameter(ir, value, &[symbol], name, path)
    }

    fn parameter(
        &self,
        ir: &IrScope,
        value: Expr,
        among: &[&SymbolDef],
        name: &str,
        at: &impl Spanned,
    ) -> Option<Expr> {
        let position = |symbol: &SymbolDef| symbol.params.iter().position(|it| it.name == name);
        let mut found: Vec<_> = among.iter().filter_map(|it| Some((it, position(it)?))).collect();
        let declared = match self.constraint_on(ir, &value) {
            Some(Constraint::Symbol(text, _) | Constraint::Exact(text)) => text.split('<').next(),
            _ => None,
        };
        // So that a new type, above all of another dialect, does not break a formula.
        let preferences: [&dyn Fn(&SymbolDef) -> bool; 2] =
            [&|it| Some(&*it.name) == declared, &|it| it.dialect() == ir.dialect];
        for prefers in preferences {
            if found.iter().any(|it| prefers(it.0)) {
                found.retain(|it| prefers(it.0));
            }
        }
        match found[..] {
            [(symbol, index)] => {
                let read = Intrinsic::Parameter(symbol.name.clone(), index);
                Some(intrinsic(read, vec![value], formula_type(&symbol.params[index])))
            }
            [] => {
                let known = among.iter().flat_map(|it| &it.params).map(|it| &it.name);
                self.context.diagnostics.unknown(self.span(at), "parameter", name, known)
            }
            _ => {
                let forms = found
                    .iter()
                    .map(|it| format!("`{}::{name}(x)`", ir.spellings(&it.0.name, true)[0]));
                let help = format!("write {}", ir::join(forms, " or "));
                self.fail_with_help(at, format!("more than one {} has a `{name}`", value.ty), help)
            }
        }
    }

    /// What a spec declares of a value, a type or an attribute, where that is plain to see.
    fn constraint_on<'c>(&self, ir: &'c IrScope, expr: &Expr) -> Option<&'c Constraint> {
        let declared = &ir.declared;
        match &expr.kind {
            Kind::Local(local) => {
                let is_it = |it: &&Definition| matches!(&it.pattern, Pattern::Bind(it) if it.id == local.id);
                self.constraint_on(ir, &self.scope.definitions.iter().find(is_it)?.value)
            }
            Kind::Ir(Intrinsic::This, _) => ir.converted_from.as_ref(),
            Kind::Ir(Intrinsic::Query(Query::TypeOf), of) => self.constraint_on(ir, &of[0]),
            Kind::Ir(Intrinsic::Parameter(name, index), _) => {
                declared.symbols.symbol(name)?.params[*index].kind.constraint()
            }
            Kind::Ir(Intrinsic::Member(_, name), of) => {
                let op = declared.op(of[0].ty.op_kind()?)?;
                let port = |name: &String| op.ports().find(|it| it.name == *name);
                match port(name) {
                    Some(own) => {
                        Some(&own.same_as.as_ref().and_then(port).unwrap_or(own).constraint)
                    }
                    None => op.attrs.iter().find(|it| it.name == *name)?.kind.constraint(),
                }
            }
            _ => None,
        }
    }

    /// `op`, which is known to have `interface`.
    fn viewed_as(&self, op: Expr, interface: &str) -> Option<Expr> {
        if op.ty.op_kind() == Some(interface) {
            return Some(op);
        }
        let cast =
            Kind::Builtin(Builtin::named("unwrap").next()?, vec![self.cast_to(op, interface)]);
        Some(Expr::new(cast, Ty::op(interface)))
    }

    /// `values` are an op and the arguments. `None` if the op has no such method.
    fn method_call(
        &self,
        ir: &IrScope,
        name: &str,
        values: &[Expr],
        whole: &syn::Expr,
    ) -> Option<Option<Expr>> {
        let (op, given) = values.split_first()?;
        let kind = op.ty.op_kind()?;
        let has_it = |it: &&InterfaceDef| {
            it.arguments.contains_key(name)
                && (it.name == kind
                    || ir.declared.op(kind).is_some_and(|op| op.interfaces.contains(&it.name)))
        };
        let interface = ir.declared.interfaces.values().find(has_it)?;
        let (taken, (_, ty)) =
            (interface.arguments_of(name), interface.methods.iter().find(|it| it.0 == name)?);
        if ir.reach == Reach::Method {
            return Some(self.fail(whole, "a method cannot read a method"));
        }
        if taken.len() != given.len()
            || given.iter().zip(taken).any(|(it, (_, ty))| !it.ty.fits(ty))
        {
            let taken = ir::join(taken.iter().map(|(name, ty)| format!("{name}: {ty}")), ", ");
            return Some(self.fail(whole, format!("expected `{name}({taken})`")));
        }
        let given = given.iter().zip(taken).map(|(it, (_, ty))| self.convert(it.clone(), ty));
        let all = self.viewed_as(op.clone(), &interface.name).into_iter().chain(given);
        Some(Some(intrinsic(
            Intrinsic::Member(Member::Method, name.to_owned()),
            all.collect(),
            ty.clone(),
        )))
    }

    /// What can be read of `op`, whose kind is known, with each one's name.
    pub fn members(&self, op: &Expr) -> Vec<(String, Member, Expr)> {
        let (Some(ir), Some(kind)) = (self.ir(), op.ty.op_kind()) else { return Vec::new() };
        let of = |op: Expr, kind: &str| {
            ir.declared.members(kind).into_iter().map(move |(name, member, ty)| {
                (
                    name.clone(),
                    member,
                    intrinsic(Intrinsic::Member(member, name), vec![op.clone()], ty),
                )
            })
        };
        let mut members: Vec<_> = of(op.clone(), kind).collect();
        for interface in ir.declared.op(kind).into_iter().flat_map(|op| &op.interfaces) {
            for method in
                self.viewed_as(op.clone(), interface).into_iter().flat_map(|it| of(it, interface))
            {
                if members.iter().all(|(name, ..)| *name != method.0) {
                    members.push(method);
                }
            }
        }
        members
    }

    pub(super) fn member(&self, ir: &IrScope, base: Expr, ident: &syn::Ident) -> Option<Expr> {
        let name = ident.unraw().to_string();
        if matches!(base.ty, Ty::Ir(IrTy::Type | IrTy::Attribute)) {
            let symbols = ir.declared.symbols.symbols().filter(|it| symbol_type(it) == base.ty);
            return self.parameter(ir, base.clone(), &symbols.collect::<Vec<_>>(), &name, ident);
        }
        let Some(kind) = base.ty.op_kind() else {
            let help = match &base.ty {
                Ty::Optional(_) => "first take it out, with `let Some(x) = ..` or `.unwrap()`",
                Ty::Ir(IrTy::Value) => "read its type, as in `type(x)`",
                _ => "only an op of a known kind has fields: name one, as in `producer(x, Kind)`",
            };
            return self.fail_with_help(
                ident,
                format!("{} has no field `{name}`", base.ty),
                help.into(),
            );
        };
        let members = self.members(&base);
        match members.iter().find(|(known, ..)| *known == name) {
            Some((_, Member::Method, _)) if ir.reach == Reach::Method => {
                self.fail(ident, "a method cannot read a method")
            }
            Some((.., value)) => Some(value.clone()),
            None if ir.declared.broken.contains(kind) => None,
            None => {
                let (what, known) = (format!("field of {kind}"), members.iter().map(|it| &it.0));
                self.context.diagnostics.unknown(self.span(ident), &what, &name, known)
            }
        }
    }

    pub(super) fn ir_function(
        &mut self,
        ir: &IrScope,
        ident: &syn::Ident,
        arguments: &[&syn::Expr],
        whole: &syn::Expr,
    ) -> Option<Expr> {
        let name = ident.unraw().to_string();
        let queries: Vec<_> = Query::ALL.iter().copied().filter(|it| it.name() == name).collect();
        let finds_op = |count| {
            let signature = queries.first().map(|query| query.signature());
            signature
                .is_some_and(|(taken, given)| taken.len() == count && given == Ty::OP.optional())
        };
        match (name.as_str(), arguments) {
            ("type" | "attr", [syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. })]) => {
                return self.mlir_literal(ir, text, name == "type");
            }
            ("is" | "cast", [subject, kind]) => return self.test(ir, &name, subject, kind),
            ("is" | "cast", _) => return self.fail(whole, format!("expected `{name}(x, kind)`")),
            ("copy", _) => return self.copy(ir, arguments, whole),
            ("inline", _) => return self.inline(arguments, whole),
            ("region", _) => return self.fail(whole, "a new region is only an argument of an op"),
            (_, [taken @ .., kind]) if finds_op(taken.len()) => {
                let (op, kind) =
                    (self.ir_function(ir, ident, taken, whole), self.kind_argument(ir, kind));
                return Some(self.cast_to(op?, &kind?));
            }
            _ => {}
        }
        let builtins: Vec<_> = Builtin::named(&name).filter(|it| has_no_tensors(it)).collect();
        let values = self.all(arguments.iter().copied());
        if let Some(call) = values.as_ref().and_then(|it| self.method_call(ir, &name, it, whole)) {
            return call;
        }
        if queries.is_empty() && builtins.is_empty() {
            if ir.declared.ops.contains_key(&format!("{}.{name}", ir.dialect)) {
                let help = format!("to build the op, write `{}::{name}`", ir.dialect);
                return self.fail_with_help(ident, format!("unknown function `{name}`"), help);
            }
            let builtins = Builtin::names().filter(|it| Builtin::named(it).any(has_no_tensors));
            let known = Query::ALL.iter().map(|it| it.name()).chain(FORMS).chain(builtins);
            return self.context.diagnostics.unknown(self.span(ident), "function", &name, known);
        }
        let values = values?;
        let fits = |query: &&Query| {
            let taken = query.signature().0;
            taken.len() == values.len() && values.iter().zip(&taken).all(|(it, ty)| it.ty.fits(ty))
        };
        if let Some(&query) = queries.iter().find(fits) {
            return self.query(ir, query, values, whole);
        }
        builtins.iter().find_map(|builtin| self.apply(builtin, &values)).or_else(|| {
            let queries =
                queries.iter().map(|it| format!("{name}({})", ir::join(it.signature().0, ", ")));
            let forms = ir::join(queries.chain(builtins.iter().map(|it| it.signature())), " or ");
            let given = ir::join(values.iter().map(|it| &it.ty), ", ");
            self.fail_with_help(
                whole,
                format!("`{name}` cannot take ({given})"),
                format!("expected {forms}"),
            )
        })
    }

    fn query(
        &self,
        ir: &IrScope,
        query: Query,
        values: Vec<Expr>,
        whole: &syn::Expr,
    ) -> Option<Expr> {
        match query {
            Query::ConvertedType | Query::ConvertedValue if !ir.converts => {
                return self.fail(whole, "only a pass with `conversion` converts");
            }
            Query::Producer | Query::User | Query::Uses | Query::Splat
                if ir.reach == Reach::Parts =>
            {
                return self.fail(whole, "a result's type follows from types and attributes alone");
            }
            _ => {}
        }
        let (taken, given) = query.signature();
        let values = values.into_iter().zip(&taken).map(|(value, ty)| self.convert(value, ty));
        Some(intrinsic(Intrinsic::Query(query), values.collect(), given))
    }

    fn mlir_literal(&self, ir: &IrScope, text: &syn::LitStr, is_type: bool) -> Option<Expr> {
        let read =
            Reader::whole(&text.value(), ir.declared.symbols.syntax(), |reader| match is_type {
                true => Ok((reader.ty()?.to_string(), Ty::TYPE)),
                false => Ok((reader.attribute()?.to_string(), Ty::ATTRIBUTE)),
            });
        match read {
            Ok((text, ty)) => Some(intrinsic(Intrinsic::Literal(text), Vec::new(), ty)),
            Err(error) => self.fail(text, error.message),
        }
    }

    /// `is(subject, kind)` or `cast(subject, kind)`
    fn test(
        &mut self,
        ir: &IrScope,
        name: &str,
        subject: &syn::Expr,
        kind: &syn::Expr,
    ) -> Option<Expr> {
        let value = self.expr(subject, None)?;
        if let (syn::Expr::Path(path), "is", Ty::Ir(IrTy::Type | IrTy::Attribute)) =
            (kind, name, &value.ty)
        {
            let parts = segments(&path.path);
            let symbol =
                ir.symbol(&parts).filter(|it| symbol_type(it) == value.ty).or_else(|| {
                    let (span, what) = (self.span(kind), value.ty.to_string());
                    self.context.diagnostics.unknown(
                        span,
                        &what,
                        &parts.join("::"),
                        ir.symbol_names(),
                    )
                })?;
            return Some(intrinsic(Intrinsic::Is(symbol.name.clone()), vec![value], Ty::Bool));
        }
        let op = self.expect(value, &Ty::OP.optional(), self.span(subject));
        let cast = self.cast_to(op?, &self.kind_argument(ir, kind)?);
        if name == "is" { self.builtin("is_some", vec![cast], subject) } else { Some(cast) }
    }
}
