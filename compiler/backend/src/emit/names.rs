//! Identifiers for functions and values, whatever a module calls them.

use rustc_hash::{FxHashMap, FxHashSet};

/// The identifiers of one scope.
pub struct Names<'a> {
    outer: Option<&'a Names<'a>>,
    taken: FxHashSet<String>,
    /// The next number to try after each stem.
    counts: FxHashMap<String, usize>,
}

impl<'a> Names<'a> {
    /// `reserved` holds the language's keywords, and the names that the program itself needs.
    pub fn new(reserved: &str) -> Self {
        let taken = reserved.split_whitespace().map(str::to_owned).collect();
        Self { outer: None, taken, counts: FxHashMap::default() }
    }

    /// A scope whose names hide none of this one's.
    pub fn inner(&'a self) -> Self {
        Self { outer: Some(self), ..Self::new("") }
    }

    /// An identifier as close to `wanted` as the language and the scope allow.
    pub fn claim(&mut self, wanted: &str) -> String {
        let name = identifier(wanted);
        if self.take(&name) { name } else { self.numbered(&name) }
    }

    /// `stem_0`, then `stem_1`, and so on.
    pub fn numbered(&mut self, stem: &str) -> String {
        loop {
            let count = self.counts.entry(stem.to_owned()).or_default();
            let name = format!("{stem}_{count}");
            *count += 1;
            if self.take(&name) {
                return name;
            }
        }
    }

    fn take(&mut self, name: &str) -> bool {
        !self.outer.is_some_and(|outer| outer.taken.contains(name))
            && self.taken.insert(name.to_owned())
    }
}

/// Lower case, since macros are upper case, and without the underscores that C++ reserves.
fn identifier(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("_").to_ascii_lowercase();
    match name.chars().next() {
        None => "function".into(),
        Some('0'..='9') => format!("function_{name}"),
        Some(_) => name,
    }
}
