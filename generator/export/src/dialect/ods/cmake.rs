//! What builds the project, and its `-opt` tool.

use super::hatches::source_of;
use super::layout::laid_out;
use super::names::Sort;
use super::{Part, Project, include_lines, ttir, upstream};
use anyhow::Result;
use model::dialect::DialectSpec;
use serde_json::json;
use std::collections::BTreeSet;
use support::embed;

const LIBRARIES: [&str; 8] = [
    "MLIRAsmParser",
    "MLIRCallInterfaces",
    "MLIRControlFlowInterfaces",
    "MLIRFunctionInterfaces",
    "MLIRIR",
    "MLIRInferTypeOpInterface",
    "MLIRSideEffectInterfaces",
    "MLIRViewLikeInterface",
];

impl Project<'_> {
    pub fn tool(&self) -> String {
        format!("{}-opt", self.bundle.name())
    }

    fn library(&self, dialect: &DialectSpec, ending: &str) -> String {
        format!("{}{ending}", self.names.prefix(&dialect.name))
    }

    fn tablegen_rules(&self, dialect: &DialectSpec) -> Result<String> {
        let name = &dialect.name;
        let parts = Part::ALL.into_iter().filter(|part| self.has(name, *part)).map(|part| {
            // Each is the end of a file's name, a generator of `mlir-tblgen`, and its flags.
            let plain = |generator: &str| vec![json!([format!("{part:?}"), generator, ""])];
            let symbols = |(sort, file): (&str, &str)| {
                let sort = sort.to_lowercase();
                json!([file, sort, format!(" -{sort}s-dialect={name}")])
            };
            let outputs = match part {
                Part::Dialect => plain("dialect"),
                Part::Enums => plain("enum"),
                Part::Types => self.symbol_sorts(dialect).into_iter().map(symbols).collect(),
                Part::Interfaces => plain("op-interface"),
                Part::Ops => plain("op"),
                Part::Passes => Vec::new(),
            };
            json!({ "file": self.file(name, part, "td").rsplit('/').next(), "outputs": outputs })
        });
        render!("ods/tablegen.cmake", { "prefix": self.names.prefix(name), "parts": Vec::from_iter(parts) })
    }

    /// `libraries` are MLIR's, beyond those that any dialect needs.
    fn library_rule(
        &self,
        name: &str,
        sources: Vec<String>,
        libraries: BTreeSet<&str>,
    ) -> Result<String> {
        let own = &self.bundle.own;
        let others = own.iter().map(|it| self.library(it, "Dialect")).filter(|it| it != name);
        render!("ods/library.cmake", {
            "name": name, "sources": sources, "others": Vec::from_iter(others),
            "prefixes": Vec::from_iter(own.iter().map(|it| self.names.prefix(&it.name))),
            "libraries": &libraries | &LIBRARIES.into(),
        })
    }

    fn tool_source(&self) -> Result<String> {
        let (mut includes, mut dialects, mut passes) = (Vec::new(), Vec::new(), Vec::new());
        for dialect in &self.bundle.own {
            let (name, namespace) = (&dialect.name, &dialect.cpp_namespace);
            includes.push(self.file(name, Part::Dialect, "h"));
            let all = [name.as_str()].into_iter().chain(ttir::neighbours(self.bundle));
            dialects.extend(all.map(|it| format!("{namespace}::{}Dialect", self.names.prefix(it))));
            if self.has(name, Part::Passes) {
                includes.push(self.file(name, Part::Passes, "h"));
                passes.push(format!("{namespace}::register{}Passes", self.names.prefix(name)));
            }
        }
        Ok(laid_out(&render!("ods/tool.cpp", {
            "name": self.bundle.name(), "includes": include_lines("#include", includes),
            "dialects": dialects, "passes": passes,
        })?))
    }

    /// Each with its path.
    pub fn build_files(&self) -> Result<Vec<(String, String)>> {
        let (mut files, mut libraries) = (Vec::new(), Vec::new());
        let of_mlir = |names| -> Result<BTreeSet<_>> {
            Ok(self.dialect_classes(names)?.into_iter().filter_map(|it| it.library).collect())
        };
        for dialect in &self.bundle.own {
            let (name, prefix) = (&dialect.name, self.names.prefix(&dialect.name));
            files.push((format!("include/Dialect/{prefix}"), self.tablegen_rules(dialect)?));
            let (library, sources) = (
                self.library(dialect, "Dialect"),
                ["Dialect", "Ops"].map(|it| format!("{prefix}{it}.cpp")),
            );
            let matched = self
                .bundle
                .upstream()
                .into_iter()
                .filter_map(|it| upstream::class(&it.name)?.library);
            let needed = matched.chain(["MLIRDialect"]).chain(of_mlir(&dialect.depends)?).collect();
            files.push((
                format!("lib/Dialect/{prefix}/IR"),
                self.library_rule(
                    &library,
                    sources
                        .into_iter()
                        .chain(self.op_hatches(name).keys().map(|it| source_of(it)))
                        .collect(),
                    needed,
                )?,
            ));
            libraries.push(library);
            if self.has(name, Part::Passes) {
                let (mut sources, mut needed) =
                    (Vec::new(), BTreeSet::from(["MLIRPass", "MLIRTransformUtils"]));
                for pass in self.bundle.all.passes_of(name) {
                    sources.push(format!("{}.cpp", self.names.class(Sort::Pass, &pass.name)));
                    needed.extend(of_mlir(&pass.depends)?);
                }
                sources.extend(self.pass_hatches(name).keys().map(|it| source_of(it)));
                let library = self.library(dialect, "Transforms");
                files.push((
                    format!("lib/Dialect/{prefix}/Transforms"),
                    self.library_rule(&library, sources, needed)?,
                ));
                libraries.push(library);
            }
        }
        files.sort();
        let tool = self.tool();
        let context = json!({
            "name": self.bundle.name(), "tool": tool, "libraries": libraries,
            "folders": Vec::from_iter(files.iter().map(|(folder, _)| folder)),
            "passes": Vec::from_iter(self.bundle.passes().map(|it| &it.name)),
        });
        let lists =
            files.into_iter().map(|(folder, text)| Ok((format!("{folder}/CMakeLists.txt"), text)));
        let rendered = [
            (format!("tools/{tool}/CMakeLists.txt"), embed!("templates/ods/tool.cmake.tera")),
            ("test/CMakeLists.txt".into(), embed!("templates/ods/test.cmake.tera")),
            ("CMakeLists.txt".into(), embed!("templates/ods/CMakeLists.txt.tera")),
            ("README.md".into(), embed!("templates/ods/README.md.tera")),
            ("test/registration.mlir".into(), embed!("templates/ods/registration.mlir.tera")),
            ("test/lit.cfg.py".into(), embed!("templates/ods/lit.cfg.py.tera")),
        ];
        let rendered =
            rendered.map(|(path, template)| Ok((path, emit::render(template, &context)?)));
        let others = [
            ("test/lit.site.cfg.py.in".into(), embed!("support/cpp/ods/lit.site.cfg.py.in").into()),
            (format!("tools/{tool}/{tool}.cpp"), self.tool_source()?),
        ];
        lists.chain(rendered).chain(others.map(Ok)).collect()
    }
}
