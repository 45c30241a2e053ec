//! The forms of the language.

use super::printer::Scope;
use super::term::SHAPE;
use super::{Code, Printer, Said, Tensor, Value};
use crate::say;
use formula::{Case, Const, Expr, Kind, Loop, Message, Operator, Part, Pattern, Rule, Step, Ty};
use heck::ToUpperCamelCase;
use sim::{Binary, Unary};

/// The types that the outputs of the last call in a formula are known to have.
pub type Expected<'e> = Option<&'e [Tensor]>;

impl Printer<'_> {
    pub fn value(&mut self, expr: &Expr) -> Value {
        self.tail(expr, None)
    }

    pub fn expression(&mut self, expr: &Expr) -> Code {
        let value = self.value(expr);
        self.code(&value)
    }

    fn values(&mut self, exprs: &[Expr]) -> Vec<Value> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    /// Of a `when`, only the `let`s that come before it.
    pub fn steps(&mut self, steps: &[Step]) {
        for (index, step) in steps.iter().enumerate() {
            match step {
                Step::Let(pattern, value) => self.define(pattern, value),
                Step::Require(rule) => {
                    self.at_site(rule.that.site, |it| it.rule(rule, &rule.assumes))
                }
                Step::NeedResult(result) => {
                    let declared = self.declares(*result);
                    return self.when(&declared, |printer| printer.steps(&steps[index + 1..]));
                }
                Step::OnlyWhen(_) => {}
            }
        }
    }

    fn rule(&mut self, rule: &Rule, assumes: &[(Pattern, Expr)]) {
        if let [(pattern, optional), rest @ ..] = assumes {
            let (value, case) = (self.value(optional), pattern.as_case());
            let is_there = self.test(&case, &value);
            return self.when(&is_there, |printer| {
                printer.take_names(&case);
                printer.rule(rule, rest);
            });
        }
        let condition = self.expression(&rule.that);
        if self.checks {
            self.when(&condition.not(), |printer| printer.fail(&rule.message));
        }
        self.assume(&condition);
    }

    fn fail(&mut self, message: &Message) {
        // The message may read what the failed rule was to guard.
        let parts = message.iter().map(|part| match part {
            Part::Text(text) => Said::Text(text),
            Part::Value(value) => Said::Value(self.value(value).into()),
        });
        let parts: Vec<_> = parts.collect();
        self.refuse(&parts);
    }

    fn define(&mut self, pattern: &Pattern, value: &Expr) {
        let (site, value) = (value.site, self.value(value));
        self.at_site(site, |printer| printer.bind(pattern, &value));
    }

    pub fn bind(&mut self, pattern: &Pattern, value: &Value) {
        match (pattern, value) {
            (Pattern::Bind(binding), _) => {
                let value = match value {
                    Value::Code(code) if code.term.is_entry() && self.itemises => value.clone(),
                    Value::Code(code) => self.hold(&binding.name, code).into(),
                    Value::Items(items, Ty::Int) if self.itemises => {
                        let held = items.iter().enumerate().map(|(at, item)| {
                            let item = self.code(item);
                            let item = self.sized(&item).into();
                            self.name(&item, &format!("{}{at}", binding.name));
                            item
                        });
                        Value::Items(held.collect(), Ty::Int)
                    }
                    Value::Tensor(x) if self.on_elements => {
                        self.held_element(&binding.name, x).into()
                    }
                    other => other.clone(),
                };
                self.name(&value, &binding.name);
                self.locals.insert(binding.id, value);
            }

            (Pattern::Tuple(patterns), Value::Tuple(items)) => {
                patterns.iter().zip(items).for_each(|(pattern, item)| self.bind(pattern, item));
            }
            (Pattern::List(patterns), Value::Code(_) | Value::Items(..)) => {
                let (wanted, found) = (Code::int(patterns.len() as i128), self.length(value));
                let fits = found.equals(&wanted);
                let usual = say!["expected ", wanted, " entries, but found ", found];
                self.check_length(value, &fits, &format!("rank {wanted}"), &usual);
                self.assume(&fits);
                for (index, pattern) in patterns.iter().enumerate() {
                    let item = self.entry(value, &Code::int(index as i128));
                    self.bind(pattern, &item);
                }
            }
            _ => {
                pattern.bindings().iter().for_each(|it| _ = self.locals.insert(it.id, Value::Never))
            }
        }
    }

    fn test(&mut self, case: &Case, subject: &Value) -> Code {
        self.locals.insert(formula::SUBJECT, subject.clone());
        match case.test.as_ref().map(|test| self.value(test)) {
            Some(Value::Code(holds)) => holds,
            _ => Code::bool(true),
        }
    }

    fn take_names(&mut self, case: &Case) {
        case.names.iter().for_each(|(name, part)| self.define(&Pattern::Bind(name.clone()), part));
    }

    pub fn constant(&mut self, constant: &Const, ty: &Ty) -> Value {
        Value::Code(match (constant, ty) {
            (Const::Absent, _) => return Value::none(),
            (_, Ty::Number) => {
                let number = self.constant(constant, &Ty::Never);
                return Value::Number(
                    Code::bool(matches!(constant, Const::Float(_))),
                    self.code(&number),
                );
            }
            (Const::Int(value), Ty::OneOrMany) => return Value::ints([Code::int(*value)]),
            (Const::Int(value), Ty::Float) => Code::float(*value as f64),
            (Const::Int(value), _) => Code::int(*value),
            (Const::Float(value), _) => Code::float(*value),
            (Const::Bool(value), _) => Code::bool(*value),
            (Const::DType(dtype), _) => self.dtype(*dtype),
            (Const::Text(case), Ty::Enum(definition)) => {
                let symbol =
                    self.target.case(definition, case).unwrap_or(case.to_upper_camel_case());
                Code::atom(format!("{}::{symbol}", self.cpp_type(ty)), ty.clone())
                    .being(constant.clone())
            }
            (Const::Text(name), Ty::Constant) => Code::string(&self.target.constant(name)),
            (Const::Text(text), _) => Code::string(text),
        })
    }

    pub fn tail(&mut self, expr: &Expr, expected: Expected) -> Value {
        if !self.step() {
            return Value::Never;
        }
        self.at_site(expr.site, |printer| printer.form(expr, expected))
    }

    fn form(&mut self, expr: &Expr, expected: Expected) -> Value {
        match &expr.kind {
            Kind::Const(constant) => self.constant(constant, &expr.ty),
            Kind::Field(field) => match self.fields.get(field) {
                Some(value) => value.clone(),
                None => {
                    self.unsupported("it reads a result's type, which is not declared", &expr.ty)
                }
            },
            Kind::Local(binding) => self.locals.get(&binding.id).cloned().unwrap_or(Value::Never),
            Kind::List(items) => {
                let item = if let Ty::List(item) = &expr.ty { item.settled() } else { Ty::Int };
                Value::Items(self.values(items), item)
            }
            Kind::Tuple(items) => Value::Tuple(self.values(items)),
            Kind::Entry(tuple, index) => {
                self.value(tuple).outputs().get(*index).cloned().unwrap_or(Value::Never)
            }
            Kind::Convert(inner) => {
                let value = self.value(inner);
                self.convert(value, &inner.ty, &expr.ty)
            }
            Kind::Negate(inner) | Kind::Not(inner) if expr.ty == Ty::Tensor => {
                let op = if matches!(expr.kind, Kind::Not(_)) { Unary::BitNot } else { Unary::Neg };
                let operand = self.operand(inner);
                self.unary(op, &operand).into()
            }
            Kind::Negate(inner) => self.expression(inner).negated().into(),
            Kind::Not(inner) if expr.ty == Ty::Bool => self.expression(inner).not().into(),
            Kind::Not(inner) => self.expression(inner).prefixed('~', Ty::Int).into(),
            Kind::Binary(op, a, b) => self.operator(*op, a, b, &expr.ty),
            Kind::Builtin(builtin, written) => {
                let arguments = self.values(written);
                if arguments.iter().any(|it| matches!(it, Value::Never)) {
                    return Value::Never;
                }
                self.target.observe(self, builtin, written, &arguments);
                self.builtin(builtin, &arguments, &expr.ty)
            }
            Kind::Block(lets, last) => {
                lets.iter().for_each(|(pattern, value)| self.define(pattern, value));
                self.tail(last, expected)
            }
            Kind::If(_) | Kind::Match(..) | Kind::Loop { kind: Loop::MapSome, .. } => {
                let (subject, arms) = expr.as_choice();
                let subject = subject.map_or(Value::Unset, |it| self.value(it));
                self.arms(&subject, &arms, expected)
            }
            Kind::Loop { kind, arguments, parameters, body } => {
                let arguments = self.values(arguments);
                self.looping(*kind, &arguments, parameters, body)
            }
            Kind::Call(name, arguments) => {
                let arguments = self.values(arguments);
                self.call(&self.model.ops[name], &arguments, expected)
            }
            Kind::Fail(message) => {
                self.fail(message);
                Value::Never
            }
            Kind::Ir(it, arguments) => self.target.intrinsic(self, it, arguments, &expr.ty),
        }
    }

    /// A value of type `ty` that C++ cannot have.
    pub fn unsupported(&mut self, reason: &str, ty: &Ty) -> Value {
        let code = self.obstacle(reason, ty);
        self.unpack(&code)
    }

    /// For a formula from another spec, whose names are its own.
    pub fn apart<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.locals);
        let value = write(self);
        self.locals = outer;
        value
    }

    /// Writes into a scope that is thrown away, but for what it proves.
    pub fn taking_for_granted(&mut self, write: impl FnOnce(&mut Self)) {
        let (mut scope, checks) = (Scope::default(), std::mem::take(&mut self.checks));
        self.within(&mut scope, |printer| printer.inferring(write));
        self.checks = checks;
        self.scope().facts.extend(scope.facts);
    }

    fn operand(&mut self, expr: &Expr) -> Tensor {
        let value = self.value(expr);
        self.tensor(&value)
    }

    fn convert(&mut self, value: Value, from: &Ty, to: &Ty) -> Value {
        match (value, to) {
            (value @ (Value::Never | Value::Unset), _) => value,
            (Value::Maybe(_, content), Ty::Generic) => *content,
            (Value::Maybe(is_there, inner), Ty::Optional(held)) if **held != *from => {
                Value::Maybe(is_there, self.convert(*inner, from.present(), held).into())
            }
            (value, Ty::Optional(held)) => {
                Value::Maybe(Code::bool(true), self.convert(value, from, held).into())
            }
            (value, Ty::Tensor) => self.tensor(&value).into(),
            (value, Ty::Float) => self.code(&value).to_float().into(),
            (Value::Code(number), Ty::Number) => {
                Value::Number(Code::bool(*from == Ty::Float), number)
            }
            (Value::Code(one), Ty::OneOrMany) if *from == Ty::Int => Value::ints([one]),
            (Value::Items(items, ty), Ty::List(item)) => Value::Items(
                items.into_iter().map(|it| self.convert(it, &ty, item)).collect(),
                item.settled(),
            ),
            (list @ Value::Code(_), Ty::List(item))
                if let Ty::List(held) = from
                    && matches!(**held, Ty::Int | Ty::Ir(_))
                    && held != item =>
            {
                self.map(&list, "item", item, &mut |printer, it| printer.convert(it, held, item))
            }
            (Value::Code(op), Ty::Ir(_))
                if from != to
                    && from.op_kind().and_then(|it| self.target.op_class(it)).is_some() =>
            {
                op.method("getOperation()", to.clone()).into()
            }
            (value, _) => value,
        }
    }

    fn operator(&mut self, op: Operator, a: &Expr, b: &Expr, ty: &Ty) -> Value {
        if *ty == Ty::Tensor {
            let (a, b) = (self.operand(a), self.operand(b));
            return self.binary(Binary::from(op), &a, &b).into();
        }
        let a = self.value(a);
        let settles = |_: &mut Self| Code::bool(op == Operator::Or).into();
        match (op, &a) {
            (Operator::And, Value::Code(a)) => return self.branch(a, |it| it.value(b), settles),
            (Operator::Or, Value::Code(a)) => return self.branch(a, settles, |it| it.value(b)),
            (Operator::And | Operator::Or, _) => return a,
            _ => {}
        }
        let b = self.value(b);
        Value::Code(match op {
            Operator::Eq => self.equal(&a, &b),
            Operator::Ne => self.equal(&a, &b).not(),
            _ if op.is_comparison() => self.code(&a).compare(op, &self.code(&b)),
            _ => self.code(&a).apply(op, &self.code(&b)),
        })
    }

    pub fn equal(&mut self, a: &Value, b: &Value) -> Code {
        match (a, b) {
            (Value::Unset | Value::Never, _) | (_, Value::Unset | Value::Never) => Code::bool(true),
            (Value::Maybe(..), _) | (_, Value::Maybe(..)) => {
                let ((has_a, a), (has_b, b)) = (a.presence(), b.presence());
                has_a.choose(&has_b.and(&self.equal(a, b)), &has_b.not())
            }
            (Value::Items(a, _), Value::Items(b, _)) | (Value::Tuple(a), Value::Tuple(b)) => {
                let same_length = Code::bool(a.len() == b.len());
                a.iter().zip(b).fold(same_length, |all, (a, b)| all.and(&self.equal(a, b)))
            }
            (one, other) => {
                let (a, b) = (self.code(a), self.code(b));
                let is_shape = |code: &Code| code.term.owner(SHAPE).is_some();
                let same = match a.ty {
                    Ty::DType => self.same_dtype(&a, &b),
                    Ty::List(_) if a.term != b.term && !(is_shape(&a) && is_shape(&b)) => {
                        Code::call("llvm::equal", &[&a, &b], Ty::Bool)
                    }
                    _ => a.equals(&b),
                };
                if a.ty == Ty::ints() && same.constant().is_none() {
                    self.implying_parts(same, one, other)
                } else {
                    same
                }
            }
        }
    }

    fn arms(&mut self, subject: &Value, arms: &[(Case, Expr)], expected: Expected) -> Value {
        let [(case, body), rest @ ..] = arms else { return Value::Never };
        let is_taken = self.test(case, subject);
        let then = |printer: &mut Self| {
            printer.take_names(case);
            printer.tail(body, expected)
        };
        self.branch(&is_taken, then, |printer| printer.arms(subject, rest, expected))
    }
}
