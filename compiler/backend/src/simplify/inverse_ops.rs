//! `--ttir-erase-inverse-ops`: a reshape or a permute moves from the operands of an elementwise op
//! to its result, where the folds of views merge it with the next one.

use super::form::Kind;
use super::{Context, Site};
use crate::expansion::Expansion;
use ir::{Result, Value};
use sim::Primitive;

const MAX_LOOKAHEAD: usize = 8;

/// A view, with the shapes before and after it.
struct Move {
    view: Primitive,
    from: Vec<usize>,
    to: Vec<usize>,
}

/// How an operand is brought to the shape from before the view.
enum Before {
    /// It has that shape somewhere already, or broadcasts to any.
    Is(Value),
    /// It is reshaped to this.
    Reshaped(Vec<usize>),
    /// It goes through the inverse of the permutation.
    Permuted,
}

pub fn sink_view(site: &Site) -> Result<Option<Value>> {
    if site.form.kind != Kind::Elementwise {
        return Ok(None);
    }
    let (context, to) = (site.context, &site.form.result().shape);
    let whole = site.operands.iter().filter(|&&it| context.shape(it) == *to);
    let views =
        whole.filter_map(|&it| context.view(it)).filter(|(view, _)| *view != Primitive::Expand);
    let moves =
        views.map(|(view, source)| Move { view, from: context.shape(source), to: to.clone() });
    let mut plans = moves.filter_map(|it| {
        Some((
            site.operands
                .iter()
                .map(|&operand| it.before(context, operand))
                .collect::<Option<Vec<_>>>()?,
            it,
        ))
    });
    let Some((operands, moved)) = plans.find(|(operands, it)| it.pays(site, operands)) else {
        return Ok(None);
    };
    Ok(site.build(|expansion, op| {
        let built = operands
            .iter()
            .zip(&site.operands)
            .map(|(before, &operand)| moved.undone(expansion, before, operand));
        let built = built.collect::<Result<_>>()?;
        let result = site.copy(expansion, op, built, moved.from.clone())?;
        expansion.view(moved.view.clone(), result, to)
    }))
}

fn without_ones(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|&size| size != 1).collect()
}

fn is_kin(view: &Primitive, other: &Primitive) -> bool {
    std::mem::discriminant(view) == std::mem::discriminant(other)
}

impl Move {
    fn inverse_order(&self) -> Option<Vec<usize>> {
        let Primitive::Permute { order } = &self.view else { return None };
        (0..order.len()).map(|axis| order.iter().position(|&it| it == axis)).collect()
    }

    fn before(&self, context: Context, operand: Value) -> Option<Before> {
        let shape = context.shape(operand);
        if let Some((_, source)) = context.view(operand).filter(|(view, source)| {
            *view == self.view && shape == self.to && context.shape(*source) == self.from
        }) {
            return Some(Before::Is(source));
        }
        if shape.len() <= self.from.len() && without_ones(&shape).is_empty() {
            return Some(Before::Is(operand));
        }
        let aligned = [vec![1; self.to.len() - shape.len()], shape.clone()].concat();
        let wanted = match self.inverse_order() {
            Some(_) if shape.len() == self.to.len() && without_ones(&shape).len() > 1 => {
                return Some(Before::Permuted);
            }
            Some(order) if without_ones(&shape).len() <= 1 => {
                order.iter().map(|&axis| aligned[axis]).collect()
            }
            Some(_) => return None,
            None => self.reshaped(&aligned)?,
        };
        let is_ready = wanted.ends_with(&shape)
            && without_ones(&wanted[..wanted.len() - shape.len()]).is_empty();
        Some(if is_ready { Before::Is(operand) } else { Before::Reshaped(wanted) })
    }

