//! An adopted op's OpModel, and the interface that leads to it.

use super::super::call::Side;
use super::super::family::Member;
use super::super::{Export, Layer, Patch, op_model, runtime};
use super::likeness::{self, Comparison, Differences};
use super::removal::Removal;
use super::stored::Grown;
use super::verifier::delete_helpers;
use super::{Part, signature};
use crate::cpp_edit::{Editor, Excerpt};
use anyhow::{Context, Result, bail, ensure};
use model::Op;

const METHODS: [&str; 2] = ["getOpConstraints", "getOpRuntime"];

/// The items at `place` that name the op, and whose heads have these tokens.
fn find(export: &Export, place: &str, class: &str, head: &str) -> Result<Vec<Excerpt>> {
    Ok(export.tree.items(place, class)?.into_iter().filter(|it| it.head().has(head)).collect())
}

/// The tree's code for the op: its declaration, its queries and its interface.
fn code(export: &Export, class: &str) -> Result<[(&'static str, Vec<Excerpt>); 3]> {
    let at = |place, head: String| find(export, place, class, &head).map(|it| (place, it));
    Ok([
        at("op_model_declaration", format!("struct OpModel<{class}>"))?,
        at("op_model_definition", format!("OpModel<{class}>::"))?,
        at("op_model_interface", format!("{class}::_("))?,
    ])
}

pub fn replace(export: &Export, patch: &mut Patch) -> Result<Differences> {
    let Some((op, device)) = export.ttnn else { return Ok(Vec::new()) };
    if Member::if_new(export).map_or(Ok(false), |it| it.has_op_model_in(export.tree))? {
        return Ok(Vec::new());
    }
    signature::ensure_described(export, op)?;
    ensure!(device.no_model.is_none(), "the spec has `no_model`");
    op_model::add(export, patch)?;
    let theirs = code(export, &export.definitions.class(&op.signature))?;
    let differences = differences(export, op, &theirs, patch);
    if !differences.is_empty() {
        runtime::include("op_model_library_header", &device.library.value.header, patch);
    }
    for (place, items) in theirs {
        if !items.is_empty() {
            let old = spanning(export, place, &items)?;
            delete_helpers(export, &old, patch)?;
            patch.redirect(place, &old);
        }
    }
    Ok(differences)
}

fn differences(
    export: &Export,
    op: &Op,
    [declarations, queries, interface]: &[(&str, Vec<Excerpt>); 3],
    ours: &Patch,
) -> Differences {
    if interface.1.is_empty() {
        return vec![format!("the tree has no OpModel for {}", op.def.name)];
    }
    let declared = declarations.1.first();
    // The tree's unit tests call the queries too.
    let own_types = parameter_types(&ours.text_at(declarations.0));
    if let Some(it) = declared.filter(|it| parameter_types(&it.text) != own_types) {
        let is_inherited = it.head().has("> :");
        let said = if is_inherited {
            "inherits its queries"
        } else {
            "has other parameters than the spec gives"
        };
        return vec![format!("{} {said}", it.place())];
    }
    let mut found = Vec::new();
    for ((place, items), code) in
        [(queries, likeness::Code::Query), (interface, likeness::Code::Interface)]
    {
        for method in METHODS.map(|it| format!("::{it}")) {
            let item = items.iter().find(|it| it.head().has(&method));
            let compare = |it: &Excerpt| {
                Comparison { export, op, code }.of(&method, (it, &it.text), &ours.text_at(place))
            };
            // Both methods mostly differ in one way.
            if found.is_empty() {
                found = item.map(compare).unwrap_or_default();
            }
        }
    }
    found
}

/// Of a declaration's second query. Callers convert between integers.
fn parameter_types(declaration: &str) -> Vec<String> {
    let editor = Editor::new(declaration);
    let parameters = editor.lists("getOpRuntime(").pop().map(|it| it.items).unwrap_or_default();
    let ty = |parameter: &std::ops::Range<usize>| {
        let tokens = editor.tokens[parameter.start..parameter.end - 1].iter();
        let ty = String::from_iter(tokens.copied().filter(|it| !["const", "&"].contains(it)));
        if ty.trim_start_matches('u').starts_with("int") { "int".to_owned() } else { ty }
    };
    parameters.iter().map(ty).collect()
}

/// An op that gets its first OpModel loses the trait that stood for none.
pub fn end_exemption(export: &Export, patch: &mut Patch) -> Result<()> {
    let gets_model = export.baseline.replaces(Part::OpModel) && export.has(Layer::OpModel);
    let Some((op, _)) = export.ttnn.filter(|_| gets_model) else { return Ok(()) };
    let forms = [", [OpModelExempt]", ", OpModelExempt", "OpModelExempt, ", "OpModelExempt"];
    signature::edit(export, op, patch, |record| {
        Some(forms.iter().fold(record.to_owned(), |record, it| record.replacen(it, "", 1)))
    })
}

pub fn amend(export: &Export, patch: &mut Patch) -> Result<()> {
    let Some((op, _)) = export.ttnn else { return Ok(()) };
    if export.baseline.replaces(Part::OpModel) {
        return replace(export, patch).map(drop);
    }
    let (grown, removal) = (Grown::of(export)?, Removal::of(export, op));
    if grown.is_none() && removal.is_empty() {
        return Ok(());
    }
    let class = export.definitions.class(&op.signature);
    let [(_, declarations), (_, queries), (_, interface)] = code(export, &class)?;
    let [declaration] = &declarations[..] else { return Ok(()) };
    if declaration.head().has(&format!("<{class}> :")) {
        return replace(export, patch).map(drop);
    }
    let code = Code { class: &class, declaration, queries: &queries, interface: &interface };
    grown.iter().try_for_each(|grown| grow(grown, &code, patch))?;
    shrink(export, removal, &code, patch)
}

struct Code<'a> {
    class: &'a str,
    declaration: &'a Excerpt,
    queries: &'a [Excerpt],
    interface: &'a [Excerpt],
}

