"""Each rule refuses code that breaks it, and lets the same code run once it is mended."""

import re
import subprocess
from pathlib import Path

import pytest
from gpu_emulator import gpu, snippets
from gpu_emulator.gpu import Buffer, Launch

TARGETS = [*gpu.LANES, "gfx1100-wave64"]
ONE = "gfx942"  # stands for all, in rules that ask for no feature
CDNA3 = "gfx942|gfx950"

LOAD = "global_load_dword v2, v1, s[2:3]"
LOAD3 = "global_load_dword v3, v1, s[2:3]"
STORE = "global_store_dword v1, v1, s[2:3]"
WIDE_STORE = "global_store_dwordx4 v1, v[4:7], s[2:3]"
SCALAR_LOAD = "s_load_dword s4, s[2:3], 0"
CHANGE = "v_mov_b32 v4, 7; global_store_dword v1, v4, s[2:3]"
LGKM, VM = "s_waitcnt lgkmcnt(0)", "s_waitcnt vmcnt(0)"
SECOND_WAVE = "v_readfirstlane_b32 s5, v0; s_cmp_lg_u32 s5, 0; s_cbranch_scc1 1f"
LDS_BASE = "s_mov_b64 s[4:5], src_shared_base; v_mov_b32 v3, s5"
FILL = "s_mov_b32 m0, 0; s_nop 0; global_load_lds_dword v1, s[2:3]"
WMMA = "v_wmma_f32_16x16x16_f16 v[{0}:{1}], v[{2}:{3}], v[0:7], v[{0}:{1}]"
PERMLANE = "v_permlane16_b32 v2, v1, 0, 0"
HALT = "s_cbranch_execnz 1f; s_trap 2; s_sethalt 5; 1:"

