//! An op's verifier, its formula and its lowering.

use super::locals::with_locals;
use super::names::{field_ident, ident, number, struct_type, value_type};
use super::printer::{Printed, Printer};
use super::shared::{Method, share};
use crate::{layers, python};
use backend::verdict::Precision;
use formula::{Expr, Kind, Routine, Step};
use model::{Body, Dialect, Fact, Field, Implementation, Model, Op, Signature, Spec};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

/// The names of what an op's formula gives.
fn output_names(signature: &Signature) -> Vec<String> {
    let changed =
        signature.operands.iter().filter(|it| it.in_place).map(|it| format!("new_{}", it.name));
    signature.results.iter().map(|it| it.name.clone()).chain(changed).collect()
}

/// The body of a function, in which `last` prints the routine's value.
pub fn printed(
    model: &Model,
    signature: &Signature,
    routine: Routine<Expr>,
    last: impl Fn(&mut Printer, &Expr) -> TokenStream,
) -> Printed {
    let routine = with_locals(model, routine, &output_names(signature));
    Printer::function(model, signature, |printer| {
        let (steps, value) = (printer.steps(&routine.steps), last(printer, &routine.value));
        quote!(#steps #value)
    })
}

fn rules(routine: &Routine<()>) -> Option<Routine<Expr>> {
    (!routine.steps.is_empty())
        .then(|| Routine { steps: routine.steps.clone(), value: Expr::unit() })
}

fn helper(model: &Model, signature: &Signature, method: Method) -> TokenStream {
    let Method { name, parameters, routine } = method;
    let (name, ty) = (ident(&name), value_type(&routine.value.ty));
    let Printed { body, g } =
        printed(model, signature, routine, |printer, value| printer.body(value, &Printer::result));
    let parameters = parameters.iter().map(|(binding, ty)| {
        let (name, ty) = (ident(&super::names::variable_name(&binding.name)), value_type(ty));
        quote!(#name: #ty)
    });
    let lifetime = signature.operands.is_empty().then(|| quote!(<'g>));
    quote!(fn #name #lifetime(&self, #g: &'g Graph #(, #parameters)*) -> Result<#ty> { #body })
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

/// A constant that gives the reason why a layer is missing, if it is.
pub fn missing(name: &str, reason: Option<&String>) -> Option<TokenStream> {
    let name = ident(name);
    reason.map(|reason| quote!(const #name: Support<()> = Err(#reason);))
}

fn precision(op: &Op) -> Option<TokenStream> {
    let entries = op.precision.iter().map(|Precision { dtype, relative, absolute }| {
        let dtype = dtype.map(super::names::dtype).map_or(quote!(None), |it| quote!(Some(#it)));
        let [relative, absolute] = [relative, absolute].map(|it| Literal::f64_unsuffixed(*it));
        quote!(Precision { dtype: #dtype, relative: #relative, absolute: #absolute })
    });
    (!op.precision.is_empty())
        .then(|| quote!(const PRECISION: &'static [Precision] = &[#(#entries),*];))
}

fn on_cpu(model: &Model, spec: &Spec, op: &Op) -> Option<TokenStream> {
    let function = match (layers::not_in_python(model, spec), python::types_read(model, op)) {
        (Some(reason), _) => quote!(Err(#reason)),
        (None, (false, false)) => return None,
        (None, (shapes, encodings)) => {
            quote!(Ok(CpuFunction { reads_result_shapes: #shapes, reads_encodings: #encodings }))
        }
    };
    Some(quote!(const CPU: Support<CpuFunction> = #function;))
}

/// The op's `Semantics`, its `Lower` if it is in TTIR, and the methods that they share.
pub fn items(model: &Model, spec: &Spec, op: &Op) -> Vec<TokenStream> {
    let (signature, is_ttir) = (&op.signature, op.signature.dialect == Dialect::Ttir);
    let lowering = spec.lowering.as_ref().filter(|_| is_ttir);
    let mut routines = [
        rules(&op.verify),
        op.output_count.clone(),
        op.formula.routine().cloned(),
        lowering.and_then(Body::routine).cloned(),
    ];
    let helpers = share(&mut Vec::from_iter(routines.iter_mut().flatten()));
    let [verify, count, formula, lower] = routines;
    let checks = |routine| printed(model, signature, routine, |_, _| quote!(Ok(())));
    let verify = verify
        .map(checks)
        .map(|Printed { body, g }| quote!(fn verify(&self, #g: &'g Graph) -> Result<()> { #body }));
    let verify_results = rules(&op.verify_results).map(checks).map(|Printed { body, g }| {
        quote!(fn verify_results(&self, #g: &'g Graph, declared: &[Arc<TensorType>]) -> Result<()> { #body })
    });
    let count = count.map(|routine| {
        let Printed { body, g } = printed(model, signature, routine, |printer, count| {
            let count = printer.owned(count);
            quote!(Ok(Some(#count)))
        });
        quote!(fn output_count(&self, #g: &'g Graph) -> Result<Option<usize>> { #body })
    });
    let outputs = |method: &str, body: Option<&Body>, routine: Option<Routine<Expr>>| {
        let (method, module) = (ident(method), ident(&op.spec));
        let Printed { body, g } = match body? {
            Body::Custom => {
                Printed { body: quote!(custom::#module::#method(self, g)), g: ident("g") }
            }
            _ => printed(model, signature, routine?, |printer, value| printer.outputs(value)),
        };
        Some(quote!(fn #method(&self, #g: &'g Graph) -> Result<Vec<Traced<'g>>> { #body }))
    };
    let (formula, lower) =
        (outputs("formula", Some(&op.formula), formula), outputs("lower", lowering, lower));
    let (ty, quantization) =
        (struct_type(signature, quote!(Traced<'g>)), result_quantization(signature));
    let (values, precision) = (missing("VALUES", op.formula.missing()), precision(op));
    let reads_dtype = op.reads_result_dtype.then(|| {
        quote!(
            const READS_RESULT_DTYPE: bool = true;
        )
    });
    let mut items = vec![quote! {
        impl<'g> Semantics<'g> for #ty {
            #values #reads_dtype #precision #verify #verify_results #quantization #count #formula
        }
    }];
    if is_ttir {
        let (lowers, cpu) =
            (missing("LOWERS", lowering.and_then(Body::missing)), on_cpu(model, spec, op));
        items.push(quote!(impl<'g> Lower<'g> for #ty { #lowers #cpu #lower }));
    }
    let helpers: Vec<_> =
        helpers.into_iter().map(|method| helper(model, signature, method)).collect();
    let lifetime = (!signature.operands.is_empty()).then(|| quote!(<'g>));
    items.extend((!helpers.is_empty()).then(|| quote!(impl #lifetime #ty { #(#helpers)* })));
    items
}

pub fn implementation_ident(implementation: &Implementation) -> Ident {
    format_ident!("implement_{}", implementation.primitive)
}

pub fn implementation(
    model: &Model,
    signature: &Signature,
    implementation: &Implementation,
) -> TokenStream {
    let parameters = implementation
        .parameters
        .iter()
        .map(|(pattern, _)| Step::Let(pattern.clone(), Expr::unit()));
    let routine = Routine { steps: parameters.collect(), value: implementation.body.clone() };
    let routine = with_locals(model, routine, &[]);
    let Printed { body, g } = Printer::function(model, signature, |printer| {
        let lets =
            implementation.parameters.iter().enumerate().filter_map(|(index, (pattern, ty))| {
                let (name, ty, index) = (printer.pattern(pattern), value_type(ty), number(index));
                printer.is_used(pattern).then(|| quote!(let #name: #ty = arguments.entry(#index)?;))
            });
        let lets: Vec<_> = lets.collect();
        let value = printer.body(&routine.value, &Printer::result);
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
