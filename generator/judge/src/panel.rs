//! Puts to each installed judge the cases that it has not ruled on yet.

use super::courts::{Court, Opener};
use super::record::{self, Judge, Record, Ruling, Sitting};
use super::rows::{self, Row, Word};
use super::{Docket, fingerprint};
use crate::library;
use anstream::println;
use anyhow::Result;
use backend::chip;
use emit::writer;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sim::Arch;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

/// The cache keeps this many rulings of a judge on one op, so that undoing an edit costs nothing.
const MAX_CACHED: usize = 600;

#[derive(clap::Args)]
#[group(id = "judges")]
pub struct Options {
    /// The chip to judge on, wormhole or blackhole [default: any that can judge a case]
    #[arg(long, value_name = "CHIP")]
    pub arch: Option<Arch>,
    /// Have the installed judges rule again, whatever is recorded
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    pub library: library::Options,
}

pub struct Panel<'a> {
    options: &'a Options,
    root: &'a Path,
    opener: Opener<'a>,
    /// Each is started when it is first needed. An error says why it is absent.
    courts: BTreeMap<Judge, Result<Box<dyn Court>, String>>,
}

/// What the judges have said of one op.
pub struct Verdicts {
    pub rows: Vec<Row>,
    record: Record,
    /// Whether the record in the workspace says something else.
    pub is_new: bool,
}

impl<'a> Panel<'a> {
    pub fn new(options: &'a Options, root: &'a Path) -> Self {
        Self {
            options,
            root,
            opener: Opener { options, root, library: None },
            courts: BTreeMap::new(),
        }
    }

    /// `show` gets each row as soon as it is known.
    pub fn judge(&mut self, docket: &Docket, show: &mut dyn FnMut(&Row)) -> Result<Verdicts> {
        let mut recorded = Record::read(&record::path(self.root, docket.spec));
        recorded.keep_current(docket);
        let (mut rows, mut sittings) = (Vec::new(), Vec::new());
        for judge in Judge::ALL {
            let row = match judge.missing(docket.live.model, docket.spec) {
                Some(reason) => Row::new(judge.title(), Word::None, reason),
                None if docket.cases.is_none() => {
                    Row::new(judge.title(), Word::NotChecked, rows::NEEDS_BUILD)
                }
                None => {
                    let known = recorded.sittings.iter().filter(|it| it.judge == judge).cloned();
                    let (row, held) = self.hear(docket, judge, known.collect())?;
                    sittings.extend(held);
                    row
                }
            };
            show(&row);
            rows.push(row);
        }
        let record = Record::new(docket, sittings);
        Ok(Verdicts { rows, is_new: record.sittings != recorded.sittings, record })
    }

    /// Asks about ttnn in `session`, and starts no other.
    pub fn with_session(mut self, session: Rc<library::Session>) -> Self {
        self.opener.library = Some(session);
        self
    }

    /// The row of the edge cases, and those of the judges that need no chip.
    pub fn rows_without_chip(&mut self, docket: &Docket) -> Result<Vec<Row>> {
        let mut rows = vec![docket.edge_row()];
        for judge in
            Judge::ALL.into_iter().filter(|it| *it != Judge::Kernels && docket.cases.is_some())
        {
            rows.push(self.hear(docket, judge, Vec::new())?.0);
        }
        Ok(rows)
    }

    /// Prints the row of the edge cases and then each judge's. Also gives how many of them fail.
    pub fn report(&mut self, docket: &Docket) -> Result<(Verdicts, usize)> {
        let edges = [docket.edge_row()];
        let failures = rows::print(&edges);
        println!("\nJudges");
        let verdicts = self.judge(docket, &mut rows::print_line)?;
        let failures = failures + rows::print_failures(&verdicts.rows);
        let has_kernels = |row: &Row| row.title == Judge::Kernels.title() && row.word == Word::Ok;
        if docket.spec.is_traced && failures == 0 && !verdicts.rows.iter().any(has_kernels) {
            println!(
                "The formula is traced from ttnn's reference, so only real kernels can confirm its values."
            );
        }
        Ok((verdicts, failures))
    }

