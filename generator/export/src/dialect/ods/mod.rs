//! The dialect as a CMake project for MLIR 22: TableGen, C++, an `-opt` tool and lit tests.

mod building;
mod cmake;
mod constraints;
mod control;
mod formats;
mod formulas;
mod hatches;
mod headers;
mod layout;
mod lit;
mod names;
mod op_records;
mod passes;
mod patterns;
mod queries;
mod sources;
mod tablegen;
mod ttir;
mod upstream;

use super::Bundle;
use crate::Patch;
use anyhow::{Context, Result};
pub(crate) use constraints::storage;
use emit::cpp::Helpers;
pub(crate) use formulas::nullable;
use ir::join;
use model::dialect::DialectSpec;
use names::{Names, Sort};
pub(crate) use patterns::fold;
pub(crate) use queries::{Queries, range};
use std::collections::{BTreeMap, BTreeSet};
use support::embed;
use upstream::DialectClass;

/// Each has a `.td` file and a header.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Part {
    Dialect,
    Enums,
    /// With the attributes.
    Types,
    /// With the traits.
    Interfaces,
    Ops,
    Passes,
}

impl Part {
    const ALL: [Self; 6] =
        [Self::Dialect, Self::Enums, Self::Types, Self::Interfaces, Self::Ops, Self::Passes];
}

struct Project<'a> {
    bundle: &'a Bundle<'a>,
    names: Names<'a>,
    helpers: Helpers,
    /// The statements of each op that has any.
    verifiers: BTreeMap<String, String>,
    /// Why checks are left out of an op's verifier.
    omissions: BTreeMap<String, Vec<String>>,
    /// The methods that some op may fail in, by interface and name.
    fallible: BTreeSet<(String, String)>,
}

pub fn patch(bundle: &Bundle) -> Result<Patch> {
    let (helpers, verifiers, omissions, fallible) = Default::default();
    let mut project =
        Project { bundle, names: Names::of(bundle)?, helpers, verifiers, omissions, fallible };
    project.fallible = project.find_fallible();
    for op in bundle.ops() {
        let (text, omissions) =
            project.verifier(op).with_context(|| format!("cannot export {}", op.path))?;
        project.verifiers.extend((!text.is_empty()).then(|| (op.def.name.clone(), text)));
        project.omissions.extend((!omissions.is_empty()).then(|| (op.def.name.clone(), omissions)));
    }
    let mut patch = Patch::new(bundle.name());
    let has_neighbours = !ttir::neighbours(bundle).is_empty();
    for (name, is_needed, text) in [
        ("Constraints.td", true, embed!("support/cpp/ods/Constraints.td")),
        ("Helpers.h", true, embed!("support/cpp/ods/Helpers.h")),
        ("OpaqueDialect.h", has_neighbours, embed!("support/cpp/ods/OpaqueDialect.h")),
        (
            "Greedy.h",
            bundle.passes().any(|pass| pass.is_greedy()),
            embed!("support/cpp/ods/Greedy.h"),
        ),
        (
            "Conversion.h",
            bundle.passes().any(|pass| pass.conversion.is_some()),
            embed!("support/cpp/ods/Conversion.h"),
        ),
    ] {
        if is_needed {
            patch.create(&format!("include/Support/{name}"), text);
        }
    }
    for dialect in &bundle.own {
        project.add_dialect(dialect, &mut patch)?;
    }
    for (path, text) in project.build_files()?.into_iter().chain(project.tests()) {
        patch.create(&path, text);
    }
    let mut ops_by_reason = BTreeMap::<_, Vec<_>>::new();
    for (op, reason) in
        project.omissions.iter().flat_map(|(op, all)| all.iter().map(move |it| (op, it)))
    {
        ops_by_reason.entry(reason).or_default().push(op);
    }
    for (reason, ops) in ops_by_reason {
        patch.note(format!("some checks are left out of {}: {reason}", join(ops, ", ")));
    }
    Ok(patch)
}

