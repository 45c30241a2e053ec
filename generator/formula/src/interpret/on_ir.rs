//! Runs a dialect's formulas against the same `Ir` that its generated code calls.

use super::{Arguments, Frame, Interpreter};
use crate::op_state::{of_plain, plain};
use crate::{Declarations, Guard, Rewrite};
use crate::{Expr, Intrinsic, Kind, Member, Query, Routine, Ty};
use dialect::{Body, Ir, OpId, RegionId};
use ir::{Arity, Attribute, Result, Type, Value, bail, error};
use sim::{Dynamic, Graph};
use std::collections::BTreeMap;

/// What the interpreter needs of the dialects that it runs.
pub trait Dialects {
    fn declared(&self) -> &Declarations;
    /// The op's own routine for a method of `interface`, or else the default.
    fn method(&self, op: &str, interface: &str, name: &str) -> Option<&Routine<Expr>>;
}

/// What one routine runs on.
pub struct Subject<'a, 'r> {
    pub dialects: &'a dyn Dialects,
    pub ir: &'a Ir<'r>,
    pub this: Dynamic<'static>,
    /// Those of a method.
    pub arguments: Vec<Dynamic<'static>>,
}

/// `Subject`, without the lifetime that the interpreter has no use for.
pub(super) trait Host {
    fn apply<'g>(
        &self,
        intrinsic: &Intrinsic,
        expr: &Expr,
        arguments: &[Dynamic<'g>],
    ) -> Result<Dynamic<'g>>;
    /// An op whose regions are empty.
    fn create(&self, name: &str, arguments: &[Dynamic]) -> Result<OpId>;
    fn fill(&self, op: OpId, region: usize, body: Body) -> Result<()>;
    fn results<'g>(&self, op: OpId) -> Dynamic<'g>;
}

fn handle(value: &Dynamic) -> Result<u32> {
    if let Dynamic::Handle(id) = value { Ok(*id) } else { bail!("{value} is no part of the IR") }
}

/// A list, an optional or one item, as a list.
fn items<'a, 'g>(value: &'a Dynamic<'g>) -> &'a [Dynamic<'g>] {
    match value {
        Dynamic::List(items) => items,
        Dynamic::Absent => &[],
        one => std::slice::from_ref(one),
    }
}

fn values(list: &Dynamic) -> Result<Vec<Value>> {
    items(list).iter().map(|item| handle(item).map(Value)).collect()
}

fn types(list: &Dynamic) -> Result<Vec<Type>> {
    items(list).iter().map(Dynamic::get).collect()
}

fn of_values<'g>(values: Vec<Value>) -> Dynamic<'g> {
    Dynamic::List(values.into_iter().map(|value| Dynamic::Handle(value.0)).collect())
}

fn of_op<'g>(op: Option<OpId>) -> Dynamic<'g> {
    op.map_or(Dynamic::Absent, |op| Dynamic::Handle(op.0))
}

/// A value of the IR's formulas borrows nothing.
fn detached<'g>(value: &Dynamic) -> Result<Dynamic<'g>> {
    match value {
        Dynamic::Handle(id) => Ok(Dynamic::Handle(*id)),
        Dynamic::List(items) => {
            items.iter().map(detached).collect::<Result<_>>().map(Dynamic::List)
        }
        other => plain(other).map(of_plain),
    }
}

fn symbol(value: &Dynamic) -> Result<Attribute> {
    value.get().map(Attribute::Type).or_else(|_| value.get())
}

impl<'a, 'r> Subject<'a, 'r> {
    pub fn op(dialects: &'a dyn Dialects, ir: &'a Ir<'r>, op: OpId) -> Self {
        Self::new(dialects, ir, Dynamic::Handle(op.0))
    }

    pub fn new(dialects: &'a dyn Dialects, ir: &'a Ir<'r>, this: Dynamic<'static>) -> Self {
        Self { dialects, ir, this, arguments: Vec::new() }
    }

    fn in_frame<T>(&self, run: impl FnOnce(&mut Frame) -> Result<T>) -> Result<T> {
        let (ops, g, fields) = (BTreeMap::new(), Graph::default(), Arguments::new());
        let interpreter = Interpreter { host: Some(self), ..Interpreter::new(&ops, &g) };
        run(&mut interpreter.frame(&fields, false))
    }

    pub fn verify(&self, rules: &Routine<()>) -> Result<()> {
        if rules.steps.is_empty() {
            Ok(())
        } else {
            self.in_frame(|it| it.steps(&rules.steps).map(drop))
        }
    }

    pub fn value<'g>(&self, routine: &Routine<Expr>) -> Result<Dynamic<'g>> {
        self.in_frame(|frame| {
            frame.steps(&routine.steps)?;
            detached(&frame.value(&routine.value)?)
        })
    }

