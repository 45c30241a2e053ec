//! The first spec of an op that has none.

use crate::workspace::Workspace;
use anstream::{eprintln, println};
use anyhow::{Context, Result, bail};
use emit::writer;
use judge::Options;
use judge::library::starter::{Source, Starter, function_for, names};
use judge::library::{Session, edit};
use model::{Loaded, NO_FAMILY, op_name_fault};
use std::fs;
use std::io::Write;
use text::suggestion;

const TYPE_TABLE: &str = "specs/types.toml";
const FILL_IN: &str =
    "fill in the summary, the operands and attributes, the formula, its torch twin and the cases";
const FILL_IN_FORMULA: &str = "fill in the formula and its torch twin";
const NAME_THE_FUNCTION: &str =
    "name the ttnn function and its header, or leave [ttnn] out to lower the formula op by op";
const CHECK_HEADER: &str =
    "check the header, which is a guess unless TT_METAL_HOME names a checkout of tt-metal";

/// What a new spec starts from.
#[derive(Clone, Copy, PartialEq)]
pub enum Start<'a> {
    Library,
    Blank,
    /// The spec of this op.
    Like(&'a str),
}

/// A spec's text, and what is left to do in it.
#[derive(Default)]
struct Draft {
    folder: String,
    text: String,
    /// Empty if it is whole.
    steps: Vec<String>,
    notes: Vec<String>,
    /// The text of `specs/types.toml`, if that must change too.
    type_table: Option<String>,
}

/// Tells whether the spec is whole.
pub fn write(
    workspace: &Workspace,
    loaded: &Loaded,
    name: &str,
    start: Start,
    options: &Options,
) -> Result<bool> {
    if let Some(fault) = op_name_fault(name) {
        let own =
            names(name).nth(name.matches('.').count()).filter(|own| op_name_fault(own).is_none());
        bail!(
            "{fault}{}",
            own.map(|it| format!("; for ttnn.{name}, say `{it}`")).unwrap_or_default()
        );
    }
    let like = if let Start::Like(other) = start { Some(other) } else { None };
    let neighbour = like.map(|other| {
        let path = loaded.paths.get(other).with_context(|| {
            let hint = suggestion(other, loaded.paths.keys()).map(|hint| format!("; {hint}"));
            format!("--like names `{other}`, which has no spec{}", hint.unwrap_or_default())
        });
        path.map(|path| (other, path))
    });
    let neighbour = neighbour.transpose()?;
    let library = if start == Start::Blank { None } else { function(workspace, name, options)? };
    let source = library.map(|(session, path)| {
        Source::new(session, &loaded.model, &workspace.root, options).map(|source| (source, path))
    });
    let source = source.transpose()?;
    let has_library = source.is_some();
    let draft = match neighbour {
        Some((other, path)) => {
            let text = fs::read_to_string(workspace.root.join(path))
                .with_context(|| format!("cannot read {path}"))?;
            let has_device_op = loaded.model.spec(other).is_some_and(|it| it.device.is_some());
            let folder = path.rsplit_once('/').unwrap_or_default().0.to_owned();
            Draft { folder, ..copy(text, name, other, source.filter(|_| has_device_op))? }
        }
        None => fresh(name, source)?,
    };
    let (folder, path) = (&draft.folder, format!("{}/{name}.toml", draft.folder));
    let create = || {
        fs::create_dir_all(workspace.root.join(folder))?;
        let create = |path: &std::path::Path| fs::File::create_new(path);
        let mut staged = tempfile::Builder::new().make_in(workspace.root.join(folder), create)?;
        staged.write_all(draft.text.as_bytes())?;
        staged.persist_noclobber(workspace.root.join(&path)).map(drop).map_err(|it| it.error)
    };
    if let Some(text) = draft.type_table.clone() {
        writer::apply(&workspace.root, &[writer::Change::replacing(TYPE_TABLE, text)])?;
        println!("Added the constants that it passes to {TYPE_TABLE}.");
    }
    create().with_context(|| format!("cannot write {path}"))?;
    warn_of_clashes(loaded, name);
    draft.notes.iter().for_each(|note| eprintln!("note: {note}"));
    if draft.steps.is_empty() {
        println!("Wrote {path}, from ttnn's torch reference.\n");
        return Ok(true);
    }
    println!("Wrote {path}. In it:");
    draft.steps.iter().for_each(|step| println!("  {step}"));
    if has_library {
        println!("`opsmith probe {name} --write` then finds its workarounds.");
    }
    println!("Then run `opsmith add-op {name}` again. docs/specs.md has every key.");
    Ok(false)
}

