//! A function's C++ parameters, each paired with its Python one and given a part in the spec.

use super::Gap;
use crate::library::api::{Function, Kind, Overload, Parameter, Symbols};
use crate::library::api::{cpp_kinds, cpp_parts, cpp_spelling, int_spelling, python_kinds};
use crate::library::api::{empty_variable, is_mutable_reference};
use heck::{ToShoutySnakeCase, ToSnakeCase};
use ir::{Arity, DType};
use model::{TypeTable, is_field_name};
use serde_json::{Value, json};

const ACTIVATIONS: [&str; 5] = ["relu", "relu6", "gelu", "silu", "sigmoid"];

#[derive(Clone)]
pub struct Plan {
    pub symbol: String,
    /// Its place among the Python overloads.
    pub overload: usize,
    pub entries: Vec<Entry>,
    pub returns_list: bool,
    /// What the function's documentation puts in quotes.
    pub words: Vec<String>,
}

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub cpp: String,
    pub kind: Kind,
    /// Its Python name, if Python has it.
    pub python: Option<String>,
    pub keyword: Option<String>,
    pub is_required: bool,
    pub last_size: Option<usize>,
    pub role: Role,
}

#[derive(Clone)]
pub enum Role {
    Operand(Arity),
    Attr(Attr),
    /// An entry of `[params]`.
    Shared,
    /// Its C++ type says what it gets: nothing, the device, or a fact about the result.
    Implied,
    /// It always gets this expression.
    Fixed(String),
    /// It gets this constant, which stands for nothing.
    Empty(EnumCase),
    Unknown,
}

#[derive(Clone)]
pub struct Attr {
    pub ty: &'static str,
    /// If it is not the type's own.
    pub cpp: Option<String>,
    pub default: Option<Value>,
    pub is_optional: bool,
    pub length: Option<usize>,
    /// If the library takes one of its enums.
    pub cases: Vec<EnumCase>,
    /// The strings that the library takes, if it refuses others.
    pub choices: Vec<String>,
}

#[derive(Clone)]
pub struct EnumCase {
    /// As the attribute has it.
    pub name: String,
    /// Its entry of `[constants]`, which may be yet to be made.
    pub constant: String,
    pub python: String,
    pub cpp: String,
}

impl Entry {
    pub fn has_word(&self, words: &[&str]) -> bool {
        self.name.split('_').any(|word| words.contains(&word))
    }

    pub fn is_index(&self) -> bool {
        self.has_word(&["index", "indices", "idx"])
    }

    pub fn is_axis(&self) -> bool {
        let is_integral = matches!(&self.kind, Kind::Int(_) | Kind::List(_));
        is_integral && ["dim", "dims", "axis", "axes", "dim1", "dim2"].contains(&self.name.as_str())
    }
}

impl Plan {
    /// Those that the spec needs in `[constants]`.
    pub fn constants(&self) -> impl Iterator<Item = &EnumCase> {
        self.entries.iter().flat_map(|entry| match &entry.role {
            Role::Attr(attr) => &attr.cases[..],
            Role::Empty(constant) => std::slice::from_ref(constant),
            _ => &[],
        })
    }

    /// The Python parameters to which the spec passes nothing.
    pub fn left_out<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = &'a str> {
        let is_passed = |entry: &Entry| match entry.role {
            Role::Implied => {
                [Kind::MemoryConfig, Kind::Device, Kind::DType, Kind::Layout].contains(&entry.kind)
            }
            Role::Empty(_) => false,
            _ => true,
        };
        let names = function.overloads[self.overload].parameters.iter().map(|it| it.name.as_str());
        names.filter(move |name| {
            !self.entries.iter().any(|it| it.python.as_deref() == Some(name) && is_passed(it))
        })
    }

    pub fn gaps(&self) -> Vec<Gap> {
        let unknown = self.entries.iter().filter(|entry| matches!(entry.role, Role::Unknown));
        unknown
            .map(|it| ("parameter", format!("`{}` is a `{}`, and needs a value", it.name, it.cpp)))
            .collect()
    }
}

fn is_match(cpp: &str, parameter: &Parameter) -> bool {
    let python = python_kinds(&parameter.annotation);
    let mut kinds = cpp_kinds(cpp).into_iter().filter(|kind| *kind != Kind::Absent);
    kinds.any(|kind| python.iter().any(|other| kind.is_like(other)))
}

