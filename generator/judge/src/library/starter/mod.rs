//! The first spec of an op, from the library's function of that name.

mod bench;
mod case;
mod outline;
mod params;
mod search;
mod traced;

use super::api::{Function, Header};
use super::call::{Output, dtype_named};
use super::{Session, edit};
use crate::Panel;
use anyhow::Result;
use bench::Bench;
use ir::DType;
use model::{Model, NO_FAMILY, op_name_fault};
use outline::{NO_FORMULA, Outline};
use params::{Plan, Role};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::rc::Rc;

#[derive(Default)]
pub struct Starter {
    /// `None` if the library says too little to start from.
    pub text: Option<String>,
    /// Its folder under `specs/`.
    pub family: String,
    /// Why it has no formula, unless it has one.
    pub untraced: Option<String>,
    /// What else is left to do.
    pub gaps: Vec<Gap>,
    /// What the op lacks that the function has, and what else its reader should know.
    pub notes: Vec<String>,
    pub header_is_guess: bool,
    /// The text of `specs/types.toml`, if the starter needs constants that it lacks.
    pub type_table: Option<String>,
}

/// Its kind, and what the library or the checker says.
pub type Gap = (&'static str, String);

/// The names that an op for the function at `path` may have, the shortest first.
pub fn names(path: &str) -> impl Iterator<Item = String> {
    let parts: Vec<_> = ["ttnn"].into_iter().chain(path.split('.')).collect();
    (0..parts.len()).rev().map(move |from| {
        let name = parts[from..].join("_").to_lowercase();
        if name.ends_with('_') { name + "in_place" } else { name }
    })
}

/// The path of the function that an op of this name would call.
pub fn function_for<'a>(name: &str, operations: &'a [String]) -> Option<&'a String> {
    let candidates = operations.iter().filter(|path| names(path).any(|it| it == name));
    candidates.min_by_key(|path| path.len())
}

pub struct Source<'a> {
    session: Rc<Session>,
    model: &'a Model,
    panel: Panel<'a>,
    bench: Bench,
    /// The text of `specs/types.toml`.
    type_table: String,
}

/// How a spec names a function in each language.
pub struct Names {
    pub cpp_function: String,
    pub header: Option<Header>,
    pub signature: String,
}

impl<'a> Source<'a> {
    pub fn new(
        session: Session,
        model: &'a Model,
        root: &'a Path,
        options: &'a crate::Options,
    ) -> Result<Self> {
        let (session, type_table) =
            (Rc::new(session), fs::read_to_string(root.join("specs/types.toml"))?);
        let panel = Panel::new(options, root).with_session(session.clone());
        Ok(Self { session, model, panel, bench: Bench::new(root)?, type_table })
    }

    fn plan(&self, path: &str) -> Result<Option<(Function, Plan, Names)>> {
        let Some(function) = self.session.function(path)? else { return Ok(None) };
        let usual = format!("ttnn::{}", path.replace('.', "::"));
        let symbols = self.session.symbols(&usual)?;
        let Some(plan) = params::plan(&function, &symbols, &usual, &self.model.types) else {
            return Ok(None);
        };
        let libraries = self.model.devices.values().map(|device| &device.library.value);
        let known = libraries.map(|it| (it.cpp.as_str(), it.header.as_str())).collect();
        let names = Names {
            cpp_function: plan.symbol.trim_start_matches("ttnn::").to_owned(),
            header: self.session.header(path, &plan.symbol, &known)?,
            signature: format!("ttnn.{path}{}", function.overloads[plan.overload].text),
        };
        Ok(Some((function, plan, names)))
    }

    pub fn names(&self, path: &str) -> Result<Option<Names>> {
        Ok(self.plan(path)?.map(|(_, _, names)| names))
    }

    pub fn starter(&mut self, name: &str, path: &str) -> Result<Starter> {
        let without_text =
            |gap| Ok(Starter { gaps: vec![gap], family: NO_FAMILY.into(), ..Starter::default() });
        if let Some(fault) = op_name_fault(name) {
            return without_text(("name", fault));
        }
        let Some((function, mut plan, names)) = self.plan(path)? else {
            return without_text(("symbol", format!("no C++ symbol matches ttnn.{path}")));
        };
        let found = search::find(self, path, &plan, plan.gaps().is_empty())?;
        if found.outcome.is_ok() {
            for (at, choices) in search::choices(self, path, &plan, &found.case)? {
                if let Role::Attr(attr) = &mut plan.entries[at].role {
                    attr.choices = choices;
                }
            }
        }
        let is_taken = self.model.devices.contains_key(&format!("ttnn.{name}"));
        let op = if is_taken { format!("ttnn_{name}") } else { name.to_owned() };
        let outline =
            Outline { name, op, path, function: &function, names: &names, found: &found, plan };
        let untraced = match outline.gaps().is_empty() {
            true => match self.traced(&outline)? {
                Ok(finished) => return Ok(finished),
                Err(reason) => reason,
            },
            false => "only a call that ttnn takes can be traced".to_owned(),
        };
        let mut starter =
            Starter { untraced: Some(untraced), gaps: outline.gaps(), ..self.blank(&outline)? };
        let mut text = outline.text(None)?;
        if let (true, Ok(outputs)) = (starter.gaps.is_empty(), &found.outcome) {
            let formula = format!("formula = \"{}\"\ntorch = \"0\"", self.zeros(&outline, outputs));
            match self.bench.probe(
                &self.session,
                (name, &text.replace(NO_FORMULA, &formula)),
                false,
            )? {
                Ok((workarounds, gap)) => {
                    text = edit::with_workarounds(&text, workarounds, false)?;
                    starter.gaps.extend(gap);
                }
                Err(gap) => starter.gaps.push(gap),
            }
        }
        Ok(Starter { text: Some(text), ..starter })
    }