    /// Our own rows, and then the judges'.
    pub fn all_rows(&mut self, docket: &Docket) -> Result<[Vec<Row>; 2]> {
        let own = docket.layers.iter().cloned().chain([docket.edge_row()]).collect();
        Ok([own, self.judge(docket, &mut |_| {})?.rows])
    }

    /// The judge's row, and the sittings to record.
    fn hear(
        &mut self,
        docket: &Docket,
        judge: Judge,
        mut sittings: Vec<Sitting>,
    ) -> Result<(Row, Vec<Sitting>)> {
        let (options, matters) = (self.options, fingerprint::matters(docket, judge));
        let mut cache = Cache::open(docket, judge);
        cache.lend(&mut sittings, &matters);
        let court = self.courts.entry(judge).or_insert_with(|| self.opener.open(judge));
        if let Ok(court) = court {
            let (chip, by) = (court.chip().map(|it| it.to_string()), court.by());
            // What another version has said of this chip is replaced, now that there is one to ask.
            let version = |by: &str| by.split(" on ").next().map(str::to_owned);
            sittings
                .retain(|it| it.chip != chip || !options.fresh && version(&it.by) == version(&by));
            let (mut own, others): (Vec<_>, Vec<_>) =
                sittings.into_iter().partition(|it| it.chip == chip);
            let blank = || Sitting {
                judge,
                chip,
                by: by.clone(),
                fingerprint: String::new(),
                rulings: BTreeMap::new(),
            };
            let mut own = own.pop().unwrap_or_else(blank);
            let may_defer = options.arch.is_none() && !options.fresh && judge == Judge::Kernels;
            let is_settled = |name: &String| match own.rulings.get(name) {
                Some(Ruling::Agreed) => true,
                // Another ttsim, or a card, may get further.
                Some(Ruling::NotJudged(_)) if own.by == by => true,
                Some(Ruling::Failed(_)) => false,
                _ => {
                    may_defer
                        && others.iter().any(|it| it.rulings.get(name) == Some(&Ruling::Agreed))
                }
            };
            let pending: Vec<_> = matters.iter().filter(|(name, ..)| !is_settled(name)).collect();
            let (bar, mut said) = (progress(docket, judge, pending.len()), BTreeMap::new());
            for (name, print, case) in pending {
                bar.set_message(format!("@{name}"));
                if !said.contains_key(print) {
                    said.insert(print, court.rule(docket, name, *case)?);
                }
                own.by.clone_from(&by);
                own.rulings.insert(name.clone(), said[print].clone());
                cache.keep(&own, print, &said[print], &matters);
                bar.inc(1);
            }
            sittings = others;
            sittings.extend((!own.rulings.is_empty()).then_some(own));
        }
        let print = fingerprint::of_matters(docket, judge);
        sittings.iter_mut().for_each(|it| it.fingerprint.clone_from(&print));
        sittings.sort_by(|a, b| a.chip.cmp(&b.chip));
        let is_whole = |sittings: &[Sitting]| {
            let rulings = || sittings.iter().flat_map(|it| &it.rulings);
            let ruled: BTreeSet<_> = rulings().map(|(name, _)| name).collect();
            ruled.len() == matters.len() || rulings().any(|(_, it)| matches!(it, Ruling::Failed(_)))
        };
        let wanted = options.arch.map(|it| it.to_string());
        let counts = |it: &&Sitting| wanted.is_none() || it.chip.is_none() || it.chip == wanted;
        let counted: Vec<_> = sittings.iter().filter(counts).cloned().collect();
        let row = match court {
            Err(absence) if !is_whole(&counted) => {
                Row::new(judge.title(), Word::NotChecked, format!("{}: {absence}", judge.name()))
            }
            _ => rows::of_judge(docket, judge, &counted),
        };
        Ok((row, if is_whole(&sittings) { sittings } else { Vec::new() }))
    }
}

