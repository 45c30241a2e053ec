//! A module as a graph, in which ops know their neighbours and values their uses.

use crate::{OpDef, PassDef, Registry, Trait};
use ir::{Attributes, Location, Module, Name, Operation, Region, Type, Value, Values};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::mem::take;

/// The attributes that the syntax of a function has a place for.
pub(crate) const OF_FUNCTIONS: [&str; 5] =
    ["sym_name", "function_type", "sym_visibility", "arg_attrs", "res_attrs"];
pub(crate) const OPERAND_SEGMENTS: &str = ir::SEGMENTS;
pub(crate) const RESULT_SEGMENTS: &str = "resultSegmentSizes";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OpId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegionId(pub u32);

/// What formulas read and change. They share it, so that calls can nest.
pub struct Ir<'r> {
    pub(crate) registry: &'r Registry,
    pub(crate) graph: RefCell<Graph<'r>>,
    /// The pass that is running, and the value of each of its options.
    pub(crate) pass: Option<(&'r PassDef, Attributes)>,
    /// How many type conversions are under way, each inside the last.
    pub(crate) converting: Cell<usize>,
    /// The module without its ops and values.
    shell: Module,
}

#[derive(Default)]
pub(crate) struct Graph<'r> {
    pub values: Values,
    nodes: Vec<Node<'r>>,
    blocks: Vec<Block>,
    pub facts: Vec<ValueFacts>,
    /// The ops that have been given each name in each region, some of them since gone.
    pub symbols: FxHashMap<(RegionId, String), Vec<OpId>>,
    /// Where new ops go: in this region, before this op or else at the end.
    pub cursor: Option<(RegionId, Option<OpId>)>,
    pub location: Location,
    /// The ops that a driver should look at again, in the order in which MLIR would hear of them.
    pub touched: Vec<OpId>,
    /// In a conversion, what stands for each old value once it has ended.
    pub mapping: FxHashMap<Value, Value>,
}

pub(crate) struct Node<'r> {
    /// Without its regions.
    pub op: Operation,
    pub def: Option<&'r OpDef>,
    pub regions: Vec<RegionId>,
    pub parent: Option<RegionId>,
    pub previous: Option<OpId>,
    pub next: Option<OpId>,
    /// Erased, or in a conversion replaced, when it stays in place for patterns to look at.
    pub is_gone: bool,
    /// Its operands no longer count as uses, though a pattern may still read them.
    pub is_erased: bool,
}

pub(crate) struct Block {
    pub owner: OpId,
    pub arguments: Vec<Value>,
    pub first: Option<OpId>,
    pub last: Option<OpId>,
    pub entry: RegionId,
    /// An entry block stands for its region, and has the region's other blocks.
    pub later: Vec<RegionId>,
}

#[derive(Clone, Default)]
pub(crate) struct ValueFacts {
    pub producer: Option<OpId>,
    pub uses: usize,
    /// Every op that has used it. Those that no longer do are dropped when they are next listed.
    users: Vec<OpId>,
}

impl<'r> std::ops::Index<OpId> for Graph<'r> {
    type Output = Node<'r>;

    fn index(&self, op: OpId) -> &Node<'r> {
        &self.nodes[op.0 as usize]
    }
}

impl std::ops::IndexMut<OpId> for Graph<'_> {
    fn index_mut(&mut self, op: OpId) -> &mut Self::Output {
        &mut self.nodes[op.0 as usize]
    }
}

impl std::ops::Index<RegionId> for Graph<'_> {
    type Output = Block;

    fn index(&self, region: RegionId) -> &Block {
        &self.blocks[region.0 as usize]
    }
}

impl std::ops::IndexMut<RegionId> for Graph<'_> {
    fn index_mut(&mut self, region: RegionId) -> &mut Block {
        &mut self.blocks[region.0 as usize]
    }
}

impl<'r> Ir<'r> {
    pub(crate) const ROOT: OpId = OpId(0);

    pub(crate) fn new(registry: &'r Registry, mut module: Module) -> Self {
        let values = take(&mut module.values);
        let facts = vec![ValueFacts::default(); values.count()];
        let mut graph = Graph { values, facts, ..Graph::default() };
        let hole = Operation::new(ir::MODULE, Vec::new(), Vec::new());
        graph.add(std::mem::replace(&mut module.root, hole), registry);
        Self { registry, graph: graph.into(), pass: None, converting: Cell::new(0), shell: module }
    }

