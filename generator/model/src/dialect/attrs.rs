//! Reads the attributes of ops and interfaces, parameters, options, and the types of methods.

use super::constraints::Site;
use crate::names::field_name;
use dialect::{AttrDef, AttrKind, Builtin, Constraint, Plain};
use formula::Ty;
use formula::enum_type;
use heck::{ToSnakeCase, ToUpperCamelCase};
use ir::{DType, Reader};
use std::collections::BTreeMap;
use text::{Diagnostic, Diagnostics, Node, Span, Table, Text};

/// What the generated types have for themselves.
const RESERVED: [&str; 4] = ["op", "build", "verify", "dyn_cast"];

/// A formula spells it `r#in`.
const KEYWORD: &str = "in";

pub fn is_member_name(name: &str) -> bool {
    name == KEYWORD || crate::is_field_name(name) && !RESERVED.contains(&name)
}

fn builtin_kinds() -> impl Iterator<Item = (&'static str, AttrKind)> {
    let numbers = DType::ALL.iter().filter(|it| !it.is_bool()).map(|&dtype| {
        (dtype.name(), if dtype.is_float() { AttrKind::Float(dtype) } else { AttrKind::Int(dtype) })
    });
    let others = [
        ("bool", AttrKind::Bool),
        ("unit", AttrKind::Unit),
        ("string", AttrKind::String),
        ("symbol", AttrKind::Symbol),
        ("type", AttrKind::Type(Constraint::Any)),
        ("any", AttrKind::Other(Constraint::Any)),
        ("i32s", AttrKind::Array(DType::I32)),
        ("i64s", AttrKind::Array(DType::I64)),
        ("dense_i32s", AttrKind::DenseArray(DType::I32)),
        ("dense_i64s", AttrKind::DenseArray(DType::I64)),
        ("strings", AttrKind::Strings),
        ("index", AttrKind::odd_int("index")),
    ];
    numbers.chain(others).chain(Builtin::ALL.map(|it| (it.name(), AttrKind::Builtin(it))))
}

/// The name of something that formulas see.
pub fn member_name(table: Table) -> Option<(String, Span)> {
    let text = table.required_text("name")?;
    if RESERVED.contains(&text.value.as_str()) {
        let message = format!("`{}` is not a name: the word is reserved", text.value);
        return table.diagnostics.fail(text.span, message);
    }
    let name = if text.value == KEYWORD {
        text.value.clone()
    } else {
        field_name(text, table.diagnostics)?
    };
    Some((name, text.span))
}

/// Reports each name that `owner` has twice, in any case.
pub fn check_distinct(
    owner: &str,
    names: impl IntoIterator<Item = (String, Span)>,
    diagnostics: &Diagnostics,
) {
    let mut seen = BTreeMap::new();
    for (name, span) in names {
        if let Some(first) = seen.insert(name.to_snake_case().replace('_', ""), span) {
            let clash = Diagnostic::new(span, format!("{owner} has two things named `{name}`"));
            diagnostics.report::<()>(clash.related(first, "the other"));
        }
    }
}

