//! `opsmith judge`: has the installed judges rule on whatever is not recorded yet.

use crate::workspace::Workspace;
use anstream::{eprintln, println};
use anyhow::{Result, ensure};
use emit::writer;
use judge::{Docket, Panel, Word};
use model::{Mistakes, Shelf};
use std::collections::BTreeMap;

const EXAMPLES: &str = "\
Examples:
  opsmith judge                      Have the judges rule on whatever is not on record, and record it
  opsmith judge --changed --check    Judge the specs that have changed and record nothing, as in CI
  opsmith judge NAME --fresh         Judge one op again, whatever is recorded";

/// Put ops to PyTorch, the mock chip and real kernels, and record the verdicts
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Judge {
    /// The ops [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Write nothing in the workspace
    #[arg(long)]
    check: bool,
    /// Pass over each op whose specs are just as they were when its verdicts were recorded
    #[arg(long, conflicts_with_all = ["names", "fresh"])]
    changed: bool,
    #[command(flatten)]
    options: judge::Options,
}

impl Judge {
    pub fn run(&self, workspace: &Workspace) -> Result<()> {
        let root = &workspace.root;
        if self.names.is_empty() && !workspace.has_ttir() {
            println!("This workspace has no tensor ops, so there is nothing to judge");
            return Ok(());
        }
        let shelf = Shelf::open(root)?;
        self.names.iter().try_for_each(|name| shelf.path_of(name).map(drop))?;
        let mut names = if self.names.is_empty() {
            shelf.names().cloned().collect()
        } else {
            self.names.clone()
        };
        if self.changed {
            let model = workspace.load()?.into_model()?;
            names.retain(|name| {
                model.spec(name).is_none_or(|spec| !judge::is_settled(root, &model, spec))
            });
        }
        let (mut panel, mut failed) = (Panel::new(&self.options, root), Vec::new());
        let mut totals: BTreeMap<_, BTreeMap<_, usize>> = BTreeMap::new();
        let mut absences = BTreeMap::new();
        for name in &names {
            let docket = match Docket::open(root, name).map_err(anyhow::Error::downcast) {
                Ok(docket) => docket,
                Err(Ok(Mistakes(mistakes))) => {
                    mistakes.iter().for_each(|mistake| eprintln!("{mistake}\n"));
                    failed.push(name);
                    continue;
                }
                Err(Err(error)) => return Err(error),
            };
            let verdicts = panel.judge(&docket, &mut |_| {})?;
            if let Some(change) = verdicts.change(root, &docket)?.filter(|_| !self.check) {
                let _lock = workspace.lock()?;
                writer::apply(root, &[change])?;
            }
            let rows: Vec<_> = [docket.edge_row()].into_iter().chain(verdicts.rows).collect();
            for (index, row) in rows.iter().enumerate() {
                *totals
                    .entry((index, row.title))
                    .or_default()
                    .entry(row.word.text())
                    .or_default() += 1;
                if row.word == Word::NotChecked {
                    absences.entry(row.title).or_insert_with(|| row.detail.clone());
                }
            }
            let has_failed = rows.iter().any(judge::Row::has_failed);
            if has_failed || verdicts.is_new || !self.names.is_empty() {
                println!("{name}");
                judge::print(&rows);
                println!();
            }
            failed.extend(has_failed.then_some(name));
        }
        println!("Of {} {}", names.len(), if names.len() == 1 { "op" } else { "ops" });
        for ((_, title), words) in totals {
            let counts =
                ir::join(words.iter().map(|(word, count)| format!("{count} {word}")), ", ");
            let absence = absences.get(title).map(|it| format!(" ({it})"));
            println!("  {title:<22} {counts}{}", absence.unwrap_or_default());
        }
        if !self.check {
            refresh_checklist(workspace)?;
        }
        ensure!(failed.is_empty(), "these ops fail: {}", ir::join(failed, ", "));
        Ok(())
    }
}

/// A mistake in another spec leaves this to the next `generate`.
fn refresh_checklist(workspace: &Workspace) -> Result<()> {
    let (_lock, loaded) = (workspace.lock()?, workspace.load()?);
    if loaded.diagnostics.reports() > 0 {
        return Ok(());
    }
    writer::apply(&workspace.root, &workspace.checklist_changes(&loaded.model)?)
}
