//! A spec's `golden.torch`, as the body of a function in someone else's module.

use ir::Arity;
use model::Signature;
use std::collections::BTreeSet;

#[derive(Clone)]
pub struct TorchText {
    /// Words, numbers, strings, comments and single characters, spaces among them.
    tokens: Vec<String>,
}

fn is_word(char: char) -> bool {
    char.is_alphanumeric() || char == '_'
}

fn string_length(text: &str) -> usize {
    let triple = ["\"\"\"", "'''"].into_iter().find(|quotes| text.starts_with(quotes));
    let quote = triple.unwrap_or(&text[..1]);
    let mut chars = text.char_indices().skip(quote.len());
    while let Some((at, char)) = chars.next() {
        if text[at..].starts_with(quote) {
            return at + quote.len();
        }
        if char == '\\' {
            chars.next();
        }
    }
    text.len()
}

fn nesting(token: &str) -> i32 {
    i32::from(matches!(token, "(" | "[" | "{")) - i32::from(matches!(token, ")" | "]" | "}"))
}

impl TorchText {
    pub fn new(text: &str) -> Self {
        let text = text.replace("\r\n", "\n");
        let (mut rest, mut tokens) = (text.trim(), Vec::new());
        while let Some(first) = rest.chars().next() {
            let length = match first {
                '"' | '\'' => string_length(rest),
                '#' => rest.find('\n').unwrap_or(rest.len()),
                '\\' if rest[1..].starts_with('\n') => 2,
                _ if is_word(first) => rest.find(|char| !is_word(char)).unwrap_or(rest.len()),
                '=' | '!' | '<' | '>' if rest[1..].starts_with('=') => 2,
                _ => first.len_utf8(),
            };
            tokens.push(rest[..length].to_owned());
            rest = &rest[length..];
        }
        Self { tokens }
    }

    /// The places of the words that name variables, rather than members or keyword arguments.
    fn variables(&self) -> Vec<usize> {
        let (mut found, mut depth) = (Vec::new(), 0);
        for (at, token) in self.tokens.iter().enumerate() {
            depth += nesting(token);
            let is_member = at > 0 && self.tokens[at - 1] == ".";
            let next = self.tokens[at + 1..].iter().find(|it| *it != " ");
            let is_keyword = depth > 0 && next.is_some_and(|it| it == "=");
            if token.starts_with(is_word) && !is_member && !is_keyword {
                found.push(at);
            }
        }
        found
    }

    pub fn names(&self) -> BTreeSet<String> {
        self.variables().into_iter().map(|at| self.tokens[at].clone()).collect()
    }

    /// The names that it may bind: all before a statement's `=`, and after `for`, `lambda` or `def`.
    pub fn bound(&self) -> BTreeSet<String> {
        let (mut bound, mut pending, mut depth) = (BTreeSet::new(), Vec::new(), 0);
        let (variables, mut binding) = (BTreeSet::from_iter(self.variables()), false);
        for (at, token) in self.tokens.iter().enumerate() {
            depth += nesting(token);
            match token.as_str() {
                "for" | "lambda" | "def" => binding = true,
                "in" | ":" => binding = false,
                "=" if depth == 0 => bound.extend(pending.drain(..)),
                "\n" | ";" if depth == 0 => pending.clear(),
                _ if !variables.contains(&at) => {}
                _ if binding => _ = bound.insert(token.clone()),
                _ if self.tokens.get(at + 1).is_some_and(|next| next == "(") => {}
                _ => pending.push(token.clone()),
            }
        }
        bound
    }

    /// Puts `new` wherever `old`, which starts with a variable, stands. Says whether it did anywhere.
    pub fn replace(&mut self, old: &str, new: &str) -> bool {
        let old = Self::new(old).tokens;
        let mut places = self.variables();
        places.retain(|&at| self.tokens[at..].starts_with(&old));
        for &at in places.iter().rev() {
            self.tokens.splice(at..at + old.len(), Self::new(new).tokens);
        }
        !places.is_empty()
    }

    /// Whether it reads the variable other than to give it a wide dtype at once.
    pub fn reads_as_given(&self, name: &str) -> bool {
        let is_widened = |at: usize| match &self.tokens[at + 1..] {
            [dot, method, ..] => {
                dot == "." && ["double", "float", "long"].contains(&method.as_str())
            }
            _ => false,
        };
        self.variables().into_iter().any(|at| self.tokens[at] == name && !is_widened(at))
    }

