//! A copy of the workspace's specs, in which a new one is tried before it is written.

use super::Gap;
use crate::library::defaults::Defaults;
use crate::library::repair::{Repair, repair};
use crate::library::values::Scrutiny;
use crate::library::{Session, Trials, edit, signature};
use crate::{Docket, Panel, Row};
use anstream::adapter::strip_str;
use anyhow::Result;
use model::{Mistakes, Need, Shelf};
use std::fs;
use std::path::Path;
use tempfile::TempDir;
use text::Sources;

/// The workarounds of a spec, and a fault that none mends.
type Probed = (Vec<toml_edit::InlineTable>, Option<Gap>);

pub struct Bench {
    root: TempDir,
}

/// The first line of what is wrong in a spec, or else the error.
fn mistake<T>(outcome: Result<T>) -> Result<Result<T, Gap>> {
    match outcome.map_err(anyhow::Error::downcast::<Mistakes>) {
        Ok(value) => Ok(Ok(value)),
        Err(Ok(Mistakes(all))) => Ok(Err(("check", first_line(&all[0])))),
        Err(Err(other)) => Err(other),
    }
}

fn first_line(shown: &str) -> String {
    strip_str(shown)
        .to_string()
        .lines()
        .next()
        .unwrap_or_default()
        .trim_start_matches("error: ")
        .to_owned()
}

impl Bench {
    pub fn new(workspace: &Path) -> Result<Self> {
        let root = tempfile::tempdir()?;
        fs::create_dir(root.path().join("specs"))?;
        for it in model::list_specs(workspace)? {
            fs::copy(it.file, root.path().join(format!("specs/{}.toml", it.name)))?;
        }
        Ok(Self { root })
    }

    /// Runs `work` while `name` has this spec.
    fn with<T>(
        &self,
        (name, text): (&str, &str),
        work: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<Result<T, Gap>> {
        let path = self.root.path().join(format!("specs/{name}.toml"));
        let displaced = fs::read(&path).ok();
        fs::write(&path, text)?;
        let outcome = mistake(work(self.root.path()));
        displaced.map_or_else(|| fs::remove_file(&path), |it| fs::write(&path, it))?;
        outcome
    }

    pub fn set_type_table(&self, text: &str) -> Result<()> {
        Ok(fs::write(self.root.path().join("specs/types.toml"), text)?)
    }

    /// Audits and probes the spec.
    /// Only a real formula tells what the dtypes beyond those of its cases would give.
    pub fn probe(
        &self,
        session: &Session,
        (name, text): (&str, &str),
        has_formula: bool,
    ) -> Result<Result<Probed, Gap>> {
        self.with((name, text), |root| {
            let mut shelf = Shelf::open(root)?;
            shelf.take([Need::Tiles(name.to_owned())])?;
            let model = shelf.model(Some(name))?;
            let op = model.spec(name).and_then(|it| it.device.as_deref()).unwrap_or_default();
            let found = signature::check(session, &model, op, &Defaults::default())?;
            let faults = shelf.render(found.python.into_iter().chain(found.cpp));
            if !faults.is_empty() {
                return Err(Mistakes(faults).into());
            }
            let mut trials = Trials::new(session, &model, op);
            trials.samples.retain(|sample| has_formula || sample.is_case);
            trials.scrutiny = has_formula.then(|| Scrutiny::new(&trials, None)).transpose()?;
            let Repair { needs, left, .. } = repair(&trials)?;
            let entries =
                edit::entries(&needs, &trials.op.signature, trials.device, &Sources::default())?;
            Ok((
                entries,
                left.into_iter().next().map(|fault| ("case", format!("ttnn fails on {fault}"))),
            ))
        })
    }

    /// The first fault that our own layers or the judges that need no chip find.
    pub fn objection(&self, panel: &mut Panel, spec: (&str, &str)) -> Result<Option<Gap>> {
        let rows = self.with(spec, |root| {
            let docket = Docket::of_layers(root, spec.0)?;
            match docket.layers.iter().any(Row::has_failed) {
                true => Ok(docket.layers),
                false => panel.rows_without_chip(&docket.with_cases()?),
            }
        })?;
        Ok(rows.map_or_else(Some, |rows| {
            let row = rows.into_iter().find(Row::has_failed)?;
            Some(("judges", format!("{}: {}", row.title, first_line(row.notes.first()?))))
        }))
    }
}
