//! `types.rs`: the type table as Rust.

use super::dialect::enumeration;
use super::names::{self, ident, number};
use dialect::{Member, MemberForm, Structure};
use formula::Enum;
use heck::ToShoutySnakeCase;
use model::{CppType, LibraryArg, Model};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeMap;

pub fn structure_ident(ty: &Structure) -> Ident {
    format_ident!("{}", ty.mnemonic.to_shouty_snake_case())
}

fn structure(ty: &Structure) -> TokenStream {
    let (name, value) = (structure_ident(ty), structure_value(ty));
    quote!(pub const #name: Structure = #value;)
}

fn structure_value(ty: &Structure) -> TokenStream {
    let Structure { mnemonic, python, cpp, members, alternatives, variant } = ty;
    let listed = |cases: &[[&str; 3]]| {
        let cases = cases.iter().map(|names| quote!([#(#names),*]));
        quote!(&[#(#cases),*])
    };
    let members = members.iter().map(|Member { name, in_library, form }| {
        let (variant, held) = match form {
            MemberForm::Bool => (quote!(Bool), None),
            MemberForm::Integer => (quote!(Integer), None),
            MemberForm::Cores => (quote!(Cores), None),
            MemberForm::Enum(cases) => (quote!(Enum), Some(listed(cases))),
            MemberForm::Activation(cases) => (quote!(Activation), Some(listed(cases))),
            MemberForm::List(class) => (quote!(List), Some(quote!([#(#class),*]))),
        };
        let held = held.map(|it| quote!((#it)));
        quote!(Member { name: #name, in_library: #in_library, form: MemberForm::#variant #held })
    });
    let alternatives = alternatives.iter().map(structure_value);
    quote! {
        Structure { mnemonic: #mnemonic, python: #python, cpp: #cpp, members: &[#(#members),*], alternatives: &[#(#alternatives),*], variant: #variant }
    }
}

/// The name of the constant for a type that is too long to spell at each use.
fn cpp_constant(ty: &CppType) -> Option<Ident> {
    let (CppType::Int { name, .. } | CppType::List { name, .. }) = ty else { return None };
    let words =
        name.replace("{}", "element").replace(|char: char| !char.is_ascii_alphanumeric(), " ");
    Some(format_ident!("CPP_{}", words.to_shouty_snake_case()))
}

pub fn cpp_reference(ty: &CppType) -> TokenStream {
    cpp_constant(ty).map_or_else(|| cpp_value(ty), |name| quote!(types::#name))
}

fn cpp_value(ty: &CppType) -> TokenStream {
    match ty {
        CppType::Plain => quote!(CppType::Plain),
        CppType::Float => quote!(CppType::Float),
        CppType::Double => quote!(CppType::Double),
        CppType::Int { name, dtype } => {
            let dtype = names::dtype(*dtype);
            quote!(CppType::Int { name: #name, dtype: #dtype })
        }
        CppType::List { name, element, length, wrapped, templates } => {
            let templates = templates
                .as_ref()
                .map_or(quote!(None), |[python, cpp]| quote!(Some([#python, #cpp])));
            let element = cpp_value(element);
            let length = length.map(number).map_or(quote!(None), |length| quote!(Some(#length)));
            quote!(CppType::List { name: #name, element: &#element, length: #length, wrapped: #wrapped, templates: #templates })
        }
    }
}

pub fn items(model: &Model) -> Vec<TokenStream> {
    let types = &model.types;
    let mut items: Vec<_> = types.enums().flat_map(|definition| enum_items(definition)).collect();
    items.extend(types.attributes.values().filter_map(|ty| ty.structure().map(structure)));
    items.extend(types.constants.iter().map(|(name, (python, cpp))| {
        let name = ident(name);
        quote!(pub const #name: Arg = Arg::Constant { python: #python, cpp: #cpp };)
    }));
    let params = model.devices.values().flat_map(|device| &device.library.value.params);
    let used = params.filter_map(|param| match &param.arg {
        LibraryArg::Value(_, ty) => Some((cpp_constant(ty)?, cpp_value(ty))),
        _ => None,
    });
    let used: BTreeMap<_, _> = used.collect();
    items
        .extend(used.iter().map(|(name, value)| quote!(pub(crate) const #name: CppType = #value;)));
    items.extend(device_dtypes(model));
    items
}

fn enum_items(Enum { name: text, mnemonic, cases }: &Enum) -> Vec<TokenStream> {
    let (name, kind) =
        (ident(text), quote!(dialect::AttrKind::case(#text, #mnemonic, Self::CASES)));
    let for_formulas = [
        quote! {
            impl Lenient for #name {
                fn read(attribute: &Attribute) -> Option<Self> { backend::lenient_case(attribute, &Self::kind()) }
            }
        },
        quote! {
            impl From<#name> for Dynamic<'_> {
                fn from(case: #name) -> Self { Self::Text(case.to_string()) }
            }
        },
    ];
    enumeration(&name, &format!("`#{mnemonic}`"), cases, kind)
        .into_iter()
        .chain(for_formulas)
        .collect()
}

fn device_dtypes(model: &Model) -> [TokenStream; 2] {
    let types = &model.types;
    let arms = types.device_dtypes.iter().map(|&(own, _)| {
        let stood_for = types
            .stand_ins
            .iter()
            .filter(|(_, to)| *to == own)
            .map(|(from, _)| names::dtype(*from));
        let own = names::dtype(own);
        quote!(#own #(| #stood_for)* => #own)
    });
    let spellings = types.device_dtypes.iter().map(|(dtype, spelling)| {
        let (dtype, python, cpp, element) =
            (names::dtype(*dtype), &spelling.python, &spelling.cpp, &spelling.element);
        quote!(DeviceDType { dtype: #dtype, python: #python, cpp: #cpp, cpp_element: #element })
    });
    [
        quote! {
            /// The dtype that stands for `dtype` on the device.
            pub fn device_dtype(dtype: DType) -> DType { match dtype { #(#arms,)* } }
        },
        quote!(pub(crate) static DEVICE_DTYPES: &[DeviceDType] = &[#(#spellings),*];),
    ]
}
