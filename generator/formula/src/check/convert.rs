//! Implicit conversions, made explicit in the tree.

use super::Checker;
use crate::{Const, Expr, Kind, Loop, Pattern, Ty};
use syn::spanned::Spanned;
use text::Span;

impl Checker<'_> {
    pub(super) fn expect(&self, value: Expr, wanted: &Ty, span: Span) -> Option<Expr> {
        if value.ty.fits(wanted) {
            return Some(self.convert(value, wanted));
        }
        self.context.diagnostics.fail(span, format!("expected {wanted}, found {}", value.ty))
    }

    pub(super) fn settle(&self, value: Expr) -> Expr {
        let settled = value.ty.settled();
        self.convert(value, &settled)
    }

    /// Brings `values` to the one type that they all fit.
    pub(super) fn unify(&self, values: Vec<&mut Expr>, whole: &impl Spanned) -> Option<Ty> {
        let mut common = Ty::Never;
        for value in &values {
            let message = || format!("these have different types: {common} and {}", value.ty);
            common = common.join(&value.ty).or_else(|| self.fail(whole, message()))?;
        }
        values.into_iter().for_each(|value| *value = self.convert(value.clone(), &common));
        Some(common)
    }

    /// A new name for a value that a conversion takes apart.
    pub(super) fn temporary(&self, name: &str, ty: &Ty) -> (Pattern, Expr) {
        let binding = self.scope.binding(name);
        (Pattern::Bind(binding.clone()), Expr::new(Kind::Local(binding), ty.clone()))
    }

    /// `value` must fit `to`.
    pub(super) fn convert(&self, value: Expr, to: &Ty) -> Expr {
        if value.ty == *to {
            return value;
        }
        let Expr { kind, ty: from, .. } = value;
        let kind = match (kind, &from, to) {
            (Kind::Const(Const::Int(value)), _, Ty::Float) => {
                Kind::Const(Const::Float(value as f64))
            }
            (kind @ (Kind::Const(Const::Absent) | Kind::Fail(_)), ..) => kind,
            (Kind::Block(lets, last), ..) => Kind::Block(lets, self.convert(*last, to).into()),
            (Kind::If(parts), ..) => {
                let [condition, yes, no] = *parts;
                Kind::If([condition, self.convert(yes, to), self.convert(no, to)].into())
            }
            (Kind::Match(subject, arms), ..) => {
                let arms = arms.into_iter().map(|(pattern, arm)| (pattern, self.convert(arm, to)));
                Kind::Match(subject, arms.collect())
            }
            (Kind::List(items), _, Ty::List(item)) => {
                Kind::List(items.into_iter().map(|it| self.convert(it, item)).collect())
            }
            (Kind::Tuple(items), _, Ty::Tuple(types)) => Kind::Tuple(
                items.into_iter().zip(types).map(|(it, ty)| self.convert(it, ty)).collect(),
            ),
            (kind, Ty::Tuple(from_items), Ty::Tuple(_)) => {
                let (patterns, items) =
                    from_items.iter().map(|ty| self.temporary("item", ty)).unzip();
                let parts = self.convert(Expr::new(Kind::Tuple(items), from.clone()), to);
                let whole = Expr::new(kind, from.clone());
                Kind::Block(vec![(Pattern::Tuple(patterns), whole)], parts.into())
            }
            (kind, Ty::List(from_item), Ty::List(item))
            | (kind, Ty::Optional(from_item), Ty::Optional(item)) => {
                let (pattern, local) = self.temporary("item", from_item);
                Kind::Loop {
                    kind: if to.is_optional() { Loop::MapSome } else { Loop::Map },
                    arguments: vec![Expr::new(kind, from.clone())],
                    parameters: vec![pattern],
                    body: self.convert(local, item).into(),
                }
            }
            (kind, _, Ty::Optional(inner)) => {
                Kind::Convert(self.convert(Expr::new(kind, from.clone()), inner).into())
            }
            (kind, Ty::List(_), Ty::OneOrMany) => {
                Kind::Convert(self.convert(Expr::new(kind, from.clone()), &Ty::ints()).into())
            }
            (kind, ..) => Kind::Convert(Expr::new(kind, from.clone()).into()),
        };
        Expr::new(kind, to.clone())
    }
}
