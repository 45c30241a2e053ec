"""Takes a Hugging Face model through torch-mlir to opc, and compares its answer with PyTorch's.

Usage: hugging_face.py gpt2|minilm|resnet FOLDER [FLAGS OF opc run...]
It needs torch, torch-mlir, transformers, timm and safetensors, and opc on the PATH.
"""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch_mlir import fx, ir

type Function = Callable[..., torch.Tensor]

TEXT = "A compiler turns a model into calls to a library, and"


def through_opc(model: Any, forward: Function, examples: list[torch.Tensor]) -> Function:
    """`forward(model, *inputs)` on opc. The weights are arguments, so the MLIR stays small."""
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    weights = dict(model.named_parameters()) | dict(model.named_buffers())

    class Program(torch.nn.Module):  # type: ignore[misc]
        def forward(self, *arguments: torch.Tensor) -> torch.Tensor:
            given = dict(zip(weights, arguments[len(examples) :], strict=True))
            return forward(
                lambda *inputs, **options: torch.func.functional_call(
                    model, given, inputs, options
                ),
                *arguments[: len(examples)],
            )

    tensors = [weight.detach().contiguous() for weight in weights.values()]
    module = fx.export_and_import(Program(), *examples, *tensors, output_type="stablehlo")
    # What depends only on parameters is then computed once, by const-eval.
    kinds = ["input"] * len(examples) + ["parameter"] * len(tensors)
    marks = ", ".join(f"{{ttcore.argument_type = #ttcore.argument_type<{it}>}}" for it in kinds)
    module.context.allow_unregistered_dialects = True
    module.body.operations[0].attributes["arg_attrs"] = ir.Attribute.parse(
        f"[{marks}]", module.context
    )
    (folder / "model.mlir").write_text(str(module))
    numbered = enumerate(tensors, len(examples))
    save_file({f"arg{at}": it for at, it in numbered}, folder / "weights.safetensors")

    def run(*inputs: torch.Tensor) -> torch.Tensor:
        save_file({f"arg{at}": it for at, it in enumerate(inputs)}, folder / "inputs.safetensors")
        command = ["opc", "run", "model.mlir", "--outputs", "outputs.safetensors", *sys.argv[3:]]
        files = ["--inputs", "weights.safetensors", "--inputs", "inputs.safetensors"]
        subprocess.run([*command, *files], cwd=folder, check=True)
        return load_file(folder / "outputs.safetensors")["result0"]

    return run


def gpt2() -> tuple[Any, Any]:
    """Twenty greedy tokens. The text is padded to a fixed length, which causal attention hides."""
    name = "distilbert/distilgpt2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name).eval()
    prompt = tokenizer(TEXT).input_ids

    def forward(model: Any, tokens: torch.Tensor) -> torch.Tensor:
        return model(tokens, use_cache=False).logits

    def greedy(logits: Function) -> Any:
        tokens = torch.tensor([prompt + [0] * 20])
        for at in range(len(prompt), tokens.shape[1]):
            tokens[0, at] = logits(tokens)[0, at - 1].argmax()
        return tokenizer.convert_ids_to_tokens(tokens[0, len(prompt) :].tolist())

    compiled = through_opc(model, forward, [torch.tensor([prompt + [0] * 20])])
    return greedy(compiled), greedy(lambda tokens: forward(model, tokens))


def minilm() -> tuple[Any, Any]:
    """A sentence's embedding."""
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokens = transformers.AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids
    model = transformers.AutoModel.from_pretrained(name).eval()

    def forward(model: Any, tokens: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.normalize(model(tokens).last_hidden_state.mean(1))

    return through_opc(model, forward, [tokens])(tokens), forward(model, tokens)


def resnet() -> tuple[Any, Any]:
    """The five likeliest classes of a pattern of coloured rings."""
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    squares = torch.linspace(-1, 1, 224) ** 2
    image = torch.sin((squares + squares[:, None]) * torch.tensor([[[[9]], [[23]], [[40]]]]))
    compiled = through_opc(model, lambda model, image: model(image), [image])
    return compiled(image).topk(5).indices.tolist(), model(image).topk(5).indices.tolist()


if __name__ == "__main__":
    with torch.no_grad():
        ours, theirs = {"gpt2": gpt2, "minilm": minilm, "resnet": resnet}[sys.argv[1]]()
    if isinstance(ours, torch.Tensor):
        print(f"largest difference from PyTorch: {(ours - theirs).abs().max():.2e}")
        sys.exit(not torch.allclose(ours, theirs, atol=1e-3))
    print(f"opc:     {ours}\nPyTorch: {theirs}")
    sys.exit(ours != theirs)
