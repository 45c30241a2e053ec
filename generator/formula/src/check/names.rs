//! What a name stands for.

use super::Checker;
use crate::{Const, Expr, Ty};
use crate::{Fact, Field};
use heck::ToUpperCamelCase;
use ir::DType;
use sim::Combine;
use std::f64::consts;
use syn::ext::IdentExt;

const FLOATS: [(&str, f64); 4] =
    [("PI", consts::PI), ("E", consts::E), ("INF", f64::INFINITY), ("NAN", f64::NAN)];

pub(super) fn segments(path: &syn::Path) -> Vec<String> {
    path.segments.iter().map(|segment| segment.ident.unraw().to_string()).collect()
}

pub(super) fn plain_name(expr: &syn::Expr) -> Option<String> {
    let syn::Expr::Path(path) = expr else { return None };
    Some(path.path.get_ident()?.unraw().to_string())
}

/// The case of `ty` that formulas call `name`.
pub(super) fn case_of(ty: &Ty, name: &str) -> Option<Expr> {
    let case = match ty {
        Ty::Enum(definition) => crate::case_named(definition, name)?.as_str(),
        Ty::Combine => {
            Combine::ALL.iter().map(|it| it.name()).find(|it| it.to_upper_camel_case() == name)?
        }
        _ => return None,
    };
    Some(Expr::constant(Const::Text(case.to_owned()), ty.clone()))
}

impl Checker<'_> {
    pub(super) fn variable(&self, name: &str) -> Option<&Option<Expr>> {
        let local = self.locals.iter().rev().find(|(local, _)| local == name);
        local.map(|(_, value)| value).or_else(|| self.scope.names.get(name))
    }

    fn enums(&self) -> impl Iterator<Item = Ty> {
        [Ty::Combine].into_iter().chain(self.context.enums.iter().cloned().map(Ty::Enum))
    }

    /// A constant that every formula has.
    pub(super) fn plain_constant(&self, name: &str) -> Option<Expr> {
        if let Some(&(_, value)) = FLOATS.iter().find(|(known, _)| *known == name) {
            return Some(Expr::constant(Const::Float(value), Ty::Float));
        }
        (name == "None").then(|| Expr::absent(Ty::Never.optional()))
    }

    fn constant(&self, name: &str, hint: Option<&Ty>) -> Option<Expr> {
        if let Some(constant) = self.plain_constant(name) {
            return Some(constant);
        }
        if self.context.constants.iter().any(|it| it == name) {
            return Some(Expr::constant(Const::Text(name.to_owned()), Ty::Constant));
        }
        (DType::from_name(name).map(|dtype| Expr::constant(Const::DType(dtype), Ty::DType)))
            .or_else(|| case_of(hint?.present(), name))
            .or_else(|| self.enums().find_map(|ty| case_of(&ty, name)))
    }

    pub(super) fn path(&self, path: &syn::Path, hint: Option<&Ty>) -> Option<Expr> {
        match &segments(path)[..] {
            _ if let Some(ir) = self.ir() => self.ir_path(ir, path, hint),
            [name] => self.name(name, path, hint),
            [owner, name] => (self.enums())
                .filter(|ty| ty.to_string().eq_ignore_ascii_case(owner))
                .find_map(|ty| case_of(&ty, name))
                .or_else(|| self.fail(path, format!("unknown enum case `{owner}::{name}`"))),
            _ => self.fail(path, "unknown name"),
        }
    }

    fn name(&self, name: &str, path: &syn::Path, hint: Option<&Ty>) -> Option<Expr> {
        if let Some(value) = self.variable(name) {
            return value.clone();
        }
        if self.scope.signature.result_index(name).is_some() {
            let help = "read its `shape`, `rank`, `dtype` or `quantization`".to_owned();
            return self.fail_with_help(
                path,
                format!("`{name}` is a result, and has no value here"),
                help,
            );
        }
        self.constant(name, hint).or_else(|| {
            let mut known: Vec<String> = self.scope.names.keys().cloned().collect();
            known.extend(self.locals.iter().map(|(name, _)| name.clone()));
            if name.starts_with(char::is_uppercase) {
                known = FLOATS.iter().map(|(name, _)| (*name).to_owned()).collect();
                known.extend(self.context.constants.iter().cloned());
                known.extend(Combine::ALL.iter().map(|it| it.name().to_upper_camel_case()));
                let cases = self.context.enums.iter().flat_map(|it| &it.cases);
                known.extend(cases.map(|case| case.to_upper_camel_case()));
            }
            self.context.diagnostics.unknown(self.span(path), "name", name, known)
        })
    }

    /// `function(result)`, if that is what the call is.
    pub(super) fn fact(&self, function: &str, arguments: &[&syn::Expr]) -> Option<Expr> {
        let [argument] = arguments else { return None };
        let name = plain_name(argument).filter(|name| self.variable(name).is_none())?;
        let (result, fact) = (self.scope.signature.result_index(&name)?, Fact::read_by(function)?);
        let signature = &self.scope.signature;
        let can_count =
            signature.results.len() == 1 && !signature.facts.contains(&Field::Fact(result, fact));
        if fact == Fact::Count && !can_count {
            return None;
        }
        let fact = self.scope.fact(result, fact);
        if function == "rank" { self.builtin("len", vec![fact], argument) } else { Some(fact) }
    }
}
