//! One file of the tree, with each line marked as its own or as part of an exported piece.

use super::patch::ADOPTED;
use super::places::{Place, Spot, sort_key};
use super::record::{self, Piece};
use anyhow::Result;
use similar::{Algorithm, DiffOp, DiffTag};
use std::ops::Range;

#[derive(Clone)]
pub struct Document {
    pub on_disk: Option<String>,
    lines: Vec<Line>,
    /// One that has no owner is no longer in the file.
    pub pieces: Vec<Piece>,
    pub has_crlf: bool,
}

#[derive(Clone)]
struct Line {
    /// With its line end.
    text: String,
    piece: Option<usize>,
}

impl Line {
    fn bare(&self) -> &str {
        self.text.trim_end_matches(['\r', '\n'])
    }
}

fn joined<'a>(lines: impl Iterator<Item = &'a Line>) -> String {
    lines.flat_map(|line| [line.bare(), "\n"]).collect()
}

impl Document {
    pub fn new(on_disk: Option<String>) -> Self {
        let lines = on_disk.iter().flat_map(|text| text.split_inclusive('\n'));
        let lines: Vec<_> = lines.map(|text| Line { text: text.to_owned(), piece: None }).collect();
        let has_crlf =
            2 * lines.iter().filter(|it| it.text.ends_with("\r\n")).count() > lines.len();
        Self { on_disk, lines, pieces: Vec::new(), has_crlf }
    }

    /// Finds the recorded pieces again. Those that are gone, as after `git restore`, are forgotten.
    pub fn recorded(on_disk: Option<String>, file: record::File) -> Self {
        let mut document = Self::new(on_disk);
        let then: Vec<_> = file.text.lines().collect();
        let now: Vec<_> = document.lines.iter().map(Line::bare).collect();
        let diff = similar::capture_diff_slices(Algorithm::Patience, &then, &now);
        let mut edited = Vec::new();
        for (piece, lines) in file.pieces {
            let moved = followed(&diff, &lines);
            match document.find(&piece.text, moved.start) {
                _ if piece.place.is_empty() && document.on_disk.is_none() => {}
                _ if piece.place.is_empty() => _ = document.mark(piece, 0..document.lines.len()),
                Some(lines) => _ = document.mark(piece, lines),
                None => edited.push((piece, moved)),
            }
        }
        for (piece, lines) in edited {
            let start = lines.clone().find(|&at| document.lines[at].piece.is_none());
            let start = start.unwrap_or(lines.end);
            let end = (start..lines.end).find(|&at| document.lines[at].piece.is_some());
            let lines = start..end.unwrap_or(lines.end);
            let text = joined(document.lines[lines.clone()].iter());
            if is_descendant(&text, &piece) {
                document.mark(piece, lines);
            }
        }
        document
    }

    /// The lines of no piece that are exactly `text`, nearest to line `near`.
    pub fn find(&self, text: &str, near: usize) -> Option<Range<usize>> {
        let sought: Vec<_> = text.lines().collect();
        let is_same =
            |(line, sought): (&Line, &&str)| line.piece.is_none() && line.bare() == *sought;
        let windows = self.lines.windows(sought.len().max(1)).enumerate();
        let starts = windows.filter(|(_, lines)| lines.iter().zip(&sought).all(is_same));
        let start = starts.map(|(start, _)| start).min_by_key(|start| start.abs_diff(near))?;
        Some(start..start + sought.len())
    }

    pub fn mark(&mut self, piece: Piece, lines: Range<usize>) -> usize {
        let index = self.pieces.len();
        self.lines[lines].iter_mut().for_each(|line| line.piece = Some(index));
        self.pieces.push(piece);
        index
    }

    pub fn piece(&self, place: &str, name: &str) -> Option<usize> {
        let is_it = |it: &Piece| it.place == place && it.name == name && !it.owners.is_empty();
        self.pieces.iter().position(is_it)
    }

    pub fn has_piece_of(&self, owner: &str) -> bool {
        self.pieces.iter().any(|piece| piece.is_of(owner))
    }

    pub fn lines_of(&self, piece: usize) -> Range<usize> {
        let is_in = |line: &Line| line.piece == Some(piece);
        let start = self.lines.iter().position(is_in).unwrap_or(0);
        start..start + self.lines[start..].iter().take_while(|line| is_in(line)).count()
    }

    pub fn text_of(&self, lines: Range<usize>) -> String {
        joined(self.lines[lines].iter())
    }

    pub fn all_lines(&self) -> Range<usize> {
        0..self.lines.len()
    }

    /// Each line, or an empty one for a line of a piece that `hides`.
    pub fn lines_without(&self, hides: impl Fn(&Piece) -> bool) -> impl Iterator<Item = &str> {
        self.lines.iter().map(move |line| match line.piece {
            Some(piece) if hides(&self.pieces[piece]) => "",
            _ => line.bare(),
        })
    }

