//! From items to the text of a Rust file, with the imports that they need.

use super::names::ident;
use anyhow::{Context, Result};
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use std::collections::BTreeSet;

/// Every name that generated code uses without a path, by the module that it comes from.
const IMPORTS: &[(&str, &[&str])] = &[
    ("crate", &["custom", "ttir", "ttnn", "types"]),
    (
        "backend::emit",
        &["Arg", "CppType", "Language", "LibraryCall", "Member", "Returns", "Structure"],
    ),
    ("backend::flatbuffer", &["LockedOp", "TableReader", "TableWriter"]),
    ("backend::testing", &["Outcome", "Suite"]),
    (
        "backend",
        &[
            "At",
            "Builder",
            "Catalogue",
            "Composite",
            "CpuForm",
            "CpuFunction",
            "Legalization",
            "Lenient",
            "DeviceDType",
            "DeviceOp",
            "Implementation",
            "Lower",
            "OpDef",
            "Semantics",
            "TtirOp",
            "TtnnOp",
        ],
    ),
    ("backend::verdict", &["Precision"]),
    ("ir::codec", &["OneOrMany"]),
    (
        "ir",
        &[
            "Arity",
            "Attribute",
            "DType",
            "Elements",
            "Error",
            "Memory",
            "Number",
            "Op",
            "OpState",
            "Quantization",
            "Result",
            "TensorType",
            "Value",
            "bail",
            "codec",
            "ensure",
        ],
    ),
    ("sfpu::accuracy", &["Format"]),
    ("sfpu::lane", &["Word"]),
    (
        "sfpu",
        &["Element", "Formula", "Kernel", "Lane", "Mode", "Param", "Pattern", "TileOp", "lane"],
    ),
    ("sim::device", &["Workaround"]),
    ("sim", &["Combine", "Dynamic", "Graph", "Int", "Traced", "meta"]),
    ("std", &["fmt"]),
    ("std::str", &["FromStr"]),
    ("std::sync", &["Arc"]),
];

/// prettyplease lays out only the standard macros, so each of ours is printed as one, and renamed.
const STAND_INS: [(&str, &str); 2] = [("assert", "ensure"), ("panic", "bail")];

