//! Gives each value the name that MLIR would print it under.

use crate::{Module, Operation, Region, Syntax, Value};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy)]
pub(super) enum Stem {
    Argument(u32),
    Number(u32),
    /// A position in [`Names::words`].
    Word(u32),
}

pub(super) struct Names {
    /// For each value, with its position if it is one of a group of results.
    pub of_values: Vec<(Stem, Option<u32>)>,
    pub words: Vec<String>,
}

#[derive(Clone, Copy, Default)]
struct Counters {
    argument: u32,
    number: u32,
    clash: u32,
}

struct Namer<'a> {
    names: Names,
    module: &'a Module,
    /// `None` in the generic syntax, where names are numbers and no two regions share one.
    syntax: Option<&'a dyn Syntax>,
    is_generic: bool,
    next: Counters,
    in_reach: FxHashSet<String>,
}

impl Names {
    pub fn of(module: &Module, syntax: Option<&dyn Syntax>, is_generic: bool) -> Self {
        let of_values = vec![(Stem::Number(0), None); module.values.count()];
        let (names, (next, in_reach)) = (Self { of_values, words: Vec::new() }, Default::default());
        let syntax = syntax.filter(|_| !is_generic);
        let mut namer = Namer { names, module, syntax, is_generic, next, in_reach };
        module.root.regions.iter().for_each(|region| namer.region(region));
        namer.names
    }
}

fn counted(counter: &mut u32) -> u32 {
    std::mem::replace(counter, *counter + 1)
}

impl Namer<'_> {
    /// Names all that a region defines itself before anything that is nested in it.
    fn region(&mut self, region: &Region) {
        let (outer_words, mut nested) = (self.names.words.len(), Vec::new());
        for (position, (arguments, operations)) in region.blocks().enumerate() {
            for argument in arguments {
                let stem = match position {
                    0 => Stem::Argument(counted(&mut self.next.argument)),
                    _ => self.number(),
                };
                self.names.of_values[argument.0 as usize] = (stem, None);
            }
            for op in operations {
                self.results(op);
                nested.extend(&op.regions);
            }
        }
        let (next, own_words) = (self.next, outer_words..self.names.words.len());
        for region in nested.into_iter().rev() {
            self.next = if self.is_generic { self.next } else { next };
            self.region(region);
        }
        self.names.words[own_words].iter().for_each(|word| _ = self.in_reach.remove(word));
    }

    fn number(&mut self) -> Stem {
        Stem::Number(counted(&mut self.next.number))
    }

    fn word(&mut self, wanted: &str) -> Stem {
        let mut word = wanted.to_owned();
        while !self.in_reach.insert(word.clone()) {
            word = format!("{wanted}_{}", counted(&mut self.next.clash));
        }
        self.names.words.push(word);
        Stem::Word(self.names.words.len() as u32 - 1)
    }

    fn group(&mut self, values: &[Value], stem: Stem) {
        for (index, value) in (0..).zip(values) {
            self.names.of_values[value.0 as usize] = (stem, (values.len() > 1).then_some(index));
        }
    }

    fn results(&mut self, op: &Operation) {
        // tt-mlir gives each result of its own ops a name.
        if matches!(op.dialect(), "ttir" | "ttnn") {
            for result in op.results.chunks(1) {
                let stem = self.number();
                self.group(result, stem);
            }
            return;
        }
        let named =
            self.syntax.map(|it| it.result_names(op, &self.module.values)).unwrap_or_default();
        let end = |group: usize| named.get(group).map_or(op.results.len(), |it| it.0);
        for (group, (start, word)) in named.iter().enumerate() {
            let stem = self.word(word);
            self.group(&op.results[*start..end(group + 1)], stem);
        }
        if end(0) > 0 {
            let stem = self.number();
            self.group(&op.results[..end(0)], stem);
        }
    }
}
