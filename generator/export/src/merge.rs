//! Works out what the tree's files become, or every reason why they cannot.

use super::document::Document;
use super::format::Formatter;
use super::patch::{Action, Edit};
use super::places::{Place, line_of};
use super::record::Piece;
use super::{Patch, Tree};
use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::ops::Range;

pub struct Merge<'a> {
    tree: &'a Tree<'a>,
    documents: BTreeMap<String, Document>,
    faults: Vec<String>,
}

/// An edit on its way into a file.
pub struct Wanted<'a> {
    owner: &'a str,
    pub edit: &'a Edit,
    /// `None` for a whole file, or in place of the tree's own lines.
    pub place: Option<&'a Place>,
    /// Formatted, in the end.
    pub text: String,
}

impl Wanted<'_> {
    pub fn piece_in(&self, document: &Document) -> Option<usize> {
        document.piece(&self.edit.place, &self.edit.name)
    }

    /// The lines that a new piece takes the place of.
    pub fn site(&self, document: &Document) -> Result<Range<usize>> {
        match (&self.edit.replaces, self.place) {
            (Some(old), _) => document.find(&old.text, old.line).with_context(|| {
                format!("{}: another exported op has changed these lines", old.place())
            }),
            (_, Some(place)) => document.site(place, &self.text),
            _ => Ok(document.all_lines()),
        }
    }

    pub fn is_whole_file(&self) -> bool {
        self.edit.action == Action::Create
    }

    fn new_piece(&self) -> Piece {
        Piece {
            place: self.edit.place.clone(),
            name: self.edit.name.clone(),
            text: self.text.clone(),
            owners: vec![(self.owner.to_owned(), String::new())],
            ..Piece::default()
        }
    }

    fn is(&self, piece: &Piece) -> bool {
        (&self.edit.place, &self.edit.name) == (&piece.place, &piece.name)
    }
}

type ByFile<'a> = BTreeMap<String, Vec<Wanted<'a>>>;

impl<'a> Merge<'a> {
    pub fn run(tree: &'a Tree, patches: &'a [Patch]) -> Result<BTreeMap<String, Document>> {
        let mut merge = Self { tree, documents: tree.exported.clone(), faults: Vec::new() };
        let mut wanted = merge.locate(patches)?;
        merge.stop_at_faults()?;
        let formatter = Formatter::of(tree)?;
        wanted.par_iter_mut().try_for_each(|(path, wanted)| {
            formatter.format(path, &merge.documents[path], wanted)
        })?;
        for patch in patches {
            merge.recognise(&patch.owner, &wanted)?;
            merge.check_claims(patch, &wanted)?;
            if !merge.faults.is_empty() {
                merge.faults.extend(patch.advice.clone());
            }
            merge.stop_at_faults()?;
            let paths: Vec<_> = merge.documents.keys().cloned().collect();
            let kept = patch.kept.iter().map(|edit| Ok(tree.target(edit)?.0));
            let kept = kept.collect::<Result<Vec<_>>>()?;
            for path in paths {
                let own = wanted.get(&path).into_iter().flatten();
                let own: Vec<_> = own.filter(|it| it.owner == patch.owner).collect();
                merge.update(&path, &patch.owner, &own, kept.contains(&&path))?;
            }
        }
        for (path, wanted) in &wanted {
            for place in wanted.iter().filter_map(|it| it.place) {
                let excess = place.excess(|| merge.documents[path].text());
                excess.into_iter().for_each(|fault| merge.fault(fault));
            }
        }
        merge.stop_at_faults()?;
        Ok(merge.documents)
    }

    fn fault(&mut self, fault: String) {
        if !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }

    fn stop_at_faults(&self) -> Result<()> {
        ensure!(self.faults.is_empty(), "nothing was written:\n  {}", self.faults.join("\n  "));
        Ok(())
    }

    fn load(&mut self, path: &str) -> Result<&mut Document> {
        if !self.documents.contains_key(path) {
            self.documents.insert(path.to_owned(), self.tree.document(path)?);
        }
        Ok(self.documents.get_mut(path).expect("it was just inserted"))
    }

