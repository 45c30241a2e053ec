//! The operands that a TTIR op only reads, but that its lowering hands to an op that writes in place.

use super::Export;
use super::names::getter;
use emit::cpp::{Code, Printer, Said};
use formula::{Expr, Kind, Routine, Step, Ty, needed_lets};
use ir::Arity;
use model::{Field, Op};
use std::collections::BTreeSet;

/// Makes the pattern fail where such a write would show. tt-mlir has no op that makes a copy.
pub fn guard(export: &Export, op: &Op, lowering: &Routine<Expr>, printer: &mut Printer) {
    for index in overwritten(export, lowering) {
        let operand = &op.signature.operands[index];
        let value = format!("op.{}()", getter(&operand.name));
        let is_shared = match operand.arity {
            _ if operand.in_place => continue,
            Arity::One => format!("isSharedAt({value}, op)"),
            Arity::Optional => format!("({value} && isSharedAt({value}, op))"),
            Arity::Variadic => {
                format!(
                    "llvm::any_of({value}, [&](Value value) {{ return isSharedAt(value, op); }})"
                )
            }
        };
        let complaint =
            [Said::Text(&operand.name), Said::Text(" is changed in place, but has other uses")];
        printer.require(&Code::atom(is_shared, Ty::Bool).not(), &complaint);
    }
}

fn overwritten(export: &Export, lowering: &Routine<Expr>) -> BTreeSet<usize> {
    let (mut lets, mut written) = (Vec::new(), Vec::new());
    for step in &lowering.steps {
        if let Step::Let(pattern, value) = step {
            lets.push((pattern.clone(), value.clone()));
        }
    }
    for expr in lowering.exprs() {
        expr.walk(&mut |it| match &it.kind {
            Kind::Block(inner, _) => lets.extend(inner.iter().cloned()),
            Kind::Match(subject, arms) => {
                lets.extend(arms.iter().map(|it| (it.0.clone(), (**subject).clone())))
            }
            Kind::Loop { arguments, parameters, .. } => {
                let all = Expr::new(Kind::Tuple(arguments.clone()), Ty::Opaque);
                lets.extend(parameters.iter().map(|it| (it.clone(), all.clone())));
            }
            Kind::Call(callee, given) => {
                let changed = export.model.ops[callee].signature.in_place();
                written.extend(changed.into_iter().map(|at| given[at].clone()));
            }
            _ => {}
        });
    }
    let needed = needed_lets(lets.iter().map(|(pattern, value)| (pattern, value)), &written);
    let sources = needed.into_iter().map(|at| &lets[at].1).chain(&written);
    let operand = |it| if let Field::Operand(index) = it { Some(index) } else { None };
    sources.flat_map(passed_on).filter_map(operand).collect()
}

/// The fields that `expr` reads for more than their types.
fn passed_on(expr: &Expr) -> Vec<Field> {
    match &expr.kind {
        Kind::Field(field) => vec![*field],
        Kind::Builtin(it, _) if ["shape", "dtype", "rank"].contains(&it.name) => Vec::new(),
        _ => expr.children().into_iter().flat_map(passed_on).collect(),
    }
}
