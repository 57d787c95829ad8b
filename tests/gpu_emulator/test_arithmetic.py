"""C expressions give the same bits on the emulator as on the host, on the vector unit and on the scalar unit."""

import ctypes
import math
import random
import struct
import subprocess

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch

COUNT = 192

PRELUDE = """
typedef __UINT8_TYPE__ u8; typedef __UINT16_TYPE__ u16; typedef __UINT32_TYPE__ u32; typedef __UINT64_TYPE__ u64;
typedef __INT8_TYPE__ i8; typedef __INT16_TYPE__ i16; typedef __INT32_TYPE__ i32; typedef __INT64_TYPE__ i64;
typedef _Float16 f16; typedef float f32; typedef double f64;
#define VECTOR(type, count) typedef type type##x##count __attribute__((ext_vector_type(count)));
VECTOR(u8, 4) VECTOR(u16, 2) VECTOR(i16, 2) VECTOR(f16, 2) VECTOR(f32, 2)
#define E(name) __builtin_elementwise_##name
#define BITS (8 * sizeof a)
#define FUNCTION(name, T, expression) static u64 name(const u64 *in) { \\
  T a, b, c; u64 bits = 0; __builtin_memcpy(&a, in, sizeof a); \\
  __builtin_memcpy(&b, in + 1, sizeof b); __builtin_memcpy(&c, in + 2, sizeof c); \\
  T result = expression; __builtin_memcpy(&bits, &result, sizeof result); return bits; }
#ifdef __AMDGPU__
#define KERNEL(name, function, index) __attribute__((amdgpu_kernel, visibility("protected"))) \\
  void name(const u64 *restrict in, u64 *restrict out) { out[index] = function(in + 3 * index); }
#define CASE(n, ...) FUNCTION(f##n##_, __VA_ARGS__) \\
  KERNEL(vector##n, f##n##_, __builtin_amdgcn_workitem_id_x()) \\
  KERNEL(scalar##n, f##n##_, __builtin_amdgcn_workgroup_id_x())
#else
#define CASE(n, ...) FUNCTION(f##n##_, __VA_ARGS__) u64 host##n(const u64 *in) { return f##n##_(in); }
#endif
"""

EXPRESSIONS = {
    "u16 i16 u32 i32 u64 i64": [
        "a * b + c - 77",
        "b > 0 ? a / b + a % b * 3 : c",
        "(a >> (b & (BITS - 1))) ^ (a << (c & (BITS - 1)))",
        "E(min)(E(max)(a, b), c)",
        "E(add_sat)(a, b) ^ E(sub_sat)(a, c)",
        "(a & b) | (~a & c)",
        "(a < b) + 2 * (a >= c) + 4 * (b != 1000) + 8 * (c > -300)",
    ],
    "u32 u64": [
        "__builtin_clzg(a, 99) + 128 * __builtin_ctzg(b, 99) + 16384 * __builtin_popcountg(c)",
        "E(bitreverse)(a) + E(fshr)(a, b, c)",
        "(unsigned __int128)a * b >> BITS",
        "(a >> 5 & 0x3ff) + ((i32)(b << 7) >> 20) + __builtin_bswap32(c)",
        "(a & 0xffffff) * (b & 0xffffff)",
        "(i64)((i32)b >> 8) * ((i32)c >> 8) + a",
        "(u8)(a >> 8) * (i8)(b >> 16) + (u16)(c >> 16)",
    ],
    "u16x2 i16x2 u8x4": ["a * b.y + c", "E(max)(a, b) - (c >> 3)", "E(add_sat)(a, b) << (c & 7)"],
    "f16 f32 f64 f16x2 f32x2": [
        "a * b - E(abs)(c)",
        "a / b",
        "E(fma)(a, -b, c)",
        "E(sqrt)(a)",
        "E(floor)(a) + E(rint)(b) * 2",
    ],
    "f16 f32 f64": [
        "a < b ? c : !(a >= c) ? -b : 0.5",
        "E(abs)(a) < 30000 ? (i32)a : __builtin_isnormal(b)",
        "(f32)a + (f16)(f32)b",
    ],
}
CASES = [(name, text) for names, texts in EXPRESSIONS.items() for name in names.split() for text in texts]
FLOAT_FORMATS = {"f16": "e", "f32": "f", "f64": "d", "f16x2": "2e", "f32x2": "2f"}


def random_bits(generator, width):
    """Mostly any bits; else the edges of the integers and of the floats."""
    top, fraction = 1 << (width - 1), {16: 10, 32: 23}.get(width, 52)
    denormal = generator.getrandbits(min(fraction, width))
    edges = [0, 1, 3, top, top - 1, 2 * top - 1, top - (1 << fraction), top // 2, denormal]
    return generator.choice(edges) % (2 * top) if generator.random() < 0.3 else generator.getrandbits(width)


def inputs(number):
    generator, width = random.Random(number), int(CASES[number][0][1:].partition("x")[0])
    return [sum(random_bits(generator, width) << start for start in range(0, 64, width)) for _ in range(3 * COUNT)]


def canonical(name, bits):
    """Any NaN is as good as another."""
    if name not in FLOAT_FORMATS:
        return bits
    numbers = struct.unpack_from(FLOAT_FORMATS[name], struct.pack("Q", bits))
    return ["nan" if math.isnan(number) else number.hex() for number in numbers]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("arithmetic") / "cases.c"
    path.write_text(PRELUDE + "".join(f"CASE({number}, {name}, {text})\n" for number, (name, text) in enumerate(CASES)))
    return path


FLAGS = ["-w", "-fwrapv", "-ffp-contract=off", "-fno-math-errno", "-Xclang", "-ffloat16-excess-precision=none"]


@pytest.fixture(scope="module")
def expected(source):
    library = source.with_suffix(".so")
    subprocess.run(["clang-22", "-O1", *FLAGS, "-shared", "-fPIC", source, "-lm", "-o", library], check=True)
    host, results = ctypes.CDLL(str(library)), []
    for number, (name, _) in enumerate(CASES):
        function, values = host[f"host{number}"], inputs(number)
        function.restype = ctypes.c_uint64
        triples = ((ctypes.c_uint64 * 3)(*values[start:start + 3]) for start in range(0, len(values), 3))
        results.append([canonical(name, function(triple)) for triple in triples])
    return results


@pytest.mark.parametrize("chip", [chip for chip in gpu.LANES if chip != "gfx1150"])
def test_same_bits_as_the_host(chip, source, expected, tmp_path):
    code = gpu.llc_code(gpu.bitcode(source, chip, tmp_path, *FLAGS), chip)
    launches = {
        (number, unit): Launch(f"{unit}{number}", [Buffer("Q", inputs(number)), Buffer("Q", [0] * COUNT)], COUNT, group)
        for number in range(len(CASES))
        for unit, group in (("vector", COUNT), ("scalar", 1))
    }
    gpu.run(code, *launches.values())
    wrong = [
        f"{launch.kernel} {CASES[number]} of {inputs(number)[3 * index : 3 * index + 3]} gives {bits:#x}"
        for (number, _), launch in launches.items()
        for index, bits in enumerate(launch.arguments[1].values)
        if canonical(CASES[number][0], bits) != expected[number][index]
    ]
    assert not wrong, "\n".join(wrong)