fn shrink(export: &Export, mut removal: Removal, code: &Code, patch: &mut Patch) -> Result<()> {
    // A parameter may have any name. It is as far from the result's layout as its argument is.
    let before_layout = |item: &Excerpt, function: &str| {
        let editor = Editor::new(&item.text);
        let items =
            editor.lists(&format!("{function}(")).pop().map(|it| it.items).unwrap_or_default();
        Vec::from_iter(items.iter().rev().map(|it| editor.text_of(it).to_owned()))
    };
    let arguments = code.interface.last().map(|it| before_layout(it, "getOrCompute"));
    let parameters = before_layout(code.declaration, "getOpRuntime");
    for (argument, parameter) in arguments.iter().flatten().zip(&parameters) {
        if Editor::new(argument).tokens.iter().any(|it| removal.is_named_by(it)) {
            Editor::new(parameter).tokens.last().inspect(|it| removal.also(it));
        }
    }
    // The interface may gather its arguments in a struct of the op's name.
    let stem = format!("{}Args", code.class.trim_end_matches("Op"));
    let gathering = export.tree.items("op_model_interface", &stem)?;
    let items =
        [code.declaration].into_iter().chain(code.queries).chain(code.interface).chain(&gathering);
    for (number, item) in items.enumerate() {
        removal.apply(
            &format!("{} model {number}", code.class.trim_end_matches("Op")),
            item,
            patch,
        )?;
    }
    Ok(())
}

fn grow(grown: &Grown, code: &Code, patch: &mut Patch) -> Result<()> {
    let Code { class, declaration, queries, interface } = *code;
    let parameter = |it| format!("{} {}", op_model::parameter_type(it), it.variable());
    let parameters = ir::join(grown.added().map(parameter), ", ");
    let mut edit = |item: &Excerpt, role: String, change: &dyn Fn(&mut Editor) -> Result<()>| {
        let mut editor = Editor::new(&item.text);
        change(&mut editor).with_context(|| item.place())?;
        patch.amend(&format!("{class} {role}"), item, editor.finish());
        anyhow::Ok(())
    };
    edit(declaration, "declaration".into(), &|it| {
        pass_before_layout(it, &METHODS, &parameters).map(drop)
    })?;
    for (index, item) in queries.iter().enumerate() {
        edit(item, format!("query {index}"), &|editor| {
            pass_before_layout(editor, &METHODS, &parameters)?;
            // The macros take the function, the device and perhaps its state, and then the arguments.
            let queries = grown
                .functions()
                .flat_map(|it| editor.find_all(&format!("({it},")))
                .filter_map(|it| {
                    let skipped =
                        2 + usize::from(editor.tokens[it.start - 1].ends_with("WITH_STATE"));
                    Some((editor.list(it.start)?, skipped))
                });
            let queries: Vec<_> = queries.collect();
            grown.pass(editor, &queries, Side::OpModel)
        })?;
    }
    let mut definitions = Vec::new();
    let values = grown.added().map(|it| op_model::handed_over(&grown.call, it, &mut definitions));
    let values = values.collect::<Result<Vec<_>>>()?.join(", ");
    for (index, item) in interface.iter().enumerate() {
        edit(item, format!("interface {index}"), &|editor| {
            for call in
                pass_before_layout(editor, &["constraintsDispatch", "getOrCompute"], &values)?
            {
                editor.insert_before(editor.statement_of(call), definitions.join("\n") + "\n");
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// Puts `text` before the result's layout in each call of these functions. Tells where the calls are.
fn pass_before_layout(editor: &mut Editor, functions: &[&str], text: &str) -> Result<Vec<usize>> {
    let lists: Vec<_> = functions.iter().flat_map(|it| editor.lists(&format!("{it}("))).collect();
    let is_layout =
        |item: &std::ops::Range<usize>| editor.tokens[item.clone()].contains(&"outputLayout");
    let places = Vec::from_iter(
        lists.iter().filter_map(|it| Some((it, it.items.iter().rposition(is_layout)?))),
    );
    if places.is_empty() {
        bail!("it has no `outputLayout` for the new attributes to go before");
    }
    places.iter().for_each(|(list, count)| editor.insert_item(list, *count, text));
    Ok(places.iter().map(|(list, _)| list.open).collect())
}

/// An item, or two as one run of lines, with any comment between them.
fn spanning(export: &Export, place: &str, methods: &[Excerpt]) -> Result<Excerpt> {
    let (first, second) = match methods {
        [only] => return Ok(only.clone()),
        [first, second] => (first, second),
        _ => bail!("{}: the op has more than two methods here", methods[0].place()),
    };
    let file = export.tree.original(place)?;
    let between =
        file.split_inclusive('\n').take(second.line).skip(first.line + first.text.lines().count());
    let between: String = between.collect();
    if !Editor::new(&between).tokens.is_empty() {
        bail!("{}: other code stands between the op's two methods", first.place());
    }
    Ok(Excerpt { text: format!("{}{between}{}", first.text, second.text), ..first.clone() })
}
