//! StableHLO as input. What its ops mean is judged by JAX, in the oracle tests.

use crate::{opc, typed};

const PIPELINE: &str = "opt --stablehlo-to-ttir-pipeline";

fn function(body: &str) -> String {
    let text = format!("func.func @f(%x: T, %s: tensor<f32>) -> T {{\n{body}\nreturn %y : T\n}}");
    text.replace(": T", ": tensor<2x3xf32>")
        .replace("(T", "(tensor<2x3xf32>")
        .replace("> T", "> tensor<2x3xf32>")
}

fn sorted_by(comparator: &str) -> String {
    function(&format!(
        r#"%y = "stablehlo.sort"(%x) <{{dimension = 1 : i64}}> ({{
        ^bb0(%a: tensor<f32>, %b: tensor<f32>):
          {comparator} : (tensor<f32>, tensor<f32>) -> tensor<i1>
          stablehlo.return %c : tensor<i1>
        }}) : (T) -> T"#
    ))
}

#[test]
fn every_command_takes_it_as_it_is() {
    let module = function("%0 = stablehlo.tanh %x : T\n%y = stablehlo.add %0, %x : T");
    assert!(opc(PIPELINE, &module).ok().contains("\"ttir.tanh\""));
    assert!(opc("compile - --emit python", &module).ok().contains("ttnn.tanh("));
    assert!(opc("run -", &module).ok().contains("PCC 1.0"));
    let saved = format!("\u{feff}{}", module.replace('\n', "\r\n"));
    assert_eq!(opc(PIPELINE, saved).ok(), opc(PIPELINE, &module).ok());
}

#[test]
fn a_comparator_is_known_by_what_it_does() {
    for (comparator, descending) in
        [("LT, %a, %b", false), ("GT, %b, %a", false), ("LT, %b, %a", true)]
    {
        let converted =
            opc(PIPELINE, sorted_by(&format!("%c = stablehlo.compare {comparator}"))).ok();
        assert!(converted.contains(&format!("descending = {descending}")), "{converted}");
    }
    let by_size = "%p = stablehlo.abs %a : tensor<f32>\n%q = stablehlo.abs %b : tensor<f32>\n%c = stablehlo.compare LT, %p, %q";
    opc(PIPELINE, sorted_by(by_size))
        .fails_with(":2:6: error: 'stablehlo.sort' op cannot be converted");
}

#[test]
fn what_no_spec_takes_is_an_error_at_its_line() {
    for (body, cause) in [
        ("%y = stablehlo.custom_call @mine(%x) : (T) -> T", "no spec names `mine`"),
        ("%y = stablehlo.cholesky %x, lower = true : T", "no spec names `stablehlo.cholesky`"),
        ("%y = stablehlo.transpose %x, dims = [0, 5] : (T) -> T", "is not a permutation"),
        ("%y = stablehlo.transpose %x, dims = [1, 0] : (T) -> T", "its op gives [3, 2]"),
        ("%y = stablehlo.add %x, %s : T", "is used as a"),
        (
            "%y = stablehlo.while(%i = %x) : T cond { stablehlo.return %s : tensor<f32> } do { stablehlo.return %i : T }",
            "stablehlo.while",
        ),
    ] {
        let finished = opc("compile - --emit ttnn", function(body));
        finished.fails_with(cause);
        finished.fails_with(":2:");
    }
}

#[test]
fn only_the_pass_of_that_name_approximates_a_composite() {
    let module = typed(
        "4xf32",
        r#"func.func @f(%x: T) -> T {
      %0 = stablehlo.composite "tenstorrent.gelu_tanh" %x {decomposition = @own} : (T) -> T
      return %0 : T
    }
    func.func private @own(%x: T) -> T {
      %0 = stablehlo.tanh %x : T
      return %0 : T
    }"#,
    );
    assert!(opc("opt --legalize-stablehlo-composite-to-ttir", &module).ok().contains("ttir.gelu"));
    assert!(!opc(PIPELINE, &module).ok().contains("ttir.gelu"));
}
