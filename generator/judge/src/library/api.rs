//! What the library declares, and the kinds by which types of Python, C++ and specs are compared.

use ir::DType;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fmt;

/// The parameter types of each overload, by qualified name.
pub type Symbols = BTreeMap<String, Vec<Vec<String>>>;

#[derive(Deserialize)]
pub struct Function {
    /// Those that its documentation puts in quotes.
    pub words: Vec<String>,
    pub overloads: Vec<Overload>,
    /// Those that its documentation names, like `BFLOAT16`.
    pub dtypes: Vec<String>,
}

#[derive(Deserialize)]
pub struct Overload {
    pub text: String,
    pub parameters: Vec<Parameter>,
    pub returns: String,
}

#[derive(Deserialize)]
pub struct Parameter {
    pub name: String,
    /// Empty if the function does not say.
    pub annotation: String,
    pub has_default: bool,
    pub keyword_only: bool,
    pub default: Value,
    /// If it is an enum: each case as Python spells it, and its last name in C++.
    pub cases: Vec<[String; 2]>,
    /// If it is a tensor whose documented shape ends in a number.
    pub last_size: Option<usize>,
}

#[derive(Deserialize)]
pub struct Header {
    pub path: String,
    /// No header at hand declares the function.
    pub is_guess: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Tensor,
    Bool,
    /// With its width, where the language has one.
    Int(Option<DType>),
    Float,
    Double,
    Text,
    List(Box<Kind>),
    MemoryConfig,
    DType,
    Layout,
    Device,
    Absent,
    /// With its last name.
    Other(String),
}

/// The parts between the separators that no bracket encloses.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let parts = text.split(|char| {
        depth += i32::from("<([".contains(char)) - i32::from(">)]".contains(char));
        char == separator && depth == 0
    });
    parts.map(str::trim).collect()
}

fn named(name: &str) -> Kind {
    match name.rsplit([':', '.']).next().unwrap_or_default() {
        "Tensor" => Kind::Tensor,
        "bool" => Kind::Bool,
        "str" | "basic_string" | "basic_string_view" => Kind::Text,
        "MemoryConfig" => Kind::MemoryConfig,
        "DataType" => Kind::DType,
        "Layout" => Kind::Layout,
        "MeshDevice" | "IDevice" | "Device" => Kind::Device,
        "None" => Kind::Absent,
        other => Kind::Other(other.to_owned()),
    }
}

/// Each kind of value that a Python annotation allows.
pub fn python_kinds(annotation: &str) -> Vec<Kind> {
    let kinds = split(annotation, '|').into_iter().flat_map(|choice| {
        let generic = choice.strip_suffix(']').and_then(|it| it.split_once('['));
        match (choice, generic) {
            (_, Some((_, items))) => {
                let first = split(items, ',')[0];
                python_kinds(first).into_iter().map(|item| Kind::List(item.into())).collect()
            }
            ("int", _) => vec![Kind::Int(None)],
            ("float", _) => vec![Kind::Float],
            ("Shape", _) => vec![Kind::List(Kind::Int(None).into())],
            _ => vec![named(choice)],
        }
    });
    kinds.collect()
}

/// A type of a symbol without its `const`, `&` and `*`: its name, and its template's arguments.
pub fn cpp_parts(ty: &str) -> (&str, Vec<&str>) {
    let ty = ty.trim_end_matches(['&', '*', ' ']).trim_end_matches(" const");
    match ty.strip_suffix('>').and_then(|it| it.split_once('<')) {
        Some((name, arguments)) => (name, split(arguments, ',')),
        None => (ty, Vec::new()),
    }
}

/// Whether a parameter of this type takes only a variable.
pub fn is_mutable_reference(ty: &str) -> bool {
    ty.ends_with('&') && !ty.ends_with("const&") && !ty.ends_with("&&")
}

/// C++ for a variable of an optional type that holds nothing, and lives until the call returns.
pub fn empty_variable(ty: &str) -> String {
    format!("*std::make_unique<{}>()", cpp_spelling(ty).replace("<Tensor", "<ttnn::Tensor"))
}

