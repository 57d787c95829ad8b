"""Every row of the instruction table encodes, prints and parses as llvm-mc has it."""

import pytest
from gpu_emulator import gpu
from support import DAGMILL, built, run

# One chip of each generation.
GENERATIONS = ["gfx90a", "gfx9-4-generic", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1150", "gfx1201"]


def text_section(relocatable):
    output = relocatable.with_suffix(".bin")
    run("llvm-objcopy-22", "-O", "binary", "--only-section=.text", relocatable, output)
    return output.read_bytes()


def by_llvm_mc(text, chip, folder, *flags):
    halves = ["-mattr=+real-true16"] * chip.startswith("gfx12")
    run("llvm-mc-22", f"-triple={gpu.TRIPLE}", f"-mcpu={chip}", *halves, *flags, "-filetype=obj", "-o", folder / "mc.o",
        input=text)
    return text_section(folder / "mc.o")


def assemble(text, chip, folder, *flags, status=0):
    (folder / "module.ll").write_text("".join(f'module asm "{line}"\n' for line in text.splitlines()))
    return run(DAGMILL, f"-mtriple={gpu.TRIPLE}", f"-mcpu={chip}", *flags, folder / "module.ll", "-o", folder / "ours",
               status=status)


def by_dagmill(text, chip, folder, *flags):
    assemble(text, chip, folder, *flags)
    return text_section(folder / "ours")


@pytest.mark.parametrize("assembler", [by_llvm_mc, by_dagmill])
@pytest.mark.parametrize(("chip", "lanes"), [(chip, 64 if chip.startswith("gfx9") else 32) for chip in GENERATIONS]
                         + [("gfx1100", 64), ("gfx1201", 64)])
def test_rows(chip, lanes, assembler, tmp_path):
    feature = f"+wavefrontsize{lanes}"
    lines = run(built("tests/targets/amdgpu/machine/samples"), chip, feature).stdout.splitlines()
    samples = [line.split("|", 1) for line in lines]
    assert len(samples) > 1000
    code = assembler("".join(f"{text}\n" for _, text in samples), chip, tmp_path, f"-mattr={feature}").hex()
    for encoded, text in samples:
        assert code[:len(encoded)] == encoded, text
        code = code[len(encoded):]


BY_HAND = """
start: v_add_f32 v0, -|v1|, abs(v2) clamp
  v_mul_f32 v0, neg(2.0), v[1+2] div:2
  v_add_f16 v0, 1.5, v1
  v_add_f64 v[0:1], -4.0, v[2:3]
  v_mov_b32 v0, -1.25 ; a comment
  v_mov_b32 v0, 0xfffffff0
  v_mov_b32 v0, v1 row_shr:1 bound_ctrl:0
  s_mov_b64 s[0:1], -1
  s_waitcnt vmcnt(1) & lgkmcnt(2)
  s_waitcnt (0)
  s_getreg_b32 s0, hwreg(HW_REG_MODE, 4, 2)
  s_sendmsg sendmsg(MSG_INTERRUPT)
  s_load_dword s0, s[2:3], s4
  s_cbranch_scc1 1f
  s_branch start
1:
  s_add_u32 s0, s0, elsewhere@rel32@lo+4 // another comment
  # and a third
  s_mov_b32 s0, elsewhere+8
"""


ON_ONE_CHIP = {
    "gfx90a": """
      image_load a[0:1], v[2:3], s[8:15] dmask:0x5 unorm glc da
      image_atomic_cmpswap v[4:5], v2, s[8:15] dmask:0x3 unorm glc
      tbuffer_load_format_xy v[0:1], v2, s[4:7], 0 format:75 offen offset:8
    """,
    "gfx1030": """
      image_gather4_lz v[0:1], v[4:5], s[8:15], s[0:3] dmask:0x2 dim:2D d16
      image_load v[0:2], v4, s[8:15] dmask:0x3 dim:1D unorm tfe
      image_store v0, v4, s[8:15] dmask:0x8 dim:SQ_RSRC_IMG_2D unorm slc a16
      tbuffer_store_format_x v0, off, s[4:7], s1
      v_pk_max_f16 v0, lit(0x3c00), v1
      v_mov_b32 v0, lit(1)
    """,
    "gfx942": """
      v_cmpx_lt_u32 exec, 0, v1
      v_accvgpr_write a1, 5
      v_mfma_f32_16x16x16f16 a[0:3], v[0:1], a[4:5], 0
      v_mfma_f64_4x4x4_4b_f64 v[0:1], v[2:3], v[4:5], v[6:7] neg:[1,0,1]
      v_cvt_f32_fp8 v0, v1 src0_sel:BYTE_2
    """,
    "gfx950": "v_mfma_scale_f32_32x32x64_f8f6f4 v[0:15], v[0:3], v[8:15], v[0:15], v9, v3 op_sel_hi:[1,0,0] cbsz:4",
    "gfx1100": """
      v_cmpx_lt_u32 0, v1
      v_add_f16 v0.h, v1.l, v2.h
      v_add_f16 v200.h, v1.l, v2.h
      v_fma_f16 v0.l, v1.h, v2.l, v3.h
      v_mov_b16 v1.h, 3
      v_dual_mul_f32 v0, 3.5, v2 :: v_dual_fmaak_f32 v1, v3, v5, 3.5
      s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)
      s_waitcnt_depctr depctr_va_vdst(0) depctr_vm_vsrc(2)
    """,
    "gfx1201": """
      s_mov_b32 s0, ttmp9
      image_sample_d v[0:3], [v4, v5, v6, v[7:9]], s[8:15], s[0:3] dmask:0xf dim:SQ_RSRC_IMG_2D
      image_atomic_add_uint v0, [v2, v3], s[8:15] dmask:0x1 dim:SQ_RSRC_IMG_2D th:TH_ATOMIC_RETURN
      v_add_f16 v0.h, v1.l, v2.h
      s_add_u32 s0, s0, 1
      global_load_b32 v0, v1, s[0:1] offset:-4000000 th:TH_LOAD_NT_RT scope:SCOPE_CU
    """}


@pytest.mark.parametrize("chip", GENERATIONS)
def test_what_people_write(chip, tmp_path):
    text = BY_HAND + ON_ONE_CHIP.get(chip, "")
    expected = by_llvm_mc(text, chip, tmp_path)
    assert by_dagmill(text, chip, tmp_path) == expected
    assemble(text, chip, tmp_path, "-filetype=asm")
    printed = (tmp_path / "ours").read_text()
    assert ".long" not in printed and by_llvm_mc(printed, chip, tmp_path) == expected


@pytest.mark.parametrize(("text", "problem"), [
    ("v_frobnicate v0", "unknown"),
    ("v_permlane64_b32 v0, v1", "not supported on this chip"),
    ("v_add_f32 v0, v1", "too few"),
    ("v_add_f32 s0, v1, v2", "wrong kind"),
    ("v_add_f32 v0, s1, s2", "constant bus"),
    ("v_add_f64 v[1:2], v[2:3], v[4:5]", "not aligned"),
    ("v_fma_f32 v0, 1234, v1, v2", "do not suit"),
    ("s_mov_b64 s0, 0", "wrong size"),
    ("global_load_dword v0, v[0:1], off offset:5000", "out of range"),
    ("global_load_dword v0, v0, off", "wrong size"),
    ("v_add_f32 v0, a1, v2", "wrong kind"),
    ("v_add_f16 v0.h, v1, v2", "not half a register"),
    ("v_mfma_f32_4x4x1f32 a[0:3], v0, v1, v[4:7]", "accumulation registers, or none"),
    ("v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v3, v2", "cannot issue together"),
    ("s_nop 0 glc", "modifier"),
    ("ds_gws_init v0", "expected 'gds'"),
    ("image_load v0, v2, s[8:15] dmask:0x3", "wrong size"),
    ("image_load v0, [v2, v4], s[8:15] dmask:0x1", "not consecutive"),
])
def test_refusals(text, problem, tmp_path):
    assert problem in assemble(text, "gfx90a", tmp_path, status=1).stderr
