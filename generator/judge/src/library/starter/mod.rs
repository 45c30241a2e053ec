//! The first spec of an op, from the library's function of that name.

mod case;
mod params;
mod search;

use super::api::{Function, Header};
use super::call::{Output, dtype_named};
use super::defaults::Defaults;
use super::repair::{Repair, repair};
use super::{Session, Trials, edit, signature};
use anyhow::Result;
use ir::{Arity, DType};
use model::{Model, op_name_fault};
use params::{Attr, Entry, Plan, Role};
use search::Found;
use serde_json::json;
use std::fs;
use std::path::Path;
use toml_edit::{InlineTable, Value};

const NO_FORMULA: &str = "# formula = \"\"\n# torch = \"\"";
const MAX_WIDTH: usize = 100;

pub struct Starter {
    /// `None` if the library says too little to start from.
    pub text: Option<String>,
    /// What is left to do, apart from the formula and its torch reference.
    pub gaps: Vec<Gap>,
    pub header_is_guess: bool,
    /// The text of `specs/types.toml`, if the starter needs constants that it lacks.
    pub type_table: Option<String>,
}

/// Its kind, and what the library or the checker says.
pub type Gap = (&'static str, String);

/// The names that an op for the function at `path` may have, the shortest first.
pub fn names(path: &str) -> impl Iterator<Item = String> {
    let parts: Vec<_> = path.split('.').collect();
    (0..parts.len()).rev().map(move |from| {
        let name = parts[from..].join("_").to_lowercase();
        if name.ends_with('_') { name + "in_place" } else { name }
    })
}

/// The path of the function that an op of this name would call.
pub fn function_for<'a>(name: &str, operations: &'a [String]) -> Option<&'a String> {
    let candidates = operations.iter().filter(|path| names(path).any(|it| it == name));
    candidates.min_by_key(|path| path.len())
}

pub struct Source<'a> {
    session: &'a Session,
    model: &'a Model,
    /// The text of `specs/types.toml`.
    type_table: String,
}

/// How a spec names a function in each language.
pub struct Names {
    pub cpp_function: String,
    pub header: Option<Header>,
    pub signature: String,
}

impl<'a> Source<'a> {
    pub fn new(session: &'a Session, model: &'a Model, root: &Path) -> Result<Self> {
        Ok(Self { session, model, type_table: fs::read_to_string(root.join("specs/types.toml"))? })
    }

    fn plan(&self, path: &str) -> Result<Option<(Function, Plan, Names)>> {
        let Some(function) = self.session.function(path)? else { return Ok(None) };
        let usual = format!("ttnn::{}", path.replace('.', "::"));
        let symbols = self.session.symbols(&usual)?;
        let Some(plan) = params::plan(&function, &symbols, &usual, &self.model.types) else {
            return Ok(None);
        };
        let libraries = self.model.devices.values().map(|device| &device.library.value);
        let known = libraries.map(|it| (it.cpp.as_str(), it.header.as_str())).collect();
        let names = Names {
            cpp_function: plan.symbol.trim_start_matches("ttnn::").to_owned(),
            header: self.session.header(path, &plan.symbol, &known)?,
            signature: format!("ttnn.{path}{}", function.overloads[plan.overload].text),
        };
        Ok(Some((function, plan, names)))
    }

    pub fn names(&self, path: &str) -> Result<Option<Names>> {
        Ok(self.plan(path)?.map(|(_, _, names)| names))
    }

