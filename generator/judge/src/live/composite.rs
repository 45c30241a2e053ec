//! What a StableHLO composite becomes.

use super::leak;
use backend::{Composite, Legalization, Lenient, lenient_case};
use formula::{Arguments, Interpreter, Kind, Ty, stored_value};
use ir::{Arity, Attribute, Elements, Number, OneOrMany, Result};
use model::{Attr, Field, Model, Op, declare};
use sim::{Dynamic, Graph, Int, Traced};
use std::sync::Arc;

pub fn entry(model: &'static Model, composite: &'static model::Composite) -> Legalization {
    fn legalizing<F>(apply: F) -> F
    where
        F: for<'g> Fn(&'g Graph, &Composite<'g>) -> Result<Vec<Traced<'g>>>,
    {
        apply
    }
    let (op, arities) = (&composite.op, composite.op.def.arities());
    let least = arities.iter().filter(|&&arity| arity == Arity::One).count();
    let most = if arities.contains(&Arity::Variadic) { usize::MAX } else { arities.len() };
    let apply = legalizing(move |g, given| {
        let (interpreter, fields) = (Interpreter::new(&model.ops, g), fields(op, given)?);
        let outputs =
            op.formula.routine().map(|routine| interpreter.run(routine, &fields)).transpose()?;
        Interpreter::outputs(&outputs.flatten().ok_or_else(|| given.unmet())?)
    });
    Legalization {
        name: &composite.name.value,
        operands: least..=most,
        is_approximate: composite.is_approximate,
        apply: leak(apply),
    }
}

/// Those that the formula reads: any other may be missing, or have any form.
fn fields<'g>(op: &Op, given: &Composite<'g>) -> Result<Arguments<'g>> {
    let mut read = Vec::new();
    for expr in op.formula.routine().into_iter().flat_map(|routine| routine.exprs()) {
        expr.walk(&mut |expr| {
            if let Kind::Field(field) = expr.kind {
                read.push(field);
            }
        });
    }
    let mut fields = Arguments::new();
    for field in read {
        let value = match field {
            Field::Operand(index) if let Some(flags) = op.signature.flags() => {
                given.flagged(&flags, index)?.into()
            }
            Field::Operand(index) if op.signature.operands[index].arity == Arity::Variadic => {
                given.operands[index..].to_vec().into()
            }
            Field::Operand(index) => given.operands.get(index).copied().into(),
            Field::Attr(index) => attribute(&op.signature.attrs[index], given)?,
            Field::Fact(result, _) => {
                declare(&mut fields, result, given.result(result)?);
                continue;
            }
        };
        fields.insert(field, value);
    }
    Ok(fields)
}

fn attribute<'g>(attr: &Attr, given: &Composite<'g>) -> Result<Dynamic<'g>> {
    fn read<'g, T: Lenient + Into<Dynamic<'g>>>(attribute: &Attribute) -> Option<Dynamic<'g>> {
        T::read(attribute).map(T::into)
    }
    let value = given.optional_with(&attr.name, |it| match attr.ty.ty() {
        Ty::Int => read::<Int>(it),
        Ty::Float => read::<f64>(it),
        Ty::Number => read::<Number>(it),
        Ty::Bool => read::<bool>(it),
        Ty::Text => read::<String>(it),
        Ty::List(_) => read::<Vec<Int>>(it),
        Ty::Elements => read::<Arc<Elements>>(it),
        Ty::OneOrMany => OneOrMany::read(it).map(|sizes| stored_value(sizes.into())),
        Ty::Enum(_) => lenient_case(it, &attr.ty.form).map(stored_value),
        _ => Some(it.to_string().into()),
    })?;
    let default = attr.default.as_ref().map(model::Value::dynamic);
    let value = value.or(default).or(attr.optional.then_some(Dynamic::Absent));
    value.ok_or_else(|| given.differs(&attr.name))
}
