"""Kernels give on the emulator what the same C gives on the host."""

import ctypes
import os
import random
import re
from pathlib import Path

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch, Value
from support import DAGMILL, run
from targets.amdgpu import random_kernels

KERNELS = Path(__file__).with_name("kernels")
TABLE = random.Random(1).choices(range(2**32), k=256)
ITEMS = 80  # so that the last wave is not full
SHARED_VALUES = (0x2f6b, 0x9e3779b8)
BATCHES = int(os.environ.get("DAGMILL_GPU_BATCHES", "3"))


def on_host(source, folder):
    run("gcc", "-w", "-shared", "-fPIC", f"-I{KERNELS}", source, "-o", folder / "host.so")
    return ctypes.CDLL(folder / "host.so")


def bitcode(source, chip, folder, *cflags):
    return gpu.bitcode(source, chip, folder, "-w", "-ffreestanding", f"-I{KERNELS}", *cflags)


def compare(source, code, folder):
    host, table = on_host(source, folder), (ctypes.c_uint32 * len(TABLE))(*TABLE)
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


def check(source, chip, folder, *flags, cflags=()):
    compare(source, gpu.dagmill_code(bitcode(source, chip, folder, *cflags), chip, *flags), folder)


@pytest.mark.parametrize("chip", gpu.CHIPS)
@pytest.mark.parametrize("name", ["calls", "pressure", "rarities"])
def test_written(name, chip, tmp_path):
    check(KERNELS / f"{name}.c", chip, tmp_path)


def metadata(code, key):
    return [int(number) for number in re.findall(rf"\.{key}: +(\d+)", run("llvm-readelf-22", "--notes", code).stdout)]


@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_arrays_stay_in_registers(chip, tmp_path):
    code = gpu.dagmill_code(bitcode(KERNELS / "arrays.c", chip, tmp_path), chip)
    compare(KERNELS / "arrays.c", code, tmp_path)
    assert set(metadata(code, "private_segment_fixed_size")) == {0}


@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_floats_go_in_pairs(chip, tmp_path):
    code = gpu.dagmill_code(bitcode(KERNELS / "pairs.c", chip, tmp_path), chip)
    compare(KERNELS / "pairs.c", code, tmp_path)
    packed = set(re.findall(r"v_pk_(\w+)_f32", run("llvm-objdump-22", "-d", code).stdout))
    assert packed == (set() if chip == "gfx1100" else {"add", "mul", "fma"})


@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_kernel_takes_few_more_registers_than_values(chip, tmp_path):
    source, count = tmp_path / "live.c", 80
    loads = "".join(f"u32 v{i} = ((const volatile GLOBAL u32 *)table)[id + {i}];" for i in range(count))
    folds = "".join(f"n = n * n + v{i};" for i in reversed(range(count)))
    source.write_text(f'#include "case.h"\nCASE(live) {{ {loads} {folds} return n; }}')
    code = gpu.dagmill_code(bitcode(source, chip, tmp_path), chip)
    compare(source, code, tmp_path)
    assert count <= metadata(code, "vgpr_count")[0] <= count * 4 // 3


@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_unoptimized(chip, tmp_path):
    check(KERNELS / "calls.c", chip, tmp_path, "-O0", cflags=["-O0", "-g"])


@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_calls_to_and_from_llc(chip, tmp_path):
    source, linked = KERNELS / "calls.c", tmp_path / "both.o"
    ours, theirs = tmp_path / "ours.bc", tmp_path / "theirs.bc"
    module = bitcode(source, chip, tmp_path)
    chosen = [f"--func={name}" for name in ("many_again", "shuffle", "aligned_array", "twice", "odd")]
    run("llvm-extract-22", *chosen, module, "-o", theirs)
    run("llvm-extract-22", "--delete", *chosen, module, "-o", ours)
    run(DAGMILL, ours, "-o", tmp_path / "ours.o")
    run("llc-22", f"-mcpu={chip}", "-filetype=obj", theirs, "-o", tmp_path / "theirs.o")
    run("llvm-objcopy-22", "--remove-section=.note", tmp_path / "theirs.o")
    run("ld.lld-22", "-r", tmp_path / "ours.o", tmp_path / "theirs.o", "-o", linked)
    compare(source, gpu.link(linked), tmp_path)


@pytest.mark.parametrize("batch", range(BATCHES))
def test_random(batch, tmp_path):
    source = tmp_path / "random.c"
    source.write_text(random_kernels.source(range(16 * batch, 16 * batch + 16)))
    check(source, gpu.CHIPS[batch % len(gpu.CHIPS)], tmp_path, cflags=["-O1" if batch % 2 else "-O2"])
