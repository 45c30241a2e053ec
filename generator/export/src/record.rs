//! What earlier exports wrote into a tree.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u64,
    pub files: BTreeMap<String, File>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub needs: Needs,
}

/// For an owner, the others without whose code its own does not build.
pub type Needs = BTreeMap<String, BTreeSet<String>>;

#[derive(Serialize, Deserialize)]
pub struct File {
    /// All of it, as the last export left it. A diff against this finds a piece that was edited.
    pub text: String,
    /// With their lines in `text`.
    pub pieces: Vec<(Piece, Range<usize>)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Piece {
    /// Empty for a whole file.
    pub place: String,
    pub name: String,
    /// As it was written, with `\n` for line ends.
    pub text: String,
    /// In the order of their first export, each with its item if the piece is composed.
    pub owners: Vec<(String, String)>,
    /// The lines that a composed or an adopted piece stands in for.
    pub replaced: String,
    /// On an adopted op's definition, what its spec said that the tree's own code stands for.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub facts: BTreeSet<String>,
}

impl Record {
    pub fn new(files: BTreeMap<String, File>, needs: Needs) -> Self {
        Self { version: VERSION, files, needs }
    }
}

impl Piece {
    /// Its one line is the file's own, and follows what was taken out.
    pub fn is_deletion(&self) -> bool {
        self.text.lines().take(2).count() == 1
            && self.replaced.ends_with(&format!("\n{}", self.text))
    }

    pub fn is_of(&self, owner: &str) -> bool {
        self.owners.iter().any(|(it, _)| it == owner)
    }
}
