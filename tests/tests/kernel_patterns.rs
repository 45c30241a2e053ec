//! The kernels that keep state or move elements, which no sweep judges.

use sfpu::{Call, Mode, SIDE, State, TILE_ELEMENTS};
use std::array::from_fn;

type Floats = [f32; TILE_ELEMENTS];

fn run(op: &str, input: Floats, params: &[u32], state: &mut State) -> Floats {
    let kernel = kernels::OPS.iter().find(|it| it.ttir == op).unwrap().float.unwrap();
    let (inputs, mut output) = (&[&input.map(f32::to_bits)], [0; TILE_ELEMENTS]);
    (kernel.run)(Call { mode: Mode::default(), inputs, params, state }, &mut output);
    output.map(f32::from_bits)
}

#[test]
fn cumsum_carries_each_column_until_it_restarts() {
    let (columns, mut state) = (from_fn(|at| (at % SIDE) as f32), State::default());
    let after = |rows: usize| from_fn(|at| (at % SIDE * (rows + at / SIDE + 1)) as f32);
    assert_eq!(run("ttir.cumsum", columns, &[], &mut state), after(0));
    assert_eq!(run("ttir.cumsum", columns, &[], &mut state), after(SIDE));
    state.restart();
    assert_eq!(run("ttir.cumsum", columns, &[], &mut state), after(0));
}

#[test]
fn dropout_drops_its_share_and_follows_its_seed() {
    let quarter = [i32::MAX as u32 / 4, 2f32.to_bits()];
    let masks = |seed| {
        let mut state = State::seeded(seed);
        [(); 8].map(|()| run("ttir.dropout", [1.5; TILE_ELEMENTS], &quarter, &mut state))
    };
    let tiles = masks(1);
    let count = |value| tiles.as_flattened().iter().filter(|it| **it == value).count();
    assert!((1900..2200).contains(&count(0.0)), "{} of 8192 are dropped", count(0.0));
    assert_eq!(count(0.0) + count(3.0), 8192);
    assert!(tiles[0] != tiles[1] && tiles == masks(1) && tiles != masks(2));
}

#[test]
fn transpose_mirrors_a_tile() {
    let mirrored = run("ttir.transpose", from_fn(|at| at as f32), &[], &mut State::default());
    assert_eq!(mirrored, from_fn(|at| (at % SIDE * SIDE + at / SIDE) as f32));
}
