//! `specs/ttnn.lock`: the library's defaults that the specs rest on, as they were last accepted.
//!
//! A spec does not state the default of a parameter that it leaves out, so only a record can show
//! that the default has changed.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

pub const PATH: &str = "specs/ttnn.lock";
const VERSION: u32 = 1;
const NOTICE: &str = "\
# Written by `opsmith audit --accept`: the defaults of ttnn that a spec relies on by leaving the
# parameter out, and those from which a spec's own default differs.
";

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Defaults {
    version: u32,
    /// By `function.parameter`.
    #[serde(default)]
    pub relied_on: BTreeMap<String, String>,
    #[serde(default)]
    pub differing: BTreeMap<String, String>,
}

impl Defaults {
    pub fn read(root: &Path) -> Result<Self> {
        if !root.join(PATH).exists() {
            return Ok(Self { version: VERSION, ..Self::default() });
        }
        let read = || -> Result<Self> {
            let text = std::fs::read_to_string(root.join(PATH))?;
            let read: Self = toml::from_str(text.trim_start_matches('\u{feff}'))?;
            ensure!(read.version == VERSION, "this opsmith reads version {VERSION}");
            Ok(read)
        };
        read().with_context(|| format!("cannot read {PATH}"))
    }

    /// Takes the entries of `function` from `seen`.
    pub fn replace(&mut self, function: &str, seen: Self) {
        for (own, new) in
            [(&mut self.relied_on, seen.relied_on), (&mut self.differing, seen.differing)]
        {
            own.retain(|key, _| key.rsplit_once('.').is_none_or(|(it, _)| it != function));
            own.extend(new);
        }
    }

    pub fn emptied(&self) -> Self {
        Self { version: self.version, ..Self::default() }
    }

    pub fn text(&self) -> Result<String> {
        Ok(format!("{NOTICE}{}", toml::to_string(self)?))
    }
}
