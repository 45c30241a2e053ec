//! `--ttir-fusing`: finds the formula of each op that says it `fuses`, written out in other ops.
//!
//! A loose match of terms proposes operands and attributes. The op's formula on those must then
//! have exactly the same terms, and read the same elements.

mod matching;
mod sampling;
pub(crate) mod shapes;
mod terms;

use super::form::{Forms, is_plain};
use crate::Catalogue;
use crate::expansion::Expansion;
use crate::passes::remove_dead_code;
use ir::{Attributes, Module, Operation, Result, Rewriter, TensorType, Value, Values};
use matching::{Bindings, Matcher};
use rustc_hash::{FxHashMap, FxHashSet};
use shapes::Shape;
use sim::{Graph, NodeId, Precision, Primitive};
use std::collections::BTreeSet;
use terms::{CoreId, Web};

/// Bounds the operands and attributes that are tried for one match.
const MAX_GUESSES: usize = 2048;

/// Whether an op may replace ops that are more precise than its spec says that its kernel is.
#[derive(Clone, Copy, PartialEq)]
pub enum Coarser {
    Allowed,
    Refused,
}

pub fn run(module: &mut Module, catalogue: &Catalogue, coarser: Coarser) -> Result<()> {
    let (shapes, forms, pinned) =
        (shapes::all(catalogue)?, Forms::default(), catalogue.pinned_values(module));
    module.edit_functions(&mut |function, values| {
        remove_dead_code(function, catalogue);
        let mut search = Search::new(
            &function.regions[0].operations,
            values,
            catalogue,
            (&forms, &pinned),
            coarser,
        );
        let positions = (0..search.ops.len()).rev();
        let mut found: FxHashMap<_, _> =
            positions.filter_map(|at| search.at(at, &shapes)).map(|it| (it.root, it)).collect();
        Rewriter::run(function, values, &mut |rewriter, op| {
            let Some(Fused { op: mut fused, ty, root }) =
                op.results.first().and_then(|it| found.remove(it))
            else {
                rewriter.operations.push(op);
                return Ok(());
            };
            rewriter.remap(&mut fused);
            let result =
                rewriter.create(fused.name, fused.operands, fused.properties, vec![ty.into()])[0];
            let shape = rewriter.values.tensor(root)?.shape.clone();
            let result =
                Expansion::new(catalogue, rewriter).view(Primitive::Reshape, result, &shape)?;
            rewriter.replace(root, result);
            Ok(())
        })?;
        remove_dead_code(function, catalogue);
        Ok(())
    })
}

/// An op without its result, which is a `ty` and stands for `root`.
struct Fused {
    op: Operation,
    ty: TensorType,
    root: Value,
}

struct Search<'a> {
    ops: &'a [Operation],
    values: &'a Values,
    catalogue: &'a Catalogue,
    coarser: Coarser,
    web: Web,
    node_of: FxHashMap<Value, NodeId>,
    value_of: FxHashMap<NodeId, Value>,
    /// For each op whose formula is in the web, its position and its nodes.
    producers: FxHashMap<Value, (usize, std::ops::Range<NodeId>)>,
    uses: FxHashMap<Value, usize>,
}

impl<'a> Search<'a> {
    fn new(
        ops: &'a [Operation],
        values: &'a Values,
        catalogue: &'a Catalogue,
        (forms, pinned): (&Forms, &FxHashSet<Value>),
        coarser: Coarser,
    ) -> Self {
        let (web, node_of, value_of, producers, uses) = Default::default();
        let mut search =
            Self { ops, values, catalogue, coarser, web, node_of, value_of, producers, uses };
        for (position, op) in ops.iter().enumerate() {
            op.walk(&mut |op| {
                op.operands.iter().for_each(|&it| *search.uses.entry(it).or_default() += 1)
            });
            let is_pinned = op.results.iter().any(|it| pinned.contains(it));
            let Some(form) = forms.get(op, values, catalogue).filter(|_| !is_pinned) else {
                continue;
            };
            let operands: Vec<_> = op.operands.iter().filter_map(|&it| search.node(it)).collect();
            let (start, result) = (search.web.nodes.len(), search.web.add(&form, &operands));
            search.name(op.results[0], result);
            search.producers.insert(op.results[0], (position, start..result + 1));
        }
        search
    }

    fn name(&mut self, value: Value, node: NodeId) {
        self.node_of.insert(value, node);
        self.value_of.insert(node, value);
    }

