//! An adopted op's verifier, which gains the spec's new rules.

use super::super::target::{Source, Stage};
use super::super::{Export, Patch, ods};
use super::removal::Removal;
use super::{Fact, Part, added, method, signature};
use crate::cpp_edit::{Editor, Excerpt, items};
use crate::patch::Action;
use anyhow::{Context, Result};
use formula::{Expr, Kind, Step};
use model::{Field, Op, Signature};
use std::collections::BTreeSet;

pub fn amend(export: &Export, op: &Op, patch: &mut Patch) -> Result<()> {
    let (class, old) = (export.definitions.class(&op.signature), method(export, op, "verify")?);
    let (name, place) = (format!("{class} verifier"), format!("{}_verifier", op.signature.dialect));
    let text = if export.baseline.replaces(Part::Verifier) {
        signature::ensure_readable(export, op)?;
        let text = ods::verifier(export, op, patch)?;
        old.iter().try_for_each(|old| delete_helpers(export, old, patch))?;
        text.or(old.as_ref().map(|_| ods::verify_method(export, op, "")))
    } else {
        let kept = |old: &Excerpt| {
            Removal::of(export, op).without(old.text.clone()).with_context(|| old.place())
        };
        let kept = old.as_ref().map(kept).transpose()?;
        match new_rules(export, op, &place, patch)? {
            Some((function, text)) => {
                let own = kept.unwrap_or_else(|| ods::verify_method(export, op, ""));
                Some(text + &calling(&own, &function))
            }
            None => kept,
        }
    };
    match (old, text) {
        (Some(old), Some(text)) => patch.amend(&name, &old, text),
        (None, Some(text)) => {
            patch.insert(&place, &class, format!("{}{text}\n", ods::banner(&class)));
            signature::set(export, op, "hasVerifier", patch)?;
        }
        (_, None) => {}
    }
    Ok(())
}

/// The name and the text of a function that checks them.
fn new_rules(
    export: &Export,
    op: &Op,
    place: &str,
    patch: &mut Patch,
) -> Result<Option<(String, String)>> {
    let source = Source::new(export, Stage::Ttir);
    let (signature, steps) = (as_in_tree(export, op), new_steps(export, op));
    let body = emit::cpp::some_rules(export.model, &source, &source.helpers, &signature, &steps)?;
    ods::note_omissions(op, &body, patch);
    source.ensure_helpers(patch, place);
    let class = export.definitions.class(&op.signature);
    let name = format!("verify{class}Rules");
    let text = format!(
        "static LogicalResult {name}({class} op) {{\n{}\nreturn success();\n}}\n\n",
        body.text
    );
    Ok((!body.text.is_empty()).then_some((name, text)))
}

/// With the names that the tree gives the operands and the results.
pub fn as_in_tree(export: &Export, op: &Op) -> Signature {
    let mut signature = op.signature.clone();
    let Some(theirs) = export.definitions.ops.get(&op.def.name) else { return signature };
    let operands = theirs.arguments.iter().filter(|it| it.is_tensor()).map(|it| &it.name);
    let ports = signature
        .operands
        .iter_mut()
        .zip(operands)
        .chain(signature.results.iter_mut().zip(&theirs.results));
    ports.for_each(|(port, name)| port.name = name.clone());
    signature
}

/// The rules that are new or read a new attribute, and the `let`s that they need.
fn new_steps(export: &Export, op: &Op) -> Vec<Step> {
    let added = Vec::from_iter(added(export, op).into_iter().map(|it| Field::Attr(it.0)));
    let all = Vec::from_iter(op.verify.steps.iter().chain(&op.verify_results.steps));
    let locals = |step: &Step| {
        let mut ids = BTreeSet::new();
        let mut visit =
            |it: &Expr| ids.extend(if let Kind::Local(it) = &it.kind { Some(it.id) } else { None });
        step.exprs().iter().for_each(|it| it.walk(&mut visit));
        ids
    };
    let bound = |step: &Step| match step {
        Step::Let(pattern, _) => pattern.bindings().iter().map(|it| it.id).collect(),
        _ => BTreeSet::new(),
    };
    let (mut derived, mut is_kept) = (BTreeSet::new(), Vec::new());
    for step in &all {
        let reads_added =
            step.exprs().iter().flat_map(|it| it.fields()).any(|it| added.contains(&it))
                || !locals(step).is_disjoint(&derived);
        derived.extend(bound(step).into_iter().filter(|_| reads_added));
        is_kept.push(match step {
            Step::Require(rule) => reads_added || !export.baseline.has(Fact::Rule(op, rule)),
            _ => reads_added,
        });
    }
    let (mut needed, mut steps) = (BTreeSet::new(), Vec::new());
    for (step, is_kept) in all.into_iter().zip(is_kept).rev() {
        let guards = matches!(step, Step::NeedResult(_)) && !steps.is_empty();
        if is_kept || guards || !bound(step).is_disjoint(&needed) {
            needed.extend(locals(step));
            steps.push(step.clone());
        }
    }
    steps.reverse();
    steps
}

/// The function is called last if the verifier can succeed only at its end, and otherwise first.
fn calling(verifier: &str, function: &str) -> String {
    let mut editor = Editor::new(verifier);
    let ends = ["return success();", "return mlir::success();", "return ::mlir::success();"];
    let ends = Vec::from_iter(ends.iter().flat_map(|it| editor.find_all(it)));
    match &ends[..] {
        [end] if end.end + 1 == editor.tokens.len() => {
            editor.replace(end, format!("return {function}(*this);"))
        }
        _ => editor
            .start_body_with(&format!("if (failed({function}(*this))) {{\nreturn failure();\n}}")),
    }
    editor.finish()
}

/// Deletes the `static` functions that only `old` calls, since tt-mlir refuses an unused one.
pub fn delete_helpers(export: &Export, old: &Excerpt, patch: &mut Patch) -> Result<()> {
    let (path, file) = (&old.path, &export.tree.read(&old.path)?.unwrap_or_default());
    let count = |text: &str, name: &str| {
        crate::cpp_scan::tokens(text).iter().filter(|it| **it == name).count()
    };
    let is_static = |it: &Excerpt| it.text.starts_with("static ");
    let mut left = Vec::from_iter(items(path, file, "static ").into_iter().filter(is_static));
    let (mut gone, mut runs) = (old.text.clone(), Vec::<(String, Excerpt)>::new());
    // A helper may be all that calls another, which then stands before it.
    while let Some(helper) = left.pop() {
        let head = helper.head();
        let Some(name) = head.find("_(").map(|it| head.tokens[it.start]) else { continue };
        let calls = count(&gone, name);
        let mut ensured = patch.edits.iter().filter(|it| it.action == Action::Ensure);
        if calls == 0
            || ensured.any(|it| it.text.contains(&format!("{name}(")))
            || count(file, name) != calls + count(&helper.text, name)
        {
            continue;
        }
        gone += &helper.text;
        let (name, mut run) = (format!("{name} helper"), helper.clone());
        // Neighbours go as one, since a deletion takes the lines round it too.
        let end = helper.line + helper.text.lines().count();
        if let Some((_, next)) = runs.pop_if(|it| it.1.with_comments(file).line == end) {
            run.text += &next.with_comments(file).text;
        }
        runs.push((name, run));
    }
    runs.iter().for_each(|(name, run)| patch.delete(name, run, file));
    Ok(())
}
