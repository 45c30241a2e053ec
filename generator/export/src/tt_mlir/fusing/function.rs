//! The C++ function that fuses one variant of a formula, or several that differ in their operands.

use super::super::Export;
use super::super::lowering::condition;
use super::super::target::Source;
use super::form::{Form, Reader};
use super::lets::Lets;
use super::matcher::{Matcher, Parts};
use super::replacement::Replacement;
use super::variants::Variant;
use anyhow::{Context, Result, bail, ensure};
use emit::cpp::{Code, Printer, Term, Value, string_literal};
use emit::terms;
use formula::Ty;
use ir::Arity;
use model::{Body, Field, Op};

#[derive(serde::Serialize)]
pub struct Function {
    name: String,
    members: Vec<String>,
    matchers: Vec<String>,
    replacement: String,
    pub size: usize,
    pub lacks_primitives: bool,
}

pub struct Writer<'a> {
    pub export: &'a Export<'a>,
    pub source: &'a Source<'a>,
    pub own: &'a Op,
}

impl<'a> Writer<'a> {
    /// A printer that knows what the variant says. `operand` gives one that is not absent, and
    /// whether it is there.
    fn printer(
        &self,
        variant: &Variant,
        operand: impl Fn(usize) -> Option<(Code, Code)>,
    ) -> Result<Printer<'a>> {
        let (signature, mut printer) =
            (&self.own.signature, self.source.printer("op->getContext()", "return false;"));
        for (at, port) in signature.operands.iter().enumerate() {
            let mut value = Value::none();
            if !variant.absent.contains(&at) {
                let (is_there, found) =
                    operand(at).with_context(|| format!("its ops do not read `{}`", port.name))?;
                let tensor = match is_there.constant() {
                    Some(_) => printer.typed(&found, &port.name),
                    None => emit::cpp::Tensor::of_value(&found),
                };
                printer.assume(&printer.is_float(&tensor.dtype));
                value = match port.arity {
                    Arity::Optional => Value::Maybe(is_there, Value::from(tensor).into()),
                    _ => tensor.into(),
                };
            }
            printer.fields.insert(Field::Operand(at), value);
        }
        for (at, value) in &variant.attrs {
            let attr = &signature.attrs[*at];
            let value = printer.constant(value, &attr.ty.ty());
            let value =
                if attr.optional { Value::Maybe(Code::bool(true), value.into()) } else { value };
            printer.fields.insert(Field::Attr(*at), value);
        }
        let result = printer.typed(&Code::atom("op->getResult(0)", Ty::Tensor), "result");
        printer.declare_result(0, result.into());
        Ok(printer)
    }

    fn read(&self, variant: &Variant) -> Result<(Form<'a>, Lets)> {
        let operand = |at| Some((Code::bool(true), Code::atom(format!("operand{at}"), Ty::Tensor)));
        Reader::read(self.source, self.own, self.printer(variant, operand)?, variant.formula)
    }

    /// One function for all, if the others only lack terms and factors of the first.
    pub fn merged(&self, variants: &[Variant]) -> Result<Function> {
        let [whole, others @ ..] = variants else { bail!("it has no formula") };
        let (form, lets) = self.read(whole)?;
        let text = |form, parts| Matcher::of(self.source, self.own, form, parts).statements;
        let forms = others.iter().map(|it| self.read(it)).collect::<Result<Vec<_>>>()?;
        for (other, (own, _)) in others.iter().zip(&forms) {
            let is_same =
                text(&form, Parts::Without(&other.absent)) == text(own, Parts::Without(&[]));
            ensure!(is_same && other.absent.iter().all(|&it| form.has_loose(it)), "they differ");
        }
        let optional = others.last().map_or(&[][..], |it| &it.absent);
        self.function(
            whole,
            &Matcher::of(self.source, self.own, &form, Parts::Optional(optional)),
            &lets,
            optional,
        )
    }

    fn function(
        &self,
        variant: &Variant,
        matcher: &Matcher,
        lets: &Lets,
        optional: &[usize],
    ) -> Result<Function> {
        let (source, own) = (self.source, self.own);
        source.pair(own)?;
        let printer = self.printer(variant, |at| {
            let found = matcher.operands.get(&at)?.clone();
            Some((
                if optional.contains(&at) { Code::is_set(&found) } else { Code::bool(true) },
                found,
            ))
        })?;
        let mut it = Replacement { source, own, printer, lets, matcher };
        if self.export.makes_composite() {
            let is_inside =
                Code::call("utils::isInsideCompositeDecomposition", terms!["op"], Ty::Bool);
            it.printer.require(&is_inside.not(), &[]);
        }
        let open = it.find_attributes(&Vec::from_iter(variant.formula.exprs()))?;
        let fused = it.create();
        let lowering = self.export.lowering.and_then(Body::routine);
        for (steps, condition) in
            [variant.entry, lowering].into_iter().flatten().filter_map(condition)
        {
            let holds = it.printer.apart(|printer| {
                printer.steps(steps);
                printer.expression(condition)
            });
            it.printer.require(&holds, &[]);
        }
        open.iter()
            .try_for_each(|&at| it.check(&matcher.captures[at].0, &matcher.captures[at].1))?;
        let inserted = if self.export.makes_composite() {
            let name = string_literal(&self.export.spec.name);
            let given = terms!["rewriter", name, fused.term.prefixed('*'), "op"];
            let composite = Code::call("utils::outlineComposite", given, Ty::Opaque);
            let composite = it.printer.performs("auto", "composite", &composite);
            it.printer.require(&Code::is_set(&composite), &[]);
            composite.term
        } else {
            Term::from("rewriter").method("insert", vec![fused.term.member("release()")])
        };
        it.printer.runs(Term::from("rewriter").method("replaceOp", terms!["op", inserted]));
        Ok(Function {
            name: variant.name(own),
            members: matcher.members.clone(),
            matchers: matcher.statements.clone(),
            replacement: it.printer.finish_whole()?,
            size: matcher.size,
            lacks_primitives: matcher.lacks_primitives,
        })
    }
}
