//! What tracing ttnn's torch reference has found out about a function.

use super::Source;
use super::case::{self, Argument, ONE_CHIP};
use super::outline::Outline;
use super::params::{Entry, Plan, Role};
use crate::library::api::Kind;
use crate::library::call;
use anyhow::{Result, anyhow};
use ir::Arity;
use model::{AtenEntry, AtenParameter};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

#[derive(Deserialize)]
pub struct Traced {
    pub formula: String,
    /// As the reference has it, and on doubles.
    pub torch: [String; 2],
    takes_integers: bool,
    /// Whether the library both takes f32 and says so.
    takes_f32: bool,
    rules: Vec<[String; 2]>,
    /// The float attributes for which the library refuses an infinity.
    finite: Vec<String>,
    pub ranks: BTreeMap<String, Vec<i64>>,
    /// The values of each string that is traced.
    choices: BTreeMap<String, Vec<String>>,
    /// What may not be absent.
    required: Vec<String>,
    /// What is no part of the op, with the value that ttnn gets for it.
    fixed: Map<String, Value>,
    /// What the reference ignores.
    unread: Vec<String>,
    /// For each result that is a gradient, the operand that it is of.
    pub gradients: Vec<Option<String>>,
    is_elementwise: bool,
    pub is_called_as_emitted: bool,
    cases: Vec<Map<String, Value>>,
}

/// One of the ways to write the spec. The judges decide between them.
#[derive(Clone, Copy)]
pub struct Variant {
    pub takes_integers: bool,
    pub is_in_doubles: bool,
    /// Whether float attributes must be finite. torch has rules of its own for the others.
    pub is_finite: bool,
}

/// Or why the reference cannot be traced.
pub fn trace(source: &Source, outline: &Outline) -> Result<Result<Traced, String>> {
    let Outline { path, plan, found, .. } = outline;
    let call =
        found.case.call(&source.model.types, path, plan).map_err(|it| anyhow!(it.message))?;
    let (mut fields, mut position) = (Vec::new(), 0);
    for (at, entry) in plan.entries.iter().enumerate().filter(|it| it.1.python.is_some()) {
        let slot = entry.keyword.as_ref().map_or(json!(position), |it| json!(it));
        position += usize::from(entry.keyword.is_none());
        let (kind, attr) = match (&entry.role, &entry.kind) {
            (Role::Operand(Arity::Variadic), _) => {
                return Ok(Err(format!("`{}` is a list of tensors", entry.name)));
            }
            (Role::Operand(_), _) => ("tensor", None),
            (Role::Attr(attr), _) if attr.ty == "elements" => {
                return Ok(Err(format!("`{}` is a list of floats", entry.name)));
            }
            (Role::Attr(attr), Kind::Bool) => ("bool", Some(attr)),
            (Role::Attr(attr), Kind::Int(_)) => ("int", Some(attr)),
            (Role::Attr(attr), Kind::Float | Kind::Double) => ("float", Some(attr)),
            (Role::Attr(attr), Kind::List(_)) => ("ints", Some(attr)),
            (Role::Attr(attr), _) => ("text", Some(attr)),
            _ => continue,
        };
        let value = match &found.case.arguments[at] {
            Argument::Tensor(ty) => {
                call::tensor(&source.model.types, ty).map_err(|it| anyhow!(it.message))?
            }
            Argument::Attr(value) => value.clone(),
            Argument::Absent => Value::Null,
        };
        let cases = attr.iter().flat_map(|attr| {
            attr.choices.iter().map(|name| {
                let case = attr.cases.iter().find(|it| it.name == *name);
                (name.clone(), case.map_or(json!(name), |it| call::constant(&it.python)))
            })
        });
        fields.push(json!({
            "name": entry.name,
            "python": entry.python,
            "slot": slot,
            "kind": kind,
            "is_optional": attr.map_or(matches!(entry.role, Role::Operand(Arity::Optional)), |it| it.is_optional),
            "is_axis": entry.is_axis(),
            "default": attr.and_then(|it| it.default.as_ref()),
            "value": value,
            "cases": Map::from_iter(cases),
        }));
    }
    let obstacle = match () {
        () if found.case.mesh != ONE_CHIP => Some("it needs several chips"),
        () if found.is_variadic => Some("the number of its results depends on its attributes"),
        () if outline.operand_names().next().is_none() => Some("it has no operand"),
        () => None,
    };
    if let Some(obstacle) = obstacle {
        return Ok(Err(obstacle.to_owned()));
    }
    let mut entries: Vec<_> = source.model.specs.iter().flat_map(|spec| &spec.aten).collect();
    entries.sort_by_key(|entry| entry.parameters.iter().map(looseness).sum::<usize>());
    let request = json!({
        "path": path,
        "overload": plan.overload,
        "is_in_place": outline.is_in_place(),
        "call": call,
        "fields": fields,
        "entries": Vec::from_iter(entries.into_iter().map(described)),
    });
    Ok(match source.session.trace::<Traced>(&request)? {
        Ok(traced) => {
            Ok(Traced { formula: emit::formula_text::formatted(&traced.formula)?, ..traced })
        }
        Err(reason) => Err(reason),
    })
}

