//! A formula as the tree of TTIR ops that spells it out.

use super::super::lowering::field_in;
use super::super::ods::is_elementwise;
use super::super::target::Source;
use super::derived;
use super::lets::Lets;
use anyhow::{Context, Result, bail, ensure};
use emit::cpp::Printer;
use formula::{Binding, Builtin, Const, Expr, Kind, Operator, Pattern, Routine, Step, Ty};
use ir::Arity;
use model::{Field, Op};
use sim::{Binary, Unary};
use std::collections::BTreeMap;

/// The parts of a sum or a product are tried in every order.
const MAX_PARTS: usize = 6;
/// The ops that have `keep_dim` and `dim_arg`.
const REDUCTIONS: [&str; 4] = ["sum", "mean", "max", "min"];

pub enum Form<'a> {
    Operand(usize),
    Number(Expr),
    /// A number that is matched as it is, and not captured.
    Fixed(f64),
    /// An op, and the primitives that it stands for if the tree has them.
    Either(Vec<Self>),
    /// A `let` that is used more than once. Only its first use has the form.
    Shared(Binding, Option<Box<Self>>),
    /// A sum or a product. A number with `true` is subtracted, or divides.
    Chain {
        operator: Operator,
        parts: Vec<Self>,
        numbers: Vec<(Expr, bool)>,
    },
    Reduction {
        op: &'a Op,
        part: Box<Self>,
        input: Expr,
        axes: Expr,
    },
    /// An op without attributes that broadcasts, and the primitive that it is, if it is one.
    Elementwise {
        op: &'a Op,
        primitive: String,
        parts: Vec<Self>,
    },
    Call {
        op: &'a Op,
        parts: Vec<Self>,
        arguments: Vec<Expr>,
    },
}

impl Form<'_> {
    /// Whether the operand stands in it once, and under no op whose operands' shapes are checked.
    pub fn has_loose(&self, operand: usize) -> bool {
        self.weight_of(operand) == 1
    }

    fn weight_of(&self, operand: usize) -> usize {
        let of = |parts: &[Self]| parts.iter().map(|it| it.weight_of(operand)).sum::<usize>();
        match self {
            Self::Operand(at) => usize::from(*at == operand),
            Self::Number(_) | Self::Fixed(_) | Self::Shared(_, None) => 0,
            Self::Chain { parts, .. } | Self::Elementwise { parts, .. } => of(parts),
            Self::Shared(_, Some(part)) | Self::Reduction { part, .. } => {
                2 * part.weight_of(operand)
            }
            Self::Call { parts, .. } | Self::Either(parts) => 2 * of(parts),
        }
    }
}

pub struct Reader<'a> {
    source: &'a Source<'a>,
    own: &'a Op,
    /// Knows which operands are there, and the attributes that choose between formulas.
    decider: Printer<'a>,
    lets: Lets,
    /// How often each tensor's `let` has been used.
    uses: BTreeMap<usize, usize>,
    /// `None` while the uses are being counted.
    counts: Option<BTreeMap<usize, usize>>,
    /// Whether the form may turn out not to be used, and so must capture nothing.
    is_alternative: bool,
}

impl<'a> Reader<'a> {
    pub fn read(
        source: &'a Source<'a>,
        own: &'a Op,
        decider: Printer<'a>,
        formula: &Routine<Expr>,
    ) -> Result<(Form<'a>, Lets)> {
        let (lets, uses, counts) = Default::default();
        let mut reader = Self { source, own, decider, lets, uses, counts, is_alternative: false };
        reader.whole(formula)?;
        reader.counts = Some(std::mem::take(&mut reader.uses));
        Ok((reader.whole(formula)?, reader.lets))
    }

