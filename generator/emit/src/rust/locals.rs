//! Gives the parts of a long expression names of their own, so that each statement fits a line.

use formula::{Binding, Const, Expr, Kind, Operator, Pattern, Routine, Step, Ty};
use model::Model;
use std::collections::BTreeSet;
use std::mem::{replace, take};

/// In columns, roughly: what a statement has room for, and what a field of a struct has.
const STATEMENT: usize = 68;
const FIELD: usize = 52;
/// A part this short reads better in place.
const SHORT: usize = 30;
/// Beyond the ids of any formula's own bindings.
const FIRST_ID: usize = 1 << 40;

type Lets = Vec<(Pattern, Expr)>;

/// About how many columns `expr` takes. What is never printed on one line counts as very wide.
pub fn width(expr: &Expr) -> usize {
    let own = match &expr.kind {
        Kind::Const(Const::Text(text)) => text.len() + 2,
        Kind::Const(Const::Int(_)) => 1,
        Kind::Const(_) => 8,
        Kind::Field(_) => 16,
        Kind::Local(binding) => binding.name.len(),
        Kind::Builtin(builtin, _) if builtin.parameters.len() == 1 || builtin.name == "@at" => {
            builtin.name.len() + 1
        }
        Kind::Builtin(builtin, _) => {
            builtin.name.len() + if builtin.returns == Ty::Tensor { 2 } else { 6 }
        }
        Kind::Convert(_) => 5,
        Kind::Loop { .. } => 24,
        Kind::If(_) => 16,
        Kind::Call(..) | Kind::Block(..) | Kind::Match(..) | Kind::Fail(_) => STATEMENT,
        _ => 0,
    };
    own + expr.children().into_iter().map(|child| width(child) + 2).sum::<usize>()
}

/// `outputs` names the entries of the routine's value.
pub fn with_locals(model: &Model, mut routine: Routine<Expr>, outputs: &[String]) -> Routine<Expr> {
    let mut namer = Namer { model, outputs, taken: BTreeSet::new(), defined: String::new() };
    for step in &routine.steps {
        if let Step::Let(pattern, _) = step {
            namer.reserve(pattern);
        }
    }
    routine.exprs().for_each(|expr| {
        expr.walk(&mut |expr| match &expr.kind {
            Kind::Local(binding) => _ = namer.taken.insert(binding.name.clone()),
            Kind::Block(lets, _) => lets.iter().for_each(|(pattern, _)| namer.reserve(pattern)),
            _ => {}
        })
    });
    for mut step in take(&mut routine.steps) {
        let mut lets = Lets::new();
        match &mut step {
            Step::Let(pattern, value) => namer.define(pattern, value, &mut lets),
            Step::Require(rule) if rule.assumes.is_empty() => {
                namer.shorten(&mut rule.that, &mut lets)
            }
            Step::OnlyWhen(condition) => namer.shorten(condition, &mut lets),
            Step::Require(_) | Step::NeedResult(_) => {}
        }
        routine.steps.extend(
            lets.into_iter().map(|(pattern, value)| Step::Let(pattern, value)).chain([step]),
        );
    }
    namer.enclose(&mut routine.value);
    routine
}

struct Namer<'a> {
    model: &'a Model,
    outputs: &'a [String],
    taken: BTreeSet<String>,
    /// The name whose value is being shortened.
    defined: String,
}

