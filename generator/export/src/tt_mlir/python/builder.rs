//! The op's three methods in `ttir_builder.py`.

use super::attrs::{self, if_present};
use super::golden::about_result;
use super::reference::{Reference, UsualDType, avoiding, identifier, indented};
use backend::emit::torch_dtype;
use ir::Arity;
use model::{Port, Signature};

/// What `mlir-tblgen` keeps out of an op's Python class.
const BINDINGS_RESERVED: &str = "attributes create context ip operands print get_asm loc verify \
    regions results self operation callable issubclass type";
/// The names that the methods themselves use.
const LOCALS: &str = "self loc unit_attrs op ttir_op old_op new_op global_dict result results \
    inputs operands func ttir torch";

fn member(name: &str) -> String {
    avoiding(name, BINDINGS_RESERVED)
}

/// The name of the method's parameter for an operand or an attribute.
pub fn parameter(name: &str) -> String {
    if name == "input" { "in0".to_owned() } else { avoiding(name, LOCALS) }
}

/// `code` of the operand `name`: of each of a list, and only if it is there.
fn of_each(port: &Port, name: &str, code: impl Fn(&str) -> String) -> String {
    match port.arity {
        Arity::Variadic => format!("[{} for x in {name}]", code("x")),
        arity => if_present(arity == Arity::Optional, name, code(name)),
    }
}

/// The one result, if that is all there can be.
fn only_result(signature: &Signature) -> Option<String> {
    match &signature.results[..] {
        [only] if only.arity == Arity::One => Some(member(&only.name)),
        _ => None,
    }
}

/// Whether the optional result is there, if Python can say it as the spec does.
pub fn presence(signature: &Signature, result: &Port) -> Option<String> {
    let when = &result.when.as_ref()?.value;
    let forms = [
        ("", "", "{}"),
        ("!", "", "not {}"),
        ("", ".is_some()", "{} is not None"),
        ("", ".is_none()", "{} is None"),
    ];
    forms.into_iter().find_map(|(prefix, suffix, python)| {
        let name = when.trim().strip_prefix(prefix)?.strip_suffix(suffix)?;
        signature.find(name).map(|_| python.replace("{}", &parameter(name)))
    })
}

pub struct Methods<'a> {
    pub op: &'a Reference<'a>,
    /// Such as `ttir.AddOp`.
    pub class: &'a str,
}

