//! An adopted op's flatbuffer table, its writer and its runtime.

use super::super::call::{Argument, Call, Held, LibraryCall, Side, Stored, field};
use super::super::{Export, Patch, flatbuffer, runtime};
use super::arguments::{Slot, pass_added, slots};
use super::removal::Removal;
use super::runtime::stays_in_family;
use super::{Part, removed, signature};
use crate::cpp_edit::{Editor, Excerpt, List, items};
use crate::patch::ADOPTED;
use anyhow::{Context, Result, bail, ensure};
use model::Language;
use std::collections::BTreeSet;

/// The call of a device op that has gained a parameter.
pub struct Grown<'a> {
    pub call: LibraryCall<'a>,
    slots: Vec<Slot<'a>>,
}

impl<'a> Grown<'a> {
    pub fn of(export: &'a Export<'a>) -> Result<Option<Self>> {
        let Some((op, device)) = export.ttnn else { return Ok(None) };
        let params = device.library.value.params.iter();
        let params: Vec<_> =
            params.filter(|it| !matches!(it.only, Some(Language::Python))).collect();
        let slots = slots(export, op, &params);
        if !slots.iter().any(|it| it.is_added) {
            return Ok(None);
        }
        Ok(Some(Self { call: LibraryCall::new(export, (op, device))?, slots }))
    }

    /// C++ may also know the function by its name in Python.
    pub fn functions(&self) -> impl Iterator<Item = String> {
        let python = format!("::{}", self.call.device.library.value.python.replace('.', "::"));
        BTreeSet::from([self.call.function(), python]).into_iter()
    }

    pub fn added(&self) -> impl Iterator<Item = &Stored<'a>> {
        self.slots.iter().zip(&self.call.arguments).filter_map(|pair| match pair {
            (
                Slot { is_added: true, .. },
                (_, Argument::Stored(index, _) | Argument::Config(index, ..)),
            ) => Some(&self.call.stored[*index]),
            _ => None,
        })
    }

    /// Passes what is added in each of these calls, whose first items may not be the library's.
    pub fn pass(&self, editor: &mut Editor, calls: &[(List, usize)], side: Side) -> Result<()> {
        ensure!(!calls.is_empty(), "it does not call {}", self.call.function());
        let mut setup = Vec::new();
        for (list, skipped) in calls {
            let mut made = Call::default();
            let mut text = |index: usize| match &self.call.arguments[index] {
                (
                    name,
                    Argument::MemoryConfig { is_required: false } | Argument::Config(_, _, true),
                ) if !self.slots[index].is_added => Ok(format!("/*{name}=*/std::nullopt")),
                (_, argument)
                    if self.slots[index].is_added || matches!(argument, Argument::Literal(_)) =>
                {
                    self.call.passed(side, index, &mut made)
                }
                (name, _) => {
                    bail!("the call leaves out `{name}`, which comes before the new attribute")
                }
            };
            pass_added(editor, list, *skipped..list.items.len(), &self.slots, &mut text)?;
            setup = made.setup;
        }
        editor.start_body_with(&setup.join("\n"));
        Ok(())
    }
}

/// The function that writes only this op, and its table. `None` if the op shares one.
fn writer(export: &Export, class: &str) -> Result<Option<(Excerpt, String)>> {
    // A template may serve one op too.
    let (file, dispatch) = (export.tree.original("flatbuffer_writer")?, dispatch(export, class)?);
    let dispatch = Editor::new(&dispatch.text);
    let called = dispatch.find("(cache, _(cache").map(|it| dispatch.tokens[it.start + 3]);
    let sole = called.filter(|it| file.matches(&format!("{it}(")).count() == 2);
    let of_op = |item: Excerpt| {
        let head = item.head();
        let takes_op = head.has(&format!(", {class} _"))
            || head.has(&format!("::{class} _"))
            || sole.is_some_and(|it| head.tokens.contains(&it));
        let table = head.tokens
            [head.find("Offset<::tt::target::ttnn::_>").filter(|_| takes_op)?.end - 2]
            .to_owned();
        Some((item, table))
    };
    Ok(export.tree.items("flatbuffer_writer", sole.unwrap_or(class))?.into_iter().find_map(of_op))
}

/// The files that a CMakeLists.txt lists, with their paths.
fn listed(export: &Export, place: &str, extension: &str) -> Result<Vec<(String, String)>> {
    let folder = export.tree.places.get(place)?.file.trim_end_matches("CMakeLists.txt");
    let mut files = Vec::new();
    for name in export.tree.original(place)?.split_whitespace().filter(|it| it.ends_with(extension))
    {
        let path = format!("{folder}{}", name.trim_start_matches("${CMAKE_CURRENT_SOURCE_DIR}/"));
        files.extend(export.tree.read(&path)?.map(|text| (path, text)));
    }
    Ok(files)
}

