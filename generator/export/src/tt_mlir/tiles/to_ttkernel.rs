//! A D2M op's entries in `D2MToTTKernel.cpp`.

use super::super::Patch;
use super::super::call::variable;
use super::super::names::getter;
use super::kernel_ops::KernelOps;
use super::{TileOp, parameter_bits};
use model::tile::Function;

const TILE_TYPE: &str =
    "const auto tileType = mlir::cast<ttcore::TileType>(op->getOperand(0).getType());";

pub fn add(op: &TileOp, kernels: &[KernelOps], patch: &mut Patch) {
    let (class, arity) = (&op.class, op.operands.len());
    let entry = |KernelOps { init, tile, .. }: &KernelOps| {
        let (source, init) = (format!("d2m::{class},"), format!("ttkernel::{init},"));
        format!("  std::pair<{source:23} std::pair<{init:36} ttkernel::{tile}>>,")
    };
    let kind = op.kind.to_lowercase();
    patch.insert(&format!("{kind}_kernel_map"), class, entry(&kernels[0]));
    let rewriter = format!("               ttkernel::D2MSFPUOpsRewriter<d2m::{class}>,");
    patch.insert(&format!("{kind}_kernel_registration"), class, rewriter);
    if let ([_, int], 1 | 2) = (kernels, arity) {
        patch.insert(&format!("{kind}_int_kernel_map"), class, entry(int));
        if arity == 2 && int.kernel.api.init.takes_format() {
            let line = format!("{:31}std::is_same_v<Op, ttkernel::{}> ||", "", int.init);
            patch.insert("needs_dtype", &int.init, line);
        }
    }

    // The rewriter has a general case for the plainest kernels only.
    let branch = |body: String| {
        format!("    }} else if constexpr (std::is_same_v<ConcreteOp, d2m::{class}>) {{\n{body}")
    };
    let has_plain_init =
        kernels.iter().all(|it| it.init == kernels[0].init && !it.kernel.api.init.takes_format());
    if arity != 2 && !has_plain_init {
        let init =
            |it: &KernelOps| creation(&it.init, &it.kernel.api.init, vec!["op->getLoc()".into()]);
        patch.insert("kernel_init_call", class, branch(by_element_type(kernels, init)));
    }
    if arity > 2
        || !op.attrs.is_empty()
        || kernels.iter().any(|it| it.kernel.api.function.takes_format())
    {
        patch.insert("kernel_call", class, branch(call(op, kernels)));
    }
}

fn creation(class: &str, function: &Function, mut arguments: Vec<String>) -> String {
    arguments.extend(function.takes_format().then(|| "tileType.getDataType()".to_owned()));
    format!("rewriter.create<ttkernel::{class}>({});", arguments.join(", "))
}

fn by_element_type(kernels: &[KernelOps], code: impl Fn(&KernelOps) -> String) -> String {
    let code = match kernels {
        [float, int] => format!(
            "if (llvm::isa<IntegerType>(tileType.getElementType())) {{\n{}\n}} else {{\n{}\n}}",
            code(int),
            code(float)
        ),
        _ => code(&kernels[0]),
    };
    if code.contains("tileType") { format!("{TILE_TYPE}\n{code}") } else { code }
}

fn call(op: &TileOp, kernels: &[KernelOps]) -> String {
    let mut slots: Vec<_> =
        op.operands.iter().map(|name| format!("adaptor.{}()", getter(name))).collect();
    let mut text = "auto loc = op->getLoc();\n".to_owned();
    if slots.len() > 1 {
        slots.push("dstIdx".into());
        text += &format!(
            "OpBuilder::InsertionGuard guard(rewriter);
const auto dstIdx = getDstIdxFromResult(op.getResult());
setInsertionPointAfterOperands(rewriter, {{{}}}, /*allowHoisting*/ false);\n",
            slots.join(", ")
        );
    }
    text + &by_element_type(kernels, |KernelOps { kernel, tile, .. }| {
        let (mut lines, mut arguments) =
            (String::new(), [vec!["loc".to_owned()], slots.clone()].concat());
        for param in &kernel.api.params {
            let name = variable(&format!("{}_param", param.name));
            let attrs = op.attrs.iter().filter(|attr| attr.name == param.name);
            lines.extend(
                attrs.map(|attr| format!("Value {name} = {};\n", parameter_bits(attr, param.lane))),
            );
            arguments.push(name);
        }
        lines + &creation(tile, &kernel.api.function, arguments)
    })
}
