//! Gathers what the page shows. The template escapes all of it but what `code` has made.

use super::changes;
use super::code::listing;
use crate::commands::accuracy;
use crate::workspace::Workspace;
use anstream::adapter::strip_str;
use anyhow::{Result, ensure};
use backend::Program;
use backend::passes::Options;
use backend::view::{View, after_each_pass};
use emit::docs;
use emit::writer;
use judge::live::Live;
use judge::live::trial::Trial;
use judge::{Docket, Panel, Row, Word};
use model::{Mistakes, Shelf};
use rayon::prelude::*;
use serde_json::{Value, json};
use std::path::Path;

/// A case with optional operands runs once for each combination of them.
const MAX_SHOWN_CASES: usize = 16;

pub struct Page {
    pub html: String,
    pub has_failed: bool,
}

pub fn render(workspace: &Workspace, panel: &mut Panel, name: &str, base: &str) -> Result<Page> {
    let root = &workspace.root;
    let path = Shelf::open(root)?.path_of(name)?.to_owned();
    let changes = changes::since(root, base, name, &path);
    let (op, mistakes) = match Docket::of_layers(root, name).and_then(Docket::with_cases) {
        Ok(docket) => (op(root, &docket, &panel.all_rows(&docket)?), Vec::new()),
        Err(error) => {
            let shown =
                error.downcast().map_or_else(|it| vec![format!("{it:#}")], |Mistakes(it)| it);
            (Value::Null, shown.iter().map(|it| strip_str(it).to_string()).collect())
        }
    };
    let has_failed = op["failed"] != 0;
    let context = json!({
        "name": name,
        "path": path,
        "base": base,
        "op": op,
        "mistakes": mistakes,
        "changes": changes,
        "stale": if op.is_null() { Vec::new() } else { stale_files(workspace, name).unwrap_or_default() },
        "style": support::embed!("support/review/page.css"),
        "script": support::embed!("support/review/page.js"),
    });
    let template = support::embed!("templates/review.html.tera");
    let html = tera::Tera::one_off(template, &tera::Context::from_serialize(&context)?, true)?;
    Ok(Page { html, has_failed })
}

/// Those that `generate` would change. With a mistake in another spec there is no telling.
fn stale_files(workspace: &Workspace, name: &str) -> Result<Vec<String>> {
    let loaded = workspace.without_unfinished(workspace.load()?, name)?;
    ensure!(loaded.diagnostics.reports() == 0);
    let changes = writer::changes(&workspace.root, &workspace.output(&loaded.model)?)?;
    Ok(changes.into_iter().map(|it| it.path).collect())
}

fn op(root: &Path, docket: &Docket, rows: &[Vec<Row>; 2]) -> Value {
    let (live, name) = (docket.live, &docket.spec.name);
    let trial = Trial::new(live, name);
    let shown = |row: &Row| {
        let notes = Value::from_iter(row.notes.iter().map(|it| strip_str(it).to_string()));
        json!({ "title": row.title, "verdict": row.word.text(), "detail": row.detail, "notes": notes })
    };
    let [layers, judges] = rows.each_ref().map(|rows| Value::from_iter(rows.iter().map(shown)));
    let count = |word| rows.iter().flatten().filter(|row| row.word == word).count();
    let cases = trial.programs();
    let shown = cases.par_iter().take(MAX_SHOWN_CASES).map(|program| case(program, live));
    let checklist =
        judge::with_columns(root, |it| docs::checklist_row(it, live.model, trial.spec)).into_iter();
    json!({
        "summary": trial.spec.summary,
        "runs": trial.spec.runs.len(),
        "agreed": count(Word::Ok),
        "judged": rows[1].iter().filter(|row| row.word != Word::None).count(),
        "self_checked": count(Word::SelfChecked),
        "failed": count(Word::Failed),
        "tables": [{ "title": "Judged from outside", "rows": judges }, { "title": "Our own layers", "rows": layers }],
        "cases": shown.collect::<Vec<_>>(),
        "hidden_cases": cases.len().saturating_sub(MAX_SHOWN_CASES),
        "accuracy": accuracy::summary(live.model, name).unwrap_or_else(|error| json!({ "none": format!("{error:#}") })),
        "checklist": Value::from_iter(checklist.map(|(column, cell)| json!({ "column": column, "cell": cell }))),
    })
}

fn case(program: &Program, Live { catalogue, .. }: Live) -> Value {
    let module = program.module();
    let shown = |view: View, extension| match view.of(module, catalogue, Options::AS_WRITTEN) {
        Ok(text) => json!({ "html": listing(&text, extension), "error": "" }),
        Err(error) => json!({ "html": "", "error": error.message }),
    };
    let mut passes = vec![json!({ "name": "Input", "html": shown(View::Ttir, "mlir")["html"] })];
    let lowered = after_each_pass(module, catalogue, Options::AS_WRITTEN, &mut |name, changed| {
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
