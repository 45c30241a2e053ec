use std::fmt;

/// A line and column in the source text, both counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// What went wrong and, when it came from text, where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub position: Option<Position>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), position: None }
    }

    /// Places the error, unless something nearer to its cause already has.
    pub fn at(mut self, position: Option<Position>) -> Self {
        self.position = self.position.or(position);
        self
    }

    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }

    /// The error as compilers print it: `file:line:column: error: cause`.
    pub fn in_file(&self, file: &str) -> String {
        match self.position {
            Some(Position { line, column }) => {
                format!("{file}:{line}:{column}: error: {}", self.message)
            }
            None => format!("{file}: error: {}", self.message),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Position { line, column }) = self.position {
            write!(f, "{line}:{column}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`] from a format string.
#[macro_export]
macro_rules! error {
    ($($message:tt)+) => { $crate::Error::new(format!($($message)+)) };
}

/// Returns an [`Error`] built from a format string.
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => { return Err($crate::error!($($message)+)) };
}

/// Returns an [`Error`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => $crate::bail!($($message)+),
        }
    };
}

/// How generated code refuses an op.
pub fn invalid<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::new(message.into()))
}
