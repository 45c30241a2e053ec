//! The state of one C++ function while it is being written.

use super::code::uncast;
use super::statements::{Statement, Variables, as_variable, placeholder};
use super::{Code, Helpers, Target, Tensor, Value, string_literal};
use anyhow::{Result, anyhow};
use formula::{IrTy, Ty};
use heck::ToLowerCamelCase;
use model::{Field, Model};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Calls are inlined and short loops unrolled, which a formula can make grow without bound.
const MAX_STEPS: usize = 200_000;

/// What the function does about an op that it cannot accept.
#[derive(Clone)]
pub enum Failure {
    /// Streams the message into this diagnostic, and returns it.
    Diagnose(String),
    /// Runs this statement, in which `{}` stands for the message as a string.
    Run(String),
}

pub struct Printer<'a> {
    pub model: &'a Model,
    pub(super) target: &'a dyn Target,
    pub(super) helpers: &'a Helpers,
    pub failure: Failure,
    /// Whether the op may be invalid, so that every index and divisor needs a check.
    pub checks: bool,
    /// Whether tensors are made by new ops, and not only known by their types.
    pub(super) builds: bool,
    pub fields: BTreeMap<Field, Value>,
    /// An expression for the rows and columns of the mesh, where a function can know them.
    pub mesh: Option<String>,
    /// For the key of a field's value, the attribute type if it has one, and its accessor.
    pub(super) accessors: Vec<(String, String, Code)>,
    /// The primitives whose `implements` is being written out.
    pub(super) implementing: Vec<String>,
    /// The declared type of each result, as a tensor that may be optional.
    pub results: Vec<Value>,
    pub(super) locals: HashMap<usize, Value>,
    pub(super) variables: Variables,
    pub(super) scopes: Vec<Scope>,
    /// The variables that are a `SmallVector`.
    owners: BTreeSet<usize>,
    /// Tensor types that only carry an inferred shape, and lack what the target's types have.
    pub(super) inferred_types: BTreeSet<String>,
    pub(super) context: Code,
    /// The builder's name, and the location of new ops.
    pub site: (&'static str, Code),
    steps: usize,
}

#[derive(Default)]
pub(super) struct Scope {
    pub statements: Vec<Statement>,
    pub facts: BTreeSet<String>,
    /// What has been worked out already, by a spelling of how.
    pub remembered: HashMap<String, Value>,
}

/// The statements of a function.
pub struct Body {
    pub text: String,
    /// Why some checks are left out.
    pub omissions: BTreeSet<String>,
}

/// A part of a message.
pub enum Said<'a> {
    Text(&'a str),
    Value(Value),
}

/// `say!["axis ", axis, " is wrong"]`
macro_rules! say {
    (@one $text:literal) => { $crate::cpp::Said::Text($text) };
    (@one $value:expr) => { $crate::cpp::Said::Value($value.clone().into()) };
    ($($part:tt),+) => { [$(say!(@one $part)),+] };
}
pub(crate) use say;

impl<'a> Printer<'a> {
    /// `context` is an expression for the `MLIRContext *`.
    pub fn new(
        model: &'a Model,
        target: &'a dyn Target,
        helpers: &'a Helpers,
        context: &str,
        failure: Failure,
    ) -> Self {
        Self {
            model,
            target,
            helpers,
            failure,
            checks: false,
            builds: false,
            fields: BTreeMap::new(),
            mesh: None,
            accessors: Vec::new(),
            implementing: Vec::new(),
            results: Vec::new(),
            locals: HashMap::new(),
            variables: Variables::default(),
            scopes: vec![Scope::default()],
            owners: BTreeSet::new(),
            inferred_types: BTreeSet::new(),
            context: Code::atom(context, Ty::Opaque),
            site: ("", Code::atom("", Ty::Opaque)),
            steps: 0,
        }
    }

