//! Whether code that is written from the spec does what the tree's own does.

use super::super::Export;
use super::super::target::Stage;
use crate::cpp_edit::{Editor, Excerpt};
use crate::cpp_flow::{self, Idioms, Value};
use ir::Arity;
use model::Op;

/// What a part of an op would do differently if the spec gave it.
pub type Differences = Vec<String>;

/// They give their object or their argument in another type.
const CONVERSIONS: &str = "static_cast cast begin end str value hasvalue makeoptional ref int sint \
    converttofloat converttodouble converttype ttnntensorandvalidate tottnnshape smallvector vector \
    bool string";
/// They give what is only asked for something else.
const OWNERS: [&str; 4] = ["getTensorPool", "getTypeConverter", "getContext", "getResult"];
const MEMORY: &str = "memoryconfig";
const MAX_QUOTE: usize = 70;

#[derive(Clone, Copy, PartialEq)]
pub enum Code {
    Pattern(Stage),
    Runtime,
    Query,
    Interface,
}

pub struct Comparison<'a> {
    pub export: &'a Export<'a>,
    pub op: &'a Op,
    pub code: Code,
}

/// A field is `dim_arg` in a table, and `getDimArg` or `getDimArgAttr` on an op.
fn plain(name: &str) -> String {
    let field = name.strip_prefix("get").map(|it| it.strip_suffix("Attr").unwrap_or(it));
    field.unwrap_or(name).replace('_', "").to_lowercase()
}

fn quoted(value: &Value) -> String {
    let end = value.text.floor_char_boundary(MAX_QUOTE);
    format!("`{}{}`", &value.text[..end], if end < value.text.len() { "..." } else { "" })
}

impl Comparison<'_> {
    /// Of the first definitions of `function` in both. `theirs` is `written`, or an instance of it.
    pub fn of(
        &self,
        function: &str,
        (written, theirs): (&Excerpt, &str),
        ours: &str,
    ) -> Differences {
        let read = |code| cpp_flow::effects(code, function, self);
        let Some((theirs, ours)) = read(theirs).zip(read(ours)) else {
            return vec![format!("{}: cannot read `{function}`", written.place())];
        };
        let describe = |(theirs, ours): &(Value, Value)| {
            let said = match (theirs.is_absent(), ours.is_absent()) {
                (false, false) => {
                    format!("has {} where the spec gives {}", quoted(theirs), quoted(ours))
                }
                (false, true) => format!("has {}, which the spec lacks", quoted(theirs)),
                (true, _) => format!("lacks the spec's {}", quoted(ours)),
            };
            format!("{} {said}", written.place())
        };
        cpp_flow::differences(&theirs, &ours).iter().map(describe).collect()
    }

    /// The tree's `run` may do no more than call another of its `functions`.
    pub fn of_runtimes(&self, (run, functions): (&Excerpt, &[Excerpt]), ours: &str) -> Differences {
        let called = cpp_flow::effects(&run.text, "void run", self).unwrap_or_default();
        let callee = functions.iter().find_map(|it| {
            let head = it.head();
            let name = head.tokens[head.find("static void _(")?.end - 2];
            (called == [Value::word(&plain(name))]).then(|| (it, it.text.replacen(name, "run", 1)))
        });
        let (written, theirs) = callee.unwrap_or((run, run.text.clone()));
        self.of("void run", (written, &theirs), ours)
    }

    /// Of two classes that convert the op.
    pub fn of_patterns(&self, (written, theirs): (&Excerpt, &str), ours: &str) -> Differences {
        let mut differences = self.of("matchAndRewrite", (written, theirs), ours);
        let class = Editor::new(theirs);
        let has_constructor = class.tokens.get(1).is_some_and(|it| class.has(&format!("{it}(")));
        let said = match [theirs, ours].map(|it| self.emitted_function(it)) {
            _ if has_constructor => "has a constructor of its own".to_owned(),
            [Some(theirs), Some(ours)] if theirs == ours => return differences,
            [Some(theirs), Some(ours)] => format!("calls {theirs} where the spec calls {ours}"),
            _ => "works out the name of its function".to_owned(),
        };
        differences.push(format!("{} {said}", written.place()));
        differences
    }

    fn emitted_function(&self, class: &str) -> Option<String> {
        let editor = Editor::new(class);
        let prefix = |method: &str, usual| {
            let literal = editor.find(&format!("{method}() const override {{ return _; }}"));
            match literal.map(|it| editor.tokens[it.end - 3]) {
                Some(literal) => literal.strip_prefix('"')?.strip_suffix('"'),
                None => (!editor.has(method)).then_some(usual),
            }
        };
        let usual = if self.code == Code::Pattern(Stage::EmitC) { "ttnn::" } else { "ttnn." };
        let rest = self.op.def.name.strip_prefix(prefix("getPrefixSearchPattern", "ttnn.")?);
        let new = prefix("getPrefixSwapPattern", usual)?;
        Some(format!("{}{}", new.trim_start_matches(':'), rest.unwrap_or_default()))
    }

    /// The tree's tests match emitted text, so a `None`, a keyword and C++'s kind of list all count.
    fn emitted(&self, types: &[&str], parts: Vec<Value>) -> Value {
        let is_cpp = self.code == Code::Pattern(Stage::EmitC);
        let list = types.iter().find(|it| is_cpp && it.contains('<'));
        Value::new(list.map_or("emit", |it| it.trim_start_matches(':')), parts)
    }

    /// A table repeats what the result's type says, unless the tree is one that states it.
    fn of_result(&self, name: &str, parts: &[Value]) -> Option<&'static str> {
        let era = self.export.era;
        let is_result =
            |it: &Value| ["out", "output"].contains(&&*it.head) || *it == first_output();
        let is = |head: &str| matches!(parts, [only] if *only.head == *head);
        match name {
            "memcfg" | "outputmemoryconfig" if parts.is_empty() => Some(MEMORY),
            "creatememoryconfigifneeded" if is(MEMORY) => Some(MEMORY),
            "tensorrefmemoryconfig" if !era.states_memory && parts.iter().all(is_result) => {
                Some(MEMORY)
            }
            "outputdtype" if !era.states_dtypes && parts.iter().all(Value::is_absent) => {
                Some("dtype")
            }
            "tottnndatatype" if is("dtype") => Some("dtype"),
            "datatype"
                if !era.states_dtypes
                    && self.code == Code::Runtime
                    && parts.iter().all(is_result) =>
            {
                Some("dtype")
            }
            _ => None,
        }
    }
}

