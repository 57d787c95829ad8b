"""`import dagmill_triton`. Triton is slow to start, so one test makes all the checks of one process."""
import json
import os
import re
from pathlib import Path

import pytest
from gpu_emulator import gpu
from support import BUILD, DAGMILL, ROOT, built, run
from support.tools import triton_python

pytestmark = pytest.mark.outside


def run_triton(folder, *words):
    built("product")
    return run(triton_python(), "-B", *words, cwd=folder,
               env={**os.environ, "PYTHONPATH": str(BUILD), "TRITON_CACHE_DIR": str(folder / "cache")})


def axpy(code, x, y, factor, lanes=64):
    out = gpu.Buffer("f", [y] * 256)
    arguments = [gpu.Buffer("f", [x] * 256), out, gpu.Value("f", factor), gpu.Value("Q", 0), gpu.Value("Q", 0)]
    gpu.run(code, gpu.Launch("axpy", arguments, grid=4 * lanes))
    (value,) = set(out.values)
    return value


def test_the_import_swaps_the_back_end(tmp_path):
    run_triton(tmp_path, Path(__file__).with_name("triton_session.py"))
    seen = json.loads((tmp_path / "session.json").read_text())
    assert seen.pop("earlier_hook") == [5] * 8
    code = {label: tmp_path / f"{label}.hsaco" for label in seen}
    by_llvm = {label for label in seen if b"dagmill 0" not in code[label].read_bytes()}
    assert by_llvm == {"plain", "refused", "unhooked"} and all(each["name"] == "axpy" for each in seen.values())
    assert [seen[label]["generator"] for label in ("plain", "swapped", "refused")] == [None, "dagmill", "llvm"]

    # The cache's keys
    assert seen["cached"] == seen["swapped"] and seen["unhooked"] == seen["plain"]
    assert len({each["hash"] for each in seen.values()}) == len(seen) - 2

    # Options
    near, tiny = 1 + 2**-12, 2**-140
    assert axpy(code["swapped"], 3, 1, 5) == axpy(code["wave32"], 3, 1, 5, lanes=32) == 16
    assert axpy(code["swapped"], near, -1 - 2**-11, near) == 2**-24
    assert axpy(code["unfused"], near, -1 - 2**-11, near) == 0
    assert axpy(code["swapped"], tiny, 0, 1) == tiny and axpy(code["flushed"], tiny, 0, 1) == 0
    assert "axpy" in run(DAGMILL, "report", *tmp_path.glob("my profiles/*")).stdout

    # The text is readable, and Triton's assembler takes it once it is edited.
    assert re.search(r"(?s)axpy:.*v_fma.*s_endpgm", seen["swapped"]["text"])
    registers = re.search(r"\.vgpr_count: +(\d+)", run("llvm-readelf-22", "-n", code["swapped"]).stdout)[1]
    assert seen["swapped"]["resources"]["vgprs"] == int(registers)
    assert re.search(rf"\.vgpr_count: +{registers}\n", seen["swapped"]["text"])
    assert "edited" in run("llvm-nm-22", code["edited"]).stdout and axpy(code["edited"], 3, 1, 5) == 16

    (warning,) = [warning for each in seen.values() for warning in each["warnings"]]
    assert re.fullmatch(r"FallbackWarning: .*gfx908.*using LLVM's back end", warning)


def test_the_example(tmp_path):
    result = run_triton(tmp_path, ROOT / "examples/triton/sweep.py", "dagmill")
    objects = list(tmp_path.glob("cache/*/*.hsaco"))
    assert not result.stderr and len(objects) == 8 and all(b"dagmill 0" in path.read_bytes() for path in objects)
