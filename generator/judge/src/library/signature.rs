//! A spec's `params`, held against the library's Python signatures and C++ symbols.

use super::api::{Kind, Overload, Parameter, cpp_kinds, cpp_spelling, python_kinds};
use super::api::{empty_variable, is_mutable_reference};
use super::defaults::Defaults;
use super::session::Session;
use anyhow::Result;
use formula::{Const, Ty};
use model::{Attr, CppType, Field, Language, Library, LibraryArg, LibraryParam, Model, Value};
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use text::{Diagnostic, suggestion};

const A_CONSTANT: &str = "a constant";

#[derive(Default)]
pub struct Findings {
    /// With these, the call cannot be tried.
    pub python: Vec<Diagnostic>,
    pub cpp: Vec<Diagnostic>,
    pub defaults: Vec<Diagnostic>,
    /// The function's entries in the lock file, as they are now.
    pub seen: Defaults,
}

pub fn check(
    session: &Session,
    model: &Model,
    device_op: &str,
    accepted: &Defaults,
) -> Result<Findings> {
    let library = &model.devices[device_op].library.value;
    let (path, mut findings) = (library.python.trim_start_matches("ttnn."), Findings::default());
    let Some(function) = session.function(path)? else {
        let operations = session.operations()?;
        let last = path.rsplit('.').next();
        let moved =
            operations.iter().filter(|it| it.rsplit('.').next() == last).min_by_key(|it| it.len());
        let help =
            moved.map(|it| format!("it has ttnn.{it}")).or_else(|| suggestion(path, &operations));
        let message = format!("ttnn {} has no function `{path}`", session.version);
        findings.python.push(Diagnostic::new(library.spans[0], message).help(help));
        return Ok(findings);
    };
    let bindings = function.overloads.iter().map(|overload| bind(library, overload));
    if let Some(binding) = bindings.min_by_key(|binding| binding.faults.len()) {
        let signature = &model.ops
            [&model.spec(&model.ops[device_op].spec).map_or(device_op, |it| &it.op).to_owned()]
            .signature;
        let attr = |param: &LibraryParam| match param.from {
            Some(Field::Attr(index)) => Some(&signature.attrs[index]),
            _ => None,
        };
        for (parameter, param) in binding.overload.parameters.iter().zip(&binding.passed) {
            let key = format!("{path}.{}", parameter.name);
            let fault = match param {
                Some(param) => attr(param)
                    .and_then(|it| own_default(key, it, parameter, accepted, &mut findings.seen)),
                None => left_out(key, library, parameter, accepted, &mut findings.seen),
            };
            findings.defaults.extend(fault);
        }
        findings.cpp.extend(exchanged_in_cpp(library, &binding));
        findings.python = binding.faults;
    }
    findings.cpp.extend(check_cpp(session, library)?);
    Ok(findings)
}

/// What a parameter passes, unless that is always nothing, and whether it may pass nothing.
fn passed(param: &LibraryParam) -> (Option<Kind>, bool) {
    fn kind(ty: &Ty, cpp: &CppType) -> Kind {
        match (ty.present(), cpp) {
            (_, CppType::List { templates: Some(_), name, .. }) => Kind::Other(name.clone()),
            (Ty::List(item), CppType::List { element, .. }) => {
                Kind::List(kind(item, element).into())
            }
            (_, CppType::List { .. }) => Kind::List(Kind::Float.into()),
            (_, CppType::Int { dtype, .. }) => Kind::Int(Some(*dtype)),
            (_, CppType::Double) => Kind::Double,
            (Ty::Float | Ty::Number, _) | (_, CppType::Float) => Kind::Float,
            (Ty::Int, _) => Kind::Int(None),
            (Ty::Bool, _) => Kind::Bool,
            (Ty::Tensor, _) => Kind::Tensor,
            (Ty::DType, _) => Kind::DType,
            _ => Kind::Text,
        }
    }
    match &param.arg {
        LibraryArg::Value(value, cpp) => (Some(kind(&value.ty, cpp)), value.ty.is_optional()),
        LibraryArg::Constant(_) => (Some(Kind::Other(A_CONSTANT.into())), false),
        LibraryArg::Struct(value, ty) => (Some(Kind::Other(ty.cpp.into())), value.ty.is_optional()),
        LibraryArg::Absent => (None, true),
        LibraryArg::ResultMemoryConfig => (Some(Kind::MemoryConfig), false),
        LibraryArg::ResultDType => (Some(Kind::DType), false),
        LibraryArg::ResultLayout => (Some(Kind::Layout), false),
        LibraryArg::Device { .. } => (Some(Kind::Device), false),
    }
}

