//! The device op's table, and its serialisation.

use super::call::{Held, LibraryCall, Stored, field, int_type, variable};
use super::family::Member;
use super::{Era, Export, Patch, context};
use anyhow::Result;
use serde_json::json;
use std::collections::BTreeSet;

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let Some(op) = export.ttnn else { return Ok(()) };
    if let Some(member) = Member::sharing_a_table(export) {
        return member.add_flatbuffer(export, patch);
    }
    let call = LibraryCall::new(export, op)?;
    let (class, file) = (call.class.clone(), format!("operations/{}.fbs", call.signature.name));
    patch.claim("flatbuffer_union", &class);
    let fields = call.stored.iter().map(|it| format!("{}: {}", field(&it.name), schema_type(it)));
    call.structs().for_each(|it| it.add_tables(patch));
    let schemas = call.stored.iter().filter_map(|it| match &it.held {
        Held::Config(it) => Some(it.schema),
        Held::Struct(it) => Some(it.schema()),
        _ => None,
    });
    let schema = render!("tt_mlir/operation.fbs", { "schemas": BTreeSet::from_iter(schemas), "op": context::of(&call), "fields": Vec::from_iter(fields) });
    patch.create(&format!("include/ttmlir/Target/TTNN/{file}"), schema?);
    patch.insert("flatbuffer_sources", &file, format!("  {file}"));
    patch.insert("flatbuffer_include", &file, format!("include \"ttmlir/Target/TTNN/{file}\";"));
    // Last, so that the tags of existing binaries keep their meaning.
    patch.insert("flatbuffer_union", &class, format!("  {class},"));
    call.source.insert(patch, "flatbuffer_writer", &class, writer(&call, export.era)? + "\n");
    let name = variable(&format!("{}_op", call.signature.name));
    let dispatch = format!(
        "  if (auto {name} = dyn_cast<{class}>(op); {name}) {{\n\
         return createOperation(cache, createOp(cache, {name}), debugString, locInfo);\n}}\n\n"
    );
    patch.insert("flatbuffer_dispatch", &class, dispatch);
    Ok(())
}

pub fn schema_type(stored: &Stored) -> String {
    let int = |dtype| int_type(dtype).replace("_t", "");
    let scalar = match stored.held {
        Held::Text => return "string".into(),
        Held::Number => return "tt.target.ttnn.NumberType".into(),
        Held::Config(it) => return format!("tt.target.ttnn.{}", it.table),
        Held::Struct(ref it) => return format!("tt.target.ttnn.{}", it.table()),
        Held::Ints(dtype) => return format!("[{}]", int(dtype)),
        Held::Int(dtype) => int(dtype),
        _ => stored.cpp_type(false),
    };
    if stored.is_optional { scalar + " = null" } else { scalar }
}

/// As the table's `Create` function takes it.
pub fn argument(stored: &Stored) -> String {
    let name = stored.variable();
    let offset = |make: &str| match stored.is_optional {
        true => format!("{name} ? {} : 0", make.replace("{}", &format!("*{name}"))),
        false => make.replace("{}", &name),
    };
    match stored.held {
        Held::Text | Held::Config(_) => offset("toFlatbuffer(cache, {})"),
        Held::Ints(_) => offset("cache.fbb->CreateVector({})"),
        Held::Struct(ref it) => it.written(&name).1,
        Held::Number => format!("{name}Type, {name}Value"),
        _ => name,
    }
}

fn writer(call: &LibraryCall, era: Era) -> Result<String> {
    let value = |it: &Stored| {
        let mut definition = call.definition(it, "op.", false)?;
        if let Held::Struct(structure) = &it.held {
            definition += &structure.written(&it.variable()).0;
        }
        Ok(json!({
            "name": it.variable(), "definition": definition,
            "is_number": matches!(it.held, Held::Number), "argument": argument(it),
        }))
    };
    let values = call.stored.iter().map(value).collect::<Result<Vec<_>>>()?;
    render!("tt_mlir/flatbuffer_writer.cpp", { "op": context::of(call), "values": values, "era": era })
}
