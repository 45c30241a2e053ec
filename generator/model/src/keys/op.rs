//! The keys of an op's spec, and of a base.

use super::{DTYPE, INTS, TEXTS, dialect, tile};
use text::Shape::*;
use text::{Key, Names, Shape, key};

pub const SPEC: &[Key] = &[
    key("summary", Text, "What the op does, in one sentence."),
    key("extends", Text, "A base: the file `_<name>.toml`. Tables merge; `let`, `verify` and `cases` add to the base's; any other key replaces it."),
    key("operands", OPERANDS, "The op's tensors, each a name or a table."),
    key("attrs", ATTRS, "The op's attributes."),
    key("results", RESULTS, "The op's results. Default: one named `result`, or none if an operand is in place."),
    key("let", OneOrMany(&Expression), "`let` statements that every expression in TTIR's terms can use."),
    key("verify", RULES, "Rules that the op must meet, in order."),
    key("golden", Table(GOLDEN), "What the op computes."),
    key("ttnn", Table(TTNN), "The device op, and the way to it. Without this, the golden formula is lowered primitive by primitive."),
    key("llk", Joined(tile::LLK), "The op's tile kernels."),
    dialect::TRAITS,
    dialect::METHODS,
    TENSOR_FOLDS,
    TENSOR_PATTERNS,
    key("fuses", Either(&[Bool, List(&Either(&[Expression, Table(SPELLING)]))]), "`true` if the op replaces its own formula where that is written out in other ops, or a list of further formulas that it replaces."),
    key("folder", Bool, "`true` if the op gets a constant folder in tt-mlir. Its formula must be elementwise."),
    key("cases", CASES, "Examples, which become the op's tests in every layer."),
    key("implements", Either(&[OneOrMany(&Named(Names::Primitives)), Map(&Expression)]), "The primitive that this op is, or for each primitive an expression in terms of its arguments."),
    key("aten", Map(&Expression), "For each call of an ATen op, such as `add(a, b, alpha: float)`, its formula. `add-op` writes new specs with these."),
    key("composites", List(&Either(&[Text, Table(COMPOSITE)])), "The StableHLO composites that become this op."),
    key("stablehlo", List(&Either(&[Text, Table(STABLEHLO)])), "The StableHLO and CHLO ops, and the targets of custom calls, that become this op."),
    key("ttir", Bool, "`false` if the op exists only in TTNN."),
    key("custom", Choice(&["golden", "lower"]), "The one layer that `custom/<op>.rs` holds, written by hand."),
    key("version", Int, "The spec format. Default: 1."),
];

const TENSOR_FOLDS: Key = Key { shape: List(&Table(dialect::TENSOR_FOLD)), ..dialect::FOLDS };
const TENSOR_PATTERNS: Key = Key { shape: List(&Table(dialect::TENSOR_PATTERN)), ..dialect::PATTERNS };
const OPERANDS: Shape = List(&Either(&[Text, Table(OPERAND)]));
const ATTRS: Shape = List(&Table(ATTR));
const RESULTS: Shape = List(&Either(&[Text, Table(RESULT)]));
pub const RULES: Shape = List(&Table(RULE));
const CASES: Shape = List(&Open(CASE, &Either(&[Table(INPUT), List(&Any), Text, Number, Bool])));

const PORT_DTYPE: Key = key("dtype", Either(&[Choice(&["int", "float"]), OneOrMany(&DTYPE)]), "`int`, `float`, or the allowed dtypes.");
const PORT_RANK: Key = key("rank", INTS, "The allowed rank or ranks.");

pub const OPERAND: &[Key] = &[
    key("name", Text, "Its name in formulas and cases."),
    PORT_DTYPE,
    PORT_RANK,
    key("optional", Bool, "It may be absent."),
    key("variadic", Bool, "It is a list of tensors."),
    key("in_place", Bool, "The op changes it, and has no results."),
    key("flag", Text, "In a composite or a custom call, the bool attribute that says whether it is there."),
];

pub const RESULT: &[Key] = &[
    key("name", Text, "Its name in formulas and cases."),
    PORT_DTYPE,
    PORT_RANK,
    key("variadic", Bool, "It is a list of tensors. Only for the last result."),
    key("when", Expression, "Whether it is there. Only for the last result."),
    key("shape", Expression, "The shape that the formula gives it. Exported verifiers compare with this, instead of following the formula."),
];

