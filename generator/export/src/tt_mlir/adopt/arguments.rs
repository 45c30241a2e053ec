//! Where an added attribute goes in a hand-written call of the library.

use super::super::Export;
use super::added;
use crate::cpp_edit::{Editor, List};
use anyhow::{Result, bail};
use formula::Kind;
use model::{Device, Field, LibraryArg, LibraryParam, Op};
use std::ops::Range;

/// A parameter of the library's function, as the spec has it.
pub struct Slot<'a> {
    pub name: &'a str,
    /// The words by which hand-written code might name what it passes.
    hints: Vec<String>,
    pub is_added: bool,
}

fn plain(text: &str) -> String {
    text.to_lowercase().replace('_', "")
}

pub fn slots<'a>(export: &Export, op: &Op, params: &[&'a LibraryParam]) -> Vec<Slot<'a>> {
    let added = added(export, op);
    let slot = |param: &&'a LibraryParam| {
        let field = match &param.arg {
            LibraryArg::Value(value, _) | LibraryArg::Struct(value, _)
                if let Kind::Field(it) = value.kind =>
            {
                Some(it)
            }
            _ => None,
        };
        let is_memory = matches!(param.arg, LibraryArg::ResultMemoryConfig);
        let hints = [
            Some(param.name.clone()),
            field.map(|it| op.signature.field_name(it)),
            is_memory.then(|| "mem".into()),
        ];
        Slot {
            name: &param.name,
            hints: hints.into_iter().flatten().map(|it| plain(&it)).collect(),
            is_added: added.iter().any(|(index, _)| field == Some(Field::Attr(*index))),
        }
    };
    params.iter().map(slot).collect()
}

/// Refuses an added attribute that the call does not pass just as it is, and a removed one whose
/// parameter stays.
pub fn ensure_passed(export: &Export, (op, device): (&Op, &Device)) -> Result<()> {
    let removed = super::removed(export, op);
    if let Some(it) = device.library.value.params.iter().find(|it| removed.contains(&&*it.name)) {
        bail!(
            "`{}` cannot be taken out of hand-written code while the call passes a value for it",
            it.name
        );
    }
    let computed = device.library.value.exprs().filter(|it| !matches!(it.kind, Kind::Field(_)));
    let computed: Vec<_> =
        computed.chain(device.library.steps.iter().flat_map(|it| it.exprs())).collect();
    for (index, attr) in added(export, op) {
        let mut is_used = false;
        for expr in &computed {
            expr.walk(&mut |it| {
                is_used |= matches!(it.kind, Kind::Field(Field::Attr(it)) if it == index)
            });
        }
        let lacks_conversions =
            attr.ty.structure().is_some() && export.definitions.config(&attr.ty).is_none();
        if is_used || lacks_conversions || attr.ty.ty() == formula::Ty::Number {
            bail!(
                "`{}` cannot be added to hand-written code: it must be a bool, an integer, a float, a string, a list or one of the tree's configs, which the call passes as it is",
                attr.name
            );
        }
    }
    Ok(())
}

/// Whether it is the same for every op, as `std::nullopt` and `emitter.emit(false)` are.
fn is_constant(tokens: &[&str]) -> bool {
    let is_variable = |at: usize| {
        let neighbours = [at.wrapping_sub(1), at + 1].map(|it| tokens.get(it).copied());
        tokens[at].starts_with(|it: char| it.is_alphabetic())
            && !["true", "false", "nullptr", "emitter", "emit"].contains(&tokens[at])
            && !neighbours.contains(&Some(":"))
            && neighbours != [Some("<"), Some(">")]
    };
    !(0..tokens.len()).any(is_variable)
}

/// The statement that gives a constant to the variable that `item` is, if nothing else uses that.
fn constant_local(editor: &Editor, item: &Range<usize>) -> Option<Range<usize>> {
    let [name] = editor.tokens[item.clone()] else { return None };
    let [defined, _] = &editor.find_all(name)[..] else { return None };
    let end = defined.end + editor.tokens[defined.end..].iter().position(|it| *it == ";")?;
    let ["=", ref value @ ..] = editor.tokens[defined.end..end] else { return None };
    is_constant(value).then(|| editor.statement_of(defined.start)..end + 1)
}

/// Makes the call pass the added slots. Its arguments are `given`, which is a run of the items of
/// `list`. `text` gives the argument for a slot.
pub fn pass_added(
    editor: &mut Editor,
    list: &List,
    given: Range<usize>,
    slots: &[Slot],
    text: &mut dyn FnMut(usize) -> Result<String>,
) -> Result<()> {
    let Some(last) = slots.iter().rposition(|it| it.is_added) else { return Ok(()) };
    let items = &list.items[given.clone()];
    // The call may have a constant where the attribute goes, or the library may have gained a parameter.
    let fit = |slots: &mut dyn Iterator<Item = &Slot>| {
        let names = |(slot, item): &(&Slot, &Range<usize>)| {
            !slot.is_added && slot.hints.iter().any(|it| plain(editor.text_of(item)).contains(it))
        };
        slots.zip(items).filter(names).count()
    };
    let is_gained = fit(&mut slots.iter().filter(|it| !it.is_added)) > fit(&mut slots.iter());
    let mut passed = 0;
    for (index, slot) in slots.iter().enumerate().take(last + 1) {
        match items.get(passed).filter(|_| !(slot.is_added && is_gained)) {
            None => editor.insert_item(list, given.start + passed, &text(index)?),
            Some(item) => {
                if slot.is_added
                    && let Some(definition) = constant_local(editor, item)
                {
                    editor.remove_lines(&definition);
                    editor.replace(item, text(index)?);
                } else if slot.is_added && !is_constant(&editor.tokens[item.clone()]) {
                    bail!(
                        "the call passes `{}` where the spec has `{}`",
                        editor.text_of(item),
                        slot.name
                    );
                } else if slot.is_added {
                    editor.replace(item, text(index)?);
                }
                passed += 1;
            }
        }
    }
    Ok(())
}