impl Methods<'_> {
    pub fn text(&self) -> String {
        let title = format!("############### {} ###############", self.class);
        let parts = [vec![title], self.tag(), self.parser(), self.split()];
        ir::join(parts.map(|lines| indented(lines).join("\n") + "\n"), "\n")
    }

    fn name(&self) -> String {
        identifier(&self.op.signature.name)
    }

    /// The call that makes the op, from variables named after its operands.
    fn creation(&self, types: Vec<String>, attr: impl Fn(&str) -> String, loc: &str) -> String {
        let signature = self.op.signature;
        let (optional, required): (Vec<_>, Vec<_>) =
            signature.operands.iter().partition(|it| it.arity == Arity::Optional);
        let required = required.iter().map(|it| parameter(&it.name));
        let optional =
            optional.iter().map(|it| format!("{}={}", member(&it.name), parameter(&it.name)));
        let attrs =
            signature.attrs.iter().map(|it| format!("{}={}", member(&it.name), attr(&it.name)));
        let arguments = types.into_iter().chain(required).chain(optional).chain(attrs);
        format!("ttir_op({})", ir::join(arguments.chain([format!("loc={loc}")]), ", "))
    }

    /// Works out `golden_output`, or `golden_outputs`.
    fn golden(&self, shapes: Vec<String>, types: Vec<String>) -> Vec<String> {
        let signature = self.op.signature;
        let (mut lines, mut arguments) = (Vec::new(), Vec::new());
        for operand in &signature.operands {
            let golden = |name: &str| format!("self._get_golden_tensor({name})");
            let golden = of_each(operand, &parameter(&operand.name), golden);
            lines.push(format!("{}_golden = {golden}", operand.name));
            arguments.push(format!("{}_golden", operand.name));
        }
        arguments.extend(signature.attrs.iter().map(|it| format!("{}_attr", it.name)));
        arguments.extend(shapes);
        arguments.extend(self.op.anchor().is_none().then(|| "self._mesh_shape".to_owned()));
        arguments.extend(types);
        let plural = if only_result(signature).is_some() { "" } else { "s" };
        lines.push("op_golden_function = get_golden_function(ttir_op)".to_owned());
        lines.push(format!("golden_output{plural} = op_golden_function({})", arguments.join(", ")));
        lines
    }

    /// The operands that are there, of those that the op changes.
    fn changed(&self) -> String {
        let operands = &self.op.signature.operands;
        let changed = || operands.iter().filter(|it| it.in_place);
        let list = format!("[{}]", ir::join(changed().map(|it| parameter(&it.name)), ", "));
        if changed().all(|it| it.arity == Arity::One) {
            return list;
        }
        format!("[x for x in {list} if x is not None]")
    }

    fn store_goldens(&self, op: &str) -> Vec<String> {
        let signature = self.op.signature;
        if only_result(signature).is_some() {
            return vec![format!("self._set_golden_tensor({op}_result, golden_output)")];
        }
        let values =
            if signature.results.is_empty() { self.changed() } else { format!("{op}.results") };
        vec![
            format!("for value, golden_output in zip({values}, golden_outputs):"),
            "    self._set_golden_tensor(value, golden_output)".to_owned(),
        ]
    }

    fn parameters(&self) -> Vec<String> {
        let signature = self.op.signature;
        let mut parameters: Vec<_> = (signature.operands.iter())
            .map(|operand| match (operand.arity, parameter(&operand.name)) {
                (Arity::One, name) => format!("{name}: Operand"),
                (Arity::Optional, name) => format!("{name}: Optional[Operand] = None"),
                (Arity::Variadic, name) => format!("{name}: List[Operand]"),
            })
            .collect();
        for attr in &signature.attrs {
            let default = attrs::default(attr).map(|it| format!(" = {it}")).unwrap_or_default();
            parameters.push(format!(
                "{}: {}{default}",
                parameter(&attr.name),
                attrs::annotation(attr)
            ));
        }
        let shape = |&index: &usize| {
            let is_optional = signature.results[index].arity == Arity::Optional;
            let ty = if is_optional { "Optional[Shape] = None" } else { "Shape" };
            format!("{}: {ty}", about_result(signature, index, "shape"))
        };
        parameters.extend(self.op.shaped.iter().map(shape));
        parameters.sort_by_key(|it| it.contains(" = "));
        for (index, result) in signature.results.iter().enumerate() {
            if result.arity == Arity::Optional && presence(signature, result).is_none() {
                parameters.push(format!("with_{}: bool = False", result.name));
            }
            let name = about_result(signature, index, "type");
            parameters.push(format!("{name}: Optional[torch.dtype] = None"));
        }
        parameters.push("loc: Optional[str] = None".to_owned());
        parameters.push("unit_attrs: Optional[List[str]] = None".to_owned());
        parameters
    }

    fn element_type(&self, index: usize, ty: &str) -> Vec<String> {
        let signature = self.op.signature;
        let (result, given) = (&signature.results[index], about_result(signature, index, "type"));
        let usual = match self.op.usual_dtype(index) {
            UsualDType::OfOperand(at) => {
                let operand = &signature.operands[at];
                let first = if operand.arity == Arity::Variadic { "[0]" } else { "" };
                format!("self.get_type({}{first})", parameter(&operand.name))
            }
            UsualDType::Fixed(dtype) => {
                format!("self._get_type_from_torch_dtype({})", torch_dtype(dtype))
            }
        };
        let mut choice = format!(
            "if {given} is None:\n    {ty} = {usual}\n\
             else:\n    {ty} = self._get_type_from_torch_dtype({given})"
        );
        if result.arity == Arity::Optional {
            let present = presence(signature, result).unwrap_or(format!("with_{}", result.name));
            choice = format!("{ty} = None\nif {present}:\n{}", indented([choice]).concat());
        }
        vec![choice, String::new()]
    }

    fn tag(&self) -> Vec<String> {
        let (signature, name) = (self.op.signature, self.name());
        let only = only_result(signature);
        let mut body = vec![format!("ttir_op = self.get_opview_from_method(TTIRBuilder.{name})\n")];
        let count = signature.results.len();
        let types: Vec<_> =
            (0..count).map(|at| format!("mlir_{}", about_result(signature, at, "type"))).collect();
        body.extend(types.iter().enumerate().flat_map(|(index, ty)| self.element_type(index, ty)));
        for attr in &signature.attrs {
            body.push(format!(
                "{}_attr = {}",
                attr.name,
                attrs::packed(attr, &parameter(&attr.name))
            ));
        }
        body.extend((!signature.attrs.is_empty()).then(String::new));
        let shapes = self.op.shaped.iter().map(|&at| about_result(signature, at, "shape"));
        body.extend(self.golden(shapes.collect(), types.clone()));
        let mut results = Vec::new();
        for (index, (result, ty)) in signature.results.iter().zip(&types).enumerate() {
            let typed =
                |golden: &str| format!("self._create_ranked_tensor_type({golden}.shape, {ty})");
            let code = match result.arity {
                _ if only.is_some() => typed("golden_output"),
                Arity::Variadic if index == 0 => of_each(result, "golden_outputs", typed),
                Arity::Variadic => of_each(result, &format!("golden_outputs[{index}:]"), typed),
                arity => if_present(
                    arity == Arity::Optional,
                    ty,
                    typed(&format!("golden_outputs[{index}]")),
                ),
            };
            let variable =
                if count == 1 { "result".to_owned() } else { format!("{}_result", result.name) };
            body.push(format!("{variable} = {code}"));
            results.push(variable);
        }
        body.push(
            "\nif loc is None:\n    loc = self._get_location()\nelse:\n    loc = Location.name(loc)\n".into(),
        );
        body.push(format!("op = {}", self.creation(results, |it| format!("{it}_attr"), "loc")));
        body.extend(only.iter().map(|result| format!("op_result = op.{result}")));
        body.push(
            "\nif unit_attrs is not None:\n    for attr_name in unit_attrs:\n        \
             op.operation.attributes[attr_name] = UnitAttr.get(self._ctx)\n"
                .into(),
        );
        body.extend(self.store_goldens("op"));
        let (returns, returned) = match (only, &signature.in_place()[..]) {
            (Some(_), _) => ("OpResult", "op_result".to_owned()),
            _ if count > 0 => ("Tuple[OpResult, ...]", "tuple(op.results)".to_owned()),
            (_, &[at]) => ("Operand", parameter(&signature.operands[at].name)),
            _ => ("List[Operand]", self.changed()),
        };
        body.push(format!("\nreturn {returned}"));
        let head = format!("def {name}(self, {},) -> {returns}:", self.parameters().join(", "));
        [vec![format!("@tag({})", self.class), head], indented(body)].concat()
    }

    /// Statements that name the old op's result types, and those names.
    fn old_types(&self) -> (Vec<String>, Vec<String>) {
        let results = &self.op.signature.results;
        let named = results.iter().map(|result| {
            let variable = if results.len() == 1 {
                "result".to_owned()
            } else {
                format!("{}_result", result.name)
            };
            let ty = of_each(result, &format!("old_op.{}", member(&result.name)), |it| {
                format!("{it}.type")
            });
            (format!("{variable} = {ty}"), variable)
        });
        named.unzip()
    }

    fn parser(&self) -> Vec<String> {
        let (signature, class) = (self.op.signature, self.class);
        let (name, only) = (format!("{}_parser", signature.name), only_result(signature));
        let mut body = vec![format!("ttir_op = self.get_opview_from_parser(TTIRBuilder.{name})")];
        for operand in &signature.operands {
            let old = format!("old_op.{}", member(&operand.name));
            let new = of_each(operand, &old, |it| format!("global_dict[{it}]"));
            body.push(format!("{} = {new}", parameter(&operand.name)));
        }
        let (naming, results) = self.old_types();
        body.extend(naming);
        body.extend(
            signature
                .attrs
                .iter()
                .map(|it| format!("{}_attr = old_op.{}", it.name, member(&it.name))),
        );
        let creation = self.creation(results.clone(), |it| format!("{it}_attr"), "old_op.location");
        body.push(format!("\nnew_op = {creation}"));
        body.extend(only.iter().map(|result| format!("new_op_result = new_op.{result}")));
        body.push(String::new());
        let of_type =
            |index: usize, member: &str| match (signature.results[index].arity, &results[index]) {
                (Arity::Variadic, ty) => format!("{ty}[0].{member}"),
                (arity, ty) => if_present(arity == Arity::Optional, ty, format!("{ty}.{member}")),
            };
        let shapes = self.op.shaped.iter().map(|&index| of_type(index, "shape"));
        let types = (0..results.len()).map(|index| of_type(index, "element_type"));
        body.extend(self.golden(shapes.collect(), types.collect()));
        body.extend(self.store_goldens("new_op"));
        body.push(match only {
            Some(result) => format!("\nreturn new_op, {{old_op.{result}: new_op_result}}"),
            None if results.is_empty() => "\nreturn new_op, {}".to_owned(),
            None => "\nreturn new_op, dict(zip(old_op.results, new_op.results))".to_owned(),
        });
        let head = format!(
            "def {name}(self, old_op: {class}, global_dict: Dict[Operand, Operand],) \
             -> Tuple[Operation, Dict[OpResult, OpResult]]:"
        );
        [vec![format!("@parse({class})"), head], indented(body)].concat()
    }

    fn split_function(&self, builder: &str) -> Vec<String> {
        let signature = self.op.signature;
        let mut body = Vec::new();
        if signature.operands.iter().all(|it| it.arity == Arity::One) {
            let named = signature.operands.iter().enumerate();
            body.extend(
                named.map(|(index, it)| format!("{} = inputs[{index}]", parameter(&it.name))),
            );
        } else {
            body.push("operands = iter(inputs)".to_owned());
            body.extend(signature.operands.iter().map(|it| {
                let old = format!("old_op.{}", member(&it.name));
                let next = of_each(it, &old, |_| "next(operands)".to_owned());
                format!("{} = {}", parameter(&it.name), next.replace(" for x in ", " for _ in "))
            }));
        }
        let (naming, results) = self.old_types();
        body.extend(naming);
        let creation =
            self.creation(results, |it| format!("old_op.{}", member(it)), "old_op.location");
        let target = if signature.results.is_empty() { "" } else { "new_op = " };
        body.push(format!("\n{target}{creation}\n"));
        let copy = |values: &str, old: &str, new: &str| {
            format!(
                "for old, new in zip(old_op.{values}, {old}):\n    \
                 {builder}._set_golden_tensor(new, self._get_golden_tensor(old))\n{new}"
            )
        };
        if !signature.operands.is_empty() {
            let rest = format!(
                "    {builder}._annotate_presharded_arg(new)\n    ordered_inputs.append(new)"
            );
            body.push(copy("operands", "inputs", &rest));
        }
        if signature.results.is_empty() {
            body.push(format!("ordered_outputs.extend({})", self.changed()));
            body.push("\nreturn tuple(ordered_outputs)".to_owned());
        } else {
            body.push(copy("results", "new_op.results", "    ordered_outputs.append(new)"));
            body.push("\nreturn new_op".to_owned());
        }
        body
    }

    fn split(&self) -> Vec<String> {
        let (class, name) = (self.class, &self.op.signature.name);
        let (module, builder) = (format!("{name}_module"), format!("{name}_builder"));
        let function = indented(indented(indented(self.split_function(&builder)))).join("\n");
        let body = format!(
            "ttir_op = self.get_opview_from_split(TTIRBuilder.{name}_split)

old_ctx = old_op.context
old_loc = Location.unknown(old_ctx)
with old_ctx, old_loc:
    {module} = Module.create()
    {builder} = TTIRBuilder(old_ctx, old_loc, mesh_name=self._mesh_name, mesh_dict=self._mesh_dict)
    op_input_types = [operand.type for operand in old_op.operands]

    with InsertionPoint({module}.body):
        ordered_inputs = []
        ordered_outputs = []

        @func.func(*op_input_types, name=\"{module}\")
        def decorated_func(*inputs):
{function}

        new_func_op = decorated_func.func_op
        {builder}._func_ops_generated[new_func_op] = [ordered_inputs, ordered_outputs]

return {module}, {builder}"
        );
        let head =
            format!("def {name}_split(self, old_op: {class},) -> Tuple[Module, TTIRBuilder]:");
        [vec![format!("@split({class})"), head], indented([body])].concat()
    }
}
