//! The primitives as `implements` sees them, in the order of `sim::Node::arguments`.

use super::Ty;
use sim::{Binary, Combine, Unary};

const STRUCTURAL: &[&str] = &[
    "full",
    "constant",
    "iota",
    "random",
    "select",
    "cast",
    "bitcast",
    "reshape",
    "permute",
    "expand",
    "flip",
    "slice",
    "windows",
    "pad",
    "concat",
    "take",
    "argsort",
    "contract",
    "collective",
    "mesh_position",
];

pub fn primitive_names() -> Vec<String> {
    let combining = Combine::ALL.iter().flat_map(|&combine| {
        let stems =
            if combine == Combine::Replace { &["put"][..] } else { &["put", "reduce", "scan"] };
        stems.iter().map(move |stem| format!("{stem}_{}", combine.name()))
    });
    let elementwise =
        Unary::ALL.iter().map(|op| op.name()).chain(Binary::ALL.iter().map(|op| op.name()));
    elementwise.chain(STRUCTURAL.iter().copied()).map(str::to_owned).chain(combining).collect()
}

/// The arguments of one of [`primitive_names`].
pub fn primitive_parameters(primitive: &str) -> Vec<(&'static str, Ty)> {
    let names: &[&str] = match primitive.split('_').next().unwrap_or(primitive) {
        _ if Unary::ALL.iter().any(|op| op.name() == primitive) => &["x"],
        "full" => &["shape", "value", "dtype"],
        "constant" => return vec![("value", Ty::Elements)],
        "iota" => &["shape", "axis"],
        "random" => &["shape", "seed"],
        "select" => &["condition", "a", "b"],
        "cast" | "bitcast" => &["x", "dtype"],
        "reshape" | "expand" => &["x", "shape"],
        "permute" => &["x", "order"],
        "flip" | "reduce" => &["x", "axes"],
        "slice" => &["x", "axis", "start", "end", "step"],
        "windows" => &["x", "axis", "size", "stride", "dilation"],
        "pad" => &["x", "axis", "low", "high", "value"],
        "concat" => &["parts", "axis"],
        "take" => &["x", "index", "axis"],
        "put" => &["x", "index", "source", "axis"],
        "argsort" => &["x", "axis", "descending"],
        "scan" => &["x", "axis"],
        "contract" => &["a", "b", "batch_a", "contracted_a", "batch_b", "contracted_b"],
        "collective" => &["x", "mesh_axis"],
        "mesh" => &["mesh_axis"],
        _ => &["a", "b"],
    };
    names.iter().map(|&name| (name, parameter_type(name))).collect()
}

fn parameter_type(name: &str) -> Ty {
    match name {
        "x" | "a" | "b" | "condition" | "index" | "source" => Ty::Tensor,
        "parts" => Ty::Tensor.list(),
        "value" => Ty::Number,
        "dtype" => Ty::DType,
        "descending" => Ty::Bool,
        "shape" | "order" | "axes" => Ty::ints(),
        "batch_a" | "contracted_a" | "batch_b" | "contracted_b" => Ty::ints(),
        _ => Ty::Int,
    }
}
