"""llc's and dagmill's code for whole kernels computes the right values, and llc's fails once it is damaged."""

import functools
import itertools
import operator
import random
import re
import subprocess
from pathlib import Path

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch, Lds, Value

KERNELS = Path(__file__).with_name("kernels")
DEVICE_LIBRARIES = Path("/usr/lib/x86_64-linux-gnu/amdgcn/bitcode")


@pytest.fixture(scope="module", params=["gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"])
def chip(request):
    return request.param


@pytest.fixture(scope="module")
def module(chip, tmp_path_factory):
    flags = ["-cl-std=CL2.0", "-cl-no-stdinc", "-mllvm", "-amdgpu-internalize-symbols"]
    return gpu.bitcode(KERNELS / "programs.cl", chip, tmp_path_factory.mktemp(chip), *flags)


@pytest.fixture(scope="module", params=[gpu.llc_code, gpu.dagmill_code])
def code(request, module, chip):
    return request.param(module, chip)


def transform(code, kernel, values, *arguments):
    buffer = Buffer("I", values)
    gpu.run(code, Launch(kernel, [buffer, *arguments], len(values)))
    return buffer.values


def collatz(number):
    steps = 0
    while number != 1:
        number, steps = 3 * number + 1 if number % 2 else number // 2, steps + 1
    return steps


def damaged(module, chip, folder, kernel, pattern):
    """The code without the kernel's last line that matches."""
    text = gpu.llc_assembly(module, chip)
    start = text.index(f"\n{kernel}:")
    *_, line = re.compile(pattern).finditer(text, start, text.index("s_endpgm", start))
    return gpu.assemble(text[:line.start()] + text[line.end():], chip, folder)


def test_code_passes_the_static_check(code):
    assert gpu.check(code) == ""


def test_divergent_loop(code):
    assert transform(code, "collatz", range(1, 101)) == [collatz(number) for number in range(1, 101)]


def test_removed_wait_is_refused(module, chip, tmp_path):
    code = damaged(module, chip, tmp_path, "collatz", r"s_waitcnt vmcnt\(0\)|s_wait_loadcnt 0x0")
    with pytest.raises(gpu.RefusedError, match=r"0x\w+: v_\w+ .*: missing s_wait.*(vm|load)cnt\(0\): it reads v\d"):
        transform(code, "collatz", range(1, 33))


def test_removed_exec_restore_loses_lanes(module, chip, tmp_path):
    code = damaged(module, chip, tmp_path, "collatz", r"s_or_b\d\d exec(_lo)?, exec.*")
    # The lane that skips the loop is never switched on again, so it stores nothing.
    assert transform(code, "collatz", [1, 2, 3]) == [1, collatz(2), collatz(3)]


def test_removed_barrier_shows(module, chip, tmp_path):
    code = damaged(module, chip, tmp_path, "reverse", r"s_barrier(_wait -1)?\n")
    assert transform(code, "reverse", range(256))[0] != 255


def test_recursive_and_indirect_calls(code):
    assert transform(code, "calls", range(12)) == [0, 1, 1, 9, 3, 25, 8, 49, 21, 81, 55, 121]


def test_flat_pointers_reach_every_space(code):
    parts = [(item % 40, 100 + item, 5) for item in range(200)]
    expected = [sum(part) + 2 * part[item % 3] for item, part in enumerate(parts)]
    assert transform(code, "spaces", [5] * 200, Lds(800)) == expected


def test_lds_beyond_its_size_is_refused(code):
    with pytest.raises(gpu.RefusedError, match="writes 4 bytes at offset 796 of LDS of 796 bytes"):
        transform(code, "spaces", [5] * 200, Lds(796))


def test_indexed_registers(code):
    rows, expected = Buffer("I", range(16 * 20)), list(range(16 * 20))
    gpu.run(code, Launch("indexing", [rows, Value("I", 3), Value("I", 11)], 20))
    for item in range(20):
        expected[16 * item + 11] = expected[16 * item + 3] + expected[16 * item + item % 16]
    assert rows.values == expected


def test_barrier(code):
    assert transform(code, "reverse", range(256)) == list(reversed(range(256)))


