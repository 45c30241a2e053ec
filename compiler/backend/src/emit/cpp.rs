//! EmitC: a C++20 program for ttnn's C++ API.

use super::arguments::{Arguments, Spelling, shape};
use super::program::{Callee, Check, DEVICE, Function, L1_SMALL_SIZE, Program, Session, Statement};
use super::text::{Source, Text, float_digits};
use super::{CppType, Language, Names, Returns};
use crate::{Catalogue, DeviceDType};
use ir::{DType, Layout, Memory, Module, Number, Result, Shards};

pub const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch \
    char char8_t char16_t char32_t class co_await co_return co_yield compl concept const \
    const_cast consteval constexpr constinit continue decltype default delete do double \
    dynamic_cast else enum explicit export extern false float for friend goto if inline int long \
    mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public \
    register reinterpret_cast requires return short signed sizeof static static_assert \
    static_cast struct switch template this thread_local throw true try typedef typeid typename \
    typeof union unsigned using virtual void volatile wchar_t while xor xor_eq";

/// Lower-case macros, and the types and helpers that the program refers to.
const NEEDED: &str = "alloca assert errno linux offsetof setjmp stderr stdin stdout unix va_arg \
    va_copy va_end va_start bfloat16 const_eval_cache load_cached \
    device expect_shape from_list from_tuple int8_t int16_t \
    int32_t int64_t main make_input results size_t std tt ttnn ttsl uint8_t uint16_t uint32_t \
    uint64_t";

/// A scope of C++ in which the words of `taken` are not free either.
pub fn cpp_names(taken: &str) -> Names<'static> {
    Names::new(&format!("{KEYWORDS} {NEEDED} {taken}"))
}

/// Each header, with the text that shows a need for it.
const STANDARD_HEADERS: &[(&str, &str)] = &[
    ("algorithm", "std::ranges::equal"),
    ("any", "std::any"),
    ("array", "std::array"),
    ("cmath", "std::floor"),
    ("cstdint", "_t"),
    ("cstdlib", "std::exit"),
    ("iostream", "std::cerr"),
    ("limits", "std::numeric_limits"),
    ("map", "std::map"),
    ("optional", "std::optional"),
    ("random", "std::mt19937"),
    ("string", "std::string"),
    ("tuple", "std::get<Index>"),
    ("utility", "std::move"),
    ("variant", "std::get<ttnn::"),
    ("vector", "std::vector"),
];
const LIBRARY_HEADERS: &[&str] = &[
    "tt-metalium/bfloat16.hpp",
    "tt-metalium/mesh_device.hpp",
    "ttnn/operations/creation/creation.hpp",
    "ttnn/tensor/tensor.hpp",
    "ttnn/types.hpp",
];
const FABRIC_HEADER: &str = "tt-metalium/experimental/fabric/fabric.hpp";

const FROM_LIST: &str = "
// The first tensors of a list, whose entries may be optional.
template <std::size_t Count, typename List>
std::array<ttnn::Tensor, Count> from_list(List list) {
    std::array<ttnn::Tensor, Count> tensors;
    for (std::size_t index = 0; index < Count; ++index) {
        tensors[index] = std::optional<ttnn::Tensor>(list.at(index)).value();
    }
    return tensors;
}
";

const FROM_TUPLE: &str = "
// The first tensors of a tuple, whose entries may be optional.
template <std::size_t Count, typename Tuple>
std::array<ttnn::Tensor, Count> from_tuple(Tuple tuple) {
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
        return std::array{std::optional<ttnn::Tensor>(std::get<Index>(tuple)).value()...};
    }(std::make_index_sequence<Count>());
}
";

const LOAD_CACHED: &str = "
// The arguments of each const-eval function in its last call, and what it gave.
std::map<std::string, std::pair<std::vector<ttnn::Tensor>, std::any>> const_eval_cache;

// Calls the function again only if an argument is another tensor than last time.
template <typename Function, typename... Tensors>
auto load_cached(
    const std::string& name, Function function, ttnn::MeshDevice* device, Tensors... tensors
) {
    auto& [last, results] = const_eval_cache[name];
    std::vector<ttnn::Tensor> arguments{tensors...};
    const auto is_same = [](const ttnn::Tensor& a, const ttnn::Tensor& b) {
        return a.tensor_attributes == b.tensor_attributes;
    };
    if (!results.has_value() || !std::ranges::equal(last, arguments, is_same)) {
        results = function(device, tensors...);
        last = std::move(arguments);
    }
    return std::any_cast<decltype(function(device, tensors...))>(results);
}
";

