//! Operators, casts, ranges and indexing.

use super::Checker;
use crate::syntax::{HOW_TO_SLICE, NO_INDEXING};
use crate::{Const, Expr, Kind, Operator, Ty};
use ir::DType;
use quote::ToTokens;
use syn::BinOp;

fn operator(op: &BinOp) -> Option<Operator> {
    Some(match op {
        BinOp::Add(_) => Operator::Add,
        BinOp::Sub(_) => Operator::Sub,
        BinOp::Mul(_) => Operator::Mul,
        BinOp::Div(_) => Operator::Div,
        BinOp::Rem(_) => Operator::Rem,
        BinOp::BitAnd(_) => Operator::BitAnd,
        BinOp::BitOr(_) => Operator::BitOr,
        BinOp::BitXor(_) => Operator::BitXor,
        BinOp::Shl(_) => Operator::Shl,
        BinOp::Shr(_) => Operator::Shr,
        BinOp::And(_) => Operator::And,
        BinOp::Or(_) => Operator::Or,
        BinOp::Eq(_) => Operator::Eq,
        BinOp::Ne(_) => Operator::Ne,
        BinOp::Lt(_) => Operator::Lt,
        BinOp::Le(_) => Operator::Le,
        BinOp::Gt(_) => Operator::Gt,
        BinOp::Ge(_) => Operator::Ge,
        _ => return None,
    })
}

fn native(op: Operator, left: Expr, right: Expr, ty: Ty) -> Expr {
    Expr::new(Kind::Binary(op, left.into(), right.into()), ty)
}

