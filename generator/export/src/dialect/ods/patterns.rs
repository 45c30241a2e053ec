//! The C++ classes of patterns and folds.

use super::formulas::Formulas;
use super::headers::comment;
use super::names::{Sort, camel};
use super::queries::{Queries, pointed, range};
use super::{Project, upstream};
use anyhow::Result;
use dialect::OpDef;
use emit::cpp::{Body, Code, Failure, Printer, Target, Term, Value, string_literal};
use emit::{say, terms};
use formula::{Expr, Intrinsic, Kind, Loop, Member, Query, Ty};
use ir::join;
use model::dialect::{Guard, PassSpec, Rewrite};
use std::collections::BTreeSet;

/// Writes those of one file.
pub struct Patterns<'a> {
    project: &'a Project<'a>,
    dialect: &'a str,
    /// `None` for folds.
    pass: Option<&'a PassSpec>,
    taken: BTreeSet<String>,
}

/// The operand of the matched op whose converted value or values `expr` is.
fn converted_operand(expr: &Expr) -> Option<&str> {
    fn converted(expr: &Expr) -> Option<&Kind> {
        let Kind::Ir(Intrinsic::Query(Query::ConvertedValue), of) = &expr.kind else { return None };
        Some(&of[0].kind)
    }
    let operand = match &expr.kind {
        Kind::Loop { kind: Loop::Map | Loop::MapSome, arguments, parameters, body } => {
            let Kind::Local(item) = converted(body)? else { return None };
            parameters[0]
                .bindings()
                .iter()
                .any(|it| it.id == item.id)
                .then_some(&arguments[0].kind)?
        }
        _ => converted(expr)?,
    };
    let Kind::Ir(Intrinsic::Member(Member::Operand, name), of) = operand else { return None };
    matches!(of[0].kind, Kind::Ir(Intrinsic::This, _)).then_some(name)
}

/// Its first conditions, as far as they read nothing but options. They decide whether it is added.
fn switches(pattern: &Rewrite) -> impl Iterator<Item = &Expr> {
    pattern.guards.iter().map_while(|guard| {
        let (Guard::That(condition), mut reads_ir) = (guard, false) else { return None };
        let mut reads_options = false;
        condition.walk(&mut |it| match it.kind {
            Kind::Ir(Intrinsic::Option(_), _) => reads_options = true,
            Kind::Ir(..) | Kind::Local(_) => reads_ir = true,
            _ => {}
        });
        (reads_options && !reads_ir).then_some(condition)
    })
}

/// The body of a function of `op` and `rewriter`, outside any conversion.
pub fn fold(printer: &mut Printer, pattern: &Rewrite) {
    rewrite(printer, pattern, false, None);
}

/// `adapted` has the op, if the pattern has an adaptor for it.
fn rewrite(
    printer: &mut Printer,
    pattern: &Rewrite,
    is_converting: bool,
    adapted: Option<(&Formulas, &OpDef)>,
) {
    let needs = |printer: &mut Printer, condition: &Code| {
        printer.when(&condition.not(), |printer| printer.does("return failure();"));
        printer.assume(condition);
    };
    for guard in &pattern.guards[switches(pattern).count()..] {
        let value = match adapted.zip(converted_operand(guard.expr())) {
            Some(((formulas, def), name)) => {
                formulas.port(printer, &Code::atom("adaptor", Ty::op(&def.name)), def, name)
            }
            None => printer.value(guard.expr()),
        };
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
        let fits = Code::atom("op->getNumResults()", Ty::Int).equals(&length);
        printer.require(&fits, &say!["does not become one value for each result"]);
    }
    match length.as_int() {
        _ if matches!(values, Value::Never) => printer.does("return failure();"),
        Some(0) => printer.does("rewriter.eraseOp(op);"),
        _ => {
            printer.runs(Term::call("rewriter.replaceOp", terms!["op", range("ValueRange", &list)]))
        }
    }
    // `op` is gone, and cannot take the blame.
    for other in others {
        printer.failure = Failure::Diagnose(pointed(&other, "emitOpError()").to_string());
        // In a conversion, old uses stay until the end.
        let is_unused = Code::atom(pointed(&other, "use_empty()"), Ty::Bool);
        printer.require(
            &is_unused.or(&Code::bool(is_converting)),
            &say!["is to be erased, but is still used"],
        );
        printer.runs(Term::call("rewriter.eraseOp", terms![&other]));
    }
    printer.does("return success();");
}

impl<'a> Patterns<'a> {
    pub fn new(project: &'a Project<'a>, dialect: &'a str, pass: Option<&'a PassSpec>) -> Self {
        let bases = ["Rewrite", "Conversion", "OpRewrite", "OpConversion", ""];
        Self { project, dialect, pass, taken: bases.map(|it| format!("{it}Pattern")).into() }
    }

