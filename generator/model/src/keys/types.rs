//! The keys of `specs/types.toml`.

use super::{DTYPE, TEXTS, op};
use text::Shape::*;
use text::{Key, key};

pub const TABLE: &[Key] = &[
    key("version", Int, "The format of this file. Default: 1."),
    key("device", Table(DEVICE), "The device's dtypes, and which stands in for each of the others."),
    key("attributes", Map(&Table(ATTRIBUTE)), "Attribute types, by the name that specs give them."),
    key("cpp", Map(&Table(CPP)), "The library's C++ types."),
    key("params", Map(&Table(op::PARAM)), "Parameters that a spec's `params` may give by name alone."),
    key("constants", Map(&Table(CONSTANT)), "Values of the library's enums, by a name in upper case."),
];

pub const DEVICE: &[Key] = &[
    key("dtypes", Map(&Table(DEVICE_DTYPE)), "The dtypes that the device has."),
    key("stand_ins", Map(&DTYPE), "For each other dtype, the one that holds it on the device."),
];

pub const DEVICE_DTYPE: &[Key] = &[
    key("python", Text, "The dtype in Python."),
    key("cpp", Text, "The dtype in C++."),
    key("element", Text, "The C++ type of one element."),
];

pub const ATTRIBUTE_FORMS: &[&str] = &[
    "bool", "integer", "float", "double", "float_or_integer", "string", "array", "dense_array",
    "integer_or_array", "elements", "shape", "record", "enum", "struct", "opaque",
];

pub const ATTRIBUTE: &[Key] = &[
    key("form", Choice(ATTRIBUTE_FORMS), "How MLIR writes a value."),
    key("dtype", DTYPE, "The type of an integer, or of a list's entries."),
    key("cpp", Text, "The library's type, unless a parameter names another."),
    key("device", Text, "The attribute type that stands for this one in a device op."),
    key("mnemonic", Text, "The attribute's name in MLIR, such as `ttcore.reduce_type`."),
    key("cases", TEXTS, "An enum's cases."),
    key("fields", TEXTS, "A record's integer fields."),
    key("members", List(&Table(MEMBER)), "A struct's members, in the order of the library's C++ struct."),
    key("or", List(&Table(ALTERNATIVE)), "The other structs that a value may be."),
    key("variant", Text, "With `or`, the C++ type that holds any of the structs."),
    key("default", Any, "The default of a device op's attribute of this type. For a struct, a parameter's own `default` changes the members that it gives."),
    key("python", Text, "A struct's class in Python."),
];

pub const ALTERNATIVE: &[Key] = &[
    key("mnemonic", Text, "The attribute's name in MLIR."),
    key("python", Text, "Its class in Python."),
    key("cpp", Text, "Its class in C++."),
    key("members", List(&Table(MEMBER)), "Its members, in the order of the library's C++ struct."),
];

pub const MEMBER_FORMS: &[&str] = &["bool", "integer", "enum", "list", "cores", "activation"];

pub const MEMBER: &[Key] = &[
    key("name", Text, "Its name in MLIR."),
    key("in_library", Text, "Its name in Python and C++, if that differs."),
    key("form", Choice(MEMBER_FORMS), "What it holds. A list holds integers."),
    key("cases", Map(&Text), "For each case of an enum, its entry of `[constants]`. The cases of an activation are names of TTIR ops."),
    key("python", Text, "The Python class that takes a list's integers."),
    key("cpp", Text, "The C++ class that takes a list's integers."),
];

const CPP_FORMS: &[&str] = &[
    "plain", "integer", "float", "double", "list", "wrapped_list", "memory_config", "dtype", "layout",
    "device_pointer", "device",
];

pub const CPP: &[Key] = &[
    key("form", Choice(CPP_FORMS), "How C++ writes a value, or what a parameter of this type gets without one."),
    key("dtype", DTYPE, "The range of an integer. Default: `i32`."),
    key("element", Text, "A list's element type, where its spelling names none."),
    key("python", Text, "Python to write for a list, in which `$0` is its first integer."),
    key("cpp", Text, "C++ to write for a list, in which `$0` is its first integer."),
];

pub const CONSTANT: &[Key] = &[
    key("python", Text, "The value in Python. One of TTML has none."),
    key("cpp", Text, "The value in C++."),
];
