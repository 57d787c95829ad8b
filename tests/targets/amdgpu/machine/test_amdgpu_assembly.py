"""Inline assembly that looks ahead, or uses what the module's assembly defines."""

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch
from support import DAGMILL, run

MODULE = r"""
target triple = "amdgcn-amd-amdhsa"
module asm ".set STEP, BASE + 2"
module asm ".set BASE, 40"
module asm ".macro add_to target, amount=STEP"
module asm "  s_add_u32 \\target, \\target, \\amount"
module asm ".endm"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
  %given = load volatile i32, ptr addrspace(1) %out
  {body}
  store i32 %r, ptr addrspace(1) %out
  ret void
}}
"""


def call(result, text, source):
    return f'{result} = call i32 asm sideeffect "{text}", "=s,0,~{{scc}}"(i32 {source})\n'.replace(";", r"\0A")


@pytest.mark.parametrize("chip", ["gfx942", "gfx1201"])
@pytest.mark.parametrize(("body", "added"), [
    (call("%r", "add_to $0; add_to $0, BASE * 100", "%given"), 4042),
    (call("%r", "s_add_u32 $0, $0, 2f - 1f; 1: .rept 30; s_nop 0; .endr; 2:", "%given"), 120),
    (call("%r", ".ifdef STEP; s_add_u32 $0, $0, later; .endif; .set later, STEP << 4", "%given"), 672),
    (call("%some", "s_add_u32 $0, $0, later", "%given") + call("%r", ".set later, 500", "%some"), 500),
])
def test_values(chip, body, added, tmp_path):
    (tmp_path / "module.ll").write_text(MODULE.format(body=body))
    out = Buffer("I", [5])
    gpu.run(gpu.dagmill_code(tmp_path / "module.ll", chip), Launch("k", [out]))
    assert out.values == [5 + added]


def test_a_distance_over_the_compilers_code_is_refused():
    body = call("%some", "s_add_u32 $0, $0, 2f - 1f; 1:", "%given")
    body += "store volatile i32 %some, ptr addrspace(1) %out\n" + call("%r", "2:", "%some")
    result = run(DAGMILL, "-mcpu=gfx942", "-", "-o", "-", input=MODULE.format(body=body), status=1)
    assert "compiler's own code" in result.stderr
