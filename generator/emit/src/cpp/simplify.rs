//! Drops the statements that cannot be written or that nothing needs, and shortens the rest.

use super::Term;
use super::statements::{Role, Statement, Variable, visit};
use crate::terms;
use formula::Operator;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::{replace, take};

/// Why no C++ can give each of these variables its value.
type Blocked<'a> = BTreeMap<usize, &'a str>;

/// Gives why some checks were left out. Otherwise why the function cannot be written.
pub fn simplify(
    body: &mut Vec<Statement>,
    variables: &[Variable],
) -> Result<BTreeSet<String>, String> {
    let obstacles = variables.iter().enumerate();
    let mut blocked: Blocked =
        obstacles.filter_map(|(id, it)| Some((id, it.obstacle.as_deref()?))).collect();
    let (mut known, mut dropped) = (usize::MAX, BTreeSet::new());
    while replace(&mut known, blocked.len()) != blocked.len() {
        drop_blocked(body, None, &mut blocked, &mut dropped)?;
    }
    prune(body, &live_in(body));
    let mut mentions = vec![0; variables.len()];
    visit(body, &mut |it| it.term.variables().for_each(|variable| mentions[variable] += 1));
    shorten(body, &mentions);
    // An op that takes another's place needs no location.
    let live = live_in(body);
    prune(body, &live);
    visit(body, &mut |it| match (it.role, &it.term) {
        (Role::Performs(own), Term::Assign(_, call)) if !live.contains(&own) => {
            it.term = *call.clone()
        }
        (Role::For(own), _) if !live.contains(&own) => {
            it.term = Term::Joined(terms!["[[maybe_unused]] ", it.term.clone()]);
        }
        _ => {}
    });
    Ok(dropped)
}

/// Blocks the variables that are set from blocked ones, and drops the checks that read them.
fn drop_blocked<'a>(
    body: &mut Vec<Statement>,
    outer: Option<&'a str>,
    blocked: &mut Blocked<'a>,
    dropped: &mut BTreeSet<String>,
) -> Result<(), String> {
    for mut statement in take(body) {
        let reason = outer.or(statement.term.variables().find_map(|it| blocked.get(&it).copied()));
        match (statement.role, reason) {
            (_, None) | (Role::If | Role::For(_), _) => {}
            (Role::Sets(own) | Role::Depends(own), Some(reason)) => _ = blocked.insert(own, reason),
            (Role::Refuses, Some(reason)) => {
                dropped.insert(reason.to_owned());
                continue;
            }
            (_, Some(reason)) => return Err(reason.to_owned()),
        }
        for block in &mut statement.blocks {
            drop_blocked(block, reason, blocked, dropped)?;
        }
        body.push(statement);
    }
    Ok(())
}

fn matters(statement: &Statement, live: &BTreeSet<usize>) -> bool {
    match statement.role {
        Role::Sets(variable) => live.contains(&variable),
        Role::Depends(_) => false,
        Role::Refuses | Role::Does | Role::Verbatim | Role::Performs(_) => true,
        Role::If | Role::For(_) => statement.blocks.iter().flatten().any(|it| matters(it, live)),
    }
}

fn live_in(body: &[Statement]) -> BTreeSet<usize> {
    fn mark(body: &[Statement], live: &mut BTreeSet<usize>) {
        for statement in body.iter().rev() {
            if matters(statement, live) {
                let is_read =
                    |&it: &usize| ![Role::For(it), Role::Performs(it)].contains(&statement.role);
                live.extend(statement.term.variables().filter(is_read));
                statement.blocks.iter().for_each(|block| mark(block, live));
            }
        }
    }
    let (mut live, mut known) = (BTreeSet::new(), usize::MAX);
    while replace(&mut known, live.len()) != live.len() {
        mark(body, &mut live);
    }
    live
}

fn prune(body: &mut Vec<Statement>, live: &BTreeSet<usize>) {
    body.retain(|statement| matters(statement, live));
    body.iter_mut().flat_map(|it| &mut it.blocks).for_each(|block| prune(block, live));
}

/// Does without a variable that is only handed on, and without an `if` that only holds another.
fn shorten(body: &mut Vec<Statement>, mentions: &[usize]) {
    for mut statement in take(body) {
        let Statement { role, term, blocks } = &mut statement;
        blocks.iter_mut().for_each(|block| shorten(block, mentions));
        match (*role, blocks) {
            (Role::If, [then, otherwise]) if then.is_empty() => {
                *term =
                    if let Term::Prefix('!', it) = term { *it.clone() } else { term.prefixed('!') };
                *then = take(otherwise);
            }
            (Role::If, [then, otherwise]) => {
                if let ([Statement { role: Role::If, term: second, blocks }], []) =
                    (&mut then[..], &otherwise[..])
                    && blocks[1].is_empty()
                {
                    (*term, *then) = (term.binary(Operator::And, second), take(&mut blocks[0]));
                }
            }
            (Role::Sets(_) | Role::Does, _) => {
                if let Some(Statement { role: Role::Sets(variable), term: last, .. }) = body.last()
                    && let Term::Assign(place, value) = last
                    && matches!(**place, Term::Declare(..))
                    && !matches!(&**value, Term::Braces(ty, _) if **ty == Term::EMPTY)
                    && mentions[*variable] == 2
                    && handed_on(term) == Some(&Term::Variable(*variable))
                {
                    term.substitute(*variable, value);
                    body.pop();
                }
                *term = replacing_at_once(term).unwrap_or(term.clone());
            }
            _ => {}
        }
        body.push(statement);
    }
}

/// What the statement stores or returns as it is.
fn handed_on(statement: &Term) -> Option<&Term> {
    match statement {
        Term::Assign(_, value) | Term::Return(value) => Some(value),
        Term::Call(callee, all) => {
            callee.owner("push_back").or(callee.owner("replaceOp")).and(all.last())
        }
        _ => None,
    }
}

/// An op that is made only to replace the matched one does that in one call.
fn replacing_at_once(statement: &Term) -> Option<Term> {
    let Term::Call(callee, arguments) = statement else { return None };
    let [op, Term::Create(_, class, given)] = &arguments[..] else { return None };
    let arguments = [op].into_iter().chain(given.iter().skip(1)).cloned().collect();
    Some(callee.owner("replaceOp")?.method(&format!("replaceOpWithNewOp<{class}>"), arguments))
}
