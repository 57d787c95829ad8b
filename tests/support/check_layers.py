"""Checks that includes point down the list of folders, that only targets/ names a target, and that only tables
tell one AMDGPU chip from another."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAYERS = "base perf sched ir io object dag rules legalize combine machine isel targets driver cli".split()
TARGET_NAME = re.compile(r"(?i)mips|amdgpu|amdgcn|gfx\d")
# Their words are the input's, not ours: LLVM's calling conventions, types and intrinsics, and DWARF's languages.
VOCABULARIES = {"ir/meanings.def", "dag/lower/intrinsics.c", "ir/dwarf.def", "ir/make/types.c"}
STRING = re.compile(r'"(?:\\.|[^"\\\n])*"')
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
# A table is indexed by a generation, or holds a set of them. Any other use of one, or a test of a chip's name, asks.
GENERATION = r"(?:\bAMDGPU_GFX\d+A?(?:_\d)?\b|(?:->|\.)(?:generation|elf_machine)\b)"
COMPARISON = r"(?:[=!]=|(?<![<>-])[<>]=?(?![<>]))"
ASKS_FOR_CHIP = re.compile(rf'{GENERATION}\s*{COMPARISON}|{COMPARISON}\s*[\w.>()-]*{GENERATION}|case\s+{GENERATION}'
                           r'|(?:str\w+|span_\w+)\([^;)]*(?:"gfx|chip(?:->|\.)name)')


def include_problems(path: Path, text: str) -> Iterator[str]:
    layer = path.parts[0]
    for included in map(Path, re.findall(r'(?m)^# *include "([^"]+)"', text)):
        folder = included.parts[0]
        if folder not in LAYERS:
            if str(included) != "dagmill.h":
                yield f"includes {included}, which is not in a folder of the product"
        elif LAYERS.index(folder) > LAYERS.index(layer):
            yield f"includes {included}, which is above it"
        elif folder == "targets" and len(path.parts) > 2 and included.parts[:2] != path.parts[:2]:
            yield f"includes {included}, which is not its own target's"
        elif folder == "targets" and layer != "targets":
            yield f"includes {included}; targets are reached through isel/target.h"
        elif folder == "driver" and layer == "cli":
            yield f"includes {included}; the command reaches the compiler through dagmill.h"


def problems(path: Path) -> Iterator[str]:
    text = (ROOT / path).read_text()
    yield from include_problems(path, text)
    if str(path) in VOCABULARIES:
        text = re.sub(r"(?m)^DWARF\(.*", "", STRING.sub("", text))
    if path.parts[0] != "targets" and (name := TARGET_NAME.search(text)):
        yield f"names the target '{name[0]}'"
    question = ASKS_FOR_CHIP.search(COMMENT.sub("", text))
    reads_chips = '"targets/amdgpu/chips.def"' in text
    if path.parts[:2] == ("targets", "amdgpu") and not reads_chips and question:
        yield f"asks which chip it has, in '{question[0]}'; ask for a feature, an erratum or an encoding"


files = [path.relative_to(ROOT) for layer in LAYERS for path in sorted((ROOT / layer).rglob("*"))
         if path.suffix in (".c", ".h", ".def", ".rules") and not path.is_relative_to(ROOT / "perf/bench")]
sys.exit("\n".join(f"{path}: {problem}" for path in files for problem in problems(path)) or 0)
