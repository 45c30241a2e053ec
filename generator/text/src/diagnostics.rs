//! Mistakes in specs, gathered over a whole run and shown as rustc shows them.

use super::{Sources, Span};
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde_json::{Value, json};
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

const MAX_SHOWN_OF_A_FILE: usize = 100;
/// Showing a mistake reads its whole file, so a very large one has fewer shown.
const MAX_BYTES_READ: usize = 4 << 20;
const JSON_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    span: Span,
    message: String,
    help: Option<String>,
    /// The other side of a conflict.
    related: Option<(Span, String)>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: None, related: None }
    }

    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub fn related(self, span: Span, label: &str) -> Self {
        Self { related: Some((span, label.to_owned())), ..self }
    }

    fn json(&self, sources: &Sources) -> Value {
        let place = |span: Span| {
            let source = sources.get(span.file);
            let position = |offset| {
                let before = &source.text[..source.text.floor_char_boundary(offset)];
                let column = before.chars().rev().take_while(|&char| char != '\n').count() + 1;
                json!({ "line": before.matches('\n').count() + 1, "column": column })
            };
            json!({ "file": source.path, "start": position(span.start), "end": position(span.end) })
        };
        let related =
            self.related.iter().map(|(at, it)| json!({ "message": it, "span": place(*at) }));
        json!({
            "version": JSON_VERSION,
            "level": "error",
            "message": self.message,
            "span": place(self.span),
            "help": self.help,
            "related": Value::from_iter(related),
            "rendered": anstream::adapter::strip_str(&self.render(sources)).to_string(),
        })
    }

    fn render(&self, sources: &Sources) -> String {
        let snippet = |span: Span, kind: AnnotationKind, label: Option<&str>| {
            let source = sources.get(span.file);
            let edge = |offset| source.text.floor_char_boundary(offset);
            let mark = kind.span(edge(span.start)..edge(span.end)).label(label.map(str::to_owned));
            Snippet::source(&source.text).path(&source.path).annotation(mark)
        };
        let related = self.related.iter();
        let group = Level::ERROR
            .primary_title(&self.message)
            .element(snippet(self.span, AnnotationKind::Primary, None))
            .elements(related.map(|(at, label)| snippet(*at, AnnotationKind::Context, Some(label))))
            .elements(self.help.iter().map(|help| Level::HELP.message(help)));
        Renderer::styled().render(&[group])
    }
}

/// A set, so that a mistake in a base is shown once however many specs extend it.
#[derive(Default)]
pub struct Diagnostics {
    found: RefCell<BTreeSet<Diagnostic>>,
    reports: Cell<usize>,
    has_given_up: Cell<bool>,
}

impl Diagnostics {
    /// Returns `None`, for a caller that has nothing left to give.
    pub fn report<T>(&self, diagnostic: Diagnostic) -> Option<T> {
        self.found.borrow_mut().insert(diagnostic);
        self.reports.set(self.reports.get() + 1);
        None
    }

    pub fn fail<T>(&self, span: Span, message: impl Into<String>) -> Option<T> {
        self.report(Diagnostic::new(span, message))
    }

    /// Reports work past a limit. Other specs would meet it too, so no more cases run.
    pub fn give_up<T>(&self, span: Span, message: String) -> Option<T> {
        self.has_given_up.set(true);
        self.fail(span, message)
    }

    pub fn has_given_up(&self) -> bool {
        self.has_given_up.get()
    }

    pub fn error(&self, span: Span, message: impl Into<String>) {
        self.fail::<()>(span, message);
    }

    pub fn unknown<T>(
        &self,
        span: Span,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Option<T> {
        let diagnostic = Diagnostic::new(span, format!("unknown {what} `{name}`"));
        self.report(diagnostic.help(suggestion(name, known)))
    }

    pub fn first_message(&self) -> Option<String> {
        self.found.borrow().first().map(|first| first.message.clone())
    }

    /// Grows with every report, even a repeated one.
    pub fn reports(&self) -> usize {
        self.reports.get()
    }

    /// Each mistake in a file that `wanted` accepts, or in conflict with one.
    pub fn render(&self, sources: &Sources, wanted: impl Fn(usize) -> bool) -> Vec<String> {
        self.each(sources, wanted, |diagnostic| diagnostic.render(sources))
    }

    /// The same for a program to read.
    pub fn json(&self, sources: &Sources, wanted: impl Fn(usize) -> bool) -> Vec<Value> {
        self.each(sources, wanted, |diagnostic| diagnostic.json(sources))
    }

    fn each<T>(
        &self,
        sources: &Sources,
        wanted: impl Fn(usize) -> bool,
        show: impl Fn(&Diagnostic) -> T,
    ) -> Vec<T> {
        let found = self.found.borrow();
        let shown = found.iter().filter(|found| {
            wanted(found.span.file) || found.related.iter().any(|(span, _)| wanted(span.file))
        });
        let shown: Vec<_> = shown.collect();
        let of_one_file = |all: &[&Diagnostic]| {
            let most = MAX_BYTES_READ / (sources.get(all[0].span.file).text.len() + 1);
            let (first, rest) = all.split_at(all.len().min(most).min(MAX_SHOWN_OF_A_FILE));
            let more = format!("{} more mistakes, from here on, are not shown", rest.len());
            let more = rest.first().map(|next| Diagnostic::new(next.span, more));
            first.iter().copied().chain(&more).map(&show).collect::<Vec<_>>()
        };
        shown.chunk_by(|a, b| a.span.file == b.span.file).flat_map(of_one_file).collect()
    }
}

/// The nearest of `known`, or all of them if they are few.
pub fn suggestion(name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let known: BTreeSet<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let near = |other: &&String| other.len().abs_diff(name.len()) <= 8;
    let scored = known.iter().filter(near).map(|other| (strsim::osa_distance(name, other), other));
    match scored.min() {
        Some((distance, nearest)) if distance <= name.len().div_ceil(3) => {
            Some(format!("did you mean `{nearest}`?"))
        }
        _ if (1..=24).contains(&known.len()) => {
            Some(format!("expected one of: {}", ir::join(known, ", ")))
        }
        _ => None,
    }
}
