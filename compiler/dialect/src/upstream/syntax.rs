//! The hand-written directives of MLIR's formats, and the names of its constants.

use crate::attr::odd_value;
use crate::types::is_index;
use crate::{Directive, Part, ReadParts};
use ir::{Attribute, DType, Number, Operation, Reader, Type, Values, Writer};

/// `[%i, 4]`, for an operand and an attribute that share one list. MLIR has it for any dialect.
pub const DYNAMIC_INDEX_LIST: &str = "DynamicIndexList";

/// Among the numbers, it stands for the next value.
const DYNAMIC: i128 = i64::MIN as i128;

pub fn directive(dialect: &str, name: &str) -> Option<Directive> {
    Some(match (dialect, name) {
        (_, DYNAMIC_INDEX_LIST) => Directive { read: read_indices, write: write_indices },
        ("arith", "SelectTypes") => {
            Directive { read: read_select_types, write: write_select_types }
        }
        ("memref", "GlobalMemrefOpTypeAndInitialValue") => {
            Directive { read: read_global, write: write_global }
        }
        _ => return None,
    })
}

fn read_indices(reader: &mut Reader) -> ReadParts {
    let (mut values, mut numbers) = (Vec::new(), Vec::new());
    reader.expect("[")?;
    while !reader.eat("]") {
        reader.expect(if numbers.is_empty() { "" } else { "," })?;
        if reader.ahead().starts_with('%') {
            values.push(reader.value()?);
            numbers.push(DYNAMIC);
        } else {
            numbers.extend(reader.scalar(DType::I64)?.as_number().map(Number::to_int));
        }
    }
    Ok(vec![
        Part::Values(values),
        Part::Attribute(Some(Attribute::dense_array(numbers, DType::I64))),
    ])
}

fn write_indices(writer: &mut Writer, parts: &[Part]) {
    let [Part::Values(values), Part::Attribute(Some(numbers))] = parts else { return };
    let mut values = values.chunks(1);
    writer.put('[');
    for (at, number) in numbers.as_numbers().unwrap_or_default().into_iter().enumerate() {
        writer.put(if at == 0 { "" } else { ", " });
        match number.to_int() {
            DYNAMIC => writer.values(values.next().unwrap_or_default()),
            number => writer.put(number),
        }
    }
    writer.put(']');
}

/// The condition's type is left out if it is `i1`.
fn read_select_types(reader: &mut Reader) -> ReadParts {
    let first = reader.ty()?;
    let types =
        if reader.eat(",") { [first, reader.ty()?] } else { [Type::Scalar(DType::I1), first] };
    Ok(types.map(|ty| Part::Types(vec![ty])).into())
}

fn write_select_types(writer: &mut Writer, parts: &[Part]) {
    let [Part::Types(condition), Part::Types(result)] = parts else { return };
    let shaped = condition.iter().filter(|it| **it != Type::Scalar(DType::I1));
    writer.put(ir::join(shaped.chain(result), ", "));
}

/// `memref<2xi32> = dense<[0, 1]>`, whose elements have the type of a tensor of that shape.
fn read_global(reader: &mut Reader) -> ReadParts {
    let (start, ty) = (reader.offset(), reader.ty()?);
    let Some(shaped) = crate::types::Shaped::of(&ty) else {
        return reader.fail_at(start, "expected a memref");
    };
    let value = match reader.eat("=") {
        false => None,
        true if reader.eat("uninitialized") => Some(Attribute::Unit),
        true => {
            let sizes: String = shaped.shape.iter().map(|size| format!("{size}x")).collect();
            let (start, keyword) = (reader.offset(), reader.word());
            let text =
                format!("{keyword}{} : tensor<{sizes}{}>", reader.bracketed()?, shaped.element);
            Some(ir::parse_attribute(&text).or_else(|it| reader.fail_at(start, it.message))?)
        }
    };
    Ok(vec![Part::Attribute(Some(ty.into())), Part::Attribute(value)])
}

fn write_global(writer: &mut Writer, parts: &[Part]) {
    let [Part::Attribute(Some(ty)), Part::Attribute(value)] = parts else { return };
    writer.put(ty);
    match value.as_ref().map(Attribute::to_string) {
        None => {}
        Some(_) if *value == Some(Attribute::Unit) => writer.put(" = uninitialized"),
        Some(text) => {
            writer.put(format_args!(" = {}", text.rsplit_once(" : ").unwrap_or_default().0))
        }
    }
}

/// `%c0`, `%c-1_i32`, `%true`, `%cst` or `%idx4`.
pub fn constant_name(op: &Operation, values: &Values) -> Option<String> {
    let is_arith = op.is("arith.constant");
    if !is_arith && !op.is("index.constant") && !op.is("index.bool.constant") {
        return None;
    }
    let (value, ty) = (op.attribute("value")?, &values[*op.results.first()?]);
    let integer = match value.as_number() {
        Some(Number::Int(value)) => Some(value),
        _ => odd_value(value).map(|it| it.0).filter(|_| ty.float_bits().is_none()),
    };
    Some(match integer {
        None => "cst".to_owned(),
        Some(value) if ty.int_bits() == Some(1) => (value != 0).to_string(),
        Some(value) if is_index(ty) => format!("{}{value}", if is_arith { "c" } else { "idx" }),
        Some(value) => format!("c{value}_{ty}"),
    })
}