pub const ATTR: &[Key] = &[
    key("name", Text, "Its name in MLIR, formulas and cases."),
    key("type", Named(Names::AttributeTypes), "An entry of `[attributes]` in `specs/types.toml`."),
    key("default", Any, "Its value where it is left out."),
    key("optional", Bool, "It may be absent."),
    key("axis_of", Expression, "An operand, or a rank. The axis is checked, and formulas see it counted from the front."),
    key("len", INTS, "The allowed length or lengths of a list. A one-or-many value is repeated up to the last."),
    key("min", Number, "The least value, of each entry for a list."),
    key("one_of", List(&Either(&[Text, Int])), "The allowed strings or integers."),
    key("unused", Text, "Why no layer reads the attribute."),
];

pub const RULE: &[Key] = &[
    key("that", Expression, "What must hold."),
    key("error", Text, "The message if it does not. `{...}` is an expression, and `{{` a brace."),
];

pub const GOLDEN: &[Key] = &[
    key("formula", Expression, "The result, a tuple of results, or the new values of the in-place operands."),
    key("torch", Text, "The same in PyTorch, as the independent reference: Python statements that end in an expression."),
    key("traced", Bool, "`true` if the formula and `torch` both come from ttnn's reference, so that only real kernels are an independent judge."),
    key("none", Text, "Why the op has no values."),
];

pub const TTNN: &[Key] = &[
    key("header", Text, "The C++ header. It says that the spec defines a device op."),
    key("library", Choice(&["ttnn", "ttml"]), "`ttml` for a function under `ttml::metal::`, in tt-train's library. That has no Python binding."),
    key("sources", List(&Text), "The files of TTML that tt-mlir must compile for the function."),
    key("function", Text, "The Python function under `ttnn.`. Default: the op's name."),
    key("op", Text, "The name in the TTNN dialect. Default: the last part of `function`."),
    key("cpp_function", Text, "The C++ function under `ttnn::`. Default: `function`, with `::` for `.`."),
    key("returns", Choice(&["tensor", "list", "tuple", "variant"]), "How C++ returns results. Default: `tensor` for one result, else `list`."),
    key("params", List(&Either(&[Text, Table(PARAM)])), "The library's parameters, in C++ order. Default: operands, attributes, `memory_config`."),
    key("when", Expression, "When the device op, or `lower`, applies. Otherwise the golden formula is lowered."),
    key("lower", Expression, "The outputs, from `ttir::` calls, `ttnn::` calls and primitives."),
    key("none", Text, "Why the op has no device form."),
    key("results", RESULTS, "The device op's results, if they differ."),
    key("formula", Expression, "What the device op computes, in its own terms. Default: the golden formula."),
    key("verify", RULES, "Further rules of the device op."),
    key("workarounds", List(&Table(WORKAROUND)), "What the device demands of each operand, or makes of each result."),
    key("faults", List(&Table(FAULT)), "Calls that the library takes, and that its kernel gets wrong. The compiler refuses them."),
    key("precision", OneOrMany(&Either(&[Number, Table(PRECISION)])), "The relative error of its arithmetic on the device, where that is coarser than the declared type."),
    key("unchecked", Table(UNCHECKED), "What a judge cannot hold the op to, with the reason."),
    TENSOR_FOLDS,
    TENSOR_PATTERNS,
    key("composite", Bool, "`true` if tt-mlir's fusions and StableHLO patterns make a `ttcore.composite`, which becomes the device op only if that accepts it."),
    key("no_model", Text, "Why OpModel has no answer."),
];

pub const FAULT: &[Key] = &[
    key("when", Expression, "Which calls, in the device op's terms."),
    key("effect", Text, "What the kernel does with them."),
];

pub const PRECISION: &[Key] = &[
    key("relative", Number, "The error as a share of each operand and each result."),
    key("absolute", Number, "The error of each result, however small that is."),
    key("dtype", DTYPE, "The entry holds only where this is the op's narrowest float."),
];

pub const UNCHECKED: &[Key] = &[
    key("values", Text, "Why real kernels need not give the golden's values at all."),
    key("nan", Text, "What the kernel does with a NaN, in place of what the formula does."),
    key("infinities", Text, "What the kernel does with an infinity, in place of what the formula does."),
    key("reference", Text, "Why ttnn's own torch reference cannot judge the call."),
];

