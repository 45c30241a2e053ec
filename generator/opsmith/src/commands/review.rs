//! `opsmith review`: one page with everything that a reviewer of an op looks at.

mod changes;
mod code;
mod page;
mod server;

use crate::workspace::Workspace;
use anstream::{print, println};
use anyhow::{Context, Result, ensure};
use judge::Panel;
use model::Shelf;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  opsmith review NAME                        Serve the page; reloading it runs the cases again
  opsmith review NAME --base main            Show the changes since a branch or commit
  opsmith review NAME --static review.html   Write one file that needs no server";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The op
    name: String,
    /// The port, on loopback only; 0 takes a free one
    #[arg(long, default_value_t = 3118, conflicts_with = "file")]
    port: u16,
    /// Write the page to this file, or with - to stdout, and serve nothing
    #[arg(long = "static", value_name = "FILE")]
    file: Option<PathBuf>,
    /// What the files are compared with [default: HEAD]
    #[arg(long, value_name = "REVISION")]
    base: Option<String>,
    #[command(flatten)]
    options: judge::Options,
}

pub fn run(workspace: &Workspace, arguments: &Arguments) -> Result<()> {
    let Arguments { name, port, file, base, options } = arguments;
    Shelf::open(&workspace.root)?.path_of(name)?;
    base.iter().try_for_each(|base| changes::commit_of(&workspace.root, base).map(drop))?;
    let mut panel = Panel::new(options, &workspace.root);
    let mut render =
        || page::render(workspace, &mut panel, name, base.as_deref().unwrap_or("HEAD"));
    let Some(file) = file else { return server::serve(*port, name, &mut || Ok(render()?.html)) };
    workspace.ensure_is_no_input(file)?;
    let page = render()?;
    if file == Path::new("-") {
        print!("{}", page.html);
    } else {
        super::accuracy::save(file, &page.html)
            .with_context(|| format!("cannot write {}", file.display()))?;
        println!("Wrote {}", file.display());
    }
    ensure!(!page.has_failed, "`{name}` fails, and the page says where");
    Ok(())
}
