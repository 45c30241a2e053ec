//! The lock file, which says what the tags and slots mean in a flatbuffer of format 1.
//!
//! Later formats name their ops and fields, so nothing is ever added to it.

use anyhow::{Context, Result, bail, ensure};
use backend::flatbuffer::{Slot, slots};
use dialect::OpDef;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

pub const PATH: &str = "specs/flatbuffer.lock";
const VERSION: u32 = 1;
const MAX_TAG: usize = backend::flatbuffer::MAX_TAG as usize;

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    pub ops: BTreeMap<String, LockedOp>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedOp {
    pub tag: usize,
    /// Each is `name: type`. A field that changes its type gets a new slot.
    pub slots: Vec<String>,
}

impl Lock {
    /// The slots of the TTNN op `name`, all retired if it has no definition.
    pub fn slots(&self, name: &str, def: Option<&OpDef>) -> Vec<Slot> {
        let locked = self.ops.get(name).map_or(&[][..], |op| &op.slots);
        def.map_or_else(|| locked.iter().map(Slot::retired).collect(), |def| slots(def, locked))
    }

    pub fn read(root: &Path) -> Result<Self> {
        let path = root.join(PATH);
        let lock = path.exists().then(|| Self::parse(&path)).transpose();
        Ok(lock.with_context(|| format!("cannot use {PATH}"))?.unwrap_or_default())
    }

    fn parse(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path)?;
        ensure!(
            !text.lines().any(|line| line.starts_with("<<<<<<<")),
            "it has a merge conflict: keep the side that stored programs were written with"
        );
        // The version comes first, since a later one may have other keys.
        let Versioned { version } = toml::from_str(&text)?;
        ensure!(version == VERSION, "it has version {version}, and this opsmith reads {VERSION}");
        let lock: Self = toml::from_str(&text)?;
        let mut tags = BTreeMap::new();
        for (name, op) in &lock.ops {
            ensure!(
                (1..=MAX_TAG).contains(&op.tag),
                "the tag of {name} is not from 1 to {MAX_TAG}"
            );
            if let Some(other) = tags.insert(op.tag, name) {
                bail!(
                    "two ops have tag {}, {other} and {name}: remove the entry of the newer one",
                    op.tag
                );
            }
            ensure!(
                op.slots.iter().all(|slot| slot.contains(": ")),
                "a slot of {name} is not `name: type`"
            );
        }
        Ok(lock)
    }
}
