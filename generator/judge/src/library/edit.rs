//! Changes to a spec's text that keep its comments and layout.

use super::needs::Need;
use anyhow::{Context, Result};
use model::{Device, Signature};
use text::Sources;
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike, Value};

const DEMANDS: [&str; 4] = ["dtypes", "layout", "memory", "cores"];
const BOM: &str = "\u{feff}";
const MAX_WIDTH: usize = 100;

/// `text` after `edit` of its table `key`, with the line ends and the mark that it came with.
fn edited(
    text: &str,
    key: &str,
    edit: impl FnOnce(&mut dyn TableLike) -> Result<()>,
) -> Result<String> {
    let mut document: DocumentMut = text.trim_start_matches(BOM).replace("\r\n", "\n").parse()?;
    let table = document.entry(key).or_insert_with(toml_edit::table);
    edit(table.as_table_like_mut().with_context(|| format!("`{key}` is not a table"))?)?;
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mark = if text.starts_with(BOM) { BOM } else { "" };
    Ok(format!("{mark}{}", document.to_string().replace('\n', line_end)))
}

/// Leaves a value that is already right as it is written.
fn set(table: &mut dyn TableLike, key: &str, mut new: Value) {
    let bare = |value: &Value| value.clone().decorated("", "").to_string();
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) if bare(old) == bare(&new) => {}
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => _ = table.insert(key, new.into()),
    }
}

/// Sets keys of `[ttnn]`.
pub fn with_keys(text: &str, keys: &[(&str, &str)]) -> Result<String> {
    edited(text, "ttnn", |ttnn| {
        keys.iter().for_each(|(key, value)| set(ttnn, key, (*value).into()));
        Ok(())
    })
}

/// Adds to the type table's `[constants]`: each is a name, and its Python and C++ spellings.
pub fn with_constants(text: &str, constants: &[[&str; 3]]) -> Result<String> {
    edited(text, "constants", |table| {
        for &[name, python, cpp] in constants {
            let spellings = InlineTable::from_iter([("python", python), ("cpp", cpp)]);
            table.entry(name).or_insert(Value::from(spellings).into());
        }
        Ok(())
    })
}

/// The workarounds that state `needs`.
pub fn entries(
    needs: &[Need],
    signature: &Signature,
    device: &Device,
    sources: &Sources,
) -> Result<Vec<InlineTable>> {
    let mut entries: Vec<InlineTable> = Vec::new();
    for need in needs {
        let (key, name) = need.port.named(signature);
        let mut entry = InlineTable::from_iter([(key, name)]);
        for (key, value) in need.values(signature, device, sources) {
            entry.insert(key, value.parse()?);
        }
        for (key, text) in
            need.wording(device).iter().flat_map(|it| [("when", &it.when), ("reason", &it.reason)])
        {
            entry.extend(text.as_ref().map(|it| (key, &it.value)));
        }
        match entries.iter_mut().find(|old| is_about_the_same(*old, &entry)) {
            Some(old) => old.extend(entry),
            None => entries.push(entry),
        }
    }
    entries.iter_mut().for_each(InlineTable::fmt);
    Ok(entries)
}

fn is_about_the_same(a: &dyn TableLike, b: &dyn TableLike) -> bool {
    let text = |table: &dyn TableLike, key| {
        table.get(key).and_then(Item::as_str).map(|it| it.split_whitespace().collect::<String>())
    };
    ["operand", "result", "when", "reason"].iter().all(|key| text(a, key) == text(b, key))
}

/// Makes `old` the one of `wanted` that is about the same thing, which is taken. False if none is.
fn update(old: &mut dyn TableLike, wanted: &mut Vec<InlineTable>) -> bool {
    let Some(at) = wanted.iter().position(|new| is_about_the_same(old, new)) else { return false };
    let new = wanted.remove(at);
    for key in DEMANDS {
        match new.get(key) {
            Some(value) => set(old, key, value.clone()),
            None => _ = old.remove(key),
        }
    }
    true
}

pub fn list(entries: Vec<InlineTable>) -> Array {
    let mut array = Array::from_iter(entries);
    wrap(&mut array);
    array
}

/// Gives each entry a line, if they are all on one that is too long.
fn wrap(array: &mut Array) {
    let line = format!("workarounds = {array}");
    if array.len() > 1 && line.len() > MAX_WIDTH && !line.contains('\n') {
        array.iter_mut().for_each(|entry| entry.decor_mut().set_prefix("\n  "));
        array.set_trailing_comma(true);
        array.set_trailing("\n");
    }
}

pub fn has_workarounds(text: &str) -> Result<bool> {
    let mut found = false;
    edited(text, "ttnn", |ttnn| {
        found = ttnn.contains_key("workarounds");
        Ok(())
    })?;
    Ok(found)
}

