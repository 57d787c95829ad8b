"""Instruction sequences, which go through our passes as inline assembly and through llc's as MIR.

Each instruction is an asm of its own. The passes look into those, so they treat them as they do selected instructions.
"""

import random
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from support import DAGMILL, run

CDNA2, CDNA3, CDNA4, RDNA2, RDNA3, RDNA35, RDNA4 = "gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1150 gfx1201".split()
CDNA, RDNA = (CDNA2, CDNA3, CDNA4), (RDNA2, RDNA3, RDNA35, RDNA4)
CHIPS = CDNA + RDNA
LATER_CDNA, LATER_RDNA, EARLIER = CDNA[1:], RDNA[1:], CHIPS[:-1]


@dataclass(frozen=True)
class Target:
    chip: str
    wave64: bool = False

    @classmethod
    def named(cls, name):
        chip, _, wave = name.partition("/")
        return cls(chip, bool(wave) or chip in CDNA)

    @property
    def flags(self):
        return ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={self.chip}", *["-mattr=+wavefrontsize64"] * self.wave64]


def mfma(name, llvm, chips, result, factor, bank="v"):
    """The result and the addend are in `bank`."""
    form = "_vgprcd" * (bank == "v")
    return (chips, f"v_mfma_{name} {{d:{bank}{result}}}, {{a:v{factor}}}, {{b:v{factor}}}, {{c:{bank}{result}}}",
            f"{{d}} = V_MFMA_{llvm}{form}_e64 {{a}}, {{b}}, {{c}}, 0, 0, 0")


