//! The rulings on one op: in `NAME.verdicts` beside its spec, and case by case in the user's cache.

use super::{Docket, fingerprint};
use anyhow::Result;
use model::Spec;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const VERSION: u32 = 1;
const NOTICE: &str =
    "# Written by `opsmith add-op` and `opsmith judge`: who judged this op, and what they said.\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Judge {
    /// The formula against `golden.torch`.
    Torch,
    /// The emitted calls against ttnn on a mock chip, and the function against its declarations.
    Mock,
    /// The place of each argument, against ttnn's own torch references.
    Reference,
    Kernels,
}

impl Judge {
    pub const ALL: [Self; 4] = [Self::Torch, Self::Mock, Self::Reference, Self::Kernels];
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    Agreed,
    NotJudged(String),
    Failed(String),
}

/// What one judge has said, on one kind of chip.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "Written", into = "Written")]
pub struct Sitting {
    pub judge: Judge,
    pub chip: Option<String>,
    /// Its name and its version.
    pub by: String,
    pub fingerprint: String,
    /// By the name of the case. In the cache, by its fingerprint.
    pub rulings: BTreeMap<String, Ruling>,
}

/// A sitting with the names gathered under each ruling.
#[derive(Serialize, Deserialize)]
struct Written {
    judge: Judge,
    chip: Option<String>,
    by: String,
    fingerprint: String,
    agreed: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    not_judged: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    failed: BTreeMap<String, String>,
}

impl From<Written> for Sitting {
    fn from(Written { judge, chip, by, fingerprint, agreed, not_judged, failed }: Written) -> Self {
        let not_judged =
            not_judged.into_iter().map(|(reason, names)| (names, Ruling::NotJudged(reason)));
        let failed = failed.into_iter().map(|(name, cause)| (name, Ruling::Failed(cause)));
        let mut rulings = BTreeMap::new();
        for (names, ruling) in
            [(agreed, Ruling::Agreed)].into_iter().chain(not_judged).chain(failed)
        {
            rulings.extend(names.split_whitespace().map(|name| (name.to_owned(), ruling.clone())));
        }
        Self { judge, chip, by, fingerprint, rulings }
    }
}

impl From<Sitting> for Written {
    fn from(Sitting { judge, chip, by, fingerprint, rulings }: Sitting) -> Self {
        let (agreed, not_judged, failed) = Default::default();
        let mut written = Self { judge, chip, by, fingerprint, agreed, not_judged, failed };
        for (name, ruling) in rulings {
            let names: &mut String = match ruling {
                Ruling::Agreed => &mut written.agreed,
                Ruling::NotJudged(reason) => written.not_judged.entry(reason).or_default(),
                Ruling::Failed(cause) => {
                    written.failed.insert(name, cause);
                    continue;
                }
            };
            *names += &format!("{}{name}", if names.is_empty() { "" } else { " " });
        }
        written
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// The names of the specs that the op's cases go through, and the fingerprint of their text.
    pub uses: String,
    pub digest: String,
    #[serde(default, rename = "verdicts")]
    pub sittings: Vec<Sitting>,
}

pub fn path(root: &Path, spec: &Spec) -> PathBuf {
    root.join(&spec.path).with_extension("verdicts")
}

/// Whether Opsmith wrote this text, so that it may replace it. A merge may have put a line first.
pub fn is_record(text: &str) -> bool {
    text.lines().take(2).any(|line| line == NOTICE.trim_end())
}

impl Record {
    pub fn new(docket: &Docket, mut sittings: Vec<Sitting>) -> Self {
        let uses = ir::join(docket.live.model.specs.iter().map(|spec| &spec.name), " ");
        sittings.sort_by(|a, b| (a.judge, &a.chip).cmp(&(b.judge, &b.chip)));
        let digest = fingerprint::of_specs(docket.live.model, docket.spec, &uses);
        Self { version: VERSION, uses, digest, sittings }
    }

    /// One that cannot be read, as after a merge, counts for nothing: the judges can say it again.
    pub fn read(path: &Path) -> Self {
        let read = std::fs::read_to_string(path).ok().and_then(|text| toml::from_str(&text).ok());
        read.filter(|it: &Self| it.version == VERSION).unwrap_or_default()
    }

    pub fn text(&self) -> Result<String> {
        Ok(format!("{NOTICE}{}", toml::to_string(self)?))
    }

    /// Forgets what was said of other formulas, inputs or calls than the op now has.
    pub fn keep_current(&mut self, docket: &Docket) {
        self.sittings.retain(|it| it.fingerprint == fingerprint::of_matters(docket, it.judge));
    }
}
