"""Kernels give on the emulator what the same C gives on the host."""

import ctypes
import os
import random
import re
from pathlib import Path

import pytest
from amdgpu import random_kernels
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch, Value
from support import run

KERNELS = Path(__file__).with_name("kernels")
TABLE = random.Random(1).choices(range(2**32), k=256)
ITEMS = 80  # so that the last wave is not full
SHARED_VALUES = (0x2f6b, 0x9e3779b8)
BATCHES = int(os.environ.get("DAGMILL_GPU_BATCHES", "3"))


def on_host(source, folder):
    run("gcc", "-w", "-shared", "-fPIC", f"-I{KERNELS}", source, "-o", folder / "host.so")
    return ctypes.CDLL(folder / "host.so")


def compare(source, chip, folder, *flags, cflags=()):
    host, table = on_host(source, folder), (ctypes.c_uint32 * len(TABLE))(*TABLE)
    code = gpu.dagmill_code(gpu.bitcode(source, chip, folder, "-w", "-ffreestanding", f"-I{KERNELS}", *cflags), chip, *flags)
    launches = [Launch(name, [Buffer("I", [0] * ITEMS), Value("I", shared), Buffer("I", TABLE)], ITEMS)
                for name in re.findall(r"CASE\((\w+)\)", source.read_text()) for shared in SHARED_VALUES]
    gpu.run(code, *launches)
    wrong = []
    for launch in launches:
        out, shared, _ = launch.arguments
        function = getattr(host, launch.kernel)
        if out.values != [function(item, ctypes.c_uint32(shared.value), table) % 2**32 for item in range(ITEMS)]:
            wrong.append(launch.kernel)
    assert not wrong


@pytest.mark.parametrize("chip", gpu.CHIPS)
@pytest.mark.parametrize("name", ["calls", "pressure"])
def test_written(name, chip, tmp_path):
    compare(KERNELS / f"{name}.c", chip, tmp_path)


@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_unoptimized(chip, tmp_path):
    compare(KERNELS / "calls.c", chip, tmp_path, "-O0", cflags=["-O0", "-g"])


@pytest.mark.parametrize("batch", range(BATCHES))
def test_random(batch, tmp_path):
    source = tmp_path / "random.c"
    source.write_text(random_kernels.source(range(16 * batch, 16 * batch + 16)))
    compare(source, gpu.CHIPS[batch % len(gpu.CHIPS)], tmp_path, cflags=["-O1" if batch % 2 else "-O2"])