fn first_output() -> Value {
    Value::new("get", vec![Value::word("outputs"), Value::word("0")])
}

/// The runtime checks the memory config that it has just made, and how many results it got.
fn is_routine_check(condition: &Value) -> bool {
    let has = |text| condition.text.contains(text);
    has("inSystemMemory(") && has(".has_value()") || has("outputs()->size()")
}

impl Idioms for Comparison<'_> {
    fn call(&self, path: &str, types: &[&str], mut parts: Vec<Value>) -> Value {
        let (signature, last) = (&self.op.signature, path.rsplit("::").next().unwrap_or(path));
        let is_library = ["ttnn::", "ttml::"].iter().any(|it| path.starts_with(it));
        let name =
            if is_library && !path.contains("utils::") { path.to_owned() } else { plain(last) };
        let is_sole_result = matches!(&signature.results[..], [only] if plain(&only.name) == name);
        let makes_scalar = ["IntegerAttr", "FloatAttr"].iter().any(|it| last.ends_with(it));
        let is_conversion = CONVERSIONS.split_whitespace().any(|it| plain(it) == name)
            || makes_scalar && last.starts_with("get") && parts.len() == 1
            || path == "ttnn::Shape";
        if let Some(word) = self.of_result(&name, &parts) {
            return Value::word(word);
        }
        match (last, &parts[..]) {
            (_, []) if OWNERS.contains(&last) || makes_scalar || last == "Value" => {
                return Value::default();
            }
            (_, []) if is_sole_result && last.starts_with("get") => return Value::default(),
            ("getOperands", []) => {
                return Value::list(
                    signature.operands.iter().map(|it| Value::word(&plain(&it.name))).collect(),
                );
            }
            ("LOG_ASSERT", [condition, ..]) if is_routine_check(condition) => {
                return Value::default();
            }
            ("emit", _) => return self.emitted(types, parts),
            (_, [_, ..]) if is_conversion => return Value::converted(parts),
            _ => {}
        }
        if self.code == Code::Pattern(Stage::Ttnn) {
            // A builder with fewer parameters may choose values for the others, so none is dropped.
            parts = parts
                .iter()
                .flat_map(|it| if it.is_absent() { std::slice::from_ref(it) } else { it.items() })
                .cloned()
                .collect();
        } else {
            while parts.pop_if(|it| it.is_absent()).is_some() {}
        }
        let classes = types.iter().filter_map(|it| it.rsplit("::").next());
        Value::new(&(name + &String::from_iter(classes)), parts)
    }

    fn is_optional(&self, value: &Value) -> bool {
        // An emitter that leaves an argument out writes other text than one that passes `None`.
        if matches!(self.code, Code::Pattern(Stage::EmitC | Stage::EmitPy)) {
            return false;
        }
        let signature = &self.op.signature;
        let operands = signature.operands.iter().filter(|it| it.arity == Arity::Optional);
        let attrs = signature.attrs.iter().filter(|it| it.optional);
        let mut names = operands.map(|it| &it.name).chain(attrs.map(|it| &it.name));
        // A query's parameter may be either, but both sides give it one type.
        value.head.starts_with('#')
            || [MEMORY, "dtype"].contains(&&*value.head)
            || names.any(|it| plain(it) == *value.head)
    }

    fn parameter(&self, position: usize) -> Value {
        match self.code {
            Code::Query | Code::Interface => Value::word(&format!("#{position}")),
            _ => Value::default(),
        }
    }
}
