//! The C++ of one pass.

use super::formulas::Formulas;
use super::names::Sort;
use super::patterns::Patterns;
use super::queries::Queries;
use super::tablegen::option_name;
use super::{Part, Project, mentions};
use anyhow::Result;
use emit::cpp::{Code, Failure, Target, string_literal};
use formula::{Routine, Ty};
use ir::join;
use model::dialect::{ConversionSpec, PassSpec};
use serde_json::json;

struct Writer<'a> {
    project: &'a Project<'a>,
    pass: &'a PassSpec,
    class: &'a str,
}

impl Project<'_> {
    pub fn pass_source(&self, pass: &PassSpec) -> Result<String> {
        let (dialect, class) =
            (&self.bundle.all.dialects[&pass.dialect], self.names.class(Sort::Pass, &pass.name));
        let folding = self.bundle.ops().filter(|op| pass.fold && !op.folds.is_empty());
        let folds =
            folding.filter_map(|op| self.names.path(Sort::Kind, &op.def.name, &pass.dialect));
        let folds =
            folds.map(|op| format!("{op}::getCanonicalizationPatterns(patterns, context);\n"));
        let (patterns, additions) =
            Patterns::new(self, &pass.dialect, Some(pass)).write(&pass.patterns)?;
        let definition =
            Writer { project: self, pass, class }.pass(&(join(folds, "") + &additions))?;
        let code = format!(
            "{}\nnamespace {{\n\n{patterns}{definition}\n}} // namespace\n",
            self.generated(dialect, &format!("GEN_PASS_DEF_{}", class.to_uppercase()), "Passes.h"),
        );
        let mut includes = self.headers_of(&pass.depends)?;
        includes.extend(pass.conversion.as_ref().map(|_| "Support/Conversion.h".into()));
        includes.extend(pass.is_greedy().then(|| "Support/Greedy.h".into()));
        includes.push(self.file(&pass.dialect, Part::Ops, "h"));
        Ok(self.source(dialect, self.file(&pass.dialect, Part::Passes, "h"), includes, "", &code))
    }
}

impl Writer<'_> {
    fn formulas<'f>(&'f self, this: &'f str) -> Formulas<'f> {
        let converter = self.pass.conversion.as_ref().map(|_| "converter.");
        let queries = Queries { converter, ..Queries::default() };
        Formulas { queries, ..Formulas::new(self.project, &self.pass.dialect, this) }
    }

    /// The statements that convert `srcType`.
    fn type_rules(&self, conversion: &ConversionSpec) -> Result<String> {
        let mut text = String::new();
        let failure = Failure::Run("mlir::emitError(op->getLoc(), {});\nreturn Type();".into());
        for (from, to) in &conversion.types {
            let formulas = self.formulas("srcType");
            let body = formulas.write("", failure.clone(), |printer| {
                formulas.trust(printer, "srcType", &Code::atom("srcType", Ty::TYPE), from);
                printer.steps(&to.steps);
                let ty = printer.expression(&to.value);
                printer.returns(&ty);
            })?;
            text += &format!("if ({}) {{\n{body}}}\n", self.project.test(from, "srcType", true));
        }
        Ok(text)
    }

    fn legality(&self, conversion: &ConversionSpec) -> String {
        let mut text = String::new();
        let lists = [
            ("Legal", &conversion.legal),
            ("Illegal", &conversion.illegal),
            ("DynamicallyLegal", &conversion.retyped),
        ];
        for (action, entry) in
            lists.iter().flat_map(|(action, list)| list.iter().map(move |it| (*action, it)))
        {
            let (name, test) = (
                string_literal(entry),
                (action == "DynamicallyLegal").then(|| "isConverted".to_owned()),
            );
            let (sort, arguments) =
                match self.project.names.path(Sort::Kind, entry, &self.pass.dialect) {
                    Some(class) => (format!("Op<{class}>"), [test, None]),
                    None if entry.contains('.') => {
                        ("Op".into(), [Some(format!("OperationName({name}, context)")), test])
                    }
                    None => ("Dialect".into(), [test, Some(name)]),
                };
            text += &format!(
                "target.add{action}{sort}({});\n",
                join(arguments.into_iter().flatten(), ", ")
            );
        }
        text
    }

    /// The statements that give a failure for an op `nested` that breaks the rules.
    fn check(&self, on: &str, rules: &Routine<()>) -> Result<String> {
        let formulas = self.formulas("op");
        let cast = match (formulas.op_class(on), formulas.path(Sort::Kind, on)) {
            (Some(class), _) => format!("auto op = mlir::dyn_cast<{class}>(nested)"),
            (_, Some(class)) => format!("Operation *op = castToTrait<{class}>(nested)"),
            _ => format!("Operation *op = castToName(nested, {})", string_literal(on)),
        };
        let rules = formulas.write("", Failure::Diagnose("op->emitOpError()".into()), |it| {
            it.steps(&rules.steps)
        })?;
        Ok(format!("{cast};\nif (!op) {{\nreturn success();\n}}\n{rules}\nreturn success();"))
    }

    /// `additions` are the statements that fill `patterns`.
    fn pass(&self, additions: &str) -> Result<String> {
        let (pass, conversion) = (self.pass, self.pass.conversion.as_ref());
        let types = conversion.map(|it| self.type_rules(it)).transpose()?.unwrap_or_default();
        let prelude = pass.prelude.as_ref().map(|prelude| {
            let failure = Failure::Diagnose("op->emitOpError()".into());
            self.formulas("op").write("", failure, |printer| {
                printer.steps(&prelude.steps);
                printer.value(&prelude.value);
            })
        });
        let prelude = prelude.transpose()?.unwrap_or_default();
        let checks = pass
            .checks
            .iter()
            .map(|(on, rules)| self.check(on, rules))
            .collect::<Result<Vec<_>>>()?;
        let options = pass
            .options
            .iter()
            .map(|(it, _)| format!("this->{}.getValue()", option_name(&it.name)));
        let conversion = conversion.map(|it| {
            json!({ "legality": self.legality(it), "retypes": !it.retyped.is_empty(), "is_full": it.is_full })
        });
        let all = format!("{types}{prelude}{additions}{}", checks.concat());
        render!("ods/pass.cpp", {
            "class": self.class, "anchor_class": self.project.anchor_class(pass),
            "anchor": pass.anchor.as_deref().map(string_literal), "options": Vec::from_iter(options),
            "reads_options": pass.is_custom && !pass.options.is_empty() || mentions(&all, "options"),
            "reads_context": pass.is_greedy() || conversion.is_some() || pass.prelude.is_some() || mentions(&all, "context"),
            "checks": checks,
            "is_custom": pass.is_custom,
            "is_greedy": pass.is_greedy(),
            "folds": pass.fold,
            "hoists": pass.hoists_constants,
            "types": types, "has_prelude": pass.prelude.is_some(), "prelude": prelude,
            "conversion": conversion, "additions": additions,
        })
    }
}
