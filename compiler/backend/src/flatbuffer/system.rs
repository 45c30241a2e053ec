//! The `.ttsys` file in which tt-mlir describes a machine.

use super::table::File;
use ir::{Result, bail, ensure, error};
use sim::Arch;

const SYSTEM_SLOT: u16 = 4;
const CHIPS_SLOT: u16 = 1;

/// The architecture of its first chip.
pub fn system_arch(bytes: &[u8]) -> Result<Arch> {
    // The file starts with its size.
    ensure!(bytes.get(8..12) == Some(b"TTSY"), "this is not a system descriptor");
    let file = File::new(bytes);
    let system =
        file.root_at(4)?.table(SYSTEM_SLOT)?.ok_or_else(|| error!("it describes no system"))?;
    let chips = system.tables(CHIPS_SLOT)?;
    match chips
        .first()
        .ok_or_else(|| error!("it describes no chip"))?
        .optional::<u32>(0, "arch")?
        .unwrap_or(0)
    {
        0 => Ok(Arch::Wormhole),
        1 => Ok(Arch::Blackhole),
        _ => bail!("its chip is neither a Wormhole nor a Blackhole"),
    }
}
