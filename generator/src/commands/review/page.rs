//! Gathers what the page shows. The template escapes all of it but what `code` has made.

use super::changes;
use super::code::listing;
use crate::commands::accuracy;
use crate::emit::docs;
use crate::live::trial::{self, Finding, Trial};
use crate::live::{self, Live};
use crate::model::{Mistakes, Shelf};
use anstream::adapter::strip_str;
use anyhow::Result;
use backend::Program;
use backend::view::{View, after_each_pass};
use rayon::prelude::*;
use serde_json::{Value, json};
use std::path::Path;

/// A case with optional operands runs once for each combination of them.
const MAX_SHOWN_CASES: usize = 16;

pub fn render(root: &Path, name: &str, base: &str) -> Result<String> {
    let mut shelf = Shelf::open(root)?;
    let path = shelf.path_of(name)?.to_owned();
    let changes = || changes::since(root, base, name, &path);
    let (changes, op) =
        (changes(), live::with(&mut shelf, Some(name), trial::needs(name), |live| op(live, name)));
    let (op, mistakes) = match op {
        Ok(op) => (op, Vec::new()),
        Err(error) => {
            let shown =
                error.downcast().map_or_else(|it| vec![format!("{it:#}")], |Mistakes(it)| it);
            (Value::Null, shown.iter().map(|it| strip_str(it).to_string()).collect())
        }
    };
    let context = json!({
        "name": name,
        "path": path,
        "base": base,
        "op": op,
        "mistakes": mistakes,
        "changes": changes,
        "style": include_str!("../../../templates/review/page.css"),
        "script": include_str!("../../../templates/review/page.js"),
    });
    let template = include_str!("../../../templates/review/page.html.tera");
    Ok(tera::Tera::one_off(template, &tera::Context::from_serialize(&context)?, true)?)
}

fn op(live: Live, name: &str) -> Value {
    let trial = Trial::new(live, name);
    let findings = trial.findings();
    if live.has_gaps() {
        return Value::Null;
    }
    let layers = findings.iter().map(|(layer, finding)| {
        let (verdict, detail) = match finding {
            Finding::Passed => ("ok", claim(layer.test)),
            Finding::Failed(cause) => ("failed", cause.as_str()),
            Finding::Missing(reason) => ("none", *reason),
            Finding::NeedsBuild => ("not run", "It has hand-written Rust, which only add-op runs."),
        };
        json!({ "title": layer.title, "verdict": verdict, "detail": detail })
    });
    let count = |is: fn(&Finding) -> bool| findings.iter().filter(|(_, it)| is(it)).count();
    let cases = trial.programs();
    let shown = cases.par_iter().take(MAX_SHOWN_CASES).map(|program| case(program, live));
    let checklist = docs::checklist_row(live.model, trial.spec).into_iter();
    json!({
        "summary": trial.spec.summary,
        "runs": trial.spec.runs.len(),
        "passed": count(|it| matches!(it, Finding::Passed)),
        "failed": count(|it| matches!(it, Finding::Failed(_))),
        "layers": Value::from_iter(layers),
        "cases": shown.collect::<Vec<_>>(),
        "hidden_cases": cases.len().saturating_sub(MAX_SHOWN_CASES),
        "accuracy": accuracy::summary(live.model, name).unwrap_or_else(|error| json!({ "none": format!("{error:#}") })),
        "checklist": Value::from_iter(checklist.map(|(column, cell)| json!({ "column": column, "cell": cell }))),
    })
}

/// What a layer's test shows when it passes.
fn claim(test: &str) -> &'static str {
    match test {
        "verifier" => "Each case verifies, or is rejected for its reason.",
        "text_round_trip" => "Printing and parsing change nothing, in either syntax.",
        "golden" => "The formula gives values of the declared types.",
        "conversion" => "Only TTNN ops are left, and they verify.",
        "emit_python" | "emit_cpp" => "The program calls the library for each device op.",
        "flatbuffer" => "What is read back computes the same.",
        "simulator" => "The lowered cases agree with the golden.",
        "op_model" => "Each device op has an estimate, or a reason for none.",
        "linalg" => "Only upstream ops are left.",
        "ttir_cpu" => "The op has a function, and the script calls it.",
        "composites" => "Each composite becomes the op.",
        "tiles" => "The tile kernels agree with the golden.",
        "max_ulp" => "The tile kernel is within its bounds.",
        _ => "",
    }
}

fn case(program: &Program, Live { catalogue, .. }: Live) -> Value {
    let module = program.module();
    let shown = |view: View, extension| match view.of(module, catalogue) {
        Ok(text) => json!({ "html": listing(&text, extension), "error": "" }),
        Err(error) => json!({ "html": "", "error": error.message }),
    };
    let mut passes = vec![json!({ "name": "Input", "html": shown(View::Ttir, "mlir")["html"] })];
    let lowered = after_each_pass(module, catalogue, &mut |name, changed| {
        let html = changed.map(|text| listing(text, "mlir")).unwrap_or_default();
        passes.push(json!({ "name": format!("--{name}"), "html": html }));
    });
    let types = program.argument_types().unwrap_or_default();
    json!({
        "title": format!("{}({})", program.function().symbol(), ir::join(types, ", ")),
        "python": shown(View::Python, "py"),
        "cpp": shown(View::Cpp, "cpp"),
        "passes": passes,
        "error": lowered.err().map(|error| error.message).unwrap_or_default(),
    })
}