const CHECK_HELPERS: &str = r#"
// Values uniform from low up to high. Without a memory config they stay on the host.
template <typename Element>
ttnn::Tensor make_input(
    ttnn::MeshDevice* device, const ttnn::Shape& shape, double low, double high,
    ttnn::DataType dtype, ttnn::Layout layout, std::optional<ttnn::MemoryConfig> memory_config
) {
    static std::mt19937 engine(0);
    std::uniform_real_distribution<double> uniform(low, high);
    std::vector<Element> values(shape.volume());
    for (Element& value : values) {
        const double drawn = uniform(engine);
        value = static_cast<Element>(std::is_integral_v<Element> ? std::floor(drawn) : drawn);
    }
    return ttnn::from_buffer(
        std::move(values), shape, dtype, memory_config ? device : nullptr, layout, memory_config
    );
}

void expect_shape(const ttnn::Tensor& result, const ttnn::Shape& expected) {
    if (!(result.logical_shape() == expected)) {
        std::cerr << "expected " << expected << ", but got " << result.logical_shape() << '\n';
        std::exit(1);
    }
}
"#;

/// A source file for a module of TTNN ops: its functions, and a `main` that checks each one.
pub fn cpp(module: &Module, catalogue: &Catalogue) -> Result<String> {
    let program = Program::new(module, catalogue, &Cpp)?;
    let mut out = Source::default();
    if !program.cpu_symbols.is_empty() {
        out.raw("\n// Link with the library that `opc compile --cpu-library` builds.\n");
        for symbol in &program.cpu_symbols {
            out.line(0, format!("extern \"C\" void {symbol}(void** buffers);"));
        }
    }
    // The namespace keeps a function called `sin` or `select` apart from the C library's.
    out.raw("\nnamespace program {\n");
    // The type table names a list's element as the library's own headers do.
    out.raw("\nusing ttnn::Tensor;\n");
    for (returns, helper) in [(Returns::List, FROM_LIST), (Returns::Tuple, FROM_TUPLE)] {
        let needs = |s: &Statement| matches!(s.callee, Callee::Library(_, how) if how == returns);
        if program.statements().any(needs) {
            out.raw(helper);
        }
    }
    if program.has_cache() {
        out.raw(LOAD_CACHED);
    }
    if program.has_cache()
        || program.statements().any(|statement| matches!(statement.callee, Callee::Function(_)))
    {
        out.raw("\n");
        program.functions.iter().for_each(|function| out.line(0, signature(function, ");")));
    }
    program.functions.iter().for_each(|function| write_function(&mut out, function));
    out.raw(CHECK_HELPERS);
    program.checks().try_for_each(|check| write_check(&mut out, check, catalogue))?;
    out.raw("\n}  // namespace program\n\nint main() {\n");
    program
        .sessions
        .iter()
        .for_each(|session| write_session(&mut out, session, program.has_cache()));
    out.raw("}\n");
    Ok(includes(&program, &out.0) + &out.0)
}

fn includes(program: &Program, body: &str) -> String {
    let mut out = Source::default();
    out.raw("// Generated by opc. Runs each function on seeded inputs, and checks its results' shapes.\n\n");
    let standard = STANDARD_HEADERS.iter().filter(|(_, sign)| body.contains(sign));
    standard.for_each(|(header, _)| out.line(0, format!("#include <{header}>")));
    let mut headers = program.headers.clone();
    headers.extend(LIBRARY_HEADERS);
    headers.extend(program.sessions.iter().any(|s| s.mesh != [1, 1]).then_some(FABRIC_HEADER));
    out.raw("\n");
    headers.iter().for_each(|header| out.line(0, format!("#include \"{header}\"")));
    out.0
}

fn signature(function: &Function, close: &str) -> Text {
    let returns = match function.returned.len() {
        0 => "void".to_owned(),
        1 => "ttnn::Tensor".to_owned(),
        count => format!("std::array<ttnn::Tensor, {count}>"),
    };
    let mut parameters = vec![format!("ttnn::MeshDevice* {DEVICE}").into()];
    parameters.extend(function.arguments.iter().map(|name| format!("ttnn::Tensor {name}").into()));
    Text::list(format!("{returns} {}(", function.name), parameters, close)
}

