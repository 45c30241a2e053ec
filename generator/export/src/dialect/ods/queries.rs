//! Formulas about the IR, in C++: their functions, and the types and attributes that they make.

use super::constraints::storage;
use super::formulas::{Formulas, SHAPED, collected, expect, is_a, nullable};
use super::names::Sort;
use dialect::{AttrKind, Constraint, EnumDef};
use emit::cpp::{self, Code, Printer, Term, Value};
use emit::{say, terms};
use formula::{Expr, Operator, Query, Ty};
use ir::DType;
use std::cell::RefCell;
use std::collections::BTreeSet;

const INDEX: &str = "IndexType::get(context)";

fn scalar_type(dtype: DType) -> Term {
    cpp::scalar_type(dtype, "context")
}

/// A list as a `ValueRange` or a `TypeRange`.
pub fn range(class: &str, list: &Code) -> Term {
    match &list.term {
        Term::Braces(_, items) if items.is_empty() => Term::call(class, Vec::new()),
        Term::Braces(_, items) => Term::braces(class, items.clone()),
        other => other.clone(),
    }
}

/// Without `this->`.
pub fn own(term: &Term) -> Term {
    match term {
        Term::Member(owner, name) if **owner == Term::from("this").prefixed('*') => name.into(),
        other => other.clone(),
    }
}

/// A call on an op or a region, for which an op's class stands as well as its pointer.
pub fn pointed(handle: &Code, method: &str) -> Term {
    let handle = own(&handle.term);
    handle.owner("getOperation()").unwrap_or(&handle).prefixed('*').member(method)
}

/// Whether the type, as `literal` spells it, is sure to hold the integer.
fn holds(ty: &Code, value: &Code) -> bool {
    let is_it = |dtype: &&DType| !dtype.is_float() && ty.term == scalar_type(**dtype);
    ty.term == INDEX.into()
        || DType::ALL.iter().find(is_it).is_some_and(|dtype| fits(*dtype, value))
}

fn fits(dtype: DType, value: &Code) -> bool {
    let (low, high) = dtype.int_range();
    dtype.bits() == 64 && low < 0 || value.as_int().is_some_and(|it| (low..=high).contains(&it))
}

/// The functions of formulas, which need to know no dialect.
#[derive(Default)]
pub struct Queries<'a> {
    /// The `TypeConverter`, in a conversion.
    pub converter: Option<&'a str>,
    /// Whether `rewriter` is a `ConversionPatternRewriter`.
    pub is_converting: bool,
    /// The variables whose class is `TypedAttr`.
    pub typed: RefCell<BTreeSet<Term>>,
}

