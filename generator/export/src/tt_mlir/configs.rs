//! The structs that tt-mlir has an attribute, a table and conversions for.

use super::definitions::Definitions;
use model::AttrType;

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
    /// `None` for any other type. An exported op has no attribute for any other struct.
    pub fn config(&self, ty: &AttrType) -> Option<&'static Config> {
        let mnemonic = ty.structure()?.mnemonic;
        CONFIGS
            .iter()
            .find(|it| it.mnemonic == mnemonic && self.attribute_class(mnemonic).is_some())
    }
}
