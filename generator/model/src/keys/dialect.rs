//! The keys of a dialect, of its ops and of its passes.

use super::op::RULES;
use super::{INTS, TEXTS};
use text::Shape::*;
use text::{Key, key};

const SUMMARY: Key = key("summary", Text, "What it is or does, in one sentence.");
const DESCRIPTION: Key = key("description", Text, "More about it, for its ODS definition.");
const VERSION: Key = key("version", Int, "The spec format. Default: 1.");
const EXTENDS: Key = key("extends", Text, "A base: `_<name>`, in the same dialect.");
const DEPENDS: Key = key("depends", TEXTS, "Dialects that it needs loaded. Those that it names are added.");
const LET: Key = key("let", OneOrMany(&Expression), "`let` statements that its rules can use.");
const VERIFY: Key = key("verify", RULES, "Rules that it must meet, in order.");
const NAME: Key = key("name", Text, "Its name in formulas.");
const EFFECTS: Key = key("effects", OneOrMany(&Choice(&["read", "write", "allocate", "free"])), "What the op does to memory.");
const WHEN: Key = key("when", Expression, "Conditions joined by `&&`, among them `let Some(x) = ..`.");
const BECOMES: Key = key("becomes", Expression, "A value for each result. It may build ops.");

pub const DIALECT: &[Key] = &[
    SUMMARY,
    DESCRIPTION,
    key("cpp_name", Text, "How C++ spells it, as in `QNetDialect`. Default: its name in camel case."),
    key("cpp_namespace", Text, "Default: `mlir::<dialect>`."),
    DEPENDS,
    key("upstream", Bool, "The dialect is MLIR's own, and only declared here."),
    key("complete", Bool, "For an upstream dialect: it has no op but those that are declared."),
    key("enums", Map(&Table(ENUM)), "Enums, by name."),
    key("types", Map(&Table(SYMBOL)), "Types, by name."),
    key("attributes", Map(&Table(SYMBOL)), "Attributes, by name."),
    key("traits", Map(&Table(TRAIT)), "Rules that ops can share, by name."),
    key("interfaces", Map(&Table(INTERFACE)), "Rules, attributes and methods that ops can share, by name."),
    key("ops", Map(&Table(OP)), "Ops that have no file of their own."),
    key("passes", Map(&Table(PASS)), "Passes that have no file of their own."),
    VERSION,
];

pub const ENUM: &[Key] = &[
    SUMMARY,
    key("cases", TEXTS, "The names."),
    key("values", INTS, "The value of each case. Default: 0, 1, 2 and so on, or with `bits` 1, 2, 4 and so on."),
    key("bits", Bool, "A value may have any number of the cases."),
    key("separator", Choice(&["|", " | ", ",", ", "]), "With `bits`, what stands between the cases of a value. Default: `|`."),
    key("dtype", Choice(&["i32", "i64"]), "The integer that holds a case. Default: `i32`."),
];

pub const SYMBOL: &[Key] = &[
    SUMMARY,
    DESCRIPTION,
    key("params", List(&Table(PARAM)), "Its parameters."),
    key("format", Text, "What follows its name, as in ODS. Default: its parameters between `<` and `>`."),
    LET,
    VERIFY,
];
pub const TRAIT: &[Key] = &[SUMMARY, LET, VERIFY];

pub const INTERFACE: &[Key] = &[
    SUMMARY,
    LET,
    VERIFY,
    key("attrs", List(&Table(SHARED_ATTR)), "Attributes that each of its ops must have."),
    key("methods", List(&Table(METHOD)), "Values that each of its ops gives."),
];

pub const METHOD: &[Key] = &[
    NAME,
    SUMMARY,
    key("type", Text, "`int`, `float`, `bool`, `string`, `type`, `attribute`, `value`, `op` or an enum; `[value]` for a list, `value?` for an optional."),
    key("arguments", List(&Table(ARGUMENT)), "What a call gives it."),
    key("default", Expression, "Its value for an op that gives none."),
];

