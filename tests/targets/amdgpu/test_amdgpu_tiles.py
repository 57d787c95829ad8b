"""Random kernels for the scheduler, the AGPRs and the spilling of tuples give what the same C gives on the host."""

import ctypes
import os
import re

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch, Value
from support import run
from targets.amdgpu import random_tiles
from targets.amdgpu.test_amdgpu_kernels import TABLE, bitcode, metadata, on_host

CHIPS = ("gfx942", "gfx1100", "gfx90a", "gfx1201", "gfx950")
FIRST = int(os.environ.get("DAGMILL_GPU_FIRST_BATCH", "0"))
BATCHES = int(os.environ.get("DAGMILL_GPU_BATCHES", len(CHIPS)))
PERIOD, ITEMS, KERNELS = 16, 128, 4
SHARED_VALUES = (0x2f6b, 0x9e377996)
WORDS = PERIOD * random_tiles.SLICE
MEMORY = [word * 0x9e3779b1 % 2**32 for word in range(WORDS)]


def expected(function, shared):
    out, x, table = ((ctypes.c_uint32 * len(words))(*words) for words in (MEMORY, MEMORY, TABLE))
    for item in range(PERIOD):
        function(out, x, table, ctypes.c_uint32(shared), item)
    return [list(words) * (ITEMS // PERIOD) for words in (out, x)]


@pytest.mark.parametrize("batch", range(FIRST, FIRST + BATCHES))
def test_random_tiles(batch, tmp_path):
    chip, source = CHIPS[batch % len(CHIPS)], tmp_path / "tiles.c"
    seeds = range(KERNELS * batch, KERNELS * batch + KERNELS)
    source.write_text(random_tiles.source(seeds, (4, 16, 16, 32) if chip.startswith("gfx9") else (8,)))
    code = gpu.dagmill_code(bitcode(source, chip, tmp_path, "-O1", *["-g"] * (batch % 7 == 0)), chip)
    memory = MEMORY * (ITEMS // PERIOD)
    launches = [Launch(f"tile{seed}", [*(Buffer("I", each) for each in (memory, memory, TABLE)), Value("I", n)], ITEMS)
                for seed in seeds for n in SHARED_VALUES]
    gpu.run(code, *launches)
    host = on_host(source, tmp_path)
    wrong = [launch.kernel for launch in launches if [buffer.values for buffer in launch.arguments[:2]] !=
             expected(getattr(host, launch.kernel), launch.arguments[3].value)]
    assert not wrong


@pytest.mark.parametrize("chip", ["gfx90a", "gfx942"])
def test_sums_fill_both_banks(chip, tmp_path):
    sums = range(14)
    (tmp_path / "full.c").write_text(f"""#include "tile.h"
        TILE(full, 256) {{
          {"".join(f"v32 s{i} = {{0}};" for i in sums)}
          for (u32 i = 0; i < n; i++) {{
            {"".join(f"s{i} = MULTIPLY32(n, table[ITEM + i + {i}], s{i});" for i in sums)}
          }}
          {"".join(f"((GLOBAL v32 *)out)[ITEM * 16 + {i}] = s{i};" for i in sums)}
        }}""")
    code = gpu.dagmill_code(bitcode(tmp_path / "full.c", chip, tmp_path), chip)
    assert metadata(code, "private_segment_fixed_size") == [0]
    assert metadata(code, "agpr_count")[0] >= 192
    text = run("llvm-objdump-22", "-d", code).stdout
    assert not re.search(r"accvgpr|v_mov_b64|v_pk_mov", text[text.index("v_mfma"):text.rindex("v_mfma")])


def test_sums_that_start_at_zero_stay_in_place(tmp_path):
    """The first multiplies may not write over their factors, which die there."""
    factors = "const volatile GLOBAL v4 *f = (const GLOBAL v4 *)table + ITEM;"
    step = "{{ v4 a = *f, b = *f; s{0} = __builtin_amdgcn_mfma_i32_32x32x32_i8(a, b, s{0}, 0, 0, 0); }}"
    steps = "".join(step.format(i) for i in range(3))
    (tmp_path / "zero.c").write_text(f"""#include "tile.h"
        typedef int i16 __attribute__((ext_vector_type(16)));
        TILE(zero, 256) {{
          {factors} i16 s0 = {{0}}, s1 = {{0}}, s2 = {{0}};
          if (n & 1) {{ {steps} for (u32 i = 0; i < n; i += 2) {{ {steps} }} }}
          {"".join(f"((GLOBAL i16 *)out)[ITEM * 4 + {i}] = s{i};" for i in range(3))}
        }}""")
    code = gpu.dagmill_code(bitcode(tmp_path / "zero.c", "gfx950", tmp_path), "gfx950")
    assert metadata(code, "vgpr_count")[0] <= 3 * 16 + 6 * 4 + 8


def test_reloads_overlap(tmp_path):
    words = range(320)
    (tmp_path / "spills.c").write_text(f"""#include "tile.h"
        TILE(spills, 256) {{
          volatile GLOBAL u32 *own = out + ITEM;
          {"".join(f"u32 w{i} = *own;" for i in words)}
          {"".join(f"*x = w{i} * n; __builtin_amdgcn_wave_barrier();" for i in words)}
        }}""")
    code = gpu.dagmill_code(bitcode(tmp_path / "spills.c", "gfx1100", tmp_path), "gfx1100")
    text = run("llvm-objdump-22", "-d", code).stdout
    reloads = re.findall(r"scratch_load_b32 (v\d+)", text)
    assert len(reloads) > 50
    assert len(set(reloads[:12])) > 8


def test_a_large_workgroup_leaves_room_for_another(tmp_path):
    """The loads could use any number of registers to start early."""
    sums = range(6)
    steps = "".join(f"{{ v4 f = ((const GLOBAL v4 *)table)[ITEM + i + {512 * k}]; s{k % 6} = MULTIPLY16(f[0] ^ f[1], "
                    f"f[2] ^ f[3], s{k % 6}); }}" for k in range(24))
    (tmp_path / "large.c").write_text(f"""#include "tile.h"
        TILE(large, 512) {{
          {"".join(f"v16 s{i} = {{0}};" for i in sums)}
          for (u32 i = 0; i < n; i++) {{ {steps} }}
          {"".join(f"((GLOBAL v16 *)out)[ITEM * 8 + {i}] = s{i};" for i in sums)}
        }}""")
    code = gpu.dagmill_code(bitcode(tmp_path / "large.c", "gfx942", tmp_path), "gfx942")
    assert metadata(code, "vgpr_count")[0] <= 128
    assert metadata(code, "private_segment_fixed_size") == [0]