impl Site<'_> {
    fn enumeration(
        self,
        text: &Text,
        others: impl Iterator<Item = &'static str>,
    ) -> Option<AttrKind> {
        let known: Vec<_> =
            self.declared.enums.keys().cloned().chain(others.map(Into::into)).collect();
        let name = self.resolve(text, "type", known.iter())?;
        self.declared.enums.get(&name).cloned().map(AttrKind::enumeration)
    }

    fn kind(self, table: Table) -> Option<AttrKind> {
        let text = table.required_text("type")?;
        let is_own_enum =
            self.declared.enums.contains_key(&format!("{}.{}", self.dialect, text.value));
        let yields = |kind: &AttrKind| {
            matches!(kind, AttrKind::Strings | AttrKind::OddInt(_) | AttrKind::Builtin(_))
        };
        let is_odd_int = || matches!(ir::parse_type(&text.value), Ok(ty) if ty.int_bits().is_some_and(|it| it > 1 && it <= 128));
        let kind = match builtin_kinds()
            .find(|(name, kind)| *name == text.value && !(is_own_enum && yields(kind)))
        {
            Some((_, AttrKind::Type(any))) => {
                return Some(AttrKind::Type(table.get("of").map_or(any, |it| self.constraint(it))));
            }
            Some((_, kind)) => kind,
            None if text.value.starts_with('#') => {
                AttrKind::Other(self.constraint_in(text, '#').unwrap_or(Constraint::Any))
            }
            None if !is_own_enum && is_odd_int() => AttrKind::odd_int(text.value.trim()),
            None => self.enumeration(text, builtin_kinds().map(|(name, _)| name))?,
        };
        table.forbid(&["of"], "unless the type is `type`");
        Some(kind)
    }

    fn default(self, kind: &AttrKind, node: &Node) -> Option<ir::Attribute> {
        let diagnostics = self.diagnostics;
        let value: Plain = match kind {
            AttrKind::Unit => {
                return diagnostics.fail(node.span, "a unit attribute takes no default");
            }
            AttrKind::Bool => node.bool(diagnostics)?.into(),
            AttrKind::Bits(definition) => {
                let text = &node.text(diagnostics)?.value;
                definition
                    .parse(text)
                    .or_else(|| diagnostics.unknown(node.span, "case", text, &definition.cases))?
                    .into()
            }
            AttrKind::Strings => {
                let items = node
                    .array(diagnostics)?
                    .iter()
                    .map(|item| Some(item.text(diagnostics)?.value.clone()));
                Plain::Texts(items.collect::<Option<_>>()?)
            }
            AttrKind::Int(_) | AttrKind::OddInt(_) => node.int(diagnostics)?.into(),
            AttrKind::Float(_) => node.float(diagnostics)?.into(),
            AttrKind::String | AttrKind::Symbol => node.text(diagnostics)?.value.clone().into(),
            AttrKind::Array(_) | AttrKind::DenseArray(_) => {
                let items = node.array(diagnostics)?.iter().map(|item| item.int(diagnostics));
                Plain::Ints(items.collect::<Option<_>>()?)
            }
            AttrKind::Enum(definition) => {
                let (name, cases) = (&node.text(diagnostics)?.value, &definition.cases);
                let case =
                    cases.iter().find(|it| it.to_upper_camel_case() == name.to_upper_camel_case());
                case.or_else(|| diagnostics.unknown(node.span, "case", name, cases))?.clone().into()
            }
            _ => {
                let (text, symbols) = (&node.text(diagnostics)?.value, &self.declared.symbols);
                return match Reader::whole(text, symbols.syntax(), |it| it.attribute()) {
                    Ok(value) if kind.allows(&value, symbols) => Some(value),
                    Ok(_) => diagnostics.fail(node.span, format!("expected {kind}")),
                    Err(error) => diagnostics.fail(node.span, error.message),
                };
            }
        };
        kind.encode(value).unwrap_or_else(|error| diagnostics.fail(node.span, error.message))
    }

    pub fn attr(self, table: Table) -> Option<(AttrDef, Span)> {
        let (name, kind) = (member_name(table), self.kind(table));
        let ((name, span), kind) = (name?, kind?);
        // A default with a mistake still counts as one, so that no call is faulted for lacking it.
        let default = table
            .get("default")
            .map(|node| self.default(&kind, node).unwrap_or(ir::Attribute::Unit));
        let mut attr = AttrDef::new(&name, kind);
        attr.optional |= table.flag("optional") && default.is_none();
        Some((AttrDef { default, ..attr }, span))
    }

    pub fn method_type(self, text: &Text) -> Option<Ty> {
        let whole = text.value.trim();
        let listed = whole.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        let optional = whole.strip_suffix('?');
        let name = Text::derived(listed.or(optional).unwrap_or(whole), text.span);
        let plain = [
            ("int", Ty::Int),
            ("float", Ty::Float),
            ("bool", Ty::Bool),
            ("string", Ty::Text),
            ("type", Ty::TYPE),
            ("attribute", Ty::ATTRIBUTE),
            ("value", Ty::VALUE),
            ("op", Ty::OP),
        ];
        let ty = match plain.iter().find(|(known, _)| *known == name.value) {
            Some((_, ty)) => ty.clone(),
            None => match self.enumeration(&name, plain.iter().map(|it| it.0))? {
                AttrKind::Enum(definition) => enum_type(&definition),
                _ => Ty::Int,
            },
        };
        Some(if listed.is_some() {
            ty.list()
        } else if optional.is_some() {
            ty.optional()
        } else {
            ty
        })
    }
}
