//! The folds of `arith` on scalars: constant operands, and the identities that MLIR's folders know.

use crate::attr::odd_value;
use crate::types::is_index;
use crate::{Ir, OpId, Pattern};
use ir::{Attribute, Number, Result, Type, Value};

enum Folded {
    Operand(Value),
    Int(i128),
    Float(f64),
}

use Folded::{Float, Int, Operand};

type Folder = fn(&Site, &str) -> Option<Folded>;

const FOLDERS: [(Folder, &str); 5] = [
    (
        integers,
        "addi subi muli divsi divui remsi remui andi ori xori shli shrsi shrui minsi maxsi minui maxui",
    ),
    (floats, "addf subf mulf divf minimumf maximumf"),
    (unary, "negf extsi extui trunci index_cast sitofp uitofp extf"),
    (compare, "cmpi"),
    (select, "select"),
];

pub fn fold(op: &str) -> Option<Pattern> {
    let mnemonic = op.strip_prefix("arith.")?;
    let (folder, name) =
        FOLDERS.iter().find_map(|it| Some((it.0, it.1.split(' ').find(|it| *it == mnemonic)?)))?;
    Some(Pattern::new(&format!("fold_{name}"), op, move |ir: &Ir, op: OpId| {
        let site = Site { ir, op, operands: ir.operands(op), ty: ir.type_of(ir.results(op)[0]) };
        folder(&site, name).map_or(Ok(false), |folded| site.replace(folded))
    }))
}

/// An integer type of up to 64 bits.
#[derive(Clone, Copy)]
struct Width(u32);

impl Width {
    fn of(ty: &Type) -> Option<Self> {
        ty.int_bits().or(is_index(ty).then_some(64)).filter(|&bits| bits <= 64).map(Self)
    }

    fn signed(self, value: i128) -> i128 {
        value << (128 - self.0) >> (128 - self.0)
    }

    fn unsigned(self, value: i128) -> i128 {
        value & ((1 << self.0) - 1)
    }

    fn least(self) -> i128 {
        -(1 << (self.0 - 1))
    }
}

struct Site<'a, 'r> {
    ir: &'a Ir<'r>,
    op: OpId,
    operands: Vec<Value>,
    ty: Type,
}

impl Site<'_, '_> {
    /// The operands of the op of that name which gives `value`.
    fn made_by(&self, value: Value, name: &str) -> Option<Vec<Value>> {
        self.ir.producer(value).filter(|&op| self.ir.is(op, name)).map(|op| self.ir.operands(op))
    }

    fn constant(&self, value: Value) -> Option<Attribute> {
        self.ir
            .attr(self.ir.producer(value).filter(|&op| self.ir.is(op, "arith.constant"))?, "value")
            .ok()
    }

    /// As a signed number.
    fn int(&self, value: Value) -> Option<i128> {
        let (constant, width) = (self.constant(value)?, Width::of(&self.ir.type_of(value))?);
        constant
            .as_number()
            .map(Number::to_int)
            .or(odd_value(&constant).map(|it| it.0))
            .map(|it| width.signed(it))
    }

    fn float(&self, value: Value) -> Option<f64> {
        self.constant(value)?.as_number().map(Number::to_f64)
    }

    fn replace(&self, folded: Folded) -> Result<bool> {
        let constant = match (folded, Width::of(&self.ty)) {
            (Operand(value), _) => return self.ir.replace(self.op, &[value]),
            (Int(value), Some(width)) => self.ir.int_attribute(width.signed(value), &self.ty)?,
            (Float(value), _) if matches!(self.ty, Type::Scalar(_)) => {
                self.ir.float_attribute(value, &self.ty)?
            }
            _ => return Ok(false),
        };
        let made = self.ir.op("arith.constant").attr(constant).build()?;
        self.ir.replace(self.op, &self.ir.results(made))
    }
}

fn integers(site: &Site, name: &str) -> Option<Folded> {
    let (lhs, rhs, width) = (site.operands[0], site.operands[1], Width::of(&site.ty)?);
    let (right, least, most) = (site.int(rhs), width.least(), !width.least());
    let is = |value: i128| right == Some(width.signed(value));
    // The other operand of the op that gives `value`, if its operand at `at` is `wanted`.
    let beside = |value, op, at: usize, wanted| {
        site.made_by(value, op).filter(|it| it[at] == wanted).map(|it| it[1 - at])
    };
    let either =
        |value, op, wanted| beside(value, op, 1, wanted).or_else(|| beside(value, op, 0, wanted));
    Some(match name {
        // The order is MLIR's, since it decides which constants are new, and so where they stand.
        "subi" | "xori" if lhs == rhs && (name == "subi" || !is(0)) => Int(0),
        "minsi" | "maxsi" | "minui" | "maxui" if lhs == rhs => Operand(lhs),
        "addi" | "subi" | "ori" | "xori" | "shli" | "shrsi" | "shrui" | "maxui" if is(0) => {
            Operand(lhs)
        }
        "muli" | "andi" | "minui" if is(0) => Operand(rhs),
        "muli" | "divsi" | "divui" if is(1) => Operand(lhs),
        "remsi" | "remui" if is(1) => Int(0),
        "andi" | "minui" if is(-1) => Operand(lhs),
        "ori" if is(-1) => Int(-1),
        "maxui" if is(-1) => Operand(rhs),
        "maxsi" if is(least) => Operand(lhs),
        "minsi" if is(most) => Operand(lhs),
        "maxsi" if is(most) => Operand(rhs),
        "minsi" if is(least) => Operand(rhs),
        "andi" | "ori" if lhs == rhs && right.is_none() => Operand(lhs),
        "addi"
            if let Some(it) =
                beside(lhs, "arith.subi", 1, rhs).or(beside(rhs, "arith.subi", 1, lhs)) =>
        {
            Operand(it)
        }
        "subi" if let Some(it) = either(lhs, "arith.addi", rhs) => Operand(it),
        "xori"
            if let Some(it) = either(lhs, "arith.xori", rhs).or(either(rhs, "arith.xori", lhs)) =>
        {
            Operand(it)
        }
        "andi" if either(lhs, "arith.andi", rhs).is_some() => Operand(lhs),
        "andi" if either(rhs, "arith.andi", lhs).is_some() => Operand(rhs),
        _ => Int(computed(name, site.int(lhs)?, right?, width)?),
    })
}

