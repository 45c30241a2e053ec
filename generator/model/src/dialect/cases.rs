//! Runs the cases of ops and passes, so that a wrong one is shown at its line.

use super::IrCase;
use crate::keys::dialect as keys;
use dialect::Registry;
use dialect::testing::outcome;
use text::{Diagnostic, Span, Table, Text};

/// The line of `text` that `error` is about.
fn place(text: &Text, error: &ir::Error) -> Span {
    let Some(position) = error.position else { return text.span };
    let lines = text.value.split_inclusive('\n');
    let start: usize = lines.take(position.line as usize - 1).map(str::len).sum();
    let line = text.value[start..].lines().next().unwrap_or_default();
    text.locate(start + line.len() - line.trim_start().len()..start + line.len())
}

/// `pass` is `None` for those of an op. Without a registry, only their keys are checked.
pub fn read(table: Table, pass: Option<&str>, registry: Option<&Registry>) -> Vec<IrCase> {
    let keys = if pass.is_some() { keys::PASS_CASE } else { keys::OP_CASE };
    table.tables("cases", keys).into_iter().filter_map(|case| run(case, pass, registry)).collect()
}

fn run(case: Table, pass: Option<&str>, registry: Option<&Registry>) -> Option<IrCase> {
    let (diagnostics, text) = (case.diagnostics, case.required_text("ir")?);
    let (gives, rejects) = (case.text("gives"), case.text("rejects"));
    if pass.is_some() && gives.is_some() == rejects.is_some() {
        return diagnostics.fail(case.span(), "a pass's case has either `gives` or `rejects`");
    }
    let (options, registry) = (case.string("options").unwrap_or_default(), registry?);
    registry.take_missed();
    let outcome = outcome(registry, &text.value, pass.map(|it| (it, &*options)));
    if !registry.take_missed().is_empty() {
        // Only its generated test can run hand-written code.
        let outcome =
            rejects.map_or(Ok(gives.unwrap_or(text).value.clone()), |it| Err(it.value.clone()));
        return Some(IrCase { ir: text.value.clone(), options, outcome, has_run: false });
    }
    let outcome = match (outcome, rejects) {
        (Err(error), Some(cause)) if error.says(&cause.value) => Err(cause.value.clone()),
        (Err(error), Some(cause)) => {
            return diagnostics.fail(
                cause.span,
                format!("the case is rejected for another cause: {}", error.message),
            );
        }
        (Err(error), None) => {
            return diagnostics
                .fail(place(text, &error), format!("the case fails: {}", error.message));
        }
        (Ok(_), Some(cause)) => return diagnostics.fail(cause.span, "the case is not rejected"),
        (Ok(printed), None) => Ok(printed),
    };
    if let (Some(gives), Ok(printed)) = (gives, &outcome) {
        match dialect::testing::outcome(registry, &gives.value, None) {
            Ok(expected) if expected == *printed => {}
            Ok(_) => {
                let fault = Diagnostic::new(gives.span, "the pass gives something else");
                return diagnostics.report(fault.help(format!("it gives\n{printed}")));
            }
            Err(error) => return diagnostics.fail(place(gives, &error), error.message),
        }
    }
    Some(IrCase { ir: text.value.clone(), options, outcome, has_run: true })
}
