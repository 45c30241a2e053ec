//! A spec's text, from what is known of its function.

use super::case;
use super::params::{Attr, Entry, Plan, Role};
use super::search::Found;
use super::traced::{Traced, Variant};
use super::{Gap, Names};
use crate::library::api::{Function, Kind};
use anyhow::Result;
use ir::Arity;
use serde_json::json;
use toml_edit::{InlineTable, Value};

pub const NO_FORMULA: &str = "# formula = \"\"\n# torch = \"\"";
const MAX_WIDTH: usize = 100;

#[derive(Clone)]
pub struct Outline<'a> {
    pub name: &'a str,
    /// Its name in the TTNN dialect.
    pub op: String,
    /// Of the function, under `ttnn.`.
    pub path: &'a str,
    pub function: &'a Function,
    pub names: &'a Names,
    pub found: &'a Found,
    pub plan: Plan,
}

impl Outline<'_> {
    pub fn is_in_place(&self) -> bool {
        self.path.ends_with('_') || self.path.ends_with("_in_place")
    }

    fn annotation(&self) -> &str {
        &self.function.overloads[self.plan.overload].returns
    }

    fn returned(&self) -> Option<&'static str> {
        returned(self.annotation())
            .filter(|_| !self.found.outcome.as_ref().is_ok_and(Vec::is_empty))
    }

    fn result_count(&self) -> usize {
        match &self.found.outcome {
            Ok(outputs) => outputs.len(),
            Err(_) if self.returned() == Some("tuple") => self.annotation().split(',').count(),
            Err(_) => 1,
        }
    }

    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps = self.plan.gaps();
        if let Err(Some(reason)) = &self.found.outcome {
            gaps.push(("case", format!("ttnn refuses the case: {reason}")));
        }
        if self.returned().is_none() && !self.is_in_place() {
            let what = "say which results there are, or which operand is `in_place`";
            gaps.push(("results", format!("ttnn returns `{}`: {what}", self.annotation())));
        }
        if self.names.header.is_none() {
            gaps.push((
                "header",
                format!("nothing tells which header declares {}", self.plan.symbol),
            ));
        }
        gaps
    }

    /// A sentence on the parameters that the op does not have.
    pub fn omissions(&self) -> Option<String> {
        let names = ir::join(self.plan.left_out(self.function).map(|it| format!("`{it}`")), ", ");
        (!names.is_empty()).then(|| format!("Left at ttnn's defaults: {names}."))
    }

    pub fn operand_names(&self) -> impl Iterator<Item = &str> {
        let operands = self.plan.entries.iter().filter(|it| matches!(it.role, Role::Operand(_)));
        operands.map(|it| it.name.as_str())
    }

    /// Of a starter, unless it is `traced`.
    pub fn text(&self, traced: Option<(&Traced, Variant)>) -> Result<String> {
        let Self { name, path, names, found, plan, .. } = self;
        let count = traced.map_or(self.result_count(), |it| it.0.gradients.len());
        let is_in_place = self.is_in_place();
        let usual = if count > 1 || found.is_variadic { "list" } else { "tensor" };
        let gradient =
            |at: usize| traced?.0.gradients.get(at)?.as_ref().map(|it| format!("{it}_grad"));
        let results = match count {
            _ if found.is_variadic => {
                let only = table([("name", Some("results".into())), ("variadic", flag(true))]);
                Some(list("results", [only].into_iter()))
            }
            _ => (count > 1 && !is_in_place).then(|| {
                list(
                    "results",
                    (0..count)
                        .map(|at| gradient(at).unwrap_or_else(|| format!("result_{at}")).into()),
                )
            }),
        };
        let called = format!(
            "Call `ttnn.{path}`{}.",
            self.operand_names().next().map(|it| format!(" on `{it}`")).unwrap_or_default()
        );
        let rules = traced
            .iter()
            .flat_map(|it| it.0.rules(plan, it.1))
            .map(|rule| rule.map(|it| quoted(&it)));
        let golden = traced.map(|(traced, variant)| {
            let [formula, torch] =
                [&traced.formula, &traced.torch[usize::from(variant.is_in_doubles)]]
                    .map(|it| quoted(it));
            format!("formula = {formula}\ntorch = {torch}\ntraced = true")
        });
        let context = json!({
            "summary": quoted(&traced.map_or(called, |it| it.0.summary(self))),
            "operands": list("operands", operands(self, traced)),
            "attrs": plan.entries.iter().any(|it| matches!(it.role, Role::Attr(_))).then(|| attrs(plan)),
            "results": results,
            "rules": Vec::from_iter(rules),
            "golden_notes": traced.map_or(Vec::new(), |it| it.0.notes()),
            "golden": golden.as_deref().unwrap_or(NO_FORMULA),
            "function": (path != name).then_some(path),
            "op": (path.rsplit('.').next() != Some(&self.op)).then_some(&self.op),
            "cpp_function": (names.cpp_function != path.replace('.', "::")).then_some(&names.cpp_function),
            "header": names.header.as_ref().map_or("", |it| &it.path),
            "header_is_guess": names.header.as_ref().is_some_and(|it| it.is_guess),
            "returns": self.returned().filter(|kind| *kind != usual && !is_in_place),
            "omissions": self.omissions(),
            "params": list("params", plan.entries.iter().flat_map(params)),
            "when": traced.and_then(|(traced, variant)| traced.when(self, variant)).as_deref().map(quoted),
            "is_reference_unusable": traced.is_some_and(|it| !it.0.is_called_as_emitted),
            "cases": traced.map_or_else(|| vec![found.case.lines(plan)], |it| it.0.case_lines(plan)),
        });
        emit::render(support::embed!("templates/library_starter.toml.tera"), &context)
    }
}

