//! How libFuzzer changes a text.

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