    /// Their classes, and the statements that add them to `patterns`.
    pub fn write(&mut self, patterns: &[Rewrite]) -> Result<(String, String)> {
        let later = (1..=patterns.len()).rev();
        patterns.iter().zip(later).map(|(pattern, rank)| self.pattern(pattern, rank)).collect()
    }

    fn conversion(&self) -> Option<&'a PassSpec> {
        self.pass.filter(|pass| pass.conversion.is_some())
    }

    /// The ops that a conversion's pattern must be added for one by one. MLIR would otherwise try
    /// it before or after those on single ops as it pleases.
    fn roots(&self, pattern: &Rewrite) -> Option<Vec<String>> {
        let typed = self.project.bundle.all.ops.get(&pattern.on).and_then(upstream::op_class);
        let is_upstream =
            self.project.names.find(Sort::Kind, &pattern.on).is_none() && typed.is_none();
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
        let patterns = self.conversion().into_iter().flat_map(|pass| &pass.patterns);
        patterns.flat_map(|it| self.ops_of(it)).any(|op| !seen.insert(op))
    }

    /// One of a higher `rank` is tried first.
    fn pattern(&mut self, pattern: &Rewrite, rank: usize) -> Result<(String, String)> {
        let mut names = (1..).map(|it| {
            format!(
                "{}{}Pattern",
                camel(&pattern.name),
                if it == 1 { String::new() } else { it.to_string() }
            )
        });
        let name = names.find(|it| self.taken.insert(it.clone())).unwrap_or_default();
        let is_converting = self.conversion().is_some();
        let converter = is_converting.then_some("typeConverter->");
        let queries = Queries { is_converting, converter, ..Queries::default() };
        let formulas = Formulas { queries, ..Formulas::new(self.project, self.dialect, "op") };
        let failure = Failure::Diagnose("op->emitOpError()".into());
        let (roots, class) = (self.roots(pattern), formulas.op_class(&pattern.on));
        let def = self.project.bundle.all.ops.get(&pattern.on).map(|op| &op.def);
        let adapted = def.filter(|_| is_converting && roots.is_none());
        let Body { text: mut body, uses, .. } =
            formulas.body("rewriter.getContext()", failure, |it| {
                rewrite(it, pattern, is_converting, adapted.map(|def| (&formulas, def)))
            })?;
        let (sort, rewriter) =
            if is_converting { ("Conversion", "Conversion") } else { ("Rewrite", "") };
        let (base, op) = match (&roots, &class) {
            (Some(_), Some(class)) => {
                body.insert_str(0, &format!("auto op = mlir::cast<{class}>(srcOp);\n"));
                (format!("{sort}Pattern"), "Operation *srcOp".to_owned())
            }
            (Some(_), None) => (format!("{sort}Pattern"), "Operation *op".into()),
            (None, Some(class)) if def.is_some() => {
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
            true if adapted.is_some() => ", OpAdaptor adaptor",
            true => ", ArrayRef<Value>",
            false => "",
        };
        let stem = base.split('<').next().unwrap_or_default();
        let options = self.pass.filter(|_| uses.contains("options"));
        let options =
            options.map(|it| format!("{}Options", self.project.names.class(Sort::Pass, &it.name)));
        // Each parameter of the constructor, what the pass gives for it, and what the base takes.
        let mut parameters = Vec::new();
        parameters.extend(
            is_converting
                .then(|| ("const TypeConverter &converter".to_owned(), "converter", "converter")),
        );
        let benefit = format!("/*benefit=*/{}", if self.needs_benefits() { rank } else { 1 });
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
        parameters.extend(options.iter().map(|it| (format!("const {it} &options"), "options", "")));
        let (declared, given) = (
            join(parameters.iter().map(|it| &it.0), ", "),
            join(parameters.iter().map(|it| it.1), ", "),
        );
        let constructor = match (options.is_some(), &roots) {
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
        let member = options.map(|it| format!("\n{it} options;\n")).unwrap_or_default();
        let text = format!(
            "{}struct {name} : {base} {{\n{constructor}\n\n{naming}\
             LogicalResult matchAndRewrite({op}{operands}, {rewriter}PatternRewriter &rewriter) const override {{\n{body}}}\n{member}}};\n\n",
            comment(&pattern.summary)
        );
        let additions = roots.unwrap_or(vec![String::new()]).into_iter().map(|root| {
            format!("patterns.add<{name}>({});\n", given.replace("NAME", &string_literal(&root)))
        });
        let additions = join(additions, "");
        if switches(pattern).next().is_none() {
            return Ok((text, additions));
        }
        let additions =
            formulas.write("", Failure::Diagnose("op->emitOpError()".into()), |printer| {
                let all = switches(pattern)
                    .fold(Code::bool(true), |all, it| all.and(&printer.expression(it)));
                printer.when(&all, |printer| printer.does(additions.trim_end()));
            })?;
        Ok((text, additions))
    }
}
