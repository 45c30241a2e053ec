//! Exports of device ops that are reached or called in an unusual way.

use crate::export::{DEFINITIONS, EXPORT, VERIFIERS, disown, sources, with, with_tree};
use crate::scratch::{PICK, Scratch, edited};

const CONVERSION: &str = "tree/lib/Conversion/TTIRToTTNN/TTIRToTTNN.cpp";
const RESOLVER: &str = "tree/lib/Dialect/TTNN/Transforms/TTNNResolveComposites.cpp";
const STABLEHLO: &str = "tree/lib/Conversion/StableHLOToTTIR/StableHLOToTTIRPatterns.cpp";
const DOUBLED: &str = r#"summary = "Twice the input."
operands = ["input"]

[golden]
formula = "input + input"
torch = "input * 2"

[ttnn]
header = "double.hpp"

[[cases]]
input = "4x8xf32"
"#;

fn tree_for(spec: &str) -> Scratch {
    let scratch = with_tree();
    scratch.spec("pick", spec);
    scratch
}

/// With the ops that a formula's primitives become.
fn with_catalogue(spec: &str) -> Scratch {
    let scratch = Scratch::with_catalogue(spec);
    for (path, text) in sources(&with_tree()) {
        scratch.write(&format!("tree/{path}"), &text);
    }
    scratch
}

fn composite() -> String {
    let spec = "stablehlo = [\"tt.pick\"]\n".to_owned() + DOUBLED;
    edited(&spec, "[ttnn]", "[ttnn]\ncomposite = true")
}

#[test]
fn a_composite_is_promoted_where_the_tree_resolves_composites() {
    let scratch = with_catalogue(&composite());
    scratch.succeed(&with("--no-format"));
    let entry = "registry[\"pick\"] = getCompositeEntry<ttir::PickOp, PickOp>(";
    assert!(scratch.read(RESOLVER).contains(entry), "{}", scratch.read(RESOLVER));
    assert!(scratch.read(STABLEHLO).contains("wrapInComposite(rewriter, \"pick\""));

    let older = with_catalogue(&composite());
    std::fs::remove_file(older.path("tree/include/ttmlir/Dialect/TTIR/Utils/Utils.h")).unwrap();
    assert!(older.succeed(&EXPORT).stderr.contains("the layer `promotion` is left out"));
    assert!(!older.read(STABLEHLO).contains("wrapInComposite"));
}

#[test]
fn a_lowering_that_does_more_than_call_is_no_composite() {
    let spec = edited(
        &composite(),
        "composite = true",
        "composite = true\nlower = \"ttnn::pick(input + input)\"",
    );
    let said = with_catalogue(&spec).fail(&EXPORT);
    assert!(said.contains("cannot be a `composite`") && said.contains("`input`"), "{said}");
}

fn in_ttml() -> String {
    let library = "library = \"ttml\"\nsources = [\"metal/ops/gather.cpp\"]\nheader = \"metal/ops/gather.hpp\"";
    edited(PICK, "header = \"gather.hpp\"", library)
}

#[test]
fn a_function_of_ttml_is_compiled_and_called_from_cpp_alone() {
    let scratch = tree_for(&in_ttml());
    let notes = scratch.succeed(&EXPORT).stderr;
    assert!(
        ["`emitpy` is left out", "`op-model` is left out"].iter().all(|it| notes.contains(it)),
        "{notes}"
    );
    for (path, text) in [
        ("third_party/ttml/CMakeLists.txt", "${TTML_SOURCE_DIR}/metal/ops/gather.cpp\n)"),
        ("runtime/lib/ttnn/operations/ttml/CMakeLists.txt", "  gather.cpp\n)"),
        ("runtime/lib/ttnn/operations/ttml/gather.cpp", "#include \"metal/ops/gather.hpp\""),
        ("runtime/lib/ttnn/operations/ttml/gather.cpp", "= ::ttml::metal::gather(input"),
        ("lib/Conversion/TTNNToEmitC/TTNNToEmitC.cpp", "return \"ttml::metal::gather\";"),
        ("include/ttmlir/Dialect/TTNN/IR/TTNNOps.td", "OpModelExempt"),
    ] {
        assert!(scratch.read(&format!("tree/{path}")).contains(text), "no `{text}` in {path}");
    }
    assert!(!scratch.read("tree/runtime/include/tt/runtime/detail/ttnn/ttnn.h").contains("gather"));
}

#[test]
fn no_judge_that_needs_python_rules_on_a_function_of_ttml() {
    let shown = Scratch::with_catalogue(&in_ttml()).succeed(&["try", "pick"]).stdout;
    for row in ["EmitPy", "ttnn call", "values on the chip"] {
        let line = shown.lines().find(|it| it.trim_start().starts_with(row)).unwrap();
        assert!(
            line.ends_with("none         It calls TTML, which has no Python binding."),
            "{shown}"
        );
    }
    let without = edited(&in_ttml(), "sources = [\"metal/ops/gather.cpp\"]\n", "");
    assert!(tree_for(&without).fail(&["check"]).contains("missing key `sources`"));
}