    /// Whether it applied.
    pub fn rewrite(&self, rewrite: &Rewrite) -> Result<bool> {
        self.in_frame(|frame| {
            for guard in &rewrite.guards {
                let holds = match guard {
                    Guard::Let(pattern, value) => frame.define(pattern, value).map(|()| true)?,
                    Guard::That(condition) => frame.holds(condition)?,
                    Guard::Present(pattern, optional) => match frame.value(optional)? {
                        Dynamic::Absent => false,
                        value => frame.matches(pattern, &value),
                    },
                };
                if !holds {
                    return Ok(false);
                }
            }
            let replacement = values(&frame.value(&rewrite.becomes)?)?;
            self.ir.replace(OpId(handle(&self.this)?), &replacement)?;
            for op in &rewrite.erase {
                self.ir.erase(OpId(handle(&frame.value(op)?)?))?;
            }
            Ok(true)
        })
    }

    fn port<'g>(&self, op: OpId, name: &str, is_list: bool) -> Dynamic<'g> {
        let values = self.ir.values(op, name);
        if is_list {
            of_values(values)
        } else {
            values.first().map(|it| Dynamic::Handle(it.0)).into()
        }
    }

    fn method<'g>(
        &self,
        op: OpId,
        interface: &str,
        name: &str,
        given: &[Dynamic],
    ) -> Result<Dynamic<'g>> {
        let arguments = given.iter().map(detached).collect::<Result<_>>()?;
        let routine = self.dialects.method(&self.ir.name(op), interface, name);
        Self { arguments, ..Self::op(self.dialects, self.ir, op) }
            .value(routine.ok_or_else(|| error!("has no `{name}`"))?)
    }

    fn query<'g>(&self, query: Query, arguments: &[Dynamic<'g>]) -> Result<Dynamic<'g>> {
        let (ir, first, last) = (self.ir, &arguments[0], &arguments[arguments.len() - 1]);
        let (op, value, region) = (
            || handle(first).map(OpId),
            || handle(first).map(Value),
            || handle(first).map(RegionId),
        );
        let ty = || last.get::<Type>();
        Ok(match query {
            Query::Name => ir.name(op()?).into(),
            Query::Parent => of_op(ir.parent(op()?)),
            Query::Previous => of_op(ir.previous(op()?)),
            Query::Next => of_op(ir.next(op()?)),
            Query::Lookup => of_op(ir.lookup(op()?, &last.get::<String>()?)),
            Query::Operands => of_values(ir.operands(op()?)),
            Query::Results => of_values(ir.results(op()?)),
            Query::Arguments => of_values(ir.arguments(region()?)),
            Query::Ops => {
                Dynamic::List(ir.ops(region()?).into_iter().map(Some).map(of_op).collect())
            }
            Query::Terminator => of_op(ir.last_op(region()?)),
            Query::Producer => of_op(ir.producer(value()?)),
            Query::User => of_op(ir.only_user(value()?)),
            Query::Uses => ir.use_count(value()?).into(),
            Query::Splat => ir.splat(value()?).into(),
            Query::TypeOf => ir.type_of(value()?).into(),
            Query::TypesOf => ir.types_of(&values(first)?).into(),
            Query::AttrType => ir.attribute_type(&first.get()?)?.into(),
            Query::IsInt => ir.is_int(&ty()?).into(),
            Query::IsFloat => ir.is_float(&ty()?).into(),
            Query::IsMemRef => ir.is_memref(&ty()?).into(),
            Query::IsTensor => ir.is_tensor(&ty()?).into(),
            Query::Bits => ir.bits(&ty()?)?.into(),
            Query::Shape => ir.shape(&ty()?)?.into(),
            Query::Element => ir.element(&ty()?)?.into(),
            Query::WithElement => ir.with_element(&first.get()?, &ty()?)?.into(),
            Query::Inputs => ir.inputs(&ty()?)?.into(),
            Query::Outputs => ir.outputs(&ty()?)?.into(),
            Query::TensorType => ir.tensor_type(&first.get::<Vec<_>>()?, &ty()?)?.into(),
            Query::MemRefType => ir.memref_type(&first.get::<Vec<_>>()?, &ty()?)?.into(),
            Query::FunctionType => ir.function_type(&types(first)?, &types(last)?).into(),
            Query::IntAttr => ir.int_attribute(first.get()?, &ty()?)?.into(),
            Query::FloatAttr => ir.float_attribute(first.get()?, &ty()?)?.into(),
            Query::IntOf => ir.int_of(&first.get()?)?.into(),
            Query::FloatOf => ir.float_of(&first.get()?)?.into(),
            Query::ConvertedValue => Dynamic::Handle(ir.converted(value()?)?.0),
            Query::ConvertedType => ir.converted_type(&ty()?)?.into(),
        })
    }
}