    fn node(&mut self, value: Value) -> Option<NodeId> {
        if !self.node_of.contains_key(&value) {
            let leaf = self.web.leaf(self.values[value].as_tensor().filter(|ty| is_plain(ty))?);
            self.name(value, leaf);
        }
        Some(self.node_of[&value])
    }

    /// The fused op that can take the place of the op at `position`.
    fn at(&mut self, position: usize, shapes: &[Shape]) -> Option<Fused> {
        let root = *self.ops[position]
            .results
            .first()
            .filter(|it| self.uses.get(it).is_some_and(|&uses| uses > 0))?;
        let nodes = self.producers.get(&root)?.1.clone();
        if self.web.nodes[nodes].iter().all(|node| node.primitive.is_view()) {
            return None;
        }
        let fused = shapes.iter().find_map(|shape| {
            let mut matches = Vec::new();
            let matcher = Matcher {
                formula: &shape.web,
                function: &self.web,
                operands: &shape.operands,
                is_exact: false,
                steps: 0.into(),
            };
            matcher.search(shape.root, self.web.terms[self.node_of[&root]], &mut |bindings| {
                matches.push(bindings.clone());
                matches.len() >= 8
            });
            matches.iter().find_map(|bindings| self.confirmed(root, shape, bindings))
        })?;
        fused.op.operands.iter().for_each(|&it| *self.uses.entry(it).or_default() += 1);
        let mut released = self.ops[position].operands.clone();
        while let Some(value) = released.pop() {
            let uses = self.uses.entry(value).or_default();
            *uses -= 1;
            released.extend(
                self.producers
                    .get(&value)
                    .filter(|_| *uses == 0)
                    .iter()
                    .flat_map(|it| &self.ops[it.0].operands),
            );
        }
        Some(fused)
    }

    /// For each core, the values before `root` that are views or multiples of it, the earliest first.
    fn candidates(&self, root: Value, cores: &[CoreId]) -> Vec<Vec<Value>> {
        let (web, mut seen, mut pending) = (&self.web, BTreeSet::new(), vec![self.node_of[&root]]);
        while let Some(id) = pending.pop() {
            let is_end = web.terms[id].core.is_none_or(|core| {
                cores.contains(&core) && (web.cores[core].1 == id || web.narrows(id))
            });
            if seen.insert(id) && !is_end {
                pending.extend(&web.nodes[id].operands);
            }
        }
        let of = |&core: &CoreId| {
            seen.iter()
                .filter(|&&id| web.terms[id].core == Some(core))
                .filter_map(|id| self.value_of.get(id))
                .copied()
                .collect()
        };
        cores.iter().map(of).collect()
    }

    fn confirmed(&mut self, root: Value, shape: &Shape, bindings: &Bindings) -> Option<Fused> {
        let cores: Vec<_> = bindings.operands.iter().copied().collect::<Option<_>>()?;
        let candidates = self.candidates(root, &cores);
        let count = candidates.iter().try_fold(1usize, |count, it| count.checked_mul(it.len()))?;
        let mut guesses_left = MAX_GUESSES;
        for mut choice in 0..count.min(MAX_GUESSES) {
            let mut pick = |values: &Vec<Value>| {
                let at = choice % values.len();
                choice /= values.len();
                values[at]
            };
            let operands: Vec<_> = candidates.iter().map(&mut pick).collect();
            let types: Vec<_> = operands
                .iter()
                .filter_map(|&it| self.values[it].as_tensor())
                .map(|ty| (**ty).clone())
                .collect();
            if !self.pays(root, shape, &operands, &types) {
                continue;
            }
            for attributes in shape.guesses(types.first()?, &bindings.factors) {
                guesses_left = guesses_left.checked_sub(1)?;
                if let Some(fused) =
                    self.exact(root, shape, (&operands, &types), attributes, &cores)
                {
                    return Some(fused);
                }
            }
        }
        None
    }

