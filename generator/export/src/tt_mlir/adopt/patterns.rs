//! An adopted op's conversion to TTNN, and its emitters.

use super::super::names::attr_getter;
use super::super::target::{Source, Stage};
use super::super::{Export, Patch, configs, emitters, lowering};
use super::arguments::{pass_added, slots};
use super::likeness::{Code, Comparison, Differences};
use super::removal::Removal;
use super::{Part, added, gains_compute_config, signature};
use crate::cpp_edit::{Editor, Excerpt, substituted};
use crate::patch::Action;
use anyhow::{Context, Result, bail, ensure};
use formula::{Expr, Kind};
use model::{Body, Field, LibraryArg, Op, Role};

/// The class that converts an op.
struct Pattern {
    class: String,
    place: &'static str,
    written: Excerpt,
    /// Of a template, with its arguments put in.
    text: String,
    /// For a template, the lines that register it for the op, and what they become once the op has a class.
    registration: Option<(Excerpt, String)>,
}

impl Pattern {
    fn find(export: &Export, place: &'static str, op: &Op) -> Result<Option<Self>> {
        let class = export.definitions.class(&op.signature);
        let source = format!("{}::{class}", op.signature.dialect);
        let items = export.tree.items(place, &class)?;
        let is_own = |it: &&Excerpt| {
            let head = it.head();
            ["class", "struct"].contains(&head.tokens[0])
                && (head.has(&format!("{source}>")) || head.has(&format!("<{class}>")))
        };
        if let Some(own) = items.iter().find(is_own) {
            let (written, text) = (own.clone(), own.text.clone());
            return Ok(Some(Self { class, place, written, text, registration: None }));
        }
        for item in items.iter().filter(|it| it.text.starts_with("void populate")) {
            let editor = Editor::new(&item.text);
            let takes_it = |list: &crate::cpp_edit::List| {
                let first = list.items.first().map_or(&[][..], |it| &editor.tokens[it.clone()]);
                first.last() == Some(&&*class) && !first.contains(&"<")
            };
            let Some(list) = editor.lists("<").into_iter().find(takes_it) else { continue };
            let name = editor.tokens[list.open - 1];
            let templates = export.tree.items(place, name)?;
            let written = templates.into_iter().find(|it| it.head().has(&format!("class {name}")));
            let written =
                written.with_context(|| format!("{}: cannot find the class {name}", item.path))?;
            let own_name = format!("{class}ConversionPattern");
            let arguments = Vec::from_iter(list.items.iter().map(|it| editor.text_of(it)));
            let text = instance(&written.text, (name, &own_name), &arguments);
            let text = text
                .with_context(|| format!("{}: cannot read the template {name}", written.place()))?;
            let entry = editor.bytes(&(list.open - 1..list.close + 1));
            let lines = item.part(entry.clone());
            let registered = lines.text.replacen(&item.text[entry], &own_name, 1);
            return Ok(Some(Self {
                class,
                place,
                written,
                text,
                registration: Some((lines, registered)),
            }));
        }
        Ok(None)
    }

    /// Edits the class, or a copy of the template that only this op uses.
    fn edit(
        &self,
        removal: &Removal,
        patch: &mut Patch,
        edit: impl FnOnce(&mut Editor, &str) -> Result<()>,
    ) -> Result<()> {
        let mut editor = Editor::new(&self.text);
        let variable = editor.parameter_of("matchAndRewrite").context("it has no matchAndRewrite");
        variable.and_then(|it| edit(&mut editor, it)).with_context(|| self.written.place())?;
        let text = removal.without(editor.finish()).with_context(|| self.written.place())?;
        let Some((entry, registered)) = self.registration.as_ref().filter(|_| text != self.text)
        else {
            let old = Excerpt { text: self.text.clone(), ..self.written.clone() };
            patch.amend(&format!("{} {}", self.class, self.place), &old, text);
            return Ok(());
        };
        ensure!(
            !Editor::new(&text).has("if constexpr"),
            "{}: this template treats its ops differently, so {} cannot have a copy of it",
            self.written.place(),
            self.class
        );
        let name = format!("{}ConversionPattern", self.class);
        patch.replace(Action::ReplaceItem, &name, entry, registered.clone());
        patch.insert(self.place, &name, format!("namespace {{\n{text}}} // namespace\n\n"));
        Ok(())
    }
}

