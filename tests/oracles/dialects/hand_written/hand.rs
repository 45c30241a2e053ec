use super::TagOp;
use dialect::prelude::*;
use dialect::{Part, ReadParts};
use ir::{Reader, Writer, ensure};

pub fn read_twice(reader: &mut Reader) -> ReadParts {
    reader.expect("twice")?;
    let number = Attribute::number(2 * reader.integer()?, DType::I32);
    Ok(vec![Part::Attribute(Some(number))])
}

pub fn write_twice(writer: &mut Writer, parts: &[Part]) {
    let [Part::Attribute(Some(number))] = parts else { return };
    writer.put(format_args!("twice {}", number.as_number().map_or(0, Number::to_int) / 2));
}

pub fn verify_tag(ir: &Ir, op: TagOp) -> Result<()> {
    ensure!(op.number(ir)? % 2 == 0, "is odd");
    Ok(())
}

pub fn hand_count(ir: &Ir, module: OpId) -> Result<()> {
    let tags = ir.inside(module).into_iter().filter(|&op| ir.is(op, TagOp::NAME));
    ensure!(tags.count() <= ir.option::<u32>("most")? as usize, "has too many tags");
    Ok(())
}
