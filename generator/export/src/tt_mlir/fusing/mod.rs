//! `fuses` as a pattern of tt-mlir's fusing pass.

mod derived;
mod form;
mod function;
mod lets;
mod matcher;
mod replacement;
mod variants;

use super::target::{Source, Stage};
use super::{Export, Patch};
use anyhow::Result;
use function::{Function, Writer};
use model::{Op, Run};
use std::cmp::Reverse;
use variants::Variant;

const HEADER: &str = "ttmlir/Dialect/TTIR/Transforms/Fusing/FormulaMatchers.h";

pub struct Fusion<'a> {
    source: Source<'a>,
    /// The largest first.
    functions: Vec<Function>,
    /// Those that are fused as `opc` writes them out.
    tested: Vec<Variant<'a>>,
    notes: Vec<String>,
}

impl<'a> Fusion<'a> {
    pub fn of(export: &'a Export<'a>) -> Self {
        let (source, name) = (Source::new(export, Stage::Frontend), &export.spec.name);
        let (mut functions, mut tested, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        if let Some(own) = export.ttir.filter(|_| export.fuses()) {
            let writer = Writer { export, source: &source, own };
            let all = variants::all(export, own);
            notes.extend(all.as_ref().err().map(|it| format!("{name} is not fused: {it}")));
            let all = all.unwrap_or_default();
            for group in all.chunk_by(|a, b| (a.spelling, &a.attrs) == (b.spelling, &b.attrs)) {
                let written = match writer.merged(group) {
                    Err(_) if group.len() > 1 => {
                        group.chunks(1).map(|one| (one, writer.merged(one))).collect()
                    }
                    whole => vec![(group, whole)],
                };
                for (some, function) in written {
                    match (function, some[0].spelling) {
                        (Ok(function), _) => {
                            tested.extend(
                                some.iter().filter(|_| !function.lacks_primitives).cloned(),
                            );
                            functions.push(function);
                        }
                        (Err(it), 0) => {
                            notes.push(format!("{name}: its own formula is not fused: {it}"))
                        }
                        (Err(it), at) => notes
                            .push(format!("{name}: formula {at} of `fuses` is not fused: {it}")),
                    }
                }
            }
        }
        notes.dedup();
        functions.sort_by_key(|it| Reverse(it.size));
        Self { source, functions, tested, notes }
    }

    /// A name for the form that this case has in this spelling, if that form is fused.
    pub fn form_of(&self, own: &Op, spelling: usize, run: &Run) -> Option<String> {
        let found =
            self.tested.iter().find(|it| it.spelling == spelling && it.is_that_of(own, run));
        found.map(|it| it.name(own))
    }
}

pub fn add(export: &Export, patch: &mut Patch) -> Result<()> {
    let fusion = Fusion::of(export);
    fusion.notes.iter().for_each(|note| patch.note(note));
    let (Some(own), Some(largest)) = (export.ttir, fusion.functions.first()) else {
        return Ok(());
    };
    let class = export.definitions.class(&own.signature);
    let class = format!("{}FormulaFusionPattern", class.trim_end_matches("Op"));
    let text = render!("tt_mlir/fusion_pattern.cpp", {
        "class": class, "op": export.spec.op, "benefit": largest.size,
        "functions": fusion.functions,
    })?;
    export.share_header(HEADER, support::embed!("support/cpp/FormulaMatchers.h"), patch)?;
    patch.include("fusion_own_include", HEADER);
    patch.claim("fusion", format!("class {class}"));
    fusion.source.insert(patch, "fusion", &class, text + "\n");
    let registration = format!("      patterns.add<{class}>(&getContext());");
    patch.insert("fusion_registration", &class, registration);
    Ok(())
}