fn fits(given: &Kind, taken: &[Kind]) -> bool {
    taken.iter().any(|taken| match (given, taken) {
        // A class of the library may be made from a number or a list, and we cannot see its makers.
        (Kind::Int(_) | Kind::List(_), Kind::Other(_))
        | (Kind::Other(_), Kind::Layout | Kind::List(_)) => true,
        (Kind::Other(given), Kind::Absent | Kind::Text) => given == A_CONSTANT,
        (Kind::List(given), Kind::List(taken)) => fits(given, std::slice::from_ref(taken)),
        _ => given.is_like(taken),
    })
}

fn fits_python(param: &LibraryParam, parameter: &Parameter) -> bool {
    let ((kind, may_be_absent), taken) = (passed(param), python_kinds(&parameter.annotation));
    let is_open = ["", "object"].contains(&parameter.annotation.trim_end_matches(" | None"));
    // A keyword with nothing to pass is left out.
    let takes_absent =
        if param.is_keyword { parameter.has_default } else { taken.contains(&Kind::Absent) };
    is_open || kind.is_none_or(|kind| fits(&kind, &taken)) && (takes_absent || !may_be_absent)
}

fn passes(param: &LibraryParam) -> String {
    match passed(param) {
        (Some(kind), true) => format!("an optional {kind}"),
        (kind, _) => kind.unwrap_or(Kind::Absent).to_string(),
    }
}

struct Binding<'a> {
    overload: &'a Overload,
    /// What each of its parameters gets.
    passed: Vec<Option<&'a LibraryParam>>,
    faults: Vec<Diagnostic>,
}

fn bind<'a>(library: &'a Library, overload: &'a Overload) -> Binding<'a> {
    let (function, parameters) = (&library.python, &overload.parameters);
    let signature = || format!("it is {function}{}", overload.text);
    let in_python = library.params.iter().filter(|it| !matches!(it.only, Some(Language::Cpp)));
    let (keywords, positional): (Vec<_>, Vec<_>) = in_python.partition(|param| param.is_keyword);
    let (mut given, mut faults, mut unknown) =
        (vec![None; parameters.len()], Vec::new(), Vec::new());
    let mut fault = |param: &LibraryParam, message, help| {
        faults.push(Diagnostic::new(param.span, message).help(help))
    };
    let named = |name: &str| parameters.iter().position(|parameter| parameter.name == name);
    // A spec's names are its own, so `dim0, dim1` may stand for the library's `dim1, dim2`.
    let is_renamed = |at: usize| {
        positional
            .get(at)
            .is_some_and(|it| named(&it.name).is_none() && fits_python(it, &parameters[at]))
    };
    for (index, &param) in positional.iter().enumerate() {
        let (name, place) = (&param.name, index + 1);
        let here = parameters.get(index).filter(|parameter| !parameter.keyword_only);
        match (named(name), here) {
            (Some(at), _) if parameters[at].keyword_only => {
                let message = format!("{function} takes `{name}` only as a keyword");
                fault(param, message, "add `keyword = true`".to_owned());
                given[at] = Some(param);
            }
            (Some(at), _) if at != index && !is_renamed(at) => {
                let message = format!(
                    "`{name}` is parameter {} of {function}, but is passed as {place}",
                    at + 1
                );
                fault(param, message, signature());
                given[at] = Some(param);
            }
            (_, Some(_)) => given[index] = given[index].or(Some(param)),
            (_, None) => fault(
                param,
                format!("{function} has no parameter {place} to take `{name}`"),
                signature(),
            ),
        }
    }
    for param in keywords {
        match named(&param.name) {
            Some(at) if given[at].is_some() => {
                fault(
                    param,
                    format!("{function} gets `{}` twice: by position too", param.name),
                    signature(),
                );
            }
            Some(at) => given[at] = Some(param),
            None => unknown.push(param),
        }
    }
    // A keyword that is never passed cannot be wrong.
    for param in unknown.into_iter().filter(|param| passed(param).0.is_some()) {
        let free = (0..parameters.len())
            .filter(|&at| given[at].is_none() && fits_python(param, &parameters[at]));
        let nearest =
            free.min_by_key(|&at| strsim::osa_distance(&param.name, &parameters[at].name));
        let help = nearest.map(|at| {
            format!("ttnn calls it `{0}`: write `keyword = \"{0}\"`", parameters[at].name)
        });
        fault(
            param,
            format!("{function} has no parameter `{}`", param.name),
            help.unwrap_or_else(signature),
        );
        nearest.into_iter().for_each(|at| given[at] = Some(param));
    }
    for (Parameter { name, annotation, .. }, param) in
        (parameters.iter().zip(&given)).filter_map(|(parameter, param)| {
            Some((parameter, param.filter(|it| !fits_python(it, parameter))?))
        })
    {
        let message = format!(
            "`{name}` of {function} is `{annotation}`, but the spec passes {}",
            passes(param)
        );
        fault(param, message, signature());
    }
    for (parameter, _) in
        parameters.iter().zip(&given).filter(|(it, param)| !it.has_default && param.is_none())
    {
        let message = format!("{function} needs `{}`, which `params` lacks", parameter.name);
        faults.push(Diagnostic::new(library.spans[0], message).help(signature()));
    }
    Binding { overload, passed: given, faults }
}