fn write_function(out: &mut Source, function: &Function) {
    out.raw("\n");
    out.line(0, signature(function, ") {"));
    function
        .statements
        .iter()
        .for_each(|statement| out.line(1, assignment(statement).suffixed(";")));
    match &function.returned[..] {
        [] => {}
        [only] => out.line(1, format!("return {only};")),
        several => {
            out.line(1, Text::list("return {", several.iter().map(Text::from).collect(), "};"))
        }
    }
    out.raw("}\n");
}

fn assignment(statement: &Statement) -> Text {
    let mut arguments = statement.arguments.clone();
    let (name, returns) = match &statement.callee {
        Callee::Verbatim(text) => return text.clone(),
        Callee::Cached(name) => {
            arguments
                .splice(0..0, [format!("\"{name}\""), format!("program::{name}")].map(Text::from));
            ("load_cached".to_owned(), Returns::Tensor)
        }
        Callee::Library(name, returns) => (name.to_string(), *returns),
        Callee::Function(name) => (format!("program::{name}"), Returns::Tensor),
    };
    let call = Text::call(&name, arguments);
    let (count, results) = (statement.results.len(), statement.results.join(", "));
    let (prefix, suffix) = match (returns, count) {
        (_, 0) => return call,
        (Returns::Tensor, 1) => (format!("ttnn::Tensor {results} = "), ""),
        (Returns::Tensor, _) => (format!("auto [{results}] = "), ""),
        (Returns::List, _) => (format!("auto [{results}] = from_list<{count}>("), ")"),
        (Returns::Tuple, _) => (format!("auto [{results}] = from_tuple<{count}>("), ")"),
        (Returns::Variant, _) => (format!("ttnn::Tensor {results} = std::get<ttnn::Tensor>("), ")"),
    };
    call.prefixed(&prefix).suffixed(suffix)
}

fn write_check(out: &mut Source, check: &Check, catalogue: &Catalogue) -> Result<()> {
    let mut arguments = vec![DEVICE.into()];
    for input in &check.inputs {
        let made = Arguments::for_input(&Cpp, catalogue, input.ty);
        let function = format!("make_input<{}>(", made.result_dtype()?.cpp_element);
        arguments.push(Text::packed(function, made.of_input(input)?, ")"));
    }
    let call = Text::call(&format!("program::{}", check.function), arguments).suffixed(";");
    out.raw(&format!("\nvoid {}(ttnn::MeshDevice* {DEVICE}) {{\n", check.name));
    out.line(1, if check.results.is_empty() { call } else { call.prefixed("auto results = ") });
    for (index, ty) in check.results.iter().enumerate() {
        let entry = if check.results.len() == 1 { String::new() } else { format!("[{index}]") };
        let arguments = vec![format!("results{entry}").into(), shape(&Cpp, &ty.shape)];
        out.line(1, Text::call("expect_shape", arguments).suffixed(";"));
    }
    out.raw("}\n");
    Ok(())
}

fn write_session(
    out: &mut Source,
    Session { mesh: [rows, columns], checks }: &Session,
    has_cache: bool,
) {
    let set_fabric = |out: &mut Source, config| {
        if rows * columns > 1 {
            let config = format!("tt::tt_fabric::FabricConfig::{config}");
            out.line(2, format!("tt::tt_fabric::SetFabricConfig({config});"));
        }
    };
    let (create, which) = if rows * columns == 1 {
        ("create_unit_mesh", "0".to_owned())
    } else {
        let shape = format!("ttnn::MeshShape({rows}, {columns})");
        ("create", format!("tt::tt_metal::distributed::MeshDeviceConfig({shape})"))
    };
    let arguments =
        vec![which.into(), Cpp.named("l1_small_size", L1_SMALL_SIZE.to_string().into())];
    out.line(1, "{");
    set_fabric(out, "FABRIC_1D");
    out.line(
        2,
        Text::group(format!("auto {DEVICE} = ttnn::MeshDevice::{create}("), arguments, ");"),
    );
    checks
        .iter()
        .for_each(|check| out.line(2, format!("program::{}({DEVICE}.get());", check.name)));
    if has_cache {
        out.line(2, "program::const_eval_cache.clear();");
    }
    out.line(2, format!("{DEVICE}->close();"));
    set_fabric(out, "DISABLED");
    out.line(1, "}");
}

