"""Waits and hazards: each rule by example, and generated sequences against llc's passes."""

import os
import re

import pytest
from support import DAGMILL, ROOT, built, run
from targets.amdgpu.pipeline import sequences
from targets.amdgpu.pipeline.sequences import CDNA, CHIPS, RDNA, Instruction, Target

SEQUENCES = int(os.environ.get("DAGMILL_SEQUENCES", "120"))
TARGETS = [*CHIPS, *(f"{chip}/64" for chip in RDNA)]
DRAIN, SALU_WAIT, VALU_WAIT, VCC_WAIT = (f"depctr {mask:#x}" for mask in (0xfff, 0xfffe, 0xf1ff, 0xfffd))

# For each row of hazards.def: a sequence, and by chip the wait states or the remedy that it needs.
HAZARDS = {
    "setreg_then_access": ("setreg; getreg", {"gfx90a": 2, "gfx1030": 0}),
    "vskip_then_vector": ("vskip; add", {"gfx942": 2}),
    "m0_then_read": ("s_m0; s_movrel", {"gfx90a": 1, "gfx950": 1, "gfx1100": 0}),
    "wave_sync_then_end": ("gws a=4", {"gfx90a": 2, "gfx1100": 2}),
    "sgpr_then_vmem": ("first_lane d=9; load4 b=8", {"gfx90a": 5, "gfx942": 5, "gfx1030": 0}),
    "sgpr_then_lane_select": ("first_lane d=8; read_lane b=8", {"gfx90a": 4, "gfx942": 4}),
    "vcc_then_div_fmas": ("cmp_vcc; div_fmas", {"gfx90a": 4, "gfx1100": 0}),
    "sgpr_then_valu": ("cmp d=8; select c=8", {"gfx90a": 0, "gfx942": 2}),
    "m0_then_load_to_lds": ("v_m0; load_to_lds", {"gfx942": 5}),
    "exec_then_vmem": ("cmpx; store", {"gfx90a": 5}),
    "exec_then_dpp": ("cmpx; dpp", {"gfx90a": 5}),
    "exec_then_mfma": ("cmpx; xdl4", {"gfx90a": 4}),
    "exec_then_lane": ("cmpx; first_lane", {"gfx90a": 0, "gfx942": 4}),
    "exec_then_source": ("cmpx; read_exec", {"gfx90a": 0, "gfx942": 2}),
    "vgpr_then_dpp": ("add d=4; dpp a=4", {"gfx90a": 2, "gfx1030": 0}),
    "vgpr_then_mfma": ("add d=5; s_add; xdl4 a=4", {"gfx90a": 1, "gfx950": 1}),
    "vgpr_then_permlane": ("add d=4; permlane d=4", {"gfx950": 2}),
    "vgpr_then_readlane": ("add d=4; first_lane a=4", {"gfx90a": 0, "gfx942": 1}),
    "transcendental_then_valu": ("exp d=4; exp d=5 a=4; add a=5", {"gfx90a": 0, "gfx942": 1}),
    "part_then_valu": ("sdwa d=4; add d=4", {"gfx90a": 0, "gfx942": 1}),
    "dot_then_other": ("dot d=4; dot d=4 c=4; store b=4", {"gfx90a": 3}),
    "dot_then_factor": ("dot d=4; dot a=4", {"gfx942": 3}),
    "store_then_overwrite": ("store4 b=4; xdl4 d=4", {"gfx90a": 1}),
    "store_then_valu_overwrite": ("buffer_store4 d=8; add d=8; store4 b=4; add d=7", {"gfx942": 2}),
    "cdna2_mfma_then_use": ("xdl4 d=4; add a=7", {"gfx90a": 11}),
    "cdna2_mfma_then_factor": ("sgemm2 d=4; xdl2 b=6", {"gfx90a": 5}),
    "sgemm_then_use": ("sgemm8 d=4; add d=4", {"gfx942": 10, "gfx950": 10}),
    "sgemm_then_factor": ("sgemm16 d=16; sgemm2 a=31", {"gfx942": 18}),
    "cdna3_xdl_then_use": ("xdl4 d=4; store b=4", {"gfx942": 7}),
    "cdna3_xdl_then_factor": ("xdl2 d=4; sparse c=4", {"gfx942": 5}),
    "cdna4_xdl_then_use": ("xdl16 d=32; add a=40", {"gfx950": 20, "gfx9-4-generic": 20}),
    "cdna4_xdl_then_factor": ("xdl8 d=16; xdl8 a=16", {"gfx950": 12}),
    "dgemm_then_use": ("dgemm8 d=8; add a=8", {"gfx90a": 11, "gfx942": 11}),
    "dgemm_then_factor": ("dgemm4 d=4; dgemm4 a=4", {"gfx90a": 6, "gfx950": 6}),
    "dgemm_then_memory": ("dgemm8 d=8; ds_write b=8", {"gfx90a": 18, "gfx950": 18}),
    "cdna4_dgemm_then_valu": ("dgemm8 d=8; add d=8", {"gfx950": 19}),
    "cdna4_dgemm_then_factor": ("dgemm8 d=8; dgemm8 a=8", {"gfx950": 19}),
    "short_chain": ("xdl2 d=4; xdl2 c=4; xdl4 d=8; xdl4 d=8 c=8", {"gfx90a": 0, "gfx942": 2}),
    "short_dgemm_chain": ("dgemm4 d=4; dgemm4 c=4; dgemm8 d=8; dgemm8 d=8 c=8", {"gfx90a": 4}),
    "cdna2_mfma_then_addend": ("xdl4 d=4; xdl4 c=6", {"gfx90a": 8}),
    "cdna2_mfma_then_dgemm_addend": ("xdl4 d=4; dgemm4 c=6", {"gfx90a": 9}),
    "sgemm_then_addend": ("sgemm8 d=4; sgemm8 c=6", {"gfx942": 8}),
    "cdna3_xdl_then_addend": ("xdl4 d=4; sparse d=6", {"gfx942": 5}),
    "cdna4_xdl_then_xdl_addend": ("xdl2 d=4; xdl2 c=6", {"gfx950": 4}),
    "cdna4_xdl_then_addend": ("xdl2 d=4; sgemm2 c=6", {"gfx950": 3}),
    "dgemm_then_addend": ("dgemm8 d=8; dgemm4 c=8", {"gfx90a": 9, "gfx942": 9}),
    "cdna4_dgemm_then_addend": ("dgemm8 d=8; dgemm4 c=8", {"gfx950": 17}),
    "xdl_addend_then_overwrite": ("xdl8 c=16; add d=20", {"gfx90a": 15, "gfx942": 7}),
    "sgemm_addend_then_overwrite": ("sgemm8 c=4; load d=4", {"gfx90a": 7, "gfx942": 0}),
    "dgemm_then_fma": ("dgemm4; fma64", {"gfx90a": 2, "gfx942": 2}),
    "dgemm_between_valu_and_memory": ("add d=4; dgemm4; store b=4", {"gfx90a": 1, "gfx942": 0}),
    "float_atomic_then_denorm_mode": ("atomic; denorm", {"gfx1030": 3}),
    "transcendental_use": ("exp d=4; exp; add; add; add; add; add a=4", {"gfx1100": DRAIN, "gfx1150": 0}),
    "partial_forwarding": ("add d=4; s_exec; add d=5; add a=4 b=5", {"gfx1150/64": DRAIN, "gfx1150": 0}),
    "cmpx_then_permlane": ("cmpx; permlane a=4", {"gfx1030": 0, "gfx1100": "v_mov_b32_e32 v4, v4"}),
    "wmma_then_factor": ("wmma d=8; wmma a=8", {"gfx1100": "v_nop_e32", "gfx1201": "v_nop_e32"}),
}

