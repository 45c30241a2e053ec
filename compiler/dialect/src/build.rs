//! How patterns change the IR.

use crate::graph::{Graph, OPERAND_SEGMENTS, RESULT_SEGMENTS};
use crate::{Ir, OpId, Plain, Port, RegionId};
use ir::{Attribute, DType, Operation, Region, Result, Rewriter, Type, Value, ensure, error};

/// An op that loses a use is worth another look only if few are left.
const FEW_USES: usize = 64;

type Fill<'f> = Box<dyn FnOnce(Vec<Value>) -> Result<()> + 'f>;

/// What a region of a new op holds.
pub enum Body<'f> {
    Empty,
    Moved(RegionId),
    /// The types of its arguments, and what builds its ops from those.
    New(Vec<Type>, Fill<'f>),
}

impl<'f> Body<'f> {
    pub fn new(types: Vec<Type>, fill: impl FnOnce(Vec<Value>) -> Result<()> + 'f) -> Self {
        Self::New(types, Box::new(fill))
    }
}

/// Takes the parts of an op in the order of its definition.
pub struct OpBuilder<'i, 'r> {
    ir: &'i Ir<'r>,
    name: &'i str,
    operands: Vec<Vec<Value>>,
    attrs: Vec<Plain>,
    results: Vec<Vec<Type>>,
    regions: Vec<Body<'i>>,
}

/// Records the size of each group, if `ports` leave it open.
pub(crate) fn set_segments<T>(op: &mut Operation, name: &str, ports: &[Port], groups: &[Vec<T>]) {
    if Port::need_segments(ports) {
        let sizes = groups.iter().map(|group| group.len() as i128);
        op.properties.set(name, Attribute::dense_array(sizes, DType::I32));
    }
}

impl<'i> OpBuilder<'i, '_> {
    pub fn operand(mut self, values: impl IntoIterator<Item = Value>) -> Self {
        self.operands.push(values.into_iter().collect());
        self
    }

    pub fn attr(mut self, value: impl Into<Plain>) -> Self {
        self.attrs.push(value.into());
        self
    }

    pub fn result(mut self, types: impl IntoIterator<Item = Type>) -> Self {
        self.results.push(types.into_iter().collect());
        self
    }

    pub fn region(mut self, body: Body<'i>) -> Self {
        self.regions.push(body);
        self
    }

    pub fn build(self) -> Result<OpId> {
        let Self { ir, name, .. } = self;
        let def = ir.registry.op(name).ok_or_else(|| error!("there is no op '{name}'"))?;
        let in_op = |error: ir::Error| error.context(format_args!("cannot build '{name}'"));
        let mut op = Operation::new(name, self.operands.concat(), Vec::new());
        set_segments(&mut op, OPERAND_SEGMENTS, &def.operands, &self.operands);
        set_segments(&mut op, RESULT_SEGMENTS, &def.results, &self.results);
        for (attr, value) in def.attrs.iter().zip(self.attrs) {
            if let Some(value) = attr.kind.encode(value).map_err(in_op)? {
                op.properties.set(&*attr.name, value);
            }
        }
        op.regions = def.regions.iter().map(|_| Region::default()).collect();
        let op = ir.insert(op)?;
        let types = match (&def.infer, self.results.concat(), &ir.registry.tensor_ops) {
            (Some(infer), ..) => infer(ir, op).map_err(in_op)?,
            (_, given, Some(ops))
                if def.is_tensor_op && given.is_empty() && !def.results.is_empty() =>
            {
                let graph = ir.graph.borrow();
                ops.result_types(&graph[op].op, &graph.values).map_err(in_op)?
            }
            (_, given, _) => given,
        };
        ir.graph.borrow_mut().set_results(op, types);
        def.result_groups(&ir.graph.borrow()[op].op).map_err(in_op)?;
        for (region, body) in def.regions.iter().zip(self.regions) {
            ir.fill(ir.region(op, &region.name), body)?;
        }
        Ok(op)
    }
}

