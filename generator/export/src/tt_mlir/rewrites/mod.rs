//! An op's folds and patterns, as its canonicalization patterns.

mod on_ir;

use super::lowering::NO_MATCH;
use super::target::{Source, Stage};
use super::{Export, Patch};
use anyhow::{Result, ensure};
use heck::ToLowerCamelCase;
use model::dialect::Rewrite;
use model::{Dialect, Op};
use on_ir::OnIr;

/// The functions of those rewrites that have a form in the tree.
pub struct Canonicalizer<'a> {
    source: Source<'a>,
    dialect: Dialect,
    /// Each rewrite's name, its function's, and the function.
    written: Vec<(&'a str, String, String)>,
    notes: Vec<String>,
}

impl<'a> Canonicalizer<'a> {
    pub fn of(export: &'a Export<'a>, op: &Op) -> Self {
        let dialect = op.signature.dialect;
        let stage = if dialect == Dialect::Ttir { Stage::Frontend } else { Stage::Ttnn };
        let source = Source::new(export, stage);
        source
            .helpers
            .add(&support::embed!("support/cpp/ods/Helpers.h").replace("inline ", "static "));
        // TTNN's constants are not `ConstantLike`.
        if stage == Stage::Ttnn {
            source.helpers.add(support::embed!("support/cpp/device_constants.cpp"));
        }
        let (mut written, mut notes) = (Vec::new(), Vec::new());
        for rewrite in export.rewrites(op) {
            match function(export, &source, rewrite) {
                Ok((name, text)) => written.push((&*rewrite.name, name, text)),
                Err(error) => notes
                    .push(format!("{}: `{}` is left out: {error}", export.spec.name, rewrite.name)),
            }
        }
        Self { source, dialect, written, notes }
    }

    pub fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    pub fn has(&self, rewrite: &str) -> bool {
        self.written.iter().any(|it| it.0 == rewrite)
    }

    /// The functions, and the statements that add them to `patterns`. Their helpers go into `patch`.
    pub fn code(&self, patch: &mut Patch) -> (String, String) {
        self.notes.iter().for_each(|note| patch.note(note));
        self.source.ensure_helpers(patch, &format!("{}_verifier", self.dialect));
        let additions = self.written.iter().map(|(_, name, _)| format!("patterns.add({name});"));
        (self.written.iter().map(|it| &*it.2).collect(), ir::join(additions, "\n"))
    }

    /// For an op that has no canonicalization patterns yet, but for those that `own` adds.
    pub fn add(&self, class: &str, own: &str, patch: &mut Patch) {
        let ((functions, additions), dialect) = (self.code(patch), self.dialect);
        if !self.is_empty() {
            let text = format!(
                "{}{functions}void mlir::tt::{dialect}::{class}::getCanonicalizationPatterns(\
                 mlir::RewritePatternSet &patterns, mlir::MLIRContext *context) {{\n{own}{additions}\n}}\n\n",
                super::ods::banner(&format!("{class} canonicalization"))
            );
            patch.insert(
                &format!("{dialect}_verifier"),
                &format!("{class} canonicalization"),
                text,
            );
        }
    }
}

fn function(export: &Export, source: &Source, rewrite: &Rewrite) -> Result<(String, String)> {
    ensure!(!rewrite.decomposes, "tt-mlir decomposes only the ops that a backend lacks");
    let own = &export.model.ops[&rewrite.on];
    source.pair(own)?;
    let target = OnIr::new(source);
    let mut printer = source.printer_for(&target, "rewriter.getContext()", NO_MATCH);
    printer.start_building("rewriter", "op.getLoc()");
    printer.checks = true;
    crate::dialect::ods::fold(&mut printer, rewrite);
    let (body, class) = (printer.finish_whole()?, export.definitions.class(&own.signature));
    // Two ops may have patterns of one name.
    let name = match rewrite.name.contains(&own.signature.name) {
        true => rewrite.name.to_lower_camel_case(),
        false => format!("{}_of_{}", rewrite.name, own.signature.name).to_lower_camel_case(),
    };
    let summary = crate::dialect::one_line(&rewrite.summary);
    let comment = if summary.is_empty() {
        summary
    } else {
        format!("// {}\n", summary.trim_end_matches('\\'))
    };
    let text = format!(
        "{comment}static LogicalResult {name}({class} op, PatternRewriter &rewriter) {{\n{body}}}\n\n"
    );
    Ok((name, text))
}