    /// The ops between `operands` and `root` that are no constants, each after those that it uses.
    fn interior(&self, root: Value, operands: &[Value]) -> Option<BTreeSet<(usize, Value)>> {
        let (mut interior, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(value) = pending.pop() {
            let term = self.web.terms[self.node_of[&value]];
            // A value may be used both as it is and through a view that is the operand.
            let is_source = |&it: &Value| {
                self.web.terms[self.node_of[&it]].core == term.core
                    && self.node_of[&value] <= self.node_of[&it]
            };
            if term.core.is_some() && !operands.iter().any(is_source) {
                let position = self.producers.get(&value)?.0;
                pending.extend(
                    self.ops[position]
                        .operands
                        .iter()
                        .filter(|_| !interior.contains(&(position, value))),
                );
                interior.insert((position, value));
            }
        }
        Some(interior)
    }

    /// Whether the op would replace several, leave no arithmetic to be done twice, and be precise enough.
    fn pays(&self, root: Value, shape: &Shape, operands: &[Value], types: &[TensorType]) -> bool {
        let Some(interior) = self.interior(root, operands) else { return false };
        let (web, dtype) = (&self.web, self.web.nodes[self.node_of[&root]].dtype);
        let (mut computing, mut casts, mut computed) = (Vec::new(), 0, FxHashSet::default());
        let (mut allowed, mut inner_uses) =
            (Precision::of_op(&[], [dtype].into_iter()), FxHashMap::<_, usize>::default());
        for &(position, value) in &interior {
            let (op, mut nodes) = (&self.ops[position], self.producers[&value].1.clone());
            let computes =
                nodes.clone().any(|id| web.through[id].is_none() && web.terms[id].core.is_some());
            casts += usize::from(
                !computes && nodes.clone().any(|id| web.nodes[id].primitive == Primitive::Cast),
            );
            computing.extend(computes.then_some(&*op.name));
            op.operands.iter().for_each(|&it| *inner_uses.entry(it).or_default() += 1);
            let makes_core = nodes
                .clone()
                .any(|id| web.terms[id].core.is_some_and(|core| web.cores[core].1 == id));
            if makes_core && !op.operands.is_empty()
                || op.operands.iter().any(|it| computed.contains(it))
            {
                computed.insert(value);
            }
            if nodes
                .any(|id| web.nodes[id].rounds() && web.through[id].is_none() || web.narrows(id))
            {
                let stated = self.catalogue.def(&op.name).map_or(&[][..], |def| def.precision);
                allowed = allowed.or_coarser(Precision::of_op(
                    stated,
                    [web.nodes[self.node_of[&value]].dtype].into_iter(),
                ));
            }
        }
        let escapes =
            computed.iter().any(|it| *it != root && inner_uses.get(it) != self.uses.get(it));
        let stated = if self.coarser == Coarser::Refused { shape.def.precision } else { &[] };
        let own = Precision::of_op(stated, types.iter().map(TensorType::dtype).chain([dtype]));
        // Specs state a precision to one digit.
        let is_precise = own.relative <= 1.05 * allowed.relative
            && (own.absolute <= allowed.absolute || own.absolute < 0.5 * allowed.relative);
        !escapes
            && is_precise
            && (computing.len() > 1 || computing == [shape.def.name()] && casts > 1)
    }

    fn exact(
        &mut self,
        root: Value,
        shape: &Shape,
        (operands, types): (&[Value], &[TensorType]),
        attributes: Attributes,
        cores: &[CoreId],
    ) -> Option<Fused> {
        let form = shapes::form(shape.def, shape.spelling, &attributes, types)?;
        let (nodes, target) =
            (Vec::from_iter(operands.iter().map(|it| self.node_of[it])), self.node_of[&root]);
        let is_same = self.web.briefly(|web| {
            let own = web.add(&form, &nodes);
            let matcher = Matcher {
                formula: web,
                function: web,
                operands: cores,
                is_exact: true,
                steps: 0.into(),
            };
            matcher.search(web.terms[own], web.terms[target], &mut |_| true)
                && sampling::read_alike(web, cores, [own, target])
        });
        let ty = TensorType::new(form.result().shape.clone(), self.web.nodes[target].dtype);
        // The op may have rules about its result's dtype.
        let g = Graph::default();
        let inputs = types.iter().map(|ty| g.input(ty)).collect();
        let state = ir::OpState {
            name: shape.def.name(),
            operands: inputs,
            attributes,
            results: vec![ty.clone().into()],
        };
        (is_same && (shape.def.trace)(&g, &state).is_ok()).then(|| {
            let op = Operation {
                properties: state.attributes,
                ..Operation::new(shape.def.name(), operands.to_vec(), Vec::new())
            };
            Fused { op, ty, root }
        })
    }
}