/// Has the spec's class convert the op at this stage, instead of the tree's.
pub fn replace(export: &Export, stage: Stage, patch: &mut Patch) -> Result<Differences> {
    let Some((device_op, _)) = export.ttnn else { return Ok(Vec::new()) };
    let (place, op, write): (_, _, fn(&Export, &mut Patch) -> _) = match stage {
        Stage::EmitC => ("emitc", device_op, emitters::add_cpp),
        Stage::EmitPy => ("emitpy", device_op, emitters::add_python),
        _ => ("conversion", export.ttir.unwrap_or(device_op), lowering::add),
    };
    signature::ensure_described(export, op)?;
    signature::ensure_readable(export, device_op)?;
    let mut own = Patch::new(&export.spec.name);
    write(export, &mut own)?;
    let Some(theirs) = Pattern::find(export, place, op)? else {
        patch.append(own);
        return Ok(vec![format!("the tree has no such pattern for {}", op.def.name)]);
    };
    let Pattern { class, written, registration, .. } = &theirs;
    let name = format!("{class}ConversionPattern");
    let is_given = !own.withdraw(&format!("{place}_registration")).is_empty();
    ensure!(is_given, "the spec gives no {name}");
    let comparison = Comparison { export, op, code: Code::Pattern(stage) };
    let differences = comparison.of_patterns((written, &theirs.text), &own.text_at(place));
    match registration {
        // The line that names the template is what a new op of its family would get.
        Some(_) if differences.is_empty() => return Ok(differences),
        Some((entry, text)) => own.replace(Action::ReplaceItem, &name, entry, text.clone()),
        None => {
            let text = own.withdraw(place);
            let inner =
                text.split_once("namespace {\n").and_then(|it| it.1.rsplit_once("} // namespace"));
            let text =
                substituted(inner.unwrap_or_default().0, &[(&name, written.head().tokens[1])]);
            own.amend(&format!("{class} {place}"), written, text);
        }
    }
    patch.append(own);
    Ok(differences)
}

/// The class that a template gives for these arguments, under another name.
fn instance(template: &str, renamed: (&str, &str), arguments: &[&str]) -> Option<String> {
    let editor = Editor::new(template);
    let parameters = editor.lists("template <").into_iter().next()?;
    let mut words = vec![renamed];
    for (index, parameter) in parameters.items.iter().enumerate() {
        let name = *editor.tokens.get(parameter.start + 1)?;
        match arguments.get(index) {
            Some(argument) => words.push((name, argument)),
            // The base class has this name too, which only a template cannot see.
            None if name == "OpAdaptor" => {}
            None => return None,
        }
    }
    let class = editor.bytes(&(parameters.close + 1..parameters.close + 2)).start;
    Some(substituted(&template[class..], &words))
}

/// For each attribute that the device op gains, the TTIR op's that the lowering gives it.
fn forwarded<'o>(
    export: &Export,
    source: &'o Op,
    target: &'o Op,
) -> Result<Vec<(&'o str, &'o str)>> {
    let (fields, mut pairs) = (target.signature.fields(), Vec::new());
    for (index, attr) in
        added(export, target).into_iter().filter(|it| it.1.ty.structure().is_none())
    {
        let position = fields.iter().position(|it| *it == Field::Attr(index));
        let mut given = Vec::new();
        if let Some(routine) = export.lowering.and_then(Body::routine) {
            let mut visit = |expr: &Expr| {
                if let Kind::Call(callee, arguments) = &expr.kind
                    && *callee == target.signature.full_name()
                {
                    given.push(
                        position.and_then(|at| lowering::field_in(routine, arguments.get(at)?)),
                    );
                }
            };
            routine.exprs().for_each(|it| it.walk(&mut visit));
        }
        given.dedup();
        match given[..] {
            [Some(Field::Attr(own))] if source.signature.attrs[own].ty.form == attr.ty.form => {
                pairs.push((&*attr.name, &*source.signature.attrs[own].name));
            }
            _ => bail!(
                "the lowering computes `{}`, and hand-written code can only pass it on",
                attr.name
            ),
        }
    }
    Ok(pairs)
}

pub fn conversion(export: &Export, patch: &mut Patch) -> Result<()> {
    let (Some(source), Some((target, _))) = (export.ttir, export.ttnn) else { return Ok(()) };
    if export.baseline.replaces(Part::Conversion) {
        return replace(export, Stage::Ttnn, patch).map(drop);
    }
    // A new StableHLO pattern puts the op into the composite's decomposition.
    if export.makes_composite() && export.forms(Role::StableHlo).next().is_some() {
        lowering::decomposition(export, source, export.lowering.and_then(Body::routine), patch)?;
    }
    let pairs = forwarded(export, source, target)?;
    let initial = configs::initial(target).filter(|_| gains_compute_config(export, target));
    if pairs.is_empty() && initial.is_none() {
        return Ok(());
    }
    let (name, class) = (source.signature.full_name(), export.definitions.class(&target.signature));
    let pattern = Pattern::find(export, "conversion", source)?;
    let pattern =
        pattern.with_context(|| format!("the tree has no conversion of {name} to TTNN"))?;
    let mut has_other_ways = false;
    pattern.edit(&Removal::default(), patch, |editor, op| {
        let calls = ["create", "replaceOpWithNewOp"]
            .map(|it| editor.lists(&format!("{it}<ttnn::{class}>(")));
        let replacements =
            editor.find_all("replaceOp").len() + editor.find_all("replaceOpWithNewOp").len();
        has_other_ways = replacements > calls.iter().flatten().count();
        ensure!(calls.iter().any(|it| !it.is_empty()), "it builds no ttnn::{class}");
        // Which of the op's builders a call picks is hard to tell, and a setter works with any.
        for call in calls.iter().flatten() {
            let start = editor.statement_of(call.open);
            let made = match editor.tokens[start..] {
                _ if editor.tokens.get(call.close + 1) != Some(&";") => None,
                ["auto", name, "=", ..] | ["ttnn", ":", ":", _, name, "=", ..] => Some(name),
                ["rewriter", ..] => {
                    editor.insert_before(start, "auto newOp = ");
                    Some("newOp")
                }
                _ => None,
            };
            let made = made.with_context(|| {
                format!("its ttnn::{class} is not built in a statement of its own")
            })?;
            if let Some(config) = &initial {
                let config = config.replace("{}", &format!("{op}.getContext()"));
                editor.insert_after(
                    call.close + 1,
                    format!("\n{made}.setComputeConfigAttr({config});"),
                );
            }
            for (to, from) in &pairs {
                let (setter, getter) = (attr_getter(to).replacen('g', "s", 1), attr_getter(from));
                editor.insert_after(call.close + 1, format!("\n{made}.{setter}({op}.{getter}());"));
            }
        }
        Ok(())
    })?;
    if has_other_ways {
        let place = pattern.written.place();
        patch.note(format!("{place}: this pattern also lowers {name} in other ways, which ignore its new attributes"));
    }
    Ok(())
}

