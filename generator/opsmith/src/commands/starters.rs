//! `opsmith starters`: how far `add-op` would get with each ttnn function that has no spec.

use crate::workspace::Workspace;
use anstream::println;
use anyhow::{Context, Result};
use judge::Options;
use judge::library::Session;
use judge::library::starter::{Source, function_for, names};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

const FINISHED: &str = "finished";

const EXAMPLES: &str = "\
Examples:
  opsmith starters                      Every function
  opsmith starters _bw | grep finished  The backward ops that `add-op` writes by itself
  opsmith starters moreh --into drafts  Also write each spec to the folder `drafts`";

/// List the ttnn functions that have no spec, and how far `add-op` would get with each
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Starters {
    /// Only the functions whose path or name has one of these in it
    parts: Vec<String>,
    /// Write each spec to this folder, unless it has a file of that name
    #[arg(long, value_name = "FOLDER")]
    into: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

impl Starters {
    pub fn run(&self, workspace: &Workspace) -> Result<()> {
        let model = workspace.load()?.into_model()?;
        let session = Session::start(&self.options.library, &workspace.root)?;
        let operations = session.operations()?;
        let mut source = Source::new(session, &model, &workspace.root, &self.options)?;
        let called: BTreeSet<_> =
            model.devices.values().map(|it| &it.library.value.python).collect();
        let has_part = |path: &str, part: &str| {
            path.contains(part) || names(path).next().is_some_and(|name| name.contains(part))
        };
        let is_wanted = |path: &&String| {
            !called.contains(&format!("ttnn.{path}"))
                && (self.parts.is_empty() || self.parts.iter().any(|it| has_part(path, it)))
        };
        let mut counts = BTreeMap::<_, usize>::new();
        for path in operations.iter().filter(is_wanted) {
            let is_free = |name: &String| model.spec(name).is_none();
            let name = names(path)
                .filter(is_free)
                .find(|name| function_for(name, &operations) == Some(path));
            let name = name.or_else(|| names(path).last()).unwrap_or_default();
            let starter = source.starter(&name, path)?;
            let (kind, detail) = match (starter.gaps.first(), &starter.untraced) {
                (Some((kind, gap)), _) => (*kind, gap.as_str()),
                (None, Some(reason)) => ("formula", reason.as_str()),
                (None, None) => (FINISHED, ""),
            };
            println!("{}", format!("{name:<40}  {kind:<11}  {detail}").trim_end());
            *counts.entry(kind).or_default() += 1;
            if let Some((folder, text)) = self.into.as_ref().zip(starter.text) {
                write_new(&folder.join(format!("{name}.toml")), &text)?;
            }
        }
        let (total, finished) =
            (counts.values().sum::<usize>(), counts.remove(FINISHED).unwrap_or(0));
        println!("\n{finished} of {total} specs are whole, and pass PyTorch and the mock chip");
        counts.iter().for_each(|(kind, count)| println!("  {count:>4} stop at {kind}"));
        Ok(())
    }
}

fn write_new(path: &Path, text: &str) -> Result<()> {
    let written = fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::File::create_new(path)?.write_all(text.as_bytes()));
    match written {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(()),
        other => other.with_context(|| format!("cannot write {}", path.display())),
    }
}
