//! Calls: to builtins and to other ops.

use super::Checker;
use super::names::{plain_name, segments};
use crate::{Builtin, Const, Expr, Kind, Loop, Ty};
use crate::{Field, Signature};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use text::Text;

const LOOPS: [(&str, Loop); 5] = [
    ("map", Loop::Map),
    ("filter", Loop::Filter),
    ("all", Loop::All),
    ("any", Loop::Any),
    ("fold", Loop::Fold),
];

/// What stands in `given` where `pattern` is generic.
fn generic_in(pattern: &Ty, given: &Ty) -> Option<Ty> {
    match (pattern, given) {
        (Ty::Generic, _) => Some(given.clone()),
        (Ty::List(pattern), Ty::List(given)) | (Ty::Optional(pattern), Ty::Optional(given)) => {
            generic_in(pattern, given)
        }
        _ => None,
    }
}

impl Checker<'_> {
    pub(super) fn call(&mut self, call: &syn::ExprCall, hint: Option<&Ty>) -> Option<Expr> {
        let syn::Expr::Path(syn::ExprPath { path, .. }) = &*call.func else {
            return self.fail(&call.func, "expected the name of a function");
        };
        let arguments: Vec<_> = call.args.iter().collect();
        let whole = syn::Expr::Call(call.clone());
        match &segments(path).iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["Some"] if arguments.len() == 1 => {
                let value = self.expr(arguments[0], hint)?;
                let ty = value.ty.present().clone().optional();
                Some(self.convert(value, &ty))
            }
            [name] if self.ir().is_none() || name.starts_with(char::is_lowercase) => {
                self.function(&path.segments[0].ident, &arguments, &whole)
            }
            _ if let Some(ir) = self.ir() => self.ir_call(ir, path, call),
            [dialect @ ("ttir" | "ttnn"), name] => {
                let Some(signature) = self.context.signatures.get(&format!("{dialect}.{name}"))
                else {
                    let ops = self.context.signatures.keys();
                    let known = ops.filter_map(|op| op.strip_prefix(dialect)?.strip_prefix('.'));
                    let what = format!("{dialect} op");
                    return self.context.diagnostics.unknown(self.span(path), &what, name, known);
                };
                self.op_call(signature, call)
            }
            _ => self.fail(path, "expected a function, `ttir::op` or `ttnn::op`"),
        }
    }

    pub(super) fn function(
        &mut self,
        ident: &syn::Ident,
        arguments: &[&syn::Expr],
        whole: &syn::Expr,
    ) -> Option<Expr> {
        let name = ident.unraw().to_string();
        if let Some(&(_, kind)) = LOOPS.iter().find(|(known, _)| *known == name) {
            return self.looping(kind, arguments, whole);
        }
        if name == "fail" {
            return self.failure(arguments, whole);
        }
        if let Some(ir) = self.ir() {
            return self.ir_function(ir, ident, arguments, whole);
        }
        if let Some(fact) = self.fact(&name, arguments) {
            return Some(fact);
        }
        let values = self.all(arguments.iter().copied());
        if Builtin::named(&name).next().is_some() {
            return self.builtin(&name, values?, whole);
        }
        if self.context.ttir_ops.contains(&name) {
            let help = format!("to call the op, write `ttir::{name}`");
            return self.fail_with_help(ident, format!("unknown function `{name}`"), help);
        }
        let known = Builtin::names().chain(LOOPS.map(|(name, _)| name));
        self.context.diagnostics.unknown(self.span(ident), "function", &name, known)
    }

    fn failure(&mut self, arguments: &[&syn::Expr], whole: &syn::Expr) -> Option<Expr> {
        let [syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(literal), .. })] = arguments else {
            return self.fail(whole, "expected `fail(\"message\")`");
        };
        let text = Text::derived(literal.value(), self.span(literal));
        let mut checker = Checker::new(self.context, self.scope, &text);
        (checker.locals, checker.depth) = (self.locals.clone(), self.depth);
        Some(Expr::new(Kind::Fail(checker.message()?), Ty::Never))
    }

    pub(super) fn builtin(
        &self,
        name: &str,
        arguments: Vec<Expr>,
        whole: &impl Spanned,
    ) -> Option<Expr> {
        Builtin::named(name).find_map(|builtin| self.apply(builtin, &arguments)).or_else(|| {
            let shown = name.trim_start_matches('@');
            let mut counts: Vec<_> = Builtin::named(name).map(|it| it.parameters.len()).collect();
            counts.dedup();
            let message = if counts.contains(&arguments.len()) {
                format!(
                    "`{shown}` cannot take ({})",
                    ir::join(arguments.iter().map(|it| &it.ty), ", ")
                )
            } else {
                let plural = if counts == [1] { "" } else { "s" };
                let counts = ir::join(counts, " or ");
                format!("`{shown}` takes {counts} argument{plural}, but has {}", arguments.len())
            };
            let signatures = ir::join(Builtin::named(name).map(Builtin::signature), " or ");
            self.fail_with_help(whole, message, format!("expected {signatures}"))
        })
    }

    pub(super) fn apply(&self, builtin: &'static Builtin, arguments: &[Expr]) -> Option<Expr> {
        if builtin.parameters.len() != arguments.len() {
            return None;
        }
        let pairs = || builtin.parameters.iter().zip(arguments);
        let mut held =
            pairs().filter_map(|(parameter, value)| generic_in(&parameter.ty, &value.ty));
        let generic = held.try_fold(Ty::Never, |common, ty| common.join(&ty))?.settled();
        let converted = pairs().map(|(parameter, value)| {
            let (value, wanted) = (value.clone(), parameter.ty.replace(&Ty::Generic, &generic));
            match &value.ty {
                ty if parameter.takes_scalar && ty.is_scalar() => Some(value),
                Ty::Int if parameter.takes_one => Some(Expr::new(Kind::List(vec![value]), wanted)),
                ty if parameter.ty == Ty::Generic.optional() && !ty.is_optional() => None,
                ty => ty.fits(&wanted).then(|| self.convert(value, &wanted)),
            }
        });
        let kind = Kind::Builtin(builtin, converted.collect::<Option<_>>()?);
        Some(Expr::new(kind, builtin.returns.replace(&Ty::Generic, &generic)))
    }

    fn op_call(&mut self, op: &Signature, call: &syn::ExprCall) -> Option<Expr> {
        if !op.broken.is_empty() {
            return None;
        }
        let fields = op.fields();
        let names: Vec<_> = fields.iter().map(|&field| op.field_name(field)).collect();
        let usage = || format!("expected {}::{}({})", op.dialect, op.name, names.join(", "));
        let mut given: Vec<Option<Option<Expr>>> = vec![None; fields.len()];
        for (position, argument) in call.args.iter().enumerate() {
            let (index, value) = match argument {
                syn::Expr::Assign(named) => {
                    let name = plain_name(&named.left).unwrap_or_default();
                    let span = self.span(&named.left);
                    let unknown =
                        || self.context.diagnostics.unknown(span, "argument", &name, &names);
                    (names.iter().position(|it| *it == name).or_else(unknown)?, &*named.right)
                }
                _ if position < fields.len() => (position, argument),
                _ => return self.fail_with_help(argument, "too many arguments".into(), usage()),
            };
            if given[index].replace(self.field_argument(op, fields[index], value)).is_some() {
                return self.fail(argument, format!("`{}` is given twice", names[index]));
            }
        }
        let own = self.own_call.filter(|(name, _)| *name == op.full_name()).map(|(_, own)| own);
        let arguments = given.into_iter().enumerate().map(|(index, value)| {
            let implied = own.and_then(|own| own[index].clone());
            value.unwrap_or_else(|| {
                implied.or_else(|| op.default_of(fields[index])).or_else(|| {
                    self.fail_with_help(
                        call,
                        format!("missing argument `{}`", names[index]),
                        usage(),
                    )
                })
            })
        });
        let kind = Kind::Call(op.full_name(), arguments.collect::<Option<_>>()?);
        Some(Expr::new(kind, op.output_type()))
    }

    fn field_argument(
        &mut self,
        op: &Signature,
        field: Field,
        argument: &syn::Expr,
    ) -> Option<Expr> {
        let value = self.expr(argument, Some(&op.field(field).ty))?;
        self.for_field(op, field, value, self.span(argument))
    }

    /// `value`, as an argument for a field of `op`.
    pub fn for_field(
        &self,
        op: &Signature,
        field: Field,
        value: Expr,
        span: text::Span,
    ) -> Option<Expr> {
        let stored = op.field(field).ty;
        let one = if value.ty.present() == &Ty::Int { Ty::Int } else { Ty::ints() };
        let value = self.expect(value, &stored.replace(&Ty::OneOrMany, &one), span)?;
        let Field::Attr(index) = field else { return Some(value) };
        let mut misfit = None;
        let literals = match &value.kind {
            Kind::Convert(inner) => [&**inner].into_iter().chain(list_items(inner)).collect(),
            _ => [&value].into_iter().chain(list_items(&value)).collect::<Vec<_>>(),
        };
        for literal in literals {
            if let Kind::Const(Const::Int(int)) = literal.kind {
                misfit = misfit.or(op.attrs[index].ty.fit(int).err());
            }
        }
        misfit.map_or(Some(value), |message| self.context.diagnostics.fail(span, message))
    }
}

fn list_items(value: &Expr) -> &[Expr] {
    if let Kind::List(items) = &value.kind { items } else { &[] }
}
