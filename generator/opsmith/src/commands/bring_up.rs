//! `opsmith supports` and `opsmith classify`: tt-emule's verdicts on symbols and kernels.

use crate::workspace::Workspace;
use anstream::println;
use anyhow::{Context, Result, ensure};
use emit::shims::FOLDER;
use export::cpp_scan::Scan;
use export::cpp_unit::Unit;
use model::tile::COMMON;
use sfpu::Pattern;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// They move tiles in and out of DST, so an emulator has them before its first shim.
const FOUNDATION: [&str; 2] = ["copy_tile", "pack_tile"];
const RAW_PREFIXES: [&str; 6] = ["llk_", "_llk_", "TTI_", "TT_SFP", "TT_OP_", "__builtin_rvtt_"];
const SFPI_WORDS: [&str; 5] = ["sfpi", "vFloat", "vInt", "vUInt", "dst_reg"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Layer1,
    NeedsStub,
    RuledOut,
    Unknown,
}

impl Verdict {
    fn name(self) -> &'static str {
        match self {
            Self::Layer1 => "layer1",
            Self::NeedsStub => "needs_stub",
            Self::RuledOut => "ruled_out",
            Self::Unknown => "unknown",
        }
    }
}

/// The header that defines each shimmed symbol.
struct Index(BTreeMap<String, String>);

/// Whether the compute API would name so a function that works on tiles, such as `exp_tile`,
/// `mul_tiles_bcast_rows` or `tilize_block`. What sets one up comes with its shim.
fn is_tile_function(symbol: &str) -> bool {
    let words = Vec::from_iter(symbol.split('_'));
    let has = |any: &[&str]| words.iter().any(|word| any.contains(word));
    match words[..] {
        ["get" | "is" | "read" | "tile" | "noc", ..] => false,
        _ if has(&["init", "uninit", "reconfig"]) => false,
        [_, .., "tile" | "tiles" | "block" | "bcast"] | [.., "untilize", "dest"] => true,
        _ => words.windows(2).any(|pair| {
            matches!(
                pair,
                ["tile" | "tiles", "bcast" | "int" | "int32" | "uint16" | "uint32" | "pack"]
            )
        }),
    }
}

/// `path` if it is a file, or else the files under it that have one of these extensions.
fn files(path: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name() {
        let entry = entry.with_context(|| format!("cannot read {}", path.display()))?;
        let is_source =
            entry.path().extension().is_some_and(|it| extensions.iter().any(|known| it == *known));
        if entry.path().is_file() && (entry.depth() == 0 || is_source) {
            files.push(entry.into_path());
        }
    }
    ensure!(!files.is_empty(), "{} holds no .{} file", path.display(), extensions[0]);
    Ok(files)
}

impl Index {
    fn new(workspace: &Workspace, emule: Option<&Path>) -> Result<Self> {
        let model = workspace.load()?.into_model()?;
        let foundation = FOUNDATION.map(|symbol| (symbol.to_owned(), format!("{FOLDER}/{COMMON}")));
        let mut index = BTreeMap::from(foundation);
        let kernels = model.tiles.values().flat_map(|path| path.kernels());
        for api in kernels.filter(|it| it.pattern != Pattern::Composed).map(|it| &it.api) {
            let header = format!("generated/{FOLDER}/{}", api.header);
            index.extend(
                [&api.function, &api.init].map(|it| (it.name.value.clone(), header.clone())),
            );
        }
        for header in
            emule.map(|folder| files(folder, &["h", "hpp"])).transpose()?.unwrap_or_default()
        {
            let defined = Scan::read(&header)?.defined.into_iter();
            index.extend(defined.map(|symbol| (symbol, header.display().to_string())));
        }
        Ok(Self(index))
    }

    fn verdict(&self, symbol: &str) -> Verdict {
        match symbol {
            _ if self.0.contains_key(symbol) => Verdict::Layer1,
            _ if RAW_PREFIXES.iter().any(|it| symbol.starts_with(it)) => Verdict::RuledOut,
            _ if SFPI_WORDS.contains(&symbol) || symbol.starts_with("sfpi::") => Verdict::RuledOut,
            _ if is_tile_function(symbol) => Verdict::NeedsStub,
            _ => Verdict::Unknown,
        }
    }