pub const PARAM: &[Key] = &[
    key("from", Text, "The operand or attribute that it passes on."),
    key("name", Text, "Its name in the TTNN dialect, and its Python keyword."),
    key("type", Text, "An attribute type, `tensor` or `tensors`, which makes it a field of the device op. A `?` after it makes it optional."),
    key("value", Expression, "Its value: computed when lowering if it has a `type`, and otherwise seen only by the library."),
    key("default", Any, "The default of an attribute that has a `type`. Without `value`, lowering leaves it at that."),
    key("cpp", Text, "Its C++ type, which a value must fit."),
    key("keyword", Either(&[Bool, Text]), "`true` if Python takes it by keyword, or the keyword if that is not its name."),
    key("only", Choice(&["python", "cpp", "dialect"]), "The one language that has it, or `dialect` to keep it from the library."),
    key("in_place", Bool, "Whether the device op changes this operand, if that differs from the TTIR op."),
];

pub const WORKAROUND: &[Key] = &[
    key("operand", Text, "The operand that it is about."),
    key("result", Text, "The result that it is about."),
    key("dtypes", Either(&[List(&DTYPE), Expression]), "The allowed dtypes. A tensor goes to the first that holds its values."),
    key("layout", Choice(&["tile", "row_major"]), "The layout that the tensor must have."),
    key("memory", Choice(&["host", "dram", "l1", "any", "height_sharded"]), "Where the tensor must be. `any` allows the host too."),
    key("cores", Expression, "How many cores a `height_sharded` tensor is spread over."),
    key("reason", Text, "Why it stays although the mock chip takes the call without it."),
    key("when", Expression, "When the entry applies."),
];

/// Beside these, a case gives each operand, attribute and result by name.
pub const CASE: &[Key] = &[
    key("rejects", Text, "Part of the error that the verifier must give."),
    key("tolerance", Number, "The simulator's allowed error against the golden."),
    key("mesh", List(&Int), "Rows and columns of devices, such as `[1, 2]`."),
];

pub const INPUT: &[Key] = &[
    key("type", Text, "A tensor type, such as `4x64xbf16`."),
    key("range", List(&Number), "`[low, high]` for its seeded values. An integer range leaves out `high`."),
    key("values", Either(&[List(&Any), Number, Bool]), "Its values, flat or nested."),
];

const FOREIGN_OPERANDS: Key = key("operands", OPERANDS, "Its operands, where they are not the op's.");
const FOREIGN_ATTRS: Key = key("attrs", ATTRS, "Its attributes, where they are not the op's. `result_count` is its number of results.");
const FOREIGN_RESULTS: Key = key("results", RESULTS, "Its results, where they are not the op's.");
const FOREIGN_CASES: Key = key("cases", CASES, "Needed beside `operands`, `attrs` or `results`. An operand with `values` is a constant.");

pub const COMPOSITE: &[Key] = &[
    key("name", TEXTS, "The composite's name, or a list of them."),
    FOREIGN_OPERANDS,
    FOREIGN_ATTRS,
    FOREIGN_RESULTS,
    key("becomes", Expression, "Its results, from `ttir::` calls alone. Default: the op, on the arguments that have the same names."),
    key("approximate", Bool, "`true` if the op's values differ from the decomposition's. Only `--legalize-stablehlo-composite-to-ttir` then converts it."),
    FOREIGN_CASES,
];

pub const STABLEHLO: &[Key] = &[
    key("name", TEXTS, "The op's name or the custom call's target, or a list of them."),
    FOREIGN_OPERANDS,
    FOREIGN_ATTRS,
    FOREIGN_RESULTS,
    key("let", OneOrMany(&Expression), "`let` statements for `when` and `becomes`."),
    key("when", Expression, "The forms that this entry takes. Entries with a `when` are tried first."),
    key("becomes", Expression, "Its results, from `ttir::` calls and primitives. Default: the op, on the arguments that have the same names."),
    key("shards", List(&Map(&Int)), "For a custom call, each set of axes along which it can be split, such as `{ query = 1, key = 1, result = 1 }`."),
    FOREIGN_CASES,
];

pub const SPELLING: &[Key] = &[
    key("from", OneOrMany(&Expression), "Formulas that have the op's values. Without it, the entry restricts the op's own formula."),
    key("let", OneOrMany(&Expression), "`let` statements for `when` and `from`."),
    key("when", Expression, "The operands and attributes that it is for."),
];
