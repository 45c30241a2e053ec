//! What Rust, C++ and Python have in common about operators.

use crate::Operator;

/// How tightly an expression binds, in the order of Rust and Python. C++ ranks bit operations
/// below comparisons, so its printers bracket one inside the other.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    /// A block, an `if` or a `?:`.
    Choice,
    Or,
    And,
    /// Python's `not`.
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Unary,
    /// A call, an index, or anything else that needs no brackets.
    Atom,
}

impl Level {
    /// `text`, which is of this level, where one of `wanted` must stand.
    pub fn fitted(self, text: &str, wanted: Self) -> String {
        if self >= wanted { text.to_owned() } else { format!("({text})") }
    }
}

impl Operator {
    pub fn syntax(self) -> (&'static str, Level) {
        match self {
            Self::Or => ("||", Level::Or),
            Self::And => ("&&", Level::And),
            Self::Eq => ("==", Level::Comparison),
            Self::Ne => ("!=", Level::Comparison),
            Self::Lt => ("<", Level::Comparison),
            Self::Le => ("<=", Level::Comparison),
            Self::Gt => (">", Level::Comparison),
            Self::Ge => (">=", Level::Comparison),
            Self::BitOr => ("|", Level::BitOr),
            Self::BitXor => ("^", Level::BitXor),
            Self::BitAnd => ("&", Level::BitAnd),
            Self::Shl => ("<<", Level::Shift),
            Self::Shr => (">>", Level::Shift),
            Self::Add => ("+", Level::Sum),
            Self::Sub => ("-", Level::Sum),
            Self::Mul => ("*", Level::Product),
            Self::Div => ("/", Level::Product),
            Self::Rem => ("%", Level::Product),
        }
    }

    /// What its left and its right operand must be.
    pub fn sides(self) -> (Level, Level) {
        match self.syntax().1 {
            Level::Or => (Level::Or, Level::And),
            Level::And => (Level::And, Level::Comparison),
            Level::Comparison => (Level::BitOr, Level::BitOr),
            Level::Sum => (Level::Sum, Level::Product),
            Level::Product => (Level::Product, Level::Unary),
            // Arithmetic inside a bit operation keeps its brackets, for the reader's sake.
            _ => (Level::Unary, Level::Unary),
        }
    }
}
