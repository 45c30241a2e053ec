//! What a C++ function does, as a list of effects in which each variable is replaced by its value.
//! Two functions with equal effects differ only in spelling. Whatever the reader does not know
//! stays in the effects as it is written, and so counts as a difference.

use crate::cpp_edit::{Editor, List};
use crate::cpp_scan::is_word;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

const LIST: &str = "{}";
const MAX_DEPTH: usize = 100;

/// The default one stands for an absent value, and for an object that is only asked for others.
#[derive(Clone, Default)]
pub struct Value {
    pub head: Rc<str>,
    pub parts: Rc<[Value]>,
    /// Of the head and the parts. Values share their parts, so to compare those would take too long.
    digest: u64,
    pub text: Rc<str>,
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Value {
    pub fn new(head: &str, parts: Vec<Self>) -> Self {
        let mut hasher = DefaultHasher::new();
        (head, Vec::from_iter(parts.iter().map(|it| it.digest))).hash(&mut hasher);
        Self { head: head.into(), parts: parts.into(), digest: hasher.finish(), text: head.into() }
    }

    pub fn word(word: &str) -> Self {
        Self::new(word, Vec::new())
    }

    pub fn list(items: Vec<Self>) -> Self {
        if items.is_empty() { Self::default() } else { Self::new(LIST, items) }
    }

    /// What is only converted from `parts`, as a vector is from the two ends of a range.
    pub fn converted(mut parts: Vec<Self>) -> Self {
        parts.retain(|it| !it.is_absent());
        parts.dedup();
        <[Self; 1]>::try_from(parts).map_or_else(Self::list, |[only]| only)
    }

    pub fn is_absent(&self) -> bool {
        self.head.is_empty()
    }

    /// Those of a list. Anything else is its own only item.
    pub fn items(&self) -> &[Self] {
        if self.is_absent() || &*self.head == LIST {
            &self.parts
        } else {
            std::slice::from_ref(self)
        }
    }

    pub fn written(self, text: &str) -> Self {
        Self { text: ir::join(text.split_whitespace(), " ").into(), ..self }
    }

    fn is_made_from(&self, source: &Self) -> bool {
        self == source || self.parts.last().is_some_and(|it| it.is_made_from(source))
    }
}

/// The ways in which one kind of function says the same thing.
pub trait Idioms {
    /// `parts` are the object, if there is one, and the arguments. `types` are a template's.
    fn call(&self, path: &str, types: &[&str], parts: Vec<Value>) -> Value;

    /// Whether a test of it asks only if it is there.
    fn is_optional(&self, value: &Value) -> bool;

    fn parameter(&self, _position: usize) -> Value {
        Value::default()
    }
}

/// Those of the first definition of `function` in `code`.
pub fn effects(code: &str, function: &str, idioms: &dyn Idioms) -> Option<Vec<Value>> {
    let editor = Editor::new(code);
    let parameters = editor.lists(&format!("{function}(")).into_iter().next()?;
    let brace = (parameters.close..editor.tokens.len()).find(|&at| editor.tokens[at] == "{")?;
    let bind = |(at, it): (usize, &Range<usize>)| {
        let name = editor.tokens[it.end - 1];
        (name, idioms.parameter(at).written(name))
    };
    let variables = parameters.items.iter().enumerate().map(bind).collect();
    let mut reader = Reader { editor: &editor, idioms, variables, depth: 0 };
    reader.block(&editor.list(brace)?)
}

/// The smallest pieces in which two lists of effects differ. An absent one has no counterpart.
pub fn differences(left: &[Value], right: &[Value]) -> Vec<(Value, Value)> {
    let only_in = |one: &[Value], other: &[Value]| {
        Vec::from_iter(one.iter().filter(|it| !other.contains(it)).cloned())
    };
    let (mut unmatched, mut pairs) = (only_in(right, left), Vec::new());
    for effect in only_in(left, right) {
        match unmatched.iter().position(|it| it.head == effect.head) {
            Some(at) => narrow(&effect, &unmatched.remove(at), &mut pairs),
            None => pairs.push((effect, Value::default())),
        }
    }
    pairs.extend(unmatched.into_iter().map(|it| (Value::default(), it)));
    // They may have the same effects, but not as often or not in one order.
    if pairs.is_empty() && left != right {
        let at = left.iter().zip(right).take_while(|(a, b)| a == b).count();
        let [left, right] = [left, right].map(|it| it.get(at).cloned().unwrap_or_default());
        pairs.push((left, right));
    }
    pairs
}

fn narrow(left: &Value, right: &Value, pairs: &mut Vec<(Value, Value)>) {
    let count = left.parts.len().max(right.parts.len());
    let part = |of: &Value, at: usize| of.parts.get(at).cloned().unwrap_or_default();
    let all = (0..count).map(|at| (part(left, at), part(right, at)));
    let unequal = Vec::from_iter(all.filter(|(left, right)| left != right));
    match unequal.first().filter(|_| left.head == right.head) {
        Some((left, right)) => narrow(left, right, pairs),
        None => pairs.push((left.clone(), right.clone())),
    }
}

/// Its methods give `None` for brackets that do not match, or that nest too deeply.
struct Reader<'a> {
    editor: &'a Editor<'a>,
    idioms: &'a dyn Idioms,
    variables: BTreeMap<&'a str, Value>,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn token(&self, at: usize) -> &'a str {
        self.editor.tokens.get(at).copied().unwrap_or_default()
    }

