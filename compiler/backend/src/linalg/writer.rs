//! Appends ops in their custom syntax, which is the one that people can read.

use ir::{DType, Location, Operation, TensorType, Type, Value, Values};
use std::fmt;

/// Stands on both sides of a value's number in an op's text, until the printer names the value.
const MARK: char = '\u{1}';

/// A tensor that the function holds.
#[derive(Clone, Debug)]
pub struct Held {
    pub value: Value,
    pub shape: Vec<usize>,
    /// Upstream's integers are signless, so only this tells how to read them.
    pub dtype: DType,
}

pub struct Use(pub Value);

impl fmt::Display for Use {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{MARK}{}{MARK}", self.0.0)
    }
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Use(self.value).fmt(f)
    }
}

impl Held {
    pub fn ty(&self) -> TensorType {
        tensor_type(&self.shape, self.dtype)
    }
}

pub fn signless(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { sim::meta::signed(dtype) }
}

pub fn tensor_type(shape: &[usize], dtype: DType) -> TensorType {
    TensorType::new(shape.to_vec(), signless(dtype))
}

pub struct Writer<'a> {
    values: &'a mut Values,
    operations: Vec<Operation>,
    pub location: Location,
}

impl<'a> Writer<'a> {
    pub fn new(values: &'a mut Values) -> Self {
        Self { values, operations: Vec::new(), location: Location::default() }
    }

    pub fn declare(&mut self, shape: &[usize], dtype: DType) -> Held {
        Held { value: self.values.add(tensor_type(shape, dtype)), shape: shape.to_vec(), dtype }
    }

    fn push(&mut self, name: &str, text: &str, result: Value) {
        let mut op = Operation::new(name, Vec::new(), vec![result]);
        op.operands = text
            .split(MARK)
            .skip(1)
            .step_by(2)
            .filter_map(|it| it.parse().ok())
            .map(Value)
            .collect();
        op.foreign_syntax = Some(text.split(MARK).step_by(2).map(str::to_owned).collect());
        self.operations.push(Operation { location: self.location.clone(), ..op });
    }

    /// An op whose result is a tensor. `text` follows its name.
    pub fn tensor(&mut self, name: &str, text: &str, shape: &[usize], dtype: DType) -> Held {
        let result = self.declare(shape, dtype);
        self.push(name, text, result.value);
        result
    }

    pub fn index(&mut self, value: usize) -> Use {
        let result = self.values.add(Type::Other("index".into()));
        self.push("arith.constant", &format!(" {value} : index"), result);
        Use(result)
    }

    pub fn empty(&mut self, shape: &[usize], dtype: DType) -> Held {
        self.tensor("tensor.empty", &format!("() : {}", tensor_type(shape, dtype)), shape, dtype)
    }

    pub fn filled(&mut self, shape: &[usize], dtype: DType, value: ir::Number) -> Held {
        let scalar = self.values.add(Type::Other(signless(dtype).name().into()));
        self.push("arith.constant", &format!(" {}", super::block::literal(value, dtype)), scalar);
        let empty = self.empty(shape, dtype);
        let (scalar, element, ty) = (Use(scalar), signless(dtype), empty.ty());
        self.tensor(
            "linalg.fill",
            &format!(" ins({scalar} : {element}) outs({empty} : {ty}) -> {ty}"),
            shape,
            dtype,
        )
    }

    pub fn reshaped(&mut self, x: &Held, shape: &[usize]) -> Held {
        let group = |rank: usize| {
            if rank == 0 { "[]".to_owned() } else { format!("[{:?}]", Vec::from_iter(0..rank)) }
        };
        if x.shape == shape {
            return x.clone();
        }
        // By way of rank 1, or of rank 0 if that is at one end.
        let flat = if x.shape.is_empty() || shape.is_empty() {
            Vec::new()
        } else {
            vec![shape.iter().product()]
        };
        let groups = |rank| group(if flat.is_empty() { 0 } else { rank });
        let mut x = x.clone();
        if x.shape != flat {
            let text = format!(
                " {x} {} : {} into {}",
                groups(x.shape.len()),
                x.ty(),
                tensor_type(&flat, x.dtype)
            );
            x = self.tensor("tensor.collapse_shape", &text, &flat, x.dtype);
        }
        if x.shape != shape {
            let ty = tensor_type(shape, x.dtype);
            let text = format!(
                " {x} {} output_shape {shape:?} : {} into {ty}",
                groups(shape.len()),
                x.ty()
            );
            x = self.tensor("tensor.expand_shape", &text, shape, x.dtype);
        }
        x
    }

    pub fn finish(self) -> Vec<Operation> {
        self.operations
    }
}
