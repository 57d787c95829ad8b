"""Runs in Triton's environment: compiles kernels before and after the import, and writes session.json."""
import json
import os
import warnings
from pathlib import Path

import triton
import triton.language as tl
from triton import knobs
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def axpy(x, y, factor):
    at = tl.arange(0, 256)
    tl.store(y + at, tl.load(x + at) * factor + tl.load(y + at))


def compile_as(label, chip="gfx942", **options):
    source = ASTSource(axpy, {"x": "*fp32", "y": "*fp32", "factor": "fp32"})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kernel = triton.compile(source, GPUTarget("hip", chip, 32 if chip.startswith("gfx1") else 64), options)
    Path(f"{label}.hsaco").write_bytes(kernel.asm["hsaco"])
    seen[label] = {"hash": kernel.hash, "name": kernel.name, "text": kernel.asm["amdgcn"],
                   "generator": getattr(kernel.metadata, "code_generator", None),
                   "resources": getattr(kernel.metadata, "resources", None),
                   "warnings": [f"{each.category.__name__}: {each.message}" for each in caught]}


def edit_text(backend, stages, *others):
    ours(backend, stages, *others)
    plain = stages["amdgcn"]
    stages["amdgcn"] = lambda *arguments: plain(*arguments) + "\n.globl edited\n.set edited, 7\n"


seen = {"earlier_hook": []}
knobs.runtime.add_stages_inspection_hook = lambda *arguments: seen["earlier_hook"].append(len(arguments))
compile_as("plain")
__import__("dagmill_triton")
compile_as("swapped")
compile_as("cached")
compile_as("unfused", enable_fp_fusion=False)
compile_as("flushed", allow_flush_denorm=True)
compile_as("wave32", "gfx1100")
compile_as("refused", "gfx908")

os.environ["DAGMILL_FLAGS"] = "-O1 -j2 --profile='my profiles'"
compile_as("flagged")
del os.environ["DAGMILL_FLAGS"]

ours, knobs.runtime.add_stages_inspection_hook = knobs.runtime.add_stages_inspection_hook, edit_text
compile_as("edited")
knobs.runtime.add_stages_inspection_hook = None
compile_as("unhooked")
Path("session.json").write_text(json.dumps(seen))
