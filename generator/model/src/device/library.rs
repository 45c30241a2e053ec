//! The call into the ttnn library, for both languages.

use super::params::{Param, Plan};
use crate::Field;
use crate::cpp::{CppTable, CppType, Role, bare};
use crate::draft::Draft;
use crate::names::{header_path, is_identifier, qualified_name};
use dialect::Structure;
use formula::{Expr, Routine, RoutineBuilder, Ty};
use ir::Arity;
use text::{Data, Span, Table, Text};

pub struct Library {
    pub home: Home,
    /// Empty for a function of TTML.
    pub python: String,
    pub cpp: String,
    pub header: String,
    /// A case of `backend::emit::Returns`.
    pub returns: &'static str,
    pub params: Vec<LibraryParam>,
    /// Where the spec gives `python`, `cpp` and `header`.
    pub spans: [Span; 3],
}

/// The library that has the function.
pub enum Home {
    Ttnn,
    /// tt-train's library, of which tt-mlir compiles only the sources that its ops need.
    Ttml {
        sources: Vec<String>,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Language {
    Python,
    Cpp,
}

pub struct LibraryParam {
    /// The Python keyword, if it is passed by one.
    pub name: String,
    pub is_keyword: bool,
    pub only: Option<Language>,
    pub arg: LibraryArg,
    /// Whether its `cpp` type is a `std::optional`.
    pub is_optional: bool,
    pub states_cpp: bool,
    /// Of its entry in `params`.
    pub span: Span,
    /// All that the entry says, however it is spaced.
    pub meaning: String,
    /// The field of the spec's own op that it passes on.
    pub from: Option<Field>,
}

pub enum LibraryArg {
    Value(Expr, CppType),
    Constant(Expr),
    Struct(Expr, &'static Structure),
    Absent,
    ResultMemoryConfig,
    ResultDType,
    ResultLayout,
    Device { by_reference: bool },
}

impl Library {
    pub fn is_ttml(&self) -> bool {
        matches!(self.home, Home::Ttml { .. })
    }

    pub fn has_python(&self) -> bool {
        !self.is_ttml()
    }

    pub fn takes_device(&self) -> bool {
        self.params.iter().any(|param| matches!(param.arg, LibraryArg::Device { .. }))
    }

    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.params.iter().filter_map(|param| match &param.arg {
            LibraryArg::Value(value, _)
            | LibraryArg::Constant(value)
            | LibraryArg::Struct(value, _) => Some(value),
            _ => None,
        })
    }
}

pub fn read(plan: &Plan, draft: &Draft, ttnn: Table, cpp: &CppTable) -> Option<Routine<Library>> {
    let diagnostics = ttnn.diagnostics;
    let entries =
        plan.params.iter().map(|param| (param, Table { node: &param.entry, diagnostics }));
    let params: Vec<_> =
        entries.filter_map(|(param, table)| library_param(param, table, draft, cpp)).collect();
    let passed = |index| plan.params.iter().any(|param| param.field == Some(Field::Operand(index)));
    for (_, operand) in
        plan.signature.operands.iter().enumerate().filter(|(index, _)| !passed(*index))
    {
        diagnostics.error(operand.span, format!("`params` drops operand `{}`", operand.name));
    }
    let kinds =
        [("tensor", "Tensor"), ("list", "List"), ("tuple", "Tuple"), ("variant", "Variant")];
    let is_list = plan.signature.results.len() > 1 || plan.signature.gives_list();
    let usual = if is_list { "List" } else { "Tensor" };
    let cpp = match ttnn.text("cpp_function") {
        Some(text) => qualified_name(text, "::", diagnostics),
        None => Some(plan.function.replace('.', "::")),
    };
    let span_of = |key| ttnn.get(key).map_or(plan.span, |node| node.span);
    let home = home(ttnn)?;
    let (python, namespace) = match home {
        Home::Ttnn => (format!("ttnn.{}", plan.function), "ttnn"),
        Home::Ttml { .. } => (String::new(), "ttml::metal"),
    };
    let library = Library {
        home,
        python,
        spans: ["function", "cpp_function", "header"].map(span_of),
        returns: ttnn.choice("returns", &kinds).unwrap_or(usual),
        header: header_path(ttnn.required_text("header")?, diagnostics)?,
        cpp: format!("{namespace}::{}", cpp?),
        params,
    };
    let mut routine = RoutineBuilder::new(&draft.scope);
    routine.need(library.exprs());
    Some(routine.finish(library))
}

pub fn is_in_ttml(ttnn: Table) -> bool {
    ttnn.choice("library", &[("ttnn", false), ("ttml", true)]) == Some(true)
}

fn home(ttnn: Table) -> Option<Home> {
    if !is_in_ttml(ttnn) {
        ttnn.forbid(&["sources"], "without `library = \"ttml\"`");
        return Some(Home::Ttnn);
    }
    ttnn.required("sources")?;
    let sources = ttnn.texts("sources").into_iter().map(|it| header_path(it, ttnn.diagnostics));
    Some(Home::Ttml { sources: Vec::from_iter(sources).into_iter().collect::<Option<_>>()? })
}

fn library_param(
    param: &Param,
    table: Table,
    draft: &Draft,
    types: &CppTable,
) -> Option<LibraryParam> {
    let scopes =
        [("python", Some(Language::Python)), ("cpp", Some(Language::Cpp)), ("dialect", None)];
    let only = match table.choice("only", &scopes) {
        Some(language) => Some(language?),
        None => None,
    };
    let (name, is_keyword) = match table.get("keyword").map(|node| (&node.data, node.span)) {
        None => (param.name.clone(), false),
        Some((Data::Bool(is_keyword), _)) => (param.name.clone(), *is_keyword),
        Some((Data::Text(name), _)) if is_identifier(&name.value) => (name.value.clone(), true),
        Some((_, span)) => {
            return table.diagnostics.fail(span, "expected true, or the Python keyword");
        }
    };
    let arg = match (param.field, table.text("value")) {
        (Some(field), _) => {
            valued(draft.scope.signature.field(field), Some(field), table, draft, types)?
        }
        (None, Some(text)) => valued(draft.checker(text).infer()?, None, table, draft, types)?,
        (None, None) => implied(table, draft, types)?,
    };
    let is_optional = table.text("cpp").is_some_and(|cpp| bare(&cpp.value).1);
    let (span, meaning, states_cpp) = (table.span(), table.node.fingerprint(), table.has("cpp"));
    Some(LibraryParam {
        name,
        is_keyword,
        only,
        arg,
        is_optional,
        states_cpp,
        span,
        meaning,
        from: param.from,
    })
}

fn valued(
    value: Expr,
    field: Option<Field>,
    table: Table,
    draft: &Draft,
    types: &CppTable,
) -> Option<LibraryArg> {
    let (signature, diagnostics) = (&draft.scope.signature, table.diagnostics);
    let tensors = Text::derived("std::vector<Tensor>", table.span());
    let (usual, value) = match field {
        _ if value.is_absent() => return Some(LibraryArg::Absent),
        _ if value.ty == Ty::Constant => return Some(LibraryArg::Constant(value)),
        Some(Field::Attr(index)) if let Some(ty) = signature.attrs[index].ty.structure() => {
            return Some(LibraryArg::Struct(value, ty));
        }
        Some(Field::Operand(index)) if signature.operands[index].arity == Arity::Variadic => {
            (Some(&tensors), value)
        }
        Some(Field::Attr(index)) if *value.ty.present() == Ty::OneOrMany => {
            (None, draft.scope.get(&signature.attrs[index].name)?)
        }
        Some(Field::Attr(index)) => (signature.attrs[index].ty.cpp.as_ref(), value),
        _ => (None, value),
    };
    let spelling = table.text("cpp").or(usual);
    let cpp = spelling.map_or(Some(CppType::Plain), |it| types.resolve(it, diagnostics))?;
    if cpp.holds(&value.ty) {
        return Some(LibraryArg::Value(value, cpp));
    }
    match table.text("cpp") {
        Some(text) => diagnostics
            .fail(text.span, format!("`{}` cannot hold a value of type {}", text.value, value.ty)),
        None => diagnostics
            .fail(table.span(), format!("a value of type {} needs `cpp`, its C++ type", value.ty)),
    }
}

fn implied(table: Table, draft: &Draft, types: &CppTable) -> Option<LibraryArg> {
    let cpp = table.text("cpp").map_or("", |text| &text.value);
    let has_result = !draft.scope.signature.results.is_empty();
    Some(match types.role(cpp) {
        Some(Role::Device { by_reference }) => LibraryArg::Device { by_reference },
        Some(Role::MemoryConfig) if has_result => LibraryArg::ResultMemoryConfig,
        Some(Role::DType) if has_result => LibraryArg::ResultDType,
        Some(Role::Layout) if has_result => LibraryArg::ResultLayout,
        _ if bare(cpp).1 => LibraryArg::Absent,
        _ => {
            let message =
                "this parameter needs `from`, `value`, or a `cpp` type that is a `std::optional`";
            return table.diagnostics.fail(table.span(), message);
        }
    })
}
