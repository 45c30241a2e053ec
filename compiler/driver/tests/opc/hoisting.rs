use crate::{opc, opc_in, typed};
use backend::Program;
use backend::inputs::seeded_inputs;
use backend::passes::ConstEval;
use backend::run::{Engine, MeshTensor, Session};
use generated::CATALOGUE;

const TAGGED: &str = r#"func.func @f(%x: T) -> T {
  %0 = "ttir.add"(%x, %x) {ttir.should_hoist} : (T, T) -> T
  %1 = "ttir.multiply"(%0, %x) {ttir.should_hoist} : (T, T) -> T
  %2 = "ttir.add"(%1, %x) : (T, T) -> T
  return %2 : T }"#;

const WEIGHTED: &str = r#"func.func @f(%x: T, %w: T {ttcore.argument_type = #ttcore.argument_type<parameter>}) -> T {
  %c = "ttir.constant"() <{value = dense<2.0> : T}> : () -> T
  %0 = "ttir.sin"(%w) : (T) -> T
  %1 = "ttir.multiply"(%0, %c) : (T, T) -> T
  %2 = "ttir.add"(%x, %1) : (T, T) -> T
  return %2 : T }"#;

/// For each function of the lowered module, the names of its ops without those that free tensors.
fn functions(flags: &str, module: &str) -> Vec<String> {
    let text = opc(&format!("compile - --emit ttnn {flags}"), module).ok();
    assert_eq!(opc(&format!("compile - --emit ttnn {flags}"), &text).ok(), text);
    let module = ir::parse(&text).unwrap();
    let ops = |function: &ir::Operation| {
        let names = function.children().filter_map(|op| op.name.rsplit('.').next());
        ir::join(names.filter(|name| !["deallocate", "return"].contains(name)), " ")
    };
    module.functions().into_iter().map(ops).collect()
}

#[test]
fn tagged_ops_move_to_the_cpu_and_pass_tensors_between_them_there() {
    let module = typed("4x4xf32", TAGGED);
    let on_device = "get_device to_layout from_device call call to_device to_layout add";
    assert_eq!(functions("", &module), [on_device, "add", "multiply"]);
    assert!(opc("run - --tolerance 0", module).ok().contains("PCC 1.000000"));
}

#[test]
fn a_cpu_function_converts_from_and_to_the_device_s_dtypes() {
    let module = typed("4x4xi64", TAGGED);
    assert_eq!(functions("", &module)[1], "typecast add typecast");
    let lowered = opc("compile - --emit ttnn", &module).ok();
    let summary = |report: String| report.split_once("min").unwrap().1.to_owned();
    assert_eq!(summary(opc("run -", lowered).ok()), summary(opc("run - --on golden", module).ok()));
}

#[test]
fn an_op_that_cannot_run_on_the_cpu_is_named() {
    let module = typed(
        "4x4xf32",
        r#"func.func @f(%x: T) -> T {
      %0 = "ttir.all_reduce"(%x) <{cluster_axis = 1 : ui32, reduce_type = #ttcore.reduce_type<sum>}> {ttir.should_hoist} : (T) -> T
      return %0 : T }"#,
    );
    opc("opt --cpu-hoist-manually-tagged", module)
        .fails_with("2:12: error: 'ttir.all_reduce' op cannot run on the CPU");
}

#[test]
fn const_eval_takes_what_depends_only_on_weights() {
    let module = typed("4x4xf32", WEIGHTED);
    let functions = |flags, module| functions(&format!("--no-simplify {flags}"), module);
    assert_eq!(functions("--const-eval off", &module), ["get_device full sin multiply add"]);
    assert_eq!(
        functions("--const-eval device", &module),
        ["load_cached add", "get_device full sin multiply"]
    );
    assert_eq!(functions("--const-eval cpu", &module)[2], "constant sin multiply");
    for place in ["device", "cpu"] {
        let finished = opc(&format!("run - --const-eval {place} --calls 2 --tolerance 0"), &module);
        assert_eq!(finished.stderr, "calls: 2; runs of const-eval functions: 1\n");
        finished.ok();
    }
    let unmarked = module.replace("<parameter>", "<input>");
    assert_eq!(functions("--const-eval device", &unmarked)[0], "sin load_cached multiply add");
}

#[test]
fn random_ops_and_changed_tensors_are_never_cached() {
    let random = r#""ttir.rand"() <{size = [4 : i32, 4 : i32]}>"#;
    let module = typed(
        "4x4xf32",
        &WEIGHTED.replace(r#""ttir.constant"() <{value = dense<2.0> : T}>"#, random),
    );
    assert_eq!(functions("--const-eval device", &module)[1..], ["sin"]);

    let module = typed(
        "1x1x32x32xbf16",
        r#"func.func @f(
        %cache: T {ttcore.argument_type = #ttcore.argument_type<parameter>}, %new: T) -> T {
      "ttir.fill_cache"(%cache, %new) <{batch_offset = 0 : i32}> : (T, T) -> ()
      %0 = "ttir.sin"(%cache) : (T) -> T
      return %0 : T }"#,
    );
    assert_eq!(functions("--const-eval device", &module).len(), 1);
}

#[test]
fn a_const_eval_function_runs_once_over_two_calls_unless_its_weights_change() {
    let module = ir::parse(&typed("4x4xf32", WEIGHTED)).unwrap();
    let program = Program::new(&module, module.function(None).unwrap()).unwrap();
    let lowered = program.lowered_with(&CATALOGUE, ConstEval::Device).unwrap();
    let [first, second] = [0, 1].map(|seed| seeded_inputs(&program, &CATALOGUE, seed).unwrap());
    let mut session = Session::new(&lowered, &CATALOGUE, Engine::Simulator);
    let mut sines = 0;
    let mut call = |x: &MeshTensor, w: &MeshTensor| {
        let inputs = vec![x.clone(), w.clone()];
        let golden = backend::run::run(
            &program,
            &CATALOGUE,
            Engine::Golden,
            inputs.clone(),
            &mut |_| Ok(()),
        );
        let results = session.call(inputs, &mut |step| {
            sines += usize::from(step.op.is("ttnn.sin"));
            Ok(())
        });
        assert_eq!(
            results.unwrap()[0].on_chip(0).to_bytes(),
            golden.unwrap()[0].on_chip(0).to_bytes()
        );
        sines
    };
    assert_eq!(call(&first[0], &first[1]), 1);
    assert_eq!(call(&second[0], &first[1]), 1);
    assert_eq!(call(&second[0], &second[1]), 2);
}

#[test]
fn a_cached_call_is_verified() {
    let module = typed(
        "4xf32",
        r#"func.func @f(%x: T) -> T {
      %0 = ttcore.load_cached(@g, [%x]) : (T) -> T
      return %0 : T }"#,
    );
    opc("opt", module)
        .fails_with("2:12: error: 'ttcore.load_cached' op calls @g, which is not a const-eval");
}

#[test]
fn a_flatbuffer_carries_both_kinds_of_function() {
    let folder = tempfile::tempdir().unwrap();
    let module = typed("4x4xf32", &WEIGHTED.replace("(%x, %1)", "(%x, %1) {ttir.should_hoist}"));
    let opc = |arguments| opc_in(folder.path(), arguments, &module);
    opc("compile - --emit flatbuffer --const-eval cpu -o f.ttnn").ok();
    assert_eq!(opc("opt f.ttnn").ok().matches("forward_cpu").count(), 2);
    let finished = opc("run f.ttnn --golden - --calls 3 --tolerance 0");
    assert_eq!(finished.stderr, "calls: 3; runs of const-eval functions: 1\n");
    finished.ok();
}
