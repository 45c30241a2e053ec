//! Formulas about the IR, in C++: how they read it.

use super::constraints::storage;
use super::names::Sort;
use super::queries::{Queries, own, pointed};
use super::tablegen::option_name;
use super::{Project, upstream};
use crate::dialect::default_of;
use anyhow::Result;
use dialect::{AttrDef, AttrKind, Constraint, OpDef, Plain, Port};
use emit::cpp::{Body, Code, Failure, Printer, Target, Term, Value, getter};
use emit::{say, terms};
use formula::{Const, Enum, Expr, Intrinsic, Kind, Member, Query, Ty};
use ir::Arity;
use model::dialect::formula_type;
use std::cell::RefCell;
use std::collections::BTreeMap;

pub struct Formulas<'a> {
    pub project: &'a Project<'a>,
    /// The dialect in whose namespace the code stands.
    pub dialect: &'a str,
    /// What the formula is about.
    pub this: &'a str,
    pub queries: Queries<'a>,
    /// The operands and attributes of an op that is about to be built, whose results are inferred.
    pub draft: RefCell<Option<BTreeMap<String, Value>>>,
}

/// The lists of values whose types MLIR gives in one call.
const LISTS: [(Query, &str); 3] =
    [(Query::Operands, "Operand"), (Query::Results, "Result"), (Query::Arguments, "Argument")];

pub const SHAPED: &str = "RankedTensorType, MemRefType, VectorType";

pub fn is_a(classes: &str, value: &Code) -> Code {
    Code::call(&format!("mlir::isa<{classes}>"), &[value], Ty::Bool)
}

/// A handle that may be null, as an optional.
pub fn nullable(printer: &mut Printer, name: &str, handle: &Code) -> Value {
    let handle = printer.hold(name, handle);
    Value::Maybe(Code::is_set(&handle), Value::from(handle).into())
}

/// The name that a function has for a parameter, or for an argument of a method.
pub fn given(name: &str) -> String {
    format!("given{}", &getter(name)[3..])
}

pub fn collected(printer: &mut Printer, name: &str, range: Term, item: Ty) -> Value {
    let list = printer.collected(range, item);
    printer.name(&list, name);
    list
}

/// `value` as `class`. It must be one of `classes`, which the message calls `noun`.
pub fn expect(printer: &mut Printer, value: &Code, classes: &str, class: &str, noun: &str) -> Code {
    printer.require(&is_a(classes, value), &say!["expected ", [noun], ", but found ", value]);
    Code::call(&format!("mlir::cast<{class}>"), [value], Ty::Opaque)
}

impl<'a> Formulas<'a> {
    pub fn new(project: &'a Project<'a>, dialect: &'a str, this: &'a str) -> Self {
        let (draft, queries) = Default::default();
        Self { project, dialect, this, queries, draft }
    }

    /// The statements of a function in which `context` is declared, if they need it.
    pub fn write(
        &self,
        context: &str,
        failure: Failure,
        body: impl FnOnce(&mut Printer),
    ) -> Result<String> {
        Ok(self.body(context, failure, body)?.text)
    }

    pub fn body(
        &self,
        context: &str,
        failure: Failure,
        write: impl FnOnce(&mut Printer),
    ) -> Result<Body> {
        let project = self.project;
        let mut printer =
            Printer::new(project.bundle.model, self, &project.helpers, "context", failure);
        printer.checks = true;
        write(&mut printer);
        let mut body = printer.finish()?;
        // The function that infers types has a location of its own.
        let location = if self.this == "adaptor" { "" } else { "op->getLoc()" };
        for (ty, name, value) in
            [("Location ", "loc", location), ("MLIRContext *", "context", context)]
        {
            if !value.is_empty() && body.uses.contains(name) {
                body.text.insert_str(0, &format!("{ty}{name} = {value};\n"));
            }
        }
        Ok(body)
    }

    pub fn path(&self, sort: Sort, name: &str) -> Option<String> {
        self.project.names.path(sort, name, self.dialect)
    }

