//! The operators that Rust and C++ spell alike.

use sfpu::Instruction;

/// How loosely an expression binds. The languages rank the last two differently, so those are
/// always bracketed.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Simple,
    Call,
    Unary,
    Product,
    Sum,
    Comparison,
    Logic,
    Other,
}

#[derive(Clone)]
pub struct Code {
    pub text: String,
    pub level: Level,
    /// The bits of a constant.
    pub bits: Option<u32>,
    /// A float product, which C++ may fuse with a sum around it.
    pub is_fusable: bool,
}

impl Code {
    pub fn new(text: String, level: Level) -> Self {
        Self { text, level, bits: None, is_fusable: false }
    }

    pub fn name(text: String) -> Self {
        Self::new(text, Level::Simple)
    }

    pub fn constant(text: String, bits: u32) -> Self {
        let level = if text.starts_with('-') { Level::Unary } else { Level::Simple };
        Self { bits: Some(bits), ..Self::new(text, level) }
    }

    pub fn is_simple(&self) -> bool {
        self.level == Level::Simple || self.bits.is_some()
    }

    /// In brackets, if it binds more loosely than `level`.
    pub fn within(&self, level: Level) -> String {
        if self.level <= level { self.text.clone() } else { format!("({})", self.text) }
    }
}

pub fn is_shift_in_range(distance: &Code) -> bool {
    distance.bits.is_some_and(|bits| bits < 32)
}

pub fn apply(instruction: &Instruction, arguments: &[Code]) -> Option<Code> {
    use Level::*;
    let binary = |sign: &str, level, [left, right]: [Level; 2]| {
        let (left, right) = (arguments[0].within(left), arguments[1].within(right));
        Code::new(format!("{left} {sign} {right}"), level)
    };
    let sign = instruction.name;
    Some(match instruction.function {
        "neg" | "not" => Code::new(format!("{sign}{}", arguments[0].within(Call)), Unary),
        "mul" => Code { is_fusable: true, ..binary(sign, Product, [Product, Unary]) },
        "div" => binary(sign, Product, [Product, Unary]),
        "add" | "sub" => binary(sign, Sum, [Sum, Product]),
        "and" => binary("&&", Logic, [Comparison, Comparison]),
        "or" => binary("||", Logic, [Comparison, Comparison]),
        "xor" => binary("!=", Comparison, [Call, Call]),
        "bit_and" | "bit_or" | "bit_xor" => binary(sign, Other, [Unary, Unary]),
        "shr" if is_shift_in_range(&arguments[1]) => binary(sign, Other, [Unary, Unary]),
        _ if ["==", "!=", "<", "<=", ">", ">="].contains(&sign) => {
            binary(sign, Comparison, [Sum, Sum])
        }
        _ => return None,
    })
}
