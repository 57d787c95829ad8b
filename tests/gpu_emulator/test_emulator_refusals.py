"""Each rule refuses code that breaks it, and lets the same code run once it is mended."""

import re
import subprocess

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch

# s[2:3] points at a buffer of 64 bytes, and v1 is zero.
KERNEL = """
.text
.globl test
.p2align 8
test:
  s_load_dwordx2 s[2:3], s[0:1], 0
  v_mov_b32 v1, 0
  s_waitcnt lgkmcnt(0)
  {body}
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel test
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_group_segment_fixed_size 16
  .amdhsa_private_segment_fixed_size 16
  .amdhsa_next_free_sgpr 16
  {settings}
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {{.name: test, .symbol: test.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, .wavefront_size: 64,
      .group_segment_fixed_size: 16, .private_segment_fixed_size: 16, .sgpr_count: 16, .vgpr_count: 32,
      .max_flat_workgroup_size: 64, .args: [{{.offset: 0, .size: 8, .value_kind: global_buffer}}]}}
.end_amdgpu_metadata
"""
SETTINGS = {
    "gfx90a": ["next_free_vgpr 40", "accum_offset 32"],
    "gfx942": ["next_free_vgpr 40", "accum_offset 32", "enable_private_segment 1"],
    "gfx1100": ["next_free_vgpr 32", "wavefront_size32 1", "user_sgpr_count 15", "enable_private_segment 1"],
}

LOAD = "global_load_dword v2, v1, s[2:3]"
MFMA = "v_mfma_f32_16x16x4f32 a[0:3], v2, v3, a[4:7]"

# The chips, the code with <broken|mended> in it, and the reason.
RULES = [
    ("gfx", f"{LOAD}; <|s_waitcnt vmcnt(0)>; v_mov_b32 v2, 0", "it writes v2 while"),
    ("gfx", f"{LOAD}; global_load_dword v3, v1, s[2:3]; s_waitcnt vmcnt(1); v_mov_b32 v4, <v3|v2>", "reads v3"),
    ("gfx", "s_load_dword s4, s[2:3], 0; ds_read_b32 v2, v1; s_waitcnt lgkmcnt(<1|0>); s_mov_b32 s5, s4", "reads s4"),
    ("gfx", "ds_read_b32 v2, v1; s_load_dword s4, s[2:3], 0; s_waitcnt lgkmcnt(<1|0>); v_mov_b32 v3, v2", "reads v2"),
    ("gfx1100", f"{LOAD}; global_store_dword v1, v1, s[2:3]; s_waitcnt vmcnt(<1|0>); v_mov_b32 v3, v2", "reads v2"),
    ("gfx", "v_mov_b32 <v32|v31>, 0", "v32 is beyond the 32 registers"),
    ("gfx9", "v_accvgpr_write_b32 <a8|a7>, 0", "a8 is beyond the 8 registers"),
    ("gfx9", "s_mov_b32 <s24|s15>, 0", "s24 is beyond"),
    ("gfx", "global_store_dwordx2 v1, v[2:3], s[2:3] offset:<60|56>", "writes 8 bytes at offset 60 of a buffer of 64"),
    ("gfx", "global_load_dwordx2 v[2:3], v1, s[2:3] offset:<64|60>", "reads 8 bytes at offset 64"),
    ("gfx", "global_store_dword v1, v1, <s[0:1]|s[2:3]>", "kernarg segment, which is read-only"),
    ("gfx", "s_load_dword s4, s[2:3], <2|4>", "not a multiple of 4"),
    ("gfx942|gfx1100", "scratch_store_dword v1, v1, off offset:<16|12>", "offset 16 of scratch"),
    ("gfx", "<v_cubeid_f32|v_fma_f32> v2, v1, v1, v1", "v_cubeid_f32 .*: unknown instruction"),
    ("gfx", "<.long 0xffffffff|>", "unknown instruction"),
    ("gfx", "<s_trap 2|>", "traps"),
    ("gfx", "s_call_b64 s[4:5], f; s_endpgm; f: <s_mov_b32 exec_lo, 0|>; s_setpc_b64 s[4:5]", "returns with EXEC 0x0"),
    ("gfx9", "v_readfirstlane_b32 s4, v1; s_nop <2|3>; v_readlane_b32 s5, v3, s4", "s4: it needs 4"),
    ("gfx9", "v_cmp_eq_u32 vcc, v1, v1; s_nop <2|3>; v_div_fmas_f32 v2, v1, v1, v1", "vcc_lo: it needs 4"),
    ("gfx9", "v_mov_b32 v2, 1; s_nop <0|1>; v_mov_b32_dpp v3, v2 row_shr:1", "v2: it needs 2"),
    ("gfx9", "s_mov_b32 m0, 0; <|s_nop 0>; s_movrels_b32 s4, s5", "m0: it needs 1"),
    ("gfx9", "global_store_dwordx4 v1, v[4:7], s[2:3]; <|s_nop 1>; v_mov_b32 v5, 0", "hazard on v5"),
    ("gfx9", "s_load_dword s4, s[2:3], 0; <|s_nop 0>; s_load_dword s2, s[0:1], 0", "XNACK"),
    ("gfx90a", f"{MFMA}; s_nop <9|10>; v_accvgpr_read_b32 v2, a1", "a1: it needs 11"),
    ("gfx942", f"{MFMA}; s_nop <8|9>; v_accvgpr_read_b32 v2, a1", "a1: it needs 10"),
    ("gfx942", "v_cmp_eq_u32 vcc, v1, v1; s_nop <0|1>; v_cndmask_b32 v2, v1, v1, vcc", "vcc_lo: it needs 2"),
    ("gfx942", "v_rcp_f32 v2, v1; <|s_nop 0>; v_mov_b32 v3, v2", "v2: it needs 1"),
    ("gfx1100", "v_rcp_f32 v2, v1; s_waitcnt_depctr <0xfffe|0xfff>; v_mov_b32 v3, v2", "needs s_waitcnt_depctr"),
    ("gfx1100", "v_cmpx_eq_u32 v1, v1; <v_nop|v_mov_b32 v3, v3>; v_permlane16_b32 v2, v1, 0, 0", "another vector"),
    # The assembler refuses these, so they are given as words.
    ("gfx9", "<.long 0xd1340002, 0x602|v_add_u32 v2, s2, s2>", "constant bus"),
    ("gfx1100", "<.long 0xca100101, 0x02020105|v_dual_mov_b32 v2, v1 :: v_dual_mov_b32 v3, v4>", "VGPR bank"),
]


