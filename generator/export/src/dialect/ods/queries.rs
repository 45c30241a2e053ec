//! Formulas about the IR, in C++: their functions, and the types and attributes that they make.

use super::constraints::{float_class, storage};
use super::formulas::{Formulas, SHAPED, collected, nullable};
use super::names::Sort;
use dialect::{AttrKind, Constraint};
use emit::cpp::{Code, Printer, Said, Value};
use formula::{Expr, Query, Ty};
use ir::{DType, join};

const INDEX: &str = "IndexType::get(context)";

pub fn scalar_type(dtype: DType) -> String {
    let sign = match dtype {
        _ if dtype.is_float() => return format!("{}::get(context)", float_class(dtype)),
        _ if dtype.is_signless() => "",
        _ if dtype.is_unsigned() => ", IntegerType::Unsigned",
        _ => ", IntegerType::Signed",
    };
    format!("IntegerType::get(context, {}{sign})", dtype.bits())
}

/// A list as a `ValueRange` or a `TypeRange`.
pub fn range(class: &str, list: &Code) -> String {
    match list.text.strip_prefix("llvm::SmallVector<").and_then(|it| it.split_once(">{")) {
        Some((_, "}")) => format!("{class}()"),
        Some((_, items)) => format!("{class}{{{items}"),
        None => list.text.clone(),
    }
}

/// A call on an op or a region, for which an op's class stands as well as its pointer.
pub fn pointed(handle: &Code, method: &str) -> String {
    match handle.text.strip_suffix(".getOperation()") {
        Some(op) => format!("{op}->{method}"),
        None if let Some(region) = handle.text.strip_prefix('&') => format!("{region}.{method}"),
        None => format!("{}->{method}", handle.receiver().trim_start_matches("this->")),
    }
}

/// Whether the type, as `literal` spells it, is sure to hold the integer.
fn holds(ty: &Code, value: &Code) -> bool {
    let is_it = |dtype: &&DType| !dtype.is_float() && scalar_type(**dtype) == ty.text;
    ty.text == INDEX || DType::ALL.iter().find(is_it).is_some_and(|dtype| fits(*dtype, value))
}

fn fits(dtype: DType, value: &Code) -> bool {
    let (low, high) = dtype.int_range();
    dtype.bits() == 64 && low < 0 || value.as_int().is_some_and(|it| (low..=high).contains(&it))
}

fn said(code: &Code) -> Said<'static> {
    Said::Value(code.clone().into())
}

