//! Source text that breaks inside its brackets when a line is too long.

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
        let mut out = String::new();
        self.write_flat(&mut out);
        out
    }

    fn width(&self) -> usize {
        let items: usize = self.items.iter().map(|item| item.width() + ", ".len()).sum();
        self.open.len() + items.saturating_sub(", ".len()) + self.close.len()
    }

    fn write_flat(&self, out: &mut String) {
        *out += &self.open;
        for (index, item) in self.items.iter().enumerate() {
            *out += if index > 0 { ", " } else { "" };
            item.write_flat(out);
        }
        *out += &self.close;
    }

    /// Writes from the start of a line that is already indented by `indent`.
    fn write(&self, out: &mut String, indent: usize) {
        if self.items.is_empty() || indent + self.width() < WIDTH {
            return self.write_flat(out);
        }
        *out += &self.open;
        let (inner, mut column) = (indent + INDENT, WIDTH);
        for (index, item) in self.items.iter().enumerate() {
            *out += if index > 0 { "," } else { "" };
            column += ", ".len() + item.width();
            if self.packed && column < WIDTH {
                out.push(' ');
            } else {
                new_line(out, inner);
                column = inner + item.width();
            }
            item.write(out, inner);
        }
        new_line(out, indent);
        *out += &self.close;
    }
}

fn new_line(out: &mut String, indent: usize) {
    out.push('\n');
    out.extend(std::iter::repeat_n(' ', indent));
}

/// A source file being written.
#[derive(Default)]
pub struct Source(pub String);

impl Source {
    /// Adds a statement at that depth of nesting.
    pub fn line(&mut self, depth: usize, text: impl Into<Text>) {
        self.0.extend(std::iter::repeat_n(' ', depth * INDENT));
        text.into().write(&mut self.0, depth * INDENT);
        self.0.push('\n');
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