impl Queries<'_> {
    pub fn query(&self, printer: &mut Printer, query: Query, arguments: &[Code], ty: &Ty) -> Value {
        let (first, last, held) = (&arguments[0], &arguments[arguments.len() - 1], ty.present());
        let on = |method: &str| pointed(first, method);
        let call = |function: &str| Code::call(function, arguments, held.clone());
        let op = |printer: &mut Printer, name, op: Term| {
            nullable(printer, name, &Code::atom(op, Ty::OP))
        };
        let shaped = |printer: &mut Printer| {
            expect(printer, first, SHAPED, "ShapedType", "a ranked tensor or memref, or a vector")
        };
        let signature = |printer: &mut Printer, side: &str| {
            let function =
                expect(printer, first, "FunctionType", "FunctionType", "a function type");
            collected(printer, side, function.term.member(&format!("get{side}()")), Ty::TYPE)
        };
        let made = |printer: &mut Printer, function: &str, between| {
            let message = say![first, [between], last];
            printer.checked("Type", "new_type", &call(function), &message)
        };
        Value::Code(match query {
            Query::Name => Code::atom(on("getName().getStringRef()"), Ty::Text),
            Query::Parent => return op(printer, "parent", on("getParentOp()")),
            Query::Previous => return op(printer, "previous", on("getPrevNode()")),
            Query::Next => return op(printer, "next", on("getNextNode()")),
            Query::Lookup => return op(printer, "symbol", call("lookUpSymbol").term),
            Query::Terminator => return op(printer, "terminator", call("getLastOp").term),
            Query::Producer => {
                return op(printer, "producer", first.term.member("getDefiningOp()"));
            }
            Query::User => return op(printer, "user", call("getOnlyUser").term),
            Query::Operands => {
                return collected(printer, "operands", on("getOperands()"), Ty::VALUE);
            }
            Query::Results => return collected(printer, "results", on("getResults()"), Ty::VALUE),
            Query::Arguments => {
                return collected(printer, "arguments", on("getArguments()"), Ty::VALUE);
            }
            Query::Ops => {
                let ops = Term::call("llvm::make_pointer_range", vec![on("getOps()")]);
                return collected(printer, "ops", ops, Ty::OP);
            }
            Query::TypesOf => {
                let types = call("ValueRange").term.member("getTypes()");
                return collected(printer, "types", types, Ty::TYPE);
            }
            Query::Uses => first.method("getNumUses()", Ty::Int).widened(),
            Query::Splat => return printer.splat(first),
            Query::TypeOf => first.method("getType()", Ty::TYPE),
            Query::AttrType if self.typed.borrow().contains(&first.term) => {
                first.method("getType()", Ty::TYPE)
            }
            Query::AttrType => {
                expect(printer, first, "TypedAttr", "TypedAttr", "an attribute with a type")
                    .method("getType()", Ty::TYPE)
            }
            Query::IsInt => call("mlir::isa<IntegerType>"),
            Query::IsFloat => call("mlir::isa<FloatType>"),
            Query::IsMemRef => call("mlir::isa<MemRefType>"),
            Query::IsTensor => call("mlir::isa<RankedTensorType>"),
            Query::Bits => {
                expect(
                    printer,
                    first,
                    "IntegerType, FloatType",
                    "Type",
                    "an integer or a float type",
                );
                first.method("getIntOrFloatBitWidth()", Ty::Int).widened()
            }
            Query::Shape => {
                shaped(printer);
                return printer.computed(&call("getSizes"));
            }
            Query::Element if printer.settled(&is_a(SHAPED, first)).as_bool() == Some(true) => {
                shaped(printer).method("getElementType()", Ty::TYPE)
            }
            Query::Element => {
                expect(printer, first, "ShapedType, ComplexType", "Type", "a type with elements");
                call("getElementOf")
            }
            Query::WithElement => made(printer, "getWithElement", " cannot have elements of "),
            Query::Inputs => return signature(printer, "Inputs"),
            Query::Outputs => return signature(printer, "Results"),
            Query::TensorType => {
                made(printer, "getShapedType<RankedTensorType>", " is no shape for a tensor of ")
            }
            Query::MemRefType => {
                made(printer, "getShapedType<MemRefType>", " is no shape for a memref of ")
            }
            Query::FunctionType => {
                let sides = terms!["context", range("TypeRange", first), range("TypeRange", last)];
                Code::call("FunctionType::get", sides, Ty::TYPE)
            }
            Query::IntAttr if holds(last, first) => {
                self.number(printer, "IntegerAttr::get", arguments)
            }
            Query::IntAttr => {
                let attr = self.number(printer, "getNumberAttr", arguments);
                printer.require(&Code::is_set(&attr), &say![first, " does not fit in ", last]);
                attr
            }
            Query::FloatAttr => {
                let mut floats = DType::ALL.iter().filter(|it| it.is_float());
                if !floats.any(|it| last.term == scalar_type(*it)) {
                    expect(printer, last, "FloatType", "Type", "a float type");
                }
                self.number(printer, "FloatAttr::get", arguments)
            }
            Query::IntOf => {
                let integer = expect(printer, first, "IntegerAttr", "IntegerAttr", "an integer");
                Code::call("getIntegerValue", &[&integer], Ty::Int)
            }
            Query::FloatOf => expect(printer, first, "FloatAttr", "FloatAttr", "a float")
                .method("getValueAsDouble()", Ty::Float),
            Query::ConvertedValue if self.is_converting => {
                let message = say!["uses a value whose type cannot be converted"];
                printer.checked("Value", "converted", &call("rewriter.getRemappedValue"), &message)
            }
            Query::ConvertedType if let Some(converter) = self.converter => {
                let converted = call(&format!("{converter}convertType"));
                printer.checked("Type", "converted", &converted, &say!["cannot convert ", first])
            }
            Query::ConvertedValue | Query::ConvertedType => first.clone(),
        })
    }

    /// `arguments` are a number and its type.
    fn number(&self, printer: &mut Printer, function: &str, arguments: &[Code]) -> Code {
        let call = Code::call(function, &[&arguments[1], &arguments[0]], Ty::ATTRIBUTE);
        let attr = printer.declare("TypedAttr", "attr", &call);
        self.typed.borrow_mut().insert(attr.term.clone());
        attr
    }
}

