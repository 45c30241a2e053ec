//! The arguments of a library call, in the order and the words of one language.

use super::program::{DEVICE, Input};
use super::text::Text;
use super::{Arg, CppType, Language, LibraryCall, Param};
use crate::{Catalogue, DeviceDType};
use ir::{DType, Elements, Layout, Memory, Number, Result, Shards, TensorType, bail, error};
use sim::Dynamic;

/// What differs between the languages, down to the level of one value.
pub trait Spelling {
    fn language(&self) -> Language;
    /// The language's keywords, and the names that every program needs, between spaces.
    fn reserved(&self) -> [&'static str; 2];
    fn absent(&self) -> &'static str;
    fn bool(&self, value: bool) -> &'static str;
    fn string(&self, text: &str) -> String;
    fn int(&self, value: i128, ty: &CppType) -> String;
    fn float(&self, value: f32) -> String;
    fn double(&self, value: f64) -> String;
    /// `name` is the C++ type, which takes its braces inside parentheses if `wrapped`.
    fn list(&self, name: &str, wrapped: bool, items: Vec<Text>) -> Text;
    /// This language's text, of Python's and C++'s.
    fn template<'t>(&self, templates: [&'t str; 2]) -> &'t str;
    fn repeated(&self, name: &str, item: String, count: usize) -> Text;
    /// One entry of a list that holds a tensor's values.
    fn element(&self, value: Number, dtype: &DeviceDType) -> String;
    fn layout(&self, layout: Layout) -> &'static str;
    /// `shards` are those of a sharded tensor.
    fn memory_config(&self, memory: Memory, shards: Option<Shards>) -> Option<Text>;
    fn named(&self, name: &str, value: Text) -> Text;
}

pub struct Arguments<'a> {
    pub spelling: &'a dyn Spelling,
    pub catalogue: &'a Catalogue,
    pub operands: &'a [String],
    /// The op's first result.
    pub result: Option<&'a TensorType>,
}

impl<'a> Arguments<'a> {
    /// For the call that makes an input of type `ty`.
    pub fn for_input(
        spelling: &'a dyn Spelling,
        catalogue: &'a Catalogue,
        ty: &'a TensorType,
    ) -> Self {
        Self { spelling, catalogue, operands: &[], result: Some(ty) }
    }

    pub fn of(&self, call: &LibraryCall) -> Result<Vec<Text>> {
        let language = self.spelling.language();
        let present = |param: &&Param| param.only.is_none_or(|only| only == language);
        let mut params: Vec<_> = call.params.iter().filter(present).collect();
        if language == Language::Python {
            params.sort_by_key(|param| param.keyword);
        }
        let mut arguments = Vec::new();
        for param in params {
            let value = self.argument(&param.arg).map_err(|error| error.context(param.name))?;
            if value.is_none() && param.keyword && language == Language::Python {
                continue;
            }
            let value = value.unwrap_or_else(|| self.spelling.absent().into());
            // A bare `true` or `2u` tells a reader nothing, and in C++ a name is only a comment.
            let is_clear = match &param.arg {
                Arg::Value(Dynamic::List(items), _) => {
                    matches!(items[..], [Dynamic::Tensor(_), ..])
                }
                arg => matches!(arg, Arg::Value(Dynamic::Tensor(_), _) | Arg::Device { .. }),
            };
            arguments.push(match param.keyword || language == Language::Cpp && !is_clear {
                true => self.spelling.named(param.name, value),
                false => value,
            });
        }
        Ok(arguments)
    }

    /// What `make_input` takes in both languages.
    pub fn of_input(&self, Input { ty, range: (low, high) }: &Input) -> Result<Vec<Text>> {
        let mut arguments = vec![DEVICE.into(), shape(self.spelling, &ty.shape)];
        arguments.extend([low, high].map(|&bound| self.spelling.double(bound).into()));
        for arg in [Arg::ResultDType, Arg::ResultLayout, Arg::ResultMemoryConfig] {
            arguments.push(self.argument(&arg)?.unwrap_or_else(|| self.spelling.absent().into()));
        }
        Ok(arguments)
    }

