//! What the Python side needs to know of an op: its torch text, and how it gets its result types.

use super::torch_text::TorchText;
use ir::{Arity, DType, Element, TensorType};
use model::{Model, Run, Signature, Spec, Verdict};
use std::collections::BTreeSet;

const KEYWORDS: &str = "False None True and as assert async await break class continue def del \
    elif else except finally for from global if import in is lambda nonlocal not or pass raise \
    return try while with yield";

pub fn identifier(name: &str) -> String {
    avoiding(name, KEYWORDS)
}

/// `name`, with `_` after it if it is a keyword or one of `words`.
pub fn avoiding(name: &str, words: &str) -> String {
    let is_taken = words.split_whitespace().chain(KEYWORDS.split_whitespace()).any(|it| it == name);
    format!("{name}{}", if is_taken { "_" } else { "" })
}

pub fn indented(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let indent = |line: &str| if line.is_empty() { String::new() } else { format!("    {line}") };
    lines.into_iter().map(|line| ir::join(line.as_ref().split('\n').map(indent), "\n")).collect()
}

#[derive(Clone, Copy, PartialEq)]
pub enum UsualDType {
    OfOperand(usize),
    Fixed(DType),
}

pub struct Reference<'a> {
    pub spec: &'a Spec,
    pub signature: &'a Signature,
    /// With `<result>_dtype` and `<result>_shape` for what it reads of the results.
    pub text: TorchText,
    /// The results whose shape it must be told.
    pub shaped: BTreeSet<usize>,
    pub uses_mesh: bool,
    pub is_random: bool,
}

impl<'a> Reference<'a> {
    /// Or why there is none.
    pub fn new(model: &'a Model, spec: &'a Spec) -> Result<Self, String> {
        let op = &model.ops[&spec.op];
        let signature = &op.signature;
        let Some(torch) = &spec.torch else {
            return Err(op.formula.missing().cloned().unwrap_or_default());
        };
        if signature.gives_list() {
            return Err("Only its attributes say how many results it has.".into());
        }
        let (mut text, mut shaped) = (TorchText::new(torch), BTreeSet::new());
        let bound = text.bound();
        for (index, result) in signature.results.iter().enumerate() {
            let name = identifier(&result.name);
            let mut text_reads = |member: &str| {
                text.replace(&format!("{name}.{member}"), &format!("{}_{member}", result.name))
            };
            if bound.contains(&name) {
                continue;
            }
            text_reads("dtype");
            shaped.extend(text_reads("shape").then_some(index));
            if text.names().contains(&name) && !text.names().contains("quantization") {
                return Err(format!("Its torch text reads more of `{name}` than its type."));
            }
        }
        let names = &text.names() - &bound;
        if names.contains("quantization") {
            return Err(
                "Its torch text reads a quantized type, which a golden is not given.".into()
            );
        }
        let is_list = |&index: &usize| signature.operands[index].arity == Arity::Variadic;
        if signature.in_place().iter().any(is_list) {
            return Err("It changes a list of operands in place.".into());
        }
        let is_free = |name: &&str| names.contains(*name) && signature.find(name).is_none();
        let uses_mesh = ["gathered", "mesh", "device"].iter().any(is_free);
        let is_random = model.uses_builtin(op, &["random"]);
        Ok(Self { spec, signature, text, shaped, uses_mesh, is_random })
    }

    pub fn accepted(&self) -> impl Iterator<Item = &'a Run> + use<'a> {
        self.spec.runs.iter().filter(|run| matches!(run.verdict, Verdict::Accepted(_)))
    }

    pub fn plain_runs(&self) -> impl Iterator<Item = &'a Run> + use<'a> {
        self.accepted().filter(|run| is_plain(run))
    }

    /// The first operand that is always there.
    pub fn anchor(&self) -> Option<usize> {
        self.signature.operands.iter().position(|it| it.arity != Arity::Optional)
    }

    /// What a result's dtype is in most of the cases. Those on floats decide, if there are any,
    /// since integers are often promoted.
    pub fn usual_dtype(&self, result: usize) -> UsualDType {
        let is_on_floats =
            |run: &&Run| run.operands.iter().flatten().any(|it| it.ty.dtype().is_float());
        let on_floats: Vec<_> = self.accepted().filter(is_on_floats).collect();
        let runs = if on_floats.is_empty() { self.accepted().collect() } else { on_floats };
        let operands = self.signature.operands.iter().enumerate();
        let operands = operands.filter(|(_, it)| it.arity != Arity::Optional);
        let seen = runs.iter().filter_map(|run| Some(run.results.get(result)?.dtype()));
        let choices = operands.map(|(index, _)| UsualDType::OfOperand(index));
        let choices: Vec<_> = choices.chain(seen.map(UsualDType::Fixed)).collect();
        let disagreeing =
            |choice: &UsualDType| runs.iter().filter(|run| !choice.holds(run, result)).count();
        choices.into_iter().min_by_key(disagreeing).unwrap_or(UsualDType::Fixed(DType::F32))
    }
}

/// Whether a torch tensor on one device can stand for each of its types.
fn is_plain(run: &Run) -> bool {
    let is_plain =
        |ty: &TensorType| matches!(ty.element, Element::Plain(_)) && ty.encoding.is_none();
    let types = run.operands.iter().flatten().map(|it| &it.ty).chain(&run.results);
    run.mesh.is_none_or(|mesh| mesh == [1, 1]) && types.into_iter().all(|ty| is_plain(ty))
}

impl UsualDType {
    pub fn holds(self, run: &Run, result: usize) -> bool {
        let usual = match self {
            Self::OfOperand(index) => run.operands[index].first().map(|it| it.ty.dtype()),
            Self::Fixed(dtype) => Some(dtype),
        };
        run.results.get(result).zip(usual).is_some_and(|(ty, usual)| ty.dtype().same_values(usual))
    }
}
