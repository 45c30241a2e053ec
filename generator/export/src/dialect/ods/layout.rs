//! Lays out C++ that was written a statement to a line, so that an export needs no formatter.

use backend::emit::layout::{self, Doc, code_of, paragraph};
use pretty::{Arena, DocAllocator};

const WIDTH: usize = 80;
const BRACKETS: [&str; 2] = ["([{", ")]}"];

/// Where the line may break, and the cost: least at its outermost operators and commas.
fn breaks(line: &str) -> Vec<(usize, usize)> {
    let place = |(at, char, depth): (usize, char, usize)| {
        let (before, after) = line.split_at(at);
        let (at, rank) = match char {
            ' ' if [",", "&&", "||"].iter().any(|it| before.ends_with(it)) => (at, 0),
            ' ' if [" << ", " ? ", " : "].iter().any(|it| after.starts_with(it)) => (at, 0),
            ' ' if before.ends_with(" =") => (at, 3),
            '(' if !after.starts_with("()") && !before.ends_with(' ') => (at + 1, 7),
            _ => return None,
        };
        Some((at, 2 * depth + rank))
    };
    code_of(line, BRACKETS).into_iter().filter_map(place).collect()
}

/// `line` from `start`, in the pieces between its cheapest breaks.
fn breakable<'a>(
    arena: &'a Arena<'a>,
    line: &'a str,
    start: usize,
    breaks: &[(usize, usize)],
) -> Doc<'a> {
    // A break that leaves next to nothing on its line gains no room.
    let useful = &breaks[breaks.partition_point(|it| it.0 <= start + 8)..];
    let Some(least) = useful.iter().map(|it| it.1).min() else { return arena.text(&line[start..]) };
    let ends = useful.iter().filter(|it| it.1 == least).map(|it| it.0).chain([line.len()]);
    let (mut doc, mut from) = (arena.nil(), start);
    for (end, inner) in ends.zip(useful.split(|it| it.1 == least)) {
        let has_blank = line[from..].starts_with(' ');
        let piece = breakable(arena, &line[..end], from + usize::from(has_blank), inner);
        let gap = if has_blank { arena.line() } else { arena.line_() };
        doc += if from == start { piece.group() } else { (gap + piece.group()).group() };
        from = end;
    }
    doc
}

/// `Type * name`, as the printer has it, with the star on the name.
fn with_tight_stars(line: &str) -> String {
    let stars = code_of(line, BRACKETS).into_iter().filter(|&(at, char, _)| {
        char == '*' && ["Operation ", "Region ", "Block "].iter().any(|it| line[..at].ends_with(it))
    });
    let spaces: Vec<_> = stars.map(|(at, ..)| at + 1).collect();
    let kept = line.char_indices().filter(|(at, char)| *char != ' ' || !spaces.contains(at));
    kept.map(|(_, char)| char).collect()
}

/// `source` with the second of each pair wherever the first starts a name outside strings.
pub fn respelled(source: &str, pairs: &[(String, String)]) -> String {
    let mut out = String::new();
    for line in source.split_inclusive('\n') {
        let (mut done, code) =
            (0, if line.starts_with("//") { Vec::new() } else { code_of(line, BRACKETS) });
        for (at, ..) in code {
            let is_inside =
                line[..at].ends_with(|it: char| it.is_alphanumeric() || ":_>".contains(it));
            let found = pairs.iter().find(|(long, _)| line[at..].starts_with(long));
            if let Some((long, short)) = found.filter(|_| at >= done && !is_inside) {
                out.extend([&line[done..at], short]);
                done = at + long.len();
            }
        }
        out += &line[done..];
    }
    out
}

pub fn laid_out(source: &str) -> String {
    let (mut out, mut depth) = (String::new(), 0usize);
    for line in source.lines().map(str::trim) {
        if line.is_empty() {
            out += if out.ends_with("\n\n") || (out.ends_with("{\n") && depth > 0) {
                ""
            } else {
                "\n"
            };
        } else if let Some(comment) = line.strip_prefix("/// ") {
            out += &commented(&format!("{:1$}/// ", "", 2 * depth), comment);
        } else if ["#", "namespace ", "} // namespace"].iter().any(|it| line.starts_with(it)) {
            out += &format!("{line}\n");
        } else {
            depth = depth.saturating_sub(usize::from(line.starts_with('}')));
            let (line, arena) = (&with_tight_stars(line), Arena::new());
            layout::write(
                &mut out,
                2 * depth,
                WIDTH,
                breakable(&arena, line, 0, &breaks(line)).nest(4),
            );
            depth += usize::from(line.ends_with('{'));
        }
    }
    out
}

/// A backslash at the end of a line would join the next one to the comment.
fn commented(mark: &str, text: &str) -> String {
    let end =
        |line: &String| if line.ends_with('\\') || line.ends_with("??/") { " .\n" } else { "\n" };
    paragraph(text, mark, WIDTH).iter().map(|line| line.clone() + end(line)).collect()
}

#[cfg(test)]
mod tests {
    use super::laid_out;

    #[test]
    fn strings_stay_whole_and_comments_end_with_their_line() {
        let text = format!("\"{} Region * , {{\"", "a, ".repeat(30));
        let source = format!("/// ends in \\\nvoid f() {{\nRegion * r = g({text}, 1);\n}}\n");
        let expected = format!(
            "/// ends in \\ .\nvoid f() {{\n  Region *r =\n      g({text},\n      1);\n}}\n"
        );
        assert_eq!(laid_out(&source), expected);
    }
}
