//! The state of one C++ function while it is being written.

use super::helpers::names_in;
use super::simplify::simplify;
use super::statements::{Role, Statement, Variable, visit, write};
use super::term::{SHAPE, TO_VECTOR};
use super::{Code, Helpers, Names, Target, Tensor, Term, Value, string_literal};
use crate::terms;
use anyhow::{Result, anyhow};
use formula::{IrTy, Operator, Ty};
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
    pub(super) accessors: Vec<(Term, String, Code)>,
    /// The primitives whose `implements` is being written out.
    pub(super) implementing: Vec<String>,
    /// The declared type of each result, as a tensor that may be optional.
    pub results: Vec<Value>,
    pub(super) locals: HashMap<usize, Value>,
    pub(super) variables: Vec<Variable>,
    pub(super) scopes: Vec<Scope>,
    /// The variables that are a `SmallVector`.
    owners: BTreeSet<usize>,
    /// Tensor types that only carry an inferred shape, and lack what the target's types have.
    pub(super) inferred_types: BTreeSet<Term>,
    pub(super) context: Code,
    /// The builder's name, and the location of new ops.
    pub site: (&'static str, Code),
    steps: usize,
}

#[derive(Default)]
pub(super) struct Scope {
    pub statements: Vec<Statement>,
    pub facts: BTreeSet<Term>,
    /// What has been worked out already, by how.
    pub remembered: BTreeMap<Term, Value>,
}