# The chips, the code with <broken|mended> in it, and the reason. `WAIT N` stands for N - 1 wait states, or for N.
WAITS = [
    ("gfx1[01]", "s_mov_b32 m0, 4; v_mov_b32 v2, 1; ds_add_u32 v1, v2 gds; <|s_waitcnt expcnt(0)>; v_mov_b32 v2, 0",
     r"expcnt\(0\): it writes v2"),
    ("gfx9|gfx1[01]", f"{LOAD}; <|{VM}>; v_mov_b32 v2, 0", "it writes v2 while"),
    ("gfx9|gfx1[01]", f"{LOAD}; {LOAD3}; s_waitcnt vmcnt(1); v_mov_b32 v4, <v3|v2>", "reads v3"),
    (ONE, f"{SCALAR_LOAD}; ds_read_b32 v2, v1; s_waitcnt lgkmcnt(<1|0>); s_mov_b32 s5, s4", "reads s4"),
    (ONE, f"ds_read_b32 v2, v1; {SCALAR_LOAD}; s_waitcnt lgkmcnt(<1|0>); v_mov_b32 v3, v2", "reads v2"),
    ("gfx1[01]", f"{LOAD}; {STORE}; s_waitcnt vmcnt(<1|0>); v_mov_b32 v3, v2", "reads v2"),
    (ONE, f"{LDS_BASE}; v_mov_b32 v2, 0; flat_load_dword v4, v[2:3]; ds_read_b32 v5, v1; s_waitcnt vmcnt(0) "
     "lgkmcnt(<1|0>); v_mov_b32 v6, v4", "reads v4"),
    ("gfx12", f"{LOAD}; global_inv; s_wait_loadcnt <2|1>; v_mov_b32 v3, v2", r"s_wait_loadcnt\(1\)"),
    ("gfx12", f"{LOAD}; <|s_wait_loadcnt 0>; {LOAD}", "it writes v2 while"),
    ("gfx12", f"{SCALAR_LOAD}; <s_wait_dscnt|s_wait_kmcnt> 0; s_mov_b32 s5, s4", "s_wait_kmcnt"),
    ("gfx12", "ds_read_b32 v2, v1; s_wait_loadcnt_dscnt <1|0x100>; v_mov_b32 v3, v2", "s_wait_dscnt"),
    ("gfx12", "s_barrier_signal_isfirst -1; <|s_wait_kmcnt 0>; s_cselect_b32 s4, 1, 0", "reads scc"),
    ("gfx12", "<|s_barrier_signal -1>; s_barrier_wait -1", "never signalled"),
    ("gfx90a", f"{LOAD}; <|{VM}>; buffer_wbinvl1_vol", "invalidates the cache"),
    ("gfx1030", f"{LOAD}; <|{VM}>; buffer_gl0_inv", "invalidates the cache"),
    ("gfx1100$", "scratch_store_dword off, v1, off; <|s_waitcnt_vscnt null, 0>; s_nop 0; s_sendmsg 3", "frees the"),
]
RACES = [
    (ONE, f"{SCALAR_LOAD}; <|{LGKM}>; {CHANGE}; {LGKM}; s_mov_b32 s5, s4", "scalar-load-race"),
    (ONE, f"{CHANGE}; {VM}; <|s_dcache_inv>; {SCALAR_LOAD}; {LGKM}; s_mov_b32 s5, s4", "scalar-load-race"),
    (ONE, f"{SCALAR_LOAD}; <|{LGKM}>; s_barrier; {LGKM}; s_mov_b32 s5, s4; {CHANGE}", "scalar-load-race"),
    # The first wave releases a flag, and the second then overwrites what the first loads.
    (ONE, f"{SECOND_WAVE}; {SCALAR_LOAD}; <|{LGKM}>; v_mov_b32 v2, 1; global_store_dword v1, v2, s[2:3] offset:4; "
     f"{LGKM}; s_mov_b32 s5, s4; s_endpgm; 1: {LOAD} offset:4; {VM}; v_cmp_eq_u32 vcc, 0, v2; s_cbranch_vccnz 1b; "
     f"{CHANGE}", "scalar-load-race"),
    (ONE, f"{FILL}; <|{VM}>; ds_read_b32 v2, v1", "it reads LDS while"),
    (ONE, f"{SECOND_WAVE}; s_barrier; ds_read_b32 v2, v1; s_endpgm; 1: {FILL}; <|{VM}>; s_barrier", "reads LDS while"),
]
ADDRESSES = [
    ("gfx1[01]", "s_mov_b32 m0, <4|8>; ds_add_u32 v1, v1 offset:4 gds", "past the size of GDS"),
    (ONE, "v_mov_b32 <v64|v63>, 0", "v64 is beyond the 64 registers"),
    ("gfx1100", "v_mov_b32 <v64|v63>, 0", "v64 is beyond the 64 registers"),
    (ONE, "v_accvgpr_write_b32 <a64|a63>, 0", "a64 is beyond the 64 registers"),
    (ONE, "s_mov_b32 <s40|s31>, 0", "s40 is beyond"),
    (ONE, "global_store_dwordx2 v1, v[2:3], s[2:3] offset:<60|56>", "writes 8 bytes at offset 60 of a buffer of 64"),
    (ONE, "global_load_dwordx2 v[2:3], v1, s[2:3] offset:<64|60>", "reads 8 bytes at offset 64"),
    (ONE, "global_store_dword v1, v1, <s[0:1]|s[2:3]>", "kernarg segment, which is read-only"),
    (ONE, "s_load_dword s4, s[2:3], <2|4>", "not a multiple of 4"),
    (ONE, "s_add_u32 s2, s2, 8; s_load_dword s4, s[2:3], <-4|4>", "negative-scalar-offset"),
    ("gfx942|gfx1100$", "scratch_store_dword v1, v1, off offset:<16|12>", "offset 16 of scratch"),
    ("gfx942|gfx1100$", "v_mov_b32 v2, <-4|4>; scratch_store_dword v2, v1, off offset:8", "negative-scratch-base"),
    (ONE, "s_mov_b32 s4, 8; scratch_store_dword off, v1, s4 offset:<-4|4>", "negative-scratch-offset"),
    ("gfx1100$", "s_mov_b32 s4, 2; v_mov_b32 v2, <2|1>; scratch_store_byte v2, v1, s4", "scratch-carry"),
    (ONE, f"{LDS_BASE}; v_mov_b32 v2, 0; <v_lshl_add_u64 v[2:3], v[2:3], 0, -4|>; flat_load_dword v4, v[2:3] offset:4",
     "flat-aperture"),
    ("gfx12", "s_getpc_b64 s[4:5]; <|s_sext_i32_i16 s5, s5>; s_load_dword s6, s[4:5], 0", "in no buffer"),
    ("gfx950", "<s_mov_b32 exec_lo, 1|>; ds_read_b64_tr_b16 v[2:3], v1", "every lane active"),
]
CONTROL = [
    ("gfx12", "<|s_barrier_join 1>; s_mov_b32 m0, 0x10001; s_barrier_signal m0; s_barrier_wait 1", "has not joined"),
    (ONE, "<v_screen_partition_4se_b32|v_not_b32> v2, v1", "v_screen_partition.*: unknown instruction"),
    (ONE, "<.long 0xffffffff|>", "unknown instruction"),
    ("gfx942|gfx1150|gfx12", "s_trap <2|3>", "traps"),
    ("gfx1100$", f"<s_trap 2|{HALT}>", "ignored-trap"),
    ("gfx1100$", "<s_trap 2; s_sethalt 5|>", "traps"),
    (ONE, "s_call_b64 s[4:5], 1f; s_endpgm; 1: <s_mov_b32 exec_lo, 0|>; s_setpc_b64 s[4:5]", "returns with EXEC 0x"),
    (ONE, "<|s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3>; v_div_scale_f32 v2, vcc, v1, v1, v1; "
     "v_fma_f32 v3, v2, v1, 1.0", "division-denormals"),
]
WAIT_STATES = [
    (ONE, "s_setreg_b32 hwreg(HW_REG_MODE, 0, 1), s3; WAIT 2; s_getreg_b32 s4, hwreg(HW_REG_MODE)", "setreg-use"),
    ("gfx9", f"v_mov_b32 v3, s2; s_nop 0; v_readfirstlane_b32 s2, v3; WAIT 5; {LOAD}", "sgpr-vmem on s2"),
    (ONE, f"v_cmpx_eq_u32 vcc, v1, v1; WAIT 5; {LOAD}", "sgpr-vmem on exec"),
    ("gfx9", "v_readfirstlane_b32 s4, v1; WAIT 4; v_readlane_b32 s5, v3, s4", "sgpr-lane-select"),
    (ONE, "v_cmp_eq_u32 vcc, v1, v1; WAIT 4; v_div_fmas_f32 v2, v1, v1, v1", "vcc-div-fmas"),
    (ONE, "v_cmp_eq_u32 vcc, v1, v1; WAIT 5; v_mov_b32 v2, src_vccz", "zero-flag-source"),
    (ONE, "v_mov_b32 v2, 1; WAIT 2; v_mov_b32_dpp v3, v2 row_shr:1", "vgpr-dpp"),
    (ONE, "v_cmpx_eq_u32 vcc, v1, v1; WAIT 5; v_mov_b32_dpp v3, v2 row_shr:1", "exec-dpp"),
    (ONE, "s_mov_b32 m0, 0; WAIT 1; s_movrels_b32 s4, s5", "m0-use"),
    (ONE, "s_mov_b32 m0, 0; WAIT 1; global_load_lds_dword v1, s[2:3]", "m0-use"),
    ("gfx90a", f"{WIDE_STORE}; WAIT 1; v_mov_b32 v5, 0", "store-data on v5"),
    ("gfx90a", f"{WIDE_STORE}; WAIT 1; v_mfma_f32_16x16x4f32 v[4:7], v2, v3, 0", "store-data on v4"),
    (CDNA3, f"{WIDE_STORE}; WAIT 2; v_mov_b32 v5, 0", "store-data-coexecution"),
    (ONE, "s_mov_b32 vcc_lo, 0; <|s_mov_b64 vcc, vcc>; s_cbranch_vccz 1f; 1:", "stale-vccz"),
    (CDNA3, "v_cmp_eq_u32 vcc, v1, v1; WAIT 2; v_cndmask_b32 v2, v1, v1, vcc", "sgpr-valu"),
    (ONE, "v_cmpx_eq_u32 vcc, v1, v1; WAIT 4; v_writelane_b32 v2, 0, 0", "exec-lane"),
    (ONE, "v_mov_b32 v2, 0; WAIT 1; v_readlane_b32 s4, v2, 0", "vgpr-readlane"),
    (ONE, "v_mov_b32_sdwa v2, v1 dst_sel:WORD_1; WAIT 1; v_mov_b32 v3, v2", "shifted-result"),
    (ONE, "v_cvt_pk_fp8_f32 v2, v1, v1 op_sel:[0,0,1]; WAIT 1; v_cvt_pk_fp8_f32 v2, v1, v1", "shifted-result"),
    ("gfx950", "v_cvt_scalef32_pk_fp4_f32 v2, v1, v1, v1; WAIT 1; v_mov_b32 v3, v2", "shifted-result"),
    (ONE, "v_rcp_f32 v2, v1; WAIT 1; v_mov_b32 v3, v2", "transcendental-forwarding"),
    ("gfx950", "v_cmpx_eq_u32 vcc, v1, v1; WAIT 4; v_permlane16_swap_b32 v2, v3", "cmpx-permlane-states"),
    ("gfx950", "v_mov_b32 v2, 0; WAIT 2; v_permlane32_swap_b32 v2, v3", "vgpr-permlane"),
    (ONE, "v_dot4_u32_u8 v2, v1, v1, v2; v_dot4_u32_u8 v2, v1, v1, v2; WAIT 3; v_mov_b32 v3, v2", "dot-read"),
    (ONE, "v_dot4_u32_u8 v2, v1, v1, v2; WAIT 3; v_mov_b32 v2, 0", "dot-write"),
    (ONE, f"{SCALAR_LOAD}; WAIT 1; s_load_dword s2, s[0:1], 0", "xnack-clause"),
    (ONE, f"{LOAD}; WAIT 1; {STORE}", "xnack-store"),
    (ONE, "s_load_dwordx2 s[2:3], s[2:3], <4|8>", "xnack-own-address"),
]


