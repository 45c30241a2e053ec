//! The C++ of one pass.

use super::formulas::Formulas;
use super::names::Sort;
use super::patterns::Patterns;
use super::tablegen::option_name;
use super::{Part, Project, mentions};
use anyhow::Result;
use emit::cpp::{Code, Failure, string_literal};
use formula::Ty;
use ir::join;
use model::dialect::{ConversionSpec, PassSpec};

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
        let driver = if pass.conversion.is_some() { "Conversion" } else { "Greedy" };
        includes.push(format!("Support/{driver}.h"));
        Ok(self.source(dialect, self.file(&pass.dialect, Part::Passes, "h"), includes, "", &code))
    }
}

impl Writer<'_> {
    fn formulas<'f>(&'f self, this: &'f str) -> Formulas<'f> {
        let converter = self.pass.conversion.as_ref().map(|_| "converter.");
        Formulas { converter, ..Formulas::new(self.project, &self.pass.dialect, this) }
    }

    fn converter(&self, conversion: &ConversionSpec) -> Result<String> {
        let mut text =
            "TypeConverter converter;\nconverter.addConversion([&](Type srcType) -> Type {\n"
                .to_owned();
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
        Ok(text + "return srcType;\n});\n\n")
    }

    fn target(&self, conversion: &ConversionSpec) -> String {
        let mut text =
            "ConversionTarget target(*context);\ntarget.addLegalOp<ModuleOp>();\n".to_owned();
        if !conversion.retyped.is_empty() {
            text += "auto isConverted = [&](Operation *nested) {\nreturn hasLegalTypes(nested, converter);\n};\n";
        }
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
        text + "\n"
    }

    /// `additions` are the statements that fill `patterns`.
    fn pass(&self, additions: &str) -> Result<String> {
        let (pass, class) = (self.pass, self.class);
        let mut body =
            pass.conversion.as_ref().map(|it| self.converter(it)).transpose()?.unwrap_or_default();
        if let Some(prelude) = &pass.prelude {
            let steps = self.formulas("op").write(
                "",
                Failure::Diagnose("op->emitOpError()".into()),
                |printer| {
                    printer.steps(&prelude.steps);
                    printer.value(&prelude.value);
                },
            )?;
            body += &format!(
                "if (!op->getRegion(0).empty()) {{\nIRRewriter rewriter(context);\n\
                 rewriter.setInsertionPointToStart(&op->getRegion(0).front());\n{steps}}}\n\n"
            );
        }
        body += &pass.conversion.as_ref().map(|it| self.target(it)).unwrap_or_default();
        body += &format!("RewritePatternSet patterns(context);\n{additions}");
        body += &match &pass.conversion {
            None => "return applyUntilSettled(op, std::move(patterns));\n".to_owned(),
            Some(it) => format!(
                "{}return convertInside(op, target, std::move(patterns), /*isFull=*/{});\n",
                if it.retyped.is_empty() {
                    ""
                } else {
                    "populateRetypePattern(patterns, converter, target);\n"
                },
                it.is_full
            ),
        };
        if mentions(&body, "options") {
            let values = pass
                .options
                .iter()
                .map(|(it, _)| format!("this->{}.getValue()", option_name(&it.name)));
            body.insert_str(0, &format!("{class}Options options{{{}}};\n", join(values, ", ")));
        }
        let (anchor, run) = match (self.project.anchor_class(pass), &pass.anchor) {
            (None, Some(anchor)) => (
                "Operation *".to_owned(),
                format!(
                    "for (Operation &op : *getOperation().getBody()) {{\n\
                     if (castToName(&op, {}) && failed(runOn(&op))) {{\nreturn signalPassFailure();\n}}\n}}",
                    string_literal(anchor)
                ),
            ),
            (class, _) => (
                class.unwrap_or_default(),
                "if (failed(runOn(getOperation()))) {\nsignalPassFailure();\n}".into(),
            ),
        };
        Ok(format!(
            "struct {class}Pass : impl::{class}Base<{class}Pass> {{\nusing {class}Base::{class}Base;\n\n\
             void runOnOperation() override {{\n{run}\n}}\n\n\
             LogicalResult runOn({anchor} op) {{\nMLIRContext *context = op->getContext();\n{body}}}\n}};\n"
        ))
    }
}