def build(chip, body, folder):
    settings = "\n".join(f".amdhsa_{setting}" for setting in SETTINGS[chip])
    return gpu.assemble(KERNEL.format(body=body.replace(";", "\n"), settings=settings), chip, folder)


def run(code):
    gpu.run(code, Launch("test", [Buffer("I", [0] * 16)]))


@pytest.mark.parametrize(
    ("chip", "body", "reason"), [(chip, *rule) for chips, *rule in RULES for chip in gpu.CHIPS if re.match(chips, chip)]
)
def test_rule(chip, body, reason, tmp_path):
    broken, mended = (re.sub(r"<(.*)\|(.*)>", choice, body) for choice in (r"\1", r"\2"))
    run(build(chip, mended, tmp_path))
    with pytest.raises(gpu.RefusedError, match=f"^gpu-emulator: 0x[0-9a-f]+: .*{reason}"):
        run(build(chip, broken, tmp_path))


def test_check_finds_faults_in_code_that_never_runs(tmp_path):
    code = build("gfx942", f"s_endpgm; {LOAD}; v_mov_b32 v3, v2", tmp_path)
    run(code)
    assert "missing s_waitcnt vmcnt(0)" in gpu.check(code)


@pytest.mark.parametrize(
    ("request_text", "reason"),
    [
        ("{", "must be a JSON object"),
        ('{"kernel": "other"}', "has no kernel 'other'"),
        ('{"kernel": "test", "grid": [3], "workgroup": [2]}', "multiple of the workgroup"),
        ('{"kernel": "test", "grid": [128], "workgroup": [128]}', "at most 64"),
        ('{"kernel": "test", "grid": [1], "arguments": []}', "takes 1 arguments, not 0"),
        ('{"kernel": "test", "grid": [1], "arguments": [{"buffer": "123"}]}', "pairs of hexadecimal digits"),
    ],
)
def test_bad_launch(request_text, reason, tmp_path):
    command = [gpu.EMULATOR, build("gfx942", "", tmp_path), "/dev/stdin"]
    result = subprocess.run(command, input=request_text, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert reason in result.stderr
