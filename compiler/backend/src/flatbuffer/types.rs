//! The table that holds a value's type.

use super::schema::{layout, value_type};
use super::{TableReader, TableWriter};
use ir::{Layout, Memory, Result, TensorType, Type, bail, checked_volume, error, parse_type};

const HOST: u8 = 0;
const DRAM: u8 = 1;
const L1: u8 = 2;
const HEIGHT_SHARDED: u8 = 3;

pub(super) fn write_type(table: &mut TableWriter, ty: &Type) {
    let mut stated = false;
    if let Type::Tensor(tensor) = ty {
        table.set(value_type::SHAPE, &tensor.shape);
        table.set(value_type::DTYPE, &tensor.dtype());
        // A layout that the table cannot state is in the text.
        let layout = tensor.layout().filter(|it| memory_code(it.memory).is_some());
        if let Some(layout) = layout {
            table.set_table(value_type::LAYOUT, |table| {
                write_layout(table, layout);
                Ok(())
            });
        }
        let rebuilt = TensorType::with_layout(tensor.shape.clone(), tensor.dtype(), layout);
        stated = rebuilt == **tensor;
    }
    if !stated {
        table.set(value_type::TEXT, &ty.to_string());
    }
}

pub(super) fn read_type(table: &TableReader) -> Result<Type> {
    if let Some(text) = table.optional::<String>(value_type::TEXT, "text")? {
        return parse_type(&text).map_err(|cause| error!("{}", cause.message));
    }
    let shape: Vec<usize> = table.required(value_type::SHAPE, "shape")?;
    checked_volume(&shape)?;
    let dtype = table.required(value_type::DTYPE, "dtype")?;
    let layout = table.table(value_type::LAYOUT)?.as_ref().map(read_layout).transpose()?;
    Ok(TensorType::with_layout(shape, dtype, layout).into())
}

fn memory_code(memory: Memory) -> Option<u8> {
    match memory {
        Memory::Host => Some(HOST),
        Memory::Dram => Some(DRAM),
        Memory::L1 => Some(L1),
        Memory::HeightSharded { cores } => (cores <= Layout::MAX_CORES).then_some(HEIGHT_SHARDED),
        Memory::WidthSharded { .. } | Memory::BlockSharded { .. } => None,
    }
}

fn write_layout(table: &mut TableWriter, Layout { tiled, memory }: Layout) {
    table.set(layout::TILED, &tiled);
    if let Memory::HeightSharded { cores } = memory {
        table.set(layout::CORES, &cores);
    }
    memory_code(memory).into_iter().for_each(|code| table.set(layout::MEMORY, &code));
}

fn read_layout(table: &TableReader) -> Result<Layout> {
    let memory = match table.required(layout::MEMORY, "memory")? {
        HOST => Memory::Host,
        DRAM => Memory::Dram,
        L1 => Memory::L1,
        HEIGHT_SHARDED => match table.required(layout::CORES, "cores")? {
            cores @ 1..=Layout::MAX_CORES => Memory::HeightSharded { cores },
            cores => bail!("a tensor cannot be sharded over {cores} cores"),
        },
        other => bail!("{other} is not a kind of memory"),
    };
    Ok(Layout { tiled: table.required(layout::TILED, "tiled")?, memory })
}
