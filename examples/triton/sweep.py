"""Compiles a matrix product at several tile sizes, as an autotuner would. It needs no GPU.

    python sweep.py               # with LLVM's back end
    python sweep.py dagmill
    python sweep.py dagmill 64    # only tiles of that side
"""
import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

if "dagmill" in sys.argv:
    import dagmill_triton  # noqa: F401


@triton.jit  # type: ignore[misc]
def product(a, b, out, depth, SIDE: tl.constexpr, STEP: tl.constexpr):  # type: ignore[no-untyped-def]
    side, step = tl.arange(0, SIDE), tl.arange(0, STEP)
    total = tl.zeros((SIDE, SIDE), tl.float32)
    for start in range(0, depth, STEP):
        left = tl.load(a + side[:, None] * depth + (start + step)[None, :])
        right = tl.load(b + (start + step)[:, None] * SIDE + side[None, :])
        total = tl.dot(left, right, total)
    tl.store(out + side[:, None] * SIDE + side[None, :], total)


SIGNATURE = {"a": "*fp16", "b": "*fp16", "out": "*fp32", "depth": "i32", "SIDE": "constexpr", "STEP": "constexpr"}
ALIGNED = {(index,): [["tt.divisibility", 16]] for index in range(4)}

for tile in [int(word) for word in sys.argv if word.isdigit()] or (32, 64, 128, 256):
    for warps in (4, 8):
        source = ASTSource(product, SIGNATURE, {"SIDE": tile, "STEP": 32}, ALIGNED)
        kernel = triton.compile(source, GPUTarget("hip", "gfx942", 64), {"num_warps": warps})
        print(f"{tile} by {tile}, {warps} waves: {len(kernel.asm['hsaco'])} bytes")
