//! A tile formula, laid out for a reader: the spec's own names, whole expressions, and an `if`
//! for each mode. `rust` and `cpp` spell it.

pub mod cpp;
mod operators;
pub mod rust;
mod scopes;

use formula::tile::Label;
use model::tile::Kernel;
use operators::Code;
use scopes::Scopes;
use sfpu::{Instruction, Node, Source, Type};

/// A longer expression gives its longest part a name.
const WIDTH: usize = 72;

struct Block {
    statements: Vec<Statement>,
    result: String,
}

struct Statement {
    name: String,
    ty: Type,
    value: Value,
}

enum Value {
    Plain(String),
    /// The coefficients run from the constant term up.
    Polynomial {
        x: String,
        coefficients: Vec<String>,
        is_of_chip: bool,
    },
    Choice {
        condition: String,
        arms: Box<[Block; 2]>,
    },
}

trait Language {
    fn name(&mut self, wanted: &str) -> String;
    fn constant(&self, ty: Type, bits: u32) -> Code;
    fn read(&self, ty: Type, source: Source) -> Code;
    /// Whether this argument must be a name or a number.
    fn needs_name(&self, instruction: &Instruction, arguments: &[Code], at: usize) -> bool;
    fn apply(&self, instruction: &Instruction, arguments: &[Code]) -> Code;

    /// As `apply`, when the lanes may differ.
    fn apply_to_lanes(&self, instruction: &Instruction, arguments: &[Code]) -> Code {
        self.apply(instruction, arguments)
    }

    /// A value that all lanes share, where they might differ.
    fn in_each_lane(&self, value: String) -> String {
        value
    }
}

struct Layout<'a, L> {
    language: L,
    is_of_chip: bool,
    nodes: &'a [Node],
    labels: &'a [Option<Label>],
    scopes: Scopes,
    names: Vec<Option<String>>,
    /// Those of the block that is being laid out.
    statements: Vec<Statement>,
}

fn lay_out(kernel: &Kernel, language: impl Language) -> Block {
    let (nodes, labels) = (&kernel.program.nodes[..], &kernel.labels[..]);
    let (scopes, names) = (Scopes::of(nodes), vec![None; nodes.len()]);
    let is_of_chip = kernel.is_of_chip;
    let mut layout =
        Layout { language, is_of_chip, nodes, labels, scopes, names, statements: Vec::new() };
    layout.block(scopes::ROOT, nodes.len() - 1, false)
}

