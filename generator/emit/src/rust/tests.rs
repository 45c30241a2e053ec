//! One test for each layer of each op.

use super::catalogue::ORIGIN;
use super::kernels::bounds;
use super::names::ident;
use super::source::Source;
use crate::layers::{self, COMPOSITES, MAX_ULP};
use model::{Model, Spec, Verdict};
use quote::quote;

pub fn root(model: &Model) -> Source {
    let modules = model.specs.iter().map(|spec| ident(&spec.name));
    Source::new(ORIGIN, "Each op's cases, through each layer.").with([quote!(#(mod #modules;)*)])
}

pub fn suite(model: &Model, spec: &Spec) -> Source {
    let reasons = spec.runs.iter().filter_map(|run| match &run.verdict {
        Verdict::Rejected(reason) => Some(reason),
        Verdict::Accepted(_) => None,
    });
    let (op, reasons): (_, Vec<_>) = (&spec.op, reasons.collect());
    let (cases, invalid) =
        (format!("../lit/{}.mlir", spec.name), format!("../lit/{}.invalid.mlir", spec.name));
    let rejected = if reasons.is_empty() { quote!("") } else { quote!(include_str!(#invalid)) };
    let suite = quote! {
        const SUITE: Suite = Suite {
            catalogue: &generated::CATALOGUE,
            op: #op,
            cases: include_str!(#cases),
            rejected: #rejected,
            reasons: &[#(#reasons),*],
        };
    };
    let layers = layers::tested(model, spec);
    let tests = layers.map(|layer| {
        let test = ident(layer.test);
        let path = format!("../composites/{}.mlir", spec.name);
        let text = (layer.test == COMPOSITES.test).then(|| quote!(include_str!(#path)));
        let bounds = (layer.test == MAX_ULP.test).then(|| bounds(&model.tiles[&spec.name]));
        quote!(#[test] fn #test() -> Outcome { SUITE.#test(#text #bounds) })
    });
    Source::new(&spec.path, &format!("The cases of `{op}`, through each layer."))
        .with([suite])
        .with(tests)
}