impl Namer<'_> {
    fn reserve(&mut self, pattern: &Pattern) {
        self.taken.extend(pattern.bindings().iter().map(|binding| binding.name.clone()));
    }

    /// Puts what `expr` needs in a block of its own, since it may not run.
    fn enclose(&mut self, expr: &mut Expr) {
        let mut lets = Lets::new();
        self.shorten(expr, &mut lets);
        if !lets.is_empty() {
            let last = replace(expr, Expr::unit());
            let ty = last.ty.clone();
            *expr = Expr::new(Kind::Block(lets, last.into()), ty);
        }
    }

    /// `let x = op(..).1` becomes `let (_, x) = op(..)`.
    fn define(&mut self, pattern: &mut Pattern, value: &mut Expr, lets: &mut Lets) {
        if let Kind::Entry(whole, index) = &mut value.kind
            && let (Kind::Call(..), Ty::Tuple(entries)) = (&whole.kind, &whole.ty)
        {
            let mut patterns = vec![Pattern::Any; entries.len()];
            patterns[*index] = replace(pattern, Pattern::Any);
            (*pattern, *value) = (Pattern::Tuple(patterns), replace(&mut **whole, Expr::unit()));
        }
        let name = pattern.bindings().first().map(|it| it.name.clone()).unwrap_or_default();
        let outer = replace(&mut self.defined, name);
        self.shorten(value, lets);
        self.defined = outer;
    }

    fn shorten(&mut self, expr: &mut Expr, lets: &mut Lets) {
        match &mut expr.kind {
            Kind::Block(own, last) => {
                for (mut pattern, mut value) in take(own) {
                    self.define(&mut pattern, &mut value, own);
                    own.push((pattern, value));
                }
                self.shorten(last, own);
            }
            Kind::If(parts) => {
                self.shorten(&mut parts[0], lets);
                parts[1..].iter_mut().for_each(|branch| self.enclose(branch));
            }
            Kind::Match(subject, arms) => {
                self.shorten(subject, lets);
                arms.iter_mut().for_each(|(_, arm)| self.enclose(arm));
            }
            Kind::Binary(Operator::And | Operator::Or, left, _) => self.shorten(left, lets),
            Kind::Entry(whole, _) if matches!(whole.kind, Kind::Call(..)) => {
                self.name(expr, "", lets)
            }
            Kind::Loop { body, .. } => {
                self.enclose(body);
                self.name_parts(expr, lets);
            }
            _ => self.name_parts(expr, lets),
        }
    }

    fn name_parts(&mut self, expr: &mut Expr, lets: &mut Lets) {
        let is_call = matches!(expr.kind, Kind::Call(..));
        let (mut total, mut parts) = (width(expr), Vec::new());
        self.parts(expr, "", &mut parts);
        let widths: Vec<_> = parts.iter().map(|(part, _)| width(part)).collect();
        let mut widest_first: Vec<_> = (0..parts.len()).filter(|&at| widths[at] > SHORT).collect();
        widest_first.sort_by_key(|&at| std::cmp::Reverse(widths[at]));
        let mut is_named = vec![false; parts.len()];
        for at in widest_first {
            is_named[at] = if is_call { widths[at] > FIELD } else { total > STATEMENT };
            total -= widths[at] - SHORT / 3;
        }
        // The primitives keep their order, which is that of the lowered ops.
        let last_recording = (0..parts.len()).rfind(|&at| is_named[at] && parts[at].0.records());
        for (at, (part, role)) in parts.into_iter().enumerate() {
            if is_named[at] || Some(at) < last_recording && part.records() {
                self.name(part, &role, lets);
            }
        }
    }

    /// What `expr` always evaluates first, each with what it is there for.
    fn parts<'e>(&self, expr: &'e mut Expr, role: &str, found: &mut Vec<(&'e mut Expr, String)>) {
        let roles: Vec<String> = match &expr.kind {
            Kind::Builtin(builtin, _) => {
                builtin.parameters.iter().map(|it| it.name.into()).collect()
            }
            Kind::Call(op, _) => self.model.ops.get(op).map_or_else(Vec::new, |op| {
                op.signature.fields().into_iter().map(|it| op.signature.field_name(it)).collect()
            }),
            Kind::Tuple(items) if items.len() == self.outputs.len() => self.outputs.to_vec(),
            Kind::Convert(_) => vec![role.into()],
            _ => Vec::new(),
        };
        let is_loop = matches!(expr.kind, Kind::Loop { .. });
        let mut children = expr.children_mut();
        children.truncate(children.len() - usize::from(is_loop));
        for (at, child) in children.into_iter().enumerate() {
            let role = roles.get(at).cloned().unwrap_or_default();
            let is_wrapper = matches!(child.kind, Kind::List(_) | Kind::Tuple(_))
                || matches!(child.kind, Kind::Convert(_)) && child.ty != Ty::Tensor;
            if is_wrapper { self.parts(child, &role, found) } else { found.push((child, role)) }
        }
    }

    fn name(&mut self, part: &mut Expr, role: &str, lets: &mut Lets) {
        let stem = self.stem(part, role);
        let is_vague = self.taken.contains(&stem)
            || ["head", "tail", "entries", "value", "shape", "order"].contains(&&*stem);
        let stem = if is_vague && !["", &stem].contains(&&*self.defined) {
            format!("{}_{stem}", self.defined)
        } else {
            stem
        };
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let name =
            [stem.clone()].into_iter().chain(numbered).find(|it| self.taken.insert(it.clone()));
        let binding = Binding { id: FIRST_ID + self.taken.len(), name: name.unwrap_or_default() };
        let local = Expr::new(Kind::Local(binding.clone()), part.ty.clone());
        let (mut pattern, mut value) = (Pattern::Bind(binding), replace(part, local));
        self.define(&mut pattern, &mut value, lets);
        lets.push((pattern, value));
    }

    fn stem(&self, part: &Expr, role: &str) -> String {
        let is_telling =
            !["", "x", "a", "b", "input", "list", "first", "second", "value"].contains(&role);
        match &part.kind {
            _ if is_telling => role,
            Kind::Entry(whole, index) if let Kind::Call(op, _) = &whole.kind => {
                self.model.ops[op].signature.results.get(*index).map_or("output", |it| &it.name)
            }
            Kind::Call(op, _) => op.rsplit('.').next().unwrap_or(op),
            Kind::Builtin(builtin, _)
                if builtin.returns == Ty::Tensor || builtin.name == "shape" =>
            {
                builtin.structural().map_or(builtin.name, sim::Structural::noun)
            }
            Kind::Binary(Operator::Add, ..) => "sum",
            Kind::Binary(Operator::Sub, ..) => "difference",
            Kind::Binary(Operator::Mul, ..) => "product",
            Kind::Binary(Operator::Div, ..) => "quotient",
            _ if role == "first" => "head",
            _ if role == "second" => "tail",
            _ if matches!(part.ty, Ty::List(_)) => "entries",
            _ if part.ty == Ty::Bool => "holds",
            _ => "value",
        }
        .to_owned()
    }
}