def mfma(name, words, factor="v2"):
    """The instruction with its result at a0, and its addend at a given register."""
    return lambda first=0: f"v_mfma_{name} a[0:{words - 1}], {factor}, {factor}, a[{first}:{first + words - 1}]"


SGEMM8, SGEMM2 = mfma("f32_16x16x4f32", 4), mfma("f32_4x4x1f32", 4)
XDL4, XDL2 = mfma("f32_16x16x16f16", 4, "v[2:3]"), mfma("f32_4x4x4f16", 4, "v[2:3]")
DGEMM4, DGEMM16 = mfma("f64_4x4x4f64", 2, "v[2:3]"), mfma("f64_16x16x4f64", 8, "v[2:3]")
READ, WRITE, SAVE = "v_accvgpr_read_b32 v2, a1", "v_accvgpr_write_b32 a1, 0", "ds_write_b32 v1, a1"
MIXED = "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[8:11], v[8:{}], 0 cbsz:4 blgp:{}"
MATRICES = [
    ("gfx9", f"v_mov_b32 v2, 0; WAIT 2; {SGEMM8()}", "vgpr-mfma"),
    (ONE, f"v_cmpx_eq_u32 vcc, v1, v1; WAIT 4; {SGEMM8()}", "exec-mfma"),
    ("gfx9", f"{DGEMM4()}; WAIT 4; {DGEMM4()}", "dgemm4-chain"),
    (CDNA3, f"{SGEMM2()}; WAIT 2; {SGEMM2()}", "two-pass-chain"),
    ("gfx90a", f"{XDL4()}; WAIT 8; {XDL4(2)}", "xdl-addend on"),
    ("gfx90a", f"{XDL4()}; WAIT 9; {DGEMM4()}", "xdl-dgemm-addend"),
    ("gfx942", f"{XDL4()}; WAIT 5; {XDL4(2)}", "xdl-addend-cdna3"),
    ("gfx950", f"{XDL2()}; WAIT 4; {XDL4(2)}", "xdl-addend-cdna4"),
    ("gfx950", f"{XDL2()}; WAIT 3; {SGEMM8(2)}", "xdl-addend-cdna3"),
    ("gfx950", f"{XDL4()}; WAIT 6; {SGEMM8(2)}", "xdl-gemm-addend"),
    (CDNA3, f"{SGEMM8()}; WAIT 8; {SGEMM8(2)}", "sgemm-addend"),
    (ONE, f"{DGEMM4()}; WAIT 4; {DGEMM16()}", "dgemm4-addend"),
    ("gfx90a|gfx942", f"{DGEMM16()}; WAIT 9; {DGEMM4()}", "dgemm16-addend"),
    ("gfx950", f"{DGEMM16()}; WAIT 17; {DGEMM4()}", "dgemm16-addend"),
    ("gfx90a", f"{SGEMM8()}; WAIT 11; {READ}", "xdl-result on a1"),
    ("gfx942", f"{XDL4()}; WAIT 7; {WRITE}", "xdl-result on a1"),
    ("gfx942", f"{XDL4()}; WAIT 7; v_smfmac_f32_16x16x32_f16 a[4:7], a[0:1], v[4:7], v1", "xdl-result on a0"),
    ("gfx950", f"{XDL4()}; WAIT 8; {SAVE}", "xdl-result-cdna4"),
    ("gfx950", f"{MIXED.format(11, 4)}; WAIT 8; {READ}", "xdl-result-cdna4"),
    ("gfx950", f"{MIXED.format(15, 0)}; WAIT 12; {READ}", "xdl-result-cdna4"),
    (CDNA3, f"{SGEMM8()}; WAIT 10; {READ}", "sgemm-result"),
    (ONE, f"{DGEMM4()}; WAIT 6; {READ}", "dgemm4-result"),
    (ONE, f"{DGEMM4()}; WAIT 9; {SAVE}", "dgemm4-memory"),
    ("gfx90a|gfx942", f"{DGEMM16()}; WAIT 11; {READ}", "dgemm16-read"),
    ("gfx950", f"{DGEMM16()}; WAIT 19; {READ}", "dgemm16-read"),
    (ONE, f"{DGEMM16()}; WAIT 11; {WRITE}", "dgemm16-write"),
    (ONE, f"{DGEMM16()}; WAIT 18; {SAVE}", "dgemm16-memory"),
    ("gfx90a", f"{XDL4(4)}; WAIT 7; v_accvgpr_write_b32 a5, 0", "addend-overwrite"),
    (CDNA3, f"{XDL4(4)}; WAIT 3; v_accvgpr_write_b32 a5, 0", "addend-overwrite"),
    ("gfx9", f"{DGEMM4()}; WAIT 2; v_fma_f64 v[4:5], v[6:7], v[6:7], v[6:7]", "dgemm-fma"),
    ("gfx90a", f"v_mov_b32 v6, 0; {DGEMM4()}; WAIT 1; ds_write_b32 v1, v6", "dgemm-between"),
]
MASK = "v_cndmask_b32 v2, v1, v1, s[4:5]"
RDNA = [
    ("gfx1030", "global_atomic_fmin v1, v1, s[2:3]; WAIT 3; s_denorm_mode 0", "atomic-denorm-mode"),
    ("gfx1030", "global_atomic_fmin v1, v1, s[2:3]; <|v_nop>; s_denorm_mode 0", "atomic-denorm-mode"),
    ("gfx1[12]", f"v_cmpx_eq_u32 v1, v1; <v_nop|v_mov_b32 v3, v3>; {PERMLANE}", "cmpx-permlane on"),
    ("gfx1100$", f"{WMMA.format(8, 15, 0, 7)}; <s_nop 7|v_nop>; {WMMA.format(16, 23, 8, 15)}", "wmma-factor"),
    ("gfx12", "v_wmma_i32_16x16x16_iu4 v[8:15], v1, v1, 0; <|v_nop>; "
     "v_swmmac_i32_16x16x32_iu4 v[16:23], v1, v[2:3], v8", "wmma-factor on v8"),
    ("gfx1100$|gfx12", "v_nop; WAIT 1; s_sendmsg 3", "free-vgprs"),
    ("gfx1100", "v_rcp_f32 v2, v1; s_waitcnt_depctr <0xfffe|0xfff>; v_mov_b32 v3, v2", "transcendental-use"),
    ("gfx1100$", "v_rcp_f32 v2, v1" + "; v_mov_b32 v4, 0" * 5 + "; <|v_nop>; v_mov_b32 v3, v2", "transcendental-use"),
    (".*wave64", "v_mov_b32 v2, 0; s_mov_b64 exec, -1; v_mov_b32 v3, 0; <|s_waitcnt_depctr 0xfff>; v_or_b32 v4, v2, v3",
     "partial-forwarding"),
    (".*wave64", f"{MASK}; s_mov_b32 s4, 0; <|s_waitcnt_depctr 0xfffe>; s_mov_b32 s6, s4", "mask-write.*sa_sdst"),
    (".*wave64", f"{MASK}; v_cmp_eq_u32 s[4:5], v1, v1; <|s_waitcnt_depctr 0xf1ff>; {MASK}", "mask-write.*va_sdst"),
    ("gfx12", "v_mov_b32 v2, s5; s_mov_b32 s4, 0; <|s_wait_alu 0xfffe>; v_mov_b32 v2, s4", "sgpr-read.*sa_sdst"),
    ("gfx12", "v_mov_b32 v2, s4; v_readfirstlane_b32 s4, v1; <|s_wait_alu 0xf1ff>; v_mov_b32 v2, s4", "read.*va_sdst"),
    ("gfx12", "v_mov_b32 v2, vcc_lo; v_cmp_eq_u32 v1, v1; <|s_wait_alu 0xfffd>; v_mov_b32 v2, vcc_lo", "read.*va_vcc"),
    ("gfx12", "v_mov_b32 v2, s4; ds_nop; ds_nop; ds_nop; <|ds_nop>; s_mov_b32 s4, 0; v_mov_b32 v2, s4", "sgpr-read"),
]
# The assembler refuses some of these, so they are given as words.
OPERANDS = [
    ("gfx9", "<.long 0xd1340002, 0x602|v_add_u32 v2, s2, s2>", "constant bus"),
    ("gfx1100$", "<.long 0xca100101, 0x02020105|v_dual_mov_b32 v2, v1 :: v_dual_mov_b32 v3, v4>", "VGPR bank"),
    ("gfx1100$", "<.long 0xd6fe7c02, 0x02020702|v_mad_u64_u32 v[4:5], null, v2, v3, 0>", "erratum mad64"),
    (ONE, "<.long 0xd3a34802, 0x1c060301|v_dot2_f32_f16 v2, v1, v1, v1>", "erratum dot-op-sel"),
    (ONE, "<v_cvt_f32_fp8_e32|v_cvt_f32_fp8_sdwa> v2, v1", "erratum float8-vop1"),
    (ONE, "<.long 0xd1e50002, 0x02020102|v_qsad_pk_u16_u8 v[4:5], v[2:3], 0, 0>", "must not overlap a source"),
    (ONE, "<.long 0xd3c48000, 0x040a0502|v_mfma_f32_32x32x2f32 a[0:15], v2, v2, a[16:31]>", "must be C, or apart"),
]
RULES = WAITS + RACES + ADDRESSES + CONTROL + WAIT_STATES + MATRICES + RDNA + OPERANDS
CASES = [(target, number) for target in TARGETS for number, rule in enumerate(RULES) if re.match(rule[0], target)]


