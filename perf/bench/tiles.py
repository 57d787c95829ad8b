"""Triton's kernels. Each runs one workgroup on the emulator, whose trace is timed on a model of one SIMD."""
import json
import re
import subprocess
from math import ceil
from pathlib import Path

from chips import CHIPS, Chip
from inputs import HERE, kept, triton_python
from measure import Bench, Table, output
from simd_model import cycles_per_wave

FLAGS = ("-O3", "-fp-contract=fast")  # as Triton sets them


def exported(bench: Bench, chip: Chip, family: str) -> Path:
    scripts, python = HERE / "triton_kernels", triton_python(bench)
    return kept(bench, family, [chip, *sorted(scripts.glob("*.py"))], lambda out: output(
        "env", f"TRITON_CACHE_DIR={out.with_name('cache')}", python, "-B", scripts / "export.py", chip.name, family,
        out))


def cycles(bench: Bench, chip: Chip, code: Path, launch: Path) -> float:
    """Of the first wave, at the kernel's occupancy."""
    command: list[str | Path] = [bench.build / "tests/gpu-emulator", "--trace", code, launch]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as emulator:
        assert emulator.stderr
        trace = [re.split(r": | +exec=", line)[1] for line in emulator.stderr if line.startswith("0.0 ")]
    if emulator.returncode:
        raise SystemExit(f"the emulator stops in {code}, for {launch}")
    request = json.loads(launch.read_text())
    (resident,) = chip.occupancies(code, request["dynamic_lds"]).values()
    return cycles_per_wave(chip, trace, resident, ceil(request["workgroup"][0] / chip.wavefront / 4))


def measure(bench: Bench) -> None:
    """Speed on Triton's kernels, and their modelled cycles against those of Triton's own code."""
    output("ninja", "-C", bench.build, "tests/gpu_emulator/gpu-emulator.stamp")
    for name in bench.chosen(each for each in CHIPS if each != "gfx1030"):
        chip = CHIPS[name]
        table = Table(name, ("llc/-j1", ".1f"), ("modelled cycles/Triton's", ".2f"))
        for family in bench.chosen(["plain", "matrix", "oversized"]):
            folder = exported(bench, chip, family)
            for kernel in bench.chosen(sorted(path.stem for path in folder.glob("*.ll"))):
                ours, theirs = bench.race(*bench.rivals(folder / f"{kernel}.ll", *chip.flags, *FLAGS))
                output("ld.lld-22", "-shared", "ours.o", "-o", "ours.hsaco")
                own, other = (cycles(bench, chip, code, folder / f"{kernel}.launch")
                              for code in (Path("ours.hsaco"), folder / f"{kernel}.hsaco"))
                table.row(f"  {kernel}", theirs.cpu / ours.cpu, own / other)
            table.mean(family)
