//! What the generated tests call, and what the generator holds cases against.

use crate::Registry;
use ir::{Module, PrintOptions, Result, ensure, error};
use std::path::Path;

/// Reads `text`, runs the pass if there is one, and prints. What is printed must read back.
pub fn outcome(registry: &Registry, text: &str, pass: Option<(&str, &str)>) -> Result<String> {
    let mut module = registry.read(text)?;
    if let Some((name, options)) = pass {
        let pass = registry.pass(name).ok_or_else(|| error!("there is no pass --{name}"))?;
        module = registry.run(module, &pass.with_options(options)?)?;
    }
    round_trip(registry, &module)
}

fn round_trip(registry: &Registry, module: &Module) -> Result<String> {
    let printed = registry.print(module, PrintOptions::default());
    let generic = registry.print(module, PrintOptions { generic: true, ..Default::default() });
    for text in [&printed, &generic] {
        let again =
            registry.read(text).map_err(|it| error!("cannot read back: {it}, in\n{text}"))?;
        let again = registry.print(&again, PrintOptions::default());
        ensure!(again == printed, "this reads back as something else:\n{text}");
    }
    Ok(printed)
}

#[track_caller]
pub fn accepts(registry: &Registry, text: &str) {
    assert_eq!(outcome(registry, text, None).err(), None);
}

#[track_caller]
pub fn gives(registry: &Registry, pass: (&str, &str), text: &str, expected: &str) {
    let expected = outcome(registry, expected, None).expect("the expected IR");
    assert_eq!(outcome(registry, text, Some(pass)), Ok(expected));
}

#[track_caller]
pub fn rejects(registry: &Registry, pass: Option<(&str, &str)>, text: &str, cause: &str) {
    let outcome = outcome(registry, text, pass);
    assert!(outcome.as_ref().is_err_and(|error| error.says(cause)), "{outcome:?}");
}

/// Runs the files in `valid/` of `folder`, which start with `// passes: --a --b=OPTIONS`, and those
/// in `invalid/`, which start with `// error: CAUSE`.
pub fn files(registry: &Registry, folder: &Path) {
    for (verdict, marker) in [("valid", "// passes:"), ("invalid", "// error:")] {
        for entry in folder.join(verdict).read_dir().expect("the folder of test files") {
            let path = entry.expect("a test file").path();
            let text = std::fs::read_to_string(&path).expect("a test file's text");
            let header = text.lines().next().and_then(|line| line.strip_prefix(marker));
            let header = header.unwrap_or_else(|| panic!("{} lacks `{marker}`", path.display()));
            if verdict == "invalid" {
                rejects(registry, None, &text, header.trim());
                continue;
            }
            let flags = header.split_whitespace().map(|flag| flag.trim_start_matches('-'));
            let mut passes = flags.map(|flag| flag.split_once('=').unwrap_or((flag, "")));
            let ran = passes.try_fold(text.clone(), |text, it| outcome(registry, &text, Some(it)));
            let ran = ran.and_then(|text| outcome(registry, &text, None));
            assert_eq!(ran.err(), None, "in {}", path.display());
        }
    }
}