def variant(body, mended):
    body = re.sub(r"WAIT (\d+)", lambda match: "; ".join(["s_nop 0"] * (int(match[1]) - 1 + mended)), body)
    return re.sub(r"<(.*)\|(.*)>", r"\2" if mended else r"\1", body)


def launch(kernel, items=128):
    return Launch(kernel, [Buffer("I", [0] * 16)], items)


@pytest.fixture(scope="module", params=TARGETS)
def rules(request, tmp_path_factory):
    """A target's code object, with both variants of its rules, and their numbers."""
    numbers = [number for target, number in CASES if target == request.param]
    bodies = {f"{name}{number}": variant(RULES[number][1], mended)
              for number in numbers for mended, name in enumerate(("broken", "mended"))}
    return snippets.build(request.param, bodies, tmp_path_factory.mktemp(request.param)), numbers


def test_mended_code_runs(rules):
    code, numbers = rules
    gpu.run(code, *(launch(f"mended{number}") for number in numbers))


def refusal(code, kernel):
    try:
        gpu.run(code, launch(kernel))
    except gpu.RefusedError as error:
        return str(error)
    return "it runs"


def test_broken_code_is_refused(rules):
    code, numbers = rules
    answers = {RULES[number]: refusal(code, f"broken{number}") for number in numbers}
    wrong = [f"{body}: {answer}" for (_, body, reason), answer in answers.items()
             if not re.match(f"gpu-emulator: 0x[0-9a-f]+: .*{reason}", answer)]
    assert not wrong, "\n".join(wrong)


