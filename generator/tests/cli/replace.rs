//! `export tt-mlir --replace`

use crate::adopt::{EMITC, RUNTIME, STABLEHLO, TABLE, hand_written};
use crate::export::{EXPORT, VERIFIERS, change, disown, sources, with, with_tree};
use crate::scratch::{PICK, edited};

#[test]
fn a_change_that_the_trees_code_hides_is_noted_until_the_part_is_replaced() {
    let scratch = hand_written();
    let before = sources(&scratch);
    scratch.succeed(&with("--adopt"));
    let changed =
        edited(PICK, r#"dtypes = ["ui32"]"#, r#"dtypes = ["ui32"], layout = "row_major""#);
    scratch.spec(
        "pick",
        &edited(&changed, "rank(index) == rank(input)", "rank(input) == rank(index)"),
    );
    let notes = scratch.succeed(&EXPORT).stderr;
    assert!(
        notes.contains("`--replace workarounds`") && notes.contains("`--replace verifier`"),
        "{notes}"
    );

    let replacing = [&EXPORT[..], &["--replace", "verifier,workarounds"]].concat();
    assert!(!scratch.succeed(&replacing).stderr.contains("--replace"));
    let factories = scratch.read("tree/lib/Dialect/TTNN/IR/TTNNWorkaroundsPass.cpp");
    assert_eq!(factories.matches("::createGatherOpOperandsWorkarounds(").count(), 1, "{factories}");
    assert!(factories.contains("Layout::RowMajor"), "{factories}");
    assert!(!scratch.read(VERIFIERS).contains("my index has rank"));
    assert!(scratch.succeed(&EXPORT).stdout.contains("is up to date"));
    scratch.succeed(&with("--remove"));
    assert!(sources(&scratch) == before);
}

#[test]
fn each_replaced_part_is_what_a_new_op_would_get() {
    let scratch = hand_written();
    let fresh = sources(&scratch);
    let habits = [
        (EMITC, "emitter.replaceOp"),
        ("tree/lib/Conversion/TTNNToEmitPy/TTNNToEmitPy.cpp", "emitter.replaceOp"),
        (
            "tree/lib/Conversion/TTIRToTTNN/TTIRToTTNN.cpp",
            "rewriter.replaceOpWithNewOp<ttnn::GatherOp>",
        ),
        ("tree/lib/OpModel/TTNN/TTNNOpModel.cpp", "operation::getOpRuntime"),
    ];
    habits.iter().for_each(|(path, old)| change(&scratch, path, old, "myHabit"));
    let replacing = ["--replace", "emitc,emitpy,conversion,op-model"];
    assert!(scratch.fail(&[&EXPORT[..], &replacing].concat()).contains("is for an adopted op"));
    scratch.succeed(&[&with("--adopt")[..], &replacing].concat());
    for (path, _) in habits {
        let (now, fresh) = (scratch.read(path), &fresh[path.trim_start_matches("tree/")]);
        assert!(now.split_whitespace().eq(fresh.split_whitespace()), "{now}");
    }
}

#[test]
fn an_exempt_op_gets_its_first_op_model() {
    let scratch = with_tree();
    scratch.succeed(&[&EXPORT[..], &["--skip", "op-model"]].concat());
    disown(&scratch);
    let definitions = "tree/include/ttmlir/Dialect/TTNN/IR/TTNNOps.td";
    assert!(scratch.read(definitions).contains("OpModelExempt"));
    scratch.succeed(&[&with("--adopt")[..], &["--replace=op-model", "--skip=op-model"]].concat());
    assert!(scratch.read(definitions).contains("OpModelExempt"));
    scratch.succeed(&EXPORT);
    assert!(!scratch.read(definitions).contains("OpModelExempt"));
    assert!(
        scratch
            .read("tree/lib/OpModel/TTNN/TTNNOpModel.cpp")
            .contains("OpModel<GatherOp>::getOpRuntime")
    );
}

#[test]
fn a_replaced_runtime_reads_the_table_as_stored_programs_have_it() {
    let scratch = hand_written();
    change(&scratch, TABLE, "input:", "in:");
    change(&scratch, RUNTIME, "op->input()", "op->in()");
    change(
        &scratch,
        RUNTIME,
        "void run(",
        "static int myBase() {\n  return 0;\n}\n\nstatic int myAxis(int dim) {\n  return dim + myBase();\n}\n\nvoid run(",
    );
    let before = sources(&scratch);
    scratch.succeed(&with("--adopt"));
    let constant = r#"}, "index", { name = "sparse", cpp = "bool", value = "true" }]"#;
    scratch.spec("pick", &edited(PICK, r#"}, "index"]"#, constant));
    assert!(scratch.succeed(&EXPORT).stderr.contains("`--replace runtime`"));

    scratch.succeed(&with("--replace=runtime"));
    let text = scratch.read(RUNTIME);
    assert!(text.contains("op->in()") && text.contains("index, /*sparse=*/true)"), "{text}");
    assert!(!text.contains("myAxis") && !text.contains("myBase"), "{text}");
    assert_eq!(scratch.read(TABLE), before[TABLE.trim_start_matches("tree/")]);
    scratch.succeed(&with("--remove"));
    assert!(sources(&scratch) == before);
}

#[test]
fn a_runtime_stays_if_the_spec_would_misread_stored_programs() {
    for (old, new, reason) in [
        ("dim: int8;", "dim: float;", "stored programs hold `dim` as float"),
        ("dim: int8;", "axis: int8;", "stored programs do not hold `dim`"),
        (
            "dim: int8;",
            "dim: int8;\n  sparse: bool;",
            "it reads `sparse`, which the spec does not pass",
        ),
    ] {
        let scratch = hand_written();
        change(&scratch, TABLE, old, new);
        change(&scratch, RUNTIME, "/*sparse=*/false", "op->sparse()");
        let said = scratch.fail(&[&with("--adopt")[..], &["--replace=runtime"]].concat());
        assert!(said.contains(reason), "{said}");
    }
}

#[test]
fn a_changed_custom_call_takes_the_place_of_the_trees_pattern() {
    let spec = |more: &str| format!("{PICK}\n[[stablehlo]]\nname = \"tt.pick\"\n{more}");
    let scratch = with_tree();
    scratch.spec("pick", &spec(""));
    scratch.succeed(&EXPORT);
    disown(&scratch);
    scratch.write(
        STABLEHLO,
        &scratch.read(STABLEHLO).replace("TtPickToPickConversionPattern", "MyPattern"),
    );
    scratch.succeed(&with("--adopt"));
    scratch.spec("pick", &spec("becomes = \"ttir::pick(input, index, max(dim, 1))\"\n"));
    assert!(scratch.succeed(&EXPORT).stderr.contains("`--replace stablehlo`"));

    scratch.succeed(&with("--replace=stablehlo"));
    let text = scratch.read(STABLEHLO);
    assert_eq!(
        (text.matches("\"tt.pick\"").count(), text.matches("MyPattern").count()),
        (1, 2),
        "{text}"
    );
    assert!(text.contains("std::max"), "{text}");
}

#[test]
fn a_replaced_conversion_keeps_the_layout_that_the_tree_chooses_for_the_op() {
    let scratch = hand_written();
    let pass = "bool isRowMajor(Operation *op) { return isa<ttir::PickOp>(op); }\n";
    scratch.write("tree/lib/Dialect/TTNN/Transforms/TTNNLayout.cpp", pass);
    scratch.succeed(&[&with("--adopt")[..], &["--replace=conversion"]].concat());
    let text = scratch.read("tree/lib/Conversion/TTIRToTTNN/TTIRToTTNN.cpp");
    assert_eq!(text.matches("buildToLayout(").count(), 2, "{text}");
}
