//! Runs checked formulas straight from the model. It records primitives in a graph just as the
//! generated code does, which gives a case's result types before anything is compiled.

mod on_ir;
mod trail;

pub use on_ir::{Dialects, Subject};
pub use trail::Trail;

use super::{Expr, Kind, Loop, Message, Operator, Part, Pattern, Routine, Rule, Site, Step, Ty};
use crate::{Body, Fact, Field, Op};
use ir::{Element, OpState, Result, bail, ensure, error};
use rustc_hash::FxHashMap;
use sim::{Binary, Dynamic, Graph, Traced, meta};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

pub const MAX_STEPS: usize = 10_000_000;
/// What it costs to set up a call or a case.
const STEPS_PER_CALL: usize = 100;

/// The value of each field of an op, and of each fact about the results that it declares.
pub type Arguments<'g> = BTreeMap<Field, Dynamic<'g>>;

pub struct Interpreter<'a, 'g> {
    ops: &'a BTreeMap<String, Op>,
    g: &'g Graph,
    /// What a dialect's formula reads and changes.
    host: Option<&'a dyn on_ir::Host>,
    steps: Cell<usize>,
    trail: Option<&'a Trail>,
    /// Those of the outermost routine.
    calls: RefCell<Vec<OpCall<'a, 'g>>>,
}

#[derive(Clone)]
pub struct OpCall<'a, 'g> {
    pub op: &'a str,
    pub fields: Arguments<'g>,
    pub outputs: Vec<Traced<'g>>,
}

struct Frame<'i, 'a, 'g> {
    interpreter: &'i Interpreter<'a, 'g>,
    fields: &'i Arguments<'g>,
    locals: FxHashMap<usize, Dynamic<'g>>,
    outermost: bool,
}

impl<'a, 'g> Interpreter<'a, 'g> {
    pub fn new(ops: &'a BTreeMap<String, Op>, g: &'g Graph) -> Self {
        Self { ops, g, host: None, steps: Cell::new(0), trail: None, calls: RefCell::default() }
    }

    pub fn leaving(self, trail: &'a Trail) -> Self {
        Self { trail: Some(trail), ..self }
    }

    fn noted<T>(&self, site: Site, outcome: Result<T>) -> Result<T> {
        if let Some(trail) = self.trail {
            trail.note(site, outcome.is_ok() && self.g.checked(Ok(())).is_ok());
        }
        outcome
    }

    /// Counts on from `steps`, so that several runs share the limit.
    pub fn having_spent(self, steps: usize) -> Self {
        Self { steps: Cell::new(steps + STEPS_PER_CALL), ..self }
    }

    /// `None` once the steps are past the limit.
    pub fn spent(&self) -> Option<usize> {
        Some(self.steps.get()).filter(|&steps| steps <= MAX_STEPS)
    }

