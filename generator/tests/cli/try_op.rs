//! `try`

use crate::scratch::{PICK, Scratch, edited, files_under, repository};
use rayon::prelude::*;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

/// Ends the process when its test does.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

impl Scratch {
    /// With every spec of the repository, and `pick`.
    pub fn with_catalogue(pick: &str) -> Self {
        let scratch = Self::with_spec("pick", &edited(pick, "[ttnn]", "[ttnn]\nop = \"pick\""));
        let specs = files_under(&repository().join("specs"));
        specs.iter().for_each(|(path, text)| scratch.write(&format!("specs/{path}"), text));
        scratch
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        let mut command = self.command(arguments);
        command.current_dir(self.path("")).stdout(Stdio::piped());
        Running(command.stderr(Stdio::piped()).spawn().unwrap())
    }
}

#[test]
fn every_spec_passes_from_the_specs_that_it_needs() {
    let scratch = Scratch::with_catalogue(PICK);
    let pages = files_under(&repository().join("generated/docs"));
    let names: Vec<_> = pages
        .keys()
        .filter_map(|page| page.strip_suffix(".md"))
        .filter(|it| !it.contains('/'))
        .collect();
    assert!(names.len() > 100);
    names.par_iter().for_each(|name| {
        let shown = scratch.succeed(&["try", name]).stdout;
        assert!(shown.contains("  verifier               self-checked"), "{shown}");
    });
}

#[test]
fn only_a_needed_spec_can_fail_it() {
    let scratch = Scratch::with_catalogue(PICK);
    scratch.spec("aaa", "ttnn = deallocate [");
    scratch.write("specs/elementwise/tanh.toml", "implements = \"tanh\"\nsummary = 3");
    scratch.succeed(&["try", "pick"]);
    let calling = edited(PICK, "take(input,", "take(ttir::tanh(input),");
    scratch.spec("pick", &edited(&calling, "[ttnn]", "[ttnn]\nop = \"pick\""));
    let said = scratch.fail(&["try", "pick"]);
    assert!(said.contains("specs/elementwise/tanh.toml:2") && !said.contains("aaa"), "{said}");
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let scratch =
        Scratch::with_catalogue(&edited(PICK, "take(input,", "take(ttir::sigmod(input),"));
    assert!(scratch.fail(&["try", "pick"]).contains("did you mean `sigmoid`?"));
    assert!(scratch.fail(&["try", "pik"]).contains("there is no spec `pik`; did you mean `pick`?"));
}

#[test]
fn a_wrong_device_formula_fails_in_the_simulator_alone() {
    let wrong = edited(PICK, "[ttnn]", "[ttnn]\nformula = \"-take(input, index, dim)\"");
    let said = Scratch::with_catalogue(&wrong).fail(&["try", "pick"]);
    assert!(
        said.contains("runtime and simulator  FAILED")
            && said.contains("@case_1: result 0 disagrees"),
        "{said}"
    );
    assert!(said.contains("`pick` fails in 1 of its layers"), "{said}");
}

#[test]
fn it_prints_what_is_asked_for_and_writes_nothing() {
    let scratch = Scratch::with_catalogue(PICK);
    let before = scratch.files();
    let shown = scratch.succeed(&["try", "pick", "--emit", "python,cpp,passes,values"]).stdout;
    for part in
        ["ttnn.gather(", "ttnn::gather(", "After ttnn-workaround", "golden 0: tensor<4x32xbf16>"]
    {
        assert!(shown.contains(part), "`{part}` is not in:\n{shown}");
    }
    assert!(scratch.files() == before);
}

#[test]
fn a_hand_written_layer_is_left_to_a_build() {
    let scratch = Scratch::with_catalogue(&format!("custom = \"lower\"\n{PICK}"));
    scratch.write("custom/pick.rs", "");
    let shown = scratch.succeed(&["try", "pick"]).stdout;
    assert!(
        shown.contains("golden                 self-checked")
            && shown.contains("conversion             not checked"),
        "{shown}"
    );
}

#[test]
fn a_file_fails_at_its_line() {
    let scratch = Scratch::with_catalogue(PICK);
    let module = "func.func @f(%a: tensor<4xf32>) -> tensor<4xf32> {
      %0 = \"ttir.abs\"(%a) : (tensor<4xf32>) -> tensor<4xf32>
      return %0 : tensor<4xf32>\n}\n";
    scratch.write(
        "m.mlir",
        &format!(
            "{module}// -----\n{}",
            edited(module, "-> tensor<4xf32>\n", "-> tensor<5xf32>\n")
        ),
    );
    let said = scratch.fail(&["try", "../m.mlir", "--emit", "ttnn"]);
    assert!(said.contains("\"ttnn.abs\"") && said.contains("m.mlir:"), "{said}");
}

