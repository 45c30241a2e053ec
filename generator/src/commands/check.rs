//! `opsmith check`

use crate::text::suggestion;
use crate::workspace::Workspace;
use anstream::println;
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::path::Path;

pub fn run(workspace: &Workspace, specs: &[String]) -> Result<()> {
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
    // Bases and the type table are part of every spec.
    let is_other_spec =
        |path: &str| loaded.paths.values().any(|spec| spec == path && !named.contains(spec));
    loaded.report(|path| specs.is_empty() || !is_other_spec(path))?;
    let count = if specs.is_empty() { loaded.paths.len() } else { named.len() };
    println!("{count} {} no mistakes", if count == 1 { "spec has" } else { "specs have" });
    Ok(())
}

fn same_file(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}