/// `keeps_key` leaves an empty list in place, to override that of a base.
pub fn with_workarounds(
    text: &str,
    mut wanted: Vec<InlineTable>,
    keeps_key: bool,
) -> Result<String> {
    edited(text, "ttnn", |ttnn| {
        let is_empty = wanted.is_empty();
        match ttnn.get_mut("workarounds") {
            Some(Item::ArrayOfTables(tables)) if !is_empty => {
                let kept: Vec<_> = tables.iter_mut().map(|it| update(it, &mut wanted)).collect();
                let mut kept = kept.into_iter();
                tables.retain(|_| kept.next().unwrap_or(true));
                tables.extend(wanted.into_iter().map(InlineTable::into_table));
            }
            Some(Item::Value(Value::Array(array))) if !array.is_empty() => {
                let grows = wanted.len() > array.len();
                update_array(array, wanted);
                if grows {
                    wrap(array);
                }
                let has_comment =
                    ttnn.key("workarounds").is_some_and(|key| {
                        key.leaf_decor()
                            .prefix()
                            .and_then(|it| it.as_str())
                            .is_some_and(|it| it.contains('#'))
                    }) || ttnn.get("workarounds").is_some_and(|it| it.to_string().contains('#'));
                if is_empty && !keeps_key && !has_comment {
                    ttnn.remove("workarounds");
                }
            }
            _ if is_empty && !keeps_key => _ = ttnn.remove("workarounds"),
            _ => set(ttnn, "workarounds", list(wanted).into()),
        }
        Ok(())
    })
}

fn update_array(array: &mut Array, mut wanted: Vec<InlineTable>) {
    let prefix =
        |value: &Value| value.decor().prefix().and_then(|it| it.as_str()).unwrap_or("").to_owned();
    let indent = array.iter().find_map(|it| Some(format!("\n{}", prefix(it).rsplit_once('\n')?.1)));
    // A comment is held by what follows it, so a dropped entry hands its comments on.
    let (mut carried, mut at) = (String::new(), 0);
    while let Some(value) = array.get_mut(at) {
        let before = format!("{carried}{}", prefix(value));
        let keys = |value: &Value| {
            value.as_inline_table().map(|it| ir::join(it.iter().map(|it| it.0), " "))
        };
        let old_keys = keys(value);
        if value.as_inline_table_mut().is_some_and(|table| update(table, &mut wanted)) {
            if keys(value) != old_keys {
                value.as_inline_table_mut().into_iter().for_each(InlineTable::fmt);
            }
            value.decor_mut().set_prefix(if at == 0 && indent.is_none() { "" } else { &before });
            (carried, at) = (String::new(), at + 1);
        } else {
            carried = before.trim_end().to_owned();
            array.remove(at);
        }
    }
    let trailing = format!("{carried}{}", array.trailing().as_str().unwrap_or(""));
    let (mut comments, end) = trailing.split_at(trailing.trim_end().len());
    for entry in wanted {
        let space = indent.as_deref().unwrap_or(if array.is_empty() { "" } else { " " });
        let space = if comments.is_empty() || indent.is_some() { space } else { "\n  " };
        let before = format!("{}{space}", std::mem::take(&mut comments));
        array.push_formatted(Value::from(entry).decorated(before, ""));
    }
    let end = if comments.is_empty() || end.contains('\n') { end } else { "\n" };
    array.set_trailing(format!("{comments}{end}"));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(before: &str, entries: &str) -> String {
        let entries: Value = entries.parse().unwrap();
        let entries = entries.as_array().unwrap().iter();
        let entries = entries.map(|it| it.as_inline_table().unwrap().clone()).collect();
        with_workarounds(before, entries, false).unwrap()
    }

    const BEFORE: &str = r#"[ttnn]
workarounds = [ # all
  { operand = "a",  dtypes = ["f32"] }, # about a
  # before b
  { operand = "b", layout = "tile" },
  { operand = "c", dtypes = ["f32"], layout = "row_major" }, # about c
] # end
"#;

    #[test]
    fn entries_change_in_place_and_every_comment_stays() {
        let wanted = r#"[{ operand = "a", dtypes = ["bf16"] }, { operand = "c", dtypes = ["f32"] }, { result = "d", memory = "l1" }]"#;
        let after = r#"[ttnn]
workarounds = [ # all
  { operand = "a",  dtypes = ["bf16"] }, # about a
  # before b
  { operand = "c", dtypes = ["f32"] }, # about c
  { result = "d", memory = "l1" },
] # end
"#;
        assert_eq!(written(BEFORE, wanted), after);
        assert_eq!(written(after, wanted), after);
        assert_eq!(written(BEFORE, "[]").matches('#').count(), BEFORE.matches('#').count());
    }

    #[test]
    fn every_way_of_writing_the_list_is_understood() {
        let wanted = r#"[{ operand = "b", layout = "tile" }]"#;
        let expected: toml::Table = format!("ttnn.workarounds = {wanted}").parse().unwrap();
        for before in [
            "[ttnn]\n",
            "ttnn = { workarounds = [{ operand = 'a', layout = 'tile' }] }\n",
            "[[ttnn.workarounds]]\noperand = 'a'\nlayout = 'tile'\n",
            "[[ttnn.workarounds]]\noperand = 'b'\ndtypes = ['f32']\n",
        ] {
            assert_eq!(written(before, wanted).parse::<toml::Table>().unwrap(), expected);
            assert!(!written(before, "[]").contains("workarounds"));
        }
    }
}
