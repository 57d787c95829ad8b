"""Building AMDGPU code objects with LLVM's tools, and launching their kernels on the emulator.

out = Buffer("I", [0] * 64)
run(link(relocatable), Launch("fill", [out, Value("I", 7)], grid=64))
assert out.values == [7] * 64
"""

import json
import struct
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import support

EMULATOR = support.BUILD / "tests/gpu-emulator"
TRIPLE = "amdgcn-amd-amdhsa"
LANES = {"gfx90a": 64, "gfx942": 64, "gfx950": 64, "gfx1030": 32, "gfx1100": 32, "gfx1150": 32, "gfx1201": 32}
CHIPS = ("gfx90a", "gfx942", "gfx1100")  # those on which every test of the compiler runs


class RefusedError(Exception):
    """The emulator stopped, for the reason given."""


@dataclass
class Buffer:
    """Global memory, holding numbers of one `struct` format. A run replaces `values`."""

    format: str
    values: Sequence[float]

    def request(self):
        return {"buffer": struct.pack(f"<{len(self.values)}{self.format}", *self.values).hex()}


@dataclass
class Value:
    format: str
    value: float

    def request(self):
        return {"value": struct.pack(f"<{self.format}", self.value).hex()}


@dataclass
class Lds:
    size: int

    def request(self):
        return {"lds": self.size}


@dataclass
class Launch:
    """Sizes count work-items. Without `workgroup`, the grid is one workgroup."""

    kernel: str
    arguments: Sequence[Buffer | Value | Lds]
    grid: int | Sequence[int] = 1
    workgroup: int | Sequence[int] | None = None
    dynamic_lds: int = 0

    def request(self):
        sizes = {"grid": self.grid, "workgroup": self.workgroup or self.grid}
        shape = {key: [size] if isinstance(size, int) else size for key, size in sizes.items()}
        arguments = [each.request() for each in self.arguments]
        return {"kernel": self.kernel, **shape, "arguments": arguments, "dynamic_lds": self.dynamic_lds}


def run(code: Path, *launches: Launch, options: Sequence[str] = ()) -> str:
    """Updates the launches' buffers, and returns the trace, if one is asked for."""
    requests = "".join(json.dumps(launch.request()) + "\n" for launch in launches)
    command = [EMULATOR, *options, code, "/dev/stdin"]
    result = subprocess.run(command, input=requests, capture_output=True, text=True, check=False)
    if result.returncode == 1:
        raise RefusedError(result.stderr)
    result.check_returncode()
    for launch, answer in zip(launches, result.stdout.splitlines(), strict=True):
        buffers = [each for each in launch.arguments if isinstance(each, Buffer)]
        for buffer, text in zip(buffers, json.loads(answer)["buffers"], strict=True):
            buffer.values = [value for (value,) in struct.iter_unpack(f"<{buffer.format}", bytes.fromhex(text))]
    return result.stderr


def check(code: Path, *options: str) -> str:
    """What the emulator finds wrong with the code without running it."""
    return subprocess.run([EMULATOR, "--check", *options, code], capture_output=True, text=True, check=False).stderr


def link(relocatable: Path) -> Path:
    code = relocatable.with_suffix(".hsaco")
    subprocess.run(["ld.lld-22", "-shared", "--no-undefined", relocatable, "-o", code], check=True)
    return code


def bitcode(source: Path, chip: str, folder: Path, *flags: str) -> Path:
    """Optimized IR for a C or OpenCL source, which has no device library."""
    module = folder / f"{source.stem}.{chip}.bc"
    target = [f"--target={TRIPLE}", f"-mcpu={chip}", "-nogpulib"]
    subprocess.run(["clang-22", *target, "-O2", *flags, "-c", "-emit-llvm", source, "-o", module], check=True)
    return module


def dagmill_code(module: Path, chip: str, *flags: str) -> Path:
    relocatable = module.with_suffix(".dagmill.o")
    support.run(support.DAGMILL, "--verify", f"-mtriple={TRIPLE}", f"-mcpu={chip}", *flags, module, "-o", relocatable)
    code = link(relocatable)
    if faults := check(code, *["--wave64"] * any("+wavefrontsize64" in flag for flag in flags)):
        raise RefusedError(faults)
    return code


def llc_assembly(module: Path, chip: str) -> str:
    return subprocess.check_output(["llc-22", "-O2", f"-mcpu={chip}", module, "-o", "-"], text=True)


def llc_code(module: Path, chip: str, *flags: str) -> Path:
    relocatable = module.with_suffix(".o")
    subprocess.run(["llc-22", "-O2", f"-mcpu={chip}", *flags, "-filetype=obj", module, "-o", relocatable], check=True)
    return link(relocatable)


def assemble(text: str, chip: str, folder: Path, *flags: str) -> Path:
    relocatable = folder / "assembled.o"
    command = ["llvm-mc-22", f"-triple={TRIPLE}", f"-mcpu={chip}", *flags, "-filetype=obj", "-o", relocatable]
    subprocess.run(command, input=text, text=True, check=True)
    return link(relocatable)