/// The library, and the path of its function for the op. Says why if there is none.
fn function(
    workspace: &Workspace,
    name: &str,
    options: &Options,
) -> Result<Option<(Session, String)>> {
    let session = match Session::start(&options.library, &workspace.root) {
        Ok(session) => session,
        Err(error) => {
            eprintln!("note: the starter is not filled in from ttnn: {error:#}");
            return Ok(None);
        }
    };
    let operations = session.operations()?;
    let path = function_for(name, &operations).cloned();
    if path.is_none() {
        let hint = suggestion(name, operations.iter().filter_map(|it| it.rsplit('.').next()));
        let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
        eprintln!("note: ttnn {} has no function `{name}`{hint}", session.version);
    }
    Ok(path.map(|path| (session, path)))
}

fn fresh(name: &str, source: Option<(Source, String)>) -> Result<Draft> {
    let starter = source.map(|(mut source, path)| source.starter(name, &path)).transpose()?;
    let Starter { text, family, untraced, gaps, mut notes, header_is_guess, type_table } =
        starter.unwrap_or_default();
    let gaps = gaps.into_iter().map(|(_, gap)| gap);
    let Some(text) = text else {
        return Ok(Draft {
            folder: format!("specs/{NO_FAMILY}"),
            text: support::embed!("templates/starter.toml.tera").replace("{{ name }}", name),
            steps: vec![FILL_IN.to_owned(), NAME_THE_FUNCTION.to_owned()],
            notes: gaps.collect(),
            type_table: None,
        });
    };
    let header = header_is_guess.then(|| CHECK_HEADER.to_owned());
    // The judges go on to show what is wrong with a whole spec.
    let steps = match untraced {
        Some(reason) => [format!("{FILL_IN_FORMULA}, since {reason}")]
            .into_iter()
            .chain(header)
            .chain(gaps)
            .collect(),
        None => {
            notes.extend(header);
            Vec::new()
        }
    };
    Ok(Draft { folder: format!("specs/{family}"), text, steps, notes, type_table })
}

/// The neighbour's spec, turned to the library's function for this op if there is one.
fn copy(text: String, name: &str, other: &str, source: Option<(Source, String)>) -> Result<Draft> {
    let first = format!(
        "change what differs from `{other}`, and drop its `implements`, `composites`, `[aten]` and `[llk]`"
    );
    let names = source.as_ref().map(|(source, path)| source.names(path)).transpose()?.flatten();
    let Some((names, path)) = names.zip(source.as_ref().map(|it| it.1.as_str())) else {
        return Ok(Draft {
            text,
            steps: vec![first, NAME_THE_FUNCTION.to_owned()],
            ..Draft::default()
        });
    };
    // The neighbour's base may set any of these, so the copy states them if they could differ.
    let has = |key: &str| text.contains(&format!("{key} ="));
    let keys = [
        ("function", Some(path).filter(|_| path != name || has("function"))),
        ("op", Some(name).filter(|_| !path.ends_with(name) || has("\nop"))),
        (
            "cpp_function",
            Some(&*names.cpp_function)
                .filter(|it| *it != path.replace('.', "::") || has("cpp_function")),
        ),
        ("header", names.header.as_ref().map(|it| it.path.as_str())),
    ];
    let keys: Vec<_> = keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
    let check = format!("`opsmith audit {name}` holds its `params` against {}", names.signature);
    let header =
        names.header.as_ref().is_none_or(|it| it.is_guess).then(|| CHECK_HEADER.to_owned());
    Ok(Draft {
        text: edit::with_keys(&text, &keys)?,
        steps: [first, check].into_iter().chain(header).collect(),
        ..Draft::default()
    })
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
