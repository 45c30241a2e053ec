//! `opsmith add-op`: one spec, through every layer.

use super::{add_dialect, starter, test_run};
use crate::emit::layers;
use crate::library::Options;
use crate::model::{Model, Spec};
use crate::workspace::Workspace;
use crate::{emit, writer};
use anstream::{eprintln, println};
use anyhow::{Context, Result, ensure};
use std::time::Instant;

pub fn run(workspace: &Workspace, name: &str, like: Option<&str>, library: &Options) -> Result<()> {
    let _lock = workspace.lock()?;
    let start = Instant::now();
    let loaded = workspace.load()?;
    let Some(path) = loaded.paths.get(name) else {
        if name.contains('.') || !workspace.has_ttir() {
            let path = |other| {
                loaded
                    .paths
                    .get(other)
                    .with_context(|| format!("--like names `{other}`, which has no spec"))
            };
            return add_dialect::start(workspace, name, like.map(path).transpose()?);
        }
        return starter::write(workspace, &loaded, name, like, library);
    };
    ensure!(like.is_none(), "{path} exists, and --like never overwrites a spec");
    let model = loaded.into_model()?;
    if model.spec(name).is_none() && !model.dialects.dialects.is_empty() {
        return add_dialect::run(workspace, &model, name);
    }
    let spec = model.spec(name).with_context(|| format!("`{name}` has no checked spec"))?;
    println!("{}: {}", spec.path, spec.summary);

    let output = emit::everything(&workspace.root, &model)?;
    let changes = writer::changes(&workspace.root, &output)?;
    writer::apply(&workspace.root, &changes)?;
    let generated = start.elapsed();
    let tests = test_run::build(&workspace.root, "ops")?;
    let built = start.elapsed();
    let tested: Vec<_> = layers::tested(&model, spec).map(|layer| layer.test).collect();
    let failures = print_layers(&model, spec, &test_run::run(&tests, name, &tested)?);
    let tested = start.elapsed();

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
    let [generate, build, test] =
        [generated, built - generated, tested - built].map(|it| it.as_secs_f64());
    println!("\nTook {generate:.1} s to generate, {build:.1} s to build and {test:.1} s to test");
    ensure!(failures == 0, "`{name}` fails in {failures} of its layers");
    Ok(())
}

/// Gives the number of layers that failed.
fn print_layers(model: &Model, spec: &Spec, outcome: &test_run::Outcome) -> usize {
    let count = spec.runs.len();
    println!("\nLayers, on {count} {}", if count == 1 { "case" } else { "cases" });
    let mut failures = 0;
    for layer in layers::of(model, spec) {
        let verdict = match layers::missing(model, spec, layer) {
            Some(reason) => format!("none: {reason}"),
            None if outcome.passed(layer.test) => "ok".to_owned(),
            None => {
                failures += 1;
                "FAILED".to_owned()
            }
        };
        println!("  {:<22} {verdict}", layer.title);
    }
    if failures > 0 {
        eprintln!("\n{}", outcome.details());
    }
    failures
}