/// Symbols have no names, so each C++ parameter takes the first Python one of its kind.
fn paired<'a>(types: &[String], overload: &'a Overload) -> Vec<Option<&'a Parameter>> {
    let mut free: Vec<_> = overload.parameters.iter().collect();
    let each = types.iter().map(|ty| {
        let is_namesake = |it: &&Parameter| {
            python_kinds(&it.annotation)
                .iter()
                .any(|kind| matches!(kind, Kind::Other(_)) && cpp_kinds(ty).contains(kind))
        };
        let at = free
            .iter()
            .position(is_namesake)
            .or_else(|| free.iter().position(|it| is_match(ty, it)));
        at.map(|at| free.remove(at))
    });
    each.collect()
}

/// From the overloads that are most alike, and of those the one with the most tensors.
pub fn plan(
    function: &Function,
    symbols: &Symbols,
    usual: &str,
    types: &TypeTable,
) -> Option<Plan> {
    let inner = format!("{usual}_impl");
    let mut candidates = Vec::new();
    for (symbol, cpp) in symbols
        .iter()
        .filter(|it| *it.0 != inner)
        .flat_map(|(name, all)| all.iter().map(move |it| (name, it)))
    {
        for (index, overload) in function.overloads.iter().enumerate() {
            let pairs = paired(cpp, overload);
            let is_paired =
                |it: &Parameter| pairs.iter().flatten().any(|other| other.name == it.name);
            if overload.parameters.iter().all(|it| it.has_default || is_paired(it)) {
                let count = |kind: fn(&Kind) -> bool| {
                    cpp.iter().filter(|ty| cpp_kinds(ty).iter().all(kind)).count()
                };
                let unpaired = pairs.iter().filter(|it| it.is_none()).count();
                let tensors = count(|kind| *kind == Kind::Tensor);
                let required = overload.parameters.iter().filter(|it| !it.has_default).count();
                let rank = (
                    symbol != usual,
                    unpaired,
                    usize::MAX - tensors,
                    usize::MAX - required,
                    symbol.len(),
                );
                candidates.push((rank, symbol, cpp, index, pairs));
            }
        }
    }
    let (_, symbol, cpp, index, pairs) = candidates.into_iter().min_by_key(|it| it.0)?;
    let (mut entries, mut by_position, mut is_at_outputs) = (Vec::<Entry>::new(), 0, false);
    for (at, (ty, parameter)) in cpp.iter().zip(pairs).enumerate() {
        let next = function.overloads[index].parameters.get(by_position);
        // A keyword says what a bare number or flag is. nanobind's unnamed `arg0` can have none.
        let is_positional = parameter.zip(next).is_some_and(|(own, next)| {
            let is_bare = ty.contains("Tensor") || own.name.starts_with("arg");
            is_bare && own.name == next.name && !own.has_default && !own.keyword_only
        });
        by_position += usize::from(is_positional);
        let mut entry = entry(ty, parameter, (at, is_positional), &function.words, types);
        // A tensor that the caller may allocate for a result is no operand, nor are those after it.
        if matches!(entry.role, Role::Operand(Arity::Optional)) {
            is_at_outputs |= entry.has_word(&["out", "output", "outputs", "preallocated"])
                || entry.name == "optional";
            if is_at_outputs || entry.name.ends_with("_grad") {
                entry.role = Role::Implied;
            }
        }
        if matches!(entry.role, Role::Implied)
            && is_mutable_reference(ty)
            && ty.contains("optional")
        {
            let (constant, cpp) = (
                format!(
                    "NO_{}",
                    entry
                        .cpp
                        .replace("std::optional", "")
                        .replace("std::", "")
                        .to_shouty_snake_case()
                ),
                empty_variable(ty),
            );
            entry.role =
                Role::Empty(EnumCase { name: String::new(), constant, python: "None".into(), cpp });
        }
        if entries.iter().any(|other| other.name == entry.name) || entry.name == "result" {
            entry.name += &format!("_{at}");
        }
        entries.push(entry);
    }
    if !entries.iter().any(|it| ["input", "input_b"].contains(&it.name.as_str())) {
        let lone = entries.iter_mut().find(|it| it.name == "input_a");
        lone.into_iter().for_each(|entry| entry.name = "input".to_owned());
    }
    let mut operands =
        Vec::from_iter(entries.iter_mut().filter(|it| matches!(it.role, Role::Operand(_))));
    if let [a, b] = &mut operands[..]
        && [&a.name, &b.name] == ["input_a", "input_b"]
    {
        (a.name, b.name) = ("lhs".to_owned(), "rhs".to_owned());
    }
    // What comes after the last thing that a spec would pass keeps its default.
    let matters = |entry: &Entry| match entry.role {
        Role::Operand(_) | Role::Attr(_) => true,
        Role::Shared if is_compute_config(&entry.cpp) => true,
        _ => entry.is_required || [Kind::MemoryConfig, Kind::Device].contains(&entry.kind),
    };
    // So does all from the first thing that it could not pass, unless some of that is required.
    let optional_from = entries.iter().rposition(|it| it.is_required).map_or(0, |last| last + 1);
    let unknown = entries[optional_from..].iter().position(|it| matches!(it.role, Role::Unknown));
    entries.truncate(unknown.map_or(entries.len(), |at| optional_from + at));
    entries.truncate(entries.iter().rposition(matters).map_or(0, |last| last + 1));
    let returns_list = function.overloads[index].returns == "list[Tensor]";
    Some(Plan {
        symbol: symbol.clone(),
        overload: index,
        entries,
        returns_list,
        words: function.words.clone(),
    })
}

