//! `--watch`

use anstream::{eprint, eprintln};
use anyhow::{Context, Result};
use judge::SERVICES;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};
use walkdir::WalkDir;

/// Polling also works on the network file systems that remote machines have.
const INTERVAL: Duration = Duration::from_millis(100);
const CLEAR_SCREEN: &str = "\x1b[2J\x1b[H";

/// Runs this command line without `--watch`, now and after each change under `paths`.
/// Each run is a process of its own, since a live catalogue is never freed. The judges in `python`
/// live on, so that no run waits for torch or ttnn to load.
pub fn rerun(paths: &[PathBuf], python: Option<&Path>) -> Result<()> {
    let program = std::env::current_exe().context("cannot find opsmith itself")?;
    let mut command = Command::new(program);
    command.args(std::env::args_os().skip(1).filter(|it| it != "--watch"));
    // A run says why a judge is absent.
    let servers = SERVICES.map(|service| Some((service, service.start(python?).ok()?)));
    servers.iter().flatten().for_each(|(service, server)| service.share(server, &mut command));
    loop {
        let (seen, start) = (stamps(paths), Instant::now());
        if std::io::stderr().is_terminal() {
            eprint!("{CLEAR_SCREEN}");
        }
        command.status().context("cannot run opsmith again")?;
        eprintln!("\nTook {} ms. Watching for changes; Ctrl-C ends.", start.elapsed().as_millis());
        // The first run may have found every verdict on record, and so have loaded nothing.
        servers.iter().flatten().for_each(|(_, server)| drop(server.warm_up()));
        while stamps(paths) == seen {
            std::thread::sleep(INTERVAL);
        }
    }
}

/// An editor's swap and backup files do not count.
fn stamps(paths: &[PathBuf]) -> Vec<(PathBuf, u64, Option<SystemTime>)> {
    let walk = |path| WalkDir::new(path).follow_links(true).sort_by_file_name();
    let entries = paths.iter().flat_map(walk).flatten();
    let read =
        entries.filter(|it| it.path().extension().is_some_and(|it| it == "toml" || it == "mlir"));
    let stamp = |path: PathBuf| {
        let metadata = path.metadata().ok()?;
        Some((path, metadata.len(), metadata.modified().ok()))
    };
    read.filter_map(|entry| stamp(entry.into_path())).collect()
}