    /// As an `Operation *`.
    pub fn plain(&self, op: &Code) -> Code {
        match op.ty.op_kind().and_then(|kind| self.op_class(kind)) {
            Some(_) => op.method("getOperation()", Ty::OP),
            None => op.clone(),
        }
    }

    fn cast(&self, printer: &mut Printer, kind: &str, optional: &Value) -> Value {
        let (is_there, Value::Code(op)) = optional.presence() else { return Value::none() };
        let op = match is_there.term == Code::is_set(op).term {
            true => self.plain(op),
            false => is_there.choose(&self.plain(op), &Code::atom("nullptr", Ty::OP)),
        };
        let cast = match (self.op_class(kind), self.path(Sort::Kind, kind)) {
            (Some(class), _) => {
                Code::call(&format!("mlir::dyn_cast_if_present<{class}>"), &[&op], Ty::op(kind))
            }
            (_, Some(class)) => Code::call(&format!("castToTrait<{class}>"), &[&op], Ty::op(kind)),
            _ => Code::call("castToName", &[&op, &Code::string(kind)], Ty::op(kind)),
        };
        let name = kind.rsplit('.').next().unwrap_or_default();
        nullable(printer, &format!("{name}_op"), &cast)
    }

    /// The values of one port of an op that has no class here, as a `ValueRange`.
    fn range_of(op: &Code, ports: &[Port], index: usize, noun: &str) -> Term {
        let all =
            Term::call("ValueRange", vec![op.arrow(&format!("get{noun}s()"), Ty::Opaque).term]);
        let after = ports.len() - index - 1;
        if Port::need_segments(ports) {
            let sizes = Code::string(&format!("{}SegmentSizes", noun.to_lowercase()));
            return Term::call("getSegment", terms![op, &sizes, all, index.to_string()]);
        }
        let dropped = |range: Term, end: &str, count: usize| {
            if count == 0 { range } else { range.member(&format!("drop_{end}({count})")) }
        };
        match ports.iter().position(|port| port.arity != Arity::One) {
            Some(open) if open < index => all.member(&format!("take_back({})", after + 1)),
            Some(open) if open == index => dropped(dropped(all, "front", index), "back", after),
            _ => dropped(all, "front", index),
        }
    }

    pub fn port(&self, printer: &mut Printer, op: &Code, def: &OpDef, name: &str) -> Value {
        let mut lists = [(&def.operands, "Operand"), (&def.results, "Result")].into_iter();
        let found = lists.find_map(|it| Some((it, it.0.iter().position(|it| it.name == name)?)));
        let Some(((ports, noun), index)) = found else { return Value::Never };
        let arity = ports[index].arity;
        let term = match (self.op_class(&def.name), arity) {
            (Some(_), _) => self.field(op, def, name),
            _ if ports[..=index].iter().all(|it| it.arity == Arity::One) => {
                op.arrow(&format!("get{noun}({index})"), Ty::VALUE).term
            }
            (_, Arity::Variadic) => Self::range_of(op, ports, index, noun),
            _ => Term::call("getFirstValue", vec![Self::range_of(op, ports, index, noun)]),
        };
        match arity {
            Arity::One => {
                let value = printer.hold(name, &Code::atom(term, Ty::VALUE));
                let ty = value.method("getType()", Ty::TYPE);
                self.trust(printer, op, &ty, &ports[index].constraint);
                value.into()
            }
            Arity::Optional => nullable(printer, name, &Code::atom(term, Ty::VALUE)),
            Arity::Variadic => collected(printer, name, term, Ty::VALUE),
        }
    }

    /// ODS has checked the parts of `op` before any formula runs, but for one that infers types.
    pub fn trust(
        &self,
        printer: &mut Printer,
        op: impl Into<Term>,
        part: &Code,
        constraint: &Constraint,
    ) {
        let classes = match constraint {
            Constraint::Symbol(name, _) => self.path(Sort::Symbol, name),
            Constraint::Container(it, _) if it.has_shape() => Some(SHAPED.into()),
            _ => None,
        };
        if let Some(classes) =
            classes.filter(|_| op.into() == self.subject() && self.this != "adaptor")
        {
            printer.assume(&is_a(&classes, part));
        }
    }

