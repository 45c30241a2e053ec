//! The record of a formula: primitives, each with the shape and dtype of its result.

mod arguments;
mod elementwise;
mod primitive;
mod structural;
mod structure;

pub use primitive::{Binary, Combine, Primitive, Unary};
pub use structural::Structural;

use crate::Int;
use ir::{DType, Error, Number, OpState, Quantization, Result, TensorType, ensure};
use std::cell::{Cell, Ref, RefCell};
use std::sync::Arc;

/// A formula that records more primitives than this is refused.
const MAX_NODES: usize = 1 << 20;

pub type NodeId = usize;

#[derive(Clone, Debug)]
pub struct Node {
    pub primitive: Primitive,
    pub operands: Vec<NodeId>,
    pub shape: Vec<usize>,
    /// The dtype that the formula gives the value. Arithmetic happens in a wider one.
    pub dtype: DType,
}

impl Node {
    /// Whether it is arithmetic on floats, whose result depends on how it is rounded.
    pub fn rounds(&self) -> bool {
        self.dtype.is_float() && self.primitive.needs_digits()
    }
}

/// A call from a formula to an op.
#[derive(Clone, Debug)]
pub struct Call {
    pub op: OpState<NodeId>,
    /// One [`Primitive::Output`] for each result, then for each operand that changes in place.
    pub outputs: Vec<NodeId>,
}

/// Records the primitives that a formula applies.
///
/// A primitive that is misused does not return an error: the graph keeps the first one for
/// [`Graph::checked`]. That lets a formula read as arithmetic.
#[derive(Debug)]
pub struct Graph {
    nodes: RefCell<Vec<Node>>,
    calls: RefCell<Vec<Call>>,
    quantized_inputs: RefCell<Vec<(NodeId, Arc<Quantization>)>>,
    complex_inputs: RefCell<Vec<NodeId>>,
    encoded_inputs: RefCell<Vec<(NodeId, Arc<str>)>>,
    /// Conditions on the values of the inputs, each with what to say if it does not hold.
    pub(crate) requirements: RefCell<Vec<(NodeId, String)>>,
    error: RefCell<Option<Error>>,
    mesh: [usize; 2],
    has_read_mesh: Cell<bool>,
}

/// A tensor inside a formula: its shape and dtype are known, and its values are not.
#[derive(Clone, Copy, Debug)]
pub struct Traced<'g> {
    graph: &'g Graph,
    id: NodeId,
}

/// A tensor, or a number that acts as one of rank 0.
pub trait Operand<'g>: Copy {
    fn traced(self, graph: &'g Graph) -> Traced<'g>;
}

impl<'g> Operand<'g> for Traced<'g> {
    fn traced(self, _: &'g Graph) -> Self {
        self
    }
}