    /// For formulas on types and attributes, and for an op that is still being parsed.
    pub(crate) fn empty(registry: &'r Registry) -> Self {
        Self::new(registry, Module::new(Vec::new(), Values::default()))
    }

    pub(crate) fn into_module(self) -> Module {
        let mut graph = self.graph.into_inner();
        Module { root: graph.take_out(Self::ROOT), values: graph.values, ..self.shell }
    }
}

impl<'r> Graph<'r> {
    pub fn op_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn new_value(&mut self, ty: Type) -> Value {
        self.facts.push(ValueFacts::default());
        self.values.add(ty)
    }

    pub fn facts(&mut self, value: Value) -> &mut ValueFacts {
        &mut self.facts[value.0 as usize]
    }

    /// Takes in `op` with all that is inside it, but links it nowhere.
    pub fn add(&mut self, mut op: Operation, registry: &'r Registry) -> OpId {
        let id = OpId(self.nodes.len() as u32);
        let def = registry.op(&op.name).filter(|_| op.foreign_syntax.is_none());
        def.into_iter()
            .filter(|def| !def.is_tensor_op)
            .for_each(|def| settle_properties(def, &mut op));
        op.operands.iter().for_each(|&operand| self.add_use(operand, id));
        op.results.iter().for_each(|&result| self.facts(result).producer = Some(id));
        let regions = take(&mut op.regions);
        let (parent, previous, next) = (None, None, None);
        let node = Node {
            op,
            def,
            regions: Vec::new(),
            parent,
            previous,
            next,
            is_gone: false,
            is_erased: false,
        };
        self.nodes.push(node);
        for Region { arguments, operations, later_blocks } in regions {
            let region = self.add_block(id, ir::Block { arguments, operations }, registry);
            let later = later_blocks.into_iter().map(|block| self.add_block(id, block, registry));
            let later: Vec<_> = later.collect();
            later.iter().for_each(|&block| self[block].entry = region);
            self[region].later = later;
            self[id].regions.push(region);
        }
        id
    }

    fn add_block(&mut self, owner: OpId, block: ir::Block, registry: &'r Registry) -> RegionId {
        let (id, arguments) = (RegionId(self.blocks.len() as u32), block.arguments);
        self.blocks.push(Block {
            owner,
            arguments,
            first: None,
            last: None,
            entry: id,
            later: Vec::new(),
        });
        for child in block.operations {
            let child = self.add(child, registry);
            self.link(child, id, None);
        }
        id
    }

    fn take_block(&mut self, block: RegionId) -> ir::Block {
        let children: Vec<_> = self.children(block).collect();
        let operations = children.into_iter().map(|child| self.take_out(child)).collect();
        ir::Block { arguments: take(&mut self[block].arguments), operations }
    }

    fn take_out(&mut self, id: OpId) -> Operation {
        let hole = Operation::new(self[id].op.name.clone(), Vec::new(), Vec::new());
        let mut op = std::mem::replace(&mut self[id].op, hole);
        if let Some(def) = self[id].def.filter(|def| def.has(&Trait::FunctionLike)) {
            // The syntax of a function shows its other attributes among the discardable ones.
            for attr in def.attrs.iter().filter(|it| !OF_FUNCTIONS.contains(&&*it.name)) {
                if let Some(value) = op.properties.remove(&attr.name) {
                    op.attributes.set(&*attr.name, value);
                }
            }
        }
        for region in self[id].regions.clone() {
            let ir::Block { arguments, operations } = self.take_block(region);
            let later = take(&mut self[region].later).into_iter().map(|it| self.take_block(it));
            op.regions.push(Region { arguments, operations, later_blocks: later.collect() });
        }
        op
    }

    pub fn children(&self, region: RegionId) -> impl Iterator<Item = OpId> {
        std::iter::successors(self[region].first, |&op| self[op].next)
    }

    pub fn blocks(&self, region: RegionId) -> impl Iterator<Item = RegionId> {
        [region].into_iter().chain(self[region].later.iter().copied())
    }

    /// The blocks of all the regions of `op`.
    pub fn blocks_of(&self, op: OpId) -> impl Iterator<Item = RegionId> {
        self[op].regions.iter().flat_map(|&region| self.blocks(region))
    }

