//! Builds the TTNN ops for one TTIR op, from the calls that its `lower` formula records.

use super::integers::{
    is_narrow, is_short_float, may_overflow, narrowing_cast, overflows_a_constant,
    truncates_a_rounded_float,
};
use super::result_dtypes::{on_types, result_dtypes};
use crate::pass_ops::TYPECAST;
use crate::{Catalogue, Mesh, Trace, TtnnOp};
use ir::{Attributes, DType, OpState, Result, Rewriter, TensorType, Value, bail, ensure, error};
use rustc_hash::FxHashMap;
use sim::casts::holds;
use sim::{Dynamic, Graph, Node, Primitive, Traced};
use std::sync::Arc;

const MAX_DEPTH: usize = 64;

/// A device value that holds the numbers of a tensor whose logical dtype is `dtype`.
///
/// The value's own dtype is whatever its op gave, until [`Lowering::settled`] is asked for it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lowered {
    pub value: Value,
    pub dtype: DType,
}

/// A device op on 32-bit integers in place of narrower ones.
struct Widened {
    op: OpState<Lowered>,
    /// For each result, the narrow dtype that its formula ends by converting to.
    casts: Vec<Option<DType>>,
}

type Conversions = FxHashMap<(Value, DType), Value>;

pub(super) struct Lowering<'a, 'v> {
    pub rewriter: &'a mut Rewriter<'v>,
    pub catalogue: &'a Catalogue,
    pub device: Value,
    mesh: Mesh,
    conversions: &'a mut Conversions,
    /// The operands that the ops which are being lowered only read.
    read_only: Vec<Value>,
    depth: usize,
}

impl<'a, 'v> Lowering<'a, 'v> {
    pub fn new(
        rewriter: &'a mut Rewriter<'v>,
        catalogue: &'a Catalogue,
        mesh: Mesh,
        device: Value,
        conversions: &'a mut Conversions,
    ) -> Self {
        Self { rewriter, catalogue, device, mesh, conversions, read_only: Vec::new(), depth: 0 }
    }

    /// The op's results and then its changed operands. `types` are its operands' logical types.
    pub fn ttir(&mut self, op: &OpState<Lowered>, types: &[TensorType]) -> Result<Vec<Lowered>> {
        let Some(ttir) = self.catalogue.ttir_op(op.name) else { bail!("is not a TTIR op") };
        let lower = ttir.lower.map_err(|reason| error!("has no device form: {reason}"))?;
        // The device has no empty tensors to compute with, but the formula shows what is left to do.
        let has_empty = types.iter().any(|ty| ty.volume() == 0);
        let needs_formula = ttir.def.values.is_ok()
            && (has_empty || self.loses_integers(ttir.def.trace, op, types));
        let lower = if needs_formula { ttir.def.trace } else { lower };
        let changed = ttir.def.changed_operands(types.len()).map(|position| &types[position]);
        let targets: Vec<_> = op.results.iter().map(Arc::as_ref).chain(changed).collect();
        let g = Graph::on_mesh(self.mesh);
        let outputs = lower(&g, &on_types(&g, op, types))?;
        ensure!(
            outputs.len() == targets.len(),
            "lowers to {} values, but has {}",
            outputs.len(),
            targets.len()
        );
        let changed =
            Vec::from_iter(ttir.def.changed_operands(types.len()).map(|at| op.operands[at].value));
        let outer = self.read_only.len();
        self.read_only
            .extend(op.operands.iter().map(|it| it.value).filter(|it| !changed.contains(it)));
        let lowered = self.nested(&g, &op.operands, &outputs, &targets);
        self.read_only.truncate(outer);
        lowered
    }

    /// Whether a device op would give other integers than the `formula` of `op`.
    fn loses_integers(&self, formula: Trace, op: &OpState<Lowered>, types: &[TensorType]) -> bool {
        let results = || op.results.iter().map(|ty| ty.dtype());
        let has_short_float = types.iter().any(|ty| is_short_float(ty.dtype()));
        if !results().any(|it| is_narrow(it) || it.is_int() && has_short_float) {
            return false;
        }
        let g = Graph::on_mesh(self.mesh);
        let Ok(outputs) = formula(&g, &on_types(&g, op, types)) else { return false };
        overflows_a_constant(&g)
            || outputs.into_iter().zip(results()).any(|(x, to)| truncates_a_rounded_float(x, to))
    }

    /// Lowers the graph that gives `outputs`, and brings each to the type of its target.
    fn nested(
        &mut self,
        g: &Graph,
        inputs: &[Lowered],
        outputs: &[Traced],
        targets: &[&TensorType],
    ) -> Result<Vec<Lowered>> {
        for (shape, target) in outputs.iter().map(|output| output.sizes()).zip(targets) {
            ensure!(shape == target.shape, "lowers to shape {shape:?}, not {:?}", target.shape);
        }
        ensure!(
            self.depth < MAX_DEPTH,
            "is still not lowered after {MAX_DEPTH} steps: its lowering leads back to itself"
        );
        let wanted: Vec<_> =
            outputs.iter().zip(targets).map(|(x, ty)| (x.id(), ty.dtype())).collect();
        self.depth += 1;
        let lowered = super::decompose::lower_graph(self, g, inputs, &wanted);
        self.depth -= 1;
        lowered
    }

