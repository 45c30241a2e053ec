//! One module for each command.

pub mod accuracy;
mod add_dialect;
pub mod add_op;
pub mod audit;
pub mod bring_up;
pub mod check;
pub mod completions;
pub mod export;
pub mod generate;
pub mod init;
pub mod judge;
pub mod probe;
pub mod review;
pub mod setup;
pub mod starter;
pub mod starters;
mod test_run;
pub mod try_dialect;
pub mod try_op;
pub mod upgrade;
mod watch;