pub const ARGUMENT: &[Key] = &[NAME, key("type", Text, "As for a method, but neither a list nor an optional.")];

const TYPE: Key = key("type", Text, "An attribute type such as `i64`, `string`, `type`, an enum or `#demo.pair`.");
const OF: Key = key("of", TEXTS, "For the type `type`, a constraint.");
const MIN: Key = key("min", Number, "The least value, of each entry for a list.");
const ONE_OF: Key = key("one_of", List(&Either(&[Text, Int])), "The allowed strings or integers.");
const LEN: Key = key("len", INTS, "For a list, the allowed length or lengths.");
const OPTIONAL: Key = key("optional", Bool, "It may be absent.");
const DEFAULT: Key = key("default", Any, "Its value if it is left out.");

pub const PARAM: &[Key] = &[NAME, TYPE, OF, MIN, ONE_OF, LEN];
pub const SHARED_ATTR: &[Key] = &[NAME, TYPE, OF, MIN, ONE_OF, LEN, OPTIONAL];
pub const ATTR: &[Key] = &[NAME, TYPE, OF, MIN, ONE_OF, LEN, OPTIONAL, DEFAULT];

pub const TRAITS: Key = key("traits", TEXTS, "Built-in traits, and the traits and interfaces of dialects.");
pub const METHODS: Key = key("methods", Map(&Expression), "The value of each method of its interfaces.");
pub const FOLDS: Key = key("folds", List(&Table(FOLD)), "What `--canonicalize` replaces the op by.");
pub const PATTERNS: Key = key("patterns", List(&Table(OWN_PATTERN)), "Folds that have names, and may erase other ops. They are tried after the `folds`.");
pub const OF_ANY_OP: [&str; 4] = ["traits", "methods", "folds", "patterns"];

pub const OP: &[Key] = &[
    SUMMARY,
    DESCRIPTION,
    EXTENDS,
    key("operands", List(&Either(&[Text, Table(OPERAND)])), "Each a name or a table."),
    key("attrs", List(&Table(ATTR)), "Its attributes."),
    key("results", List(&Either(&[Text, Table(RESULT)])), "Each a name or a table. Default: none."),
    key("regions", List(&Either(&[Text, Table(REGION)])), "Each a name or a table."),
    key("successors", List(&Either(&[Text, Table(SUCCESSOR)])), "The blocks that it may branch to. Each a name or a table."),
    key("flow", List(&Table(FLOW)), "How control moves between the op and its regions."),
    key("custom", Choice(&["verify"]), "Its last check is hand-written, in `custom/<dialect>.rs`."),
    TRAITS,
    EFFECTS,
    key("format", Text, "Its assembly format, as in ODS."),
    LET,
    VERIFY,
    METHODS,
    FOLDS,
    PATTERNS,
    key("cases", List(&Table(OP_CASE)), "Examples, which become its tests."),
    VERSION,
];

const CONSTRAINT: Key = key("type", TEXTS, "A constraint such as `i32`, `int` or `!demo.array<int, _>`, or a list of which one must hold.");
const SAME_AS: Key = key("same_as", Text, "An operand or a result whose type it has.");
const VARIADIC: Key = key("variadic", Bool, "It is a list of values.");

pub const OPERAND: &[Key] = &[NAME, CONSTRAINT, SAME_AS, OPTIONAL, VARIADIC, EFFECTS];
pub const RESULT: &[Key] = &[
    NAME, CONSTRAINT, SAME_AS, OPTIONAL, VARIADIC, EFFECTS,
    key("printed_as", Text, "The name that is printed in place of its number."),
    key("infer", Expression, "Its type, from operands and attributes."),
];

pub const REGION: &[Key] = &[
    NAME,
    key("arguments", List(&TEXTS), "A constraint for each argument."),
    key("ends_with", Text, "The op that ends it."),
    key("many_blocks", Bool, "It may have more than one block."),
];

