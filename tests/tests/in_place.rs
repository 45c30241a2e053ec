//! A write reaches its own tensor, the caller's included, and no other.

use backend::passes::{self, ConstEval};
use backend::run::{Engine, MeshTensor};
use backend::view::View;
use generated::CATALOGUE;
use ir::{DType, Module};
use sim::Tensor;
use tests::calls::{Call, Caller};
use tests::compile::{assert_has, cpp, lowered, mlir, python, through_flatbuffer, verified};

const PARAMETER: &str = "{ttcore.argument_type = #ttcore.argument_type<parameter>}";
const FILL: &str = r#""ttir.fill_cache"(%cache, %new) <{batch_offset = 0 : i32}> : ($T, $T) -> ()"#;
const FLATTEN: &str = r#""ttir.reshape"(%cache) <{shape = [32 : i32, 32 : i32]}> : ($T) -> $M"#;
const NO_OP: &str =
    r#""ttir.repeat"(%cache) <{repeat_dimensions = array<i64: 1, 1, 1, 1>}> : ($T) -> $T"#;
const ONE_CALL: &[Call] = &[("f", &[0, 1])];

/// `$T` is a cache of one tile, and `$M` the same as a matrix.
fn typed(dtype: &str, text: &str) -> String {
    let text = text.replace("$T", &format!("tensor<1x1x32x32x{dtype}>"));
    text.replace("$M", &format!("tensor<32x32x{dtype}>"))
}

/// The one value in each tensor that the caller sees. Its tensor `n` starts as all `n + 1`.
fn seen(caller: &Caller, module: &Module, engine: Engine) -> Vec<f64> {
    let program = caller.program(module).unwrap();
    let inputs = program.argument_types().unwrap().into_iter().zip(1..).map(|(ty, value)| {
        MeshTensor::from(Tensor::full(&ty.shape, DType::I32, ir::Number::Int(value)).unwrap())
    });
    let tensors = caller.sees(module, engine, &inputs.collect::<Vec<_>>());
    assert!(tensors.iter().all(|tensor| tensor.iter().all(|value| *value == tensor[0])));
    tensors.iter().map(|tensor| tensor[0]).collect()
}

/// The results of all calls and then the caller's first tensor, in every form of the module.
#[track_caller]
fn assert_sees(text: &str, calls: &[Call], expected: &[f64]) {
    let caller = Caller { calls, kept: &[0] };
    for dtype in ["bf16", "f32", "i32", "i64"] {
        let source = verified(&typed(dtype, text));
        assert_eq!(seen(&caller, &source, Engine::Golden), expected, "{dtype}");
        for const_eval in ConstEval::ALL {
            let mut module = source.clone();
            passes::lower_with(&mut module, &CATALOGUE, const_eval).unwrap();
            let text = mlir(&module);
            assert_eq!(seen(&caller, &module, Engine::Simulator), expected, "{text}");
            let stored = through_flatbuffer(&module);
            assert_eq!(seen(&caller, &stored, Engine::Simulator), expected, "{text}");
            passes::lower_with(&mut module, &CATALOGUE, const_eval).unwrap();
            assert_eq!(mlir(&module), text, "lowering again changes the module");
        }
    }
}

fn write_only(write: &str) -> String {
    format!("func.func @f(%cache: $T, %new: $T) {{\n{write}\nreturn }}")
}

#[test]
fn a_write_that_nothing_reads_reaches_the_caller() {
    assert_sees(&write_only(FILL), ONE_CALL, &[2.0]);
}

#[test]
fn a_write_on_the_cpu_reaches_the_caller() {
    let hoisted = FILL.replace("}> :", "}> {ttir.should_hoist} :");
    assert_sees(&write_only(&hoisted), ONE_CALL, &[2.0]);
}

#[test]
fn a_write_in_a_callee_reaches_the_caller() {
    let callee = write_only(FILL).replace("func.func @f", "func.func private @fill");
    let caller = write_only("func.call @fill(%cache, %new) : ($T, $T) -> ()");
    assert_sees(&format!("{caller}\n{callee}"), ONE_CALL, &[2.0]);
}

