//! Reads MLIR text.

mod attributes;
mod cursor;
mod custom;
mod operations;
mod reader;
mod regions;
mod scope;
mod stablehlo;
mod structured;
mod types;

pub use reader::Reader;

use crate::{Attribute, Attributes, MODULE, Module, Name, Result, Syntax, Type, Values};
use rustc_hash::FxHashMap;
use scope::Scope;
use std::sync::Arc;

/// How deep regions, attributes and types may nest, aliases included.
const MAX_DEPTH: usize = 100;
/// Aliases that refer to aliases can double the text at each step.
const MAX_EXPANSION_PER_BYTE: usize = 64;

struct Parser<'a> {
    text: &'a str,
    offset: usize,
    /// A position already worked out: its offset, line and column.
    known_position: std::cell::Cell<(usize, u32, u32)>,
    depth: usize,
    deepest: usize,
    expansion: usize,
    aliases: FxHashMap<&'a str, Alias>,
    location_aliases: Vec<(Name, Arc<str>)>,
    resources: FxHashMap<&'a str, &'a str>,
    /// Tensor types by their text. A model has few, used many times.
    known_types: FxHashMap<&'a str, Type>,
    /// The dictionaries of ops and arguments, likewise.
    known_dictionaries: FxHashMap<&'a str, Attributes>,
    names: FxHashMap<&'a str, Name>,
    /// The names in reach, innermost region last.
    scopes: Vec<Scope<'a>>,
    values: Values,
    syntax: Option<&'a dyn Syntax>,
}

struct Alias {
    value: Attribute,
    expanded_size: usize,
    depth: usize,
}

/// Parses a module. Top-level ops outside a `module` are wrapped in one.
pub fn parse(text: &str) -> Result<Module> {
    parse_with(text, None)
}

pub fn parse_with(text: &str, syntax: Option<&dyn Syntax>) -> Result<Module> {
    Parser { syntax, ..Parser::new(text) }.module()
}

pub fn parse_type(text: &str) -> Result<Type> {
    let mut parser = Parser::new(text);
    parser.ty().and_then(|ty| parser.expect_end().map(|()| ty))
}

pub fn parse_attribute(text: &str) -> Result<Attribute> {
    let mut parser = Parser::new(text);
    parser.attribute().and_then(|attribute| parser.expect_end().map(|()| attribute))
}

/// Parses each part between `// -----` lines. Positions count from the start of `text`.
pub fn split_input(text: &str) -> Vec<Result<Module>> {
    split_input_with(text, None)
}

pub fn split_input_with(text: &str, syntax: Option<&dyn Syntax>) -> Vec<Result<Module>> {
    let (mut parts, mut start, mut end, mut first_line) = (Vec::new(), 0, 0, 1);
    let mut part = |range: std::ops::Range<usize>, line| {
        let parser = Parser { syntax, ..Parser::new(&text[range]) };
        parser.known_position.set((0, line, 1));
        parts.push(parser.module());
    };
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if line.trim() == "// -----" {
            part(start..end, first_line);
            (start, first_line) = (end + line.len(), index as u32 + 2);
        }
        end += line.len();
    }
    part(start..end, first_line);
    parts
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            text: text.strip_prefix('\u{feff}').unwrap_or(text),
            offset: 0,
            known_position: (0, 1, 1).into(),
            depth: 0,
            deepest: 0,
            expansion: 0,
            aliases: FxHashMap::default(),
            location_aliases: Vec::new(),
            resources: FxHashMap::default(),
            known_types: FxHashMap::default(),
            known_dictionaries: FxHashMap::default(),
            names: FxHashMap::default(),
            scopes: vec![Scope::default()],
            values: Values::default(),
            syntax: None,
        }
    }

    fn module(mut self) -> Result<Module> {
        self.read_resources();
        let mut operations = Vec::new();
        while let Some(next) = self.peek() {
            match next {
                b'#' | b'!' => self.alias_definition()?,
                b'{' if self.rest().starts_with("{-#") => match self.rest().find("#-}") {
                    Some(length) => self.offset += length + 3,
                    None => return self.fail("`{-#` is never closed by `#-}`"),
                },
                _ => operations.push(self.operation()?),
            }
        }
        let mut module = match &operations[..] {
            [only] if only.is(MODULE) => {
                Module { root: operations.remove(0), ..Module::new(Vec::new(), self.values) }
            }
            _ => Module::new(operations, self.values),
        };
        module.location_aliases = self.location_aliases;
        Ok(module)
    }

    /// Resource blobs stand at the end of the file, after the constants that name them.
    fn read_resources(&mut self) {
        // `contains` is vectorised, and `rfind` is not.
        if !self.text.contains("{-#") {
            return;
        }
        let Some(start) = self.text.rfind("\n{-#") else { return };
        for entry in self.text[start..].split([',', '{', '}']) {
            if let Some((name, blob)) = entry.rsplit_once(':') {
                self.resources.insert(name.trim().trim_matches('"'), blob.trim().trim_matches('"'));
            }
        }
    }

    fn alias_definition(&mut self) -> Result<()> {
        let start = self.offset;
        let name = self.prefixed_name()?;
        self.expect("=")?;
        if let Some(location) = self.location()? {
            self.location_aliases.push((name.into(), location));
            return Ok(());
        }
        let expanded_before = self.expansion;
        self.deepest = 0;
        let value = self.attribute()?;
        let expanded_size = self.offset - start + self.expansion - expanded_before;
        match self.aliases.insert(name, Alias { value, expanded_size, depth: self.deepest }) {
            Some(_) => self.fail_at(start, format!("the alias {name} is defined twice")),
            None => Ok(()),
        }
    }

    /// The value of an alias, charged against the limits on size and depth.
    fn alias(&mut self, name: &str) -> Result<Option<Attribute>> {
        let Some(alias) = self.aliases.get(name) else { return Ok(None) };
        self.expansion += alias.expanded_size;
        self.deepest = self.deepest.max(self.depth + alias.depth);
        if self.deepest > MAX_DEPTH {
            return self.fail(format!("aliases nest deeper than the limit of {MAX_DEPTH}"));
        }
        if self.expansion > (self.text.len() + (1 << 16)) * MAX_EXPANSION_PER_BYTE {
            let limit = MAX_EXPANSION_PER_BYTE;
            return self.fail(format!("aliases expand to over {limit} times the size of the file"));
        }
        Ok(Some(alias.value.clone()))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return self.fail(format!("this nests deeper than the limit of {MAX_DEPTH}"));
        }
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn intern(&mut self, name: &'a str) -> Name {
        self.names.entry(name).or_insert_with(|| name.into()).clone()
    }
}