/// A spec whose device op overwrites its operand.
fn overwriting(more: &str) -> String {
    let ttnn = format!("[ttnn]\nparams = [{{ from = \"input\", in_place = true }}]\n{more}");
    edited(DOUBLED, "[ttnn]", &ttnn)
}

fn conversion_of(spec: &str) -> String {
    let scratch = with_catalogue(spec);
    scratch.succeed(&with("--only=dialect"));
    scratch.read(CONVERSION)
}

#[test]
fn a_device_op_overwrites_only_a_copy_of_what_the_op_reads() {
    let conversion = conversion_of(&overwriting(""));
    for line in [
        "Value copy = buildCopy(rewriter, loc, adaptor.getInput());",
        "rewriter.create<ttnn::PickOp>(loc, copy);",
        "rewriter.replaceOp(op, buildCast(rewriter, loc, copy,",
    ] {
        assert!(conversion.contains(line), "no `{line}` in {conversion}");
    }
    assert!(!conversion.contains("convertsWrittenOperand"));
}

#[test]
fn two_writes_to_one_tensor_get_a_copy_each() {
    let spec = edited(
        &overwriting("lower = \"ttnn::pick(input) + ttnn::pick(input)\""),
        "input * 2",
        "input * 4",
    );
    let spec = edited(&spec, "input + input", "(input + input) + (input + input)");
    let conversion = conversion_of(&edited(&spec, "[ttnn]", "[ttnn]\nformula = \"input + input\""));
    assert_eq!(conversion.matches("= buildCopy(").count(), 2, "{conversion}");
}

#[test]
fn a_write_that_a_workaround_would_lose_fails_the_conversion() {
    let conversion = conversion_of(&overwriting(
        "workarounds = [{ operand = \"input\", layout = \"row_major\" }]",
    ));
    assert!(conversion.contains("if (convertsWrittenOperand(pickOp))"), "{conversion}");
}