fn quoted(text: &str) -> String {
    match text.contains('\n') && !text.contains(['\\']) && !text.contains("\"\"\"") {
        true => format!("\"\"\"\n{text}\n\"\"\""),
        false => Value::from(text).to_string(),
    }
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

fn operands(outline: &Outline, traced: Option<(&Traced, Variant)>) -> impl Iterator<Item = Value> {
    let Outline { plan, found, .. } = outline;
    let first = plan.entries.iter().position(|it| matches!(it.role, Role::Operand(_)));
    plan.entries.iter().enumerate().filter_map(move |(at, entry)| {
        let Role::Operand(arity) = entry.role else { return None };
        let is_needed = found.outcome.is_ok() && found.least.tensor(at).is_some();
        let class = match found.case.tensor(at).map(|ty| ty.dtype().is_float()) {
            Some(true) => {
                (!traced.map_or(found.takes_integers, |it| it.1.takes_integers)).then_some("float")
            }
            Some(false) => Some("int"),
            None => entry.is_index().then_some("int"),
        };
        let ranks =
            traced.and_then(|it| it.0.ranks.get(&entry.name)).map(|ranks| match ranks[..] {
                [only] => Value::from(only),
                _ => ranks.iter().copied().collect(),
            });
        Some(table([
            ("name", Some(entry.name.as_str().into())),
            ("dtype", class.map(Value::from)),
            ("rank", ranks),
            ("optional", flag(arity == Arity::Optional && !is_needed)),
            ("variadic", flag(arity == Arity::Variadic)),
            ("in_place", flag(outline.is_in_place() && Some(at) == first)),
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
            ("one_of", (!attr.choices.is_empty()).then(|| attr.choices.iter().collect())),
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
        Role::Fixed(value) => {
            let is_plain = matches!(entry.kind, Kind::Bool | Kind::Other(_));
            let cpp = (!is_plain).then(|| entry.cpp.as_str().into());
            table([
                ("name", name),
                ("value", Some(value.into())),
                ("cpp", cpp),
                ("keyword", keyword),
            ])
        }
        Role::Empty(constant) => table([
            ("name", name),
            ("value", Some(constant.constant.as_str().into())),
            ("only", Some("cpp".into())),
        ]),
        Role::Implied | Role::Unknown => table([
            ("name", name),
            ("cpp", Some(entry.cpp.as_str().into())),
            ("keyword", keyword),
            ("only", entry.python.is_none().then(|| "cpp".into())),
        ]),
    }
}
