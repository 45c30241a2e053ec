//! Each kind of mistake, with its message and its place.

use crate::scratch::{PICK, Scratch, edited};

const FORMULA: &str = "take(input, index, dim)";

/// Puts `new` in place of `old`. The one error must point where `new` has a `§`.
#[track_caller]
fn check(old: &str, new: &str, expected: &[&str]) {
    let marked = edited(PICK, old, new);
    let before = marked.split('§').next().unwrap();
    let (line, column) =
        (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
    let shown = Scratch::with_spec("pick", &marked.replace('§', "")).fail(&["generate"]);
    let place = format!("specs/test/pick.toml:{line}:{column}\n");
    for part in expected.iter().chain([&place.as_str(), &"have 1 mistake"]) {
        assert!(shown.contains(part), "no `{part}` in:\n{shown}");
    }
}

#[test]
fn mistakes_in_keys() {
    check("[golden]", "[golden]\n§tourch = 1", &["unknown key `tourch`", "did you mean `torch`?"]);
    check(r#"type = "i32""#, r#"type = §"i33""#, &["unknown type `i33`", "did you mean `i32`?"]);
    check(r#""Pick along an axis.""#, "§3", &["expected a string, found an integer"]);
    check(r#""Pick along an axis.""#, r#"§" ""#, &["expected a sentence"]);
    check("[golden]", "[golden§", &["expected `]`"]);
    check("summary", "version = §2\nsummary", &["reads specs of version 1"]);
    check("summary", "extends = §\"nothing\"\nsummary", &["unknown base `nothing`"]);
    check(
        "summary",
        "implements = §\"tak\"\nsummary",
        &["unknown primitive `tak`", "did you mean `take`?"],
    );
    check(
        r#"dtype = "int""#,
        r#"dtype = §"ints""#,
        &["unknown dtype `ints`", "did you mean `int`?"],
    );
    check(r#"type = "i32""#, r#"type = "i32", default = §4294967296"#, &["does not fit in i32"]);
    check(
        "attrs = [",
        r#"attrs = [{ name = §"idle", type = "f32", default = 1 }, "#,
        &["no layer reads attribute `idle`"],
    );
}

#[test]
fn mistakes_in_tile_steps() {
    let steps = |text: &str, expected| {
        check("[golden]", &format!("[llk]\nsteps = {text}\n[golden]"), &[expected]);
    };
    steps(r#"§"input + index""#, "`steps` holds nested calls");
    steps(r#""abs(§inptu)""#, "did you mean `input`?");
    steps(r#""§pick(input)""#, "`pick` has no elementwise kernel");
}

#[test]
fn mistakes_in_formulas() {
    check(FORMULA, "take(§inptu, index, dim)", &["unknown name `inptu`", "did you mean `input`?"]);
    check(
        FORMULA,
        "§taek(input, index, dim)",
        &["unknown function `taek`", "did you mean `take`?"],
    );
    check(
        FORMULA,
        "§take(input, index)",
        &["takes 3 arguments, but has 2", "take(x: tensor, index: tensor, axis: int)"],
    );
    check(FORMULA, "§take(input, dim, index)", &["cannot take (tensor, int, tensor)"]);
    check(FORMULA, "take(input, index, dim) §dim", &["expected"]);
    check(FORMULA, "§shape(input)", &["expected tensor, found [int]"]);
    check(FORMULA, "§input + true", &["cannot apply `+` to tensor and bool"]);
    check(
        FORMULA,
        "if §input > 0 { input } else { index }",
        &["expected bool, found tensor", "select"],
    );
    check(FORMULA, "§match dim { 0 => input }", &["does not cover every int"]);
    check(FORMULA, "§for x in 0..2 {}", &["formulas have no loops"]);
    check(FORMULA, "§ttir::pik(input)", &["unknown ttir op `pik`", "did you mean `pick`?"]);
    check(FORMULA, "input + §result", &["`result` is a result"]);
    check(FORMULA, "let §N = 2; input", &["must be in lower case"]);
    check(FORMULA, "§if dim == 0 { input } else { f32 }", &["different types: tensor and dtype"]);
}

#[test]
fn a_place_is_right_across_lines_and_escapes() {
    let quoted = format!("\"{FORMULA}\"");
    check(&quoted, "\"\"\"\nlet a = \"é\";\n  let b = §c;\ninput\"\"\"", &["unknown name `c`"]);
    check(&quoted, r#""if \"a\" == \"\u0062\" { §c } else { input }""#, &["unknown name `c`"]);
}

#[test]
fn mistakes_in_rules() {
    check("rank(index) == rank(input)", "§rank(index)", &["expected bool, found int"]);
    check("{rank(index)}", "{rank(§indx)}", &["unknown name `indx`", "did you mean `index`?"]);
    check("{rank(index)}", "§{rank(index)", &["unmatched brace"]);
    check("{rank(index)}", "{§index}", &["cannot show a value of type tensor"]);
}

#[test]
fn mistakes_in_the_device_op() {
    check(r#"from = "dim""#, r#"from = §"dims""#, &["unknown operand or attribute `dims`"]);
    check(r#""int8_t""#, r#"§"int9_t""#, &["unknown C++ type `int9_t`"]);
    check(r#""int8_t""#, r#"§"std::vector<int>""#, &["cannot hold a value of type int"]);
    check(r#"operand = "index""#, r#"operand = §"idx""#, &["unknown operand `idx`"]);
    check(r#""gather.hpp""#, r#"§"a.hpp\"\n#define""#, &["expected the path of a file"]);
    check(r#""gather""#, r#"§"gather(); import os""#, &["expected a name"]);
    check(
        r#", "index"]"#,
        r#", "index", §{ name = "flag", cpp = "bool" }]"#,
        &["needs `from`, `value`"],
    );
}

#[test]
fn a_parameter_that_the_formula_needs_cannot_be_dropped() {
    let dropped = edited(PICK, r#"{ from = "dim", cpp = "int8_t" }, "#, "");
    assert!(Scratch::with_spec("pick", &dropped).fail(&["check"]).contains("`params` drops `dim`"));
    let fixed = edited(&dropped, "params", "when = \"dim == 1\"\nparams");
    Scratch::with_spec("pick", &fixed).succeed(&["check"]);
}

#[test]
fn mistakes_in_cases() {
    check(r#""4x64xbf16""#, r#"§"4x64""#, &["expected a type such as `4x64xbf16`"]);
    check("[[cases]]\ninput = \"4x64xbf16\"", "§[[cases]]", &["missing key `input`"]);
    check(
        "[[cases]]\ninput = \"4x",
        "§[[cases]]\ninput = \"",
        &["this case fails: index has rank 2"],
    );
    let second = "dim = -1\n[[cases]]\ninput = \"4xf32\"\nindex = \"4xi32\"\n";
    check(
        "dim = -1",
        &format!("{second}dim = 0\nrejects = §\"rank\""),
        &["the case is not rejected"],
    );
    check(
        "dim = -1",
        &format!("{second}dim = 1\nrejects = §\"index\""),
        &["another reason: dim = 1 is out of range"],
    );
}

#[test]
fn a_cycle_is_shown_in_each_spec_on_it() {
    let calling = |other: &str| edited(PICK, FORMULA, &format!("ttir::{other}(input, index, dim)"));
    let scratch = Scratch::with_spec("ping", &calling("pong"));
    scratch.spec("pong", &calling("ping"));
    let shown = scratch.fail(&["generate"]);
    assert!(shown.contains("cycle: ttir.ping -> ttir.pong -> ttir.ping"), "{shown}");
    assert!(shown.contains("ping.toml:10:11") && shown.contains("pong.toml:10:11"), "{shown}");
}

#[test]
fn specs_that_share_a_device_op_must_agree() {
    let scratch = Scratch::with_spec("pick", PICK);
    scratch.spec("pluck", &PICK.replace(", ", " ,  "));
    scratch.succeed(&["check"]);
    scratch.spec("pluck", &edited(PICK, "workarounds", "# workarounds"));
    scratch.succeed(&["check"]);
    scratch.spec("pluck", &edited(PICK, "ui32", "ui16"));
    assert!(scratch.fail(&["check"]).contains("disagree on ttnn.gather, in `workarounds`"));
    scratch.spec("pluck", &edited(PICK, "int8_t", "int32_t"));
    let shown = scratch.fail(&["check", "pick"]);
    assert!(shown.contains("disagree on ttnn.gather, in parameter 2"), "{shown}");
    assert!(shown.contains("pluck.toml:16:20") && shown.contains("pick.toml:16:20"), "{shown}");
}

#[test]
fn every_mistake_is_reported_in_one_run() {
    let three = edited(&edited(PICK, FORMULA, "take(a, b, dim)"), "summary", "colour = 1\nsummary");
    let scratch = Scratch::with_spec("pick", &three);
    scratch.spec("other", "summary = ");
    assert!(scratch.fail(&["check"]).contains("have 4 mistakes"));
    assert!(scratch.fail(&["check", "test/pick.toml"]).contains("have 3 mistakes"));
    assert!(scratch.fail(&["check", "pikc"]).contains("did you mean `pick`?"));
}

#[test]
fn mistakes_in_aten_entries() {
    let entry = |text: &str, expected| {
        check("[golden]", &format!("[aten]\n{text}\n[golden]"), &[expected]);
    };
    entry(r#"§neg = "-x""#, "expected a call");
    entry(r#""neg(x)" = "-§y""#, "unknown name `y`");
}

#[test]
fn torch_s_spellings_point_at_ours() {
    for (formula, hint) in [
        ("mean(input, [dim])", "ttir::mean"),
        ("unsqueeze(input, dim)", "ttir::unsqueeze"),
        ("input[..., 1:3]", "slice("),
    ] {
        let shown = Scratch::with_catalogue(&edited(PICK, FORMULA, formula)).fail(&["try", "pick"]);
        assert!(shown.contains(hint), "{shown}");
    }
}
