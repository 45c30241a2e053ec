//! The C++ of one pass, with its patterns.

use super::formulas::Formulas;
use super::headers::comment;
use super::names::{Sort, camel};
use super::queries::range;
use super::tablegen::option_name;
use super::{Part, Project, mentions};
use crate::emit::cpp::{Code, Failure, Printer, Said, Target, Value, string_literal};
use crate::formula::Ty;
use crate::model::dialect::{ConversionSpec, Guard, PassSpec, Rewrite};
use anyhow::Result;
use ir::join;
use std::collections::BTreeSet;

struct Writer<'a> {
    project: &'a Project<'a>,
    pass: &'a PassSpec,
    class: &'a str,
    taken: BTreeSet<String>,
    /// The classes of the patterns.
    text: String,
    /// The statements that add them to `patterns`.
    additions: String,
}

impl Project<'_> {
    pub fn pass_source(&self, pass: &PassSpec) -> Result<String> {
        let (dialect, class) =
            (&self.bundle.all.dialects[&pass.dialect], self.names.class(Sort::Pass, &pass.name));
        let taken = ["Rewrite", "Conversion", "OpRewrite", "OpConversion", ""]
            .map(|it| format!("{it}Pattern"))
            .into();
        let mut writer = Writer {
            project: self,
            pass,
            class,
            taken,
            text: String::new(),
            additions: String::new(),
        };
        for op in self.bundle.ops().filter(|_| pass.fold) {
            op.folds
                .iter()
                .try_for_each(|it| writer.pattern(&format!("fold_{}", op.def.mnemonic()), it))?;
        }
        pass.patterns.iter().try_for_each(|it| writer.pattern(&it.name, it))?;
        let definition = writer.pass()?;
        let code = format!(
            "{}\nnamespace {{\n\n{}{definition}\n}} // namespace\n",
            self.generated(dialect, &format!("GEN_PASS_DEF_{}", class.to_uppercase()), "Passes.h"),
            writer.text
        );
        let mut includes: Vec<_> = self.includes(&[Part::Ops], "h").collect();
        includes.extend(self.dialect_classes(&pass.depends)?.into_iter().map(|it| it.header));
        includes.push("mlir/IR/PatternMatch.h".into());
        Ok(self.source(dialect, self.file(&pass.dialect, Part::Passes, "h"), includes, "", &code))
    }
}

fn rewrite(printer: &mut Printer, pattern: &Rewrite, is_converting: bool) {
    let needs = |printer: &mut Printer, condition: &Code| {
        printer.when(&condition.not(), |printer| printer.does("return failure();"));
        printer.assume(condition);
    };
    for guard in &pattern.guards {
        let value = printer.value(guard.expr());
        match guard {
            Guard::Let(pattern, _) => printer.bind(pattern, &value),
            Guard::That(_) => {
                let condition = printer.code(&value);
                needs(printer, &condition);
            }
            Guard::Present(pattern, _) => {
                let (is_there, held) = value.presence();
                needs(printer, &is_there);
                printer.bind(pattern, held);
            }
        }
    }
    let values = printer.value(&pattern.becomes);
    let others: Vec<_> = pattern.erase.iter().map(|it| printer.expression(it)).collect();
    let is_counted = matches!(values, Value::Items(..))
        && printer.model.dialects.ops.get(&pattern.on).is_some_and(|op| {
            op.def.results.iter().all(|port| port.arity == ir::Arity::One)
                && Some(op.def.results.len() as i128) == printer.length(&values).as_int()
        });
    let (length, list) = (printer.length(&values), printer.code(&values));
    if !is_counted {
        let fits = length.equals(&Code::atom("op->getNumResults()", Ty::Int));
        printer.require(&fits, &[Said::Text("does not become one value for each result")]);
    }
    match length.as_int() {
        _ if matches!(values, Value::Never) => printer.does("return failure();"),
        Some(0) => printer.does("rewriter.eraseOp(op);"),
        _ => printer.does(format!("rewriter.replaceOp(op, {});", range("ValueRange", &list))),
    }
    // `op` is gone, and cannot take the blame.
    for other in others {
        printer.failure = Failure::Diagnose(format!("{}->emitOpError()", other.receiver()));
        // In a conversion, old uses stay until the end.
        let is_unused = Code::atom(format!("{}->use_empty()", other.receiver()), Ty::Bool);
        printer.require(
            &is_unused.or(&Code::bool(is_converting)),
            &[Said::Text("is to be erased, but is still used")],
        );
        printer.does(format!("rewriter.eraseOp({other});"));
    }
    printer.does("return success();");
}

