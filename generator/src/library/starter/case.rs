//! A first case: plain guesses are tried on the mock chip until the library takes one.

use super::Source;
use super::params::{Entry, Plan, Role};
use crate::library::api::Kind;
use crate::library::call::{self, Call, Outcome, Output};
use anyhow::{Result, anyhow};
use ir::{Arity, DType, Layout, TensorType};
use serde_json::{Value, json};

/// The first fills no tile, and so shows mistakes in padding.
const SHAPES: [&[usize]; 4] = [&[33, 70], &[1, 1, 32, 64], &[2, 32, 64], &[1, 1, 32, 32]];
/// The dtype, whether it is in tiles, and whether optional attributes are given.
const KINDS: [(DType, bool, bool); 5] = [
    (DType::Bf16, true, false),
    (DType::Bf16, true, true),
    (DType::F32, true, false),
    (DType::I32, true, false),
    (DType::Bf16, false, false),
];

#[derive(Clone)]
pub struct Case {
    shape: &'static [usize],
    dtype: DType,
    tiled: bool,
    /// What an integer attribute is.
    count: i64,
    /// Whether optional attributes are given too.
    is_full: bool,
    /// Whether the library takes the other class of dtype too.
    takes_both: bool,
    /// The results, or else the first refusal, if the library was asked.
    pub outcome: Result<Vec<Output>, Option<String>>,
}

pub fn find(source: &Source, path: &str, plan: &Plan, can_call: bool) -> Result<Case> {
    let first = Case {
        shape: SHAPES[0],
        dtype: DType::Bf16,
        tiled: true,
        count: 1,
        is_full: false,
        takes_both: true,
        outcome: Err(None),
    };
    if !can_call {
        return Ok(first);
    }
    let attempt = |case: &Case| {
        let call = case.call(source, path, plan).map_err(|error| anyhow!(error.message))?;
        source.session.attempt(&call)
    };
    let mut refusal = None;
    for (dtype, tiled, is_full) in KINDS {
        for (shape, count) in SHAPES.into_iter().flat_map(|shape| [(shape, 2), (shape, 1)]) {
            let case = Case { shape, dtype, tiled, count, is_full, ..first.clone() };
            match attempt(&case)? {
                Outcome::Accepted(outputs) => {
                    let other = attempt(&Case { dtype: DType::I32, ..case.clone() })?;
                    let takes_both = dtype.is_float() && matches!(other, Outcome::Accepted(_));
                    return Ok(Case { takes_both, outcome: Ok(outputs), ..case });
                }
                Outcome::Refused { reason, .. } if reason.starts_with("ttnn hangs") => {
                    return Ok(Case { outcome: Err(Some(reason)), ..first });
                }
                Outcome::Refused { reason, .. } => refusal = refusal.or(Some(reason)),
            }
        }
    }
    Ok(Case { outcome: Err(refusal), ..first })
}

/// A default or a guess, as TOML.
pub fn toml(value: &Value) -> Option<toml_edit::Value> {
    match value {
        Value::Bool(flag) => Some((*flag).into()),
        Value::String(text) => Some(text.into()),
        Value::Array(items) => items.iter().map(toml).collect(),
        Value::Null => None,
        // The shortest digits of a number, or the name of one that JSON lacks.
        _ => crate::library::signature::shown(value).parse().ok(),
    }
}

fn is_index(entry: &Entry) -> bool {
    entry.name.split('_').any(|word| ["index", "indices", "idx"].contains(&word))
}

impl Case {
    /// The `dtype` of an operand.
    pub fn class(&self, entry: &Entry) -> Option<&'static str> {
        let class = if self.dtype_of(entry).is_float() { "float" } else { "int" };
        (is_index(entry) || !self.takes_both).then_some(class)
    }

    fn dtype_of(&self, entry: &Entry) -> DType {
        if is_index(entry) { DType::Ui32 } else { self.dtype }
    }

    fn ty(&self, entry: &Entry) -> TensorType {
        let layout = Layout { tiled: self.tiled, ..Layout::default() };
        TensorType::with_layout(self.shape.to_vec(), self.dtype_of(entry), Some(layout))
    }

    /// For an attribute that must be given.
    fn guess(&self, entry: &Entry) -> Option<Value> {
        let Role::Attr(attr) = &entry.role else { return None };
        let has = |words: &[&str]| words.iter().any(|word| entry.name.contains(word));
        let last_axis = self.shape.len() - 1;
        let length = entry
            .cpp
            .split_once("std::array<")
            .and_then(|(_, rest)| rest.split_once(", ")?.1.split('>').next()?.parse().ok());
        (attr.default.is_none() && (self.is_full || !attr.is_optional)).then(|| match &entry.kind {
            Kind::Bool => json!(false),
            Kind::Text => json!("none"),
            Kind::Int(_) if entry.is_axis() => json!(last_axis),
            Kind::Int(_) => json!(self.count),
            Kind::List(_) if entry.is_axis() => json!([last_axis]),
            Kind::List(_) if length.is_none() && has(&["shape", "size"]) => json!(self.shape),
            Kind::List(_) => json!(vec![self.count; length.unwrap_or(1)]),
            _ if has(&["max", "high"]) => json!(0.75),
            _ => json!(0.5),
        })
    }

    fn call(&self, source: &Source, path: &str, plan: &Plan) -> ir::Result<Call> {
        let (types, (arguments, keywords)) = (&source.model.types, Default::default());
        let mut made = Call { function: format!("ttnn.{path}"), mesh: [1, 1], arguments, keywords };
        for entry in plan.entries.iter().filter(|entry| entry.python.is_some()) {
            let ty = self.ty(entry);
            let value = match (&entry.role, &entry.kind) {
                (Role::Operand(Arity::One), _) => call::tensor(types, &ty)?,
                (Role::Operand(Arity::Variadic), _) => vec![call::tensor(types, &ty)?; 2].into(),
                (Role::Attr(_), _) => self.guess(entry).unwrap_or_default(),
                (_, Kind::Device) => call::device(),
                (_, Kind::MemoryConfig) => call::memory_config(&ty),
                (_, Kind::DType) if entry.is_required => call::dtype(types, ty.dtype())?,
                (_, Kind::Layout) => call::layout(&ty),
                _ => Value::Null,
            };
            match &entry.keyword {
                Some(_) if value.is_null() && !entry.is_required => {}
                Some(keyword) => _ = made.keywords.insert(keyword.clone(), value),
                None => made.arguments.push(value),
            }
        }
        Ok(made)
    }

    pub fn lines(&self, plan: &Plan) -> Vec<String> {
        let each = plan.entries.iter().filter_map(|entry| {
            let ty = json!(self.ty(entry).shape_and_element().to_string());
            let value = match entry.role {
                Role::Operand(Arity::One) => ty,
                Role::Operand(Arity::Variadic) => json!([ty, ty]),
                _ => self.guess(entry)?,
            };
            Some(format!("{} = {}", entry.name, toml(&value)?))
        });
        each.collect()
    }
}
