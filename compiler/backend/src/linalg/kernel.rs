//! The body of one `linalg.generic` or `scf.for`: its loop indices, and the tensors that it reads.

use super::block::{Block, Scalar};
use super::writer::{Held, Writer, signless};
use ir::{DType, join};

/// A position along one axis.
#[derive(Clone, Debug, PartialEq)]
pub enum Index {
    /// The index of that loop of the `linalg.generic`.
    Loop(usize),
    Fixed(usize),
    /// A scalar of type `index`.
    Computed(Scalar),
}

pub fn loops(range: std::ops::Range<usize>) -> Vec<Index> {
    range.map(Index::Loop).collect()
}

pub fn affine_map(loops: usize, indices: &[Index]) -> String {
    let results = indices.iter().map(|index| match index {
        Index::Loop(position) => format!("d{position}"),
        Index::Fixed(position) => position.to_string(),
        Index::Computed(scalar) => scalar.clone(),
    });
    format!(
        "affine_map<({}) -> ({})>",
        join((0..loops).map(|it| format!("d{it}")), ", "),
        join(results, ", ")
    )
}

#[derive(Default)]
pub struct Kernel {
    pub block: Block,
    /// The size of each loop of a `linalg.generic`. `None` in any other region.
    sizes: Option<Vec<usize>>,
    inputs: Vec<(Held, Vec<Index>)>,
}

impl Kernel {
    pub fn generic(sizes: &[usize]) -> Self {
        Self { sizes: Some(sizes.to_vec()), ..Self::default() }
    }

    pub fn scalar(&mut self, index: &Index) -> Scalar {
        match index {
            Index::Loop(position) => self.block.op(format!("linalg.index {position} : index")),
            Index::Fixed(position) => self.block.op(format!("arith.constant {position} : index")),
            Index::Computed(scalar) => scalar.clone(),
        }
    }

    /// `arith.name` on two indices.
    pub fn compute(&mut self, name: &str, a: &Index, b: &Index) -> Index {
        match (name, a, b) {
            ("muli" | "divui", _, Index::Fixed(1)) | ("addi", _, Index::Fixed(0)) => a.clone(),
            ("muli", Index::Fixed(0), _) | ("remui", _, Index::Fixed(1)) => Index::Fixed(0),
            ("addi", Index::Fixed(0), _) => b.clone(),
            _ => {
                let (a, b) = (self.scalar(a), self.scalar(b));
                Index::Computed(self.block.op(format!("arith.{name} {a}, {b} : index")))
            }
        }
    }

    /// `index * factor + offset`
    pub fn scaled(&mut self, index: &Index, factor: usize, offset: &Index) -> Index {
        let product = self.compute("muli", index, &Index::Fixed(factor));
        self.compute("addi", &product, offset)
    }

    /// The position of `indices` in row-major order.
    pub fn flatten(&mut self, indices: &[Index], shape: &[usize]) -> Index {
        indices
            .iter()
            .zip(shape)
            .fold(Index::Fixed(0), |flat, (index, &size)| self.scaled(&flat, size, index))
    }

    pub fn unflatten(&mut self, mut flat: Index, shape: &[usize]) -> Vec<Index> {
        let mut indices = vec![Index::Fixed(0); shape.len()];
        for (axis, &size) in shape.iter().enumerate().skip(1).rev() {
            indices[axis] = self.compute("remui", &flat, &Index::Fixed(size));
            flat = self.compute("divui", &flat, &Index::Fixed(size));
        }
        indices.iter_mut().take(1).for_each(|first| *first = flat.clone());
        indices
    }

    pub fn as_integer(&mut self, index: &Index) -> Scalar {
        let index = self.scalar(index);
        self.block.op(format!("arith.index_cast {index} : index to i64"))
    }

    /// An `i64` that is known to be in range.
    pub fn as_index(&mut self, integer: &str) -> Index {
        Index::Computed(self.block.op(format!("arith.index_cast {integer} : i64 to index")))
    }

