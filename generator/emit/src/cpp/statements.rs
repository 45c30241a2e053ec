//! The statements of one function. A variable is a number until the end, when those that nothing
//! needs are dropped and the rest are named.

use super::KEYWORDS;
use std::collections::{BTreeMap, BTreeSet};

const OPEN: char = '«';
const CLOSE: char = '»';

/// What the code round a body calls things, and macros of the C library.
const TAKEN: &str = "op srcOp adaptor rewriter builder emitter args success failure failed llvm mlir \
    std ttir ttnn ttcore context converter detail emitError inferredTypes loc options errno assert stdin stdout stderr major minor linux unix";

pub enum Statement {
    /// Declares, assigns or changes the variable, and matters only if that does.
    Sets(usize, String),
    /// Not written: says that a condition with this text sets the variable.
    Depends(usize, String),
    /// Leaves the function because of a check. It is dropped if it cannot be written.
    Refuses(String),
    Does(String),
    /// A call that stays, and the variable of that type which it sets if anything reads that.
    Performs(usize, String, String),
    If(String, Vec<Statement>, Vec<Statement>),
    /// With the variable that it declares.
    For(usize, String, Vec<Statement>),
}

#[derive(Default)]
pub struct Variables {
    entries: Vec<Variable>,
}

struct Variable {
    name: String,
    /// Whether a `let` may still give it a better name.
    is_anonymous: bool,
    /// Whether it is what a name in `TAKEN` is kept for.
    is_reserved: bool,
    /// Why no C++ can stand here.
    obstacle: Option<String>,
}

pub fn placeholder(variable: usize) -> String {
    format!("{OPEN}{variable}{CLOSE}")
}

pub fn variables_in(text: &str) -> impl Iterator<Item = usize> {
    text.split(OPEN).skip(1).filter_map(|rest| rest.split_once(CLOSE)?.0.parse().ok())
}

/// The variable that `text` is.
pub fn as_variable(text: &str) -> Option<usize> {
    text.strip_prefix(OPEN)?.strip_suffix(CLOSE)?.parse().ok()
}

/// Makes the statements speak of the variable `to` wherever they spoke of `from`.
pub fn rename(body: &mut [Statement], from: usize, to: usize) {
    let respell = |text: &mut String| *text = text.replace(&placeholder(from), &placeholder(to));
    for statement in body {
        match statement {
            Statement::Sets(variable, text) | Statement::Depends(variable, text) => {
                *variable = if *variable == from { to } else { *variable };
                respell(text);
            }
            Statement::Performs(variable, _, text) => {
                *variable = if *variable == from { to } else { *variable };
                respell(text);
            }
            Statement::Refuses(text) | Statement::Does(text) => respell(text),
            Statement::If(condition, then, otherwise) => {
                respell(condition);
                rename(then, from, to);
                rename(otherwise, from, to);
            }
            Statement::For(_, header, body) => {
                respell(header);
                rename(body, from, to);
            }
        }
    }
}

impl Variables {
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn add(&mut self, name: &str, is_anonymous: bool) -> usize {
        let name = name.to_owned();
        self.entries.push(Variable { name, is_anonymous, is_reserved: false, obstacle: None });
        self.entries.len() - 1
    }

    pub fn add_reserved(&mut self, name: &str) -> usize {
        let variable = self.add(name, false);
        self.entries[variable].is_reserved = true;
        variable
    }

    /// The name of the variable that `text` is, once it has one for good.
    pub fn settled_name(&self, text: &str) -> Option<&str> {
        let variable = &self.entries[as_variable(text)?];
        (!variable.is_anonymous).then_some(&variable.name)
    }

    pub fn obstacle(&mut self, reason: &str) -> usize {
        let variable = self.add("", false);
        self.entries[variable].obstacle = Some(reason.to_owned());
        variable
    }

    pub fn hint(&mut self, variable: usize, name: String) {
        let variable = &mut self.entries[variable];
        if variable.is_anonymous {
            variable.name = name;
        }
    }

    pub fn suggest(&mut self, variable: usize, name: String) {
        let variable = &mut self.entries[variable];
        if std::mem::take(&mut variable.is_anonymous) {
            variable.name = name;
        }
    }

    /// The text, and why some checks were left out. Otherwise why there can be no text.
    pub fn render(&self, mut body: Vec<Statement>) -> Result<(String, BTreeSet<String>), String> {
        let obstacles = self.entries.iter().enumerate();
        let mut blocked: BTreeMap<_, _> =
            obstacles.filter_map(|(id, it)| Some((id, it.obstacle.as_deref()?))).collect();
        let mut known = 0;
        while std::mem::replace(&mut known, blocked.len()) < blocked.len() {
            spread(&body, None, &mut blocked);
        }
        let mut dropped = BTreeSet::new();
        drop_blocked(&mut body, None, &blocked, &mut dropped)?;
        let (mut live, mut known) = (BTreeSet::new(), usize::MAX);
        while std::mem::replace(&mut known, live.len()) != live.len() {
            mark_live(&body, &mut live);
        }
        let mut uses = BTreeMap::new();
        prune(&mut body, &live, &mut uses);
        shorten(&mut body, &uses);
        let taken = KEYWORDS.split(' ').chain(TAKEN.split(' ')).map(str::to_owned).collect();
        let mut writer =
            Writer { variables: self, live, names: BTreeMap::new(), text: String::new() };
        writer.block(&body, &taken);
        Ok((writer.text, dropped))
    }
}

