//! The golden function in `mapping.py`. A `GoldenMapTensor` has few of a tensor's methods, so the
//! torch text runs on one shard at a time.

use super::attrs::{self, if_present};
use super::reference::{Reference, identifier, indented};
use super::torch_text::TorchText;
use formula::DTypes;
use ir::{Arity, DType};
use model::{Port, Signature};

pub fn name(signature: &Signature) -> String {
    format!("{}_{}_golden", signature.dialect, signature.name)
}

fn whole(operand: &Port) -> String {
    let suffix = if operand.arity == Arity::Variadic { "_list" } else { "_tensor" };
    if operand.name.ends_with(suffix) {
        return format!("{}_map", operand.name);
    }
    format!("{}{suffix}", operand.name)
}

/// The name of what is said of a result: `output_type`, or for a later one such as `indices_type`.
pub fn about_result(signature: &Signature, index: usize, what: &str) -> String {
    let name =
        format!("{}_{what}", if index == 0 { "output" } else { &signature.results[index].name });
    if signature.find(&name).is_some() { name + "_" } else { name }
}

/// Operands, attributes, result shapes, the mesh's shape and element types, as the builder passes them.
fn parameters(op: &Reference) -> Vec<String> {
    let signature = op.signature;
    let operands = signature.operands.iter().map(|operand| {
        let ty = match operand.arity {
            Arity::One => "GoldenMapTensor",
            Arity::Optional => "Optional[GoldenMapTensor]",
            Arity::Variadic => "List[GoldenMapTensor]",
        };
        format!("{}: {ty}", whole(operand))
    });
    let attrs = signature.attrs.iter().map(|it| format!("{}_attr: {}", it.name, attrs::class(it)));
    let shapes =
        op.shaped.iter().map(|&at| format!("{}_shape: List[int]", signature.results[at].name));
    let mesh = op.anchor().is_none().then(|| "mesh_shape: Tuple[int, int]".to_owned());
    let types = signature.results.iter().enumerate().map(|(index, result)| {
        let ty = if result.arity == Arity::Optional { "Optional[Type]" } else { "Type" };
        format!("{}: {ty}", about_result(signature, index, "type_mlir"))
    });
    operands.chain(attrs).chain(shapes).chain(mesh).chain(types).collect()
}

/// torch has few kernels for the narrow floats and the wide unsigned types.
fn widening(op: &Reference, index: usize) -> Vec<String> {
    let operand = &op.signature.operands[index];
    let name = identifier(&operand.name);
    let declared = operand.dtypes.as_ref().map(|it| &it.value);
    let dtypes: Vec<_> =
        op.accepted().flat_map(|run| &run.operands[index]).map(|it| it.ty.dtype()).collect();
    let has_unsigned = dtypes.iter().any(|it| it.is_unsigned() && *it != DType::Ui8);
    let each = if operand.arity == Arity::Variadic { "x" } else { &name };
    let unsigned = "(torch.uint16, torch.uint32, torch.uint64)";
    let mut forms = Vec::new();
    match declared {
        Some(DTypes::Float) => forms.push(format!("{each}.float()")),
        Some(DTypes::Int) => {}
        _ => forms.push(format!("{each}.float() if {each}.is_floating_point() else {each}")),
    }
    if has_unsigned || declared == Some(&DTypes::Int) {
        forms.push(format!("{each}.long() if {each}.dtype in {unsigned} else {each}"));
    }
    forms.extend(operand.in_place.then(|| format!("{each}.clone()")));
    let statements = forms.into_iter().map(|form| match operand.arity {
        Arity::Variadic => format!("{name} = [{form} for x in {name}]"),
        _ => format!("{name} = {form}"),
    });
    match operand.arity {
        Arity::Optional => [vec![format!("if {name} is not None:")], indented(statements)].concat(),
        _ => statements.collect(),
    }
}

const GATHERED: &str = "
def gathered(shard, mesh_axis):
    peers = [
        peer
        for peer_id, peer in sorted(sources[id(shard)].shard_map.items())
        if mesh_axis is None or divmod(peer_id, mesh[1])[1 - mesh_axis] == device[1 - mesh_axis]
    ]
    return [peer.to(shard.dtype) for peer in peers]
";

