//! Formulas about the IR, in C++: how they change it.

use super::formulas::{Formulas, collected};
use super::queries::{pointed, range};
use super::upstream;
use dialect::{AttrDef, AttrKind, Port};
use emit::cpp::{Code, Printer, Target, Term, Value};
use emit::{say, terms};
use formula::{Expr, Intrinsic, Kind, Pattern, Ty};
use ir::Arity;
use model::dialect::OpSpec;

/// The values or the types of one port, as a list.
fn listed(printer: &mut Printer, port: &Port, value: &Value, item: &Ty) -> Value {
    let (is_there, held) = value.presence();
    let of = |items| Value::Items(items, item.clone());
    match port.arity {
        Arity::Variadic => value.clone(),
        _ => printer.branch(&is_there, |_| of(vec![held.clone()]), |_| of(Vec::new())),
    }
}

/// All of them as one list, and the attribute that tells them apart, if one must.
fn flattened(
    printer: &mut Printer,
    ports: &[Port],
    values: &[Value],
    item: &Ty,
) -> (Value, Option<Term>) {
    let groups: Vec<_> =
        ports.iter().zip(values).map(|(port, it)| listed(printer, port, it, item)).collect();
    let segments = Port::need_segments(ports).then(|| {
        let sizes = groups.iter().map(|it| Term::call("int32_t", terms![&printer.length(it)]));
        let sizes = terms!["context", Term::braces("", sizes.collect())];
        let name = if *item == Ty::VALUE { "operandSegmentSizes" } else { "resultSegmentSizes" };
        named(name, Term::call("DenseI32ArrayAttr::get", sizes))
    });
    let none = Value::Items(Vec::new(), item.clone());
    (groups.iter().fold(none, |all, group| printer.chain(&all, group)), segments)
}

/// A `NamedAttribute`.
fn named(name: &str, attr: Term) -> Term {
    Term::braces("", terms![&Code::string(name), attr])
}

/// A list as an argument of exactly that class, since builders are much overloaded.
fn exactly(printer: &mut Printer, class: &str, list: &Value) -> Term {
    let list = printer.code(list);
    if let Term::Braces(..) = list.term {
        range(class, &list)
    } else {
        Term::call(class, terms![&list])
    }
}

/// An operand as the builders of ODS take it.
fn argument(printer: &mut Printer, port: &Port, value: &Value) -> Term {
    let (is_there, held) = value.presence();
    match (port.arity, is_there.as_bool()) {
        (Arity::Variadic, _) => exactly(printer, "ValueRange", value),
        (_, Some(false)) => "Value()".into(),
        (_, Some(true)) => printer.code(held).term,
        _ if is_there.term == Code::is_set(&printer.code(held)).term => printer.code(held).term,
        _ => {
            let given = Term::call("Value", terms![&printer.code(held)]);
            Term::Choice([is_there.term, given, "Value()".into()].into())
        }
    }
}

