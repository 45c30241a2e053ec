//! The parts of definitions, as the expressions that make them.

use crate::rust::names::{self, value_type};
use crate::rust::printer::float;
use crate::rust::types::structure_ident;
use dialect::{
    AttrDef, AttrKind, Constraint, Effect, Flow, OpDef, Plain, Port, RegionDef, SuccessorDef, Trait,
};
use ir::Arity;
use model::dialect::formula_type;
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

pub fn constraint(wanted: &Constraint) -> TokenStream {
    let each = |items: &[Constraint]| items.iter().map(constraint).collect::<Vec<_>>();
    match wanted {
        _ if *wanted == Constraint::any_tensor() => quote!(Constraint::any_tensor()),
        Constraint::Container(container, element) => {
            let (container, element) = (format_ident!("{container:?}"), constraint(element));
            quote!(Container::#container.of(#element))
        }
        Constraint::Exact(text) => quote!(Constraint::exact(#text)),
        Constraint::Symbol(name, params) => {
            let params = each(params);
            quote!(Constraint::symbol(#name, &[#(#params),*]))
        }
        Constraint::OneOf(choices) => {
            let choices = each(choices);
            quote!(Constraint::OneOf(vec![#(#choices),*]))
        }
        plain => {
            let case = format_ident!("{plain:?}");
            quote!(Constraint::#case)
        }
    }
}

pub fn kind(attr: &AttrDef) -> TokenStream {
    let (case, detail) = match &attr.kind {
        AttrKind::Number => return quote!(AttrKind::Number),
        AttrKind::Elements => return quote!(AttrKind::Elements),
        AttrKind::Other(Constraint::Any) => return quote!(AttrKind::ANY),
        AttrKind::OneOrMany(dtype) => (quote!(OneOrMany), names::dtype(*dtype)),
        AttrKind::Shape(mnemonic) => (quote!(shape), quote!(#mnemonic)),
        AttrKind::Record(mnemonic, fields) => (quote!(record), quote!(#mnemonic, &[#(#fields),*])),
        AttrKind::Struct(structure) => {
            let name = structure_ident(structure);
            (quote!(Struct), quote!(&types::#name))
        }
        AttrKind::Bool => return quote!(AttrKind::Bool),
        AttrKind::Unit => return quote!(AttrKind::Unit),
        AttrKind::String => return quote!(AttrKind::String),
        AttrKind::Symbol => return quote!(AttrKind::Symbol),
        AttrKind::Strings => return quote!(AttrKind::Strings),
        AttrKind::OddInt(ty) => (quote!(odd_int), quote!(#ty)),
        AttrKind::Builtin(class) => {
            let class = format_ident!("{class:?}");
            (quote!(Builtin), quote!(Builtin::#class))
        }
        AttrKind::Bits(definition) => {
            let name = value_type(&formula::enum_type(definition));
            return quote!(#name::kind());
        }
        AttrKind::Enum(_) | AttrKind::Case(_) => {
            let name = value_type(formula_type(attr).present());
            return quote!(#name::kind());
        }
        AttrKind::Int(dtype) => (quote!(Int), names::dtype(*dtype)),
        AttrKind::Float(dtype) => (quote!(Float), names::dtype(*dtype)),
        AttrKind::Array(dtype) => (quote!(Array), names::dtype(*dtype)),
        AttrKind::DenseArray(dtype) => (quote!(DenseArray), names::dtype(*dtype)),
        AttrKind::Type(wanted) => (quote!(Type), constraint(wanted)),
        AttrKind::Other(wanted) => (quote!(Other), constraint(wanted)),
    };
    quote!(AttrKind::#case(#detail))
}

pub fn attr(attr: &AttrDef) -> TokenStream {
    let (name, kind) = (&attr.name, kind(attr));
    let int = |&value: &i128| match i32::try_from(value) {
        Ok(_) => Literal::i128_unsuffixed(value),
        Err(_) => Literal::i128_suffixed(value),
    };
    let rest = match attr.default.as_ref().map(|it| (it, attr.kind.decode(Some(it)))) {
        None if attr.optional && attr.kind != AttrKind::Unit => quote!(.optional()),
        None => quote!(),
        Some((_, Some(Plain::Bool(value)))) => quote!(.or(#value)),
        Some((_, Some(Plain::Text(text)))) => quote!(.or(#text)),
        Some((_, Some(Plain::Int(value)))) => {
            let value = int(&value);
            quote!(.or(#value))
        }
        Some((_, Some(Plain::Float(value)))) => {
            let short = format!("{:?}", value as f32).parse().unwrap_or(value);
            let is_same = attr.kind.encode(Plain::Float(short)).is_ok_and(|it| it == attr.default);
            let value = float(if is_same { short } else { value }, "f64");
            quote!(.or(#value))
        }
        Some((_, Some(Plain::Ints(values)))) if values.is_empty() => quote!(.or(Vec::<i64>::new())),
        Some((_, Some(Plain::Ints(values)))) => {
            let values = values.iter().map(int);
            quote!(.or(vec![#(#values),*]))
        }
        Some((value, _)) => {
            let text = value.to_string();
            quote!(.or_text(#text))
        }
    };
    quote!(AttrDef::new(#name, #kind) #rest)
}

fn effects(effects: &[Effect]) -> Option<TokenStream> {
    let cases = effects.iter().map(|effect| format_ident!("{effect:?}"));
    (!effects.is_empty()).then(|| quote!(.effects(&[#(Effect::#cases),*])))
}

fn port(port: &Port) -> TokenStream {
    let arity = match port.arity {
        Arity::One => quote!(one),
        Arity::Optional => quote!(optional),
        Arity::Variadic => quote!(variadic),
    };
    let (name, wanted, same_as) = (&port.name, constraint(&port.constraint), port.same_as.iter());
    let effects = effects(&port.effects);
    let printed_as = port.printed_as.iter();
    quote!(Port::#arity(#name, #wanted) #(.same_as(#same_as))* #(.printed_as(#printed_as))* #effects)
}

/// With one call for each run of plain tensors.
fn ports(ports: &[Port], one: TokenStream, tensors: TokenStream) -> TokenStream {
    let is_plain = |it: &Port| {
        it.arity == Arity::One
            && it.constraint == Constraint::any_tensor()
            && it.same_as.is_none()
            && it.printed_as.is_none()
            && it.effects.is_empty()
    };
    let runs = ports.chunk_by(|a, b| is_plain(a) && is_plain(b)).map(|run| {
        let (names, first) = (run.iter().map(|it| &it.name), port(&run[0]));
        if is_plain(&run[0]) { quote!(.#tensors(&[#(#names),*])) } else { quote!(.#one(#first)) }
    });
    runs.collect()
}

pub fn traits(traits: &[Trait]) -> TokenStream {
    let each = traits.iter().map(|it| match it {
        Trait::ParentOneOf(ops) => quote!(Trait::parent_one_of(&[#(#ops),*])),
        Trait::SingleBlockImplicitTerminator(op) => quote!(Trait::implicit_terminator(#op)),
        plain => {
            let case = format_ident!("{plain:?}");
            quote!(Trait::#case)
        }
    });
    match traits {
        [] => quote!(),
        [Trait::Pure] => quote!(.pure()),
        _ => quote!(.traits(&[#(#each),*])),
    }
}

pub fn interfaces(names: &[String]) -> Option<TokenStream> {
    (!names.is_empty()).then(|| quote!(.interfaces(&[#(#names),*])))
}

fn region(region: &RegionDef) -> TokenStream {
    let arguments = region.arguments.iter().map(|arguments| {
        let arguments = arguments.iter().map(constraint);
        quote!(.arguments(&[#(#arguments),*]))
    });
    let (name, end) = (&region.name, region.ends_with.iter());
    let blocks = region.has_many_blocks.then(|| quote!(.with_many_blocks()));
    quote!(RegionDef::new(#name) #(#arguments)* #(.ends_with(#end))* #blocks)
}

fn successor(SuccessorDef { name, is_variadic, operands }: &SuccessorDef) -> TokenStream {
    let (arity, operands) =
        (if *is_variadic { quote!(variadic) } else { quote!(one) }, operands.iter());
    quote!(.successor(SuccessorDef::#arity(#name) #(.taking(#operands))*))
}

fn flow(Flow { from, to, operands }: &Flow) -> TokenStream {
    let place =
        |it: &Option<usize>| it.map(names::number).map_or(quote!(None), |at| quote!(Some(#at)));
    let (from, to) = (place(from), to.iter().map(place));
    let operands = operands.as_ref().map_or(quote!(None), |name| quote!(Some(#name)));
    quote!(.flow(#from, &[#(#to),*], #operands))
}

/// All of the definition but its functions.
pub fn op(op: &OpDef) -> TokenStream {
    let name = &op.name;
    op_named(op, quote!(#name))
}

/// The same, under the name that this expression gives.
pub fn op_named(op: &OpDef, name: TokenStream) -> TokenStream {
    let control = op.successors.iter().map(successor).chain(op.flow.iter().map(flow));
    let (traits, interfaces) = (traits(&op.traits), interfaces(&op.interfaces));
    let operands = ports(&op.operands, quote!(operand), quote!(takes));
    let results = ports(&op.results, quote!(result), quote!(gives));
    let (attrs, regions) = (op.attrs.iter().map(attr), op.regions.iter().map(region));
    let (effects, format) = (effects(&op.effects), op.format.iter());
    let new = match (op.is_tensor_op, op.is_upstream) {
        (true, _) => quote!(on_tensors),
        (_, true) => quote!(upstream),
        _ => quote!(new),
    };
    quote! {
        OpDef::#new(#name) #operands #(.attr(#attrs))* #results
            #(.region(#regions))* #(#control)* #traits #interfaces #effects #(.format(#format))*
    }
}