fn shard_function(op: &Reference) -> Vec<String> {
    let signature = op.signature;
    let mut text: TorchText = op.text.clone();
    let mut parameters: Vec<_> = signature.operands.iter().map(|it| identifier(&it.name)).collect();
    let mut body = Vec::new();
    for operand in &signature.operands {
        let old = format!("declared({}).dtype", identifier(&operand.name));
        text.replace(&old, &format!("{}.dtype", whole(operand)));
    }
    let names = text.names();
    if signature.results.is_empty() {
        let changed = ir::join(signature.in_place().iter().map(|&at| &parameters[at]), ", ");
        body.push(format!("dtypes = [x.dtype for x in [{changed}] if x is not None]"));
    }
    let read = (0..parameters.len())
        .filter(|&at| signature.operands[at].in_place || text.reads_as_given(&parameters[at]));
    body.extend(read.flat_map(|index| widening(op, index)));
    if op.uses_mesh {
        body.push("device = list(divmod(device_id, mesh[1]))".to_owned());
        parameters.push("device_id".to_owned());
    }
    if op.uses_mesh && names.contains("gathered") {
        let single = signature.operands.iter().filter(|it| it.arity != Arity::Variadic);
        let sources = single.map(|it| format!("id({}): {}", identifier(&it.name), whole(it)));
        body.extend([format!("sources = {{{}}}", ir::join(sources, ", ")), GATHERED.to_owned()]);
    }
    // A name that the text binds again would otherwise be a local without a value.
    let bound = text.bound();
    let rebound =
        signature.attrs.iter().map(|it| identifier(&it.name)).filter(|it| bound.contains(it));
    parameters.extend(rebound.map(|name| format!("{name}={name}")));
    body.extend(text.body(signature));
    [vec![format!("def compute({}):", parameters.join(", "))], indented(body)].concat()
}

fn over_shards(op: &Reference, mesh: &str, devices: &str) -> Vec<String> {
    let signature = op.signature;
    let has_one = matches!(&signature.results[..], [only] if only.arity == Arity::One);
    if let ([only], true, false) = (&signature.operands[..], has_one, op.uses_mesh)
        && only.arity == Arity::One
    {
        return vec![format!("return GoldenMapTensor.apply_shardwise({}, compute)", whole(only))];
    }
    let shards = signature.operands.iter().map(|operand| match (operand.arity, whole(operand)) {
        (Arity::Variadic, name) => format!("[x.shard_at(i) for x in {name}]"),
        (arity, name) => if_present(arity == Arity::Optional, &name, format!("{name}.shard_at(i)")),
    });
    let arguments = ir::join(shards.chain(op.uses_mesh.then(|| "i".to_owned())), ", ");
    let wrapped = if has_one {
        format!("GoldenMapTensor(shards, {mesh})")
    } else {
        let each = format!("GoldenMapTensor(dict(zip(shards, output)), {mesh})");
        format!("tuple({each} for output in zip(*shards.values()))")
    };
    vec![
        format!("shards = {{i: compute({arguments}) for i in {devices}}}"),
        format!("return {wrapped}"),
    ]
}

pub fn function(op: &Reference) -> String {
    let (signature, names) = (op.signature, op.text.names());
    let mut body = Vec::from_iter(names.contains("math").then(|| "import math\n".to_owned()));
    for attr in &signature.attrs {
        let name = identifier(&attr.name);
        if names.contains(&name) {
            body.extend(attrs::unpacked(attr, &name, &format!("{}_attr", attr.name)));
        }
    }
    for (index, result) in signature.results.iter().enumerate() {
        let ty = about_result(signature, index, "type_mlir");
        let dtype = format!("mlir_type_to_torch_dtype({ty})");
        let dtype = if_present(result.arity == Arity::Optional, &ty, dtype);
        body.push(format!("{}_dtype = {dtype}", result.name));
    }
    let anchor = op.anchor().map(|index| &signature.operands[index]);
    let (mesh, devices) = match anchor.map(|it| (whole(it), it.arity == Arity::Variadic)) {
        Some((name, is_list)) => {
            let first = if is_list { name + "[0]" } else { name };
            (format!("{first}.mesh_shape"), format!("{first}.shard_map"))
        }
        None => ("mesh_shape".to_owned(), "range(mesh_shape[0] * mesh_shape[1])".to_owned()),
    };
    body.extend(op.uses_mesh.then(|| format!("mesh = {mesh}")));
    body.extend((!body.is_empty()).then(String::new));
    body.extend(shard_function(op));
    body.push(String::new());
    body.extend(over_shards(op, &mesh, &devices));
    let returns = match &signature.results[..] {
        [only] if only.arity == Arity::One => "GoldenMapTensor",
        _ => "Tuple[GoldenMapTensor, ...]",
    };
    let head = format!("def {}({}) -> {returns}:", name(signature), parameters(op).join(", "));
    format!("{head}\n{}\n", indented(body).join("\n"))
}
