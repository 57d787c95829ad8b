"""Atomics give the right values. The emulator has no caches, so what the memory model asks for is compared with llc."""

import itertools
import operator
import re
import struct

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch
from support import DAGMILL, run

LANES = 8
FLAT, GLOBAL, LDS, PRIVATE = "ptr", "ptr addrspace(1)", "ptr addrspace(3)", "ptr addrspace(5)"
COARSE, ON_DEVICE = ", !amdgpu.no.fine.grained.memory !{}", ", !amdgpu.no.remote.memory !{}"
PROMISES = ["", COARSE, ON_DEVICE, COARSE + ", !amdgpu.ignore.denormal.mode !{}"]

INTEGERS = {"add": operator.add, "sub": operator.sub, "and": operator.and_, "or": operator.or_, "xor": operator.xor,
            "nand": lambda a, b: ~(a & b), "xchg": lambda _, b: b, "max": max, "umin": min,
            "uinc_wrap": lambda a, b: 0 if a >= b else a + 1, "udec_wrap": lambda a, b: b if not 0 < a <= b else a - 1}
FLOATS = {"fadd": operator.add, "fsub": operator.sub, "fmin": min, "fmax": max}
TYPES = {"i16": "<h6x", "i32": "<i4x", "i64": "<q", "float": "<f4x", "double": "<d", "<2 x half>": "<2e4x",
         "<2 x bfloat>": None}
UPDATES = [(name, type) for type in TYPES for name in (INTEGERS if type[0] == "i" else FLOATS)]


def encode(type, numbers):
    if type == "<2 x bfloat>":
        return int.from_bytes(b"".join(struct.pack("<f", number)[2:] for number in numbers), "little")
    return int.from_bytes(struct.pack(TYPES[type], *numbers[:1 + (type[0] == "<")]), "little")


def update_kernel(index, update, place, pointer, suffix):
    """Each lane updates a cell of its own, which is in `place` and is reached through `pointer`."""
    name, type = update
    cell = {GLOBAL: f"getelementptr i64, {GLOBAL} %own, i32 0", PRIVATE: "alloca i64, addrspace(5)",
            LDS: f"getelementptr i64, {LDS} @cells, i32 %lane"}[place]
    hide = f"%cast = addrspacecast {place} %cell to ptr\n%at = call ptr asm \"\", \"=v,0\"(ptr %cast)"
    return f"""define amdgpu_kernel void @k{index}({GLOBAL} %records) {{
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %own = getelementptr [2 x i64], {GLOBAL} %records, i32 %lane
        %other = getelementptr i64, {GLOBAL} %own, i32 1
        %cell = {cell}
        %first = load i64, {GLOBAL} %own
        store i64 %first, {place} %cell
        {hide if pointer == FLAT else f"%at = getelementptr i8, {place} %cell, i32 0"}
        %value = load {type}, {GLOBAL} %other
        %old = atomicrmw {name} {pointer} %at, {type} %value {suffix}
        store {type} %old, {GLOBAL} %other
        %last = load i64, {place} %cell
        store i64 %last, {GLOBAL} %own
        ret void
    }}\n"""


@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_updates(chip, tmp_path):
    routes = [(GLOBAL, GLOBAL, "seq_cst"), (GLOBAL, GLOBAL, "monotonic" + PROMISES[-1]), (LDS, LDS, "acq_rel"),
              (LDS, FLAT, "acquire" + PROMISES[-1]), (PRIVATE, PRIVATE, "seq_cst"), (PRIVATE, FLAT, "release" + COARSE)]
    # Narrower ones work on scratch by themselves, which the emulator does not model.
    cases = [(update, *route) for update in UPDATES for route in routes
             if route[:2] != (PRIVATE, FLAT) or update[1] in ("i64", "double")]
    module = tmp_path / "updates.ll"
    module.write_text(f"@cells = addrspace(3) global [{LANES} x i64] poison\ndeclare i32 @llvm.amdgcn.workitem.id.x()\n"
                      + "".join(update_kernel(index, *case) for index, case in enumerate(cases)))
    pairs = [((3 * lane, lane + 1), (lane * lane % 11, 6)) for lane in range(LANES)]
    launches = [Launch(f"k{index}", [Buffer("Q", [encode(case[0][1], each) for pair in pairs for each in pair])], LANES)
                for index, case in enumerate(cases)]
    gpu.run(gpu.dagmill_code(module, chip), *launches)
    for case, launch in zip(cases, launches):
        name, type = case[0]
        results = [(list(map((INTEGERS | FLOATS)[name], old, value)), old) for old, value in pairs]
        assert launch.arguments[0].values == [encode(type, each) for result in results for each in result], case


