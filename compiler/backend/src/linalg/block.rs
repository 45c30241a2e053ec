//! The scalar ops inside one region, and conversions between dtypes.

use super::writer::signless;
use ir::{Attribute, DType, Number};
use rustc_hash::FxHashMap;

/// The name of a scalar value.
pub type Scalar = String;

/// `value` as an `arith.constant` of `dtype` has it.
pub fn literal(value: Number, dtype: DType) -> String {
    let bits = dtype.encode(value);
    Attribute::Scalar { bits, dtype: signless(dtype) }.to_string()
}

/// The dtype that arithmetic on `dtype` happens in.
pub fn wide(dtype: DType) -> DType {
    match dtype {
        DType::F64 | DType::Ui64 => dtype,
        _ if dtype.is_bool() => DType::I1,
        _ if dtype.is_float() => DType::F32,
        _ => DType::I64,
    }
}

/// The letter in `divsi` and `divui`.
pub fn sign(dtype: DType) -> char {
    if dtype.is_unsigned() || dtype.is_bool() { 'u' } else { 's' }
}

#[derive(Default)]
pub struct Block {
    lines: Vec<String>,
    /// No op here writes to memory, so the same text is the same value.
    names: FxHashMap<String, Scalar>,
    constants: FxHashMap<Scalar, Number>,
}

impl Block {
    pub fn op(&mut self, text: String) -> Scalar {
        let Self { lines, names, .. } = self;
        let name = names.entry(text).or_insert_with_key(|text| {
            let name = format!("%v{}", lines.len());
            lines.push(format!("{name} = {text}"));
            name
        });
        name.clone()
    }

    /// Stops the program unless `condition` holds.
    pub fn assert(&mut self, condition: &str, message: &str) {
        let line = format!("cf.assert {condition}, \"{message}\"");
        if self.names.insert(line.clone(), Scalar::new()).is_none() {
            self.lines.push(line);
        }
    }

    /// An op whose operands and result all have type `dtype`.
    pub fn apply(&mut self, name: &str, operands: &[&str], dtype: DType) -> Scalar {
        self.op(format!("{name} {} : {}", operands.join(", "), signless(dtype)))
    }

    pub fn constant(&mut self, value: impl Into<Number>, dtype: DType) -> Scalar {
        let value = value.into();
        let name = self.op(format!("arith.constant {}", literal(value, dtype)));
        self.constants.insert(name.clone(), value);
        name
    }

    pub fn value_of(&self, scalar: &str) -> Option<Number> {
        self.constants.get(scalar).copied()
    }

    pub fn select(&mut self, condition: &str, yes: &str, no: &str, dtype: DType) -> Scalar {
        self.apply("arith.select", &[condition, yes, no], dtype)
    }

    /// `relation` is `eq`, `ne`, `lt`, `le`, `gt` or `ge`. With a NaN, only `ne` holds.
    pub fn compare(&mut self, relation: &str, a: &str, b: &str, dtype: DType) -> Scalar {
        let op = match relation {
            "ne" if dtype.is_float() => "cmpf une".to_owned(),
            _ if dtype.is_float() => format!("cmpf o{relation}"),
            "eq" | "ne" => format!("cmpi {relation}"),
            _ => format!("cmpi {}{relation}", sign(dtype)),
        };
        self.apply(&format!("arith.{op},"), &[a, b], dtype)
    }

    pub fn compare_to(&mut self, relation: &str, a: &str, value: i128, dtype: DType) -> Scalar {
        let b = self.constant(value, dtype);
        self.compare(relation, a, &b, dtype)
    }

    pub fn change(&mut self, name: &str, x: &str, from: DType, to: DType) -> Scalar {
        let (from, to) = (signless(from), signless(to));
        if from == to {
            x.to_owned()
        } else {
            self.op(format!("arith.{name} {x} : {from} to {to}"))
        }
    }

    /// Rounds or wraps `x`.
    pub fn convert(&mut self, x: &str, from: DType, to: DType) -> Scalar {
        match (from.is_float(), to.is_float()) {
            _ if signless(from) == signless(to) => x.to_owned(),
            _ if to.is_bool() => self.compare_to("ne", x, 0, from),
            (true, true) => {
                let by = if from.bits().min(to.bits()) == 16 { DType::F32 } else { to };
                let resize = |from: DType, to: DType| {
                    if from.bits() < to.bits() { "extf" } else { "truncf" }
                };
                let x = self.change(resize(from, by), x, from, by);
                self.change(resize(by, to), &x, by, to)
            }
            (false, true) => {
                let x = self.change(&format!("{}itofp", sign(from)), x, from, wide(to));
                self.change("truncf", &x, wide(to), to)
            }
            (true, false) => {
                let x = self.convert(x, from, wide(from));
                let x = self.truncated(&x, wide(from), wide(to));
                self.change("trunci", &x, wide(to), to)
            }
            _ if from.bits() < to.bits() => {
                self.change(&format!("ext{}i", sign(from)), x, from, to)
            }
            _ => self.change("trunci", x, from, to),
        }
    }

    /// Upstream leaves a NaN, and a value out of range, undefined.
    fn truncated(&mut self, x: &str, from: DType, to: DType) -> Scalar {
        let (low, high) = to.int_range();
        let below_high = high as f64 * (1.0 - f64::from(f32::EPSILON));
        let [low, high, zero] =
            [low as f64, below_high, 0.0].map(|bound| self.constant(bound, from));
        let is_nan = self.compare("ne", x, x, from);
        let x = self.select(&is_nan, &zero, x, from);
        let x = self.apply("arith.maximumf", &[&x, &low], from);
        let x = self.apply("arith.minimumf", &[&x, &high], from);
        self.change(&format!("fpto{}i", sign(to)), &x, from, to)
    }

    /// The region's ops and `last`, each on a line of its own, and then its closing brace.
    pub fn ending_in(&self, last: &str) -> String {
        let lines = self.lines.iter().map(String::as_str).chain([last]);
        format!("{}\n}}", ir::join(lines.map(|line| format!("\n  {line}")), ""))
    }
}
