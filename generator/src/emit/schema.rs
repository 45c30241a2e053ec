//! The flatbuffer schema. An op or a field that is gone keeps its place, as a deprecated one.

use super::lock::{Lock, LockedOp};
use super::{File, notice, render};
use crate::model::Model;
use anyhow::Result;
use heck::{ToSnakeCase, ToUpperCamelCase};
use ir::DType;
use serde_json::{Value, json};

/// A union's type is one byte, and 0 is none.
const TAGS_PER_UNION: usize = 255;

pub fn file(model: &Model, lock: &Lock) -> Result<File> {
    let mut ops: Vec<_> = lock.ops.iter().map(|(name, op)| (table_name(name), name, op)).collect();
    ops.sort_by_key(|(_, _, op)| op.tag);
    let tables = ops
        .iter()
        .map(|(table, name, op)| json!({ "name": table, "fields": fields(model, name, op) }));
    let count = ops.last().map_or(0, |(_, _, op)| op.tag.div_ceil(TAGS_PER_UNION));
    let unions = (0..count).map(|index| {
        let members = ops.iter().filter(|(_, _, op)| (op.tag - 1) / TAGS_PER_UNION == index);
        let members = members.map(|(table, _, op)| json!({ "name": table, "value": op.tag - index * TAGS_PER_UNION }));
        let suffix = if index == 0 { String::new() } else { (index + 1).to_string() };
        json!({ "name": format!("Op{suffix}"), "field": format!("op{suffix}"), "members": Value::from_iter(members) })
    });
    let dtypes = DType::ALL.iter().map(|dtype| dtype.name());
    let context = json!({ "tables": Value::from_iter(tables), "unions": Value::from_iter(unions), "dtypes": Value::from_iter(dtypes) });
    let schema = render(include_str!("../../templates/program.fbs.tera"), &context)?;
    Ok(File::generated("schema/program.fbs", format!("// {}\n{schema}", notice("specs/"))))
}

fn table_name(op: &str) -> String {
    format!("{}Op", op.to_upper_camel_case())
}

fn fields(model: &Model, name: &str, locked: &LockedOp) -> Vec<Value> {
    let signature = model.ops.get(&format!("ttnn.{name}")).map(|op| &op.signature);
    let live = signature
        .iter()
        .flat_map(|it| it.fields().into_iter().filter_map(|field| locked.slot(it, field)));
    let live: Vec<_> = live.collect();
    let slots = locked.slots.iter().filter_map(|slot| slot.split_once(": ")).enumerate();
    let fields = slots.map(|(id, (name, ty))| {
        let (deprecated, ty) = (!live.contains(&id), ty.replace("tensor", "uint32"));
        let name = if deprecated { format!("retired_{id}") } else { name.to_snake_case() };
        let is_scalar = ty != "string" && ty.starts_with(char::is_lowercase);
        json!({ "name": name, "type": ty, "default": is_scalar.then_some("null"), "id": id, "deprecated": deprecated })
    });
    fields.collect()
}
