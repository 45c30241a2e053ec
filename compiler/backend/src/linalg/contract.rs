//! Matrix products: a named op where the operands allow it, and else one fused reduction.

use super::kernel::{Index, Kernel, affine_map, loops};
use super::tensors::Lowering;
use super::writer::Held;
use ir::{DType, Number, Result, join};
use sim::{Binary, NodeId};

/// The loops of both operands in `linalg.matmul` and in `linalg.batch_matmul`.
const NAMED: [(&str, [&[usize]; 2]); 2] =
    [("linalg.matmul", [&[0, 2], &[2, 1]]), ("linalg.batch_matmul", [&[0, 1, 3], &[0, 3, 2]])];

impl Lowering<'_, '_> {
    pub(super) fn contract(
        &mut self,
        id: NodeId,
        batch: &[Vec<usize>; 2],
        contracted: &[Vec<usize>; 2],
    ) -> Result<Held> {
        let (node, dtype) = (&self.nodes[id], self.plans[id].dtype);
        // The loops are the result's axes, and then the contracted ones.
        let (rank, mut free) = (node.shape.len(), batch[0].len()..);
        let summed = contracted[0].iter().map(|&axis| self.nodes[node.operands[0]].shape[axis]);
        let sizes: Vec<_> = node.shape.iter().copied().chain(summed).collect();
        let sides = [0, 1].map(|side| {
            let loop_of = |axis| {
                let find = |axes: &[usize]| axes.iter().position(|&it| it == axis);
                find(&batch[side])
                    .or_else(|| Some(rank + find(&contracted[side])?))
                    .or_else(|| free.next())
            };
            let operand = node.operands[side];
            (
                operand,
                Vec::from_iter(
                    (0..self.nodes[operand].shape.len()).filter_map(loop_of).map(Index::Loop),
                ),
            )
        });
        let output = self.writer.filled(&node.shape, dtype, Number::Int(0));
        if sizes.contains(&0) {
            return Ok(output);
        }
        let sources = sides.clone().map(|(operand, indices)| self.behind_views(operand, indices));
        let has_loop = |side: usize, position| sources[side].1.contains(&Index::Loop(position));
        let is_product = sizes.len() > rank
            && (0..rank).all(|it| has_loop(0, it) || has_loop(1, it))
            && (rank..sizes.len()).all(|it| has_loop(0, it) && has_loop(1, it));
        if is_product && sources.iter().all(|&(source, _)| !self.plans[source].repeats) {
            return self.named_product(sources, sizes.len(), &output);
        }
        let mut kernel = Kernel::generic(&sizes);
        let [a, b] =
            sides.map(|(operand, indices)| self.element(&mut kernel, operand, &indices, dtype));
        let product = kernel.block.binary(Binary::Mul, &a, &b, dtype);
        let total = kernel.block.binary(Binary::Add, "%out", &product, dtype);
        Ok(kernel.into_generic(self.writer, &total, &output, &loops(0..rank)))
    }

    /// What transposes and broadcasts show, since indexing maps can do their work.
    fn behind_views(&self, mut id: NodeId, mut indices: Vec<Index>) -> (NodeId, Vec<Index>) {
        while let Some(source) =
            self.rearranged(&self.nodes[id], &indices).filter(|_| self.held[id].is_none())
        {
            let loses_a_loop = |index: &Index| {
                !source.contains(index) && self.nodes[id].primitive != sim::Primitive::Expand
            };
            if indices.iter().filter(|it| matches!(it, Index::Loop(_))).any(loses_a_loop)
                && !self.plans[id].repeats
            {
                break;
            }
            (id, indices) = (self.nodes[id].operands[0], source);
        }
        (id, indices)
    }

    fn named_product(
        &mut self,
        sources: [(NodeId, Vec<Index>); 2],
        count: usize,
        output: &Held,
    ) -> Result<Held> {
        let (mut tensors, mut maps) = (Vec::new(), Vec::new());
        for (source, indices) in sources {
            // A named op widens floats and signed integers by itself.
            let own = self.plans[source].dtype;
            let widens =
                own.is_float() == output.dtype.is_float() && !own.is_unsigned() && own != DType::I1;
            let tensor = self.tensor_as(source, if widens { own } else { output.dtype })?;
            let axes = indices
                .into_iter()
                .zip(tensor.shape.clone())
                .filter(|(index, _)| matches!(index, Index::Loop(_)));
            let (indices, shape): (Vec<_>, Vec<_>) = axes.unzip();
            tensors.push(self.writer.reshaped(&tensor, &shape));
            maps.push(indices);
        }
        let is_same = |expected: &[&[usize]; 2]| {
            maps.iter()
                .zip(expected)
                .all(|(map, loops)| *map == Vec::from_iter(loops.iter().copied().map(Index::Loop)))
        };
        let named = NAMED
            .iter()
            .find(|(_, expected)| is_same(expected) && expected[0].len() == output.shape.len());
        maps.push(loops(0..output.shape.len()));
        let maps = format!(
            " indexing_maps = [{}]\n   ",
            join(maps.iter().map(|map| affine_map(count, map)), ", ")
        );
        let (name, maps) = named.map_or(("linalg.contract", maps.as_str()), |(name, _)| (name, ""));
        let (types, ty) = (join(tensors.iter().map(Held::ty), ", "), output.ty());
        let text =
            format!("{maps} ins({} : {types}) outs({output} : {ty}) -> {ty}", join(&tensors, ", "));
        Ok(self.writer.tensor(name, &text, &output.shape, output.dtype))
    }
}
