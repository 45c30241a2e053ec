//! `opsmith check`

use crate::workspace::Workspace;
use anstream::println;
use anyhow::{Context, Result, ensure};
use judge::library::casts;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::Path;
use text::suggestion;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// As rustc shows them, on stderr
    Human,
    /// One JSON object on each line of stdout
    Json,
}

pub fn run(workspace: &Workspace, specs: &[String], format: Format) -> Result<()> {
    let loaded = workspace.load()?;
    let find = |given: &String| {
        let is_file = |path: &&String| same_file(Path::new(given), &workspace.root.join(path));
        loaded.paths.get(given).or_else(|| loaded.paths.values().find(is_file)).with_context(|| {
            let hint = suggestion(given, loaded.paths.keys()).map(|hint| format!("; {hint}"));
            format!(
                "`{given}` is neither the name of a spec nor a spec under specs/{}",
                hint.unwrap_or_default()
            )
        })
    };
    let named: BTreeSet<_> = specs.iter().map(find).collect::<Result<_>>()?;
    // `generate` takes such specs, so that an older workspace can still be upgraded.
    let is_named = |op: &&String| {
        let users = loaded.model.specs.iter().filter(|spec| spec.device.as_ref() == Some(op));
        specs.is_empty() || users.into_iter().any(|spec| named.contains(&spec.path))
    };
    let devices: Vec<_> = loaded
        .model
        .devices
        .keys()
        .filter(|_| loaded.diagnostics.reports() == 0)
        .filter(is_named)
        .collect();
    let model = &loaded.model;
    let lossy = devices.par_iter().flat_map_iter(|op| casts::lossy(model, op));
    lossy.collect::<Vec<_>>().into_iter().for_each(|it| _ = loaded.diagnostics.report::<()>(it));
    // Bases and the type table are part of every spec.
    let is_other_spec =
        |path: &str| loaded.paths.values().any(|spec| spec == path && !named.contains(spec));
    let is_wanted = |path: &str| specs.is_empty() || !is_other_spec(path);
    if format == Format::Json {
        let sources = &loaded.sources;
        let mistakes = loaded.diagnostics.json(sources, |file| is_wanted(&sources.get(file).path));
        mistakes.iter().for_each(|mistake| println!("{mistake}"));
        ensure!(mistakes.is_empty(), "the specs have mistakes");
        return Ok(());
    }
    loaded.report(is_wanted)?;
    let count = if specs.is_empty() { loaded.paths.len() } else { named.len() };
    println!("{count} {} no mistakes", if count == 1 { "spec has" } else { "specs have" });
    Ok(())
}

fn same_file(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}