# For each name, its forms: the chips, our assembly, and MIR. A field is a register: {NAME:BANK UNITS}, or m for a mask.
FORMS = {
    "add": [(CHIPS, "v_add_f32 {d:v1}, {a:v1}, {b:v1}", "{d} = V_ADD_F32_e32 {a}, {b}")],
    "add_sgpr": [(CHIPS, "v_add_f32 {d:v1}, {a:s1}, {b:v1}", "{d} = V_ADD_F32_e32 {a}, {b}")],
    "read_exec": [(CHIPS, "v_mov_b32 {d:v1}, exec_lo", "{d} = V_MOV_B32_e32 $exec_lo")],
    "fma64": [(CHIPS, "v_fma_f64 {d:v2}, {a:v2}, {b:v2}, {c:v2}", "{d} = V_FMA_F64_e64 0, {a}, 0, {b}, 0, {c}, 0, 0")],
    "exp": [(CHIPS, "v_exp_f32 {d:v1}, {a:v1}", "{d} = V_EXP_F32_e32 {a}")],
    "cmp": [(CHIPS, "v_cmp_eq_u32_e64 {d:m}, {a:v1}, {b:v1}", "{d} = V_CMP_EQ_U32_e64 {a}, {b}")],
    "cmp_vcc": [(CHIPS, "v_cmp_eq_u32 {vcc}, {a:v1}, {b:v1}", "V_CMP_EQ_U32_e32 {a}, {b}, implicit-def $vcc")],
    "cmpx": [(CDNA, "v_cmpx_eq_u32 vcc, {a:v1}, {b:v1}",
              "V_CMPX_EQ_U32_e32 {a}, {b}, implicit-def $vcc, implicit-def $exec"),
             (RDNA, "v_cmpx_eq_u32 {a:v1}, {b:v1}", "V_CMPX_EQ_U32_nosdst_e32 {a}, {b}, implicit-def $exec")],
    "select": [(CHIPS, "v_cndmask_b32_e64 {d:v1}, {a:v1}, {b:v1}, {c:m}",
                "{d} = V_CNDMASK_B32_e64 0, {a}, 0, {b}, {c}")],
    "carry": [(CHIPS, "v_add_co_u32_e64 {d:v1}, {e:m}, {a:v1}, {b:v1}", "{d}, {e} = V_ADD_CO_U32_e64 {a}, {b}, 0")],
    "div_fmas": [(CHIPS, "v_div_fmas_f32 {d:v1}, {a:v1}, {b:v1}, {c:v1}",
                  "{d} = V_DIV_FMAS_F32_e64 0, {a}, 0, {b}, 0, {c}, 0, 0, implicit $vcc")],
    "first_lane": [(CHIPS, "v_readfirstlane_b32 {d:s1}, {a:v1}", "{d} = V_READFIRSTLANE_B32 {a}")],
    "read_lane": [(CHIPS, "v_readlane_b32 {d:s1}, {a:v1}, {b:s1}", "{d} = V_READLANE_B32 {a}, {b}")],
    "write_lane": [(CHIPS, "v_writelane_b32 {d:v1}, {a:s1}, 3", "{d} = V_WRITELANE_B32 {a}, 3, {d}")],
    "dpp": [(CHIPS, "v_mov_b32_dpp {d:v1}, {a:v1} row_shl:1 row_mask:0xf bank_mask:0xf",
             "{d} = V_MOV_B32_dpp {d}, {a}, 257, 15, 15, 0")],
    "sdwa": [((*CDNA, RDNA2), "v_mov_b32_sdwa {d:v1}, {a:v1} dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:DWORD",
              "{d} = V_MOV_B32_sdwa 0, {a}, 0, 5, 0, 6")],
    "dot": [(CHIPS, "v_dot2_f32_f16 {d:v1}, {a:v1}, {b:v1}, {c:v1}",
             "{d} = V_DOT2_F32_F16 8, {a}, 8, {b}, 8, {c}, 0, 0, 0, 0, 0")],
    "permlane": [((CDNA4,), "v_permlane32_swap_b32 {d:v1}, {a:v1}", "{d}, {a} = V_PERMLANE32_SWAP_B32_e32 {d}, {a}"),
                 (RDNA, "v_permlane16_b32 {d:v1}, {a:v1}, 0, 0",
                  "{d} = V_PERMLANE16_B32_e64 0, {a}, 0, 0, 0, 0, {d}, 0")],

    "sgemm2": [mfma("f32_4x4x1f32", "F32_4X4X1F32", CDNA, 4, 1)],
    "sgemm8": [mfma("f32_16x16x4f32", "F32_16X16X4F32", CDNA, 4, 1)],
    "sgemm16": [mfma("f32_32x32x2f32", "F32_32X32X2F32", CDNA, 16, 1)],
    "xdl2": [mfma("f32_4x4x4f16", "F32_4X4X4F16", CDNA, 4, 2)],
    "xdl4": [mfma("f32_16x16x16f16", "F32_16X16X16F16", CDNA, 4, 2)],  # 8 passes on gfx90a
    "xdl8": [mfma("f32_32x32x8f16", "F32_32X32X8F16", CDNA, 16, 2)],  # 16 there
    "xdl16": [mfma("f32_32x32x4f16", "F32_32X32X4F16", CDNA, 32, 2)],
    "dgemm4": [mfma("f64_4x4x4f64", "F64_4X4X4F64", CDNA, 2, 2)],
    "dgemm8": [mfma("f64_16x16x4f64", "F64_16X16X4F64", CDNA, 8, 2)],  # 16 on gfx950
    "xdl_fp4": [((CDNA4,), "v_mfma_f32_16x16x128_f8f6f4 {d:v4}, {a:v4}, {b:v4}, {c:v4} cbsz:4 blgp:4",
                 "{d} = V_MFMA_F32_16X16X128_F8F6F4_f4_f4_vgprcd_e64 {a}, {b}, {c}, 4, 4")],
    "agpr_xdl": [mfma("f32_32x32x8f16", "F32_32X32X8F16", CDNA, 16, 2, "a")],
    "agpr_read": [(CDNA, "v_accvgpr_read_b32 {d:v1}, {a:a1}", "{d} = V_ACCVGPR_READ_B32_e64 {a}")],
    "agpr_write": [(CDNA, "v_accvgpr_write_b32 {d:a1}, {a:v1}", "{d} = V_ACCVGPR_WRITE_B32_e64 {a}")],
    "agpr_load": [(CDNA, "ds_read_b64 {d:a2}, {a:v1}", "{d} = DS_READ_B64_gfx9 {a}, 0, 0")],
    "agpr_store": [(CDNA, "global_store_dwordx4 {a:v2}, {b:a4}, off", "GLOBAL_STORE_DWORDX4 {a}, {b}, 0, 0")],
    "sparse": [(LATER_CDNA, "v_smfmac_f32_16x16x32_f16 {d:v4}, {a:v2}, {b:v4}, {c:v1}",
                "{d} = V_SMFMAC_F32_16X16X32_F16_e64 {a}, {b}, {c}, 0, 0, {d}")],
    "wmma": [((RDNA3, RDNA35), "v_wmma_f32_16x16x16_f16 {d:w8}, {a:v8}, {b:v8}, {d}",
              "{d} = V_WMMA_F32_16X16X16_F16_twoaddr_w{wave} 8, {a}, 8, {b}, 8, {d}, 0, 0"),
             ((RDNA4,), "v_wmma_f32_16x16x16_f16 {d:w8}, {a:w4}, {b:w4}, {d}",
              "{d} = V_WMMA_F32_16X16X16_F16_w{wave}_twoaddr 8, {a}, 8, {b}, 8, {d}, 0, 0")],

    "s_add": [(CHIPS, "s_add_u32 {d:s1}, {a:s1}, 1", "{d} = S_ADD_U32 {a}, 1, implicit-def $scc")],
    "s_exec": [(CHIPS, "s_mov_b32 exec_lo, {a:s1}", "$exec_lo = S_MOV_B32 {a}")],
    "s_m0": [(CHIPS, "s_mov_b32 m0, {a:s1}", "$m0 = S_MOV_B32 {a}")],
    "v_m0": [((), "v_readfirstlane_b32 m0, {a:v1}", "")],
    "s_movrel": [(CHIPS, "s_movrels_b32 {d:s1}, {a:s1}", "{d} = S_MOVRELS_B32 {a}, implicit $m0")],
    "setreg": [(CHIPS, "s_setreg_b32 0x801, {a:s1}", "S_SETREG_B32 {a}, 2049, implicit-def $mode, implicit $mode")],
    "vskip": [((), "s_setreg_b32 0x701, {a:s1}", "")],
    "getreg": [(CHIPS, "s_getreg_b32 {d:s1}, 0x801", "{d} = S_GETREG_B32 2049, implicit $mode")],
    "denorm": [(RDNA, "s_denorm_mode 0", "S_DENORM_MODE 0, implicit-def $mode, implicit $mode")],
    "is_first": [((), "s_barrier_signal_isfirst -1", "")],
    "invalidate": [((), "buffer_gl0_inv", "")],
    "gws": [((), "ds_gws_barrier {a:v1} gds", "")],

    "s_load": [(CHIPS, "s_load_dwordx2 {d:s2}, {a:s2}, 0", "{d} = S_LOAD_DWORDX2_IMM {a}, 0, 0")],
    "load": [(CHIPS, "global_load_dword {d:v1}, {a:v2}, off", "{d} = GLOBAL_LOAD_DWORD {a}, 0, 0")],
    "load4": [(CHIPS, "global_load_dwordx4 {d:v4}, {a:v1}, {b:s2}", "{d} = GLOBAL_LOAD_DWORDX4_SADDR {b}, {a}, 0, 0")],
    "store": [(CHIPS, "global_store_dword {a:v2}, {b:v1}, off", "GLOBAL_STORE_DWORD {a}, {b}, 0, 0")],
    "store4": [(CHIPS, "global_store_dwordx4 {a:v2}, {b:v4}, off", "GLOBAL_STORE_DWORDX4 {a}, {b}, 0, 0")],
    "atomic": [((RDNA2,), "global_atomic_fmin {a:v2}, {b:v1}, off", "GLOBAL_ATOMIC_FMIN {a}, {b}, 0, 0")],
    "buffer_load": [(CHIPS, "buffer_load_dword {d:v1}, off, {a:s4}, {b:s1}",
                     "{d} = BUFFER_LOAD_DWORD_OFFSET {a}, {b}, 0, 0, 0")],
    "buffer_store4": [(CHIPS, "buffer_store_dwordx4 {d:v4}, off, {a:s4}, {b:s1}",
                       "BUFFER_STORE_DWORDX4_OFFSET {d}, {a}, {b}, 0, 0, 0")],
    "flat_load": [(CHIPS, "flat_load_dword {d:v1}, {a:v2}", "{d} = FLAT_LOAD_DWORD {a}, 0, 0, implicit $flat_scr")],
    "flat_store": [(CHIPS, "flat_store_dword {a:v2}, {b:v1}", "FLAT_STORE_DWORD {a}, {b}, 0, 0, implicit $flat_scr")],
    "ds_read": [(CHIPS, "ds_read_b64 {d:v2}, {a:v1}", "{d} = DS_READ_B64_gfx9 {a}, 0, 0")],
    "ds_write": [(CHIPS, "ds_write_b32 {a:v1}, {b:v1}", "DS_WRITE_B32_gfx9 {a}, {b}, 0, 0")],
    "load_to_lds": [((*CDNA, RDNA2), "buffer_load_dword off, {a:s4}, {b:s1} lds",
                     "BUFFER_LOAD_DWORD_LDS_OFFSET {a}, {b}, 0, 0, 0, implicit $m0")],
}
BANKS = {"v": "vgpr", "a": "agpr", "s": "sgpr"}