impl Host for Subject<'_, '_> {
    fn apply<'g>(
        &self,
        intrinsic: &Intrinsic,
        expr: &Expr,
        arguments: &[Dynamic<'g>],
    ) -> Result<Dynamic<'g>> {
        let (ir, op) = (self.ir, || handle(&arguments[0]).map(OpId));
        Ok(match intrinsic {
            Intrinsic::This => detached(&self.this)?,
            Intrinsic::Member(Member::Operand | Member::Result, name) => {
                self.port(op()?, name, matches!(expr.ty, Ty::List(_)))
            }
            Intrinsic::Member(Member::Attr, name) => of_plain(ir.attr(op()?, name)?),
            Intrinsic::Member(Member::Region, name) => Dynamic::Handle(ir.region(op()?, name).0),
            Intrinsic::Member(Member::Method, name) => self.method(
                op()?,
                expr.children()[0].ty.op_kind().unwrap_or_default(),
                name,
                &arguments[1..],
            )?,
            Intrinsic::Cast(kind) => of_op(op().ok().filter(|&op| ir.is(op, kind))),
            Intrinsic::Query(query) => self.query(*query, arguments)?,
            Intrinsic::Literal(text) if expr.ty == Ty::TYPE => ir.ty(text)?.into(),
            Intrinsic::Literal(text) => ir.attribute(text)?.into(),
            Intrinsic::Make(name) => {
                of_plain(ir.make(name, arguments.iter().map(plain).collect::<Result<_>>()?)?)
            }
            Intrinsic::Is(name) => ir.is_symbol(symbol(&arguments[0])?, name).into(),
            Intrinsic::Parameter(name, index) => {
                let def = self.dialects.declared().symbols.symbol(name);
                let param =
                    &def.ok_or_else(|| error!("{name} is not declared"))?.params[*index].name;
                of_plain(ir.param(symbol(&arguments[0])?, name, param)?)
            }
            Intrinsic::Argument(_, position) => detached(&self.arguments[*position])?,
            Intrinsic::Option(name) => of_plain(ir.option(name)?),
            Intrinsic::Copy(names) => {
                let changes =
                    names.iter().zip(&arguments[2..]).map(|(name, it)| Ok((&**name, plain(it)?)));
                of_values(ir.copy(
                    op()?,
                    &values(&arguments[1])?,
                    changes.collect::<Result<_>>()?,
                )?)
            }
            Intrinsic::Inline => {
                of_values(ir.inline(RegionId(handle(&arguments[0])?), &values(&arguments[1])?)?)
            }
            Intrinsic::Build(_) | Intrinsic::NewRegion(_) => bail!("this is not built here"),
        })
    }

    fn create(&self, name: &str, arguments: &[Dynamic]) -> Result<OpId> {
        let def = &self.dialects.declared().ops[name];
        let (operands, rest) = arguments.split_at(def.operands.len());
        let (attrs, results) = rest.split_at(def.attrs.len());
        let op = operands
            .iter()
            .try_fold(self.ir.op(name), |op, it| values(it).map(|it| op.operand(it)))?;
        let op = attrs.iter().try_fold(op, |op, it| plain(it).map(|it| op.attr(it)))?;
        results.iter().try_fold(op, |op, it| types(it).map(|it| op.result(it)))?.build()
    }

    fn fill(&self, op: OpId, region: usize, body: Body) -> Result<()> {
        let name = &self.dialects.declared().ops[&self.ir.name(op)].regions[region].name;
        self.ir.fill(self.ir.region(op, name), body)
    }

    fn results<'g>(&self, op: OpId) -> Dynamic<'g> {
        let ports = self.dialects.declared().ops[&self.ir.name(op)].results.iter();
        let mut results: Vec<_> =
            ports.map(|it| self.port(op, &it.name, it.arity == Arity::Variadic)).collect();
        if results.len() == 1 { results.remove(0) } else { Dynamic::List(results) }
    }
}

impl<'g> Frame<'_, '_, 'g> {
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: &Intrinsic,
        arguments: &[Expr],
        expr: &Expr,
    ) -> Result<Dynamic<'g>> {
        let host =
            self.interpreter.host.ok_or_else(|| error!("only a dialect's formula reads the IR"))?;
        let Intrinsic::Build(name) = intrinsic else {
            return host.apply(intrinsic, expr, &self.values(arguments)?);
        };
        let (regions, others): (Vec<_>, Vec<_>) =
            arguments.iter().partition(|it| it.ty == Ty::REGION);
        let others: Result<Vec<_>> = others.into_iter().map(|it| self.value(it)).collect();
        let op = host.create(name, &others?)?;
        for (index, region) in regions.into_iter().enumerate().filter(|(_, it)| !it.is_absent()) {
            let body = match &region.kind {
                Kind::Ir(Intrinsic::NewRegion(binding), parts) => {
                    Body::new(types(&self.value(&parts[0])?)?, |arguments| {
                        self.locals.insert(binding.id, of_values(arguments));
                        self.value(&parts[1]).map(drop)
                    })
                }
                _ => Body::Moved(RegionId(handle(&self.value(region)?)?)),
            };
            host.fill(op, index, body)?;
        }
        Ok(host.results(op))
    }
}