    /// The shape that broadcasts to `from` as `shape` does to `to`. Each run of axes that the
    /// reshape splits or joins must be broadcast as a whole or not at all.
    fn reshaped(&self, shape: &[usize]) -> Option<Vec<usize>> {
        let (mut wanted, mut axes) =
            (Vec::new(), self.to.iter().zip(shape).filter(|(size, _)| **size > 1));
        let (mut covered, mut needed, mut is_whole) = (1, 1, true);
        for &size in &self.from {
            let starts_run = covered == needed;
            needed *= size;
            let mut is_first = starts_run;
            while covered < needed {
                let (full, own) = axes.next()?;
                if !std::mem::take(&mut is_first) && is_whole != (full == own) {
                    return None;
                }
                (covered, is_whole) = (covered * full, full == own);
            }
            wanted.push(if is_whole { size } else { 1 });
        }
        Some(wanted)
    }

    /// Whether there will be fewer views, or as many on the way to a merge, with none moved up.
    fn pays(&self, site: &Site, operands: &[Before]) -> bool {
        let (context, ir) = (site.context, site.context.ir);
        let is_only_use = |value: Value| {
            ir.use_count(value) == site.operands.iter().filter(|&&it| it == value).count() as i128
        };
        let (mut saved, mut moves_up) = (0, false);
        for (at, (before, &operand)) in operands.iter().zip(&site.operands).enumerate() {
            let merges = |view| {
                context.view(operand).is_some_and(|(it, _)| is_kin(&it, view))
                    && is_only_use(operand)
            };
            let is_constant = context.splat(operand).is_some();
            saved += match before {
                _ if site.operands[..at].contains(&operand) => 0,
                Before::Is(source) => i32::from(*source != operand && is_only_use(operand)),
                _ if context.shape(operand) != self.to && self.meets_kin(site) => 0,
                Before::Reshaped(_) => -i32::from(!is_constant && !merges(&Primitive::Reshape)),
                Before::Permuted => -i32::from(!is_constant && !merges(&self.view)),
            };
            // An operand that broadcasts cannot pull the view back, so it may go along.
            moves_up |= !matches!(before, Before::Is(_)) && context.shape(operand) == self.to;
        }
        let users = |op| ir.users(ir.results(op)[0]);
        let kin = |user| {
            context
                .form(user)
                .filter(|it| matches!(&it.kind, Kind::View(view) if is_kin(view, &self.view)))
        };
        // Until two views that follow have merged, the one that was just moved there would seem to pull back.
        if users(site.op)
            .into_iter()
            .any(|user| kin(user).is_some() && users(user).into_iter().any(|it| kin(it).is_some()))
        {
            return false;
        }
        let next: Vec<_> = users(site.op).into_iter().map(kin).collect();
        let undoes = |form: &super::Form| match self.inverse_order() {
            Some(order) => form.kind == Kind::View(Primitive::Permute { order }),
            None => form.result().shape == self.from,
        };
        saved += next.iter().flatten().filter(|it| undoes(it)).count() as i32
            - i32::from(next.iter().any(Option::is_none));
        saved > 0 || saved == 0 && !moves_up && self.meets_kin(site)
    }

    /// Whether a few more elementwise ops lead to a view that this one would merge with. It is then
    /// worth a view of a small operand.
    fn meets_kin(&self, site: &Site) -> bool {
        let (context, ir, mut op) = (site.context, site.context.ir, site.op);
        for _ in 0..MAX_LOOKAHEAD {
            let users = ir
                .users(ir.results(op)[0])
                .into_iter()
                .filter_map(|user| Some((user, context.form(user)?)));
            let users: Vec<_> = users.collect();
            if users
                .iter()
                .any(|(_, form)| matches!(&form.kind, Kind::View(view) if is_kin(view, &self.view)))
            {
                return true;
            }
            match &users[..] {
                [(next, form)] if form.kind == Kind::Elementwise => op = *next,
                _ => break,
            }
        }
        false
    }

    fn undone(&self, expansion: &mut Expansion, before: &Before, operand: Value) -> Result<Value> {
        match before {
            Before::Is(value) => Ok(*value),
            Before::Reshaped(shape) => expansion.view(Primitive::Reshape, operand, shape),
            Before::Permuted => {
                let (order, ty) = (
                    self.inverse_order().unwrap_or_default(),
                    expansion.rewriter.values.tensor(operand)?,
                );
                let shape: Vec<_> = order.iter().map(|&axis| ty.shape[axis]).collect();
                expansion.view(Primitive::Permute { order }, operand, &shape)
            }
        }
    }
}
