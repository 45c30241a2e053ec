//! The state of one C++ function while it is being written.

use super::bounds::Premises;
use super::helpers::names_in;
use super::simplify::simplify;
use super::statements::{Role, Statement, Variable, visit, write};
use super::term::{SHAPE, TO_VECTOR};
use super::{Code, Failure, Helpers, Names, Target, Tensor, Term, Value};
use crate::terms;
use anyhow::{Result, anyhow};
use formula::{IrTy, Operator, Site, Ty};
use heck::ToLowerCamelCase;
use model::{Field, Model};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

/// Calls are inlined and short loops unrolled, which a formula can make grow without bound.
const MAX_STEPS: usize = 200_000;

pub struct Printer<'a> {
    pub model: &'a Model,
    pub(super) target: &'a dyn Target,
    pub(super) helpers: &'a Helpers,
    pub failure: Failure,
    /// Whether the op may be invalid, so that every index and divisor needs a check.
    pub checks: bool,
    /// In a verifier, the steps that need no check.
    pub(super) guarded: Option<BTreeSet<Site>>,
    /// Whether a trait has checked that all operands broadcast together.
    pub(super) operands_broadcast: bool,
    /// The operands' shapes, for messages.
    pub(super) shape_names: BTreeMap<Term, String>,
    /// The step that is being written.
    pub(super) step_site: Option<Site>,
    pub(super) reworded: BTreeMap<Site, BTreeSet<String>>,
    /// Whether a list whose length is known is worked on entry by entry.
    pub(super) itemises: bool,
    pub(super) premises: RefCell<Rc<Premises>>,
    /// Whether tensors are made by new ops, and not only known by their types.
    pub(super) builds: bool,
    /// Whether a tensor that is built stands for one of its elements.
    pub(super) on_elements: bool,
    pub fields: BTreeMap<Field, Value>,
    /// An expression for the rows and columns of the mesh, where a function can know them.
    pub mesh: Option<String>,
    /// For the key of a field's value, the attribute type if it has one, and its accessor.
    pub(super) accessors: Vec<(Term, String, Code)>,
    /// The primitives whose `implements` is being written out.
    pub(super) implementing: Vec<String>,
    /// The declared type of each result, as a tensor that may be optional.
    pub results: Vec<Value>,
    /// All of them as a `TypeRange`, for an op that has a list of results.
    pub(super) result_types: Option<Code>,
    pub(super) locals: HashMap<usize, Value>,
    pub(super) variables: Vec<Variable>,
    pub(super) scopes: Vec<Scope>,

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
    /// What earlier blocks have shown to hold if their condition does.
    pub given: BTreeMap<Term, BTreeSet<Term>>,
    /// One of each two holds.
    pub alternatives: Vec<[Code; 2]>,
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
    /// How the errors start that speak of an operand's rank, where `opc` speaks of a list.
    pub reworded: BTreeMap<Site, BTreeSet<String>>,
}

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
            guarded: None,
            operands_broadcast: false,
            shape_names: BTreeMap::new(),
            step_site: None,
            reworded: BTreeMap::new(),
            itemises: false,
            premises: RefCell::default(),
            builds: false,
            on_elements: false,
            fields: BTreeMap::new(),
            mesh: None,
            accessors: Vec::new(),
            implementing: Vec::new(),
            results: Vec::new(),
            result_types: None,
            locals: HashMap::new(),
            variables: Vec::new(),
            scopes: vec![Scope::default()],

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

    /// The text of a function that would be wrong if it left a check out.
    pub fn finish_whole(self) -> Result<String> {
        let body = self.finish()?;
        body.omissions.first().map_or(Ok(body.text), |reason| Err(anyhow!("{reason}")))
    }

    pub(super) fn body(mut self) -> Result<Body> {
        anyhow::ensure!(self.steps <= MAX_STEPS, "the formula is too long to write out in C++");
        let (mut body, mut uses) = (std::mem::take(&mut self.scope().statements), Names::new());
        let omissions = simplify(&mut body, &self.variables).map_err(|reason| anyhow!(reason))?;
        visit(&mut body, &mut |it| uses.extend(it.term.texts().flat_map(names_in)));
        let value = match &body[..] {
            [Statement { term: Term::Return(value), .. }] => Some((**value).clone()),
            _ => None,
        };
        let text = write(&body, &self.variables);
        Ok(Body { text, uses, value, omissions, reworded: self.reworded })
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

    pub(super) fn states(&mut self, role: Role, term: Term) {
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
        self.variables.push(Variable { name: name.into(), ..Variable::default() });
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
        self.variables[variable].is_vector = matches!(ty, Ty::List(_));
        self.sets(variable, declaration);
        (variable, Code::atom(own, ty.clone()))
    }

    /// What `make` gives, unless the same `key` has been made where this code can see it.
    pub fn once(&mut self, key: Term, make: impl FnOnce(&mut Self) -> Value) -> Value {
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
            printer.variables[variable].value = (code.ty == Ty::Int).then(|| code.into());
            code.spelled(own).into()
        });
        let declared = self.code(&declared);
        self.bounded(&declared);
        declared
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
                    self.variables[variable].is_settled = true;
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
        let holds = |code: &Code| {
            self.scopes.iter().any(|scope| scope.facts.contains(&code.term))
                || self.proves(code.meaning())
        };
        match condition {
            _ if condition.constant().is_some() => condition.clone(),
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
        let count =
            || self.value_of(&length.term).filter(|it| (0..=ir::MAX_RANK as i128).contains(it));
        length.as_int().or_else(count)
    }

    /// A name for the variable that `value` is, until a `let` has a better one.
    pub(super) fn hint(&mut self, value: &Value, name: &str) {
        let variable = value.key().as_variable().map(|it| &mut self.variables[it]);
        if let Some(variable) = variable.filter(|it| !it.is_settled) {
            variable.name = name.to_lower_camel_case();
        }
    }

    pub fn assume(&mut self, condition: &Code) {
        if condition.constant().is_none() {
            self.scope().facts.extend(condition.facts());
            self.scope().alternatives.extend(condition.known.alternatives.clone());
        }
    }

    /// For the code that runs if `condition` holds.
    pub(super) fn scope_if(&mut self, condition: &Code) -> Scope {
        let shown = self.scopes.iter().filter_map(|scope| scope.given.get(&condition.term));
        let mut scope = Scope { facts: shown.flatten().cloned().collect(), ..Scope::default() };
        self.within(&mut scope, |printer| {
            printer.assume(condition);
            let pairs = printer.scopes.iter().flat_map(|it| &it.alternatives);
            let facts = condition.facts();
            let left = pairs
                .filter(|[first, _]| facts.contains(&first.not().term))
                .map(|[_, second]| second.clone());
            Vec::from_iter(left).iter().for_each(|it| printer.assume(it));
        });
        scope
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
                let mut scope = self.scope_if(condition);
                self.within(&mut scope, write);
                self.scope().given.insert(condition.into(), scope.facts);
                self.push(Statement::choice(condition.into(), scope.statements, Vec::new()));
            }
        }
    }
}