    pub fn starter(&self, name: &str, path: &str) -> Result<Starter> {
        let without_text = |gap| {
            Ok(Starter { text: None, gaps: vec![gap], header_is_guess: false, type_table: None })
        };
        if let Some(fault) = op_name_fault(name) {
            return without_text(("name", fault));
        }
        let Some((function, plan, names)) = self.plan(path)? else {
            return without_text(("symbol", format!("no C++ symbol matches ttnn.{path}")));
        };
        let mut gaps = plan.gaps();
        let found = search::find(self, path, &plan, gaps.is_empty())?;
        let outputs = found.outcome.clone().unwrap_or_else(|reason| {
            gaps.extend(reason.map(|it| ("case", format!("ttnn refuses the case: {it}"))));
            Vec::new()
        });
        let is_in_place = path.ends_with('_') || path.ends_with("_in_place");
        let returns = &function.overloads[plan.overload].returns;
        let gives_nothing = found.outcome.as_ref().is_ok_and(Vec::is_empty);
        let returned = returned(returns).filter(|_| !gives_nothing);
        if returned.is_none() && !is_in_place {
            let what = "say which results there are, or which operand is `in_place`";
            gaps.push(("results", format!("ttnn returns `{returns}`: {what}")));
        }
        let usual = if outputs.len() > 1 || found.is_variadic { "list" } else { "tensor" };
        if names.header.is_none() {
            gaps.push(("header", format!("nothing tells which header declares {}", plan.symbol)));
        }
        let header_is_guess = names.header.as_ref().is_some_and(|it| it.is_guess);
        let results = match outputs.len() {
            _ if found.is_variadic => {
                let only = table([("name", Some("results".into())), ("variadic", flag(true))]);
                Some(list("results", [only].into_iter()))
            }
            count => (count > 1 && !is_in_place)
                .then(|| list("results", (0..count).map(|at| format!("result_{at}").into()))),
        };
        let context = json!({
            "summary": quoted(&summary(name, &function.summary, &plan)),
            "operands": list("operands", operands(&plan, &found, is_in_place)),
            "attrs": plan.entries.iter().any(|it| matches!(it.role, Role::Attr(_))).then(|| attrs(&plan)),
            "results": results,
            "formula": NO_FORMULA,
            "function": (path != name).then_some(path),
            "op": (path.rsplit('.').next() != Some(name)).then_some(name),
            "cpp_function": (names.cpp_function != path.replace('.', "::")).then_some(&names.cpp_function),
            "header": names.header.as_ref().map_or("", |it| &it.path),
            "header_is_guess": header_is_guess,
            "returns": returned.filter(|kind| *kind != usual && !is_in_place),
            "params": list("params", plan.entries.iter().flat_map(params)),
            "case": found.case.lines(&plan),
        });
        let template = support::embed!("templates/library_starter.toml.tera");
        let mut text = emit::render(template, &context)?;
        let type_table = self.type_table_for(&plan)?;
        if gaps.is_empty() {
            let (main, types) = (found.case.main(), &self.model.types);
            let dtype = |it: &Output| dtype_named(types, &it.dtype).unwrap_or(DType::Bf16);
            let outputs: Vec<_> = match is_in_place {
                true => vec![(main.shape.clone(), main.dtype())],
                false => outputs.iter().map(|it| (it.shape.clone(), dtype(it))).collect(),
            };
            let zeros =
                outputs.iter().map(|(shape, dtype)| format!("cast(full({shape:?}, 0.0), {dtype})"));
            let zeros = ir::join(zeros, ", ");
            let zeros = if found.is_variadic { format!("[{zeros}]") } else { format!("({zeros})") };
            let type_table = type_table.as_ref().unwrap_or(&self.type_table);
            gaps.extend(self.try_out(name, &mut text, type_table, &zeros)?);
        }
        Ok(Starter { text: Some(text), gaps, header_is_guess, type_table })
    }

    fn type_table_for(&self, plan: &Plan) -> Result<Option<String>> {
        let cases = plan.entries.iter().flat_map(|entry| match &entry.role {
            Role::Attr(attr) => &attr.cases[..],
            _ => &[],
        });
        let new = cases.filter(|it| !self.model.types.constants.contains_key(&it.constant));
        let new: Vec<_> = new.map(|it| [&*it.constant, &it.python, &it.cpp]).collect();
        (!new.is_empty()).then(|| edit::with_constants(&self.type_table, &new)).transpose()
    }

    /// Checks, audits and runs the starter, with `zeros` of the right types for a formula, and adds
    /// the workarounds that its case needs.
    fn try_out(
        &self,
        name: &str,
        text: &mut String,
        type_table: &str,
        zeros: &str,
    ) -> Result<Option<Gap>> {
        let formula = format!("formula = \"{zeros}\"\ntorch = \"0\"");
        let root = tempfile::tempdir()?;
        fs::create_dir(root.path().join("specs"))?;
        fs::write(root.path().join("specs/types.toml"), type_table)?;
        fs::write(
            root.path().join(format!("specs/{name}.toml")),
            text.replace(NO_FORMULA, &formula),
        )?;
        let loaded = model::load(root.path())?;
        if let Some(message) = loaded.diagnostics.first_message() {
            return Ok(Some(("check", message)));
        }
        let Some(op) = loaded.model.devices.keys().next() else { return Ok(None) };
        let found = signature::check(self.session, &loaded.model, op, &Defaults::default())?;
        found
            .python
            .into_iter()
            .chain(found.cpp)
            .for_each(|it| _ = loaded.diagnostics.report::<()>(it));
        if let Some(message) = loaded.diagnostics.first_message() {
            return Ok(Some(("check", message)));
        }
        // Other dtypes wait for `probe`: only the real formula tells what they would give.
        let mut trials = Trials::new(self.session, &loaded.model, op);
        trials.samples.retain(|sample| sample.is_case);
        let Repair { needs, left, .. } = repair(&trials)?;
        let entries = edit::entries(&needs, &trials.op.signature, trials.device, &loaded.sources)?;
        *text = edit::with_workarounds(text, entries, false)?;
        Ok(left.into_iter().next().map(|fault| ("case", format!("ttnn fails on {fault}"))))
    }
}

