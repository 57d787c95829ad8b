"""What the MIPS tests share."""
import dataclasses
from collections import namedtuple

from support import TARGETS, built, run

Row = namedtuple("Row", "is_available word text")
STATIC = "-relocation-model=static"


def variant(name, *cflags, qemu=None, flags=()):
    base = TARGETS[name]
    return dataclasses.replace(base, cflags=(*base.cflags, *cflags), flags=(*base.flags, *flags),
                               qemu=qemu or base.qemu)


VARIANTS = {
    **TARGETS,
    "o32-static": variant("o32", flags=[STATIC]),
    "n64-static": variant("n64be", flags=[STATIC]),
    "release-1-fp32": variant("o32be", "-march=mips32", "-mfp32", flags=["-mcpu=mips32"]),
    "release-1-fpxx": variant("o32be", "-march=mips32", "-mfpxx", flags=["-mcpu=mips32"]),
    "n64-release-1": variant("n64", "-march=mips64", flags=["-mcpu=mips64"]),
    "mips2": variant("o32be", "-march=mips2", "-mfp32", flags=["-mcpu=mips2"]),
    "p5600": variant("o32", "-march=p5600", qemu=("qemu-mipsel", "-cpu", "P5600"), flags=["-mcpu=p5600"]),
    "fp64": variant("o32be", "-mfp64"),
    "split-doubles": variant("o32be", flags=["-mno-ldc1-sdc1"]),
    "strict-align": variant("o32r6", flags=["-mattr=+strict-align"]),
    "xgot": variant("o32", "-mxgot"),
    "dsp-big-endian": variant("o32be", "-mdsp", qemu=("qemu-mips", "-cpu", "74Kf"), flags=["-mattr=+dsp"]),
    "msa-big-endian": variant("n64be", "-march=mips64r5", "-mmsa", qemu=("qemu-mips64", "-cpu", "Loongson-3A4000"),
                              flags=["-mcpu=mips64r5", "-mattr=+msa"]),
    "msa-o32": variant("o32", "-march=mips32r5", "-mfp64", "-mmsa", qemu=("qemu-mipsel", "-cpu", "P5600"),
                       flags=["-mcpu=mips32r5", "-mattr=+msa,+fp64"]),
    "msa-o32-big-endian": variant("o32be", "-march=mips32r5", "-mfp64", "-mmsa", qemu=("qemu-mips", "-cpu", "P5600"),
                                  flags=["-mcpu=mips32r5", "-mattr=+msa,+fp64"]),
    "dspr2-big-endian": variant("o32be", "-mdspr2", qemu=("qemu-mips", "-cpu", "74Kf"), flags=["-mattr=+dspr2"]),
    "dsp-n64": variant("n64", "-mdspr2", qemu=("qemu-mips64el", "-cpu", "mips64dspr2"), flags=["-mattr=+dspr2"]),
    "dsp-n64-big-endian": variant("n64be", "-mdspr2", qemu=("qemu-mips64", "-cpu", "mips64dspr2"),
                                  flags=["-mattr=+dspr2"]),
    "unoptimized": variant("o32", flags=["-O0"]),
}


def table_rows(triple, cpu, features):
    """Several samples of each row of the instruction table."""
    listing = run(built("tests/targets/mips/list-rows"), triple, cpu, features).stdout
    lines = (line.split(" ", 2) for line in listing.splitlines())
    return [Row(*map(int, line[:2]), line[2]) for line in lines]


def module_asm(text):
    """A module that holds only this assembly."""
    escaped = text.replace("\\", "\\5C").replace('"', "\\22")
    return "".join(f'module asm "{line}"\n' for line in escaped.splitlines())


def section_bytes(code, name=".text"):
    out = code.with_suffix(".bin")
    run("llvm-objcopy-22", f"--dump-section={name}={out}", code, "/dev/null")
    return out.read_bytes()