def listings(bodies, chip, folder, *flags):
    """For each body, its instructions from dagmill and from llc."""
    module = folder / "bodies.ll"
    module.write_text("".join(f"define void @f{index}({parameters}) {{\n{body}\nret void\n}}\n"
                              for index, (parameters, body) in enumerate(bodies)))
    texts = [run(tool, f"-mtriple={gpu.TRIPLE}", f"-mcpu={chip}", *flags, "-filetype=asm", module, "-o", "-").stdout
             for tool in (DAGMILL, "llc-22")]
    return zip(bodies, *(re.split(r"(?m)^\"?f\d+\"?:", text)[1:] for text in texts), strict=True)


@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_one_instruction_only_where_it_is_safe(chip, tmp_path):
    bodies = [(f"{pointer} %p, {type} %v", f"atomicrmw {name} {pointer} %p, {type} %v {scope} monotonic{promise}, "
                                           "!noalias.addrspace !{i32 5, i32 6}")
              for name, type in UPDATES if type != "i16" and name in ("add", "or", "max", "fadd", "fmax")
              for pointer in (FLAT, GLOBAL, LDS) for scope in ("", 'syncscope("agent")')
              for promise in (PROMISES if pointer != LDS else [""])]
    for body, ours, theirs in listings(bodies, chip, tmp_path):
        # gfx90a has no flat sum of floats. There llc tests the address space, and we loop.
        assert bool(re.search("cmpswap|cmpst", ours)) == bool(re.search("cmpswap|cmpst|src_shared_base", theirs)), body


def cache_controls(listing):
    found = re.findall(r"\t(buffer_(?:wb|inv|gl)\w*|(?:global|flat|ds)_(?:load|read|store|write|atomic|add))(.*)",
                       listing)
    return [(name, re.findall(r"\b(?:glc|slc|dlc|sc0|sc1|nt)\b", rest)) for name, rest in found]


@pytest.mark.parametrize("flags", [["gfx90a"], ["gfx942"], ["gfx1100"], ["gfx1100", "-mattr=+cumode"]])
def test_cache_controls_by_scope(flags, tmp_path):
    orders = {"load atomic i32, {} %p": ("monotonic", "acquire", "seq_cst"),
              "store atomic i32 %v, {} %p": ("monotonic", "release", "seq_cst"),
              "atomicrmw add {} %p, i32 %v": ("monotonic", "acquire", "release", "acq_rel"),
              "fence": ("acquire", "release", "acq_rel", "seq_cst")}
    scopes = ["", "one-as", "agent", "agent-one-as", "workgroup", "workgroup-one-as", "wavefront", "singlethread"]
    bodies = [(f"{pointer} %p, i32 %v",
               f'{access.format(pointer)} syncscope("{scope}") {order}{", align 4" * (access != "fence")}')
              for access, pointer, scope in itertools.product(orders, (FLAT, GLOBAL), scopes)
              for order in orders[access]]
    wrong = [(body[1], cache_controls(ours), cache_controls(theirs))
             for body, ours, theirs in listings(bodies, flags[0], tmp_path, *flags[1:])
             if cache_controls(ours) != cache_controls(theirs)]
    assert not wrong


@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_release_waits_for_earlier_stores(chip, tmp_path):
    stores = f"store i32 1, {GLOBAL} %p\nstore i32 2, {LDS} %l\n"
    flag = f"store atomic i32 3, {GLOBAL} %flag "
    bodies = [(f"{GLOBAL} %p, {LDS} %l, {GLOBAL} %flag", stores + release + ", align 4")
              for scope in ("", 'syncscope("agent")', 'syncscope("workgroup")')
              for release in (f"{flag}{scope} release", f"fence {scope} release\n{flag}monotonic")]
    for body, ours, _ in listings(bodies, chip, tmp_path):
        between = re.split(r"global_store|ds_write|ds_store", ours)[2]
        assert "lgkmcnt(0)" in between and ("vscnt null, 0" if chip == "gfx1100" else "vmcnt(0)") in between, body
