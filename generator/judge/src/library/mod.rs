//! The installed ttnn library: what it declares, and what it accepts on a mock chip.

mod api;
mod call;
pub mod casts;
pub mod defaults;
pub mod edit;
mod needs;
pub mod repair;
pub mod samples;
mod session;
pub mod signature;
pub mod starter;
mod trials;
pub mod values;

pub use needs::Need;
pub use session::{Options, SCRIPTS, SERVICE, Session};
pub use trials::{Cell, Change, Trials};
