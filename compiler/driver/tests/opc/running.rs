use crate::{GATHER, opc, opc_in, typed};
use ir::{DType, Number};
use opc::tensor_files::{read_npy, read_safetensors, write_npy, write_safetensors};
use sim::Tensor;
use std::fs;

pub const ADD: &str = r#"func.func @f(%a: T, %b: T) -> T {
  %0 = "ttir.add"(%a, %b) : (T, T) -> T
  return %0 : T
}"#;

fn tensor(shape: &[usize], dtype: DType, values: &[i128]) -> Tensor {
    let values: Vec<_> = values.iter().map(|&value| Number::Int(value)).collect();
    Tensor::from_values(shape, dtype, &values).unwrap()
}

fn safetensors(tensors: &[(&str, &Tensor)]) -> Vec<u8> {
    let named: Vec<_> = tensors.iter().map(|&(name, x)| (name.to_owned(), x.clone())).collect();
    write_safetensors(&named).unwrap()
}

#[test]
fn a_seed_fixes_the_inputs() {
    let report = opc("run -", GATHER).ok();
    assert!(report.starts_with("result0 4x32xbf16: PCC 1.000000"), "{report}");
    assert_eq!(opc("run - --seed 0", GATHER).ok(), report);
    assert_ne!(opc("run - --seed 1", GATHER).ok(), report);
    opc("run - --func absent", GATHER).fails_with("no function `absent`; it has: pick");
}

#[test]
fn a_flatbuffer_gives_the_golden_s_results() {
    let folder = tempfile::tempdir().unwrap();
    let opc = |arguments| opc_in(folder.path(), arguments, GATHER);
    let read = |name| fs::read(folder.path().join(name)).unwrap();
    opc("compile - --emit flatbuffer -o pick.ttnn").ok();
    opc("run - --on golden --save-inputs in --outputs expected").ok();
    opc("run pick.ttnn --inputs in --outputs actual").ok();
    assert_eq!(read("actual"), read("expected"));
    assert!(opc("run pick.ttnn --golden -").ok().contains("PCC 1.000000"));
    fs::write(folder.path().join("cut.ttnn"), &read("pick.ttnn")[..100]).unwrap();
    opc("run cut.ttnn").fails_with("cut.ttnn: error: ");
}

#[test]
fn npy_files_go_in_and_out() {
    let folder = tempfile::tempdir().unwrap();
    for (name, values) in [("a.npy", [1, 2]), ("b.npy", [10, 20])] {
        fs::write(folder.path().join(name), write_npy(&tensor(&[2], DType::I64, &values)).unwrap())
            .unwrap();
    }
    let arguments = "run - --inputs a.npy --inputs b.npy --outputs sum.npy";
    opc_in(folder.path(), arguments, typed("2xi64", ADD)).ok();
    let sum = read_npy(&fs::read(folder.path().join("sum.npy")).unwrap()).unwrap();
    assert_eq!((sum.dtype(), sum.values().unwrap()), (DType::I64, vec![11.into(), 22.into()]));
}

#[test]
fn bad_inputs_are_named() {
    let (good, long) = (tensor(&[2], DType::I32, &[1, 2]), tensor(&[3], DType::I32, &[1, 2, 3]));
    let (float, large) =
        (tensor(&[2], DType::F32, &[1, 2]), tensor(&[2], DType::I64, &[1, 1 << 40]));
    for (file, cause) in [
        (safetensors(&[("arg0", &good)]), "`arg1`, a 2xi32, is missing"),
        (safetensors(&[("arg2", &good)]), "`arg0`, a 2xi32, is missing; the other keys are `arg2`"),
        (safetensors(&[("arg0", &long)]), "arg0: has shape [3], but the argument has [2]"),
        (safetensors(&[("arg0", &float)]), "arg0: holds f32, but the argument is i32"),
        (safetensors(&[("arg0", &large)]), "arg0: holds values that do not fit"),
        (b"junk".to_vec(), "not a valid safetensors file"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("in"), file).unwrap();
        opc_in(folder.path(), "run - --inputs in", typed("2xi32", ADD))
            .fails_with(&format!("in: error: {cause}"));
    }
}

#[test]
fn each_chip_of_a_mesh_has_its_own_values() {
    let folder = tempfile::tempdir().unwrap();
    let (per_chip, shared) =
        (tensor(&[1, 2, 1], DType::I32, &[1, 2]), tensor(&[1], DType::I32, &[10]));
    fs::write(folder.path().join("in"), safetensors(&[("arg0", &per_chip), ("arg1", &shared)]))
        .unwrap();
    opc_in(folder.path(), "run - --mesh 1x2 --inputs in --outputs out", typed("1xi32", ADD)).ok();
    let (_, sum) = &read_safetensors(&fs::read(folder.path().join("out")).unwrap()).unwrap()[0];
    assert_eq!((sum.shape(), sum.values().unwrap()), (&[1, 2, 1][..], vec![11.into(), 12.into()]));
}

#[test]
fn a_disagreement_names_the_first_op_that_diverges() {
    // The device narrows i64 to 32 bits, which holds the sum but not the product.
    let module = typed(
        "2xi64",
        r#"func.func @f(%a: T {opsmith.values = dense<[70000, 90000]> : T}) -> T {
      %0 = "ttir.add"(%a, %a) : (T, T) -> T
      %1 = "ttir.multiply"(%0, %0) : (T, T) -> T
      %2 = "ttir.add"(%1, %1) : (T, T) -> T
      return %2 : T }"#,
    );
    let finished = opc("run -", &module);
    finished.fails_with("<stdin>:3:12: error: result0 disagrees with the golden");
    finished.fails_with("'ttir.multiply' is the first op that diverges");
    opc("run - --no-golden", module).ok();
}

#[test]
fn tensors_are_freed_after_their_last_use() {
    let steps =
        (0..40).map(|at| format!("%{} = \"ttir.add\"(%{at}, %{at}) : (T, T) -> T\n", at + 1));
    let chain =
        format!("func.func @f(%0: T) -> T {{\n{}return %40 : T }}", steps.collect::<String>());
    // Each tensor takes 1 MiB.
    opc("run - --memory-limit 0.005", typed("512x512xf32", &chain)).ok();
    opc("run - --memory-limit 0.001", typed("512x512xf32", &chain))
        .fails_with("memory limit of 1 MiB");
}
