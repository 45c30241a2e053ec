//! The specs, each read only when something needs it.

use super::files::{self, Listed, MAX_BASES, SpecFile, TYPE_TABLE};
use super::load::{Part, build};
use super::spec::rewriting;
use super::type_table::Types;
use super::{Model, dialect};
use anyhow::{Context, Result};
use formula::{names_in, paths_in};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use text::{Data, Diagnostic, Diagnostics, Node, Sources, Span, suggestion};

/// Something that one spec defines.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// With its dialect.
    Op(String),
    Primitive(String),
    /// The spec of this name, with its `[llk]` table if it has one.
    Tiles(String),
    /// What `llk::name` calls.
    TileFormula(String),
}

/// The mistakes in the specs that were needed, as they are shown.
#[derive(Debug)]
pub struct Mistakes(pub Vec<String>);

impl std::fmt::Display for Mistakes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.len() {
            1 => f.write_str("the specs have 1 mistake"),
            count => write!(f, "the specs have {count} mistakes"),
        }
    }
}

impl std::error::Error for Mistakes {}

pub struct Shelf {
    root: PathBuf,
    sources: Sources,
    diagnostics: Diagnostics,
    types: Option<Node>,
    /// By name, which for a base starts with `_`. More than one file is a mistake.
    listed: BTreeMap<String, Vec<Listed>>,
    /// The text of each file that a search has looked into.
    searched: BTreeMap<String, String>,
    bases: BTreeMap<String, Option<Node>>,
    parsed: BTreeMap<String, Option<Node>>,
    asked: BTreeSet<Need>,
    taken: BTreeSet<String>,
    tiled: BTreeSet<String>,
    has_unmet_need: bool,
}

