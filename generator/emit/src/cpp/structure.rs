//! The shape rules of the primitives that are not elementwise. They say what `sim::Graph` says.

use super::builtins::text_of;
use super::shapes::volume_without;
use super::{Code, Printer, Tensor, Term, Value};
use crate::say;
use formula::{Builtin, Operator, Ty};
use ir::DType;
use sim::{Combine, Structural};

/// A primitive, and how it combines values if it does.
pub type Rule = (Structural, Option<Combine>);

fn parts<const N: usize>(arguments: &mut [Value]) -> &mut [Value; N] {
    arguments.first_chunk_mut().expect("the checker has counted the arguments")
}

impl Printer<'_> {
    /// A builtin as formulas call it.
    pub(super) fn structural_function(&mut self, builtin: &Builtin, arguments: &[Value]) -> Value {
        match (builtin.name, arguments) {
            // tt-mlir has no place for a check of values.
            ("require", [x, ..]) => x.clone(),
            ("cast", [x, dtype]) => {
                let (x, dtype) = (self.tensor(x), self.code(dtype));
                self.cast(&x, &dtype).into()
            }
            ("full", [shape, number]) => {
                self.check_sizes(shape, 0);
                Tensor { shape: shape.clone(), is_scalar: false, ..self.tensor(number) }.into()
            }
            ("tensor", [numbers, dtype]) => {
                let tensor = Tensor::new(Value::ints([self.length(numbers)]), self.code(dtype));
                if !self.builds {
                    return tensor.into();
                }
                let entries = self.map(numbers, "number", &Ty::Float, &mut |printer, number| {
                    printer.code(&number).to_float().into()
                });
                let (entries, dtype) = (self.code(&entries), self.physical(&tensor.dtype));
                let elements = Code::call("getListElements", &[&entries, &dtype], Ty::Elements);
                let elements = self.hold("elements", &elements);
                self.primitive("constant", &[elements.into()], tensor).into()
            }
            (_, [rest @ .., combine])
                if let Some(kind) = builtin.structural()
                    && builtin.parameters[rest.len()].ty == Ty::Combine =>
            {
                let combine = self.code(combine);
                let cases = Combine::ALL
                    .iter()
                    .filter(|&&it| kind == Structural::Put || it != Combine::Replace);
                let cases: Vec<_> = cases.copied().collect();
                self.combining(
                    kind,
                    rest,
                    &combine,
                    if self.builds || combine.constant().is_some() { &cases } else { &cases[..1] },
                )
            }
            _ if let Some(kind) = builtin.structural() => self.structural(kind, arguments).into(),
            (name, _) => self.unsupported(&format!("`{name}` has no form in C++"), &Ty::Tensor),
        }
    }

    fn combining(
        &mut self,
        kind: Structural,
        arguments: &[Value],
        combine: &Code,
        cases: &[Combine],
    ) -> Value {
        let [case, rest @ ..] = cases else { return Value::Never };
        let is_it = match combine.constant() {
            Some(_) => Code::bool(text_of(combine).eq_ignore_ascii_case(case.name())),
            None => combine.equals(&Code::string(&format!("{case:?}"))),
        };
        let is_it = is_it.or(&Code::bool(rest.is_empty()));
        let then =
            |printer: &mut Self| printer.combined_structural((kind, Some(*case)), arguments).into();
        self.branch(&is_it, then, |printer| printer.combining(kind, arguments, combine, rest))
    }

    fn check_sizes(&mut self, shape: &Value, least: i128) {
        if !self.checks || self.is_size(shape) {
            return;
        }
        self.for_each(shape, "size", &mut |printer, size| {
            let size = printer.code(&size);
            printer.check(&size.at_least(least), &say!["a size must be at least 0, not ", size]);
        });
    }

    fn at_least_one(&mut self, value: &Code, what: &str) {
        let what = Code::string(what);
        self.check(&value.at_least(1), &say![what, " must be at least 1, not ", value]);
    }

    /// The axis counted from the front, and its size.
    fn axis_of(&mut self, x: &Tensor, axis: &Value) -> (Code, Code) {
        let (rank, axis) = (self.length(&x.shape), self.code(axis));
        let axis = self.position(&axis, &rank, Some("axis"));
        let size = self.entry(&x.shape, &axis);
        (axis, self.code(&size))
    }

    fn axes_of(&mut self, x: &Tensor, axes: &Value) -> Value {
        let rank = self.length(&x.shape);
        let is_one = matches!(axes, Value::Code(code) if code.ty == Ty::Int);
        self.axes(
            &if is_one { Value::Items(vec![axes.clone()], Ty::Int) } else { axes.clone() },
            &rank,
            "axis",
        )
    }

    fn sizes_at(&mut self, x: &Tensor, axes: &Value) -> Value {
        self.map(axes, "axis", &Ty::Int, &mut |printer, axis| {
            let axis = printer.code(&axis);
            printer.entry(&x.shape, &axis)
        })
    }

    /// Checks the arguments of a primitive, brings them to the form that `implements` takes, and
    /// hands them on with the result's type.
    pub(super) fn apply_rule(&mut self, rule: Rule, arguments: &[Value]) -> Tensor {
        use Structural::*;
        let mut arguments = arguments.to_vec();
        let [first, rest @ ..] = &mut arguments[..] else {
            unreachable!("every primitive takes an argument")
        };
        let result = match rule.0 {
            Full => Tensor::new(first.clone(), self.code(&rest[1])),
            Constant => {
                Tensor::of_type(&self.code(first).method("getShapedType()", Ty::Opaque), None)
            }
            Random => {
                self.check_sizes(first, 0);
                Tensor::new(first.clone(), self.dtype(DType::F32))
            }
            Iota => {
                self.check_sizes(first, 0);
                let result = Tensor::new(first.clone(), self.dtype(DType::I32));
                rest[0] = self.axis_of(&result, &rest[0]).0.into();
                result
            }
            MeshPosition => Tensor::new(Value::ints([]), self.dtype(DType::I32)),
            Concat => self.concat(first, &mut rest[0]),
            Contract => {
                let (b, axes) = rest.split_at_mut(1);
                self.contract(first, &mut b[0], axes)
            }
            Select => {
                let [condition, a, b] = [&*first, &rest[0], &rest[1]].map(|it| self.tensor(it));
                return self.select(&condition, &a, &b);
            }
            Cast => Tensor::new(self.made_tensor(first).shape, self.code(&rest[0])),
            Bitcast => {
                let (Tensor { shape, dtype: from, .. }, to) =
                    (self.made_tensor(first), self.code(&rest[0]));
                let fits = self.bits(&from).equals(&self.bits(&to));
                self.check(
                    &fits,
                    &say!["cannot bitcast ", from, " to ", to, ": their widths differ"],
                );
                Tensor::new(shape, to)
            }
            Reshape => self.moved(first, |printer, x| {
                rest[0] = printer.reshaped(&x.shape, &rest[0]);
                rest[0].clone()
            }),
            Permute => self.moved(first, |printer, x| printer.permute(x, &mut rest[0])),
            Expand => self.moved(first, |printer, x| printer.expanded(x, &rest[0])),
            Flip => self.moved(first, |printer, x| {
                rest[0] = printer.axes_of(x, &rest[0]);
                x.shape.clone()
            }),
            Slice => self.moved(first, |printer, x| {
                let [axis, start, end, step] = parts(rest);
                printer.slice(x, axis, [start, end], step)
            }),
            Windows => self.moved(first, |printer, x| printer.windows(x, parts(rest))),
            Pad => self.moved(first, |printer, x| {
                let [axis, low, high] = parts(rest);
                printer.pad(x, axis, [low, high])
            }),
            Take => self.moved(first, |printer, x| {
                let [index, axis] = parts(rest);
                printer.index(x, index, axis).shape
            }),
            Collective => self.moved(first, |printer, x| {
                let (mesh, axis) = (printer.mesh(), printer.code(&rest[0]));
                let chips = Value::Items(vec![printer.at(&mesh, &axis)], Ty::Int);
                printer.chain(&chips, &x.shape)
            }),
            Put => {
                let (x, [index, source, axis]) = (self.tensor(first), parts(rest));
                let shape = x.shape.clone();
                let (index, given) = (self.index(&x, index, axis), self.tensor(source));
                let dtype = self.common_dtype(&x, &given);
                let given = self.cast(&given, &dtype);
                *source = self.structural(Expand, &[given.into(), index.shape]).into();
                *first = self.cast(&x, &dtype).into();
                Tensor::new(shape, dtype)
            }
            Argsort | Scan => {
                let x = self.made_tensor(first);
                rest[0] = self.axis_of(&x, &rest[0]).0.into();
                let dtype = if rule.0 == Argsort {
                    self.dtype(DType::I32)
                } else {
                    self.combined(rule, &x)
                };
                Tensor::new(x.shape, dtype)
            }
            Reduce => {
                let x = self.made_tensor(first);
                rest[0] = self.axes_of(&x, &rest[0]);
                let dtype = self.combined(rule, &x);
                Tensor::new(self.reduced(x.shape, &rest[0]), dtype)
            }
        };
        self.hint(&result.shape, &format!("{}_shape", rule.0.noun()));
        self.primitive(&rule.0.key(rule.1), &arguments, result)
    }

    /// Makes a tensor of an argument that may be a number.
    fn made_tensor(&mut self, argument: &mut Value) -> Tensor {
        let x = self.tensor(argument);
        *argument = x.clone().into();
        x
    }

    /// The result of a primitive that keeps its operand's dtype.
    fn moved(
        &mut self,
        operand: &mut Value,
        shape: impl FnOnce(&mut Self, &mut Tensor) -> Value,
    ) -> Tensor {
        let mut x = self.tensor(operand);
        let dtype = x.dtype.clone();
        let result = Tensor::new(shape(self, &mut x), dtype);
        *operand = x.into();
        result
    }

    fn permute(&mut self, x: &Tensor, order: &mut Value) -> Value {
        let (rank, given) = (self.length(&x.shape), self.code(order));
        let written = if let Value::Items(items, _) = order { &items[..] } else { &[] };
        let names = |axis: usize| {
            written
                .iter()
                .any(|it| matches!(it, Value::Code(it) if it.as_int() == Some(axis as i128)))
        };
        let is_whole = match !written.is_empty() && (0..written.len()).all(names) {
            true => rank.equals(&Code::int(written.len() as i128)),
            false => Code::call("isAxisPermutation", &[&given, &rank], Ty::Bool),
        };
        self.check(&is_whole, &say![order, " is not a permutation of ", rank, " axes"]);
        let checks = std::mem::take(&mut self.checks);
        *order = self.axes_of(x, order);
        self.checks = checks;
        let (sizes, volume) = (self.sizes_at(x, order), self.volume(&x.shape));
        self.made_from(sizes, &[&x.shape], Some(volume))
    }

    fn expanded(&mut self, x: &Tensor, shape: &Value) -> Value {
        let from = x.shape.clone();
        self.check_sizes(shape, 0);
        if self.checks && !self.fits_into(&from, shape) {
            let shapes = [self.code(&from), self.code(shape)];
            let fits = Code::call("isBroadcastableTo", &shapes, Ty::Bool);
            self.check(&fits, &say!["shape ", from, " does not broadcast to ", shape]);
        }
        shape.clone()
    }

    fn windows(&mut self, x: &Tensor, [axis, rest @ ..]: &mut [Value; 4]) -> Value {
        let (at, size) = self.axis_of(x, axis);
        let [length, stride, dilation] = [0, 1, 2].map(|at| self.code(&rest[at]));
        self.at_least_one(&length, "a window's size");
        self.at_least_one(&stride, "a stride");
        self.at_least_one(&dilation, "a dilation");
        let one = Code::int(1);
        let span =
            self.hold("span", &length.minus(&one).apply(Operator::Mul, &dilation).plus(&one));
        self.check(
            &span.compare(Operator::Le, &size),
            &say!["a window that spans ", span, " does not fit in a size of ", size],
        );
        let counted =
            self.with(&x.shape, &at, &size.minus(&span).apply(Operator::Div, &stride).plus(&one));
        *axis = at.into();
        self.chain(&counted, &Value::ints([length]))
    }

    pub(super) fn reduced(&mut self, from: Value, axes: &Value) -> Value {
        let one = Code::int(1);
        match axes {
            Value::Items(axes, _) => axes.iter().fold(from, |shape, axis| {
                let axis = self.code(axis);
                self.with(&shape, &axis, &one)
            }),
            axes => {
                let (key, rank) = (Term::call("reduce", vec![axes.key()]), self.length(&from));
                let reduced = self.copied(&from, key, Some(rank), |printer, copy| {
                    printer.for_each(axes, "reducedAxis", &mut |printer, axis| {
                        printer.sets(copy, Term::Variable(copy).index(axis.key()).set_to(&one));
                    });
                });
                self.shrunk_from(
                    self.made_from(reduced, &[&from], Some(volume_without(&from, axes))),
                    &from,
                )
            }
        }
    }

    fn combined(&mut self, (_, combine): Rule, x: &Tensor) -> Code {
        if matches!(combine, Some(Combine::Sum | Combine::Prod)) {
            self.numeric(&x.dtype)
        } else {
            x.dtype.clone()
        }
    }

    fn reshaped(&mut self, from: &Value, given: &Value) -> Value {
        let volume = self.product(from);
        let shape = match given {
            _ if self.is_size(given) => given.clone(),
            Value::Items(sizes, _) if let Some(closed) = self.closed(sizes, from) => closed,
            _ => {
                let sizes = self.stored(given, "shape");
                let open = Code::call("llvm::count", &[&sizes, &Code::int(-1)], Ty::Int);
                self.check(
                    &open.compare(Operator::Le, &Code::int(1)),
                    &say!["shape ", given, " may have at most one -1"],
                );
                self.check_sizes(&sizes.clone().into(), -1);
                let mut shape =
                    self.computed(&Code::call("resolveShape", &[&sizes, &volume], Ty::ints()));
                if let Value::Code(shape) = &mut shape {
                    (shape.known.length, shape.known.least) =
                        (Some(self.length(given).into()), Some(0));
                }
                shape
            }
        };
        let fits = match self.have_one_volume(from, &shape) {
            true => Code::bool(true),
            false => self.product(&shape).equals(&volume),
        };
        self.check(
            &fits,
            &say!["cannot reshape ", from, " to ", given, ": the numbers of elements differ"],
        );
        let volume = self.volume(from);
        self.made_from(shape, &[], Some(volume))
    }

    fn slice(
        &mut self,
        x: &mut Tensor,
        axis: &mut Value,
        bounds: [&mut Value; 2],
        step: &mut Value,
    ) -> Value {
        let ((at, size), stride) = (self.axis_of(x, axis), self.code(step));
        let [start, end] = [0, 1].map(|at| self.code(bounds[at]));
        self.check(
            &stride.compare(Operator::Ne, &Code::int(0)),
            &say!["a slice's step cannot be zero"],
        );
        let length = Code::call("getSliceLength", &[&size, &start, &end, &stride], Ty::Int);
        let shape = self.with(&x.shape, &at, &length);
        if self.builds {
            let (one, forwards) = (Code::int(1), stride.at_least(0));
            let flip = |printer: &mut Self| {
                printer
                    .structural(Structural::Flip, &[x.clone().into(), Value::ints([at.clone()])])
                    .into()
            };
            let source = self.branch(&forwards, |_| x.clone().into(), flip);
            self.name(&source, "source");
            *x = Tensor { shape: x.shape.clone(), ..self.tensor(&source) };
            let first = self
                .hold("first", &Code::call("getSliceStart", &[&size, &start, &stride], Ty::Int));
            let stride = self.hold("stride", &Code::call("std::abs", &[&stride], Ty::Int));
            let count = self.entry(&shape, &at);
            let span = self.code(&count).minus(&one).apply(Operator::Mul, &stride).plus(&one);
            let last = self.hold("last", &first.plus(&span.extreme("max", &Code::int(0))));
            [*bounds[0], *bounds[1], *step, *axis] = [first, last, stride, at].map(Value::from);
        }
        shape
    }

    fn pad(&mut self, x: &mut Tensor, axis: &mut Value, amounts: [&mut Value; 2]) -> Value {
        let ((at, size), zero) = (self.axis_of(x, axis), Code::int(0));
        let [low, high] = [0, 1].map(|at| self.code(amounts[at]));
        let grows = self.settled(&low.at_least(0)).and(&self.settled(&high.at_least(0)));
        let [start, cut] = [&low, &high].map(|it| it.extreme("min", &zero));
        let end = size.plus(&cut).extreme("max", &zero);
        let [before, after] = [&low, &high]
            .map(|it| if self.holds(&grows) { it.clone() } else { it.extreme("max", &zero) });
        let kept = if self.holds(&grows) { size } else { end.plus(&start).extreme("max", &zero) };
        let shape = self.with(&x.shape, &at, &kept.plus(&before).plus(&after));
        if self.builds {
            let bounds = [at.clone(), start.negated(), end, Code::int(1)].map(Value::from);
            let cut = |printer: &mut Self| {
                printer
                    .structural(Structural::Slice, &[&[x.clone().into()], &bounds[..]].concat())
                    .into()
            };
            let source = self.branch(&grows, |_| x.clone().into(), cut);
            self.name(&source, "source");
            *x = self.tensor(&source);
            [*amounts[0], *amounts[1], *axis] = [before, after, at].map(Value::from);
        }
        shape
    }

    /// An index may be smaller than `x` off its axis.
    fn index(&mut self, x: &Tensor, index: &Value, axis: &mut Value) -> Tensor {
        let index = self.tensor(index);
        let (dtype, shape, within) = (&index.dtype, &index.shape, &x.shape);
        let (is_int, rank, wanted) = (self.is_int(dtype), self.length(shape), self.length(within));
        self.check(&is_int, &say!["an index must hold integers, not ", dtype]);
        self.check(
            &rank.equals(&wanted),
            &say!["an index of rank ", rank, " cannot address rank ", wanted],
        );
        let at = self.axis_of(x, axis).0;
        let axes = self.range(&Code::int(0), &wanted);
        self.for_each(&axes, "axis", &mut |printer, other| {
            let other = printer.code(&other);
            let [size, most] = [shape, within].map(|shape| printer.entry(shape, &other));
            let fits = other
                .equals(&at)
                .or(&printer.code(&size).compare(Operator::Le, &printer.code(&most)));
            printer.check(
                &fits,
                &say!["an index of shape ", shape, " is larger than ", within, " off axis ", at],
            );
        });
        *axis = at.into();
        index
    }

    fn concat(&mut self, parts: &mut Value, axis: &mut Value) -> Tensor {
        let count = self.length(parts);
        self.check(&count.at_least(1), &say!["there is nothing to concatenate"]);
        let first = self.entry(parts, &Code::int(0));
        let first = self.tensor(&first);
        let (at, shape, rank) =
            (self.axis_of(&first, axis).0, &first.shape, self.length(&first.shape));
        let size = self.fold(
            parts,
            "part",
            (&Code::int(0).into(), &Ty::Int),
            &mut |printer, size, part| {
                let other = printer.tensor(&part).shape;
                if other.key() != shape.key() {
                    let both = || say!["cannot concatenate ", shape, " and ", other].into_iter();
                    let fits = printer.length(&other).equals(&rank);
                    printer
                        .check(&fits, &Vec::from_iter(both().chain(say![": their ranks differ"])));
                    let given = [&printer.code(shape), &printer.code(&other), &at];
                    let message =
                        Vec::from_iter(both().chain(say![": sizes differ off axis ", at]));
                    printer.check(&Code::call("areEqualOffAxis", given, Ty::Bool), &message);
                }
                let more = printer.entry(&other, &at);
                printer.code(&size).plus(&printer.code(&more)).into()
            },
        );
        let dtype = self.fold(
            parts,
            "part",
            (&first.dtype.clone().into(), &Ty::DType),
            &mut |printer, dtype, part| {
                let (dtype, part) = (printer.code(&dtype), printer.tensor(&part));
                printer.promote(&dtype, &part.dtype).into()
            },
        );
        self.name(&size, "total_size");
        self.name(&dtype, "element_type");
        let (size, dtype) = (self.code(&size), self.code(&dtype));
        *parts = self.map(parts, "part", &Ty::Tensor, &mut |printer, part| {
            let part = printer.tensor(&part);
            printer.cast(&part, &dtype).into()
        });
        let shape = self.with(shape, &at, &size);
        *axis = at.into();
        Tensor::new(shape, dtype)
    }

    fn contract(&mut self, a: &mut Value, b: &mut Value, axes: &mut [Value]) -> Tensor {
        let tensors = [self.tensor(a), self.tensor(b)];
        let [[batch, inner, free_a], [other_batch, other_inner, free_b]] = [0, 1].map(|side| {
            let (x, at) = (&tensors[side], 2 * side);
            (axes[at], axes[at + 1]) = (self.axes_of(x, &axes[at]), self.axes_of(x, &axes[at + 1]));
            let used = self.chain(&axes[at], &axes[at + 1]);
            let side = ["lhs", "rhs"][side];
            self.name(&used, &format!("{side}_paired_axes"));
            let is_unique = self.is_unique(&used);
            self.check(&is_unique, &say!["axis = ", used, " names an axis twice"]);
            let free = self.without(&x.shape, &used);
            let sizes = [self.sizes_at(x, &axes[at]), self.sizes_at(x, &axes[at + 1]), free];
            for (sizes, kind) in sizes.iter().zip(["batch", "contracted", "free"]) {
                self.name(sizes, &format!("{side}_{kind}_sizes"));
            }
            sizes
        });
        let fits = self.equal(&batch, &other_batch);
        self.check(&fits, &say!["the batch sizes ", batch, " and ", other_batch, " differ"]);
        let fits = self.equal(&inner, &other_inner);
        self.check(&fits, &say!["the contracted sizes ", inner, " and ", other_inner, " differ"]);
        let (shape, dtype) =
            (self.chain(&batch, &free_a), self.promote(&tensors[0].dtype, &tensors[1].dtype));
        self.name(&shape, "leading_sizes");
        let dtype = self.numeric(&dtype);
        [*a, *b] = tensors.map(|x| self.cast(&x, &dtype).into());
        Tensor::new(self.chain(&shape, &free_b), dtype)
    }
}
