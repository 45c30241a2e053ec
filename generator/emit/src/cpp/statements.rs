//! The statements of one function. A variable is a number until the end, when it is named.

use super::{KEYWORDS, Term};
use std::collections::{BTreeMap, BTreeSet};

/// What the code round a body calls things, and macros of the C library.
const TAKEN: &str = "op srcOp adaptor rewriter builder emitter args success failure failed llvm mlir \
    std eltwise ttir ttnn ttcore context converter detail emitError inferredTypes matched wholeAxes loc options errno assert stdin stdout stderr major minor linux unix";

pub struct Statement {
    pub role: Role,
    pub term: Term,
    /// Of an `if`, its two sides. Of a loop, its body and nothing.
    pub blocks: [Vec<Statement>; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Declares, assigns or changes the variable, and matters only if that does.
    Sets(usize),
    /// Not written: says that this condition sets the variable.
    Depends(usize),
    /// Leaves the function because of a check. It is dropped if it cannot be written.
    Refuses,
    Does,
    /// Whole lines from a target.
    Verbatim,
    /// A call that stays. It declares the variable only if anything reads that.
    Performs(usize),
    If,
    /// With the variable that it declares.
    For(usize),
}

impl Statement {
    pub fn choice(condition: Term, then: Vec<Self>, otherwise: Vec<Self>) -> Self {
        Self { role: Role::If, term: condition, blocks: [then, otherwise] }
    }

    /// The type and the variable, if it declares one and gives it no value.
    pub fn unset(&self) -> Option<(&Term, usize)> {
        let Term::Declare(ty, name) = &self.term else { return None };
        Some((ty, name.as_variable()?))
    }
}

/// Each statement, and then those inside it.
pub fn visit(body: &mut [Statement], each: &mut impl FnMut(&mut Statement)) {
    for statement in body {
        each(statement);
        statement.blocks.iter_mut().for_each(|block| visit(block, each));
    }
}

#[derive(Default)]
pub struct Variable {
    pub name: String,
    /// Whether it has its name for good.
    pub is_settled: bool,
    pub is_vector: bool,
    /// Of an integer that never changes.
    pub value: Option<Term>,
    /// Whether it is what a name in `TAKEN` is kept for.
    pub is_reserved: bool,
    /// Why no C++ can stand here.
    pub obstacle: Option<String>,
}

pub fn write(body: &[Statement], variables: &[Variable]) -> String {
    let taken = KEYWORDS.split(' ').chain(TAKEN.split(' ')).map(str::to_owned).collect();
    let mut writer = Writer { variables, names: BTreeMap::new(), text: String::new() };
    writer.block(body, taken);
    writer.text
}

struct Writer<'a> {
    variables: &'a [Variable],
    names: BTreeMap<usize, Term>,
    text: String,
}

impl Writer<'_> {
    /// Names each variable where it first appears, which is where it is declared.
    fn line(&mut self, [start, end]: [&str; 2], term: &Term, taken: &mut BTreeSet<String>) {
        let mut named = term.clone();
        for variable in term.variables() {
            let name = self.names.entry(variable).or_insert_with(|| {
                let Variable { name: wanted, is_reserved, .. } = &self.variables[variable];
                let is_keyword = KEYWORDS.split(' ').any(|keyword| keyword == wanted);
                let wanted = if is_keyword { format!("{wanted}Value") } else { wanted.clone() };
                let mut names =
                    std::iter::once(wanted.clone()).chain((2..).map(|it| format!("{wanted}{it}")));
                names.find(|it| taken.insert(it.clone()) || *is_reserved).unwrap_or_default().into()
            });
            named.substitute(variable, name);
        }
        self.text += &format!("{start}{named}{end}\n");
    }

    fn block(&mut self, body: &[Statement], mut taken: BTreeSet<String>) {
        let is_block = |it: &Statement| matches!(it.role, Role::If | Role::For(_));
        // A run of declarations stands apart from what follows it, but for one that a block fills.
        let unset = |before: &[Statement]| before.iter().rev().map_while(Statement::unset).count();
        let opening = body.iter().position(is_block).map(|at| at - unset(&body[..at]));
        for (index, statement) in body.iter().enumerate() {
            if index > 0 && is_block(&body[index - 1]) || index > 1 && Some(index) == opening {
                self.text.push('\n');
            }
            match statement.role {
                Role::If => self.choice(statement, &mut taken),
                Role::For(_) => {
                    let mut inner = taken.clone();
                    self.line(["for (", ") {"], &statement.term, &mut inner);
                    self.block(&statement.blocks[0], inner);
                    self.text.push_str("}\n");
                }
                Role::Verbatim => self.line(["", ""], &statement.term, &mut taken),
                _ => self.line(["", ";"], &statement.term, &mut taken),
            }
        }
    }

    fn choice(&mut self, statement: &Statement, taken: &mut BTreeSet<String>) {
        let [then, otherwise] = &statement.blocks;
        self.line(["if (", ") {"], statement.term.tested(), taken);
        self.block(then, taken.clone());
        match &otherwise[..] {
            [] => self.text.push_str("}\n"),
            [next] if next.role == Role::If => {
                self.text.push_str("} else ");
                self.choice(next, taken);
            }
            _ => {
                self.text.push_str("} else {\n");
                self.block(otherwise, taken.clone());
                self.text.push_str("}\n");
            }
        }
    }
}