def test_every_hazard_has_a_rule():
    names = re.findall(r'^HAZARD\("(.*?)"', Path(__file__).with_name("hazards.def").read_text(), re.MULTILINE)
    assert names and not set(names) - {reason.split()[0] for _, _, reason in RULES}


@pytest.mark.parametrize(("amount", "reason"), [("v7", "erratum shift64"), ("v6", "it runs")])
def test_shift_amount_in_the_last_register(amount, reason, tmp_path):
    code = snippets.build("gfx90a", {"test": f"v_lshlrev_b64 v[2:3], {amount}, v[2:3]"}, tmp_path, vgprs=8, agprs=0)
    assert reason in refusal(code, "test")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (f"s_endpgm; {LOAD}; v_mov_b32 v3, v2", "missing s_waitcnt vmcnt(0)"),
        (f"s_endpgm; 1: v_mov_b32 v3, v2; {LOAD}; s_cbranch_scc1 1b", "missing s_waitcnt vmcnt(0)"),
        (f"s_endpgm; {XDL4()}; s_cbranch_scc1 1f; s_nop 15; 1: {READ}", "hazard xdl-result"),
    ],
)
def test_check_finds_faults_in_code_that_never_runs(body, reason, tmp_path):
    code = snippets.build("gfx942", {"test": body}, tmp_path)
    gpu.run(code, launch("test"))
    assert reason in gpu.check(code)


@pytest.fixture(scope="module")
def empty_kernel(tmp_path_factory):
    return snippets.build("gfx942", {"test": ""}, tmp_path_factory.mktemp("empty"))


@pytest.mark.parametrize(
    ("request_text", "reason"),
    [
        ("{", "must be a JSON object"),
        ('{"kernel": "other"}', "has no kernel 'other'"),
        ('{"kernel": "test", "grid": [3], "workgroup": [2]}', "multiple of the workgroup"),
        ('{"kernel": "test", "grid": [256], "workgroup": [256]}', "at most 128"),
        ('{"kernel": "test", "grid": [1], "arguments": []}', "takes 1 arguments, not 0"),
        ('{"kernel": "test", "grid": [1], "arguments": [{"buffer": "123"}]}', "pairs of hexadecimal digits"),
    ],
)
def test_bad_launch(request_text, reason, empty_kernel):
    command = [gpu.EMULATOR, empty_kernel, "/dev/stdin"]
    result = subprocess.run(command, input=request_text, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert reason in result.stderr