    fn is_scope(&self, at: usize) -> bool {
        self.token(at) == ":" && self.editor.is_attached(at + 1, ":")
    }

    fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth = Some(self.depth + 1).filter(|it| *it <= MAX_DEPTH)?;
        let found = read(self);
        self.depth -= 1;
        found
    }

    /// The first of these tokens that is in no brackets, and is no half of a `::`.
    fn find(&self, tokens: &Range<usize>, sought: &[&str]) -> Option<usize> {
        let mut at = tokens.start;
        while at < tokens.end {
            at = match self.token(at) {
                _ if self.is_scope(at) => at + 2,
                token if sought.contains(&token) => return Some(at),
                "(" | "[" | "{" => self.editor.list(at)?.close + 1,
                _ => self.editor.template_arguments(at).map_or(at, |it| it.close) + 1,
            };
        }
        None
    }

    fn block(&mut self, braces: &List) -> Option<Vec<Value>> {
        let (mut at, mut effects) = (braces.open + 1, Vec::new());
        while at < braces.close {
            at = self.deeper(|reader| reader.statement(at..braces.close, &mut effects))?;
        }
        Some(effects)
    }

    /// Reads the first one, and tells where the next starts.
    fn statement(&mut self, tokens: Range<usize>, effects: &mut Vec<Value>) -> Option<usize> {
        let start = tokens.clone().next()?;
        match self.token(start) {
            "#" => {
                let end = start + 2 + usize::from(self.token(start + 1).starts_with("if"));
                effects.push(Value::word(&self.editor.tokens.get(start..end)?.join(" ")));
                Some(end)
            }
            "{" => {
                let braces = self.editor.list(start)?;
                effects.extend(self.block(&braces)?);
                Some(braces.close + 1)
            }
            "if" => self.branches(tokens, effects),
            "for" => {
                let header = self.editor.list(self.find(&tokens, &["("])?)?;
                let inside = header.open + 1..header.close;
                if let Some(colon) = self.find(&inside, &[":"]) {
                    let range = self.value(colon + 1..inside.end)?;
                    self.variables.insert(self.token(colon - 1), range);
                } else {
                    effects.push(self.value(start..header.close + 1)?);
                }
                self.deeper(|it| it.statement(header.close + 1..tokens.end, effects))
            }
            _ => {
                let end = self.find(&tokens, &[";"]).unwrap_or(tokens.end);
                effects.extend(self.simple(start..end)?.filter(|it| !it.is_absent()));
                Some(end + 1)
            }
        }
    }

    fn branches(&mut self, tokens: Range<usize>, effects: &mut Vec<Value>) -> Option<usize> {
        let header = self.editor.list(self.find(&tokens, &["("])?)?;
        let condition = self.value(header.open + 1..header.close)?;
        let (before, [mut then, mut otherwise]) = (self.variables.clone(), [vec![], vec![]]);
        let mut end = self.deeper(|it| it.statement(header.close + 1..tokens.end, &mut then))?;
        let if_true = std::mem::replace(&mut self.variables, before);
        if self.token(end) == "else" {
            end = self.deeper(|it| it.statement(end + 1..tokens.end, &mut otherwise))?;
        }
        for (name, if_true) in if_true {
            if let Some(if_false) = self.variables.get(name) {
                let chosen = self.choice(&condition, if_true, if_false.clone());
                self.variables.insert(name, chosen);
            }
        }
        if !then.is_empty() || !otherwise.is_empty() {
            let text = self.editor.text_of(&(tokens.start..header.close + 1));
            let branches = Value::list(vec![Value::list(then), Value::list(otherwise)]);
            // Its text is all that a message can show of it.
            let whole = Value::new("if", vec![condition, branches]);
            effects.push(Value::word(&whole.digest.to_string()).written(text));
        }
        Some(end)
    }

    fn choice(&self, condition: &Value, if_true: Value, if_false: Value) -> Value {
        let is_passed_if_there = if_false.is_absent()
            && self.idioms.is_optional(condition)
            && if_true.is_made_from(condition);
        if if_true == if_false || is_passed_if_there {
            return if_true;
        }
        if let (LIST, [before @ .., added]) = (&*if_true.head, if_true.items())
            && before == if_false.items()
        {
            let added = self.choice(condition, added.clone(), Value::default());
            return Value::list([before, &[added]].concat());
        }
        let text = format!("{} ? {} : {}", condition.text, if_true.text, if_false.text);
        let text = text.get(..text.floor_char_boundary(400)).unwrap_or_default().to_owned();
        Value::new("?", vec![condition.clone(), if_true, if_false]).written(&text)
    }

    /// A statement that has no others in it. Gives its effect, unless it only sets a variable.
    fn simple(&mut self, tokens: Range<usize>) -> Option<Option<Value>> {
        let (start, editor) = (tokens.start, self.editor);
        let mark = self.find(&tokens, &["=", "(", "{"]).unwrap_or(tokens.end);
        let (name, value) = match editor.tokens[start..mark] {
            // tt-mlir's macro returns early on an error.
            ["ASSIGN_OR_RETURN"] => {
                let [declared, value] = &editor.list(mark)?.items[..] else { return None };
                (self.token(declared.end - 1), self.value(value.clone())?)
            }
            [list, ".", "push_back" | "emplace_back"] if self.variables.contains_key(list) => {
                let added = self.value(mark..tokens.end)?;
                (list, Value::list([self.variables[list].items(), &[added]].concat()))
            }
            [name] if self.token(mark) == "=" => (name, self.value(mark + 1..tokens.end)?),
            [first, .., ty, name] | [first @ ty, name]
                if first != "return"
                    && name.starts_with(is_word)
                    && (ty.starts_with(is_word) || [">", "&", "*"].contains(&ty)) =>
            {
                let value = match self.token(mark) {
                    "(" => Value::converted(self.values(&editor.list(mark)?)?),
                    "{" => self.value(mark..tokens.end)?,
                    _ => self.value(mark + 1..tokens.end)?,
                };
                // What nothing reads is there for its effect, as a lock is.
                if editor.find_all(name).len() == 1 {
                    return Some(Some(value.written(editor.text_of(&tokens))));
                }
                (name, value)
            }
            _ => return self.value(tokens).map(Some),
        };
        self.variables.insert(name, value);
        Some(None)
    }

    fn values(&mut self, list: &List) -> Option<Vec<Value>> {
        list.items.iter().map(|it| self.value(it.clone())).collect()
    }

    fn value(&mut self, tokens: Range<usize>) -> Option<Value> {
        if tokens.is_empty() {
            return Some(Value::default());
        }
        if let [name] = self.editor.tokens[tokens.clone()]
            && let Some(value) = self.variables.get(name)
        {
            return Some(value.clone());
        }
        let value = self.deeper(|reader| match reader.find(&tokens, &["?"]) {
            Some(mark) => {
                let colon = reader.find(&(mark..tokens.end), &[":"])?;
                let [condition, if_true, if_false] =
                    [tokens.start..mark, mark + 1..colon, colon + 1..tokens.end]
                        .map(|it| reader.value(it));
                Some(reader.choice(&condition?, if_true?, if_false?))
            }
            None => reader.operations(tokens.clone()),
        })?;
        Some(value.written(self.editor.text_of(&tokens)))
    }

    /// Operands and operators, in their order.
    fn operations(&mut self, tokens: Range<usize>) -> Option<Value> {
        let is_indirect = ["*", "&"].contains(&self.token(tokens.start));
        let (mut at, mut found) = (tokens.start + usize::from(is_indirect), Vec::new());
        let mut operand = at;
        while at < tokens.end {
            operand = if [".", "->"].contains(&self.token(at)) { operand } else { at };
            let value;
            (value, at) = match self.token(at) {
                "." | "->" => self.name(at + 1, Some(found.pop()?))?,
                token if token.starts_with(is_word) || self.is_scope(at) => self.name(at, None)?,
                bracket @ ("(" | "[" | "{") => {
                    let list = self.editor.list(at)?;
                    let value = match (bracket, self.values(&list)?) {
                        ("(", mut items) if items.len() == 1 => items.remove(0),
                        ("{", items) => Value::list(items),
                        (_, items) => Value::new(bracket, items),
                    };
                    (value, list.close + 1)
                }
                token => (Value::word(token), at + 1),
            };
            found.push(value.written(self.editor.text_of(&(operand..at.min(tokens.end)))));
        }
        Some(<[Value; 1]>::try_from(found).map_or_else(|all| Value::new("..", all), |[only]| only))
    }

    /// A variable, a constant or a call, which may be a member of `object`, and the token after it.
    fn name(&mut self, start: usize, object: Option<Value>) -> Option<(Value, usize)> {
        let skipped =
            if self.is_scope(start) { 2 } else { usize::from(self.token(start) == "template") };
        let (mut at, mut path, mut types) = (start + skipped, String::new(), Vec::new());
        loop {
            path += self.token(at);
            at += 1;
            if let Some(list) = self.editor.template_arguments(at) {
                types.extend(list.items.iter().map(|it| self.editor.text_of(it)));
                at = list.close + 1;
            }
            if !self.is_scope(at) || path == "return" {
                break;
            }
            (path, at) = (path + "::", at + 2);
        }
        let is_member = object.is_some();
        let mut parts = Vec::from_iter(object.filter(|it| !it.is_absent()));
        let variable = self.variables.get(&*path).filter(|_| !is_member).cloned();
        let value = match (&*path, variable) {
            (_, Some(value)) => value,
            ("this" | "nullptr" | "std::nullopt", _) => Value::default(),
            (_, None) if self.token(at) == "(" && path != "return" => {
                let arguments = self.editor.list(at)?;
                parts.extend(self.values(&arguments)?);
                at = arguments.close + 1;
                self.idioms.call(&path, &types, parts)
            }
            _ if path.starts_with(|it: char| it.is_ascii_digit()) => {
                Value::word(path.trim_end_matches(['u', 'U']))
            }
            _ => Value::new(&(path + &types.concat()), parts),
        };
        Some((value, at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    struct Plain;

    impl Idioms for Plain {
        fn call(&self, path: &str, _: &[&str], parts: Vec<Value>) -> Value {
            if path == "same" { Value::converted(parts) } else { Value::new(path, parts) }
        }

        fn is_optional(&self, value: &Value) -> bool {
            &*value.head == "maybe"
        }
    }

    fn unlike(left: &str, right: &str) -> Vec<[String; 2]> {
        let read = |body| effects(&format!("void f(Op *op) {{ {body} }}"), "f", &Plain).unwrap();
        let pairs = differences(&read(left), &read(right));
        pairs.into_iter().map(|(left, right)| [left, right].map(|it| it.text.to_string())).collect()
    }

    #[test]
    fn variables_and_conversions_make_no_difference() {
        for (left, right) in [
            ("const ns::T<int, 2> &a = op->x(); g(a, 1u);", "g(same(op->x()), /*n=*/1);"),
            ("T a; if (op->maybe()) { a = h(*op->maybe()); } g(a);", "g(h(op->maybe()));"),
            ("T a = op->x() == 0 ? h() : h(); g(a);", "g(h());"),
            (
                "T a{1}; if (op->maybe()) { a.push_back(op->maybe()); } g(a);",
                "g({1, op->maybe()});",
            ),
            ("T a = 1; if (c) { a = 2; } g(a);", "g(c ? 2 : 1);"),
        ] {
            assert_eq!(unlike(left, right), [[""; 2]; 0], "{left}");
        }
    }

    #[test]
    fn a_difference_is_shown_where_it_lies() {
        for (left, right, shown) in [
            ("int a = op->x(); g(1, a);", "g(1, op->y());", ["op->x()", "op->y()"]),
            ("g(op->x() - op->y());", "g(op->y() - op->x());", ["op->x()", "op->y()"]),
            (
                "g(op->x() ? op->x() : nullptr);",
                "g(op->x());",
                ["op->x() ? op->x() : nullptr", "op->x()"],
            ),
            ("if (!op->x()) { return; } g();", "g();", ["if (!op->x())", ""]),
            ("Lock held(mutex); g();", "g();", ["Lock held(mutex)", ""]),
            ("g(); h();", "h(); g();", ["g()", "h()"]),
            ("T a = h(); a.b = 1; g(a);", "g(h());", ["a.b = 1", ""]),
        ] {
            assert_eq!(unlike(left, right), [shown], "{left}");
        }
    }

    #[test]
    fn deep_nesting_is_not_read() {
        let code = format!("void f() {{ g{}1{}; }}", "(".repeat(2000), ")".repeat(2000));
        assert!(effects(&code, "f", &Plain).is_none());
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn any_tokens_are_read_without_a_panic(
            body in r"((if|else|for|return|a|T|1|::|->|ASSIGN_OR_RETURN|[-#(){}<>;:?=.,&\[\]]) ?){0,14}"
        ) {
            let read = || effects(&format!("void f() {{ {body} }}"), "f", &Plain);
            prop_assert!(read() == read());
        }
    }
}