# The rules that are not rows of that table, and cases that need nothing.
OTHERS = [
    ("exp d=4; exp; exp; add a=4", {"gfx1100": 0}),
    ("exp d=4; ds_write; add a=4", {"gfx1100": 0}),
    ("exp d=4; invalidate; add a=4", {"gfx1100": DRAIN}),
    ("add d=4; add d=5; s_exec; add a=4 b=5", {"gfx1150/64": 0}),
    ("agpr_write d=16; agpr_xdl c=16; add a=16 d=16", {"gfx90a": 2}),
    ("agpr_xdl d=16; agpr_read a=31", {"gfx90a": 19, "gfx942": 11}),
    ("agpr_store b=4; agpr_write d=5", {"gfx950": 2}),
    ("xdl_fp4 d=4; add a=4", {"gfx950": 8}),
    ("is_first; add; s_add", {"gfx1201": "s_wait_kmcnt 0"}),
    ("s_m0; load_to_lds", {"gfx90a": 1, "gfx1030": 0}),
    ("load; store", {"gfx942": 1, "gfx1100": 0}),
    ("load a=4; load d=5", {"gfx942": 1}),
    ("store a=4; load d=5", {"gfx942": 1}),
    ("load d=4 a=4; s_add; load", {"gfx942": 0}),
    ("s_load a=8; s_load d=8", {"gfx90a": 1}),
    ("add_sgpr a=8; s_add d=9; s_add a=9", {"gfx1201": SALU_WAIT, "gfx1100/64": 0}),
    ("add_sgpr a=8; first_lane d=8; add_sgpr a=8", {"gfx1201": VALU_WAIT}),
    ("add_sgpr a=8; s_add d=8; s_load; s_add a=8", {"gfx1201": 0}),
    ("s_add d=8; add_sgpr a=8", {"gfx1201": 0}),
    ("div_fmas; cmp_vcc; div_fmas", {"gfx1201": VCC_WAIT, "gfx1100/64": VCC_WAIT, "gfx1100": 0}),
    ("select c=8; s_add d=9; add; add_sgpr a=9", {"gfx1100/64": SALU_WAIT, "gfx1030/64": 0}),
    ("select c=8; cmp d=8; select c=8", {"gfx1150/64": VALU_WAIT}),
    ("load d=4; load; store; add a=4", {"gfx1100": "s_waitcnt vmcnt(1)", "gfx1201": "s_wait_loadcnt 1"}),
    ("load d=4; add; store; add a=4", {"gfx942": "s_waitcnt vmcnt(1)"}),
    ("load d=4; load d=4", {"gfx1100": 0, "gfx1201": "s_wait_loadcnt 0"}),
    ("ds_read d=4; s_load; ds_write; add a=5", {"gfx942": "s_waitcnt lgkmcnt(1)", "gfx1201": "s_wait_dscnt 1"}),
    ("s_load d=8; ds_read; s_add a=8", {"gfx1030": "s_waitcnt lgkmcnt(0)", "gfx1201": "s_wait_kmcnt 0"}),
    ("flat_load d=4; load; add a=4", {"gfx1100": "s_waitcnt vmcnt(0) lgkmcnt(0)", "gfx1201": "s_wait_loadcnt_dscnt 0"}),
    ("ds_read d=4" + "; ds_write a=8 b=8" * 20 + "; add a=4", {"gfx90a": "s_waitcnt lgkmcnt(14)"}),
]


