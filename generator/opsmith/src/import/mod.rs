//! `opsmith import ods`: a dialect's TableGen as specs.

mod constraints;
mod definitions;
mod format;
mod op;
mod records;
mod sheet;

use anstream::{eprintln, println};
use anyhow::{Context, Result, bail, ensure};
use definitions::Definitions;
use heck::ToUpperCamelCase;
use records::{Record, instances};
use serde_json::Value;
use sheet::Sheet;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const EXAMPLES: &str = "\
Examples:
  opsmith import ods include/Dialect/QNet/QNet.td -I include --into specs";

const HEAD: &str = "dialect.toml";

#[derive(clap::Subcommand)]
pub enum Source {
    /// Write specs for a dialect's TableGen. What they cannot say is listed in comments
    #[command(after_help = EXAMPLES)]
    Ods(Ods),
}

#[derive(clap::Args)]
pub struct Ods {
    /// The file that defines or includes the ops
    #[arg(value_name = "FILE.td")]
    file: PathBuf,
    /// The folder, such as a workspace's specs, in which each dialect gets a new folder
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
    /// Where included files are, beside MLIR's own and the file's folder
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Only this dialect [default: each that has ops]
    #[arg(long, value_name = "NAME")]
    dialect: Option<String>,
    /// The dialect is MLIR's own, so that exports use MLIR's definition
    #[arg(long)]
    upstream: bool,
    /// The folder that has llvm-tblgen
    #[arg(long, value_name = "DIR", default_value = "/usr/lib/llvm-22/bin")]
    llvm: PathBuf,
}

struct Dialect<'a> {
    name: &'a str,
    head: Sheet,
    /// Its enums, types and attributes.
    tables: Vec<Sheet>,
    ops: BTreeMap<String, Sheet>,
    /// With the reasons.
    left_out: Vec<String>,
    /// How many ops have a format in ODS that needs no C++.
    declarative: usize,
}

impl Ods {
    pub fn run(&self) -> Result<()> {
        let all = self.records()?;
        let ops: Vec<_> = instances(&all, "Op").collect();
        let is_wanted = |it: &Record| {
            ops.iter().any(|op| op.dialect("opDialect") == it.text("name"))
                && self.dialect.as_ref().is_none_or(|name| name == it.text("name"))
        };
        let wanted: Vec<_> = instances(&all, "Dialect").filter(is_wanted).collect();
        let whose = self.dialect.as_ref().map(|it| format!(" of the dialect `{it}`"));
        ensure!(
            !wanted.is_empty(),
            "{} defines no op{}",
            self.file.display(),
            whose.unwrap_or_default()
        );
        let mut dialects = Vec::new();
        for record in wanted {
            let mut dialect = Dialect::new(record, &all, &ops, self.upstream)?;
            let folder = self.into.join(dialect.name);
            ensure!(
                !folder.exists(),
                "{} exists, and `import` overwrites nothing",
                folder.display()
            );
            dialect.settle().with_context(|| format!("cannot import `{}`", dialect.name))?;
            dialects.push(dialect);
        }
        for dialect in dialects {
            let write = || {
                fs::create_dir_all(&self.into)?;
                let staged = tempfile::Builder::new().prefix(".").tempdir_in(&self.into)?;
                dialect.write(staged.path())?;
                fs::rename(staged.path().join(dialect.name), self.into.join(dialect.name))
            };
            write().with_context(|| format!("cannot write into {}", self.into.display()))?;
            dialect.report(&self.into);
        }
        Ok(())
    }

