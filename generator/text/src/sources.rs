//! The files that were read, and places in them.

use anyhow::{Context, Result, ensure};
use std::fs;
use std::ops::Range;
use std::path::Path;

const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

/// A value, and where a spec states it.
#[derive(Clone, Debug)]
pub struct Stated<T> {
    pub value: T,
    pub span: Span,
}

impl Span {
    pub fn new(file: usize, range: Range<usize>) -> Self {
        Self { file, start: range.start, end: range.end }
    }
}

pub struct Source {
    /// As messages show it.
    pub path: String,
    pub text: String,
}

#[derive(Default)]
pub struct Sources(Vec<Source>);

impl Sources {
    pub fn read(&mut self, path: &Path, shown_as: &str) -> Result<usize> {
        let context = || format!("cannot read {shown_as}");
        let size = fs::metadata(path).with_context(context)?.len();
        ensure!(size <= MAX_FILE_BYTES, "{shown_as} is past the limit of {MAX_FILE_BYTES} bytes");
        let text = fs::read_to_string(path).with_context(context)?;
        Ok(self.add(shown_as, &text))
    }

    pub fn add(&mut self, shown_as: &str, text: &str) -> usize {
        let text = text.trim_start_matches('\u{feff}');
        let text = if text.contains('\r') { text.replace("\r\n", "\n") } else { text.to_owned() };
        self.0.push(Source { path: shown_as.to_owned(), text });
        self.0.len() - 1
    }

    pub fn get(&self, file: usize) -> &Source {
        &self.0[file]
    }
}