    /// Lowers a primitive through the op that implements it. `node` has its wanted dtype.
    pub fn primitive(&mut self, node: &Node, operands: &[Lowered]) -> Result<Lowered> {
        let g = Graph::on_mesh(self.mesh);
        let inputs = operands.iter().map(|&operand| Ok(g.input(&self.logical_type(operand)?)));
        let Some((name, arguments)): Option<(_, Dynamic)> =
            node.arguments(&inputs.collect::<Result<Vec<_>>>()?)
        else {
            bail!("lowers to {:?}, which is not a primitive", node.primitive);
        };
        let implementations = self.catalogue.implementations;
        let Some(implementation) = implementations.iter().find(|i| i.primitive == name) else {
            bail!("is lowered through the primitive `{name}`, but no spec implements that");
        };
        let output = g.checked((implementation.apply)(&g, &arguments));
        let output = output.map_err(|error| error.context(format_args!("lowering `{name}`")))?;
        let target = TensorType::new(node.shape.clone(), node.dtype);
        Ok(self.nested(&g, operands, &[output], &[&target])?[0])
    }

    /// Appends one TTNN op. The results of `op` are logical types.
    pub fn ttnn(&mut self, op: &OpState<Lowered>) -> Result<Vec<Lowered>> {
        if let (TYPECAST, &[x], [result]) = (op.name, &op.operands[..], &op.results[..]) {
            return Ok(vec![self.cast(x, result.dtype())?]);
        }
        let device_op = self.catalogue.known_ttnn_op(op.name)?;
        if let Some(Widened { op, casts }) = self.widened(device_op, op)? {
            let outputs = self.ttnn(&op)?.into_iter().zip(casts);
            return outputs.map(|(x, to)| self.cast(x, to.unwrap_or(x.dtype))).collect();
        }
        let changed: Vec<_> = device_op.def.changed_operands(op.operands.len()).collect();
        if !changed.is_empty() {
            self.forget_conversions();
        }
        let mut operands =
            op.operands.iter().map(|&x| self.settled(x)).collect::<Result<Vec<_>>>()?;
        for &at in &changed {
            if self.read_only.contains(&operands[at]) {
                operands[at] = super::copies::cloned(self.rewriter, self.catalogue, operands[at])?;
            }
        }
        let types =
            operands.iter().map(|&x| self.rewriter.values.tensor(x).map(|ty| (**ty).clone()));
        let types = types.collect::<Result<Vec<_>>>()?;
        let on_device = |ty: &Arc<TensorType>| {
            Arc::new(TensorType::new(ty.shape.clone(), (self.catalogue.device_dtype)(ty.dtype())))
        };
        let declared =
            OpState { results: op.results.iter().map(on_device).collect(), ..op.clone() };
        let dtypes = result_dtypes(self.catalogue, self.mesh, device_op, &declared, &types)
            .map_err(|error| error.context(format_args!("lowers to '{}', which fails", op.name)))?;
        let results = op.results.iter().zip(dtypes);
        let results = results.map(|(ty, dtype)| TensorType::new(ty.shape.clone(), dtype).into());

        let changed: Vec<_> = changed
            .into_iter()
            .map(|at| Lowered { value: operands[at], ..op.operands[at] })
            .collect();
        if !changed.is_empty() {
            self.forget_conversions();
        }
        operands.extend(device_op.takes_device.then_some(self.device));
        let results =
            self.rewriter.create(op.name, operands, op.attributes.clone(), results.collect());
        let results = results.into_iter().zip(&op.results);
        Ok(results.map(|(value, ty)| Lowered { value, dtype: ty.dtype() }).chain(changed).collect())
    }

