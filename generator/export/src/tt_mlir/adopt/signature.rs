//! An adopted op's TableGen records, of which only the arguments are the spec's.

use super::super::definitions::{Argument, Definition, Definitions};
use super::super::names::prefix;
use super::super::{Export, Patch, configs, ods};
use super::retyping::{Retyping, retyped};
use super::{added, added_as_nulls, gains_compute_config, removed};
use crate::cpp_edit::{Editor, Excerpt};
use crate::patch::Action;
use anyhow::{Context, Result, bail, ensure};
use formula::Ty;
use ir::Arity;
use model::{Attr, Dialect, Op};

pub fn piece_name(definitions: &Definitions, op: &Op) -> String {
    format!("{}_{}", prefix(&op.signature), definitions.class(&op.signature))
}

pub fn amend(export: &Export, op: &Op, patch: &mut Patch) -> Result<()> {
    let (name, record) = (&op.def.name, record(export, op)?);
    let (theirs, ours) = (&export.definitions.ops[name], ods::definition(export, op)?);
    let retyped = retyped(export, op);
    retyped.iter().try_for_each(Retyping::ensure_possible).with_context(|| record.place())?;
    export.definitions.declare_enums(&op.signature, patch)?;
    let (is_own, removed) = (*name == export.spec.op, removed(export, op));
    let defaults = if is_own { changed_defaults(theirs, &ours) } else { Vec::new() };
    if is_own {
        let mut faults =
            differences(&with_types(theirs, &retyped), &ours, op.signature.dialect, &removed);
        faults.extend(defaults.iter().filter(|_| export.baseline.is_new).map(|(theirs, ours)| {
            let [theirs, ours] = [theirs, ours].map(|it| it.default.as_deref().unwrap_or_default());
            format!("has the default {theirs} where the spec has {ours}")
        }));
        ensure!(
            faults.is_empty(),
            "{}: the tree's {name} {}",
            record.place(),
            faults.join(", and ")
        );
        // The op's own record marks it as adopted, even while nothing in it changes.
        patch.replace(
            Action::Replace,
            &piece_name(export.definitions, op),
            &record,
            record.text.clone(),
        );
        patch.edits.last_mut().into_iter().for_each(|it| it.facts = export.baseline.facts.clone());
    }
    let is_added = |it: &&Argument| added(export, op).iter().any(|(_, attr)| attr.name == it.name);
    let new: Vec<_> = ours.arguments.iter().filter(is_added).collect();
    let lacks_default = |it: &&&Argument| it.default.is_none() || it.constraint.starts_with('F');
    let are_null = added_as_nulls(export, op).is_some();
    for it in new.iter().filter(lacks_default).filter(|_| !are_null) {
        patch.note(format!("the builders of {name} have no default for `{}`, so the C++ that calls them must pass it", it.name));
    }
    let gains_config = gains_compute_config(export, op);
    edit(export, op, patch, |record| {
        let record = amended(record, theirs, (&new, &removed), (&defaults, &retyped))?;
        if gains_config { with_trait(&record, configs::INTERFACE) } else { Some(record) }
    })
}

/// The traits are the last argument of the record's class, if it has any.
fn with_trait(record: &str, name: &str) -> Option<String> {
    let (head, body) = record.split_at(record.find(['{', ';'])?);
    let (arguments, rest) = head.split_at(head.rfind('>')?);
    Some(match arguments.trim_end().strip_suffix(']') {
        Some(open) if open.ends_with('[') => format!("{open}{name}]{rest}{body}"),
        Some(open) => format!("{open}, {name}]{rest}{body}"),
        None => format!("{arguments}, [{name}]{rest}{body}"),
    })
}

pub fn edit(
    export: &Export,
    op: &Op,
    patch: &mut Patch,
    change: impl FnOnce(&str) -> Option<String>,
) -> Result<()> {
    let record = record(export, op)?;
    let text = change(patch.text_for(&record)).with_context(|| {
        format!("{}: cannot read the definition of {}", record.place(), op.def.name)
    })?;
    patch.amend(&piece_name(export.definitions, op), &record, text);
    Ok(())
}

/// Sets a bit such as `hasVerifier`.
pub fn set(export: &Export, op: &Op, flag: &str, patch: &mut Patch) -> Result<()> {
    edit(export, op, patch, |record| with_field(record, |_| format!("let {flag} = 1;")))
}

/// Refuses an op for which code that is written from the spec would lose something.
pub fn ensure_described(export: &Export, op: &Op) -> Result<()> {
    ensure_fit(export, op, Dialect::Ttir)
}

