//! `opsmith add-op`: one spec, through every layer.

use super::starter::{self, Start};
use super::{add_dialect, test_run, try_op};
use crate::workspace::Workspace;
use anstream::println;
use anyhow::{Context, Result, ensure};
use emit::layers;
use emit::writer;
use emit::writer::Change;
use judge::live::trial::Finding;
use judge::{Docket, Options, Panel, Row, Word};
use model::{Loaded, Model, Spec};
use std::collections::BTreeSet;
use std::time::Instant;

pub fn run(workspace: &Workspace, name: &str, start: Start, options: &Options) -> Result<()> {
    let _lock = workspace.lock()?;
    // Reading and building every other spec takes a hundred times as long as these rows.
    let shown = (start == Start::Library).then(|| show_layers(workspace, name)).flatten();
    let loaded = workspace.load()?;
    if let Some(path) = loaded.paths.get(name) {
        ensure!(start == Start::Library, "{path} exists, and `add-op` never overwrites a spec");
        return build(workspace, loaded, name, shown, options);
    }
    if name.contains('.') || !workspace.has_ttir() {
        let path = |other| {
            loaded
                .paths
                .get(other)
                .with_context(|| format!("--like names `{other}`, which has no spec"))
        };
        let like = if let Start::Like(other) = start { Some(path(other)?) } else { None };
        return add_dialect::start(workspace, name, like);
    }
    match starter::write(workspace, &loaded, name, start, options)? {
        true => {
            let shown = show_layers(workspace, name);
            build(workspace, workspace.load()?, name, shown, options)
        }
        false => Ok(()),
    }
}

/// Prints what the interpreter finds. If there is no such spec, or it has mistakes, `build` says so.
fn show_layers(workspace: &Workspace, name: &str) -> Option<Vec<Row>> {
    let docket = Docket::of_layers(&workspace.root, name).ok()?;
    try_op::print_layers(&docket);
    Some(docket.layers)
}

fn build(
    workspace: &Workspace,
    loaded: Loaded,
    name: &str,
    shown: Option<Vec<Row>>,
    options: &Options,
) -> Result<()> {
    let start = Instant::now();
    let model = workspace.without_unfinished(loaded, name)?.into_model()?;
    if model.spec(name).is_none() && model.dialects.own().next().is_some() {
        return add_dialect::run(workspace, &model, name);
    }
    let spec = model.spec(name).with_context(|| format!("`{name}` has no checked spec"))?;
    let docket = Docket::open(&workspace.root, name)?;

    let output = workspace.output(&model)?;
    let mut changes = writer::changes(&workspace.root, &output)?;
    writer::apply(&workspace.root, &changes)?;
    let generated = start.elapsed();
    let tests = test_run::build(&workspace.root, "ops")?;
    let built = start.elapsed();
    let failures =
        print_compiled(&model, spec, &test_run::layers(&tests, name)?, &shown.unwrap_or_default());
    let tested = start.elapsed();
    let mut disagreements = 0;
    if failures == 0 {
        let verdicts;
        (verdicts, disagreements) = Panel::new(options, &workspace.root).report(&docket)?;
        record(workspace, &model, verdicts.change(&workspace.root, &docket)?, &mut changes)?;
    }
    let judged = start.elapsed();

    println!("\nFiles");
    output.owned[name]
        .iter()
        .for_each(|file| println!("  {} ({} lines)", file.path, file.text.lines().count()));
    if let Some(device) = spec.device.as_ref().map(|op| &model.ops[op]).filter(|op| op.spec != name)
    {
        println!(
            "  {} is shared, and its file belongs to `{}`",
            device.signature.full_name(),
            device.spec
        );
    }
    println!("\nChanges");
    changes.iter().for_each(|change| println!("  {}", change.summary()));
    if changes.is_empty() {
        println!("  none: the generated files were up to date");
    }
    let [generate, build, test, judge] =
        [generated, built - generated, tested - built, judged - tested].map(|it| it.as_secs_f64());
    println!(
        "\nTook {generate:.1} s to generate, {build:.1} s to build, {test:.1} s to test and {judge:.1} s to judge"
    );
    ensure!(failures == 0, "`{name}` fails in {failures} of its layers");
    ensure!(disagreements == 0, "`{name}` fails in {disagreements} of its rows");
    Ok(())
}

/// Writes the verdicts and what the checklist makes of them, and adds both to `changes`.
fn record(
    workspace: &Workspace,
    model: &Model,
    verdicts: Option<Change>,
    changes: &mut Vec<Change>,
) -> Result<()> {
    let (root, Some(verdicts)) = (&workspace.root, verdicts) else { return Ok(()) };
    writer::apply(root, std::slice::from_ref(&verdicts))?;
    let checklist = workspace.checklist_changes(model)?;
    writer::apply(root, &checklist)?;
    for change in checklist.into_iter().chain([verdicts]) {
        match changes.iter_mut().find(|it| it.path == change.path) {
            Some(earlier) => earlier.new = change.new,
            None => changes.push(change),
        }
    }
    changes.retain(|it| it.old != it.new);
    Ok(())
}

/// Prints the rows that say more than those `shown`. Gives the number of layers that failed.
fn print_compiled(
    model: &Model,
    spec: &Spec,
    report: &backend::testing::Report,
    shown: &[Row],
) -> usize {
    let rows = layers::of(model, spec).map(|layer| {
        let finding = match layers::missing(model, spec, layer) {
            Some(reason) => Finding::Missing(reason),
            None => match report.get(layer.test) {
                Some(Ok(())) => Finding::Passed,
                Some(Err(cause)) => Finding::Failed(cause.clone()),
                None => Finding::Failed("its test did not run".into()),
            },
        };
        judge::layer_row(layer, &finding)
    });
    let has_word = |row: &Row| shown.iter().any(|it| (it.title, it.word) == (row.title, row.word));
    let other: Vec<_> = rows.filter(|row| !has_word(row)).collect();
    if other.is_empty() {
        let (word, detail) = match shown.iter().any(|it| it.word == Word::Failed) {
            true => (Word::Failed, "its tests fail in the same layers"),
            false => (Word::SelfChecked, "its tests give the same rows"),
        };
        judge::print(&[Row {
            title: "compiled crate",
            word,
            detail: detail.into(),
            notes: Vec::new(),
        }]);
    } else {
        println!("\nLayers that differ in the compiled crate");
        judge::print(&other);
    }
    let failed = shown.iter().chain(&other).filter(|it| it.word == Word::Failed);
    BTreeSet::from_iter(failed.map(|it| it.title)).len()
}
