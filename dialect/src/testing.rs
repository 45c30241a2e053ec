//! What the generated tests call, and what the generator holds cases against.

use crate::Registry;
use ir::{Module, PrintOptions, Result, ensure, error};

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
    assert_eq!(outcome(registry, text, Some(pass)).as_deref(), Ok(expected));
}

#[track_caller]
pub fn rejects(registry: &Registry, pass: Option<(&str, &str)>, text: &str, cause: &str) {
    let outcome = outcome(registry, text, pass);
    assert!(outcome.as_ref().is_err_and(|error| error.message.contains(cause)), "{outcome:?}");
}
