//! An op's table: which operand or attribute each slot holds, and as what.

use super::{Field, TableReader, TableWriter};
use dialect::{AttrKind, FromPlain, OpDef, Plain};
use ir::{Arity, Attribute, DType, Elements, Number, OneOrMany, OpState, Result, Value, error};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
enum Held {
    Operand(usize),
    Attr(usize),
}

pub struct Slot {
    /// `name: type`. A field that changes its type gets a new slot.
    pub key: String,
    held: Option<Held>,
}

impl Slot {
    pub fn retired(key: impl ToString) -> Self {
        Self { key: key.to_string(), held: None }
    }

    pub fn is_retired(&self) -> bool {
        self.held.is_none()
    }
}

/// How one kind of attribute is stored.
struct Storage {
    name: &'static str,
    write: fn(&mut TableWriter, u16, Plain),
    read: fn(&TableReader, u16, &str) -> Result<Plain>,
}

impl Storage {
    fn new<F: Field + FromPlain + Into<Plain>>(name: &'static str) -> Self {
        Self {
            name,
            write: |table, slot, value| table.set_optional(slot, F::from_plain(value).as_ref()),
            read: |table, slot, name| table.optional::<F>(slot, name).map(Plain::from),
        }
    }

    fn of(kind: &AttrKind) -> Self {
        match kind {
            AttrKind::Bool | AttrKind::Unit => Self::new::<bool>("bool"),
            AttrKind::Int(dtype) => Self::integers(*dtype).0,
            AttrKind::Array(dtype) | AttrKind::DenseArray(dtype) => Self::integers(*dtype).1,
            AttrKind::Shape(_) | AttrKind::Record(..) => Self::integers(DType::I64).1,
            AttrKind::Float(DType::F64) => Self::new::<f64>("float64"),
            AttrKind::Float(_) => Self::new::<f32>("float32"),
            AttrKind::Number => Self::new::<Number>("Number"),
            AttrKind::OneOrMany(_) => Self::new::<OneOrMany>("[int32]"),
            AttrKind::Elements => Self::new::<Arc<Elements>>("Elements"),
            AttrKind::String | AttrKind::Symbol | AttrKind::Enum(_) | AttrKind::Case(_) => {
                Self::new::<String>("string")
            }
            AttrKind::Bits(_) | AttrKind::OddInt(_) => Self::integers(DType::I64).0,
            AttrKind::Type(_)
            | AttrKind::Other(_)
            | AttrKind::Struct(_)
            | AttrKind::Strings
            | AttrKind::Builtin(_) => Self::new::<Attribute>("string"),
        }
    }

    /// Of one, and of a list.
    fn integers(dtype: DType) -> (Self, Self) {
        macro_rules! both {
            ($ty:ty, $name:literal) => {
                (Self::new::<$ty>($name), Self::new::<Vec<$ty>>(concat!("[", $name, "]")))
            };
        }
        match (dtype.is_unsigned(), dtype.bits()) {
            (false, 8) => both!(i8, "int8"),
            (false, 16) => both!(i16, "int16"),
            (false, 32) => both!(i32, "int32"),
            (false, _) => both!(i64, "int64"),
            (true, 8) => both!(u8, "uint8"),
            (true, 16) => both!(u16, "uint16"),
            (true, 32) => both!(u32, "uint32"),
            (true, _) => both!(u64, "uint64"),
        }
    }
}

/// The `locked` slots keep their places, so that one schema describes every format. Others follow.
pub fn slots(def: &OpDef, locked: &[impl ToString]) -> Vec<Slot> {
    let operands = def.operands.iter().enumerate().map(|(at, operand)| {
        (
            &operand.name,
            if operand.arity == Arity::Variadic { "[tensor]" } else { "tensor" },
            Held::Operand(at),
        )
    });
    let attrs = def
        .attrs
        .iter()
        .enumerate()
        .map(|(at, attr)| (&attr.name, Storage::of(&attr.kind).name, Held::Attr(at)));
    let mut slots: Vec<_> = locked.iter().map(|key| Slot::retired(key.to_string())).collect();
    for (name, ty, held) in operands.chain(attrs) {
        let (key, held) = (format!("{name}: {ty}"), Some(held));
        match slots.iter_mut().find(|slot| slot.key == key) {
            Some(slot) => slot.held = held,
            None => slots.push(Slot { key, held }),
        }
    }
    slots
}

fn live(slots: &[Slot]) -> impl Iterator<Item = (u16, Held)> {
    (0..).zip(slots).filter_map(|(number, slot)| Some((number, slot.held?)))
}

pub(super) fn encode(
    def: &OpDef,
    slots: &[Slot],
    state: &OpState<Value>,
    table: &mut TableWriter,
) -> Result<()> {
    let groups = state.groups(&def.arities())?;
    for (slot, held) in live(slots) {
        match held {
            Held::Operand(at) if def.operands[at].arity == Arity::Variadic => {
                table.set(slot, &groups[at].to_vec())
            }
            Held::Operand(at) => table.set_optional(slot, groups[at].first()),
            Held::Attr(at) => {
                let attr = &def.attrs[at];
                (Storage::of(&attr.kind).write)(
                    table,
                    slot,
                    attr.value(state.attributes.get(&attr.name))?,
                );
            }
        }
    }
    Ok(())
}

/// An attribute that the file is too old to have takes its default.
pub(super) fn decode(
    def: &'static OpDef,
    slots: &[Slot],
    table: &TableReader,
) -> Result<OpState<Value>> {
    let (mut groups, mut attrs) =
        (vec![Vec::new(); def.operands.len()], vec![Plain::Absent; def.attrs.len()]);
    for (slot, held) in live(slots) {
        match held {
            Held::Operand(at) => {
                let name = &def.operands[at].name;
                groups[at] = match def.operands[at].arity {
                    Arity::One => vec![table.required(slot, name)?],
                    Arity::Optional => Vec::from_iter(table.optional::<Value>(slot, name)?),
                    Arity::Variadic => table.required(slot, name)?,
                };
            }
            Held::Attr(at) => {
                let attr = &def.attrs[at];
                attrs[at] = (Storage::of(&attr.kind).read)(table, slot, &attr.name)?;
                if attrs[at] == Plain::Absent && !attr.optional && attr.default.is_none() {
                    return Err(error!("{} is missing", attr.name));
                }
            }
        }
    }
    def.state(&def.name, &groups.iter().map(Vec::as_slice).collect::<Vec<_>>(), attrs)
}
