"""On each chip, each of LLVM 22's intrinsics that llc compiles is compiled, or is for graphics or ray tracing."""

import fnmatch
import functools
import os
import random
import re
import subprocess

import pytest
from gpu_emulator import gpu
from support import DAGMILL, ROOT

import intrinsic_list

CDNA = ("gfx90a", "gfx942", "gfx950")
RDNA3 = ("gfx1100", "gfx1150")
RDNA = ("gfx1030", *RDNA3, "gfx1201")


def all_but(*chips):
    return tuple(chip for chip in CDNA + RDNA if chip not in chips)


# What llc does not compile for those chips. For CDNA it writes some instructions that llvm-mc then refuses.
LLC_LACKS = [
    (all_but(), """
        add.m* pk.add.m* cooperative.* *async* *tensor* *monitor* flat.prefetch global.prefetch tanh sat.pk4.*
        cvt.f16.??8 cvt.pk.f16.??8 cvt.pk.??8.f16 cvt.sr.??8.f16 cvt.sr.pk.* *.e5m3 *.pk8.* *.pk16.* ds.atomic.barrier.*
        ds.load.tr* global.load.tr[46].* s.setprio.inc.wg s.wakeup.barrier permlane.* *wmma*x128.* swmmac.*x64.*f16
        wmma.*x32.*f16 wmma.*x64.* wmma.f32.16x16x4.f32
        cluster.load.* buffer.wbinvl1.sc log.clamp rcp.legacy rsq.legacy s.get.waveid.in.workgroup"""),
    (all_but("gfx90a"), "buffer.wbinvl1* fmad.ftz mfma.*x[248]bf16 mfma.i32.16x16x16i8 mfma.i32.32x32x8i8"),
    (all_but("gfx942"), "*xf32"),
    (all_but("gfx950"), """
        ashr.pk.* bitop3 cvt.scalef32.* cvt.sr.*f16.f32 ds.read.tr* mfma.scale.* prng.b32
        permlane??.swap mfma.*x32.*f16 mfma.*32x32x16.*f16 mfma.*x64.i8 mfma.*32x32x32.i8 smfmac.*x128.*
        smfmac.*x64.*f16 smfmac.*32x32x32.*f16 smfmac.*32x32x64.*"""),
    (all_but("gfx1030"), """
        image.sample*.cd.* image.gather4.[bl].o.* image.gather4.*cl.o.* image.gather4.c.o.*
        image.gather4.c.[bl].o.* image.msaa.load.x.*"""),
    (all_but("gfx1201"), """
        *.cond.sub.* dot4.* ds.bpermute.fi.b32 global.atomic.ordered.* global.load.tr.* image.atomic.*.flt.*
        image.atomic.pk.* permlane*.var s.barrier.* s.get.*barrier.state s.sleep.var s.wait.*cnt swmmac.* wave.id
        wmma.bf16.16x16x16.bf16 wmma.f16.16x16x16.f16 wmma.f32.* wmma.i32.*"""),
    (all_but(*RDNA3), "*.tied"),
    (all_but("gfx1030", *RDNA3), "ds.ordered.*"),
    (all_but("gfx1030", "gfx1201"), "image.atomic.fm*"),
    (CDNA, """
        *.nortn *.sub.clamp.* *buffer.atomic.fm?? fma.legacy mov.dpp8 image.gather4.* image.msaa.*
        image.sample.[bcdlo].* image.sample.cl.* image.sample.lz.* image.getlod.* permlane16 permlanex16
        s.ttracedata.imm"""),
    ((*CDNA, "gfx1030"), "fdot2.*f16.*f16 s.sendmsg.rtn sudot? wmma.*"),
    (("gfx942", "gfx950"), "image.*"),
    (("gfx90a", "gfx942", "gfx1030"), "fdot2*.f32.bf16"),
    (("gfx90a", "gfx1030", *RDNA3), "cvt.f32.??8 cvt.pk.??8.f32 cvt.pk.f32.??8 cvt.sr.??8.f32"),
    (("gfx90a", *RDNA), "mfma.*.??8.??8 mfma.*.i8 smfmac.*"),
    (RDNA, "mfma.* s.dcache.inv.vol s.dcache.wb*"),
    ((*RDNA3, "gfx1201"), "*.load.lds load.to.lds s.memrealtime s.memtime [su]dot2"),
    (("gfx1030",), "*buffer.atomic.fadd image.msaa.load.2*"),
    (("gfx1201",), "ds.gws.*"),
]


@functools.cache
def callers():
    return intrinsic_list.callers()


def matching(patterns):
    return {name for pattern in patterns for name in fnmatch.filter(callers(), pattern)}


def documented_refusals():
    table = (ROOT / "docs/amdgpu.md").read_text().split("## Intrinsics")[1].split("\n## ")[0]
    return [pattern for row in re.findall(r"(?m)^\| (?:Graphics|Ray tracing) \|.*", table)
            for pattern in re.findall("`(.*?)`", row)]


def compile_for(tool, chip, names, *flags):
    text = "".join(callers()[name] for name in sorted(names)).replace("MASK", f"i{gpu.LANES[chip]}")
    command = [tool, f"-mtriple={gpu.TRIPLE}", f"-mcpu={chip}", *flags, "-", "-o", "-"]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=False,
                          env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"})


def objections(chip, assembly):
    command = ["llvm-mc-22", f"-triple={gpu.TRIPLE}", f"-mcpu={chip}", "-filetype=null"]
    return subprocess.run(command, input=assembly, capture_output=True, check=False).stderr


def llc_compiles(chip, name):
    result = compile_for("llc-22", chip, [name])
    return not result.returncode and not objections(chip, result.stdout)


@pytest.mark.outside
def test_every_intrinsic():
    refused = matching(documented_refusals())
    for chip in CDNA + RDNA:
        lacking = matching(pattern for chips, patterns in LLC_LACKS if chip in chips for pattern in patterns.split())
        result = compile_for(DAGMILL, chip, callers().keys() - refused - lacking, "--verify", "-filetype=asm")
        assert not result.returncode, (chip, result.stderr)
        assert not objections(chip, result.stdout)
    for pattern in documented_refusals():
        name = min(matching([pattern]))
        result = compile_for(DAGMILL, "gfx1201", [name])
        assert result.returncode == 1 and b"dagmill: error" in result.stderr, name

    # llc stops at its first refusal, so it gets two names from each row unless EVERY_INTRINSIC is set.
    sample = random.Random(1).sample
    for chips, patterns in LLC_LACKS:
        trials = [(chip, name) for chip in chips for name in sorted(matching(patterns.split()))]
        for chip, name in trials if os.environ.get("EVERY_INTRINSIC") else sample(trials, 2):
            assert not llc_compiles(chip, name), (chip, name)