pub fn emitter(export: &Export, stage: Stage, patch: &mut Patch) -> Result<()> {
    let Some((op, device)) = export.ttnn else { return Ok(()) };
    let is_python = stage == Stage::EmitPy;
    let (place, part) = if is_python { ("emitpy", Part::Emitpy) } else { ("emitc", Part::Emitc) };
    if export.baseline.replaces(part) {
        return replace(export, stage, patch).map(drop);
    }
    let params = emitters::passed(device, is_python);
    let slots = slots(export, op, &params);
    let (has_grown, removal) = (slots.iter().any(|it| it.is_added), Removal::of(export, op));
    if !has_grown && removal.is_empty() {
        return Ok(());
    }
    let Some(pattern) = Pattern::find(export, place, op)? else { return Ok(()) };
    if !has_grown {
        return pattern.edit(&removal, patch, |_, _| Ok(()));
    }
    let source = Source::new(export, stage);
    let call = emitters::Call {
        era: export.era,
        signature: &op.signature,
        device,
        is_python,
        definitions: export.definitions,
    };
    pattern.edit(&removal, patch, |editor, variable| {
        let lists: Vec<_> = ["args{", "args = {"].iter().flat_map(|it| editor.lists(it)).collect();
        let [list] = &lists[..] else { bail!("it does not have one list of `args`") };
        ensure!(!editor.has("args.push_back"), "it adds to its list of `args`");
        let mut text = |index: usize| {
            // The call had left it out, and the tree's op may lack it.
            if !slots[index].is_added && matches!(params[index].arg, LibraryArg::Struct(..)) {
                return Ok(format!("emitter.emit(/*{}=*/std::nullopt)", slots[index].name));
            }
            let mut printer = call.printer(&source);
            let argument = call.argument(&mut printer, params[index])?;
            printer.returns(&*argument);
            let argument = printer.finish()?.value;
            let argument = argument.with_context(|| {
                format!("`{}` takes more than one expression to emit", slots[index].name)
            })?;
            Ok(substituted(&argument.to_string(), &[("srcOp", variable)]))
        };
        let keyword = |editor: &Editor, item: usize| {
            let tokens = &editor.tokens[list.items[item].clone()];
            let [.., ",", keyword, ")"] = *tokens else { return None };
            Some(keyword.strip_prefix('"').filter(|_| is_python)?.trim_end_matches('"').to_owned())
        };
        let keywords = Vec::from_iter((0..list.items.len()).map(|at| keyword(editor, at)));
        let by_position = params.iter().take_while(|it| !is_python || !it.is_keyword).count();
        let given = keywords.iter().take_while(|it| it.is_none()).count();
        pass_added(editor, list, 0..given, &slots[..by_position], &mut text)?;
        for (index, slot) in
            slots.iter().enumerate().skip(by_position).filter(|(_, it)| it.is_added)
        {
            match keywords.iter().position(|it| it.as_deref() == Some(slot.name)) {
                Some(at) => editor.replace(&list.items[at], text(index)?),
                None => {
                    let place =
                        device.library.value.params.iter().position(|it| it.name == slot.name);
                    ensure!(
                        place >= Some(given),
                        "it passes `{}` by position, and the spec by keyword",
                        slot.name
                    );
                    let argument = text(index)?;
                    match call.omittable(params[index]).map(|it| &it.kind) {
                        Some(Kind::Field(field)) => {
                            let given = attr_getter(&op.signature.field_name(*field));
                            let pushed = format!(
                                "\nif ({variable}.{given}()) {{\nargs.push_back({argument});\n}}"
                            );
                            editor.insert_after(list.close + 1, pushed);
                        }
                        _ => editor.insert_item(list, list.items.len(), &argument),
                    }
                }
            }
        }
        Ok(())
    })
}