/// The same for code that may ignore the device op's structs, and the optional attributes which only
/// the tree's has.
pub fn ensure_readable(export: &Export, op: &Op) -> Result<()> {
    ensure_fit(export, op, op.signature.dialect)
}

fn ensure_fit(export: &Export, op: &Op, as_in: Dialect) -> Result<()> {
    let name = op.signature.full_name();
    let (theirs, mut ours) = (&export.definitions.ops[&name], ods::definition(export, op)?);
    if as_in == Dialect::Ttnn {
        let is_config = |it: &Attr| it.ty.structure().is_some() || it.ty.ty() == Ty::Opaque;
        let configs =
            Vec::from_iter(op.signature.attrs.iter().filter(|it| is_config(it)).map(|it| &it.name));
        ours.arguments.retain(|it| !configs.contains(&&it.name));
    }
    let mut faults =
        differences(&with_types(theirs, &retyped(export, op)), &ours, as_in, &removed(export, op));
    let ports = |it: &Definition| {
        let operands = it.arguments.iter().filter(|it| it.is_tensor()).map(|it| it.name.clone());
        Vec::from_iter(operands.chain(it.results.clone()))
    };
    let renamed =
        ports(theirs).into_iter().zip(ports(&ours)).filter(|(theirs, ours)| theirs != ours);
    faults.extend(renamed.map(|(theirs, ours)| format!("has `{theirs}` for `{ours}`")));
    let lacks = |it: &&Argument| theirs.arguments.iter().all(|own| own.name != it.name);
    let is_added = |it: &&Argument| added(export, op).iter().any(|(_, attr)| attr.name == it.name);
    let missing = ours.arguments.iter().filter(|it| !it.is_tensor() && lacks(it) && !is_added(it));
    faults.extend(missing.map(|it| format!("lacks `{}`", it.name)));
    // Only then does its getter give a `std::optional`.
    let may_be_absent = |it: &Argument| it.arity == Arity::Optional && it.default.is_none();
    for own in ours.arguments.iter().filter(|it| !it.is_tensor() && !it.is_device()) {
        let unlike =
            |it: &&Argument| it.name == own.name && may_be_absent(it) != may_be_absent(own);
        let said = if may_be_absent(own) { "always has" } else { "may lack" };
        faults
            .extend(theirs.arguments.iter().find(unlike).map(|it| format!("{said} `{}`", it.name)));
    }
    if !faults.is_empty() {
        let place = record(export, op)?.place();
        bail!(
            "{place}: code that is written from the spec would not fit {name}, which in the tree {}",
            faults.join(", and ")
        );
    }
    Ok(())
}

