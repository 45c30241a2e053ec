//! What the fuzz targets share.

use backend::{Program, emit, passes, round_trip};
use generated::CATALOGUE;
use ir::{Module, PrintOptions};

/// Takes a module as far through the compiler as it goes. Only an error may stop it.
pub fn compile(mut module: Module) {
    ir::print(&module, PrintOptions { generic: false, locations: true, local_scope: false });
    if backend::verify(&module, &CATALOGUE).is_err() {
        return;
    }
    for program in Program::all(&module).flatten().take(2) {
        let _ = backend::op_model(&program, &CATALOGUE);
        let _ = backend::linalg::from_programs(&[program], &CATALOGUE);
    }
    if passes::lower_to_ttnn(&mut module, &CATALOGUE).is_ok() {
        let _ = emit::python(&module, &CATALOGUE);
        let _ = emit::cpp(&module, &CATALOGUE);
        let _ = round_trip::through_flatbuffer(&module, &CATALOGUE);
    }
}

const NUMBERS: &[&str] = &[
    "0", "1", "2", "-1", "33", "65536", "2147483648", "4294967296", "281474976710656",
    "9223372036854775807", "-9223372036854775808", "18446744073709551616", "0.0", "1e400",
];

/// Changes whole words and lines, since most changes of a byte stop at the lexer.
pub fn mutate_text(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || *byte > 127;
    let is_number = |part: &[u8]| part.first().is_some_and(u8::is_ascii_digit);
    let text = &data[..size];
    let mut parts: Vec<&[u8]> = match random.u8(..8) {
        0 => text.split_inclusive(|&byte| byte == b'\n').collect(),
        1 | 2 => text.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).collect(),
        3..7 => text.chunk_by(|a, b| is_word(a) && is_word(b)).collect(),
        _ => Vec::new(),
    };
    let words: Vec<_> = (0..parts.len()).filter(|&at| parts[at].iter().any(is_word)).collect();
    let [Some(&at), Some(&other)] = [(); 2].map(|()| random.choice(&words)) else {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    };
    let end = |start: usize, length: usize| (start + length).min(parts.len());
    let (length, other_length) = (random.usize(1..8), random.usize(1..8));
    let (run, other_run) = (at..end(at, length), other..end(other, other_length));
    match random.u8(..8) {
        0 => drop(parts.drain(run)),
        1 => drop(parts.splice(at..at, parts[other_run].to_vec())),
        _ if is_number(parts[at]) => parts[at] = NUMBERS[random.usize(..NUMBERS.len())].as_bytes(),
        _ => parts[at] = parts[other],
    }
    let mutated = parts.concat();
    let size = mutated.len().min(max_size);
    data[..size].copy_from_slice(&mutated[..size]);
    size
}
