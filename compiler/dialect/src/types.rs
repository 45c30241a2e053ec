//! What formulas can ask of builtin types and attributes.

use crate::attr::{integer, odd_integer, odd_value};
use crate::{Container, Ir};
use ir::{Attribute, Element, Number, Reader, Result, TensorType, Type};
use ir::{bail, error};
use std::sync::Arc;

const DYNAMIC: i128 = -1;

/// A type that has elements.
pub(crate) struct Shaped {
    pub container: Container,
    pub shape: Vec<i128>,
    pub element: Type,
}

/// The text of such a type before its element type, and from there on.
fn at_element(text: &str) -> Option<(&str, &str)> {
    let mut rest = text.split_once('<')?.1;
    while rest.starts_with(|char: char| "?[*".contains(char) || char.is_ascii_digit()) {
        rest = rest.split_once('x')?.1;
    }
    Some(text.split_at(text.len() - rest.len()))
}

impl Shaped {
    pub fn of(ty: &Type) -> Option<Self> {
        if let Type::Tensor(tensor) = ty
            && let Element::Plain(dtype) = tensor.element
        {
            let shape = tensor.shape.iter().map(|&size| size as i128).collect();
            return Some(Self {
                container: Container::Tensor,
                shape,
                element: Type::Scalar(dtype),
            });
        }
        let text = ty.to_string();
        let (head, rest) = at_element(&text)?;
        let (keyword, sizes) = head.split_once('<')?;
        let name = if sizes == "*x" { &format!("unranked_{keyword}") } else { keyword };
        let container = Container::ALL.into_iter().find(|it| it.name() == name)?;
        // A vector's `[4]` is some multiple of 4.
        let shape =
            sizes.split_terminator('x').map(|size| size.parse().unwrap_or(DYNAMIC)).collect();
        Some(Self { container, shape, element: Reader::start(rest, |reader| reader.ty()).ok()? })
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

pub(crate) fn is_index(ty: &Type) -> bool {
    matches!(ty, Type::Other(text) if &**text == "index")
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
        Shaped::of(ty).is_some_and(|it| it.container == Container::Tensor)
    }

    pub fn is_memref(&self, ty: &Type) -> bool {
        Shaped::of(ty).is_some_and(|it| it.container == Container::MemRef)
    }

    pub fn bits(&self, ty: &Type) -> Result<i128> {
        let bits = ty.int_bits().or(ty.float_bits()).map(i128::from);
        bits.ok_or_else(|| error!("expected an integer or a float type, but found {ty}"))
    }

    pub fn shape(&self, ty: &Type) -> Result<Vec<i128>> {
        let shape = Shaped::of(ty).filter(|it| it.container.has_shape()).map(|it| it.shape);
        shape.ok_or_else(|| {
            error!("expected a ranked tensor or memref, or a vector, but found {ty}")
        })
    }

    pub fn element(&self, ty: &Type) -> Result<Type> {
        Shaped::of(ty)
            .map(|it| it.element)
            .ok_or_else(|| error!("expected a type with elements, but found {ty}"))
    }

    /// A type of the same shape with other elements. For one that has no shape, `element` itself.
    pub fn with_element(&self, ty: &Type, element: &Type) -> Result<Type> {
        let (text, old) =
            (ty.to_string(), Shaped::of(ty).filter(|it| it.container != Container::Complex));
        let Some(((head, rest), old)) = at_element(&text).zip(old) else {
            return Ok(element.clone());
        };
        self.ty(&format!(
            "{head}{element}{}",
            rest.strip_prefix(&old.element.to_string()).unwrap_or(">")
        ))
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
            Type::Other(name) if ty.int_bits().is_some() || is_index(ty) => {
                odd_integer(value, name)
            }
            _ => bail!("{value} cannot have the type {ty}"),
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
            _ => odd_value(attribute)
                .map(|it| it.0)
                .ok_or_else(|| error!("{attribute} is not an integer")),
        }
    }

    pub fn float_of(&self, attribute: &Attribute) -> Result<f64> {
        match attribute.as_number() {
            Some(Number::Float(value)) => Ok(value),
            _ => bail!("{attribute} is not a float"),
        }
    }
}
