use sfpu::{Format, Packer, TILE_ELEMENTS};

#[test]
fn a_tile_is_four_faces() {
    let tile = std::array::from_fn(|at| at as u32);
    let bytes = Format::I32.pack(&tile, Packer::Host);
    let word = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at]);
    assert_eq!([15, 16, 256, 512, 768].map(word), [15, 32, 16, 512, 528]);
    assert_eq!(Format::I32.unpack(&bytes), tile);
    let sizes = Format::ALL.map(|format| format.pack(&tile, Packer::Host).len());
    assert_eq!(sizes, [4096, 2048, 1088, 576, 4096]);
}

#[test]
fn the_host_and_the_device_break_ties_differently() {
    let mut tile = [0; TILE_ELEMENTS];
    tile[..4].copy_from_slice(&[7.9f32, 2.5, -0.5, -3.5].map(f32::to_bits));
    let first = |packer| Format::Bfp4.unpack(&Format::Bfp4.pack(&tile, packer))[..4].to_vec();
    assert_eq!(first(Packer::Host), [7.0f32, 2.0, 0.0, -4.0].map(f32::to_bits));
    assert_eq!(first(Packer::Device), [7.0f32, 3.0, -1.0, -4.0].map(f32::to_bits));
}
