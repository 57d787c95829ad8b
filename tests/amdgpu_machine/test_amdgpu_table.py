"""Every row of the instruction table encodes, prints and parses as llvm-mc has it."""

import pytest
from gpu_emulator import gpu
from support import DAGMILL, built, run


def text_section(relocatable):
    output = relocatable.with_suffix(".bin")
    run("llvm-objcopy-22", "-O", "binary", "--only-section=.text", relocatable, output)
    return output.read_bytes()


def by_llvm_mc(text, chip, folder):
    run("llvm-mc-22", f"-triple={gpu.TRIPLE}", f"-mcpu={chip}", "-filetype=obj", "-o", folder / "mc.o", input=text)
    return text_section(folder / "mc.o")


def assemble(text, chip, folder, *flags, status=0):
    (folder / "module.ll").write_text("".join(f'module asm "{line}"\n' for line in text.splitlines()))
    return run(DAGMILL, f"-mtriple={gpu.TRIPLE}", f"-mcpu={chip}", *flags, folder / "module.ll", "-o", folder / "ours",
               status=status)


def by_dagmill(text, chip, folder):
    assemble(text, chip, folder)
    return text_section(folder / "ours")


@pytest.mark.parametrize("assembler", [by_llvm_mc, by_dagmill])
@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_rows(chip, assembler, tmp_path):
    samples = [line.split("|", 1) for line in run(built("tests/amdgpu_machine/samples"), chip).stdout.splitlines()]
    assert len(samples) > 1000
    code = assembler("".join(f"{text}\n" for _, text in samples), chip, tmp_path).hex()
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
  s_add_u32 s0, s0, elsewhere@rel32@lo+4
"""


@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_what_people_write(chip, tmp_path):
    expected = by_llvm_mc(BY_HAND, chip, tmp_path)
    assert by_dagmill(BY_HAND, chip, tmp_path) == expected
    assemble(BY_HAND, chip, tmp_path, "-filetype=asm")
    assert by_llvm_mc((tmp_path / "ours").read_text(), chip, tmp_path) == expected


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
    ("s_nop 0 glc", "modifier"),
])
def test_refusals(text, problem, tmp_path):
    assert problem in assemble(text, "gfx90a", tmp_path, status=1).stderr
