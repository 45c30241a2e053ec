//! An op's definition as an ODS record.

use super::{inert, listed, quoted, record};
use crate::dialect::default_of;
use anyhow::Result;
use dialect::{AttrDef, AttrKind, Effect, OpDef, Plain, Port};
use emit::cpp::Code;
use ir::{Arity, DType, join};

/// How a project says what MLIR has no words for.
pub trait Vocabulary {
    /// The constraint of one of the port's values, and the port's name.
    fn port(&self, op: &OpDef, port: &Port) -> (String, String);
    fn attr(&self, op: &OpDef, attr: &AttrDef) -> Result<String>;
    /// The C++ of a case of the enum that `kind` holds.
    fn enumerator(&self, kind: &AttrKind, case: &str) -> Option<String>;
    /// `record` with the attribute's default, for a kind that has no builder of constants.
    fn defaulted(&self, attr: &AttrDef, record: &str) -> Result<String>;
}

pub enum Style {
    Mlir,
    /// An argument on each line, and a blank line between fields.
    TtMlir,
}

/// The parts of a record that follow from the definition. An empty list is not written.
pub struct OpRecord {
    mnemonic: String,
    pub traits: Vec<String>,
    pub arguments: Vec<String>,
    pub results: Vec<String>,
}

impl OpRecord {
    pub fn of(op: &OpDef, words: &impl Vocabulary) -> Result<Self> {
        let port = |port: &Port, wrapper: &str| {
            let (mut record, name) = words.port(op, port);
            if port.arity != Arity::One {
                record = format!("{:?}<{record}>", port.arity);
            }
            if !port.effects.is_empty() {
                let what = if op.is_tensor_op { format!("{name} tensor") } else { String::new() };
                record = format!("{wrapper}<{record}, \"{what}\", {}>", effects(&port.effects));
            }
            format!("{record}:${name}")
        };
        let operands = op.operands.iter().map(|it| Ok(port(it, "Arg")));
        let attrs = op.attrs.iter().map(|it| Ok(format!("{}:${}", attr(op, it, words)?, it.name)));
        let traits = [
            (!op.effects.is_empty()).then(|| format!("MemoryEffects<{}>", effects(&op.effects))),
            Port::need_segments(&op.operands).then(|| "AttrSizedOperandSegments".into()),
            Port::need_segments(&op.results).then(|| "AttrSizedResultSegments".into()),
        ];
        Ok(Self {
            mnemonic: quoted(op.mnemonic()),
            traits: traits.into_iter().flatten().collect(),
            arguments: operands.chain(attrs).collect::<Result<_>>()?,
            results: op.results.iter().map(|it| port(it, "Res")).collect(),
        })
    }

    /// `head` is `NAME : BASE`. The lists come after `summary`, and before `fields`.
    pub fn text(self, style: Style, head: &str, summary: String, fields: Vec<String>) -> String {
        let lists = [("arguments = (ins", self.arguments), ("results = (outs", self.results)];
        let lists = lists.into_iter().filter(|(_, items)| !items.is_empty()).map(|(key, items)| {
            let start = format!("  let {key} ");
            match style {
                Style::Mlir => listed(&start, items, ");"),
                Style::TtMlir => {
                    format!("{start}{});", items.join(&format!(",\n{:1$}", "", start.len())))
                }
            }
        });
        let start = format!("def {head}<{}", self.mnemonic);
        let head = match style {
            _ if self.traits.is_empty() => start + ">",
            Style::Mlir => listed(&(start + ", ["), self.traits, "]>"),
            Style::TtMlir => format!("{start}, [{}]>", self.traits.join(", ")),
        };
        let gap = if matches!(style, Style::Mlir) { "\n" } else { "\n\n" };
        record(&head, [join([summary].into_iter().chain(lists).chain(fields), gap)])
    }
}

fn effects(effects: &[Effect]) -> String {
    let record = |effect: &Effect| match effect {
        Effect::Allocate => "MemAlloc".into(),
        _ => format!("Mem{effect:?}"),
    };
    format!("[{}]", join(effects.iter().map(record), ", "))
}

