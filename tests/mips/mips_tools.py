"""What the MIPS tests share."""
from collections import namedtuple

from support import built, run

NEEDS_R6, NEEDS_HI_LO, NEEDS_MSA, NEEDS_DSP = 1 << 1, 1 << 6, 1 << 8, 3 << 9

Row = namedtuple("Row", "needs is_tied word text")


def table_rows():
    """Several samples of each row of the instruction table."""
    lines = (line.split(" ", 3) for line in run(built("tests/mips/list-rows")).stdout.splitlines())
    return [Row(*map(int, line[:3]), line[3]) for line in lines]


def module_asm(text):
    """A module that holds only this assembly."""
    escaped = text.replace("\\", "\\5C").replace('"', "\\22")
    return "".join(f'module asm "{line}"\n' for line in escaped.splitlines())


def section_bytes(code, name=".text"):
    out = code.with_suffix(".bin")
    run("llvm-objcopy-22", f"--dump-section={name}={out}", code, "/dev/null")
    return out.read_bytes()