#[test]
fn watch_runs_again_after_a_save() {
    let scratch = Scratch::with_catalogue(PICK);
    let mut watching = scratch.start(&["try", "pick", "--watch"]);
    let mut lines = BufReader::new(watching.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut next_run = || ir::join(lines.by_ref().take_while(|it| !it.contains("Watching")), "\n");
    assert_eq!(next_run().trim(), "");
    // In one step, so that no run sees half a file.
    scratch
        .write("new", &edited(&scratch.read("specs/test/pick.toml"), "take(input,", "take(inpt,"));
    std::fs::rename(scratch.path("new"), scratch.path("specs/test/pick.toml")).unwrap();
    assert!(next_run().contains("unknown name `inpt`"));
}

#[test]
fn a_formula_may_give_a_list_of_results() {
    let (scratch, spec) = (Scratch::with_catalogue(PICK), include_str!("../data/pieces.toml"));
    scratch.spec("pieces", spec);
    let shown = scratch.succeed(&["try", "pieces", "--quick"]).stdout;
    assert_eq!(shown.matches(" self-checked ").count() + shown.matches(" emitted ").count(), 11);
    let python = scratch.succeed(&["try", "pieces", "--emit", "python"]).stdout;
    assert!(python.contains("pieces_0, pieces_1, pieces_2, *_ = ttnn.pieces("), "{python}");
    // The workaround is about each tensor of the list.
    assert!(python.contains("ttnn.to_layout(pieces_2, "), "{python}");
    scratch.spec("pieces", &spec.replace("rejects = \"results\"", ""));
    assert!(scratch.fail(&["try", "pieces"]).contains("it has 1 results, but"));
}

#[test]
fn a_rewrite_that_changes_values_fails_at_its_line() {
    let scratch = Scratch::initialised();
    let spec = |rewrite: &str| {
        let head = "summary = \"An even function.\"\noperands = [\"x\"]\ngolden = { formula = \"tanh(x) * x\", torch = \"x.tanh() * x\" }";
        scratch.spec("even", &format!("{head}\ncases = [{{ x = \"4xf32\" }}]\n{rewrite}\n"));
    };
    let fold = |when: &str, becomes: &str| {
        format!("[[folds]]\nwhen = \"{when}\"\nbecomes = \"{becomes}\"")
    };
    let after =
        |op: &str| format!("let Some(inner) = producer(x, ttir::{op}) && element(type(x)) == f32");
    let skips = "ttir::even(inner.input, result = type(result))";
    let plain = " && type(inner.input) == type(x)";
    spec(&format!("fuses = true\n{}", fold(&(after("neg") + plain), skips)));
    let shown = scratch.succeed(&["try", "even", "--quick"]).stdout;
    assert!(shown.contains("folds and patterns") && shown.contains("fusion"), "{shown}");
    let changes = "even.toml:5: `fold_even` changes values";
    for (rewrite, cause) in [
        (fold(&(after("relu") + plain), skips), changes),
        // Only infinities and NaN show this one.
        (
            fold(
                &(after("subtract") + " && inner.lhs == inner.rhs"),
                "ttir::gt(inner.lhs, inner.rhs, result = type(result))",
            ),
            changes,
        ),
        (fold("shape(type(x)) == [77]", "x"), "give it an `example`"),
        ("fuses = [\"sin(x) * x\"]".to_owned(), "formula 1 of `fuses` changes values"),
    ] {
        spec(&rewrite);
        let outcome = scratch.run(&["try", "even", "--quick"]);
        let shown = outcome.stdout + &outcome.stderr;
        assert!(shown.contains(cause) && shown.contains("fails in"), "{shown}");
    }
}

#[test]
fn a_fold_may_read_a_constant_and_a_device_op_may_have_one() {
    let scratch = Scratch::initialised();
    let append = |name: &str, text: &str| {
        let path = format!("specs/elementwise/{name}.toml");
        scratch.write(&path, &(scratch.read(&path) + text));
    };
    let chosen = "let Some(value) = splat(first) && float(value) == 0.0 \
        && type(third) == type(result) && type(second) == type(result)";
    append("where", &format!("[[folds]]\nwhen = \"{chosen}\"\nbecomes = \"third\"\n"));
    let inner = "let Some(inner) = producer(input, ttnn::neg) && type(inner.input) == type(input) \
        && is_float(element(type(input)))";
    append(
        "abs",
        &format!("[[ttnn.folds]]\nwhen = \"{inner}\"\nbecomes = \"copy(op, [inner.input])\"\n"),
    );
    for name in ["where", "abs"] {
        assert!(scratch.succeed(&["try", name, "--quick"]).stdout.contains("folds and patterns"));
    }
    for (name, old, new) in [("where", "== 0.0", "== 1.0"), ("abs", "ttnn::neg", "ttnn::floor")] {
        let path = format!("specs/elementwise/{name}.toml");
        scratch.write(&path, &scratch.read(&path).replace(old, new));
        let outcome = scratch.run(&["try", name, "--quick"]);
        assert!((outcome.stdout + &outcome.stderr).contains("changes values"), "{name}");
    }
}

#[test]
fn each_function_that_an_attribute_chooses_is_fused() {
    let scratch = Scratch::initialised();
    let spec = r#"summary = "A shrinking."
operands = ["x"]
attrs = [{ name = "soft", type = "bool" }]
fuses = true
golden = { formula = "x - if soft { tanh(x) } else { sin(x) }", torch = "x" }
cases = [{ x = "4xf32", soft = true }, { x = "4xf32", soft = false }]"#;
    scratch.spec("shrink", spec);
    for (function, soft) in [("tanh", true), ("sin", false)] {
        let module = format!(
            r#"!t = tensor<4xf32>
func.func @f(%x: !t) -> !t {{
  %0 = "ttir.{function}"(%x) : (!t) -> !t
  %1 = "ttir.subtract"(%x, %0) : (!t, !t) -> !t
  return %1 : !t
}}"#
        );
        scratch.write("shrink.mlir", &module);
        let fused = scratch.succeed(&["try", "../shrink.mlir", "--ttir-fusing"]).stdout;
        assert!(fused.contains(&format!("\"ttir.shrink\"(%arg0) <{{soft = {soft}}}>")), "{fused}");
    }
}

#[test]
fn a_fusion_finds_an_attribute_that_its_formula_negates_scales_or_squares() {
    let scratch = Scratch::initialised();
    for formula in ["x * sigmoid(beta * x)", "x * tanh(x / (2.0 * beta))", "sin(x) - beta * beta"] {
        let spec = format!(
            r#"summary = "A curve."
operands = ["x"]
attrs = [{{ name = "beta", type = "f32" }}]
fuses = true
golden = {{ formula = "{formula}", torch = "x" }}
cases = [{{ x = "4xf32", beta = 1.7 }}]"#
        );
        scratch.spec("curve", &spec);
        assert!(scratch.succeed(&["try", "curve", "--quick"]).stdout.contains("fusion"));
    }
}

/// The TTIR op only reads its input, but the device op doubles it in place.
const TRIPLED: &str = r#"summary = "Three times the input."
operands = ["input"]

[golden]
formula = "input * 3"
torch = "input * 3"

[ttnn]
header = "double.hpp"
params = [{ from = "input", in_place = true }]
formula = "input * 2"
lower = "ttnn::pick(input) + input"

[[cases]]
input = "4x8xf32"
"#;

#[test]
fn a_device_op_that_writes_in_place_gets_a_copy_of_what_the_op_only_reads() {
    let shown = Scratch::with_catalogue(TRIPLED).succeed(&["try", "pick"]).stdout;
    assert!(shown.contains("  runtime and simulator  self-checked"), "{shown}");
}

#[test]
fn a_device_op_that_narrows_its_result_is_wrapped_afterwards() {
    let spec = r#"summary = "Half, in the result's dtype."
operands = [{ name = "input", dtype = ["i32"] }]
[golden]
formula = "cast(input / 2, dtype(result))"
torch = "(input // 2).to(result.dtype)"
[ttnn]
header = "halved.hpp"
params = ["input", "dtype"]
when = "!is_bool(dtype(result))"
[[cases]]
input = { type = "33xi32", range = [0, 999] }
result = "33xi8"
"#;
    let scratch = Scratch::with_catalogue(PICK);
    scratch.spec("halved", spec);
    let shown = scratch.succeed(&["try", "halved"]).stdout;
    assert!(shown.contains("runtime and simulator  self-checked"), "{shown}");
}