fn attr(op: &OpDef, attr: &AttrDef, words: &impl Vocabulary) -> Result<String> {
    let record = words.attr(op, attr)?;
    Ok(match default_of(attr).and_then(|it| constant(words, &attr.kind, &it)) {
        _ if attr.kind == AttrKind::Unit => record,
        Some(value) => format!("DefaultValuedAttr<{record}, {}>", quoted(&value)),
        None if attr.default.is_some() => words.defaulted(attr, &record)?,
        None if attr.optional => format!("OptionalAttr<{record}>"),
        None => record,
    })
}

pub fn scalar_record(dtype: DType) -> String {
    dtype.name().to_uppercase()
}

/// The closest record that MLIR has.
pub fn builtin_attr(kind: &AttrKind) -> String {
    match *kind {
        AttrKind::Float(dtype) if dtype.bits() < 32 => {
            format!("FloatAttrBase<{}, \"{dtype} attribute\">", scalar_record(dtype))
        }
        AttrKind::Int(dtype) | AttrKind::Float(dtype) => format!("{}Attr", scalar_record(dtype)),
        AttrKind::Array(dtype) => format!("{}ArrayAttr", scalar_record(dtype)),
        AttrKind::OneOrMany(dtype) => {
            format!("AnyAttrOf<[{}Attr, DenseI32ArrayAttr]>", scalar_record(dtype))
        }
        AttrKind::Number => "AnyAttrOf<[F32Attr, I32Attr]>".into(),
        AttrKind::String => "StrAttr".into(),
        AttrKind::DenseArray(dtype) => format!("DenseI{}ArrayAttr", dtype.bits()),
        AttrKind::Bool | AttrKind::Unit | AttrKind::Elements => format!("{kind:?}Attr"),
        AttrKind::Symbol => "FlatSymbolRefAttr".into(),
        AttrKind::Type(_) => "TypeAttr".into(),
        AttrKind::Strings => "StrArrayAttr".into(),
        AttrKind::Builtin(class) => format!("{class:?}Attr"),
        AttrKind::OddInt(_)
        | AttrKind::Bits(_)
        | AttrKind::Enum(_)
        | AttrKind::Case(_)
        | AttrKind::Shape(_)
        | AttrKind::Record(..)
        | AttrKind::Struct(_)
        | AttrKind::Other(_) => "AnyAttr".into(),
    }
}

/// As the builders of ODS take it. A choice of attributes has no builder.
pub fn constant(words: &impl Vocabulary, kind: &AttrKind, value: &Plain) -> Option<String> {
    match (kind, value) {
        (AttrKind::Enum(_) | AttrKind::Case(_), Plain::Text(case)) => words.enumerator(kind, case),
        (AttrKind::Bits(def), Plain::Int(bits)) => match def.case_of(*bits) {
            Some(case) => words.enumerator(kind, case),
            None => Some(format!(
                "{}({bits})",
                words.enumerator(kind, &def.cases[0])?.rsplit_once("::")?.0
            )),
        },
        (
            AttrKind::Number | AttrKind::OneOrMany(_) | AttrKind::Shape(_) | AttrKind::Record(..),
            _,
        ) => None,
        _ => literal(kind, value),
    }
}

/// The value in C++.
pub fn literal(kind: &AttrKind, value: &Plain) -> Option<String> {
    let is_single = matches!(kind, AttrKind::Float(DType::F32) | AttrKind::Number);
    Some(match value {
        Plain::Bool(value) => value.to_string(),
        Plain::Int(value) if *value > i64::MAX.into() => format!("{value}u"),
        Plain::Int(value) => Code::int(*value).to_string(),
        Plain::Float(value) if is_single && value.is_finite() => format!("{:?}f", *value as f32),
        Plain::Float(value) => Code::float(*value).to_string(),
        Plain::Text(text) => inert(text),
        Plain::Ints(values) => {
            format!("{{{}}}", join(values.iter().map(|it| Code::int(*it)), ", "))
        }
        Plain::Absent | Plain::Texts(_) | Plain::Type(_) | Plain::Attribute(_) => return None,
    })
}
