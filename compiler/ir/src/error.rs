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
    /// The other errors that the same check found. They have none of their own.
    pub others: Box<[Error]>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), position: None, others: Box::default() }
    }

    /// Fails with all of `errors`, if there are any.
    pub fn all(errors: impl IntoIterator<Item = Self>) -> Result<()> {
        let mut errors = errors.into_iter().flat_map(Self::into_each);
        errors.next().map_or(Ok(()), |first| Err(Self { others: errors.collect(), ..first }))
    }

    pub fn into_each(mut self) -> impl Iterator<Item = Self> {
        let others = std::mem::take(&mut self.others);
        [self].into_iter().chain(others)
    }

    /// Whether any of the messages has these words.
    pub fn says(&self, words: &str) -> bool {
        [self].into_iter().chain(&self.others).any(|it| it.message.contains(words))
    }

    /// Places the error, unless something nearer to its cause already has.
    pub fn at(mut self, position: Option<Position>) -> Self {
        self.position = self.position.or(position);
        self
    }

    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self.others.iter_mut().for_each(|it| it.message = format!("{context}: {}", it.message));
        self
    }

    /// The error as compilers print it: `file:line:column: error: cause`.
    pub fn in_file(&self, file: &str) -> String {
        let line = |it: &Self| match it.position {
            Some(Position { line, column }) => {
                format!("{file}:{line}:{column}: error: {}", it.message)
            }
            None => format!("{file}: error: {}", it.message),
        };
        crate::join([self].into_iter().chain(&self.others).map(line), "\n")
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
