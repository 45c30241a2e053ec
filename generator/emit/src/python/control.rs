//! Bindings, branches and loops: expressions where they can be, and statements otherwise.

use super::expr::{Code, Line, Printer};
use formula::{Case, Expr, Kind, Level, Loop, Operator, Pattern, SUBJECT};

/// The longest conditional expression that reads better than an `if` statement.
const LONGEST_CONDITIONAL: usize = 72;

/// Code that runs only sometimes, with the statements that it needs.
struct Nested {
    lines: Vec<Line>,
    value: Code,
}

struct Arm {
    /// `None` always holds.
    test: Option<String>,
    body: Nested,
}

impl Printer<'_> {
    fn nested(&mut self, print: impl FnOnce(&mut Self) -> Code) -> Nested {
        let (outer, taken) = (std::mem::take(&mut self.lines), self.taken.clone());
        let value = print(self);
        self.taken = taken;
        Nested { lines: std::mem::replace(&mut self.lines, outer), value }
    }

    fn block(&mut self, head: String, lines: Vec<Line>, last: String) {
        self.line(head);
        self.lines.extend(lines.into_iter().map(|(depth, text)| (depth + 1, text)));
        self.lines.push((1, last));
    }

    /// A compound statement. `print` gives the last line of its body.
    pub fn compound(&mut self, head: String, print: impl FnOnce(&mut Self) -> String) {
        let body = self.nested(|it| Code::atom(print(it)));
        self.block(head, body.lines, body.value.0);
    }

    /// The left side of an assignment.
    fn target(&mut self, pattern: &Pattern) -> String {
        match pattern {
            Pattern::Bind(binding) => {
                let name = self.fresh(&binding.name);
                self.locals.insert(binding.id, name.clone());
                name
            }
            Pattern::Tuple(items) | Pattern::List(items) => {
                format!("[{}]", ir::join(items.iter().map(|item| self.target(item)), ", "))
            }
            _ => "_".into(),
        }
    }

    pub fn define(&mut self, pattern: &Pattern, value: &Expr) {
        let target = self.target(pattern);
        self.finish(&format!("{target} = "), value);
    }

    /// Writes `start` and the value, in each of its branches if it needs statements.
    pub fn finish(&mut self, start: &str, value: &Expr) {
        match &value.kind {
            Kind::Block(lets, last) => {
                lets.iter().for_each(|(pattern, value)| self.define(pattern, value));
                self.finish(start, last);
            }
            Kind::If(_) | Kind::Match(..) => {
                let arms = self.arms(value);
                match conditional(&arms).filter(|code| code.0.len() <= LONGEST_CONDITIONAL) {
                    Some(code) => self.line(format!("{start}{}", code.0)),
                    None => self.branches(start, arms),
                }
            }
            _ => {
                let code = self.expr(value);
                self.line(format!("{start}{}", code.0));
            }
        }
    }

    pub fn choice(&mut self, expr: &Expr) -> Code {
        // Named first, so that no arm takes the name for a local of its own.
        let (name, arms) = (self.fresh("chosen"), self.arms(expr));
        if let Some(code) = conditional(&arms) {
            self.taken.remove(&name);
            return code;
        }
        self.branches(&format!("{name} = "), arms);
        Code::atom(name)
    }

    fn branches(&mut self, start: &str, arms: Vec<Arm>) {
        for (index, Arm { test, body }) in arms.into_iter().enumerate() {
            let head = match (index, test) {
                (0, test) => format!("if {}:", test.as_deref().unwrap_or("True")),
                (_, Some(test)) => format!("elif {test}:"),
                (_, None) => "else:".into(),
            };
            self.block(head, body.lines, format!("{start}{}", body.value.0));
        }
    }

    /// The last one has no test.
    fn arms(&mut self, expr: &Expr) -> Vec<Arm> {
        let (subject, arms) = expr.as_choice();
        let subject = subject.map(|it| self.named(it, "subject")).unwrap_or_default();
        let arm = |(case, value): &(Case, Expr)| Arm {
            test: self.case(case, &subject),
            body: self.nested(|it| it.expr(value)),
        };
        arms.iter().map(arm).collect()
    }

    /// A value that may be read several times.
    pub fn named(&mut self, value: &Expr, wanted: &str) -> String {
        let code = self.expr(value).0;
        if matches!(value.kind, Kind::Field(_) | Kind::Local(_)) {
            return code;
        }
        let name = self.fresh(wanted);
        self.line(format!("{name} = {code}"));
        name
    }

    /// What must hold for `subject` to match. The pattern's names stand for parts of it.
    pub fn case(&mut self, case: &Case, subject: &str) -> Option<String> {
        self.locals.insert(SUBJECT, subject.to_owned());
        for (binding, part) in &case.names {
            let part = self.expr(part).0;
            self.locals.insert(binding.id, part);
        }
        case.test.as_ref().map(|test| self.expr(test).at_least(Level::Or))
    }

    /// `&&` or `||`.
    pub fn lazy(&mut self, op: Operator, a: &Expr, b: &Expr) -> Code {
        let (word, level, not) =
            if op == Operator::And { ("and", Level::And, "") } else { ("or", Level::Or, "not ") };
        let (left, name) = (self.expr(a), self.fresh("holds"));
        let right = self.nested(|it| it.expr(b));
        if right.lines.is_empty() {
            self.taken.remove(&name);
            let text = format!("{} {word} {}", left.at_least(level), right.value.at_least(level));
            return Code(text, level);
        }
        self.line(format!("{name} = {}", left.0));
        self.block(format!("if {not}{name}:"), right.lines, format!("{name} = {}", right.value.0));
        Code::atom(name)
    }

    pub fn looping(
        &mut self,
        kind: Loop,
        arguments: &[Expr],
        parameters: &[Pattern],
        body: &Expr,
    ) -> Code {
        match kind {
            Loop::Fold => {
                let (items, start) = (self.expr(&arguments[0]).0, self.expr(&arguments[1]).0);
                let total =
                    self.fresh(parameters[0].bindings().first().map_or("total", |it| &it.name));
                self.line(format!("{total} = {start}"));
                self.case(&parameters[0].as_case(), &total);
                let (item, step) = self.body(&parameters[1], body, false);
                let last = format!("{total} = {}", step.value.0);
                self.block(format!("for {item} in {items}:"), step.lines, last);
                Code::atom(total)
            }
            _ => self.over_list(kind, &arguments[0], &parameters[0], body),
        }
    }

    /// The loop's variable, which with `whole` is one name, and its body.
    fn body(&mut self, parameter: &Pattern, body: &Expr, whole: bool) -> (String, Nested) {
        let mut item = String::new();
        let nested = self.nested(|it| {
            if whole && !matches!(parameter, Pattern::Bind(_)) {
                item = it.fresh("item");
                it.case(&parameter.as_case(), &item);
            } else {
                item = it.target(parameter);
            }
            it.expr(body)
        });
        (item, nested)
    }

    fn over_list(&mut self, kind: Loop, list: &Expr, parameter: &Pattern, body: &Expr) -> Code {
        let (items, name) = (self.expr(list).at_least(Level::Or), self.fresh("items"));
        let (item, Nested { lines, value }) = self.body(parameter, body, kind == Loop::Filter);
        let (head, test) = (format!("for {item} in {items}"), value.at_least(Level::Or));
        let list = if lines.is_empty() {
            self.taken.remove(&name);
            match kind {
                Loop::Filter => format!("[{item} {head} if {test}]"),
                _ => format!("[{} {head}]", value.0),
            }
        } else {
            let last = match kind {
                Loop::Filter => format!("{name} += [{item}] if {test} else []"),
                _ => format!("{name}.append({})", value.0),
            };
            self.line(format!("{name} = []"));
            self.block(format!("{head}:"), lines, last);
            name
        };
        Code::atom(match kind {
            Loop::All => format!("builtins.all({list})"),
            Loop::Any => format!("builtins.any({list})"),
            _ => list,
        })
    }
}

/// The arms as one expression, if none needs a statement.
fn conditional(arms: &[Arm]) -> Option<Code> {
    let parts = arms.iter().map(|Arm { test, body }| {
        body.lines.is_empty().then(|| match test {
            Some(test) => format!("{} if {test} else ", body.value.at_least(Level::Or)),
            None => body.value.0.clone(),
        })
    });
    Some(Code(parts.collect::<Option<_>>()?, Level::Choice))
}