    fn frame<'i>(&'i self, fields: &'i Arguments<'g>, outermost: bool) -> Frame<'i, 'a, 'g> {
        Frame { interpreter: self, fields, locals: FxHashMap::default(), outermost }
    }

    pub fn verify(&self, rules: &Routine<()>, fields: &Arguments<'g>) -> Result<()> {
        self.g.checked(self.frame(fields, false).steps(&rules.steps).map(drop))
    }

    /// `None` if the routine does not apply.
    pub fn run(
        &self,
        routine: &Routine<Expr>,
        fields: &Arguments<'g>,
    ) -> Result<Option<Dynamic<'g>>> {
        self.calls.take();
        self.frame(fields, true).routine(routine)
    }

    /// What `body` gives, which is the op's formula or its lowering.
    pub fn all_outputs(
        &self,
        op: &Op,
        body: &Body,
        fields: &Arguments<'g>,
    ) -> Result<Vec<Traced<'g>>> {
        match body {
            Body::None(_) => Ok(Vec::new()),
            Body::Custom => {
                bail!("`{}` has a hand-written layer, which runs only after a build", op.spec)
            }
            Body::Formula(routine) => match self.frame(fields, false).routine(routine)? {
                Some(outputs) => Self::outputs(&outputs),
                None => self.all_outputs(op, &op.formula, fields),
            },
        }
    }

    /// The same without an optional output that is absent.
    pub fn present_outputs(
        &self,
        op: &Op,
        body: &Body,
        fields: &Arguments<'g>,
    ) -> Result<Vec<Traced<'g>>> {
        self.present(op, fields, self.all_outputs(op, body, fields)?)
    }

    fn present(
        &self,
        op: &Op,
        fields: &Arguments<'g>,
        mut outputs: Vec<Traced<'g>>,
    ) -> Result<Vec<Traced<'g>>> {
        if let Some(routine) = &op.output_count
            && let Some(count) = self.frame(fields, false).routine(routine)?
        {
            outputs.truncate(meta::fit(count.get()?, "the number of results")?);
        }
        Ok(outputs)
    }

    /// Compares the formula's outputs with the shapes that the spec states for them.
    pub fn check_shapes(&self, op: &Op, fields: &Arguments<'g>, outputs: &[Traced]) -> Result<()> {
        for (index, routine) in &op.shapes {
            let (Some(output), name) = (outputs.get(*index), &op.signature.results[*index].name)
            else {
                continue;
            };
            let stated = self.frame(fields, false).routine(routine)?.unwrap_or(Dynamic::Absent);
            let given = Dynamic::from(output.sizes());
            let misfit =
                || error!("the `shape` of {name} is {stated}, but the formula gives {given}");
            self.noted(routine.value.site, (stated == given).then_some(()).ok_or_else(misfit))?;
        }
        Ok(())
    }

    /// Gives the value of any expression that may follow `steps`.
    pub fn after<'i>(
        &'i self,
        steps: &[Step],
        fields: &'i Arguments<'g>,
    ) -> Result<impl FnMut(&Expr) -> Result<Dynamic<'g>> + use<'i, 'a, 'g>> {
        let mut frame = self.frame(fields, false);
        frame.steps(steps)?;
        Ok(move |expr: &Expr| frame.value(expr))
    }

    /// `body`, with a list of `arguments` for its parameters.
    pub fn apply(
        &self,
        parameters: &[(Pattern, Ty)],
        arguments: &Dynamic<'g>,
        body: &Expr,
    ) -> Result<Dynamic<'g>> {
        let fields = Arguments::new();
        let mut frame = self.frame(&fields, false);
        for (index, (pattern, _)) in parameters.iter().enumerate() {
            frame.matches(pattern, &arguments.entry(index)?);
        }
        frame.value(body)
    }

    /// One expression that follows `steps`.
    pub fn value(
        &self,
        steps: &[Step],
        expr: &Expr,
        fields: &Arguments<'g>,
    ) -> Result<Dynamic<'g>> {
        self.g.checked(self.after(steps, fields).and_then(|mut value| value(expr)))
    }

    /// The ops that the last routine called on the way to `outputs`.
    pub fn ops_called(&self, outputs: &[Traced<'g>]) -> BTreeSet<&'a str> {
        self.calls_made(outputs).iter().map(|call| call.op).collect()
    }

    pub fn calls_made(&self, outputs: &[Traced<'g>]) -> Vec<OpCall<'a, 'g>> {
        let uses = self.g.use_counts(&outputs.iter().map(|it| it.id()).collect::<Vec<_>>());
        let calls = self.calls.borrow();
        let used = calls.iter().filter(|call| call.outputs.iter().any(|it| uses[it.id()] > 0));
        used.cloned().collect()
    }

    pub fn outputs(value: &Dynamic<'g>) -> Result<Vec<Traced<'g>>> {
        value.get().map(|output| vec![output]).or_else(|_| value.get())
    }
}

impl<'g> Frame<'_, '_, 'g> {
    fn routine(&mut self, routine: &Routine<Expr>) -> Result<Option<Dynamic<'g>>> {
        let applies = self.steps(&routine.steps);
        let value = applies.and_then(|it| it.then(|| self.value(&routine.value)).transpose());
        self.interpreter.g.checked(value)
    }

    /// Whether the routine goes on after them.
    fn steps(&mut self, steps: &[Step]) -> Result<bool> {
        for step in steps {
            let goes_on = match step {
                Step::Let(pattern, value) => self.define(pattern, value).map(|()| true)?,
                Step::Require(rule) => self.require(rule).map(|()| true)?,
                Step::OnlyWhen(condition) => self.holds(condition)?,
                Step::NeedResult(index) => {
                    self.fields.contains_key(&Field::Fact(*index, Fact::Shape))
                }
            };
            if !goes_on {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn require(&mut self, rule: &Rule) -> Result<()> {
        for (pattern, optional) in &rule.assumes {
            let value = self.value(optional)?;
            if !self.matches(pattern, &value) {
                return Ok(());
            }
        }
        let outcome = if self.holds(&rule.that)? { Ok(()) } else { self.fail(&rule.message) };
        self.interpreter.noted(rule.that.site, outcome)
    }

    fn fail<T>(&mut self, message: &Message) -> Result<T> {
        let parts = message.iter().map(|part| match part {
            Part::Text(text) => Ok(text.clone()),
            Part::Value(value) => Ok(self.value(value)?.to_string()),
        });
        Err(ir::Error::new(parts.collect::<Result<String>>()?))
    }

    fn define(&mut self, pattern: &Pattern, value: &Expr) -> Result<()> {
        let (site, value) = (value.site, self.value(value)?);
        if let (Pattern::List(wanted), Dynamic::List(items)) = (pattern, &value) {
            let (wanted, found) = (wanted.len(), items.len());
            let misfit = || error!("expected {wanted} entries, but found {found}");
            let outcome = (wanted == found).then_some(()).ok_or_else(misfit);
            self.interpreter.noted(site, outcome)?;
        }
        self.matches(pattern, &value);
        Ok(())
    }

    fn matches(&mut self, pattern: &Pattern, value: &Dynamic<'g>) -> bool {
        match (pattern, value) {
            (Pattern::Any, _) => true,
            (Pattern::Bind(binding), _) => {
                self.locals.insert(binding.id, value.clone());
                true
            }
            (Pattern::Const(wanted, _), _) => equal(&wanted.dynamic(), value),
            (Pattern::Present(_), Dynamic::Absent) => false,
            (Pattern::Present(inner), _) => self.matches(inner, value),
            (Pattern::Or(cases), _) => cases.iter().any(|case| self.matches(case, value)),
            (Pattern::Tuple(patterns) | Pattern::List(patterns), Dynamic::List(items)) => {
                patterns.iter().zip(items).all(|(pattern, item)| self.matches(pattern, item))
            }
            _ => false,
        }
    }

    fn holds(&mut self, condition: &Expr) -> Result<bool> {
        self.value(condition)?.get()
    }

    fn values(&mut self, exprs: &[Expr]) -> Result<Vec<Dynamic<'g>>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    /// `expr`, where Rust takes a number as a tensor.
    fn operand(&mut self, expr: &Expr) -> Result<Dynamic<'g>> {
        let value = self.value(expr)?;
        if !expr.ty.is_scalar() {
            return Ok(value);
        }
        Ok(self.interpreter.g.scalar(value.get::<ir::Number>()?).into())
    }

    fn spend(&self, steps: usize) -> Result<()> {
        let spent = &self.interpreter.steps;
        spent.set(spent.get().saturating_add(steps));
        ensure!(spent.get() <= MAX_STEPS, "the formula takes over {MAX_STEPS} compile-time steps");
        Ok(())
    }

    fn value(&mut self, expr: &Expr) -> Result<Dynamic<'g>> {
        let value = match expr.kind {
            Kind::Const(_) | Kind::Local(_) => self.form(expr)?,
            _ => self.interpreter.noted(expr.site, self.form(expr))?,
        };
        self.spend(weight(&value))?;
        Ok(value)
    }

    fn form(&mut self, expr: &Expr) -> Result<Dynamic<'g>> {
        let g = self.interpreter.g;
        Ok(match &expr.kind {
            Kind::Const(value) => value.dynamic(),
            Kind::Field(field) => (self.fields.get(field).cloned())
                .ok_or_else(|| error!("reads a result's type, which is not declared"))?,
            Kind::Local(binding) => self.locals[&binding.id].clone(),
            Kind::List(items) | Kind::Tuple(items) => Dynamic::List(self.values(items)?),
            Kind::Entry(tuple, index) => self.value(tuple)?.entry(*index)?,
            Kind::Convert(inner) => match expr.ty {
                Ty::Tensor => self.operand(inner)?,
                Ty::Float => self.value(inner)?.get::<ir::Number>()?.to_f64().into(),
                _ => self.value(inner)?,
            },
            Kind::Negate(inner) => match self.value(inner)? {
                Dynamic::Int(value) => value.wrapping_neg().into(),
                Dynamic::Float(value) => (-value).into(),
                other => (-other.get::<Traced>()?).into(),
            },
            Kind::Not(inner) => match self.value(inner)? {
                Dynamic::Int(value) => (!value).into(),
                Dynamic::Bool(value) => (!value).into(),
                other => (!other.get::<Traced>()?).into(),
            },
            Kind::Binary(Operator::And, a, b) => (self.holds(a)? && self.holds(b)?).into(),
            Kind::Binary(Operator::Or, a, b) => (self.holds(a)? || self.holds(b)?).into(),
            Kind::Binary(op, a, b) if expr.ty == Ty::Tensor => {
                g.binary(Binary::from(*op), self.operand(a)?.get()?, self.operand(b)?.get()?).into()
            }
            Kind::Binary(op, a, b) => binary(*op, &self.value(a)?, &self.value(b)?)?,
            Kind::Builtin(builtin, arguments) => {
                let values = builtin.parameters.iter().zip(arguments).map(|(parameter, value)| {
                    if parameter.takes_scalar { self.operand(value) } else { self.value(value) }
                });
                let values = values.collect::<Result<Vec<_>>>()?;
                // The one builtin whose result may be far larger than its arguments and a list.
                if let ("@repeat", [item, Dynamic::Int(count)]) = (builtin.name, &values[..]) {
                    let count = usize::try_from(*count).unwrap_or(0);
                    self.spend((weight(item) - 1).saturating_mul(count))?;
                }
                (builtin.run)(g, &values)?
            }
            Kind::Block(lets, last) => {
                lets.iter().try_for_each(|(pattern, value)| self.define(pattern, value))?;
                self.value(last)?
            }
            Kind::If(parts) => {
                let taken = if self.holds(&parts[0])? { 1 } else { 2 };
                self.value(&parts[taken])?
            }
            Kind::Match(subject, arms) => {
                let subject = self.value(subject)?;
                let arm = arms.iter().find(|(pattern, _)| self.matches(pattern, &subject));
                self.value(&arm.ok_or_else(|| error!("no arm matches {subject}"))?.1)?
            }
            Kind::Loop { kind, arguments, parameters, body } => {
                let arguments = self.values(arguments)?;
                self.looping(*kind, &arguments, parameters, body)?
            }
            Kind::Call(name, arguments) => {
                let arguments = self.values(arguments)?;
                self.call(name, arguments)?
            }
            Kind::Fail(message) => self.fail(message)?,
            Kind::Ir(intrinsic, arguments) => self.intrinsic(intrinsic, arguments, expr)?,
        })
    }

    fn looping(
        &mut self,
        kind: Loop,
        arguments: &[Dynamic<'g>],
        parameters: &[Pattern],
        body: &Expr,
    ) -> Result<Dynamic<'g>> {
        let mut apply = |values: &[Dynamic<'g>]| {
            parameters.iter().zip(values).for_each(|(pattern, it)| _ = self.matches(pattern, it));
            self.value(body)
        };
        let items = || arguments[0].get::<Vec<Dynamic>>();
        Ok(match kind {
            Loop::MapSome if matches!(arguments[0], Dynamic::Absent) => Dynamic::Absent,
            Loop::MapSome => apply(arguments)?,
            Loop::Map => meta::map(&items()?, |item| apply(&[item]))?.into(),
            Loop::Filter => meta::filter(&items()?, |item| apply(&[item])?.get())?.into(),
            Loop::All => meta::all(&items()?, |item| apply(&[item])?.get())?.into(),
            Loop::Any => meta::any(&items()?, |item| apply(&[item])?.get())?.into(),
            Loop::Fold => {
                meta::fold(&items()?, arguments[1].clone(), |total, it| apply(&[total, it]))?
            }
        })
    }

    fn call(&mut self, name: &str, values: Vec<Dynamic<'g>>) -> Result<Dynamic<'g>> {
        let interpreter = self.interpreter;
        interpreter.g.checked(self.spend(STEPS_PER_CALL))?;
        let Some((name, op)) = interpreter.ops.get_key_value(name) else {
            bail!("{name} has a mistake")
        };
        let stored =
            op.signature.fields().into_iter().zip(values).map(|(field, value)| match field {
                Field::Attr(index) => Ok((field, op.signature.attrs[index].store(value)?)),
                _ => Ok((field, value)),
            });
        let fields = stored.collect::<Result<Arguments>>()?;
        ensure!(op.formula.missing().is_none(), "{name} has no formula to run");
        let body = (interpreter.verify(&op.verify, &fields))
            .and_then(|()| interpreter.all_outputs(op, &op.formula, &fields))
            .map_err(|error| error.context(format_args!("in {name}")))?;
        if interpreter.trail.is_some() {
            interpreter.check_shapes(op, &fields, &body)?;
        }
        let given = interpreter.present(op, &fields, body.clone())?;
        let results = given.iter().enumerate().map(|(index, output)| {
            let mut ty = output.ty();
            if let Some(Dynamic::Quantization(declared)) =
                fields.get(&Field::Fact(index, Fact::Quantization))
            {
                ty.element = Element::Quantized(declared.clone());
            }
            ty.into()
        });
        let state = OpState { results: results.collect(), ..op.write_state(&fields)? };
        let mut outputs = interpreter.g.call(&state, &given);
        outputs.extend(&body[outputs.len()..]);
        if self.outermost {
            interpreter.calls.borrow_mut().push(OpCall {
                op: name,
                fields,
                outputs: outputs.clone(),
            });
        }
        Ok(match outputs[..] {
            [output] if !op.signature.gives_list() => output.into(),
            _ => outputs.into(),
        })
    }
}

/// What it costs to copy the value.
fn weight(value: &Dynamic) -> usize {
    1 + match value {
        Dynamic::List(items) => items.iter().map(weight).sum(),
        Dynamic::Text(text) => text.len() / size_of::<Dynamic>(),
        _ => 0,
    }
}

fn equal<'g>(a: &Dynamic<'g>, b: &Dynamic<'g>) -> bool {
    match (a, b) {
        (Dynamic::Absent, Dynamic::Absent) => true,
        (Dynamic::List(a), Dynamic::List(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        _ => a == b,
    }
}

/// Comparisons, `&&` and `||` on tensors are builtins, and never come here.
impl From<Operator> for Binary {
    fn from(op: Operator) -> Self {
        match op {
            Operator::Sub => Binary::Sub,
            Operator::Mul => Binary::Mul,
            Operator::Div => Binary::Div,
            Operator::Rem => Binary::Rem,
            Operator::BitAnd => Binary::BitAnd,
            Operator::BitOr => Binary::BitOr,
            Operator::BitXor => Binary::BitXor,
            Operator::Shl => Binary::Shl,
            Operator::Shr => Binary::Shr,
            _ => Binary::Add,
        }
    }
}

pub fn binary<'g>(op: Operator, a: &Dynamic<'g>, b: &Dynamic<'g>) -> Result<Dynamic<'g>> {
    use Dynamic::{Bool, Float, Int};
    use Operator::*;
    use std::cmp::Ordering;
    let order = match (a, b) {
        (Int(a), Int(b)) => a.partial_cmp(b),
        (Float(a), Float(b)) => a.partial_cmp(b),
        _ => None,
    };
    Ok(match (op, a, b) {
        (Eq, ..) => Bool(equal(a, b)),
        (Ne, ..) => Bool(!equal(a, b)),
        (Lt, ..) => Bool(order.is_some_and(Ordering::is_lt)),
        (Le, ..) => Bool(order.is_some_and(Ordering::is_le)),
        (Gt, ..) => Bool(order.is_some_and(Ordering::is_gt)),
        (Ge, ..) => Bool(order.is_some_and(Ordering::is_ge)),
        (Add, Int(a), Int(b)) => Int(a.wrapping_add(*b)),
        (Sub, Int(a), Int(b)) => Int(a.wrapping_sub(*b)),
        (Mul, Int(a), Int(b)) => Int(a.wrapping_mul(*b)),
        (Div, Int(a), Int(b)) => Int(meta::div(*a, *b)?),
        (Rem, Int(a), Int(b)) => Int(meta::rem(*a, *b)?),
        (BitAnd, Int(a), Int(b)) => Int(a & b),
        (BitOr, Int(a), Int(b)) => Int(a | b),
        (BitXor, Int(a), Int(b)) => Int(a ^ b),
        (BitAnd, Bool(a), Bool(b)) => Bool(a & b),
        (BitOr, Bool(a), Bool(b)) => Bool(a | b),
        (BitXor, Bool(a), Bool(b)) => Bool(a ^ b),
        (Add, Float(a), Float(b)) => Float(a + b),
        (Sub, Float(a), Float(b)) => Float(a - b),
        (Mul, Float(a), Float(b)) => Float(a * b),
        (Div, Float(a), Float(b)) => Float(a / b),
        (Rem, Float(a), Float(b)) => Float(a % b),
        _ => bail!("cannot apply {op:?} to {a} and {b}"),
    })
}
