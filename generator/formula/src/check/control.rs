//! Blocks, choices and loops over lists.

use super::Checker;
use super::patterns::{Position, covers};
use crate::{Expr, Kind, Loop, Pattern, Ty};
use text::Span;

impl Checker<'_> {
    /// Runs `check`, and then forgets the names that it bound.
    fn nested<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.locals.len();
        let checked = check(self);
        self.locals.truncate(outer);
        checked
    }

    pub(super) fn statement(&mut self, statement: &syn::Stmt) -> Option<(Pattern, Expr)> {
        if let (syn::Stmt::Expr(effect, _), true) = (statement, self.builds) {
            return Some((Pattern::Any, self.expr(effect, None).map(|it| self.settle(it))?));
        }
        let syn::Stmt::Local(local) = statement else {
            return self.fail(statement, "expected `let`");
        };
        let value = match &local.init {
            Some(init) if init.diverge.is_none() => self.expr(&init.expr, None),
            _ => self.fail(local, "expected `let name = value;`"),
        };
        let value = value.map(|value| self.settle(value));
        let pattern = self.bind(&local.pat, value.as_ref().map(|it| &it.ty), Position::Binding);
        Some((pattern?, value?))
    }

    pub(super) fn block(
        &mut self,
        statements: &[syn::Stmt],
        end: Span,
        hint: Option<&Ty>,
    ) -> Option<Expr> {
        let (last, lets) = match statements.split_last() {
            Some((syn::Stmt::Expr(last, None), lets)) => (Some(last), lets),
            _ if self.builds => (None, statements),
            _ => {
                let message = "expected a last expression, with no `;` after it";
                return self.context.diagnostics.fail(end, message);
            }
        };
        self.nested(|checker| {
            let lets: Vec<_> = lets.iter().map(|statement| checker.statement(statement)).collect();
            let last = last.map_or(Some(Expr::unit()), |last| checker.expr(last, hint))?;
            let lets: Vec<_> = lets.into_iter().collect::<Option<_>>()?;
            let ty = last.ty.clone();
            Some(if lets.is_empty() { last } else { Expr::new(Kind::Block(lets, last.into()), ty) })
        })
    }

    pub(super) fn conditional(&mut self, choice: &syn::ExprIf, hint: Option<&Ty>) -> Option<Expr> {
        let (statements, end) = (&choice.then_branch.stmts, self.span(&choice.then_branch));
        let no = match &choice.else_branch {
            Some((_, no)) => self.expr(no, hint),
            None if self.builds => Some(Expr::unit()),
            None => self.fail(&choice.if_token, "this `if` needs an `else`"),
        };
        if let syn::Expr::Let(test) = &*choice.cond {
            let subject = self.expr(&test.expr, None).map(|subject| self.settle(subject));
            let yes = self.arm(&test.pat, subject.as_ref(), |it| it.block(statements, end, hint));
            return self.choice(subject?, vec![yes?, (Pattern::Any, no?)], choice);
        }
        let condition = self.expr(&choice.cond, None).and_then(|condition| match condition.ty {
            Ty::Tensor => {
                let help = "`select(condition, a, b)` chooses element by element".to_owned();
                self.fail_with_help(&choice.cond, "expected bool, found tensor".into(), help)
            }
            _ => self.expect(condition, &Ty::Bool, self.span(&choice.cond)),
        });
        let (mut yes, mut no) = (self.block(statements, end, hint)?, no?);
        let ty = self.unify(vec![&mut yes, &mut no], choice)?;
        Some(Expr::new(Kind::If([condition?, yes, no].into()), ty))
    }

    pub(super) fn matching(&mut self, choice: &syn::ExprMatch, hint: Option<&Ty>) -> Option<Expr> {
        let subject = self.expr(&choice.expr, None).map(|subject| self.settle(subject));
        let arms = choice.arms.iter();
        let arms: Vec<_> = arms
            .map(|arm| self.arm(&arm.pat, subject.as_ref(), |it| it.expr(&arm.body, hint)))
            .collect();
        self.choice(subject?, arms.into_iter().collect::<Option<_>>()?, choice)
    }

    fn arm(
        &mut self,
        pattern: &syn::Pat,
        subject: Option<&Expr>,
        body: impl FnOnce(&mut Self) -> Option<Expr>,
    ) -> Option<(Pattern, Expr)> {
        self.nested(|checker| {
            let pattern = checker.bind(pattern, subject.map(|it| &it.ty), Position::Arm);
            let body = body(checker);
            Some((pattern?, body?))
        })
    }

    fn choice(
        &self,
        subject: Expr,
        mut arms: Vec<(Pattern, Expr)>,
        whole: &impl syn::spanned::Spanned,
    ) -> Option<Expr> {
        let rows: Vec<_> = arms.iter().map(|(pattern, _)| vec![pattern.clone()]).collect();
        if !covers(&rows, std::slice::from_ref(&subject.ty)) {
            let message = format!("this does not cover every {}", subject.ty);
            return self.fail_with_help(whole, message, "add an arm `_ => fail(\"..\")`".into());
        }
        let ty = self.unify(arms.iter_mut().map(|(_, arm)| arm).collect(), whole)?;
        Some(Expr::new(Kind::Match(subject.into(), arms), ty))
    }

    pub(super) fn looping(
        &mut self,
        kind: Loop,
        arguments: &[&syn::Expr],
        whole: &syn::Expr,
    ) -> Option<Expr> {
        let count = if kind == Loop::Fold { 2 } else { 1 };
        let closure = match arguments.split_last() {
            Some((syn::Expr::Closure(it), rest))
                if rest.len() == count && it.inputs.len() == count =>
            {
                it
            }
            _ if kind == Loop::Fold => {
                return self.fail(whole, "expected `list.fold(start, |total, x| ..)`");
            }
            _ => return self.fail(whole, "expected a list, and a closure such as `|x| ..`"),
        };
        let values = self.all(arguments[..count].iter().copied())?;
        let mut values: Vec<_> = values.into_iter().map(|value| self.settle(value)).collect();
        let (kind, item) = match (&values[0].ty, kind) {
            (Ty::List(item), _) => (kind, (**item).clone()),
            (Ty::Optional(item), Loop::Map) => (Loop::MapSome, (**item).clone()),
            (ty, _) => return self.fail(arguments[0], format!("expected a list, found {ty}")),
        };
        let types = |values: &[Expr]| -> Vec<_> {
            values[1..].iter().map(|start| start.ty.clone()).chain([item.clone()]).collect()
        };
        let (mut parameters, mut body) = self.closure(closure, &types(&values))?;
        // A fold that starts from a number may add up tensors.
        if kind == Loop::Fold && body.ty != values[1].ty && values[1].ty.fits(&body.ty) {
            values[1] = self.convert(values[1].clone(), &body.ty.settled());
            (parameters, body) = self.closure(closure, &types(&values))?;
        }
        let (wanted, ty) = match kind {
            Loop::Map => (body.ty.settled(), body.ty.settled().list()),
            Loop::MapSome if body.ty.is_optional() => {
                return self.fail(&closure.body, "an optional cannot hold another: use `match`");
            }
            Loop::MapSome => (body.ty.settled(), body.ty.settled().optional()),
            Loop::Filter => (Ty::Bool, values[0].ty.clone()),
            Loop::All | Loop::Any => (Ty::Bool, Ty::Bool),
            Loop::Fold => (values[1].ty.clone(), values[1].ty.clone()),
        };
        let body = self.expect(body, &wanted, self.span(&closure.body))?.into();
        Some(Expr::new(Kind::Loop { kind, arguments: values, parameters, body }, ty))
    }

    pub(super) fn closure(
        &mut self,
        closure: &syn::ExprClosure,
        types: &[Ty],
    ) -> Option<(Vec<Pattern>, Expr)> {
        self.nested(|checker| {
            let (mut parameters, mut lets) = (Vec::new(), Vec::new());
            for (input, ty) in closure.inputs.iter().zip(types) {
                parameters.push(checker.bind(input, Some(ty), Position::Binding).map(|pattern| {
                    let Pattern::List(_) = pattern else { return pattern };
                    let (whole, list) = checker.temporary("list", ty);
                    lets.push((pattern, list));
                    whole
                }));
            }
            let mut body = checker.expr(&closure.body, None)?;
            if !lets.is_empty() {
                let ty = body.ty.clone();
                body = Expr::new(Kind::Block(lets, body.into()), ty);
            }
            Some((parameters.into_iter().collect::<Option<_>>()?, body))
        })
    }
}