    fn records(&self) -> Result<Value> {
        let (tool, file) = (self.llvm.join("llvm-tblgen"), std::path::absolute(&self.file)?);
        let usual = [file.with_file_name(""), self.llvm.join("../include")];
        let mut command = Command::new(&tool);
        self.include.iter().chain(&usual).for_each(|it| _ = command.arg("-I").arg(it));
        let output = command.arg("--dump-json").arg(&file).output();
        let output = output
            .with_context(|| format!("cannot run {}; --llvm names its folder", tool.display()))?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

impl<'a> Dialect<'a> {
    fn new(
        record: Record<'a>,
        all: &'a Value,
        ops: &[Record<'a>],
        is_upstream: bool,
    ) -> Result<Self> {
        let name = record.text("name");
        ensure!(text::is_lower_case_name(name), "`{name}` cannot name a dialect here");
        let (mut head, mut definitions) = (Sheet::default(), Definitions::new(all, name));
        head.summarize(record, Some(format!("The dialect `{name}`")));
        let namespace = record.text("cppNamespace").trim_start_matches("::");
        if is_upstream {
            head.set("upstream", true);
            head.set("complete", true);
        } else if namespace != format!("mlir::{name}") {
            head.set("cpp_namespace", namespace);
        }
        let class = record.name().replace('_', "");
        let spelled =
            class.strip_suffix("Dialect").filter(|it| it.to_lowercase() == name.replace('_', ""));
        if let Some(spelled) =
            spelled.filter(|it| !is_upstream && *it != name.to_upper_camel_case())
        {
            head.set("cpp_name", spelled);
        }
        let (mut sheets, mut left_out, mut declarative) = (BTreeMap::new(), Vec::new(), 0);
        for &op in ops.iter().filter(|it| it.dialect("opDialect") == name) {
            let own = op.text("opName");
            declarative += usize::from(format::is_declarative(op.text("assemblyFormat")));
            if own == "dialect" || !own.split('.').all(text::is_lower_case_name) {
                left_out.push(format!("`{own}`: a spec cannot have this name"));
            } else {
                sheets.insert(own.to_owned(), op::sheet(op, ops, &mut definitions));
            }
        }
        let symbols =
            [definitions.symbols("TypeDef", "types"), definitions.symbols("AttrDef", "attributes")];
        let tables = definitions.enums().chain(symbols.concat()).collect();
        Ok(Self { name, head, tables, ops: sheets, left_out, declarative })
    }

    fn head_parts(&self) -> Vec<String> {
        let mut head = self.head.clone();
        self.left_out.iter().for_each(|it| head.lost(it));
        [&head].into_iter().chain(&self.tables).map(|it| it.to_string()).collect()
    }

    fn write(&self, parent: &Path) -> std::io::Result<()> {
        let folder = parent.join(self.name);
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(HEAD), self.head_parts().join("\n"))?;
        self.ops.iter().try_for_each(|(name, it)| {
            fs::write(folder.join(format!("{name}.toml")), it.to_string())
        })
    }

    /// Takes out what `opsmith check` objects to, and says so, until it objects to nothing.
    fn settle(&mut self) -> Result<()> {
        loop {
            let root = tempfile::tempdir()?;
            self.write(&root.path().join("specs"))?;
            let loaded = model::load(root.path())?;
            let mistakes = loaded.diagnostics.json(&loaded.sources, |_| true);
            let (mut seen, parts) = (BTreeSet::new(), self.head_parts());
            let mut tables = BTreeMap::new();
            for mistake in &mistakes {
                let message = mistake["message"].as_str().unwrap_or_default();
                let path = mistake["span"]["file"].as_str().unwrap_or_default();
                let file = path.strip_prefix(&format!("specs/{}/", self.name)).unwrap_or_default();
                let line = mistake["span"]["start"]["line"].as_u64().unwrap_or(1) as usize;
                if file == HEAD {
                    let (mut start, mut end) = (0, 0);
                    let holds_it = |it: &String| {
                        (start, end) = (end, end + it.lines().count() + 1);
                        line <= end
                    };
                    match parts.iter().position(holds_it) {
                        Some(at @ 1..) => _ = tables.insert(at - 1, (line - start, message)),
                        _ => bail!("{message}"),
                    }
                } else if let Some(op) = file.strip_suffix(".toml").filter(|it| seen.insert(*it)) {
                    self.give_way(op, line, message);
                }
            }
            for (&at, &(line, message)) in tables.iter().rev() {
                if !self.tables[at].give_way(line, message) {
                    let table = self.tables.remove(at);
                    self.left_out.push(format!("`{}`: {message}", table.header));
                }
            }
            if seen.is_empty() && tables.is_empty() {
                return loaded.report(|_| true);
            }
        }
    }

    fn give_way(&mut self, op: &str, line: usize, message: &str) {
        if self.ops.get_mut(op).is_some_and(|sheet| !sheet.give_way(line, message)) {
            self.ops.remove(op);
            self.left_out.push(format!("`{op}`: {message}"));
        }
    }

    fn report(&self, into: &Path) {
        self.left_out.iter().for_each(|it| eprintln!("note: {}: left out {it}", self.name));
        let count = |holds: fn(&Sheet) -> bool| self.ops.values().filter(|it| holds(it)).count();
        println!(
            "{}: {} ops, and {} of {} declarative formats. {} list what they lost in comments.",
            into.join(self.name).display(),
            self.ops.len(),
            count(|it| it.has("format")),
            self.declarative,
            count(|it| !it.losses.is_empty()),
        );
    }
}
