//! Calls and primitives as new ops. A primitive becomes what its `implements` says.

use super::expr::Expected;
use super::helpers::Helper;
use super::structure::Rule;
use super::term::SHAPE;
use super::value::tensor_type;
use super::{Code, Failure, Printer, Tensor, Term, Value};
use crate::terms;
use backend::pass_ops::TTIR_TYPECAST;
use formula::{Binding, Expr, Kind, Pattern, Routine, Ty};
use heck::ToUpperCamelCase;
use ir::{Arity, DType};
use model::{Fact, Field, Op};

struct Implementation {
    parameters: Vec<(Pattern, Ty)>,
    body: Expr,
}

impl Printer<'_> {
    /// From here on a tensor is a value that `builder` makes.
    pub fn start_building(&mut self, builder: &'static str, location: &str) {
        let location = self.declare("Location", "loc", &Code::atom(location, Ty::Opaque));
        location.term.variables().for_each(|it| self.variables[it].is_reserved = true);
        (self.builds, self.site, self.mesh) =
            (true, (builder, location), self.target.mesh(builder));
    }

    /// Works out types, and makes no op.
    pub fn inferring<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let builds = std::mem::take(&mut self.builds);
        let value = write(self);
        self.builds = builds;
        value
    }

    /// The dtype that a new op's result has in place of `dtype`.
    pub(super) fn physical(&mut self, dtype: &Code) -> Code {
        match dtype.as_dtype() {
            Some(dtype) if self.builds => match self.target.stand_in(dtype) {
                it @ DType::Si32 if self.target.may_reach_linalg() => {
                    self.dtype(it).spelled(Term::call("getInt32Type", terms![self.site.0]))
                }
                it @ DType::Ui32 if self.target.may_reach_linalg() => {
                    self.dtype(it).spelled(Term::call("getUInt32Type", terms![self.site.0]))
                }
                other => self.dtype(other),
            },
            _ => dtype.clone(),
        }
    }

    /// A `RankedTensorType`.
    pub fn type_of(&mut self, tensor: &Tensor) -> Code {
        let (shape, dtype) = (self.code(&tensor.shape), self.physical(&tensor.dtype));
        let whole = shape.term.owner(SHAPE).filter(|it| it.owner("getShapedType()").is_none());
        let whole = whole.filter(|it| !self.builds || !self.inferred_types.contains(*it));
        if let Some(whole) = whole.filter(|it| dtype.term == it.member("getElementType()")) {
            return Code::atom(whole, Ty::Tensor);
        }
        let function = if self.builds { self.target.type_maker() } else { "RankedTensorType::get" };
        let made = Code::call(function, [tensor.shape.key(), dtype.term], Ty::Tensor);
        self.declare("RankedTensorType", "type", &made)
    }

    /// The `Value`, which a number gets only once it is needed, in the dtype that it has by then.
    pub(super) fn materialise(&mut self, tensor: &Tensor) -> Code {
        match (&tensor.value, &tensor.fill) {
            (Some(value), _) => value.clone(),
            (_, Some(number)) => {
                let number = Value::Number(Code::bool(true), number.clone());
                let full = self.structural(
                    sim::Structural::Full,
                    &[tensor.shape.clone(), number, tensor.dtype.clone().into()],
                );
                self.materialise(&full)
            }
            _ => self.obstacle("a tensor is known only by its type", &Ty::Tensor),
        }
    }

    fn implementation(&self, name: &str) -> Option<Implementation> {
        let mut all = self.model.specs.iter().flat_map(|spec| &spec.implementations);
        if let Some(found) = all.find(|it| it.primitive == name) {
            return Some(Implementation {
                parameters: found.parameters.clone(),
                body: found.body.clone(),
            });
        }
        // As in `opc`, a cast is the op that the passes create.
        let signature = &self.model.ops.get(TTIR_TYPECAST).filter(|_| name == "cast")?.signature;
        let [x, dtype] = [(0, "x", Ty::Tensor), (1, "dtype", Ty::DType)]
            .map(|(id, name, ty)| (Binding { id, name: name.to_owned() }, ty));
        let local = |(binding, ty): &(Binding, Ty)| {
            Some(Expr::new(Kind::Local(binding.clone()), ty.clone()))
        };
        let arguments = signature.fields().into_iter().map(|field| match field {
            Field::Operand(_) => local(&x),
            Field::Fact(_, Fact::DType) => local(&dtype),
            _ => signature.default_of(field),
        });
        let call = Kind::Call(TTIR_TYPECAST.to_owned(), arguments.collect::<Option<_>>()?);
        let parameters = [x, dtype].map(|(binding, ty)| (Pattern::Bind(binding), ty)).into();
        Some(Implementation { parameters, body: Expr::new(call, Ty::Tensor) })
    }

    /// `arguments` are as `implements` takes them.
    pub(super) fn primitive(&mut self, name: &str, arguments: &[Value], result: Tensor) -> Tensor {
        if !self.builds {
            return result;
        }
        if self.on_elements {
            let value = self.obstacle(&format!("`{name}` is not elementwise"), &Ty::Tensor);
            return Tensor { value: Some(value), fill: None, ..result };
        }
        let Some(implementation) = self.implementation(name) else {
            let value = self.obstacle(&format!("no spec implements `{name}`"), &Ty::Tensor);
            return Tensor { value: Some(value), ..result };
        };
        if self.implementing.iter().any(|it| it == name) {
            return Tensor { value: Some(self.obstacle(&no_op_for(name), &Ty::Tensor)), ..result };
        }
        self.implementing.push(name.to_owned());
        let outer = std::mem::take(&mut self.locals);
        for ((pattern, _), argument) in implementation.parameters.iter().zip(arguments) {
            self.locals.extend(pattern.bindings().iter().map(|it| (it.id, argument.clone())));
        }
        let made = self.tail(&implementation.body, Some(std::slice::from_ref(&result)));
        self.locals = outer;
        self.implementing.pop();
        Tensor { value: Some(self.code(&made)), ..result }
    }

    /// Each of these is a helper function, so that a pattern has one line for it.
    pub(super) fn structural(&mut self, kind: sim::Structural, arguments: &[Value]) -> Tensor {
        self.combined_structural((kind, None), arguments)
    }

    pub(super) fn combined_structural(&mut self, rule: Rule, arguments: &[Value]) -> Tensor {
        let name = &rule.0.key(rule.1);
        if !self.builds {
            return self.apply_rule(rule, arguments);
        }
        let types = self.as_types(arguments);
        let inferred = self.inferring(|printer| printer.apply_rule(rule, &types));
        let Some(implementation) = self.implementation(name).filter(|_| !self.on_elements) else {
            return self.primitive(name, arguments, inferred);
        };
        let function = format!("build{}", name.to_upper_camel_case());
        let mut passed = terms![self.site.0, &self.site.1];
        for ((_, ty), argument) in implementation.parameters.iter().zip(arguments) {
            let code = match (ty, argument) {
                (Ty::Tensor, _) => {
                    let mut x = self.tensor(argument);
                    // The helper cannot tell a bool from its stand-in.
                    if x.dtype.as_dtype().is_some_and(DType::is_bool) && name != "cast" {
                        x = self.cast(&x, &inferred.dtype);
                    }
                    self.materialise(&x)
                }
                (Ty::DType, Value::Code(dtype)) => self.physical(dtype),
                (Ty::List(item), Value::Items(items, _)) => {
                    let items = items.iter().map(|it| self.pack(it, item).term).collect();
                    Code::atom(Term::braces("", items), ty.clone())
                }
                _ => self.code(argument),
            };
            passed.push(code.term);
        }
        let call = match self.define_helper(rule, &function, &implementation) {
            Ok(()) => Code::call(&function, passed, Ty::Tensor),
            Err(reason) => self.obstacle(&reason, &Ty::Tensor),
        };
        let value = self.hold(rule.0.noun(), &call);
        let own = self.typed(&value, rule.0.noun());
        let is_plain = |term: &Term| {
            arguments.iter().any(|it| match it {
                Value::Tensor(x) => x.shape.key() == *term || x.dtype.term == *term,
                other => other.key() == *term,
            })
        };
        let shape = if is_plain(&inferred.shape.key()) { inferred.shape } else { own.shape };
        let is_known = is_plain(&inferred.dtype.term) || inferred.dtype.constant().is_some();
        Tensor { shape, dtype: if is_known { inferred.dtype } else { own.dtype }, ..own }
    }

    /// The tensor that a `Value` is, with a variable for its type.
    pub fn typed(&mut self, value: &Code, name: &str) -> Tensor {
        let ty = self.declare("auto", &format!("{name}_type"), &tensor_type(value));
        Tensor::of_type(&ty, Some(value.clone()))
    }

    fn define_helper(
        &mut self,
        rule: Rule,
        function: &str,
        implementation: &Implementation,
    ) -> Result<(), String> {
        let name = &*rule.0.key(rule.1);
        self.helpers.define(function, no_op_for(name), || {
            let failure = Failure::Run("llvm::report_fatal_error({});".to_owned());
            let (model, context) = (self.model, "builder.getContext()");
            let mut printer = Printer::new(model, self.target, self.helpers, context, failure);
            (printer.builds, printer.site) = (true, ("builder", Code::atom("loc", Ty::Opaque)));
            printer.mesh = self.target.mesh("builder");
            let mut parameters = terms!["OpBuilder &builder", "Location loc"];
            let mut arguments = Vec::new();
            for (pattern, ty) in &implementation.parameters {
                let name = pattern.bindings().first().map_or("", |it| &it.name);
                let code = Code::atom(printer.fresh("").1, ty.clone());
                printer.name(&code.clone().into(), name);
                let (held, argument) = match ty {
                    Ty::Tensor => (ty, printer.typed(&code, name).into()),
                    Ty::Number => {
                        (&Ty::Float, Value::Number(Code::bool(true), Code::atom(&code, Ty::Float)))
                    }
                    _ => (ty, code.clone().into()),
                };
                parameters.push(code.term.declared(&match held {
                    Ty::List(item) => format!("llvm::ArrayRef<{}>", printer.cpp_type(item)),
                    _ => printer.cpp_type(held),
                }));
                arguments.push(argument);
            }
            let head = Term::call(function, parameters).declared("static Value");
            printer.does(Term::Joined(terms![head, " {"]));
            // The parameters' types have been declared already.
            printer.scope().statements.rotate_right(1);
            if let ("cast", [Value::Tensor(x), Value::Code(dtype)]) = (name, &arguments[..]) {
                let unchanged = printer.materialise(x);
                printer.when(&x.dtype.equals(dtype), |printer| printer.returns(&unchanged));
            }
            let result = printer.apply_rule(rule, &arguments);
            let result = printer.materialise(&result);
            printer.returns(&result);
            let body = printer.body().map_err(|error| error.to_string())?;
            Ok(Helper { name: function.to_owned(), text: body.text + "}\n", uses: Some(body.uses) })
        })
    }

    /// A list of values as a list of their types.
    pub(super) fn as_types(&mut self, arguments: &[Value]) -> Vec<Value> {
        let convert = |argument: &Value| match argument {
            Value::Code(list) if list.ty == Ty::Tensor.list() => {
                self.inferring(|printer| printer.types_of(list))
            }
            other => other.clone(),
        };
        arguments.iter().map(convert).collect()
    }

    pub(super) fn types_of(&mut self, values: &Code) -> Value {
        let cast = "[](Value value) { return mlir::cast<RankedTensorType>(value.getType()); }";
        self.computed(&Code::call("llvm::map_to_vector", terms![values, cast], Ty::Tensor.list()))
    }

    /// The outputs of the op's formula on these arguments, after its rules.
    pub(super) fn inline(&mut self, op: &Op, arguments: &[Value]) -> Value {
        let Some(formula) = op.formula.routine() else {
            let reason = format!("{} has no formula", op.signature.full_name());
            return self.unsupported(&reason, &op.signature.output_type());
        };
        self.write_out(op, formula, arguments)
    }

    fn write_out(&mut self, op: &Op, formula: &Routine<Expr>, arguments: &[Value]) -> Value {
        self.inside(op, arguments, |printer| {
            printer.steps(&op.verify.steps);
            printer.after_rules(op, formula)
        })
    }

    /// With the arguments as the op's fields.
    fn inside<T>(&mut self, op: &Op, arguments: &[Value], write: impl FnOnce(&mut Self) -> T) -> T {
        let fields = op.signature.fields().into_iter().zip(arguments.iter().cloned()).collect();
        let outer = std::mem::replace(&mut self.fields, fields);
        let value = self.apart(write);
        self.fields = outer;
        value
    }

    pub fn call(&mut self, op: &Op, arguments: &[Value], expected: Expected) -> Value {
        if self.on_elements {
            let hold = |it: &Value| match it {
                Value::Tensor(x) => self.held_element("element", x).into(),
                other => other.clone(),
            };
            let arguments = Vec::from_iter(arguments.iter().map(hold));
            return self.inline(op, &arguments);
        }
        if !self.builds || !self.target.has(op) {
            return self.inline(op, arguments);
        }
        // A slice is built by way of a flip, which therefore cannot be built from slices.
        let is_flip = self.implementing.iter().any(|it| it == "flip");
        if let Some(lowering) = self.target.lowering(op).filter(|_| !is_flip) {
            return match (self.write_out(op, lowering, arguments), expected) {
                (Value::Tensor(made), Some([wanted])) => self.cast(&made, &wanted.dtype).into(),
                (outputs, _) => outputs,
            };
        }
        let signature = &op.signature;
        if signature.gives_list() {
            return self.call_for_list(op, arguments, expected.is_some());
        }
        let results: Vec<_> = match expected.filter(|it| it.len() == signature.results.len()) {
            Some(expected) => expected.to_vec(),
            None if signature.results.is_empty() => Vec::new(),
            None => {
                let types = self.as_types(arguments);
                let outputs = self.inferring(|printer| printer.inline(op, &types));
                outputs.outputs().iter().map(|it| self.tensor(it)).collect()
            }
        };
        let (mut types, mut presences) = (Vec::new(), Vec::new());
        for (port, result) in signature.results.iter().zip(&results) {
            let is_there = if port.arity == Arity::Optional {
                self.inside(op, arguments, |printer| printer.wants_last_output(op))
            } else {
                Code::bool(true)
            };
            let ty = self.branch(
                &is_there,
                |it| Code::atom(it.type_of(result).term, Ty::TYPE).into(),
                |_| Code::atom("nullptr", Ty::TYPE).into(),
            );
            types.push(self.code(&ty));
            presences.push(is_there);
        }
        for (field, argument) in signature.fields().into_iter().zip(arguments) {
            if let (Field::Attr(index), Value::Code(_)) = (field, argument) {
                self.hint(argument, &signature.attrs[index].name);
            }
        }
        let arguments = &self.with_copies(op, arguments);
        let created = self.target.create(self, op, arguments, &types);
        let outputs: Vec<Value> = match &results[..] {
            [] => {
                self.write_in_place(op, created);
                self.changed_operands(op, arguments, expected.is_some())
            }
            [result] => vec![
                Tensor {
                    value: Some(self.declare("Value", &signature.name, &created)),
                    fill: None,
                    is_scalar: false,
                    ..result.clone()
                }
                .into(),
            ],
            _ => {
                let created = self.declare("auto", &format!("{}_op", signature.name), &created);
                let output = |(at, result): (usize, &Tensor)| {
                    let blank = Tensor::new(result.shape.clone(), result.dtype.clone());
                    let made =
                        created.term.prefixed('*').method("getResult", vec![Term::Int(at as i128)]);
                    let absent = |printer: &mut Self| match expected {
                        Some(_) => Code::atom("Value()", Ty::Tensor).into(),
                        None => printer.code(&placeholder(result)).into(),
                    };
                    let given = self.branch(
                        &presences[at],
                        |_| Code::atom(made.clone(), Ty::Tensor).into(),
                        absent,
                    );
                    let given = self.code(&given);
                    Tensor {
                        value: Some(self.declare("Value", &signature.results[at].name, &given)),
                        ..blank
                    }
                    .into()
                };
                results.iter().enumerate().map(output).collect()
            }
        };
        <[Value; 1]>::try_from(outputs).map_or_else(Value::Tuple, |[only]| only)
    }

    /// With `is_last`, the new op's results are to be those of the op that it replaces.
    fn call_for_list(&mut self, op: &Op, arguments: &[Value], is_last: bool) -> Value {
        let types = self.result_types.clone().filter(|_| is_last).unwrap_or_else(|| {
            let types = self.as_types(arguments);
            let inferred = self.inferring(|printer| {
                let outputs = printer.inline(op, &types);
                printer.stored(&outputs, "inferred")
            });
            let types = self.map(
                &Code::atom(&inferred, Ty::TYPE.list()).into(),
                "type",
                &Ty::TYPE,
                &mut |printer, ty| {
                    let ty = Code::call(
                        "mlir::cast<RankedTensorType>",
                        [&printer.code(&ty)],
                        Ty::Opaque,
                    );
                    printer.inferred_types.insert(ty.term.clone());
                    Code::atom(printer.type_of(&Tensor::of_type(&ty, None)).term, Ty::TYPE).into()
                },
            );
            self.code(&types)
        });
        let types = Code::call("TypeRange", [&types], Ty::Opaque);
        let created = self.target.create(self, op, arguments, &[types]);
        let created = self.declare("auto", &format!("{}_op", op.signature.name), &created);
        self.collected(created.arrow("getResults()", Ty::Opaque).term, Ty::Tensor)
    }

    /// Whether the op, whose fields are in scope, has its optional last output.
    pub fn wants_last_output(&mut self, op: &Op) -> Code {
        let Some(count) = &op.output_count else { return Code::bool(true) };
        self.steps(&count.steps);
        count
            .value
            .children()
            .first()
            .map_or(Code::bool(true), |condition| self.expression(condition))
    }
}

/// What stands for an output that the op does not give. The ops that are built on it are dead code.
pub(super) fn placeholder(like: &Tensor) -> Value {
    Tensor { fill: Some(Code::int(0)), ..Tensor::new(like.shape.clone(), like.dtype.clone()) }
        .into()
}

/// A primitive comes back to itself when the op that implements it has to be written out.
fn no_op_for(primitive: &str) -> String {
    format!("the tree has no other op that implements `{primitive}`")
}
