//! The approximations of two inputs, which the sweep of `max_ulp` does not reach.

use sfpu::lane::to_bf16;
use sfpu::{Call, Mode, State, TILE_ELEMENTS};
use std::array::from_fn;

const INF: f32 = f32::INFINITY;
const EDGES: [f32; 16] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    2.0,
    -2.0,
    3.0,
    -3.0,
    0.5,
    -0.5,
    1e-30,
    1e30,
    -1e30,
    INF,
    -INF,
    f32::NAN,
];

/// Every pair of edges, and then an even spread of magnitudes from 1/8 to 8, of either sign.
fn pairs() -> [(f32, f32); TILE_ELEMENTS] {
    let spread = |at: usize, step: f32| {
        let place = (at as f32 * step).fract() * 12.0 - 6.0;
        (place.abs() - 3.0).exp2().copysign(place)
    };
    from_fn(|at| match EDGES.get(at / EDGES.len()) {
        Some(&first) => (first, EDGES[at % EDGES.len()]),
        None => (spread(at, 0.754_877_7), spread(at, 0.569_840_3)),
    })
}

/// From pair `start` on. In 16 bits a kernel gives a bf16, and so an infinity for a NaN.
fn check(op: &str, (start, narrow_tolerance): (usize, f32), reference: fn(f64, f64) -> f64) {
    let kernel = kernels::OPS.iter().find(|it| it.ttir == op).unwrap().float.unwrap();
    let pairs = pairs();
    let inputs = &[&pairs.map(|pair| pair.0.to_bits()), &pairs.map(|pair| pair.1.to_bits())];
    for (dst32, tolerance) in [(false, narrow_tolerance), (true, 1e-6)] {
        let (mode, mut output) = (Mode { dst32, ..Mode::default() }, [0; TILE_ELEMENTS]);
        (kernel.run)(Call { mode, inputs, params: &[], state: &mut State::default() }, &mut output);
        for ((lhs, rhs), actual) in pairs.into_iter().zip(output.map(f32::from_bits)).skip(start) {
            let expected = reference(lhs.into(), rhs.into()) as f32;
            let nearby = [1.0 - tolerance, 1.0 + tolerance].map(|it| to_bf16(expected * it));
            let agrees = actual == expected
                || !dst32 && (nearby.contains(&actual) || actual == to_bf16(expected))
                || actual.is_nan() && expected.is_nan()
                || ((actual - expected) / expected).abs() <= tolerance;
            assert!(agrees, "{op}({lhs}, {rhs}) in {mode:?} gives {actual}, not {expected}");
        }
    }
}

#[test]
fn pow_agrees_with_libm() {
    // The chip departs from C at the edges. In bf16 its logarithm is off by up to 2e-3, which a power
    // of 8 multiplies, and the exponential and the rounding add 6e-3.
    let reference =
        |base: f64, power| Some(base.powf(power)).filter(|it| !it.is_nan()).unwrap_or(f64::NAN);
    check("ttir.pow", (EDGES.len().pow(2), 2.2e-2), reference);
}

#[test]
fn atan2_agrees_with_libm() {
    check("ttir.atan2", (0, 2e-3), f64::atan2);
}
