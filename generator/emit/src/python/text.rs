//! Python's names, literals and lines.

use backend::emit::torch_dtype;
use formula::{Const, Ty};

const WIDTH: usize = 100;

pub fn string(text: &str) -> String {
    let escaped = text.chars().map(|char| match char {
        '"' | '\\' => format!("\\{char}"),
        ' '..='~' => char.to_string(),
        _ => format!("\\U{:08x}", u32::from(char)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

pub fn constant(value: &Const, ty: &Ty) -> String {
    match value {
        Const::Int(value) if *ty == Ty::Float => format!("{value}.0"),
        Const::Int(value) => value.to_string(),
        Const::Float(value) if value.is_nan() => "math.nan".into(),
        Const::Float(value) => format!("{value:?}").replace("inf", "math.inf"),
        Const::Bool(value) => if *value { "True" } else { "False" }.into(),
        Const::Text(text) if *ty == Ty::Combine => string(&text.to_lowercase()),
        Const::Text(text) => string(text),
        Const::DType(dtype) => torch_dtype(*dtype),
        Const::Absent => "None".into(),
    }
}

/// The places of the characters that stand outside all strings and brackets, with the outermost
/// brackets themselves.
fn outermost(code: &str) -> Vec<(usize, char)> {
    let (mut found, mut depth, mut in_string, mut escaped) = (Vec::new(), 0, false, false);
    for (at, char) in code.char_indices() {
        if in_string {
            in_string = escaped || char != '"';
            escaped = !escaped && char == '\\';
            continue;
        }
        in_string = char == '"';
        depth -= i32::from(")]".contains(char));
        found.extend((depth == 0).then_some((at, char)));
        depth += i32::from("([".contains(char));
    }
    found
}

/// Writes one statement, broken inside its widest brackets while it is too long.
pub fn write_line(out: &mut String, indent: usize, code: &str) {
    let brackets: Vec<_> = outermost(code).into_iter().filter(|it| "()[]".contains(it.1)).collect();
    let pairs = brackets.chunks(2).map(|pair| (pair[0].0 + 1, pair[1].0));
    let widest = pairs.max_by_key(|(start, end)| end - start).filter(|(start, end)| start < end);
    let Some((start, end)) = widest.filter(|_| indent + code.len() > WIDTH) else {
        *out += &format!("{:indent$}{code}\n", "");
        return;
    };
    *out += &format!("{:indent$}{}\n", "", &code[..start]);
    let (inside, mut from) = (&code[start..end], 0);
    if indent + 4 + inside.len() > WIDTH {
        let places = outermost(inside);
        let before = |words: &[&str]| -> Vec<_> {
            let places = places.iter().map(|it| it.0);
            places.filter(|&at| words.iter().any(|word| inside[at..].starts_with(word))).collect()
        };
        let (clauses, commas) = (before(&[" for "]), before(&[", "]));
        let breaks = match () {
            () if !clauses.is_empty() => clauses,
            () if !commas.is_empty() => commas.iter().map(|at| at + 1).collect(),
            () => before(&[" if ", " else "]),
        };
        for at in breaks {
            write_line(out, indent + 4, &inside[from..at]);
            from = at + 1;
        }
    }
    write_line(out, indent + 4, &inside[from..]);
    *out += &format!("{:indent$}{}\n", "", &code[end..]);
}
