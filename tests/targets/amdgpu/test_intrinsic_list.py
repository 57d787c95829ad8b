"""Each of LLVM 22's AMDGPU intrinsics compiles for some chip, or is named here and refused."""

import fnmatch
import itertools
import subprocess

import pytest
from gpu_emulator import gpu
from support import DAGMILL

import intrinsic_list

REFUSED = {
    "graphics": """
        cs.chain call.whole.wave ds.*.gs.reg.rtn exp exp.* global.atomic.ordered.add.b64 implicit.buffer.ptr init.*
        interp.* kill lds.direct.load lds.param.load live.mask pops.exiting.wave.id ps.live reloc.constant
        s.wait.event.export.ready set.inactive.chain.arg softwqm strict.wqm wqm wqm.demote""",
    "ray tracing": "ds.bvh.* image.bvh*",
    "GDS, which HSA lacks": "ds.ordered.*",
    "llc's own, for control flow": "if if.break else loop end.cf",
    "named barriers, from gfx12.5": """
        s.barrier.init s.barrier.join s.barrier.leave s.barrier.*.var s.get.named.* s.wakeup.barrier""",
    "earlier chips": "buffer.wbinvl1.sc log.clamp rcp.legacy rsq.legacy s.get.waveid.in.workgroup",
    "later chips": """
        add.m* pk.add.m* *cluster.* cooperative.* *async* *tensor* *monitor* flat.prefetch global.prefetch tanh
        sat.pk4.* cvt.f16.??8 cvt.pk.f16.??8 cvt.pk.??8.f16 cvt.sr.??8.f16 cvt.sr.pk.* *.e5m3 cvt.scale.*
        cvt.*.pk8.* cvt.*.pk16.* ds.atomic.barrier.* ds.load.tr* global.load.tr[46].* perm.pk16.* s.setprio.inc.wg
        permlane.* *wmma*x128.* swmmac.*x64.*f16 wmma.*x32.*f16 wmma.*x64.* wmma.f32.16x16x4.f32""",
}
CHIPS = ("gfx1201", "gfx950", "gfx1100", "gfx1030", "gfx90a", "gfx942")


def status(text, chip):
    command = [DAGMILL, "--verify", f"-mtriple={gpu.TRIPLE}", f"-mcpu={chip}", "-", "-o", "-"]
    text = text.replace("MASK", f"i{gpu.LANES[chip]}")
    code = subprocess.run(command, input=text.encode(), capture_output=True, check=False).returncode
    assert code in (0, 1), text
    return code


def refused_among(names, callers):
    """Tries them together first."""
    text = "".join(callers[name] for name in names)
    if not all(status(text, chip) for chip in CHIPS):
        return []
    return names if len(names) == 1 else [name for each in names for name in refused_among([each], callers)]


@pytest.mark.outside
def test_every_intrinsic():
    callers = intrinsic_list.callers()
    patterns = " ".join(REFUSED.values()).split()
    listed = {name for pattern in patterns for name in fnmatch.filter(callers, pattern)}
    families = itertools.groupby(sorted(callers.keys() - listed), key=lambda name: name.split(".")[:2])
    assert not [name for _, names in families for name in refused_among(list(names), callers)]
    samples = {min(fnmatch.filter(callers, pattern)) for pattern in patterns}
    assert not [name for name in samples if not status(callers[name], CHIPS[0])]
