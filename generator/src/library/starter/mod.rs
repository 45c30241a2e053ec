//! The first spec of an op, from the library's function of that name.

mod case;
mod params;

use super::api::{Function, Header};
use super::call::{Output, dtype_named};
use super::defaults::Defaults;
use super::repair::{Repair, repair};
use super::{Session, Trials, edit, signature};
use crate::model::{self, Model, op_name_fault};
use anyhow::Result;
use case::Case;
use params::{Entry, Plan, Role};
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
}

/// Its kind, and what the library or the checker says.
pub type Gap = (&'static str, String);

/// The names that an op for the function at `path` may have, the shortest first.
pub fn names(path: &str) -> impl Iterator<Item = String> {
    let parts: Vec<_> = path.split('.').collect();
    (0..parts.len()).rev().map(move |from| parts[from..].join("_"))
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
        let without_text =
            |gap| Ok(Starter { text: None, gaps: vec![gap], header_is_guess: false });
        if let Some(fault) = op_name_fault(name) {
            return without_text(("name", fault));
        }
        let Some((function, plan, names)) = self.plan(path)? else {
            return without_text(("symbol", format!("no C++ symbol matches ttnn.{path}")));
        };
        let mut gaps = plan.gaps();
        let case = case::find(self, path, &plan, gaps.is_empty())?;
        let outputs = case.outcome.clone().unwrap_or_else(|reason| {
            gaps.extend(reason.map(|it| ("case", format!("ttnn refuses the case: {it}"))));
            Vec::new()
        });
        let returns = &function.overloads[plan.overload].returns;
        let returned = match returns.split('[').next() {
            _ if returns.contains("None") || case.outcome.as_ref().is_ok_and(Vec::is_empty) => {
                let what = format!(
                    "ttnn returns `{returns}`: say which results there are, or which operand is `in_place`"
                );
                gaps.push(("results", what));
                None
            }
            Some("Tensor") => None,
            Some(kind @ ("list" | "tuple")) => Some(kind),
            _ if returns.contains("Tensor |") => Some("variant"),
            _ => {
                gaps.push(("results", format!("ttnn returns `{returns}`, which is not a tensor")));
                None
            }
        };
        if names.header.is_none() {
            gaps.push(("header", format!("nothing tells which header declares {}", plan.symbol)));
        }
        let header_is_guess = names.header.as_ref().is_some_and(|it| it.is_guess);
        let results = (outputs.len() > 1)
            .then(|| list("results", (0..outputs.len()).map(|at| format!("result_{at}").into())));
        let context = json!({
            "summary": quoted(if function.summary.is_empty() { name } else { &function.summary }),
            "operands": list("operands", plan.entries.iter().filter_map(|it| operand(it, &case))),
            "attrs": plan.entries.iter().any(|it| matches!(it.role, Role::Attr(_))).then(|| attrs(&plan)),
            "results": results,
            "formula": NO_FORMULA,
            "function": (path != name).then_some(path),
            "op": (path.rsplit('.').next() != Some(name)).then_some(name),
            "cpp_function": (names.cpp_function != path.replace('.', "::")).then_some(&names.cpp_function),
            "header": names.header.as_ref().map_or("", |it| &it.path),
            "header_is_guess": header_is_guess,
            "returns": returned.filter(|kind| *kind != "list" || outputs.len() < 2),
            "params": list("params", plan.entries.iter().map(param)),
            "case": case.lines(&plan),
        });
        let template = include_str!("../../../templates/library_starter.toml.tera");
        let mut text = crate::emit::render(template, &context)?;
        if gaps.is_empty() {
            gaps.extend(self.try_out(name, &mut text, &outputs)?);
        }
        Ok(Starter { text: Some(text), gaps, header_is_guess })
    }

    /// Checks, audits and runs the starter, with zeros of the right types for a formula, and adds
    /// the workarounds that its case needs.
    fn try_out(&self, name: &str, text: &mut String, outputs: &[Output]) -> Result<Option<Gap>> {
        let zeros = outputs.iter().map(|output| {
            let dtype = dtype_named(&self.model.types, &output.dtype).unwrap_or(ir::DType::Bf16);
            format!("cast(full({:?}, 0.0), {dtype})", output.shape)
        });
        let formula = format!("formula = \"({})\"\ntorch = \"0\"", ir::join(zeros, ", "));
        let root = tempfile::tempdir()?;
        fs::create_dir(root.path().join("specs"))?;
        fs::write(root.path().join("specs/types.toml"), &self.type_table)?;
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
        trials.samples.truncate(1);
        let Repair { needs, left, .. } = repair(&trials)?;
        let entries = edit::entries(&needs, &trials.op.signature, trials.device, &loaded.sources)?;
        *text = edit::with_workarounds(text, entries, false)?;
        Ok(left.into_iter().next().map(|fault| ("case", format!("ttnn fails on {fault}"))))
    }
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

fn operand(entry: &Entry, case: &Case) -> Option<Value> {
    let Role::Operand(arity) = entry.role else { return None };
    Some(table([
        ("name", Some(entry.name.as_str().into())),
        ("dtype", case.class(entry).map(Value::from)),
        ("optional", flag(arity == ir::Arity::Optional)),
        ("variadic", flag(arity == ir::Arity::Variadic)),
    ]))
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
            ("axis_of", first.filter(|_| entry.is_axis()).map(|it| it.name.as_str().into())),
        ]))
    });
    list("attrs", each)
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
        Role::Constant(constant) => {
            table([("name", name), ("value", Some(constant.into())), ("keyword", keyword)])
        }
        Role::Implied | Role::Unknown => table([
            ("name", name),
            ("cpp", Some(entry.cpp.as_str().into())),
            ("keyword", keyword),
            ("only", entry.python.is_none().then(|| "cpp".into())),
        ]),
    }
}