#[test]
fn a_lowering_builds_the_device_op_of_another_export_which_then_stays() {
    let caller = "summary = \"Pick along the last axis.\"\noperands = [\"input\", { name = \"index\", dtype = \"int\" }]\n\
        [golden]\nformula = \"take(input, index, rank(input) - 1)\"\ntorch = \"torch.gather(input, -1, index.long())\"\n\
        [ttnn]\nlower = \"ttnn::gather(input, index, -1)\"\n[[cases]]\ninput = \"4x64xbf16\"\nindex = \"4x32xi32\"\n";
    let scratch = with_tree();
    scratch.spec("last", caller);
    let export =
        |more: &[&'static str]| [&["export", "tt-mlir", "--into", "../tree"], more].concat();
    scratch.succeed(&export(&["pick", "last"]));
    assert_eq!(scratch.read(CONVERSION).matches("<ttnn::GatherOp>").count(), 2);
    assert!(scratch.succeed(&export(&["last"])).stdout.contains("is up to date"));
    assert!(scratch.fail(&with("--remove")).contains("the code of last builds its op"));
    scratch.succeed(&export(&["pick", "last", "--remove"]));
    assert!(sources(&scratch) == sources(&with_tree()));
}

#[test]
fn nothing_is_built_on_a_result_that_is_absent() {
    let spec = r#"summary = "Twice the input, and perhaps the input too."
operands = ["input"]
attrs = [{ name = "both", type = "bool" }]
results = ["twice", { name = "once", when = "both" }]

[golden]
formula = "(input + input, input)"
torch = "(input * 2, input) if both else input * 2"

[ttnn]
header = "double.hpp"
lower = "let (twice, once) = ttnn::pick(reshape(input, [-1])); (reshape(twice, shape(input)), reshape(once, shape(input)))"

[[cases]]
input = "4x8xf32"
both = false
"#;
    let scratch = with_catalogue(spec);
    scratch.succeed(&["export", "tt-mlir", "full", "--into", "../tree", "--only=dialect"]);
    disown(&scratch);
    scratch.succeed(&with("--only=dialect"));
    let text = scratch.read(CONVERSION);
    assert!(text.contains("once = buildFull("), "{text}");
}

#[test]
fn an_op_that_the_tree_cannot_convert_is_not_built_without_a_way_to_ttnn() {
    let spec = "summary = \"Shift and add.\"\noperands = [{ name = \"input\", dtype = [\"i32\"] }]\n\
        [golden]\nformula = \"(input >> input) + ttir::square(input)\"\ntorch = \"(input >> input) + input * input\"\n\
        [[cases]]\ninput = { type = \"4x8xi32\", range = [0, 9] }\n";
    let scratch = with_catalogue(DOUBLED);
    scratch.spec("pick", spec);
    let definitions = [
        "TTIR_MultiplyOp : TTIR_ElementwiseBinaryOp<\"multiply\">",
        "TTIR_RightShiftOp : TTIR_ElementwiseBinaryOp<\"right_shift\">",
        "TTIR_SquareOp : TTIR_ElementwiseUnaryOp<\"square\">",
    ];
    let own = scratch.read(DEFINITIONS);
    let more = definitions.iter().filter(|it| !own.contains(**it)).map(|it| format!("def {it};\n"));
    scratch.write(DEFINITIONS, &edited(&own, "#endif", &(String::from_iter(more) + "#endif")));
    let notes = scratch.succeed(&EXPORT).stderr;
    assert!(notes.contains("pick can be hoisted for EmitPy only"), "{notes}");
    let decomposition =
        scratch.read("tree/lib/Conversion/TTIRToTTIRDecomposition/TTIRToTTIRDecomposition.cpp");
    assert!(decomposition.contains("ttir::MultiplyOp") && !decomposition.contains("SquareOp"));
    assert_eq!(scratch.read(CONVERSION).matches("RightShiftAsLogicalShiftPattern").count(), 2);
}

#[test]
fn an_elementwise_verifier_checks_widths_and_quantized_types() {
    let spec = "summary = \"The bits.\"\noperands = [\"input\"]\n\
        [[verify]]\nthat = \"quantization(result).is_none()\"\nerror = \"not plain\"\n\
        [golden]\nformula = \"bitcast(input, i32)\"\ntorch = \"input.view(torch.int32)\"\n\
        [ttnn]\nnone = \"It has no kernel.\"\n[[cases]]\ninput = \"4x8xf32\"\n";
    let scratch = with_catalogue(DOUBLED);
    scratch.spec("pick", spec);
    scratch.succeed(&with("--only=dialect"));
    for text in ["their widths differ", "isa<quant::QuantizedType>(", "Quant/IR/QuantTypes.h"] {
        assert!(scratch.read(VERIFIERS).contains(text), "no `{text}`");
    }
}

#[test]
fn an_elementwise_verifier_has_the_rules_of_what_it_calls_and_no_shape_checks() {
    let spec = "summary = \"Shifted back.\"\noperands = [\"lhs\", \"rhs\"]\n\
        [golden]\nformula = \"ttir::right_shift(lhs, rhs) + 1\"\ntorch = \"(lhs >> rhs) + 1\"\n\
        [ttnn]\nnone = \"It has no kernel.\"\n\
        [[cases]]\nlhs = \"4x8xi32\"\nrhs = { type = \"8xi32\", range = [0, 9] }\n";
    let scratch = with_catalogue(DOUBLED);
    scratch.spec("pick", spec);
    scratch.succeed(&with("--only=dialect"));
    let verifiers = scratch.read(VERIFIERS);
    let (_, verifier) = verifiers.split_once("PickOp::verify()").unwrap();
    assert!(verifier.contains("the operands must be integers"), "{verifier}");
    assert!(!verifier.contains("roadcast") && !verifier.contains("bit operations"), "{verifier}");
}

#[test]
fn the_tree_decides_whether_an_op_reaches_linalg() {
    let spec = "summary = \"Twice.\"\noperands = [\"input\"]\n\
        [golden]\nformula = \"input + input\"\ntorch = \"input + input\"\n[[cases]]\ninput = \"4x8xf32\"\n";
    let scratch = with_catalogue(DOUBLED);
    scratch.spec("pick", spec);
    let is_limited = || scratch.succeed(&EXPORT).stderr.contains("hoisted for EmitPy only");
    assert!(is_limited());
    let patterns = "Pattern<ttir::AddOp>, Pattern<ttir::BroadcastOp>, Pattern<ttir::TypecastOp>";
    scratch.write("tree/lib/Conversion/TTIRToLinalg/Eltwise.cpp", patterns);
    assert!(!is_limited());
}

#[test]
fn a_function_that_returns_nothing_declines_the_queries_of_op_model() {
    let scratch = with_catalogue(DOUBLED);
    scratch.succeed(&["export", "tt-mlir", "deallocate", "--into", "../tree"]);
    let interface = scratch.read("tree/lib/Dialect/TTNN/Interfaces/TTNNOpModelInterface.cpp");
    assert!(interface.contains("NoNeedForConstraintAPI"), "{interface}");
    assert!(!scratch.read("tree/lib/OpModel/TTNN/TTNNOpModel.cpp").contains("DeallocateOp"));
}
