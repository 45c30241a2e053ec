//! Which parts of an adopted op the spec gives from now on.

use super::super::layers::Layer;
use super::super::target::Stage;
use super::super::{Export, Patch, Selection};
use super::likeness::Differences;
use super::{Part, builder, op_model, patterns, runtime};
use anyhow::Result;

/// Those that adoption replaces unasked. The others know more than a spec says.
const USUAL: [(Part, Layer); 6] = [
    (Part::Conversion, Layer::Dialect),
    (Part::Emitc, Layer::Emitc),
    (Part::Emitpy, Layer::Emitpy),
    (Part::Runtime, Layer::Runtime),
    (Part::OpModel, Layer::OpModel),
    (Part::Builder, Layer::Builder),
];

fn differences(export: &Export, part: Part) -> Result<Differences> {
    let trial = &mut Patch::new(&export.spec.name);
    match part {
        Part::Conversion => patterns::replace(export, Stage::Ttnn, trial),
        Part::Emitc => patterns::replace(export, Stage::EmitC, trial),
        Part::Emitpy => patterns::replace(export, Stage::EmitPy, trial),
        Part::Runtime => runtime::replace(export, trial),
        Part::OpModel => op_model::replace(export, trial),
        _ => builder::replace(export, trial),
    }
}

fn applies(export: &Export, part: Part) -> bool {
    let has_model = export.ttnn.is_some_and(|it| it.1.no_model.is_none());
    match part {
        Part::Builder => export.ttir.is_some(),
        Part::Conversion => export.ttir.is_some() && export.ttnn.is_some(),
        Part::OpModel => has_model,
        Part::Emitpy if export.calls_ttml() => false,
        _ => export.ttnn.is_some(),
    }
}

/// Gives the spec the parts that the user names, and with `--adopt` those that would do just what
/// they do now. Tells what changes, and what the tree keeps.
pub fn decide(export: &mut Export, selection: &Selection) -> Vec<String> {
    let (name, mut notes, mut taken) = (&export.spec.name, Vec::new(), Vec::new());
    selection.keep.iter().for_each(|&part| export.baseline.give_back(part));
    for (part, layer) in USUAL {
        let is_asked = selection.replace.contains(&part);
        let is_offered = selection.adopt && selection.has(layer) && !selection.keep.contains(&part);
        if export.baseline.replaces(part) || !applies(export, part) || !is_asked && !is_offered {
            continue;
        }
        let listed =
            |reasons: &[String]| ir::join(reasons.iter().map(|it| format!("\n  {it}")), "");
        match differences(export, part) {
            Ok(found) if found.is_empty() => taken.push(part),
            Ok(found) if is_asked => {
                notes.push(format!(
                    "{name}: its {part} changes, as the tree's code differs:{}",
                    listed(&found)
                ));
            }
            Ok(found) => notes.push(format!(
                "{name}: the tree keeps its own {part}, which `--replace {part}` would change:{}",
                listed(&found)
            )),
            // The layer reports it.
            Err(_) if is_asked => {}
            Err(reason) => {
                notes.push(format!("{name}: the tree keeps its own {part}:\n  {reason:#}"))
            }
        }
    }
    if !taken.is_empty() {
        notes.insert(0, format!("{name}: the spec now gives its {}", ir::join(&taken, ", ")));
    }
    taken.iter().chain(&selection.replace).for_each(|&part| export.baseline.take(part));
    notes
}