/// The library's words, with the spec's names for the parameters.
fn summary(name: &str, words: &str, plan: &Plan) -> String {
    let has_input = plan.entries.iter().any(|entry| entry.name == "input");
    let own = words.replace("`input_tensor`", if has_input { "`input`" } else { "the input" });
    let own = plan.entries.iter().fold(own, |text, entry| match &entry.python {
        Some(python) => text.replace(&format!("`{python}`"), &format!("`{}`", entry.name)),
        None => text,
    });
    format!("{}.", if own.is_empty() { name } else { own.trim_end_matches(['.', ':']) })
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// `key = [..]`, on one line if there is room.
fn list(key: &str, values: impl Iterator<Item = Value>) -> String {
    let values: Vec<_> = values.map(|value| value.to_string()).collect();
    let line = format!("{key} = [{}]", values.join(", "));
    if line.len() <= MAX_WIDTH {
        line
    } else {
        format!("{key} = [\n  {},\n]", values.join(",\n  "))
    }
}

/// A table of the keys that have values, or just its name if that says it all.
fn table<const N: usize>(keys: [(&str, Option<Value>); N]) -> Value {
    let table =
        InlineTable::from_iter(keys.into_iter().filter_map(|(key, value)| Some((key, value?))));
    match table.iter().collect::<Vec<_>>()[..] {
        [(_, only)] => only.clone(),
        _ => table.into(),
    }
}

fn flag(is_set: bool) -> Option<Value> {
    is_set.then(|| true.into())
}

/// The value of `returns` for a Python annotation, if that is of tensors.
fn returned(annotation: &str) -> Option<&'static str> {
    match annotation.split('[').next()? {
        "Tensor" => Some("tensor"),
        // Where Python unwraps a list of one, C++ has the list.
        "list" | "Tensor | list" => Some("list"),
        "tuple" => Some("tuple"),
        "Tensor | tuple" => Some("variant"),
        _ => None,
    }
}

fn operands(plan: &Plan, found: &Found, is_in_place: bool) -> impl Iterator<Item = Value> {
    let first = plan.entries.iter().position(|it| matches!(it.role, Role::Operand(_)));
    plan.entries.iter().enumerate().filter_map(move |(at, entry)| {
        let Role::Operand(arity) = entry.role else { return None };
        let is_needed = found.outcome.is_ok() && found.least.tensor(at).is_some();
        let class = match found.case.tensor(at).map(|ty| ty.dtype().is_float()) {
            Some(true) if !found.takes_integers => Some("float"),
            Some(false) => Some("int"),
            _ => entry.is_index().then_some("int"),
        };
        Some(table([
            ("name", Some(entry.name.as_str().into())),
            ("dtype", class.map(Value::from)),
            ("optional", flag(arity == Arity::Optional && !is_needed)),
            ("variadic", flag(arity == Arity::Variadic)),
            ("in_place", flag(is_in_place && Some(at) == first)),
        ]))
    })
}

fn attrs(plan: &Plan) -> String {
    let first = plan.entries.iter().find(|it| matches!(it.role, Role::Operand(_)));
    let each = plan.entries.iter().filter_map(|entry| {
        let Role::Attr(attr) = &entry.role else { return None };
        Some(table([
            ("name", Some(entry.name.as_str().into())),
            ("type", Some(attr.ty.into())),
            ("default", attr.default.as_ref().and_then(case::toml)),
            ("optional", flag(attr.is_optional)),
            ("len", attr.length.map(|length| Value::from(length as i64))),
            (
                "one_of",
                (!attr.cases.is_empty()).then(|| attr.cases.iter().map(|it| &it.name).collect()),
            ),
            ("axis_of", first.filter(|_| entry.is_axis()).map(|it| it.name.as_str().into())),
        ]))
    });
    list("attrs", each)
}

/// The constant for the attribute's case. The verifier has ruled out all but those listed.
fn chosen_constant(name: &str, attr: &Attr) -> String {
    let arms = attr.cases.iter().enumerate().map(|(at, case)| match at + 1 < attr.cases.len() {
        true => format!("{:?} => {}", case.name, case.constant),
        false => format!("_ => {}", case.constant),
    });
    format!("match {name} {{ {} }}", ir::join(arms, ", "))
}

fn params(entry: &Entry) -> Vec<Value> {
    match &entry.role {
        Role::Attr(attr) if !attr.cases.is_empty() => vec![
            table([("from", Some(Value::from(&entry.name))), ("only", Some("dialect".into()))]),
            table([
                ("name", Some(format!("{}_case", entry.name).into())),
                ("keyword", entry.keyword.as_ref().map(Value::from)),
                ("value", Some(chosen_constant(&entry.name, attr).into())),
            ]),
        ],
        _ => vec![param(entry)],
    }
}

fn param(entry: &Entry) -> Value {
    let (name, text) =
        (Some(Value::from(&entry.name)), |text: &Option<String>| text.as_ref().map(Value::from));
    let keyword = entry
        .keyword
        .as_ref()
        .map(|it| if *it == entry.name { true.into() } else { Value::from(it) });
    match &entry.role {
        Role::Operand(_) => table([("from", name), ("keyword", keyword)]),
        Role::Attr(attr) => table([("from", name), ("cpp", text(&attr.cpp)), ("keyword", keyword)]),
        Role::Shared => table([("name", name)]),
        Role::Implied | Role::Unknown => table([
            ("name", name),
            ("cpp", Some(entry.cpp.as_str().into())),
            ("keyword", keyword),
            ("only", entry.python.is_none().then(|| "cpp".into())),
        ]),
    }
}
