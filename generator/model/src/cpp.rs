//! The library's C++ types: the `[cpp]` table, and the spellings that it allows.

use formula::Ty;
use ir::DType;
use std::collections::BTreeMap;
use text::{Diagnostics, Table, Text};

const MAX_SPELLING: usize = 200;

/// How C++ spells a value.
#[derive(Clone, Debug, PartialEq)]
pub enum CppType {
    Plain,
    Int {
        name: String,
        dtype: DType,
    },
    Float,
    Double,
    /// In `name`, `{}` stands for the result's element type.
    List {
        name: String,
        element: Box<CppType>,
        length: Option<usize>,
        wrapped: bool,
        templates: Option<[String; 2]>,
    },
}

/// What a parameter of some type gets when the spec gives it no value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    MemoryConfig,
    DType,
    Layout,
    Device { by_reference: bool },
}

#[derive(Clone)]
enum Entry {
    Value(CppType),
    List { wrapped: bool, element: Option<String>, templates: Option<[String; 2]> },
    Role(Role),
}

#[derive(Default)]
pub struct CppTable(BTreeMap<String, Entry>);

/// A spelling without its `const`, `&` and `std::optional`, and whether it had the last.
pub fn bare(spelling: &str) -> (&str, bool) {
    let spelling = spelling.trim().trim_end_matches('&').trim_start_matches("const ").trim();
    match spelling.strip_prefix("std::optional<").and_then(|rest| rest.strip_suffix('>')) {
        Some(held) => (held.trim().trim_start_matches("const ").trim(), true),
        None => (spelling, false),
    }
}

impl CppTable {
    pub fn add(&mut self, name: &Text, table: Table) -> Option<()> {
        let list = |wrapped| Entry::List {
            wrapped,
            element: table.string("element"),
            templates: table.string("python").zip(table.string("cpp")).map(Into::into),
        };
        let int = match table.get("dtype") {
            Some(dtype) => dtype.dtype(table.diagnostics)?,
            None => DType::I32,
        };
        let forms = [
            ("plain", Entry::Value(CppType::Plain)),
            ("integer", Entry::Value(CppType::Int { name: name.value.clone(), dtype: int })),
            ("float", Entry::Value(CppType::Float)),
            ("double", Entry::Value(CppType::Double)),
            ("list", list(false)),
            ("wrapped_list", list(true)),
            ("memory_config", Entry::Role(Role::MemoryConfig)),
            ("dtype", Entry::Role(Role::DType)),
            ("layout", Entry::Role(Role::Layout)),
            ("device_pointer", Entry::Role(Role::Device { by_reference: false })),
            ("device", Entry::Role(Role::Device { by_reference: true })),
        ];
        table.required("form")?;
        self.0.insert(name.value.clone(), table.choice("form", &forms)?);
        Some(())
    }

    /// The namespace may be left out or put in: `SmallVector` is `ttsl::SmallVector`.
    fn entry(&self, name: &str) -> Option<(&String, &Entry)> {
        let last = |name: &str| name.rsplit("::").next().map(|last| last.replace(' ', ""));
        (self.0.get_key_value(name))
            .or_else(|| self.0.iter().find(|(known, _)| last(known) == last(name)))
    }

    pub fn role(&self, spelling: &str) -> Option<Role> {
        if let Entry::Role(role) = self.entry(bare(spelling).0)?.1 { Some(*role) } else { None }
    }

    pub fn resolve(&self, text: &Text, diagnostics: &Diagnostics) -> Option<CppType> {
        let resolved = match text.value.len() {
            ..=MAX_SPELLING => self.spelled(&text.value, 0),
            _ => Err(text.value.as_str()),
        };
        match resolved {
            Ok((_, ty)) => Some(ty),
            Err(name) => diagnostics.unknown(text.span, "C++ type", name, self.0.keys()),
        }
    }

    /// The type's own spelling and the type, or else the part that is not known.
    fn spelled<'a>(
        &'a self,
        spelling: &'a str,
        depth: usize,
    ) -> Result<(String, CppType), &'a str> {
        let spelling = bare(spelling).0;
        if spelling == "Element" && depth > 0 {
            return Ok(("{}".to_owned(), CppType::Plain));
        }
        let template = spelling.strip_suffix('>').and_then(|rest| rest.split_once('<'));
        let (head, arguments) =
            template.map_or((spelling, None), |(head, rest)| (head.trim(), Some(rest)));
        let (name, entry) = self.entry(head).filter(|_| depth < 4).ok_or(head)?;
        let (wrapped, fixed, templates) = match (entry, arguments) {
            (Entry::Value(ty), None) => return Ok((name.clone(), ty.clone())),
            (Entry::Role(_), None) => return Ok((name.clone(), CppType::Plain)),
            (Entry::List { wrapped, element, templates }, _) => {
                (*wrapped, element.as_deref(), templates.clone())
            }
            _ => return Err(spelling),
        };
        let element = arguments.or(fixed).ok_or(spelling)?;
        let sized =
            element.rsplit_once(',').and_then(|(it, size)| Some((it, size.trim().parse().ok()?)));
        let (inner, element) = self.spelled(sized.map_or(element, |(it, _)| it), depth + 1)?;
        let length = sized.map(|(_, length): (_, usize)| length);
        let name = match (arguments, length) {
            (None, _) => name.clone(),
            (_, None) => format!("{name}<{inner}>"),
            (_, Some(length)) => format!("{name}<{inner}, {length}>"),
        };
        Ok((
            name.clone(),
            CppType::List { name, element: element.into(), length, wrapped, templates },
        ))
    }
}

impl CppType {
    pub fn holds(&self, ty: &Ty) -> bool {
        match (self, ty.present()) {
            (Self::List { element, .. }, Ty::List(item)) => element.holds(item),
            (Self::List { .. }, ty) => *ty == Ty::Elements,
            (Self::Int { .. }, ty) => *ty == Ty::Int,
            (Self::Float | Self::Double, ty) => ty.is_scalar(),
            (Self::Plain, ty) => {
                ty.is_scalar()
                    || matches!(ty, Ty::Bool | Ty::Text | Ty::DType | Ty::Tensor | Ty::Enum(_))
            }
        }
    }
}
