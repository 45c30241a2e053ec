//! `opsmith try`, for the dialects that a workspace declares.

use crate::workspace::Workspace;
use anstream::println;
use anyhow::{Result, ensure};
use backend::Catalogue;
use model::dialect::{Dialects, IrCase, dialect_of, folders};
use std::ffi::OsString;
use std::process::ExitCode;

/// Whether `subject`, a file or the name of a spec, belongs to a dialect rather than to TTIR.
pub fn is_for(workspace: &Workspace, subject: &str, is_file: bool) -> bool {
    let folders = folders(&workspace.root);
    let names = || folders.iter().filter_map(|folder| folder.file_name()?.to_str());
    match subject {
        _ if folders.is_empty() => false,
        _ if !workspace.has_ttir() => true,
        "-" => true,
        _ if is_file => std::fs::read_to_string(subject)
            .is_ok_and(|text| names().any(|name| text.contains(&format!("{name}.")))),
        _ => subject.contains('-') || names().any(|name| dialect_of(subject) == name),
    }
}

/// Does what `opc opt` would with these arguments, after a build.
pub fn file(workspace: &Workspace, first: &str, flags: &[OsString]) -> Result<()> {
    let model = model::live::leak(workspace.load_untested()?);
    let catalogue = workspace.has_ttir().then(|| judge::live::whole(model));
    let registry = model.dialects.registry(catalogue);
    let command = backend::cli::opt_command(&registry, "opsmith try");
    let arguments = ["try", first].map(OsString::from).into_iter().chain(flags.iter().cloned());
    let matches =
        command.clone().get_matches_from(dialect::cli::with_long_flags(&command, arguments));
    static EMPTY: Catalogue = Catalogue::empty();
    if backend::cli::opt(catalogue.unwrap_or(&EMPTY), &registry, command, &matches)
        != ExitCode::SUCCESS
    {
        // The cause has been shown.
        std::process::exit(1);
    }
    Ok(())
}

/// Loading has run every case, so all that is left is to count them.
pub fn spec(workspace: &Workspace, name: &str) -> Result<()> {
    let dialects = workspace.load_untested()?.dialects;
    let tested: Vec<_> = tested(&dialects, name).collect();
    ensure!(!tested.is_empty() || dialects.own().any(|it| it.name == name), "{}", {
        let own = dialects.own().flat_map(|it| dialects.ops_of(&it.name)).map(|op| &op.def.name);
        let hint = text::suggestion(name, own.chain(dialects.passes.keys()));
        format!(
            "there is no dialect, op or pass `{name}`{}",
            hint.map(|it| format!("; {it}")).unwrap_or_default()
        )
    });
    tested.iter().for_each(|(name, cases)| match cases.iter().filter(|it| !it.has_run).count() {
        0 => println!("  {name:<32} {}", verdict(cases.len())),
        left => println!("  {name:<32} not checked: {left} of {} cases need hand-written code, which `cargo test` runs", cases.len()),
    });
    Ok(())
}

/// The ops and passes that `name` stands for, each with its cases.
pub fn tested<'a>(
    dialects: &'a Dialects,
    name: &'a str,
) -> impl Iterator<Item = (&'a str, &'a [IrCase])> {
    let ops = dialects.ops.values().map(|op| (&*op.def.name, op.def.dialect(), &op.cases[..]));
    let passes = dialects.passes.values().map(|it| (&*it.name, &*it.dialect, &it.cases[..]));
    let named = ops.chain(passes).filter(move |&(own, dialect, _)| own == name || dialect == name);
    named.map(|(name, _, cases)| (name, cases))
}

pub fn verdict(cases: usize) -> String {
    match cases {
        0 => "no cases".to_owned(),
        1 => "ok, on 1 case".to_owned(),
        _ => format!("ok, on {cases} cases"),
    }
}
