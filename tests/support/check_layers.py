"""Checks that includes point down the list of folders, and that only targets/ names a target."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAYERS = "base perf sched ir io dag rules legalize combine isel targets driver cli".split()
TARGET_NAME = re.compile(r"(?i)mips|amdgpu|amdgcn")
COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.DOTALL)


def problems(path: Path) -> Iterator[str]:
    layer, text = path.parts[0], (ROOT / path).read_text()
    for included in re.findall(r'(?m)^#include "(\w+/[^"]+)"', text):
        folder = included.split("/")[0]
        if folder in LAYERS and LAYERS.index(folder) > LAYERS.index(layer):
            yield f"includes {included}, which is above it"
        if folder == "targets" and layer != "targets":
            yield f"includes {included}; targets are reached through isel/target.h"
        if folder == "driver" and layer == "cli":
            yield f"includes {included}; the command reaches the compiler through dagmill.h"
    if layer != "targets" and (name := TARGET_NAME.search(COMMENT_OR_STRING.sub("", text))):
        yield f"names the target '{name[0]}' in its code"


files = [path.relative_to(ROOT) for layer in LAYERS for path in sorted((ROOT / layer).rglob("*.[ch]"))]
sys.exit("\n".join(f"{path}: {problem}" for path in files for problem in problems(path)) or 0)