pub fn ensure(condition: TokenStream, message: TokenStream) -> TokenStream {
    quote!(assert!(#condition, #message);)
}

pub fn bail(message: TokenStream) -> TokenStream {
    quote!(panic!(#message);)
}

/// A statement starts its line, and a spec's text never does.
fn with_own_macro(line: &str) -> String {
    let called = STAND_INS.iter().find(|(it, _)| line.trim_start().starts_with(&format!("{it}!(")));
    called.map_or_else(|| line.to_owned(), |(stand_in, own)| line.replacen(stand_in, own, 1))
}

fn owned(imports: &[(&'static str, &[&str])]) -> Vec<(&'static str, Vec<String>)> {
    imports
        .iter()
        .map(|(module, names)| (*module, names.iter().map(|&it| it.into()).collect()))
        .collect()
}

/// The first segment of each path, and each name in upper case that stands alone.
fn roots(tokens: TokenStream, found: &mut BTreeSet<String>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let is_separator = |at: usize| {
        let colon =
            |token: &TokenTree| matches!(token, TokenTree::Punct(it) if it.as_char() == ':');
        tokens.get(at..at + 2).is_some_and(|pair| pair.iter().all(colon))
    };
    for (index, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => roots(group.stream(), found),
            TokenTree::Ident(name) if name == "dyn_cast" => _ = found.insert("Kind".to_owned()),
            TokenTree::Ident(name) if index < 2 || !is_separator(index - 2) => {
                let name = name.to_string().trim_start_matches("r#").to_owned();
                // A method that comes from a trait which the code does not name.
                if name == "at" && index > 0 && tokens[index - 1].to_string() == "." {
                    found.insert("At".to_owned());
                }
                if let [TokenTree::Punct(mark), TokenTree::Group(_), ..] = &tokens[index + 1..]
                    && let Some((_, own)) = STAND_INS.iter().find(|(it, _)| *it == name)
                    && mark.as_char() == '!'
                {
                    found.insert((*own).to_owned());
                }
                if is_separator(index + 1) || name.starts_with(char::is_uppercase) {
                    found.insert(name);
                }
            }
            _ => {}
        }
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// prettyplease indents a long call twice if methods follow it. This lays it out as rustfmt does.
fn outdent_chains(lines: &mut [String]) {
    for index in 1..lines.len() {
        let base = indent(&lines[index - 1]);
        if lines[index - 1].ends_with('(') && indent(&lines[index]) == base + 8 {
            let is_in_chain = |line: &&mut String| {
                indent(line) > base + 4
                    || indent(line) == base + 4 && line.trim_start().starts_with(['.', ')'])
            };
            lines[index..].iter_mut().take_while(is_in_chain).for_each(|it| drop(it.drain(..4)));
        }
    }
}

/// prettyplease leaves `g` alone on a line before a long `.method(..)`. This puts them together.
fn rejoined(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = text.lines().map(with_own_macro).collect();
    for index in (1..lines.len()).rev() {
        let receiver = lines[index - 1].rsplit([' ', '(']).next();
        if matches!(receiver, Some("g" | "needed")) && lines[index].trim_start().starts_with('.') {
            let method = lines.remove(index);
            lines[index - 1] += method.trim_start();
            if method.ends_with('(') {
                let inside =
                    lines[index..].iter().take_while(|it| indent(it) > indent(&method)).count();
                lines[index..=index + inside].iter_mut().for_each(|line| drop(line.drain(..4)));
            }
        }
    }
    outdent_chains(&mut lines);
    lines
}

pub struct Source {
    /// What the file is made from, for its first line.
    origin: String,
    attributes: TokenStream,
    /// A blank line stands between each two.
    sections: Vec<TokenStream>,
    /// Names that the file defines itself.
    own: Vec<&'static str>,
    /// Each module, with the names that may come from it.
    imports: Vec<(&'static str, Vec<String>)>,
}

impl Source {
    pub fn new(origin: &str, title: &str) -> Self {
        let title = format!(" {title}");
        Self {
            origin: origin.to_owned(),
            attributes: quote!(#![doc = #title]),
            sections: Vec::new(),
            own: Vec::new(),
            imports: owned(IMPORTS),
        }
    }

    pub fn defining(self, own: &[&'static str]) -> Self {
        Self { own: own.to_vec(), ..self }
    }

    /// With these imports in place of the usual ones.
    pub fn importing(
        self,
        fixed: &[(&'static str, &[&str])],
        more: (&'static str, Vec<String>),
    ) -> Self {
        Self { imports: [vec![more], owned(fixed)].concat(), ..self }
    }

    pub fn with_attributes(mut self, attributes: TokenStream) -> Self {
        self.attributes.extend(attributes);
        self
    }

    pub fn with(mut self, sections: impl IntoIterator<Item = TokenStream>) -> Self {
        self.sections.extend(sections);
        self
    }

    fn imports(&self) -> TokenStream {
        let mut used = BTreeSet::new();
        self.sections.iter().for_each(|section| roots(section.clone(), &mut used));
        let lines = self.imports.iter().map(|(module, names)| {
            let names =
                names.iter().filter(|&name| used.contains(name) && !self.own.contains(&&**name));
            let (names, module): (Vec<_>, Vec<_>) =
                (names.map(|it| ident(it)).collect(), module.split("::").collect());
            let module = module.into_iter().map(|part| quote::format_ident!("{part}"));
            match &names[..] {
                [] => quote!(),
                [name] => quote!(use #(#module::)* #name;),
                _ => quote!(use #(#module::)* {#(#names),*};),
            }
        });
        lines.collect()
    }

    pub fn text(self) -> Result<String> {
        let mut text = format!("// {}\n", crate::notice(&self.origin));
        let head = [self.attributes.clone(), self.imports()];
        for section in head.into_iter().chain(self.sections).filter(|it| !it.is_empty()) {
            let file = syn::parse2(section)
                .with_context(|| format!("cannot print the Rust of {}", self.origin))?;
            text += "\n";
            // prettyplease puts no blank lines between the members of an impl.
            let mut ends_member = false;
            for line in &rejoined(&prettyplease::unparse(&file)) {
                if ends_member
                    && ["    fn ", "    pub fn ", "    ///"].iter().any(|it| line.starts_with(it))
                {
                    text += "\n";
                }
                ends_member = line == "    }"
                    || line.starts_with("    const ")
                    || line.starts_with("    type ");
                text += line;
                text += "\n";
            }
        }
        Ok(text)
    }
}
