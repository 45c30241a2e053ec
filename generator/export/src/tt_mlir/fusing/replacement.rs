//! What follows a match: the op's attributes are read off the captures, the op is made, and then
//! each capture must be what the formula says of that op.

use super::super::names::{attr_getter, getter};
use super::super::target::Source;
use super::lets::Lets;
use super::matcher::{Capture, Matcher};
use anyhow::{Context, Result};
use emit::cpp::{Code, Printer, Target, Tensor, Term, Value};
use emit::terms;
use formula::{Expr, Kind, Operator, Ty};
use ir::Arity;
use model::{Field, Op};

pub struct Replacement<'a> {
    pub source: &'a Source<'a>,
    pub own: &'a Op,
    pub printer: Printer<'a>,
    pub lets: &'a Lets,
    pub matcher: &'a Matcher<'a>,
}

impl Replacement<'_> {
    /// The attribute that `expr` is, if it has no value yet.
    fn unknown(&self, expr: &Expr) -> Option<usize> {
        match &self.lets.plain(expr).kind {
            Kind::Field(field @ Field::Attr(index)) => {
                (!self.printer.fields.contains_key(field)).then_some(*index)
            }
            Kind::Builtin(it, given) if it.name == "unwrap_or" => self.unknown(&given[0]),
            _ => None,
        }
    }

    fn reads_unknown(&self, expr: &Expr) -> bool {
        self.lets.closed(expr).fields().iter().any(|it| !self.printer.fields.contains_key(it))
    }

    fn value(&mut self, expr: &Expr) -> Value {
        self.printer.value(&self.lets.closed(expr))
    }

    fn solve(&mut self, index: usize, found: Code) {
        let attr = &self.own.signature.attrs[index];
        let found = self.printer.hold(&attr.name, &found);
        let value = match attr.ty.ty() {
            Ty::Number => Value::Number(Code::bool(true), found),
            _ => found.into(),
        };
        let value =
            if attr.optional { Value::Maybe(Code::bool(true), value.into()) } else { value };
        self.printer.keep(Field::Attr(index), value, &attr.name);
    }

    /// What the numbers come to, or `None` for no numbers.
    fn combined(&mut self, operator: Operator, numbers: &[(Expr, bool)]) -> Option<Code> {
        numbers.iter().fold(None, |all, (number, is_inverse)| {
            let number = self.value(number);
            Some(joined(operator, all, self.printer.code(&number).to_float(), *is_inverse))
        })
    }

    /// Tells whether the capture has given an attribute its value, and says nothing else.
    fn read_off(&mut self, found: &Code, capture: &Capture) -> bool {
        let ty = |index: usize| self.own.signature.attrs[index].ty.ty();
        match capture {
            Capture::Number(operator, numbers) => {
                let (open, known): (Vec<_>, Vec<_>) =
                    numbers.iter().cloned().partition(|it| self.reads_unknown(&it.0));
                let [(number, is_inverse)] = &open[..] else { return false };
                let index =
                    self.unknown(number).filter(|it| [Ty::Float, Ty::Number].contains(&ty(*it)));
                let Some(index) = index else { return false };
                let rest = self.combined(*operator, &known);
                let own = rest
                    .map_or(found.clone(), |it| joined(*operator, Some(found.clone()), it, true));
                self.solve(index, joined(*operator, None, own, *is_inverse));
                return true;
            }
            Capture::Reduction { axes, .. } => {
                let all = found.method("axes", Ty::ints());
                if let Some(index) = self.unknown(axes).filter(|it| ty(*it) == Ty::ints()) {
                    self.solve(index, all);
                } else if let Kind::List(items) = &self.lets.plain(axes).kind
                    && let [only] = &items[..]
                    && let Some(index) = self.unknown(only).filter(|it| ty(*it) == Ty::Int)
                {
                    self.printer.require(&all.method("empty()", Ty::Bool).not(), &[]);
                    self.solve(index, all.method("front()", Ty::Int));
                }
            }
            Capture::Call(op, arguments) => {
                let given = &arguments[op.signature.operands.len()..];
                for (index, (attr, given)) in op.signature.attrs.iter().zip(given).enumerate() {
                    let fits = |it: &usize| !attr.optional && ty(*it) == attr.ty.ty();
                    if let Some(own) = self.unknown(given).filter(fits) {
                        let value = self.source.attr_of(&mut self.printer, found, op, index);
                        let value = self.printer.code(&value);
                        self.solve(own, value);
                    }
                }
            }
        }
        false
    }

    /// A list that says which axes are reduced is the sizes of those axes, as in a norm.
    fn guess_sizes(&mut self, found: &Code, axes: &Expr) {
        let read = self.lets.closed(axes).fields();
        for (index, attr) in self.own.signature.attrs.iter().enumerate() {
            let field = Field::Attr(index);
            if read.contains(&field)
                && attr.ty.ty() == Ty::ints()
                && !self.printer.fields.contains_key(&field)
            {
                let sizes = format!("inputShape.take_back({found}.axes.size())");
                let sizes = found.method(&sizes, Ty::ints());
                let sizes = self.printer.declare("llvm::ArrayRef<int64_t>", &attr.name, &sizes);
                self.solve(index, sizes);
            }
        }
    }

    /// Gives the captures that are left to check.
    pub fn find_attributes(&mut self, formula: &[&Expr]) -> Result<Vec<usize>> {
        let (captures, signature) = (&self.matcher.captures, &self.own.signature);
        let mut open: Vec<_> = (0..captures.len()).collect();
        // One attribute may be needed to work out the next.
        for round in 0..=signature.attrs.len() {
            open.retain(|&at| !self.read_off(&captures[at].0, &captures[at].1));
            for (found, capture) in captures.iter().filter(|_| round == 0) {
                if let Capture::Reduction { axes, .. } = capture {
                    self.guess_sizes(found, axes);
                }
            }
        }
        for (field, attr) in (0..).map(Field::Attr).zip(&signature.attrs) {
            if self.printer.fields.contains_key(&field) {
                continue;
            }
            let is_read = formula.iter().any(|it| it.fields().contains(&field));
            let default = signature.default_of(field).filter(|_| !is_read);
            let default =
                default.with_context(|| format!("its ops do not show `{}`", attr.name))?;
            let value = self.printer.value(&default);
            self.printer.fields.insert(field, value);
        }
        Ok(open)
    }

    /// Makes the op, in no block, and gives what owns it.
    pub fn create(&mut self) -> Code {
        let fields = self.own.signature.fields().into_iter().map(|field| match field {
            Field::Operand(at) => {
                self.matcher.operands.get(&at).map_or(Value::none(), |it| it.clone().into())
            }
            _ => self.printer.fields[&field].clone(),
        });
        let fields: Vec<_> = fields.collect();
        self.printer.site = ("builder", Code::atom("op->getLoc()", Ty::Opaque));
        let ty = Code::atom("op->getResult(0).getType()", Ty::TYPE);
        let made = self.source.create(&mut self.printer, self.own, &fields, &[ty]);
        let fused = Code::call("keepIfValid", [&made], Ty::Opaque);
        let fused = self.printer.performs("auto", "fused", &fused);
        self.printer.require(&Code::is_set(&fused), &[]);
        self.printer
            .taking_for_granted(|printer| printer.apart(|it| it.steps(&self.own.verify.steps)));
        fused
    }

    fn shape(&mut self, tensor: &Value) -> Code {
        let shape = self.printer.tensor(tensor.presence().1).shape;
        self.printer.code(&shape)
    }

    pub fn check(&mut self, found: &Code, capture: &Capture) -> Result<()> {
        let mut conditions = Vec::new();
        match capture {
            Capture::Number(operator, numbers) => {
                let expected = self.combined(*operator, numbers).context("it has no numbers")?;
                conditions.push(Code::call("isClose", terms![found, &expected, "op"], Ty::Bool));
            }
            Capture::Reduction { input, axes } => {
                let (input, axes) = (self.value(input), self.value(axes));
                let given = terms![&self.shape(&input), axes.presence().1.key()];
                conditions.push(Code::atom(Term::from(found).method("reduces", given), Ty::Bool));
            }
            Capture::Call(op, arguments) => {
                let (operands, attrs) = arguments.split_at(op.signature.operands.len());
                let operands: Vec<_> = operands.iter().map(|it| self.value(it)).collect();
                let tensors = operands.iter().flat_map(|it| match it {
                    Value::Items(items, _) => &items[..],
                    it if it.presence().0.as_bool() == Some(false) => &[],
                    it => std::slice::from_ref(it),
                });
                // Their number does not tell which of several optional operands it has.
                let is_optional = |at: &usize| op.signature.operands[*at].arity == Arity::Optional;
                let optional = Vec::from_iter((0..operands.len()).filter(is_optional));
                let is_given = |at: usize| operands[at].presence().0.as_bool() != Some(false);
                for (argument, field) in self.source.pair(op)? {
                    if let Some(Field::Operand(at)) = field
                        && optional.contains(&at)
                        && is_given(at)
                        && !optional.iter().all(|&it| is_given(it))
                    {
                        let getter = format!("{}()", getter(&argument.name));
                        conditions.push(Code::is_set(&found.method(&getter, Ty::Tensor)));
                    }
                }
                // A broadcast under this op would change its values.
                for (at, tensor) in tensors.enumerate() {
                    let actual = Code::atom(format!("{found}->getOperand({at})"), Ty::Tensor);
                    let expected = self.shape(tensor).into();
                    conditions
                        .push(self.printer.equal(&Tensor::of_value(&actual).shape, &expected));
                }
                for (index, expected) in attrs.iter().enumerate() {
                    let (actual, expected) = (
                        self.source.attr_of(&mut self.printer, found, op, index),
                        self.value(expected),
                    );
                    // An attribute that was read off this op.
                    if actual.key() != expected.key() {
                        conditions.push(self.printer.equal(&actual, &expected));
                    }
                }
                for (other, _) in self.source.pair(op)?.iter().filter(|it| it.1.is_none()) {
                    let getter = format!("{}()", attr_getter(&other.name));
                    conditions.push(Code::is_set(&found.method(&getter, Ty::Opaque)).not());
                }
            }
        }
        conditions.iter().for_each(|it| self.printer.require(it, &[]));
        Ok(())
    }
}

/// `all` with one more term or factor.
fn joined(operator: Operator, all: Option<Code>, number: Code, is_inverse: bool) -> Code {
    let inverse = if operator == Operator::Mul { Operator::Div } else { Operator::Sub };
    match (all, is_inverse) {
        (Some(all), _) => all.apply(if is_inverse { inverse } else { operator }, &number),
        (None, false) => number,
        (None, true) if operator == Operator::Mul => Code::float(1.0).apply(inverse, &number),
        (None, true) => number.negated(),
    }
}
