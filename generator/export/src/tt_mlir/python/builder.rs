//! The op's three methods in `ttir_builder.py` or `ttnn_builder.py`.

use super::attrs::{self, if_present};
use super::golden::about_result;
use super::reference::{Reference, UsualDType, avoiding, identifier, indented};
use anyhow::Result;
use backend::emit::torch_dtype;
use ir::Arity;
use model::{Dialect, Port, Signature};
use serde_json::{Value, json};

/// What `mlir-tblgen` keeps out of an op's Python class.
const BINDINGS_RESERVED: &str = "attributes create context ip operands print get_asm loc verify \
    regions results self operation callable issubclass type";
/// The names that the methods themselves use.
const LOCALS: &str = "self loc unit_attrs op ttir_op ttnn_op old_op new_op global_dict result results \
    inputs operands func ttir ttnn torch";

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
    /// That of `op`, or of a device op which has all that it has.
    pub built: &'a Signature,
}

impl Methods<'_> {
    pub fn text(&self) -> Result<String> {
        let (signature, names) = (self.op.signature, self.result_variables());
        let old_types = signature.results.iter().zip(&names).map(|(result, name)| {
            let old = format!("old_op.{}", member(&result.name));
            format!("{name} = {}", of_each(result, &old, |it| format!("{it}.type")))
        });
        render!("tt_mlir/builder_methods.py", {
            "class": self.class, "name": self.built.name, "method": identifier(&self.built.name),
            "dialect": self.built.dialect.to_string(),
            "parameters": self.parameters().join(", "), "only": only_result(signature),
            "changed": self.changed(), "old_types": Vec::from_iter(old_types),
            "tag": self.tag(), "parser": self.parser(), "split": self.split(),
        })
    }

    /// Those that hold the types of the results.
    fn result_variables(&self) -> Vec<String> {
        match &self.op.signature.results[..] {
            [_] => vec!["result".to_owned()],
            results => results.iter().map(|it| format!("{}_result", it.name)).collect(),
        }
    }

    /// The call that makes the op, from variables named after its operands.
    fn creation(&self, attr: impl Fn(&str) -> String, loc: &str) -> String {
        let signature = self.op.signature;
        let (optional, required): (Vec<_>, Vec<_>) =
            signature.operands.iter().partition(|it| it.arity == Arity::Optional);
        let required = required.iter().map(|it| parameter(&it.name));
        let optional =
            optional.iter().map(|it| format!("{}={}", member(&it.name), parameter(&it.name)));
        let attrs =
            signature.attrs.iter().map(|it| format!("{}={}", member(&it.name), attr(&it.name)));
        let arguments =
            self.result_variables().into_iter().chain(required).chain(optional).chain(attrs);
        format!(
            "{}_op({})",
            self.built.dialect,
            ir::join(arguments.chain([format!("loc={loc}")]), ", ")
        )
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
        lines.push(format!("op_golden_function = get_golden_function({}_op)", self.built.dialect));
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

    pub fn parameters(&self) -> Vec<String> {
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

    fn tag(&self) -> Value {
        let (signature, mut body) = (self.op.signature, Vec::new());
        let (only, variables) = (only_result(signature), self.result_variables());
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
        let is_ttnn = self.built.dialect == Dialect::Ttnn;
        let maker = if is_ttnn { "create_ttnn_tensor" } else { "_create_ranked_tensor_type" };
        for (index, (result, ty)) in signature.results.iter().zip(&types).enumerate() {
            let typed = |golden: &str| format!("self.{maker}({golden}.shape, {ty})");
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
            body.push(format!("{} = {code}", variables[index]));
        }
        let (returns, returned) = match (only, &signature.in_place()[..]) {
            (Some(_), _) => ("OpResult", "op_result".to_owned()),
            _ if count > 0 => ("Tuple[OpResult, ...]", "tuple(op.results)".to_owned()),
            (_, &[at]) => ("Operand", parameter(&signature.operands[at].name)),
            _ => ("List[Operand]", self.changed()),
        };
        let creation = self.creation(|it| format!("{it}_attr"), "loc");
        json!({ "preparation": body, "creation": creation, "returns": returns, "returned": returned })
    }

    fn parser(&self) -> Value {
        let (signature, results) = (self.op.signature, self.result_variables());
        let operands = signature.operands.iter().map(|operand| {
            let old = format!("old_op.{}", member(&operand.name));
            let new = of_each(operand, &old, |it| format!("global_dict[{it}]"));
            format!("{} = {new}", parameter(&operand.name))
        });
        let attrs = signature
            .attrs
            .iter()
            .map(|it| format!("{}_attr = old_op.{}", it.name, member(&it.name)));
        let of_type =
            |index: usize, member: &str| match (signature.results[index].arity, &results[index]) {
                (Arity::Variadic, ty) => format!("{ty}[0].{member}"),
                (arity, ty) => if_present(arity == Arity::Optional, ty, format!("{ty}.{member}")),
            };
        let shapes = self.op.shaped.iter().map(|&index| of_type(index, "shape"));
        let types = (0..results.len()).map(|index| of_type(index, "element_type"));
        json!({
            "operands": Vec::from_iter(operands), "attrs": Vec::from_iter(attrs),
            "creation": self.creation(|it| format!("{it}_attr"), "old_op.location"),
            "golden": self.golden(shapes.collect(), types.collect()),
        })
    }

    fn split(&self) -> Value {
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
        let creation = self.creation(|it| format!("old_op.{}", member(it)), "old_op.location");
        json!({ "operands": body, "creation": creation })
    }
}