    fn whole(&mut self, formula: &Routine<Expr>) -> Result<Form<'a>> {
        let lets = formula.steps.iter().filter_map(|step| match step {
            Step::Let(pattern, value) => Some((pattern.clone(), value.clone())),
            _ => None,
        });
        self.lets = Lets(lets.collect());
        self.form(&formula.value)
    }

    fn form(&mut self, expr: &Expr) -> Result<Form<'a>> {
        match &expr.kind {
            Kind::Const(Const::Float(it)) if self.is_alternative => Ok(Form::Fixed(*it)),
            _ if *expr.ty.present() != Ty::Tensor => Ok(Form::Number(expr.clone())),
            Kind::Field(Field::Operand(index)) => Ok(Form::Operand(*index)),
            Kind::Convert(inner) => self.form(inner),
            Kind::Local(local) => self.local(local),
            Kind::Block(lets, last) => {
                self.lets.0.extend(lets.iter().cloned());
                self.form(last)
            }
            Kind::If(_) | Kind::Match(..) => self.choice(expr),
            Kind::Negate(inner) => self.primitive(Unary::Neg.name(), &[(**inner).clone()]),
            Kind::Binary(operator, a, b) => self.operator(*operator, [a, b]),
            Kind::Builtin(builtin, given) => self.builtin(builtin, given),
            Kind::Call(name, given) => self.call(&self.decider.model.ops[name], "", given),
            _ => bail!("it has a loop, or a list of tensors"),
        }
    }

    fn local(&mut self, local: &Binding) -> Result<Form<'a>> {
        let value = self.lets.value(local).cloned();
        let value = value.with_context(|| format!("`{}` is one of several results", local.name))?;
        if self.uses.contains_key(&local.id) {
            self.uses.entry(local.id).and_modify(|count| *count += 1);
            return Ok(Form::Shared(local.clone(), None));
        }
        let form = self.form(&value)?;
        if matches!(form, Form::Operand(_) | Form::Number(_)) {
            return Ok(form);
        }
        self.uses.insert(local.id, 1);
        let is_shared = self.counts.as_ref().is_some_and(|counts| counts[&local.id] > 1);
        Ok(if is_shared { Form::Shared(local.clone(), Some(form.into())) } else { form })
    }

    fn decide(&mut self, question: Expr) -> Result<i128> {
        let answer = self.decider.expression(&self.lets.closed(&question)).as_int();
        answer.context("which ops it has depends on types or on numbers")
    }

    fn choice(&mut self, choice: &Expr) -> Result<Form<'a>> {
        let mut numbered = Expr { ty: Ty::Int, ..choice.clone() };
        let arms: Vec<_> = match &mut numbered.kind {
            Kind::If(parts) => parts[1..].iter_mut().collect(),
            Kind::Match(_, arms) => arms.iter_mut().map(|it| &mut it.1).collect(),
            _ => Vec::new(),
        };
        let arms = arms.into_iter().zip(0..).map(|(it, at)| std::mem::replace(it, Expr::int(at)));
        let arms: Vec<_> = arms.collect();
        let taken = self.decide(numbered)? as usize;
        if let Kind::Match(subject, arms) = &choice.kind {
            self.lets.0.push(match &arms[taken].0 {
                Pattern::Present(inner) => ((**inner).clone(), of_optional("unwrap", subject)?),
                pattern => (pattern.clone(), (**subject).clone()),
            });
        }
        self.form(&arms[taken])
    }

    fn is_there(&mut self, optional: &Expr) -> Result<bool> {
        if !optional.ty.is_optional() {
            return Ok(true);
        }
        let parts = [of_optional("is_some", optional)?, Expr::int(1), Expr::int(0)];
        Ok(self.decide(Expr::new(Kind::If(parts.into()), Ty::Int))? == 1)
    }

    fn builtin(&mut self, builtin: &Builtin, given: &[Expr]) -> Result<Form<'a>> {
        match (builtin.name, given) {
            ("unwrap" | "require", [inner, ..]) => self.form(inner),
            ("unwrap_or", [optional, otherwise]) => {
                let is_there = self.is_there(optional)?;
                self.form(if is_there { optional } else { otherwise })
            }
            ("reduce", [input, axes, combine]) => {
                let Kind::Const(Const::Text(way)) = &self.lets.plain(combine).kind else {
                    bail!("an attribute says how it reduces")
                };
                let op = self.decider.model.ops.get(&format!("ttir.{}", way.to_lowercase()));
                let op = op.filter(|it| REDUCTIONS.contains(&&*it.signature.name));
                self.reduction(op.with_context(|| format!("it reduces by `{way}`"))?, input, axes)
            }
            _ if derived::spelled_out(builtin, given).is_some() => self.derived(builtin, given),
            (name, _) => self.primitive(name, given),
        }
    }

    fn reduction(&mut self, op: &'a Op, input: &Expr, axes: &Expr) -> Result<Form<'a>> {
        let (op, part) = (self.known(op)?, self.form(input)?.into());
        Ok(Form::Reduction { op, part, input: input.clone(), axes: axes.clone() })
    }

    /// The op whose formula is just this function, or else its primitives.
    fn derived(&mut self, builtin: &Builtin, given: &[Expr]) -> Result<Form<'a>> {
        let is_it = |op: &&Op| {
            let Some(formula) = op.formula.routine() else { return false };
            let Kind::Builtin(called, passed) = &formula.value.kind else { return false };
            let fields = passed.iter().map(|it| field_in(formula, it));
            called.name == builtin.name
                && fields.eq(op.signature.fields().into_iter().map(Some))
                && self.source.class_of(&op.signature.full_name()).is_some()
                && !std::ptr::eq(*op, self.own)
        };
        let op = self.decider.model.ops.values().find(is_it);
        let op = op.filter(|_| !given.iter().any(|it| self.lets.is_number(it)));
        let given = Vec::from_iter(given.iter().map(|it| self.lets.name(it)));
        let spelled = derived::spelled_out(builtin, &given).context("it has no primitives")?;
        let Some(op) = op else { return self.form(&spelled) };
        let whole = self.call(op, "", &given)?;
        self.is_alternative = true;
        let spelled = self.form(&spelled).ok();
        self.is_alternative = false;
        Ok(Form::Either([whole].into_iter().chain(spelled).collect()))
    }

    fn operator(&mut self, operator: Operator, sides: [&Expr; 2]) -> Result<Form<'a>> {
        let primitive = Binary::from(operator).name();
        let (operator, is_inverse) = match operator {
            _ if self.is_alternative => return self.primitive(primitive, &sides.map(Expr::clone)),
            Operator::Add | Operator::Mul => (operator, false),
            Operator::Sub if self.lets.is_number(sides[1]) => (Operator::Add, true),
            Operator::Div if self.lets.is_number(sides[1]) => (Operator::Mul, true),
            _ => return self.primitive(primitive, &sides.map(Expr::clone)),
        };
        let (mut parts, mut numbers) = (Vec::new(), Vec::new());
        let neutral = f64::from(operator == Operator::Mul);
        for (side, is_inverse) in sides.into_iter().zip([false, is_inverse]) {
            match self.form(side)? {
                Form::Number(it) if is_constant(self.lets.plain(&it), neutral) => {}
                Form::Number(it) => numbers.push((it, is_inverse)),
                Form::Chain { operator: inner, parts: more, numbers: others }
                    if inner == operator =>
                {
                    parts.extend(more);
                    numbers.extend(others);
                }
                part => parts.push(part),
            }
        }
        ensure!(!parts.is_empty(), "it computes a tensor from numbers alone");
        ensure!(parts.len() <= MAX_PARTS, "a sum or a product has over {MAX_PARTS} parts");
        Ok(Form::Chain { operator, parts, numbers })
    }

    fn primitive(&mut self, name: &str, given: &[Expr]) -> Result<Form<'a>> {
        let model = self.decider.model;
        let mut all = model.specs.iter().flat_map(|it| &it.implementations);
        let body = all.find(|it| it.primitive == name).and_then(|found| {
            let ids = found.parameters.iter().flat_map(|it| it.0.bindings()).map(|it| it.id);
            substituted(&found.body, &ids.zip(given).collect())
        });
        match body.map(|it| it.kind) {
            Some(Kind::Call(op, given)) => self.call(&model.ops[&op], name, &given),
            _ => bail!("no one op of the tree is `{name}`"),
        }
    }

    fn known(&self, op: &'a Op) -> Result<&'a Op> {
        let name = op.signature.full_name();
        ensure!(name != self.own.signature.full_name(), "it is written with the op itself");
        ensure!(self.source.class_of(&name).is_some(), "the tree has no {name} of its own");
        Ok(op)
    }

    fn call(&mut self, op: &'a Op, primitive: &str, given: &[Expr]) -> Result<Form<'a>> {
        if let [input, keeps, axes] = given
            && REDUCTIONS.contains(&&*op.signature.name)
            && matches!(self.lets.plain(keeps).kind, Kind::Const(Const::Bool(true)))
            && self.is_there(axes)?
        {
            return self.reduction(op, input, axes);
        }
        let (signature, mut parts) = (&self.known(op)?.signature, Vec::new());
        // Positions tell where a list ends only if all other operands are there.
        let flexible = signature.operands.iter().filter(|it| it.arity != Arity::One).count();
        let has_list = signature.operands.iter().any(|it| it.arity == Arity::Variadic);
        let has_one_result = matches!(&signature.results[..], [only] if only.arity == Arity::One);
        ensure!(
            (flexible <= 1 || !has_list) && has_one_result && signature.facts.is_empty(),
            "{} cannot be matched",
            signature.full_name()
        );
        for operand in &given[..signature.operands.len()] {
            if let Kind::List(items) = self.lets.plain(operand).kind.clone() {
                items.iter().try_for_each(|it| self.form(it).map(|it| parts.push(it)))?;
            } else if matches!(operand.ty, Ty::List(_)) {
                bail!("it has a loop, or a list of tensors");
            } else if self.is_there(operand)? {
                parts.push(self.form(operand)?);
            }
        }
        let is_elementwise = is_elementwise(self.decider.model, op);
        Ok(match is_elementwise && signature.attrs.is_empty() {
            true => Form::Elementwise { op, primitive: primitive.to_owned(), parts },
            false => Form::Call { op, parts, arguments: given.to_vec() },
        })
    }
}

fn of_optional(function: &str, optional: &Expr) -> Result<Expr> {
    let builtin = Builtin::named(function).next().context("no such function")?;
    let ty = if builtin.returns == Ty::Bool { Ty::Bool } else { optional.ty.present().clone() };
    Ok(Expr::new(Kind::Builtin(builtin, vec![optional.clone()]), ty))
}

fn is_constant(expr: &Expr, number: f64) -> bool {
    match expr.kind {
        Kind::Const(Const::Float(it)) => it == number,
        Kind::Const(Const::Int(it)) => it as f64 == number,
        _ => false,
    }
}

/// `None` if `expr` has other names, whose ids could be those of names in the values.
fn substituted(expr: &Expr, values: &BTreeMap<usize, &Expr>) -> Option<Expr> {
    match &expr.kind {
        Kind::Local(local) => return values.get(&local.id).copied().cloned(),
        Kind::Block(..) | Kind::Match(..) | Kind::Loop { .. } => return None,
        _ => {}
    }
    let mut whole = expr.clone();
    for child in whole.children_mut() {
        *child = substituted(child, values)?;
    }
    Some(whole)
}
