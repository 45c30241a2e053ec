//! The SSA names of one region.

use crate::Value;
use rustc_hash::FxHashMap;

/// The first value that a name stands for, and how many.
type Named = (Value, u32);

#[derive(Default)]
pub(super) struct Scope<'a> {
    /// `%0`, `%1` and so on, as far as they were defined in that order.
    numbered: Vec<Named>,
    others: FxHashMap<&'a str, Named>,
    /// A function or module cannot use values from outside.
    pub isolated: bool,
    /// Past the entry block, a use may come before its definition in the text.
    pub is_past_entry: bool,
    pub early_uses: Vec<EarlyUse<'a>>,
    /// Each label that an op has named, and its offset. Until the region ends, a successor is a
    /// position in this list.
    pub targets: Vec<(&'a str, usize)>,
}

pub(super) struct EarlyUse<'a> {
    pub name: &'a str,
    pub index: u32,
    pub offset: usize,
    pub stand_in: Value,
}

/// `%07` is another name than `%7`.
fn number(name: &str) -> Option<usize> {
    match name.as_bytes() {
        [_, b'0'] | [_, b'1'..=b'9', ..] => name[1..].parse().ok(),
        _ => None,
    }
}

impl<'a> Scope<'a> {
    pub fn new(isolated: bool) -> Self {
        Self { isolated, ..Self::default() }
    }

    pub fn get(&self, name: &str) -> Option<&Named> {
        number(name).and_then(|at| self.numbered.get(at)).or_else(|| self.others.get(name))
    }

    /// Whether the name is new.
    pub fn define(&mut self, name: &'a str, named: Named) -> bool {
        match number(name) {
            Some(at) if at < self.numbered.len() => false,
            Some(at) if at == self.numbered.len() && !self.others.contains_key(name) => {
                self.numbered.push(named);
                true
            }
            _ => self.others.insert(name, named).is_none(),
        }
    }
}
