//! The chips, and what the simulator and OpModel need to know of each.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arch {
    /// As on an n150 card.
    #[default]
    Wormhole,
    /// As on a p150 card.
    Blackhole,
}

pub struct Chip {
    pub cores: usize,
    pub gigahertz: f64,
    pub dram_bytes: usize,
    pub dram_bytes_per_ns: f64,
    /// Each page of a buffer in DRAM starts at a multiple of this.
    pub dram_alignment: usize,
    /// What each core has for tensors.
    pub l1_bytes_per_core: usize,
}

impl Arch {
    pub const ALL: [Self; 2] = [Self::Wormhole, Self::Blackhole];

    pub fn name(self) -> &'static str {
        match self {
            Self::Wormhole => "wormhole",
            Self::Blackhole => "blackhole",
        }
    }

    pub const fn chip(self) -> Chip {
        match self {
            Self::Wormhole => Chip {
                cores: 64,
                gigahertz: 1.0,
                dram_bytes: 12 << 30,
                dram_bytes_per_ns: 288.0,
                dram_alignment: 32,
                l1_bytes_per_core: 1_464 << 10,
            },
            Self::Blackhole => Chip {
                cores: 130,
                gigahertz: 1.35,
                dram_bytes: 32 << 30,
                dram_bytes_per_ns: 512.0,
                dram_alignment: 64,
                l1_bytes_per_core: 1_536 << 10,
            },
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl FromStr for Arch {
    type Err = String;

    /// tt-mlir and ttnn call the first chip `wormhole_b0`.
    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.to_lowercase();
        let found = Self::ALL.into_iter().find(|it| it.name() == name.trim_end_matches("_b0"));
        found.ok_or_else(|| "expected wormhole or blackhole".to_owned())
    }
}
