"""export.py CHIP FAMILY FOLDER: writes each kernel's LLVM IR, Triton's own code object, and a launch for the emulator.
It runs in Triton's environment and needs no GPU."""
import json
import random
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import kernels as k
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

CHIP, FAMILY, FOLDER = sys.argv[1], sys.argv[2], Path(sys.argv[3])
LANES = 32 if CHIP.startswith("gfx1") else 64
FP8 = "fp8e4b8" if CHIP == "gfx942" else "fp8e4nv"
N = 8192
numbers = random.Random(1)

Argument = tuple[str, dict[str, str]]  # Triton's type, and the emulator's request
Row = tuple[str, Any, list[Argument], dict[str, int], dict[str, int]]  # a name, a kernel, arguments, constants, options

# For each type: its `struct` format, and what it holds for a number from the normal distribution.
TYPES: dict[str, tuple[str, Callable[[float], float]]] = {
    "fp32": ("f", float), "fp16": ("e", float),
    "bf16": ("H", lambda x: int.from_bytes(struct.pack(">f", x)[:2], "big")),
    "i32": ("i", lambda x: int(abs(x) * 15) % 64), "i64": ("q", lambda x: int(x * 1e12)),
    "i8": ("b", lambda x: int(x * 20)), FP8: ("b", lambda x: int(x * 10) & -65)}


def buffer(kind: str, values: Sequence[float]) -> Argument:
    return f"*{kind}", {"buffer": struct.pack(f"<{len(values)}{TYPES[kind][0]}", *values).hex()}


def data(kind: str, count: int = N) -> Argument:
    return buffer(kind, [TYPES[kind][1](numbers.gauss(0, 1)) for _ in range(count)])


def out(kind: str, count: int = N) -> Argument:
    return buffer(kind, [0] * count)


def i32(value: int) -> Argument:
    return "i32", {"value": struct.pack("<i", value).hex()}


def f32(value: float) -> Argument:
    return "fp32", {"value": struct.pack("<f", value).hex()}


def plain() -> Iterator[Row]:
    for t in ("fp32", "bf16"):
        yield f"add-{t}", k.vadd, [data(t), data(t), out(t), i32(4000)], {"B": 4096}, {}
    for t, size, warps in (("fp32", 4096, 4), ("fp16", 8192, 8)):
        yield f"softmax-{t}", k.softmax, [data(t), out(t), i32(N), i32(size - 96)], {"B": size}, {"num_warps": warps}
    for t, size in (("fp16", 4096), ("bf16", 2048)):
        yield f"layernorm-{t}", k.layernorm, [data(t), out(t), data(t), data(t), i32(N), i32(8000), f32(1e-5)], \
            {"B": size}, {}
    yield "gelu", k.gelu, [data("fp16"), out("fp16"), i32(2000)], {"B": 1024}, {}
    yield "dropout", k.dropout, [data("fp32"), out("fp32"), i32(2000), f32(.3), i32(1232)], {"B": 1024}, {}
    yield "quantize", k.quant, [data("bf16"), out(FP8), i32(2000), f32(4)], {"B": 2048}, {}
    yield "dequantize", k.quant, [data(FP8), out("fp16"), i32(2000), f32(3)], {"B": 2048}, {}
    places = buffer("i32", numbers.sample(range(N), N))
    for t in ("fp32", "fp16", "bf16", "i32"):
        yield f"scatter-{t}", k.atomic_add, [data(t), places, data(t), i32(1008)], {"B": 1024}, {}
    yield "atomic-row", k.atomic_row, [data("fp16"), data("fp16"), i32(2000)], {"B": 1024}, {}
    yield "atomic-max", k.atomic_max, [data("fp32"), out("fp32", 4), i32(2000)], {"B": 1024}, {}
    yield "lock", k.lock, [data("fp32"), data("fp32"), out("i32", 4)], {"B": 256}, {}
    for t, size in (("fp32", 2048), ("i64", 1024)):
        yield f"scan-{t}", k.scan, [data(t), out(t), i32(2000)], {"B": size}, {}
    yield "sort", k.sort, [data("fp32"), out("fp32")], {"B": 512}, {}
    yield "argmax", k.argmax, [data("fp32"), data("i32", 4), i32(2000)], {"B": 2048}, {}
    yield "histogram", k.histogram, [data("i32"), out("i32", 64)], {"B": 1024}, {}
    yield "transpose", k.transpose, [data("fp16"), out("fp16"), i32(64)], {"B": 64}, {}


