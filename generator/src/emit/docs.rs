//! CHECKLIST.md, and each op's reference page.

use super::layers::{self, LAYERS, Layer};
use super::{File, notice, render};
use crate::model::{Body, Dialect, Field, LibraryArg, Model, Signature, Spec};
use anyhow::Result;
use serde_json::{Value, json};

/// `text` as Markdown that shows just that.
fn plain(text: &str) -> String {
    let escaped = |char: char| {
        if "\\`*_[]<>|#&{}~".contains(char) { format!("\\{char}") } else { char.to_string() }
    };
    text.replace(char::is_control, " ").chars().map(escaped).collect()
}

/// `code` as an indented block, which nothing inside it can end.
fn block(code: &str) -> String {
    ir::join(
        code.trim().split(['\n', '\r']).map(|line| format!("    {line}").trim_end().to_owned()),
        "\n",
    )
}

fn cell(model: &Model, spec: &Spec, layer: &Layer) -> String {
    match layers::missing(model, spec, layer) {
        Some(reason) => format!("none: {reason}"),
        None if layers::is_custom(model, spec, layer) => "custom".to_owned(),
        None => "yes".to_owned(),
    }
}

fn tile_formula(model: &Model, spec: &Spec) -> &'static str {
    model.tiles.get(&spec.name).map_or("", |path| if path.is_ported { "ported" } else { "plain" })
}

/// Each column of the checklist with the spec's entry, as plain text.
pub fn checklist_row(model: &Model, spec: &Spec) -> Vec<(&'static str, String)> {
    let device = ("on the device", route(model, spec).replace('`', ""));
    let tile = ("tile formula", tile_formula(model, spec).to_owned());
    let cells = LAYERS.iter().map(|layer| (layer.title, cell(model, spec, layer)));
    [device, tile].into_iter().chain(cells).collect()
}

pub fn checklist(model: &Model) -> Result<File> {
    let rows = model.specs.iter().map(|spec| {
        let cells = Value::from_iter(LAYERS.iter().map(|layer| plain(&cell(model, spec, layer))));
        let (route, tile) = (route(model, spec), tile_formula(model, spec));
        json!({ "name": spec.name, "route": route, "tile": tile, "cells": cells })
    });
    let is_custom = |spec: &&Spec| LAYERS.iter().any(|layer| layers::is_custom(model, spec, layer));
    let context = json!({
        "notice": notice("specs/"),
        "ttir": model.ops.len() - model.devices.len(),
        "ttnn": model.devices.len(),
        "custom": model.specs.iter().filter(is_custom).count(),
        "layers": Value::from_iter(LAYERS.iter().map(|layer| layer.title)),
        "rows": Value::from_iter(rows),
    });
    Ok(File {
        path: "CHECKLIST.md".into(),
        text: render(include_str!("../../templates/checklist.md.tera"), &context)?,
    })
}

/// How the op reaches the device, in a few words.
fn route(model: &Model, spec: &Spec) -> String {
    match (&spec.device, &spec.lowering) {
        (Some(_), _) if model.ops[&spec.op].signature.dialect == Dialect::Ttnn => {
            format!("is `{}`", spec.op)
        }
        (Some(device), _) => format!("`{device}`"),
        (None, None) => "its formula, op by op".to_owned(),
        (None, Some(Body::None(_))) => "none".to_owned(),
        (None, Some(_)) => "other ops".to_owned(),
    }
}

fn entries(signature: &Signature) -> Vec<Value> {
    let fields = signature.fields().into_iter().filter_map(|field| {
        let (kind, ty, default) = match field {
            Field::Fact(..) => return None,
            Field::Operand(index) => {
                let kind = if signature.operands[index].in_place { "operand, changed in place" } else { "operand" };
                (kind, signature.field(field).ty.to_string(), None)
            }
            Field::Attr(index) => {
                let attr = &signature.attrs[index];
                let ty = format!("{}{}", if attr.optional { "optional " } else { "" }, attr.ty.name);
                ("attribute", ty, attr.default.as_ref().map(|value| plain(&value.dynamic().to_string())))
            }
        };
        Some(json!({ "name": signature.field_name(field), "kind": kind, "type": plain(&ty), "default": default.unwrap_or_default() }))
    });
    let results = signature
        .results
        .iter()
        .map(|it| json!({ "name": it.name, "kind": "result", "type": "tensor", "default": "" }));
    fields.chain(results).collect()
}

pub fn page(model: &Model, spec: &Spec) -> Result<File> {
    let op = &model.ops[&spec.op];
    let device = spec.device.as_ref().map(|name| {
        let library = &model.devices[name].library.value;
        let passed = library.params.iter().filter(|param| !matches!(param.arg, LibraryArg::Absent));
        let (keywords, positional): (Vec<_>, Vec<_>) = passed.partition(|param| param.is_keyword);
        let keywords = keywords.iter().map(|param| format!("{}=...", param.name));
        let arguments = ir::join(positional.iter().map(|param| param.name.clone()).chain(keywords), ", ");
        json!({ "python": format!("{}({arguments})", library.python), "cpp": library.cpp, "header": library.header })
    });
    let context = json!({
        "notice": notice(&spec.path),
        "op": spec.op,
        "summary": plain(&spec.summary),
        "entries": entries(&op.signature),
        "rules": Value::from_iter(spec.rules.iter().map(|rule| block(rule))),
        "formula": spec.formula.as_deref().map(block),
        "torch": spec.torch.as_deref().map(block),
        "no_values": op.formula.missing().map(|reason| plain(reason)),
        "route": route(model, spec),
        "device": device,
        "composites": Value::from_iter(spec.composites.iter().map(|it| it.name.value.as_str())),
    });
    let text = render(include_str!("../../templates/op.md.tera"), &context)?;
    Ok(File::generated(&format!("docs/{}.md", spec.name), text))
}
