//! The order in which a kernel's reader and writer go through tiles.

use super::names::WALK;
use ir::{Attribute, Operation, Result, error};
use sfpu::Pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Walk {
    /// Along each row of tiles.
    Rows,
    /// Down each column of tiles, all of which one core takes.
    Columns,
    /// Along the result's rows, and so down the operand's columns.
    Mirrored,
}

impl Walk {
    pub fn needed_by(pattern: Pattern) -> Self {
        match pattern {
            Pattern::Running => Self::Columns,
            Pattern::Transposed => Self::Mirrored,
            Pattern::Elementwise | Pattern::Seeded | Pattern::Composed => Self::Rows,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Rows => "rows",
            Self::Columns => "columns",
            Self::Mirrored => "mirrored",
        }
    }

    pub fn of(generic: &Operation) -> Result<Self> {
        let Some(stated) = generic.attribute(WALK) else { return Ok(Self::Rows) };
        let mut all = [Self::Rows, Self::Columns, Self::Mirrored].into_iter();
        let found = all.find(|it| stated.as_str() == Some(it.name()));
        found.ok_or_else(|| error!("needs \"rows\", \"columns\" or \"mirrored\" in '{WALK}'"))
    }

    pub fn state(self, generic: &mut Operation) {
        if self != Self::Rows {
            generic.attributes.set(WALK, Attribute::String(self.name().into()));
        }
    }
}