def matrix() -> Iterator[Row]:
    for t, m, n, depth, warps, stages in (
            ("fp16", 64, 64, 32, 4, 1), ("fp16", 64, 64, 32, 4, 2), ("fp16", 128, 128, 64, 4, 2),
            ("fp16", 128, 128, 32, 4, 3), ("fp16", 256, 128, 64, 8, 2), ("fp16", 256, 256, 64, 8, 2),
            ("fp16", 256, 256, 32, 4, 2), ("bf16", 128, 128, 64, 4, 2), (FP8, 128, 128, 64, 4, 2),
            ("i8", 128, 128, 64, 4, 2)):
        if m * n // warps > 128 * LANES * (2 if LANES == 64 else 1) or (t == FP8 and CHIP in ("gfx90a", "gfx1100")):
            continue
        total, result = depth * 6, {"i8": "i32", FP8: "fp16"}.get(t, t)
        yield (f"matmul-{t}-{m}x{n}x{depth}-w{warps}s{stages}", k.matmul,
               [data(t, m * total), data(t, n * total), out(result, m * n), i32(m), i32(n), i32(total)],
               {"BM": m, "BN": n, "BK": depth}, {"num_warps": warps, "num_stages": stages})
    for t, width, causal, stages in (("fp16", 64, 0, 1), ("fp16", 64, 0, 2), ("fp16", 128, 1, 1), ("bf16", 128, 0, 2)):
        m, n = 128, 64
        size = 256 * width
        yield (f"attention-{t}-{m}x{n}x{width}-c{causal}s{stages}", k.flash,
               [data(t, size), data(t, size), data(t, size), out(t, size), f32(.1), i32(256)],
               {"BM": m, "BN": n, "D": width, "CAUSAL": causal}, {"num_stages": stages})


def oversized() -> Iterator[Row]:
    """Tiles that do not fit the registers. An autotuner tries them too, and waits longest for them."""
    size = 32768
    yield ("softmax", k.softmax, [data("fp32", size), out("fp32", size), i32(size), i32(size - 96)], {"B": size},
           {"num_warps": 2})
    yield ("dropout", k.dropout, [data("fp32", 16384), out("fp32", 16384), i32(16000), f32(.3), i32(1232)],
           {"B": 16384}, {"num_warps": 4})
    m, n = 256, 256
    yield ("matmul", k.matmul, [data("fp16", m * 192), data("fp16", n * 192), out("fp16", m * n), i32(m), i32(n),
                                i32(192)], {"BM": m, "BN": n, "BK": 64}, {"num_warps": 4, "num_stages": 2})


def export(row: Row) -> None:
    name, function, arguments, constants, options = row
    kinds = [kind for kind, _ in arguments]
    signature = dict(zip(function.arg_names, kinds + ["constexpr"] * len(constants)))
    # What the JIT knows of a tensor under 2 GiB.
    known = {(i,): [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * (kind[0] == "*")
             for i, kind in enumerate(kinds) if kind != "fp32"}
    made = triton.compile(ASTSource(function, signature, constants, known), GPUTarget("hip", CHIP, LANES), options)
    size = made.metadata.num_warps * LANES
    launch = {"kernel": made.metadata.name, "grid": [size], "workgroup": [size], "dynamic_lds": made.metadata.shared,
              "arguments": [argument for _, argument in arguments] + [{"value": "00" * 8}] * 2}
    (FOLDER / f"{name}.ll").write_text(made.asm["llir"])
    (FOLDER / f"{name}.hsaco").write_bytes(made.asm["hsaco"])
    (FOLDER / f"{name}.launch").write_text(json.dumps(launch) + "\n")


FOLDER.mkdir()
for each in {"plain": plain, "matrix": matrix, "oversized": oversized}[FAMILY]():
    export(each)