/// Python takes keywords in any order, but C++ takes them as `params` has them, and its symbols
/// cannot tell two of one type apart. The Python function lists them as the C++ one does.
fn exchanged_in_cpp(library: &Library, binding: &Binding) -> Option<Diagnostic> {
    let in_both = library.params.iter().filter(|it| it.only.is_none() && passed(it).0.is_some());
    let place =
        |param| binding.passed.iter().position(|it| it.is_some_and(|it| std::ptr::eq(it, param)));
    let placed: Vec<_> = in_both.filter_map(|param| Some((param, place(param)?))).collect();
    // The order of keyword-only parameters means nothing.
    let placed: Vec<_> =
        placed.into_iter().filter(|it| !binding.overload.parameters[it.1].keyword_only).collect();
    let mut pairs =
        placed.iter().enumerate().flat_map(|(at, a)| placed[at + 1..].iter().map(move |b| (a, b)));
    let ((first, _), (second, _)) =
        pairs.find(|(a, b)| a.1 > b.1 && passed(a.0).0 == passed(b.0).0)?;
    let message = format!(
        "{} takes `{}` before `{}`, so C++ would get each in the other's place",
        library.python, second.name, first.name
    );
    Some(
        Diagnostic::new(first.span, message)
            .help(format!("it is {}{}", library.python, binding.overload.text)),
    )
}

const ACCEPT: &str = "if that is meant, `opsmith audit --accept` records it";

/// The same for two numbers that are the same `float`.
pub fn shown(default: &Json) -> String {
    match default {
        Json::Null => "None".to_owned(),
        Json::Number(number) if number.is_f64() => {
            format!("{:?}", number.as_f64().unwrap_or_default() as f32)
        }
        Json::Array(items) => format!("[{}]", ir::join(items.iter().map(shown), ", ")),
        Json::String(text) => format!("'{text}'"),
        _ => default["library"].as_str().map_or_else(|| default.to_string(), str::to_owned),
    }
}

fn own_default(
    key: String,
    attr: &Attr,
    parameter: &Parameter,
    accepted: &Defaults,
    seen: &mut Defaults,
) -> Option<Diagnostic> {
    let own = shown(&match attr.default.as_ref()? {
        Value::Scalar(Const::Int(value)) if parameter.default.is_f64() => json!(*value as f64),
        Value::Scalar(Const::Int(value)) => json!(value),
        Value::Scalar(Const::Float(value)) => json!(value),
        Value::Scalar(Const::Bool(value)) => json!(value),
        Value::Scalar(Const::Text(value)) => json!(value),
        Value::Ints(values) => json!(values),
        _ => return None,
    });
    let theirs = shown(&parameter.default);
    if parameter.default.is_null() || own == theirs {
        return None;
    }
    let difference = format!("{theirs} in ttnn, {own} in the spec");
    let is_accepted = accepted.differing.get(&key) == Some(&difference);
    let message = format!("the default of ttnn.{key} is {difference}");
    seen.differing.insert(key, difference);
    let span = attr.default_span;
    (!is_accepted).then(|| Diagnostic::new(span, message).help(ACCEPT.to_owned()))
}