type Blocked<'a> = BTreeMap<usize, &'a str>;

fn obstacle_in<'a>(text: &str, blocked: &Blocked<'a>) -> Option<&'a str> {
    variables_in(text).find_map(|variable| blocked.get(&variable).copied())
}

fn spread<'a>(body: &[Statement], outer: Option<&'a str>, blocked: &mut Blocked<'a>) {
    for statement in body {
        match statement {
            Statement::Sets(variable, text) | Statement::Depends(variable, text) => {
                if let Some(reason) = outer.or(obstacle_in(text, blocked)) {
                    blocked.insert(*variable, reason);
                }
            }
            Statement::If(condition, then, otherwise) => {
                let reason = outer.or(obstacle_in(condition, blocked));
                spread(then, reason, blocked);
                spread(otherwise, reason, blocked);
            }
            Statement::For(_, header, body) => {
                spread(body, outer.or(obstacle_in(header, blocked)), blocked)
            }
            Statement::Refuses(_) | Statement::Does(_) | Statement::Performs(..) => {}
        }
    }
}

fn drop_blocked<'a>(
    body: &mut Vec<Statement>,
    outer: Option<&'a str>,
    blocked: &Blocked<'a>,
    dropped: &mut BTreeSet<String>,
) -> Result<(), String> {
    let reason = |text: &str| outer.or(obstacle_in(text, blocked));
    for mut statement in std::mem::take(body) {
        match &mut statement {
            Statement::Depends(..) => continue,
            Statement::Refuses(text) if let Some(reason) = reason(text) => {
                dropped.insert(reason.to_owned());
                continue;
            }
            Statement::Does(text) | Statement::Performs(_, _, text)
                if let Some(reason) = reason(text) =>
            {
                return Err(reason.to_owned());
            }
            Statement::If(condition, then, otherwise) => {
                drop_blocked(then, reason(condition), blocked, dropped)?;
                drop_blocked(otherwise, reason(condition), blocked, dropped)?;
            }
            Statement::For(_, header, inner) => {
                drop_blocked(inner, reason(header), blocked, dropped)?
            }
            _ => {}
        }
        body.push(statement);
    }
    Ok(())
}

fn matters(statement: &Statement, live: &BTreeSet<usize>) -> bool {
    match statement {
        Statement::Sets(variable, _) | Statement::Depends(variable, _) => live.contains(variable),
        Statement::Refuses(_) | Statement::Does(_) | Statement::Performs(..) => true,
        Statement::If(_, then, otherwise) => {
            then.iter().chain(otherwise).any(|it| matters(it, live))
        }
        Statement::For(_, _, body) => body.iter().any(|it| matters(it, live)),
    }
}

fn mark_live(body: &[Statement], live: &mut BTreeSet<usize>) {
    for statement in body.iter().rev() {
        if !matters(statement, live) {
            continue;
        }
        match statement {
            Statement::Depends(..) => {}
            Statement::Performs(_, _, call) => live.extend(variables_in(call)),
            Statement::Sets(_, text) | Statement::Refuses(text) | Statement::Does(text) => {
                live.extend(variables_in(text));
            }
            Statement::If(condition, then, otherwise) => {
                live.extend(variables_in(condition));
                mark_live(then, live);
                mark_live(otherwise, live);
            }
            Statement::For(variable, header, body) => {
                live.extend(variables_in(header).filter(|it| it != variable));
                mark_live(body, live);
            }
        }
    }
}

/// Drops what does not matter, and counts the mentions of each variable in the rest.
fn prune(body: &mut Vec<Statement>, live: &BTreeSet<usize>, uses: &mut BTreeMap<usize, usize>) {
    body.retain(|statement| matters(statement, live));
    for statement in body {
        let text = match statement {
            Statement::If(text, then, otherwise) => {
                prune(then, live, uses);
                prune(otherwise, live, uses);
                text
            }
            Statement::For(_, text, body) => {
                prune(body, live, uses);
                text
            }
            Statement::Sets(_, text)
            | Statement::Depends(_, text)
            | Statement::Performs(_, _, text)
            | Statement::Refuses(text)
            | Statement::Does(text) => text,
        };
        variables_in(text).for_each(|variable| *uses.entry(variable).or_default() += 1);
    }
}

