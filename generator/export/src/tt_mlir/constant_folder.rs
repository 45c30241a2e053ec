//! `folder`: the op's formula as a `fold` method that evaluates it on constants.

use super::ods::banner;
use super::target::{Source, Stage};
use super::{Export, Patch};
use anyhow::Result;
use model::Op;

const HEADER: &str = "ttmlir/Dialect/TTIR/IR/ElementwiseFolding.h";

pub struct Folder<'a> {
    source: Source<'a>,
    class: String,
    method: String,
}

impl<'a> Folder<'a> {
    /// `None` if the spec asks for none, or if the tree's own code stands for it.
    pub fn of(export: &'a Export<'a>, op: &Op) -> Result<Option<Self>> {
        if !export.gains_folder() || export.ttir.is_none_or(|own| own.def.name != op.def.name) {
            return Ok(None);
        }
        let (source, class) =
            (Source::new(export, Stage::Ttir), export.definitions.class(&op.signature));
        let signature = super::adopt::as_in_tree(export, op);
        let function =
            emit::cpp::element_function(export.model, &source, &source.helpers, op, &signature)
                .map_err(|reason| {
                    anyhow::anyhow!("{} can have no `folder`: {reason}", op.def.name)
                })?;
        let method = format!(
            "::mlir::OpFoldResult mlir::tt::ttir::{class}::fold(FoldAdaptor adaptor) {{\n\
             return eltwise::foldConstants<{}>(*this, adaptor.getOperands(), {function});\n}}\n\n",
            op.signature.operands.len()
        );
        Ok(Some(Self { source, class, method }))
    }

    pub fn add(self, export: &Export, patch: &mut Patch) -> Result<()> {
        let name = format!("{} folder", self.class);
        export.share_header(HEADER, support::embed!("support/cpp/ElementwiseFolding.h"), patch)?;
        patch.include("ttir_verifier_own_include", HEADER);
        patch.claim("ttir_verifier", format!("{}::fold(", self.class));
        self.source.insert(patch, "ttir_verifier", &name, banner(&name) + &self.method);
        Ok(())
    }
}