    /// Sorts the edits by file, and reports each place that cannot be found.
    fn locate(&mut self, patches: &'a [Patch]) -> Result<ByFile<'a>> {
        let (tree, mut by_file) = (self.tree, ByFile::new());
        for patch in patches {
            for edit in &patch.edits {
                let (path, place) = tree.target(edit)?;
                let document = self.load(path)?;
                let indent = place.filter(|it| it.is_item).map(|it| document.indent_at(it));
                let text = indent.unwrap_or_default() + &edit.text;
                let wanted = Wanted { owner: &patch.owner, edit, place, text };
                let is_there = |text: String| super::contains_words(&text, &edit.name);
                if edit.action == Action::Ensure && document.original().is_some_and(is_there) {
                    continue;
                }
                let fault = match place.filter(|_| wanted.piece_in(document).is_none()) {
                    Some(_) if document.on_disk.is_none() => {
                        Some(tree.places.no_file(path, &tree.options.into))
                    }
                    Some(place) => {
                        let fault = document.site(place, "").err();
                        fault.map(|it| it.to_string().replacen(&place.file, path, 1))
                    }
                    None => None,
                };
                fault.into_iter().for_each(|fault| self.fault(fault));
                let others = by_file.entry(path.clone()).or_default();
                let is_twice = |it: &Wanted| it.owner == patch.owner && it.is(&wanted.new_piece());
                match others.iter().find(|it| is_twice(it)) {
                    Some(other) if other.text == wanted.text => {}
                    Some(_) => bail!("{path}: two different pieces are both called {}", edit.name),
                    None => others.push(wanted),
                }
            }
        }
        // A new file ends its lines as the others do.
        let present = self.documents.values().filter(|it| it.on_disk.is_some());
        let votes: isize = present.map(|it| if it.has_crlf { 1 } else { -1 }).sum();
        let absent = self.documents.values_mut().filter(|it| it.on_disk.is_none());
        absent.for_each(|document| document.has_crlf = votes > 0);
        Ok(by_file)
    }

    /// If all that the record lacks is in the tree to the letter, it came from an export too: by
    /// way of `git apply`, or from a colleague's checkout.
    fn recognise(&mut self, owner: &str, wanted: &ByFile) -> Result<()> {
        let mut adopted = BTreeMap::new();
        for (path, wanted) in wanted {
            for wanted in wanted.iter().filter(|it| it.owner == owner) {
                let document = adopted.entry(path.clone());
                let document = document.or_insert_with(|| self.documents[path].clone());
                let is_plain = matches!(wanted.edit.action, Action::Insert | Action::Create);
                if !is_plain || wanted.piece_in(document).is_some() {
                    continue;
                }
                let lines = match wanted.place {
                    Some(place) => {
                        document.find(&wanted.text, document.site(place, &wanted.text)?.start)
                    }
                    None => Some(document.all_lines()).filter(|lines| {
                        document.on_disk.is_some() && document.text_of(lines.clone()) == wanted.text
                    }),
                };
                let Some(lines) = lines else { return Ok(()) };
                document.mark(wanted.new_piece(), lines);
            }
        }
        self.documents.extend(adopted);
        Ok(())
    }

    fn check_claims(&mut self, patch: &Patch, wanted: &ByFile) -> Result<()> {
        let owner = &patch.owner;
        for (place, words) in &patch.claims {
            let path = &self.tree.places.get(place)?.file;
            let own = || wanted.get(path).into_iter().flatten().filter(|it| it.owner == owner);
            let is_own = |piece: &Piece| piece.is_of(owner) || own().any(|it| it.is(piece));
            if let Some(line) = line_of(self.load(path)?.lines_without(is_own), words) {
                self.fault(format!("{path}:{}: {owner} clashes with `{words}`", line + 1));
            }
        }
        for (path, wanted) in wanted {
            let document = &self.documents[path];
            let creates = |it: &Wanted| {
                it.owner == owner && it.is_whole_file() && it.piece_in(document).is_none()
            };
            if document.on_disk.is_some() && wanted.iter().any(creates) && !self.tree.options.force
            {
                self.fault(format!(
                    "{path}: {owner} clashes with this file, which no export wrote"
                ));
            }
        }
        Ok(())
    }

    /// The owner's other pieces go, unless it `keeps` them.
    fn update(&mut self, path: &str, owner: &str, wanted: &[&Wanted], keeps: bool) -> Result<()> {
        let (tree, document) = (self.tree, self.load(path)?);
        let mut texts = Vec::new();
        for (index, piece) in document.pieces.iter_mut().enumerate() {
            if !keeps && piece.is_of(owner) && !wanted.iter().any(|it| it.is(piece)) {
                piece.owners.retain(|(it, _)| it != owner);
                if piece.owners.is_empty() {
                    texts.push((index, piece.replaced.clone()));
                } else if !piece.replaced.is_empty() {
                    texts.push((index, composed(tree, piece)?));
                }
            }
        }
        for wanted in wanted {
            let is_link = wanted.edit.action == Action::Link;
            let index = match wanted.piece_in(document) {
                Some(index) => index,
                None => {
                    let (lines, mut piece) = (wanted.site(document)?, wanted.new_piece());
                    if is_link || wanted.edit.replaces.is_some() {
                        piece.replaced = document.text_of(lines.clone());
                        // The line that a deletion keeps may mark the place of the next piece.
                        if is_link || !piece.is_deletion() {
                            piece.text = piece.replaced.clone();
                        }
                    }
                    document.splice(lines, &piece.text, Some(document.pieces.len()));
                    document.mark(piece, 0..0)
                }
            };
            let piece = &mut document.pieces[index];
            piece.facts = wanted.edit.facts.clone();
            let item = if is_link { wanted.text.clone() } else { String::new() };
            match piece.owners.iter_mut().find(|(it, _)| it == owner) {
                Some(entry) => entry.1 = item,
                None => piece.owners.push((owner.to_owned(), item)),
            }
            texts.push((index, if is_link { composed(tree, piece)? } else { wanted.text.clone() }));
        }
        let mut edited = Vec::new();
        for (index, text) in texts {
            let (lines, piece) = (document.lines_of(index), &document.pieces[index]);
            let (current, is_kept) = (document.text_of(lines.clone()), !piece.owners.is_empty());
            let is_edited = current != piece.text && current != text;
            let merged = match is_edited && !tree.options.force {
                true => diffy::merge(&piece.text, &current, &text).ok().filter(|_| is_kept),
                false => Some(text.clone()),
            };
            let Some(merged) = merged else {
                edited.push(lines.start + 1);
                continue;
            };
            if current != merged {
                document.splice(lines, &merged, is_kept.then_some(index));
            }
            document.pieces[index].text = text;
        }
        for line in edited {
            self.fault(format!(
                "{path}:{line}: the code of {owner} was edited where this export changes it; --force replaces it"
            ));
        }
        Ok(())
    }
}

fn composed(tree: &Tree, piece: &Piece) -> Result<String> {
    let items: Vec<_> = piece.owners.iter().map(|(_, item)| item.as_str()).collect();
    (tree.compose)(&piece.place, &piece.replaced, &items)
}
