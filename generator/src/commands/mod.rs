//! One module for each command.

pub mod add_op;
pub mod check;
pub mod generate;
mod starter;
mod test_run;