/// The statements of a function.
pub struct Body {
    pub text: String,
    pub uses: Names,
    /// What it returns, if it does nothing else.
    pub value: Option<Term>,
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
            variables: Vec::new(),
            scopes: vec![Scope::default()],
            owners: BTreeSet::new(),
            inferred_types: BTreeSet::new(),
            context: Code::atom(context, Ty::Opaque),
            site: ("", Code::atom("", Ty::Opaque)),
            steps: 0,
        }
    }

    pub fn finish(self) -> Result<Body> {
        let helpers = self.helpers;
        self.body().inspect(|body| helpers.used.borrow_mut().extend(body.uses.clone()))
    }

    pub(super) fn body(mut self) -> Result<Body> {
        anyhow::ensure!(self.steps <= MAX_STEPS, "the formula is too long to write out in C++");
        let (mut body, mut uses) = (std::mem::take(&mut self.scope().statements), Names::new());
        let omissions = simplify(&mut body, &self.variables).map_err(|reason| anyhow!(reason))?;
        visit(&mut body, &mut |statement| {
            for leaf in statement.term.leaves() {
                if let Term::Text(text) = leaf {
                    uses.extend(names_in(text));
                }
            }
        });
        let value = match &body[..] {
            [Statement { term: Term::Return(value), .. }] => Some((**value).clone()),
            _ => None,
        };
        Ok(Body { text: write(&body, &self.variables), uses, value, omissions })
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

    fn states(&mut self, role: Role, term: Term) {
        self.push(Statement { role, term, blocks: Default::default() });
    }

    /// Whole lines, which stay whatever else does.
    pub fn does(&mut self, lines: impl Into<Term>) {
        self.states(Role::Verbatim, lines.into());
    }

    /// The same for a call or an assignment.
    pub fn runs(&mut self, term: Term) {
        self.states(Role::Does, term);
    }

    pub fn returns(&mut self, value: impl Into<Term>) {
        self.runs(Term::Return(value.into().into()));
    }

    /// A call that changes the IR, and so stays. Gives a variable for what it returns.
    pub fn performs(&mut self, cpp_type: &str, name: &str, call: &Code) -> Code {
        let (variable, term) = self.fresh(&name.to_lower_camel_case());
        self.states(Role::Performs(variable), term.declared(cpp_type).set_to(call));
        Code::atom(term, call.ty.clone())
    }

    pub(super) fn sets(&mut self, variable: usize, term: Term) {
        self.states(Role::Sets(variable), term);
    }

    /// A variable that is not declared yet, and that a `let` may rename.
    pub(super) fn fresh(&mut self, name: &str) -> (usize, Term) {
        self.variables.push(Variable {
            name: name.into(),
            is_anonymous: true,
            ..Variable::default()
        });
        (self.variables.len() - 1, Term::Variable(self.variables.len() - 1))
    }

    /// Stands for what C++ cannot have. It is an error only if the function turns out to need it.
    pub fn obstacle(&mut self, reason: &str, ty: &Ty) -> Code {
        let (variable, term) = self.fresh("");
        self.variables[variable].obstacle = Some(reason.to_owned());
        Code::atom(term, ty.clone())
    }

    /// A new variable that later statements may change.
    pub(super) fn variable(&mut self, name: &str, ty: &Ty, start: Option<&Code>) -> (usize, Code) {
        let ((variable, own), cpp_type) = (self.fresh(name), self.cpp_type(ty));
        let (declared, class) = (own.declared(&cpp_type), Term::from(&cpp_type));
        let constructed = |arguments| Term::call(&own, arguments).declared(&cpp_type);
        let declaration = match (start.map(|it| &it.term), ty) {
            (Some(Term::Braces(of, items)), _) if **of == class => {
                declared.set_to(Term::braces("", items.clone()))
            }
            (Some(Term::Vector(of, arguments)), _) if **of == class => {
                constructed(arguments.clone())
            }
            (Some(start), _) => match start.argument_of(TO_VECTOR) {
                Some(shape) if shape.owner(SHAPE).is_some() => constructed(terms![shape]),
                _ => declared.set_to(start),
            },
            (None, Ty::Int | Ty::Float) => declared.set_to("0"),
            (None, Ty::Bool) => declared.set_to("false"),
            (None, Ty::Enum(_) | Ty::Ir(IrTy::Op(_) | IrTy::Region)) => {
                Term::braces(&own, Vec::new()).declared(&cpp_type)
            }
            (None, _) => declared,
        };
        self.owners.extend(matches!(ty, Ty::List(_)).then_some(variable));
        self.sets(variable, declaration);
        (variable, Code::atom(own, ty.clone()))
    }

    pub(super) fn owns(&self, list: &Code) -> bool {
        list.term.as_variable().is_some_and(|variable| self.owners.contains(&variable))
    }

    /// What `make` gives, unless the same `key` has been made where this code can see it.
    pub(super) fn once(&mut self, key: Term, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Some(known) = self.scopes.iter().find_map(|scope| scope.remembered.get(&key)) {
            return known.clone();
        }
        let value = make(self);
        self.scope().remembered.insert(key, value.clone());
        value
    }

    /// `code` as a variable of that C++ type, which never changes.
    pub fn declare(&mut self, cpp_type: &str, name: &str, code: &Code) -> Code {
        if code.term.as_variable().is_some() || code.constant().is_some() {
            return code.clone();
        }
        let declared = self.once(code.term.declared(cpp_type), |printer| {
            let (variable, own) = printer.fresh(&name.to_lower_camel_case());
            printer.sets(variable, own.declared(cpp_type).set_to(code));
            code.spelled(own).into()
        });
        self.code(&declared)
    }

    /// `code` as a variable of its own type.
    pub fn hold(&mut self, name: &str, code: &Code) -> Code {
        if code.term.is_name() && matches!(code.ty, Ty::Ir(_)) {
            return code.clone();
        }
        if !matches!(code.ty, Ty::List(_)) {
            let cpp_type = self.cpp_type(&code.ty);
            return self.declare(&cpp_type, name, code);
        }
        if !code.term.is_new_list() {
            return code.clone();
        }
        let held = self.once(code.into(), |printer| {
            let (_, own) = printer.variable(&name.to_lower_camel_case(), &code.ty, Some(code));
            code.spelled(own.term).into()
        });
        self.code(&held)
    }

    /// Gives the variables that hold `value` a name for good, unless they have one.
    pub fn name(&mut self, value: &Value, name: &str) {
        match value {
            Value::Code(code) | Value::Number(_, code) => {
                if let Some(variable) = code.term.as_variable() {
                    self.hint(value, name);
                    self.variables[variable].is_anonymous = false;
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
        let holds = |code: &Code| self.scopes.iter().any(|scope| scope.facts.contains(&code.term));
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
    pub(super) fn are_equal(&self, a: &Term, b: &Term) -> bool {
        let [a, b] = [a.uncast(), b.uncast()].map(|term| {
            let facts = self.scopes.iter().flat_map(|scope| &scope.facts);
            let others = facts.filter_map(|fact| match fact {
                Term::Binary(left, Operator::Eq, right) if **left == *term => Some(&**right),
                _ => None,
            });
            others.chain([term]).collect::<BTreeSet<_>>()
        });
        !a.is_disjoint(&b)
    }

    /// The length of a list, if a rule has fixed it.
    pub(super) fn fixed(&self, length: &Code) -> Option<i128> {
        (0..=ir::MAX_RANK as i128).find(|&count| self.holds(&length.equals(&Code::int(count))))
    }

    /// A name for the variable that `value` is, until a `let` has a better one.
    pub(super) fn hint(&mut self, value: &Value, name: &str) {
        let variable = value.key().as_variable().map(|it| &mut self.variables[it]);
        if let Some(variable) = variable.filter(|it| it.is_anonymous) {
            variable.name = name.to_lower_camel_case();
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
                self.push(Statement::choice(condition.into(), scope.statements, Vec::new()));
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
        self.states(Role::Depends(variable), call.into());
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
                let message = string_literal(&message.iter().map(text).collect::<String>());
                statement.trim_end_matches(';').replace("{}", &message).into()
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
                Term::Return(Term::Stream(Box::new(diagnostic.into()), stream.done).into())
            }
        };
        self.states(Role::Refuses, statement);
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
                (_, Ty::Ir(IrTy::Op(_))) => stream.code(&code.arrow("getName()", Ty::Text)),
                (_, Ty::Ir(IrTy::Region)) => stream.text("a region"),
                _ => stream.code(code),
            },
        }
    }
}

/// `<< "text" << value`, with neighbouring texts joined.
#[derive(Default)]
struct Stream {
    done: Vec<Term>,
    pending: String,
}

impl Stream {
    fn text(&mut self, text: &str) {
        self.pending.push_str(text);
    }

    fn flush(&mut self) {
        if !self.pending.is_empty() {
            self.done.push(string_literal(&std::mem::take(&mut self.pending)).into());
        }
    }

    fn code(&mut self, code: &Code) {
        self.flush();
        self.done.push(code.into());
    }
}
