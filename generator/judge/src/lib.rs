//! Holds an op against what we did not write: PyTorch, ttnn on a mock chip, and real kernels.
//!
//! `edges` derives cases from a spec's own, `cases` makes them ready to run, `panel` puts them to
//! the judges that are installed, `record` keeps the rulings, and `rows` words them.

mod cases;
mod courts;
mod edges;
mod fingerprint;
pub mod library;
pub mod live;
mod not_numbers;
mod panel;
mod record;
mod rows;

pub use courts::{KERNEL_SECONDS, SERVICES};
pub use panel::{Options, Panel};
pub use record::Judge;
pub use rows::{Row, Word, layer_row, print, print_failures};

use crate::library::casts;
use crate::live::Live;
use crate::live::trial::{self, Trial};
use anyhow::Result;
use backend::chip;
use cases::Case;
use emit::docs::Judged;
use emit::lit;
use model::{Mistakes, Model, Shelf, Spec};
use record::Record;
use std::path::{Path, PathBuf};

/// One op, ready to be judged.
pub struct Docket {
    pub live: Live,
    pub spec: &'static Spec,
    shelf: Shelf,
    /// `None` if the op has hand-written Rust, which only a build can run.
    cases: Option<Vec<Case>>,
    /// Our own tests of its layers, as `try` runs them.
    pub layers: Vec<Row>,
}

impl Docket {
    /// With its cases, and without its layers.
    pub fn open(root: &Path, name: &str) -> Result<Self> {
        let mut shelf = Shelf::open(root)?;
        shelf.path_of(name)?;
        let live = live::with(&mut shelf, Some(name), trial::needs(name), |live| live)?;
        let spec = live.model.spec(name).expect("a model without mistakes has its subject");
        Self { live, spec, shelf, cases: None, layers: Vec::new() }.with_cases()
    }

    /// With its layers, and as yet without its cases.
    pub fn of_layers(root: &Path, name: &str) -> Result<Self> {
        let mut shelf = Shelf::open(root)?;
        shelf.path_of(name)?;
        let (live, spec, findings) =
            live::with(&mut shelf, Some(name), trial::needs(name), |live| {
                let trial = Trial::new(live, name);
                (live, trial.spec, trial.findings())
            })?;
        let layers = findings.iter().map(|(layer, finding)| layer_row(layer, finding)).collect();
        Ok(Self { live, spec, shelf, cases: None, layers })
    }

    /// What an export makes the op's tests of.
    pub fn samples(root: &Path, name: &str) -> Result<backend::testing::Samples> {
        let (mut shelf, needs) = (Shelf::open(root)?, trial::needs(name));
        Ok(live::with(&mut shelf, Some(name), needs, |live| Trial::new(live, name).samples())??)
    }

    /// Makes the cases and the edge cases ready for the judges.
    pub fn with_cases(mut self) -> Result<Self> {
        let name = &self.spec.name;
        (self.live, self.spec, self.cases) = self.live.again(&mut self.shelf, name, |live| {
            let spec = live.model.spec(name).expect("a model without mistakes has its subject");
            (live, spec, (!live.model.has_rust()).then(|| cases::of(live, spec)))
        })?;
        let lossy = self.spec.device.iter().flat_map(|op| casts::lossy(self.live.model, op));
        let lossy = self.shelf.render(lossy);
        if lossy.is_empty() { Ok(self) } else { Err(Mistakes(lossy).into()) }
    }

    /// What our own simulator makes of the edge cases.
    pub fn edge_row(&self) -> Row {
        rows::of_edges(self)
    }

    /// Writes a case with its inputs where `opc run` can take it, if that is possible.
    fn save(&self, case: &Case) -> Option<PathBuf> {
        let (model, folder) = (self.live.model, chip::cache_folder().join("cases"));
        let text = lit::function(model, &model.ops[&self.spec.op].signature, &case.with_inputs()?);
        let path = folder.join(format!("{}.{}.mlir", self.spec.name, case.name()));
        std::fs::create_dir_all(folder)
            .and_then(|()| std::fs::write(&path, text))
            .ok()
            .map(|()| path)
    }

    fn cases(&self) -> &[Case] {
        self.cases.as_deref().unwrap_or_default()
    }
}

/// Runs `work` with the judges' columns of CHECKLIST.md, which come from the records alone.
pub fn with_columns<T>(root: &Path, work: impl FnOnce(Judged) -> T) -> T {
    let cells = |model: &Model, spec: &Spec| {
        let record = current_record(root, model, spec);
        Judge::ALL.iter().map(|&judge| rows::cell(model, spec, judge, &record)).collect()
    };
    work(Judged { titles: &Judge::ALL.map(Judge::title), cells: &cells })
}

/// Whether real kernels are on record as agreeing with the op as it is now.
pub fn kernels_agree(root: &Path, model: &Model, spec: &Spec) -> bool {
    rows::word(Judge::Kernels, &current_record(root, model, spec)) == Word::Ok
}

/// Whether the judges that need no chip have ruled on the very text that `spec` now rests on, and
/// no judge has failed it.
pub fn is_settled(root: &Path, model: &Model, spec: &Spec) -> bool {
    let record = Record::read(&record::path(root, spec));
    let has_ruled = |judge: Judge| {
        let is_asked = judge != Judge::Kernels && judge.missing(model, spec).is_none();
        (!is_asked || record.sittings.iter().any(|it| it.judge == judge))
            && rows::word(judge, &record) != Word::Failed
    };
    record.digest == fingerprint::of_specs(model, spec, &record.uses)
        && Judge::ALL.into_iter().all(has_ruled)
}

fn current_record(root: &Path, model: &Model, spec: &Spec) -> Record {
    let mut record = Record::read(&record::path(root, spec));
    let fits = |it: &Record| it.digest == fingerprint::of_specs(model, spec, &it.uses);
    if record.sittings.is_empty() || fits(&record) {
        return record;
    }
    // The specs that it rests on have changed, which need not change what was judged. Finding out
    // takes all of the op's cases, so the answer is kept until they change again.
    let name = format!("{}.{}", spec.name, fingerprint::digest(record.text().unwrap_or_default()));
    let folder = chip::cache_folder().join("current");
    let cached = folder.join(name);
    if let Some(known) = Some(Record::read(&cached)).filter(fits) {
        return known;
    }
    let Ok(docket) = Docket::open(root, &spec.name) else { return Record::default() };
    record.keep_current(&docket);
    let record = Record::new(&docket, record.sittings);
    // Without the cache the next run is only slower.
    if let (Ok(text), Ok(())) = (record.text(), std::fs::create_dir_all(&folder)) {
        _ = dialect::files::write(&cached, text.as_bytes());
    }
    record
}