    fn subject(&self) -> Term {
        self.this.strip_prefix('*').map_or(self.this.into(), |it| Term::from(it).prefixed('*'))
    }

    fn field(&self, op: &Code, def: &OpDef, name: &str) -> Term {
        let name = if def.is_upstream {
            upstream::field_name(name)
        } else {
            self.project.names.member(&def.name, name)
        };
        self.getter(op, &getter(name))
    }

    fn getter(&self, op: &Code, method: &str) -> Term {
        own(&op.term.member(&format!("{method}()")))
    }

    pub fn region(&self, op: &Code, def: &OpDef, name: &str) -> Term {
        match self.op_class(&def.name) {
            Some(_) => self.field(op, def, name),
            None => {
                let index = def.regions.iter().position(|it| it.name == name).unwrap_or_default();
                op.arrow(&format!("getRegion({index})"), Ty::REGION).term
            }
        }
    }

    /// The attribute called `name` of an op or an interface.
    pub fn attr_def(&self, kind: &str, name: &str) -> Option<&'a AttrDef> {
        let declared = &self.project.bundle.all.declared;
        let attrs = declared
            .interfaces
            .get(kind)
            .map(|it| &it.attrs)
            .or(declared.ops.get(kind).map(|it| &it.attrs));
        attrs?.iter().find(|attr| attr.name == name)
    }

    fn decoded(&self, printer: &mut Printer, stored: &Code, kind: &AttrKind, ty: &Ty) -> Value {
        Value::Code(match kind {
            AttrKind::Unit => Code::is_set(stored),
            AttrKind::Int(_) | AttrKind::OddInt(_) | AttrKind::Bits(_) => {
                Code::call("getIntegerValue", &[stored], Ty::Int)
            }
            AttrKind::Float(_) => stored.method("getValueAsDouble()", Ty::Float),
            AttrKind::Enum(_) => {
                let cast = format!("static_cast<{}>", printer.cpp_type(ty));
                Code::call(&cast, &[&stored.method("getInt()", Ty::Int)], ty.clone())
            }
            AttrKind::Array(_) | AttrKind::DenseArray(_) => {
                return printer.computed(&Code::call("getIntegers", &[stored], Ty::ints()));
            }
            AttrKind::Strings => {
                return collected(
                    printer,
                    "texts",
                    stored.term.member("getAsValueRange<StringAttr>()"),
                    Ty::Text,
                );
            }
            AttrKind::Other(_) | AttrKind::Builtin(_) => Code::atom(stored, Ty::ATTRIBUTE),
            _ => stored.method("getValue()", ty.clone()),
        })
    }

    fn attr(&self, printer: &mut Printer, op: &Code, kind: &str, attr: &AttrDef) -> Value {
        let (name, ty, has_class) = (&attr.name, formula_type(attr), self.op_class(kind).is_some());
        let is_own_op = self.project.bundle.all.ops.get(kind).is_some_and(|it| !it.def.is_upstream);
        if has_class && is_own_op && !attr.optional {
            let direct = Code::atom(self.getter(op, &getter(name)), ty.clone());
            match &attr.kind {
                AttrKind::Enum(_) | AttrKind::String | AttrKind::Symbol | AttrKind::Bool => {
                    return direct.into();
                }
                AttrKind::Type(Constraint::Function) if attr.default.is_none() => {
                    let held = printer.hold(name, &direct);
                    printer.assume(&is_a("FunctionType", &held));
                    return held.into();
                }
                AttrKind::Other(wanted) if attr.default.is_none() => {
                    let held = printer.hold(name, &direct);
                    self.trust(printer, op, &held, wanted);
                    return held.into();
                }
                _ => {}
            }
        }
        let by_name = |getter: &str| op.arrow(&format!("{getter}(\"{name}\")"), Ty::Opaque);
        let stored = match (has_class, &attr.kind) {
            (true, _) => Code::atom(self.getter(op, &format!("{}Attr", getter(name))), Ty::Opaque),
            (false, AttrKind::Other(_)) => by_name("getAttr"),
            (false, kind) => by_name(&format!("getAttrOfType<{}>", storage(kind))),
        };
        let value = self.decoded(printer, &stored, &attr.kind, ty.present());
        match default_of(attr).filter(|_| !has_class) {
            Some(default) => {
                let otherwise = |printer: &mut Printer| self.plain_value(printer, default, &ty);
                printer.branch(&Code::is_set(&stored), |_| value, otherwise)
            }
            None if ty.is_optional() => Value::Maybe(Code::is_set(&stored), value.into()),
            None => value,
        }
    }

    fn plain_value(&self, printer: &mut Printer, value: Plain, ty: &Ty) -> Value {
        let constant = match value {
            Plain::Absent => Const::Absent,
            Plain::Bool(value) => Const::Bool(value),
            Plain::Int(value) => Const::Int(value),
            Plain::Float(value) => Const::Float(value),
            Plain::Text(text) => Const::Text(text),
            Plain::Ints(values) => return Value::ints(values.into_iter().map(Code::int)),
            Plain::Texts(texts) => {
                return Value::Items(
                    texts.iter().map(|it| Code::string(it).into()).collect(),
                    Ty::Text,
                );
            }
            Plain::Type(it) => return self.literal(printer, &it.to_string(), ty).into(),
            Plain::Attribute(it) => return self.literal(printer, &it.to_string(), ty).into(),
        };
        printer.constant(&constant, ty)
    }

    fn member(
        &self,
        printer: &mut Printer,
        arguments: &[Expr],
        member: Member,
        name: &str,
        ty: &Ty,
    ) -> Value {
        let (Some(kind), Value::Code(op)) =
            (arguments[0].ty.op_kind(), printer.value(&arguments[0]))
        else {
            return Value::Never;
        };
        let def = || &self.project.bundle.all.ops[kind].def;
        match member {
            Member::Operand | Member::Result => self.port(printer, &op, def(), name),
            Member::Region => {
                Code::atom(self.region(&op, def(), name).prefixed('&'), Ty::REGION).into()
            }
            Member::Attr => self
                .attr_def(kind, name)
                .map_or(Value::Never, |it| self.attr(printer, &op, kind, it)),
            Member::Method => {
                let given = arguments[1..].iter().map(|it| printer.expression(it).term).collect();
                let mut call = Code::atom(
                    op.term.method(self.project.names.method(kind, name), given),
                    ty.clone(),
                );
                if self.project.fallible.contains(&(kind.to_owned(), name.to_owned())) {
                    let held = printer.declare(
                        "auto",
                        &format!("maybe_{name}"),
                        &Code::atom(&call, Ty::Opaque),
                    );
                    printer.require(
                        &Code::call("failed", [&held], Ty::Bool).not(),
                        &say!["cannot tell `", [name], "`"],
                    );
                    call = held.prefixed('*', ty.clone());
                }
                match ty {
                    Ty::List(_) => printer.computed(&call),
                    Ty::Optional(_) => {
                        let held = printer.hold(name, &call);
                        printer.unpack(&held)
                    }
                    _ => call.into(),
                }
            }
        }
    }

    fn parameter(
        &self,
        printer: &mut Printer,
        of: &Expr,
        name: &str,
        index: usize,
        ty: &Ty,
    ) -> Value {
        let param = &self.project.bundle.all.symbols[name].def.params[index];
        let (value, member) =
            (printer.expression(of), self.project.names.member(name, &param.name));
        // In its own verifier, the type or attribute does not exist yet.
        let stored = match value.term == "self".into() {
            true => Code::atom(given(member), ty.clone()),
            false => {
                let class = self.path(Sort::Symbol, name).unwrap_or_default();
                expect(printer, &value, &class, &class, name)
                    .method(&format!("{}()", getter(member)), ty.clone())
            }
        };
        match param.kind {
            AttrKind::Float(_) | AttrKind::DenseArray(_) => {
                self.decoded(printer, &stored, &param.kind, ty)
            }
            AttrKind::Bits(_) => Code::call("static_cast<int64_t>", [&stored], Ty::Int).into(),
            _ => stored.into(),
        }
    }

    fn is(&self, printer: &mut Printer, name: &str, of: &Expr) -> Code {
        let value = printer.expression(of);
        match self.path(Sort::Symbol, name) {
            Some(class) => is_a(&class, &value),
            None => value.equals(&self.literal(printer, name, &of.ty)),
        }
    }
}

