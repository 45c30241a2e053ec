//! The folds that `--canonicalize` tries on every op, after those of its spec.

use super::form::{Kind, is_neutral};
use super::{Rule, Site};
use ir::{Elements, Result, Value};
use sim::{Graph, Primitive, Tensor, meta};

pub const ALL: [(&str, Rule); 6] = [
    ("fold_identity", identity),
    ("fold_splats", splats),
    ("fold_constants", constants),
    ("merge_views", chain_of_views),
    ("reduce_nothing", reduction_of_one),
    ("broadcast_implicitly", implicit_broadcast),
];

/// A constant with more elements than this would bloat emitted code. Const-eval caches it instead.
const MAX_FOLDED_ELEMENTS: usize = 1024;

/// An op that gives its operand, such as a reshape to the same shape or `x * 1`.
fn identity(site: &Site) -> Result<Option<Value>> {
    let kept = match (&site.form.kind, site.form.steps()) {
        (&Kind::Identity(at), _) => Some(at),
        (Kind::Elementwise, [node @ sim::Node { primitive: Primitive::Binary(op, _), .. }])
            if node.operands == [0, 1] =>
        {
            let is_idle = |at: usize| {
                site.context
                    .splat(site.operands[at])
                    .is_some_and(|it| is_neutral(*op, at, it.to_f64()))
            };
            (0..2).find(|&at| {
                is_idle(1 - at)
                    && (&site.form.nodes[at].shape, site.form.nodes[at].dtype)
                        == (&node.shape, node.dtype)
            })
        }
        _ => None,
    };
    Ok(kept.map(|at| site.operands[at]))
}

/// A view or an elementwise function of constants that each repeat one value, at any size.
fn splats(site: &Site) -> Result<Option<Value>> {
    let numbers: Option<Vec<_>> = site.operands.iter().map(|&it| site.context.splat(it)).collect();
    let Some(numbers) = numbers.filter(|it| !it.is_empty()) else { return Ok(None) };
    let ty = site.result_type();
    if site.form.kind != Kind::Elementwise {
        let moves =
            numbers.len() == 1 && site.form.steps().iter().all(|node| node.primitive.is_view());
        return Ok(moves
            .then(|| {
                site.build(|expansion, _| {
                    expansion.constant(Elements::new(ty.shape.clone(), ty.dtype(), &numbers)?)
                })
            })
            .flatten());
    }
    Ok(site.build(|expansion, mut op| {
        let inputs = site
            .form
            .nodes
            .iter()
            .zip(numbers)
            .map(|(node, number)| Tensor::full(&[], node.dtype, number));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let values = &mut *expansion.rewriter.values;
        op.operands = inputs
            .iter()
            .map(|it| values.add(ir::TensorType::new(Vec::new(), it.dtype())))
            .collect();
        op.results = vec![values.add(ir::TensorType::new(Vec::new(), ty.dtype()))];
        let bytes = evaluated(site, &op, values, inputs)?.to_bytes()?;
        expansion.constant(Elements::from_bytes(ty.shape.clone(), ty.dtype(), &bytes)?)
    }))
}

/// A small op on small constants.
fn constants(site: &Site) -> Result<Option<Value>> {
    let (context, ir) = (site.context, site.context.ir);
    let is_small = |form: &super::Form| {
        form.nodes.iter().all(|node| node.shape.iter().product::<usize>() <= MAX_FOLDED_ELEMENTS)
    };
    let source = |&value: &Value| {
        context.producer(value).filter(|(op, form)| ir.operands(*op).is_empty() && is_small(form))
    };
    let sources: Option<Vec<_>> = site.operands.iter().map(source).collect();
    let Some(sources) = sources.filter(|it| !it.is_empty() && is_small(&site.form)) else {
        return Ok(None);
    };
    let inputs = sources
        .iter()
        .map(|&(op, _)| ir.inspect(op, |op, values| evaluated(site, op, values, Vec::new())));
    let Ok(inputs) = inputs.collect::<Result<_>>() else { return Ok(None) };
    Ok(site.build(|expansion, op| {
        let value = evaluated(site, &op, expansion.rewriter.values, inputs)?;
        expansion.constant(Elements::from_bytes(
            value.shape().to_vec(),
            value.dtype(),
            &value.to_bytes()?,
        )?)
    }))
}

