//! An adopted op's OpModel, and the interface that leads to it.

use super::super::call::Side;
use super::super::{Export, Patch, op_model};
use super::signature;
use super::stored::Grown;
use crate::cpp_edit::{Editor, Excerpt};
use anyhow::{Context, Result, bail};

const METHODS: [&str; 2] = ["getOpConstraints", "getOpRuntime"];

pub fn amend(export: &Export, patch: &mut Patch) -> Result<()> {
    let (Some(grown), Some((op, _))) = (Grown::of(export)?, export.ttnn) else { return Ok(()) };
    let class = &grown.call.class;
    let find = |place: &str, head: &str| -> Result<Vec<Excerpt>> {
        Ok(export.tree.items(place, class)?.into_iter().filter(|it| it.head().has(head)).collect())
    };
    let Some(declaration) =
        find("op_model_declaration", &format!("struct OpModel<{class}>"))?.pop()
    else {
        return Ok(());
    };
    let interface = find("op_model_interface", &format!("{class}::_("))?;
    if declaration.head().has(&format!("<{class}> :")) {
        signature::ensure_described(export, op)?;
        op_model::add(export, patch)?;
        patch.redirect("op_model_declaration", &declaration);
        patch.redirect("op_model_interface", &spanning(export, &interface)?);
        return Ok(());
    }

    let parameter = |it| format!("{} {}", op_model::parameter_type(it), it.variable());
    let parameters = ir::join(grown.added().map(parameter), ", ");
    let mut edit = |item: &Excerpt, role: String, change: &dyn Fn(&mut Editor) -> Result<()>| {
        let mut editor = Editor::new(&item.text);
        change(&mut editor).with_context(|| item.place())?;
        super::amend(patch, class, &role, item, editor.finish());
        anyhow::Ok(())
    };
    edit(&declaration, "declaration".into(), &|it| {
        pass_before_layout(it, &METHODS, &parameters).map(drop)
    })?;
    for (index, item) in
        find("op_model_definition", &format!("OpModel<{class}>::"))?.iter().enumerate()
    {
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

/// The two methods as one run of lines, with any comment between them.
fn spanning(export: &Export, methods: &[Excerpt]) -> Result<Excerpt> {
    let [first, second] = methods else { bail!("the op's interface does not have two methods") };
    let file = export.tree.original("op_model_interface")?;
    let between =
        file.split_inclusive('\n').take(second.line).skip(first.line + first.text.lines().count());
    let between: String = between.collect();
    if !Editor::new(&between).tokens.is_empty() {
        bail!("{}: other code stands between the op's two methods", first.place());
    }
    Ok(Excerpt { text: format!("{}{between}{}", first.text, second.text), ..first.clone() })
}
