//! Where ODS puts spaces between the elements of a format.

pub(super) struct Spacing {
    wants_space: bool,
    follows_punctuation: bool,
}

impl Spacing {
    /// As after a name or a value.
    pub const USUAL: Self = Self { wants_space: true, follows_punctuation: false };

    pub fn before_value(&mut self) -> &'static str {
        let Self { wants_space, follows_punctuation } = std::mem::replace(self, Self::USUAL);
        if wants_space || !follows_punctuation { " " } else { "" }
    }

    pub fn before_literal(&mut self, text: &str) -> &'static str {
        if super::is_blank(text) {
            *self = Self { wants_space: false, follows_punctuation: true };
            return "";
        }
        let is_one_of = |chars: &str| text.len() == 1 && chars.contains(text);
        let is_tight = is_one_of(if self.follows_punctuation { ">)}]," } else { "<>(){}[]," });
        let has_space = self.wants_space && !is_tight;
        self.wants_space = !is_one_of("<({[");
        self.follows_punctuation = !text.starts_with(|it: char| it == '_' || it.is_alphabetic());
        if has_space { " " } else { "" }
    }

    pub fn after_dictionary(&mut self) {
        self.follows_punctuation = false;
    }
}