impl<L: Language> Layout<'_, L> {
    fn block(&mut self, scope: usize, result: usize, is_uniform: bool) -> Block {
        let outer = std::mem::take(&mut self.statements);
        for node in std::mem::take(&mut self.scopes.members[scope]) {
            if node != result && self.has_name(node) {
                let code = self.code(node);
                self.named(node, code);
            }
        }
        let result = match self.code(result).text {
            text if self.scopes.is_uniform[result] && !is_uniform => {
                self.language.in_each_lane(text)
            }
            text => text,
        };
        Block { statements: std::mem::replace(&mut self.statements, outer), result }
    }

    fn has_name(&self, node: usize) -> bool {
        match self.nodes[node] {
            Node::Constant(..) => false,
            Node::Read(_, source) => !source.is_mode(),
            Node::Apply(..) => {
                self.scopes.uses[node] > 1 || matches!(self.labels[node], Some(Label::Let(_)))
            }
        }
    }

    fn code(&mut self, node: usize) -> Code {
        if let Some(name) = &self.names[node] {
            return Code::name(name.clone());
        }
        match &self.nodes[node] {
            &Node::Constant(ty, bits) => self.language.constant(ty, bits),
            &Node::Read(ty, source) => self.language.read(ty, source),
            Node::Apply(instruction, arguments) => self
                .choice(node, arguments)
                .or_else(|| self.polynomial(node))
                .unwrap_or_else(|| self.apply(instruction, arguments)),
        }
    }

    fn apply(&mut self, instruction: &Instruction, arguments: &[usize]) -> Code {
        let mut codes: Vec<_> = arguments.iter().map(|&node| self.code(node)).collect();
        for at in 0..codes.len() {
            if self.language.needs_name(instruction, &codes, at) {
                codes[at] = self.named(arguments[at], codes[at].clone());
            }
        }
        loop {
            let code = match arguments.iter().all(|&it| self.scopes.is_uniform[it]) {
                true if !instruction.takes_chip() => self.language.apply(instruction, &codes),
                _ => self.language.apply_to_lanes(instruction, &codes),
            };
            let parts = (0..codes.len()).filter(|&at| !codes[at].is_simple());
            match parts.max_by_key(|&at| codes[at].text.len()) {
                Some(at) if code.text.len() > WIDTH => {
                    codes[at] = self.named(arguments[at], codes[at].clone());
                }
                _ => return code,
            }
        }
    }

    /// An `if` on a mode, unless its arms have nothing to compute.
    fn choice(&mut self, node: usize, arguments: &[usize]) -> Option<Code> {
        let scopes = self.scopes.arms[node]?;
        let computes = |&member: &usize| matches!(self.nodes[member], Node::Apply(..));
        scopes.iter().flat_map(|&scope| &self.scopes.members[scope]).find(|it| computes(it))?;
        let condition = self.code(arguments[0]).text;
        let is_uniform = self.scopes.is_uniform[node];
        let arms =
            Box::new([0, 1].map(|arm| self.block(scopes[arm], arguments[arm + 1], is_uniform)));
        Some(self.bind(node, "value", Value::Choice { condition, arms }))
    }

    /// Two or more steps of Horner's rule.
    fn polynomial(&mut self, node: usize) -> Option<Code> {
        let nodes = self.nodes;
        let function = if self.is_of_chip { "mad" } else { "fma" };
        let step = |node: usize| match &nodes[node] {
            Node::Apply(instruction, arguments) if instruction.function == function => {
                Some((arguments[0], arguments[1], arguments[2]))
            }
            _ => None,
        };
        let (mut highest, x, constant) = step(node)?;
        let mut terms = vec![constant];
        while let Some((higher, factor, term)) = step(highest)
            && factor == x
            && !self.has_name(highest)
        {
            terms.push(term);
            highest = higher;
        }
        terms.push(highest);
        let is_uniform = |&node: &usize| self.scopes.is_uniform[node];
        let is_plain = !self.is_of_chip || terms.iter().all(is_uniform) && !is_uniform(&x);
        (terms.len() > 2 && is_plain).then(|| {
            let x = self.code(x).text;
            let coefficients = terms.into_iter().map(|term| self.code(term).text).collect();
            let is_of_chip = self.is_of_chip;
            self.bind(node, "polynomial", Value::Polynomial { x, coefficients, is_of_chip })
        })
    }

    fn named(&mut self, node: usize, code: Code) -> Code {
        if code.is_simple() {
            return code;
        }
        self.bind(node, description(&self.nodes[node]), Value::Plain(code.text))
    }

    fn bind(&mut self, node: usize, otherwise: &str, value: Value) -> Code {
        let wanted = self.labels[node].as_ref().map_or(otherwise, Label::name);
        let name = self.language.name(wanted);
        self.statements.push(Statement { name: name.clone(), ty: self.nodes[node].ty(), value });
        self.names[node] = Some(name.clone());
        Code::name(name)
    }
}

/// What to call a value that the spec does not name.
fn description(node: &Node) -> &'static str {
    match node {
        Node::Read(_, Source::Carry) => "carry",
        Node::Read(_, Source::First) => "is_first",
        Node::Read(_, Source::Random) => "random",
        _ if node.ty() == Type::Bool => "holds",
        Node::Apply(instruction, arguments) => match instruction.name.trim_start_matches("chip ") {
            "+" | "fma" => "sum",
            "-" if arguments.len() == 2 => "difference",
            "-" => "negated",
            "*" if arguments[0] == arguments[1] => "square",
            "*" => "product",
            "/" => "quotient",
            "abs" => "magnitude",
            "compare" => "order",
            "min" | "max" => "bounded",
            "select" => "chosen",
            _ if node.ty() == Type::Int => "word",
            _ => "value",
        },
        _ => "value",
    }
}

/// A number as both languages read it. Masks and bit patterns are clearer in hexadecimal.
fn integer(bits: u32) -> Option<Code> {
    let value = bits.cast_signed();
    let text =
        if value.unsigned_abs() < 1 << 15 { value.to_string() } else { format!("{bits:#x}") };
    (value > -(1 << 15)).then(|| Code::constant(text, bits))
}
