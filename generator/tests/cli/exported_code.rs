//! What `export tt-mlir` writes for each feature of a spec. `tests/oracles/` builds and runs it.

use crate::export::{DEFINITIONS, EXPORT, VERIFIERS, add_tree, change, sources, with, with_tree};
use crate::scratch::{PICK, Scratch, edited};

const CASES: &str = "tree/include/ttmlir/Target/TTNN/operations/eltwise.fbs";

#[test]
fn an_op_s_namespace_hides_no_other() {
    let scratch = with_tree();
    scratch.spec("pick", &edited(PICK, "[ttnn]", "[ttnn]\nop = \"std\""));
    scratch.succeed(&EXPORT);
    let source = scratch.read("tree/runtime/lib/ttnn/operations/test/std.cpp");
    assert!(source.contains("namespace tt::runtime::ttnn::operations::std_op {"), "{source}");
}

#[test]
fn a_list_of_results_gets_every_layer_but_those_in_python() {
    let scratch = with_tree();
    scratch.spec("typecast", include_str!("../../../specs/elementwise/typecast.toml"));
    let pieces = include_str!("../data/pieces.toml");
    scratch.spec("pieces", &edited(pieces, "when = \"count < 4\"\n", ""));
    let said = scratch.succeed(&["export", "tt-mlir", "pieces", "--into", "../tree"]).stderr;
    assert!(said.contains("pieces gets no golden and no builder method"), "{said}");
    assert!(scratch.read(DEFINITIONS).contains("(outs Variadic<AnyRankedTensor>:$pieces)"));
    assert!(scratch.read(VERIFIERS).contains(" results, but the operands and attributes give "));
    let conversion = scratch.read("tree/lib/Conversion/TTIRToTTNN/TTIRToTTNN.cpp");
    assert!(conversion.contains("TypeRange(op.getOperation()->getResultTypes())"), "{conversion}");
}

#[test]
fn a_device_op_gets_a_builder_method_and_a_unit_test_on_its_workarounds_types() {
    let scratch = Scratch::initialised();
    add_tree(&scratch);
    scratch.spec("pick", &edited(PICK, "\"gather\"", "\"pick\""));
    scratch.succeed(&EXPORT);
    let builder = scratch.read("tree/tools/builder/ttnn/ttnn_builder.py");
    assert!(builder.contains("op = ttnn_op(result, in0, index, dim=dim_attr"), "{builder}");
    assert!(scratch.read("tree/tools/golden/mapping.py").contains("ttnn.PickOp: ttir_pick_golden"));
    let test = scratch.read("tree/test/unittests/OpModel/TTNN/Op/TestOpModelInterface.cpp");
    let index = "{4, 32}, IntegerType::get(&context, 32, IntegerType::Unsigned), Layout::Tile";
    assert!(
        test.contains("TEST_F(OpModelBase, PickOpInterface)") && test.contains(index),
        "{test}"
    );
}

