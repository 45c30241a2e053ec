//! Patterns, and whether a `match` covers every value.

use super::Checker;
use super::names::{case_of, segments};
use crate::{Const, Expr, Kind, Pattern, Ty};
use heck::ToUpperCamelCase;
use ir::DType;
use syn::ext::IdentExt;
use syn::visit::Visit;
use text::is_lower_case_name;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position {
    /// In a `let` or a closure, where a list of another length is an error at compile time.
    Binding,
    Arm,
    /// Inside another pattern of an arm.
    Nested,
}

struct Names(Vec<String>);

impl Visit<'_> for Names {
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.0.push(pattern.ident.unraw().to_string());
    }
}

impl Checker<'_> {
    /// Binds the pattern's names. If it has a mistake, or `ty` had one, they are bound to nothing.
    pub(super) fn bind(
        &mut self,
        pattern: &syn::Pat,
        ty: Option<&Ty>,
        at: Position,
    ) -> Option<Pattern> {
        let checked = ty.and_then(|ty| self.pattern(pattern, ty, at)).and_then(|checked| {
            let nested_list = |items: &[Pattern]| !items.iter().all(Pattern::is_irrefutable);
            let always_matches = match &checked {
                Pattern::List(items) => !nested_list(items),
                other => other.is_irrefutable(),
            };
            if at == Position::Binding && !always_matches {
                return self.fail(
                    pattern,
                    "this pattern may not match: use `match`, or one `let` for each list",
                );
            }
            Some(checked)
        });
        if checked.is_none() {
            let mut names = Names(Vec::new());
            names.visit_pat(pattern);
            let names = names.0.into_iter().filter(|name| !name.starts_with(char::is_uppercase));
            self.locals.extend(names.map(|name| (name, None)));
        }
        checked
    }

    fn pattern(&mut self, pattern: &syn::Pat, ty: &Ty, at: Position) -> Option<Pattern> {
        let inner = if at == Position::Binding { at } else { Position::Nested };
        let constant = |value: Expr| match value.kind {
            Kind::Const(value) => Some(Pattern::Const(value, ty.clone())),
            _ => None,
        };
        match (pattern, ty) {
            (syn::Pat::Wild(_), _) => Some(Pattern::Any),
            (syn::Pat::Paren(paren), _) => self.pattern(&paren.pat, ty, at),
            (syn::Pat::Ident(name), _) if name.subpat.is_none() && name.mutability.is_none() => {
                self.name_pattern(&name.ident, ty, at)
            }
            (syn::Pat::Path(path), Ty::Enum(_)) => {
                let value = self.path(&path.path, None)?;
                constant(self.expect(value, ty, self.span(pattern))?)
            }
            (syn::Pat::Lit(_), Ty::Text) if at == Position::Nested => {
                self.fail(pattern, "match a string by itself")
            }
            (syn::Pat::Lit(literal), Ty::Int | Ty::Bool | Ty::Text) => {
                let value = match &literal.lit {
                    syn::Lit::Int(int) => {
                        int.base10_parse::<i64>().ok().map(|it| Expr::int(it.into()))
                    }
                    _ => None,
                };
                let value = value.or_else(|| self.literal(&literal.lit))?;
                constant(self.expect(value, ty, self.span(pattern))?)
            }
            (syn::Pat::TupleStruct(some), Ty::Optional(held))
                if segments(&some.path) == ["Some"] && some.elems.len() == 1 =>
            {
                Some(Pattern::Present(self.pattern(&some.elems[0], held, inner)?.into()))
            }
            (syn::Pat::Tuple(tuple), Ty::Tuple(types)) if tuple.elems.len() == types.len() => {
                let items =
                    tuple.elems.iter().zip(types).map(|(it, ty)| self.pattern(it, ty, inner));
                items.collect::<Option<_>>().map(Pattern::Tuple)
            }
            (syn::Pat::Slice(list), Ty::List(item)) if at == Position::Binding => {
                let items = list.elems.iter().map(|it| self.pattern(it, item, inner));
                items.collect::<Option<_>>().map(Pattern::List)
            }
            (syn::Pat::Or(or), _) => {
                let cases = or.cases.iter().map(|case| self.pattern(case, ty, at));
                let checked = Pattern::Or(cases.collect::<Option<_>>()?);
                let binds = !checked.bindings().is_empty();
                if binds { self.fail(or, "alternatives cannot bind names") } else { Some(checked) }
            }
            (syn::Pat::Guard(_), _) => {
                self.fail(pattern, "an arm takes no guard: use `if` inside it")
            }
            _ => self.fail(pattern, format!("this pattern cannot match {ty}")),
        }
    }

    fn name_pattern(&mut self, ident: &syn::Ident, ty: &Ty, at: Position) -> Option<Pattern> {
        let name = ident.unraw().to_string();
        if let Some(Expr { kind: Kind::Const(case), .. }) = case_of(ty, &name) {
            return Some(Pattern::Const(case, ty.clone()));
        }
        match (ty, DType::from_name(&name)) {
            (Ty::Optional(_), _) if name == "None" => {
                Some(Pattern::Const(Const::Absent, ty.clone()))
            }
            (Ty::DType, Some(dtype)) => Some(Pattern::Const(Const::DType(dtype), Ty::DType)),
            (Ty::Enum(definition), _) if name.starts_with(char::is_uppercase) => {
                let cases = definition.cases.iter().map(|case| case.to_upper_camel_case());
                self.context.diagnostics.unknown(self.span(ident), "case", &name, cases)
            }
            _ if !is_lower_case_name(name.trim_start_matches('_')) => {
                self.fail(ident, format!("`{name}` must be in lower case, like `input_size`"))
            }
            (Ty::Text, _) if at == Position::Arm => {
                self.fail(ident, "use `_` for every other string")
            }
            _ => {
                let (pattern, local) = self.temporary(&name, ty);
                self.locals.push((name, Some(local)));
                Some(pattern)
            }
        }
    }
}