    pub fn result_dtype(&self) -> Result<&'static DeviceDType> {
        self.device_dtype(self.result()?.dtype())
    }

    /// `None` for an absent one.
    fn argument(&self, arg: &Arg) -> Result<Option<Text>> {
        let python = self.spelling.language() == Language::Python;
        Ok(Some(match arg {
            Arg::Absent | Arg::Value(Dynamic::Absent, _) => return Ok(None),
            Arg::Value(value, ty) => self.value(value, ty)?,
            Arg::Constant { python: text, .. } if python => (*text).into(),
            Arg::Constant { cpp, .. } => (*cpp).into(),
            Arg::Struct(value, ty) => super::structure(ty, value, self.spelling.language())?,
            Arg::ResultMemoryConfig => {
                let config = |ty| Ok(self.spelling.memory_config(layout(ty)?.memory, ty.shards()));
                return self.result.map_or(Ok(None), config);
            }
            Arg::ResultDType if let Some(format) = self.result()?.block_float() => match python {
                true => format!("ttnn.bfloat{}_b", format.bits()).into(),
                false => format!("ttnn::DataType::BFLOAT{}_B", format.bits()).into(),
            },
            Arg::ResultDType => self.dtype(self.result()?.dtype())?,
            Arg::ResultLayout => self.spelling.layout(layout(self.result()?)?).into(),
            Arg::Device { by_reference: true } if !python => format!("*{DEVICE}").into(),
            Arg::Device { .. } => DEVICE.into(),
        }))
    }

    fn value(&self, value: &Dynamic, ty: &CppType) -> Result<Text> {
        let spelling = self.spelling;
        Ok(match (value, ty) {
            (Dynamic::Absent, _) => spelling.absent().into(),
            (Dynamic::Bool(value), CppType::Plain) => spelling.bool(*value).into(),
            (Dynamic::Bool(value), _) => self.value(&Dynamic::Int((*value).into()), ty)?,
            (Dynamic::Int(value), CppType::Plain | CppType::Int { .. }) => {
                spelling.int(*value, ty).into()
            }
            (Dynamic::Int(value), CppType::Float | CppType::Double) => {
                self.value(&Dynamic::Float(*value as f64), ty)?
            }
            (Dynamic::Float(value), CppType::Plain | CppType::Float) => {
                spelling.float(*value as f32).into()
            }
            (Dynamic::Float(value), CppType::Double) => spelling.double(*value).into(),
            (Dynamic::Text(text), _) => spelling.string(text).into(),
            (Dynamic::DType(dtype), _) => self.dtype((self.catalogue.device_dtype)(*dtype))?,
            (Dynamic::Tensor(tensor), _) => match self.operands.get(tensor.id()) {
                Some(name) => name.into(),
                None => bail!("a call can pass an operand, but not a tensor computed from it"),
            },
            (Dynamic::List(items), CppType::List { templates: Some(templates), .. }) => {
                filled(spelling.template(*templates), items)?
            }
            (Dynamic::List(items), CppType::List { name, element, wrapped, .. }) => {
                let items = items.iter().map(|item| match (item, element) {
                    // The list's own type says what its integers are.
                    (Dynamic::Int(_), CppType::Int { .. }) => self.value(item, &CppType::Plain),
                    _ => self.value(item, element),
                });
                spelling.list(name, *wrapped, items.collect::<Result<_>>()?)
            }
            (Dynamic::List(items), CppType::Plain) => {
                let items = items.iter().map(|item| self.value(item, ty));
                spelling.list("std::vector", false, items.collect::<Result<_>>()?)
            }
            (Dynamic::Elements(elements), CppType::List { name, .. }) => {
                self.elements(elements, name)?
            }
            _ => bail!("{value} cannot be written as the type that ttnn takes"),
        })
    }

    fn elements(&self, elements: &Elements, name: &str) -> Result<Text> {
        elements.check_has_values()?;
        // A list of the library's own floats holds no values of the result.
        let is_own = name.contains("<float");
        let dtype = if is_own { self.device_dtype(DType::F32)? } else { self.result_dtype()? };
        let name = name.replace("{}", dtype.cpp_element);
        let literal = |value| self.spelling.element(dtype.dtype.round(value), dtype);
        let count = elements.shape().iter().product();
        Ok(match elements.splat() {
            Some(value) if count > 1 => self.spelling.repeated(&name, literal(value), count),
            _ => {
                let items = elements.values().map(|value| literal(value).into());
                self.spelling.list(&name, false, items.collect())
            }
        })
    }

    fn dtype(&self, dtype: DType) -> Result<Text> {
        let dtype = self.device_dtype(dtype)?;
        Ok(match self.spelling.language() {
            Language::Python => dtype.python.into(),
            Language::Cpp => dtype.cpp.into(),
        })
    }

    fn device_dtype(&self, dtype: DType) -> Result<&'static DeviceDType> {
        let found = self.catalogue.device_dtypes.iter().find(|row| row.dtype.same_values(dtype));
        found.ok_or_else(|| error!("the device has no dtype {dtype}"))
    }

    fn result(&self) -> Result<&'a TensorType> {
        self.result.ok_or_else(|| error!("comes from a result, but the op has none"))
    }
}

pub fn shape(spelling: &dyn Spelling, sizes: &[usize]) -> Text {
    spelling.list("ttnn::Shape", true, sizes.iter().map(|size| size.to_string().into()).collect())
}

fn layout(ty: &TensorType) -> Result<Layout> {
    ty.layout().ok_or_else(|| match ty.encoding {
        Some(_) => error!("{ty} has a layout that is neither interleaved nor sharded in L1"),
        None => error!("{ty} has no layout"),
    })
}

/// A template of several lines is a group: its opening, one item a line, and its closing.
fn filled(template: &str, items: &[Dynamic]) -> Result<Text> {
    let mut text = template.to_owned();
    for (index, item) in items.iter().enumerate().rev() {
        let Dynamic::Int(value) = item else { bail!("a template takes only integers") };
        text = text.replace(&format!("${index}"), &value.to_string());
    }
    if text.contains('$') {
        bail!("a template needs more than the {} integers that it is given", items.len());
    }
    Ok(match text.lines().map(str::trim).collect::<Vec<_>>()[..] {
        [open, ref items @ .., close] => {
            Text::group(open, items.iter().map(|&item| item.into()).collect(), close)
        }
        _ => text.into(),
    })
}
