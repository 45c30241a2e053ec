//! What a shim computes for one element.

use super::operators::{self, Code};
use super::{Block, Language, Statement, Value, integer, lay_out};
use backend::emit::{Names, cpp_names};
use formula::Level;
use model::tile::Kernel;
use sfpu::{Instruction, Source, Type};

const HOLES: [&str; 3] = ["$a", "$b", "$c"];
const INDENT: &str = "    ";

struct Cpp<'a> {
    names: Names<'static>,
    read: &'a dyn Fn(Type, Source) -> String,
}

/// Statements at that depth, and the result. They hide none of the names that are `taken`.
pub fn body(
    kernel: &Kernel,
    taken: &str,
    depth: usize,
    read: &dyn Fn(Type, Source) -> String,
) -> (String, String) {
    let block = lay_out(kernel, Cpp { names: cpp_names(taken), read });
    (statements(&block.statements, &INDENT.repeat(depth)), block.result)
}

pub fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::Int => "int32_t",
        Type::Float => "float",
    }
}

fn statements(statements: &[Statement], indent: &str) -> String {
    let statement = |Statement { name, ty, value }: &Statement| {
        let ty = type_name(*ty);
        match value {
            Value::Plain(text) => format!("{indent}const {ty} {name} = {text};\n"),
            Value::Polynomial { .. } => {
                format!("{indent}{ty} {}", assign(name, value, indent).trim_start())
            }
            Value::Choice { .. } => {
                format!("{indent}{ty} {name};\n{}", assign(name, value, indent))
            }
        }
    };
    ir::join(statements.iter().map(statement), "")
}

fn assign(name: &str, value: &Value, indent: &str) -> String {
    match value {
        Value::Plain(text) => format!("{indent}{name} = {text};\n"),
        Value::Polynomial { x, coefficients, is_of_chip } => {
            let fma = if *is_of_chip { "vector_unit::mad" } else { "std::fma" };
            let steps = coefficients.iter().rev().enumerate().map(|(step, term)| match step {
                0 => format!("{indent}{name} = {term};\n"),
                _ => format!("{indent}{name} = {fma}({name}, {x}, {term});\n"),
            });
            ir::join(steps, "")
        }
        Value::Choice { condition, arms } => {
            let [then, otherwise] =
                arms.each_ref().map(|it| arm(name, it, &format!("{indent}{INDENT}")));
            format!(
                "{indent}if ({condition}) {{\n{then}{indent}}} else {{\n{otherwise}{indent}}}\n"
            )
        }
    }
}

fn arm(name: &str, block: &Block, indent: &str) -> String {
    match block.statements.split_last() {
        Some((last, before)) if last.name == block.result => {
            statements(before, indent) + &assign(name, &last.value, indent)
        }
        _ => {
            statements(&block.statements, indent) + &format!("{indent}{name} = {};\n", block.result)
        }
    }
}

/// The instruction's C++, less the checks that a constant argument makes needless.
fn template(instruction: &Instruction, arguments: &[Code]) -> &'static str {
    let last = &arguments[arguments.len() - 1];
    let is_number = last.bits.is_some_and(|bits| !f32::from_bits(bits).is_nan());
    match instruction.function {
        "min" if is_number => "std::min($a, $b)",
        "max" if is_number => "std::max($a, $b)",
        "shl" if operators::is_shift_in_range(last) => "int32_t(uint32_t($a) << $b)",
        "shr_logical" if operators::is_shift_in_range(last) => "int32_t(uint32_t($a) >> $b)",
        _ => instruction.cpp,
    }
}

/// Whether nothing but a name stands outside its brackets.
fn is_call(template: &str) -> bool {
    let mut depth = 0;
    template.chars().all(|char| {
        depth += i32::from(char == '(') - i32::from(char == ')');
        depth > 0 || char.is_alphanumeric() || "_:)".contains(char)
    })
}

fn fill(template: &str, arguments: &[Code]) -> Code {
    let mut text = template.to_owned();
    for (hole, code) in HOLES.into_iter().zip(arguments) {
        if code.bits.is_some_and(|bits| bits.cast_signed() >= 0) {
            text = text.replace(&format!("uint32_t({hole})"), &format!("{}u", code.text));
        }
        for (before, after) in [("(", ")"), ("(", ","), (", ", ","), (", ", ")")] {
            let whole_argument = format!("{before}{hole}{after}");
            text = text.replace(&whole_argument, &format!("{before}{}{after}", code.text));
        }
        text = text.replace(hole, &code.within(Level::Atom));
    }
    Code::new(text, if is_call(template) { Level::Atom } else { Level::Choice })
}

impl Language for Cpp<'_> {
    fn name(&mut self, wanted: &str) -> String {
        self.names.claim(wanted)
    }

    fn constant(&self, ty: Type, bits: u32) -> Code {
        let text = match (ty, f32::from_bits(bits)) {
            (Type::Bool, _) => (bits != 0).to_string(),
            (Type::Int, _) => match integer(bits) {
                Some(code) => return code,
                None => format!("int32_t({bits:#x})"),
            },
            (_, f32::INFINITY) => "INFINITY".to_owned(),
            (_, f32::NEG_INFINITY) => "-INFINITY".to_owned(),
            (_, value) if value.is_finite() => format!("{value:?}f"),
            _ if bits == f32::NAN.to_bits() => "NAN".to_owned(),
            _ => format!("__builtin_bit_cast(float, {bits:#x}u)"),
        };
        Code::constant(text, bits)
    }

    fn read(&self, ty: Type, source: Source) -> Code {
        let text = (self.read)(ty, source);
        let is_name = text.chars().all(|char| char.is_alphanumeric() || char == '_');
        if is_name { Code::name(text) } else { Code::new(text, Level::Choice) }
    }

    fn needs_name(&self, instruction: &Instruction, arguments: &[Code], at: usize) -> bool {
        // A compiler may fuse a product with the sum in its own statement, and round only once.
        let may_fuse = ["add", "sub", "neg"].contains(&instruction.function);
        let is_repeated = operators::apply(instruction, arguments).is_none()
            && template(instruction, arguments).matches(HOLES[at]).count() > 1;
        may_fuse && arguments[at].is_fusable || is_repeated
    }

    fn apply(&self, instruction: &Instruction, arguments: &[Code]) -> Code {
        if instruction.name == "select" {
            let [condition, then, otherwise] = [0, 1, 2].map(|at| arguments[at].within(Level::Or));
            return Code::new(format!("{condition} ? {then} : {otherwise}"), Level::Choice);
        }
        operators::apply(instruction, arguments)
            .unwrap_or_else(|| fill(template(instruction, arguments), arguments))
    }
}
