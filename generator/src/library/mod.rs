//! The installed ttnn library: what it declares, and what it accepts on a mock chip.

mod api;
mod call;
pub mod defaults;
pub mod edit;
mod needs;
pub mod repair;
mod samples;
mod session;
pub mod signature;
pub mod starter;
mod trials;

pub use needs::Need;
pub use session::{Options, Session};
pub use trials::{Cell, Change, Trials};