impl Verdicts {
    /// What would bring the record beside the spec up to date.
    pub fn change(&self, root: &Path, docket: &Docket) -> Result<Option<writer::Change>> {
        let path = record::path(Path::new(""), docket.spec);
        let old = std::fs::read_to_string(root.join(&path)).ok().map(|it| it.replace("\r\n", "\n"));
        let new = (!self.record.sittings.is_empty()).then(|| self.record.text()).transpose()?;
        let is_ours = old.as_ref().is_none_or(|it| record::is_record(it));
        Ok((is_ours && old != new).then(|| writer::Change {
            path: path.to_string_lossy().into_owned(),
            old,
            new,
        }))
    }
}

fn progress(docket: &Docket, judge: Judge, steps: usize) -> ProgressBar {
    if steps == 0 {
        return ProgressBar::hidden();
    }
    let style =
        ProgressStyle::with_template("  {prefix} {bar:24} {pos}/{len} {elapsed} {wide_msg}");
    let bar = ProgressBar::new(steps as u64)
        .with_style(style.expect("the template is valid"))
        .with_prefix(format!("{}, by {}", docket.spec.name, judge.name()))
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

type Matters<'a> = [(String, String, Option<&'a super::Case>)];

/// One judge's rulings on one op, by fingerprint. Each is saved as it comes, so that a run which is
/// cut short goes on where it was, and `try` need not write in the workspace.
struct Cache {
    folder: PathBuf,
    prefix: String,
    sittings: Vec<Sitting>,
}

impl Cache {
    fn open(docket: &Docket, judge: Judge) -> Self {
        let folder = chip::cache_folder().join("verdicts").join(&docket.spec.name);
        let mut cache =
            Self { folder, prefix: format!("{judge:?}").to_lowercase(), sittings: Vec::new() };
        let chips = Arch::ALL.map(|it| Some(it.to_string())).into_iter().chain([None]);
        let texts = chips.filter_map(|chip| std::fs::read_to_string(cache.path(&chip)).ok());
        let read: Vec<Sitting> = texts.filter_map(|text| toml::from_str(&text).ok()).collect();
        cache.sittings =
            read.into_iter().filter(|it| it.fingerprint == env!("CARGO_PKG_VERSION")).collect();
        cache
    }

    fn path(&self, chip: &Option<String>) -> PathBuf {
        self.folder.join(format!("{}{}.toml", self.prefix, chip.as_deref().unwrap_or_default()))
    }

    /// Adds the rulings that `sittings` lack.
    fn lend(&self, sittings: &mut Vec<Sitting>, matters: &Matters) {
        for cached in &self.sittings {
            let known = matters.iter().filter_map(|(name, print, _)| {
                Some((name.clone(), cached.rulings.get(print)?.clone()))
            });
            let mut lent = Sitting { rulings: known.collect(), ..cached.clone() };
            match sittings.iter_mut().find(|it| it.chip == cached.chip) {
                Some(recorded) if recorded.by == lent.by => {
                    recorded.rulings.append(&mut lent.rulings)
                }
                Some(recorded) if lent.rulings.len() >= recorded.rulings.len() => *recorded = lent,
                None if !lent.rulings.is_empty() => sittings.push(lent),
                _ => {}
            }
        }
    }

    /// A cache that cannot be written only makes the next run slower.
    fn keep(&mut self, of: &Sitting, print: &str, ruling: &Ruling, matters: &Matters) {
        self.sittings.retain(|it| it.chip != of.chip || it.by == of.by);
        let at = self.sittings.iter().position(|it| it.chip == of.chip).unwrap_or_else(|| {
            let (fingerprint, rulings) = (env!("CARGO_PKG_VERSION").to_owned(), BTreeMap::new());
            self.sittings.push(Sitting { fingerprint, rulings, ..of.clone() });
            self.sittings.len() - 1
        });
        let rulings = &mut self.sittings[at].rulings;
        rulings.insert(print.to_owned(), ruling.clone());
        if rulings.len() > MAX_CACHED {
            rulings.retain(|print, _| matters.iter().any(|(_, current, _)| current == print));
        }
        if let Ok(text) = toml::to_string(&self.sittings[at]) {
            _ = std::fs::create_dir_all(&self.folder)
                .and_then(|()| std::fs::write(self.path(&of.chip), text));
        }
    }
}
