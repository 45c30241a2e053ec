//! Runs the tree's own formatters over new code, and over nothing else.

use super::document::Document;
use super::merge::Wanted;
use super::patch::Action;
use super::{Options, Tree};
use anyhow::{Context, Result, ensure};
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

/// Stands on a line before and after each piece, in a copy of the file that only clang-format sees.
const FENCE: &str = "// opsmith-fence-";

pub struct Formatter<'a> {
    options: &'a Options,
    formats_cpp: bool,
    hooks: String,
}

impl<'a> Formatter<'a> {
    pub fn of(tree: &'a Tree) -> Result<Self> {
        Ok(Self {
            options: tree.options,
            formats_cpp: tree.read(".clang-format")?.is_some(),
            hooks: tree.read(".pre-commit-config.yaml")?.unwrap_or_default(),
        })
    }

    pub fn format(&self, path: &str, document: &Document, wanted: &mut [Wanted]) -> Result<()> {
        let is_code = |it: &&mut Wanted| {
            ![Action::Link, Action::ReplaceItem].contains(&it.edit.action)
                && it.edit.replaces.as_ref().is_none_or(|old| old.text != it.text)
                && !it.place.is_some_and(|it| it.is_list())
        };
        let mut wanted: Vec<_> = wanted.iter_mut().filter(is_code).collect();
        match path.rsplit('.').next() {
            _ if self.options.no_format || wanted.is_empty() => Ok(()),
            Some("cpp" | "h" | "hpp") if self.formats_cpp => self.cpp(path, document, &mut wanted),
            Some("py") if self.pinned("black").is_some() => self.python(path, &mut wanted),
            _ => Ok(()),
        }
    }

    /// The version that the tree's pre-commit hooks ask for.
    fn pinned(&self, tool: &str) -> Option<&str> {
        let mut lines = self.hooks.lines().map(str::trim);
        lines.find(|line| line.contains("repo:") && line.contains(tool))?;
        let version = lines.find_map(|line| line.strip_prefix("rev:"))?;
        Some(version.trim_matches([' ', '"', '\'', 'v']))
    }

    fn run(&self, tool: &str, program: &Path, arguments: &[String], text: &str) -> Result<String> {
        let mut input = tempfile::tempfile()?;
        input.write_all(text.as_bytes()).and_then(|()| input.rewind())?;
        // black prints nothing for a file outside the current project.
        let located = if program.components().count() > 1 {
            std::path::absolute(program)?
        } else {
            program.to_owned()
        };
        let output = Command::new(located)
            .args(arguments)
            .current_dir(&self.options.into)
            .stdin(input)
            .output();
        let output = output.with_context(|| {
            let pin = self.pinned(tool).map(|version| format!("=={version}")).unwrap_or_default();
            format!(
                "cannot run {}, which this tree formats with. Install it (`pip install {tool}{pin}`), \
                 name it with --{tool}, or pass --no-format",
                program.display()
            )
        })?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{tool} failed: {}", complaint.trim());
        ensure!(!output.stdout.is_empty(), "{tool} printed nothing");
        Ok(String::from_utf8(output.stdout)?)
    }

    fn cpp(&self, path: &str, document: &Document, wanted: &mut [&mut Wanted]) -> Result<()> {
        let assumed = format!("--assume-filename={path}");
        let mut arguments = vec!["--style=file".to_owned(), assumed];
        let run = |arguments: &[String], text: &str| {
            self.run("clang-format", &self.options.clang_format, arguments, text)
        };
        let mut draft = document.clone();
        for (index, wanted) in wanted.iter_mut().enumerate() {
            if wanted.is_whole_file() {
                wanted.text = run(&arguments, &wanted.text)?;
                continue;
            }
            let start = match wanted.piece_in(&draft) {
                Some(piece) => draft.lines_of(piece).start,
                None => wanted.site(&draft)?.start,
            };
            let code = wanted.text.trim_matches('\n');
            let fenced = format!("{FENCE}{index}<\n{code}\n{FENCE}{index}>\n");
            draft.splice(start..start, &fenced, Some(usize::MAX));
        }
        let text = draft.text_of(draft.all_lines());
        let fences = text.lines().zip(1..).filter(|(line, _)| line.starts_with(FENCE));
        let fences: Vec<usize> = fences.map(|(_, number)| number).collect();
        if fences.is_empty() {
            return Ok(());
        }
        arguments.extend(fences.chunks(2).map(|pair| format!("--lines={}", ir::join(pair, ":"))));
        arguments.push("--sort-includes=false".to_owned());
        let text = run(&arguments, &text)?;
        for (index, wanted) in wanted.iter_mut().enumerate().filter(|(_, it)| !it.is_whole_file()) {
            let rest = text.split_once(&format!("{FENCE}{index}<\n"));
            let code = rest.and_then(|(_, rest)| rest.split_once(&format!("{FENCE}{index}>")));
            let (code, _) = code.with_context(|| format!("clang-format lost a part of {path}"))?;
            wanted.text = spaced_like(&wanted.text, code);
        }
        Ok(())
    }

    /// Old versions of black take no ranges, so the pieces go alone, each nested as deep as it stands.
    fn python(&self, path: &str, wanted: &mut [&mut Wanted]) -> Result<()> {
        let arguments = ["--quiet", "--stdin-filename", path, "-"].map(str::to_owned);
        let (fence, indent) = ("\n_ = \"opsmith-fence\"\n", |level: usize| "    ".repeat(level));
        let (mut text, mut nestings) = (String::new(), Vec::new());
        for wanted in wanted.iter() {
            let code = wanted.text.trim_matches('\n');
            let depth = (code.len() - code.trim_start_matches(' ').len()) / 4;
            let is_entry = code.ends_with(',') && depth > 0;
            for level in 0..depth {
                text += &(indent(level)
                    + if is_entry && level + 1 == depth { "_ = {\n" } else { "class _:\n" });
            }
            text += code;
            if is_entry {
                text += &format!("\n{}}}", indent(depth - 1));
            }
            text += fence;
            nestings.push((depth, usize::from(is_entry)));
        }
        let text = self.run("black", &self.options.black, &arguments, &text)?;
        ensure!(text.matches(fence).count() == wanted.len(), "black lost a part of {path}");
        for ((wanted, piece), (opening, closing)) in
            wanted.iter_mut().zip(text.split(fence)).zip(nestings)
        {
            let lines: Vec<_> = piece.trim_matches('\n').lines().skip(opening).collect();
            wanted.text =
                spaced_like(&wanted.text, &lines[..lines.len().saturating_sub(closing)].join("\n"));
        }
        Ok(())
    }
}

/// `code` between the blank lines that `model` has round it.
fn spaced_like(model: &str, code: &str) -> String {
    let before = &model[..model.len() - model.trim_start_matches('\n').len()];
    let after = &model[model.trim_end_matches('\n').len()..];
    format!("{before}{}{after}", code.trim_start_matches('\n').trim_end())
}
