//! What formulas can ask of ops, values and regions.

use crate::graph::{Graph, OPERAND_SEGMENTS, RESULT_SEGMENTS};
use crate::{FromPlain, Ir, OpDef, OpId, Port, RegionId, Trait};
use ir::{Arity, Attribute, DType, Operation, Result, Type, Value, bail, ensure, error};

/// An op that is known to be one op, or to have one interface.
pub trait Kind: From<OpId> {
    const NAME: &'static str;

    fn dyn_cast(ir: &Ir, op: Option<OpId>) -> Option<Self> {
        op.filter(|&op| ir.is(op, Self::NAME)).map(Self::from)
    }
}

/// The values of each of `ports`. `what` is "operand" or "result".
pub(crate) fn groups<'v, T>(
    ports: &[Port],
    values: &'v [T],
    segments: Option<&Attribute>,
    what: &str,
) -> Result<Vec<&'v [T]>> {
    let count = values.len();
    let required = ports.iter().filter(|port| port.arity == Arity::One).count();
    let sizes: Vec<_> = if segments.is_none() && count == 0 && required == 0 {
        // As in MLIR, where the sizes are all 0 until they are given.
        vec![0; ports.len()]
    } else if Port::need_segments(ports) {
        let Some(given @ Attribute::DenseArray { dtype: DType::I32, .. }) = segments else {
            bail!("requires attribute '{what}SegmentSizes', a dense array of i32");
        };
        let sizes = given.as_numbers().unwrap_or_default().into_iter();
        let sizes: Vec<_> = sizes.filter_map(|size| usize::try_from(size.to_int()).ok()).collect();
        ensure!(
            sizes.len() == ports.len() && sizes.iter().sum::<usize>() == count,
            "'{what}SegmentSizes' must have {} entries that add up to {count}",
            ports.len()
        );
        sizes
    } else {
        let is_fixed = required == ports.len();
        ensure!(
            count == required || (count > required && !is_fixed),
            "expected {required}{} {what}s, but found {count}",
            if is_fixed { "" } else { " or more" }
        );
        ports
            .iter()
            .map(|port| if port.arity == Arity::One { 1 } else { count - required })
            .collect()
    };
    let mut rest = values;
    let split = ports.iter().zip(sizes).map(|(Port { name, arity, .. }, size)| {
        ensure!(*arity != Arity::One || size == 1, "{what} '{name}' is one value, not {size}");
        ensure!(*arity != Arity::Optional || size <= 1, "{what} '{name}' is at most one value");
        Ok(rest.split_off(..size).unwrap_or_default())
    });
    split.collect()
}

impl OpDef {
    pub(crate) fn operand_groups<'v>(
        &self,
        op: &'v Operation,
        is_tensor: impl Fn(Value) -> bool,
    ) -> Result<Vec<&'v [Value]>> {
        // The device is the last operand of some TTNN ops, and no part of their signatures.
        let operands = match op.operands.split_last() {
            Some((&last, others)) if self.is_tensor_op && !is_tensor(last) => others,
            _ => &op.operands,
        };
        groups(&self.operands, operands, op.attribute(OPERAND_SEGMENTS), "operand")
    }

    pub(crate) fn result_groups<'v>(&self, op: &'v Operation) -> Result<Vec<&'v [Value]>> {
        groups(&self.results, &op.results, op.attribute(RESULT_SEGMENTS), "result")
    }

    pub(crate) fn is_of_kind(&self, kind: &str) -> bool {
        self.name == kind
            || self.is_tensor_op && kind == crate::TENSOR_OP
            || self.interfaces.iter().any(|it| it == kind)
    }
}

impl Graph<'_> {
    pub fn operand_groups(&self, op: OpId, def: &OpDef) -> Result<Vec<&[Value]>> {
        def.operand_groups(&self[op].op, |value| self.values[value].as_tensor().is_some())
    }
}

