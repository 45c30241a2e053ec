//! A value that the compiler reads from the op, to serialise it or to hand it to OpModel.

use super::super::configs::Config;
use super::super::names::{attr_getter, getter};
use super::super::structs::Struct;
use super::variable;
use anyhow::{Result, bail, ensure};
use dialect::AttrKind;
use emit::cpp::Term;
use formula::{Expr, Kind, Ty};
use ir::DType;
use model::{Attr, CppType, Field, Signature};

/// Its type, which is the library's as far as a flatbuffer has one.
pub enum Held {
    Bool,
    Int(DType),
    Float,
    Double,
    /// A float or an integer.
    Number,
    Text,
    Ints(DType),
    Config(&'static Config),
    Struct(Box<Struct>),
}

pub struct Stored<'a> {
    pub name: String,
    pub held: Held,
    pub is_optional: bool,
    /// Whether a table of the tree's own holds it with another width or sign.
    pub is_of_other_integers: bool,
    pub value: Expr,
    /// If it is nothing but this attribute.
    attr: Option<&'a Attr>,
}

/// As C++ spells it. Without the `_t`, as a schema does.
pub fn int_type(dtype: DType) -> String {
    format!("{}int{}_t", if dtype.is_unsigned() { "u" } else { "" }, dtype.bits())
}

fn integers(ty: &CppType) -> Option<DType> {
    match ty {
        CppType::Int { dtype, .. } => Some(*dtype),
        CppType::List { element, .. } => integers(element),
        _ => None,
    }
}

impl<'a> Stored<'a> {
    pub fn new(signature: &'a Signature, name: &str, value: &Expr, ty: &CppType) -> Result<Self> {
        let held = match (value.ty.present(), ty, integers(ty)) {
            (_, CppType::Double, _) => Held::Double,
            (Ty::Float, ..) | (_, CppType::Float, _) => Held::Float,
            (Ty::Bool, ..) => Held::Bool,
            (Ty::Int, _, dtype) => Held::Int(dtype.unwrap_or(DType::I32)),
            (Ty::Number, ..) => Held::Number,
            (Ty::Text | Ty::Enum(_), ..) => Held::Text,
            (Ty::List(_), _, Some(dtype)) => Held::Ints(dtype),
            (other, ..) => bail!("a value of type {other} has no field in tt-mlir's flatbuffers"),
        };
        let attr = match value.kind {
            Kind::Field(Field::Attr(index)) => Some(&signature.attrs[index]),
            _ => None,
        };
        let is_optional = matches!(value.ty, Ty::Optional(_));
        let is_number = matches!(held, Held::Number);
        ensure!(!is_optional || !is_number, "a float or integer cannot be optional here");
        ensure!(attr.is_some() || !is_number, "give it a `cpp` type: float, or an integer");
        let name = attr.map_or(name, |attr| &attr.name).to_owned();
        Ok(Self {
            name,
            held,
            is_optional,
            is_of_other_integers: false,
            value: value.clone(),
            attr,
        })
    }

    pub fn structure(held: Held, attr: &'a Attr, value: &Expr) -> Self {
        let is_optional = matches!(held, Held::Config(_));
        Self {
            name: attr.name.clone(),
            held,
            is_optional,
            is_of_other_integers: false,
            value: value.clone(),
            attr: Some(attr),
        }
    }

    pub fn is_attribute(&self) -> bool {
        self.attr.is_some()
    }

    pub fn variable(&self) -> String {
        variable(&self.name)
    }

    /// Of a struct.
    pub fn library_class(&self) -> String {
        super::from_root(self.attr.and_then(|it| it.ty.structure()).map_or("", |it| it.cpp))
    }

    pub fn optional(&self, ty: String) -> String {
        if self.is_optional { format!("std::optional<{ty}>") } else { ty }
    }

    /// OpModel's cache hashes its arguments, and a `float` has no hash.
    pub fn cpp_type(&self, is_hashed: bool) -> String {
        match self.held {
            Held::Struct(ref it) => it.class(),
            Held::Float | Held::Double if is_hashed => "llvm::APFloat".into(),
            Held::Bool => "bool".into(),
            Held::Int(dtype) => int_type(dtype),
            Held::Float => "float".into(),
            Held::Double => "double".into(),
            Held::Number => "mlir::Attribute".into(),
            Held::Text => "llvm::StringRef".into(),
            Held::Config(it) => format!("{}Attr", it.name),
            Held::Ints(dtype) => format!("std::vector<{}>", int_type(dtype)),
        }
    }