    /// With the names that decide it.
    fn classify(&self, Unit { scan, missing }: &Unit) -> (Verdict, Vec<String>) {
        let having = |names: &BTreeSet<String>, verdict| -> Vec<String> {
            names.iter().filter(|name| self.verdict(name) == verdict).cloned().collect()
        };
        let mut raw = having(&scan.words, Verdict::RuledOut);
        // Headers and namespaces are named `llk_*` too.
        raw.retain(|word| !word.contains("llk_") || scan.called.contains(word));
        let is_from_host = |word: &&String| {
            word.starts_with("SFPU_OP_")
                && !word.ends_with("_INCLUDE")
                && !scan.defined.contains(*word)
        };
        let conditions = Vec::from_iter(
            scan.words.iter().filter(is_from_host).map(|it| format!("if {it} has shims")),
        );
        let findings = [
            (Verdict::RuledOut, raw),
            (Verdict::NeedsStub, having(&scan.called, Verdict::NeedsStub)),
            (Verdict::Unknown, missing.iter().cloned().collect()),
        ];
        let is_shimmed = !having(&scan.called, Verdict::Layer1).is_empty();
        let otherwise =
            if is_shimmed { (Verdict::Layer1, conditions) } else { (Verdict::Unknown, Vec::new()) };
        findings.into_iter().find(|(_, names)| !names.is_empty()).unwrap_or(otherwise)
    }
}

pub fn supports(workspace: &Workspace, symbols: &[String], emule: Option<&Path>) -> Result<()> {
    let index = Index::new(workspace, emule)?;
    for symbol in symbols {
        let header = index.0.get(symbol).map_or("-", String::as_str);
        println!("{symbol:<28} {:<10} {header}", index.verdict(symbol).name());
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct Classify {
    /// C++ files, or folders of them
    #[arg(required = true, value_name = "KERNEL")]
    kernels: Vec<PathBuf>,
    /// Also count the shims in this folder, such as tt-emule's include/jit_hw
    #[arg(long, value_name = "DIR")]
    emule: Option<PathBuf>,
    /// Where included helpers are, beside the folders around each file
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// A macro that the host defines, such as SFPU_OP_CHAIN_0='exp_tile(0);'
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    define: Vec<String>,
}

pub fn classify(workspace: &Workspace, options: &Classify) -> Result<()> {
    let index = Index::new(workspace, options.emule.as_deref())?;
    let macros = options
        .define
        .iter()
        .map(|it| format!("#define {}\n", it.replacen('=', " ", 1).replace('\n', " ")));
    let (mut verdicts, macros) = (BTreeMap::new(), ir::join(macros, ""));
    for path in &options.kernels {
        for kernel in files(path, &["cpp"])? {
            let verdict = index.classify(&Unit::read(&kernel, &options.include, &macros)?);
            verdicts.insert(kernel, verdict);
        }
    }
    let mut totals = BTreeMap::new();
    // For each missing symbol: the kernels that lack only it, and all that lack it.
    let mut worklist: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
    for (kernel, (verdict, names)) in &verdicts {
        let reasons =
            if names.is_empty() { String::new() } else { format!("  ({})", names.join(", ")) };
        println!("{:<10} {}{reasons}", verdict.name(), kernel.display());
        *totals.entry(*verdict).or_insert(0) += 1;
        for name in names.iter().filter(|_| *verdict == Verdict::NeedsStub) {
            let (unblocks, needed_by) = worklist.entry(name).or_default();
            *unblocks += usize::from(names.len() == 1);
            *needed_by += 1;
        }
    }
    println!(
        "\n{}",
        ir::join(totals.iter().map(|(verdict, count)| format!("{count} {}", verdict.name())), ", ")
    );
    let mut worklist = Vec::from_iter(worklist);
    worklist.sort_by_key(|(_, counts)| Reverse(*counts));
    if !worklist.is_empty() {
        println!("\nunblocks  needed by  symbol");
    }
    for (symbol, (unblocks, needed_by)) in worklist {
        println!("{unblocks:>8}  {needed_by:>9}  {symbol}");
    }
    Ok(())
}
