"""A workspace with the whole catalogue several times over, under new names."""

import math
import re
import shutil
import subprocess
from pathlib import Path

SPECS = Path(__file__).resolve().parents[2] / "specs"

# Only one spec may claim a primitive or a composite.
CLAIM_TABLES = re.compile(r"^\[+(implements|composites)[\w.]*\]+.*?(?=^\[|\Z)", re.M | re.S)
CLAIM_KEYS = re.compile(r"^(implements = .*|composites = \[(.*\]|\n(.*\n)*?\]))$", re.M)
# A tile formula's name is also that of its kernel.
TILES = re.compile(r"^\[+llk[\w.]*\]+.*?(?=^\[|\Z)", re.M | re.S)


def renamed(text: str, name: str, suffix: str) -> str:
    """The copy has a device op of its own, which is the same library call."""
    text = TILES.sub("", CLAIM_KEYS.sub("", CLAIM_TABLES.sub("", text)))
    if not (table := re.search(r"^\[ttnn\]\n(.*?)(?=^\[|\Z)", text, re.M | re.S)):
        return text
    keys = dict(re.findall(r'^(function|op|header) = "(.*)"', table[1], re.M))
    if "header" not in keys:
        return text
    function = keys.get("function", name)
    op = keys.get("op", function.rpartition(".")[2])
    rest = re.sub(r'^(function|op) = ".*\n', "", table[1], flags=re.M)
    own = f'function = "{function}"\nop = "{op}{suffix}"\n'
    text = text[: table.start(1)] + own + rest + text[table.end(1) :]
    return re.sub(rf"\b(ttir::{name}|ttnn::{op})\(", rf"\g<1>{suffix}(", text)


def add_copy(spec: Path, number: int) -> Path:
    suffix = f"_copy{number}"
    copy = spec.with_stem(spec.stem + suffix)
    copy.write_text(renamed(spec.read_text(), spec.stem, suffix))
    return copy


def specs_in(root: Path) -> list[Path]:
    return sorted(root.glob("specs/*/[!_]*.toml"))


def write(root: Path, least: int, opsmith: Path) -> None:
    """Copies the specs until there are at least `least`."""
    shutil.copytree(SPECS, root / "specs")
    originals = specs_in(root)
    if len(originals) >= least:
        return
    # A few specs take their device op from elsewhere, and do not survive the renaming.
    trials = {spec: add_copy(spec, 1) for spec in originals}
    check = subprocess.run([opsmith, "--root", root, "check"], capture_output=True, text=True)
    sound = [spec for spec, copy in trials.items() if f"/{copy.name}:" not in check.stderr]
    for copy in trials.values():
        copy.unlink()
    for number in range(math.ceil((least - len(originals)) / len(sound))):
        for spec in sound:
            add_copy(spec, number + 1)
