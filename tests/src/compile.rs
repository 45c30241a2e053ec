//! From MLIR text to each target, for tests that expect it to work.

use backend::{emit, flatbuffer, passes};
use generated::CATALOGUE;
use ir::Module;

/// A function `@f` of one op. `types` is `(operands) -> (results)`, without the word `tensor`.
pub fn one_op(op: &str, attributes: &str, types: &str) -> String {
    let tensors = |list: &str| -> Vec<_> {
        let names = list.split(['(', ')', ',', ' ']).filter(|name| !name.is_empty());
        names.map(|name| format!("tensor<{name}>")).collect()
    };
    let (operands, results) = types.split_once("->").expect("types have an arrow");
    let (operands, results) = (tensors(operands), tensors(results));
    let names = |stem: &str, count| ir::join((0..count).map(|n| format!("%{stem}{n}")), ", ");
    let (used, defined) = (names("arg", operands.len()), names("result", results.len()));
    let arguments = operands.iter().enumerate().map(|(n, ty)| format!("%arg{n}: {ty}"));
    let (arguments, operands, results) =
        (ir::join(arguments, ", "), operands.join(", "), results.join(", "));
    format!(
        "func.func @f({arguments}) -> ({results}) {{
           {defined} = \"ttir.{op}\"({used}) <{{{attributes}}}> : ({operands}) -> ({results})
           return {defined} : {results}
         }}"
    )
}

pub fn verified(text: &str) -> Module {
    let module = ir::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    backend::verify(&module, &CATALOGUE).unwrap_or_else(|error| panic!("{error}\n{text}"));
    module
}

pub fn lowered(text: &str) -> Module {
    let mut module = verified(text);
    passes::lower_to_ttnn(&mut module, &CATALOGUE)
        .unwrap_or_else(|error| panic!("{error}\n{text}"));
    module
}

pub fn mlir(module: &Module) -> String {
    ir::print(module, ir::PrintOptions::default())
}

pub fn python(module: &Module) -> String {
    unwrapped(&emit::python(module, &CATALOGUE).unwrap())
}

pub fn cpp(module: &Module) -> String {
    unwrapped(&emit::cpp(module, &CATALOGUE).unwrap())
}

pub fn through_flatbuffer(module: &Module) -> Module {
    flatbuffer::read(&flatbuffer::write(module, &CATALOGUE).unwrap(), &CATALOGUE).unwrap()
}

/// Source text on one line, so that a test does not depend on where lines break.
fn unwrapped(source: &str) -> String {
    let line = ir::join(source.split_whitespace(), " ");
    line.replace("( ", "(").replace(" )", ")").replace("[ ", "[").replace(" ]", "]")
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
