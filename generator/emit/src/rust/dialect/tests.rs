//! `tests/dialects/`: each case of an op or a pass, against the compiled dialect.

use super::{Emitter, Files, ORIGIN};
use crate::File;
use crate::rust::source::Source;
use anyhow::Result;
use model::dialect::IrCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// For the full name of an op, or the flag of a pass.
pub fn module_name(name: &str) -> String {
    match name.split_once('.') {
        Some((dialect, op)) => format!("op_{dialect}_{}", op.replace('.', "_")),
        None => format!("pass_{}", name.replace('-', "_")),
    }
}

/// MLIR text as a literal that keeps its lines.
fn raw(text: &str) -> TokenStream {
    let is_plain = text.chars().all(|char| char == '\n' || (' '..='~').contains(&char))
        && !text.contains("\"#");
    let raw = is_plain.then(|| format!("r#\"{text}\"#").parse().ok()).flatten();
    raw.unwrap_or_else(|| quote!(#text))
}

fn test(number: usize, case: &IrCase, pass: Option<&str>) -> TokenStream {
    let (name, text, options) = (format_ident!("case_{number}"), raw(&case.ir), &case.options);
    let pass = pass.map(|pass| quote!((#pass, #options)));
    let check = match (&case.outcome, pass) {
        (Ok(_), None) => quote!(testing::accepts(&registry, input)),
        (Err(cause), None) => quote!(testing::rejects(&registry, None, input, #cause)),
        (Err(cause), Some(pass)) => quote!(testing::rejects(&registry, Some(#pass), input, #cause)),
        (Ok(output), Some(pass)) => {
            let output = raw(output);
            quote!(let output = #output; testing::gives(&registry, #pass, input, output))
        }
    };
    quote!(#[test] fn #name() { let registry = generated::dialects::registry(); let input = #text; #check; })
}

impl Emitter<'_> {
    pub(super) fn tests(&self, files: &mut Files) -> Result<()> {
        let ops = self.all.ops.values().map(|op| (&op.def.name, &op.path, &op.cases, None));
        let passes =
            self.all.passes.values().map(|it| (&it.name, &it.path, &it.cases, Some(&*it.name)));
        let mut modules = Vec::new();
        for (name, path, cases, pass) in ops.chain(passes).filter(|it| !it.2.is_empty()) {
            let tests = (1..).zip(cases).map(|(number, case)| test(number, case, pass));
            let source = Source::new(path, &format!("The cases of `{name}`."))
                .with([quote!(
                    use dialect::testing;
                )])
                .with(tests);
            let file = File::generated(
                &format!("tests/dialects/{}.rs", module_name(name)),
                source.text()?,
            );
            files.owned.entry(name.clone()).or_default().push(file);
            modules.push(format_ident!("{}", module_name(name)));
        }
        if self.all.own().next().is_some() {
            let source = Source::new(ORIGIN, "The cases of each dialect's ops and passes.")
                .with([quote!(#(mod #modules;)*)]);
            files.shared.push(File::generated("tests/dialects/main.rs", source.text()?));
        }
        Ok(())
    }
}
