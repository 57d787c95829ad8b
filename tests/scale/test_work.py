"""Bounds on the work that hard inputs take, in host instructions as valgrind counts them."""

import re

import pytest
from support import built, run

pytestmark = pytest.mark.outside
GPU = ("-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942")


def instructions(source, *flags):
    done = run("valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null", built("dagmill"),
               "-j1", *flags, source, "-o", source.with_suffix(".o"))
    return int(re.search(r"I +refs: +([\d,]+)", done.stderr)[1].replace(",", ""))


def scattered_accesses(count, folder):
    """One block, in which every address could be computed at the start, and most are needed again much later."""
    lines = ["define i32 @scatter(i32 %v0, ptr %p) {"]
    for i in range(count):
        lines += [f"%from{i} = getelementptr i32, ptr %p, i32 {i * 29 % 3001}", f"%l{i} = load i32, ptr %from{i}",
                  f"%m{i} = mul i32 %v{i}, 33", f"%v{i + 1} = xor i32 %m{i}, %l{i}",
                  f"%to{i} = getelementptr i32, ptr %p, i32 {i * 13 % 3001}", f"store i32 %v{i + 1}, ptr %to{i}"]
    source = folder / f"scatter{count}.ll"
    source.write_text("\n".join([*lines, f"ret i32 %v{count}", "}"]))
    return source


def test_scheduling_a_crowded_block_is_linear_and_cheap(tmp_path):
    small, large = scattered_accesses(500, tmp_path), scattered_accesses(2000, tmp_path)
    work = instructions(large, *GPU, "-O2")
    assert work < 6 * instructions(small, *GPU, "-O2")
    assert work < 5 * instructions(large, *GPU, "-O0")
