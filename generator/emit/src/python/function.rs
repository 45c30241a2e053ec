//! One op's function.

use super::expr::Printer;
use super::function_name;
use super::identifier;
use super::text::{constant, string, write_line};
use formula::{Expr, Kind, Pattern, Rule, Step, Ty};
use ir::Arity;
use model::{Dialect, Fact, Field, Model, Op, Signature, Value};
use std::collections::BTreeSet;

pub fn keyword(signature: &Signature, field: Field) -> String {
    identifier(&signature.field_name(field))
}

/// What the op's function must be told about its results.
pub fn facts_read(op: &Op) -> BTreeSet<Field> {
    let mut facts = BTreeSet::new();
    for expr in op.formula.routine().into_iter().chain(&op.output_count).flat_map(|it| it.exprs()) {
        expr.walk(&mut |expr| {
            if let Kind::Field(fact @ Field::Fact(..)) = expr.kind {
                facts.insert(fact);
            }
        });
    }
    facts
}

pub fn definition(model: &Model, op: &Op) -> String {
    let (signature, mut text) = (&op.signature, String::new());
    if signature.dialect == Dialect::Ttir {
        let changed = signature.in_place().into_iter().map(Field::Operand);
        let mut arguments: Vec<_> = changed.map(|it| string(&keyword(signature, it))).collect();
        arguments.extend((!arguments.is_empty()).then(|| "in_place=True".into()));
        arguments.extend(signature.results.iter().map(|result| string(&result.name)));
        write_line(&mut text, 0, &format!("@_op({})", arguments.join(", ")));
    }
    write_line(&mut text, 0, &format!("def {}({}):", function_name(op), parameters(op).join(", ")));
    if let Some(spec) = model.spec(&op.spec) {
        let summary = ir::join(spec.summary.split_whitespace(), " ");
        text += &format!("    \"\"{}\"\"\n", string(&summary));
    }
    let taken = signature.fields().into_iter().map(|field| keyword(signature, field)).collect();
    let mut printer =
        Printer { model, signature, host: None, lines: Vec::new(), locals: [].into(), taken };
    printer.formula(op);
    printer.lines.iter().for_each(|(depth, line)| write_line(&mut text, 4 + 4 * depth, line));
    text
}

fn parameters(op: &Op) -> Vec<String> {
    let signature = &op.signature;
    let operands = (0..signature.operands.len()).map(|index| {
        let may_end = signature.operands[index..].iter().all(|it| it.arity == Arity::Optional);
        keyword(signature, Field::Operand(index)) + if may_end { "=None" } else { "" }
    });
    let attrs = signature.attrs.iter().enumerate().map(|(index, attr)| {
        let default = match &attr.default {
            Some(Value::Scalar(value)) => format!("={}", constant(value, &attr.ty.ty())),
            Some(Value::Ints(values)) => format!("={values:?}"),
            _ if attr.optional || attr.ty.ty() == Ty::Opaque => "=None".into(),
            _ => String::new(),
        };
        keyword(signature, Field::Attr(index)) + &default
    });
    let facts = facts_read(op).into_iter().map(|fact| {
        let default = match fact {
            Field::Fact(_, Fact::Quantization) => "=None",
            Field::Fact(_, Fact::Complex) => "=False",
            _ => "",
        };
        keyword(signature, fact) + default
    });
    let keywords: Vec<_> = attrs.chain(facts).collect();
    let star = (!keywords.is_empty()).then(|| "*".to_owned());
    operands.chain(star).chain(keywords).chain(["**_".to_owned()]).collect()
}

impl Printer<'_> {
    fn formula(&mut self, op: &Op) {
        let Some(formula) = op.formula.routine() else { return };
        let (mut steps, mut value) = (formula.steps.clone(), &formula.value);
        while let Kind::Block(lets, last) = &value.kind {
            steps.extend(lets.iter().cloned().map(|(pattern, it)| Step::Let(pattern, it)));
            value = last;
        }
        for (index, step) in steps.iter().enumerate() {
            let counting = op.output_count.iter().flat_map(|it| it.exprs());
            let later = steps[index + 1..].iter().flat_map(Step::exprs);
            self.step(step, later.chain([value]).chain(counting).collect());
        }
        let Some(count) = &op.output_count else { return self.finish("return ", value) };
        let outputs = self.named(value, "outputs");
        count.steps.iter().for_each(|step| self.step(step, count.exprs().collect()));
        let count = self.expr(&count.value).0;
        self.line(format!("return _present({outputs}, {count})"));
    }

    fn step(&mut self, step: &Step, later: Vec<&Expr>) {
        match step {
            Step::Let(Pattern::Bind(binding), value) if self.is_field(value, &binding.name) => {
                self.locals.insert(binding.id, identifier(&binding.name));
            }
            // A name that is bound again keeps its spelling, unless its old value is still needed.
            Step::Let(Pattern::Bind(binding), value) if !self.is_read(&binding.name, &later) => {
                let name = identifier(&binding.name);
                self.taken.insert(name.clone());
                self.finish(&format!("{name} = "), value);
                self.locals.insert(binding.id, name);
            }
            Step::Let(pattern, value) => self.define(pattern, value),
            Step::Require(rule) => self.require(rule),
            Step::NeedResult(_) | Step::OnlyWhen(_) => {}
        }
    }

    fn is_field(&self, value: &Expr, name: &str) -> bool {
        matches!(value.kind, Kind::Field(field) if self.signature.field_name(field) == name)
    }

    /// Whether they read what now has this name.
    fn is_read(&self, name: &str, exprs: &[&Expr]) -> bool {
        let (name, mut found) = (identifier(name), false);
        for expr in exprs {
            expr.walk(&mut |expr| match &expr.kind {
                Kind::Field(field) => found |= keyword(self.signature, *field) == name,
                Kind::Local(binding) => found |= self.locals.get(&binding.id) == Some(&name),
                _ => {}
            });
        }
        found
    }

    fn require(&mut self, rule: &Rule) {
        let passes = Expr::absent(Ty::Never);
        let fails = Expr::new(Kind::Fail(rule.message.clone()), Ty::Never);
        let mut check = Kind::If([rule.that.clone(), passes.clone(), fails].into());
        for (pattern, optional) in rule.assumes.iter().rev() {
            let inner = (pattern.clone(), Expr::new(check, Ty::Never));
            check =
                Kind::Match(optional.clone().into(), vec![inner, (Pattern::Any, passes.clone())]);
        }
        self.finish("", &Expr::new(check, Ty::Never));
    }
}