impl Checker<'_> {
    /// A number that may be of either kind takes part in compile-time arithmetic as a float.
    fn arithmetic(&self, value: Expr) -> Expr {
        match value.ty {
            Ty::Number => Expr::new(Kind::Convert(value.into()), Ty::Float),
            _ => value,
        }
    }

    pub(super) fn unary(&mut self, unary: &syn::ExprUnary) -> Option<Expr> {
        let value = self.expr(&unary.expr, None)?;
        let value = self.arithmetic(value);
        let ty = value.ty.clone();
        let kind = match (&unary.op, &value.kind, &ty) {
            (syn::UnOp::Neg(_), Kind::Const(Const::Int(value)), _) => {
                Kind::Const(Const::Int(-value))
            }
            (syn::UnOp::Neg(_), Kind::Const(Const::Float(value)), _) => {
                Kind::Const(Const::Float(-value))
            }
            (syn::UnOp::Neg(_), _, Ty::Int | Ty::Float | Ty::Tensor) => Kind::Negate(value.into()),
            (syn::UnOp::Not(_), _, Ty::Int | Ty::Bool | Ty::Tensor) => Kind::Not(value.into()),
            (op, ..) => {
                return self
                    .fail(unary, format!("cannot apply `{}` to {ty}", op.to_token_stream()));
            }
        };
        Some(Expr::new(kind, ty))
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary) -> Option<Expr> {
        use Operator::*;
        let left = self.expr(&binary.left, None);
        let right = self.expr(&binary.right, left.as_ref().map(|left| &left.ty));
        let Some(op) = operator(&binary.op) else {
            return self.fail(&binary.op, "formulas do not assign: use `let`");
        };
        let (left, right) = (left?, right?);
        let types = (left.ty.clone(), right.ty.clone());
        let mismatch = || {
            let message = format!(
                "cannot apply `{}` to {} and {}",
                binary.op.to_token_stream(),
                types.0,
                types.1
            );
            if types.0.is_optional() || types.1.is_optional() {
                let help = "say what stands for an absent value, with `.unwrap_or(..)`";
                return self.fail_with_help(binary, message, help.to_owned());
            }
            self.fail(binary, message)
        };
        if types.0 == Ty::Tensor || types.1 == Ty::Tensor {
            if ![&types.0, &types.1].iter().all(|ty| ty.is_scalar() || **ty == Ty::Tensor) {
                return mismatch();
            }
            if op.is_comparison() || matches!(op, And | Or) {
                return self.builtin(&format!("{op:?}").to_lowercase(), vec![left, right], binary);
            }
            return Some(native(op, left, right, Ty::Tensor));
        }
        let (left, right) = (self.arithmetic(left), self.arithmetic(right));
        let Some(common) = left.ty.join(&right.ty).map(|ty| ty.settled()) else {
            return mismatch();
        };
        let (left, right) = (self.convert(left, &common), self.convert(right, &common));
        let divisor_is_safe = matches!(right.kind, Kind::Const(Const::Int(1..)));
        let checked = match (op, &common) {
            (Eq | Ne, _) if common.has_equality() => {
                return Some(native(op, left, right, Ty::Bool));
            }
            (Lt | Le | Gt | Ge, Ty::Int | Ty::Float) => {
                return Some(native(op, left, right, Ty::Bool));
            }
            (Div, Ty::Int) if !divisor_is_safe => "@div",
            (Rem, Ty::Int) if !divisor_is_safe => "@rem",
            (Shl, Ty::Int) => "@shl",
            (Shr, Ty::Int) => "@shr",
            (Add, Ty::List(_)) => "@chain",
            (Add | Sub | Mul | Div | Rem, Ty::Int | Ty::Float)
            | (BitAnd | BitOr | BitXor, Ty::Int | Ty::Bool)
            | (And | Or, Ty::Bool) => return Some(native(op, left, right, common)),
            _ => return mismatch(),
        };
        self.builtin(checked, vec![left, right], binary)
    }

    pub(super) fn cast(&mut self, cast: &syn::ExprCast) -> Option<Expr> {
        let value = self.expr(&cast.expr, None)?;
        let target = cast.ty.to_token_stream().to_string();
        match (&value.ty, DType::from_name(&target)) {
            (Ty::Tensor, Some(dtype)) => self.builtin(
                "cast",
                vec![value, Expr::constant(Const::DType(dtype), Ty::DType)],
                cast,
            ),
            (from, _) => {
                let help = "use `float(x)`, `int(x)` or `cast(x, dtype)`".to_owned();
                self.fail_with_help(
                    cast,
                    format!("cannot cast {from} to `{target}` with `as`"),
                    help,
                )
            }
        }
    }

    /// The start, which defaults to 0, and the exclusive end.
    fn bounds(&mut self, range: &syn::ExprRange) -> Option<(Expr, Option<Expr>)> {
        let start = range.start.as_ref().map_or(Some(Expr::int(0)), |it| self.typed(it, &Ty::Int));
        let Some(end) = &range.end else { return Some((start?, None)) };
        let end = self.typed(end, &Ty::Int)?;
        let end = match range.limits {
            syn::RangeLimits::Closed(_) => native(Operator::Add, end, Expr::int(1), Ty::Int),
            syn::RangeLimits::HalfOpen(_) => end,
        };
        Some((start?, Some(end)))
    }

    pub(super) fn range(&mut self, range: &syn::ExprRange) -> Option<Expr> {
        match self.bounds(range)? {
            (start, Some(end)) => self.builtin("@range", vec![start, end], range),
            _ => self.fail(range, "this range needs an end"),
        }
    }

    pub(super) fn index(&mut self, index: &syn::ExprIndex) -> Option<Expr> {
        let list = self.expr(&index.expr, None).and_then(|list| match &list.ty {
            Ty::List(_) => Some(list),
            Ty::Tensor => self.fail_with_help(index, NO_INDEXING.into(), HOW_TO_SLICE.into()),
            ty => self.fail(&index.expr, format!("expected a list, found {ty}")),
        });
        if let syn::Expr::Range(range) = &*index.index {
            let (start, end) = self.bounds(range)?;
            let end = end.unwrap_or_else(|| Expr::absent(Ty::Int.optional()));
            return self.builtin("@part", vec![list?, start, end], index);
        }
        let position = self.typed(&index.index, &Ty::Int);
        self.builtin("@at", vec![list?, position?], index)
    }

    pub(super) fn entry(&mut self, field: &syn::ExprField) -> Option<Expr> {
        let base = self.expr(&field.base, None)?;
        let base = self.settle(base);
        if let (Ty::Tuple(items), syn::Member::Unnamed(position)) = (&base.ty, &field.member)
            && let Some(ty) = items.get(position.index as usize).cloned()
        {
            return Some(Expr::new(Kind::Entry(base.into(), position.index as usize), ty));
        }
        if let (Some(ir), syn::Member::Named(name)) = (self.ir(), &field.member) {
            return self.member(ir, base, name);
        }
        let member = field.member.to_token_stream();
        self.fail(&field.member, format!("{} has no field `{member}`", base.ty))
    }
}
