//! What the formulas of a dialect have beyond those of tensors: the IR itself.

use super::{Binding, Ty};
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum IrTy {
    Type,
    Attribute,
    Value,
    Region,
    /// Perhaps known to be of one kind: an op, `quantum.rx`, or an interface, `quantum.Rotation`.
    Op(Option<String>),
}

/// Each lists its arguments, which are worked out from left to right.
#[derive(Clone, Debug)]
pub enum Intrinsic {
    /// What the routine is about: an op, or the type or attribute that is verified or converted.
    This,
    /// `[op]`, whose type tells its kind, and then any arguments of a method.
    Member(Member, String),
    /// `[optional op]`: the op, if it is of this kind.
    Cast(String),
    Query(Query),
    /// A type or an attribute, as MLIR text.
    Literal(String),
    /// `[parameters..]`: a dialect's type or attribute, named like `!demo.array` or `#demo.pair`.
    Make(String),
    /// `[type or attribute]`
    Is(String),
    /// `[type or attribute]`: one of its parameters. It is an error if it is of another kind.
    Parameter(String, usize),
    /// An argument of the method, with its position.
    Argument(String, usize),
    /// An option of the pass.
    Option(String),
    /// `[operands.., attributes.., regions.., result types..]`, the last only if the op infers none.
    /// The op is made, and then its regions are filled in order. It gives the op's results.
    Build(String),
    /// `[argument types, body]`, only as an argument of `Build`. The body sees a list of arguments.
    NewRegion(Binding),
    /// `[op, operands, attributes..]`: another such op, with these operands and with new values
    /// for the named attributes. It gives a list of results.
    Copy(Vec<String>),
    /// `[region, arguments]`: moves the region's ops here, but for the last, whose operands it gives.
    Inline,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Member {
    Operand,
    Attr,
    Result,
    Region,
    Method,
}

macro_rules! queries {
    ($($case:ident $name:literal $method:ident ($($parameter:expr),*) -> $returns:expr;)+) => {
        /// A function that reads the IR, or makes a builtin type or attribute.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Query { $($case),+ }

        impl Query {
            pub const ALL: &[Self] = &[$(Self::$case),+];

            /// As formulas call it. Several may share a name.
            pub fn name(self) -> &'static str {
                match self { $(Self::$case => $name),+ }
            }

            /// The method of `dialect::Ir` that answers it.
            pub fn method(self) -> &'static str {
                match self { $(Self::$case => stringify!($method)),+ }
            }

            pub fn signature(self) -> (Vec<Ty>, Ty) {
                match self { $(Self::$case => (vec![$($parameter),*], $returns)),+ }
            }
        }
    };
}

queries! {
    Name "name" name(Ty::OP) -> Ty::Text;
    Parent "parent" parent(Ty::OP) -> Ty::OP.optional();
    Previous "previous" previous(Ty::OP) -> Ty::OP.optional();
    Next "next" next(Ty::OP) -> Ty::OP.optional();
    Lookup "lookup" lookup(Ty::OP, Ty::Text) -> Ty::OP.optional();
    Operands "operands" operands(Ty::OP) -> Ty::VALUE.list();
    Results "results" results(Ty::OP) -> Ty::VALUE.list();
    Arguments "arguments" arguments(Ty::REGION) -> Ty::VALUE.list();
    Ops "ops" ops(Ty::REGION) -> Ty::OP.list();
    Terminator "terminator" last_op(Ty::REGION) -> Ty::OP.optional();
    Producer "producer" producer(Ty::VALUE) -> Ty::OP.optional();
    User "user" only_user(Ty::VALUE) -> Ty::OP.optional();
    Uses "uses" use_count(Ty::VALUE) -> Ty::Int;
    Splat "splat" splat(Ty::VALUE) -> Ty::Number.optional();
    TypeOf "type" type_of(Ty::VALUE) -> Ty::TYPE;
    TypesOf "types" types_of(Ty::VALUE.list()) -> Ty::TYPE.list();
    AttrType "type" attribute_type(Ty::ATTRIBUTE) -> Ty::TYPE;
    IsInt "is_int" is_int(Ty::TYPE) -> Ty::Bool;
    IsFloat "is_float" is_float(Ty::TYPE) -> Ty::Bool;
    IsMemRef "is_memref" is_memref(Ty::TYPE) -> Ty::Bool;
    IsTensor "is_tensor" is_tensor(Ty::TYPE) -> Ty::Bool;
    Bits "bits" bits(Ty::TYPE) -> Ty::Int;
    Shape "shape" shape(Ty::TYPE) -> Ty::ints();
    Element "element" element(Ty::TYPE) -> Ty::TYPE;
    WithElement "with_element" with_element(Ty::TYPE, Ty::TYPE) -> Ty::TYPE;
    Inputs "inputs" inputs(Ty::TYPE) -> Ty::TYPE.list();
    Outputs "outputs" outputs(Ty::TYPE) -> Ty::TYPE.list();
    TensorType "tensor_type" tensor_type(Ty::ints(), Ty::TYPE) -> Ty::TYPE;
    MemRefType "memref_type" memref_type(Ty::ints(), Ty::TYPE) -> Ty::TYPE;
    FunctionType "function_type" function_type(Ty::TYPE.list(), Ty::TYPE.list()) -> Ty::TYPE;
    IntAttr "attr" int_attribute(Ty::Int, Ty::TYPE) -> Ty::ATTRIBUTE;
    FloatAttr "attr" float_attribute(Ty::Float, Ty::TYPE) -> Ty::ATTRIBUTE;
    IntOf "int" int_of(Ty::ATTRIBUTE) -> Ty::Int;
    FloatOf "float" float_of(Ty::ATTRIBUTE) -> Ty::Float;
    ConvertedValue "converted" converted(Ty::VALUE) -> Ty::VALUE;
    ConvertedType "converted" converted_type(Ty::TYPE) -> Ty::TYPE;
}

impl Ty {
    pub const TYPE: Self = Self::Ir(IrTy::Type);
    pub const ATTRIBUTE: Self = Self::Ir(IrTy::Attribute);
    pub const VALUE: Self = Self::Ir(IrTy::Value);
    pub const REGION: Self = Self::Ir(IrTy::Region);
    pub const OP: Self = Self::Ir(IrTy::Op(None));
    pub const UNIT: Self = Self::Tuple(Vec::new());

    pub fn op(kind: &str) -> Self {
        Self::Ir(IrTy::Op(Some(kind.to_owned())))
    }

    /// The op or the interface that a value of this type is known to be.
    pub fn op_kind(&self) -> Option<&str> {
        if let Self::Ir(IrTy::Op(kind)) = self { kind.as_deref() } else { None }
    }
}

impl fmt::Display for IrTy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Type => "type",
            Self::Attribute => "attribute",
            Self::Value => "value",
            Self::Region => "region",
            Self::Op(kind) => kind.as_deref().unwrap_or("op"),
        })
    }
}