impl Shelf {
    pub fn open(root: &Path) -> Result<Self> {
        let (mut sources, diagnostics) = (Sources::default(), Diagnostics::default());
        let file = sources.read(&root.join(TYPE_TABLE), TYPE_TABLE)?;
        let types = Node::parse(&sources, file, &diagnostics);
        let mut listed: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for file in files::list(root)? {
            listed.entry(file.name.clone()).or_default().push(file);
        }
        let (searched, bases, parsed, asked, taken, tiled) = Default::default();
        Ok(Self {
            root: root.to_owned(),
            sources,
            diagnostics,
            types,
            listed,
            searched,
            bases,
            parsed,
            asked,
            taken,
            tiled,
            has_unmet_need: false,
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.listed.keys().filter(|name| !name.starts_with('_'))
    }

    /// From the workspace's root.
    pub fn path_of(&self, name: &str) -> Result<&str> {
        let files = self.listed.get(name).filter(|_| !name.starts_with('_'));
        files.map(|files| files[0].path.as_str()).with_context(|| {
            let hint = suggestion(name, self.names()).map(|hint| format!("; {hint}"));
            format!("there is no spec `{name}`{}", hint.unwrap_or_default())
        })
    }

    /// Takes the specs that meet `needs`, and those that they call. Tells whether any is new.
    pub fn take(&mut self, needs: impl IntoIterator<Item = Need>) -> Result<bool> {
        let before = self.taken.len() + self.tiled.len();
        let mut pending: Vec<_> = needs.into_iter().collect();
        while let Some(need) = pending.pop() {
            if !self.asked.insert(need.clone()) {
                continue;
            }
            let Some(name) = self.find(&need)? else {
                // What is missing may be in a file that does not parse.
                let broken = self.parsed.iter().filter(|(_, node)| node.is_none());
                self.taken.extend(broken.map(|(name, _)| name.clone()));
                self.has_unmet_need = true;
                continue;
            };
            let node = self.parsed[&name].as_ref();
            if self.taken.insert(name.clone()) {
                pending.extend(node.into_iter().flat_map(|node| op_needs(&name, node)));
                // Its traits are a dialect's, whose patterns may name any op.
                if node.is_some_and(|it| rewriting(it).next().is_some())
                    && !dialect::folders(&self.root).is_empty()
                {
                    pending.extend(self.names().map(|name| Need::Tiles(name.clone())));
                }
            }
            let is_tiled = matches!(need, Need::Tiles(_) | Need::TileFormula(_));
            if is_tiled && self.tiled.insert(name) {
                pending.extend(node.into_iter().flat_map(tile_needs));
            }
        }
        Ok(self.taken.len() + self.tiled.len() > before)
    }

    /// Mistakes that something else has found in the specs taken so far.
    pub fn render(&self, found: impl Iterator<Item = Diagnostic>) -> Vec<String> {
        let diagnostics = Diagnostics::default();
        found.for_each(|it| _ = diagnostics.report::<()>(it));
        self.mistakes(&diagnostics)
    }

    /// The specs that may have one of these keys, in their own files or through a base.
    pub fn with_keys(&mut self, keys: &[&str]) -> Vec<Need> {
        let names: Vec<_> = self.listed.keys().cloned().collect();
        let mut having = Vec::from_iter(
            names.iter().filter(|name| keys.iter().any(|key| self.text(name).contains(key))),
        );
        if having.iter().any(|name| name.starts_with('_')) {
            having = names.iter().filter(|name| !name.starts_with('_')).collect();
        }
        having.into_iter().map(|name| Need::Tiles(name.clone())).collect()
    }

    /// The model of the specs taken so far. Only `subject` has its cases run.
    pub fn model(&mut self, subject: Option<&str>) -> Result<Model> {
        let (taken, diagnostics) = (self.taken.clone(), std::mem::take(&mut self.diagnostics));
        let model = self.build(&taken, subject, &diagnostics);
        self.diagnostics = diagnostics;
        let model = model?;
        if self.mistakes(&self.diagnostics).is_empty() {
            return Ok(model);
        }
        // Only all the names together tell which one was meant.
        if self.has_unmet_need && self.taken.iter().all(|name| self.parsed[name].is_some()) {
            let (all, anew) = (self.names().cloned().collect::<BTreeSet<_>>(), <_>::default());
            all.iter().try_for_each(|name| self.parse(name))?;
            self.build(&all, subject, &anew)?;
            let mistakes = self.mistakes(&anew);
            if !mistakes.is_empty() {
                return Err(Mistakes(mistakes).into());
            }
        }
        Err(Mistakes(self.mistakes(&self.diagnostics)).into())
    }

    fn build(
        &mut self,
        names: &BTreeSet<String>,
        subject: Option<&str>,
        found: &Diagnostics,
    ) -> Result<Model> {
        let types = self.types.as_ref().and_then(|node| Types::read(node, found));
        let files = names.iter().filter(|_| types.is_some()).map(|name| SpecFile {
            name: name.clone(),
            path: self.listed[name][0].path.clone(),
            node: self.parsed[name].clone(),
        });
        let unread = &Vec::from_iter(self.names().filter(|it| !names.contains(*it)).cloned());
        let (files, part) =
            (files.collect::<Vec<_>>(), Part { subject, tiled: &self.tiled, unread });
        let mut model = build(&self.root, types.unwrap_or_default(), &files, Some(part), found);
        if model
            .specs
            .iter()
            .any(|spec| spec.rewrites && subject.is_none_or(|name| name == spec.name))
        {
            (model.dialects, _) =
                dialect::load(&self.root, (&model, &files), &mut self.sources, found)?;
        }
        Ok(model)
    }

    /// Leaves out those of a spec that a search parsed and then passed over.
    fn mistakes(&self, found: &Diagnostics) -> Vec<String> {
        found.render(&self.sources, |file| {
            let path = &self.sources.get(file).path;
            let is_passed_over = |name: &String| {
                !self.taken.contains(name) && self.listed[name].iter().any(|it| it.path == *path)
            };
            !self.names().any(is_passed_over)
        })
    }

    /// Looks at the file of the same name, and then at those that hold the word.
    fn find(&mut self, need: &Need) -> Result<Option<String>> {
        let (word, is_file_name) = match need {
            Need::Tiles(name) => (name.as_str(), true),
            Need::Op(op) => {
                op.split_once('.').map_or((op.as_str(), true), |(of, name)| (name, of == "ttir"))
            }
            Need::Primitive(name) | Need::TileFormula(name) => (name.as_str(), false),
        };
        if self.listed.contains_key(word) && !word.starts_with('_') {
            self.parse(word)?;
            if is_file_name || self.parsed[word].as_ref().is_none_or(|it| meets(word, it, need)) {
                return Ok(Some(word.to_owned()));
            }
        }
        if is_file_name {
            return Ok(None);
        }
        // A TTNN-only spec, which always owns its op, is named so if TTIR has an op of that name.
        let prefixed = format!("ttnn_{word}");
        if self.listed.contains_key(&prefixed) {
            self.parse(&prefixed)?;
            if self.parsed[&prefixed].as_ref().is_some_and(|it| meets(&prefixed, it, need)) {
                return Ok(Some(prefixed));
            }
        }
        let key = match need {
            Need::Primitive(_) => "implements",
            Need::TileFormula(_) => "llk",
            _ => "ttnn",
        };
        let (bases, names): (Vec<_>, Vec<_>) =
            self.listed.keys().cloned().partition(|name| name.starts_with('_'));
        let mentions = |text: &str| text.contains(word) && text.contains(key);
        let may_be_inherited = bases.iter().any(|base| mentions(self.text(base)));
        for name in names {
            if !may_be_inherited && !mentions(self.text(&name)) {
                continue;
            }
            self.parse(&name)?;
            if self.parsed[&name].as_ref().is_some_and(|node| meets(&name, node, need)) {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// Empty for a file that cannot be read, which parsing it will report.
    fn text(&mut self, name: &str) -> &str {
        self.searched.entry(name.to_owned()).or_insert_with(|| {
            let (mut scratch, listed) = (Sources::default(), &self.listed[name][0]);
            let file = scratch.read(&listed.file, &listed.path);
            file.map(|file| scratch.get(file).text.clone()).unwrap_or_default()
        })
    }

    fn parse(&mut self, name: &str) -> Result<()> {
        if self.parsed.contains_key(name) {
            return Ok(());
        }
        let node = self.read(name)?;
        let mut extending = node.clone().map(|node| node.only("extends"));
        for _ in 0..MAX_BASES {
            let Some(base) = extending.as_ref().and_then(|it| it.get("extends")?.as_text()) else {
                break;
            };
            let base = base.value.clone();
            if !self.bases.contains_key(&base) {
                self.read_base(&base)?;
            }
            extending = self.bases.get(&base).and_then(|it| Some(it.as_ref()?.only("extends")));
        }
        let node = node.and_then(|node| files::extended(node, &self.bases, 0, &self.diagnostics));
        self.parsed.insert(name.to_owned(), node);
        Ok(())
    }

    /// If there is no such base, reads them all, for the suggestion.
    fn read_base(&mut self, base: &str) -> Result<()> {
        let is_known = self.listed.contains_key(&format!("_{base}"));
        let bases = self.listed.keys().filter_map(|name| name.strip_prefix('_'));
        let wanted: Vec<_> =
            bases.filter(|name| !is_known || *name == base).map(str::to_owned).collect();
        for base in wanted {
            let node = self.read(&format!("_{base}"))?;
            self.bases.insert(base, node);
        }
        Ok(())
    }

    fn read(&mut self, name: &str) -> Result<Option<Node>> {
        let files = self.listed[name].iter().map(|it| self.sources.read(&it.file, &it.path));
        let files = files.collect::<Result<Vec<_>>>()?;
        let start = |at: usize| Span::new(files[at], 0..0);
        Ok(match super::op_name_fault(name.strip_prefix('_').unwrap_or(name)) {
            Some(fault) => self.diagnostics.fail(start(0), fault),
            None if files.len() > 1 => {
                let clash = Diagnostic::new(start(1), format!("two files define `{name}`"));
                self.diagnostics.report(clash.related(start(0), "the other"))
            }
            None => Node::parse(&self.sources, files[0], &self.diagnostics),
        })
    }
}

fn text_at<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    Some(&node.get(key)?.as_text()?.value)
}

/// The keys of a table, or else the strings of a list.
fn names_at<'a>(node: &'a Node, key: &str) -> Vec<&'a str> {
    let texts: Vec<_> = match node.get(key) {
        Some(Node { data: Data::Table(entries), .. }) => entries.iter().map(|it| &it.0).collect(),
        other => other.into_iter().flat_map(Node::one_or_many).filter_map(Node::as_text).collect(),
    };
    texts.into_iter().map(|text| text.value.as_str()).collect()
}

fn entries_at<'a>(node: &'a Node, key: &str) -> &'a [Node] {
    node.get(key).map_or(&[], Node::one_or_many)
}

