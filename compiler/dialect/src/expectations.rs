//! `--verify-diagnostics`: the errors that a file's comments say it has.

use ir::{Error, Position, error};

const MARK: &str = "expected-error";

/// The line that `@+1`, `@-1`, `@below` or `@above` means, from the comment on line `at`.
fn target(lines: &[&str], at: usize, designator: &str) -> Option<usize> {
    let is_code = |line: &usize| !lines[*line].contains("expected-");
    match designator {
        "" => Some(at),
        "@below" => (at + 1..lines.len()).find(is_code),
        "@above" => (0..at).rfind(is_code),
        _ => at.checked_add_signed(designator.strip_prefix('@')?.parse().ok()?),
    }
}

/// The errors that `text` does not expect, and one for each that it expects in vain.
pub fn unmet(text: &str, mut errors: Vec<Error>) -> Vec<Error> {
    let (lines, mut missing) = (Vec::from_iter(text.lines()), Vec::new());
    for (at, line) in lines.iter().enumerate() {
        let Some((before, rest)) = line.split_once(MARK).filter(|it| it.0.contains("//")) else {
            continue;
        };
        let here = Some(Position { line: at as u32 + 1, column: before.len() as u32 + 1 });
        let expected = rest.split_once("{{").and_then(|(designator, rest)| {
            Some((target(&lines, at, designator.trim())?, rest.rsplit_once("}}")?.0))
        });
        let Some((line, words)) = expected else {
            missing.push(error!("expected `{MARK} @+1 {{{{words}}}}`, or the like").at(here));
            continue;
        };
        let is_it = |it: &Error| {
            it.position.is_some_and(|it| it.line as usize == line + 1) && it.message.contains(words)
        };
        match errors.iter().position(is_it) {
            Some(found) => drop(errors.remove(found)),
            None => missing.push(error!("expected error \"{words}\" was not produced").at(here)),
        }
    }
    errors.into_iter().map(|it| it.context("unexpected error")).chain(missing).collect()
}
