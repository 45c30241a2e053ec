//! A choice between two values: `?:` where that will do, and otherwise `if` and a variable.

use super::code::Known;
use super::printer::Scope;
use super::statements::{Role, Statement, visit};
use super::{Code, Printer, Tensor, Term, Value};
use formula::Ty;

struct Join {
    condition: Code,
    scopes: [Scope; 2],
    /// Variables from this one on belong to one of the two sides.
    first_inner: usize,
    /// Whether the value is one tensor.
    is_single: bool,
}

/// One side's value, and the condition under which it may be evaluated.
type Side<'v> = (&'v Value, Code);

impl Printer<'_> {
    pub fn branch(
        &mut self,
        condition: &Code,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        match self.settled(condition).as_bool() {
            Some(true) => return then(self),
            Some(false) => return otherwise(self),
            None => {}
        }
        let scopes = [self.scope_if(condition), self.scope_if(&condition.not())];
        let mut join = Join {
            condition: condition.clone(),
            scopes,
            first_inner: self.variables.len(),
            is_single: false,
        };
        let a = self.within(&mut join.scopes[0], then);
        let b = self.within(&mut join.scopes[1], otherwise);
        if matches!(a, Value::Never) || matches!(b, Value::Never) {
            let [first, second] = join.scopes;
            let (condition, ended, rest, value) = match a {
                Value::Never => (condition.clone(), first, second, b),
                _ => (condition.not(), second, first, a),
            };
            self.push(Statement::choice(condition.term.clone(), ended.statements, Vec::new()));
            let scope = self.scope();
            scope.statements.extend(rest.statements);
            scope.facts.extend(rest.facts);
            scope.remembered.extend(rest.remembered);
            return value;
        }
        self.scope().given.insert(condition.into(), join.scopes[0].facts.clone());
        join.is_single = matches!(a, Value::Tensor(_));
        let value = self.join(&mut join, [(&a, Code::bool(true)), (&b, Code::bool(true))]);
        let [then, otherwise] = join.scopes.map(|scope| scope.statements);
        self.push(match then.is_empty() {
            true => Statement::choice(condition.not().term, otherwise, then),
            false => Statement::choice(condition.term.clone(), then, otherwise),
        });
        value
    }

    fn join(&mut self, join: &mut Join, sides: [Side; 2]) -> Value {
        let set = || sides.iter().map(|(value, _)| *value).filter(|it| !matches!(it, Value::Unset));
        let part = |printer: &mut Self, join: &mut Join, part: &dyn Fn(&Value) -> Option<Value>| {
            let [a, b] = [0, 1].map(|side| part(sides[side].0).unwrap_or(Value::Unset));
            printer.join(join, [(&a, sides[0].1.clone()), (&b, sides[1].1.clone())])
        };
        let item = |at: usize| {
            move |value: &Value| match value {
                Value::Tuple(items) | Value::Items(items, _) => items.get(at).cloned(),
                _ => None,
            }
        };
        match set().next() {
            None => Value::Unset,
            Some(Value::Tuple(items)) => {
                Value::Tuple((0..items.len()).map(|at| part(self, join, &item(at))).collect())
            }
            Some(Value::Items(items, ty))
                if set().all(
                    |it| matches!(it, Value::Items(others, _) if others.len() == items.len()),
                ) =>
            {
                Value::Items(
                    (0..items.len()).map(|at| part(self, join, &item(at))).collect(),
                    ty.clone(),
                )
            }
            Some(Value::Maybe(..)) => {
                let is_there = part(self, join, &|it| Some(it.presence().0.into()));
                let inner = sides
                    .clone()
                    .map(|(value, guard)| (value.presence().1, guard.and(&value.presence().0)));
                Value::Maybe(self.code(&is_there), self.join(join, inner).into())
            }
            Some(Value::Number(..)) => {
                let [is_float, number] = [0, 1].map(|at| {
                    let joined = part(self, join, &|value| match value {
                        Value::Number(is_float, number) => {
                            Some([is_float, number][at].clone().into())
                        }
                        _ => None,
                    });
                    self.code(&joined)
                });
                Value::Number(is_float, number)
            }
            Some(Value::Tensor(_)) => {
                let of = |value: &Value| {
                    if let Value::Tensor(it) = value { Some(it.clone()) } else { None }
                };
                let is_shared = |key: &dyn Fn(&Tensor) -> Term, join: &Join| {
                    let keys: Vec<_> = set().filter_map(of).map(|it| key(&it)).collect();
                    keys.iter().all(|key| *key == keys[0] && !join.is_inner(key))
                };
                let shared = [
                    is_shared(&|it| it.shape.key(), join),
                    is_shared(&|it| it.dtype.term.clone(), join),
                ];
                let shape = part(self, join, &|it| Some(of(it)?.shape.clone()));
                let dtype = part(self, join, &|it| Some(of(it)?.dtype.clone().into()));
                let mut tensor = Tensor::new(shape, self.code(&dtype));
                if self.builds {
                    let value = self.leaf(join, &sides);
                    let own = self.built(&value);
                    tensor.value = Some(value);
                    tensor.shape = if shared[0] { tensor.shape } else { own.shape };
                    tensor.dtype = if shared[1] { tensor.dtype } else { own.dtype };
                }
                tensor.into()
            }
            Some(_) => self.leaf(join, &sides).into(),
        }
    }

    fn leaf(&mut self, join: &mut Join, sides: &[Side; 2]) -> Code {
        let codes = [0, 1].map(|side| match sides[side].0 {
            Value::Unset => None,
            value => Some(self.within(&mut join.scopes[side], |printer| printer.code(value))),
        });
        let is_size =
            |side: usize| self.within(&mut join.scopes[side], |it| it.is_size(sides[side].0));
        let least = [0, 1].map(is_size).iter().all(|it| *it).then_some(0);
        let mut floats = codes.iter().zip(&mut join.scopes).filter_map(|(code, scope)| {
            let dtype = code.as_ref().filter(|it| it.ty == Ty::DType)?;
            Some(self.within(scope, |printer| printer.is_float(dtype).as_bool()))
        });
        let is_float = floats.next().flatten().filter(|&first| floats.all(|it| it == Some(first)));
        let is_outer = codes.iter().flatten().all(|code| !join.is_inner(&code.term));
        let ty = match &codes {
            [Some(a), Some(b)] => a.ty.join(&b.ty).unwrap_or(a.ty.clone()),
            [Some(only), None] | [None, Some(only)] => only.ty.clone(),
            [None, None] => Ty::Never,
        };
        let is_list = matches!(ty, Ty::List(_) | Ty::OneOrMany);
        match &codes {
            [Some(only), None] | [None, Some(only)] if is_outer => return only.clone(),
            [Some(a), Some(b)]
                if is_outer && (a.term == b.term || !is_list && ty != Ty::Tensor) =>
            {
                let mut chosen = join.condition.choose(a, b);
                // What is known on one side may rest on its condition.
                (chosen.known.least, chosen.known.is_float) = (least, is_float);
                chosen.known.below.take_if(|it| b.known.below.as_ref() != Some(it));
                self.bounded(&chosen);
                let is_guarded = sides.iter().any(|(_, guard)| guard.as_bool() != Some(true));
                return if is_guarded { chosen } else { self.sized(&chosen) };
            }
            _ => {}
        }
        let name = match ty {
            Ty::Bool => "holds",
            Ty::DType => "elementType",
            _ if is_list => "values",
            Ty::Tensor => "result",
            _ => "value",
        };
        let (variable, mut result) = self.variable(name, &ty, None);
        result.known.least = least;
        self.bounded(&result);
        let known: Vec<_> = codes.iter().flatten().map(|it| &it.known).collect();
        let shared = |part: &dyn Fn(&Known) -> Option<Term>| {
            let first = part(known.first()?).filter(|it| !join.is_inner(it));
            first.filter(|first| known.iter().all(|it| part(it).as_ref() == Some(first)))
        };
        if shared(&|it| Some(it.length.as_ref()?.term.clone())).is_some() && known.len() == 2 {
            result.known.length = known[0].length.clone();
        }
        if is_list {
            let dividend = shared(&|it| Some(it.volume.clone()?.0));
            let volume = dividend.zip(shared(&|it| Some(it.volume.clone()?.1)));
            result.known.volume = volume.filter(|_| known.len() == 2);
            result.known.below = shared(&|it| it.below.clone());
            result.known.is_unique = known.iter().all(|it| it.is_unique);
        }
        result.known.is_float = is_float;
        let tensor_class = self.cpp_type(&Ty::Tensor);
        for (side, code) in codes.iter().enumerate() {
            // The variable starts out so.
            let is_initial = |it: &Code| {
                it.as_bool() == Some(false)
                    || it.term.is_empty_list()
                    || it.term == "Value()".into()
            };
            let Some(code) = code.as_ref().filter(|it| !is_initial(it)) else { continue };
            // A chain of choices has one variable.
            let statements = &mut join.scopes[side].statements;
            let unset = code
                .term
                .as_variable()
                .filter(|_| join.is_single && self.builds)
                .map(|it| (Term::from(&tensor_class), it));
            if let Some((ty, inner)) = unset
                && let Some(at) = statements.iter().position(|it| it.unset() == Some((&ty, inner)))
            {
                statements.remove(at);
                visit(statements, &mut |it| {
                    it.term.substitute(inner, &result.term);
                    it.role =
                        if it.role == Role::Sets(inner) { Role::Sets(variable) } else { it.role };
                });
                continue;
            }
            let code = if is_list { self.owned(code) } else { code.clone() };
            self.within(&mut join.scopes[side], |printer| {
                printer.when(&sides[side].1, |printer| {
                    printer.sets(variable, result.term.set_to(&code))
                });
            });
        }
        if let [Some(then), Some(otherwise)] = &codes
            && otherwise.as_bool() == Some(false)
        {
            result.known.implies = &then.facts() | &join.condition.facts();
        }
        result
    }
}

impl Join {
    fn is_inner(&self, term: &Term) -> bool {
        term.variables().any(|variable| variable >= self.first_inner)
    }
}