/// Does without a variable that is only handed on, and without an `if` that only holds another.
fn shorten(body: &mut Vec<Statement>, uses: &BTreeMap<usize, usize>) {
    for mut statement in std::mem::take(body) {
        match &mut statement {
            Statement::If(condition, then, otherwise) => {
                shorten(then, uses);
                shorten(otherwise, uses);
                if let ([Statement::If(second, inner, rest)], []) = (&mut then[..], &otherwise[..])
                    && rest.is_empty()
                {
                    let side = |it: &str| {
                        if it.contains("||") || it.contains(" ? ") {
                            format!("({it})")
                        } else {
                            it.to_owned()
                        }
                    };
                    (*condition, *then) =
                        (format!("{} && {}", side(condition), side(second)), std::mem::take(inner));
                }
            }
            Statement::For(_, _, body) => shorten(body, uses),
            Statement::Sets(_, text) | Statement::Does(text) => {
                if let Some(Statement::Sets(variable, declaration)) = body.last()
                    && let name = placeholder(*variable)
                    && let Some((_, value)) = declaration.split_once(&format!(" {name} = "))
                    && uses.get(variable) == Some(&2)
                    && !value.starts_with('{')
                    && [
                        format!("= {name};"),
                        format!("return {name};"),
                        format!("push_back({name});"),
                    ]
                    .iter()
                    .any(|it| text.contains(it))
                {
                    *text = text.replace(&name, value.trim_end_matches(';'));
                    body.pop();
                }
            }
            _ => {}
        }
        body.push(statement);
    }
}

struct Writer<'a> {
    variables: &'a Variables,
    live: BTreeSet<usize>,
    names: BTreeMap<usize, String>,
    text: String,
}

impl Writer<'_> {
    /// Names each variable where it first appears, which is where it is declared.
    fn line(&mut self, text: &str, taken: &mut BTreeSet<String>) {
        let mut parts = text.split(OPEN);
        self.text.extend(parts.next());
        for (variable, rest) in variables_in(text).zip(parts) {
            let name = self.names.entry(variable).or_insert_with(|| {
                let Variable { name: wanted, is_reserved, .. } = &self.variables.entries[variable];
                let is_keyword = KEYWORDS.split(' ').any(|keyword| keyword == wanted);
                let wanted = if is_keyword { format!("{wanted}Value") } else { wanted.clone() };
                let mut names =
                    std::iter::once(wanted.clone()).chain((2..).map(|it| format!("{wanted}{it}")));
                names.find(|name| taken.insert(name.clone()) || *is_reserved).unwrap_or_default()
            });
            self.text.push_str(name);
            self.text.extend(rest.split_once(CLOSE).map(|(_, rest)| rest));
        }
        self.text.push('\n');
    }

    fn block(&mut self, body: &[Statement], outer: &BTreeSet<String>) {
        let mut taken = outer.clone();
        let is_block = |it: &Statement| matches!(it, Statement::If(..) | Statement::For(..));
        // A run of declarations stands apart from what follows it, but for one that a block fills.
        let is_unset = |it: &&Statement| matches!(it, Statement::Sets(_, text) if text.ends_with(&format!("{CLOSE};")) && !text.contains('='));
        let opening = body.iter().position(is_block);
        let opening = opening.map(|at| at - body[..at].iter().rev().take_while(is_unset).count());
        let opening = opening.filter(|&count| count > 1);
        for (index, statement) in body.iter().enumerate() {
            if index > 0 && is_block(&body[index - 1]) || Some(index) == opening {
                self.text.push('\n');
            }
            match statement {
                Statement::Depends(..) => {}
                Statement::Performs(variable, cpp_type, call) if self.live.contains(variable) => {
                    let variable = placeholder(*variable);
                    self.line(&format!("{cpp_type} {variable} = {call};"), &mut taken);
                }
                Statement::Performs(_, _, call) => self.line(&format!("{call};"), &mut taken),
                Statement::Sets(_, text) | Statement::Refuses(text) | Statement::Does(text) => {
                    self.line(text, &mut taken);
                }
                Statement::If(condition, then, otherwise) => {
                    self.choice(condition, then, otherwise, &mut taken)
                }
                Statement::For(variable, header, body) => {
                    let is_unused = !self.live.contains(variable) && !header.contains(';');
                    let (mut inner, mark) =
                        (taken.clone(), if is_unused { "[[maybe_unused]] " } else { "" });
                    self.line(&format!("for ({mark}{header}) {{"), &mut inner);
                    self.block(body, &inner);
                    self.text.push_str("}\n");
                }
            }
        }
    }

    fn choice(
        &mut self,
        condition: &str,
        then: &[Statement],
        otherwise: &[Statement],
        taken: &mut BTreeSet<String>,
    ) {
        if then.is_empty() {
            return self.choice(&format!("!({condition})"), otherwise, &[], taken);
        }
        self.line(&format!("if ({condition}) {{"), taken);
        self.block(then, taken);
        match otherwise {
            [] => self.text.push_str("}\n"),
            [Statement::If(condition, then, otherwise)] => {
                self.text.push_str("} else ");
                self.choice(condition, then, otherwise, taken);
            }
            _ => {
                self.text.push_str("} else {\n");
                self.block(otherwise, taken);
                self.text.push_str("}\n");
            }
        }
    }
}
