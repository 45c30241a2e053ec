//! Every key of every spec file, with what an editor says of it.

#[rustfmt::skip]
pub mod dialect;
#[rustfmt::skip]
pub mod op;
#[rustfmt::skip]
pub mod tile;
#[rustfmt::skip]
pub mod types;

use text::{Names, Shape};

const DTYPE: Shape = Shape::Named(Names::DTypes);
const TEXTS: Shape = Shape::OneOrMany(&Shape::Text);
const INTS: Shape = Shape::OneOrMany(&Shape::Int);