impl Ir<'_> {
    pub fn is(&self, op: OpId, kind: &str) -> bool {
        self.graph.borrow()[op].def.is_some_and(|def| def.is_of_kind(kind))
    }

    /// The values of the operand or the result that is called `name`.
    pub fn values(&self, op: OpId, name: &str) -> Vec<Value> {
        let graph = self.graph.borrow();
        let node = &graph[op];
        let Some(def) = node.def else { return Vec::new() };
        let (index, groups) = match def.operands.iter().position(|port| port.name == name) {
            Some(index) => (Some(index), graph.operand_groups(op, def)),
            None => {
                (def.results.iter().position(|it| it.name == name), def.result_groups(&node.op))
            }
        };
        index.zip(groups.ok()).map(|(index, groups)| groups[index].to_vec()).unwrap_or_default()
    }

    /// For a port of one value, which the verifier and the builder have both seen to be there.
    pub fn value(&self, op: OpId, name: &str) -> Value {
        self.values(op, name)[0]
    }

    pub fn optional_value(&self, op: OpId, name: &str) -> Option<Value> {
        self.values(op, name).pop()
    }

    /// For a region that the op declares.
    pub fn region(&self, op: OpId, name: &str) -> RegionId {
        let node = &self.graph.borrow()[op];
        let index = node.def.and_then(|def| def.regions.iter().position(|it| it.name == name));
        node.regions[index.unwrap_or_default()]
    }

    pub fn attr<T: FromPlain>(&self, op: OpId, name: &str) -> Result<T> {
        let node = &self.graph.borrow()[op];
        let def = node.def.and_then(|def| def.attrs.iter().find(|attr| attr.name == name));
        let def = def.ok_or_else(|| error!("has no attribute '{name}'"))?;
        def.value(node.op.attribute(name))
    }

    /// An option of the pass that is running.
    pub fn option<T: FromPlain>(&self, name: &str) -> Result<T> {
        let value = self.pass.as_ref().and_then(|(pass, values)| {
            let def = pass.options.iter().find(|option| option.name == name)?;
            T::from_plain(def.kind.decode(values.get(name))?)
        });
        value.ok_or_else(|| error!("the pass has no option `{name}`"))
    }

    pub fn name(&self, op: OpId) -> String {
        self.graph.borrow()[op].op.name.to_string()
    }

    pub fn parent(&self, op: OpId) -> Option<OpId> {
        self.graph.borrow().parent(op)
    }

    pub fn previous(&self, op: OpId) -> Option<OpId> {
        self.graph.borrow()[op].previous
    }

    pub fn next(&self, op: OpId) -> Option<OpId> {
        self.graph.borrow()[op].next
    }

    /// Looks in the nearest symbol table, which may be `op` itself.
    pub fn lookup(&self, op: OpId, symbol: &str) -> Option<OpId> {
        let graph = self.graph.borrow();
        let table = graph.outwards(op).find(|&op| graph.has(op, &Trait::SymbolTable))?;
        let region = *graph[table].regions.first()?;
        let named = graph.symbols.get(&(region, symbol.to_owned()))?.iter().copied();
        named.filter(|&op| graph[op].parent == Some(region)).min_by_key(|&op| graph[op].is_gone)
    }

    pub fn operands(&self, op: OpId) -> Vec<Value> {
        self.graph.borrow()[op].op.operands.to_vec()
    }

    pub fn results(&self, op: OpId) -> Vec<Value> {
        self.graph.borrow()[op].op.results.to_vec()
    }

    pub fn arguments(&self, region: RegionId) -> Vec<Value> {
        self.graph.borrow()[region].arguments.clone()
    }

    pub fn ops(&self, region: RegionId) -> Vec<OpId> {
        self.graph.borrow().children(region).collect()
    }

    pub fn last_op(&self, region: RegionId) -> Option<OpId> {
        self.graph.borrow()[region].last
    }

    pub fn producer(&self, value: Value) -> Option<OpId> {
        self.graph.borrow_mut().facts(value).producer
    }

    pub fn users(&self, value: Value) -> Vec<OpId> {
        self.graph.borrow_mut().users(value)
    }

    /// What `look` makes of the op, which is shown without its regions.
    pub fn inspect<T>(&self, op: OpId, look: impl FnOnce(&Operation, &ir::Values) -> T) -> T {
        let graph = self.graph.borrow();
        look(&graph[op].op, &graph.values)
    }

    pub fn only_user(&self, value: Value) -> Option<OpId> {
        if self.use_count(value) == 1 { self.graph.borrow_mut().users(value).pop() } else { None }
    }

    pub fn use_count(&self, value: Value) -> i128 {
        self.graph.borrow_mut().facts(value).uses as i128
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.graph.borrow().values[value].clone()
    }

    pub fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.type_of(value)).collect()
    }

    /// The ops inside `op`, each before those inside it.
    pub fn inside(&self, op: OpId) -> Vec<OpId> {
        self.graph.borrow().inside(op)
    }

    /// For the interpreter, which has no hand-written code.
    pub fn miss(&self, what: &str) -> ir::Error {
        self.registry.miss(what)
    }

    /// Names `op` in `error`, and points at it.
    pub fn blame(&self, op: OpId, error: ir::Error) -> ir::Error {
        self.graph.borrow()[op].op.blame(error)
    }
}
