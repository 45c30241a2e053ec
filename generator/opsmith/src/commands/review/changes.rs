//! The files that differ from a commit, as rows of a table.

use super::code::highlighted;
use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::Serialize;
use similar::{DiffOp, DiffTag, TextDiff};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// Untracked files count only here: any other may be private.
const OWN_PLACES: [&str; 4] = ["specs", "custom", "generated", "CHECKLIST.md"];
const MAX_FILES: usize = 100;
const MAX_FILE_BYTES: usize = 2 << 20;
const MAX_ROWS: usize = 2000;
const CONTEXT_LINES: usize = 3;

#[derive(Serialize)]
pub struct Changes {
    /// The spec first, changed or not, and then the op's other files.
    files: Vec<File>,
    changed: usize,
    notes: Vec<String>,
}

#[derive(Serialize, Default)]
struct File {
    path: String,
    /// Whether it belongs to the op alone. The others are folded.
    is_own: bool,
    status: &'static str,
    added: usize,
    removed: usize,
    /// Why there are no rows.
    note: &'static str,
    unified: String,
    split: String,
}

/// One side of a row: a line's number and its HTML.
type Side<'a> = Option<(usize, &'a str)>;

fn git(root: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let output = Command::new("git").current_dir(root).args(arguments).output();
    let output = output.context("cannot run git")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

pub fn commit_of(root: &Path, base: &str) -> Result<String> {
    let revision = format!("{base}^{{commit}}");
    let commit = git(root, &["rev-parse", "--verify", "--end-of-options", &revision]);
    let commit = commit.with_context(|| format!("git has no commit `{base}` here"))?;
    Ok(String::from_utf8_lossy(&commit).trim().to_owned())
}

fn changed_paths(root: &Path, commit: &str) -> Result<Vec<String>> {
    let tracked =
        git(root, &["diff", "--name-only", "--no-renames", "--relative", "-z", commit, "--"])?;
    let others = ["ls-files", "--others", "--exclude-standard", "-z", "--"];
    let listed = [tracked, git(root, &[&others[..], &OWN_PLACES].concat())?].concat();
    Ok(String::from_utf8_lossy(&listed).split_terminator('\0').map(str::to_owned).collect())
}

pub fn since(root: &Path, base: &str, name: &str, spec: &str) -> Changes {
    let mut notes = Vec::new();
    let found = commit_of(root, base).and_then(|it| Ok((changed_paths(root, &it)?, Some(it))));
    let (mut paths, commit) = found.unwrap_or_else(|error| {
        notes.push(format!("There is no diff, since {error}."));
        Default::default()
    });
    let changed = paths.len();
    if changed == 0 && commit.is_some() {
        notes.push(format!("Nothing differs from {base}. --base names an earlier commit."));
    }
    paths.push(spec.to_owned());
    let is_own = |path: &str| path.split(['/', '.']).any(|part| part == name);
    let is_generated = |path: &str| path.starts_with("generated/");
    paths.sort_by_cached_key(|it| {
        (it != spec, !is_own(it), is_generated(it), !it.starts_with("specs/"), it.clone())
    });
    paths.dedup();
    if paths.len() > MAX_FILES {
        notes.push(format!("Only the first {MAX_FILES} of {} files are shown.", paths.len()));
        paths.truncate(MAX_FILES);
    }
    let file = |path: &String| {
        let new = on_disk(&root.join(path));
        let stored = |commit| git(root, &["cat-file", "blob", &format!("{commit}:./{path}")]).ok();
        let old = commit.as_ref().map_or_else(|| new.clone(), stored);
        File { is_own: is_own(path), ..File::new(path, old, new, path == spec) }
    };
    Changes { files: paths.par_iter().map(file).collect(), changed, notes }
}

/// As git has it: a link is the path that it holds, not the file that it leads to.
fn on_disk(path: &Path) -> Option<Vec<u8>> {
    use std::io::Read;
    if let Ok(target) = path.read_link() {
        return Some(target.into_os_string().into_encoded_bytes());
    }
    let (file, mut bytes) = (std::fs::File::open(path).ok()?, Vec::new());
    file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).ok().map(|_| bytes)
}