/// Without one, a kernel that multiplies or sums is several times less precise.
fn is_compute_config(cpp: &str) -> bool {
    cpp.contains("ComputeKernelConfig")
}

/// Of the alternatives of a variant, the one that can say the most.
fn widest(ty: &str) -> &str {
    let (name, arguments) = cpp_parts(ty);
    let rank = |choice: &&str| match cpp_kinds(choice).first() {
        Some(Kind::Tensor) => 0,
        Some(Kind::List(_)) => 1,
        Some(Kind::Float | Kind::Double) => 2,
        Some(Kind::Other(_)) => 4,
        _ => 3,
    };
    match name {
        "std::optional" | "std::variant" => {
            arguments.into_iter().min_by_key(rank).map_or(ty, widest)
        }
        _ => ty,
    }
}

fn entry(
    ty: &str,
    parameter: Option<&Parameter>,
    (at, is_positional): (usize, bool),
    words: &[String],
    types: &TypeTable,
) -> Entry {
    let python = parameter.map(|it| it.name.clone());
    let name = match python.as_deref().map(str::to_lowercase) {
        Some(name) if is_field_name(&name.replace("_tensor", "")) && !name.contains("_tensors") => {
            name.replace("_tensor", "")
        }
        Some(name) if is_field_name(&name) => name,
        _ => format!("parameter_{}", at + 1),
    };
    let (held, takes_nothing) = (widest(ty), cpp_kinds(ty).contains(&Kind::Absent));
    let kind = cpp_kinds(held).into_iter().next().unwrap_or(Kind::Absent);
    let default = parameter.map(|it| &it.default).filter(|it| !it.is_null());
    let is_required = parameter.is_some_and(|it| !it.has_default);
    let cpp = match kind {
        Kind::Device if ty.contains('*') => "MeshDevice*".to_owned(),
        Kind::Device => "MeshDevice".to_owned(),
        _ => cpp_spelling(ty),
    };
    let is_shared = types.params.get(&name).is_some_and(|shared| {
        let is_same =
            shared.cpp.as_ref() == Some(&cpp) || is_compute_config(ty) && shared.is_attribute;
        is_same && shared.is_keyword && !is_positional && python.as_ref() == Some(&name)
    });
    let attr = parameter.and_then(|it| {
        let named = enum_attr(held, it, types)
            .or_else(|| activation(&kind, words).filter(|_| takes_nothing));
        named.or_else(|| attr(&kind, held, default, takes_nothing))
    });
    let role = match (&kind, attr) {
        _ if is_shared => Role::Shared,
        (Kind::MemoryConfig | Kind::Device, ..) => Role::Implied,
        (Kind::DType | Kind::Layout, ..) => Role::Implied,
        (Kind::Tensor, ..) if !takes_nothing && parameter.is_some() => Role::Operand(Arity::One),
        (Kind::Tensor, ..) if parameter.is_some() => Role::Operand(Arity::Optional),
        (Kind::List(item), ..)
            if **item == Kind::Tensor && is_required && !ty.contains("optional") =>
        {
            Role::Operand(Arity::Variadic)
        }
        (_, Some(attr)) => Role::Attr(attr),
        _ if takes_nothing => Role::Implied,
        _ => Role::Unknown,
    };
    let (keyword, last_size) =
        (python.clone().filter(|_| !is_positional), parameter.and_then(|it| it.last_size));
    Entry { name, cpp, kind, python, keyword, is_required, last_size, role }
}

