//! The operators that Rust and C++ spell alike.

use formula::Level;
use sfpu::Instruction;

#[derive(Clone)]
pub struct Code {
    pub text: String,
    pub level: Level,
    /// The bits of a constant.
    pub bits: Option<u32>,
    /// A float product, which C++ may fuse with a sum around it.
    pub is_fusable: bool,
    is_name: bool,
}

impl Code {
    pub fn new(text: String, level: Level) -> Self {
        Self { text, level, bits: None, is_fusable: false, is_name: false }
    }

    pub fn name(text: String) -> Self {
        Self { is_name: true, ..Self::new(text, Level::Atom) }
    }

    pub fn constant(text: String, bits: u32) -> Self {
        let level = if text.starts_with('-') { Level::Unary } else { Level::Atom };
        Self { bits: Some(bits), ..Self::new(text, level) }
    }

    pub fn is_simple(&self) -> bool {
        self.is_name || self.bits.is_some()
    }

    /// In brackets, if it binds more loosely than `level`.
    pub fn within(&self, level: Level) -> String {
        self.level.fitted(&self.text, level)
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
        "neg" | "not" => Code::new(format!("{sign}{}", arguments[0].within(Atom)), Unary),
        "mul" => Code { is_fusable: true, ..binary(sign, Product, [Product, Unary]) },
        "div" => binary(sign, Product, [Product, Unary]),
        "add" | "sub" => binary(sign, Sum, [Sum, Product]),
        "and" => binary("&&", And, [Comparison, Comparison]),
        "or" => binary("||", Or, [Comparison, Comparison]),
        "xor" => binary("!=", Comparison, [Atom, Atom]),
        // The languages rank these differently, so they are always bracketed.
        "bit_and" | "bit_or" | "bit_xor" => binary(sign, Choice, [Unary, Unary]),
        "shr" if is_shift_in_range(&arguments[1]) => binary(sign, Choice, [Unary, Unary]),
        _ if ["==", "!=", "<", "<=", ">", ">="].contains(&sign) => {
            binary(sign, Comparison, [Sum, Sum])
        }
        _ => return None,
    })
}
