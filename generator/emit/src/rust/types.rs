//! `types.rs`: the type table as Rust.

use super::names::{self, camel_ident, ident, number};
use backend::emit::{Member, Structure};
use formula::Enum;
use heck::ToShoutySnakeCase;
use model::{AttrType, CppType, Form, LibraryArg, Model};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeMap;

pub fn record_ident(ty: &AttrType) -> Ident {
    format_ident!("{}_CODEC", ty.name.to_shouty_snake_case())
}

pub fn structure_ident(ty: &Structure) -> Ident {
    format_ident!("{}", ty.mnemonic.to_shouty_snake_case())
}

fn structure(ty: &Structure) -> TokenStream {
    let (name, Structure { mnemonic, python, cpp, members }) = (structure_ident(ty), ty);
    let members = members.iter().map(|(name, member)| match member {
        Member::Bool => quote!((#name, Member::Bool)),
        Member::Integer => quote!((#name, Member::Integer)),
        Member::Enum(cases) => {
            let cases = cases.iter().map(|names| quote!([#(#names),*]));
            quote!((#name, Member::Enum(&[#(#cases),*])))
        }
        Member::List(class) => quote!((#name, Member::List([#(#class),*]))),
    });
    quote! {
        pub const #name: Structure =
            Structure { mnemonic: #mnemonic, python: #python, cpp: #cpp, members: &[#(#members),*] };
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
    let mut items: Vec<_> = types.enums().flat_map(|definition| enumeration(definition)).collect();
    items.extend(types.attributes.values().filter_map(|ty| {
        let Form::Record(mnemonic, fields) = &ty.form else { return None };
        let name = record_ident(ty);
        Some(quote!(pub const #name: codec::Record = codec::Record(#mnemonic, &[#(#fields),*]);))
    }));
    items.extend(types.attributes.values().filter_map(|ty| ty.structure.map(structure)));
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

fn enumeration(Enum { name, mnemonic, cases }: &Enum) -> [TokenStream; 6] {
    let (name, variants): (_, Vec<_>) =
        (ident(name), cases.iter().map(|case| camel_ident(case)).collect());
    let (note, unknown) =
        (format!(" `#{mnemonic}`"), format!("`{{other}}` is not a case of #{mnemonic}"));
    [
        quote! {
            #[doc = #note]
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub enum #name { #(#variants),* }
        },
        quote! {
            impl #name {
                pub const CODEC: codec::Enum<'static, Self> = codec::Enum(#mnemonic, &[#((Self::#variants, #cases)),*]);
            }
        },
        quote! {
            impl fmt::Display for #name {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    f.write_str(Self::CODEC.1[*self as usize].1)
                }
            }
        },
        quote! {
            impl FromStr for #name {
                type Err = Error;
                fn from_str(name: &str) -> Result<Self> {
                    match name {
                        #(#cases => Ok(Self::#variants),)*
                        other => Err(Error::new(format!(#unknown))),
                    }
                }
            }
        },
        quote! {
            impl Lenient for #name {
                fn read(attribute: &Attribute) -> Option<Self> { backend::lenient_case(attribute, Self::CODEC) }
            }
        },
        quote! {
            impl From<#name> for Dynamic<'_> {
                fn from(case: #name) -> Self { Self::Text(case.to_string()) }
            }
        },
    ]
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
