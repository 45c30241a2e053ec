//! `steps`: a tile path that is made of other kernels.

use super::TilePath;
use crate::Signature;
use formula::parse_statements;
use sfpu::Pattern;
use std::collections::BTreeMap;
use syn::ext::IdentExt;
use syn::{Expr, Stmt};
use text::{Diagnostics, Text};

/// Inputs are positions among the operands, which the results of earlier steps follow.
pub enum Step {
    /// The kernel of the spec with this name.
    Op(Text, Vec<usize>),
    /// One of the table's own `parts`.
    Part(usize, Vec<usize>),
    Fill(f32),
}

impl Step {
    /// The spec whose kernel it calls, and its inputs.
    pub fn as_op(&self) -> Option<(&Text, &[usize])> {
        if let Self::Op(spec, inputs) = self { Some((spec, inputs)) } else { None }
    }
}

const FORM: &str = "`steps` holds nested calls of tile ops on operands and floats, such as \
    `f(g(lhs), 0.5)`, after any `let`s";

/// `parts` has the name of each, and the number of its inputs.
pub fn read(
    text: &Text,
    signature: &Signature,
    parts: &[(&str, usize)],
    diagnostics: &Diagnostics,
) -> Option<Vec<Step>> {
    let statements = parse_statements(text, 0..text.value.len(), diagnostics)?;
    let [lets @ .., Stmt::Expr(call @ Expr::Call(_), None)] = &statements[..] else {
        return diagnostics.fail(text.span, FORM);
    };
    let names = signature.operands.iter().map(|it| it.name.clone()).zip(0..).collect();
    let operands = signature.operands.len();
    let mut reader = Reader { text, operands, names, parts, diagnostics, steps: Vec::new() };
    for statement in lets {
        let Stmt::Local(syn::Local { pat: syn::Pat::Ident(name), init: Some(value), .. }) =
            statement
        else {
            return diagnostics.fail(text.span, FORM);
        };
        let position = reader.value(&value.expr)?;
        reader.names.insert(name.ident.unraw().to_string(), position);
    }
    reader.value(call)?;
    Some(reader.steps)
}

struct Reader<'a> {
    text: &'a Text,
    operands: usize,
    /// The position of each operand and `let`.
    names: BTreeMap<String, usize>,
    parts: &'a [(&'a str, usize)],
    diagnostics: &'a Diagnostics,
    steps: Vec<Step>,
}

impl Reader<'_> {
    fn name(&self, expr: &Expr) -> Option<Text> {
        match expr {
            Expr::Path(path) if let Some(name) = path.path.get_ident() => {
                let span = self.text.locate(name.span().byte_range());
                Some(Text::derived(name.unraw().to_string(), span))
            }
            _ => self.diagnostics.fail(self.text.span, FORM),
        }
    }

    fn value(&mut self, expr: &Expr) -> Option<usize> {
        let step = match expr {
            Expr::Call(call) => {
                let inputs = call.args.iter().map(|argument| self.value(argument));
                let inputs: Vec<_> = inputs.collect::<Option<_>>()?;
                let name = self.name(&call.func)?;
                match self.parts.iter().position(|part| *part == (&name.value, inputs.len())) {
                    Some(part) => Step::Part(part, inputs),
                    None => Step::Op(name, inputs),
                }
            }
            _ if let Some(number) = float(expr) => Step::Fill(number),
            _ => {
                let name = self.name(expr)?;
                return self.names.get(&name.value).copied().or_else(|| {
                    self.diagnostics.unknown(name.span, "operand", &name.value, self.names.keys())
                });
            }
        };
        self.steps.push(step);
        Some(self.operands + self.steps.len() - 1)
    }
}

fn float(expr: &Expr) -> Option<f32> {
    match expr {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Float(number), .. }) => {
            number.base10_parse().ok().filter(|it: &f32| it.is_finite())
        }
        Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => Some(-float(expr)?),
        _ => None,
    }
}

/// Each step must call an elementwise kernel that needs no attributes.
pub fn check(paths: &BTreeMap<String, TilePath>, diagnostics: &Diagnostics) {
    let mut calls = Vec::new();
    for path in paths.values() {
        let before = path.before.iter().map(|spec| (spec, 1));
        let ops = path.steps.iter().filter_map(Step::as_op).map(|(spec, it)| (spec, it.len()));
        calls.extend(ops.chain(before).map(|(spec, count)| {
            let called = paths.get(&spec.value);
            (spec, called.and_then(|it| it.float.as_ref().or(it.int.as_ref())), count)
        }));
        calls.extend(path.steps.iter().filter_map(|step| {
            let Step::Part(index, inputs) = step else { return None };
            let part = path.parts.get(*index)?;
            Some((&part.api.tile, Some(part), inputs.len()))
        }));
    }
    for (name, kernel, count) in calls {
        let fits = kernel.is_some_and(|kernel| {
            kernel.pattern == Pattern::Elementwise
                && kernel.api.inputs.len() == count
                && kernel.api.params.is_empty()
        });
        if !fits {
            let message = format!(
                "`{}` has no elementwise kernel of {count} tiles and no attributes",
                name.value
            );
            diagnostics.error(name.span, message);
        }
    }
}