impl Formulas<'_> {
    /// `None` if it is known to be absent.
    fn attribute(&self, printer: &mut Printer, attr: &AttrDef, value: &Value) -> Option<Code> {
        let (is_there, held) = value.presence();
        let is_unset = attr.kind == AttrKind::Unit && printer.code(held).as_bool() == Some(false);
        if is_there.as_bool() == Some(false) || is_unset {
            return None;
        }
        let encode = |printer: &mut Printer| {
            let held = printer.code(held);
            self.encoded(printer, &attr.kind, &held)
        };
        if printer.settled(&is_there).as_bool() == Some(true) {
            return Some(encode(printer));
        }
        let class = self.class_of(attr);
        let stored = printer.performs(
            &class,
            &format!("{}_attr", attr.name),
            &Code::atom(format!("{class}()"), Ty::Opaque),
        );
        printer.when(&is_there, |printer| {
            let encoded = encode(printer);
            printer.runs(stored.term.set_to(&encoded));
        });
        Some(stored)
    }

    fn class_of(&self, attr: &AttrDef) -> String {
        self.project.attr_class(&attr.kind, self.dialect)
    }

    /// The types of the results of an op that is to have these operands and attributes.
    fn inferred(&self, printer: &mut Printer, op: &OpSpec, given: &[Value]) -> Option<Value> {
        let routine = op.infer.as_ref()?;
        let names =
            op.def.operands.iter().map(|it| &it.name).chain(op.def.attrs.iter().map(|it| &it.name));
        self.draft.replace(Some(names.cloned().zip(given.iter().cloned()).collect()));
        let types = printer.apart(|printer| {
            printer.steps(&routine.steps);
            printer.value(&routine.value)
        });
        self.draft.take();
        Some(types)
    }

    pub fn build(&self, printer: &mut Printer, name: &str, arguments: &[Expr]) -> Value {
        let op = &self.project.bundle.all.ops[name];
        let def = &op.def;
        let (given, rest) = arguments.split_at(def.operands.len() + def.attrs.len());
        let (regions, results) = rest.split_at(def.regions.len());
        let builder = upstream::builder(def, &given[def.operands.len()..]);
        let is_given = |attr: &AttrDef| builder.as_ref().is_none_or(|it| it.takes(&attr.name));
        let is_read = def.operands.iter().map(|_| true).chain(def.attrs.iter().map(is_given));
        let given: Vec<_> = (given.iter().zip(is_read))
            .map(|(it, is_read)| if is_read { printer.value(it) } else { Value::none() })
            .collect();
        let results: Vec<_> = results.iter().map(|it| printer.value(it)).collect();
        let (operands, attrs) = given.split_at(def.operands.len());
        let attrs: Vec<_> = def
            .attrs
            .iter()
            .zip(attrs)
            .map(|(attr, it)| (attr, self.attribute(printer, attr, it)))
            .collect();
        let (types, result_segments) = match self.inferred(printer, op, &given) {
            Some(types) => (types, None),
            None => flattened(printer, &def.results, &results, &Ty::TYPE),
        };
        let call = match self
            .op_class(name)
            .filter(|_| result_segments.is_none() && !def.is_upstream && def.successors.is_empty())
        {
            _ if let Some(builder) = &builder => builder.call(&mut |name| {
                let operand = def.operands.iter().zip(operands).find(|it| it.0.name == name);
                match (operand, attrs.iter().find(|it| it.0.name == name), &types) {
                    (Some((port, value)), ..) => argument(printer, port, value),
                    (_, Some((attr, None)), _) => Term::call(self.class_of(attr), Vec::new()),
                    (_, Some((attr, Some(it))), _)
                        if matches!(attr.kind, AttrKind::Other(_))
                            && !self.queries.typed.borrow().contains(&it.term) =>
                    {
                        Term::call("mlir::cast<TypedAttr>", terms![it])
                    }
                    (_, Some((_, Some(it))), _) => it.term.clone(),
                    (.., Value::Items(items, _)) if def.results[0].arity == Arity::One => {
                        printer.code(&items[0]).term
                    }
                    _ => exactly(printer, "TypeRange", &types),
                }
            }),
            Some(class) => {
                let mut all = terms!["rewriter", "loc"];
                match (&types, &def.results[..]) {
                    (_, []) => {}
                    (Value::Items(items, _), [port])
                        if port.arity == Arity::One && items.len() == 1 =>
                    {
                        all.push(printer.code(&items[0]).term)
                    }
                    _ => all.push(exactly(printer, "TypeRange", &types)),
                }
                all.extend(
                    def.operands.iter().zip(operands).map(|(port, it)| argument(printer, port, it)),
                );
                all.extend(attrs.into_iter().map(|(attr, it)| match it {
                    // A builder that takes the attributes' values would fit a subclass too.
                    Some(it) if self.class_of(attr) == "Attribute" => {
                        Term::call("Attribute", terms![&it])
                    }
                    Some(it) => it.term,
                    None => Term::call(self.class_of(attr), Vec::new()),
                }));
                Term::call(class + "::create", all)
            }
            None => {
                let (operands, segments) = flattened(printer, &def.operands, operands, &Ty::VALUE);
                let given =
                    attrs.into_iter().filter_map(|(attr, it)| Some(named(&attr.name, it?.term)));
                let attrs: Vec<_> = given.chain(segments).chain(result_segments).collect();
                let (mut all, class) = (terms!["rewriter", "loc"], self.op_class(name));
                all.extend(class.is_none().then(|| Code::string(name).term));
                all.push(exactly(printer, "TypeRange", &types));
                all.push(exactly(printer, "ValueRange", &operands));
                let count = regions.len();
                all.extend((count + attrs.len() > 0).then(|| Term::braces("", attrs)));
                all.extend((count > 0).then(|| format!("/*numRegions=*/{count}").into()));
                Term::call(class.map_or("createOp".into(), |it| format!("createOpAs<{it}>")), all)
            }
        };
        let mnemonic = name.rsplit('.').next().unwrap_or_default();
        let has_class = builder.is_some() || self.op_class(name).is_some();
        if let ([port], []) = (&def.results[..], regions)
            && port.arity == Arity::One
            && has_class
        {
            let wanted = if def.is_upstream { mnemonic } else { &port.name };
            return printer.performs("Value", wanted, &Code::atom(call, Ty::VALUE)).into();
        }
        let class = if self.op_class(name).is_some() { "auto" } else { "Operation *" };
        let made =
            printer.performs(class, &format!("{mnemonic}_op"), &Code::atom(call, Ty::op(name)));
        for (region, body) in def.regions.iter().zip(regions).filter(|(_, it)| !it.is_absent()) {
            self.fill(printer, &self.region(&made, def, &region.name), body);
        }
        let mut results: Vec<_> =
            def.results.iter().map(|it| self.port(printer, &made, def, &it.name)).collect();
        if results.len() == 1 { results.remove(0) } else { Value::Tuple(results) }
    }

    fn fill(&self, printer: &mut Printer, region: &Term, body: &Expr) {
        match &body.kind {
            Kind::Convert(inner) => self.fill(printer, region, inner),
            Kind::Ir(Intrinsic::NewRegion(binding), parts) => {
                let types = printer.value(&parts[0]);
                let types = exactly(printer, "TypeRange", &types);
                let saved = Code::atom("rewriter.saveInsertionPoint()", Ty::Opaque);
                let outside = printer.performs("auto", "outside", &saved);
                let start = terms!["rewriter", "loc", region, types];
                let block = printer.performs(
                    "Block *",
                    "block",
                    &Code::call("startBlock", start, Ty::Opaque),
                );
                let arguments =
                    collected(printer, "arguments", pointed(&block, "getArguments()"), Ty::VALUE);
                printer.bind(&Pattern::Bind(binding.clone()), &arguments);
                printer.value(&parts[1]);
                printer.runs(Term::call("rewriter.restoreInsertionPoint", terms![&outside]));
            }
            _ => {
                let source = printer.expression(body).term.prefixed('*');
                let arguments = terms![source, region, region.member("end()")];
                printer.runs(Term::call("rewriter.inlineRegionBefore", arguments));
                if self.queries.is_converting {
                    let arguments = terms![region.prefixed('&'), "*typeConverter"];
                    let converted = Term::call("rewriter.convertRegionTypes", arguments);
                    let works = Code::call("failed", [converted], Ty::Bool).not();
                    printer.require(&works, &say!["has a region that cannot be converted"]);
                }
            }
        }
    }

    pub fn copy(&self, printer: &mut Printer, names: &[String], arguments: &[Expr]) -> Value {
        let (op, operands) = (printer.expression(&arguments[0]), printer.value(&arguments[1]));
        let kind = arguments[0].ty.op_kind().unwrap_or_default();
        let changes = names.iter().zip(&arguments[2..]).filter_map(|(name, value)| {
            let value = printer.value(value);
            let stored = self.attribute(printer, self.attr_def(kind, name)?, &value);
            Some(named(name, stored.map_or("Attribute()".into(), |it| it.term)))
        });
        let changes = Term::braces("", changes.collect());
        let wanted = Code::atom(pointed(&op, "getNumOperands()"), Ty::Int);
        let fits = wanted.equals(&printer.length(&operands));
        printer.require(&fits, &say!["is copied with another number of operands"]);
        let operands = exactly(printer, "ValueRange", &operands);
        let call = Term::call("cloneWith", terms!["rewriter", &op, operands, changes]);
        let copy = printer.performs("Operation *", "copy", &Code::atom(call, Ty::OP));
        collected(printer, "copied", pointed(&copy, "getResults()"), Ty::VALUE)
    }

    pub fn inline(printer: &mut Printer, arguments: &[Expr]) -> Value {
        let (region, values) = (printer.expression(&arguments[0]), printer.value(&arguments[1]));
        let wanted = Code::atom(pointed(&region, "getNumArguments()"), Ty::Int);
        let has_ops = Code::is_set(&Code::call("getLastOp", &[&region], Ty::OP));
        let fits = has_ops.and(&wanted.equals(&printer.length(&values)));
        printer.require(&fits, &say!["inlines a region that is empty, or has other arguments"]);
        let values = exactly(printer, "ValueRange", &values);
        let call =
            Code::call("inlineRegion", terms!["rewriter", &region, values], Ty::VALUE.list());
        printer.performs("SmallVector<Value>", "yielded", &call).into()
    }
}