fn evaluated(
    site: &Site,
    op: &ir::Operation,
    values: &ir::Values,
    inputs: Vec<Tensor>,
) -> Result<Tensor> {
    let g = Graph::default();
    let outputs = site.context.catalogue.formula(&g, op, values)?.output_ids();
    sim::evaluate(&g, &[inputs], &outputs)?[0][0].cast(values.tensor(op.results[0])?.dtype())
}

/// Two reshapes, two permutes or two broadcasts in a row are one.
fn chain_of_views(site: &Site) -> Result<Option<Value>> {
    let Kind::View(outer) = &site.form.kind else { return Ok(None) };
    let Some((inner, source)) = site.context.view(site.operands[0]) else { return Ok(None) };
    let merged = match (&inner, outer) {
        (Primitive::Permute { order: first }, Primitive::Permute { order }) => {
            Primitive::Permute { order: order.iter().map(|&axis| first[axis]).collect() }
        }
        _ if inner == *outer => inner,
        _ => return Ok(None),
    };
    Ok(site.build(|expansion, _| expansion.view(merged, source, &site.form.result().shape)))
}

/// A reduction along axes of size 1 is a reshape.
fn reduction_of_one(site: &Site) -> Result<Option<Value>> {
    let reduces =
        site.form.steps().iter().any(|node| matches!(node.primitive, Primitive::Reduce { .. }));
    let applies = reduces && site.form.kind == Kind::View(Primitive::Reshape);
    Ok(applies
        .then(|| {
            site.build(|expansion, _| {
                expansion.view(Primitive::Reshape, site.operands[0], &site.form.result().shape)
            })
        })
        .flatten())
}

/// An elementwise op takes what was broadcast, and a repeated constant as one number.
/// If its result is then smaller, that is broadcast instead.
fn implicit_broadcast(site: &Site) -> Result<Option<Value>> {
    if site.form.kind != Kind::Elementwise {
        return Ok(None);
    }
    let (context, inputs) = (site.context, &site.form.nodes);
    let numbers = site
        .operands
        .iter()
        .zip(inputs)
        .map(|(&it, node)| context.splat(it).filter(|_| !node.shape.is_empty()));
    let source = |value| {
        context
            .view(value)
            .filter(|(view, _)| *view == Primitive::Expand)
            .map_or(value, |(_, source)| source)
    };
    let (numbers, sources): (Vec<_>, Vec<_>) =
        numbers.zip(site.operands.iter().map(|&it| source(it))).unzip();
    if sources == site.operands && numbers.iter().all(Option::is_none) {
        return Ok(None);
    }
    let full = &site.form.result().shape;
    let mut shapes = sources
        .iter()
        .zip(&numbers)
        .filter(|(_, number)| number.is_none())
        .map(|(&it, _)| context.shape(it));
    let shape = shapes.try_fold(Vec::new(), |all, one| meta::broadcast_sizes(&all, &one))?;
    // A number would lose axes, which only a further op could put back.
    if shape.len() < full.len() && shape.iter().product::<usize>() == full.iter().product::<usize>()
    {
        return Ok(None);
    }
    Ok(site.build(|expansion, op| {
        let operands =
            numbers.iter().zip(sources).zip(inputs).map(|((number, source), node)| match number {
                Some(number) => {
                    expansion.constant(Elements::new(Vec::new(), node.dtype, &[*number])?)
                }
                None => Ok(source),
            });
        let operands = operands.collect::<Result<_>>()?;
        let result = site.copy(expansion, op, operands, shape.clone())?;
        if shape == *full { Ok(result) } else { expansion.view(Primitive::Expand, result, full) }
    }))
}