/// The functions of the runtime that take this table.
pub fn callers(export: &Export, table: &str) -> Result<Vec<Excerpt>> {
    let places = ["runtime_sources", "ttml_runtime_sources"]
        .into_iter()
        .filter(|it| export.tree.has_place(it));
    let files = places.map(|it| listed(export, it, ".cpp")).collect::<Result<Vec<_>>>()?.concat();
    let functions = files.iter().flat_map(|(path, text)| items(path, text, table));
    Ok(functions.filter(|it| it.head().has(&format!("ttnn::{table} *op"))).collect())
}

/// Adds `line` to the file's last group of headers in quotes, in their order, unless it has it.
pub fn include(export: &Export, path: &str, line: &str, patch: &mut Patch) -> Result<()> {
    let text = export.tree.read(path)?.unwrap_or_default();
    let (start, lines) =
        (&line[..=line.find('"').unwrap_or_default()], Vec::from_iter(text.lines()));
    let last = lines.iter().rposition(|it| it.starts_with(start));
    let last = last.with_context(|| format!("{path} includes nothing"))?;
    let later = lines[..=last].iter().rev().take_while(|it| it.starts_with(start) && **it > line);
    let at = last - later.count().saturating_sub(1);
    if !text.contains(line) {
        let old = Excerpt { path: path.to_owned(), line: at, text: format!("{}\n", lines[at]) };
        let sorted = BTreeSet::from_iter(patch.text_for(&old).lines().chain([line]));
        let name = format!("include {at} of {path}");
        patch.amend(&name, &old, ir::join(sorted, "\n") + "\n");
    }
    Ok(())
}

fn find_table(schemas: &[(String, String)], name: &str) -> Result<Excerpt> {
    let mut tables = schemas.iter().flat_map(|(path, text)| items(path, text, name));
    let table = tables.find(|it| it.head().tokens == ["table", name]);
    table.with_context(|| format!("no schema has the table {name}"))
}

/// The table that only this op is written to, and its name.
pub fn own_table(export: &Export, class: &str) -> Result<Option<(Excerpt, String)>> {
    let Some((_, name)) = writer(export, class)? else { return Ok(None) };
    Ok(Some((find_table(&listed(export, "flatbuffer_sources", ".fbs")?, &name)?, name)))
}

pub fn table(export: &Export, patch: &mut Patch) -> Result<()> {
    let Some((op, _)) = export.ttnn else { return Ok(()) };
    let (grown, removal) = (Grown::of(export)?, Removal::of(export, op));
    let is_replaced = export.baseline.replaces(Part::Runtime) && !stays_in_family(export)?;
    if grown.is_none() && removal.is_empty() && !is_replaced {
        return Ok(());
    }
    let class = export.definitions.class(&op.signature);
    let Some((writer, name)) = writer(export, &class)? else {
        signature::ensure_described(export, op)?;
        flatbuffer::add(export, patch)?;
        patch.redirect("flatbuffer_dispatch", &dispatch(export, &class)?);
        return Ok(());
    };
    let schemas = listed(export, "flatbuffer_sources", ".fbs")?;
    let table = find_table(&schemas, &name)?;
    let is_union =
        |ty: &str| schemas.iter().any(|(_, text)| text.contains(&format!("union {ty} ")));
    if let Some(grown) = &grown {
        grow(export, grown, (&table, &name), &writer, &is_union, patch)?;
    }
    removal.apply(&format!("{name} writer"), &writer, patch)?;

    // The field keeps its slot, and `Create` loses its parameter.
    let text = patch.text_for(&table).to_owned();
    let mut schema = Editor::new(&text);
    for attr in removed(export, op) {
        let found = schema.find(&format!("{}:", field(attr)));
        let is_written = Editor::new(&writer.text).tokens.iter().any(|it| removal.is_named_by(it));
        ensure!(found.is_some() || !is_written, "{}: no field is called `{attr}`", table.place());
        if let Some(found) = found {
            let end =
                found.end + schema.tokens[found.end..].iter().take_while(|it| **it != ";").count();
            schema.insert_before(end, " (deprecated)");
        }
    }
    patch.amend(&format!("{name} table"), &table, schema.finish());
    Ok(())
}

