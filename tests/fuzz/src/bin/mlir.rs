#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = str::from_utf8(bytes) else { return };
    for module in ir::split_input(text).into_iter().flatten() {
        if module.verify_functions().is_ok() {
            backend::round_trip::through_text(&module).unwrap();
        }
        fuzz::compile(module);
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    fuzz::mutate_text(data, size, max_size, seed)
});
