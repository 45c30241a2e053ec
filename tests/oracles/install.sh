#!/usr/bin/env bash
# Installs the outside tools that judge Opsmith, and prints the Python that has them.
# Needs micromamba, and Debian's apt for MLIR. A tool that is already there is left alone.
# With OPSMITH_PYTHON set, that Python's environment is used as it is, apart from tt-lang.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
python=${OPSMITH_PYTHON:-$here/.env/bin/python}

if [ -z "${OPSMITH_PYTHON:-}" ] && ! cmp -s "$0" "$here/.env/installed-by"; then
    rm -rf "$here/.env"
    micromamba create --yes --quiet --prefix "$here/.env" --channel conda-forge \
        python=3.12 pip flatbuffers=25.12.19 pytorch-cpu
    "$python" -m pip install --quiet ttnn==0.81.1 ruff mypy safetensors pytest
    cp "$0" "$here/.env/installed-by"
fi >&2

# tt-lang pins an older ttnn, so it gets a folder of its own, off the import path.
tt_lang=$("$python" -c 'import sys; print(sys.prefix)')/tt-lang
[ -d "$tt_lang" ] || "$python" -m pip install --quiet --no-deps --target "$tt_lang" tt-lang==1.1.1 >&2

if [ ! -x /usr/lib/llvm-22/bin/mlir-opt ] || [ ! -x /usr/lib/llvm-22/bin/FileCheck ] || [ ! -x /usr/lib/llvm-22/bin/clang ]; then
    as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update --quiet
    "${as_root[@]}" apt-get install --yes --quiet mlir-22-tools llvm-22-tools clang-22
fi >&2

echo "$python"
