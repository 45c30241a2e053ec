//! The judges, on a machine that has none of them.

use crate::scratch::{PICK, Scratch, edited, files_under, repository};

fn row<'a>(shown: &'a str, title: &str) -> &'a str {
    let line = shown.lines().find_map(|it| it.strip_prefix("  ")?.strip_prefix(title));
    line.unwrap_or_else(|| panic!("there is no row `{title}` in:\n{shown}")).trim_start()
}

#[test]
fn an_absent_judge_is_not_checked_and_says_how_to_get_it() {
    let shown = Scratch::with_catalogue(PICK).succeed(&["try", "pick"]).stdout;
    for title in ["formula", "ttnn call", "argument order", "values on the chip"] {
        let row = row(&shown, title);
        assert!(row.starts_with("not checked") && row.contains("opsmith setup"), "{shown}");
    }
    assert!(row(&shown, "EmitPy").starts_with("emitted") && !shown.contains(" ok "), "{shown}");
}

#[test]
fn a_record_counts_for_as_long_as_it_fits() {
    let (scratch, path) = (Scratch::with_catalogue(PICK), "specs/elementwise/abs.toml");
    let words = || {
        let shown = scratch.succeed(&["try", "abs"]).stdout;
        ["formula", "values on the chip"].map(|title| row(&shown, title).starts_with("ok"))
    };
    assert_eq!(words(), [true, true]);
    let spec = scratch.read(path);
    scratch.write(
        path,
        &edited(&spec, "formula = \"abs(input)\"", "formula = \"abs( input )\" # the same"),
    );
    assert_eq!(words(), [true, true]);
    scratch.write(path, &edited(&spec, "torch.abs(input)", "input.abs()"));
    assert_eq!(words(), [false, true]);
    scratch.write(path, &edited(&spec, "formula = \"abs(input)\"", "formula = \"abs(-input)\""));
    assert_eq!(words(), [false, false]);
}

#[test]
fn the_checklist_names_each_judge() {
    let checklist = std::fs::read_to_string(repository().join("CHECKLIST.md")).unwrap();
    assert!(checklist.contains("ok by PyTorch") && checklist.contains("ok by real kernels"));
    assert!(!checklist.contains("| yes |") && !checklist.contains("FAILED"));
    let records = files_under(&repository().join("specs"))
        .into_iter()
        .filter(|(path, _)| path.ends_with(".verdicts"));
    records.for_each(|(path, text)| {
        assert!(!text.contains("[verdicts.failed]"), "{path} has a failure")
    });
}

#[test]
fn a_lossy_workaround_is_refused() {
    let lossy = edited(
        PICK,
        "workarounds = [",
        "workarounds = [{ operand = \"input\", dtypes = [\"bf16\"] }, ",
    );
    let said = Scratch::with_spec("pick", &lossy).fail(&["check"]);
    assert!(
        said.contains("`input` may be f32, and this converts it to bf16")
            && said.contains("pick.toml:17"),
        "{said}"
    );
    let guarded = edited(&lossy, "[ttnn]", "[ttnn]\nwhen = \"dtype(input) == bf16\"");
    Scratch::with_spec("pick", &guarded).succeed(&["check"]);
}

#[test]
fn an_edge_case_finds_what_the_cases_miss() {
    let rounding = edited(
        PICK,
        "[ttnn]",
        "[ttnn]\nformula = \"cast(take(cast(input, f32), index, dim), dtype(input))\"",
    );
    let scratch = Scratch::with_catalogue(&edited(
        &rounding,
        "index = \"4x32xi32\"",
        "index = { type = \"4x32xi32\", range = [0, 64] }",
    ));
    scratch.succeed(&["try", "pick", "--quick"]);
    let said = scratch.fail(&["try", "pick"]);
    assert!(
        said.contains("edge case @i32: result 0") && said.contains("it must be exact"),
        "{said}"
    );
}

#[test]
fn check_and_generate_run_no_python() {
    let scratch = Scratch::with_spec(
        "pick",
        &edited(PICK, "torch.gather(", "open('ran', 'w') and torch.gather("),
    );
    for command in ["check", "generate"] {
        scratch.succeed(&[command]);
    }
    assert!(scratch.files().keys().all(|path| !path.ends_with("ran")));
}
