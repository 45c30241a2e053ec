use std::fmt::Display;
use std::path::Path;

pub enum Failure {
    /// Ready to print: `file:line:column: error: cause`.
    Message(String),
    /// Whoever reads stdout has had enough.
    ClosedPipe,
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    pub fn new(path: &Path, cause: impl Display) -> Self {
        Self::Message(format!("{}: error: {cause}", name_of(path)))
    }
}

pub fn name_of(path: &Path) -> String {
    if crate::files::is_standard(path) { "<stdin>".into() } else { path.display().to_string() }
}

pub trait InFile<T> {
    /// Says which file an error is about.
    fn in_file(self, path: &Path) -> Outcome<T>;
}

impl<T> InFile<T> for ir::Result<T> {
    fn in_file(self, path: &Path) -> Outcome<T> {
        self.map_err(|error| Failure::Message(error.in_file(&name_of(path))))
    }
}
