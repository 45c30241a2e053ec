//! CHECKLIST.md, and each op's reference page.

use super::layers::{self, LAYERS, Layer};
use super::{File, notice, render};
use anyhow::Result;
use formula::{Attr, Const, DTypes, Limits};
use ir::Arity;
use ir::Number;
use model::{Body, Dialect, Language, LibraryArg, Model, Port, Signature, Spec, Verdict};
use model::{Target, Workaround};
use rayon::prelude::*;
use serde_json::{Value, json};
use text::Text;

/// `text` as Markdown that shows just that.
fn plain(text: &str) -> String {
    let chars: Vec<_> = text.replace(char::is_control, " ").chars().collect();
    let is_in_word = |at: usize| {
        at > 0
            && [at - 1, at + 1]
                .iter()
                .all(|&at| chars.get(at).is_some_and(|it| it.is_alphanumeric()))
    };
    let each = chars.iter().enumerate().map(|(at, &char)| {
        let is_markup = "\\`*[]<>|#&{}~".contains(char) || char == '_' && !is_in_word(at);
        if is_markup { format!("\\{char}") } else { char.to_string() }
    });
    each.collect()
}

/// Likewise, but what stands between backticks is code.
fn prose(text: &str) -> String {
    let parts: Vec<_> = text.split('`').collect();
    let is_sound = |part: &&str| !part.is_empty() && !part.contains(char::is_control);
    if parts.len() % 2 == 0 || !parts[1..parts.len().max(2) - 1].iter().all(is_sound) {
        return plain(text);
    }
    let each = parts.iter().enumerate().map(|(at, part)| match at % 2 {
        0 => plain(part),
        _ => format!("`{part}`"),
    });
    each.collect()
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
        None if layers::is_custom(model, spec, layer) => {
            format!("custom, {}", layer.word())
        }
        None => layer.word().to_owned(),
    }
}

fn tile_formula(model: &Model, spec: &Spec) -> &'static str {
    match model.tiles.get(&spec.name) {
        Some(path) if !path.digests.is_empty() => "bit-exact",
        Some(path) if path.is_ported => "ported",
        Some(_) => "plain",
        None => "",
    }
}

/// The columns of the checklist that come from outside the specs: titles, and one spec's cells.
#[derive(Clone, Copy)]
pub struct Judged<'a> {
    pub titles: &'a [&'static str],
    pub cells: &'a (dyn Fn(&Model, &Spec) -> Vec<String> + Sync),
}

/// Each column of the checklist with the spec's entry, as plain text.
pub fn checklist_row(judged: Judged, model: &Model, spec: &Spec) -> Vec<(&'static str, String)> {
    let device = ("on the device", route(model, spec).replace('`', ""));
    let tile = ("tile formula", tile_formula(model, spec).to_owned());
    [device, tile].into_iter().chain(columns(judged).zip(cells(judged, model, spec))).collect()
}

/// The judges' columns, and then those of our own layers.
fn columns(judged: Judged) -> impl Iterator<Item = &'static str> {
    judged.titles.iter().copied().chain(LAYERS.iter().map(|layer| layer.title))
}

fn cells(judged: Judged, model: &Model, spec: &Spec) -> Vec<String> {
    let own = LAYERS.iter().map(|layer| cell(model, spec, layer));
    (judged.cells)(model, spec).into_iter().chain(own).collect()
}

