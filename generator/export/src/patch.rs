//! What one op, or one dialect, wants a tree to hold.

use crate::cpp_edit::Excerpt;
use std::collections::BTreeSet;

/// The place of the pieces that stand in for code of the tree's own.
pub(super) const ADOPTED: &str = "adopted";

pub struct Patch {
    pub(super) owner: String,
    pub(super) edits: Vec<Edit>,
    /// Places, and words that their files must not have yet.
    pub(super) claims: Vec<(String, String)>,
    pub(super) notes: Vec<String>,
    /// Said after a claim that fails.
    pub(super) advice: Option<String>,
    /// Not to be made. What the owner has in their files stays.
    pub(super) kept: Vec<Edit>,
    /// The other owners without whose code its own does not build.
    pub(super) needs: BTreeSet<String>,
    /// The path and the first text of each file that is its user's to write.
    pub(super) seeds: Vec<(String, String)>,
}

pub(super) struct Edit {
    pub action: Action,
    /// Empty for a whole file.
    pub place: String,
    /// In place of the file that the place names.
    pub file: Option<String>,
    /// For a whole file, its path.
    pub name: String,
    pub text: String,
    /// The lines that it takes the place of.
    pub replaces: Option<Excerpt>,
    /// For the record of its piece.
    pub facts: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    Insert,
    Ensure,
    Create,
    Link,
    Replace,
    /// As `Replace`, for a part of a list, which a formatter must leave alone.
    ReplaceItem,
}

impl Edit {
    fn is_for(&self, old: &Excerpt) -> bool {
        self.replaces.as_ref().is_some_and(|it| (&it.path, it.line) == (&old.path, old.line))
    }

    fn take_place_of(&mut self, old: &Excerpt) {
        (self.file, self.replaces) = (Some(old.path.clone()), Some(old.clone()));
    }
}

impl Patch {
    pub fn new(owner: &str) -> Self {
        let (edits, claims, notes, advice, kept, needs, seeds) = Default::default();
        Self { owner: owner.to_owned(), edits, claims, notes, advice, kept, needs, seeds }
    }

    pub fn append(&mut self, other: Self) {
        self.edits.extend(other.edits);
        self.claims.extend(other.claims);
        self.notes.extend(other.notes);
        self.advice = self.advice.take().or(other.advice);
        self.needs.extend(other.needs);
        self.seeds.extend(other.seeds);
    }

    /// Leaves what an earlier form of `other` wrote as it is.
    pub fn keep(&mut self, other: Self) {
        self.kept.extend(other.edits);
        self.needs.extend(other.needs);
    }

    fn add(&mut self, action: Action, place: &str, name: &str, mut text: String) {
        if action != Action::Link && !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        let (place, name) = (place.to_owned(), name.to_owned());
        let (file, replaces, facts) = Default::default();
        self.edits.push(Edit { action, place, file, name, text, replaces, facts });
    }

    /// Whole lines. Owners that give the same place and name share the piece. The text must
    /// mention the name, in any case: that tells an edited piece from a stranger in its place.
    pub fn insert(&mut self, place: &str, name: &str, text: impl Into<String>) {
        self.add(Action::Insert, place, name, text.into());
    }

    /// As `insert`, for a place that many files have.
    pub fn insert_into(&mut self, file: &str, place: &str, name: &str, text: impl Into<String>) {
        self.insert(place, name, text);
        self.edits.last_mut().into_iter().for_each(|edit| edit.file = Some(file.to_owned()));
    }

    /// As `insert`, unless the file has the words `sought` of its own.
    pub fn ensure(&mut self, place: &str, sought: &str, text: impl Into<String>) {
        self.add(Action::Ensure, place, sought, text.into());
    }

    /// Has the file of `place` include `header`, unless it does.
    pub fn include(&mut self, place: &str, header: &str) {
        self.ensure(place, header, format!("#include \"{header}\""));
    }

    pub fn create(&mut self, path: &str, text: impl Into<String>) {
        self.add(Action::Create, "", path, text.into());
    }

    /// Starts a file that no later export touches.
    pub fn seed(&mut self, path: &str, text: impl Into<String>) {
        self.seeds.push((path.to_owned(), text.into()));
    }

    /// This owner's item among those from which a `replace` place is composed.
    pub fn link(&mut self, place: &str, item: impl Into<String>) {
        self.add(Action::Link, place, "", item.into());
    }

    /// Puts `text` in the place of the tree's own lines, which come back if the piece is removed.
    /// The first word of the name must be in the text.
    pub(super) fn replace(&mut self, action: Action, name: &str, old: &Excerpt, text: String) {
        self.add(action, ADOPTED, name, text);
        self.edits.last_mut().into_iter().for_each(|edit| edit.take_place_of(old));
    }

    /// What the patch makes of `old` so far.
    pub(super) fn text_for<'t>(&'t self, old: &'t Excerpt) -> &'t str {
        self.edits.iter().find(|it| it.is_for(old)).map_or(&old.text, |it| &it.text)
    }

    /// As `replace`, but it leaves alone what has not changed, and may change a replacement again.
    pub(super) fn amend(&mut self, name: &str, old: &Excerpt, text: String) {
        match self.edits.iter_mut().find(|it| it.is_for(old)) {
            Some(edit) => edit.text = text,
            None if text != old.text => self.replace(Action::Replace, name, old, text),
            None => {}
        }
    }

    /// Takes `old` out of `file`. A piece needs a line, so it keeps the one after.
    pub(super) fn delete(&mut self, name: &str, old: &Excerpt, file: &str) {
        let mut old = old.with_comments(file);
        let next = file.split_inclusive('\n').nth(old.line + old.text.lines().count());
        old.text += next.unwrap_or_default();
        self.replace(Action::ReplaceItem, name, &old, next.unwrap_or("\n").to_owned());
    }

    /// What is to be inserted at `place`.
    pub(super) fn text_at(&self, place: &str) -> String {
        self.edits.iter().filter(|it| it.place == place).map(|it| &*it.text).collect()
    }

    /// Gives back what was to be inserted at `place`.
    pub(super) fn withdraw(&mut self, place: &str) -> String {
        self.claims.retain(|it| it.0 != place);
        self.edits.extract_if(.., |it| it.place == place).map(|it| it.text).collect()
    }

    /// What was to be inserted at `place` replaces `old` instead.
    pub(super) fn redirect(&mut self, place: &str, old: &Excerpt) {
        for edit in self.edits.iter_mut().filter(|it| it.place == place) {
            (edit.action, edit.place) = (Action::Replace, ADOPTED.to_owned());
            edit.name = format!("{} {place}", edit.name);
            let is_banner = |line: &&str| line.is_empty() || line.starts_with("//");
            let code = ir::join(edit.text.lines().skip_while(is_banner), "\n");
            edit.text = format!("{}\n", code.trim_end());
            edit.take_place_of(old);
        }
    }

    /// Refuses the export if the file of the place has these words from anyone else.
    pub fn claim(&mut self, place: &str, words: impl Into<String>) {
        self.claims.push((place.to_owned(), words.into()));
    }

    pub fn if_refused(&mut self, advice: String) {
        self.advice.get_or_insert(advice);
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }
}

/// The lines that open each of Tenstorrent's files, behind this mark of a comment.
pub fn license(mark: &str) -> String {
    format!(
        "{mark} SPDX-FileCopyrightText: (c) 2026 Tenstorrent AI ULC\n{mark}\n\
         {mark} SPDX-License-Identifier: Apache-2.0\n"
    )
}
