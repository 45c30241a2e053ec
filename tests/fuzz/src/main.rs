//! Every target, in one program. `FUZZ_TARGET` chooses one.

#![no_main]

mod modules;
mod mutate;
mod specs;

use std::sync::LazyLock;

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap());

/// One thread, with the stack that `opsmith` gives it.
static THREAD: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(512 << 20).build().unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match (TARGET.as_str(), str::from_utf8(bytes)) {
    ("flatbuffer", _) => modules::flatbuffer(bytes),
    ("tensors", _) => modules::tensors(bytes),
    (_, Err(_)) => {}
    ("specs", Ok(text)) => THREAD.install(|| specs::op_spec(text)),
    ("dialects", Ok(text)) => THREAD.install(|| specs::dialect_spec(text)),
    ("assembly", Ok(text)) => THREAD.install(|| specs::assembly(text)),
    (_, Ok(text)) => modules::text(text),
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match TARGET.as_str() {
        "flatbuffer" | "tensors" => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
        _ => mutate::mutate_text(data, size, max_size, seed),
    }
});