/// A tensor takes a number too.
fn looseness(parameter: &AtenParameter) -> usize {
    match parameter {
        AtenParameter::Named { ty, .. } => 1 + usize::from(*ty == "tensor"),
        _ => 0,
    }
}

fn described(entry: &AtenEntry) -> Value {
    let parameters = entry.parameters.iter().map(|parameter| match parameter {
        AtenParameter::Named { name, ty } => json!({ "name": name, "type": ty }),
        AtenParameter::Number(value) => json!({ "literal": value }),
        AtenParameter::Bool(value) => json!({ "literal": value }),
        AtenParameter::Text(value) => json!({ "literal": value }),
        AtenParameter::Absent => json!({ "literal": null }),
    });
    json!({ "op": entry.op, "parameters": Vec::from_iter(parameters), "text": entry.text })
}

/// "`a`, `b` and `c`".
fn in_words(names: impl Iterator<Item = impl std::fmt::Display>) -> String {
    let mut names: Vec<_> = names.map(|it| format!("`{it}`")).collect();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

impl Traced {
    /// The widest and plainest first.
    pub fn variants(&self) -> impl Iterator<Item = Variant> + use<> {
        let plain = Variant { takes_integers: false, is_in_doubles: false, is_finite: false };
        let integers = self.takes_integers.then_some(Variant { takes_integers: true, ..plain });
        let narrower =
            [Variant { is_in_doubles: true, ..plain }, Variant { is_finite: true, ..plain }];
        integers.into_iter().chain([plain]).chain(narrower)
    }

    /// Each is a condition and a message.
    pub fn rules(&self, plan: &Plan, variant: Variant) -> Vec<[String; 2]> {
        let is_float = |entry: &&Entry| {
            matches!((&entry.role, &entry.kind), (Role::Attr(_), Kind::Float | Kind::Double))
        };
        let floats = plan.entries.iter().filter(is_float).map(|it| &it.name);
        let is_bounded = |name: &&String| variant.is_finite || self.finite.contains(name);
        let finite = floats
            .filter(is_bounded)
            .map(|it| [format!("abs({it}) < INF"), format!("`{it}` must be finite")]);
        self.rules.iter().cloned().chain(finite).collect()
    }

    /// `plan` without the choices that the formula does not cover.
    pub fn narrowed(&self, mut plan: Plan) -> Plan {
        for entry in &mut plan.entries {
            let is_required = self.required.contains(&entry.name);
            match (&mut entry.role, self.fixed.get(&entry.name)) {
                (_, Some(Value::Null)) => entry.role = Role::Implied,
                (Role::Attr(attr), Some(value)) if attr.cases.is_empty() => {
                    entry.role =
                        Role::Fixed(case::toml(value).map(|it| it.to_string()).unwrap_or_default())
                }
                (Role::Attr(attr), fixed) => {
                    let choices = self.choices.get(&entry.name).cloned().unwrap_or_default();
                    attr.choices.retain(|it| {
                        choices.contains(it) || fixed.is_some_and(|value| value == it)
                    });
                    attr.cases.retain(|it| attr.choices.contains(&it.name));
                    attr.default.take_if(|it| {
                        it.as_str()
                            .is_some_and(|it| !attr.choices.iter().any(|choice| choice == it))
                    });
                    attr.is_optional &= !is_required;
                }
                (Role::Operand(arity), _) if is_required => *arity = Arity::One,
                _ => {}
            }
        }
        plan
    }

    pub fn summary(&self, outline: &Outline) -> String {
        let name = outline.path.rsplit('.').next().unwrap_or_default();
        let name = name.trim_end_matches("_in_place").trim_end_matches('_');
        let operands: Vec<_> = outline.operand_names().collect();
        let place = if outline.is_in_place() { ", in place" } else { "" };
        match name.strip_suffix("_bw").or(name.strip_suffix("_backward")) {
            Some(forward) => {
                let plural = if self.gradients.len() > 1 { "s" } else { "" };
                format!("The gradient{plural} of `{forward}`, given that of its result.")
            }
            None if self.is_elementwise => {
                format!("Apply `{name}` to each element of {}{place}.", in_words(operands.iter()))
            }
            None => format!("Apply `{name}` to {}{place}.", in_words(operands.iter())),
        }
    }

    /// What a reader of the formula should know.
    pub fn notes(&self) -> Vec<String> {
        let unread = (!self.unread.is_empty())
            .then(|| format!("The reference ignores {}.", in_words(self.unread.iter())));
        let narrowed = Vec::from_iter(self.fixed.keys().filter(|it| !self.unread.contains(it)));
        let narrowed = (!narrowed.is_empty())
            .then(|| format!("Only one value of {} is covered.", in_words(narrowed.iter())));
        unread.into_iter().chain(narrowed).collect()
    }

    /// The dtypes that go to the library's function. Others are lowered through the formula.
    pub fn when(&self, outline: &Outline, variant: Variant) -> Option<String> {
        let entries = outline.plan.entries.iter().enumerate();
        let has_floats = outline.found.case.main().dtype().is_float();
        let is_data = |at: usize, entry: &Entry| {
            let dtype = outline.found.case.tensor(at).map(|it| it.dtype());
            matches!(entry.role, Role::Operand(_))
                && !entry.is_index()
                && dtype.is_some_and(|it| it.is_float() == has_floats)
        };
        let mut data = entries.filter(|(at, it)| is_data(*at, it)).map(|it| it.1);
        let first = &data.next()?.name;
        let floats = if self.takes_f32 {
            format!("is_float(dtype({first}))")
        } else {
            format!("dtype({first}) == bf16")
        };
        let integers = format!("same_values(dtype({first}), i32)");
        let is_taken = match () {
            () if !has_floats => Some(integers),
            () if variant.takes_integers => Some(format!("({floats} || {integers})")),
            () => (!self.takes_f32).then_some(floats),
        };
        let alike = data.map(|entry| match (&entry.role, &entry.name) {
            (Role::Operand(Arity::Optional), name) => {
                format!("{name}.map(|x| dtype(x) == dtype({first})).unwrap_or(true)")
            }
            (_, name) => format!("dtype({name}) == dtype({first})"),
        });
        let all: Vec<_> = is_taken.into_iter().chain(alike).collect();
        match &all[..] {
            [] => None,
            [only] => Some(
                only.strip_prefix('(')
                    .and_then(|it| it.strip_suffix(')'))
                    .unwrap_or(only)
                    .to_owned(),
            ),
            _ => Some(all.join(" && ")),
        }
    }

    pub fn case_lines(&self, plan: &Plan) -> Vec<Vec<String>> {
        let lines = |case: &Map<String, Value>| {
            let each = plan.entries.iter().filter_map(|entry| {
                let value = case.get(&entry.name)?;
                let written = match (&value["type"], case::toml(&value["range"])) {
                    (Value::String(ty), Some(range)) => {
                        format!("{{ type = {ty:?}, range = {range} }}")
                    }
                    _ => case::toml(value)?.to_string(),
                };
                Some(format!("{} = {written}", entry.name))
            });
            each.collect()
        };
        self.cases.iter().map(lines).collect()
    }
}