/// `None` where the result is undefined.
fn computed(name: &str, a: i128, b: i128, width: Width) -> Option<i128> {
    let (ua, ub) = (width.unsigned(a), width.unsigned(b));
    let shift = Some(ub).filter(|&it| it < width.0.into());
    Some(match name {
        "addi" => a + b,
        "subi" => a - b,
        "muli" => a * b,
        "divsi" => a.checked_div(b).filter(|&it| it == width.signed(it))?,
        "divui" => ua.checked_div(ub)?,
        "remsi" => a.checked_rem(b)?,
        "remui" => ua.checked_rem(ub)?,
        "andi" => a & b,
        "ori" => a | b,
        "xori" => a ^ b,
        "shli" => a << shift?,
        "shrsi" => a >> shift?,
        "shrui" => ua >> shift?,
        "minsi" => a.min(b),
        "maxsi" => a.max(b),
        "minui" => ua.min(ub),
        _ => ua.max(ub),
    })
}

fn floats(site: &Site, name: &str) -> Option<Folded> {
    let (lhs, rhs) = (site.operands[0], site.operands[1]);
    let neutral = match name {
        "addf" => -0.0,
        "subf" => 0.0,
        "minimumf" => f64::INFINITY,
        "maximumf" => f64::NEG_INFINITY,
        _ => 1.0,
    };
    if site.float(rhs).map(f64::to_bits) == Some(neutral.to_bits())
        || neutral.is_infinite() && lhs == rhs
    {
        return Some(Operand(lhs));
    }
    let (a, b) = (site.float(lhs)?, site.float(rhs)?);
    let value = match name {
        "addf" => a + b,
        "subf" => a - b,
        "mulf" => a * b,
        "divf" => a / b,
        "minimumf" => std::cmp::min_by(a, b, f64::total_cmp),
        _ => std::cmp::max_by(a, b, f64::total_cmp),
    };
    // Which NaN it would be differs from machine to machine.
    [a, b, value].iter().all(|it| !it.is_nan()).then_some(Float(value))
}

fn unary(site: &Site, name: &str) -> Option<Folded> {
    let input = site.operands[0];
    let unsigned = || Some(Width::of(&site.ir.type_of(input))?.unsigned(site.int(input)?));
    // Beyond that, going by way of an f64 would round twice.
    let exactly =
        |value: i128| (value.abs() < 1 << f64::MANTISSA_DIGITS).then_some(Float(value as f64));
    match name {
        "negf" if let Some(inner) = site.made_by(input, "arith.negf") => Some(Operand(inner[0])),
        "negf" => site.float(input).filter(|it| !it.is_nan()).map(|it| Float(-it)),
        "extf" => site.float(input).filter(|it| !it.is_nan()).map(Float),
        "extui" => unsigned().map(Int),
        "sitofp" => exactly(site.int(input)?),
        "uitofp" => exactly(unsigned()?),
        _ => site.int(input).map(Int),
    }
}

fn compare(site: &Site, _: &str) -> Option<Folded> {
    let (lhs, rhs) = (site.operands[0], site.operands[1]);
    let (predicate, width) =
        (site.ir.attr::<String>(site.op, "predicate").ok()?, Width::of(&site.ir.type_of(lhs))?);
    let number = |it| {
        site.int(it).map(|it| if predicate.starts_with('u') { width.unsigned(it) } else { it })
    };
    let order =
        if lhs == rhs { std::cmp::Ordering::Equal } else { number(lhs)?.cmp(&number(rhs)?) };
    let holds = match predicate.trim_start_matches(['s', 'u']) {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        _ => order.is_ge(),
    };
    Some(Int(holds.into()))
}

fn select(site: &Site, _: &str) -> Option<Folded> {
    let [condition, then, otherwise] = site.operands[..] else { return None };
    Some(Operand(if then == otherwise || site.int(condition)? != 0 { then } else { otherwise }))
}
