//! The ways in which source text of any language breaks into lines.

use pretty::{Arena, DocAllocator, DocBuilder};

pub type Doc<'a> = DocBuilder<'a, Arena<'a>>;

/// Adds whole lines, none of them indented by less than `margin`.
pub fn write(out: &mut String, margin: usize, width: usize, doc: Doc) {
    let doc = doc.0.text(" ".repeat(margin)) + doc.nest(margin as isize);
    // A `String` takes any text.
    _ = doc.render_fmt(width, out);
    out.push('\n');
}

/// On one line, or else with `inside` on lines of its own, in place of a blank that ends `open`.
pub fn bracketed<'a>(open: &'a str, inside: Doc<'a>, close: &'a str, indent: isize) -> Doc<'a> {
    let arena = inside.0;
    let first = if open.ends_with(' ') { arena.line() } else { arena.line_() };
    let open = arena.text(open.strip_suffix(' ').unwrap_or(open));
    (open + (first + inside).nest(indent) + arena.line_() + close).group()
}

/// With blanks between them, and as many on each line as fit there whole.
pub fn filled<'a>(arena: &'a Arena<'a>, items: impl IntoIterator<Item = Doc<'a>>) -> Doc<'a> {
    let (mut items, line) = (items.into_iter(), arena.line());
    let first = items.next().unwrap_or(arena.nil());
    items.fold(first, |all, item| all + (line.clone() + item).group())
}

/// The lines that hold the words of `text`, each after `margin`.
pub fn paragraph(text: &str, margin: &str, width: usize) -> Vec<String> {
    let (arena, mut out) = (Arena::new(), String::new());
    let words = filled(&arena, text.split_whitespace().map(|word| arena.text(word)));
    write(&mut out, 0, width.saturating_sub(margin.len()), words);
    out.lines().map(|line| format!("{margin}{line}").trim_end().to_owned()).collect()
}

/// Each character outside string literals, with its place and how many brackets are open there.
pub fn code_of(line: &str, [opening, closing]: [&str; 2]) -> Vec<(usize, char, usize)> {
    let (mut found, mut depth, mut in_string, mut escaped) = (Vec::new(), 0usize, false, false);
    for (at, char) in line.char_indices() {
        if in_string {
            in_string = escaped || char != '"';
            escaped = !escaped && char == '\\';
            continue;
        }
        in_string = char == '"';
        depth = depth.saturating_sub(usize::from(closing.contains(char)));
        found.push((at, char, depth));
        depth += usize::from(opening.contains(char));
    }
    found
}
