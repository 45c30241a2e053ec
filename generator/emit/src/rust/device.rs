//! What a TTNN op has beyond its meaning: workarounds and its library call.

use super::names::{ident, number, struct_type};
use super::printer::{Printed, Printer};
use super::semantics::missing;
use super::types;
use formula::{Kind, Ty};
use model::{Demand, Device, Library, LibraryArg, Model, Op, Target, Workaround};
use proc_macro2::TokenStream;
use quote::quote;

pub fn implementation(model: &Model, op: &Op, device: &Device) -> TokenStream {
    let signature = &op.signature;
    let workarounds = (!device.workarounds.value.is_empty()).then(|| {
        let Printed { body, g } = Printer::function(model, signature, |printer| {
            let (steps, list) = (
                printer.steps(&device.workarounds.steps),
                workarounds(printer, &device.workarounds.value),
            );
            quote!(#steps #list)
        });
        quote!(fn workarounds(&self, #g: &'g Graph) -> Result<Vec<Workaround>> { #body })
    });
    let Printed { body, g } = Printer::function(model, signature, |printer| {
        let (steps, call) =
            (printer.steps(&device.library.steps), library_call(printer, &device.library.value));
        quote!(#steps let call = #call; Ok(call))
    });
    let (ty, op_model) =
        (struct_type(signature, quote!(Traced<'g>)), missing("OP_MODEL", device.no_model.as_ref()));
    let takes_device = device.library.value.takes_device().then(|| {
        quote!(
            const TAKES_DEVICE: bool = true;
        )
    });
    quote! {
        impl<'g> DeviceOp<'g> for #ty {
            #takes_device #op_model #workarounds
            fn library_call(&self, #g: &'g Graph) -> Result<LibraryCall<'g>> { #body }
        }
    }
}

fn workarounds(printer: &mut Printer, workarounds: &[Workaround]) -> TokenStream {
    let mut each: Vec<_> = workarounds.iter().map(|it| workaround(printer, it)).collect();
    let mut allowed = 0;
    let is_fixed = |(it, (before, _)): &(&Workaround, &(TokenStream, _))| {
        allowed += usize::from(!before.is_empty());
        it.when.is_none() && allowed < 2
    };
    let fixed = workarounds.iter().zip(&each).take_while(is_fixed).count();
    let (before, built): (Vec<_>, Vec<_>) = each.drain(..fixed).unzip();
    let mutable = (!each.is_empty()).then(|| quote!(mut));
    let pushes = workarounds[fixed..].iter().zip(each).map(|(workaround, (before, built))| {
        let push = quote!(#before needed.push(#built););
        let when = workaround.when.as_ref().map(|when| printer.owned(when));
        when.map_or(push.clone(), |when| quote!(if #when { #push }))
    });
    quote!(#(#before)* let #mutable needed = vec![#(#built),*]; #(#pushes)* Ok(needed))
}

/// The statements that it needs first, and the workaround.
fn workaround(printer: &mut Printer, workaround: &Workaround) -> (TokenStream, TokenStream) {
    let mut before = quote!();
    let target = match &workaround.target {
        Target::Fault(effect) => quote!(fault(#effect)),
        Target::EachResult => quote!(each_result()),
        Target::Result(index) => {
            let index = number(*index);
            quote!(result(#index))
        }
        Target::Operand(operand) => {
            let tensors = printer.owned(operand);
            if operand.ty == Ty::Tensor {
                quote!(operand([#tensors]))
            } else {
                quote!(operand(#tensors))
            }
        }
    };
    let demands = workaround.demands.iter().map(|demand| match demand {
        Demand::Tile => quote!(.tile()),
        Demand::RowMajor => quote!(.row_major()),
        Demand::Anywhere => quote!(.anywhere()),
        Demand::DTypes(dtypes)
            if matches!(dtypes.kind, Kind::If(_) | Kind::Match(..) | Kind::Block(..)) =>
        {
            let dtypes = printer.owned(dtypes);
            before = quote!(let allowed = #dtypes;);
            quote!(.dtypes(&allowed))
        }
        Demand::DTypes(dtypes) => {
            let dtypes = printer.borrowed(dtypes);
            quote!(.dtypes(#dtypes))
        }
        Demand::Memory(memory) => {
            let memory = ident(memory);
            quote!(.memory(Memory::#memory))
        }
        Demand::HeightSharded(cores) => {
            let cores = printer.owned(cores);
            quote!(.height_sharded(#cores)?)
        }
    });
    let built = quote!(Workaround::#target #(#demands)*);
    (before, built)
}

fn library_call(printer: &mut Printer, library: &Library) -> TokenStream {
    let Library { python, cpp, header, returns, params, .. } = library;
    let returns = (*returns != "Tensor").then(|| ident(returns)).into_iter();
    let params = params.iter().map(|param| {
        let (name, method) =
            (&param.name, ident(if param.is_keyword { "keyword" } else { "positional" }));
        let only = param.only.iter().map(|language| ident(&format!("{language:?}")));
        let arg = match &param.arg {
            LibraryArg::Value(value, cpp) => {
                let (value, cpp) = (printer.dynamic(value), types::cpp_reference(cpp));
                quote!(Arg::of(#value, &#cpp))
            }
            LibraryArg::Constant(value) => printer.owned(value),
            LibraryArg::Struct(value, ty) => {
                let (value, ty) = (printer.owned(value), types::structure_ident(ty));
                quote!(Arg::structure(#value, &types::#ty))
            }
            LibraryArg::Absent => quote!(Arg::Absent),
            LibraryArg::ResultMemoryConfig => quote!(Arg::ResultMemoryConfig),
            LibraryArg::ResultDType => quote!(Arg::ResultDType),
            LibraryArg::ResultLayout => quote!(Arg::ResultLayout),
            LibraryArg::Device { by_reference } => {
                quote!(Arg::Device { by_reference: #by_reference })
            }
        };
        quote!(.#method(#name, #arg) #(.only(Language::#only))*)
    });
    quote!(LibraryCall::new(#python, #cpp).header(#header) #(.returns(Returns::#returns))* #(#params)*)
}