impl<'a> Project<'a> {
    fn add_dialect(&self, dialect: &'a DialectSpec, patch: &mut Patch) -> Result<()> {
        let (name, prefix) = (&dialect.name, self.names.prefix(&dialect.name));
        for part in Part::ALL.into_iter().filter(|part| self.has(name, *part)) {
            let records = match part {
                Part::Dialect => self.dialect_td(dialect)?,
                Part::Enums => self.enums_td(dialect),
                Part::Types => self.types_td(dialect),
                Part::Interfaces => self.interfaces_td(dialect),
                Part::Ops => self.ops_td(dialect)?,
                Part::Passes => self.passes_td(dialect)?,
            };
            let header = self.header(dialect, part, &records);
            for (ending, text) in [("td", records), ("h", header)] {
                let path = self.file(name, part, ending);
                let guard = path.to_uppercase().replace(['/', '.'], "_");
                let text = format!(
                    "#ifndef {guard}\n#define {guard}\n\n{}\n\n#endif // {guard}\n",
                    text.trim_end()
                );
                patch.create(&format!("include/{path}"), text);
            }
        }
        let folder = format!("lib/Dialect/{prefix}");
        patch.create(&format!("{folder}/IR/{prefix}Dialect.cpp"), self.dialect_source(dialect)?);
        patch.create(&format!("{folder}/IR/{prefix}Ops.cpp"), self.ops_source(dialect)?);
        self.seed_hatches(dialect, &folder, patch);
        for pass in self.bundle.all.passes_of(name) {
            let text =
                self.pass_source(pass).with_context(|| format!("cannot export {}", pass.path))?;
            patch.create(
                &format!("{folder}/Transforms/{}.cpp", self.names.class(Sort::Pass, &pass.name)),
                text,
            );
        }
        Ok(())
    }

    fn has(&self, dialect: &str, part: Part) -> bool {
        let all = self.bundle.all;
        match part {
            Part::Dialect | Part::Ops => true,
            Part::Enums => {
                self.names.enums_of(dialect).next().is_some()
                    || ttir::enums(self.bundle).next().is_some()
            }
            Part::Types => all.symbols_of(dialect).next().is_some(),
            Part::Interfaces => all.interfaces_of(dialect).next().is_some(),
            Part::Passes => all.passes_of(dialect).next().is_some(),
        }
    }

    /// As an include names it.
    fn file(&self, dialect: &str, part: Part, ending: &str) -> String {
        let prefix = self.names.prefix(dialect);
        format!(
            "Dialect/{prefix}/{}{part:?}.{ending}",
            if part == Part::Passes { "" } else { &prefix }
        )
    }

    /// Those parts of the dialect, and of each other one whose records or classes `text` names.
    fn includes(
        &self,
        dialect: &DialectSpec,
        parts: &[Part],
        ending: &str,
        text: &str,
    ) -> impl Iterator<Item = String> + use<> {
        let is_named = |it: &&&DialectSpec| {
            it.name == dialect.name
                || text.contains(&format!("::{}::", it.cpp_namespace))
                || text.contains(&format!("{}_", self.names.prefix(&it.name)))
        };
        let named = self.bundle.own.iter().filter(is_named);
        let all = named.flat_map(|it| parts.iter().map(|part| (&it.name, *part)));
        let there = all.filter(|(name, part)| self.has(name, *part));
        there.map(|(name, part)| self.file(name, part, ending)).collect::<Vec<_>>().into_iter()
    }

    fn headers_of(&self, dialects: &BTreeSet<String>) -> Result<Vec<String>> {
        Ok(self.dialect_classes(dialects)?.into_iter().map(|it| it.header).collect())
    }

    fn dialect_classes(&self, names: &BTreeSet<String>) -> Result<Vec<DialectClass>> {
        let class = |name: &String| match self.bundle.has(name) {
            true => Ok(DialectClass {
                class: format!(
                    "::{}::{}Dialect",
                    self.names.namespace(name),
                    self.names.prefix(name)
                ),
                header: self.file(name, Part::Dialect, "h"),
                library: None,
            }),
            false => upstream::class(name).with_context(|| {
                format!("the export does not know which C++ class is the dialect `{name}`")
            }),
        };
        names.iter().filter(|name| *name != "builtin").map(class).collect()
    }
}

/// In LLVM's order: the project's, MLIR's, LLVM's, and the system's.
fn include_lines(keyword: &str, paths: impl IntoIterator<Item = String>) -> String {
    let rank = |path: &str| ["mlir/", "llvm/", "<"].iter().position(|it| path.starts_with(it));
    let paths: BTreeSet<_> = paths.into_iter().map(|path| (rank(&path), path)).collect();
    let line = |(_, path): (_, String)| match path.starts_with('<') {
        true => format!("{keyword} {path}\n"),
        false => format!("{keyword} \"{path}\"\n"),
    };
    join(paths.into_iter().map(line), "")
}

/// Whether C++ has this variable, outside its strings.
fn mentions(code: &str, name: &str) -> bool {
    super::words(code).contains(name)
}
