//! `steps`: a tile path that is made of other ops' kernels.

use super::TilePath;
use crate::Signature;
use formula::parse_statements;
use sfpu::Pattern;
use std::collections::BTreeMap;
use text::{Diagnostics, Text};

pub struct Step {
    /// The name of the spec whose kernel it calls.
    pub spec: Text,
    /// Positions among the operands, which the results of earlier steps follow.
    pub inputs: Vec<usize>,
}

const FORM: &str = "`steps` holds nested calls of tile ops on operands, such as `f(g(lhs), rhs)`";

pub fn read(text: &Text, signature: &Signature, diagnostics: &Diagnostics) -> Option<Vec<Step>> {
    let statements = parse_statements(text, 0..text.value.len(), diagnostics)?;
    let [syn::Stmt::Expr(call @ syn::Expr::Call(_), None)] = &statements[..] else {
        return diagnostics.fail(text.span, FORM);
    };
    let mut reader = Reader { text, signature, diagnostics, steps: Vec::new() };
    reader.value(call)?;
    Some(reader.steps)
}

struct Reader<'a> {
    text: &'a Text,
    signature: &'a Signature,
    diagnostics: &'a Diagnostics,
    steps: Vec<Step>,
}

impl Reader<'_> {
    fn name(&self, expr: &syn::Expr) -> Option<Text> {
        match expr {
            syn::Expr::Path(path) if let Some(name) = path.path.get_ident() => {
                let span = self.text.locate(name.span().byte_range());
                Some(Text::derived(name.to_string().trim_start_matches("r#"), span))
            }
            _ => self.diagnostics.fail(self.text.span, FORM),
        }
    }

    fn value(&mut self, expr: &syn::Expr) -> Option<usize> {
        let operands = self.signature.operands.iter().map(|operand| &operand.name);
        let syn::Expr::Call(call) = expr else {
            let name = self.name(expr)?;
            let position = operands.clone().position(|operand| *operand == name.value);
            return position
                .or_else(|| self.diagnostics.unknown(name.span, "operand", &name.value, operands));
        };
        let inputs =
            call.args.iter().map(|argument| self.value(argument)).collect::<Option<_>>()?;
        self.steps.push(Step { spec: self.name(&call.func)?, inputs });
        Some(operands.len() + self.steps.len() - 1)
    }
}

/// Each step must call an elementwise kernel that needs no attributes.
pub fn check(paths: &BTreeMap<String, TilePath>, diagnostics: &Diagnostics) {
    let steps = paths.values().flat_map(|path| &path.steps).map(|it| (&it.spec, it.inputs.len()));
    let before = paths.values().filter_map(|path| Some((path.before.as_ref()?, 1)));
    for (spec, count) in steps.chain(before) {
        let kernel = paths.get(&spec.value).and_then(|it| it.float.as_ref().or(it.int.as_ref()));
        let fits = kernel.is_some_and(|kernel| {
            kernel.pattern == Pattern::Elementwise
                && kernel.api.inputs.len() == count
                && kernel.api.params.is_empty()
        });
        if !fits {
            let name = &spec.value;
            let message =
                format!("`{name}` has no elementwise kernel of {count} tiles and no attributes");
            diagnostics.error(spec.span, message);
        }
    }
}
