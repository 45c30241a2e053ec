//! The `kernels` crate: each tile formula as a function of one element.

use super::catalogue::ORIGIN;
use super::names::ident;
use super::source::Source;
use crate::lanes;
use model::tile::{Kernel, Step, TilePath};
use model::{Model, Spec};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use sfpu::{Node, Source as Read};
use std::fmt::Debug;

pub fn root(model: &Model) -> Source {
    let modules: Vec<_> = model.tiles.keys().map(|name| ident(name)).collect();
    let kernels = model.tiles.iter().flat_map(|(name, path)| {
        let module = ident(name);
        statics(path).map(move |(name, _)| quote!(&ops::#module::#name))
    });
    let lints = quote!(#![allow(clippy::all, reason = "the arithmetic is as the specs write it")]);
    Source::new(ORIGIN, "Every tile kernel.").with_attributes(lints).with([
        quote!(
            use sfpu::{Kernel, TileOp};
        ),
        quote!(mod ops { #(pub mod #modules;)* }),
        quote!(pub static OPS: &[&TileOp] = &[#(&ops::#modules::OP),*];),
        quote! {
            /// With those that are only parts of composed ops.
            pub static KERNELS: &[&Kernel] = &[#(#kernels),*];
        },
    ])
}

fn statics(path: &TilePath) -> impl Iterator<Item = (Ident, &Kernel)> {
    let own = [("FLOAT", &path.float), ("INT", &path.int)].into_iter();
    let own = own.filter_map(|(name, kernel)| Some((format_ident!("{name}"), kernel.as_ref()?)));
    own.chain(path.parts.iter().enumerate().map(|(at, part)| (format_ident!("PART{at}"), part)))
}

pub fn module(model: &Model, spec: &Spec, path: &TilePath) -> Source {
    let optional = |value: Option<TokenStream>| value.map_or(quote!(None), |it| quote!(Some(#it)));
    let (ttir, d2m) = (&spec.op, format!("d2m.tile_{}", path.d2m.value));
    let fpu = optional(path.fpu.as_ref().map(|stem| quote!(#stem)));
    let before = path.before.as_ref().and_then(|it| model.spec(&it.value)).map(|it| &it.op);
    let before = optional(before.map(|op| quote!(#op)));
    let float = optional(path.float.as_ref().map(|_| quote!(&FLOAT)));
    let int = optional(path.int.as_ref().map(|_| quote!(&INT)));
    let at = |&position: &usize| Literal::usize_unsuffixed(position);
    let list = |inputs: &[usize]| {
        let inputs = inputs.iter().map(at);
        quote!(&[#(#inputs),*])
    };
    let steps = path.steps.iter().map(|step| match step {
        Step::Op(spec, inputs) => {
            let (ttir, inputs) = (model.spec(&spec.value).map(|it| &it.op), list(inputs));
            quote!(Step::Op(#ttir, #inputs))
        }
        Step::Part(index, inputs) => {
            let (index, inputs) = (at(index), list(inputs));
            quote!(Step::Part(#index, #inputs))
        }
        Step::Fill(number) => {
            let number = Literal::f32_unsuffixed(*number);
            quote!(Step::Fill(#number))
        }
    });
    let parts = path.parts.iter().enumerate().map(|(at, part)| {
        let (d2m, kernel) =
            (format!("d2m.tile_{}", part.api.tile.value), format_ident!("PART{at}"));
        quote!((#d2m, &#kernel))
    });
    let op = quote! {
        pub static OP: TileOp = TileOp { ttir: #ttir, d2m: #d2m, fpu: #fpu, before: #before, float: #float, int: #int, parts: &[#(#parts),*], steps: &[#(#steps),*] };
    };
    Source::new(&spec.path, &format!("The tile kernels of `{ttir}`."))
        .with([
            quote!(
                use sfpu::prelude::*;
            ),
            op,
        ])
        .with(statics(path).flat_map(|(name, kernel)| items(&name, kernel)))
}

fn variant(value: impl Debug) -> Ident {
    format_ident!("{}", format!("{value:?}"))
}

fn items(name: &Ident, kernel: &Kernel) -> [TokenStream; 3] {
    let Kernel { api, pattern, program, .. } = kernel;
    let formula = format_ident!("{}Formula", heck::AsUpperCamelCase(name.to_string()).to_string());
    let (symbol, init, header) = (&api.function.name.value, &api.init.name.value, &api.header);
    let (pattern, lane) = (variant(pattern), variant(api.lane));
    let (inputs, in_place) = (Literal::usize_unsuffixed(api.inputs.len()), api.inputs.len() == 1);
    let params = api.params.iter().map(|param| {
        let (name, lane) = (&param.name, variant(param.lane));
        let default = param.default.map_or(quote!(None), |bits| quote!(Some(#bits)));
        let share_of = param.share_of.as_ref().map_or(quote!(None), |it| quote!(Some(#it)));
        quote!(Param { name: #name, lane: Lane::#lane, share_of: #share_of, default: #default })
    });
    let (takes_format, init_takes_format) = (api.function.takes_format(), api.init.takes_format());
    let (exact, exact_init) = (api.function.exact_arguments(), api.init.exact_arguments());
    let (approx, dst32) = (program.reads(Read::Approx), program.reads(Read::Dst32));
    let is_element = |node: &Node| matches!(node, Node::Read(_, it) if !it.is_mode());
    let mode = if approx || dst32 { quote!(mode) } else { quote!(_) };
    let named = if kernel.is_of_chip { quote!(lanes) } else { quote!(element) };
    let element = if program.nodes.iter().any(is_element) { named } else { quote!(_) };
    let body = lanes::rust::body(kernel);
    let (wide, function) = (
        format_ident!("{name}_FORMULA"),
        format_ident!("{}_formula", name.to_string().to_lowercase()),
    );
    let run = match kernel.is_of_chip {
        true => quote!(|call, output| #wide.run(call, output)),
        false => quote!(sfpu::run::<#formula>),
    };
    let entry = quote! {
        pub static #name: Kernel = Kernel {
            symbol: #symbol,
            init: #init,
            header: #header,
            pattern: Pattern::#pattern,
            lane: Lane::#lane,
            inputs: #inputs,
            in_place: #in_place,
            params: &[#(#params),*],
            takes_format: #takes_format,
            init_takes_format: #init_takes_format,
            exact_arguments: #exact,
            exact_init_arguments: #exact_init,
            run: &#run,
        };
    };
    if kernel.is_of_chip {
        let needs_chip = |node: &Node| matches!(node, Node::Apply(it, _) if it.takes_chip());
        let needs_chip = program.reads(Read::Blackhole) || program.nodes.iter().any(needs_chip);
        let body = if needs_chip { quote!(let chip = mode.chip; #body) } else { body };
        return [
            entry,
            quote!(static #wide: WideFormula = WideFormula::new(#function);),
            quote!(fn #function(#mode: Mode, #element: &Lanes) -> Wide<f32> { #body }),
        ];
    }
    let implementation = quote! {
        impl Formula for #formula {
            const PATTERN: Pattern = Pattern::#pattern;
            const READS_APPROX: bool = #approx;
            const READS_DST32: bool = #dst32;

            #[inline(always)]
            fn element(#mode: Mode, #element: Element) -> u32 {
                #body
            }
        }
    };
    [entry, quote!(struct #formula;), implementation]
}
