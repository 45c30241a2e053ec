//! Which mesh a module runs on, and when an op is held against it.

use crate::opc;

/// A function that gathers 4 entries from each chip along `axis` into `total`.
fn gather(name: &str, axis: u32, total: usize) -> String {
    format!(
        r#"func.func @{name}(%x: tensor<4xf32>) -> tensor<{total}xf32> {{
  %0 = "ttir.all_gather"(%x) <{{all_gather_dim = 0 : si32, cluster_axis = {axis} : ui32}}> : (tensor<4xf32>) -> tensor<{total}xf32>
  return %0 : tensor<{total}xf32>
}}
"#
    )
}

#[test]
fn a_module_without_a_mesh_gets_the_smallest_that_fits() {
    let module = gather("f", 0, 8) + &gather("g", 1, 16);
    assert!(!opc("opt", &module).ok().contains("opsmith.mesh"));
    assert_eq!(opc("compile - --emit ttnn", &module).ok().matches("mesh_shape 2x4").count(), 2);
    opc("run -", &module).ok();
}

#[test]
fn functions_that_share_no_mesh_each_get_their_own() {
    let lowered = opc("compile - --emit ttnn", gather("f", 1, 8) + &gather("g", 1, 12)).ok();
    assert!(lowered.contains("mesh_shape 1x2") && lowered.contains("mesh_shape 1x3"));
}

#[test]
fn an_op_that_fits_no_mesh_verifies_but_is_not_lowered_or_run() {
    let module = gather("f", 1, 9);
    opc("opt", &module).ok();
    for command in ["opt --convert-ttir-to-ttnn", "run -"] {
        opc(command, &module).fails_with("on a 1x1 mesh: the result has shape [9]");
    }
}

#[test]
fn a_given_mesh_is_never_replaced() {
    opc("run - --mesh 1x4", gather("f", 1, 8)).fails_with("the result has shape [8]");
}
