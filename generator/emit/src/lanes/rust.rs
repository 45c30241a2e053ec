//! The body of a Rust kernel: for one element, or with the chip's arithmetic for many lanes.

use super::operators::{self, Code};
use super::{Block, Language, Statement, Value, integer, lay_out};
use crate::rust::names::ident;
use backend::emit::Names;
use formula::Level;
use model::tile::Kernel;
use proc_macro2::TokenStream;
use sfpu::{Instruction, Source, Type};

struct Rust {
    names: Names<'static>,
    is_wide: bool,
}

pub fn body(kernel: &Kernel) -> TokenStream {
    let is_wide = kernel.is_of_chip;
    let names = Names::new(if is_wide { "mode lanes chip" } else { "mode element" });
    let block = lay_out(kernel, Rust { names, is_wide });
    let statements = ir::join(block.statements.iter().map(statement), "");
    let text =
        if is_wide { arm(&block) } else { format!("{statements} Word::store({})", block.result) };
    text.parse().expect("names, numbers and operators are tokens")
}

fn statement(Statement { name, value, .. }: &Statement) -> String {
    format!("let {name} = {};", expression(value))
}

fn expression(value: &Value) -> String {
    match value {
        Value::Plain(text) => text.clone(),
        Value::Polynomial { x, coefficients, is_of_chip } => {
            let owner = if *is_of_chip { "chip." } else { "lane::" };
            format!("{owner}horner({x}, [{}])", coefficients.join(", "))
        }
        Value::Choice { condition, arms } => {
            format!("if {condition} {{ {} }} else {{ {} }}", arm(&arms[0]), arm(&arms[1]))
        }
    }
}

fn arm(Block { statements, result }: &Block) -> String {
    let (result, before) = match statements.split_last() {
        Some((last, before)) if last.name == *result => (expression(&last.value), before),
        _ => (result.clone(), &statements[..]),
    };
    ir::join(before.iter().map(statement), "") + &result
}

fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::Int => "i32",
        Type::Float => "f32",
    }
}

impl Language for Rust {
    fn name(&mut self, wanted: &str) -> String {
        ident(&self.names.claim(wanted)).to_string()
    }

    fn constant(&self, ty: Type, bits: u32) -> Code {
        let text = match (ty, f32::from_bits(bits)) {
            (Type::Bool, _) => (bits != 0).to_string(),
            (Type::Int, _) => match integer(bits) {
                Some(code) => return code,
                None => format!("!{:#x}", !bits),
            },
            (_, f32::INFINITY) => "f32::INFINITY".to_owned(),
            (_, f32::NEG_INFINITY) => "f32::NEG_INFINITY".to_owned(),
            (_, value) if value.is_finite() => format!("{value:?}"),
            _ if bits == f32::NAN.to_bits() => "f32::NAN".to_owned(),
            _ => format!("f32::from_bits({bits:#x})"),
        };
        Code::constant(text, bits)
    }

    fn read(&self, ty: Type, source: Source) -> Code {
        let load = |word: &str| Code::new(format!("{}::load({word})", type_name(ty)), Level::Atom);
        match source {
            Source::Input(at) if self.is_wide => {
                Code::new(format!("lanes.input({at})"), Level::Atom)
            }
            Source::Param(at) if self.is_wide => {
                Code::new(format!("lanes.param::<{}>({at})", type_name(ty)), Level::Atom)
            }
            Source::Input(at) => load(&format!("element.inputs[{at}]")),
            Source::Param(at) => load(&format!("element.params[{at}]")),
            Source::Carry => load("element.carry"),
            Source::Random => load("element.random"),
            Source::First => Code::name("element.first".to_owned()),
            Source::Approx => Code::name("mode.approx".to_owned()),
            Source::Blackhole => Code::new("chip == Chip::Blackhole".to_owned(), Level::Choice),
            Source::Dst32 => Code::name("mode.dst32".to_owned()),
        }
    }

    fn needs_name(&self, _: &Instruction, _: &[Code], _: usize) -> bool {
        false
    }

    fn apply_to_lanes(&self, instruction: &Instruction, arguments: &[Code]) -> Code {
        if !self.is_wide {
            return self.apply(instruction, arguments);
        }
        let arguments = ir::join(arguments.iter().map(|it| &it.text), ", ");
        let owner = if instruction.takes_chip() { "chip." } else { "wide::" };
        Code::new(format!("{owner}{}({arguments})", instruction.function), Level::Atom)
    }

    fn in_each_lane(&self, value: String) -> String {
        if self.is_wide { format!("Wide::from({value})") } else { value }
    }

    fn apply(&self, instruction: &Instruction, arguments: &[Code]) -> Code {
        let operand = |at: usize| arguments[at].within(Level::Unary);
        match instruction.function {
            "bit_not" => Code::new(format!("!{}", operand(0)), Level::Unary),
            "shl" if operators::is_shift_in_range(&arguments[1]) => {
                Code::new(format!("{} << {}", operand(0), operand(1)), Level::Choice)
            }
            function => operators::apply(instruction, arguments).unwrap_or_else(|| {
                let arguments = ir::join(arguments.iter().map(|it| &it.text), ", ");
                Code::new(format!("lane::{function}({arguments})"), Level::Atom)
            }),
        }
    }
}
