//! The functions of the language. One line gives a function's type, the Rust that generated code
//! calls, and what the interpreter runs, so that the three cannot differ.

use super::Ty;
use ir::{DType, Elements, Number, OneOrMany, Quantization, Result};
use sim::{Combine, Dynamic, Graph, Int, Structural, Traced, meta};
use std::sync::{Arc, LazyLock};

#[derive(Debug)]
pub struct Builtin {
    /// Several builtins may share a name. The first whose parameters fit is taken.
    /// A name that starts with `@` is only for the checker's own use.
    pub name: &'static str,
    pub style: Style,
    pub parameters: Vec<Parameter>,
    pub returns: Ty,
    pub fallible: bool,
    pub run: for<'g> fn(&'g Graph, &[Dynamic<'g>]) -> Result<Dynamic<'g>>,
}

#[derive(Debug)]
pub enum Style {
    /// `g.name(..)`
    Graph(&'static str),
    /// `first.name(..)`
    Method(&'static str),
    /// `owner::name(..)`
    Path(&'static str, &'static str),
}

#[derive(Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub ty: Ty,
    /// Rust takes a number here as it is, with no conversion to a tensor.
    pub takes_scalar: bool,
    /// One int may stand for a list of one.
    pub takes_one: bool,
    pub borrowed: bool,
}

macro_rules! ty {
    (Operand) => {
        Ty::Tensor
    };
    (Ints) => {
        Ty::ints()
    };
    (Axes) => {
        Ty::ints()
    };
    (Lengths) => {
        Ty::ints()
    };
    (Numbers) => {
        Ty::Number.list()
    };
    (Tensors) => {
        Ty::Tensor.list()
    };
    (Texts) => {
        Ty::Text.list()
    };
    (Any) => {
        Ty::Generic
    };
    (List) => {
        Ty::Generic.list()
    };
    (Lists) => {
        Ty::Generic.list().list()
    };
    ([$inner:tt]) => {
        ty!($inner).optional()
    };
    ($name:ident) => {
        Ty::$name
    };
}

macro_rules! argument {
    (Operand, $value:expr) => {
        $value.get::<Traced>()?
    };
    (Tensor, $value:expr) => {
        $value.get::<Traced>()?
    };
    (Tensors, $value:expr) => {
        &$value.get::<Vec<Traced>>()?
    };
    (Float, $value:expr) => {
        $value.get::<f64>()?
    };
    (Bool, $value:expr) => {
        $value.get::<bool>()?
    };
    (Text, $value:expr) => {
        &$value.get::<String>()?
    };
    (Ints, $value:expr) => {
        &$value.get::<Vec<Int>>()?
    };
    (Axes, $value:expr) => {
        &$value.get::<Vec<Int>>()?
    };
    (Lengths, $value:expr) => {
        &meta::fit_all($value.get::<Vec<Int>>()?.as_slice(), "len")?
    };
    (Numbers, $value:expr) => {
        &$value.get::<Vec<Number>>()?
    };
    (Elements, $value:expr) => {
        &$value.get::<Arc<Elements>>()?
    };
    (Quantization, $value:expr) => {
        &$value.get::<Arc<Quantization>>()?
    };
    (OneOrMany, $value:expr) => {
        &one_or_many($value)?
    };
    (Any, $value:expr) => {
        $value.clone()
    };
    (List, $value:expr) => {
        &$value.get::<Vec<Dynamic>>()?
    };
    (Lists, $value:expr) => {
        &$value.get::<Vec<Vec<Dynamic>>>()?
    };
    ([Any], $value:expr) => {
        present($value).cloned()
    };
    ([Int], $value:expr) => {
        present($value).map(Dynamic::get).transpose()?
    };
    ($name:ident, $value:expr) => {
        $value.get::<$name>()?
    };
}

macro_rules! builtins {
    ($($name:tt = $owner:tt $separator:tt $function:ident ($($parameter:ident: $kind:tt),*)
        -> $returns:tt $(or $error:ident)?;)+) => {
        vec![$(Builtin {
            name: $name,
            style: builtins!(@style $owner $separator $function),
            parameters: vec![$(parameter(stringify!($parameter), stringify!($kind), ty!($kind))),*],
            returns: ty!($returns),
            fallible: !stringify!($($error)?).is_empty(),
            run: |_g, arguments| {
                let [$($parameter),*] = arguments else { ir::bail!("{} is misused", $name) };
                let value = builtins!(@call _g $owner $separator $function $(argument!($kind, $parameter)),*);
                Ok(builtins!(@value value $($error)?).into())
            },
        }),+]
    };
    (@style g . $function:ident) => { Style::Graph(stringify!($function)) };
    (@style $first:ident . $function:ident) => { Style::Method(stringify!($function)) };
    (@style $owner:ident :: $function:ident) => { Style::Path(stringify!($owner), stringify!($function)) };
    (@call $g:ident g . $function:ident $($rest:expr),*) => { $g.$function($($rest),*) };
    (@call $g:ident $_:ident . $function:ident $first:expr $(, $rest:expr)*) => { $first.$function($($rest),*) };
    (@call $g:ident $owner:ident :: $function:ident $($rest:expr),*) => { $owner::$function($($rest),*) };
    (@value $value:ident) => { $value };
    (@value $value:ident $error:ident) => { $value? };
}

macro_rules! elementwise {
    ($parameters:tt: $($name:literal $function:ident),+) => {
        builtins! { $($name = g.$function $parameters -> Tensor;)+ }
    };
}

fn parameter(name: &'static str, kind: &str, ty: Ty) -> Parameter {
    let borrowed = !ty.is_copy() && !ty.is_optional();
    Parameter { name, ty, takes_scalar: kind == "Operand", takes_one: kind == "Axes", borrowed }
}

fn present<'a, 'g>(value: &'a Dynamic<'g>) -> Option<&'a Dynamic<'g>> {
    (!matches!(value, Dynamic::Absent)).then_some(value)
}

fn one_or_many(value: &Dynamic) -> Result<OneOrMany> {
    match value.get::<Vec<Int>>() {
        Ok(values) => meta::fit_all(&values, "an entry").map(OneOrMany::Many),
        Err(_) => meta::fit(value.get()?, "the value").map(OneOrMany::One),
    }
}

fn compile_time() -> Vec<Builtin> {
    builtins! {
        "shape" = x.shape(x: Tensor) -> Ints;
        "rank" = x.rank(x: Tensor) -> Int;
        "dtype" = x.dtype(x: Tensor) -> DType;
        "quantization" = x.quantization(x: Tensor) -> [Quantization];
        "splat" = x.splat(x: Tensor) -> [Number];
        "is_complex" = x.is_complex(x: Tensor) -> Bool;
        "encoding" = x.encoding(x: Tensor) -> Text;
        "mesh" = g.mesh() -> Ints;

        "min" = Int::min(a: Int, b: Int) -> Int;
        "max" = Int::max(a: Int, b: Int) -> Int;
        "abs" = Int::saturating_abs(x: Int) -> Int;
        "pow" = meta::power(base: Int, exponent: Int) -> Int or error;
        "floor_div" = meta::floor_div(a: Int, b: Int) -> Int or error;
        "ceil_div" = meta::ceil_div(a: Int, b: Int) -> Int or error;
        "@div" = meta::div(a: Int, b: Int) -> Int or error;
        "@rem" = meta::rem(a: Int, b: Int) -> Int or error;
        "@shl" = meta::shl(a: Int, b: Int) -> Int or error;
        "@shr" = meta::shr(a: Int, b: Int) -> Int or error;
        "min" = f64::min(a: Float, b: Float) -> Float;
        "max" = f64::max(a: Float, b: Float) -> Float;
        "abs" = f64::abs(x: Float) -> Float;
        "pow" = f64::powf(base: Float, exponent: Float) -> Float;
        "sqrt" = f64::sqrt(x: Float) -> Float;
        "exp" = f64::exp(x: Float) -> Float;
        "log" = f64::ln(x: Float) -> Float;
        "floor" = f64::floor(x: Float) -> Float;
        "ceil" = f64::ceil(x: Float) -> Float;
        "float" = meta::float(x: Int) -> Float;
        "float" = Number::to_f64(x: Number) -> Float;
        "int" = Number::to_int(x: Number) -> Int;
        "axis" = meta::axis(value: Int, rank: Int, name: Text) -> Int or error;
        "axis" = meta::axes(values: Ints, rank: Int, name: Text) -> Ints or error;
        "@spread" = meta::spread(value: OneOrMany, lengths: Lengths, name: Text) -> Ints or error;
        "entries" = meta::listed(value: OneOrMany) -> Ints;

        "is_some" = x.is_some(x: [Any]) -> Bool;
        "is_none" = x.is_none(x: [Any]) -> Bool;
        "unwrap_or" = x.unwrap_or(x: [Any], otherwise: Any) -> Any;
        "unwrap" = meta::unwrap(x: [Any]) -> Any or error;

        "@range" = meta::range(start: Int, end: Int) -> Ints or error;
        "@repeat" = meta::repeat(value: Any, count: Int) -> List or error;
        "@at" = meta::at(list: List, index: Int) -> Any or error;
        "@part" = meta::part(list: List, start: Int, end: [Int]) -> List;
        "@chain" = meta::chain(first: List, second: List) -> List or error;
        "len" = meta::len(list: List) -> Int;
        "reversed" = meta::reversed(list: List) -> List;
        "flatten" = meta::flatten(lists: Lists) -> List or error;
        "product" = meta::product(list: Ints) -> Int or error;
        "sum" = meta::sum(list: Ints) -> Int;
        "without" = meta::without(list: Ints, index: Int) -> Ints or error;
        "without" = meta::without_all(list: Ints, indices: Ints) -> Ints or error;
        "with" = meta::with(list: Ints, index: Int, value: Int) -> Ints or error;
        "insert" = meta::insert(list: Ints, index: Int, value: Int) -> Ints or error;
        "contains" = meta::contains(list: Ints, value: Int) -> Bool;
        "position" = meta::position(list: Ints, value: Int) -> Int or error;
        "starts_with" = meta::starts_with(list: Ints, start: Ints) -> Bool;
        "ends_with" = meta::ends_with(list: Ints, end: Ints) -> Bool;
        "sorted" = meta::sorted(list: Ints) -> Ints;
        "is_unique" = meta::is_unique(list: Ints) -> Bool;
        "broadcast" = meta::broadcast(a: Ints, b: Ints) -> Ints or error;
        "can_broadcast" = meta::can_broadcast(a: Ints, b: Ints) -> Bool;

        "is_float" = dtype.is_float(dtype: DType) -> Bool;
        "is_int" = dtype.is_int(dtype: DType) -> Bool;
        "is_bool" = dtype.is_bool(dtype: DType) -> Bool;
        "is_unsigned" = dtype.is_unsigned(dtype: DType) -> Bool;
        "same_values" = a.same_values(a: DType, b: DType) -> Bool;
        "bits" = meta::bits(dtype: DType) -> Int;
        "promote" = meta::promote(a: DType, b: DType) -> DType;
        "signed" = meta::signed(dtype: DType) -> DType;
        "unsigned" = meta::unsigned(dtype: DType) -> DType;
        "lowest" = meta::lowest(dtype: DType) -> Number;
        "highest" = meta::highest(dtype: DType) -> Number;

        "split" = meta::split(text: Text, separator: Text) -> Texts;
        "shape" = meta::elements_shape(value: Elements) -> Ints;
        "dtype" = meta::elements_dtype(value: Elements) -> DType;
        "splat" = meta::splat(value: Elements) -> [Number];
        "entries" = meta::entries(value: Elements) -> Ints or error;
        "cast" = meta::cast_elements(value: Elements, dtype: DType) -> Elements or error;
        "saturate" = meta::saturate(value: Elements, dtype: DType) -> Elements or error;
        "scales" = meta::scales(quantization: Quantization) -> Numbers;
        "zero_points" = meta::zero_points(quantization: Quantization) -> Numbers;
        "quantized_axis" = meta::quantized_axis(quantization: Quantization) -> [Int];
        "storage_range" = meta::storage_range(quantization: Quantization) -> Ints;
    }
}

macro_rules! structural {
    ($($variant:ident $noun:literal: $name:ident $parameters:tt;)+) => {
        builtins! { $((stringify!($name)) = g.$name $parameters -> Tensor;)+ }
    };
}

/// The functions that `Graph` writes with primitives.
fn derived() -> Vec<Builtin> {
    builtins! {
        "clamp" = g.clamp(x: Operand, low: Operand, high: Operand) -> Tensor;
        "tensor" = g.tensor(numbers: Numbers, dtype: DType) -> Tensor;
        "require" = g.require(x: Operand, condition: Operand, message: Text) -> Tensor;
    }
}

static BUILTINS: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
    let unary = elementwise!((x: Operand): "abs" abs, "sign" sign, "floor" floor, "ceil" ceil,
        "not" not, "exp" exp, "expm1" expm1, "log" log, "log1p" log1p, "sqrt" sqrt, "rsqrt" rsqrt,
        "cbrt" cbrt, "sin" sin, "cos" cos, "tan" tan, "asin" asin, "acos" acos, "atan" atan,
        "asinh" asinh, "tanh" tanh, "erf" erf, "erfc" erfc, "trunc" trunc, "round" round,
        "exp2" exp2, "log2" log2, "log10" log10, "sinh" sinh, "cosh" cosh, "acosh" acosh,
        "atanh" atanh, "sigmoid" sigmoid, "is_nan" is_nan, "is_inf" is_inf, "is_finite" is_finite);
    let binary = elementwise!((a: Operand, b: Operand): "pow" pow, "atan2" atan2, "min" min,
        "max" max, "eq" eq, "ne" ne, "lt" lt, "le" le, "gt" gt, "ge" ge, "and" and, "or" or,
        "xor" xor);
    [compile_time(), unary, binary, sim::structural_primitives!(structural), derived()]
        .into_iter()
        .flatten()
        .collect()
});

impl Builtin {
    pub fn named(name: &str) -> impl Iterator<Item = &'static Self> {
        BUILTINS.iter().filter(move |builtin| builtin.name == name)
    }

    pub fn all() -> &'static [Self] {
        &BUILTINS
    }

    pub fn structural(&self) -> Option<Structural> {
        Structural::named(self.name).filter(|_| self.returns == Ty::Tensor)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILTINS.iter().map(|builtin| builtin.name).filter(|name| !name.starts_with('@'))
    }

    pub fn signature(&self) -> String {
        let parameters = self.parameters.iter().map(|it| format!("{}: {}", it.name, it.ty));
        format!("{}({})", self.name.trim_start_matches('@'), ir::join(parameters, ", "))
    }
}
