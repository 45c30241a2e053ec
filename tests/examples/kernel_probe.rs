//! Runs every kernel for the oracle that compares them with the shims.
//!
//! `FOLDER/inputs` holds the parameters, and then four tiles for each call. `FOLDER/SYMBOL.MODE`
//! gets a tile for each call. One line for each kernel goes to stdout.

use sfpu::{Call, Chip, MAX_INPUTS, MAX_PARAMS, Mode, State, TILE_ELEMENTS, Tile};
use std::error::Error;
use std::fs;
use std::path::PathBuf;

const SEED: u32 = 7;
/// A running kernel starts again at every third call.
const RUN_LENGTH: usize = 3;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: probe FOLDER")?);
    let bytes = fs::read(folder.join("inputs"))?;
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word)).collect();
    let (params, tiles) = words.split_at_checked(MAX_PARAMS).ok_or("the inputs are cut short")?;
    let calls: &[[Tile; MAX_INPUTS]] = tiles.as_chunks().0.as_chunks().0;
    for kernel in kernels::KERNELS {
        for number in 0..8 {
            let mode = Mode {
                approx: number & 1 != 0,
                dst32: number & 2 != 0,
                chip: Chip::ALL[number / 4],
            };
            let (mut state, mut results) = (State::seeded(SEED), Vec::new());
            for (index, inputs) in calls.iter().enumerate() {
                if index % RUN_LENGTH == 0 {
                    state.restart();
                }
                let (inputs, mut output) =
                    (&inputs.each_ref()[..kernel.inputs], [0; TILE_ELEMENTS]);
                (kernel.run)(Call { mode, inputs, params, state: &mut state }, &mut output);
                results.extend(output.map(u32::to_ne_bytes).as_flattened());
            }
            fs::write::<_, Vec<u8>>(folder.join(format!("{}.{number}", kernel.symbol)), results)?;
        }
        let sfpu::Kernel { symbol, init, header, pattern, lane, inputs, params, .. } = kernel;
        println!("{symbol} {init} {header} {pattern:?} {lane:?} {inputs} {}", params.len());
    }
    Ok(())
}