impl Formulas<'_> {
    /// The type or attribute that `text` spells.
    pub fn literal(&self, printer: &mut Printer, text: &str, ty: &Ty) -> Code {
        let code = match (self.path(Sort::Symbol, text), DType::from_name(text)) {
            (Some(class), _) => Term::call(class + "::get", terms!["context"]),
            (_, Some(dtype)) if *ty == Ty::TYPE => scalar_type(dtype),
            _ if text == "index" && *ty == Ty::TYPE => INDEX.into(),
            _ => {
                let class = printer.cpp_type(ty);
                let given = terms![&Code::string(text), "context"];
                let parsed = Code::call(&format!("mlir::parse{class}"), given, ty.clone());
                let message = say!["MLIR cannot read ", [text]];
                return printer.checked(&class, &format!("parsed{class}"), &parsed, &message);
            }
        };
        Code::atom(code, ty.clone())
    }

    pub fn make(&self, printer: &mut Printer, name: &str, arguments: &[Expr], ty: &Ty) -> Code {
        let Some(class) = self.path(Sort::Symbol, name) else {
            return self.literal(printer, name, ty);
        };
        let (symbol, mut params) = (&self.project.bundle.all.symbols[name], terms!["context"]);
        for (param, argument) in symbol.def.params.iter().zip(arguments) {
            let value = printer.expression(argument);
            let value = match (&param.kind, value.constant()) {
                (AttrKind::Float(_) | AttrKind::DenseArray(_), _) => {
                    self.encoded(printer, &param.kind, &value)
                }
                (AttrKind::Bits(def), _) => self.bits(printer, def, &value),
                (AttrKind::Int(_), None) if value.is_widened() => value,
                // `get` is also a template, which takes any argument that is not of the exact type.
                (
                    AttrKind::Int(_) | AttrKind::String | AttrKind::Type(_) | AttrKind::Other(_),
                    _,
                ) => Code::call(&printer.cpp_type(&argument.ty), &[&value], Ty::Opaque),
                _ => value,
            };
            params.push(value.term);
        }
        if !self.project.is_verified(symbol) {
            return Code::call(&(class + "::get"), params, ty.clone());
        }
        let call = Code::call(&format!("makeChecked<{class}>"), params, ty.clone());
        let (base, message) = (printer.cpp_type(ty), say!["cannot make this ", [name]]);
        printer.checked(&base, &format!("{}_{base}", symbol.def.mnemonic()), &call, &message)
    }

    /// An integer as a value of the enum.
    fn bits(&self, printer: &mut Printer, def: &EnumDef, value: &Code) -> Code {
        let all = Code::int(def.all_bits());
        printer.require(
            &value.apply(Operator::BitOr, &all).equals(&all),
            &say![value, " has bits that are not of ", [&def.name]],
        );
        Code::call(
            &format!("static_cast<{}>", self.path(Sort::Enum, &def.name).unwrap_or_default()),
            [value],
            Ty::Opaque,
        )
    }

    /// `value` as an attribute of that kind.
    pub fn encoded(&self, printer: &mut Printer, kind: &AttrKind, value: &Code) -> Code {
        let class = storage(kind);
        let context = || Term::from("context");
        let call = |function: &str, first| Code::call(function, [first, value.into()], Ty::Opaque);
        let mut fitted = |attr: Code, dtype: &DType| {
            let message = say![value, " does not fit in ", [dtype.name()]];
            printer.checked(&class, "attr", &attr, &message)
        };
        match kind {
            AttrKind::Unit => {
                let sides = [value.into(), "UnitAttr::get(context)".into(), "UnitAttr()".into()];
                Code::atom(Term::Choice(sides.into()), Ty::Opaque)
            }
            AttrKind::Int(dtype) if !fits(*dtype, value) => {
                fitted(call("getIntegerAttr", scalar_type(*dtype)), dtype)
            }
            AttrKind::Int(dtype) | AttrKind::Float(dtype) => {
                call(&format!("{class}::get"), scalar_type(*dtype))
            }
            AttrKind::Array(dtype) => {
                fitted(call("getIntegerArrayAttr", scalar_type(*dtype)), dtype)
            }
            AttrKind::DenseArray(dtype) if dtype.bits() < 64 => {
                fitted(call(&format!("get{class}"), context()), dtype)
            }
            AttrKind::Enum(def) => {
                let class = self.path(Sort::Enum, &def.name).unwrap_or_default();
                call(&format!("{class}Attr::get"), context())
            }
            AttrKind::Bits(def) => {
                let given = terms![context(), &self.bits(printer, def, value)];
                Code::call(
                    &format!("{}::get", self.project.attr_class(kind, self.dialect)),
                    given,
                    Ty::Opaque,
                )
            }
            AttrKind::OddInt(name) => {
                let ty = self.literal(printer, name, &Ty::TYPE);
                printer.checked(
                    &class,
                    "attr",
                    &call("getIntegerAttr", ty.term),
                    &say![value, " does not fit in ", [name]],
                )
            }
            AttrKind::Strings => {
                Code::call("Builder(context).getStrArrayAttr", [value], Ty::Opaque)
            }
            AttrKind::Builtin(it) => expect(printer, value, &class, &class, it.name()),
            AttrKind::Type(_) => Code::call("TypeAttr::get", &[value], Ty::Opaque),
            AttrKind::Other(wanted) => {
                match self.project.sole_symbol(wanted).filter(|_| *wanted != Constraint::Any) {
                    Some(name) => {
                        let class = self.path(Sort::Symbol, name).unwrap_or_default();
                        expect(printer, value, &class, &class, name)
                    }
                    None => Code::atom(value, Ty::Opaque),
                }
            }
            _ => call(&format!("{class}::get"), context()),
        }
    }
}