#[test]
fn a_write_through_its_formula_is_copied_back_in_emitted_code() {
    let module = lowered(
        r#"func.func @step(%cache: tensor<4x2x32x32xbf16>, %new: tensor<1x2x2x32xbf16>, %at: tensor<1xi32>) {
      "ttir.update_cache"(%cache, %new, %at) <{batch_offset = 0 : i32}> : (tensor<4x2x32x32xbf16>, tensor<1x2x2x32xbf16>, tensor<1xi32>) -> ()
      return }"#,
    );
    for (source, copy) in [(python(&module), "ttnn.copy("), (cpp(&module), "ttnn::copy(")] {
        let arguments = source.split_once(copy).unwrap().1.split_once(')').unwrap().0;
        assert!(arguments.ends_with("arg0") && !source.contains("deallocate(arg0"), "{source}");
    }
}

/// `$T` in rows rather than tiles, in that memory.
fn in_rows(memory: &str) -> String {
    let layout = ir::Layout {
        tiled: false,
        memory: if memory == "host" { ir::Memory::Host } else { ir::Memory::Dram },
    };
    ir::TensorType::with_layout(vec![1, 1, 32, 32], DType::Si32, Some(layout)).to_string()
}

#[test]
fn a_write_to_a_converted_copy_reaches_the_caller() {
    let caller = Caller { calls: ONE_CALL, kept: &[0] };
    let on_device = FILL.replace("ttir.", "ttnn.");
    for text in
        [typed("ui16", &write_only(&on_device)), write_only(FILL).replace("$T", &in_rows("dram"))]
    {
        assert_eq!(seen(&caller, &lowered(&text), Engine::Simulator), [2.0]);
    }
    let mixed =
        write_only(FILL).replace("%cache: $T", "%cache: $R").replace("($T, $T)", "($R, $T)");
    let mixed = typed("si32", &mixed.replace("$R", &in_rows("dram")));
    assert_eq!(seen(&caller, &lowered(&mixed), Engine::Simulator), [2.0]);
}

#[test]
fn a_write_to_a_tensor_on_the_host_is_refused_at_its_line() {
    let mut module = verified(&write_only(FILL).replace("$T", &in_rows("host")));
    let error = passes::lower_to_ttnn(&mut module, &CATALOGUE).unwrap_err();
    assert_has(&error.in_file("f"), "f:2:1: error:");
    assert_has(&error.message, "changes a tensor on the host");
}

#[test]
fn a_write_leaves_an_earlier_view_or_copy_alone() {
    for (op, ty) in [(FLATTEN, "$M"), (NO_OP, "$T")] {
        let text = format!(
            "func.func @f(%cache: $T, %new: $T) -> {ty} {{\n%old = {op}\n{FILL}\nreturn %old : {ty} }}"
        );
        assert_sees(&text, ONE_CALL, &[1.0, 2.0]);
    }
}

#[test]
fn a_write_to_a_view_or_a_copy_leaves_its_source_alone() {
    let fill = FILL.replace("%cache", "%other");
    let there_and_back = format!(
        r#"%flat = {FLATTEN}
        %other = "ttir.reshape"(%flat) <{{shape = [1 : i32, 1 : i32, 32 : i32, 32 : i32]}}> : ($M) -> $T"#
    );
    for ops in [there_and_back, format!("%other = {NO_OP}")] {
        let text = format!(
            "func.func @f(%cache: $T {PARAMETER}, %new: $T) -> $T {{\n{ops}\n{fill}\nreturn %other : $T }}"
        );
        assert_sees(&text, ONE_CALL, &[2.0, 1.0]);
    }
}

#[test]
fn a_result_outlasts_the_next_call() {
    for (op, ty) in [(FLATTEN, "$M"), (NO_OP, "$T")] {
        let text = format!(
            "func.func @f(%cache: $T, %new: $T) -> {ty} {{\n{FILL}\n%now = {op}\nreturn %now : {ty} }}"
        );
        assert_sees(&text, &[("f", &[0, 1]), ("f", &[0, 2])], &[2.0, 3.0, 3.0]);
    }
}

