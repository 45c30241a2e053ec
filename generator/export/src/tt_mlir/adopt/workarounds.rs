//! The spec's workarounds in place of an adopted op's own.

use super::super::{Export, Patch, workarounds};
use super::verifier::delete_helpers;
use super::{Part, signature};
use crate::cpp_edit::{Editor, Excerpt};
use anyhow::{Context, Result};

const METHOD: &str = "wa::TTNNOperandsWorkarounds getOperandsWorkarounds()";
const DECLARATIONS: &str = "let extraClassDeclaration = [{";

pub fn replace(export: &Export, patch: &mut Patch) -> Result<()> {
    let Some((op, device)) = export.ttnn.filter(|_| export.baseline.replaces(Part::Workarounds))
    else {
        return Ok(());
    };
    signature::ensure_readable(export, op)?;
    let (class, mut own) = (export.definitions.class(&op.signature), Patch::new(&export.spec.name));
    workarounds::add(export, &mut own)?;
    let (method, mut factory) = (workarounds::method(&class, device), None);
    signature::edit(export, op, patch, |record| {
        let Some(start) = record.find(METHOD) else {
            return match (&method, record.split_once(DECLARATIONS)) {
                (None, _) => Some(record.to_owned()),
                (Some(it), Some((head, rest))) => {
                    Some(format!("{head}{DECLARATIONS}\n    {it}\n{rest}"))
                }
                (Some(_), None) => signature::with_field(record, |_| {
                    workarounds::hook(&class, device).unwrap_or_default().trim_start().to_owned()
                }),
            };
        };
        let editor = Editor::new(&record[start..]);
        let body = editor.lists("{").into_iter().next()?;
        let call =
            editor.find("TTNNOperandsWorkaroundsFactory::_(").filter(|it| it.end < body.close);
        factory = call.map(|it| editor.tokens[it.end - 2].to_owned());
        let (head, rest) =
            (&record[..start], &record[start + editor.bytes(&(0..body.close + 1)).end..]);
        let emptied =
            head.trim_end().strip_suffix(DECLARATIONS).zip(rest.trim_start().strip_prefix("}];"));
        Some(match (&method, emptied) {
            (None, Some((head, rest))) => format!("{}{rest}", head.trim_end()),
            _ => format!("{head}{}{rest}", method.as_deref().unwrap_or_default()),
        })
    })?;
    if let Some(factory) = factory
        .filter(|it| export.tree.original("ttnn_op").is_ok_and(|all| all.matches(it).count() == 1))
    {
        own.claims.retain(|it| it.1 != factory);
        delete_factory(export, &factory, patch)?;
    }
    patch.append(own);
    Ok(())
}

fn delete_factory(export: &Export, name: &str, patch: &mut Patch) -> Result<()> {
    let is_it = |it: &Excerpt| it.head().has(&format!("::{name}("));
    let Some(definition) = export.tree.items("workaround", name)?.into_iter().find(is_it) else {
        return Ok(());
    };
    patch.delete(&format!("{name} definition"), &definition, &export.tree.original("workaround")?);
    delete_helpers(export, &definition, patch)?;

    let path = export.tree.places.get("workaround_declaration")?.file.clone();
    let header = Excerpt { path, line: 0, text: export.tree.original("workaround_declaration")? };
    let editor = Editor::new(&header.text);
    let list = editor.lists(&format!("{name}(")).pop();
    let list = list.with_context(|| format!("{} does not declare {name}", header.path))?;
    let declaration = header.part(editor.bytes(&(editor.statement_of(list.open)..list.close + 2)));
    patch.delete(&format!("{name} declaration"), &declaration, &header.text);
    Ok(())
}
