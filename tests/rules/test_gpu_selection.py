"""AMDGPU's selected code computes what a native build of the same IR does, and every selection rule fires."""
import ctypes
import struct
from random import Random

from gpu_cases import CASES
from gpu_emulator import gpu
from support import CLANG, DAGMILL, ROOT, run
from support.expressions import module, shape, statements
from support.rules import Firings, rule_files

ITEMS, SLOT = 16, 16  # the work-items, and the bytes that each has for a value
POINTER = "ptr addrspace(1)"
SPREADS = ("abc", "", "c")  # the inputs that differ by lane
CHIPS = ("gfx942", "gfx1100")
# These reach the rules for memory, control and intrinsics, and other tests run them.
PROGRAMS = [*sorted((ROOT / "tests/targets/amdgpu/kernels").glob("*.c")),
            ROOT / "tests/gpu_emulator/kernels/programs.cl"]
CFLAGS = {".c": ["-w", "-ffreestanding"], ".cl": ["-cl-std=CL2.0", "-cl-no-stdinc"]}


def kernel(name, kind, text, spread):
    places = [f"%{letter}.at = getelementptr [{SLOT} x i8], {POINTER} %{letter}.all, i32 "
              + ("%lane" if letter in spread else "0") for letter in "abc"]
    parameters = ", ".join(f"{POINTER} noalias %{letter}.all" for letter in "abcr")
    return "\n".join([f"define amdgpu_kernel void @{name}({parameters}) {{",
                      "%lane = call i32 @llvm.amdgcn.workitem.id.x()", *places,
                      f"%out = getelementptr [{SLOT} x i8], {POINTER} %r.all, i32 %lane",
                      statements(kind, text, POINTER)[0], "}\n"])


def draw_slot(rng, kind):
    """Small integers come often, so that compares find equal lanes. Floats are never zero, nor far from one."""
    element = shape(kind)[1]
    bits = int(element[1:])
    if element[0] == "f":
        lanes = [(rng.randrange(-400, 400) + 0.5) / 8 for _ in range(8 * SLOT // bits)]
        return struct.pack(f"<{len(lanes)}{'efd'[bits // 32]}", *lanes)
    lanes = [rng.choice((rng.getrandbits(bits), rng.getrandbits(bits), rng.randrange(-3, 4), 1 << (bits - 1)))
             for _ in range(8 * SLOT // bits)]
    return b"".join((lane % 2**bits).to_bytes(bits // 8, "little") for lane in lanes)


def buffers(inputs):
    return [gpu.Buffer("B", data) for data in (*map(b"".join, inputs), bytes(SLOT * ITEMS))]


def on_host(function, inputs, spread):
    results = b""
    for item in range(ITEMS):
        slots = [ctypes.create_string_buffer(values[item * (letter in spread)], 2 * SLOT)
                 for letter, values in zip("abc", inputs)] + [ctypes.create_string_buffer(2 * SLOT)]
        function(*slots)
        results += slots[-1].raw[:SLOT]
    return results


def test_results_are_the_native_ones(tmp_path):
    cases = [(kind, text) for kind, texts in CASES.items() for text in texts]
    (tmp_path / "native.ll").write_text(module(cases))
    run(CLANG, "-w", "-shared", "-fPIC", tmp_path / "native.ll", "-lm", "-o", tmp_path / "native.so")
    native, rng = ctypes.CDLL(tmp_path / "native.so"), Random(1)
    inputs = {kind: [[draw_slot(rng, kind) for _ in range(ITEMS)] for _ in "abc"] for kind in CASES}
    runs = {f"f{number}_{spread}": (kind, text, spread, on_host(native[f"f{number}"], inputs[kind], spread))
            for number, (kind, text) in enumerate(cases) for spread in SPREADS}
    source = tmp_path / "cases.ll"
    source.write_text("".join(kernel(name, *case[:3]) for name, case in runs.items()))

    firings = Firings(tmp_path)
    for chip in CHIPS:
        launches = [gpu.Launch(name, buffers(inputs[kind]), ITEMS) for name, (kind, *_) in runs.items()]
        gpu.run(gpu.dagmill_code(source, chip, *firings.flags()), *launches)
        assert [(chip, *runs[launch.kernel][:3]) for launch in launches
                if bytes(launch.arguments[-1].values) != runs[launch.kernel][-1]] == []
    for program in PROGRAMS:
        code = gpu.bitcode(program, CHIPS[0], tmp_path, *CFLAGS[program.suffix])
        run(DAGMILL, *firings.flags(), code, "-o", tmp_path / "program.o")
    for source in sorted((ROOT / "tests/isel/amdgpu").glob("*.ll")):
        for line in source.read_text().splitlines():
            if line.startswith("; flags:"):
                run(DAGMILL, *firings.flags(), *line.split()[2:], source, "-o", tmp_path / "program.o")
    firings.require_all(rule_files("select", "targets/amdgpu"),
                        "Add an expression for each to tests/rules/gpu_cases.py, or a case to tests/isel/amdgpu/.")
