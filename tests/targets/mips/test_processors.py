"""Code for each named processor runs on it, and holds nothing that it lacks."""
import re
from pathlib import Path

import pytest
from support import CLANG, DAGMILL, run

SOURCE = Path(__file__).with_name("processors.c")

# qemu has no MIPS II. Its nearest, the R4000, takes such code as an n32 program.
QEMU_CPUS = {"mips2": "R4000", "mips3": "R4000", "mips4": "VR5432", "octeon": "Octeon68XX", "octeon+": "Octeon68XX",
             "i6400": "I6400", "i6500": "I6500"}

# Octeon has no FPU, and qemu leaves the VR5432's multiply-adds disabled.
CFLAGS = {"octeon": ["-DNO_FLOATS"], "octeon+": ["-DNO_FLOATS"], "mips4": ["-ffp-contract=off"]}


@pytest.fixture(scope="module", name="expected")
def native_outputs(tmp_path_factory):
    program = tmp_path_factory.mktemp("native") / "processors"
    outputs = []
    for flags in [], ["-DNO_FLOATS"]:
        run(CLANG, "-O1", "-fwrapv", *flags, SOURCE, "-o", program)
        outputs.append(run(program).stdout)
    return outputs


def compile_for(cpu, folder, *flags):
    triple, calls = ("mipsel-linux-gnu", 6000) if cpu == "mips2" else ("mips64el-linux-gnuabi64", 5000)
    run(CLANG, f"--target={triple}", f"-march={cpu}", "-O2", "-fwrapv", "-fno-pic", "-mno-abicalls", "-w",
        *CFLAGS.get(cpu, []), f"-DSYSTEM_CALLS={calls}", "-c", "-emit-llvm", SOURCE, "-o", folder / "module.bc")
    for output in "module.o", "module.s":
        run(DAGMILL, "--verify", *flags, folder / "module.bc", "-o", folder / output)
    return (folder / "module.s").read_text()


@pytest.mark.parametrize(("cpu", "level"), [*((cpu, "-O2") for cpu in QEMU_CPUS), ("mips2", "-O0")])
def test_runs_on_the_processor(tmp_path, expected, cpu, level):
    compile_for(cpu, tmp_path, level)
    program = tmp_path / "program"
    run("mips64el-linux-gnuabi64-as", f"-march={cpu}", *["-32", "-mfpxx"] * (cpu == "mips2"), tmp_path / "module.s",
        "-o", tmp_path / "gnu.o")
    run("llvm-objcopy-22", "--remove-section=.MIPS.abiflags", tmp_path / "module.o")
    run("ld.lld-22", tmp_path / "module.o", "-o", program)
    if cpu == "mips2":
        image = bytearray(program.read_bytes())
        image[36], image[37] = image[36] | 0x20, image[37] & 0x0f
        program.write_bytes(image)
    printed = run("qemu-mipsn32el" if cpu == "mips2" else "qemu-mips64el", "-cpu", QEMU_CPUS[cpu], program).stdout
    assert printed == expected["octeon" in cpu]


@pytest.mark.parametrize("cpu", ["mips2", "mips3"])
def test_old_processors_get_their_delays(tmp_path, cpu):
    """qemu always waits for a result, so only the listing can show these."""
    code = "".join(line + "\n" for line in compile_for(cpu, tmp_path).splitlines() if re.match(r"\t[a-z]", line))
    assert all(name in code for name in ("mflo", "bc1", "mtc1", "mfc1"))
    jump = r"\t(b[a-z0-9]*|j[a-z]*)\t.*\n"
    for hazard in (r"\tmf(hi|lo)\t.*\n(.*\n)?\t(d?mult|d?div|mt[hl])u?[io]?\t", r"\tc\.[a-z]+\.[sd]\t.*\n\tbc1",
                   r"\td?m[tf]c1\t(\$\w+), (\$f\d+)\n\t(cvt|c\.|add\.|mul\.|sdc1|swc1).*\2\b(?!, \$f\d+, )",
                   r"\td?mfc1\t(\$\w+),.*\n.*\1\b", jump + r"\t(mfhi|mflo|d?m[tf]c1|c\.)"):
        assert not re.search(hazard, code)
