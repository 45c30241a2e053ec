//! The `let`s of a formula, so that any part of it can be worked out alone.

use formula::{Binding, Expr, Kind, Pattern, Ty, needed_lets};

/// In order.
#[derive(Default)]
pub struct Lets(pub Vec<(Pattern, Expr)>);

impl Lets {
    pub fn value(&self, local: &Binding) -> Option<&Expr> {
        let binds = |it: &Pattern| matches!(it, Pattern::Bind(name) if name.id == local.id);
        self.0.iter().find(|it| binds(&it.0)).map(|it| &it.1)
    }

    /// What `expr` is another name for, or only a conversion of.
    pub fn plain<'e>(&'e self, expr: &'e Expr) -> &'e Expr {
        match &expr.kind {
            Kind::Local(local) => self.value(local).map_or(expr, |it| self.plain(it)),
            Kind::Convert(inner) => self.plain(inner),
            Kind::Builtin(it, given) if ["axis", "float", "unwrap"].contains(&it.name) => {
                self.plain(&given[0])
            }
            _ => expr,
        }
    }

    pub fn is_number(&self, expr: &Expr) -> bool {
        *self.plain(expr).ty.present() != Ty::Tensor
    }

    /// A new `let` for `expr`.
    pub fn name(&mut self, expr: &Expr) -> Expr {
        // The checker counts its ids up from 0.
        let binding = Binding { id: usize::MAX / 2 + self.0.len(), name: "argument".to_owned() };
        self.0.push((Pattern::Bind(binding.clone()), expr.clone()));
        Expr::new(Kind::Local(binding), expr.ty.clone())
    }

    /// `expr` after the `let`s that it needs.
    pub fn closed(&self, expr: &Expr) -> Expr {
        let needed = needed_lets(self.0.iter().map(|(pattern, value)| (pattern, value)), [expr]);
        let needed = needed.into_iter().map(|at| self.0[at].clone()).collect();
        Expr::new(Kind::Block(needed, expr.clone().into()), expr.ty.clone())
    }
}