    /// The blocks that can be reached, as [`ir::dominator_tree`] gives them.
    pub fn dominator_tree(&self, region: RegionId) -> Vec<(RegionId, usize)> {
        let blocks: Vec<_> = self.blocks(region).collect();
        let successors =
            |&block: &RegionId| self[block].last.map_or(&[][..], |it| &self[it].op.successors);
        let tree = ir::dominator_tree(&blocks.iter().map(successors).collect::<Vec<_>>());
        tree.into_iter().map(|(position, depth)| (blocks[position], depth)).collect()
    }

    pub fn parent(&self, op: OpId) -> Option<OpId> {
        self[op].parent.map(|region| self[region].owner)
    }

    /// `op`, and then each op around it.
    pub fn outwards(&self, op: OpId) -> impl Iterator<Item = OpId> {
        std::iter::successors(Some(op), |&op| self.parent(op))
    }

    /// The ops inside `root`, each before those inside it.
    pub fn inside(&self, root: OpId) -> Vec<OpId> {
        let (mut found, mut pending) = (Vec::new(), vec![root]);
        while let Some(op) = pending.pop() {
            found.extend((op != root).then_some(op));
            let start = pending.len();
            pending.extend(self.blocks_of(op).flat_map(|block| self.children(block)));
            pending[start..].reverse();
        }
        found
    }

    pub fn link(&mut self, op: OpId, region: RegionId, next: Option<OpId>) {
        let previous = next.map_or(self[region].last, |next| self[next].previous);
        (self[op].parent, self[op].previous, self[op].next) = (Some(region), previous, next);
        self.join(region, previous, Some(op));
        self.join(region, Some(op), next);
        if let Some(name) = self.symbol(op) {
            self.symbols.entry((region, name.to_owned())).or_default().push(op);
        }
    }

    pub fn unlink(&mut self, op: OpId) {
        if let Some(region) = self[op].parent.take() {
            let (previous, next) = (self[op].previous.take(), self[op].next.take());
            self.join(region, previous, next);
        }
    }

    fn join(&mut self, region: RegionId, left: Option<OpId>, right: Option<OpId>) {
        match left {
            Some(left) => self[left].next = right,
            None => self[region].first = right,
        }
        match right {
            Some(right) => self[right].previous = left,
            None => self[region].last = left,
        }
    }

    pub fn symbol(&self, op: OpId) -> Option<&str> {
        self[op].op.attribute("sym_name")?.as_str()
    }

    pub fn has(&self, op: OpId, wanted: &Trait) -> bool {
        self[op].def.is_some_and(|def| def.has(wanted))
    }

    fn add_use(&mut self, value: Value, user: OpId) {
        let facts = self.facts(value);
        facts.uses += 1;
        if facts.users.last() != Some(&user) {
            facts.users.push(user);
        }
    }

    pub fn set_operands(&mut self, op: OpId, operands: Vec<Value>) {
        take(&mut self[op].op.operands).into_iter().for_each(|old| self.facts(old).uses -= 1);
        operands.iter().for_each(|&operand| self.add_use(operand, op));
        self[op].op.operands = operands;
    }

    /// The oldest use first.
    pub fn users(&mut self, value: Value) -> Vec<OpId> {
        let mut users = take(&mut self.facts(value).users);
        users.retain(|&user| !self[user].is_erased && self[user].op.operands.contains(&value));
        users.dedup();
        self.facts(value).users.clone_from(&users);
        users
    }
}

/// As MLIR does: an op's own attributes become properties, and defaults are filled in.
fn settle_properties(def: &OpDef, op: &mut Operation) {
    let names = || def.attrs.iter().map(|it| &*it.name).chain([OPERAND_SEGMENTS, RESULT_SEGMENTS]);
    for name in names() {
        if let Some(value) = op.attributes.remove(name) {
            op.properties.set(name, value);
        }
    }
    for attr in &def.attrs {
        if let (None, Some(default)) = (op.properties.get(&attr.name), &attr.default) {
            op.properties.set(&*attr.name, default.clone());
        }
    }
    if !def.is_upstream {
        let keys = op.properties.iter().map(|(key, _)| key);
        let unknown: Vec<Name> =
            keys.filter(|key| names().all(|it| it != &***key)).cloned().collect();
        unknown.iter().for_each(|key| drop(op.properties.remove(key)));
    }
}