fn left_out(
    key: String,
    library: &Library,
    parameter: &Parameter,
    accepted: &Defaults,
    seen: &mut Defaults,
) -> Option<Diagnostic> {
    let now = shown(&parameter.default);
    let is_trivial = parameter.default.is_null() || parameter.default == json!([]);
    let before =
        accepted.relied_on.get(&key).filter(|before| parameter.has_default && **before != now);
    let fault = before.map(|before| {
        let message = format!(
            "the default of ttnn.{key}, which the spec relies on, was {before} and is now {now}"
        );
        Diagnostic::new(library.spans[0], message).help(format!("pass it in `params`, or {ACCEPT}"))
    });
    seen.relied_on.extend((!is_trivial).then_some((key, now)));
    fault
}

fn check_cpp(session: &Session, library: &Library) -> Result<Vec<Diagnostic>> {
    let (name, [_, at_name, _]) = (&library.cpp, library.spans);
    let symbols = session.symbols(name)?;
    let Some(overloads) = symbols.get(name) else {
        // Of an inline template, only the inner half has a symbol.
        if symbols.contains_key(&format!("{name}_impl")) {
            return Ok(Vec::new());
        }
        let help =
            (!symbols.is_empty()).then(|| format!("it has {}", ir::join(symbols.keys(), ", ")));
        let message = format!("ttnn {} has no C++ function {name}", session.version);
        return Ok(vec![Diagnostic::new(at_name, message).help(help)]);
    };
    let each = overloads.iter().map(|types| cpp_faults(library, types));
    Ok(each.min_by_key(Vec::len).unwrap_or_default())
}

/// `None` if no header at hand can tell.
pub fn check_header(session: &Session, library: &Library) -> Result<Option<Vec<Diagnostic>>> {
    let (name, header) = (&library.cpp, &library.header);
    let declares = session.declares(header, name)?;
    if declares != Some(false) {
        return Ok(declares.map(|_| Vec::new()));
    }
    let path = library.python.trim_start_matches("ttnn.");
    let found = session.header(path, name, &BTreeMap::new())?.filter(|it| !it.is_guess);
    let message = format!("ttnn {} has no header {header} that declares {name}", session.version);
    let help = found.map(|it| format!("{} declares {name}", it.path));
    Ok(Some(vec![Diagnostic::new(library.spans[2], message).help(help)]))
}

fn cpp_faults(library: &Library, types: &[String]) -> Vec<Diagnostic> {
    let function = &library.cpp;
    let in_cpp = library.params.iter().filter(|it| !matches!(it.only, Some(Language::Python)));
    let faults = in_cpp.enumerate().filter_map(|(index, param)| {
        let (name, place, (kind, may_be_absent)) = (&param.name, index + 1, passed(param));
        let message = match types.get(index).map(|ty| (cpp_spelling(ty), cpp_kinds(ty))) {
            None => format!("{function} has no parameter {place} to take `{name}`"),
            Some((spelling, taken)) => {
                // C++ converts between integers, but a `cpp` key is a claim about the library.
                let is_misstated = param.states_cpp
                    && matches!(kind, Some(Kind::Int(Some(_))))
                    && !taken
                        .iter()
                        .any(|it| Some(it) == kind.as_ref() || matches!(it, Kind::Other(_)));
                let is_sound = kind.is_none_or(|kind| fits(&kind, &taken))
                    && (!may_be_absent || taken.contains(&Kind::Absent));
                if matches!(param.arg, LibraryArg::Absent) && is_mutable_reference(&types[index]) {
                    let message = format!("parameter {place} of {function} is a reference that is not const, so `{name}` cannot be `std::nullopt`");
                    let help = format!("give it a `value`: an entry of `[constants]` whose C++ is `{}`", empty_variable(&types[index]));
                    return Some(Diagnostic::new(param.span, message).help(help));
                }
                if is_sound && !is_misstated {
                    return None;
                }
                format!(
                    "parameter {place} of {function} is `{spelling}`, but `{name}` passes {}",
                    passes(param)
                )
            }
        };
        let all = ir::join(types.iter().map(|ty| cpp_spelling(ty)), ", ");
        Some(Diagnostic::new(param.span, message).help(format!("it is {function}({all})")))
    });
    faults.collect()
}
