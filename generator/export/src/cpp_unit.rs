//! A C++ file together with the parts of its helper headers that it uses.

use crate::cpp_scan::{Scan, is_word, source, takes_arguments, tokens};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// What is included from these is tt-metal's own interface, and no helper.
const INTERFACE: [&str; 4] = ["api/", "compute_kernel_api", "internal/", "tt-metalium/"];

pub struct Unit {
    pub scan: Scan,
    /// The helpers that are included, but were not found.
    pub missing: BTreeSet<String>,
}

/// The tokens of each macro, function, class and variable that stands in a namespace.
fn definitions<'t>(tokens: &[&'t str]) -> Vec<Vec<&'t str>> {
    let (mut all, mut current, mut depth) = (Vec::new(), Vec::new(), 0usize);
    let mut rest = tokens;
    while let [token, after @ ..] = rest {
        if *token == "#" {
            let end = rest
                .windows(2)
                .position(|it| it[0] != "\\" && it[1] == "\n")
                .map_or(rest.len(), |at| at + 1);
            all.extend(after.starts_with(&["define"]).then(|| rest[..end].to_vec()));
            rest = &rest[end..];
            continue;
        }
        current.push(*token);
        rest = after;
        match *token {
            "{" if depth == 0 && current.contains(&"namespace") => current.clear(),
            "{" => depth += 1,
            "}" if depth > 1 => depth -= 1,
            "}" | ";" if depth == 0 || *token == "}" => {
                all.push(std::mem::take(&mut current));
                depth = 0;
            }
            _ => {}
        }
    }
    all
}

/// The names that may stand for a definition. A method that is defined apart goes with its class.
fn names<'t>(definition: &[&'t str]) -> Vec<&'t str> {
    if let ["#", "define", name, ..] = definition {
        return vec![name];
    }
    let (mut names, mut depth) = (Vec::new(), 0);
    for (at, &token) in definition.iter().enumerate() {
        let (before, after) = (&definition[..at], &definition[at + 1..]);
        match token {
            "<" | "(" | "[" => depth += 1,
            ">" | ")" | "]" => depth -= 1,
            "{" | "=" if depth <= 0 => break,
            _ if depth > 0 || !token.starts_with(is_word) || token == "template" => {}
            _ if matches!(before, [.., "struct" | "class"]) => return vec![token],
            _ if matches!(after, ["=" | "{", ..])
                || takes_arguments(after)
                || matches!(after, [":", ":", ..])
                    && definition.contains(&"(")
                    && !token.starts_with(char::is_lowercase) =>
            {
                names.push(token)
            }
            _ => {}
        }
    }
    names
}

/// `folders` are searched after those around the file that has the include.
fn find(include: &str, from: &Path, folders: &[PathBuf]) -> Option<PathBuf> {
    let folders = from.ancestors().skip(1).chain(folders.iter().map(PathBuf::as_path));
    folders.map(|it| it.join(include)).find(|it| it.is_file())?.canonicalize().ok()
}

impl Unit {
    /// `macros` is the text of the `#define` lines that the host would add.
    pub fn read(path: &Path, folders: &[PathBuf], macros: &str) -> Result<Self> {
        let (mut files, mut missing) =
            (vec![(std::path::absolute(path)?, source(path)?)], BTreeSet::new());
        let mut done = 0;
        while let Some((from, text)) = files.get(done).cloned() {
            for include in Scan::of(&text)
                .includes
                .into_iter()
                .filter(|it| !INTERFACE.iter().any(|own| it.starts_with(own)))
            {
                match find(&include, &from, folders) {
                    Some(found) if files.iter().any(|it| it.0 == found) => {}
                    Some(found) => files.push((found.clone(), source(&found)?)),
                    None => missing.extend((!include.ends_with(".h")).then_some(include)),
                }
            }
            done += 1;
        }
        let mut unused = BTreeMap::<_, Vec<_>>::new();
        for text in files[1..].iter().map(|it| it.1.as_str()).chain([macros]) {
            for definition in definitions(&tokens(text)) {
                names(&definition)
                    .into_iter()
                    .for_each(|name| unused.entry(name).or_default().push(definition.clone()));
            }
        }
        let (mut used, mut done) = (tokens(&files[0].1), 0);
        while let Some(token) = used.get(done) {
            let reached = unused.remove(token).unwrap_or_default();
            used.extend(reached.into_iter().flat_map(|it| ["\n"].into_iter().chain(it)));
            done += 1;
        }
        Ok(Self { scan: Scan::of_tokens(&used), missing })
    }
}