/// An infinity or a NaN of type `ty`.
fn not_finite(value: f64, ty: &str) -> String {
    let sign = if value < 0.0 { "-" } else { "" };
    let name = if value.is_nan() { "quiet_NaN" } else { "infinity" };
    format!("{sign}std::numeric_limits<{ty}>::{name}()")
}

struct Cpp;

impl Spelling for Cpp {
    fn language(&self) -> Language {
        Language::Cpp
    }

    fn reserved(&self) -> [&'static str; 2] {
        [KEYWORDS, NEEDED]
    }

    fn absent(&self) -> &'static str {
        "std::nullopt"
    }

    fn bool(&self, value: bool) -> &'static str {
        if value { "true" } else { "false" }
    }

    fn string(&self, text: &str) -> String {
        // An octal escape ends after three digits, where a hexadecimal one would run on.
        let escaped = text.bytes().map(|byte| match byte {
            b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
            b' '..=b'~' => char::from(byte).to_string(),
            _ => format!("\\{byte:03o}"),
        });
        let length = if text.contains('\0') { format!(", {}", text.len()) } else { String::new() };
        format!("std::string(\"{}\"{length})", escaped.collect::<String>())
    }

    /// With the library's exact type, which picks among overloads and a variant's alternatives.
    fn int(&self, value: i128, ty: &CppType) -> String {
        let literal = match value {
            // The literal is the magnitude, negated, and this magnitude needs a wider type.
            _ if value == i32::MIN.into() => "INT32_MIN".into(),
            _ if value == i64::MIN.into() => "INT64_MIN".into(),
            _ if value > i32::MAX.into() && value <= u32::MAX.into() => format!("{value}u"),
            _ if value > i64::MAX.into() => format!("{value}u"),
            _ => value.to_string(),
        };
        match ty {
            CppType::Int { dtype: DType::Ui32, .. } => format!("{value}u"),
            CppType::Int { name, dtype } if !dtype.same_values(DType::I32) => {
                format!("{name}{{{literal}}}")
            }
            _ => literal,
        }
    }

    fn float(&self, value: f32) -> String {
        if value.is_finite() {
            float_digits(value) + "f"
        } else {
            not_finite(value.into(), "float")
        }
    }

    fn double(&self, value: f64) -> String {
        if value.is_finite() { format!("{value:?}") } else { not_finite(value, "double") }
    }

    fn list(&self, name: &str, wrapped: bool, items: Vec<Text>) -> Text {
        let (open, close) = if wrapped { ("({", "})") } else { ("{", "}") };
        Text::list(format!("{name}{open}"), items, close)
    }

    fn template<'t>(&self, [_, cpp]: [&'t str; 2]) -> &'t str {
        cpp
    }

    fn repeated(&self, name: &str, item: String, count: usize) -> Text {
        format!("{name}({count}, {item})").into()
    }

    fn element(&self, value: Number, dtype: &DeviceDType) -> String {
        match value {
            Number::Int(value) => self.int(value, &CppType::Plain),
            Number::Float(value) if dtype.dtype == DType::F32 => self.float(value as f32),
            Number::Float(value) => format!("{}({})", dtype.cpp_element, self.float(value as f32)),
        }
    }

    fn layout(&self, layout: Layout) -> &'static str {
        if layout.tiled { "ttnn::Layout::TILE" } else { "ttnn::Layout::ROW_MAJOR" }
    }

    fn memory_config(&self, memory: Memory, shards: Option<Shards>) -> Option<Text> {
        let Some(Shards { cores, shape: [rows, columns] }) = shards else {
            let name = memory.name().to_uppercase();
            return (memory != Memory::Host).then(|| format!("ttnn::{name}_MEMORY_CONFIG").into());
        };
        let [_, (open, ranges, close)] = dialect::core_range_set(&cores);
        let shards = vec![
            Text::group(open, ranges.into_iter().map(Text::from).collect(), close),
            format!("std::array<uint32_t, 2>{{{rows}, {columns}}}").into(),
            "tt::tt_metal::ShardOrientation::ROW_MAJOR".into(),
        ];
        let config = vec![
            format!("ttnn::TensorMemoryLayout::{}", memory.name().to_uppercase()).into(),
            "ttnn::BufferType::L1".into(),
            Text::call("tt::tt_metal::ShardSpec", shards),
        ];
        Some(Text::call("ttnn::MemoryConfig", config))
    }

    fn named(&self, name: &str, value: Text) -> Text {
        value.prefixed(&format!("/*{name}=*/"))
    }
}
