//! The op's function in `ttir_cpu.py`. A hoisted function holds only 32-bit types, so the torch
//! text runs on the operands as they are.

use super::attrs;
use super::reference::{Reference, identifier, indented};
use ir::Arity;

/// The builtins that are, or may become, the name of an op's function in that module.
const SHADOWED: [&str; 11] =
    ["abs", "all", "any", "divmod", "max", "min", "pow", "reversed", "round", "slice", "sum"];

pub fn function(op: &Reference) -> String {
    let (signature, mut text) = (op.signature, op.text.clone());
    let bound = text.bound();
    for name in
        SHADOWED.into_iter().filter(|it| signature.find(it).is_none() && !bound.contains(*it))
    {
        text.replace(name, &format!("builtins.{name}"));
    }
    let (mut positional, mut keywords, mut body) = (Vec::new(), Vec::new(), Vec::new());
    let names = text.names();
    body.extend(names.contains("math").then(|| "import math\n".to_owned()));
    for operand in &signature.operands {
        let name = identifier(&operand.name);
        text.replace(&format!("declared({name})"), &name);
        match operand.arity {
            Arity::Optional => keywords.push(format!("{name}=None")),
            _ => positional.push(name),
        }
    }
    let optional_operands = keywords.len();
    for attr in signature.attrs.iter().filter(|it| is_read(op, &it.name)) {
        let name = identifier(&attr.name);
        body.extend(attrs::spread(attr, &name));
        keywords.push(attrs::default(attr).map_or(name.clone(), |it| format!("{name}={it}")));
    }
    keywords
        .extend(op.shaped.iter().map(|&at| format!("{}_shape=None", signature.results[at].name)));
    keywords.extend(signature.results.iter().map(|it| format!("{}_dtype=None", it.name)));
    keywords.insert(optional_operands, "*".to_owned());
    body.extend(text.body(signature));
    if signature.results.iter().any(|it| it.arity != Arity::One) {
        body.pop();
        body.push("return results[0] if len(results) == 1 else tuple(results)".to_owned());
    }
    let parameters = [positional, keywords].concat().join(", ");
    format!("def {}({parameters}, **_):\n{}\n", signature.name, indented(body).join("\n"))
}

pub fn is_read(op: &Reference, attr: &str) -> bool {
    op.text.names().contains(&identifier(attr))
}