impl Target for Formulas<'_> {
    fn enumeration(&self, definition: &Enum) -> Option<String> {
        match self.project.bundle.is_ttir {
            true => Some(definition.name.clone()),
            false => self.path(Sort::Enum, &definition.mnemonic),
        }
    }

    fn op_class(&self, kind: &str) -> Option<String> {
        let is_trait =
            self.project.bundle.all.interfaces.get(kind).is_some_and(|it| it.def.is_trait);
        self.path(Sort::Kind, kind)
            .filter(|_| !is_trait)
            .or_else(|| upstream::op_class(self.project.bundle.all.ops.get(kind)?))
    }

    fn intrinsic(
        &self,
        printer: &mut Printer,
        intrinsic: &Intrinsic,
        arguments: &[Expr],
        ty: &Ty,
    ) -> Value {
        let drafted = |name: &str| self.draft.borrow().as_ref()?.get(name).cloned();
        match intrinsic {
            Intrinsic::This => Code::atom(self.subject(), ty.clone()).into(),
            Intrinsic::Member(member, name) => {
                drafted(name).unwrap_or_else(|| self.member(printer, arguments, *member, name, ty))
            }
            Intrinsic::Cast(kind) => {
                let optional = printer.value(&arguments[0]);
                self.cast(printer, kind, &optional)
            }
            Intrinsic::Query(query) => {
                if let (Query::TypesOf, Kind::Ir(Intrinsic::Query(inner), of)) =
                    (query, &arguments[0].kind)
                    && let Some((_, noun)) = LISTS.iter().find(|it| it.0 == *inner)
                {
                    let types = pointed(&printer.expression(&of[0]), &format!("get{noun}Types()"));
                    return collected(printer, &format!("{noun}Types"), types, Ty::TYPE);
                }
                let values: Vec<_> = arguments.iter().map(|it| printer.value(it)).collect();
                if let (Query::TypesOf, Value::Items(items, _)) = (query, &values[0]) {
                    let types =
                        items.iter().map(|it| printer.code(it).method("getType()", Ty::TYPE));
                    return Value::Items(types.map(Value::from).collect(), Ty::TYPE);
                }
                let arguments: Vec<_> = values.iter().map(|it| printer.code(it)).collect();
                self.queries.query(printer, *query, &arguments, ty)
            }
            Intrinsic::Argument(name, _) => Code::atom(given(name), ty.clone()).into(),
            Intrinsic::Literal(text) => self.literal(printer, text, ty).into(),
            Intrinsic::Make(name) => self.make(printer, name, arguments, ty).into(),
            Intrinsic::Is(name) => self.is(printer, name, &arguments[0]).into(),
            Intrinsic::Parameter(name, index) => {
                self.parameter(printer, &arguments[0], name, *index, ty)
            }
            Intrinsic::Option(name) if *ty == Ty::Text => {
                Code::atom(format!("StringRef(options.{})", option_name(name)), Ty::Text).into()
            }
            Intrinsic::Option(name) => {
                Code::atom(format!("options.{}", option_name(name)), ty.clone()).into()
            }
            Intrinsic::Build(name) => self.build(printer, name, arguments),
            Intrinsic::NewRegion(_) => printer.unsupported("a new region belongs to a new op", ty),
            Intrinsic::Copy(attrs) => self.copy(printer, attrs, arguments),
            Intrinsic::Inline => Self::inline(printer, arguments),
        }
    }
}
