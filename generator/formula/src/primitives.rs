//! The primitives as `implements` sees them, in the order of `sim::Node::arguments`.

use super::{Builtin, Ty};
use sim::{Binary, Combine, Structural, Unary};
use std::sync::LazyLock;

/// A primitive that an op can implement.
pub struct Implementable {
    pub name: String,
    pub parameters: Vec<(&'static str, Ty)>,
    /// `None` for one that is elementwise.
    pub structural: Option<(Structural, Option<Combine>)>,
}

fn variants(builtin: &'static Builtin, kind: Structural) -> Vec<Implementable> {
    let (combines, mut parameters): (Vec<_>, Vec<_>) = builtin
        .parameters
        .iter()
        .map(|it| (it.name, it.ty.clone()))
        .partition(|(_, ty)| *ty == Ty::Combine);
    // A formula's number takes its dtype from its user, but an op must be told one.
    parameters.extend((kind == Structural::Full).then_some(("dtype", Ty::DType)));
    let ways = Combine::ALL.iter().filter(|&&it| kind == Structural::Put || it != Combine::Replace);
    let ways = if combines.is_empty() { vec![None] } else { ways.copied().map(Some).collect() };
    let variant = |way| Implementable {
        name: kind.key(way),
        parameters: parameters.clone(),
        structural: Some((kind, way)),
    };
    ways.into_iter().map(variant).collect()
}

static PRIMITIVES: LazyLock<Vec<Implementable>> = LazyLock::new(|| {
    let elementwise = |name: &str, operands: &[&'static str]| {
        let parameters = operands.iter().map(|&name| (name, Ty::Tensor)).collect();
        Implementable { name: name.to_owned(), parameters, structural: None }
    };
    let unary = Unary::ALL.iter().map(|op| elementwise(op.name(), &["x"]));
    let binary = Binary::ALL.iter().map(|op| elementwise(op.name(), &["a", "b"]));
    let structural = Builtin::all().iter().filter_map(|it| Some(variants(it, it.structural()?)));
    unary.chain(binary).chain(structural.flatten()).collect()
});

impl Implementable {
    pub fn named(name: &str) -> Option<&'static Self> {
        PRIMITIVES.iter().find(|it| it.name == name)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        PRIMITIVES.iter().map(|it| it.name.as_str())
    }
}
