//! One call into the ttnn library, stated once for both languages.

use dialect::Structure;
use ir::{Attribute, DType, Result, ensure};
use sim::Dynamic;

#[derive(Clone, Debug)]
pub struct LibraryCall<'g> {
    /// `ttnn.gather`, or nothing if only C++ has the function.
    pub python: &'static str,
    /// `ttnn::gather`
    pub cpp: &'static str,
    pub header: &'static str,
    pub returns: Returns,
    /// In C++ order. Python takes those without a keyword in this order, and then the rest.
    pub params: Vec<Param<'g>>,
}

/// How the library hands back the op's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    /// One tensor. For an op without results, whatever comes back is ignored.
    Tensor,
    /// `std::vector<Tensor>`. Python gives a list, or a bare tensor if the op has one result.
    List,
    /// `std::tuple` or `std::array`, whose first entries are the results.
    Tuple,
    /// `std::variant` that holds one tensor. Python gives the tensor.
    Variant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    Cpp,
}

#[derive(Clone, Debug)]
pub struct Param<'g> {
    /// The Python keyword if `keyword` is set; always what messages call it.
    pub name: &'static str,
    pub keyword: bool,
    /// The one language that has this parameter.
    pub only: Option<Language>,
    pub arg: Arg<'g>,
}

#[derive(Clone, Debug)]
pub enum Arg<'g> {
    /// A tensor here is an operand, and its id is its position. `Absent` is `std::nullopt`, and
    /// in Python `None`, or nothing at all for a keyword.
    Value(Dynamic<'g>, &'static CppType),
    /// A constant of the type table, such as a case of one of the library's enums.
    Constant {
        python: &'static str,
        cpp: &'static str,
    },
    Struct(Attribute, &'static Structure),
    Absent,
    /// Of the first result, as are its dtype and its layout (tile or row-major).
    ResultMemoryConfig,
    ResultDType,
    ResultLayout,
    /// A pointer in C++, or the device itself if `by_reference`.
    Device {
        by_reference: bool,
    },
}

/// How C++ spells a value. Python needs no type.
#[derive(Debug)]
pub enum CppType {
    /// The value's own literal: a tensor, a bool, a string, a dtype, an `int` or a `float`.
    Plain,
    /// An integer that must fit in `dtype`.
    Int {
        name: &'static str,
        dtype: DType,
    },
    Float,
    Double,
    /// `name{a, b}`, or `name({a, b})` if `wrapped`. A dense constant is such a list too: of its
    /// elements in the result's dtype, with `{}` in `name` standing for their type.
    List {
        name: &'static str,
        element: &'static CppType,
        length: Option<usize>,
        wrapped: bool,
        /// Python and C++ text to write instead, in which `$0` is the first item.
        templates: Option<[&'static str; 2]>,
    },
}

impl<'g> Arg<'g> {
    pub fn of(value: impl Into<Dynamic<'g>>, cpp: &'static CppType) -> Self {
        Self::Value(value.into(), cpp)
    }

    pub fn structure(value: impl Into<Option<Attribute>>, ty: &'static Structure) -> Self {
        value.into().map_or(Self::Absent, |value| Self::Struct(value, ty))
    }
}

impl<'g> LibraryCall<'g> {
    pub fn new(python: &'static str, cpp: &'static str) -> Self {
        Self { python, cpp, header: "", returns: Returns::Tensor, params: Vec::new() }
    }

    pub fn header(self, header: &'static str) -> Self {
        Self { header, ..self }
    }

    pub fn returns(self, returns: Returns) -> Self {
        Self { returns, ..self }
    }

    pub fn positional(mut self, name: &'static str, arg: Arg<'g>) -> Self {
        self.params.push(Param { name, keyword: false, only: None, arg });
        self
    }

    pub fn keyword(mut self, name: &'static str, arg: Arg<'g>) -> Self {
        self.params.push(Param { name, keyword: true, only: None, arg });
        self
    }

    /// Keeps the parameter just added to one language.
    pub fn only(mut self, language: Language) -> Self {
        self.params.last_mut().into_iter().for_each(|param| param.only = Some(language));
        self
    }

    /// Refuses a value that fits the dialect's type but not the library's.
    pub fn check(&self) -> Result<()> {
        self.params.iter().try_for_each(|param| match &param.arg {
            Arg::Value(value, cpp) => check_value(param.name, value, cpp),
            _ => Ok(()),
        })
    }
}

fn check_value(param: &str, value: &Dynamic, cpp: &CppType) -> Result<()> {
    match (value, cpp) {
        (Dynamic::Int(value), CppType::Int { name, dtype }) => {
            let (low, high) = dtype.int_range();
            ensure!(
                (low..=high).contains(value),
                "{param} = {value} does not fit in ttnn's {name}"
            );
            Ok(())
        }
        (Dynamic::Float(value), CppType::Float | CppType::Plain) => {
            let fits = (*value as f32).is_finite() || !value.is_finite();
            ensure!(fits, "{param} = {value:?} does not fit in ttnn's float");
            Ok(())
        }
        (Dynamic::List(items), CppType::List { name, element, length, .. }) => {
            let fits = length.is_none_or(|length| length == items.len());
            ensure!(fits, "{param} = {value} does not fit in ttnn's {name}");
            items.iter().try_for_each(|item| check_value(param, item, element))
        }
        _ => Ok(()),
    }
}