impl Writer<'_> {
    fn formulas<'f>(&'f self, this: &'f str) -> Formulas<'f> {
        let converter = self.pass.conversion.as_ref().map(|_| "converter.");
        Formulas { converter, ..Formulas::new(self.project, &self.pass.dialect, this) }
    }

    /// The ops that a conversion's pattern must be added for one by one. MLIR would otherwise try
    /// it before or after those on single ops as it pleases.
    fn roots(&self, pattern: &Rewrite) -> Option<Vec<String>> {
        let is_upstream = self.project.names.find(Sort::Kind, &pattern.on).is_none();
        let is_interface = self.project.bundle.all.interfaces.contains_key(&pattern.on);
        (is_upstream || is_interface && self.needs_benefits())
            .then(|| self.ops_of(pattern).collect())
    }

    fn ops_of(&self, pattern: &Rewrite) -> impl Iterator<Item = String> {
        self.project.bundle.all.declared.ops_of_kind(&pattern.on).map(|op| op.name.clone())
    }

    /// Whether two patterns of a conversion are on one op. Only benefits keep those in order.
    fn needs_benefits(&self) -> bool {
        let mut seen = BTreeSet::new();
        let mut ops = self.pass.patterns.iter().flat_map(|it| self.ops_of(it));
        self.pass.conversion.is_some() && ops.any(|op| !seen.insert(op))
    }

    fn pattern(&mut self, wanted: &str, pattern: &Rewrite) -> Result<()> {
        let mut names = (1..).map(|it| {
            format!(
                "{}{}Pattern",
                camel(wanted),
                if it == 1 { String::new() } else { it.to_string() }
            )
        });
        let name = names.find(|it| self.taken.insert(it.clone())).unwrap_or_default();
        let is_converting = self.pass.conversion.is_some();
        let formulas = Formulas {
            is_converting,
            converter: is_converting.then_some("typeConverter->"),
            ..self.formulas("op")
        };
        let failure = Failure::Diagnose("op->emitOpError()".into());
        let mut body = formulas
            .write("rewriter.getContext()", failure, |it| rewrite(it, pattern, is_converting))?;
        let (roots, class) = (self.roots(pattern), formulas.op_class(&pattern.on));
        let (sort, rewriter) =
            if is_converting { ("Conversion", "Conversion") } else { ("Rewrite", "") };
        let is_op = self.project.bundle.all.ops.contains_key(&pattern.on);
        let (base, op) = match (&roots, &class) {
            (Some(_), Some(class)) => {
                body.insert_str(0, &format!("auto op = mlir::cast<{class}>(srcOp);\n"));
                (format!("{sort}Pattern"), "Operation *srcOp".to_owned())
            }
            (Some(_), None) => (format!("{sort}Pattern"), "Operation *op".into()),
            (None, Some(class)) if is_op => {
                (format!("Op{sort}Pattern<{class}>"), format!("{class} op"))
            }
            (None, Some(class)) => {
                (format!("OpInterface{sort}Pattern<{class}>"), format!("{class} op"))
            }
            (None, None) => {
                let class = formulas.path(Sort::Kind, &pattern.on).unwrap_or_default();
                (format!("OpTrait{sort}Pattern<{class}>"), "Operation *op".into())
            }
        };
        let operands = match is_converting {
            true if roots.is_none() && is_op => ", OpAdaptor",
            true => ", ArrayRef<Value>",
            false => "",
        };
        let (stem, has_options) =
            (base.split('<').next().unwrap_or_default(), mentions(&body, "options"));
        // Each parameter of the constructor, what the pass gives for it, and what the base takes.
        let mut parameters = Vec::new();
        parameters.extend(
            is_converting
                .then(|| ("const TypeConverter &converter".to_owned(), "converter", "converter")),
        );
        let later = self.pass.patterns.iter().skip_while(|it| !std::ptr::eq(*it, pattern)).count();
        let benefit = format!("/*benefit=*/{}", if self.needs_benefits() { later } else { 1 });
        let benefit = (roots.is_some() || self.needs_benefits())
            .then(|| ("PatternBenefit benefit".into(), &*benefit, "benefit"));
        let context = Some(("MLIRContext *context".into(), "context", "context"));
        parameters.extend(roots.is_some().then(|| ("StringRef name".into(), "NAME", "name")));
        parameters.extend(
            if roots.is_some() { [benefit, context] } else { [context, benefit] }
                .into_iter()
                .flatten(),
        );
        let passed_on = join(parameters.iter().map(|it| it.2), ", ");
        parameters.extend(
            has_options.then(|| (format!("const {}Options &options", self.class), "options", "")),
        );
        let (declared, given) = (
            join(parameters.iter().map(|it| &it.0), ", "),
            join(parameters.iter().map(|it| it.1), ", "),
        );
        let constructor = match (has_options, &roots) {
            (true, _) => format!("{name}({declared}) : {stem}({passed_on}), options(options) {{}}"),
            (false, Some(_)) => format!("{name}({declared}) : {stem}({passed_on}) {{}}"),
            (false, None) => format!("using {stem}::{stem};"),
        };
        let naming = match is_converting {
            true => String::new(),
            false => format!(
                "void initialize() {{ setDebugName({}); }}\n\n",
                string_literal(&pattern.name)
            ),
        };
        let member =
            if has_options { format!("\n{}Options options;\n", self.class) } else { String::new() };
        self.text += &format!(
            "{}struct {name} : {base} {{\n{constructor}\n\n{naming}\
             LogicalResult matchAndRewrite({op}{operands}, {rewriter}PatternRewriter &rewriter) const override {{\n{body}}}\n{member}}};\n\n",
            comment(&pattern.summary)
        );
        for root in roots.unwrap_or(vec![String::new()]) {
            self.additions += &format!(
                "patterns.add<{name}>({});\n",
                given.replace("NAME", &string_literal(&root))
            );
        }
        Ok(())
    }

    fn converter(&self, conversion: &ConversionSpec) -> Result<String> {
        let mut text =
            "TypeConverter converter;\nconverter.addConversion([&](Type srcType) -> Type {\n"
                .to_owned();
        let failure = Failure::Run("mlir::emitError(op->getLoc(), {});\nreturn Type();".into());
        for (from, to) in &conversion.types {
            let body = self.formulas("srcType").write("", failure.clone(), |printer| {
                printer.steps(&to.steps);
                let ty = printer.expression(&to.value);
                printer.does(format!("return {ty};"));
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

    fn pass(&self) -> Result<String> {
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
        body += &format!("RewritePatternSet patterns(context);\n{}", self.additions);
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
