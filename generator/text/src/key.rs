//! What a table may hold. The readers take their known keys from these, and the editor's schema
//! takes the rest.

#[derive(Clone, Copy)]
pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub description: &'static str,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Any,
    Bool,
    Int,
    Number,
    Text,
    /// Text in the formula language.
    Expression,
    Choice(&'static [&'static str]),
    Named(Names),
    List(&'static Shape),
    OneOrMany(&'static Shape),
    Either(&'static [Shape]),
    Table(&'static [Key]),
    /// A table of the keys of several lists.
    Joined(&'static [&'static [Key]]),
    /// A table with these keys, and others that the spec names.
    Open(&'static [Key], &'static Shape),
    /// A table whose keys the spec names.
    Map(&'static Shape),
}

/// Names that are listed elsewhere.
#[derive(Clone, Copy)]
pub enum Names {
    DTypes,
    AttributeTypes,
    Primitives,
}

pub const fn key(name: &'static str, shape: Shape, description: &'static str) -> Key {
    Key { name, shape, description }
}

impl AsRef<str> for Key {
    fn as_ref(&self) -> &str {
        self.name
    }
}