def test_atomics(code):
    values = random.Random(1).sample(range(1, 10000), 150)
    totals = Buffer("i", [0] * 3)
    earlier = transform(code, "atomics", values, totals)
    assert totals.values == [sum(values), functools.reduce(operator.xor, values), max(values)]
    in_turn = sorted(zip(earlier, values, strict=True))
    assert sorted(earlier) == list(itertools.accumulate((value for _, value in in_turn), initial=0))[:-1]


def test_cross_lane_moves(code, chip):
    lanes = gpu.LANES[chip]
    out = Buffer("I", [0] * 6 * lanes)
    gpu.run(code, Launch("exchanges", [out], lanes))
    for lane in range(lanes):
        shifted = 1000 + lane - 2 if lane % 16 >= 2 else 7
        expected = [999 + lanes - lane, 1000 + (lane ^ 5), shifted, 1000 + (lane ^ 3), 1009, (lanes + 2) // 3]
        assert out.values[6 * lane:6 * lane + 6] == expected


def test_buffer_resources_check_their_range(code):
    out = Buffer("I", [9] * 6)
    transform(code, "resources", [10, 20, 30, 40, 50, 60], out, Value("I", 3))
    assert out.values == [11, 21, 31, 1, 9, 9]


def test_matrix_multiply(code, chip):
    shapes = [("multiply", "e", "f", 16), ("multiply_floats", "f", "f", 32), ("multiply_doubles", "d", "d", 16)]
    generator = random.Random(2)
    for kernel, element, total, size in shapes[:{"gfx9": 3, "gfx10": 0}.get(chip[:-2], 1)]:
        left, right = (generator.choices(range(-9, 10), k=size * size) for _ in range(2))
        product = Buffer(total, [0] * size * size)
        gpu.run(code, Launch(kernel, [Buffer(element, left), Buffer(element, right), product], gpu.LANES[chip]))
        rows = [left[start:start + size] for start in range(0, size * size, size)]
        assert product.values == [sum(map(operator.mul, row, right[j::size])) for row in rows for j in range(size)]


def test_trace_shows_results(code):
    trace = gpu.run(code, Launch("collatz", [Buffer("I", [27, 2])], 2), options=["--trace"])
    assert re.search(r"^0\.0 0x\w+: global_load_.* exec=3 .* v\d+=1b,2$", trace, re.MULTILINE)


def test_endless_loop_is_stopped(code):
    with pytest.raises(gpu.RefusedError, match="still running after 1000 instructions"):
        gpu.run(code, Launch("collatz", [Buffer("I", [0])]), options=["--max-instructions=1000"])


def rocprim_bitcode(chip, folder):
    lanes, module = gpu.LANES[chip], folder / "sort.bc"
    nearest = {"gfx90a": "90a", "gfx942": "940", "gfx1100": "1030"}[chip]
    libraries = ["hip", "ockl", f"oclc_isa_version_{nearest}"]
    libraries += [f"oclc_wavefrontsize64_{'on' if lanes == 64 else 'off'}", "oclc_abi_version_500"]
    flags = ["-std=c++17", "--cuda-device-only", f"--offload-arch={chip}", "--rocm-path=/usr", "-nogpulib", "-O2", "-w"]
    flags += ["-D__HIP_PLATFORM_AMD__", f"-D__AMDGCN_WAVEFRONT_SIZE={lanes}"]
    # rocPRIM 5.3 predates gfx1100; its code for gfx1030 suits it.
    flags += ["-D__gfx1030__"] if lanes == 32 else []
    for name in libraries:
        flags += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", DEVICE_LIBRARIES / f"{name}.bc"]
    subprocess.run(["clang-22", *flags, "-c", "-emit-llvm", KERNELS / "sort.hip", "-o", module], check=True)
    return module


@pytest.mark.parametrize("chip", ["gfx90a", "gfx942", "gfx1100"])
def test_rocprim_sorts(chip, tmp_path):
    module = rocprim_bitcode(chip, tmp_path)
    codes = [gpu.llc_code(module, chip), gpu.dagmill_code(module, chip)]
    keys = random.Random(3).choices(range(-(2**31), 2**31), k=1024)
    for code, kernel in itertools.product(codes, ("radix_sort", "bitonic_sort")):
        buffer = Buffer("i", keys)
        gpu.run(code, Launch(kernel, [buffer], 256))
        assert buffer.values == sorted(keys)