/// The device op that a spec defines.
fn device_op<'a>(name: &'a str, spec: &'a Node) -> Option<&'a str> {
    let ttnn = spec.get("ttnn").filter(|ttnn| ttnn.get("header").is_some())?;
    text_at(ttnn, "op").or_else(|| text_at(ttnn, "function").unwrap_or(name).rsplit('.').next())
}

fn meets(name: &str, spec: &Node, need: &Need) -> bool {
    match need {
        Need::Tiles(wanted) => name == wanted,
        Need::Op(op) => {
            device_op(name, spec).is_some_and(|it| op.strip_prefix("ttnn.") == Some(it))
        }
        Need::Primitive(wanted) => names_at(spec, "implements").contains(&wanted.as_str()),
        Need::TileFormula(wanted) => spec.get("llk").is_some_and(|llk| {
            let parts = entries_at(llk, "parts").iter().filter_map(|part| text_at(part, "tile"));
            let own = text_at(llk, "tile").unwrap_or(name);
            parts.chain([own]).chain(names_at(llk, "functions")).any(|it| it == wanted)
        }),
    }
}

/// The ops that a spec calls, and the owner of its device op.
fn op_needs(name: &str, spec: &Node) -> Vec<Need> {
    let mut needs = Vec::from_iter(device_op(name, spec).map(|op| Need::Op(format!("ttnn.{op}"))));
    let mut add = |node: &Node, only_calls: bool| {
        node.each_text(&mut |text| {
            let paths = paths_in(&text.value);
            let ops = paths.filter(|it| matches!(it.0, "ttir" | "ttnn") && (it.2 || !only_calls));
            needs.extend(ops.map(|(dialect, name, _)| Need::Op(format!("{dialect}.{name}"))));
        });
    };
    // Elsewhere a path may be a name of C++.
    add(spec, true);
    rewriting(spec).for_each(|node| add(node, false));
    // The tests of these cases have StableHLO's constants, and those of a fold may need one.
    let has_cases = entries_at(spec, "stablehlo").iter().any(|entry| entry.get("cases").is_some())
        || rewriting(spec).any(|it| it.fingerprint().contains("splat("));
    needs.extend(has_cases.then(|| Need::Primitive("constant".to_owned())));
    needs
}

fn tile_needs(spec: &Node) -> Vec<Need> {
    let Some(llk) = spec.get("llk") else { return Vec::new() };
    let steps = text_at(llk, "steps").map(names_in).unwrap_or_default();
    let operands = entries_at(spec, "operands").iter();
    let operands: Vec<_> =
        operands.filter_map(|it| text_at(it, "name").or(Some(&it.as_text()?.value))).collect();
    let called =
        steps.into_iter().filter(|word| !operands.contains(word)).chain(text_at(llk, "before"));
    let mut needs: Vec<_> = called.map(|name| Need::Tiles(name.to_owned())).collect();
    llk.each_text(&mut |text| {
        let calls = paths_in(&text.value).filter(|it| it.0 == "llk" && it.2);
        needs.extend(calls.map(|(_, name, _)| Need::TileFormula(name.to_owned())));
    });
    needs
}
