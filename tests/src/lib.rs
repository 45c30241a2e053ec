pub mod calls;
pub mod compile;
