//! TTIR as an export defines it.

use dialect::{AttrKind, Constraint};
use model::Model;
use model::dialect::{Dialects, OpSpec, SymbolSpec, dialect_of};

pub const NAME: &str = "ttir";

/// `None` if the workspace has no tensor ops. Folds, patterns and traits are left out.
pub fn dialects(model: &Model) -> Option<Dialects> {
    let mut all = Dialects::default();
    all.dialects.insert(NAME.into(), model.dialects.dialects.get(NAME)?.clone());
    for op in model.dialects.ops_of(NAME) {
        let mut def = model.ops[&op.def.name].def.clone();
        for attr in &mut def.attrs {
            // The export defines these attributes too.
            if let AttrKind::Record(name, _) = &attr.kind
                && dialect_of(name) == NAME
            {
                attr.kind = AttrKind::Other(Constraint::symbol(&format!("#{name}"), &[]));
            }
        }
        all.ops.insert(def.name.clone(), OpSpec::bare(def, &op.path, &op.summary));
    }
    all.symbols.extend(
        model.dialects.symbols_of(NAME).map(|it| (it.def.name.clone(), SymbolSpec::clone(it))),
    );
    Some(all)
}

/// Says which of `specs` have rewrites or come from StableHLO, since this export leaves that out.
pub fn left_out<'a>(specs: impl IntoIterator<Item = &'a model::Spec>) -> Option<String> {
    let has_more = |spec: &&model::Spec| {
        spec.rewrites || spec.fuses || spec.forms(model::Role::StableHlo).next().is_some()
    };
    let ops = ir::join(specs.into_iter().filter(has_more).map(|spec| &spec.op), ", ");
    (!ops.is_empty()).then(|| {
        format!(
            "any folds, patterns, traits, fusions and StableHLO conversions of {ops} are left out"
        )
    })
}
