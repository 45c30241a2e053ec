//! A dialect's enums, which attributes hold as integers.

use ir::{DType, Reader, Result, join};

#[derive(Debug, PartialEq)]
pub struct EnumDef {
    /// `quantum.axis`
    pub name: String,
    /// Of the integer attribute that holds it.
    pub dtype: DType,
    pub cases: Vec<String>,
    /// One for each case.
    pub values: Vec<i128>,
    /// For an enum of bits, what stands between the cases that a value has.
    pub separator: Option<String>,
}

impl EnumDef {
    /// Its cases count from 0.
    pub fn new(name: &str, dtype: DType, cases: &[&str]) -> Self {
        let (name, values) = (name.to_owned(), (0..cases.len() as i128).collect());
        Self { name, dtype, cases: crate::def::strings(cases), values, separator: None }
    }

    pub fn valued(self, values: &[i128]) -> Self {
        Self { values: values.to_vec(), ..self }
    }

    pub fn of_bits(self, separator: &str) -> Self {
        Self { separator: Some(separator.to_owned()), ..self }
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (&str, i128)> {
        self.cases.iter().map(String::as_str).zip(self.values.iter().copied())
    }

    pub fn counts_from_zero(&self) -> bool {
        self.values.iter().copied().eq(0..self.values.len() as i128)
    }

    pub fn value_of(&self, case: &str) -> Option<i128> {
        self.entries().find(|it| it.0 == case).map(|it| it.1)
    }

    pub fn case_of(&self, value: i128) -> Option<&str> {
        self.entries().find(|it| it.1 == value).map(|it| it.0)
    }

    pub fn all_bits(&self) -> i128 {
        self.values.iter().fold(0, |all, it| all | it)
    }

    /// As MLIR prints a value: for bits, the cases that stand for several come first.
    pub(crate) fn spelled(&self, value: i128) -> String {
        let Some(separator) = self.separator.as_ref().filter(|_| value != 0) else {
            return self.case_of(value).unwrap_or_default().to_owned();
        };
        let groups = self.entries().rev().filter(|it| it.1.count_ones() > 1);
        let mut left = value;
        let present =
            groups.chain(self.entries().filter(|it| it.1.count_ones() == 1)).filter(|(_, bits)| {
                let is_there = left & bits == *bits;
                left &= if is_there { !bits } else { -1 };
                is_there
            });
        join(present.map(|it| it.0), separator)
    }

    /// The value of one case, or for bits of any number of them.
    pub fn parse(&self, text: &str) -> Option<i128> {
        match &self.separator {
            Some(_) if text.is_empty() => Some(0),
            Some(separator) => text
                .split(separator.trim())
                .try_fold(0, |all, it| Some(all | self.value_of(it.trim())?)),
            None => self.value_of(text),
        }
    }

    /// In an op's format, several bits are quoted.
    pub(crate) fn read(&self, reader: &mut Reader, is_parameter: bool) -> Result<i128> {
        let (start, separator) =
            (reader.offset(), self.separator.as_deref().filter(|_| is_parameter));
        let mut text = match reader.ahead().starts_with('"') {
            true => reader.attribute()?.as_str().unwrap_or_default().to_owned(),
            false if reader.ahead().starts_with(char::is_alphabetic) => reader.word().to_owned(),
            false => return reader.fail_at(start, self.expectation()),
        };
        while let Some(separator) = separator.filter(|it| reader.eat(it.trim())) {
            text.extend([separator, reader.word()]);
        }
        self.parse(&text).map_or_else(|| reader.fail_at(start, self.expectation()), Ok)
    }

    fn expectation(&self) -> String {
        format!(
            "expected {} of {}",
            if self.separator.is_some() { "some" } else { "one" },
            self.cases.join(", ")
        )
    }
}
