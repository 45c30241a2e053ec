//! Checks that a module survives being written and read back.

use crate::{Catalogue, flatbuffer};
use ir::{Module, PrintOptions, Result, bail, ensure};

/// Prints the module in both syntaxes, and parses each back to the same module.
pub fn through_text(module: &Module) -> Result<()> {
    let everything = PrintOptions { generic: true, locations: true, local_scope: false };
    let expected = ir::print(module, everything);
    for generic in [false, true] {
        let text = ir::print(module, PrintOptions { generic, locations: true, local_scope: false });
        let parsed = ir::parse(&text);
        let parsed =
            parsed.map_err(|error| ir::error!("the printed text does not parse: {error}"))?;
        let actual = ir::print(&parsed, everything);
        if let Some((was, is)) = expected.lines().zip(actual.lines()).find(|(was, is)| was != is) {
            bail!("printing and parsing changes `{:.300}` to `{:.300}`", was.trim(), is.trim());
        }
        ensure!(actual == expected, "printing and parsing changes the number of lines");
    }
    Ok(())
}

/// Writes a lowered module as a flatbuffer, and gives the module that it reads back as.
pub fn through_flatbuffer(module: &Module, catalogue: &Catalogue) -> Result<Module> {
    let bytes = flatbuffer::write(module, catalogue)?;
    let read = flatbuffer::read(&bytes, catalogue)?;
    crate::verify(&read, catalogue)?;
    let names = |module: &Module| {
        let ops = module.functions().into_iter().flat_map(|function| function.children());
        ops.map(|op| op.name.clone()).collect::<Vec<_>>()
    };
    ensure!(names(&read) == names(module), "the flatbuffer reads back as other ops");
    ensure!(flatbuffer::write(&read, catalogue)? == bytes, "the flatbuffer changes when rewritten");
    Ok(read)
}
