"""Run every benchmark beside its peer, and print a table of ratios.

python3 tests/benchmarks/run.py --models DIR
python3 tests/benchmarks/run.py opt generate

It needs the tools of tests/oracles/install.sh, and that script's Python in OPSMITH_PYTHON.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import many_specs
import try_op
import turnaround
from measure import ROOT, Command, Usage, built, fastest, measure

HERE = Path(__file__).resolve().parent
LLVM = Path("/usr/lib/llvm-22")
MODELS = {
    "Llama 3.2 3B decode layer": "llama_3_2_3b_decode_layer.mlir",
    "Llama 3.2 3B prefill layer": "llama_3_2_3b_prefill_layer.mlir",
    "BERT layer": "bert_encoder_layer.mlir",
    "ResNet-50": "resnet50_xla.mlir",
}
# Caches and page faults make a larger job a little dearer, even if its algorithm is linear.
LINEAR = 1.25
FIRST_RELEASE = "1d42eae"


@dataclass
class Row:
    work: str
    ours: float
    peer: float
    unit: str
    # The least that the peer's figure may be, as a multiple of ours.
    goal: float

    def __str__(self) -> str:
        ours, peer = (
            f"{each:,.{0 if each >= 100 else 2 if each >= 1 else 3}f}"
            for each in (self.ours, self.peer)
        )
        ratio = self.peer / self.ours
        figures = f"{ours} {self.unit} | {peer} {self.unit} | {ratio:.2f} | {self.goal:g}"
        return f"| {self.work} | {figures} | {'yes' if ratio >= self.goal else '**no**'} |"


@dataclass
class Bench:
    folder: Path
    profile: str
    models: Path | None
    python: str

    @property
    def opc(self) -> Path:
        return built("driver", "opc", self.profile)

    @property
    def opsmith(self) -> Path:
        return built("generator", "opsmith", self.profile)

    def module(self, ops: int) -> Path:
        # In a process of its own: a child's peak of memory is never below its parent's.
        path = self.folder / f"{ops}.mlir"
        if not path.exists():
            measure([sys.executable, HERE / "large_module.py", path, str(ops)])
        return path

    def turnaround(self) -> Iterator[Row]:
        output = measure([sys.executable, HERE / "turnaround.py"]).output
        figures = r"^(a [a-z ]+?) +wall s.*?add-op +\S+ +(\S+)\n.*?'s (\d+) CPU s"
        for edit, ours, peer in re.findall(figures, output, re.M | re.S):
            yield Row(
                f"`add-op` after {edit}; tt-mlir's rebuild", float(ours), float(peer), "CPU s", 100
            )

    def own_rows(self) -> Iterator[Row]:
        opsmith, seconds = built("generator", "opsmith", "dev"), []
        for least in (0, 2000):
            root = self.folder / f"rows{least}"
            many_specs.write(root, least, opsmith)
            seconds.append(min(turnaround.own_rows(opsmith, root) for _ in range(5)))
        work = "Our own rows of `add-op`"
        yield Row(f"{work}; version 0.1.0", seconds[0], turnaround.FIRST_RELEASE_SECONDS, "s", 3)
        work += f", {len(many_specs.specs_in(root)):,} specs; the catalogue alone"
        yield Row(work, seconds[1], seconds[0], "s", 0.5)

    def try_op(self) -> Iterator[Row]:
        ours, peer = try_op.compare(self.opsmith)
        yield Row("`try` on one op; `xdsl-opt`", ours.wall, peer.wall, "s", try_op.GOAL)

    def generate(self) -> Iterator[Row]:
        root, ods = self.folder / "catalogue", self.folder / "ods"
        many_specs.write(root, 0, self.opsmith)
        measure([self.opsmith, "export", "ods", "--dialect", "ttir", "--into", ods])
        ops = max(ods.rglob("*.td"), key=lambda file: file.stat().st_size)
        tblgen: Command = [LLVM / "bin/mlir-tblgen", ops, "-o", self.folder / "ops.inc"]
        tblgen += [f"-I{folder}" for folder in (LLVM / "include", ods / "include")]
        generate: Command = [self.opsmith, "--root", root, "generate"]
        # Every turn works out every file; only the first, which is not counted, has to write them.
        measure(generate)
        ours, *peer = fastest(5, generate, [*tblgen, "-gen-op-decls"], [*tblgen, "-gen-op-defs"])
        work = f"`generate`, {len(many_specs.specs_in(root))} specs; `mlir-tblgen`"
        yield Row(work, ours.cpu, sum(usage.cpu for usage in peer), "CPU s", 1)

    def opt(self) -> Iterator[Row]:
        files: Command = [self.module(100_000), "-o", self.folder / "out.mlir"]
        mlir_opt: Command = [LLVM / "bin/mlir-opt", "--allow-unregistered-dialect", *files]
        ours, peer = fastest(5, [self.opc, "opt", *files], mlir_opt)
        yield Row("`opc opt`, 100,000 ops; `mlir-opt`", ours.wall, peer.wall, "s", 4)
        yield Row("Its memory", ours.peak_mib, peer.peak_mib, "MiB", 2)

    def run(self) -> Iterator[Row]:
        assert self.models is not None
        generic, inputs, outputs = (
            self.folder / name for name in ("model.mlir", "in.safetensors", "out.safetensors")
        )
        for title, name in MODELS.items():
            run: Command = [self.opc, "run", self.models / name, "--no-golden"]
            measure([self.opc, "opt", self.models / name, "--mlir-print-op-generic", "-o", generic])
            measure([*run, "--save-inputs", inputs, "--outputs", outputs])
            calls = "3" if "prefill" in name else "8"
            ours = measure([*run, "--calls", calls, "--timing"])
            seconds = min(map(float, re.findall(r"^call: (\S+) s", ours.output, re.M)))
            peer = measure([self.python, HERE / "torch_model.py", generic, inputs, outputs, calls])
            peer_seconds, peak, imported, error = map(float, peer.output.splitlines()[-1].split())
            if not error <= 0.02:
                raise SystemExit(f"{name}: opc and PyTorch differ by a relative error of {error}")
            yield Row(f"`opc run`, {title}; PyTorch", seconds, peer_seconds, "s", 1.2)
            work = f"Its memory (`import torch` takes {imported / 1024:.0f} MiB)"
            yield Row(work, ours.peak_mib, peak / 1024, "MiB", 1)

    def tiles(self) -> Iterator[Row]:
        output = measure([sys.executable, HERE / "tile_kernels.py"]).output
        lines = re.findall(r"^\| (\w+) \| ([\d.]+) \| ([\d.]+) \| \S+ \| ([\d.]+) \|", output, re.M)
        for column, dst in enumerate(["bf16", "f32"]):
            times = [(name, float(ours[column]), float(libm)) for name, libm, *ours in lines]
            times.sort(key=lambda kernel: kernel[2] / kernel[1])
            for which, (name, ours, libm) in {
                "median": times[len(times) // 2],
                "worst": times[0],
            }.items():
                work = f"Tile kernels, {dst} DST, the {which} of {len(times)} (`{name}`); libm"
                yield Row(work, ours, libm, "ns", 5)

    def many_specs(self) -> Iterator[Row]:
        usages, sizes = [], []
        for least in (0, 2000):
            root = self.folder / f"specs{least}"
            many_specs.write(root, least, self.opsmith)
            generate: Command = [self.opsmith, "--root", root, "generate"]
            measure(generate)
            usages += fastest(2, generate)
            sizes.append(sum(spec.stat().st_size for spec in many_specs.specs_in(root)))
        work = f"`generate`, {len(many_specs.specs_in(root)):,} specs"
        yield from growth(work, usages, sizes[1] / sizes[0])

    def many_ops(self) -> Iterator[Row]:
        for work, passes in {
            "`opc opt`": [],
            "The TTNN pipeline": ["--ttir-to-ttnn-runtime-pipeline"],
        }.items():
            opt: Command = [self.opc, "opt", *passes, "-o", os.devnull]
            usages = fastest(2, *([*opt, self.module(ops)] for ops in (100_000, 1_000_000)))
            yield from growth(f"{work}, 1,000,000 ops", usages, 10)

    def many_functions(self) -> Iterator[Row]:
        modules = {count: self.folder / f"functions{count}.mlir" for count in (2_000, 20_000)}
        for count, path in modules.items():
            measure([sys.executable, HERE / "many_functions.py", path, str(count)])
        for target in ("python", "cpp"):
            emit: Command = [self.opc, "compile", "--emit", target, "-o", os.devnull]
            usages = fastest(2, *([*emit, path] for path in modules.values()))
            yield from growth(f"`--emit {target}`, 20,000 functions", usages, 10)

    def cold_build(self, work: str, arguments: str, goal: float) -> Iterator[Row]:
        seconds = []
        for revision in ("HEAD", FIRST_RELEASE):
            clone = Path(tempfile.mkdtemp(dir=self.folder))
            measure(["git", "clone", ROOT, clone])
            measure(["git", "checkout", revision], clone)
            measure(["cargo", "fetch"], clone)
            # A newcomer has no cached verdicts, and no judges.
            fresh: Command = ["env", "-u", "CARGO_TARGET_DIR", "-u", "OPSMITH_PYTHON"]
            fresh.append(f"XDG_CACHE_HOME={clone / 'target/cache'}")
            seconds.append(measure([*fresh, "cargo", *arguments.split()], clone).cpu)
            shutil.rmtree(clone)
        yield Row(f"{work}, in a clean clone; version 0.1.0", seconds[0], seconds[1], "CPU s", goal)

    def first_add_op(self) -> Iterator[Row]:
        return self.cold_build("The first `add-op`", "run -p generator -- add-op gather_dim", 2)

    def first_test(self) -> Iterator[Row]:
        return self.cold_build("`cargo test --workspace`", "test --workspace", 2)

    def first_release(self) -> Iterator[Row]:
        return self.cold_build("A release build", "build --release -p generator -p driver", 3)


def growth(work: str, usages: list[Usage], times: float) -> Iterator[Row]:
    small, large = usages
    work += f"; {times:.1f} times a smaller run"
    yield Row(work, large.cpu, small.cpu * times, "CPU s", 1 / LINEAR)
    yield Row("Its memory", large.peak_mib, small.peak_mib * times, "MiB", 1 / LINEAR)


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "turnaround": Bench.turnaround,
    "own-rows": Bench.own_rows,
    "try": Bench.try_op,
    "generate": Bench.generate,
    "opt": Bench.opt,
    "run": Bench.run,
    "tiles": Bench.tiles,
    "many-specs": Bench.many_specs,
    "many-ops": Bench.many_ops,
    "many-functions": Bench.many_functions,
    "first-add-op": Bench.first_add_op,
    "first-test": Bench.first_test,
    "first-release": Bench.first_release,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"{', '.join(BENCHMARKS)}\ndefault: all but first-*",
    )
    parser.add_argument(
        "--models",
        type=Path,
        help=f"for `run`, the folder of tt-mlir's\n{', '.join(MODELS.values())}",
    )
    parser.add_argument(
        "--profile", default="release", help="of opc and opsmith (default: release)"
    )
    options = parser.parse_args()
    names = options.names or [name for name in BENCHMARKS if not name.startswith("first-")]
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")
    if "run" in names and options.models is None:
        parser.error("`run` needs --models; or name the other benchmarks")
    threads = str(len(os.sched_getaffinity(0)))
    os.environ.update(RAYON_NUM_THREADS=threads, OMP_NUM_THREADS=threads)
    print("| Work; its peer | Opsmith | Peer | Peer / Opsmith | Goal | Holds |")
    print("|---|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        models = options.models and options.models.resolve()
        bench = Bench(
            Path(folder), options.profile, models, os.environ.get("OPSMITH_PYTHON", sys.executable)
        )
        for name in names:
            rows = 0
            for row in BENCHMARKS[name](bench):
                print(row, flush=True)
                rows += 1
            if rows == 0:
                raise SystemExit(f"`{name}` gave no figures")


if __name__ == "__main__":
    main()