pub fn checklist(judged: Judged, model: &Model) -> Result<File> {
    let rows = model.specs.par_iter().map(|spec| {
        let cells = Value::from_iter(cells(judged, model, spec).iter().map(|cell| plain(cell)));
        let (route, tile) = (route(model, spec), tile_formula(model, spec));
        json!({ "name": spec.name, "route": route, "tile": tile, "cells": cells })
    });
    let is_custom = |spec: &&Spec| LAYERS.iter().any(|layer| layers::is_custom(model, spec, layer));
    let context = json!({
        "notice": notice("specs/"),
        "ttir": model.ops.len() - model.devices.len(),
        "ttnn": model.devices.len(),
        "custom": model.specs.iter().filter(is_custom).count(),
        "hand_written": Value::from_iter(model.dialects.dialects.keys().flat_map(|it| model.dialects.hand_written(it))),
        "declared": Value::from_iter(model.dialects.only_declared().map(|op| json!([op.def.name, prose(&op.summary)]))),
        "layers": Value::from_iter(columns(judged)),
        "rows": rows.collect::<Vec<_>>(),
    });
    Ok(File {
        path: "CHECKLIST.md".into(),
        text: render(support::embed!("templates/checklist.md.tera"), &context)?,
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

/// Each value that there is, after its words.
fn phrases(parts: &[(&str, Option<String>)]) -> String {
    let each = parts.iter().filter_map(|(words, value)| {
        let value = ir::join(value.as_ref()?.split_whitespace(), " ");
        let is_code = value.contains(['(', '[', '=', '!']) && !value.contains(['`', '\\']);
        let value =
            if is_code { format!("`{}`", value.replace('|', "\\|")) } else { plain(&value) };
        Some(format!("{words}{value}"))
    });
    ir::join(each, "; ")
}

fn words(text: &Option<Text>) -> Option<String> {
    text.as_ref().map(|it| it.value.clone())
}

fn port_limits(port: &Port) -> String {
    let dtypes = port.dtypes.as_ref().map(|it| match &it.value {
        DTypes::Int => "int".to_owned(),
        DTypes::Float => "float".to_owned(),
        DTypes::OneOf(all) => ir::join(all, " or "),
    });
    let ranks = port.ranks.as_ref().map(|it| ir::join(&it.value, " or "));
    phrases(&[("dtype ", dtypes), ("rank ", ranks), ("there if ", words(&port.when))])
}

fn attr_limits(attr: &Attr) -> String {
    let Limits { lengths, min, one_of } = &attr.limits;
    let min = min.as_ref().map(|it| match it.value {
        Number::Int(value) => value.to_string(),
        Number::Float(value) => format!("{value:?}"),
    });
    let allowed = one_of.as_ref().map(|it| ir::join(it.value.iter().map(Const::dynamic), " or "));
    phrases(&[
        ("axis of ", words(&attr.axis_of).filter(|_| attr.is_declared)),
        ("length ", lengths.as_ref().map(|it| ir::join(&it.value, " or "))),
        ("at least ", min),
        ("", allowed),
        ("unused: ", attr.unused.clone()),
    ])
}

fn entries(signature: &Signature) -> Vec<Value> {
    let row = |name: &str, kind: &str, ty: &str, limits: String, default: Option<String>| {
        let default = plain(&default.unwrap_or_default());
        json!({ "name": name, "kind": kind, "type": plain(ty), "limits": limits, "default": default })
    };
    let port = |port: &Port, kind| {
        let ty = match port.arity {
            Arity::One => "tensor",
            Arity::Optional => "optional tensor",
            Arity::Variadic => "list of tensors",
        };
        row(&port.name, kind, ty, port_limits(port), None)
    };
    let operands = signature.operands.iter();
    let operands = operands
        .map(|it| port(it, if it.in_place { "operand, changed in place" } else { "operand" }));
    let attrs = signature.attrs.iter().map(|attr| {
        let ty = format!("{}{}", if attr.optional { "optional " } else { "" }, attr.ty.name);
        let default = attr.default.as_ref().map(|value| value.dynamic().to_string());
        row(&attr.name, "attribute", &ty, attr_limits(attr), default)
    });
    operands.chain(attrs).chain(signature.results.iter().map(|it| port(it, "result"))).collect()
}

fn workaround(Workaround { wording: it, target, .. }: &Workaround) -> Value {
    let effect = if let Target::Fault(effect) = target { Some(effect.clone()) } else { None };
    let [dtypes, layout, memory] = [&it.dtypes, &it.layout, &it.memory].map(|it| ("", words(it)));
    json!({
        "tensor": phrases(&[("operand ", words(&it.operand)), ("result ", words(&it.result))]),
        "demands": phrases(&[dtypes, layout, memory, ("cores: ", words(&it.cores)), ("refused: ", effect)]),
        "when": phrases(&[("if ", words(&it.when)), ("", words(&it.reason))]),
    })
}

pub fn page(model: &Model, spec: &Spec) -> Result<File> {
    let op = &model.ops[&spec.op];
    let example = spec.runs.iter().find(|run| matches!(run.verdict, Verdict::Accepted(_)));
    let device = spec.device.as_ref().map(|name| {
        let library = &model.devices[name].library.value;
        let passed = (library.params.iter())
            .filter(|it| !matches!(it.only, Some(Language::Cpp)))
            .filter(|it| !it.is_keyword || !matches!(it.arg, LibraryArg::Absent));
        let (keywords, positional): (Vec<_>, Vec<_>) = passed.partition(|param| param.is_keyword);
        let keywords = keywords.iter().map(|param| format!("{}=...", param.name));
        let arguments =
            ir::join(positional.iter().map(|param| param.name.clone()).chain(keywords), ", ");
        let workarounds = model.devices[name].workarounds.value.iter();
        json!({
            "python": library.has_python().then(|| format!("{}({arguments})", library.python)),
            "cpp": library.cpp,
            "header": library.header,
            "workarounds": Value::from_iter(workarounds.map(workaround)),
        })
    });
    let context = json!({
        "notice": notice(&spec.path),
        "op": spec.op,
        "summary": prose(&spec.summary),
        "entries": entries(&op.signature),
        "rules": Value::from_iter(spec.rules.iter().map(|rule| block(rule))),
        "formula": spec.formula.as_deref().map(block),
        "torch": spec.torch.as_deref().map(block),
        "no_values": op.formula.missing().map(|reason| plain(reason)),
        "route": route(model, spec),
        "when": spec.when.as_deref().map(block),
        "example": example.map(|run| block(&super::lit::function(model, &op.signature, run))),
        "device": device,
        "composites": Value::from_iter(spec.foreign_forms.iter().filter(|it| it.role != model::Role::Spelling && it.number == 1).map(|it| it.name.value.as_str())),
    });
    let text = render(support::embed!("templates/op.md.tera"), &context)?;
    Ok(File { path: page_path(&spec.name), text })
}

pub fn page_path(spec: &str) -> String {
    format!("generated/docs/{spec}.md")
}
