//! A tile formula as straight-line code. The emitters print it, and it can be run as it is.

use crate::walk::{each_element, walk};
use crate::{Call, Chip, Element, Mode, Pattern, TILE_ELEMENTS, Tile};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Bool,
    Int,
    Float,
}

pub struct Instruction {
    /// Its function in [`crate::lane`], or its method of [`Chip`].
    pub function: &'static str,
    /// What a formula calls it. Instructions on different types may share a name.
    pub name: &'static str,
    pub parameters: &'static [Type],
    pub result: Type,
    /// The same in C++, with `$a`, `$b` and `$c` for the arguments.
    pub cpp: &'static str,
    /// On bit patterns: each result comes from the words at its place in the arguments.
    pub apply: fn(Chip, &[&[u32]], &mut [u32]),
}

impl Instruction {
    /// Whether its C++ needs the header with the chip's arithmetic.
    pub fn is_of_chip(&self) -> bool {
        self.cpp.starts_with("vector_unit::")
    }

    pub fn takes_chip(&self) -> bool {
        self.name.starts_with("chip ")
    }
}

/// A value that comes from outside the formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Input(usize),
    Param(usize),
    Approx,
    Dst32,
    Blackhole,
    Carry,
    First,
    Random,
}

impl Source {
    /// Whether it is the same for every element of a call, and known when a kernel is compiled.
    pub fn is_mode(self) -> bool {
        matches!(self, Self::Approx | Self::Dst32 | Self::Blackhole)
    }

    fn read(self, mode: Mode, element: &Element) -> u32 {
        match self {
            Self::Input(at) => element.inputs[at],
            Self::Param(at) => element.params[at],
            Self::Approx => mode.approx.into(),
            Self::Dst32 => mode.dst32.into(),
            Self::Blackhole => (mode.chip == Chip::Blackhole).into(),
            Self::Carry => element.carry,
            Self::First => element.first.into(),
            Self::Random => element.random,
        }
    }
}

#[derive(Clone)]
pub enum Node {
    Constant(Type, u32),
    Read(Type, Source),
    /// The arguments are earlier nodes.
    Apply(&'static Instruction, Vec<usize>),
}

impl Node {
    pub fn ty(&self) -> Type {
        match self {
            Self::Constant(ty, _) | Self::Read(ty, _) => *ty,
            Self::Apply(instruction, _) => instruction.result,
        }
    }
}

/// The last node is the result, and depends on all the others.
pub struct Program {
    pub nodes: Vec<Node>,
}

impl Program {
    pub fn reads(&self, source: Source) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::Read(_, read) if *read == source))
    }

    pub fn uses_chip(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::Apply(it, _) if it.is_of_chip()))
    }

    /// Gives what the generated kernel gives, without building it.
    pub fn run(&self, pattern: Pattern, call: Call, output: &mut Tile) {
        let mode = call.mode;
        if matches!(pattern, Pattern::Elementwise | Pattern::Composed) {
            let mut elements = Vec::with_capacity(TILE_ELEMENTS);
            each_element(&call, output, |element| {
                elements.push(element);
                0
            });
            output.copy_from_slice(&self.values(mode, &elements));
        } else {
            walk(pattern, call, output, |element| self.values(mode, &[element])[0]);
        }
    }

    /// The arguments that a node needs in that mode. A choice by mode needs one arm.
    fn needs(&self, node: usize, mode: Mode) -> &[usize] {
        let Node::Apply(instruction, arguments) = &self.nodes[node] else { return &[] };
        let holds = match self.nodes[arguments[0]] {
            Node::Read(_, source) if source.is_mode() && instruction.name == "select" => {
                source.read(mode, &Element::default()) != 0
            }
            _ => return arguments,
        };
        std::slice::from_ref(&arguments[if holds { 1 } else { 2 }])
    }

    /// Runs each instruction on all the elements in turn.
    fn values(&self, mode: Mode, elements: &[Element]) -> Vec<u32> {
        let mut is_needed = vec![false; self.nodes.len()];
        is_needed[self.nodes.len() - 1] = true;
        for node in (0..self.nodes.len()).rev() {
            if is_needed[node] {
                self.needs(node, mode).iter().for_each(|&argument| is_needed[argument] = true);
            }
        }
        let mut values = Vec::<Vec<u32>>::with_capacity(self.nodes.len());
        for (index, node) in self.nodes.iter().enumerate() {
            values.push(match (node, self.needs(index, mode)) {
                _ if !is_needed[index] => Vec::new(),
                (Node::Constant(_, bits), _) => vec![*bits; elements.len()],
                (Node::Read(_, source), _) => {
                    elements.iter().map(|it| source.read(mode, it)).collect()
                }
                (Node::Apply(_, all), &[arm]) if all.len() > 1 => values[arm].clone(),
                (Node::Apply(instruction, _), arguments) => {
                    let arguments = Vec::from_iter(arguments.iter().map(|&it| &values[it][..]));
                    let mut results = vec![0; elements.len()];
                    (instruction.apply)(mode.chip, &arguments, &mut results);
                    results
                }
            });
        }
        values.pop().unwrap_or_default()
    }
}