    /// The lines that new `text` takes the place of: none, unless the place is one to replace.
    pub fn site(&self, place: &Place, text: &str) -> Result<Range<usize>> {
        let is_own = |line: &Line| {
            line.piece.is_none_or(|it| self.pieces.get(it).is_some_and(Piece::is_deletion))
        };
        let own = self.lines.iter().enumerate().filter(|(_, line)| is_own(line));
        let own: Vec<_> = own.map(|(at, line)| (at + 1, line.bare())).collect();
        // The pieces that stand between two of the file's own lines come before the new one.
        let before = |line: usize| own.get(line).map_or(self.lines.len(), |(number, _)| number - 1);
        let at = match place.find(&own)? {
            Spot::Replace(lines) => return Ok(before(lines.start)..before(lines.end - 1) + 1),
            Spot::Before(line) => before(line),
            Spot::After(line) => before(line + 1),
            Spot::End => self.lines.len(),
            Spot::Among(lines) => {
                let start = lines.start.checked_sub(1).map_or(0, |line| before(line) + 1);
                let is_boundary = |at: usize| {
                    let piece = self.lines[at].piece;
                    piece.is_none() || self.lines.get(at + 1).is_none_or(|it| it.piece != piece)
                };
                let is_less = |at: &usize| sort_key(self.lines[*at].bare()) < sort_key(text);
                let mut lesser = (start..before(lines.end)).filter(is_less);
                lesser.rfind(|&at| is_boundary(at)).map_or(start, |at| at + 1)
            }
        };
        Ok(at..at)
    }

    /// That of the file's own line that follows the place.
    pub fn indent_at(&self, place: &Place) -> String {
        let after = self.site(place, "").map_or(&[][..], |site| &self.lines[site.end..]);
        let line = after.first().map_or("", Line::bare);
        line[..line.len() - line.trim_start().len()].to_owned()
    }

    pub fn splice(&mut self, lines: Range<usize>, text: &str, piece: Option<usize>) {
        let end = if self.has_crlf { "\r\n" } else { "\n" };
        if let Some(last) =
            self.lines[..lines.start].last_mut().filter(|it| !it.text.ends_with('\n'))
        {
            last.text.push_str(end);
        }
        self.lines.splice(lines, text.lines().map(|it| Line { text: format!("{it}{end}"), piece }));
    }

    fn is_created(&self) -> bool {
        self.pieces.iter().any(|piece| piece.place.is_empty())
    }

    pub fn original(&self) -> Option<String> {
        let mut text = String::new();
        for lines in self.lines.chunk_by(|a, b| a.piece == b.piece) {
            match lines[0].piece {
                Some(piece) => text.push_str(&self.pieces[piece].replaced),
                None => text.push_str(&joined(lines.iter())),
            }
        }
        (self.on_disk.is_some() && !self.is_created()).then_some(text)
    }

    /// `None` if there is to be no such file.
    pub fn text(&self) -> Option<String> {
        let exists = match self.is_created() {
            true => self.pieces.iter().any(|piece| !piece.owners.is_empty()),
            false => self.on_disk.is_some(),
        };
        exists.then(|| self.lines.iter().map(|line| line.text.as_str()).collect())
    }

    pub fn record(&self) -> Option<record::File> {
        let kept = self.pieces.iter().enumerate().filter(|(_, piece)| !piece.owners.is_empty());
        let pieces: Vec<_> = kept.map(|(at, piece)| (piece.clone(), self.lines_of(at))).collect();
        (!pieces.is_empty()).then(|| record::File { text: joined(self.lines.iter()), pieces })
    }
}

/// What has become of `lines`. Lines added at either edge are not theirs.
fn followed(diff: &[DiffOp], lines: &Range<usize>) -> Range<usize> {
    let parts = diff.iter().map(DiffOp::as_tag_tuple).filter_map(|(tag, old, new)| {
        let (start, end) = (old.start.max(lines.start), old.end.min(lines.end));
        let is_in_step = tag == DiffTag::Equal || old.len() == new.len();
        let in_step = || new.start + start - old.start..new.start + end - old.start;
        (start < end).then(|| if is_in_step { in_step() } else { new.clone() })
    });
    parts.reduce(|all, part| all.start..part.end).unwrap_or_default()
}

/// Whether `text` is the piece after some edits, and not other code that now stands in its place.
fn is_descendant(text: &str, piece: &Piece) -> bool {
    let plain = |text: &str| text.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
    if piece.place == ADOPTED {
        let name = piece.name.split(' ').next().unwrap_or_default();
        return text != piece.replaced && text.contains(name);
    }
    let text = plain(text);
    match piece.replaced.is_empty() {
        true => text.contains(&plain(&piece.name)) && !text.is_empty(),
        false => piece.owners.iter().any(|(owner, _)| text.contains(&plain(owner))),
    }
}
