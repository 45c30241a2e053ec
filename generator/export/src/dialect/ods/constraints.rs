//! Constraints and kinds of attribute, as ODS records and as C++ tests.

use super::Project;
use super::names::Sort;
use crate::tablegen::op::{builtin_attr, constant, scalar_record};
use crate::tablegen::{harmless, inert, quoted};
use dialect::{AttrKind, Constraint, Container, EnumDef, Plain};
use emit::cpp::{Code, getter};
use heck::ToUpperCamelCase;
use ir::{DType, join};

pub fn float_class(dtype: DType) -> String {
    match dtype {
        DType::Bf16 => "BFloat16Type".into(),
        _ => format!("Float{}Type", dtype.bits()),
    }
}

/// The class that holds such an attribute, unless that is a dialect's.
pub fn storage(kind: &AttrKind) -> String {
    match kind {
        AttrKind::Bool => "BoolAttr",
        AttrKind::Unit => "UnitAttr",
        AttrKind::Int(_) | AttrKind::OddInt(_) | AttrKind::Enum(_) | AttrKind::Bits(_) => {
            "IntegerAttr"
        }
        AttrKind::Float(_) => "FloatAttr",
        AttrKind::String => "StringAttr",
        AttrKind::Symbol => "FlatSymbolRefAttr",
        AttrKind::Array(_) | AttrKind::Strings => "ArrayAttr",
        AttrKind::Builtin(_) => return builtin_attr(kind),
        AttrKind::DenseArray(dtype) => return format!("DenseI{}ArrayAttr", dtype.bits()),
        AttrKind::Type(_) => "TypeAttr",
        AttrKind::Elements => "ElementsAttr",
        AttrKind::Other(_)
        | AttrKind::Number
        | AttrKind::OneOrMany(_)
        | AttrKind::Shape(_)
        | AttrKind::Record(..)
        | AttrKind::Case(_)
        | AttrKind::Struct(_) => "Attribute",
    }
    .into()
}

