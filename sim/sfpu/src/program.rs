//! A tile formula as straight-line code. The emitters print it, and it can be run as it is.

use crate::walk::walk;
use crate::{Call, Element, Pattern, Tile};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Bool,
    Int,
    Float,
}

pub struct Instruction {
    /// Its function in [`crate::lane`].
    pub function: &'static str,
    /// What a formula calls it. Instructions on different types may share a name.
    pub name: &'static str,
    pub parameters: &'static [Type],
    pub result: Type,
    /// The same in C++, with `$a`, `$b` and `$c` for the arguments.
    pub cpp: &'static str,
    /// On bit patterns.
    pub apply: fn(&[u32]) -> u32,
}

/// A value that comes from outside the formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Input(usize),
    Param(usize),
    Approx,
    Dst32,
    Carry,
    First,
    Random,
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

    /// Gives what the generated kernel gives, without building it.
    pub fn run(&self, pattern: Pattern, call: Call, output: &mut Tile) {
        let (mode, mut values) = (call.mode, vec![0; self.nodes.len()]);
        walk(pattern, call, output, |element: Element| {
            for (index, node) in self.nodes.iter().enumerate() {
                values[index] = match node {
                    Node::Constant(_, bits) => *bits,
                    Node::Read(_, Source::Input(at)) => element.inputs[*at],
                    Node::Read(_, Source::Param(at)) => element.params[*at],
                    Node::Read(_, Source::Approx) => mode.approx.into(),
                    Node::Read(_, Source::Dst32) => mode.dst32.into(),
                    Node::Read(_, Source::Carry) => element.carry,
                    Node::Read(_, Source::First) => element.first.into(),
                    Node::Read(_, Source::Random) => element.random,
                    Node::Apply(instruction, arguments) => {
                        let argument = |at| arguments.get(at).map_or(0, |&node| values[node]);
                        (instruction.apply)(&[argument(0), argument(1), argument(2)])
                    }
                };
            }
            values[values.len() - 1]
        });
    }
}
