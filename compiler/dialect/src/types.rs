//! What formulas can ask of builtin types and attributes.

use crate::Ir;
use crate::attr::integer;
use ir::{Attribute, DType, Element, Number, Reader, Result, TensorType, Type};
use ir::{bail, ensure, error};
use std::sync::Arc;

const DYNAMIC: i128 = -1;

/// A ranked tensor or memref.
pub(crate) struct Shaped {
    pub shape: Vec<i128>,
    pub element: Type,
}

impl Shaped {
    pub fn of(ty: &Type, keyword: &str) -> Option<Self> {
        if let Type::Tensor(tensor) = ty
            && let Element::Plain(dtype) = tensor.element
        {
            let shape = tensor.shape.iter().map(|&size| size as i128).collect();
            return (keyword == "tensor").then_some(Self { shape, element: Type::Scalar(dtype) });
        }
        let text = ty.to_string();
        let (mut shape, mut rest) = (Vec::new(), text.strip_prefix(keyword)?.strip_prefix('<')?);
        while rest.starts_with(|char: char| "?[".contains(char) || char.is_ascii_digit()) {
            let (size, after) = rest.split_once('x')?;
            // A vector's `[4]` is some multiple of 4.
            shape.push(if size.starts_with(['?', '[']) { DYNAMIC } else { size.parse().ok()? });
            rest = after;
        }
        let element = Reader::start(rest, |reader| reader.ty()).ok()?;
        Some(Self { shape, element })
    }

    fn of_either(ty: &Type) -> Result<Self> {
        let shaped = Self::of(ty, "tensor").or_else(|| Self::of(ty, "memref"));
        shaped.ok_or_else(|| error!("expected a ranked tensor or memref, but found {ty}"))
    }
}

fn shaped_type(keyword: &str, shape: &[i128], element: &Type) -> Result<Type> {
    let sizes = shape.iter().map(|&size| match size {
        DYNAMIC => Ok("?x".to_owned()),
        0.. => Ok(format!("{size}x")),
        _ => bail!("a size cannot be {size}"),
    });
    let text = format!("{keyword}<{}{element}>", sizes.collect::<Result<String>>()?);
    ir::parse_type(&text).map_err(|error| error!("cannot make {text}: {}", error.message))
}

fn signature(ty: &Type) -> Result<[&Arc<[Type]>; 2]> {
    match ty {
        Type::Function { inputs, results } => Ok([inputs, results]),
        _ => bail!("expected a function type, but found {ty}"),
    }
}

fn is_index(ty: &Type) -> bool {
    matches!(ty, Type::Other(text) if &**text == "index")
}

/// Of an integer whose type has no dtype.
fn other_value(attribute: &Attribute) -> Option<i128> {
    let Attribute::Other(text) = attribute else { return None };
    text.split_once(" : ")?.0.parse().ok()
}

impl Ir<'_> {
    /// The type that `text` spells.
    pub fn ty(&self, text: &str) -> Result<Type> {
        Reader::whole(text, self.registry.syntax(), |reader| reader.ty())
            .map_err(|error| error!("{}", error.message))
    }

    /// The attribute that `text` spells.
    pub fn attribute(&self, text: &str) -> Result<Attribute> {
        Reader::whole(text, self.registry.syntax(), |reader| reader.attribute())
            .map_err(|error| error!("{}", error.message))
    }

    pub fn is_int(&self, ty: &Type) -> bool {
        ty.int_bits().is_some()
    }

    pub fn is_float(&self, ty: &Type) -> bool {
        ty.float_bits().is_some()
    }

    pub fn is_tensor(&self, ty: &Type) -> bool {
        Shaped::of(ty, "tensor").is_some()
    }

    pub fn bits(&self, ty: &Type) -> Result<i128> {
        let bits = ty.int_bits().or(ty.float_bits()).map(i128::from);
        bits.ok_or_else(|| error!("expected an integer or a float type, but found {ty}"))
    }

    pub fn shape(&self, ty: &Type) -> Result<Vec<i128>> {
        Ok(Shaped::of_either(ty)?.shape)
    }

    pub fn element(&self, ty: &Type) -> Result<Type> {
        Ok(Shaped::of_either(ty)?.element)
    }

    pub fn inputs(&self, ty: &Type) -> Result<Vec<Type>> {
        Ok(signature(ty)?[0].to_vec())
    }

    pub fn outputs(&self, ty: &Type) -> Result<Vec<Type>> {
        Ok(signature(ty)?[1].to_vec())
    }

    pub fn tensor_type(&self, shape: &[i128], element: &Type) -> Result<Type> {
        shaped_type("tensor", shape, element)
    }

    pub fn memref_type(&self, shape: &[i128], element: &Type) -> Result<Type> {
        shaped_type("memref", shape, element)
    }

    pub fn function_type(&self, inputs: &[Type], outputs: &[Type]) -> Type {
        Type::Function { inputs: inputs.into(), results: outputs.into() }
    }

    pub fn attribute_type(&self, attribute: &Attribute) -> Result<Type> {
        match attribute {
            Attribute::Scalar { dtype, .. } => Ok(Type::Scalar(*dtype)),
            Attribute::Elements(it) => Ok(TensorType::new(it.shape().to_vec(), it.dtype()).into()),
            Attribute::Other(text) if let Some((_, ty)) = text.rsplit_once(" : ") => self.ty(ty),
            _ => bail!("{attribute} has no type"),
        }
    }

    /// For a float type, the integer becomes a float.
    pub fn int_attribute(&self, value: i128, ty: &Type) -> Result<Attribute> {
        match ty {
            Type::Scalar(dtype) if dtype.is_float() => Ok(Attribute::number(value as f64, *dtype)),
            Type::Scalar(dtype) => integer(value, *dtype),
            Type::Other(name) if ty.int_bits().is_some() => Attribute::of_width(value, name),
            _ => {
                ensure!(is_index(ty), "{value} cannot have the type {ty}");
                integer(value, DType::Si64)?;
                Ok(Attribute::Other(format!("{value} : index").into()))
            }
        }
    }

    pub fn float_attribute(&self, value: f64, ty: &Type) -> Result<Attribute> {
        match ty {
            Type::Scalar(dtype) if dtype.is_float() => Ok(Attribute::number(value, *dtype)),
            _ => bail!("{value:?} cannot have the type {ty}"),
        }
    }

    pub fn int_of(&self, attribute: &Attribute) -> Result<i128> {
        match attribute.as_number() {
            Some(Number::Int(value)) => Ok(value),
            _ => other_value(attribute).ok_or_else(|| error!("{attribute} is not an integer")),
        }
    }

    pub fn float_of(&self, attribute: &Attribute) -> Result<f64> {
        match attribute.as_number() {
            Some(Number::Float(value)) => Ok(value),
            _ => bail!("{attribute} is not a float"),
        }
    }
}