pub const SUCCESSOR: &[Key] = &[
    NAME,
    key("variadic", Bool, "It is a list of blocks. Only the last successor can be."),
    key("operands", Text, "The variadic operand whose values the block takes."),
];

pub const FLOW: &[Key] = &[
    key("from", Text, "A region, or `op` for the start."),
    key("to", TEXTS, "The regions that may run next, and `op` for the end."),
    key("operands", Text, "From `op`, the variadic operand whose values go along."),
];

pub const CHECK: &[Key] = &[key("on", Text, "An op, a trait or an interface."), LET, VERIFY];

pub const FOLD: &[Key] = &[WHEN, BECOMES];

const IR: Key = key("ir", Text, "MLIR text.");
const REJECTS: Key = key("rejects", Text, "Part of the error that it must give.");
pub const OP_CASE: &[Key] = &[IR, REJECTS];
pub const PASS_CASE: &[Key] = &[
    IR,
    key("options", Text, "As the flag takes them: `max-depth=3 strict`."),
    key("gives", Text, "The IR after the pass."),
    REJECTS,
];

pub const PASS: &[Key] = &[
    SUMMARY,
    DESCRIPTION,
    EXTENDS,
    key("anchor", Text, "The op whose contents it changes. Default: the module."),
    DEPENDS,
    key("options", List(&Table(OPTION)), "What its flag takes."),
    key("prelude", Expression, "Builds ops at the start of the anchor, before any pattern runs."),
    key("patterns", List(&Table(PATTERN)), "For each op they are tried in order."),
    key("conditions", Map(&Expression), "Conditions that the `when` of any pattern can list by name."),
    key("checks", List(&Table(CHECK)), "Rules that ops must meet before any pattern runs."),
    key("fold", Bool, "Also apply each op's own folds and patterns. Default: true, if there are patterns."),
    key("hoist_constants", Bool, "Merge equal constants, and move them to the front. Default: true, if there are patterns."),
    key("custom", Choice(&["run"]), "The pass is hand-written, in `custom/<dialect>.rs`."),
    key("conversion", Choice(&["partial", "full"]), "Without this, the patterns are applied greedily."),
    key("types", List(&Table(TYPE_RULE)), "The type converter. The first rule that fits counts."),
    key("legal", TEXTS, "Dialects and ops that may stay."),
    key("illegal", TEXTS, "Dialects and ops that must go."),
    key("retyped", TEXTS, "Dialects and ops that stay, with their types converted."),
    key("cases", List(&Table(PASS_CASE)), "Examples, which become its tests."),
    VERSION,
];

pub const OPTION: &[Key] = &[NAME, SUMMARY, key("type", Choice(&["bool", "i64", "f64", "string"]), "Its type."), DEFAULT];

const PATTERN_NAME: Key = key("name", Text, "Its name in messages.");
const ERASE: Key = key("erase", OneOrMany(&Expression), "Further ops to erase, which `when` has named.");

pub const PATTERN: &[Key] = &[
    PATTERN_NAME,
    SUMMARY,
    key("on", Text, "An op, a trait or an interface."),
    WHEN,
    BECOMES,
    ERASE,
];

pub const OWN_PATTERN: &[Key] = &[PATTERN_NAME, SUMMARY, WHEN, BECOMES, ERASE];

const EXAMPLE: Key = key("example", Text, "A function in MLIR that it applies to, if a random search finds none.");
pub const TENSOR_FOLD: &[Key] = &[WHEN, BECOMES, EXAMPLE];
pub const TENSOR_PATTERN: &[Key] = &[
    PATTERN_NAME,
    SUMMARY,
    WHEN,
    BECOMES,
    ERASE,
    EXAMPLE,
    key("decomposes", Bool, "`true` if `--ttir-to-ttir-decomposition` applies it, and not `--canonicalize`."),
];

pub const TYPE_RULE: &[Key] = &[
    key("from", TEXTS, "A constraint."),
    key("to", Expression, "The new type. It sees the old one as `from`."),
];
