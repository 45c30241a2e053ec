//! The flatbuffer schema. A locked op or field that is gone keeps its place, as a deprecated one.

use super::lock::Lock;
use super::{File, notice, render};
use anyhow::{Result, ensure};
use backend::flatbuffer::{MAX_TAG, Slot};
use heck::{ToSnakeCase, ToUpperCamelCase};
use ir::DType;
use model::{Dialect, Model};
use serde_json::{Value, json};

/// A union's type is one byte, and 0 is none.
const TAGS_PER_UNION: usize = 255;

pub fn file(model: &Model, lock: &Lock) -> Result<File> {
    let mut tags: Vec<_> = lock.ops.iter().map(|(name, op)| (op.tag, name)).collect();
    tags.sort();
    // As the backend numbers them.
    let signatures = model.ops.values().map(|op| &op.signature);
    let unlocked =
        signatures.filter(|it| it.dialect == Dialect::Ttnn && !lock.ops.contains_key(&it.name));
    let first_free = tags.last().map_or(1, |(tag, _)| tag + 1);
    tags.extend((first_free..).zip(unlocked.map(|it| &it.name)));
    let last = tags.last().map_or(0, |&(tag, _)| tag);
    ensure!(last <= MAX_TAG as usize, "the device ops need tag {last}, and the limit is {MAX_TAG}");
    let tables = tags.iter().map(|(_, name)| {
        let op = model.ops.get(&format!("ttnn.{name}"));
        let slots = lock.slots(name, op.map(|op| &op.def));
        json!({ "name": table_name(name), "fields": fields(&slots) })
    });
    let unions = (0..last.div_ceil(TAGS_PER_UNION)).map(|index| {
        let members = tags.iter().filter(|(tag, _)| (tag - 1) / TAGS_PER_UNION == index);
        let members = members.map(|&(tag, name)| {
            // flatc counts on by itself, so a new op changes no line of another.
            let value = (tag < first_free).then_some(tag - index * TAGS_PER_UNION);
            json!({ "name": table_name(name), "value": value })
        });
        let suffix = if index == 0 { String::new() } else { (index + 1).to_string() };
        json!({ "name": format!("Op{suffix}"), "field": format!("op{suffix}"), "members": Value::from_iter(members) })
    });
    let dtypes = DType::ALL.iter().map(|dtype| dtype.name());
    let context = json!({ "tables": Value::from_iter(tables), "unions": Value::from_iter(unions), "dtypes": Value::from_iter(dtypes) });
    let schema = render(support::embed!("templates/program.fbs.tera"), &context)?;
    Ok(File::generated("schema/program.fbs", format!("// {}\n{schema}", notice("specs/"))))
}

fn table_name(op: &str) -> String {
    format!("{}Op", op.to_upper_camel_case())
}

fn fields(slots: &[Slot]) -> Vec<Value> {
    let slots =
        slots.iter().filter_map(|slot| Some((slot.key.split_once(": ")?, slot.is_retired())));
    let fields = slots.enumerate().map(|(id, ((name, ty), deprecated))| {
        let ty = ty.replace("tensor", "uint32");
        let name = if deprecated { format!("retired_{id}") } else { name.to_snake_case() };
        let is_scalar = ty != "string" && ty.starts_with(char::is_lowercase);
        json!({ "name": name, "type": ty, "default": is_scalar.then_some("null"), "id": id, "deprecated": deprecated })
    });
    fields.collect()
}
