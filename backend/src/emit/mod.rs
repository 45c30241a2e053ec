//! Programs that call the ttnn library, in Python and in C++.

mod call;

pub use call::{Arg, CppType, Language, LibraryCall, Param, Returns};
