//! The loop over a tile, compiled for each instruction set and chosen at run time.

use crate::{Call, Mode, Pattern, SIDE, TILE_ELEMENTS, Tile};

pub const MAX_INPUTS: usize = 4;
pub const MAX_PARAMS: usize = 8;

/// All that one element of a result may depend on.
#[derive(Clone, Copy, Default)]
pub struct Element {
    pub inputs: [u32; MAX_INPUTS],
    pub params: [u32; MAX_PARAMS],
    /// The result one row up, unless this row is the `first`.
    pub carry: u32,
    pub first: bool,
    pub random: u32,
}

pub trait Formula {
    const PATTERN: Pattern;
    /// The modes that `element` reads. Each doubles the loops that are compiled.
    const READS_APPROX: bool;
    const READS_DST32: bool;

    fn element(mode: Mode, element: Element) -> u32;
}

/// Runs `work` with the best instruction set that the CPU has. It must be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorised(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f")]
        fn avx512(work: impl FnOnce()) {
            work();
        }

        #[target_feature(enable = "avx2,fma")]
        fn avx2(work: impl FnOnce()) {
            work();
        }

        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the CPU has the feature that the function enables.
            return unsafe { avx512(work) };
        }
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            // SAFETY: as above.
            return unsafe { avx2(work) };
        }
    }
    work();
}

/// Every instruction set gives the same bits.
pub fn run<F: Formula>(call: Call, output: &mut Tile) {
    vectorised(
        #[inline(always)]
        || by_mode::<F>(call, output),
    );
}

#[inline(always)]
fn by_mode<F: Formula>(call: Call, output: &mut Tile) {
    let Mode { approx, dst32, .. } = call.mode;
    if F::READS_APPROX && approx {
        if F::READS_DST32 && dst32 {
            in_mode::<F, true, true>(call, output);
        } else {
            in_mode::<F, true, false>(call, output);
        }
    } else if F::READS_DST32 && dst32 {
        in_mode::<F, false, true>(call, output);
    } else {
        in_mode::<F, false, false>(call, output);
    }
}

#[inline(always)]
fn in_mode<F: Formula, const APPROX: bool, const DST32: bool>(call: Call, output: &mut Tile) {
    let mode = Mode { approx: APPROX, dst32: DST32, ..call.mode };
    // A closure that is not inlined would be compiled without the caller's instruction set.
    if const { matches!(F::PATTERN, Pattern::Elementwise | Pattern::Composed) } {
        each_element(
            &call,
            output,
            #[inline(always)]
            |element| F::element(mode, element),
        );
    } else {
        walk(
            F::PATTERN,
            call,
            output,
            #[inline(always)]
            |element| F::element(mode, element),
        );
    }
}

/// The arguments, padded to a fixed number so that the loop needs no bounds checks.
#[inline(always)]
fn padded<'a>(call: &Call<'a>) -> ([&'a Tile; MAX_INPUTS], Element) {
    let tiles = std::array::from_fn(|at| *call.inputs.get(at).unwrap_or(&&[0; TILE_ELEMENTS]));
    let params = std::array::from_fn(|at| call.params.get(at).copied().unwrap_or(0));
    (tiles, Element { params, ..Element::default() })
}

#[inline(always)]
pub(crate) fn each_element(
    call: &Call,
    output: &mut Tile,
    mut formula: impl FnMut(Element) -> u32,
) {
    let ([a, b, c, d], shared) = padded(call);
    // A long formula waits on its own latency. LLVM overlaps several vectors of it only in a loop
    // that reduces something.
    let mut reduced = 0;
    for at in 0..TILE_ELEMENTS {
        output[at] = formula(Element { inputs: [a[at], b[at], c[at], d[at]], ..shared });
        reduced |= output[at];
    }
    std::hint::black_box(reduced);
}

#[inline(always)]
pub(crate) fn walk(
    pattern: Pattern,
    call: Call,
    output: &mut Tile,
    mut formula: impl FnMut(Element) -> u32,
) {
    let ([a, b, c, d], shared) = padded(&call);
    let state = call.state;
    for (row, results) in output.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
        if pattern == Pattern::Seeded {
            state.streams = state.streams.map(xorshift);
        }
        let (first, above) = (state.carry.is_none(), state.carry.unwrap_or_default());
        for (column, result) in results.iter_mut().enumerate() {
            let at = match pattern {
                Pattern::Transposed => column * SIDE + row,
                _ => row * SIDE + column,
            };
            let (carry, random) = (above[column], state.streams[column]);
            let inputs = [a[at], b[at], c[at], d[at]];
            *result = formula(Element { inputs, carry, first, random, ..shared });
        }
        if pattern == Pattern::Running {
            state.carry = Some(*results);
        }
    }
}

pub(crate) fn xorshift(mut bits: u32) -> u32 {
    bits ^= bits << 13;
    bits ^= bits >> 17;
    bits ^ (bits << 5)
}