#[test]
fn an_absent_keyword_is_left_out_of_python_and_not_passed_as_none() {
    let scratch = with_tree();
    let params = r#"}, "index", { name = "fill", type = "f32?", keyword = true }]"#;
    scratch.spec("pick", &edited(PICK, r#"}, "index"]"#, params));
    scratch.succeed(&EXPORT);
    let python = scratch.read("tree/lib/Conversion/TTNNToEmitPy/TTNNToEmitPy.cpp");
    let python = String::from_iter(python.split_whitespace());
    let guarded =
        "if(srcOp.getFill().has_value()){args.push_back(emitter.emit<float>(srcOp.getFillAttr()";
    assert!(python.contains(guarded), "{python}");
}

#[test]
fn a_formula_that_cannot_be_fused_gets_a_note() {
    let scratch = Scratch::initialised();
    add_tree(&scratch);
    let spec = r#"summary = "A curve."
operands = [{ name = "input", dtype = "float" }]
fuses = ["input * (2.0 + cos(input * 0.0))"]
golden = { formula = "input + input + input", torch = "3 * input" }
cases = [{ input = "4xf32" }]
"#;
    for (ttnn, cause) in [
        ("", "pick is not fused: it has no device op"),
        ("ttnn.header = \"pick.hpp\"", "1 of `fuses` is not fused: the tree has no ttir.cos"),
    ] {
        scratch.spec("pick", &format!("{spec}{ttnn}"));
        let said = scratch.succeed(&EXPORT).stderr;
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn every_member_of_a_struct_that_the_tree_lacks_reaches_every_layer() {
    let scratch = with_tree();
    let params = r#"}, "index", "conv_config", "matmul_program_config"]"#;
    scratch.spec("pick", &edited(PICK, r#"}, "index"]"#, params));
    scratch.succeed(&EXPORT);
    let (sources, types) = (sources(&scratch), scratch.read("specs/types.toml"));
    let types: toml::Table = types.parse().unwrap();
    let [conv, matmul] =
        ["conv2d_config", "matmul_program_config"].map(|it| &types["attributes"][it]);
    let structs = [conv, matmul].into_iter().chain(matmul["or"].as_array().unwrap());
    for member in structs.flat_map(|it| it["members"].as_array().unwrap()) {
        let name = member["name"].as_str().unwrap();
        let in_library = member.get("in_library").map_or(name, |it| it.as_str().unwrap());
        for (folder, sought) in [
            ("include/ttmlir/Dialect/TTNN", format!(":${name}")),
            ("include/ttmlir/Target", format!("  {name}: ")),
            ("lib/Target", format!("builder.add_{name}(")),
            ("runtime/lib", format!("config.{in_library} = ")),
            ("runtime/lib", format!("table->{name}()")),
            ("lib/OpModel", format!("config.{in_library} = ")),
            ("lib/Conversion/TTNNToEmitC", format!("\".{in_library} = \" + ")),
            ("lib/Conversion/TTNNToEmitPy", format!("\"{in_library}=\" + ")),
        ] {
            let mut inside = sources.iter().filter(|(path, _)| path.starts_with(folder));
            assert!(inside.any(|(_, text)| text.contains(&sought)), "{folder} lacks {sought}");
        }
    }
    // An absent config stays absent.
    let runtime = scratch.read("tree/runtime/lib/ttnn/operations/test/gather.cpp");
    assert!(runtime.contains("*conv2dConfig, matmulProgramConfig)"), "{runtime}");
    scratch.succeed(&with("--remove"));
    assert!(self::sources(&scratch) == self::sources(&with_tree()));
}

#[test]
fn an_enum_that_the_tree_lacks_is_defined_once_and_goes_with_its_last_op() {
    let scratch = with_tree();
    let spec = r#"summary = "Doubles."
operands = ["input"]
attrs = [{ name = "kind", type = "shard_type", default = "maximal" }]
ttnn = { header = "ttnn/operations/pick.hpp" }
golden = { formula = "if kind == Devices { input } else { input + input }", torch = "input + input" }
cases = [{ input = "4xf32" }]
"#;
    ["pick", "other"].iter().for_each(|name| scratch.spec(name, spec));
    scratch.succeed(&["export", "tt-mlir", "pick", "other", "--into", "../tree"]);
    scratch.succeed(&with("--remove"));
    let enums = scratch.read("tree/include/ttmlir/Dialect/TTCore/IR/TTCoreOpsEnums.td");
    assert_eq!(enums.matches(r#"I32EnumAttrCase<"Devices", 2, "devices">"#).count(), 1, "{enums}");
    assert!(scratch.read(DEFINITIONS).contains("TTCore_ShardTypeAttr"));
    scratch.succeed(&["export", "tt-mlir", "other", "--into", "../tree", "--remove"]);
    assert!(sources(&scratch) == sources(&with_tree()));
}

#[test]
fn every_call_passes_the_compute_config() {
    let scratch = with_tree();
    scratch
        .spec("pick", &edited(PICK, "}, \"index\"]", "}, \"index\", \"compute_kernel_config\"]"));
    scratch.succeed(&EXPORT);
    let assigned = "::ttnn::DeviceComputeKernelConfig fixed{}; \
        fixed.math_fidelity = ::tt::tt_metal::MathFidelity::HiFi4; \
        fixed.math_approx_mode = false; fixed.fp32_dest_acc_en = true; return fixed;";
    let listed = "ttnn::DeviceComputeKernelConfig{.math_fidelity = tt::tt_metal::MathFidelity::HiFi4, \
        .math_approx_mode = false, .fp32_dest_acc_en = true}";
    let python = "emitExpression(\"ttnn.WormholeComputeKernelConfig(math_fidelity=ttnn.MathFidelity.HiFi4, \
        math_approx_mode=False, fp32_dest_acc_en=True)\", \"compute_kernel_config\")";
    let sources = sources(&scratch);
    for (folder, config) in [
        ("runtime/lib/ttnn/operations", assigned),
        ("lib/OpModel", assigned),
        ("lib/Conversion/TTNNToEmitC", listed),
        ("lib/Conversion/TTNNToEmitPy", python),
        // An op that has a config of its own passes that instead.
        (
            "include/ttmlir/Dialect/TTNN",
            "OptionalAttr<TTNN_DeviceComputeKernelConfig>:$compute_config",
        ),
        ("include/ttmlir/Dialect/TTNN", "[TTNN_ComputeKernelConfigOpInterface]"),
        // The tree's pass sets the other two members.
        (
            "lib/Conversion/TTIRToTTNN",
            "Attr::get(rewriter.getContext()).withMathApproxMode(false))",
        ),
        ("include/ttmlir/Target", "compute_config: tt.target.ttnn.DeviceComputeKernelConfig;"),
        ("lib/Target", "computeConfig ? toFlatbuffer(cache, *computeConfig) : 0"),
        (
            "runtime/lib/ttnn/operations",
            "utils::createDeviceComputeKernelConfig(op->compute_config())",
        ),
        ("lib/OpModel", "conversion::getDeviceComputeKernelConfig(computeConfig)"),
        ("lib/Conversion/TTNNToEmitC", "? emitter.emit(srcOp.getComputeConfigAttr())"),
        (
            "lib/Conversion/TTNNToEmitPy",
            "? emitter.emit(srcOp.getComputeConfigAttr(), \"compute_kernel_config\")",
        ),
    ] {
        let inside = sources.iter().filter(|(path, _)| path.starts_with(folder));
        let text = ir::join(inside.flat_map(|(_, text)| text.split_whitespace()), " ");
        assert!(text.contains(config), "{folder} lacks {config}:\n{text}");
    }
}

#[test]
fn a_struct_that_a_module_can_set_is_refused() {
    let scratch = with_tree();
    let attr = "attrs = [{ name = \"config\", type = \"compute_config\", optional = true }, ";
    let spec = edited(PICK, "attrs = [", attr);
    scratch.spec("pick", &edited(&spec, "}, \"index\"]", "}, \"index\", \"config\"]"));
    let said = scratch.fail(&EXPORT);
    assert!(said.contains("`config` is a struct"), "{said}");
}

#[test]
fn a_fault_is_noted_even_for_an_op_without_workarounds() {
    let scratch = with_tree();
    let workarounds = "workarounds = [{ operand = \"index\", dtypes = [\"ui32\"] }]";
    let faults = "faults = [{ when = \"rank(input) > 4\", effect = \"It hangs.\" }]";
    scratch.spec("pick", &edited(PICK, workarounds, faults));
    let said = scratch.succeed(&EXPORT);
    let said = said.stdout + &said.stderr;
    assert!(said.contains("will not refuse this fault of ttnn.gather: It hangs"), "{said}");
}

/// As much of the tree's templates for unary ops as the export looks for.
fn add_unary_family(scratch: &Scratch) {
    let entry =
        "  patterns.add<EltwiseUnaryOpConversionPattern<AbsOp>,\n    Other>(ctx);\n  patterns";
    for kind in ["EmitC", "EmitPy"] {
        change(
            scratch,
            &format!("tree/lib/Conversion/TTNNTo{kind}/TTNNTo{kind}.cpp"),
            "  patterns",
            entry,
        );
    }
    let conversions = "tree/lib/Conversion/TTIRToTTNN/TTIRToTTNN.cpp";
    change(
        scratch,
        conversions,
        "TopKRouterGptOpConversionPattern",
        "ElementwiseOpConversionPattern<A, B>",
    );
    for (path, text) in [
        (CASES, "enum EltwiseUnaryOpType: uint32 {\n  Abs,\n  Ceil\n}\n"),
        (
            "tree/runtime/lib/ttnn/operations/eltwise/unary/unary.cpp",
            "void run(const ::tt::target::ttnn::EltwiseUnaryOp *op) {\n  switch (op->type()) {\n  }\n}\n",
        ),
    ] {
        scratch.write(path, text);
    }
    for (path, text) in [
        (
            "tree/lib/Target/TTNN/TTNNToFlatbuffer.cpp",
            "createEltwiseUnaryOp(FlatbufferObjectCache &cache) {\n  } else {\n    llvm_unreachable(\"unhandled EltwiseUnaryOp\");\n",
        ),
        (
            "tree/lib/OpModel/TTNN/TTNNOpModel.cpp",
            "auto getOpSymbol() {\n  } else {\ntemplate struct UnaryEltwiseOpModel<AbsOp>;\n",
        ),
    ] {
        scratch.write(path, &(scratch.read(path) + text));
    }
}

#[test]
fn an_op_of_a_family_joins_its_templates() {
    let spec = r#"summary = "Keep each value."
        operands = ["input"]
        golden = { formula = "input", torch = "input" }
        ttnn = { header = "ttnn/operations/eltwise/unary/unary.hpp" }
        cases = [{ input = "4xf32" }]"#;
    let scratch = with_tree();
    add_unary_family(&scratch);
    let before = sources(&scratch);
    let export = |arguments: &str| {
        let words =
            ["export", "tt-mlir", "--into", "../tree"].into_iter().chain(arguments.split(' '));
        scratch.succeed(&Vec::from_iter(words)).stdout
    };
    ["keep", "hold"].iter().for_each(|name| scratch.spec(name, spec));
    let said = export("keep hold");
    for file in ["TTIRToTTNN", "TTNNToEmitC", "TTNNToEmitPy"] {
        assert!(said.contains(&format!("{file}.cpp (+2 -0)")), "{said}");
    }
    assert!(!said.contains("keep.fbs") && !said.contains("keep.cpp"), "{said}");
    assert!(scratch.read(CASES).ends_with("  Ceil,\n  Keep,\n  Hold\n}\n"));
    assert!(export("keep hold").contains("is up to date"));
    export("keep hold --remove");
    assert!(sources(&scratch) == before);

    // Stored programs know an op by its table, once it has one.
    let earlier = with_tree();
    earlier.spec("pick", spec);
    earlier.succeed(&EXPORT);
    add_unary_family(&earlier);
    assert!(earlier.succeed(&EXPORT).stdout.contains("is up to date"));
}

#[test]
fn a_match_in_params_is_stored_as_the_position_of_its_arm() {
    let mode =
        r#"attrs = [{ name = "mode", type = "string", default = "a", one_of = ["a", "b", "c"] }, "#;
    let params = r#"}, "index", { from = "mode", only = "dialect" },
        { name = "variant", cpp = "std::optional<DataType>", value = 'match mode { "a" => Some(bf16), "b" => None, _ => Some(f32) }' }]"#;
    let scratch = with_tree();
    scratch.spec("pick", &edited(&edited(PICK, "attrs = [", mode), r#"}, "index"]"#, params));
    scratch.succeed(&EXPORT);
    let runtime = scratch.read("tree/runtime/lib/ttnn/operations/test/gather.cpp");
    let call = "::BFLOAT16) : op->variant_case() == 1 ? std::nullopt : std::make_optional(";
    assert!(runtime.contains(call), "{runtime}");
    let writer = scratch.read("tree/lib/Target/TTNN/TTNNToFlatbuffer.cpp");
    assert!(writer.contains(r#"mode == "a" ? 0 : (mode == "b" ? 1 : 2)"#), "{writer}");
}

#[test]
fn a_checkout_of_april_2026_gets_the_device_op_in_its_own_terms() {
    let scratch = with_tree();
    let ops = "tree/include/ttmlir/Dialect/TTNN/IR/TTNNOps.td";
    let add = "def TTNN_AddOp : TTNN_Op<\"add\"> {\n  let arguments = (ins AnyRankedTensor:$lhs, \
        OptionalAttr<DataType>:$dtype, OptionalAttr<Memory>:$memory_config);\n}\n\n#endif";
    change(&scratch, ops, "#endif", add);
    change(&scratch, "tree/runtime/lib/ttnn/runtime.cpp", "getOpOutputRefs", "getOpOutputRef");
    let interface = "tree/lib/Dialect/TTNN/Interfaces/TTNNOpModelInterface.cpp";
    scratch.write(interface, &format!("// checkDeviceWorkerGrid\n{}", scratch.read(interface)));
    let params = r#"}, "index", "dtype", "memory_config"]"#;
    scratch.spec("pick", &edited(PICK, r#"}, "index"]"#, params));

    scratch.succeed(&with("--skip=op-model"));
    assert!(!scratch.read(ops).contains("OpModelExempt"));
    assert!(scratch.read(interface).contains("ReasonForLackOfSupport::MissingMetalDefinition"));
    scratch.succeed(&EXPORT);
    assert!(!scratch.read(interface).contains("MissingMetalDefinition"));
    for (path, text) in [
        (
            "lib/Conversion/TTNNToEmitC/TTNNToEmitC.cpp",
            "emitter.getMemoryConfig(srcOp->getResult(0))",
        ),
        ("lib/Conversion/TTNNToEmitPy/TTNNToEmitPy.cpp", "getOutputDtype(srcOp->getResult(0))"),
        ("lib/Target/TTNN/TTNNToFlatbuffer.cpp", "getMemoryConfigFromTensorTypeIfNeeded(cache"),
        ("lib/OpModel/TTNN/TTNNOpModel.cpp", "getContext(), deviceGrid, "),
        ("lib/OpModel/TTNN/TTNNOpModel.cpp", "return inputSpecExp.takeError();"),
        ("runtime/lib/ttnn/runtime.cpp", "tensorRef = opContext.type_as_GatherOp()->out();"),
    ] {
        let file = scratch.read(&format!("tree/{path}"));
        assert!(file.contains(text), "no `{text}` in {file}");
    }
}