impl<'r> Ir<'r> {
    /// Starts an op, which goes before the one that is being rewritten.
    pub fn op<'i>(&'i self, name: &'i str) -> OpBuilder<'i, 'r> {
        let (operands, attrs, results, regions) = Default::default();
        OpBuilder { ir: self, name, operands, attrs, results, regions }
    }

    /// Makes the ops that are built from now on go before `op`, and have its location.
    pub fn insert_before(&self, op: OpId) {
        let mut graph = self.graph.borrow_mut();
        graph.cursor = graph[op].parent.map(|region| (region, Some(op)));
        graph.location = graph[op].op.location.clone();
    }

    fn insert(&self, mut op: Operation) -> Result<OpId> {
        let mut graph = self.graph.borrow_mut();
        let (region, next) = graph.cursor.ok_or_else(|| error!("only a pattern builds ops"))?;
        op.location = graph.location.clone();
        let op = graph.add(op, self.registry);
        graph.link(op, region, next);
        graph.touched.push(op);
        Ok(op)
    }

    /// Inserts the ops that `build` makes, unless it fails.
    pub fn splice<T>(&self, build: impl FnOnce(&mut Rewriter) -> Result<T>) -> Result<T> {
        let mut graph = self.graph.borrow_mut();
        let mut rewriter = Rewriter::new(&mut graph.values, Default::default());
        let (built, operations) = (build(&mut rewriter), rewriter.operations);
        let count = graph.values.count();
        graph.facts.resize(count, Default::default());
        drop(graph);
        let built = built?;
        operations.into_iter().try_for_each(|op| self.insert(op).map(drop))?;
        Ok(built)
    }

    /// Gives an empty region of a new op its contents.
    pub fn fill(&self, region: RegionId, body: Body) -> Result<()> {
        match body {
            Body::Empty => Ok(()),
            Body::Moved(from) => {
                self.move_ops(from, region, None)?;
                let mut graph = self.graph.borrow_mut();
                graph[region].arguments = std::mem::take(&mut graph[from].arguments);
                let (owner, later) = (graph[region].owner, std::mem::take(&mut graph[from].later));
                later
                    .iter()
                    .for_each(|&block| (graph[block].owner, graph[block].entry) = (owner, region));
                graph[region].later.clone_from(&later);
                drop(graph);
                [region]
                    .into_iter()
                    .chain(later)
                    .try_for_each(|block| self.convert_arguments(block))
            }
            Body::New(types, fill) => {
                let mut graph = self.graph.borrow_mut();
                let arguments: Vec<_> = types.into_iter().map(|ty| graph.new_value(ty)).collect();
                graph[region].arguments.clone_from(&arguments);
                let outer = graph.cursor.replace((region, None));
                drop(graph);
                let filled = fill(arguments);
                self.graph.borrow_mut().cursor = outer;
                filled
            }
        }
    }

    fn move_ops(&self, from: RegionId, to: RegionId, next: Option<OpId>) -> Result<()> {
        let mut graph = self.graph.borrow_mut();
        let is_around = graph.outwards(graph[to].owner).any(|op| graph[op].parent == Some(from));
        ensure!(from != to && !is_around, "a region cannot move into itself");
        for op in graph.children(from).collect::<Vec<_>>() {
            graph.unlink(op);
            graph.link(op, to, next);
        }
        Ok(())
    }

    /// Another op like `op`, with these operands and with new values for these attributes.
    pub fn copy(
        &self,
        op: OpId,
        operands: &[Value],
        attrs: Vec<(&str, Plain)>,
    ) -> Result<Vec<Value>> {
        let (mut copy, def) = {
            let node = &self.graph.borrow()[op];
            (node.op.clone(), node.def.ok_or_else(|| error!("cannot copy an unknown op"))?)
        };
        let (wanted, given) = (copy.operands.len(), operands.len());
        ensure!(wanted == given, "a copy of '{}' needs {wanted} operands, not {given}", def.name);
        ensure!(copy.successors.is_empty(), "cannot copy '{}', which has successors", def.name);
        let types = self.types_of(&std::mem::take(&mut copy.results));
        copy.operands = operands.to_vec();
        for (name, value) in attrs {
            let attr = def.attrs.iter().find(|attr| attr.name == name);
            match attr.map(|attr| attr.kind.encode(value)).transpose()?.flatten() {
                Some(value) => copy.properties.set(name, value),
                None => drop(copy.properties.remove(name)),
            }
        }
        let copy = self.insert(copy)?;
        self.graph.borrow_mut().set_results(copy, types);
        Ok(self.results(copy))
    }

    /// Moves the ops of `region` to where new ops go, but for its last, whose operands it gives.
    pub fn inline(&self, region: RegionId, arguments: &[Value]) -> Result<Vec<Value>> {
        let last = self.last_op(region).ok_or_else(|| error!("cannot inline an empty region"))?;
        ensure!(
            self.graph.borrow()[region].later.is_empty(),
            "cannot inline a region of several blocks"
        );
        let old = self.arguments(region);
        let (wanted, given) = (old.len(), arguments.len());
        ensure!(wanted == given, "the region has {wanted} arguments, but is given {given}");
        let cursor = self.graph.borrow().cursor;
        let (to, next) = cursor.ok_or_else(|| error!("only a pattern moves ops"))?;
        self.substitute(&old, arguments);
        let moved = self.ops(region);
        self.move_ops(region, to, next)?;
        if !self.is_converting() {
            self.graph.borrow_mut().touched.extend(moved);
        }
        let given_back = self.operands(last);
        self.graph.borrow_mut().erase(last);
        Ok(given_back)
    }

    /// Gives `true`, with which a pattern says that it has applied.
    pub fn replace(&self, op: OpId, values: &[Value]) -> Result<bool> {
        let results = self.results(op);
        let (wanted, given) = (results.len(), values.len());
        ensure!(wanted == given, "the op has {wanted} results, but becomes {given} values");
        ensure!(!values.iter().any(|it| results.contains(it)), "the op cannot become itself");
        self.substitute(&results, values);
        self.erase(op).map(|()| true)
    }

    pub fn erase(&self, op: OpId) -> Result<()> {
        if self.is_converting() {
            self.graph.borrow_mut()[op].is_gone = true;
            return Ok(());
        }
        let is_used = self.results(op).into_iter().any(|result| self.use_count(result) > 0);
        ensure!(!is_used, "cannot erase '{}', whose results are still used", self.name(op));
        ensure!(op != Self::ROOT, "cannot erase the module");
        self.graph.borrow_mut().erase(op);
        Ok(())
    }

    pub(crate) fn substitute(&self, old: &[Value], new: &[Value]) {
        let mut graph = self.graph.borrow_mut();
        for (&old, &new) in old.iter().zip(new).filter(|(old, new)| old != new) {
            if self.is_converting() {
                // A value that came to stand for itself would never resolve.
                if graph.resolved(new) != old {
                    graph.mapping.insert(old, new);
                }
                continue;
            }
            for user in graph.users(old).into_iter().rev() {
                let operands = graph[user].op.operands.iter();
                let operands = operands.map(|&it| if it == old { new } else { it }).collect();
                graph.set_operands(user, operands);
                graph.touched.push(user);
            }
        }
    }
}

impl Graph<'_> {
    pub fn set_results(&mut self, op: OpId, types: Vec<Type>) {
        let results: Vec<_> = types.into_iter().map(|ty| self.new_value(ty)).collect();
        results.iter().for_each(|&result| self.facts(result).producer = Some(op));
        self[op].op.results = results;
    }

    /// Erases `root` and all that is inside it.
    pub fn erase(&mut self, root: OpId) {
        for op in self.inside(root).into_iter().rev().chain([root]) {
            if std::mem::replace(&mut self[op].is_erased, true) {
                continue;
            }
            for operand in self[op].op.operands.clone() {
                self.facts(operand).uses -= 1;
                if self.facts(operand).uses <= FEW_USES && self.users(operand).len() <= 1 {
                    let producer = self.facts(operand).producer;
                    self.touched.extend(producer);
                }
            }
            self[op].is_gone = true;
        }
        self.unlink(root);
    }
}
