//! From the text of a formula to `syn`'s tree, and questions that its tokens alone can answer.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeSet;
use std::ops::Range;
use syn::parse::Parser;
use text::{Diagnostic, Diagnostics, Text};

const MAX_BYTES: usize = 16 << 10;
pub const MAX_DEPTH: usize = 100;

pub const NO_INDEXING: &str = "a tensor cannot be indexed with brackets";
pub const HOW_TO_SLICE: &str =
    "write `x[..., a:b]` as `slice(x, -1, a, b, 1)`, and index with `take`";

/// Rust's keywords that mean nothing here, and so are free to be names: there is an op `where`.
const FREE_KEYWORDS: &[&str] = &[
    "abstract", "async", "await", "become", "box", "const", "do", "dyn", "enum", "extern", "final",
    "gen", "impl", "macro", "mod", "move", "override", "priv", "pub", "ref", "static", "struct",
    "trait", "try", "type", "typeof", "unsafe", "unsized", "use", "virtual", "where", "yield",
];

/// Whether Rust needs `r#` before the name.
pub fn is_keyword(name: &str) -> bool {
    FREE_KEYWORDS.contains(&name) || OP_KEYWORDS.contains(&name)
}

/// Those that are names only after `::`, as in `scf::while`.
const OP_KEYWORDS: &[&str] = &[
    "as", "break", "continue", "else", "false", "fn", "for", "if", "in", "let", "loop", "match",
    "mut", "return", "true", "while",
];

/// The statements in `range` of `text`. Their spans count from the start of that range.
pub fn parse(
    text: &Text,
    range: Range<usize>,
    diagnostics: &Diagnostics,
) -> Option<Vec<syn::Stmt>> {
    parse_with(syn::Block::parse_within, text, range, diagnostics)
}

/// The whole text as the condition of an `if`, which may hold `let`.
pub fn parse_condition(text: &Text, diagnostics: &Diagnostics) -> Option<syn::Expr> {
    parse_with(<syn::Expr as syn::parse::Parse>::parse, text, 0..text.value.len(), diagnostics)
}

fn parse_with<P: Parser>(
    parser: P,
    text: &Text,
    range: Range<usize>,
    diagnostics: &Diagnostics,
) -> Option<P::Output> {
    let source = &text.value[range.clone()];
    let locate = |span: proc_macro2::Span| {
        let found = span.byte_range();
        let found = if found == (0..0) { source.len()..source.len() } else { found };
        text.locate(range.start + found.start..range.start + found.end)
    };
    if source.len() > MAX_BYTES {
        return diagnostics
            .fail(text.span, format!("an expression holds at most {MAX_BYTES} bytes"));
    }
    let tokens = match source.parse::<TokenStream>() {
        Ok(tokens) => {
            free_keywords(tokens, 0).or_else(|| diagnostics.fail(text.span, too_deep()))?
        }
        Err(error) => {
            let message = "unmatched bracket or quote, or a character that formulas do not have";
            return diagnostics.fail(locate(error.span()), message);
        }
    };
    match parser.parse2(tokens.clone()) {
        Ok(statements) => Some(statements),
        Err(_) if let Some(span) = python_slice(tokens) => diagnostics
            .report(Diagnostic::new(locate(span), NO_INDEXING).help(HOW_TO_SLICE.to_owned())),
        Err(error) => diagnostics.fail(locate(error.span()), error.to_string()),
    }
}

/// The first pair of brackets that holds a lone `:` or a `...`.
fn python_slice(tokens: TokenStream) -> Option<proc_macro2::Span> {
    tokens.into_iter().find_map(|token| {
        let TokenTree::Group(group) = token else { return None };
        let marks = group.stream().into_iter().map(|token| match token {
            TokenTree::Punct(mark) => mark.as_char(),
            _ => ' ',
        });
        let marks = marks.collect::<String>().replace("::", "");
        let is_slice = group.delimiter() == Delimiter::Bracket
            && (marks.contains(':') || marks.contains("..."));
        is_slice.then(|| group.span()).or_else(|| python_slice(group.stream()))
    })
}

pub fn too_deep() -> String {
    format!("an expression nests at most {MAX_DEPTH} levels deep")
}

