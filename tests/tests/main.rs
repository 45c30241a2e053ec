//! The tests across crates. They are one program, which is quicker to build than one for each file.

mod attributes;
mod builder;
mod drift;
mod emit;
mod features;
mod flatbuffer;
mod in_place;
mod kernel_pairs;
mod kernel_patterns;
mod live;
mod programs;
mod ranges;
mod simplify;
