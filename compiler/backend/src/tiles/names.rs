//! How D2M, TTKernel and the compute API spell what is not an op of the catalogue.

use ir::{Attribute, DType, Result, Type, bail, error};
use sfpu::{Format, Grid};

pub const GENERIC: &str = "d2m.generic";
/// The attribute by which a lowered `d2m.generic` names its kernel.
pub const KERNEL: &str = "kernel";
pub const WALK: &str = "opsmith.walk";
pub const TILE_FORMAT: &str = "opsmith.tile_format";

/// A format's name in tt-mlir, and in the compute API.
pub fn spellings(format: Format) -> (&'static str, &'static str) {
    match format {
        Format::F32 => ("f32", "Float32"),
        Format::Bf16 => ("bf16", "Float16_b"),
        Format::Bfp8 => ("bfp_bf8", "Bfp8_b"),
        Format::Bfp4 => ("bfp_bf4", "Bfp4_b"),
        Format::I32 => ("si32", "Int32"),
    }
}

/// The format that holds a dtype. As on the device, a bool is a bf16 of 0 or 1.
pub fn format_of(dtype: DType) -> Option<Format> {
    match dtype {
        DType::F32 => Some(Format::F32),
        DType::Bf16 | DType::I1 => Some(Format::Bf16),
        DType::I32 | DType::Si32 => Some(Format::I32),
        _ => None,
    }
}

/// The block format that an `opsmith.tile_format` asks for a tensor of type `ty`.
pub fn stated_format(attribute: Option<&Attribute>, ty: &Type) -> Result<Option<Format>> {
    let Some(attribute) = attribute else { return Ok(None) };
    if !matches!(ty.tensor()?.dtype(), DType::F32 | DType::Bf16) {
        bail!("gives '{TILE_FORMAT}' to a {ty}, but only f32 and bf16 have block formats");
    }
    match attribute.as_str() {
        Some("bfp8_b") => Ok(Some(Format::Bfp8)),
        Some("bfp4_b") => Ok(Some(Format::Bfp4)),
        _ => bail!("needs \"bfp8_b\" or \"bfp4_b\" in '{TILE_FORMAT}', not {attribute}"),
    }
}

pub fn tile_type(format: Format) -> Type {
    Type::Other(format!("!ttcore.tile<32x32, {}>", spellings(format).0).into())
}

pub fn buffer_type(tiles: u32, format: Format) -> Type {
    Type::Other(format!("!ttkernel.cb<{tiles}, {}>", tile_type(format)).into())
}

pub fn format_attribute(format: Format) -> Attribute {
    Attribute::Other(format!("#ttcore.supportedDataTypes<{}>", spellings(format).0).into())
}

/// The text of a type or an attribute that the parser keeps as it was written.
pub fn unspaced(text: impl ToString) -> String {
    text.to_string().split_whitespace().collect()
}

pub fn read_tile_type(ty: &Type) -> Result<Format> {
    let found = Format::ALL.into_iter().find(|&it| unspaced(tile_type(it)) == unspaced(ty));
    found.ok_or_else(|| error!("has a {ty}, which is not a 32x32 tile of a supported format"))
}

pub fn read_buffer_type(ty: &Type) -> Result<(u32, Format)> {
    let text = unspaced(ty);
    let parts = text.strip_prefix("!ttkernel.cb<").and_then(|it| it.strip_suffix('>'));
    match parts.and_then(|it| it.split_once(',')).map(|(tiles, tile)| (tiles.parse(), tile)) {
        Some((Ok(tiles), tile)) => Ok((tiles, read_tile_type(&Type::Other(tile.into()))?)),
        _ => bail!("gives a {ty}, which is not a circular buffer of tiles"),
    }
}

pub fn read_format(attribute: &Attribute) -> Result<Format> {
    let found =
        Format::ALL.into_iter().find(|&it| unspaced(format_attribute(it)) == unspaced(attribute));
    found.ok_or_else(|| error!("names {attribute}, which is not a supported format"))
}

/// The part of a tile that is repeated over all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Broadcast {
    Row,
    Column,
    Scalar,
}

impl Broadcast {
    pub const D2M: &str = "#d2m<tile_bcast_type {}>";
    pub const TTKERNEL: &str = "#ttkernel.bcast_type<{}>";

    pub fn between(operand: &Grid, result: &Grid) -> Option<Self> {
        match (operand.rows != result.rows, operand.columns != result.columns) {
            (false, false) => None,
            (true, false) => Some(Self::Row),
            (false, true) => Some(Self::Column),
            (true, true) => Some(Self::Scalar),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Row => "row",
            Self::Column => "col",
            Self::Scalar => "scalar",
        }
    }

    pub fn attribute(self, syntax: &str) -> Attribute {
        Attribute::Other(syntax.replace("{}", self.name()).into())
    }

    pub fn read(attribute: Option<&Attribute>, syntax: &str) -> Result<Self> {
        let given = attribute.map(unspaced);
        let mut kinds = [Self::Row, Self::Column, Self::Scalar].into_iter();
        let found = kinds.find(|kind| given == Some(unspaced(kind.attribute(syntax))));
        found.ok_or_else(|| error!("requires a 'bcast_type' of row, col or scalar"))
    }
}