/// A fused activation, by the names that the library itself turns into one.
fn activation(kind: &Kind, words: &[String]) -> Option<Attr> {
    if !matches!(kind, Kind::Other(name) if name.ends_with("UnaryWithParam")) {
        return None;
    }
    let is_named = |name: &&str| words.iter().any(|word| word == name);
    let names =
        ACTIVATIONS.into_iter().filter(|it| is_named(it) || !ACTIVATIONS.iter().any(is_named));
    let case = |name: &str, python: String, cpp: String| EnumCase {
        name: name.to_owned(),
        constant: format!("ACTIVATION_{}", name.to_uppercase()),
        python,
        cpp,
    };
    let named = names.map(|name| {
        let cpp = format!("ttnn::operations::unary::utils::string_to_unary_with_param({name:?})");
        case(name, format!("{name:?}"), cpp)
    });
    Some(Attr::of_cases(
        [case("none", "None".into(), "std::nullopt".into())].into_iter().chain(named).collect(),
        Some(json!("none")),
    ))
}

impl Attr {
    fn of_cases(cases: Vec<EnumCase>, default: Option<Value>) -> Self {
        let choices = cases.iter().map(|it| it.name.clone()).collect();
        Self { ty: "string", cpp: None, default, is_optional: false, length: None, cases, choices }
    }
}

/// A string that names a case of the library's enum `cpp`. One that may be absent is left so.
fn enum_attr(cpp: &str, parameter: &Parameter, types: &TypeTable) -> Option<Attr> {
    let (owner, default) = (cpp_parts(cpp).0, parameter.default["library"].as_str());
    let cases = parameter.cases.iter().map(|[python, in_cpp]| {
        let name = python.rsplit('.').next().unwrap_or_default().to_snake_case();
        let known = types.constants.iter().find(|(_, (known, _))| known == python);
        let own = format!("{}_{name}", owner.rsplit("::").next().unwrap_or_default());
        let constant = known.map_or(own.to_shouty_snake_case(), |(name, _)| name.clone());
        EnumCase { name, constant, python: python.clone(), cpp: format!("{owner}::{in_cpp}") }
    });
    let cases: Vec<_> = cases.collect();
    let last = |spelling: &str| spelling.rsplit('.').next().map(str::to_owned);
    let default = cases.iter().find(|it| last(&it.python) == default.and_then(last));
    let default = default.map(|it| json!(it.name));
    (!cases.is_empty() && (default.is_some() || !parameter.has_default))
        .then(|| Attr::of_cases(cases, default))
}

fn attr(kind: &Kind, held: &str, default: Option<&Value>, takes_nothing: bool) -> Option<Attr> {
    let length = match cpp_parts(held) {
        ("std::array", arguments) => arguments.last()?.trim_end_matches("ul").parse().ok(),
        _ => None,
    };
    let (ty, cpp) = match kind {
        Kind::Bool => ("bool", None),
        Kind::Float => ("f32", None),
        Kind::Double => ("f64", None),
        Kind::Text => ("string", None),
        Kind::Int(Some(DType::I32)) => ("i32", None),
        Kind::Int(Some(DType::Ui32)) => ("ui32", None),
        Kind::Int(Some(DType::I64)) => ("i64", None),
        Kind::Int(Some(dtype)) => {
            (if dtype.bits() > 32 { "i64" } else { "i32" }, Some(int_spelling(*dtype)))
        }
        Kind::List(item) if **item == Kind::Float && !takes_nothing && default.is_none() => {
            ("elements", Some(cpp_spelling(held)))
        }
        Kind::List(item) => {
            let Kind::Int(Some(dtype)) = **item else { return None };
            let ty = if dtype.bits() > 32 { "i64s" } else { "i32s" };
            let spelling = cpp_spelling(held).replace("std::span", "std::vector");
            let spelling =
                if spelling.ends_with("Shape") { "ttnn::Shape".to_owned() } else { spelling };
            (ty, Some(spelling).filter(|it| !it.starts_with("ttsl::SmallVector<int")))
        }
        _ => return None,
    };
    let default = default.map(|value| match (kind, value.as_f64()) {
        (Kind::List(_), Some(_)) => json!([value]),
        (Kind::Float | Kind::Double, Some(number)) => json!(number),
        _ => value.clone(),
    });
    let is_optional = takes_nothing && default.is_none();
    let length = length.filter(|_| ty != "elements");
    Some(Attr { ty, cpp, is_optional, default, length, cases: Vec::new(), choices: Vec::new() })
}