    /// The first variant of the whole spec that no judge objects to, or else the last.
    fn traced(&mut self, outline: &Outline) -> Result<Result<Starter, String>> {
        let traced = match traced::trace(self, outline)? {
            Ok(traced) => traced,
            Err(reason) => return Ok(Err(reason)),
        };
        let outline = Outline { plan: traced.narrowed(outline.plan.clone()), ..outline.clone() };
        let mut starter = self.blank(&outline)?;
        starter.notes.extend(traced.notes());
        for variant in traced.variants() {
            let text = outline.text(Some((&traced, variant)))?;
            let (workarounds, gap) =
                match self.bench.probe(&self.session, (outline.name, &text), true)? {
                    Ok(probed) => probed,
                    Err(_) if variant.takes_integers => continue,
                    Err((_, mistake)) => {
                        return Ok(Err(format!("the spec that it gives has a mistake: {mistake}")));
                    }
                };
            let text = edit::with_workarounds(&text, workarounds, false)?;
            let objection = self.bench.objection(&mut self.panel, (outline.name, &text))?;
            (starter.text, starter.gaps) = (Some(text), objection.into_iter().chain(gap).collect());
            if starter.gaps.is_empty() {
                break;
            }
        }
        Ok(Ok(starter))
    }

    /// All of a starter that does not depend on its formula. The bench gets its type table.
    fn blank(&self, outline: &Outline) -> Result<Starter> {
        let new = outline
            .plan
            .constants()
            .filter(|it| !self.model.types.constants.contains_key(&it.constant));
        let new: Vec<_> = new.map(|it| [&*it.constant, &it.python, &it.cpp]).collect();
        let type_table =
            (!new.is_empty()).then(|| edit::with_constants(&self.type_table, &new)).transpose()?;
        self.bench.set_type_table(type_table.as_ref().unwrap_or(&self.type_table))?;
        let header = outline.names.header.as_ref();
        Ok(Starter {
            family: header.map_or(NO_FAMILY.into(), |it| family(self.model, &it.path)),
            notes: outline.omissions().into_iter().collect(),
            header_is_guess: header.is_some_and(|it| it.is_guess),
            type_table,
            ..Starter::default()
        })
    }

    /// A formula that has only the right types.
    fn zeros(&self, outline: &Outline, outputs: &[Output]) -> String {
        let main = outline.found.case.main();
        let dtype = |it: &Output| dtype_named(&self.model.types, &it.dtype).unwrap_or(DType::Bf16);
        let outputs: Vec<_> = match outline.is_in_place() {
            true => vec![(main.shape.clone(), main.dtype())],
            false => outputs.iter().map(|it| (it.shape.clone(), dtype(it))).collect(),
        };
        let zeros =
            outputs.iter().map(|(shape, dtype)| format!("cast(full({shape:?}, 0.0), {dtype})"));
        let zeros = ir::join(zeros, ", ");
        if outline.found.is_variadic { format!("[{zeros}]") } else { format!("({zeros})") }
    }
}

/// The folder that holds most of the specs whose headers are in the same part of the library.
/// If there are none, it is named after that part.
fn family(model: &Model, header: &str) -> String {
    fn part(header: &str) -> Option<&str> {
        header.split('/').find(|it| !["ttnn", "operations", "experimental"].contains(it))
    }
    let mut counts = BTreeMap::<_, usize>::new();
    for spec in &model.specs {
        let device = spec.device.as_ref().and_then(|op| model.devices.get(op));
        let folder =
            spec.path.strip_prefix("specs/").and_then(|it| it.rsplit_once('/')).map(|it| it.0);
        if let Some((device, folder)) = device.zip(folder.filter(|it| *it != NO_FAMILY)) {
            *counts.entry(folder).or_default() +=
                usize::from(part(&device.library.value.header) == part(header));
        }
    }
    let usual = counts.into_iter().filter(|it| it.1 > 0).max_by_key(|it| it.1).map(|it| it.0);
    usual.or(part(header).map(|it| it.trim_end_matches(".hpp"))).unwrap_or(NO_FAMILY).to_owned()
}