def remedy_of(listing):
    others = [re.sub(r"s_wait_alu|s_waitcnt_depctr", "depctr", line) for line in listing
              if sequences.is_remedy(line) and not line.startswith("s_nop")]
    return "; ".join(others) or sequences.wait_states(listing)


def test_each_row_has_an_example():
    table = (ROOT / "targets/amdgpu/pipeline/hazards.def").read_text()
    assert re.findall(r"(?m)^HAZARD\((\w+)", table) == list(HAZARDS)


@pytest.mark.parametrize("name", sorted({name for _, needs in [*HAZARDS.values(), *OTHERS] for name in needs}))
def test_examples(name, tmp_path):
    target = Target.named(name)
    examples = {text: needs[name] for text, needs in [*HAZARDS.values(), *OTHERS] if name in needs}
    listings = sequences.compile_sequences(target, [sequences.written(target, text) for text in examples], tmp_path)
    assert dict(zip(examples, map(remedy_of, listings))) == examples


@pytest.mark.outside
@pytest.mark.parametrize("chip", CDNA)
def test_passes_of_each_multiply(chip, tmp_path):
    """llvm-mca's latency is four more than the passes, and any kind's wait states are two to four more."""
    samples = run(built("tests/targets/amdgpu/machine/samples"), chip, "+wavefrontsize64").stdout
    forms = re.findall(r"\|\t((v_s?mfma\w+) v\[(\d+):.*)", samples)
    # It does not look at the formats of f8f6f4.
    plain = {name: (text, first) for text, name, first in reversed(forms) if "f8f6f4" not in name}
    assert len(plain) > 25
    module = tmp_path / "multiplies.ll"
    module.write_text("".join(f"""define amdgpu_kernel void @{name}() {{
        call void asm sideeffect "{text}", ""()
        call void asm sideeffect "v_not_b32 v0, v{first}", ""()
        ret void }}\n""" for name, (text, first) in plain.items()))
    ours = run(DAGMILL, *Target(chip).flags, "-filetype=asm", module, "-o", "-").stdout
    timed = run("llvm-mca-22", *Target(chip).flags, "-instruction-tables", "-resource-pressure=0",
                input="".join(f"{text}\n" for text, _ in plain.values())).stdout
    latencies = re.findall(r"(?m)^ \d+ +(\d+) .*v_s?mfma", timed)
    listings = re.findall(r"(?s)\tv_s?mfma.*?v_not_b32", ours)
    margins = {name: sequences.wait_states(map(str.strip, listing.splitlines())) - int(count) + 4
               for name, listing, count in zip(plain, listings, latencies, strict=True)}
    assert not {name: margin for name, margin in margins.items() if margin not in (2, 3, 4)}


