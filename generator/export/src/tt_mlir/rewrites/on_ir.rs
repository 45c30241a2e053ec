//! How a fold reads and builds the tree's ops.

use super::super::names::getter;
use super::super::target::Source;
use crate::dialect::ods::{Queries, nullable, range};
use emit::cpp::{Code, Printer, Target, Tensor, Term, Value};
use formula::{Enum, Expr, Intrinsic, Kind, Member, Query, Ty};
use ir::{Arity, DType};
use model::{Fact, Field, Op};
use std::cell::RefCell;
use std::collections::BTreeSet;

pub struct OnIr<'a> {
    source: &'a Source<'a>,
    queries: Queries<'a>,
    /// The values whose `getType` gives a `RankedTensorType`, and the types that are one.
    ranked: RefCell<BTreeSet<Term>>,
}

impl<'a> OnIr<'a> {
    pub fn new(source: &'a Source<'a>) -> Self {
        Self { source, queries: Queries::default(), ranked: RefCell::default() }
    }

    fn mark(&self, code: Code) -> Code {
        self.ranked.borrow_mut().insert(code.term.clone());
        code
    }

    fn as_ranked(&self, ty: Code, is_so: bool) -> Code {
        match is_so || self.ranked.borrow().contains(&ty.term) {
            true => self.mark(ty),
            false => self.mark(Code::call("mlir::cast<RankedTensorType>", [&ty], Ty::TYPE)),
        }
    }

    fn type_of(&self, value: &Code) -> Code {
        let is_ranked = self.ranked.borrow().contains(&value.term);
        self.as_ranked(value.method("getType()", Ty::TYPE), is_ranked)
    }

    fn member(
        &self,
        printer: &mut Printer,
        of: &Expr,
        member: Member,
        name: &str,
        ty: &Ty,
    ) -> Value {
        let op = of.ty.op_kind().and_then(|kind| printer.model.ops.get(kind));
        let (Some(op), Value::Code(owner)) = (op, printer.value(of)) else {
            return printer.unsupported(&format!("it reads `{name}` of an interface"), ty);
        };
        let (signature, pairs) = (&op.signature, self.source.pair(op).unwrap_or_default());
        let paired =
            pairs.into_iter().find(|it| it.1.is_some_and(|it| signature.field_name(it) == name));
        let accessor = |name: &str| owner.method(&format!("{}()", getter(name)), Ty::VALUE);
        let port = |printer: &mut Printer, arity, value: Code| match arity {
            Arity::One => self.mark(printer.declare("auto", name, &value)).into(),
            Arity::Optional => {
                Value::Maybe(Code::is_set(&value), Value::from(self.mark(value)).into())
            }
            Arity::Variadic => printer.collected(&value, Ty::VALUE),
        };
        match (member, paired, &signature.results[..]) {
            (Member::Operand, Some((argument, _)), _) => {
                port(printer, argument.arity, accessor(&argument.name))
            }
            (Member::Attr, Some((_, Some(Field::Attr(index)))), _) => {
                self.source.attr_of(printer, &owner, op, index)
            }
            (Member::Result, _, [only]) if only.arity == Arity::One => {
                port(printer, Arity::One, accessor("result"))
            }
            (Member::Result, _, results) if results.iter().all(|it| it.arity == Arity::One) => {
                let at = results.iter().position(|it| it.name == name).unwrap_or_default();
                owner.arrow(&format!("getResult({at})"), Ty::VALUE).into()
            }
            _ => printer
                .unsupported(&format!("the tree's {} has no `{name}`", signature.full_name()), ty),
        }
    }

    fn cast(&self, printer: &mut Printer, kind: &str, of: &Expr, ty: &Ty) -> Value {
        let Some(class) = self.op_class(kind) else {
            let reason = format!("the tree has no {kind} of its own that is like the spec's");
            return printer.unsupported(&reason, ty);
        };
        let cast = match &of.kind {
            Kind::Ir(Intrinsic::Query(Query::Producer), value) => printer
                .expression(&value[0])
                .method(&format!("getDefiningOp<{class}>()"), Ty::op(kind)),
            _ => {
                let optional = printer.value(of);
                let (is_there, Value::Code(op)) = optional.presence() else { return Value::none() };
                let op = match op.ty.op_kind() {
                    Some(_) => op.method("getOperation()", Ty::OP),
                    None => op.clone(),
                };
                let op = is_there.choose(&op, &Code::atom("nullptr", Ty::OP));
                Code::call(&format!("mlir::dyn_cast_if_present<{class}>"), [&op], Ty::op(kind))
            }
        };
        nullable(printer, &format!("{}_op", kind.rsplit('.').next().unwrap_or_default()), &cast)
    }

    fn query(&self, printer: &mut Printer, query: Query, given: &[Code], ty: &Ty) -> Value {
        let is_ranked = self.ranked.borrow().contains(&given[0].term);
        match query {
            Query::TypeOf => self.type_of(&given[0]).into(),
            Query::Shape if is_ranked => Tensor::of_type(&given[0], None).shape,
            Query::Element if is_ranked => given[0].method("getElementType()", Ty::TYPE).into(),
            Query::TensorType => {
                self.mark(Code::call("RankedTensorType::get", given, Ty::TYPE)).into()
            }
            _ => self.queries.query(printer, query, given, ty),
        }
    }