macro_rules! scalar_operands {
    ($($ty:ty),+) => {$(
        impl<'g> Operand<'g> for $ty {
            fn traced(self, graph: &'g Graph) -> Traced<'g> {
                graph.scalar(self)
            }
        }
    )+};
}
scalar_operands!(Int, f64, Number);

impl Default for Graph {
    fn default() -> Self {
        Self::on_mesh([1, 1])
    }
}

impl Graph {
    /// A graph for a program that runs on every chip of a mesh of that many rows and columns.
    pub fn on_mesh(mesh: [usize; 2]) -> Self {
        Self {
            nodes: RefCell::default(),
            calls: RefCell::default(),
            quantized_inputs: RefCell::default(),
            complex_inputs: RefCell::default(),
            encoded_inputs: RefCell::default(),
            requirements: RefCell::default(),
            error: RefCell::default(),
            mesh,
            has_read_mesh: Cell::new(false),
        }
    }

    pub fn mesh(&self) -> Vec<Int> {
        self.has_read_mesh.set(true);
        crate::meta::sizes(&self.mesh)
    }

    /// Whether another mesh might have given other shapes, or another verdict.
    pub fn has_read_mesh(&self) -> bool {
        self.has_read_mesh.get()
    }

    pub(crate) fn mesh_shape(&self) -> [usize; 2] {
        self.mesh
    }

    /// The formula's next input. Inputs come first, so that an input's id is its position.
    pub fn input(&self, ty: &TensorType) -> Traced<'_> {
        let input = self.push(Primitive::Input, &[], ty.shape.clone(), ty.dtype());
        self.quantized_inputs.borrow_mut().extend(ty.quantization().map(|q| (input.id, q.clone())));
        self.complex_inputs.borrow_mut().extend(ty.is_complex().then_some(input.id));
        self.encoded_inputs
            .borrow_mut()
            .extend(ty.encoding.iter().map(|it| (input.id, it.text.clone())));
        input
    }

    /// A number. Beside a tensor it takes that tensor's dtype, unless it is the only float.
    pub fn scalar(&self, value: impl Into<Number>) -> Traced<'_> {
        let value = value.into();
        let dtype = match value {
            Number::Float(_) => DType::F32,
            Number::Int(value) if i32::try_from(value).is_ok() => DType::I32,
            Number::Int(_) => DType::I64,
        };
        self.push(Primitive::Scalar(value), &[], Vec::new(), dtype)
    }

    /// Records that `body` is what the formula of `op` gives, and returns its outputs.
    pub fn call<'g>(&'g self, op: &OpState<Traced<'g>>, body: &[Traced<'g>]) -> Vec<Traced<'g>> {
        let call = self.calls.borrow().len();
        let output = |(index, &value): (usize, &Traced<'g>)| {
            self.push(Primitive::Output { call, index }, &[value], value.sizes(), value.dtype())
        };
        let outputs: Vec<_> = body.iter().enumerate().map(output).collect();
        let ids = outputs.iter().map(|output| output.id).collect();
        self.calls.borrow_mut().push(Call { op: op.map(Traced::id), outputs: ids });
        outputs
    }

    /// `outcome`, unless a primitive was misused on the way to it.
    pub fn checked<T>(&self, outcome: Result<T>) -> Result<T> {
        self.error.borrow().clone().map_or(outcome, Err)
    }

    /// Whether the formula has called `require`.
    pub fn has_requirements(&self) -> bool {
        !self.requirements.borrow().is_empty()
    }

    pub fn nodes(&self) -> Ref<'_, [Node]> {
        Ref::map(self.nodes.borrow(), Vec::as_slice)
    }

    pub fn calls(&self) -> Ref<'_, [Call]> {
        Ref::map(self.calls.borrow(), Vec::as_slice)
    }

    pub fn get(&self, id: NodeId) -> Traced<'_> {
        Traced { graph: self, id }
    }

    /// How many times each node is used on the way to `outputs`, which count as uses.
    pub fn use_counts(&self, outputs: &[NodeId]) -> Vec<u32> {
        let nodes = self.nodes();
        let mut uses = vec![0; nodes.len()];
        outputs.iter().for_each(|&id| uses[id] += 1);
        for id in (0..nodes.len()).rev() {
            if uses[id] > 0 {
                nodes[id].operands.iter().for_each(|&operand| uses[operand] += 1);
            }
        }
        uses
    }

    fn push(
        &self,
        primitive: Primitive,
        operands: &[Traced],
        shape: Vec<usize>,
        dtype: DType,
    ) -> Traced<'_> {
        let operands = operands.iter().map(|operand| operand.id).collect();
        let mut nodes = self.nodes.borrow_mut();
        nodes.push(Node { primitive, operands, shape, dtype });
        self.get(nodes.len() - 1)
    }

    /// Records a primitive whose form, shape and dtype `infer` works out.
    fn record<'g>(
        &'g self,
        operands: &[Traced<'g>],
        infer: impl FnOnce() -> Result<(Primitive, Vec<usize>, DType)>,
    ) -> Traced<'g> {
        let inferred = infer().and_then(|inferred| {
            ir::checked_volume(&inferred.1)?;
            ensure!(self.nodes().len() < MAX_NODES, "the formula takes over {MAX_NODES} steps");
            Ok(inferred)
        });
        match inferred {
            Ok((primitive, shape, dtype)) => self.push(primitive, operands, shape, dtype),
            Err(error) => self.refuse(error),
        }
    }

    fn refuse(&self, error: Error) -> Traced<'_> {
        self.error.borrow_mut().get_or_insert(error);
        self.scalar(0.0)
    }
}

impl<'g> Traced<'g> {
    pub fn id(self) -> NodeId {
        self.id
    }

    pub fn node(self) -> Ref<'g, Node> {
        Ref::map(self.graph.nodes(), |nodes| &nodes[self.id])
    }

    pub fn shape(self) -> Vec<Int> {
        crate::meta::sizes(&self.node().shape)
    }

    pub fn rank(self) -> Int {
        self.node().shape.len() as Int
    }

    pub fn dtype(self) -> DType {
        self.node().dtype
    }

    /// Only an op's own operands can be quantized.
    pub fn quantization(self) -> Option<Arc<Quantization>> {
        let quantized = self.graph.quantized_inputs.borrow();
        quantized
            .iter()
            .find(|(id, _)| *id == self.id)
            .map(|(_, quantization)| quantization.clone())
    }

    pub fn is_complex(self) -> bool {
        self.graph.complex_inputs.borrow().contains(&self.id)
    }

    /// The text of an operand's encoding. Empty for any other tensor.
    pub fn encoding(self) -> String {
        let encoded = self.graph.encoded_inputs.borrow();
        encoded
            .iter()
            .find(|(id, _)| *id == self.id)
            .map(|(_, text)| text.to_string())
            .unwrap_or_default()
    }

    pub fn sizes(self) -> Vec<usize> {
        self.node().shape.clone()
    }

    pub fn ty(self) -> TensorType {
        TensorType::new(self.sizes(), self.dtype())
    }

    /// The one value that it holds everywhere, if that is known without running anything.
    pub fn splat(self) -> Option<Number> {
        match self.node().primitive {
            Primitive::Scalar(value) | Primitive::Full(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_scalar(self) -> bool {
        matches!(self.node().primitive, Primitive::Scalar(_))
    }
}