fn grow(
    export: &Export,
    grown: &Grown,
    (table, name): (&Excerpt, &str),
    writer: &Excerpt,
    is_union: &dyn Fn(&str) -> bool,
    patch: &mut Patch,
) -> Result<()> {
    // New fields come last, and after those of earlier exports, so that each slot keeps its meaning.
    let (class, earlier) = (
        &grown.call.class,
        export.tree.piece(ADOPTED, &format!("{name} table")).unwrap_or_default(),
    );
    let mut added: Vec<_> = grown.added().collect();
    added.sort_by_key(|it| earlier.find(&format!(" {}:", field(&it.name))).unwrap_or(usize::MAX));
    let mut schema = Editor::new(&table.text);
    let end = schema.tokens.len() - 1;
    let mut lines = Vec::new();
    for stored in &added {
        let own = field(&stored.name);
        ensure!(
            !schema.has(&format!("{own}:")),
            "{}: the table has `{}` already",
            table.place(),
            stored.name
        );
        lines.push(format!("  {own}: {};", flatbuffer::schema_type(stored)));
        if let Held::Config(config) = stored.held {
            let path = format!("ttmlir/Target/TTNN/operations/{}", config.schema);
            if !table.path.ends_with(&path) {
                include(export, &table.path, &format!("include \"{path}\";"), patch)?;
            }
        }
    }
    let key = |line: &str| line.split(':').next().unwrap_or_default().trim().to_owned();
    let own = Vec::from_iter(table.text.lines().map(key));
    for (at, line) in earlier.lines().filter(|it| !own.contains(&key(it))).enumerate() {
        if lines.iter().all(|it| key(it) != key(line)) {
            lines.insert(at, line.replace(" (deprecated)", "").replace(';', " (deprecated);"));
        }
    }
    schema.insert_before(end, lines.join("\n") + "\n");
    let mut fields = Vec::new();
    for at in schema.find_all(";").into_iter().map(|it| it.start) {
        let tokens = &schema.tokens[schema.statement_of(at)..at];
        let parameters = 1 + usize::from(is_union(schema.tokens[at - 1]));
        fields.extend(vec![
            tokens.to_vec();
            if tokens.contains(&"deprecated") { 0 } else { parameters }
        ]);
    }

    let mut editor = Editor::new(&writer.text);
    let parameters = editor.lists("(").into_iter().next().with_context(|| writer.place())?;
    let is_op = |item: &&std::ops::Range<usize>| editor.tokens[item.end - 2] == class;
    let variable = parameters.items.iter().find(is_op).map_or("op", |it| editor.tokens[it.end - 1]);
    let are_scalars = grown.added().all(|it| !matches!(it.held, Held::Text | Held::Ints(_)));
    let mut calls = editor.lists(&format!("Create{name}("));
    calls.extend(editor.lists(&format!("Create{name}Direct(")).into_iter().filter(|_| are_scalars));
    let [call] = &calls[..] else {
        bail!("{}: it does not call Create{name} once", writer.place())
    };
    let mut append = |text: &str| editor.insert_item(call, call.items.len(), text);
    for left_out in fields.iter().skip(call.items.len() - 1) {
        let default =
            left_out.iter().position(|it| *it == "=").map(|at| left_out[at + 1..].concat());
        append(&format!(
            "/*{}=*/{}",
            left_out[0],
            default.filter(|it| it != "null").unwrap_or("{}".into())
        ));
    }
    added.iter().for_each(|it| append(&flatbuffer::argument(it)));
    for stored in grown.added() {
        let definition = grown.call.definition(stored, &format!("{variable}."), false)?;
        editor.insert_before(editor.statement_of(call.open), definition + "\n");
    }
    patch.amend(&format!("{name} writer"), writer, editor.finish());
    patch.amend(&format!("{name} table"), table, schema.finish());
    Ok(())
}

/// The statement that hands the op to its writer.
fn dispatch(export: &Export, class: &str) -> Result<Excerpt> {
    let statement = |item: Excerpt| {
        let editor = Editor::new(&item.text);
        let cast = editor.find(&format!("if (auto _ = dyn_cast<{class}>"))?;
        let block = editor.list(editor.list(cast.start + 1)?.close + 1)?;
        Some(item.part(editor.bytes(&(cast.start..block.close + 1))))
    };
    let found = export.tree.items("flatbuffer_dispatch", class)?.into_iter().find_map(statement);
    found.with_context(|| format!("the tree does not write {class} to flatbuffers"))
}

pub fn runtime(export: &Export, patch: &mut Patch) -> Result<()> {
    let Some((op, _)) = export.ttnn else { return Ok(()) };
    let (grown, removal) = (Grown::of(export)?, Removal::of(export, op));
    if grown.is_none() && removal.is_empty() {
        return Ok(());
    }
    let Some((_, table)) = writer(export, &export.definitions.class(&op.signature))? else {
        return runtime::add(export, patch);
    };
    let mut is_passed = false;
    for (number, caller) in callers(export, &table)?.into_iter().enumerate() {
        let (name, mut editor) = (format!("{table} runtime {number}"), Editor::new(&caller.text));
        let calls =
            grown.iter().flat_map(Grown::functions).flat_map(|it| editor.lists(&format!("{it}(")));
        let calls: Vec<_> = calls.map(|list| (list, 0)).collect();
        if let Some(grown) = grown.as_ref().filter(|_| !calls.is_empty()) {
            grown.pass(&mut editor, &calls, Side::Runtime).with_context(|| caller.place())?;
            patch.amend(&name, &caller, editor.finish());
            if grown.added().any(|it| matches!(it.held, Held::Config(_))) {
                include(
                    export,
                    &caller.path,
                    &format!("#include \"{}\"", runtime::CONVERSIONS),
                    patch,
                )?;
            }
            is_passed = true;
        }
        removal.apply(&name, &caller, patch)?;
    }
    match grown.filter(|_| !is_passed) {
        Some(it) => {
            bail!("no function of the runtime takes a {table} and calls {}", it.call.function())
        }
        None => Ok(()),
    }
}
