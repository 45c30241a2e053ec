//! The structs that tt-mlir has an attribute, a table and conversions for.

use super::definitions::Definitions;
use super::structs::Struct;
use anyhow::Result;
use heck::ToUpperCamelCase;
use model::{Attr, AttrType, Op, Signature, Value};

#[derive(PartialEq)]
pub struct Config {
    mnemonic: &'static str,
    /// The attribute is `<name>Attr`. The runtime has `create<name>`, and OpModel `get<name>`.
    pub name: &'static str,
    pub table: &'static str,
    /// Under `operations/`.
    pub schema: &'static str,
}

const fn config(
    mnemonic: &'static str,
    name: &'static str,
    table: &'static str,
    schema: &'static str,
) -> Config {
    Config { mnemonic, name, table, schema }
}

/// Of an op with a compute config.
pub const INTERFACE: &str = "TTNN_ComputeKernelConfigOpInterface";

const CONFIGS: [Config; 4] = [
    config(
        "ttnn.device_compute_kernel_config",
        "DeviceComputeKernelConfig",
        "DeviceComputeKernelConfig",
        "configs.fbs",
    ),
    config("ttnn.conv2d_config", "Conv2dConfig", "Conv2dConfig", "conv.fbs"),
    config("ttnn.conv2d_slice_config", "Conv2dSliceConfig", "Conv2dSliceConfig", "conv.fbs"),
    config("ttnn.sdpa_program_config", "SDPAProgramConfig", "SDPAConfig", "transformer.fbs"),
];

impl Definitions {
    /// `None` for any other type.
    pub fn config(&self, ty: &AttrType) -> Option<&'static Config> {
        let mnemonic = ty.structure()?.mnemonic;
        CONFIGS
            .iter()
            .find(|it| it.mnemonic == mnemonic && self.attribute_class(mnemonic).is_some())
    }

    /// The op's other structs.
    pub fn structs(&self, signature: &Signature) -> Result<Vec<Struct>> {
        let types = signature.attrs.iter().map(|it| &it.ty);
        let others = types.filter(|it| it.structure().is_some() && self.config(it).is_none());
        others.map(|it| Struct::of(self, it)).collect()
    }
}

/// The compute config, if it is the one that tt-mlir's pass of defaults knows how to set.
pub fn compute_config(signature: &Signature) -> Option<&Attr> {
    let is_it = |it: &&Attr| it.ty.structure().is_some_and(|it| it.mnemonic == CONFIGS[0].mnemonic);
    signature.attrs.iter().filter(is_it).find(|it| it.name == "compute_config")
}

/// What a new op's compute config starts from, with `{}` for the context. That pass fills in the rest,
/// and the op then no longer gets the spec's default as a whole.
pub fn initial(op: &Op) -> Option<String> {
    let attr = compute_config(&op.signature)?;
    let Some(Value::Mlir(default)) = &attr.default else { return None };
    let (_, members) = attr.ty.structure()?.members_of(default)?;
    let setters = members.into_iter().filter_map(|(name, [_, value])| {
        let value = value.rsplit("::").next().unwrap_or_default();
        let value = match (name, value) {
            ("math_fidelity", "HiFi4") | ("fp32_dest_acc_en", "true") => return None,
            ("math_fidelity", _) => format!("ttnn::MathFidelity::{value}"),
            _ => value.to_owned(),
        };
        Some(format!(".with{}({value})", name.to_upper_camel_case()))
    });
    let setters = Some(ir::join(setters, "")).filter(|it| !it.is_empty())?;
    Some(format!("ttnn::DeviceComputeKernelConfigAttr::get({{}}){setters}"))
}
