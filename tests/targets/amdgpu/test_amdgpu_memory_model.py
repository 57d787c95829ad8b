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


MODELS = [["gfx90a"], ["gfx942"], ["gfx1030"], ["gfx1100"], ["gfx1100", "-mattr=+cumode"], ["gfx1201"],
          ["gfx1201", "-mattr=+cumode"]]
ORDERS = {"%x = load atomic i32, {} %p": ("monotonic", "acquire", "seq_cst"),
          "store atomic i32 %v, {} %p": ("monotonic", "release", "seq_cst"),
          "atomicrmw add {} %p, i32 %v": ("monotonic", "acquire", "release", "acq_rel"),
          "fence": ("acquire", "release", "acq_rel", "seq_cst")}
SCOPES = ["", "one-as", "agent", "agent-one-as", "workgroup", "workgroup-one-as", "wavefront"]
PLAIN = ["%x = load volatile i32, {} %p", "store volatile i32 %v, {} %p",
         "store i32 %v, {} %p, !nontemporal !{{i32 1}}",
         "%x = load i32, {} %p, !nontemporal !{{i32 1}}"]
MARK = 'call void asm sideeffect "; mark", "~{memory}"()'


def surrounded(pointer, access):
    """With a load, a store and a store to LDS under way."""
    return (f"{pointer} %p, i32 %v, {GLOBAL} %a, {GLOBAL} %b, {LDS} %l", f"""%old = load i32, {GLOBAL} %a
        store i32 %v, {GLOBAL} %b
        store i32 %v, {LDS} %l
        {MARK}
        {access}
        {MARK}
        %sum = add i32 %old, {"%x" if "%x" in access else 1}
        store i32 %sum, {LDS} %l""")


def steps(listing):
    """Between the marks: each access or cache control with its modifiers, and the counters that were waited for
    before each and after the last."""
    accesses, waits = [], [set()]
    for name, rest in re.findall(r"\t(\w+)(.*)", listing.split("; mark")[1]):
        if name.startswith("s_wait") and not re.search(r"[1-9]", rest):
            waits[-1] |= set(re.findall(r"(vm|vs|lgkm|load|store|ds)cnt", name + rest))
        elif re.match("buffer_|global_|flat_", name):
            accesses.append((name, re.findall(r"\b(?:glc|slc|dlc|sc0|sc1|nt|th:\w+|scope:\w+)\b", rest)))
            waits.append(set())
    return accesses, waits


@pytest.mark.outside
@pytest.mark.parametrize("flags", MODELS, ids=" ".join)
def test_cache_controls_and_waits_by_scope(flags, tmp_path):
    accesses = [f'{access} syncscope("{scope}") {order}{", align 4" * (access != "fence")}'
                for access, scope in itertools.product(ORDERS, SCOPES) for order in ORDERS[access]]
    bodies = [surrounded(pointer, access.format(pointer)) for access in accesses + PLAIN
              for pointer in (GLOBAL, FLAT)[:1 + ("{}" in access)]]
    wrong = []
    for body, *texts in listings(bodies, flags[0], tmp_path, *flags[1:]):
        (ours, our_waits), (theirs, their_waits) = map(steps, texts)
        if ours != theirs or any(needed - done for done, needed in zip(our_waits, their_waits)):
            wrong.append((body[1].split(MARK)[1].strip(), ours, our_waits, theirs, their_waits))
    assert not wrong, "\n".join(map(str, wrong))
