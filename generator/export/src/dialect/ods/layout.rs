//! Lays out C++ that was written a statement to a line, so that an export needs no formatter.

const WIDTH: usize = 80;

/// Each character outside string literals, with its place and how many brackets are open there.
fn code_of(line: &str) -> Vec<(usize, char, usize)> {
    let (mut found, mut depth, mut in_string, mut escaped) = (Vec::new(), 0usize, false, false);
    for (at, char) in line.char_indices() {
        if in_string {
            in_string = escaped || char != '"';
            escaped = !escaped && char == '\\';
            continue;
        }
        in_string = char == '"';
        depth = depth.saturating_sub(usize::from(")]}".contains(char)));
        found.push((at, char, depth));
        depth += usize::from("([{".contains(char));
    }
    found
}

/// Breaks the line at its outermost operators or commas, and failing those after a bracket.
fn wrap(out: &mut String, indent: usize, line: &str) {
    let (code, mut start, mut margin) = (code_of(line), 0, indent);
    while margin + line.len() - start > WIDTH {
        let breaks = code.iter().filter_map(|&(at, char, depth)| {
            let (before, after) = line.split_at(at);
            let (at, rank) = match char {
                ' ' if before.ends_with(',')
                    || before.ends_with("&&")
                    || before.ends_with("||") =>
                {
                    (at, 0)
                }
                ' ' if [" << ", " ? ", " : "].iter().any(|it| after.starts_with(it)) => (at, 0),
                ' ' if before.ends_with(" =") => (at, 3),
                '(' if !after.starts_with("()") && !before.ends_with(' ') => (at + 1, 7),
                _ => return None,
            };
            (at > start + 8).then_some((at, 2 * depth + rank))
        });
        let breaks: Vec<_> = breaks.collect();
        let fitting = breaks.iter().filter(|(at, _)| margin + at - start <= WIDTH);
        let best = fitting.min_by_key(|(at, cost)| (*cost, usize::MAX - at));
        let Some(&(at, _)) = best.or(breaks.first()) else { break };
        *out += &format!("{:margin$}{}\n", "", &line[start..at]);
        (start, margin) = (at + usize::from(line[at..].starts_with(' ')), indent + 4);
    }
    *out += &format!("{:margin$}{}\n", "", &line[start..]);
}

/// `Type * name`, as the printer has it, with the star on the name.
fn with_tight_stars(line: &str) -> String {
    let stars = code_of(line).into_iter().filter(|&(at, char, _)| {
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
        let (mut done, code) = (0, if line.starts_with("//") { Vec::new() } else { code_of(line) });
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
            out += &commented(&format!("{:1$}///", "", 2 * depth), comment);
        } else if ["#", "namespace ", "} // namespace"].iter().any(|it| line.starts_with(it)) {
            out += &format!("{line}\n");
        } else {
            depth = depth.saturating_sub(usize::from(line.starts_with('}')));
            wrap(&mut out, 2 * depth, &with_tight_stars(line));
            depth += usize::from(line.ends_with('{'));
        }
    }
    out
}

/// A backslash at the end of a line would join the next one to the comment.
fn commented(mark: &str, text: &str) -> String {
    let mut lines = vec![mark.to_owned()];
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH || line == mark => {
                *line += &format!(" {word}")
            }
            _ => lines.push(format!("{mark} {word}")),
        }
    }
    let end =
        |line: &String| if line.ends_with('\\') || line.ends_with("??/") { " .\n" } else { "\n" };
    lines.iter().map(|line| line.clone() + end(line)).collect()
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
