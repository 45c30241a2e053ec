//! From items to the text of a Rust file.

use anyhow::{Context, Result};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{ImplItem, ImplItemFn, Item, ItemFn};

pub struct Source {
    /// What the file is made from, for its first line.
    origin: String,
    attributes: TokenStream,
    /// A blank line stands between each two.
    sections: Vec<TokenStream>,
}

impl Source {
    pub fn new(origin: &str, title: &str) -> Self {
        let title = format!(" {title}");
        Self {
            origin: origin.to_owned(),
            attributes: quote!(#![doc = #title]),
            sections: Vec::new(),
        }
    }

    /// A module that takes its names from the crate's prelude.
    pub fn with_prelude(origin: &str, title: &str) -> Self {
        Self::new(origin, title).with([quote!(
            use crate::prelude::*;
        )])
    }

    pub fn with_attributes(mut self, attributes: TokenStream) -> Self {
        self.attributes.extend(attributes);
        self
    }

    pub fn with(mut self, sections: impl IntoIterator<Item = TokenStream>) -> Self {
        self.sections.extend(sections);
        self
    }

    pub fn text(self) -> Result<String> {
        let sections =
            [self.attributes].into_iter().chain(self.sections).filter(|it| !it.is_empty());
        let sections = sections.map(section).collect::<syn::Result<Vec<_>>>();
        let sections =
            sections.with_context(|| format!("cannot print the Rust of {}", self.origin))?;
        Ok(format!("// {}\n{}", crate::notice(&self.origin), sections.join("\n")))
    }
}

/// prettyplease puts no blank lines between the members of a block, so each is printed by itself.
fn section(tokens: TokenStream) -> syn::Result<String> {
    let mut file: syn::File = syn::parse2(tokens)?;
    let members: Vec<_> = match &mut file.items[..] {
        [Item::Impl(it)] if it.items.len() > 1 => it.items.drain(..).map(impl_member).collect(),
        [Item::Trait(it)] if it.items.len() > 1 => {
            it.items.drain(..).map(|it| section(it.into_token_stream())).collect()
        }
        _ => return Ok(prettyplease::unparse(&file)),
    };
    let members = members.into_iter().collect::<syn::Result<Vec<_>>>()?.join("\n");
    let indented = members
        .split_inclusive('\n')
        .map(|line| format!("{}{line}", if line == "\n" { "" } else { "    " }));
    Ok(format!(
        "{}\n{}}}\n",
        prettyplease::unparse(&file).trim_end_matches("}\n"),
        indented.collect::<String>()
    ))
}

fn impl_member(member: ImplItem) -> syn::Result<String> {
    // Most of a module is in its methods, which are too long to parse twice.
    let ImplItem::Fn(ImplItemFn { attrs, vis, modifiers, sig, block }) = member else {
        return section(member.into_token_stream());
    };
    let items = vec![Item::Fn(ItemFn { attrs, vis, modifiers, sig, block: Box::new(block) })];
    Ok(prettyplease::unparse(&syn::File { items, ..syn::parse_quote!() }))
}