def names_on(chip):
    return [name for name, forms in FORMS.items() if any(chip in form[0] for form in forms)]


@dataclass
class Instruction:
    """`pick(field, bank, units)` gives the first register of each field."""

    name: str
    target: Target
    pick: object
    registers: dict = field(default_factory=dict)

    @cached_property
    def form(self):
        forms = FORMS[self.name]
        return next((form for form in forms if self.target.chip in form[0]), forms[0])

    def __post_init__(self):
        wide = self.target.wave64
        for name, bank, units in re.findall(r"{(\w):([a-z])(\d*)}", self.form[1]):
            bank, units = {"m": ("s", 1 + wide), "w": ("v", int(units or 0) >> wide)}.get(bank) or (bank, int(units))
            self.registers[name] = bank, self.pick(name, bank, units), units

    def fill(self, template, spell):
        fixed = {"vcc": "vcc" if self.target.wave64 else "vcc_lo", "wave": "64" if self.target.wave64 else "32"}
        return re.sub(r"{(\w+)[^}]*}", lambda match: fixed.get(match[1]) or spell(*self.registers[match[1]]), template)

    @property
    def text(self):
        return self.fill(self.form[1], lambda bank, first, units: f"{bank}[{first}:{first + units - 1}]")

    @property
    def mir(self):
        text = self.fill(self.form[2], lambda bank, first, units:
                         "$" + "_".join(f"{BANKS[bank]}{first + i}" for i in range(units)))
        if re.search(r"\bS_", text):
            return text
        return text + ", implicit $mode" * ("V_" in text) + ", implicit $exec"


