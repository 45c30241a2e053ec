//! The first spec of an op that has none.

use crate::model::{Loaded, op_name_fault};
use crate::text::suggestion;
use crate::workspace::Workspace;
use anstream::{eprintln, println};
use anyhow::{Context, Result, bail};
use std::fs;
use std::io::Write;

const FAMILY: &str = "specs/new";

pub fn write(workspace: &Workspace, loaded: &Loaded, name: &str, like: Option<&str>) -> Result<()> {
    if let Some(fault) = op_name_fault(name) {
        bail!("{fault}");
    }
    let (folder, text) = match like {
        Some(other) => {
            let path = loaded.paths.get(other).with_context(|| {
                let hint = suggestion(other, loaded.paths.keys()).map(|hint| format!("; {hint}"));
                format!("--like names `{other}`, which has no spec{}", hint.unwrap_or_default())
            })?;
            let text = fs::read_to_string(workspace.root.join(path))
                .with_context(|| format!("cannot read {path}"))?;
            (path.rsplit_once('/').map_or(FAMILY, |(folder, _)| folder), text)
        }
        None => {
            (FAMILY, include_str!("../../templates/starter.toml.tera").replace("{{ name }}", name))
        }
    };
    let path = format!("{folder}/{name}.toml");
    let create = || {
        fs::create_dir_all(workspace.root.join(folder))?;
        let create = |path: &std::path::Path| fs::File::create_new(path);
        let mut staged = tempfile::Builder::new().make_in(workspace.root.join(folder), create)?;
        staged.write_all(text.as_bytes())?;
        staged.persist_noclobber(workspace.root.join(&path)).map(drop).map_err(|it| it.error)
    };
    create().with_context(|| format!("cannot write {path}"))?;
    warn_of_clashes(loaded, name);
    println!("Wrote {path}. In it:");
    match like {
        Some(other) => println!(
            "  change what differs from `{other}`, and drop its `implements` and `composites`"
        ),
        None => println!(
            "  fill in the summary, the operands and attributes, the formula, its torch twin and the cases"
        ),
    }
    println!(
        "  name the ttnn function and its header, or leave [ttnn] out to lower the formula op by op"
    );
    println!("Then run `opsmith add-op {name}` again. docs/specs.md has every key.");
    Ok(())
}

fn warn_of_clashes(loaded: &Loaded, name: &str) {
    let letters = |name: &str| name.replace('_', "");
    for (other, path) in &loaded.paths {
        if strsim::osa_distance(&letters(name), &letters(other)) <= usize::from(name.len() > 4) {
            eprintln!("warning: `{name}` is close to `{other}`, which {path} defines");
        }
    }
    if let Some(op) = loaded.model.ops.get(&format!("ttnn.{name}")) {
        eprintln!(
            "warning: `{}` already defines ttnn.{name}; a spec that shares it must agree with that one",
            op.spec
        );
    }
}
