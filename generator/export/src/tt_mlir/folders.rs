//! tt-mlir's folders for a family of specs.

use model::{NO_FAMILY, Spec, is_lower_case_name};

/// A family, its folder in the runtime, and its folder among the golden tests.
const FOLDERS: [[&str; 3]; 9] = [
    ["attention", "transformer", "attention"],
    ["cache", "kv_cache", "kv_cache"],
    ["collective", "ccl", "ccl"],
    ["convolution", "conv", "convolution"],
    ["elementwise", "eltwise", "eltwise"],
    ["linear_algebra", "matmul", "matmul"],
    ["movement", "data_movement", "data_movement"],
    ["normalisation", "normalization", "normalization"],
    ["quantisation", "eltwise/quantization", "eltwise"],
];

fn folder(spec: &Spec, column: usize) -> &str {
    let family = spec.path.strip_prefix("specs/").and_then(|path| path.split_once('/'));
    let is_family = |it: &&str| is_lower_case_name(it) && *it != NO_FAMILY;
    let family = family.map(|it| it.0).filter(is_family).unwrap_or(&spec.name);
    FOLDERS.iter().find(|row| row[0] == family).map_or(family, |row| row[column])
}

pub fn runtime(spec: &Spec) -> &str {
    folder(spec, 1)
}

pub fn golden_tests(spec: &Spec) -> &str {
    folder(spec, 2)
}
