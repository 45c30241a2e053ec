//! Source text that breaks inside its brackets when a line is too long.

use super::layout::{self, Doc, bracketed, filled};
use pretty::{Arena, DocAllocator};

const WIDTH: usize = 100;
const INDENT: usize = 4;

/// A prefix, then items with commas between them, then a suffix.
#[derive(Clone, Debug)]
pub struct Text {
    open: String,
    items: Vec<Text>,
    close: String,
    /// Whether the items share lines, as the numbers of a long list do.
    packed: bool,
}

impl<T: Into<String>> From<T> for Text {
    fn from(text: T) -> Self {
        Self::group(text, Vec::new(), "")
    }
}

impl Text {
    pub fn group(open: impl Into<String>, items: Vec<Self>, close: &str) -> Self {
        Self { open: open.into(), items, close: close.into(), packed: false }
    }

    pub fn call(function: &str, arguments: Vec<Self>) -> Self {
        Self::group(format!("{function}("), arguments, ")")
    }

    pub fn packed(open: impl Into<String>, items: Vec<Self>, close: &str) -> Self {
        Self { packed: true, ..Self::group(open, items, close) }
    }

    /// Packed, unless an item has items of its own.
    pub fn list(open: impl Into<String>, items: Vec<Self>, close: &str) -> Self {
        let packed = items.iter().all(|item| item.items.is_empty());
        Self { packed, ..Self::group(open, items, close) }
    }

    pub fn prefixed(mut self, prefix: &str) -> Self {
        self.open.insert_str(0, prefix);
        self
    }

    pub fn suffixed(mut self, suffix: &str) -> Self {
        self.close += suffix;
        self
    }

    pub fn flat(&self) -> String {
        self.doc(&Arena::new()).pretty(usize::MAX).to_string()
    }

    fn doc<'a>(&'a self, arena: &'a Arena<'a>) -> Doc<'a> {
        let Some((last, others)) = self.items.split_last() else {
            return arena.text(&*self.open) + &*self.close;
        };
        let comma = arena.text(",").into_doc();
        let items = others.iter().map(|item| item.doc(arena) + comma).chain([last.doc(arena)]);
        let inside =
            if self.packed { filled(arena, items) } else { arena.intersperse(items, arena.line()) };
        let inside = inside + comma_room(arena).flat_alt(arena.nil());
        bracketed(&self.open, inside, &self.close, INDENT as isize)
    }
}

/// Nothing, as wide as a comma, so that an item breaks alike whether or not it is the last.
fn comma_room<'a>(arena: &'a Arena<'a>) -> Doc<'a> {
    pretty::DocBuilder(
        arena,
        pretty::Doc::RenderLen(1, arena.alloc(pretty::Doc::BorrowedText(""))).into(),
    )
}

/// A source file being written.
#[derive(Default)]
pub struct Source(pub String);

impl Source {
    /// Adds a statement at that depth of nesting.
    pub fn line(&mut self, depth: usize, text: impl Into<Text>) {
        let (text, arena) = (text.into(), Arena::new());
        layout::write(&mut self.0, depth * INDENT, WIDTH, text.doc(&arena) + comma_room(&arena));
    }

    pub fn raw(&mut self, text: &str) {
        self.0 += text;
    }
}

/// The shortest digits that read back as `value`, even through a double, as Python reads them.
pub fn float_digits(value: f32) -> String {
    let shortest = format!("{value:?}");
    let exact = shortest.parse::<f64>().is_ok_and(|read| read as f32 == value);
    if exact { shortest } else { format!("{:?}", f64::from(value)) }
}