# Where we may wait less than llc, and why.


def names_in(listing):
    return {line.name for line in listing if isinstance(line, Instruction)}


def counts_only_ordered_accesses(_target, listing, _position, ours, added):
    """With a scalar or flat access under way, llc waits for zero. We leave those out of the count instead: the ISA
    guides have the others return in order, so if one is missing, all that were counted after it are too."""
    tightens = added.startswith("S_WAIT") and "DEPCTR" not in added and any(line.startswith("S_WAIT") for line in ours)
    return tightens and names_in(listing) & {"s_load", "flat_load", "flat_store"}


def dpp_follows_load(target, listing, position, ours, added):
    """llc keeps DPP two wait states from any write of its source, even a load that has been waited for. The guide
    asks for them only after the vector ALU's."""
    is_dpp = names_in([listing[position]]) == {"dpp"}
    return target.chip in CDNA and is_dpp and added == "S_NOP 0" and any(line.startswith("S_WAIT") for line in ours)


def mask_is_waited_for_when_read(target, _listing, _position, _ours, added):
    """The hazard takes three instructions. llc waits after the write without looking for the read; we wait before the
    read, which the examples above check."""
    waits_for_sgprs = added.startswith("S_WAITCNT_DEPCTR") and int(added.split()[1]) >> 12
    return target.wave64 and target.chip in ("gfx1100", "gfx1150") and waits_for_sgprs


def packed_result_is_whole(target, listing, position, _ours, added):
    """LLVM keeps op_sel_hi of a packed first source in the bit that elsewhere selects the result's half, and so takes
    each packed instruction for a partial write. The guide lets a dot product add to the one before it at once."""
    before = [line for line in listing[:position] if isinstance(line, Instruction)][-1:]
    return target.chip in CDNA and added == "S_NOP 0" and names_in([*before, listing[position]]) == {"dot"}


def llc_waits_ahead_of_loop(_target, listing, position, _ours, added):
    """It waits before a loop for what the loop waits for anyway, which is a matter of speed."""
    return added.startswith("S_WAIT") and "DEPCTR" not in added and starts_loop(listing, position)


def starts_loop(listing, position):
    lines = [str(line) for line in listing]
    labels = [line[:-1] for line in lines[max(position - 3, 0):position + 1] if line.endswith(":")]
    return any(line.endswith(f" {label}") for label in labels for line in lines[position:])


REASONS = [counts_only_ordered_accesses, dpp_follows_load, mask_is_waited_for_when_read, packed_result_is_whole,
           llc_waits_ahead_of_loop]


def show(listing):
    return "\n".join(f"{index:3} {getattr(line, 'text', line)}" for index, line in enumerate(listing))


@pytest.mark.outside
@pytest.mark.parametrize("name", TARGETS)
def test_llc_finds_nothing_to_add(name, tmp_path):
    target = Target.named(name)
    functions = [sequences.generated(target, f"{name} {seed}") for seed in range(SEQUENCES)]
    listings = sequences.compile_sequences(target, functions, tmp_path)
    missing = [f"{added} before {position} in\n{show(listing)}"
               for listing, changes in zip(listings, sequences.added_by_llc(target, listings, tmp_path))
               for position, ours, additions in changes for added in additions
               if not any(reason(target, listing, position, ours, added) for reason in REASONS)]
    assert not missing, f"{len(missing)} missing, such as {min(missing, key=len)}"


@pytest.mark.outside
@pytest.mark.parametrize("chip", CDNA)
def test_few_more_wait_states_than_llc(chip, tmp_path):
    """It also shows that llc does find hazards in these sequences."""
    target = Target.named(chip)
    listings = sequences.compile_sequences(target, [sequences.generated(target, seed) for seed in range(100)], tmp_path)
    bare = [[line for line in listing if not str(line).startswith("s_nop")] for listing in listings]
    theirs = sum(int(added.split()[1]) + 1 for changes in sequences.added_by_llc(target, bare, tmp_path)
                 for _, _, additions in changes for added in additions if added.startswith("S_NOP"))
    assert 0 < sum(map(sequences.wait_states, listings)) <= 1.1 * theirs
