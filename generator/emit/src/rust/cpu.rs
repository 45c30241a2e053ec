//! What the catalogue says of an op's function in `ttir_cpu.py`.

use super::names::ident;
use super::semantics::support;
use crate::{layers, python};
use model::{Form, Model, Op, Spec};
use proc_macro2::TokenStream;
use quote::quote;

pub fn function(model: &Model, spec: &Spec, op: &Op) -> TokenStream {
    let (signature, name) = (&op.signature, python::function_name(op));
    let operands = signature.operands.iter().map(|operand| {
        let (name, arity) = (&operand.name, ident(&format!("{:?}", operand.arity)));
        quote!((#name, Arity::#arity))
    });
    let attributes = signature.attrs.iter().filter_map(|attr| {
        let form = match &attr.ty.form {
            Form::Opaque => return None,
            Form::Elements => quote!(Tensor),
            Form::Shape(mnemonic) => quote!(Shape(#mnemonic)),
            Form::Record(mnemonic, fields) => quote!(Record(#mnemonic, &[#(#fields),*])),
            Form::Enum(definition) => {
                let (mnemonic, cases) = (&definition.mnemonic, &definition.cases);
                quote!(Enum(#mnemonic, &[#((#cases, #cases)),*]))
            }
            _ => quote!(Plain),
        };
        let (name, keyword) = (&attr.name, python::identifier(&attr.name));
        Some(quote!((#name, #keyword, CpuForm::#form)))
    });
    let results = signature.results.iter().map(|result| &result.name);
    let (shapes, encodings) = python::types_read(model, op);
    let function = quote!(CpuFunction {
        name: #name,
        operands: &[#(#operands),*],
        groups: &|state| state.operand_groups(OPERANDS).map(Vec::from),
        attributes: &[#(#attributes),*],
        results: &[#(#results),*],
        reads_result_shapes: #shapes,
        reads_encodings: #encodings,
    });
    support(layers::not_in_python(model, spec).map(str::to_owned).as_ref(), function)
}