    /// An `i64` from the program's data, as a position along `axis` of `shape`.
    pub fn checked_index(&mut self, integer: &str, shape: &[usize], axis: usize) -> Index {
        let size = shape[axis];
        // Without its sign, a negative index is a huge one.
        let is_inside = self.block.compare_to("lt", integer, size as i128, DType::Ui64);
        let message = format!("an index is out of range for axis {axis}, of size {size}");
        self.block.assert(&is_inside, &message);
        self.as_index(integer)
    }

    pub fn subscript(&mut self, tensor: &str, indices: &[Index]) -> String {
        format!("{tensor}[{}]", join(indices.iter().map(|index| self.scalar(index)), ", "))
    }

    pub fn read(&mut self, tensor: &Held, indices: &[Index]) -> Scalar {
        if tensor.shape.contains(&0) {
            return self.block.constant(0, tensor.dtype);
        }
        let is_whole_axis = |sizes: &[usize], (index, size): (&Index, &usize)| match index {
            Index::Loop(position) => sizes[*position] == *size,
            other => matches!(other, Index::Fixed(_)),
        };
        let mut axes = indices.iter().zip(&tensor.shape);
        if !self.sizes.as_ref().is_some_and(|sizes| axes.all(|axis| is_whole_axis(sizes, axis))) {
            let element = self.subscript(&tensor.to_string(), indices);
            return self.block.op(format!("tensor.extract {element} : {}", tensor.ty()));
        }
        let known =
            self.inputs.iter().position(|(it, at)| it.value == tensor.value && at == indices);
        let position = known.unwrap_or_else(|| {
            self.inputs.push((tensor.clone(), indices.to_vec()));
            self.inputs.len() - 1
        });
        format!("%in{position}")
    }

    /// The `linalg.generic` that yields `result` at `indices` of `output`, whose element there is
    /// `%out`. The loops that `indices` lack are reductions.
    pub fn into_generic(
        mut self,
        writer: &mut Writer,
        result: &str,
        output: &Held,
        indices: &[Index],
    ) -> Held {
        let sizes = self.sizes.take().unwrap_or_default();
        let is_parallel = |position| indices.contains(&Index::Loop(position));
        // A loop takes its size from an operand, so one that no operand has gets an empty one.
        let is_read =
            |position| self.inputs.iter().any(|(_, at)| at.contains(&Index::Loop(position)));
        let unsized_loops: Vec<_> =
            (0..sizes.len()).filter(|&it| !is_parallel(it) && !is_read(it)).collect();
        if !unsized_loops.is_empty() {
            let shape: Vec<_> = unsized_loops.iter().map(|&position| sizes[position]).collect();
            self.inputs.push((
                writer.empty(&shape, DType::I1),
                unsized_loops.into_iter().map(Index::Loop).collect(),
            ));
        }
        let maps = self
            .inputs
            .iter()
            .map(|(_, at)| &at[..])
            .chain([indices])
            .map(|at| affine_map(sizes.len(), at));
        let kinds = (0..sizes.len())
            .map(|it| if is_parallel(it) { "\"parallel\"" } else { "\"reduction\"" });
        let tensors = || self.inputs.iter().map(|(tensor, _)| tensor);
        let inputs = match self.inputs.is_empty() {
            true => String::new(),
            false => {
                format!("ins({} : {}) ", join(tensors(), ", "), join(tensors().map(Held::ty), ", "))
            }
        };
        let arguments = tensors()
            .enumerate()
            .map(|(position, it)| format!("%in{position}: {}, ", signless(it.dtype)));
        let (ty, element) = (output.ty(), signless(output.dtype));
        let text = format!(
            " {{indexing_maps = [{}], iterator_types = [{}]}}\n    {inputs}outs({output} : {ty}) {{\n^bb0({}%out: {element}):{} -> {ty}",
            join(maps, ", "),
            join(kinds, ", "),
            join(arguments, ""),
            self.block.ending_in(&format!("linalg.yield {result} : {element}")),
        );
        writer.tensor("linalg.generic", &text, &output.shape, output.dtype)
    }
}
