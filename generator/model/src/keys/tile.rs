//! The keys of `[llk]`.

use super::TEXTS;
use text::Shape::*;
use text::{Key, key};

pub const LLK: &[&[Key]] = &[KERNEL, PATH];
pub const INT: &[&[Key]] = &[KERNEL];
pub const PART: &[&[Key]] = &[KERNEL, &[
    key("inputs", TEXTS, "The names of its input tiles."),
    key("truncates", Bool, "With `chip`: a bf16 result is truncated, and not rounded."),
]];

const KERNEL: &[Key] = &[
    key("tile", Text, "The stem of the kernel's names, and its name after `llk::`. Default: the spec's name."),
    key("symbol", Text, "The function of the compute API. Default: `<tile>_tile`."),
    key("init", Text, "Its init function. Default: `<tile>_tile_init`."),
    key("header", Text, "The shim's path. Default: `api/compute/eltwise_unary/<tile>.h`."),
    key("guard", Text, "The macro under which `sfpu_split_includes.h` includes the header."),
    key("formula", Expression, "What the vector unit computes for one element. Default: `golden.formula`."),
    key("template", TEXTS, "Template parameters: `dst`, `format`, or one such as `bool approx = false`."),
    key("trailing", TEXTS, "Defaulted arguments, which the shim accepts and ignores."),
    key("init_template", TEXTS, "The init's template parameters."),
    key("init_trailing", TEXTS, "The init's defaulted arguments."),
    key("modes", Table(MODES), "The comparisons that tell the modes, where no template parameter does so by its name."),
];

const PATH: &[Key] = &[
    key("params", OneOrMany(&Either(&[Text, Table(PARAM)])), "Attributes, which travel as 32-bit patterns, and values that the host works out."),
    key("transposed", Bool, "Each element comes from its mirror image in the diagonal."),
    key("composed", Bool, "The header includes its parts' headers, and has no function for the op."),
    key("steps", Expression, "In place of a kernel, nested calls of other ops' kernels and of `parts`."),
    key("d2m", Text, "The D2M op, after `tile_`. Default: `tile`, less `_binary`."),
    key("before", Text, "An op whose kernel is applied to an f32 first operand before this one's."),
    key("fpu", Text, "The stem of the matrix unit's `<stem>_tiles`."),
    key("float", Bool, "`false` if this table is the integer kernel."),
    key("int", Joined(INT), "The integer kernel. `{}` gives `<tile>_tile_int32`."),
    key("parts", List(&Joined(PART)), "Kernels that belong to no op, each with `tile`, `inputs` and `formula`."),
    key("functions", Map(&Expression), "Closures that any tile formula may call, such as `half = \"|x| 0.5 * x\"`."),
    key("enums", Map(&List(&Text)), "Enums that the header declares, with their cases."),
    key("ported", Bool, "The formula is the hardware's approximation."),
    key("chip", Bool, "The float kernel has the chip's arithmetic, bit for bit, also in what it calls."),
    key("truncates", Bool, "With `chip`: a bf16 result is truncated, and not rounded."),
    key("digest", Table(CHIPS), "With `chip`: the real kernel's results, as `accuracy` prints them. It becomes a test."),
    key("max_ulp", Table(BOUNDS), "The largest error in the exact mode. It becomes a test."),
    key("domain", List(&Number), "`[low, high]`: the inputs that `max_ulp` holds for. Default: all finite ones."),
];

pub const MODES: &[Key] = &[
    key("approx", Text, "C++ that holds in the approximate mode, such as `mode == Mode::Fast`."),
    key("dst32", Text, "C++ that holds when DST has 32 bits for each element."),
];

pub const PARAM: &[Key] = &[
    key("name", Text, "Its name in the formula."),
    key("lane", Choice(&["float", "int"]), "How its 32 bits are read. Default: as the kernel reads its inputs."),
    key("share_of", Text, "A float attribute from 0 to 1, which the kernel gets as a share of the largest i32."),
];

pub const BOUNDS: &[Key] = &[
    key("bf16", Number, "The bound in ULP, on every bf16 input."),
    key("f32", Number, "The bound in ULP, on a sweep of f32 inputs."),
];

pub const CHIPS: &[Key] = &[
    key("wormhole", Table(DIGESTS), "The digests of Wormhole's results."),
    key("blackhole", Table(DIGESTS), "The digests of Blackhole's results."),
];

pub const DIGESTS: &[Key] = &[
    key("bf16", Text, "The digest of its results on every bf16 input."),
    key("f32", Text, "The digest of its results on a sweep of f32 inputs."),
    key("bf16_approx", Text, "As `bf16`, in the approximate mode."),
    key("f32_approx", Text, "As `f32`, in the approximate mode."),
];