impl Formulas<'_> {
    pub fn query(&self, printer: &mut Printer, query: Query, arguments: &[Code], ty: &Ty) -> Value {
        let (first, held) = (&arguments[0], ty.present().clone());
        let on = |method: &str| pointed(first, method);
        let call = |function: &str| {
            Code::call(function, &arguments.iter().collect::<Vec<_>>(), held.clone())
        };
        let op = |printer: &mut Printer, name, text: String| {
            nullable(printer, name, &Code::atom(text, Ty::OP))
        };
        let shaped = |printer: &mut Printer| {
            Self::expect(printer, first, SHAPED, "ShapedType", "a ranked tensor or memref")
        };
        let signature = |printer: &mut Printer, side: &str| {
            let function =
                Self::expect(printer, first, "FunctionType", "FunctionType", "a function type");
            collected(printer, side, &format!("{function}.get{side}()"), Ty::TYPE)
        };
        let made = |printer: &mut Printer, function: &str, between| {
            let message = [said(first), Said::Text(between), said(&arguments[1])];
            Self::checked(printer, "Type", "new_type", &call(function), &message)
        };
        Value::Code(match query {
            Query::Name => Code::atom(on("getName().getStringRef()"), Ty::Text),
            Query::Parent => return op(printer, "parent", on("getParentOp()")),
            Query::Previous => return op(printer, "previous", on("getPrevNode()")),
            Query::Next => return op(printer, "next", on("getNextNode()")),
            Query::Lookup => return op(printer, "symbol", call("lookUpSymbol").text),
            Query::Terminator => return op(printer, "terminator", call("getLastOp").text),
            Query::Producer => {
                return op(printer, "producer", first.method("getDefiningOp()", Ty::OP).text);
            }
            Query::User => return op(printer, "user", call("getOnlyUser").text),
            Query::Operands => {
                return collected(printer, "operands", &on("getOperands()"), Ty::VALUE);
            }
            Query::Results => return collected(printer, "results", &on("getResults()"), Ty::VALUE),
            Query::Arguments => {
                return collected(printer, "arguments", &on("getArguments()"), Ty::VALUE);
            }
            Query::Ops => {
                return collected(
                    printer,
                    "ops",
                    &format!("llvm::make_pointer_range({})", on("getOps()")),
                    Ty::OP,
                );
            }
            Query::TypesOf => {
                return collected(
                    printer,
                    "types",
                    &format!("ValueRange({first}).getTypes()"),
                    Ty::TYPE,
                );
            }
            Query::Uses => Code::call(
                "static_cast<int64_t>",
                &[&first.method("getNumUses()", Ty::Int)],
                Ty::Int,
            ),
            Query::TypeOf => first.method("getType()", Ty::TYPE),
            Query::AttrType if self.typed.borrow().contains(&first.text) => {
                first.method("getType()", Ty::TYPE)
            }
            Query::AttrType => {
                Self::expect(printer, first, "TypedAttr", "TypedAttr", "an attribute with a type")
                    .method("getType()", Ty::TYPE)
            }
            Query::IsInt => call("mlir::isa<IntegerType>"),
            Query::IsFloat => call("mlir::isa<FloatType>"),
            Query::IsTensor => call("mlir::isa<RankedTensorType>"),
            Query::Bits => {
                Self::expect(
                    printer,
                    first,
                    "IntegerType, FloatType",
                    "Type",
                    "an integer or a float type",
                );
                Code::call(
                    "static_cast<int64_t>",
                    &[&first.method("getIntOrFloatBitWidth()", Ty::Int)],
                    Ty::Int,
                )
            }
            Query::Shape => {
                shaped(printer);
                return printer.computed(&call("getSizes"));
            }
            Query::Element => shaped(printer).method("getElementType()", Ty::TYPE),
            Query::Inputs => return signature(printer, "Inputs"),
            Query::Outputs => return signature(printer, "Results"),
            Query::TensorType => {
                made(printer, "getShapedType<RankedTensorType>", " is no shape for a tensor of ")
            }
            Query::MemRefType => {
                made(printer, "getShapedType<MemRefType>", " is no shape for a memref of ")
            }
            Query::FunctionType => {
                let sides = join(arguments.iter().map(|it| range("TypeRange", it)), ", ");
                Code::atom(format!("FunctionType::get(context, {sides})"), Ty::TYPE)
            }
            Query::IntAttr if holds(&arguments[1], first) => {
                self.number(printer, "IntegerAttr::get", arguments)
            }
            Query::IntAttr => {
                let attr = self.number(printer, "getNumberAttr", arguments);
                let message = [said(first), Said::Text(" does not fit in "), said(&arguments[1])];
                printer.require(&Code::is_set(&attr), &message);
                attr
            }
            Query::FloatAttr => {
                let mut floats = DType::ALL.iter().filter(|it| it.is_float());
                if !floats.any(|it| scalar_type(*it) == arguments[1].text) {
                    Self::expect(printer, &arguments[1], "FloatType", "Type", "a float type");
                }
                self.number(printer, "FloatAttr::get", arguments)
            }
            Query::IntOf => {
                let integer =
                    Self::expect(printer, first, "IntegerAttr", "IntegerAttr", "an integer");
                Code::call("getIntegerValue", &[&integer], Ty::Int)
            }
            Query::FloatOf => Self::expect(printer, first, "FloatAttr", "FloatAttr", "a float")
                .method("getValueAsDouble()", Ty::Float),
            Query::ConvertedValue if self.is_converting => {
                let message = [Said::Text("uses a value whose type cannot be converted")];
                Self::checked(
                    printer,
                    "Value",
                    "converted",
                    &call("rewriter.getRemappedValue"),
                    &message,
                )
            }
            Query::ConvertedType if let Some(converter) = self.converter => {
                let converted = call(&format!("{converter}convertType"));
                Self::checked(
                    printer,
                    "Type",
                    "converted",
                    &converted,
                    &[Said::Text("cannot convert "), said(first)],
                )
            }
            Query::ConvertedValue | Query::ConvertedType => first.clone(),
        })
    }

    /// `arguments` are a number and its type.
    fn number(&self, printer: &mut Printer, function: &str, arguments: &[Code]) -> Code {
        let call = Code::call(function, &[&arguments[1], &arguments[0]], Ty::ATTRIBUTE);
        let attr = printer.declare("TypedAttr", "attr", &call);
        self.typed.borrow_mut().insert(attr.text.clone());
        attr
    }

    /// The type or attribute that `text` spells.
    pub fn literal(&self, printer: &mut Printer, text: &str, ty: &Ty) -> Code {
        let code = match (self.path(Sort::Symbol, text), DType::from_name(text)) {
            (Some(class), _) => format!("{class}::get(context)"),
            (_, Some(dtype)) if *ty == Ty::TYPE => scalar_type(dtype),
            _ if text == "index" && *ty == Ty::TYPE => INDEX.into(),
            _ => {
                let class = printer.cpp_type(ty);
                let parsed = Code::atom(
                    format!("mlir::parse{class}({}, context)", Code::string(text)),
                    ty.clone(),
                );
                let message = [Said::Text("MLIR cannot read "), Said::Text(text)];
                return Self::checked(
                    printer,
                    &class,
                    &format!("parsed{class}"),
                    &parsed,
                    &message,
                );
            }
        };
        Code::atom(code, ty.clone())
    }

    pub fn make(&self, printer: &mut Printer, name: &str, arguments: &[Expr], ty: &Ty) -> Code {
        let Some(class) = self.path(Sort::Symbol, name) else {
            return self.literal(printer, name, ty);
        };
        let (symbol, mut params) = (&self.project.bundle.all.symbols[name], String::new());
        for (param, argument) in symbol.def.params.iter().zip(arguments) {
            let value = printer.expression(argument);
            let value = match (&param.kind, value.constant()) {
                (AttrKind::Float(_) | AttrKind::DenseArray(_), _) => {
                    self.encoded(printer, &param.kind, &value)
                }
                (AttrKind::Int(_), None)
                    if value.text.starts_with("static_cast<int64_t>(")
                        && !value.text.contains(' ') =>
                {
                    value
                }
                // `get` is also a template, which takes any argument that is not of the exact type.
                (
                    AttrKind::Int(_) | AttrKind::String | AttrKind::Type(_) | AttrKind::Other(_),
                    _,
                ) => Code::call(&printer.cpp_type(&argument.ty), &[&value], Ty::Opaque),
                _ => value,
            };
            params += &format!(", {value}");
        }
        if !self.project.is_verified(symbol) {
            return Code::atom(format!("{class}::get(context{params})"), ty.clone());
        }
        let call = Code::atom(format!("makeChecked<{class}>(context{params})"), ty.clone());
        let (base, message) =
            (printer.cpp_type(ty), [Said::Text("cannot make this "), Said::Text(name)]);
        Self::checked(printer, &base, &format!("{}_{base}", symbol.def.mnemonic()), &call, &message)
    }

    /// `value` as an attribute of that kind.
    pub fn encoded(&self, printer: &mut Printer, kind: &AttrKind, value: &Code) -> Code {
        let class = storage(kind);
        let mut fitted = |text: String, dtype: &DType| {
            let message = [said(value), Said::Text(" does not fit in "), Said::Text(dtype.name())];
            Self::checked(printer, &class, "attr", &Code::atom(text, Ty::Opaque), &message).text
        };
        let text = match kind {
            AttrKind::Unit => {
                format!("({} ? UnitAttr::get(context) : UnitAttr())", value.receiver())
            }
            AttrKind::Int(dtype) if !fits(*dtype, value) => {
                fitted(format!("getIntegerAttr({}, {value})", scalar_type(*dtype)), dtype)
            }
            AttrKind::Int(dtype) | AttrKind::Float(dtype) => {
                format!("{class}::get({}, {value})", scalar_type(*dtype))
            }
            AttrKind::Array(dtype) => {
                fitted(format!("getIntegerArrayAttr({}, {value})", scalar_type(*dtype)), dtype)
            }
            AttrKind::DenseArray(dtype) if dtype.bits() < 64 => {
                fitted(format!("get{class}(context, {value})"), dtype)
            }
            AttrKind::Enum(def) => {
                format!(
                    "{}Attr::get(context, {value})",
                    self.path(Sort::Enum, &def.name).unwrap_or_default()
                )
            }
            AttrKind::Type(_) => format!("TypeAttr::get({value})"),
            AttrKind::Other(wanted) => {
                match self.project.sole_symbol(wanted).filter(|_| *wanted != Constraint::Any) {
                    Some(name) => {
                        let class = self.path(Sort::Symbol, name).unwrap_or_default();
                        Self::expect(printer, value, &class, &class, name).text
                    }
                    None => value.text.clone(),
                }
            }
            _ => format!("{class}::get(context, {value})"),
        };
        Code::atom(text, Ty::Opaque)
    }
}
