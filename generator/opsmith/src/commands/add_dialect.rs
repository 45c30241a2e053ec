//! `opsmith add-op`, for a dialect or for one of its ops or passes.

use super::{test_run, try_dialect};
use crate::workspace::Workspace;
use anstream::{eprintln, println};
use anyhow::{Context, Result, ensure};
use emit::writer;
use model::Model;
use model::dialect::{DIALECT_FILE, dialect_of};
use std::fs;
use std::io::Write;

pub fn run(workspace: &Workspace, model: &Model, name: &str) -> Result<()> {
    let output = workspace.output(model)?;
    let changes = writer::changes(&workspace.root, &output)?;
    writer::apply(&workspace.root, &changes)?;
    let program = test_run::build(&workspace.root, "dialects")?;
    let mut failures = 0;
    println!("Cases, compiled");
    for (spec, cases) in try_dialect::tested(&model.dialects, name) {
        let count = cases.len();
        let mut verdict = try_dialect::verdict(count);
        if count > 0
            && let Some(details) =
                test_run::failed_cases(&program, &emit::test_module(spec), count)?
        {
            eprintln!("{details}");
            (verdict, failures) = ("FAILED".to_owned(), failures + 1);
        }
        println!("  {spec:<32} {verdict}");
    }
    println!("\nChanges");
    changes.iter().for_each(|change| println!("  {}", change.summary()));
    if changes.is_empty() {
        println!("  none: the generated files were up to date");
    }
    ensure!(failures == 0, "the compiled dialect fails the cases of {failures} specs");
    Ok(())
}

/// Writes the first spec of `dialect.op`, perhaps as a copy of the file `like`.
pub fn start(workspace: &Workspace, name: &str, like: Option<&String>) -> Result<()> {
    let (dialect, root) = (dialect_of(name), &workspace.root);
    let op = name.strip_prefix(&format!("{dialect}.")).filter(|it| model::is_lower_case_name(it));
    let op = op.filter(|_| root.join("specs").join(dialect).join(DIALECT_FILE).is_file());
    let op = op.with_context(|| {
        format!("`{name}` is not DIALECT.OP, in lower case, for a dialect with a specs/DIALECT/{DIALECT_FILE}")
    })?;
    let text = match like {
        Some(path) => {
            ensure!(!path.ends_with(DIALECT_FILE), "--like needs an op that has a file of its own");
            fs::read_to_string(root.join(path)).with_context(|| format!("cannot read {path}"))?
        }
        None => support::embed!("templates/dialect_op.toml.tera").replace("{{ name }}", name),
    };
    let path = format!("specs/{dialect}/{op}.toml");
    let create = |path: &std::path::Path| fs::File::create_new(path);
    let written =
        tempfile::Builder::new().make_in(root.join("specs"), create).and_then(|mut staged| {
            staged.write_all(text.as_bytes())?;
            staged.persist_noclobber(root.join(&path)).map_err(|it| it.error)
        });
    written.with_context(|| format!("cannot write {path}"))?;
    println!("Wrote {path}. Fill it in, and run `opsmith add-op {name}` again.");
    println!("docs/dialect-specs.md has every key.");
    Ok(())
}