/// Each kind of value that a type of a symbol allows.
pub fn cpp_kinds(ty: &str) -> Vec<Kind> {
    let (name, arguments) = cpp_parts(ty);
    let first = || arguments.first().map(|it| cpp_kinds(it)).unwrap_or_default();
    let int = |dtype| vec![Kind::Int(Some(dtype))];
    match name.rsplit("::").next().unwrap_or_default() {
        "optional" => [first(), vec![Kind::Absent]].concat(),
        "reference_wrapper" => first(),
        "variant" => arguments.iter().flat_map(|it| cpp_kinds(it)).collect(),
        "vector" | "SmallVector" | "array" | "span" => {
            first().into_iter().map(|item| Kind::List(item.into())).collect()
        }
        "Shape" => vec![Kind::List(Kind::Int(Some(DType::Ui32)).into())],
        "float" => vec![Kind::Float],
        "double" => vec![Kind::Double],
        "signed char" => int(DType::I8),
        "short" => int(DType::I16),
        "int" => int(DType::I32),
        "long" | "long long" => int(DType::I64),
        "unsigned char" => int(DType::Ui8),
        "unsigned short" => int(DType::Ui16),
        "unsigned int" => int(DType::Ui32),
        "unsigned long" | "unsigned long long" => int(DType::Ui64),
        _ => vec![named(name)],
    }
}

/// A type of a symbol as its header would spell it, near enough for a message.
pub fn cpp_spelling(ty: &str) -> String {
    let (name, arguments) = cpp_parts(ty);
    match (cpp_kinds(ty).as_slice(), arguments.as_slice()) {
        ([Kind::Int(Some(dtype))], []) => int_spelling(*dtype),
        ([Kind::Text], _) => "std::string".to_owned(),
        (_, []) => name.replace("tt::tt_metal::", "").replace("ttnn::Tensor", "Tensor"),
        (_, [item, length]) if name == "std::array" => {
            format!("{name}<{}, {}>", cpp_spelling(item), length.trim_end_matches("ul"))
        }
        (_, all) if name == "std::variant" => {
            format!("{name}<{}>", ir::join(all.iter().map(|it| cpp_spelling(it)), ", "))
        }
        (_, [first, ..]) => format!("{name}<{}>", cpp_spelling(first)),
    }
}

pub fn int_spelling(dtype: DType) -> String {
    format!("{}int{}_t", if dtype.is_unsigned() { "u" } else { "" }, dtype.bits())
}

impl Kind {
    /// Whether the two are the same but for their widths.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(_), Self::Int(_)) | (Self::Other(_), Self::Other(_)) => true,
            (Self::Float | Self::Double, Self::Float | Self::Double) => true,
            (Self::List(a), Self::List(b)) => a.is_like(b),
            _ => self == other,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Int(Some(dtype)) => return f.write_str(&int_spelling(*dtype)),
            Self::List(item) => return write!(f, "list of {item}"),
            Self::Tensor => "Tensor",
            Self::Bool => "bool",
            Self::Int(None) => "int",
            Self::Float => "float",
            Self::Double => "double",
            Self::Text => "string",
            Self::MemoryConfig => "MemoryConfig",
            Self::DType => "DataType",
            Self::Layout => "Layout",
            Self::Device => "MeshDevice",
            Self::Absent => "nothing",
            Self::Other(name) => name,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_languages_give_the_same_kinds() {
        let cpp = "std::optional<std::variant<int, ttsl::SmallVector<long, 8ul> > > const&";
        assert_eq!(ir::join(cpp_kinds(cpp), ", "), "int32_t, list of int64_t, nothing");
        assert_eq!(
            cpp_spelling(cpp),
            "std::optional<std::variant<int32_t, ttsl::SmallVector<int64_t>>>"
        );
        let python = python_kinds("int | Sequence[int] | None");
        assert_eq!(python.len(), 3);
        assert!(python.iter().zip(cpp_kinds(cpp)).all(|(a, b)| a.is_like(&b)));
    }
}
