//! An op's verifier and formula, its lowering, and its entry in the catalogue.

use super::names::{field_ident, ident, number, struct_type, value_type};
use super::printer::{Printed, Printer};
use backend::verdict::Precision;
use formula::{Expr, Kind, Routine};
use model::{Body, Fact, Field, Implementation, Model, Op, Signature, Spec};
use proc_macro2::Literal;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// A method that gives the op's outputs, unless `body` is none.
fn outputs_method(model: &Model, op: &Op, method: &str, body: &Body) -> Option<TokenStream> {
    let (method, module) = (ident(method), ident(&op.spec));
    let Printed { body, g } = match body {
        Body::None(_) => return None,
        Body::Custom => Printed { body: quote!(custom::#module::#method(self, g)), g: ident("g") },
        Body::Formula(routine) => Printer::function(model, &op.signature, |printer| {
            let (steps, outputs) = (printer.steps(&routine.steps), printer.outputs(&routine.value));
            quote!(#steps #outputs)
        }),
    };
    Some(quote!(fn #method(&self, #g: &'g Graph) -> Result<Vec<Traced<'g>>> { #body }))
}

fn rules(model: &Model, op: &Op, routine: &Routine<()>) -> Option<Printed> {
    (!routine.steps.is_empty())
        .then(|| Printer::function(model, &op.signature, |it| it.steps(&routine.steps)))
}

fn output_count(model: &Model, op: &Op, routine: &Routine<Expr>) -> TokenStream {
    let Printed { body, g } = Printer::function(model, &op.signature, |printer| {
        let (steps, count) = (printer.steps(&routine.steps), printer.owned(&routine.value));
        quote!(#steps Ok(Some(#count)))
    });
    quote!(fn output_count(&self, #g: &'g Graph) -> Result<Option<usize>> { #body })
}

fn result_quantization(signature: &Signature) -> Option<TokenStream> {
    let arms = signature.facts.iter().filter_map(|&field| {
        let Field::Fact(index, Fact::Quantization) = field else { return None };
        let (index, name) = (number(index), field_ident(&signature.field_name(field)));
        Some(quote!(#index => self.#name.clone(),))
    });
    let arms: Vec<_> = arms.collect();
    (!arms.is_empty()).then(|| {
        quote!(fn result_quantization(&self, index: usize) -> Option<Arc<Quantization>> {
            match index { #(#arms)* _ => None }
        })
    })
}

pub fn semantics(model: &Model, op: &Op) -> TokenStream {
    let verify = rules(model, op, &op.verify)
        .map(|Printed { body, g }| quote!(fn verify(&self, #g: &'g Graph) -> Result<()> { #body Ok(()) }));
    let verify_results = rules(model, op, &op.verify_results).map(|Printed { body, g }| {
        quote!(fn verify_results(&self, #g: &'g Graph, declared: &[Arc<TensorType>]) -> Result<()> { #body Ok(()) })
    });
    let count = op.output_count.as_ref().map(|routine| output_count(model, op, routine));
    let formula = outputs_method(model, op, "formula", &op.formula);
    let ty = struct_type(&op.signature, quote!(Traced<'g>));
    let quantization = result_quantization(&op.signature);
    quote!(impl<'g> Semantics<'g> for #ty { #verify #verify_results #quantization #count #formula })
}

pub fn support(missing: Option<&String>, present: TokenStream) -> TokenStream {
    missing.map_or(quote!(Ok(#present)), |reason| quote!(Err(#reason)))
}

/// The `def` of the op's entry.
pub fn definition(op: &Op) -> TokenStream {
    let ty = struct_type(&op.signature, quote!(_));
    let (values, reads_result_dtype) =
        (support(op.formula.missing(), quote!(())), op.reads_result_dtype);
    let in_place = op.signature.in_place().into_iter().map(number);
    let attributes = op.signature.attrs.iter().map(|attr| &attr.name);
    let precision = op.precision.iter().map(|Precision { dtype, relative, absolute }| {
        let dtype = dtype.map(super::names::dtype).map_or(quote!(None), |it| quote!(Some(#it)));
        let [relative, absolute] = [relative, absolute].map(|it| Literal::f64_unsuffixed(*it));
        quote!(Precision { dtype: #dtype, relative: #relative, absolute: #absolute })
    });
    quote!(OpDef {
        name: NAME,
        attributes: &[#(#attributes),*],
        trace: &|g, state| backend::trace::<#ty>(g, state),
        values: #values,
        in_place: &[#(#in_place),*],
        reads_result_dtype: #reads_result_dtype,
        precision: &[#(#precision),*],
    })
}

/// The lowering of a TTIR op, and its entry in the catalogue.
pub fn ttir_items(model: &Model, spec: &Spec, op: &Op) -> Vec<TokenStream> {
    let method = match &spec.lowering {
        Some(body) => outputs_method(model, op, "lower", body),
        None => Some(quote! {
            /// No device op applies, so the formula is lowered primitive by primitive.
            fn lower(&self, g: &'g Graph) -> Result<Vec<Traced<'g>>> { self.formula(g) }
        }),
    };
    let (traced, inferred) =
        (struct_type(&op.signature, quote!(Traced<'g>)), struct_type(&op.signature, quote!(_)));
    let missing = spec.lowering.as_ref().and_then(Body::missing);
    let (def, lower) = (
        definition(op),
        support(missing, quote!(&|g, state| backend::lower::<#inferred>(g, state))),
    );
    let cpu = super::cpu::function(model, spec, op);
    let lowering = method.map(|method| quote!(impl<'g> Lower<'g> for #traced { #method }));
    lowering
        .into_iter()
        .chain([quote!(pub(crate) static ENTRY: TtirOp = TtirOp { def: #def, lower: #lower, cpu: #cpu };)])
        .collect()
}

pub fn implementation_ident(implementation: &Implementation) -> Ident {
    format_ident!("implement_{}", implementation.primitive)
}

pub fn implementation(
    model: &Model,
    signature: &Signature,
    implementation: &Implementation,
) -> TokenStream {
    let Printed { body, g } = Printer::function(model, signature, |printer| {
        let lets =
            implementation.parameters.iter().enumerate().filter_map(|(index, (pattern, ty))| {
                let (name, ty, index) = (printer.pattern(pattern), value_type(ty), number(index));
                printer.is_used(pattern).then(|| quote!(let #name: #ty = arguments.entry(#index)?;))
            });
        let lets: Vec<_> = lets.collect();
        let value = printer.body(&implementation.body, &Printer::result);
        quote!(#(#lets)* #value)
    });
    let mut reads_arguments = false;
    implementation.body.walk(&mut |it| reads_arguments |= matches!(it.kind, Kind::Local(_)));
    let arguments = ident(if reads_arguments { "arguments" } else { "_arguments" });
    let (name, note) = (
        implementation_ident(implementation),
        format!(" Lowers the primitive `{}`.", implementation.primitive),
    );
    quote! {
        #[doc = #note]
        pub(crate) fn #name<'g>(#g: &'g Graph, #arguments: &Dynamic<'g>) -> Result<Traced<'g>> { #body }
    }
}