    /// An operand of a new op, as a tensor formula has it.
    fn operand(&self, printer: &mut Printer, value: &Value) -> Value {
        match value {
            Value::Code(list) if matches!(list.ty, Ty::List(_)) => {
                Code::atom(list, Ty::Tensor.list()).into()
            }
            Value::Code(value) => {
                Tensor::of_type(&self.type_of(value), Some(Code::atom(value, Ty::Tensor))).into()
            }
            Value::Items(items, _) => {
                Value::Items(items.iter().map(|it| self.operand(printer, it)).collect(), Ty::Tensor)
            }
            Value::Maybe(is_there, held) => {
                let optional = Value::Maybe(is_there.clone(), self.operand(printer, held).into());
                if let Value::Code(value) = &**held
                    && is_there.term == Code::is_set(value).term
                {
                    printer.remember_operand(&optional, value);
                }
                optional
            }
            other => other.clone(),
        }
    }

    /// It keeps the attributes that only the tree has.
    fn copy(&self, printer: &mut Printer, given: &[Expr]) -> Value {
        let (op, operands) = (printer.expression(&given[0]), printer.expression(&given[1]));
        let call = Code::call("rewriter.clone", vec![op.term.prefixed('*')], Ty::OP);
        let copy = printer.performs("Operation *", "copy", &call);
        let target = copy.term.prefixed('*');
        printer.runs(target.method("setOperands", vec![range("ValueRange", &operands)]));
        printer.collected(target.member("getResults()"), Ty::VALUE)
    }

    fn build(&self, printer: &mut Printer, op: &Op, arguments: &[Expr]) -> Value {
        let signature = &op.signature;
        let given: Vec<_> = arguments.iter().map(|it| printer.value(it)).collect();
        let (operands, rest) = given.split_at(signature.operands.len());
        let (attrs, types) = rest.split_at(signature.attrs.len());
        let stated = |ty: &Value| match ty.presence() {
            (is_there, Value::Code(ty)) if is_there.as_bool() == Some(true) => {
                Some(Tensor::of_type(&self.as_ranked(ty.clone(), false), None))
            }
            _ => None,
        };
        let results: Option<Vec<_>> = types.iter().map(stated).collect();
        let field = |field| match (field, &results) {
            (Field::Operand(at), _) => self.operand(printer, &operands[at]),
            (Field::Attr(at), _) => attrs[at].clone(),
            (Field::Fact(at, Fact::Shape), Some(results)) => results[at].shape.clone(),
            (Field::Fact(at, Fact::DType), Some(results)) => results[at].dtype.clone().into(),
            _ => signature.default_of(field).map_or(Value::Never, |it| printer.value(&it)),
        };
        let fields: Vec<_> = signature.fields().into_iter().map(field).collect();
        let made = printer.call(op, &fields, results.as_deref());
        let value = |it: &Value| Value::from(Code::atom(printer.code(it).term, Ty::VALUE));
        let values: Vec<_> = made.outputs().iter().map(value).collect();
        <[Value; 1]>::try_from(values).map_or_else(Value::Tuple, |[only]| only)
    }
}

impl Target for OnIr<'_> {
    fn enumeration(&self, definition: &Enum) -> Option<String> {
        self.source.enumeration(definition)
    }

    fn case(&self, definition: &Enum, case: &str) -> Option<String> {
        self.source.case(definition, case)
    }

    fn has(&self, op: &Op) -> bool {
        self.source.has(op)
    }

    fn create(&self, printer: &mut Printer, op: &Op, fields: &[Value], types: &[Code]) -> Code {
        self.source.create(printer, op, fields, types)
    }

    fn op_class(&self, kind: &str) -> Option<String> {
        self.source.class_of(kind)
    }

    fn intrinsic(&self, printer: &mut Printer, what: &Intrinsic, given: &[Expr], ty: &Ty) -> Value {
        match what {
            Intrinsic::This => Code::atom("op", ty.clone()).into(),
            Intrinsic::Member(member, name) => self.member(printer, &given[0], *member, name, ty),
            Intrinsic::Cast(kind) => self.cast(printer, kind, &given[0], ty),
            Intrinsic::Query(query) => {
                let given: Vec<_> = given.iter().map(|it| printer.expression(it)).collect();
                self.query(printer, *query, &given, ty)
            }
            Intrinsic::Literal(text) if let Some(dtype) = DType::from_name(text) => {
                Code::atom(printer.dtype(dtype).term, Ty::TYPE).into()
            }
            Intrinsic::Build(name) if let Some(op) = printer.model.ops.get(name) => {
                self.build(printer, op, given)
            }
            Intrinsic::Copy(changed) if changed.is_empty() => self.copy(printer, given),
            _ => printer.unsupported("it uses more than tensor ops and their types", ty),
        }
    }
}
