//! Programs that call the ttnn library, in Python and in C++.
//!
//! `program` turns a module into statements that both languages share. `python` and `cpp` spell
//! them, and `text` breaks long lines.

mod arguments;
mod call;
mod calls;
mod cpp;
mod cpu_call;
pub mod layout;
mod names;
mod on_cpu;
mod program;
mod python;
mod structure;
mod text;
mod torch;

pub use call::{Arg, CppType, Language, LibraryCall, Param, Returns};
pub use calls::calls;
pub use cpp::{KEYWORDS as CPP_KEYWORDS, cpp, cpp_names};
pub use cpu_call::{cpu_identifier, torch_dtype};
pub use names::Names;
pub use python::{KEYWORDS as PYTHON_KEYWORDS, python};
pub use structure::structure;
pub use torch::torch;
