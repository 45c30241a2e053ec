use crate::{DType, Layout, Result, bail, ensure};
use std::fmt::Display;
use std::sync::Arc;

pub const MAX_RANK: usize = 32;
/// Far beyond any memory, yet small enough that byte counts and tile padding cannot overflow.
pub const MAX_ELEMENTS: usize = 1 << 48;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Tensor(Arc<TensorType>),
    Scalar(DType),
    Function {
        inputs: Arc<[Type]>,
        results: Arc<[Type]>,
    },
    /// Any other type, kept as its text: `!ttnn.device`, `memref<..>`, a dynamic tensor.
    Other(Arc<str>),
}

/// A tensor type of static shape.
#[derive(Clone, Debug)]
pub struct TensorType {
    pub shape: Vec<usize>,
    pub element: Element,
    pub encoding: Option<Encoding>,
}

impl PartialEq for TensorType {
    fn eq(&self, other: &Self) -> bool {
        let Self { shape, element, encoding } = self;
        // Most equal types are one shared type.
        std::ptr::eq(self, other)
            || (shape, element, encoding) == (&other.shape, &other.element, &other.encoding)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Element {
    Plain(DType),
    Quantized(Arc<Quantization>),
    Complex(DType),
    /// Its values are those of bf16s.
    Blocks(BlockFloat),
}

/// A format in which each 16 neighbours of a row share the largest of their exponents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockFloat {
    Bfp8,
    Bfp4,
}

impl BlockFloat {
    pub const ALL: [Self; 2] = [Self::Bfp8, Self::Bfp4];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bfp8 => "bfp_bf8",
            Self::Bfp4 => "bfp_bf4",
        }
    }

    /// Of one element, without the shared exponent.
    pub fn bits(self) -> usize {
        match self {
            Self::Bfp8 => 8,
            Self::Bfp4 => 4,
        }
    }
}

/// The parameters of `!quant.uniform`: one scale and zero point, or one of each along `axis`.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantization {
    pub storage: DType,
    pub storage_range: Option<(i128, i128)>,
    pub expressed: DType,
    pub axis: Option<usize>,
    pub scales: Vec<f64>,
    pub zero_points: Vec<i128>,
}

/// A tensor's encoding attribute as text, and its meaning when it is a TTNN layout.
#[derive(Clone, Debug, PartialEq)]
pub struct Encoding {
    pub text: Arc<str>,
    pub layout: Option<Layout>,
}

/// The number of elements in `shape`, or an error past the limits on rank and size.
pub fn checked_volume(shape: &[usize]) -> Result<usize> {
    ensure!(shape.len() <= MAX_RANK, "rank {} is past the limit of {MAX_RANK}", shape.len());
    let bound = shape.iter().try_fold(1usize, |total, &size| total.checked_mul(size.max(1)));
    ensure!(
        bound.is_some_and(|bound| bound <= MAX_ELEMENTS),
        "shape {shape:?} is past the limit of 2^48 elements"
    );
    Ok(shape.iter().product())
}

/// The items' text with `separator` between them.
pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Of an integer type of any width, by its name.
pub(crate) fn int_bits(name: &str) -> Option<u32> {
    let digits = ["i", "si", "ui"].iter().find_map(|start| name.strip_prefix(start))?;
    digits.parse().ok().filter(|bits| !digits.starts_with('0') && *bits < 1 << 24)
}

/// Of a float type that has no dtype, by its name.
pub(crate) fn float_bits(name: &str) -> Option<u32> {
    Some(match name {
        "f4E2M1FN" => 4,
        "f6E2M3FN" | "f6E3M2FN" => 6,
        "f8E3M4" | "f8E4M3" | "f8E4M3FN" | "f8E4M3FNUZ" | "f8E4M3B11FNUZ" => 8,
        "f8E5M2" | "f8E5M2FNUZ" | "f8E8M0FNU" => 8,
        "tf32" => 19,
        "f80" => 80,
        "f128" => 128,
        _ => return None,
    })
}

impl Type {
    /// `None` unless it is an integer type other than `index`.
    pub fn int_bits(&self) -> Option<u32> {
        match self {
            Self::Scalar(dtype) => (!dtype.is_float()).then(|| dtype.bits()),
            Self::Other(name) => int_bits(name),
            _ => None,
        }
    }

    pub fn float_bits(&self) -> Option<u32> {
        match self {
            Self::Scalar(dtype) => dtype.is_float().then(|| dtype.bits()),
            Self::Other(name) => float_bits(name),
            _ => None,
        }
    }

    pub fn as_tensor(&self) -> Option<&Arc<TensorType>> {
        match self {
            Self::Tensor(tensor) => Some(tensor),
            _ => None,
        }
    }

    pub fn tensor(&self) -> Result<&Arc<TensorType>> {
        match self {
            Self::Tensor(tensor) => Ok(tensor),
            _ if self.to_string().contains('?') => {
                bail!("{self} has a dynamic size, and only static shapes are supported")
            }
            _ => bail!("expected a ranked tensor, but found {self}"),
        }
    }
}

impl From<TensorType> for Type {
    fn from(tensor: TensorType) -> Self {
        Self::Tensor(Arc::new(tensor))
    }
}

impl TensorType {
    pub fn new(shape: Vec<usize>, dtype: DType) -> Self {
        Self { shape, element: Element::Plain(dtype), encoding: None }
    }

    /// A tensor type that states where and how its elements are stored.
    pub fn with_layout(shape: Vec<usize>, dtype: DType, layout: Option<Layout>) -> Self {
        match layout {
            Some(layout) => Self::laid_out(shape, Element::Plain(dtype), layout),
            None => Self::new(shape, dtype),
        }
    }

    pub fn laid_out(shape: Vec<usize>, element: Element, layout: Layout) -> Self {
        let bare = Self { shape, element, encoding: None };
        Self { encoding: Some(layout.encoding(&bare)), ..bare }
    }

    pub fn block_float(&self) -> Option<BlockFloat> {
        if let Element::Blocks(format) = self.element { Some(format) } else { None }
    }

    /// The dtype that elements are stored in.
    pub fn dtype(&self) -> DType {
        match &self.element {
            Element::Plain(dtype) | Element::Complex(dtype) => *dtype,
            Element::Quantized(quantization) => quantization.storage,
            Element::Blocks(_) => DType::Bf16,
        }
    }

    pub fn is_complex(&self) -> bool {
        matches!(self.element, Element::Complex(_))
    }

    pub fn quantization(&self) -> Option<&Arc<Quantization>> {
        match &self.element {
            Element::Quantized(quantization) => Some(quantization),
            _ => None,
        }
    }

    /// Empty if the type has no encoding.
    pub fn encoding_text(&self) -> String {
        self.encoding.as_ref().map(|encoding| encoding.text.to_string()).unwrap_or_default()
    }

    pub fn layout(&self) -> Option<Layout> {
        self.encoding.as_ref().and_then(|encoding| encoding.layout)
    }

    pub fn volume(&self) -> usize {
        self.shape.iter().product()
    }
}
