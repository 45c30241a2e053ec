//! Python's names, literals and lines.

use backend::emit::layout::{self, Doc, bracketed, code_of};
use backend::emit::torch_dtype;
use formula::{Const, Ty};
use pretty::{Arena, DocAllocator};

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
    let found = code_of(code, ["([", ")]"]).into_iter();
    found.filter_map(|(at, char, depth)| (depth == 0).then_some((at, char))).collect()
}

/// Writes one statement, broken inside its widest brackets while it is too long.
pub fn write_line(out: &mut String, indent: usize, code: &str) {
    layout::write(out, indent, WIDTH, breakable(&Arena::new(), code));
}

fn breakable<'a>(arena: &'a Arena<'a>, code: &'a str) -> Doc<'a> {
    let brackets: Vec<_> = outermost(code).into_iter().filter(|it| "()[]".contains(it.1)).collect();
    let pairs = brackets.chunks_exact(2).map(|pair| (pair[0].0 + 1, pair[1].0));
    let widest = pairs.max_by_key(|(start, end)| end - start).filter(|(start, end)| start < end);
    let Some((start, end)) = widest else { return arena.text(code) };
    let (inside, mut from) = (&code[start..end], 0);
    let places = outermost(inside);
    // The places of the blanks in these words.
    let blanks = |words: &[&str], offset: usize| -> Vec<_> {
        let found =
            places.iter().filter(|it| words.iter().any(|word| inside[it.0..].starts_with(word)));
        found.map(|it| it.0 + offset).collect()
    };
    let choices = [blanks(&[" for "], 0), blanks(&[", "], 1), blanks(&[" if ", " else "], 0)];
    let ends =
        choices.into_iter().find(|it| !it.is_empty()).into_iter().flatten().chain([inside.len()]);
    let parts = ends.map(|at| breakable(arena, &inside[std::mem::replace(&mut from, at + 1)..at]));
    bracketed(&code[..start], arena.intersperse(parts, arena.line()).group(), &code[end..], 4)
}
