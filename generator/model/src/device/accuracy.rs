//! What a spec states of its kernels: their precision, and what no judge can hold them to.

use crate::keys;
use crate::spec::one_line;
use sim::Precision;
use text::{Data, Node, Table};

/// A precision that is any coarser would let a wrong result through.
const MAX_ERROR: f64 = 0.05;

/// Each is the reason why that is not judged.
#[derive(Default)]
pub struct Unchecked {
    pub values: Option<String>,
    pub nan: Option<String>,
    pub infinities: Option<String>,
    pub reference: Option<String>,
}

impl Unchecked {
    pub fn read(ttnn: Table) -> Self {
        let Some(table) = ttnn.table("unchecked", keys::op::UNCHECKED) else {
            return Self::default();
        };
        let [values, nan, infinities, reference] = ["values", "nan", "infinities", "reference"]
            .map(|key| table.text(key).map(|it| one_line(it, table.diagnostics)));
        Self { values, nan, infinities, reference }
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        [&self.values, &self.nan, &self.infinities, &self.reference].into_iter().flatten()
    }
}

pub fn precision(ttnn: Table) -> Vec<Precision> {
    let entries = ttnn.get("precision").map_or(&[][..], Node::one_or_many);
    entries.iter().filter_map(|node| entry(node, ttnn)).collect()
}

fn entry(node: &Node, Table { diagnostics, .. }: Table) -> Option<Precision> {
    let error = |node: &Node| match node.float(diagnostics)? {
        error if error > 0.0 && error <= MAX_ERROR => Some(error),
        _ => diagnostics
            .fail(node.span, format!("expected an error above 0, and at most {MAX_ERROR}")),
    };
    if !matches!(node.data, Data::Table(_)) {
        return error(node).map(|relative| Precision { relative, ..Precision::default() });
    }
    let table = node.table(keys::op::PRECISION, diagnostics)?;
    let [relative, absolute] =
        ["relative", "absolute"].map(|key| table.get(key).and_then(error).unwrap_or(0.0));
    Some(Precision {
        dtype: table.get("dtype").and_then(|it| it.dtype(diagnostics)),
        relative,
        absolute,
    })
}