impl Project<'_> {
    /// The type or attribute of the project that is all that the constraint asks for.
    pub fn sole_symbol<'c>(&self, constraint: &'c Constraint) -> Option<&'c str> {
        let name = match constraint {
            Constraint::Exact(name) => name,
            Constraint::Symbol(name, params) if params.iter().all(|it| *it == Constraint::Any) => {
                name
            }
            _ => return None,
        };
        self.names.find(Sort::Symbol, name).map(|_| name.as_str())
    }

    pub fn type_record(&self, constraint: &Constraint) -> String {
        let summary = harmless(&constraint.to_string());
        match constraint {
            _ if let Some(name) = self.sole_symbol(constraint) => {
                self.names.record(Sort::Symbol, name)
            }
            Constraint::Any => "AnyType".into(),
            Constraint::Int => "AnyInteger".into(),
            Constraint::Float => "AnyFloat".into(),
            Constraint::Signless => "AnySignlessInteger".into(),
            Constraint::Container(container, element) => {
                match (container, self.type_record(element)) {
                    (Container::Tensor, any) if any == "AnyType" => "AnyRankedTensor".into(),
                    (Container::MemRef | Container::Complex, any) if any == "AnyType" => {
                        format!("Any{container:?}")
                    }
                    (Container::Tensor, element) => format!("RankedTensorOf<[{element}]>"),
                    (Container::Vector, element) => format!("VectorOfAnyRankOf<[{element}]>"),
                    (Container::Complex, element) => format!("Complex<{element}>"),
                    (_, element) => format!("{container:?}Of<[{element}]>"),
                }
            }
            Constraint::Function => "FunctionType".into(),
            Constraint::Exact(text) if text == "index" => "Index".into(),
            Constraint::Exact(text) if let Some(dtype) = DType::from_name(text) => {
                scalar_record(dtype)
            }
            Constraint::Exact(text) => format!("SpelledType<{}, {summary}>", quoted(&inert(text))),
            Constraint::OneOf(choices) => {
                format!(
                    "AnyTypeOf<[{}]>",
                    join(choices.iter().map(|it| self.type_record(it)), ", ")
                )
            }
            Constraint::Symbol(..) => {
                format!(
                    "Type<CPred<{}>, {summary}>",
                    quoted(&self.test(constraint, "$_self", true))
                )
            }
        }
    }

    /// C++ that tells whether a type or an attribute meets the constraint.
    pub fn test(&self, constraint: &Constraint, subject: &str, is_type: bool) -> String {
        let is = |class: &str| format!("::llvm::isa<{class}>({subject})");
        let path = |name: &str| self.names.path(Sort::Symbol, name, "");
        match constraint {
            Constraint::Any => "true".into(),
            Constraint::Int => is("::mlir::IntegerType"),
            Constraint::Float => is("::mlir::FloatType"),
            Constraint::Signless => format!("{subject}.isSignlessInteger()"),
            Constraint::Function => is("::mlir::FunctionType"),
            Constraint::Container(container, element) => {
                let class = format!("::mlir::{}", container.class());
                if **element == Constraint::Any {
                    return is(&class);
                }
                let inner = format!("::llvm::cast<{class}>({subject}).getElementType()");
                format!("({} && {})", is(&class), self.test(element, &inner, true))
            }
            Constraint::Exact(text) if let Some(class) = path(text) => is(&class),
            Constraint::Exact(text) if text == "index" => format!("{subject}.isIndex()"),
            Constraint::Exact(text) if is_type && let Some(dtype) = DType::from_name(text) => {
                match (
                    dtype.is_float(),
                    dtype.is_unsigned() && !dtype.is_signless(),
                    dtype.is_signless(),
                ) {
                    (true, ..) => format!("{subject}.is{}()", scalar_record(dtype)),
                    (_, true, _) => format!("{subject}.isUnsignedInteger({})", dtype.bits()),
                    (_, _, true) => format!("{subject}.isSignlessInteger({})", dtype.bits()),
                    _ => format!("{subject}.isSignedInteger({})", dtype.bits()),
                }
            }
            Constraint::Exact(text) | Constraint::Symbol(text, _) if path(text).is_none() => {
                let what = if is_type { "Type" } else { "Attribute" };
                format!(
                    "({subject} == ::mlir::parse{what}({}, {subject}.getContext()))",
                    inert(text)
                )
            }
            Constraint::Exact(name) | Constraint::Symbol(name, _) => {
                let class = path(name).unwrap_or_default();
                let wanted = if let Constraint::Symbol(_, it) = constraint { &it[..] } else { &[] };
                let params = self.bundle.all.symbols[name].def.params.iter().zip(wanted);
                let params =
                    params.filter(|(_, it)| **it != Constraint::Any).map(|(param, wanted)| {
                        let get = getter(self.names.member(name, &param.name));
                        self.test_param(
                            &param.kind,
                            wanted,
                            &format!("::llvm::cast<{class}>({subject}).{get}()"),
                        )
                    });
                match join(params, " && ") {
                    params if params.is_empty() => is(&class),
                    params => format!("({} && {params})", is(&class)),
                }
            }
            Constraint::OneOf(choices) => {
                format!(
                    "({})",
                    join(choices.iter().map(|it| self.test(it, subject, is_type)), " || ")
                )
            }
        }
    }

    fn test_param(&self, kind: &AttrKind, wanted: &Constraint, subject: &str) -> String {
        match wanted {
            _ if kind.constraint().is_some() => {
                self.test(wanted, subject, matches!(kind, AttrKind::Type(_)))
            }
            Constraint::OneOf(choices) => {
                format!(
                    "({})",
                    join(choices.iter().map(|it| self.test_param(kind, it, subject)), " || ")
                )
            }
            Constraint::Exact(text)
                if let Some(value) =
                    ir::parse_attribute(text).ok().and_then(|it| kind.decode(Some(&it)))
                    && !matches!(value, Plain::Float(_) | Plain::Ints(_)) =>
            {
                format!("{subject} == {}", constant(self, kind, &value).unwrap_or_default())
            }
            _ => self.test(wanted, subject, false),
        }
    }

    pub fn case(&self, def: &EnumDef, case: &str) -> String {
        let class = self.names.path(Sort::Enum, &def.name, "").unwrap_or_default();
        format!("{class}::{}", case.to_upper_camel_case())
    }

    pub fn kind_record(&self, kind: &AttrKind) -> String {
        match kind {
            AttrKind::Enum(def) | AttrKind::Bits(def) => self.names.record(Sort::Enum, &def.name),
            AttrKind::OddInt(ty) if ty == "index" => "IntegerAttrOf<Index>".into(),
            AttrKind::OddInt(ty) => {
                format!("IntegerAttrOf<{}>>", ty.to_uppercase().replace('I', "I<"))
            }
            AttrKind::Case(it) => {
                let (prefix, name) = (self.names.prefix(self.bundle.name()), &it.name);
                let (dialect, mnemonic) = it.mnemonic.split_once('.').unwrap_or_default();
                format!("OpaqueEnumAttr<{prefix}_{name}, \"{dialect}\", \"{mnemonic}\">")
            }
            AttrKind::Type(it) if *it != Constraint::Any => {
                format!("TypeAttrOf<{}>", self.type_record(it))
            }
            AttrKind::Other(it) if let Some(name) = self.sole_symbol(it) => {
                self.names.record(Sort::Symbol, name)
            }
            AttrKind::Other(it) if *it != Constraint::Any => {
                let (test, summary) =
                    (quoted(&self.test(it, "$_self", false)), harmless(&it.to_string()));
                format!("ConfinedAttr<AnyAttr, [AttrConstraint<CPred<{test}>, {summary}>]>")
            }
            _ => builtin_attr(kind),
        }
    }

    /// The class of an attribute of an op, as the accessors of ODS give it.
    pub fn attr_class(&self, kind: &AttrKind, from: &str) -> String {
        let own = match kind {
            AttrKind::Enum(def) | AttrKind::Bits(def) => {
                self.names.path(Sort::Enum, &def.name, from).map(|it| it + "Attr")
            }
            AttrKind::Other(it) => {
                self.sole_symbol(it).and_then(|it| self.names.path(Sort::Symbol, it, from))
            }
            _ => None,
        };
        own.unwrap_or(storage(kind))
    }

    /// The C++ type of a parameter of a type or an attribute.
    pub fn param_type(&self, kind: &AttrKind) -> String {
        match kind {
            AttrKind::Enum(def) | AttrKind::Bits(def) => {
                self.names.path(Sort::Enum, &def.name, "").unwrap_or_default()
            }
            AttrKind::Int(_) => "int64_t".into(),
            AttrKind::Bool => "bool".into(),
            AttrKind::String => "::llvm::StringRef".into(),
            AttrKind::Type(_) => "::mlir::Type".into(),
            _ => format!("::mlir::{}", storage(kind)),
        }
    }

    pub fn param_record(&self, kind: &AttrKind) -> String {
        match kind {
            AttrKind::Enum(def) => {
                format!("CaseParameter<{}>", self.names.record(Sort::Enum, &def.name))
            }
            AttrKind::Bits(def) => {
                format!("EnumParameter<{}>", self.names.record(Sort::Enum, &def.name))
            }
            AttrKind::Float(dtype) => {
                format!("FloatParameter<\"::mlir::{}\">", float_class(*dtype))
            }
            AttrKind::Int(_) => "IntegerParameter".into(),
            AttrKind::String => "StringParameter".into(),
            _ => quoted(&self.param_type(kind)),
        }
    }

    /// What a parameter must meet beyond its C++ type.
    pub fn param_check(&self, kind: &AttrKind, subject: &str) -> Option<String> {
        match kind {
            AttrKind::Int(dtype) if dtype.bits() < 64 || dtype.is_unsigned() => {
                let (low, high) = dtype.int_range();
                Some(format!("({subject} >= {low} && {subject} <= {})", Code::int(high)))
            }
            _ => {
                let wanted = kind.constraint().filter(|it| **it != Constraint::Any)?;
                Some(self.test(wanted, subject, matches!(kind, AttrKind::Type(_))))
            }
        }
    }
}