    /// The op on 32-bit integers, if it computes narrower ones that may overflow. The device has no
    /// narrow arithmetic that wraps, so [`Self::cast`] wraps its results afterwards.
    fn widened(&mut self, device_op: &TtnnOp, op: &OpState<Lowered>) -> Result<Option<Widened>> {
        let changed =
            device_op.def.changed_operands(op.operands.len()).map(|at| op.operands[at].dtype);
        let plain = op.results.iter().filter(|ty| ty.quantization().is_none()).map(|ty| ty.dtype());
        let narrow: Vec<_> = plain.chain(changed).filter(|&it| is_narrow(it)).collect();
        if narrow.is_empty() {
            return Ok(None);
        }
        let g = Graph::on_mesh(self.mesh);
        let types =
            op.operands.iter().map(|&x| self.logical_type(x)).collect::<Result<Vec<_>>>()?;
        let outputs = (device_op.def.trace)(&g, &on_types(&g, op, &types))?;
        let uses = g.use_counts(&outputs.iter().map(|it| it.id()).collect::<Vec<_>>());
        let nodes = g.nodes();
        let needs_wrap = |node: &Node| match node.primitive {
            // An op that converts its operand is told the wider dtype that stands in for this one.
            Primitive::Cast if device_op.def.reads_result_dtype && !types.is_empty() => {
                (self.catalogue.device_dtype)(node.dtype).bits() > node.dtype.bits()
                    && !holds(node.dtype, nodes[node.operands[0]].dtype)
            }
            _ => may_overflow(node),
        };
        let mut used = nodes.iter().zip(uses).filter(|(_, uses)| *uses > 0);
        if !used.any(|(node, _)| narrow.contains(&node.dtype) && needs_wrap(node)) {
            return Ok(None);
        }
        ensure!(
            !device_op.def.is_in_place(),
            "cannot be lowered exactly: '{}' would not wrap a {} that it changes in place",
            op.name,
            narrow[0]
        );
        let wide = |ty: &Arc<TensorType>| match is_narrow(ty.dtype()) {
            true => Arc::new(TensorType::new(ty.shape.clone(), DType::I32)),
            false => ty.clone(),
        };
        let operands = op
            .operands
            .iter()
            .map(|&x| if is_narrow(x.dtype) { self.cast(x, DType::I32) } else { Ok(x) });
        let operands = operands.collect::<Result<_>>()?;
        let casts = (0..op.results.len())
            .map(|at| outputs.get(at).and_then(|output| narrowing_cast(&nodes, output.id())));
        let results = op.results.iter().map(wide).collect();
        Ok(Some(Widened {
            op: OpState { operands, results, ..op.clone() },
            casts: casts.collect(),
        }))
    }

    pub fn cast(&mut self, x: Lowered, dtype: DType) -> Result<Lowered> {
        if x.dtype.same_values(dtype) || x.dtype.is_bool() {
            return Ok(Lowered { dtype, ..x });
        }
        if dtype.is_bool() {
            // A typecast to the float that stands for a bool would keep a 5 as 5.
            let (g, ty) = (Graph::on_mesh(self.mesh), self.logical_type(x)?);
            let nonzero = g.ne(g.input(&ty), 0);
            return Ok(self.nested(&g, &[x], &[nonzero], &[&TensorType::new(ty.shape, dtype)])?[0]);
        }
        // The kernel that gives a ui8 wraps by itself.
        let x = match dtype {
            DType::Ui8 => x,
            DType::Ui32 if x.dtype.is_float() => self.as_signed(x)?,
            _ if is_narrow(dtype) && !holds(dtype, x.dtype) => self.wrapped(x, dtype)?,
            _ => x,
        };
        Ok(Lowered { value: self.settled(Lowered { dtype, ..x })?, dtype })
    }

    /// The i32 with the bits of the float `x` as a ui32. The kernel would make a negative one 0.
    fn as_signed(&mut self, x: Lowered) -> Result<Lowered> {
        let (g, ty) = (Graph::on_mesh(self.mesh), self.logical_type(x)?);
        let float = g.input(&ty);
        let word =
            g.cast(g.select(g.ge(float, 2f64.powi(31)), float - 2f64.powi(32), float), DType::I32);
        Ok(self.nested(&g, &[x], &[word], &[&TensorType::new(ty.shape, DType::I32)])?[0])
    }

    /// A 32-bit integer with the value that `x` has in the narrow `dtype`.
    fn wrapped(&mut self, x: Lowered, dtype: DType) -> Result<Lowered> {
        let (g, ty) = (Graph::on_mesh(self.mesh), self.logical_type(x)?);
        let (word, (low, high)) = (g.cast(g.input(&ty), DType::I32), dtype.int_range());
        let wrapped = if low == 0 { word & high } else { ((word - low) & (high - low)) + low };
        Ok(self.nested(&g, &[x], &[wrapped], &[&TensorType::new(ty.shape, DType::I32)])?[0])
    }

    /// `x` in the dtype that stands for its logical one on the device.
    pub fn settled(&mut self, x: Lowered) -> Result<Value> {
        let dtype = (self.catalogue.device_dtype)(x.dtype);
        let ty = self.rewriter.values.tensor(x.value)?;
        if ty.dtype() == dtype {
            return Ok(x.value);
        }
        let converted = vec![TensorType::new(ty.shape.clone(), dtype).into()];
        Ok(*self.conversions.entry((x.value, dtype)).or_insert_with(|| {
            self.rewriter.create(TYPECAST, vec![x.value], Attributes::default(), converted)[0]
        }))
    }

    /// An op that changes a tensor in place makes it differ from its conversions.
    pub fn forget_conversions(&mut self) {
        // Not `clear`, whose time grows with the most that the map ever held.
        *self.conversions = Conversions::default();
    }

    fn logical_type(&self, x: Lowered) -> Result<TensorType> {
        Ok(TensorType::new(self.rewriter.values.tensor(x.value)?.shape.clone(), x.dtype))
    }
}