/// Whether some row matches every value of `types`.
pub(super) fn covers(rows: &[Vec<Pattern>], types: &[Ty]) -> bool {
    let Some((ty, later)) = types.split_first() else { return !rows.is_empty() };
    if rows.is_empty() {
        return false;
    }
    let text = |case: &String| (Some(Const::Text(case.clone())), Vec::new());
    // Each way to build a value: a constant, or else the types of its parts.
    let forms: Vec<(Option<Const>, Vec<Ty>)> = match ty {
        _ if rows.iter().all(|row| matches!(row[0], Pattern::Any | Pattern::Bind(_))) => {
            vec![(None, Vec::new())]
        }
        Ty::Bool => [true, false].map(|it| (Some(Const::Bool(it)), Vec::new())).into(),
        Ty::Enum(definition) => definition.cases.iter().map(text).collect(),
        Ty::Optional(held) => {
            vec![(Some(Const::Absent), Vec::new()), (None, vec![(**held).clone()])]
        }
        Ty::Tuple(items) => vec![(None, items.clone())],
        _ => vec![(None, Vec::new())],
    };
    forms.iter().all(|(constant, parts)| {
        let narrowed = rows.iter().flat_map(|row| {
            let heads = expand(&row[0], constant.as_ref(), parts.len());
            heads.into_iter().map(|head| [&head, &row[1..]].concat())
        });
        covers(&narrowed.collect::<Vec<_>>(), &[parts, later].concat())
    })
}

/// What `pattern` asks of the parts of a value of one form, for each alternative that has the form.
fn expand(pattern: &Pattern, constant: Option<&Const>, parts: usize) -> Vec<Vec<Pattern>> {
    match pattern {
        Pattern::Any | Pattern::Bind(_) => vec![vec![Pattern::Any; parts]],
        Pattern::Or(cases) => cases.iter().flat_map(|it| expand(it, constant, parts)).collect(),
        Pattern::Const(value, _) if Some(value) == constant => vec![Vec::new()],
        Pattern::Present(inner) if constant.is_none() => vec![vec![(**inner).clone()]],
        Pattern::Tuple(items) => vec![items.clone()],
        _ => Vec::new(),
    }
}