    pub fn finish(mut self) -> Result<Body> {
        anyhow::ensure!(self.steps <= MAX_STEPS, "the formula is too long to write out in C++");
        let statements = std::mem::take(&mut self.scope().statements);
        let (text, omissions) =
            self.variables.render(statements).map_err(|reason| anyhow!(reason))?;
        Ok(Body { text, omissions })
    }

    /// Whether there is room for one more step.
    pub(super) fn step(&mut self) -> bool {
        self.steps += 1;
        self.steps <= MAX_STEPS
    }

    pub(super) fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the function's own scope stays")
    }

    pub(super) fn push(&mut self, statement: Statement) {
        self.scope().statements.push(statement);
    }

    /// A statement that stays, whatever else does.
    pub fn does(&mut self, text: impl Into<String>) {
        self.push(Statement::Does(text.into()));
    }

    /// A call that changes the IR, and so stays. Gives a variable for what it returns.
    pub fn performs(&mut self, cpp_type: &str, name: &str, call: &Code) -> Code {
        let variable = self.variables.add(&name.to_lower_camel_case(), true);
        self.push(Statement::Performs(variable, cpp_type.to_owned(), call.text.clone()));
        Code::atom(placeholder(variable), call.ty.clone())
    }

    pub(super) fn sets(&mut self, variable: usize, text: String) {
        self.push(Statement::Sets(variable, text));
    }

    /// Stands for what C++ cannot have. It is an error only if the function turns out to need it.
    pub fn obstacle(&mut self, reason: &str, ty: &Ty) -> Code {
        Code::atom(placeholder(self.variables.obstacle(reason)), ty.clone())
    }

    /// A new variable that later statements may change.
    pub(super) fn variable(&mut self, name: &str, ty: &Ty, start: Option<&Code>) -> (usize, Code) {
        let (variable, cpp_type) = (self.variables.add(name, true), self.cpp_type(ty));
        let start = match (start, ty) {
            (Some(start), _) => {
                match start.text.strip_prefix(&cpp_type).filter(|it| it.starts_with('{')) {
                    Some(braces) => format!(" = {braces}"),
                    None => match (
                        start.text.strip_prefix(&cpp_type),
                        start.text.strip_prefix("llvm::to_vector"),
                    ) {
                        (Some(arguments), _)
                            if arguments.starts_with('(') && matches!(ty, Ty::List(_)) =>
                        {
                            arguments.to_owned()
                        }
                        (_, Some(shape)) if shape.ends_with("getShape())") => shape.to_owned(),
                        _ => format!(" = {start}"),
                    },
                }
            }
            (None, Ty::Int | Ty::Float) => " = 0".to_owned(),
            (None, Ty::Bool) => " = false".to_owned(),
            (None, Ty::Enum(_) | Ty::Ir(IrTy::Op(_) | IrTy::Region)) => "{}".to_owned(),
            (None, _) => String::new(),
        };
        self.owners.extend(matches!(ty, Ty::List(_)).then_some(variable));
        self.sets(variable, format!("{cpp_type} {}{start};", placeholder(variable)));
        (variable, Code::atom(placeholder(variable), ty.clone()))
    }

    pub(super) fn owns(&self, list: &Code) -> bool {
        as_variable(&list.text).is_some_and(|variable| self.owners.contains(&variable))
    }

    /// What `make` gives, unless the same `key` has been made where this code can see it.
    pub(super) fn once(&mut self, key: String, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Some(known) = self.scopes.iter().find_map(|scope| scope.remembered.get(&key)) {
            return known.clone();
        }
        let value = make(self);
        self.scope().remembered.insert(key, value.clone());
        value
    }

    /// `code` as a variable of that C++ type, which never changes.
    pub fn declare(&mut self, cpp_type: &str, name: &str, code: &Code) -> Code {
        if as_variable(&code.text).is_some() || code.constant().is_some() {
            return code.clone();
        }
        let declared = self.once(format!("{cpp_type} {code}"), |printer| {
            let variable = printer.variables.add(&name.to_lower_camel_case(), true);
            printer.sets(variable, format!("{cpp_type} {} = {code};", placeholder(variable)));
            code.spelled(placeholder(variable)).into()
        });
        self.code(&declared)
    }

    /// `code` as a variable of its own type.
    pub fn hold(&mut self, name: &str, code: &Code) -> Code {
        let is_named = code.text.trim_start_matches('*').chars().all(char::is_alphanumeric);
        if is_named && matches!(code.ty, Ty::Ir(_)) {
            return code.clone();
        }
        if !matches!(code.ty, Ty::List(_)) {
            let cpp_type = self.cpp_type(&code.ty);
            return self.declare(&cpp_type, name, code);
        }
        if !code.text.starts_with("llvm::") {
            return code.clone();
        }
        let held = self.once(code.text.clone(), |printer| {
            let start = printer.owned(code);
            code.spelled(
                printer.variable(&name.to_lower_camel_case(), &code.ty, Some(&start)).1.text,
            )
            .into()
        });
        self.code(&held)
    }

    /// Gives the variables that hold `value` a name for good, unless they have one.
    pub fn name(&mut self, value: &Value, name: &str) {
        match value {
            Value::Code(code) | Value::Number(_, code) => {
                if let Some(variable) = as_variable(&code.text) {
                    self.variables.suggest(variable, name.to_lower_camel_case());
                }
            }
            Value::Maybe(is_there, inner) => {
                self.name(&is_there.clone().into(), &format!("has_{name}"));
                self.name(inner, name);
            }
            Value::Tensor(tensor) => {
                let Tensor { shape, dtype, value, .. } = &**tensor;
                self.name(shape, &format!("{name}_shape"));
                self.name(&dtype.clone().into(), &format!("{name}_element_type"));
                value.iter().for_each(|value| self.name(&value.clone().into(), name));
            }
            _ => {}
        }
    }

    /// `condition`, or a constant if what came before settles it.
    pub fn settled(&self, condition: &Code) -> Code {
        let holds = |code: &Code| self.scopes.iter().any(|scope| scope.facts.contains(&code.text));
        match condition {
            _ if holds(condition) => Code::bool(true),
            _ if holds(&condition.not()) => Code::bool(false),
            _ => condition.clone(),
        }
    }

    pub(super) fn holds(&self, condition: &Code) -> bool {
        self.settled(condition).as_bool() == Some(true)
    }

    /// Whether the rules so far make the two equal, directly or by way of a third.
    pub(super) fn are_equal(&self, a: &str, b: &str) -> bool {
        let equals = |text: &str| -> BTreeSet<String> {
            let (text, facts) = (uncast(text), self.scopes.iter().flat_map(|scope| &scope.facts));
            let others = facts.filter_map(|fact| fact.strip_prefix(text)?.strip_prefix(" == "));
            others.chain([text]).map(str::to_owned).collect()
        };
        !equals(a).is_disjoint(&equals(b))
    }

    /// The length of a list, if a rule has fixed it.
    pub(super) fn fixed(&self, length: &Code) -> Option<i128> {
        (0..=ir::MAX_RANK as i128).find(|&count| self.holds(&length.equals(&Code::int(count))))
    }

    /// A name for the variable that `value` is, until a `let` has a better one.
    pub(super) fn hint(&mut self, value: &Value, name: &str) {
        if let Some(variable) = as_variable(&value.key()) {
            self.variables.hint(variable, name.to_lower_camel_case());
        }
    }

    pub fn assume(&mut self, condition: &Code) {
        if condition.constant().is_none() {
            self.scope().facts.extend(condition.facts());
        }
    }

    pub(super) fn within<T>(&mut self, scope: &mut Scope, write: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(std::mem::take(scope));
        let value = write(self);
        *scope = self.scopes.pop().unwrap_or_default();
        value
    }

    pub fn when(&mut self, condition: &Code, write: impl FnOnce(&mut Self)) {
        match self.settled(condition).as_bool() {
            Some(true) => write(self),
            Some(false) => {}
            None => {
                let mut scope = Scope { facts: condition.facts(), ..Scope::default() };
                self.within(&mut scope, write);
                self.push(Statement::If(condition.tested(), scope.statements, Vec::new()));
            }
        }
    }

    /// Leaves the function unless `condition` holds.
    pub fn require(&mut self, condition: &Code, message: &[Said]) {
        self.when(&condition.not(), |printer| printer.refuse(message));
        self.assume(condition);
    }

    /// The same for a `call` that also sets the variable, which is as unknown as its arguments.
    pub(super) fn require_setting(&mut self, variable: usize, call: &Code, message: &[Said]) {
        self.push(Statement::Depends(variable, call.text.clone()));
        self.require(call, message);
    }

    /// The same for what any valid op meets.
    pub(super) fn check(&mut self, condition: &Code, message: &[Said]) {
        if self.checks {
            self.require(condition, message);
        }
    }

    pub(super) fn refuse(&mut self, message: &[Said]) {
        let statement = match self.failure.clone() {
            Failure::Run(statement) => {
                let text = |part: &Said<'_>| {
                    if let Said::Text(text) = part { text.to_string() } else { "...".into() }
                };
                statement
                    .replace("{}", &string_literal(&message.iter().map(text).collect::<String>()))
            }
            Failure::Diagnose(diagnostic) => {
                let mut stream = Stream::default();
                for part in message {
                    match part {
                        Said::Text(text) => stream.text(text),
                        Said::Value(value) => self.stream(value, &mut stream),
                    }
                }
                stream.flush();
                format!("return {diagnostic}{};", stream.done)
            }
        };
        self.push(Statement::Refuses(statement));
    }

    fn stream(&mut self, value: &Value, stream: &mut Stream) {
        use formula::Const;
        match value {
            Value::Items(items, _) | Value::Tuple(items) => {
                stream.text("[");
                for (index, item) in items.iter().enumerate() {
                    stream.text(if index > 0 { ", " } else { "" });
                    self.stream(item, stream);
                }
                stream.text("]");
            }
            Value::Maybe(is_there, inner) if self.holds(is_there) => self.stream(inner, stream),
            Value::Maybe(is_there, _) => {
                stream.code(&is_there.choose(&Code::string("given"), &Code::string("None")))
            }
            Value::Tensor(tensor) => stream.code(&self.type_of(tensor)),
            Value::Unset | Value::Never => {}
            Value::Code(code) | Value::Number(_, code) => match (code.constant(), &code.ty) {
                (Some(Const::Text(text)), _) => stream.text(text),
                (Some(constant), _) => stream.text(&constant.dynamic().to_string()),
                (_, Ty::Bool) => {
                    stream.code(&code.choose(&Code::string("true"), &Code::string("false")))
                }
                (_, Ty::Enum(_)) => stream.code(&Code::call("stringifyEnum", &[code], Ty::Text)),
                (_, Ty::List(item))
                    if matches!(**item, Ty::Int | Ty::Float | Ty::Text | Ty::DType)
                        || [Ty::TYPE, Ty::ATTRIBUTE].contains(item) =>
                {
                    stream.text("[");
                    stream.code(code);
                    stream.text("]");
                }
                (_, Ty::List(_)) => stream.text("[...]"),
                (_, Ty::Ir(IrTy::Op(_))) => {
                    stream.code(&Code::atom(format!("{}->getName()", code.receiver()), Ty::Text))
                }
                (_, Ty::Ir(IrTy::Region)) => stream.text("a region"),
                _ => stream.code(code),
            },
        }
    }
}

/// `<< "text" << value`, with neighbouring texts joined.
#[derive(Default)]
struct Stream {
    done: String,
    pending: String,
}

impl Stream {
    fn text(&mut self, text: &str) {
        self.pending.push_str(text);
    }

    fn flush(&mut self) {
        if !self.pending.is_empty() {
            self.done += &format!(" << {}", string_literal(&std::mem::take(&mut self.pending)));
        }
    }

    fn code(&mut self, code: &Code) {
        self.flush();
        self.done += &format!(" << {}", code.streamed());
    }
}
