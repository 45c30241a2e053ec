//! Where each value is computed: inside the arm of a choice between modes, if nothing else needs it.

use sfpu::Node;

pub const ROOT: usize = 0;

pub struct Scopes {
    /// The nodes of each scope, in order.
    pub members: Vec<Vec<usize>>,
    /// For each node that chooses by mode, the scopes of its two arms.
    pub arms: Vec<Option<[usize; 2]>>,
    pub uses: Vec<usize>,
    /// For each node, whether it depends on nothing but the modes.
    pub is_uniform: Vec<bool>,
}

impl Scopes {
    pub fn of(nodes: &[Node]) -> Self {
        let is_uniform = depend_only_on_modes(nodes);
        let (mut parents, mut homes) = (vec![ROOT], vec![None; nodes.len()]);
        let (mut arms, mut uses) = (vec![None; nodes.len()], vec![0; nodes.len()]);
        for (index, node) in nodes.iter().enumerate().rev() {
            let Node::Apply(instruction, arguments) = node else { continue };
            let home = homes[index].unwrap_or(ROOT);
            if instruction.name == "select" && is_uniform[arguments[0]] {
                arms[index] = Some([parents.len(), parents.len() + 1]);
                parents.extend([home, home]);
            }
            for (at, &argument) in arguments.iter().enumerate() {
                let here = arms[index].filter(|_| at > 0).map_or(home, |arms| arms[at - 1]);
                homes[argument] = Some(around(here, homes[argument].unwrap_or(here), &parents));
                uses[argument] += 1;
            }
        }
        let mut members = vec![Vec::new(); parents.len()];
        for (index, node) in nodes.iter().enumerate() {
            let home = homes[index].filter(|_| !matches!(node, Node::Read(..)));
            members[home.unwrap_or(ROOT)].push(index);
        }
        Self { members, arms, uses, is_uniform }
    }
}

fn depend_only_on_modes(nodes: &[Node]) -> Vec<bool> {
    let mut found = Vec::new();
    for node in nodes {
        found.push(match node {
            Node::Constant(..) => true,
            Node::Read(_, source) => source.is_mode(),
            // The chip's arithmetic has only a form for many lanes.
            Node::Apply(instruction, _) if instruction.takes_chip() => false,
            Node::Apply(_, arguments) => arguments.iter().all(|&argument| found[argument]),
        });
    }
    found
}

/// The innermost scope that holds both. A scope's number is higher than its parent's.
fn around(mut one: usize, mut other: usize, parents: &[usize]) -> usize {
    while one != other {
        (one, other) = (parents[one.max(other)], one.min(other));
    }
    one
}