#[test]
fn a_view_that_no_write_reaches_is_not_cloned() {
    let text = format!(
        r#"func.func @f(%cache: $T, %new: $T) -> $M {{
        {FILL}
        %view = {FLATTEN}
        %0 = "ttir.neg"(%view) : ($M) -> $M
        {FILL}
        return %0 : $M }}"#
    );
    assert!(!mlir(&lowered(&typed("bf16", &text))).contains("ttnn.clone"));
}

#[test]
fn a_function_sees_what_another_has_written() {
    for mark in [PARAMETER, ""] {
        let read = format!(
            r#"func.func @read(%cache: $T {mark}, %x: $T) -> $T {{
            %0 = "ttir.neg"(%cache) : ($T) -> $T
            %1 = "ttir.add"(%0, %x) : ($T, $T) -> $T
            return %1 : $T }}"#
        );
        let calls: &[Call] = &[("read", &[0, 1]), ("f", &[0, 2]), ("read", &[0, 3])];
        assert_sees(&format!("{}\n{read}", write_only(FILL)), calls, &[1.0, 1.0, 3.0]);
    }
}

#[test]
fn a_result_that_the_caller_may_change_or_free_is_not_cached() {
    let make = r#"func.func @make() -> $T {
        %0 = "ttir.ones"() <{shape = array<i32: 1, 1, 32, 32>}> : () -> $T
        %1 = "ttir.neg"(%0) : ($T) -> $T
        return %1 : $T }"#;
    // Folded, the two ops would leave nothing to cache.
    let lowered = |text: &str| {
        let mut module = verified(text);
        passes::lower_with(&mut module, &CATALOGUE, passes::Options::AS_WRITTEN).unwrap();
        module
    };
    let cached = |text: &str| mlir(&lowered(&typed("bf16", text))).matches("load_cached").count();
    let returns_cached = |other: &str| {
        let module = lowered(&typed("bf16", &format!("{make}\n{other}")));
        let function = module.function(Some("make")).unwrap();
        let mut cached = function.children().filter(|op| op.is("ttcore.load_cached"));
        cached.any(|op| op.results.contains(&function.returned()[0]))
    };
    assert!(cached(make) == 1 && returns_cached(""));
    assert!(!returns_cached(&write_only(FILL)) && !returns_cached(&write_only("")));
}

#[test]
fn the_simulator_shares_a_buffer_where_ttnn_does() {
    let unguarded = |shape: &str, ty: &str| {
        let text = format!(
            r#"func.func @f(%cache: $T, %new: $T) -> {ty} {{
            %old = "ttir.reshape"(%cache) <{{shape = [{shape}]}}> : ($T) -> {ty}
            {FILL}
            return %old : {ty} }}"#
        );
        let mut module = verified(&typed("bf16", &text));
        let mut pipeline = passes::pipeline(ConstEval::Off);
        pipeline.retain(|pass| pass.name != "ttnn-workaround");
        passes::run(&mut module, &pipeline, &CATALOGUE, &mut |_, _| {}).unwrap();
        seen(&Caller { calls: ONE_CALL, kept: &[] }, &module, Engine::Simulator)
    };
    assert_eq!(unguarded("32 : i32, 32 : i32", "$M"), [2.0]);
    assert_eq!(unguarded("16 : i32, 64 : i32", "tensor<16x64xbf16>"), [1.0]);
}

#[test]
fn linalg_returns_a_changed_argument() {
    let module = verified(&typed("f32", &write_only(FILL)));
    assert_has(
        &View::Linalg.of(&module, &CATALOGUE, Default::default()).unwrap(),
        ") -> tensor<1x1x32x32xf32> {",
    );
}

#[test]
fn the_cpp_cache_follows_its_arguments() {
    let text = format!(
        r#"func.func @f(%w: $M {PARAMETER}) -> $M {{
        %0 = "ttir.neg"(%w) : ($M) -> $M
        return %0 : $M }}"#
    );
    let source = cpp(&lowered(&typed("bf16", &text)));
    assert_has(&source, "!std::ranges::equal(last, arguments, is_same)");
    assert_has(&source, "#include <algorithm>");
}
