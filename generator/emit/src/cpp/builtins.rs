//! The compile-time functions.

use super::lists::COPY;
use super::shapes::{times, volume_without};
use super::term::SHAPE;
use super::{Code, Printer, Term, Value};
use crate::{say, terms};
use formula::{Builtin, Operator, Ty};
use std::collections::BTreeSet;

const NO_QUANTIZATION: &str = "quantization parameters are not read in C++";

impl Printer<'_> {
    /// C++ can at most tell whether a tensor of this element type has any.
    pub(super) fn quantization(&mut self, dtype: &Code) -> Value {
        if !self.target.links_quant_dialect() {
            return self.unsupported(NO_QUANTIZATION, &Ty::Quantization.optional());
        }
        let is_there = Code::call("mlir::isa<quant::QuantizedType>", [dtype], Ty::Bool);
        Value::Maybe(is_there, self.unsupported(NO_QUANTIZATION, &Ty::Quantization).into())
    }

    pub(super) fn builtin(
        &mut self,
        builtin: &'static Builtin,
        arguments: &[Value],
        ty: &Ty,
    ) -> Value {
        let name = builtin.name;
        match (builtin.parameters.first().map(|it| &it.ty), arguments) {
            _ if builtin.returns == Ty::Tensor => self.tensor_function(builtin, arguments),
            (Some(Ty::Tensor), [x]) => self.of_tensor(name, x, ty),
            (Some(Ty::DType), _) => self.of_dtypes(name, arguments),
            (Some(Ty::Optional(_)), _) => self.of_optional(name, arguments),
            (Some(Ty::Elements), [elements, ..]) => {
                let elements = self.code(elements);
                self.of_elements(name, &elements, ty)
            }
            (Some(Ty::Quantization), _) => self.unsupported(NO_QUANTIZATION, ty),
            (Some(Ty::Generic), [value, count]) => {
                let count = self.code(count);
                self.repeat(value, &count, ty)
            }
            (Some(Ty::List(_) | Ty::OneOrMany), _) => self.of_list(name, arguments, ty),
            (Some(_), _) => {
                let arguments: Vec<_> = arguments.iter().map(|it| self.code(it)).collect();
                self.of_scalars(name, &arguments, ty)
            }
            (None, _) => self.mesh(),
        }
    }

    pub(super) fn mesh(&mut self) -> Value {
        if let Some(mesh) = self.mesh.clone() {
            let mesh = self.computed(&Code::atom(mesh, Ty::ints()));
            self.name(&mesh, "mesh_shape");
            return Value::ints(
                [0, 1].map(|axis| Code::atom(mesh.key().index(Term::Int(axis)), Ty::Int)),
            );
        }
        Value::ints(
            [0, 1].map(|_| self.obstacle("the shape of the mesh is not known here", &Ty::Int)),
        )
    }

    fn no_such(&mut self, name: &str, ty: &Ty) -> Value {
        self.unsupported(&format!("`{name}` has no form in C++"), ty)
    }

    fn of_tensor(&mut self, name: &str, x: &Value, ty: &Ty) -> Value {
        let x = self.tensor(x);
        match (name, &x.value) {
            ("shape", _) => x.shape,
            ("rank", _) => self.length(&x.shape).into(),
            ("dtype", _) => x.dtype.into(),
            ("is_complex", _) => Code::call("mlir::isa<ComplexType>", &[&x.dtype], Ty::Bool).into(),
            ("splat", Some(value)) => self.splat(value),
            ("quantization", _) => self.quantization(&x.dtype),
            _ => self.no_such(name, ty),
        }
    }

    /// The number that a `Value` repeats, if it is such a constant.
    pub fn splat(&mut self, value: &Code) -> Value {
        let constant = Code::call("getConstantElements", &[value], Ty::Elements);
        let constant = self.hold("constant", &constant);
        match self.of_elements("splat", &constant, &Ty::Number.optional()) {
            Value::Maybe(is_splat, it) => Value::Maybe(Code::is_set(&constant).and(&is_splat), it),
            other => other,
        }
    }

    fn of_elements(&mut self, name: &str, elements: &Code, ty: &Ty) -> Value {
        let tensor = super::Tensor::of_type(&elements.method("getShapedType()", Ty::Opaque), None);
        match name {
            "shape" => tensor.shape,
            "dtype" => tensor.dtype.into(),
            "splat" => {
                let number = Code::call("getSplatNumber", &[elements], Ty::Float);
                let number = Value::Number(self.is_float(&tensor.dtype), number);
                Value::Maybe(elements.method("isSplat()", Ty::Bool), number.into())
            }
            "entries" => self.computed(&Code::call("getIntegers", &[elements], Ty::ints())),
            _ => self.no_such(&format!("{name}(elements, ..)"), ty),
        }
    }

    fn of_optional(&mut self, name: &str, arguments: &[Value]) -> Value {
        let (is_there, held) = arguments[0].presence();
        match (name, arguments) {
            ("is_some", _) => is_there.into(),
            ("is_none", _) => is_there.not().into(),
            (_, [_, otherwise]) => self.branch(&is_there, |_| held.clone(), |_| otherwise.clone()),
            _ => {
                self.check(&is_there, &say!["needs a value that is absent"]);
                held.clone()
            }
        }
    }

    fn of_scalars(&mut self, name: &str, arguments: &[Code], ty: &Ty) -> Value {
        let call = |function: &str| Code::call(function, arguments, ty.clone());
        if let ("@div" | "@rem" | "floor_div" | "ceil_div", [a, b]) = (name, arguments) {
            self.check(
                &b.compare(Operator::Ne, &Code::int(0)),
                &say!["cannot divide ", a, " by 0"],
            );
        }
        Value::Code(match (name, arguments) {
            ("min" | "max", [a, b]) => a.extreme(name, b),
            ("@div", [a, b]) => a.apply(Operator::Div, b),
            ("@rem", [a, b]) => a.apply(Operator::Rem, b),
            ("@shl", [a, b]) => a.apply(Operator::Shl, b),
            ("@shr", [a, b]) => a.apply(Operator::Shr, b),
            ("floor_div", _) => call("llvm::divideFloorSigned<int64_t, int64_t>"),
            ("ceil_div", _) => call("llvm::divideCeilSigned<int64_t, int64_t>"),
            ("pow", _) if *ty == Ty::Int => {
                Code::call("std::llround", &[&call("std::pow")], Ty::Int)
            }
            ("abs" | "pow" | "sqrt" | "exp" | "log" | "floor" | "ceil", _) => {
                call(&format!("std::{name}"))
            }
            ("float", [x]) => x.to_float(),
            ("int", [x]) if x.ty == Ty::Int => x.clone(),
            ("int", _) => call("saturateToInteger"),
            ("axis", [value, rank, name]) => self.position(value, rank, Some(text_of(name))),
            ("@range", [start, end]) => return self.range(start, end),
            ("split", _) => return self.computed(&call("splitAndTrim")),
            _ => return self.no_such(name, ty),
        })
    }

    fn of_list(&mut self, name: &str, arguments: &[Value], ty: &Ty) -> Value {
        let list = &self.itemised(&arguments[0]);
        let codes: Vec<_> = arguments.iter().map(|it| self.code(it)).collect();
        let call = |function: &str| Code::call(function, &codes, ty.clone());
        let length = self.length(list);
        let place = |at: &Code| COPY.member("begin()").binary(Operator::Add, &at.term);
        match (name, &codes[1..]) {
            ("len", _) => length.into(),
            ("axis", [rank, name]) => self.axes(list, rank, text_of(name)),
            ("entries", _) => list.clone(),
            ("@spread", [_, name]) => self.spread(list, &arguments[1], name),
            ("@at", [index]) if index.constant().is_some() => self.at(list, index),
            ("@at", [index]) => self.at(&arguments[0], index),
            ("@part", [start, _]) => {
                let (has_end, end) = arguments[2].presence();
                let end = (has_end.as_bool() != Some(false))
                    .then(|| has_end.choose(&self.code(end), &length));
                self.part(list, start, end)
            }
            ("@chain", _) => self.chain(list, &arguments[1]),
            ("reversed", _) if let Value::Items(items, ty) = list => {
                Value::Items(sim::meta::reversed(items), ty.clone())
            }
            ("reversed", _) => {
                let ends = terms![COPY.member("begin()"), COPY.member("end()")];
                let (reversed, volume) = (
                    self.changed(list, Term::call("std::reverse", ends), Some(length)),
                    self.volume(list),
                );
                self.made_from(reversed, &[list], Some(volume))
            }
            ("sorted", _) if matches!(list, Value::Items(items, _) if items.len() < 2) => {
                list.clone()
            }
            ("sorted", _) => {
                let mut sorted =
                    self.changed(list, Term::call("llvm::sort", vec![COPY]), Some(length));
                let is_unique = self.is_unique(list);
                if let Value::Code(sorted) = &mut sorted
                    && self.holds(&is_unique)
                {
                    (sorted.known.below, sorted.known.is_unique) =
                        (codes[0].known.below.clone(), true);
                }
                sorted
            }
            ("flatten", _) => {
                let item = if let Ty::List(item) = ty { item.settled() } else { Ty::Int };
                let start = (&Value::Items(Vec::new(), item.clone()), &item.list());
                self.fold(list, "part", start, &mut |printer, all, part| printer.chain(&all, &part))
            }
            ("product", _) => self.product(list).into(),
            ("sum", _) => self.fold(
                list,
                "value",
                (&Code::int(0).into(), &Ty::Int),
                &mut |printer, sum, item| printer.code(&sum).plus(&printer.code(&item)).into(),
            ),
            ("without", [index]) if index.ty == Ty::Int => {
                let at = self.position(index, &length, None);
                if let (Value::Items(items, ty), Some(at)) = (list, at.as_int()) {
                    let kept = (0..).zip(items).filter(|(index, _)| *index != at);
                    return Value::Items(kept.map(|(_, it)| it.clone()).collect(), ty.clone());
                }
                let shorter = length.minus(&Code::int(1));
                let changed =
                    self.changed(list, COPY.method("erase", vec![place(&at)]), Some(shorter));
                let dropped = (Term::Int(1), self.entry(list, &at).key());
                let volume = times(&self.volume(list), &dropped);
                self.made_from(changed, &[list], Some(volume))
            }
            ("without", [all]) if all.known.below.as_ref() == Some(&length.term) => {
                self.without(list, &arguments[1])
            }
            ("without", _) => {
                let dropped = self.map(&arguments[1], "index", &Ty::Int, &mut |printer, index| {
                    let index = printer.code(&index);
                    printer.position(&index, &length, None).into()
                });
                self.without(list, &dropped)
            }
            ("with", [index, value]) => {
                let at = self.position(index, &length, None);
                self.with(list, &at, value)
            }
            ("insert", [index, value]) => {
                let longer = length.plus(&Code::int(1));
                let at = self.position(index, &longer, None);
                if let (Value::Items(items, ty), Some(at)) = (list, at.as_int())
                    && let Some((before, after)) = items.split_at_checked(at as usize)
                {
                    return Value::Items([before, &arguments[2..], after].concat(), ty.clone());
                }
                let changed = self.changed(
                    list,
                    COPY.method("insert", terms![place(&at), value]),
                    Some(longer),
                );
                let volume = times(&self.volume(list), &(value.into(), Term::Int(1)));
                let changed = self.made_from(changed, &[list, &arguments[2]], Some(volume));
                self.outlined(changed, Term::call("insert", terms![list.key(), &at]), value)
            }
            ("contains", [value]) => self.contains(list, value).into(),
            ("position", [value]) if let Some(at) = constant_position(list, value) => {
                Code::int(at).into()
            }
            ("position", [value]) => {
                let is_there = self.contains(list, value);
                self.check(&is_there, &say![list, " does not contain ", value]);
                let list = self.stored(list, "values");
                let found = Term::call("llvm::find", terms![&list, value]);
                let mut at =
                    Code::call("std::distance", [list.term.member("begin()"), found], Ty::Int);
                at.known.below = Some(length.term);
                self.hold("position", &at).into()
            }
            ("starts_with" | "ends_with", _) if is_its_own_end(name, list, &arguments[1]) => {
                Code::bool(true).into()
            }
            ("starts_with", _) => call("startsWith").into(),
            ("ends_with", _) => call("endsWith").into(),
            ("is_unique", _) => self.is_unique(list).into(),
            ("broadcast", _) => self.broadcast(list, &arguments[1]),
            ("can_broadcast", _) => call("OpTrait::util::staticallyKnownBroadcastable").into(),
            _ => self.no_such(name, ty),
        }
    }

    pub(super) fn without(&mut self, list: &Value, positions: &Value) -> Value {
        let length = self.length(list);
        let known = |items: &[Value]| {
            let int = |it: &Value| if let Value::Code(it) = it { it.as_int() } else { None };
            items.iter().map(int).collect::<Option<Vec<_>>>()
        };
        match positions {
            Value::Items(none, _) if none.is_empty() => list.clone(),
            Value::Items(items, _)
                if let (Some(dropped), Some(count)) = (known(items), self.fixed(&length)) =>
            {
                let kept = (0..count).filter(|at| !dropped.contains(at));
                Value::Items(kept.map(|at| self.entry(list, &Code::int(at))).collect(), Ty::Int)
            }
            _ => {
                let lists = [self.code(list), self.code(positions)];
                let kept = self.computed(&Code::call("dropEntries", &lists, Ty::ints()));
                self.made_from(kept, &[list], Some(volume_without(list, positions)))
            }
        }
    }

    pub(super) fn product(&mut self, list: &Value) -> Code {
        match list {
            Value::Items(items, _) => {
                items.iter().fold(Code::int(1), |all, it| all.apply(Operator::Mul, &self.code(it)))
            }
            _ => {
                let list = self.code(list);
                let mut product = match list.term.owner(SHAPE) {
                    Some(tensor) => Code::atom(tensor.member("getNumElements()"), Ty::Int),
                    None => Code::call("getProduct", &[&list], Ty::Int),
                };
                product.known.least = list.known.least.filter(|it| *it == 0);
                self.bounded(&product);
                product
            }
        }
    }

    fn contains(&mut self, list: &Value, value: &Code) -> Code {
        match list {
            Value::Items(items, _) => items
                .iter()
                .fold(Code::bool(false), |any, it| any.or(&value.equals(&self.code(it)))),
            _ => Code::call("llvm::is_contained", &[&self.code(list), value], Ty::Bool),
        }
    }

    /// A one-or-many attribute is held as a list, of one entry if it is a bare integer.
    fn spread(&mut self, given: &Value, lengths: &Value, name: &Code) -> Value {
        let Value::Items(lengths, _) = lengths else { return Value::Never };
        let lengths: Vec<_> = lengths.iter().filter_map(|it| self.code(it).as_int()).collect();
        let found = self.length(given);
        let allowed = BTreeSet::from_iter([1].iter().chain(&lengths).copied());
        let fits = self.contains(&Value::ints(allowed.into_iter().map(Code::int)), &found);
        let allowed = Code::string(&ir::join(&lengths, " or "));
        self.check(
            &fits,
            &say![name, " must be one integer or ", allowed, " of them, not ", found],
        );
        let (count, mut list) = (lengths.last().copied().unwrap_or(1), given.clone());
        if count > 1 && !matches!(given, Value::Items(..)) {
            let arguments = [self.code(given), Code::int(count)];
            list = self.computed(&Code::call("repeatEntries", &arguments, Ty::ints()));
            self.name(&list, &format!("full_{}", text_of(name)));
        }
        let length = found.as_int().unwrap_or(count).max(1);
        Value::Items(
            (0..count).map(|at| self.entry(&list, &Code::int(at % length))).collect(),
            Ty::Int,
        )
    }
}

pub(super) fn text_of(code: &Code) -> &str {
    code.as_text().unwrap_or("axis")
}

fn constant_position(list: &Value, value: &Code) -> Option<i128> {
    let int = |it: &Value| if let Value::Code(it) = it { it.as_int() } else { None };
    let (Value::Items(items, _), value) = (list, value.as_int()?) else { return None };
    let items = items.iter().map(int).collect::<Option<Vec<_>>>()?;
    items.iter().position(|it| *it == value).map(|at| at as i128)
}

/// Whether `part` was cut from that end of `list` which `test` looks at.
fn is_its_own_end(test: &str, list: &Value, part: &Value) -> bool {
    let cut = if test == "ends_with" { "take_back" } else { "take_front" };
    part.key().argument_of(list.key().member(cut)).is_some()
}