impl File {
    fn new(path: &str, old: Option<Vec<u8>>, new: Option<Vec<u8>>, is_whole: bool) -> Self {
        let status = match (&old, &new) {
            (None, _) => "added",
            (_, None) => "removed",
            _ if old == new => "unchanged",
            _ => "changed",
        };
        let mut file = Self { path: path.to_owned(), status, ..Self::default() };
        let [old, new] = [old, new].map(Option::unwrap_or_default);
        match (str::from_utf8(&old), str::from_utf8(&new)) {
            _ if old.len().max(new.len()) > MAX_FILE_BYTES => {
                file.note = "It is too large to show."
            }
            (Ok(old), Ok(new)) if !old.contains('\0') && !new.contains('\0') => {
                if file.compare(old, new, is_whole).is_err() {
                    file.note = "It has too many changes to show.";
                }
            }
            _ => file.note = "It is not text.",
        }
        file
    }

    fn compare(&mut self, old: &str, new: &str, is_whole: bool) -> Result<()> {
        let [old, new] =
            [old, new].map(|text| Vec::from_iter(text.trim_start_matches('\u{feff}').lines()));
        let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old, &new);
        let hunks =
            if is_whole { vec![diff.ops().to_vec()] } else { diff.grouped_ops(CONTEXT_LINES) };
        for op in diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal) {
            self.removed += op.old_range().len();
            self.added += op.new_range().len();
        }
        if self.added + self.removed > MAX_ROWS {
            bail!("too many rows");
        }
        hunks.iter().for_each(|hunk| self.add_hunk(hunk, [&old, &new]));
        Ok(())
    }

    fn add_hunk(&mut self, hunk: &[DiffOp], [old, new]: [&[&str]; 2]) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { return };
        let extension = self.path.rsplit('.').next().unwrap_or_default();
        let starts = [first.old_range().start, first.new_range().start];
        let html = [
            highlighted(&old[starts[0]..last.old_range().end], extension),
            highlighted(&new[starts[1]..last.new_range().end], extension),
        ];
        if starts != [0, 0] {
            let gap =
                format!(r#"<tr class="gap"><td colspan="4">Line {}</td></tr>"#, starts[1] + 1);
            self.unified += &gap;
            self.split += &gap;
        }
        for op in hunk {
            let ranges = [op.old_range(), op.new_range()];
            let side = |side: usize, row: usize| -> Side {
                let at = ranges[side].clone().nth(row)?;
                Some((at + 1, html[side][at - starts[side]].as_str()))
            };
            let rows = 0..ranges[0].len().max(ranges[1].len());
            let kinds = if op.tag() == DiffTag::Equal { ["same"; 2] } else { ["removed", "added"] };
            for row in rows.clone() {
                let cells = [0, 1].map(|at| half(side(at, row), kinds[at]));
                self.split += &format!("<tr>{}</tr>\n", cells.concat());
            }
            self.unified.extend(match op.tag() {
                DiffTag::Equal => {
                    rows.map(|row| whole(side(0, row), side(1, row), "same")).collect()
                }
                _ => {
                    let removed =
                        (0..ranges[0].len()).map(|row| whole(side(0, row), None, "removed"));
                    let added = (0..ranges[1].len()).map(|row| whole(None, side(1, row), "added"));
                    removed.chain(added).collect::<Vec<_>>()
                }
            });
        }
    }
}

fn number(side: Side, kind: &str) -> String {
    let number = side.map(|(number, _)| number.to_string()).unwrap_or_default();
    format!(r#"<td class="number {kind}">{number}</td>"#)
}

fn text(side: Side, kind: &str) -> String {
    format!(r#"<td class="text {kind}">{}</td>"#, side.map_or("", |(_, html)| html))
}

fn half(side: Side, kind: &str) -> String {
    let kind = if side.is_some() { kind } else { "blank" };
    number(side, kind) + &text(side, kind)
}

fn whole(old: Side, new: Side, kind: &str) -> String {
    format!("<tr>{}{}{}</tr>\n", number(old, kind), number(new, kind), text(new.or(old), kind))
}
