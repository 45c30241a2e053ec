//! For `tests/benchmarks/tile_kernels.py`: the nanoseconds that a kernel takes for each element of a
//! file of f32 tiles, with a 16-bit and a 32-bit DST.

use sfpu::{Call, Mode, State, TILE_ELEMENTS};
use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

const ROUNDS: usize = 50;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, symbol, path] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: speed SYMBOL FILE".into());
    };
    let kernel = kernels::KERNELS.iter().find(|it| it.symbol == symbol).ok_or("no such kernel")?;
    let params: Vec<_> = kernel.params.iter().filter_map(|param| param.default).collect();
    let bytes = std::fs::read(path)?;
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word)).collect();
    let (mut state, mut output) = (State::default(), [0; TILE_ELEMENTS]);
    for dst32 in [false, true] {
        let mode = Mode { dst32, ..Mode::default() };
        let words =
            Vec::from_iter(words.iter().map(|it| if dst32 { *it } else { it & 0xffff_0000 }));
        let mut other = *words.first_chunk().ok_or("the file holds no tile")?;
        other.reverse();
        let rounds = (0..ROUNDS).map(|_| {
            let start = Instant::now();
            for tile in words.as_chunks().0 {
                let inputs = &[tile, &other, &other, &other][..kernel.inputs];
                let call = Call { mode, inputs, params: &params, state: &mut state };
                (kernel.run)(call, black_box(&mut output));
            }
            start.elapsed()
        });
        println!("{}", rounds.min().unwrap_or_default().as_nanos() as f64 / words.len() as f64);
    }
    Ok(())
}
