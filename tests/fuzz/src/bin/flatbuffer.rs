#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(module) = backend::flatbuffer::read(bytes, &generated::CATALOGUE) {
        fuzz::compile(module);
    }
});