    /// The lines before the last expression, and that expression.
    fn split(&self) -> (Vec<String>, Self) {
        let (mut start, mut depth, mut has_ended) = (0, 0, false);
        for (at, token) in self.tokens.iter().enumerate() {
            if has_ended && !token.trim().is_empty() && !token.starts_with('#') {
                (start, has_ended) = (at, false);
            }
            depth += nesting(token);
            has_ended |= depth == 0 && matches!(token.as_str(), "\n" | ";");
        }
        let statements = self.tokens[..start].concat();
        let value = self.tokens[start..].iter().filter(|token| !token.starts_with('#'));
        let lines = statements.trim_end_matches([';', ' ']).lines().map(str::to_owned);
        (lines.collect(), Self::new(&value.cloned().collect::<String>()))
    }

    /// Whether a method call after it applies to all of it.
    fn is_primary(&self) -> bool {
        let mut depth = 0;
        self.tokens.iter().all(|token| {
            depth += nesting(token);
            depth > 0 || nesting(token) < 0 || token == "." || token.starts_with(is_word)
        })
    }

    /// Statements that return the op's results, each in the dtype that `<result>_dtype` holds.
    /// An optional result is there if it has one.
    pub fn body(&self, signature: &Signature) -> Vec<String> {
        let (mut lines, value) = self.split();
        let code = value.tokens.concat();
        let is_fixed = signature.results.last().is_some_and(|it| it.arity == Arity::One);
        let is_named = is_fixed && value.tokens.len() == 1;
        let outputs = if is_named { code.as_str() } else { "outputs" };
        let rounded = |index: usize| {
            format!("{outputs}[{index}].to({}_dtype)", signature.results[index].name)
        };
        let any_count = "outputs = outputs if isinstance(outputs, (tuple, list)) else [outputs]";
        match &signature.results[..] {
            [only] if only.arity == Arity::One => {
                let output = if value.is_primary() { code.as_str() } else { "output" };
                lines.extend((!value.is_primary()).then(|| format!("output = {code}")));
                lines.push(format!("return {output}.to({}_dtype)", only.name));
            }
            [] => lines.extend([
                format!("outputs = {code}"),
                any_count.to_owned(),
                "return tuple(new.to(dtype) for new, dtype in zip(outputs, dtypes))".to_owned(),
            ]),
            results if is_fixed => {
                lines.extend((!is_named).then(|| format!("outputs = {code}")));
                lines.push(format!("return {}", ir::join((0..results.len()).map(rounded), ", ")));
            }
            [fixed @ .., last] => {
                let (count, dtype) = (fixed.len(), format!("{}_dtype", last.name));
                lines.extend([format!("outputs = {code}"), any_count.to_owned()]);
                lines.push(format!("results = [{}]", ir::join((0..count).map(rounded), ", ")));
                if last.arity == Arity::Optional {
                    lines.push(format!("if {dtype} is not None:"));
                    lines.push(format!("    results.append({})", rounded(count)));
                } else if count == 0 {
                    lines.pop();
                    lines.push(format!("results = [output.to({dtype}) for output in outputs]"));
                } else {
                    lines.push(format!("results += [x.to({dtype}) for x in outputs[{count}:]]"));
                }
                lines.push("return tuple(results)".to_owned());
            }
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::TorchText;

    #[test]
    fn only_variables_are_replaced() {
        let mut text = TorchText::new("max(x.max(), f(max=1), 'max') if max == 1 else y");
        assert!(text.replace("max", "builtins.max"));
        let expected = "builtins.max(x.max(), f(max=1), 'max') if builtins.max == 1 else y";
        assert_eq!(text.tokens.concat(), expected);
    }

    #[test]
    fn the_last_expression_may_span_lines_and_have_comments() {
        let text =
            TorchText::new("a = '#;'; b = 2\r\nfor i in a:\n    b += i\nf(a,  # x\n  b)\n# end");
        let (statements, value) = text.split();
        assert_eq!(statements, ["a = '#;'; b = 2", "for i in a:", "    b += i"]);
        assert_eq!(value.tokens.concat(), "f(a,  \n  b)");
        assert!(value.is_primary() && !TorchText::new("f(a) + b").is_primary());
        assert_eq!(Vec::from_iter(text.bound()), ["a", "b", "i"]);
    }
}
