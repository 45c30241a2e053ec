use crate::{DType, Number, Result, checked_volume, ensure, error};
use std::sync::Arc;

/// A dense constant. One that repeats a single value stores it once.
#[derive(Clone, Debug, PartialEq)]
pub struct Elements {
    shape: Vec<usize>,
    dtype: DType,
    bytes: Arc<[u8]>,
    /// The name of the resource that should hold the values, if it does not.
    missing_resource: Option<Arc<str>>,
}

impl Elements {
    /// From little-endian bytes: every element in row-major order, or one to repeat.
    pub fn from_bytes(shape: Vec<usize>, dtype: DType, bytes: &[u8]) -> Result<Self> {
        let (count, width) = (checked_volume(&shape)?, dtype.bytes());
        ensure!(
            bytes.len() == count * width || bytes.len() == width,
            "a constant of shape {shape:?} needs {count} elements of {dtype}, but has {} bytes",
            bytes.len()
        );
        let repeats = bytes.chunks(width).all(|element| element == &bytes[..width]);
        let kept = match count {
            0 => 0,
            _ if repeats => width,
            _ => bytes.len(),
        };
        Ok(Self { shape, dtype, bytes: bytes[..kept].into(), missing_resource: None })
    }

    /// A `dense_resource` whose blob was left out or has the wrong size. As in MLIR, it is valid
    /// until its values are needed.
    pub(crate) fn without_values(shape: Vec<usize>, dtype: DType, resource: &str) -> Self {
        Self { shape, dtype, bytes: [].into(), missing_resource: Some(resource.into()) }
    }

    pub(crate) fn missing_resource(&self) -> Option<&str> {
        self.missing_resource.as_deref()
    }

    pub fn check_has_values(&self) -> Result<()> {
        self.missing_resource().map_or(Ok(()), |name| {
            let (count, dtype) = (self.shape.iter().product::<usize>(), self.dtype);
            Err(error!(
                "needs the resource {name}, but the file has no blob of {count} {dtype} for it"
            ))
        })
    }

    pub fn new(shape: Vec<usize>, dtype: DType, values: &[Number]) -> Result<Self> {
        let bytes = |&value| dtype.encode(value).to_le_bytes().into_iter().take(dtype.bytes());
        Self::from_bytes(shape, dtype, &values.iter().flat_map(bytes).collect::<Vec<_>>())
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The value of every element, if they are all the same.
    pub fn splat(&self) -> Option<Number> {
        (self.bytes.len() == self.dtype.bytes()).then(|| self.stored().next())?
    }

    /// The stored values: a single one for a splat.
    pub fn stored(&self) -> impl ExactSizeIterator<Item = Number> {
        self.bytes.chunks(self.dtype.bytes()).map(|element| {
            let mut word = [0; 8];
            word[..element.len()].copy_from_slice(element);
            self.dtype.decode(u64::from_le_bytes(word))
        })
    }

    /// Every element in row-major order.
    pub fn values(&self) -> impl Iterator<Item = Number> {
        let repeats = if self.splat().is_some() { self.shape.iter().product() } else { 1 };
        self.stored().flat_map(move |value| std::iter::repeat_n(value, repeats))
    }

    /// The same values in another dtype.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        self.check_has_values()?;
        Self::new(self.shape.clone(), dtype, &self.stored().collect::<Vec<_>>())
    }

    /// The same tensor, with each integer held within the range of `dtype`.
    pub fn saturated(&self, dtype: DType) -> Result<Self> {
        self.check_has_values()?;
        let held = |value| match value {
            Number::Int(_) if dtype.is_int() => dtype.nearest(value),
            value => value,
        };
        Self::new(self.shape.clone(), self.dtype, &self.stored().map(held).collect::<Vec<_>>())
    }
}
