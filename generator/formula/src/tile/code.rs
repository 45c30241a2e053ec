//! Straight-line code under construction: constants fold, and equal values are shared.

use sfpu::lane::INSTRUCTIONS;
use sfpu::{Chip, Instruction, Node, ON_CHIP, Program, Source, Type};
use std::collections::BTreeMap;

/// The index of a node.
pub type Value = usize;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Constant(Type, u32),
    Read(Source),
    Apply(&'static str, Vec<Value>),
}

const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

/// How a kernel of the chip narrows its result for a DST of 16 bits.
#[derive(Clone, Copy, PartialEq)]
pub enum Store {
    Rounded,
    Truncated,
}

/// What the spec calls a value.
#[derive(Clone)]
pub enum Label {
    Let(String),
    /// A function's parameter, or the function that gave it.
    Passed(String),
}

impl Label {
    pub fn name(&self) -> &str {
        let (Self::Let(name) | Self::Passed(name)) = self;
        name
    }
}

#[derive(Default)]
pub struct Code {
    is_of_chip: bool,
    nodes: Vec<Node>,
    labels: BTreeMap<Value, Label>,
    known: BTreeMap<Key, Value>,
}

pub fn named(name: &str) -> impl Iterator<Item = &'static Instruction> {
    INSTRUCTIONS.iter().chain(ON_CHIP).filter(move |instruction| instruction.name == name)
}

impl Code {
    pub fn new(is_of_chip: bool) -> Self {
        Self { is_of_chip, ..Self::default() }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value].ty()
    }

    /// The first label stays, unless this is the first `let`.
    pub fn label(&mut self, value: Value, label: Label) {
        let known = self.labels.entry(value).or_insert_with(|| label.clone());
        if let (Label::Passed(_), Label::Let(_)) = (&known, &label) {
            *known = label;
        }
    }

    pub fn push(&mut self, node: Node) -> Value {
        // Without the chip's arithmetic, a kernel is the same everywhere.
        let is_moot = matches!(node, Node::Read(_, Source::Blackhole)) && !self.is_of_chip;
        let node = if is_moot { Node::Constant(Type::Bool, 0) } else { node };
        let key = match &node {
            Node::Constant(ty, bits) => Key::Constant(*ty, *bits),
            Node::Read(_, source) => Key::Read(*source),
            Node::Apply(instruction, values) => Key::Apply(instruction.function, values.clone()),
        };
        *self.known.entry(key).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    /// The first instruction of that name whose parameters the arguments widen to.
    fn instruction(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let instruction = named(name).find(|it| {
            it.parameters.len() == arguments.len()
                && it.parameters.iter().zip(arguments).all(|(&ty, &value)| self.ty(value) <= ty)
        })?;
        let widened = arguments.iter().zip(instruction.parameters);
        let arguments: Vec<_> =
            widened.map(|(&value, &ty)| self.widen(value, ty)).collect::<Option<_>>()?;
        if let ("select", Node::Constant(_, holds)) = (name, &self.nodes[arguments[0]]) {
            return Some(arguments[if *holds != 0 { 1 } else { 2 }]);
        }
        let constants = arguments.iter().map(|&value| match self.nodes[value] {
            Node::Constant(_, bits) => Some(bits),
            _ => None,
        });
        let folded = constants.collect::<Option<Vec<_>>>().map(|words| {
            Chip::ALL.map(|chip| {
                let mut result = [0];
                (instruction.apply)(chip, &Vec::from_iter(words.chunks(1)), &mut result);
                result[0]
            })
        });
        let node = match folded {
            Some([one, other]) if one == other => Node::Constant(instruction.result, one),
            _ => Node::Apply(instruction, arguments),
        };
        Some(self.push(node))
    }

    /// What the function or operator of that name gives, in this code's arithmetic.
    pub fn apply(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let is_float = name == "fma" || arguments.iter().any(|&it| self.ty(it) == Type::Float);
        if !(self.is_of_chip && is_float) {
            return self.instruction(name, arguments);
        }
        let (true, &[a, b]) = (COMPARISONS.contains(&name), arguments) else {
            let on_chip = self.instruction(&format!("chip {name}"), arguments);
            return on_chip.or_else(|| self.instruction(name, arguments));
        };
        // The chip tests bits, so that -0 and half the NaNs are below zero.
        let word = match (&self.nodes[b], name) {
            (Node::Constant(_, 0), _) => self.apply("bits", &[a])?,
            (_, "==" | "!=") => {
                self.apply("-", &[a, b]).and_then(|it| self.apply("bits", &[it]))?
            }
            _ => self.apply("compare", &[a, b])?,
        };
        let zero = self.push(Node::Constant(Type::Int, 0));
        self.apply(name, &[word, zero])
    }

    /// What the chip leaves in DST of a kernel's result.
    pub fn stored(&mut self, value: Value, store: Store) -> Option<Value> {
        self.label(value, Label::Passed("result".to_owned()));
        let mut narrow = value;
        if store == Store::Truncated {
            let upper_half = self.push(Node::Constant(Type::Int, 0xffff_0000));
            let word = self.apply("bits", &[value])?;
            let cut = self.apply("&", &[word, upper_half])?;
            narrow = self.apply("from_bits", &[cut])?;
        }
        let dst32 = self.push(Node::Read(Type::Bool, Source::Dst32));
        let arms = [self.apply("flush", &[value])?, self.apply("to_bf16", &[narrow])?];
        self.apply("select", &[dst32, arms[0], arms[1]])
    }

    /// A bool widens to an int, and an int to a float.
    pub fn widen(&mut self, value: Value, ty: Type) -> Option<Value> {
        match (self.ty(value), ty) {
            (from, to) if from == to => Some(value),
            (Type::Bool, Type::Int) => self.apply("int", &[value]),
            (_, Type::Float) => self.apply("float", &[value]),
            _ => None,
        }
    }

    /// Whether a number is other than zero.
    pub fn truth(&mut self, value: Value) -> Option<Value> {
        if self.ty(value) == Type::Bool {
            return Some(value);
        }
        let zero = self.push(Node::Constant(Type::Int, 0));
        self.apply("!=", &[value, zero])
    }

    /// Keeps only what `result` depends on.
    pub fn finish(mut self, result: Value) -> (Program, Vec<Option<Label>>) {
        let mut is_live = vec![false; result + 1];
        is_live[result] = true;
        for index in (0..=result).rev() {
            if let (true, Node::Apply(_, arguments)) = (is_live[index], &self.nodes[index]) {
                arguments.iter().for_each(|&value| is_live[value] = true);
            }
        }
        let live = (0..=result).filter(|&value| is_live[value]);
        let labels = live.map(|value| self.labels.remove(&value)).collect();
        let (mut nodes, mut moved) = (Vec::new(), Vec::new());
        for (mut node, is_live) in self.nodes.into_iter().zip(is_live) {
            moved.push(nodes.len());
            if let Node::Apply(_, arguments) = &mut node {
                arguments.iter_mut().for_each(|value| *value = moved[*value]);
            }
            nodes.extend(is_live.then_some(node));
        }
        (Program { nodes }, labels)
    }
}
