//! The files that list every op: the crate's root, and one module for each dialect.

use super::names::{ident, number, struct_ident};
use super::semantics::implementation_ident;
use super::source::Source;
use crate::lock::{self, Lock};
use model::{Body, Dialect, Model, Role};
use quote::quote;

pub const ORIGIN: &str = "specs/";

/// What clippy would ask of the spec's author, and not of the generator.
const WORDING_LINTS: &str = "approx_constant cloned_ref_to_slice_refs eq_op erasing_op identity_op \
    manual_range_contains neg_cmp_op_on_partial_ord nonminimal_bool redundant_closure too_many_arguments useless_vec";

pub fn dialect(model: &Model, dialect: Dialect) -> Source {
    let ops = model.ops.values().filter(|op| op.signature.dialect == dialect);
    let names: Vec<_> = ops.map(|op| &op.signature.name).collect();
    let modules: Vec<_> = names.iter().map(|name| ident(name)).collect();
    let structs = names.iter().map(|name| struct_ident(name));
    let entry = ident(if dialect == Dialect::Ttir { "TtirOp" } else { "TtnnOp" });
    let title = format!("The {} dialect.", dialect.to_string().to_uppercase());
    Source::new(ORIGIN, &title).with([
        quote!(#(pub(crate) mod #modules;)*),
        quote!(#(pub use self::#modules::#structs;)*),
        quote!(pub(crate) static ENTRIES: &[&backend::#entry] = &[#(&self::#modules::ENTRY),*];),
    ])
}

pub fn root(model: &Model) -> Source {
    let implementations = model.specs.iter().flat_map(|spec| {
        let signature = &model.ops[&spec.op].signature;
        let (dialect, module) = (ident(&signature.dialect.to_string()), ident(&signature.name));
        spec.implementations.iter().map(move |implementation| {
            let (primitive, function) =
                (&implementation.primitive, implementation_ident(implementation));
            quote!(Implementation { primitive: #primitive, apply: &#dialect::#module::#function })
        })
    });
    let [composites, stablehlo] = [Role::Composite, Role::StableHlo].map(|role| {
        model
            .forms(role)
            .into_iter()
            .map(|(spec, it)| super::composite::entry(it, &ident(&spec.name)))
    });
    let fusions = model.specs.iter().filter(|spec| spec.fuses).map(|spec| {
        let (op, cases) = (&spec.op, format!("../tests/lit/{}.mlir", spec.name));
        let always = spec.always_fuses();
        let spellings = spec.forms(Role::Spelling).map(|it| super::composite::entry(it, &ident(&spec.name)));
        quote!(Fusion { op: #op, cases: include_str!(#cases), always: #always, spellings: &[#(#spellings),*] })
    });
    let custom = custom(model).map(|_| {
        quote!(
            mod custom;
        )
    });
    let python = format!("../{}", crate::python::PATH);
    let source = Source::new(ORIGIN, "Every layer of every op.").with_attributes(lints());
    let own = custom.iter().map(|_| quote!(custom));
    source.with([
        quote!(mod builder; #custom pub mod dialects; mod locked; pub mod ttir; pub mod ttnn; pub mod types;),
        quote!(mod prelude { pub(crate) use crate::{#(#own,)* ttir, ttnn, types}; pub(crate) use backend::prelude::*; }),
        quote!(use backend::{Catalogue, Fusion, Implementation, Legalization}; pub use builder::BuildOps; use dialect::Registry; use std::sync::LazyLock;),
        quote! {
            pub static CATALOGUE: Catalogue = Catalogue {
                ttir: ttir::ENTRIES,
                ttnn: ttnn::ENTRIES,
                locked: locked::OPS,
                tiles: kernels::OPS,
                implementations: IMPLEMENTATIONS,
                composites: COMPOSITES,
                stablehlo: STABLEHLO,
                fusions: FUSIONS,
                registry: &|| &REGISTRY,
                device_dtype: &types::device_dtype,
                device_dtypes: types::DEVICE_DTYPES,
                ttir_cpu: include_str!(#python),
                index: backend::Index::unfilled(),
            };
        },
        quote!(static IMPLEMENTATIONS: &[Implementation] = &[#(#implementations),*];),
        quote!(static COMPOSITES: &[Legalization] = &[#(#composites),*];),
        quote!(static STABLEHLO: &[Legalization] = &[#(#stablehlo),*];),
        quote!(static FUSIONS: &[Fusion] = &[#(#fusions),*];),
        quote!(static REGISTRY: LazyLock<Registry> = LazyLock::new(dialects::registry);),
    ])
}

/// The module that brings in the hand-written layers, if there are any.
pub fn custom(model: &Model) -> Option<Source> {
    let is_custom = |body: Option<&Body>| matches!(body, Some(Body::Custom));
    let specs = model.specs.iter();
    let specs = specs.filter(|it| {
        is_custom(it.lowering.as_ref()) || is_custom(Some(&model.ops[&it.op].formula))
    });
    let modules = specs.map(|spec| {
        let (path, module) = (format!("../../custom/{}.rs", spec.name), ident(&spec.name));
        quote!(#[path = #path] pub mod #module;)
    });
    let modules: Vec<_> = modules.collect();
    (!modules.is_empty()).then(|| {
        Source::new(ORIGIN, "The layers that specs declare to be hand-written.").with(modules)
    })
}

pub fn locked(lock: &Lock) -> Source {
    let ops = lock.ops.iter().map(|(name, op)| {
        let (name, tag, slots) = (format!("ttnn.{name}"), number(op.tag), &op.slots);
        quote!(LockedOp { name: #name, tag: #tag, slots: &[#(#slots),*] })
    });
    Source::with_prelude(lock::PATH, "What the tags and slots mean in a flatbuffer of format 1.")
        .with([quote!(pub(crate) static OPS: &[LockedOp] = &[#(#ops),*];)])
}

pub fn tests() -> Source {
    Source::new(ORIGIN, "A test `op::layer` for each layer of each op.").with([quote! {
        fn main() -> std::io::Result<std::process::ExitCode> {
            backend::testing::harness(&generated::CATALOGUE, env!("CARGO_MANIFEST_DIR"))
        }
    }])
}

pub fn lints() -> proc_macro2::TokenStream {
    let lints = WORDING_LINTS.split_whitespace().map(ident);
    quote! {
        #![allow(unreachable_code, unreachable_patterns, irrefutable_let_patterns)]
        #![allow(#(clippy::#lints),*, reason = "a formula is worded as its spec has it")]
    }
}
