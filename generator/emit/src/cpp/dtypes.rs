//! A dtype is an `mlir::Type`.

use super::{Code, Printer, Term, Value};
use crate::terms;
use formula::{Const, Ty};
use ir::DType;
use sim::meta;

pub fn scalar_type(dtype: DType, context: impl Into<Term>) -> Term {
    let bits = dtype.bits().to_string();
    let (class, rest) = match dtype {
        DType::Bf16 => ("BFloat16".to_owned(), Vec::new()),
        _ if dtype.is_float() => (format!("Float{bits}"), Vec::new()),
        _ if dtype.is_signless() => ("Integer".into(), terms![bits]),
        _ if dtype.is_unsigned() => ("Integer".into(), terms![bits, "IntegerType::Unsigned"]),
        _ => ("Integer".into(), terms![bits, "IntegerType::Signed"]),
    };
    Term::call(format!("{class}Type::get"), [vec![context.into()], rest].concat())
}

impl Printer<'_> {
    pub fn dtype(&mut self, dtype: DType) -> Code {
        let made = scalar_type(dtype, &self.context);
        let mut code = Code::atom(made, Ty::DType).being(Const::DType(dtype));
        code.known.is_float = Some(dtype.is_float());
        code
    }

    pub fn is_float(&self, dtype: &Code) -> Code {
        match dtype.known.is_float.or(dtype.as_dtype().map(DType::is_float)) {
            Some(known) => Code::bool(known),
            None => self.settled(&Code::call("mlir::isa<FloatType>", &[dtype], Ty::Bool)),
        }
    }

    /// Passes turn `i32` into `si32` and then verify again, so the two count as one.
    pub(super) fn same_dtype(&mut self, a: &Code, b: &Code) -> Code {
        let (other, dtype) = match (a.as_dtype(), b.as_dtype()) {
            (Some(a), Some(b)) => return Code::bool(a.same_values(b)),
            (None, Some(dtype)) => (a, dtype),
            (Some(dtype), None) => (b, dtype),
            (None, None) => return a.equals(b),
        };
        let (test, bits) = (|method: String| other.method(&method, Ty::Bool), dtype.bits());
        let mut same = match dtype {
            _ if dtype.is_float() => test(format!("is{}()", dtype.name().to_uppercase())),
            _ if dtype.is_bool() => test("isInteger(1)".into()),
            _ if dtype.is_unsigned() => test(format!("isUnsignedInteger({bits})")),
            _ => test(format!("isSignlessInteger({bits})"))
                .or(&test(format!("isSignedInteger({bits})"))),
        };
        if dtype.is_float() {
            same.known.implies.insert(Term::call("mlir::isa<FloatType>", terms![other]));
        }
        same
    }

    pub(super) fn promote(&mut self, a: &Code, b: &Code) -> Code {
        match (a.as_dtype(), b.as_dtype()) {
            (Some(a), Some(b)) => self.dtype(meta::promote(a, b)),
            _ if self.are_equal(&a.term, &b.term) || b.as_dtype().is_some_and(DType::is_bool) => {
                a.clone()
            }
            (Some(bool), _) if bool.is_bool() => b.clone(),
            _ if a.known.covers.contains(&b.term) => a.clone(),
            _ if b.known.covers.contains(&a.term) => b.clone(),
            _ => {
                let held = [&self.physical(a), &self.physical(b)];
                let mut common = Code::call("getCommonElementType", &held, Ty::DType);
                common.known.is_float =
                    self.settled(&self.is_float(a).or(&self.is_float(b))).as_bool();
                common.known.covers = &a.known.covers | &b.known.covers;
                common.known.covers.extend([a.term.clone(), b.term.clone()]);
                self.hold("common_type", &common)
            }
        }
    }

    /// The dtype in which a function of real numbers works.
    pub(super) fn floating(&mut self, dtype: &Code) -> Code {
        match self.is_float(dtype).as_bool() {
            Some(true) => dtype.clone(),
            Some(false) => self.dtype(DType::F32),
            None => {
                let mut float = Code::call("getFloatingPointType", &[dtype], Ty::DType);
                float.known.is_float = Some(true);
                float.known.covers =
                    dtype.known.covers.iter().chain([&dtype.term]).cloned().collect();
                self.hold("float_type", &float)
            }
        }
    }

    /// Bools count as integers in arithmetic.
    pub(super) fn numeric(&mut self, dtype: &Code) -> Code {
        if dtype.as_dtype().is_some_and(DType::is_bool) {
            self.dtype(DType::I32)
        } else {
            dtype.clone()
        }
    }

    pub(super) fn is_int(&mut self, dtype: &Code) -> Code {
        let value = self.of_dtypes("is_int", &[dtype.clone().into()]);
        self.code(&value)
    }

    pub(super) fn bits(&self, dtype: &Code) -> Code {
        let width = dtype.method("getIntOrFloatBitWidth()", Ty::Int).widened();
        dtype.as_dtype().map_or(width, |dtype| Code::int(meta::bits(dtype)))
    }

    pub(super) fn of_dtypes(&mut self, name: &str, arguments: &[Value]) -> Value {
        let (a, b) = (self.code(&arguments[0]), self.code(&arguments[arguments.len() - 1]));
        let test = |known: fn(DType) -> bool, code: Code| {
            a.as_dtype().map_or(code, |it| Code::bool(known(it)))
        };
        let is_bool = test(DType::is_bool, a.method("isInteger(1)", Ty::Bool));
        Value::Code(match name {
            "is_float" => self.is_float(&a),
            "is_int" => test(DType::is_int, a.method("isInteger()", Ty::Bool).and(&is_bool.not())),
            "is_bool" => is_bool,
            "is_unsigned" => test(DType::is_unsigned, a.method("isUnsignedInteger()", Ty::Bool)),
            "same_values"
                if a.constant().is_none() && b.constant().is_none() && a.term != b.term =>
            {
                Code::call("holdSameValues", &[&a, &b], Ty::Bool)
            }
            "same_values" => self.same_dtype(&a, &b),
            "bits" => self.bits(&a),
            "promote" => self.promote(&a, &b),
            "signed" | "unsigned" => match a.as_dtype() {
                Some(dtype) => self.dtype(if name == "signed" {
                    meta::signed(dtype)
                } else {
                    meta::unsigned(dtype)
                }),
                None => {
                    let sign = if name == "signed" { "Signed" } else { "Unsigned" };
                    let bits = a.term.member("getIntOrFloatBitWidth()");
                    let arguments = terms![&self.context, bits, format!("IntegerType::{sign}")];
                    let made = Term::call("IntegerType::get", arguments);
                    let mut integer = Code::call("Type", [made], Ty::DType);
                    integer.known.is_float = Some(false);
                    integer
                }
            },
            _ => {
                let (known, function): (fn(_) -> _, _) = match name {
                    "lowest" => (meta::lowest, "getLowestValue"),
                    _ => (meta::highest, "getHighestValue"),
                };
                let bound = match a.as_dtype().map(known) {
                    Some(ir::Number::Int(value)) => Code::int(value),
                    Some(ir::Number::Float(value)) => Code::float(value),
                    None => Code::call(function, [&a], Ty::Float),
                };
                return Value::Number(self.is_float(&a), bound);
            }
        })
    }
}