def written(target, text):
    """From "add d=4; dpp a=4". A field without a number gets registers that nothing else has."""
    unused = {"v": 64, "a": 64, "s": 32}
    instructions = []
    for statement in text.split(";"):
        name, *fields = statement.split()
        given = dict(each.split("=") for each in fields)

        def pick(name, bank, units, given=given):
            if name in given:
                return int(given[name])
            unused[bank] += max(units, 4)
            return unused[bank] - max(units, 4)
        instructions.append(Instruction(name, target, pick))
    return [(instructions, [])]


def generated(target, seed):
    """Blocks of instructions on few registers. Each may also branch to any block but the first."""
    rng = random.Random(seed)
    names = rng.sample(names_on(target.chip), rng.choice((3, 5, 8)))
    if any(name.startswith("agpr") for name in names):
        names += ["agpr_xdl", "agpr_read", "agpr_write"]
    spread = rng.choice((4, 8, 16))

    def pick(_name, bank, units):
        step = min(units, 4) if bank == "s" or units < 8 else 8
        return 8 + rng.randrange(0, spread if bank != "s" else 8, step)
    count = rng.choice((1, 1, 3, 5))
    if count > 1:
        # Where paths join, llc pairs the shortest distance of one with the multiply of another, and waits too long.
        extra = [name for name in names if "mfma" in FORMS[name][0][1]][1:]
        names = [name for name in names if name not in extra]
    return [([Instruction(rng.choice(names), target, pick) for _ in range(rng.randint(1, 12 // count + 2))],
             [rng.randrange(1, count)] if index + 1 < count and rng.random() < 0.8 else []) for index in range(count)]


# Through our passes


def function_ir(name, blocks):
    lines = [f"define amdgpu_kernel void @{name}() {{"]
    for index, (instructions, targets) in enumerate(blocks):
        lines.append(f"b{index}:")
        for position, instruction in enumerate(instructions):
            texts = f"; at {index} {position}", instruction.text
            lines += [f'call void asm sideeffect "{text}", ""()' for text in texts]
        if targets:
            lines += [f'%n{index} = call i32 asm sideeffect "", "={{s28}}"()', f"%c{index} = icmp eq i32 %n{index}, 0",
                      f"br i1 %c{index}, label %b{targets[0]}, label %b{index + 1}"]
        else:
            lines.append(f"br label %b{index + 1}" if index + 1 < len(blocks) else "ret void")
    return "\n".join([*lines, "}\n"])


def compile_sequences(target, functions, folder):
    """For each function, its lines. Those that it was given are replaced by their Instruction."""
    module = folder / "sequences.ll"
    module.write_text("".join(function_ir(f"f{index}", blocks) for index, blocks in enumerate(functions)))
    text = run(DAGMILL, *target.flags, "-filetype=asm", module, "-o", "-").stdout
    listings = []
    bodies = re.findall(r'(?ms)^"?f\d+"?:\n(.*?)^(?:\t\.|; kernel)', text)
    for blocks, body in zip(functions, bodies, strict=True):
        listing, next_given = [], None
        for line in map(str.strip, body.splitlines()):
            if place := re.fullmatch(r"; at (\d+) (\d+)", line):
                next_given = blocks[int(place[1])][0][int(place[2])]
            elif line.startswith(("s_delay_alu", "s_clause")):
                continue
            elif next_given and not is_remedy(line):
                listing.append(next_given)
                next_given = None
            elif line:
                listing.append(line)
        listings.append(listing)
    return listings


def is_remedy(line):
    return isinstance(line, str) and bool(re.match(r"s_nop|s_wait|v_nop|v_mov_b32_e32 (v\d+), \1$", line))


def wait_states(listing):
    return sum(int(line.split()[1]) + 1 for line in listing if isinstance(line, str) and line.startswith("s_nop"))


# Through llc's


def waitcnt(chip, line):
    counts = {"vm": 63, "exp": 7, "lgkm": 15 if chip in CDNA else 63}
    counts |= {name: int(count) for name, count in re.findall(r"(\w+)cnt\((\d+)\)", line)}
    if chip in LATER_RDNA:
        return counts["vm"] << 10 | counts["lgkm"] << 4 | counts["exp"]
    return counts["vm"] >> 4 << 14 | counts["lgkm"] << 8 | counts["exp"] << 4 | counts["vm"] & 15


def line_mir(chip, line, blocks):
    if isinstance(line, Instruction):
        return line.mir
    name, _, operands = line.partition(" ")
    if name == "s_waitcnt":
        return f"S_WAITCNT {waitcnt(chip, line)}"
    if name.startswith(("s_nop", "s_wait")):
        return f"{'S_WAITCNT_DEPCTR' if name == 's_wait_alu' else name.upper()} {int(operands, 0)}"
    if name.startswith("v_mov"):
        return "$vgpr{0} = V_MOV_B32_e32 $vgpr{0}, implicit $exec".format(operands.split("v")[-1])
    if "branch" in name:
        return f"{name.upper()} %bb.{blocks[operands]}" + ", implicit $scc" * ("cbranch" in name)
    others = {"s_endpgm": "S_ENDPGM 0", "v_nop_e32": "V_NOP_e32 implicit $exec"}
    return others.get(name, "S_CMP_EQ_U32 0, 0, implicit-def $scc")


def function_mir(chip, name, listing):
    blocks, numbers = [[]], {}
    for line in listing:
        is_label = isinstance(line, str) and line.endswith(":")
        if is_label or (blocks[-1] and "branch" in str(blocks[-1][-1]).split()[0]):
            blocks.append([])
        if is_label:
            numbers[line[:-1]] = len(blocks) - 1
        else:
            blocks[-1].append(line)
    body = "".join(f"  bb.{index}:\n" + "".join(f"    {line_mir(chip, line, numbers)}\n" for line in block)
                   for index, block in enumerate(blocks))
    return f"---\nname: {name}\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n{body}...\n"


def mir_remedies(body):
    """For each other instruction, the remedies before it."""
    groups = [[]]
    for line in re.findall(r"(?m)^    (?!successors|liveins)(\S.*)", body):
        if re.match(r"S_NOP|S_WAIT|V_NOP|(\$vgpr\d+) = V_MOV_B32_e32 (killed )?\1,", line):
            groups[-1].append(line.replace("killed ", ""))
        elif not line.startswith("S_SENDMSG"):
            groups.append([])
    return groups


def added_by_llc(target, listings, folder):
    """For each listing, what llc's passes add or tighten: the position, what was there, and what they add."""
    texts = [function_mir(target.chip, f"f{index}", listing) for index, listing in enumerate(listings)]
    kernels = "".join(f"  define amdgpu_kernel void @f{index}() {{ ret void }}\n" for index in range(len(texts)))
    (folder / "sequences.mir").write_text(f"--- |\n{kernels}...\n" + "".join(texts))
    passes = "-run-pass=si-insert-waitcnts,post-RA-hazard-rec,amdgpu-wait-sgpr-hazards"
    output = run("llc-22", *target.flags, passes, "-simplify-mir", folder / "sequences.mir", "-o", "-").stdout
    results = []
    for listing, before, after in zip(listings, texts, output.split("\nbody:")[1:], strict=True):
        positions = [index for index, line in enumerate(listing) if not is_remedy(line) and not str(line).endswith(":")]
        pairs = zip(mir_remedies(before.split("body:")[1]), mir_remedies(after.split("\n...")[0]), strict=True)
        results.append([(position, ours, added) for position, (ours, theirs) in zip(positions, pairs)
                        if (added := list((Counter(theirs) - Counter(ours)).elements()))])
    return results