    /// A scalar from what the attribute's accessor gives.
    fn scalar(&self, form: &AttrKind, got: &str, is_hashed: bool) -> String {
        let plain = match (form, &self.held) {
            (AttrKind::Float(DType::F32), Held::Float)
            | (AttrKind::Float(DType::F64), Held::Double)
                if is_hashed =>
            {
                return got.into();
            }
            (AttrKind::Float(DType::F32), Held::Float) => format!("{got}.convertToFloat()"),
            (AttrKind::Float(_), _) => format!("{got}.convertToDouble()"),
            (AttrKind::Number, Held::Float | Held::Double) => format!(
                "mlir::isa<FloatAttr>({got}) ? mlir::cast<FloatAttr>({got}).getValueAsDouble() \
                 : mlir::cast<IntegerAttr>({got}).getInt()"
            ),
            (AttrKind::Case(_), _) => format!("stringifyEnum({got})"),
            (AttrKind::Int(from), &Held::Int(to)) if to.bits() <= from.bits() => got.into(),
            // The accessor of a signless integer gives an unsigned one.
            (AttrKind::Int(from), _) if from.is_signless() => {
                format!("static_cast<{}>({got})", int_type(*from))
            }
            _ => got.into(),
        };
        self.hashable(plain, is_hashed)
    }

    pub fn hashable(&self, value: String, is_hashed: bool) -> String {
        match self.held {
            Held::Float | Held::Double if is_hashed => {
                format!("llvm::APFloat(static_cast<{}>({value}))", self.cpp_type(false))
            }
            _ => value,
        }
    }

    /// Statements that fill the empty vector `list`.
    fn entries(form: &AttrKind, got: &str, list: &Term) -> String {
        let push = list.member("push_back");
        match form {
            AttrKind::Array(_) => format!(
                "for (const llvm::APInt &entry : {got}.getAsValueRange<IntegerAttr>()) {{\n\
                 {push}(entry.getSExtValue());\n}}"
            ),
            AttrKind::Record(_, fields) => {
                ir::join(fields.iter().map(|it| format!("{push}({got}.{}());", getter(it))), "\n")
            }
            AttrKind::Shape(_) => format!("llvm::append_range({list}, {got}.getShape());"),
            _ => format!("llvm::append_range({list}, {got});"),
        }
    }

    /// The accessor of an attribute that is this very list already.
    pub fn as_array_ref(&self) -> Option<String> {
        let attr = self.attr.filter(|_| !self.is_optional)?;
        let is_same = matches!((&attr.ty.form, &self.held),
            (AttrKind::DenseArray(from), &Held::Ints(to)) if int_type(*from) == int_type(to));
        is_same.then(|| format!("{}()", getter(&attr.name)))
    }

    /// Statements that define its variable, if it is an attribute.
    pub fn read(&self, op: &str, is_hashed: bool) -> Option<String> {
        let attr = self.attr?;
        let (name, form) = (self.variable(), &attr.ty.form);
        let declared = format!("{} {name}", self.optional(self.cpp_type(is_hashed)));
        let accessor = format!("{op}{}()", getter(&attr.name));
        let got = if self.is_optional { format!("{accessor}.value()") } else { accessor.clone() };
        let list = Term::from(&name);
        let guarded = |body: String| format!("{declared};\nif ({accessor}) {{\n{body}\n}}");
        Some(match (&self.held, self.is_optional) {
            (Held::Struct(_), _) => format!("{declared} = {op}{}();", attr_getter(&attr.name)),
            _ if self.as_array_ref().is_some() => format!("{declared} = {got}.vec();"),
            (Held::Ints(_), false) => format!("{declared};\n{}", Self::entries(form, &got, &list)),
            (Held::Ints(_), true) => {
                let entries = Self::entries(form, &got, &list.prefixed('*'));
                guarded(format!("{name}.emplace();\n{entries}"))
            }
            (_, false) => format!("{declared} = {};", self.scalar(form, &got, is_hashed)),
            (_, true) => match self.scalar(form, &got, is_hashed) {
                same if same == got => format!("{declared} = {accessor};"),
                converted => guarded(format!("{name} = {converted};")),
            },
        })
    }
}
