//! `opsmith starters`: how far `add-op` would get with each ttnn function that has no spec.

use crate::workspace::Workspace;
use anstream::println;
use anyhow::Result;
use judge::library::starter::{Source, function_for, names};
use judge::library::{Options, Session};
use std::collections::{BTreeMap, BTreeSet};

const EXAMPLES: &str = "\
Examples:
  opsmith starters                   Every function
  opsmith starters _bw | grep ready  The backward ops that need only a formula";

/// List the ttnn functions that have no spec, and what the starter of each would lack
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Starters {
    /// Only the functions whose path has this in it
    part: Option<String>,
    #[command(flatten)]
    library: Options,
}

impl Starters {
    pub fn run(&self, workspace: &Workspace) -> Result<()> {
        let model = workspace.load()?.into_model()?;
        let session = Session::start(&self.library, &workspace.root)?;
        let source = Source::new(&session, &model, &workspace.root)?;
        let called: BTreeSet<_> =
            model.devices.values().map(|it| &it.library.value.python).collect();
        let operations = session.operations()?;
        let is_wanted = |path: &&String| {
            !called.contains(&format!("ttnn.{path}"))
                && path.contains(self.part.as_deref().unwrap_or(""))
        };
        let (mut counts, mut guesses) = (BTreeMap::<_, usize>::new(), 0);
        for path in operations.iter().filter(is_wanted) {
            let name = names(path).find(|name| function_for(name, &operations) == Some(path));
            let name = name.or_else(|| names(path).last()).unwrap_or_default();
            let starter = source.starter(&name, path)?;
            let (kind, detail) =
                starter.gaps.first().map_or(("ready", ""), |(kind, it)| (kind, it));
            println!("{}", format!("{name:<40}  {kind:<11}  {detail}").trim_end());
            *counts.entry(kind.to_owned()).or_default() += 1;
            guesses += usize::from(starter.gaps.is_empty() && starter.header_is_guess);
        }
        let (total, ready) = (counts.values().sum::<usize>(), counts.remove("ready").unwrap_or(0));
        println!(
            "\n{ready} of {total} starters need only a formula and its torch reference; {guesses} of them guess the header"
        );
        counts.iter().for_each(|(kind, count)| println!("  {count:>4} stop at {kind}"));
        Ok(())
    }
}
