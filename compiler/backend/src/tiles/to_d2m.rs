//! `--ttir-to-d2m`

use super::chain::{Context, Link};
use super::names::{GENERIC, TILE_FORMAT, stated_format};
use super::schedule::schedule;
use crate::mesh::Meshes;
use crate::{Catalogue, inline, passes};
use ir::{Module, Operation, Result, Value, Values, error};
use rustc_hash::FxHashMap;
use sfpu::Format;

/// The most ops in one kernel. It keeps kernels small, and the pass linear.
const MAX_LINKS: usize = 32;

pub(super) fn run(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    to_plain_form(module, catalogue)?;
    module.edit_functions(&mut super::on_grid::spread)
}

pub(super) fn to_plain_form(module: &mut Module, catalogue: &Catalogue) -> Result<()> {
    if super::is_tiled(module) {
        return Ok(());
    }
    inline::inline_calls(module)?;
    let meshes = Meshes::of(module);
    module.edit_functions(&mut |function, values| convert(function, values, meshes, catalogue))
}

pub(super) fn convert(
    function: &mut Operation,
    values: &mut Values,
    meshes: Meshes,
    catalogue: &Catalogue,
) -> Result<()> {
    passes::remove_dead_code(function, catalogue);
    for op in function.children() {
        let checked = catalogue.def(&op.name).map_or(Ok(()), |def| def.check_attributes(op));
        checked.map_err(|error| op.blame(error))?;
    }
    let context = Context {
        catalogue,
        values,
        blocks: block_formats(function, values)?,
        is_one_chip: meshes.get(function) == [1, 1],
    };
    let operations = &function.regions[0].operations;
    let (mut bodies, mut is_linked) = (FxHashMap::default(), vec![false; operations.len()]);
    for chain in chains(operations, &context)? {
        chain.positions.iter().for_each(|&position| is_linked[position] = true);
        bodies.insert(chain.positions[0], context.body(&chain.links)?);
    }
    let operations = std::mem::take(&mut function.regions[0].operations).into_iter().enumerate();
    let converted = operations.filter_map(|(position, op)| match bodies.remove(&position) {
        Some((body, operands)) => {
            let mut generic = Operation::new(GENERIC, operands, op.results);
            (generic.regions, generic.location) = (vec![body.to_region(values)], op.location);
            body.walk().state(&mut generic);
            Some(generic)
        }
        None => (!is_linked[position]).then_some(op),
    });
    function.regions[0].operations = converted.collect();
    Ok(())
}

fn block_formats(function: &Operation, values: &Values) -> Result<FxHashMap<Value, Format>> {
    let arguments = function.arguments().iter().enumerate().map(|(index, &value)| {
        (function, value, function.argument_attributes(index).and_then(|it| it.get(TILE_FORMAT)))
    });
    let results = function
        .children()
        .filter_map(|op| Some((op, *op.results.first()?, op.attribute(TILE_FORMAT))));
    let mut formats = FxHashMap::default();
    for (op, value, attribute) in arguments.chain(results) {
        let format = stated_format(attribute, &values[value]).map_err(|error| op.blame(error))?;
        formats.extend(format.map(|format| (value, format)));
    }
    Ok(formats)
}

/// Ops that share a kernel, which runs where the last of them stood.
struct Chain<'a> {
    /// From the last op to the first.
    positions: Vec<usize>,
    /// From the first op to the last.
    links: Vec<Link<'a>>,
}

/// Walks backwards, and adds an op to the chain that holds all of its users if there is room.
fn chains<'a>(operations: &'a [Operation], context: &Context) -> Result<Vec<Chain<'a>>> {
    let mut chains: Vec<Chain> = Vec::new();
    // For each value, the one chain that uses it, or None if anything else does.
    let mut users: FxHashMap<Value, Option<usize>> = FxHashMap::default();
    // No op moves past one that changes a tensor in place, so the chains before this are closed.
    let mut first_open = 0;
    for (position, op) in operations.iter().enumerate().rev() {
        let mut own = None;
        if let Some(link) = Link::new(op, context) {
            let user = users.get(&op.results[0]).copied().flatten().filter(|&it| it >= first_open);
            let index =
                user.filter(|&it| chains[it].has_room_for(link, context)).unwrap_or_else(|| {
                    chains.push(Chain { positions: Vec::new(), links: Vec::new() });
                    chains.len() - 1
                });
            chains[index].positions.push(position);
            chains[index].links.insert(0, link);
            own = Some(index);
        } else if op.attribute(TILE_FORMAT).is_some() {
            return Err(op.blame(error!("has '{TILE_FORMAT}', but no tile path")));
        } else if !context.catalogue.changed_values(op).is_empty() {
            first_open = chains.len();
        }
        op.walk(&mut |op| {
            for &operand in &op.operands {
                let user = users.entry(operand).or_insert(own);
                *user = own.filter(|_| *user == own);
            }
        });
    }
    Ok(chains)
}

impl Chain<'_> {
    fn has_room_for(&self, link: Link, context: &Context) -> bool {
        let shape = |link: &Link| context.values.tensor(link.op.results[0]).map(|ty| &ty.shape);
        let longer = || context.body(&[&[link], &self.links[..]].concat());
        self.links.len() < MAX_LINKS
            && link.is_elementwise
            && self.links[0].is_elementwise
            && shape(&link) == shape(&self.links[0])
            && link.is_wide() == self.links[0].is_wide()
            && !context.blocks.contains_key(&link.op.results[0])
            && longer().and_then(|(body, _)| schedule(&body)).is_ok()
    }
}