fn free_keywords(tokens: TokenStream, depth: usize) -> Option<TokenStream> {
    let mut colons = 0;
    let mut follows_path = |token: &TokenTree| {
        let is_colon = matches!(token, TokenTree::Punct(it) if it.as_char() == ':');
        let before = colons;
        colons = if is_colon { before + 1 } else { 0 };
        before == 2
    };
    let freed = tokens.into_iter().map(|token| (follows_path(&token), token));
    let freed = freed.map(|(follows_path, token)| match token {
        TokenTree::Ident(name)
            if follows_path && OP_KEYWORDS.iter().any(|keyword| name == keyword) =>
        {
            Some(TokenTree::from(Ident::new_raw(&name.to_string(), name.span())))
        }
        TokenTree::Ident(name) if FREE_KEYWORDS.iter().any(|keyword| name == keyword) => {
            Some(TokenTree::from(Ident::new_raw(&name.to_string(), name.span())))
        }
        TokenTree::Group(_) if depth >= MAX_DEPTH => None,
        TokenTree::Group(group) => {
            let mut freed =
                Group::new(group.delimiter(), free_keywords(group.stream(), depth + 1)?);
            freed.set_span(group.span());
            Some(freed.into())
        }
        other => Some(other),
    });
    freed.collect()
}

fn is_word(char: char) -> bool {
    char.is_alphanumeric() || char == '_'
}

/// Each word of `source`, with the text that follows it.
fn words(source: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = source;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|char| !is_word(char));
        let (word, after) = rest.split_at(rest.find(|char| !is_word(char)).unwrap_or(rest.len()));
        rest = after;
        (!word.is_empty()).then_some((word, after.trim_start()))
    })
}

/// Every word that may be a name. For use before the text can be checked.
pub fn names_in(source: &str) -> BTreeSet<&str> {
    words(source).map(|(word, _)| word).collect()
}

/// Both words of each `owner::name`, and whether it is called.
pub fn paths_in(source: &str) -> impl Iterator<Item = (&str, &str, bool)> {
    source.match_indices("::").filter_map(|(at, _)| {
        let owner = source[..at].trim_end().rsplit(|char| !is_word(char)).next()?;
        let (name, after) = words(source[at + 2..].trim_start().trim_start_matches("r#")).next()?;
        Some((owner, name, after.starts_with('(')))
    })
}

/// The words that stand somewhere without a method that only an optional has.
pub fn plain_names_in(source: &str) -> BTreeSet<&str> {
    let methods = ["is_some", "is_none", "unwrap_or", "unwrap"];
    let is_optional = |after: &str| {
        let method = after.strip_prefix('.').and_then(|rest| words(rest).next());
        method.is_some_and(|(name, _)| methods.contains(&name))
    };
    words(source).filter(|(_, after)| !is_optional(after)).map(|(word, _)| word).collect()
}

/// The word before and the word after each `name`, which is how `dtype(name)` shows.
pub fn facts_read<'a>(source: &'a str, name: &str) -> BTreeSet<&'a str> {
    let code = source.lines().map(|line| line.split("//").next().unwrap_or(line));
    let words: Vec<_> = code.flat_map(words).collect();
    let read = words.windows(2).filter_map(|pair| match (pair[0], pair[1]) {
        ((function, after), (argument, _)) if argument == name && after.starts_with('(') => {
            Some(function)
        }
        ((receiver, after), (method, _)) if receiver == name && after.starts_with('.') => {
            Some(method)
        }
        _ => None,
    });
    read.collect()
}

/// The parts of `a && b && c`, as text without spaces. The text has passed the checker.
pub fn conjuncts(source: &str) -> Vec<String> {
    fn split(expr: &syn::Expr) -> Vec<String> {
        match expr {
            syn::Expr::Binary(and) if matches!(and.op, syn::BinOp::And(_)) => {
                [split(&and.left), split(&and.right)].concat()
            }
            syn::Expr::Paren(inner) => split(&inner.expr),
            syn::Expr::Binary(or) if matches!(or.op, syn::BinOp::Or(_)) => Vec::new(),
            _ => vec![expr.to_token_stream().to_string().replace(' ', "")],
        }
    }
    syn::parse_str(source).map(|expr| split(&expr)).unwrap_or_default()
}

/// The names that each statement of `source` binds, and its text. Nothing, if it does not parse.
pub fn let_statements(source: &str) -> Vec<(Vec<String>, String)> {
    let text = Text::derived(source, Default::default());
    let statements = parse(&text, 0..source.len(), &Diagnostics::default()).unwrap_or_default();
    let lets = statements.iter().filter_map(|statement| {
        let syn::Stmt::Local(local) = statement else { return None };
        let pattern = local.pat.to_token_stream().to_string();
        let names = names_in(&pattern).into_iter().map(str::to_owned).collect();
        Some((names, local.to_token_stream().to_string()))
    });
    lets.collect()
}