pub fn with_types(definition: &Definition, retyped: &[Retyping]) -> Definition {
    let mut definition = definition.clone();
    for argument in &mut definition.arguments {
        if let Some(it) = retyped.iter().find(|it| it.new.name == argument.name) {
            argument.constraint = it.new.constraint.clone();
        }
    }
    definition
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn differences(
    theirs: &Definition,
    ours: &Definition,
    dialect: Dialect,
    removed: &[&str],
) -> Vec<String> {
    let operands = |it: &Definition| {
        Vec::from_iter(it.arguments.iter().filter(|it| it.is_tensor()).map(|it| it.arity))
    };
    let mut faults = Vec::new();
    if operands(theirs) != operands(ours) || theirs.results.len() != ours.results.len() {
        faults.push("has other operands or results than the spec".to_owned());
    }
    for attr in theirs.arguments.iter().filter(|it| !it.is_tensor() && !it.is_device()) {
        let Argument { name, constraint, .. } = attr;
        match ours.arguments.iter().find(|it| it.name == *name) {
            None if removed.contains(&&**name) => {}
            // Its optimizer sets some attributes of device ops.
            None if dialect == Dialect::Ttnn && attr.arity == Arity::Optional => {}
            None => faults.push(format!("has `{name}`, which the spec lacks")),
            Some(own) if squeezed(&own.constraint) != *constraint => {
                faults.push(format!(
                    "has `{name}` as {constraint} where the spec has {}",
                    own.constraint
                ));
            }
            Some(_) => {}
        }
    }
    faults
}

type Pair<'a> = (&'a Argument, &'a Argument);

fn changed_defaults<'a>(theirs: &'a Definition, ours: &'a Definition) -> Vec<Pair<'a>> {
    let value = |argument: &Argument| {
        let text = argument.default.as_ref()?.replace(['"', '\\', ' '], "");
        let text = text.rsplit("::").next().unwrap_or_default();
        let number = text.trim_end_matches(['f', 'u']).parse::<f32>();
        Some(number.map_or_else(|_| text.to_owned(), |it| it.to_string()))
    };
    let pairs = theirs
        .arguments
        .iter()
        .filter_map(|it| Some((it, ours.arguments.iter().find(|own| own.name == it.name)?)));
    pairs
        .filter(|(theirs, ours)| value(theirs).zip(value(ours)).is_some_and(|(a, b)| a != b))
        .collect()
}

/// From its `def` to the next thing that starts in the first column, other than its own end.
fn record(export: &Export, op: &Op) -> Result<Excerpt> {
    let (place, name) =
        (format!("{}_op", op.signature.dialect), piece_name(export.definitions, op));
    let (path, text) =
        (export.tree.places.get(&place)?.file.clone(), export.tree.original(&place)?);
    let defines = |line: &str| {
        line.strip_prefix("def ").and_then(|it| it.split([' ', ':', '\n']).next()) == Some(&name)
    };
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let line =
        lines.iter().position(|it| defines(it)).with_context(|| format!("{path} has no {name}"))?;
    let is_next =
        |line: &&&str| ["def ", "class ", "#", "//"].iter().any(|it| line.starts_with(it));
    let count = 1 + lines[line + 1..].iter().take_while(|it| !is_next(it)).count();
    Ok(Excerpt { path, line, text: format!("{}\n", lines[line..line + count].concat().trim_end()) })
}

const ARGUMENTS: &str = "let arguments = (ins ";

fn amended(
    record: &str,
    theirs: &Definition,
    (new, removed): (&[&Argument], &[&str]),
    (defaults, retyped): (&[Pair], &[Retyping]),
) -> Option<String> {
    if new.is_empty() && removed.is_empty() && defaults.is_empty() && retyped.is_empty() {
        return Some(record.to_owned());
    }
    let record = with_own_arguments(record, theirs)?;
    // Prose may have any brackets and quotes, so only the statement is read as tokens.
    let start = record.rfind("let arguments")?;
    let (before, rest) = record.split_at(start);
    let mut editor = Editor::new(rest);
    let end = editor.find(";")?.start;
    let list = editor.list(editor.find_all("(ins").iter().rfind(|it| it.start < end)?.start)?;
    let first = editor.bytes(&(list.open + 2..list.open + 3)).start + start;
    let column = first - record[..first].rfind('\n').map_or(0, |at| at + 1);
    for (at, item) in list.items.iter().enumerate() {
        if removed.contains(&editor.tokens[item.end - 1]) {
            // `ins` stands in the first item.
            (at > 0).then(|| editor.remove_item(&list, at))?;
        }
    }
    for (count, argument) in (list.close - list.open - 2..).zip(new) {
        let separator = if count == 0 { " ".to_owned() } else { format!(",\n{:column$}", "") };
        editor.insert_after(list.close - 1, separator + &argument.text);
    }
    for (theirs, ours) in defaults {
        let name = editor.find(&format!(":${}", theirs.name))?.start;
        let literal = editor.tokens[..name].iter().rposition(|it| it.starts_with('"'))?;
        editor.replace(&(literal..literal + 1), ours.default.clone()?);
    }
    for Retyping { old, new } in retyped {
        let name = editor.find(&format!(":${}", old.name))?.start;
        let constraint = editor.tokens[..name].iter().rposition(|it| *it == old.constraint)?;
        editor.replace(&(constraint..constraint + 1), &new.constraint);
    }
    Some(format!("{before}{}", editor.finish()))
}

/// A record that inherits its arguments states them anew.
fn with_own_arguments(record: &str, theirs: &Definition) -> Option<String> {
    if record.contains("let arguments") {
        return Some(record.to_owned());
    }
    with_field(record, |indent| {
        let separator = format!(",\n{indent}{:1$}", "", ARGUMENTS.len());
        let arguments = theirs.arguments.iter().map(|it| it.text.replace(',', ", "));
        format!("{});", format!("{ARGUMENTS}{}", ir::join(arguments, &separator)).trim_end())
    })
}

/// `statement` gets the indent of the record's other fields.
pub fn with_field(record: &str, statement: impl FnOnce(&str) -> String) -> Option<String> {
    let field = record.lines().find(|it| it.trim_start().starts_with("let ")).unwrap_or("  ");
    let indent = &field[..field.len() - field.trim_start().len()];
    let statement = format!("{indent}{}\n", statement(indent));
    let record = record.trim_end();
    Some(match record.strip_suffix(';') {
        Some(head) => format!("{head} {{\n{statement}}}\n"),
        None => format!("{}\n\n{statement}}}\n", record.strip_suffix('}')?.trim_end()),
    })
}
