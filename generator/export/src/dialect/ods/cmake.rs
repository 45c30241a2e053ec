//! What builds the project, and its `-opt` tool.

use super::layout::laid_out;
use super::names::Sort;
use super::{Part, Project, include_lines, ttir};
use anyhow::Result;
use ir::join;
use model::dialect::DialectSpec;
use serde_json::json;
use std::collections::BTreeSet;
use support::embed;

const LIBRARIES: [&str; 5] = [
    "MLIRAsmParser",
    "MLIRFunctionInterfaces",
    "MLIRIR",
    "MLIRInferTypeOpInterface",
    "MLIRSideEffectInterfaces",
];

fn lines(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    join(items.into_iter().map(|item| format!("  {item}")), "\n")
}

impl Project<'_> {
    pub fn tool(&self) -> String {
        format!("{}-opt", self.bundle.name())
    }

    fn library(&self, dialect: &DialectSpec, ending: &str) -> String {
        format!("{}{ending}", self.names.prefix(&dialect.name))
    }

    fn tablegen_rules(&self, dialect: &DialectSpec) -> String {
        let (name, prefix) = (&dialect.name, self.names.prefix(&dialect.name));
        let pair = |file: &str, generator: &str, flag: &str| {
            let line = |(ending, what)| {
                format!(
                    "mlir_tablegen({prefix}{file}.{ending}.inc -gen-{generator}-{what}{flag})\n"
                )
            };
            [("h", "decls"), ("cpp", "defs")].map(line).concat()
        };
        let rules = Part::ALL.into_iter().filter(|part| self.has(name, *part)).map(|part| {
            let outputs = match part {
                Part::Dialect => pair("Dialect", "dialect", ""),
                Part::Enums => pair("Enums", "enum", ""),
                Part::Types => {
                    let sorts = self
                        .symbol_sorts(dialect)
                        .into_iter()
                        .map(|(sort, file)| (sort.to_lowercase(), file));
                    join(
                        sorts.map(|(sort, file)| {
                            pair(file, &sort, &format!(" -{sort}s-dialect={name}"))
                        }),
                        "",
                    )
                }
                Part::Interfaces => pair("Interfaces", "op-interface", ""),
                Part::Ops => pair("Ops", "op", ""),
                Part::Passes => {
                    format!("mlir_tablegen(Passes.h.inc -gen-pass-decls -name {prefix})\n")
                }
            };
            let file = self.file(name, part, "td");
            format!(
                "set(LLVM_TARGET_DEFINITIONS {})\n{outputs}\n",
                file.rsplit('/').next().unwrap_or_default()
            )
        });
        format!(
            "{}add_public_tablegen_target({})\n",
            join(rules, ""),
            self.library(dialect, "IncGen")
        )
    }

    /// `libraries` are MLIR's, beyond those that any dialect needs.
    fn library_rule(&self, name: &str, sources: Vec<String>, libraries: BTreeSet<&str>) -> String {
        let own = &self.bundle.own;
        let others: Vec<_> =
            own.iter().map(|it| self.library(it, "Dialect")).filter(|it| it != name).collect();
        let others = match &others[..] {
            [] => String::new(),
            _ => format!("target_link_libraries({name} PUBLIC {})\n", others.join(" ")),
        };
        format!(
            "add_mlir_library({name}\n{}\n\n  DISABLE_INSTALL\n  PARTIAL_SOURCES_INTENDED\n\n  DEPENDS\n{}\n)\n\
             {others}mlir_target_link_libraries({name} PUBLIC\n{}\n)\n",
            lines(sources),
            lines(own.iter().map(|it| self.library(it, "IncGen"))),
            lines(&libraries | &LIBRARIES.into())
        )
    }

    fn tool_source(&self) -> String {
        let (mut includes, mut dialects, mut passes) = (Vec::new(), Vec::new(), String::new());
        for dialect in &self.bundle.own {
            let (name, namespace) = (&dialect.name, &dialect.cpp_namespace);
            includes.push(self.file(name, Part::Dialect, "h"));
            let all = [name.as_str()].into_iter().chain(ttir::neighbours(self.bundle));
            dialects.extend(all.map(|it| format!("{namespace}::{}Dialect", self.names.prefix(it))));
            if self.has(name, Part::Passes) {
                includes.push(self.file(name, Part::Passes, "h"));
                passes += &format!("{namespace}::register{}Passes();\n", self.names.prefix(name));
            }
        }
        let mlir =
            ["InitAllDialects", "InitAllExtensions", "InitAllPasses", "Tools/mlir-opt/MlirOptMain"];
        includes.extend(mlir.map(|it| format!("mlir/{it}.h")));
        laid_out(&format!(
            "{}\nint main(int argc, char **argv) {{\nmlir::registerAllPasses();\n{passes}\n\
             mlir::DialectRegistry registry;\nmlir::registerAllDialects(registry);\n\
             mlir::registerAllExtensions(registry);\nregistry.insert<{}>();\n\n\
             return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, \"{} optimizer driver\\n\", registry));\n}}\n",
            include_lines("#include", includes),
            dialects.join(", "),
            self.bundle.name()
        ))
    }

    /// Each with its path.
    pub fn build_files(&self) -> Result<Vec<(String, String)>> {
        let (mut files, mut libraries) = (Vec::new(), Vec::new());
        let of_mlir = |names| -> Result<BTreeSet<_>> {
            Ok(self.dialect_classes(names)?.into_iter().filter_map(|it| it.library).collect())
        };
        for dialect in &self.bundle.own {
            let (name, prefix) = (&dialect.name, self.names.prefix(&dialect.name));
            files.push((format!("include/Dialect/{prefix}"), self.tablegen_rules(dialect)));
            let (library, sources) = (
                self.library(dialect, "Dialect"),
                ["Dialect", "Ops"].map(|it| format!("{prefix}{it}.cpp")),
            );
            let needed = &of_mlir(&dialect.depends)? | &["MLIRDialect"].into();
            files.push((
                format!("lib/Dialect/{prefix}/IR"),
                self.library_rule(&library, sources.into(), needed),
            ));
            libraries.push(library);
            if self.has(name, Part::Passes) {
                let (mut sources, mut needed) =
                    (Vec::new(), BTreeSet::from(["MLIRPass", "MLIRTransformUtils"]));
                for pass in self.bundle.all.passes_of(name) {
                    sources.push(format!("{}.cpp", self.names.class(Sort::Pass, &pass.name)));
                    needed.extend(of_mlir(&pass.depends)?);
                }
                let library = self.library(dialect, "Transforms");
                files.push((
                    format!("lib/Dialect/{prefix}/Transforms"),
                    self.library_rule(&library, sources, needed),
                ));
                libraries.push(library);
            }
        }
        files.sort();
        let folders =
            join(files.iter().map(|(folder, _)| format!("add_subdirectory({folder})")), "\n");
        let tool = self.tool();
        let context = json!({ "name": self.bundle.name(), "tool": tool, "libraries": lines(libraries), "subdirectories": folders });
        let lists =
            files.into_iter().map(|(folder, text)| Ok((format!("{folder}/CMakeLists.txt"), text)));
        let rendered = [
            (format!("tools/{tool}/CMakeLists.txt"), embed!("templates/ods/tool.cmake.tera")),
            ("test/CMakeLists.txt".into(), embed!("templates/ods/test.cmake.tera")),
            ("CMakeLists.txt".into(), embed!("templates/ods/CMakeLists.txt.tera")),
            ("README.md".into(), embed!("templates/ods/README.md.tera")),
            ("test/lit.cfg.py".into(), embed!("templates/ods/lit.cfg.py.tera")),
        ];
        let rendered =
            rendered.map(|(path, template)| Ok((path, emit::render(template, &context)?)));
        let others = [
            ("test/lit.site.cfg.py.in".into(), embed!("support/cpp/ods/lit.site.cfg.py.in").into()),
            (format!("tools/{tool}/{tool}.cpp"), self.tool_source()),
        ];
        lists.chain(rendered).chain(others.map(Ok)).collect()
    }
}
