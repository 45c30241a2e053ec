//! Lists and the loops over them. A short list that is written out is worked on item by item.

use super::bounds::claim;
use super::printer::Scope;
use super::shapes::times;
use super::statements::{Role, Statement};
use super::term::{SHAPE, TO_VECTOR};
use super::{Code, Printer, Term, Value};
use crate::{say, terms};
use formula::{Expr, Loop, Operator, Pattern, Ty};

const MAX_UNROLLED: i128 = 8;
const COPIED: usize = usize::MAX;
/// Stands for a list's copy until that has a variable.
pub(super) const COPY: Term = Term::Variable(COPIED);
const RANGE: &str = "llvm::seq<int64_t>";

fn item_type(list: &Value) -> Ty {
    match list {
        Value::Items(_, item) => item.clone(),
        Value::Code(Code { ty: Ty::List(item), .. }) => item.settled(),
        _ => Ty::Int,
    }
}

impl Printer<'_> {
    pub fn length(&mut self, list: &Value) -> Code {
        if let Value::Items(items, _) = list {
            return Code::int(items.len() as i128);
        }
        let list = self.code(list);
        let size = || list.method("size()", Ty::Int).widened();
        list.known.length.as_deref().cloned().unwrap_or_else(size)
    }

    /// The list as something that has `[]`, and outlives the statement.
    pub fn stored(&mut self, list: &Value, name: &str) -> Code {
        let code = self.code(list);
        self.hold(name, &code)
    }

    /// `index` is in range, and counts from the front.
    pub fn entry(&mut self, list: &Value, index: &Code) -> Value {
        if let (Value::Items(items, _), Some(at)) = (list, index.as_int()) {
            return items.get(at as usize).cloned().unwrap_or(Value::Never);
        }
        let least = (matches!(list, Value::Items(..)) && self.is_size(list)).then_some(0);
        let (ty, list) = (item_type(list), self.stored(list, "values"));
        let mut item = match list.term.owner(SHAPE) {
            Some(tensor) => Code::atom(tensor.method("getDimSize", terms![index]), ty),
            None => Code::atom(list.term.index(index), ty),
        };
        (item.known.below, item.known.least) =
            (list.known.below.clone(), list.known.least.or(least));
        self.bounded(&item);
        self.unpack(&item)
    }

    pub fn item(&mut self, list: &Value, at: usize) -> Code {
        let entry = self.entry(list, &Code::int(at as i128));
        self.code(&entry)
    }

    /// Checks `index` against `length`, and counts it from the front. With a `name` it is an axis.
    pub(super) fn position(&mut self, index: &Code, length: &Code, name: Option<&str>) -> Code {
        let [index, length] =
            &[index, length].map(|it| self.known_int(it).map_or(it.clone(), Code::int));
        if index.known.below.as_ref().is_some_and(|below| self.are_equal(below, &length.term)) {
            return index.clone();
        }
        let fits = match index.as_int() {
            Some(at) => length.at_least(if at < 0 { -at } else { at + 1 }),
            None => {
                let above = index.at_least(0).as_bool().map(Code::bool);
                let above = above.unwrap_or(index.compare(Operator::Ge, &length.negated()));
                above.and(&index.compare(Operator::Lt, length))
            }
        };
        match name.map(Code::string) {
            Some(name) => {
                self.check(&fits, &say![name, " = ", index, " is out of range for rank ", length])
            }
            None => self.check(&fits, &say!["a list of ", length, " has no entry ", index]),
        }
        let mut position =
            self.settled(&index.at_least(0).not()).choose(&index.plus(length), index);
        if index.constant().is_none() && position.term != index.term {
            let name = format!("normalized_{}", name.unwrap_or("index"));
            position = self.hold(&name, &position);
            self.name(&position.clone().into(), &name);
        }
        position.known.below = Some(length.term.clone());
        self.bounded(&position);
        position
    }

    pub(super) fn axes(&mut self, axes: &Value, rank: &Code, name: &str) -> Value {
        let is_within = |below: &Term| self.proves(&claim(below, Operator::Le, &rank.term));
        if matches!(axes, Value::Code(it) if it.known.below.as_ref().is_some_and(is_within)) {
            return axes.clone();
        }
        let key = Term::call("axes", terms![axes.key(), rank]);
        let checks = self.checks;
        self.checks &= !self.proves(&key);
        let counted = self.once(key.clone(), |printer| {
            let mut counted = printer.map(axes, "axis", &Ty::Int, &mut |printer, axis| {
                let axis = printer.code(&axis);
                printer.position(&axis, rank, Some(name)).into()
            });
            if let Value::Code(counted) = &mut counted {
                counted.known.below = Some(rank.term.clone());
            }
            let own = axes.key().as_variable().map(|it| &printer.variables[it]);
            let own = own.filter(|it| it.is_settled).map_or("axes", |it| &it.name);
            let own = format!("normalized_{}", if name == "axis" { own } else { name });
            printer.name(&counted, &own);
            let (is_unique, name) = (printer.is_unique(&counted), Code::string(name));
            printer.check(&is_unique, &say![name, " = ", axes, " names an axis twice"]);
            if let Value::Code(counted) = &mut counted {
                counted.known.is_unique = true;
            }
            counted
        });
        self.checks = checks;
        self.scope().facts.insert(key);
        counted
    }

    pub(super) fn is_unique(&mut self, list: &Value) -> Code {
        match list {
            Value::Items(items, _) if items.len() < 2 => Code::bool(true),
            Value::Items(items, _)
                if let Some(mut all) = items
                    .iter()
                    .map(|it| if let Value::Code(it) = it { it.as_int() } else { None })
                    .collect::<Option<Vec<_>>>() =>
            {
                all.sort();
                Code::bool(all.is_sorted_by(|a, b| a < b))
            }
            Value::Code(code) if code.known.is_unique => Code::bool(true),
            _ => Code::call("hasDuplicates", &[&self.code(list)], Ty::Bool).not(),
        }
    }

    pub(super) fn at(&mut self, list: &Value, index: &Code) -> Value {
        let length = self.length(list);
        if let Some(at) = index.as_int() {
            let least = if at < 0 { -at } else { at + 1 };
            let (fits, wanted) = (length.at_least(least), format!("a rank of at least {least}"));
            let usual = say!["a list of ", length, " has no entry ", index];
            self.check_length(list, &fits, &wanted, &usual);
        }
        let position = self.position(index, &length, None);
        self.entry(list, &position)
    }

    /// A copy of `list` after `change`, in which [`COPY`] stands for the copy.
    pub(super) fn changed(
        &mut self,
        list: &Value,
        mut change: Term,
        length: Option<Code>,
    ) -> Value {
        self.copied(list, change.clone(), length, |printer, copy| {
            change.substitute(COPIED, &Term::Variable(copy));
            printer.sets(copy, change);
        })
    }

    /// The same for a change of several statements, which `key` tells from others.
    pub(super) fn copied(
        &mut self,
        list: &Value,
        key: Term,
        length: Option<Code>,
        change: impl FnOnce(&mut Self, usize),
    ) -> Value {
        let start = self.code(list);
        let is_shape = start.known.least == Some(0);
        self.once(Term::Joined(terms![&start, key]), |printer| {
            let start = printer.owned(&start);
            let start = Some(&start).filter(|it| !it.term.is_empty_list());
            let name = if is_shape { "shape" } else { "values" };
            let (variable, mut copy) = printer.variable(name, &item_type(list).list(), start);
            change(printer, variable);
            copy.known.length = length.map(Box::new);
            copy.into()
        })
    }

    /// `position` is in range, and counts from the front.
    pub(super) fn with(&mut self, list: &Value, position: &Code, value: &Code) -> Value {
        if let (Value::Items(items, ty), Some(at)) = (self.itemised(list), self.known_int(position))
        {
            let value = self.sized(value);
            let item = |(index, item): (usize, &Value)| {
                if index as i128 == at { value.clone().into() } else { item.clone() }
            };
            return Value::Items(items.iter().enumerate().map(item).collect(), ty.clone());
        }
        let length = self.length(list);
        let changed = self.changed(list, COPY.index(position).set_to(value), Some(length));
        if item_type(list) != Ty::Int {
            return changed;
        }
        let old = self.entry(list, position).key();
        let volume = times(&self.volume(list), &(value.into(), old));
        let changed = self.made_from(changed, &[list, &value.clone().into()], Some(volume));
        let changed =
            if value.as_int() == Some(1) { self.shrunk_from(changed, list) } else { changed };
        self.outlined(changed, list.key().index(position), value)
    }

    pub fn chain(&mut self, first: &Value, second: &Value) -> Value {
        let (first, second) = (&self.itemised(first), &self.itemised(second));
        let mut chained = self.appended(first, second);
        if let Value::Code(code) = &mut chained
            && [first, second].iter().all(|it| it.key() != code.term && item_type(it) == Ty::Int)
        {
            code.known.length =
                self.itemises.then(|| self.length(first).plus(&self.length(second)).into());
            let volume = times(&self.volume(first), &self.volume(second));
            return self.made_from(chained, &[first, second], Some(volume));
        }
        chained
    }

    fn appended(&mut self, first: &Value, second: &Value) -> Value {
        match (first, second) {
            (Value::Items(none, _), other) | (other, Value::Items(none, _)) if none.is_empty() => {
                other.clone()
            }
            (Value::Items(a, ty), Value::Items(b, _)) => {
                Value::Items([&a[..], b].concat(), ty.clone())
            }
            (_, Value::Items(items, ty)) if items.len() == 1 => {
                let item = self.pack(&items[0], ty);
                self.changed(first, COPY.method("push_back", terms![&item]), None)
            }
            _ => {
                let second = self.code(second);
                self.changed(first, Term::call("llvm::append_range", terms![COPY, &second]), None)
            }
        }
    }

    pub(super) fn range(&mut self, start: &Code, end: &Code) -> Value {
        if let (Some(start), Some(end)) = (self.known_int(start), self.known_int(end))
            && end - start <= MAX_UNROLLED
        {
            return Value::ints((start..end).map(Code::int));
        }
        // `llvm::seq` must not run backwards.
        let last = if self.holds(&start.compare(Operator::Le, end)) {
            end.clone()
        } else {
            start.extreme("max", end)
        };
        let mut range =
            Code::call(TO_VECTOR, [Term::call(RANGE, terms![start, &last])], Ty::ints());
        range.known.length = Some(last.minus(start).into());
        range.known.below = self.holds(&start.at_least(0)).then(|| end.term.clone());
        range.known.is_unique = true;
        range.into()
    }

    pub(super) fn repeat(&mut self, value: &Value, count: &Code, ty: &Ty) -> Value {
        let item = if let Ty::List(item) = ty { item.settled() } else { Ty::Int };
        if let Some(count @ ..=MAX_UNROLLED) = count.as_int() {
            return Value::Items(vec![value.clone(); count.max(0) as usize], item);
        }
        let count = if self.holds(&count.at_least(0)) {
            count.clone()
        } else {
            count.extreme("max", &Code::int(0))
        };
        let packed = self.pack(value, &item);
        let mut list = self.vector(item, terms![&count, &packed]);
        list.known.length = Some(count.into());
        let volume = (packed.as_int() == Some(1)).then_some((Term::Int(1), Term::Int(1)));
        self.made_from(list.into(), &[value], volume)
    }

    pub(super) fn part(&mut self, list: &Value, start: &Code, end: Option<Code>) -> Value {
        let list = &self.itemised(list);
        let bounds = (self.known_int(start), end.as_ref().map(|it| self.known_int(it)));
        if let (Value::Items(items, ty), (Some(start), None | Some(Some(_)))) = (list, bounds) {
            return Value::Items(sim::meta::part(items, start, bounds.1.flatten()), ty.clone());
        }
        let (length, ty) = (self.length(list), item_type(list).list());
        let code = self.stored(list, "values");
        let is_shape = code.term.owner(SHAPE).is_some();
        let has = |count: i128| self.holds(&length.at_least(count));
        let view = match bounds {
            (Some(0), None) => return list.clone(),
            (Some(start @ ..0), None) => Some(("take_back", -start)),
            (Some(0), Some(Some(end @ 0..))) => Some(("take_front", end)),
            (Some(start), None) if has(start) => Some(("drop_front", start)),
            (Some(0), Some(Some(end))) if has(-end) => Some(("drop_back", -end)),
            _ => None,
        };
        let count = match view {
            Some(("take_back" | "take_front", amount)) => has(amount).then(|| Code::int(amount)),
            _ => view.map(|(_, amount)| length.minus(&Code::int(amount))),
        };
        if let Some((view, amount)) = view.filter(|_| is_shape) {
            let mut part = Code::atom(code.term.method(view, vec![Term::Int(amount)]), ty);
            (part.known.least, part.known.length) = (Some(0), count.map(Box::new));
            return part.into();
        }
        let function = format!("getSublist<{}>", self.cpp_type(&item_type(list)));
        let part =
            self.computed(&Code::call(&function, &[&code, start, &end.unwrap_or(length)], ty));
        self.made_from(part, &[list], None)
    }

    /// A variable for the `SmallVector` that a helper returns.
    pub fn computed(&mut self, list: &Code) -> Value {
        self.once(list.term.clone(), |printer| {
            printer.variable("values", &list.ty, Some(list)).1.into()
        })
    }

    /// From 0 up to `count`, to loop over.
    pub fn positions(count: &Code) -> Value {
        Code::call(RANGE, [&Code::int(0), count], Ty::ints()).into()
    }

    pub fn for_each(&mut self, list: &Value, name: &str, body: &mut dyn FnMut(&mut Self, Value)) {
        if let Value::Items(items, _) = list {
            return items.iter().for_each(|item| body(self, item.clone()));
        }
        let (ty, list) = (item_type(list), self.code(list));
        let (variable, own) = self.fresh(name);
        let mut item = Code::atom(own, ty.clone());
        (item.known.below, item.known.least) = (list.known.below.clone(), list.known.least);
        let range = list.term.argument_of(TO_VECTOR).filter(|it| it.argument_of(RANGE).is_some());
        let cpp_type =
            if ty.is_copy() { self.cpp_type(&ty) + " " } else { "const auto &".to_owned() };
        let term = Term::Joined(terms![cpp_type, &item, " : ", range.unwrap_or(&list.term)]);
        let mut scope = Scope::default();
        self.within(&mut scope, |printer| {
            printer.bounded(&item);
            let item = printer.unpack(&item);
            body(printer, item);
        });
        self.push(Statement {
            role: Role::For(variable),
            term,
            blocks: [scope.statements, Vec::new()],
        });
    }

    pub fn map(
        &mut self,
        list: &Value,
        name: &str,
        ty: &Ty,
        body: &mut dyn FnMut(&mut Self, Value) -> Value,
    ) -> Value {
        if let Value::Items(items, _) = list {
            return Value::Items(
                items.iter().map(|item| body(self, item.clone())).collect(),
                ty.clone(),
            );
        }
        let mut mapped = self
            .gather(list, name, ty, &mut |printer, item| (Code::bool(true), body(printer, item)));
        mapped.known.length = Some(self.length(list).into());
        mapped.into()
    }

    /// A new list. For each item, `body` gives whether to add something, and what.
    fn gather(
        &mut self,
        list: &Value,
        name: &str,
        ty: &Ty,
        body: &mut dyn FnMut(&mut Self, Value) -> (Code, Value),
    ) -> Code {
        let (variable, mut gathered) = self.variable("values", &ty.clone().list(), None);
        let mut are_sizes = *ty == Ty::Int;
        self.for_each(list, name, &mut |printer, item| {
            let (is_kept, value) = body(printer, item);
            printer.when(&is_kept, |printer| {
                are_sizes &= printer.is_size(&value);
                let packed = printer.pack(&value, ty);
                printer.sets(variable, gathered.term.method("push_back", terms![&packed]));
            });
        });
        gathered.known.least = are_sizes.then_some(0);
        gathered
    }

    pub(super) fn fold(
        &mut self,
        list: &Value,
        name: &str,
        (start, ty): (&Value, &Ty),
        body: &mut dyn FnMut(&mut Self, Value, Value) -> Value,
    ) -> Value {
        if let Value::Items(items, _) = list {
            return items.iter().fold(start.clone(), |total, item| body(self, total, item.clone()));
        }
        if self.fold_in_place(list, name, start, body) {
            return start.clone();
        }
        let (first, mut changes) = (self.pack(start, ty), false);
        let (variable, mut total) = self.variable("total", ty, Some(&first));
        if *ty == Ty::ints() && self.is_size(start) {
            // Tries whether one round keeps a shape a shape, and of its rank.
            let (mut shape, mut is_kept, mut reduces) = (total.clone(), true, false);
            (shape.known.least, shape.known.length) = (Some(0), Some(self.length(start).into()));
            self.within(&mut Scope::default(), |printer| {
                printer.for_each(list, name, &mut |printer, item| {
                    let outline = shape.term.index(item.key());
                    let next = body(printer, shape.clone().into(), item);
                    reduces = matches!(&next, Value::Code(it) if it.known.outline.as_ref() == Some(&outline) && it.known.fits.contains(&outline));
                    let is_as_long = printer.length(&next).equals(&printer.length(start));
                    is_kept &= printer.is_size(&next) && printer.holds(&is_as_long);
                });
            });
            let rank = self.length(start).term;
            if reduces
                && (self.checks || self.guarded.is_some())
                && self.code(list).known.below == Some(rank)
            {
                return self.reduced(start.clone(), list);
            }
            total = if is_kept { shape } else { total };
        }
        self.for_each(list, name, &mut |printer, item| {
            let so_far = printer.unpack(&total);
            let next = body(printer, so_far, item);
            let next = printer.pack(&next, ty);
            // An op that works in place gives back its operand.
            changes = next.term != total.term;
            if changes {
                printer.sets(variable, total.term.set_to(&next));
            }
        });
        if changes { self.unpack(&total) } else { start.clone() }
    }

    pub(super) fn looping(
        &mut self,
        kind: Loop,
        arguments: &[Value],
        parameters: &[Pattern],
        body: &Expr,
    ) -> Value {
        let apply = |printer: &mut Self, values: &[Value]| {
            parameters.iter().zip(values).for_each(|(pattern, value)| printer.bind(pattern, value));
            printer.value(body)
        };
        let test = |printer: &mut Self, item: &Value| {
            let holds = apply(printer, std::slice::from_ref(item));
            printer.code(&holds)
        };
        let (list, ty) = (&arguments[0], body.ty.settled());
        match kind {
            Loop::Filter => {
                let keep = &mut |printer: &mut Self, item| (test(printer, &item), item);
                let mut kept = self.gather(list, "item", &item_type(list), keep);
                let own = self.code(list).known;
                (kept.known.below, kept.known.is_unique) = (own.below, own.is_unique);
                kept.into()
            }
            Loop::All | Loop::Any => {
                let is_all = kind == Loop::All;
                let start = (&Code::bool(is_all).into(), &Ty::Bool);
                let all = self.fold(list, "item", start, &mut |printer, all, item| {
                    printer.code(&all).logic(is_all, &test(printer, &item)).into()
                });
                self.name(&all, if is_all { "all_hold" } else { "any_holds" });
                all
            }
            Loop::Fold => {
                self.fold(list, "item", (&arguments[1], &ty), &mut |printer, total, item| {
                    apply(printer, &[total, item])
                })
            }
            Loop::Map | Loop::MapSome => {
                self.map(list, "item", &ty, &mut |printer, item| apply(printer, &[item]))
            }
        }
    }
}
