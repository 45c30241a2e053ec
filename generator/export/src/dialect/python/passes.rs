//! Patterns as functions, and passes as classes.

use super::classes::{Class, hint, literal, strings};
use super::formulas::{Function, define, negated, run};
use super::names::{LOCALS, Names, member};
use super::{docstring, hatches};
use crate::dialect::{Bundle, default_of};
use emit::python::{Printer, identifier, string};
use formula::{Pattern, Routine};
use heck::ToSnakeCase;
use ir::join;
use model::dialect::{ConversionSpec, Guard, PassSpec, Rewrite};
use std::collections::BTreeSet;

struct Writer<'a> {
    function: Function<'a>,
    taken: BTreeSet<String>,
    text: String,
}

pub fn all(bundle: &Bundle, names: &Names) -> String {
    let function = Function { bundle, names, this: "op", tensor_op: None };
    let taken = LOCALS.split_whitespace().chain(["staticmethod"]).map(str::to_owned).collect();
    let mut writer = Writer { function, taken, text: String::new() };
    let is_folding = bundle.passes().any(|pass| pass.fold);
    let folds = bundle
        .ops()
        .filter(|_| is_folding)
        .flat_map(|op| op.folds.iter().map(|fold| (format!("fold_{}", op.def.mnemonic()), fold)));
    let folds: Vec<_> = folds.map(|(name, fold)| writer.pattern(&name, fold)).collect();
    for pass in bundle.passes() {
        writer.pass(pass, if pass.fold { &folds } else { &[] });
    }
    writer.text
}

impl Writer<'_> {
    /// Gives the name of its function.
    fn pattern(&mut self, wanted: &str, pattern: &Rewrite) -> String {
        let wanted = wanted.to_snake_case().replace(|it: char| !it.is_ascii(), "_");
        let is_word = wanted.starts_with(|it: char| it.is_ascii_alphabetic());
        let mut name = identifier(&if is_word { wanted } else { format!("pattern_{wanted}") });
        // The body of a pass's class names its patterns, and must not find its own members.
        let members = [
            "argument",
            "anchor",
            "options",
            "patterns",
            "is_full",
            "legal",
            "illegal",
            "retyped",
            "fold",
            "checks",
            "hoist_constants",
        ];
        while members.contains(&&*name) || !self.taken.insert(name.clone()) {
            name.push('_');
        }
        let on = self.function.names.kind(&pattern.on);
        let mut head =
            format!("@pattern({on}, {})\ndef {name}(op, rewriter):", string(&pattern.name));
        if !pattern.summary.trim().is_empty() {
            head += &format!("\n    {}", docstring(&pattern.summary));
        }
        self.text += "\n\n";
        self.text += &self.function.write(&head, |printer| {
            pattern.guards.iter().for_each(|it| guard(printer, it));
            let mut given = printer.expr(&pattern.becomes).0;
            if !pattern.erase.is_empty() {
                given += &format!(", erase=[{}]", printer.listed(&pattern.erase));
            }
            printer.line(format!("rewriter.replace(op, {given})"));
            printer.line("return True".into());
        });
        name
    }

    /// Gives the name of its function.
    fn check(&mut self, on: &str, rules: &Routine<()>) -> String {
        let mut name = format!("check_{}", on.to_snake_case());
        while !self.taken.insert(name.clone()) {
            name.push('_');
        }
        let head = format!(
            "@pattern({}, {})\ndef {name}(op, rewriter):",
            self.function.names.kind(on),
            string(&name)
        );
        self.text += "\n\n";
        self.text += &self.function.write(&head, |printer| {
            run(printer, &rules.steps);
            printer.line("return False".into());
        });
        name
    }

    fn pass(&mut self, pass: &PassSpec, folds: &[String]) {
        let mut patterns = folds.to_vec();
        patterns.extend(pass.patterns.iter().map(|it| self.pattern(&it.name, it)));
        let base = if pass.conversion.is_some() { "Conversion" } else { "Pass" };
        let mut class =
            Class::new(format!("{}({base})", self.function.names.pass(&pass.name)), &pass.summary);
        let options = pass.options.iter().filter_map(|(option, _)| {
            Some(format!("\"{}\": {}", member(&option.name), literal(&default_of(option)?)))
        });
        let mut settings = vec![format!("argument = {}", string(&pass.name))];
        settings.extend(pass.anchor.iter().map(|op| format!("anchor = {}", string(op))));
        settings.extend(
            (!pass.options.is_empty()).then(|| format!("options = {{{}}}", join(options, ", "))),
        );
        settings.push(format!("patterns = [{}]", patterns.join(", ")));
        settings.extend(pass.fold.then(|| "fold = True".into()));
        settings.extend(pass.hoists_constants.then(|| "hoist_constants = True".into()));
        if let Some(it) = &pass.conversion {
            settings.extend(it.is_full.then(|| "is_full = True".into()));
            let lists = [("legal", &it.legal), ("illegal", &it.illegal), ("retyped", &it.retyped)];
            let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
            settings.extend(lists.map(|(name, list)| format!("{name} = {}", strings(list))));
        }
        let checks = Vec::from_iter(pass.checks.iter().map(|(on, rules)| self.check(on, rules)));
        settings.extend((!checks.is_empty()).then(|| format!("checks = [{}]", checks.join(", "))));
        class.statements(settings);
        if pass.is_custom {
            class.part(self.function.write("def run(self, op):", |it| {
                hatches::call(it, &hatches::pass_name(pass), "op, self.options")
            }));
        } else if !pass.is_greedy() && pass.conversion.is_none() {
            class.part("def run(self, op):\n    pass\n".into());
        }
        if let Some(conversion) = pass.conversion.as_ref().filter(|it| !it.types.is_empty()) {
            class.part(self.types(conversion));
        }
        if let Some(prelude) = &pass.prelude {
            class.part(self.function.write(
                "@staticmethod\ndef prelude(op, rewriter):",
                |printer| {
                    run(printer, &prelude.steps);
                    printer.define(&Pattern::Any, &prelude.value);
                },
            ));
        }
        self.text += &format!("\n\n{}", class.text());
    }

    fn types(&self, conversion: &ConversionSpec) -> String {
        let function = Function { this: "ty", ..self.function };
        function.write("@staticmethod\ndef convert_type(ty, rewriter):", |printer| {
            for (from, to) in &conversion.types {
                let from = hint(function.bundle, function.names, from);
                printer.compound(format!("if allows({from}, ty):"), |printer| {
                    run(printer, &to.steps);
                    format!("return {}", printer.expr(&to.value).0)
                });
            }
            printer.line("return ty".into());
        })
    }
}

fn guard(printer: &mut Printer, guard: &Guard) {
    let refusal = match guard {
        Guard::Let(pattern, value) => return define(printer, pattern, value),
        Guard::That(condition) => negated(printer, condition),
        Guard::Present(pattern, optional) => {
            let name = pattern.bindings().first().map_or("found", |it| &it.name);
            let subject = printer.named(optional, name);
            printer.case(&pattern.as_case(), &subject);
            format!("{subject} is None")
        }
    };
    printer.compound(format!("if {refusal}:"), |_| "return False".into());
}
