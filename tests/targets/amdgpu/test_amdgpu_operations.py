"""Operations that involve a whole wave, a mode or a resource, run on the emulator against models of them."""

import functools
import itertools
import math
import operator
import struct

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch
from support import DAGMILL, run

CHIPS = ("gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201")
WAVE64 = "-mattr=+wavefrontsize64"
WORDS = [(index * 2654435761 + 12345) % 2**32 for index in range(512)]

# The body sees the lane's word of the input as %x, and a resource for all of the input as %buffer.
KERNEL = """
define amdgpu_kernel void @k{index}(ptr addrspace(1) %in, ptr addrspace(1) %out) {{
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %in, i32 %lane
  %x = load i32, ptr addrspace(1) %own
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 2048,
                                                                       i32 822243328)
  %third = urem i32 %lane, 3
  %takes_part = icmp ne i32 %third, 0
  br i1 %takes_part, label %body, label %done
body:
  {body}
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %r, ptr addrspace(1) %slot
  br label %done
done:
  br i1 %takes_part, label %end, label %others
others:
  store volatile i32 %x, ptr addrspace(1) %own
  br label %end
end:
  ret void
}}
"""


def write_module(bodies, folder, rest=""):
    module = folder / "module.ll"
    module.write_text(f'target triple = "{gpu.TRIPLE}"\n@lds = internal addrspace(3) global [512 x i32] poison\n{rest}'
                      + "".join(KERNEL.format(index=index, body=body) for index, body in enumerate(bodies)))
    return module


def active(chip, lanes=None):
    return [lane for lane in range(lanes or gpu.LANES[chip]) if lane % 3]


def run_bodies(chip, bodies, folder, *flags, rest="", words=WORDS):
    """For each body, %r in the lanes that ran it, and what became of the input."""
    lanes = 64 if WAVE64 in flags else gpu.LANES[chip]
    launches = [Launch(f"k{index}", [Buffer("I", words), Buffer("I", [0] * lanes)], lanes)
                for index in range(len(bodies))]
    gpu.run(gpu.dagmill_code(write_module(bodies, folder, rest), chip, *flags), *launches)
    return [([each.arguments[1].values[lane] for lane in active(chip, lanes)], each.arguments[0].values)
            for each in launches]


@pytest.mark.parametrize("chip", CHIPS)
def test_fat_pointers(chip, tmp_path):
    start = """%base = addrspacecast ptr addrspace(8) %buffer to ptr addrspace(7)
               %p = getelementptr i32, ptr addrspace(7) %base, i32 %lane
               %second = getelementptr i32, ptr addrspace(7) %base, i32 1
               %far = getelementptr i32, ptr addrspace(7) %p, i32 480\n"""
    bodies = ["%r = load i32, ptr addrspace(7) %far",
              """%wide = load <7 x i16>, ptr addrspace(7) %p, align 4
                 %last = extractelement <7 x i16> %wide, i32 6
                 %r = zext i16 %last to i32""",
              "store i8 7, ptr addrspace(7) %p\n%r = load volatile i32, ptr addrspace(7) %p",
              "%r = atomicrmw add ptr addrspace(7) %p, i32 %lane seq_cst",
              """%pair = cmpxchg ptr addrspace(7) %p, i32 %x, i32 9 acquire monotonic
                 %r = extractvalue {i32, i1} %pair, 0""",
              "%r = atomicrmw usub_sat ptr addrspace(7) %second, i32 %lane monotonic",
              "%f = atomicrmw fsub ptr addrspace(7) %second, float 1.0 monotonic\n%r = bitcast float %f to i32"]
    beyond, wide, stored, added, swapped, looped, floats = run_bodies(chip, [start + body for body in bodies], tmp_path)
    lanes = active(chip)
    assert beyond[0] == [WORDS[lane + 480] if lane < 32 else 0 for lane in lanes]
    assert wide[0] == [WORDS[lane + 3] & 0xFFFF for lane in lanes]
    assert stored[0] == [WORDS[lane] & ~255 | 7 for lane in lanes]
    assert looped[1][1] == WORDS[1] - sum(lanes)
    assert struct.pack("<I", floats[1][1]) == struct.pack("<f", -len(lanes))
    assert added[0] == swapped[0] == [WORDS[lane] for lane in lanes]
    assert [(added[1][lane], swapped[1][lane]) for lane in lanes] == [(WORDS[lane] + lane, 9) for lane in lanes]


@pytest.mark.parametrize("chip", CHIPS)
def test_narrow_atomics_through_fat_pointers(chip, tmp_path):
    """Neighbouring lanes contend for one word."""
    start = """%base = addrspacecast ptr addrspace(8) %buffer to ptr addrspace(7)
               %upper = getelementptr i32, ptr addrspace(7) %base, i32 256
               %p = getelementptr {0}, ptr addrspace(7) %upper, i32 %lane
               {1}
               %r = zext {0} %old to i32"""
    data = struct.pack("<256I", *WORDS[256:])
    cases = [("i8", "%old = atomicrmw add ptr addrspace(7) %p, i8 200 seq_cst", lambda old: (old + 200) % 256),
             ("i16", "%old = atomicrmw umax ptr addrspace(7) %p, i16 30000 monotonic", lambda old: max(old, 30000)),
             ("i16", "%old = atomicrmw xchg ptr addrspace(7) %p, i16 5 monotonic", lambda old: 5),
             ("i8", f"""%pair = cmpxchg ptr addrspace(7) %p, i8 {data[5]}, i8 9 acquire monotonic
                        %old = extractvalue {{i8, i1}} %pair, 0""", lambda old: 9 if old == data[5] else old)]
    outcomes = run_bodies(chip, [start.format(*case[:2]) for case in cases], tmp_path)
    for (kind, _, model), (results, words) in zip(cases, outcomes):
        layout = {"i8": "<1024B", "i16": "<512H"}[kind]
        before, after = struct.unpack(layout, data), struct.unpack(layout, struct.pack("<256I", *words[256:]))
        lanes = active(chip)
        assert results == [before[lane] for lane in lanes]
        assert list(after) == [model(old) if index in lanes else old for index, old in enumerate(before)]


@pytest.mark.parametrize(("chip", "words"), [("gfx90a", 1), ("gfx942", 1), ("gfx950", 4), ("gfx1030", 1)])
def test_loads_into_lds(chip, words, tmp_path):
    """The offset of 8 counts in both memories."""
    target = f"ptr addrspace(3) @lds, i32 {4 * words}"
    loads = [f"call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %own, {target}, i32 8, i32 0)",
             f"""%offset = shl i32 %lane, 2
                 call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr addrspace(8) %buffer, {target}, i32 %offset,
                                                                i32 0, i32 8, i32 0)"""]
    read = f"""\n%at = getelementptr [{words} x i32], ptr addrspace(3) @lds, i32 %lane, i32 {words + 1}
               %r = load i32, ptr addrspace(3) %at"""
    for results, _ in run_bodies(chip, [load + read for load in loads], tmp_path):
        assert results == [WORDS[lane + words + 1] for lane in active(chip)]


UPDATES = {"add": operator.add, "sub": operator.sub, "xor": operator.xor, "and": operator.and_, "umax": max}


@pytest.mark.parametrize("chip", CHIPS)
def test_one_atomic_for_a_wave(chip, tmp_path):
    last = "%last = getelementptr i32, ptr addrspace(1) %in, i32 511\n"
    update = "atomicrmw {} ptr addrspace(1) %last, i32 {} monotonic"
    bodies = [f"{last}%r = {update.format(name, -77777)}" for name in UPDATES]
    bodies += [f"{last}{update.format(name, '%x')}\n%r = add i32 0, 0" for name in UPDATES]
    outcomes, lanes = run_bodies(chip, bodies, tmp_path), active(chip)
    for function, same, different in zip(UPDATES.values(), outcomes, outcomes[len(UPDATES):]):
        steps = itertools.accumulate([2**32 - 77777] * len(lanes), function, initial=WORDS[-1])
        assert [*same[0], same[1][-1]] == [step % 2**32 for step in steps]
        assert different[1][-1] == functools.reduce(function, [WORDS[lane] for lane in lanes], WORDS[-1]) % 2**32


def signed(number):
    return (number + 2**63) % 2**64 - 2**63


WIDE_UPDATES = UPDATES | {"or": operator.or_, "umin": min, "min": functools.partial(min, key=signed),
                          "max": functools.partial(max, key=signed)}
COARSE = "!amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}"


def count_reductions(chip, folder):
    """The kernels of the last module that rank their lanes, as one that updates once does."""
    text = run(DAGMILL, f"-mcpu={chip}", "-filetype=asm", folder / "module.ll", "-o", "-").stdout
    return text.count("v_mbcnt_lo")


@pytest.mark.parametrize("chip", CHIPS)
def test_one_wide_atomic_for_a_wave(chip, tmp_path):
    """The lanes' own operands have only four high halves, so that the low ones decide an order."""
    start = """%last = getelementptr i64, ptr addrspace(1) %in, i32 255
               %wide = zext i32 %x to i64
               %top = shl i64 %wide, 62
               %mine = or i64 %top, %wide
               %old = atomicrmw {} ptr addrspace(1) %last, i64 {} monotonic, {}\n"""
    fold = "%high = lshr i64 %old, 32\n%both = xor i64 %old, %high\n%r = trunc i64 %both to i32"
    shared = [1, 0xFEDCBA98, 0x9234567FEDCBA987]
    cases = list(itertools.product(WIDE_UPDATES, [*shared, "%mine"]))
    bodies = [start.format(name, operand, COARSE) + (fold if operand in shared else "%r = add i32 0, 0")
              for name, operand in cases]
    for (name, operand), (results, words) in zip(cases, run_bodies(chip, bodies, tmp_path)):
        operands = [operand if operand in shared else WORDS[lane] % 4 << 62 | WORDS[lane] for lane in active(chip)]
        steps = itertools.accumulate(operands, WIDE_UPDATES[name], initial=WORDS[-1] << 32 | WORDS[-2])
        *olds, final = (step % 2**64 for step in steps)
        assert words[-1] << 32 | words[-2] == final, (name, operand)
        assert operand not in shared or results == [(old ^ old >> 32) % 2**32 for old in olds], (name, operand)
    assert count_reductions(chip, tmp_path) == len(bodies)


def float_bits(number):
    return struct.unpack("<I", struct.pack("<f", number))[0]


@pytest.mark.parametrize("chip", CHIPS)
def test_one_float_sum_for_a_wave(chip, tmp_path):
    """All the sums are exact. RDNA 2 has the instruction only for LDS."""
    place = "ptr addrspace(3) @lds" if chip == "gfx1030" else "ptr addrspace(1) %in"
    update = f"""store atomic float 8.0, {place} syncscope("wavefront") monotonic, align 4
                 %mine = uitofp i32 %lane to float
                 %old = atomicrmw fadd {place}, float OPERAND seq_cst, {COARSE}\n"""
    old, new = "%r = bitcast float %old to i32", f"%r = load atomic i32, {place} seq_cst, align 4"
    cases = [("1.5", old), ("0x7FF0000000000000", old), ("1.5", new), ("%mine", new)]
    bodies = [update.replace("OPERAND", operand) + end for operand, end in cases]
    (olds, _), (infinite, _), (same, _), (different, _) = run_bodies(chip, bodies, tmp_path)
    lanes = active(chip)
    assert olds == [float_bits(8 + 1.5 * rank) for rank in range(len(lanes))]
    assert infinite == [float_bits(math.inf if rank else 8) for rank in range(len(lanes))]
    assert set(same) == {float_bits(8 + 1.5 * len(lanes))} and set(different) == {float_bits(8 + sum(lanes))}
    assert count_reductions(chip, tmp_path) == len(bodies)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("chip", ["gfx942", "gfx1030", "gfx1100", "gfx1150", "gfx1201"])
def test_shuffle_in_a_wave_of_64(chip, level, tmp_path):
    """Each active lane reads an active one, whose like in the other half may be inactive."""
    body = """%scaled = mul i32 %lane, 25
              %from = urem i32 %scaled, 63
              %r = call i32 @llvm.amdgcn.wave.shuffle.i32(i32 %x, i32 %from)"""
    [(results, words)] = run_bodies(chip, [body], tmp_path, level, WAVE64)
    assert results == [WORDS[lane * 25 % 63] for lane in active(chip, 64)] and words == WORDS


# The running sum in each row of 16 lanes, to which an inactive lane gives its number.
SCAN = """define internal i64 @sum(i32 %x) noinline convergent {
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %number = zext i32 %low to i64
  %wide = zext i32 %x to i64
  %s0 = call i64 @llvm.amdgcn.set.inactive.i64(i64 %wide, i64 %number)
""" + "".join(f"""  %t{step} = call i64 @llvm.amdgcn.update.dpp.i64(i64 0, i64 %s{step}, i32 {0x110 + 2**step},
                                                          i32 15, i32 15, i1 false)
  %s{step + 1} = add i64 %s{step}, %t{step}
""" for step in range(4)) + """  %r = call i64 @llvm.amdgcn.strict.wwm.i64(i64 %s4)
  %both = add i64 %r, %number
  ret i64 %both
}
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("chip", CHIPS)
def test_whole_wave(chip, level, tmp_path):
    """The second body reads an inactive lane, which must still have its own %x afterwards."""
    bodies = ["%sum = call i64 @sum(i32 %x)\n%high = lshr i64 %sum, 4\n%r = trunc i64 %high to i32",
              """%all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 70)
                 %is_small = icmp ult i32 %all, 100
                 %chosen = select i1 %is_small, i32 %all, i32 5
                 %other = call i32 @llvm.amdgcn.readlane.i32(i32 %chosen, i32 3)
                 %sum = call i64 @sum(i32 %x)
                 %mixed = add i32 %other, %chosen
                 %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %mixed)"""]
    (scans, first), (reads, second) = run_bodies(chip, bodies, tmp_path, level, rest=SCAN)
    values = [WORDS[lane] if lane % 3 else min(lane, 32) for lane in range(64)]
    assert scans == [sum(values[lane & ~15:lane + 1], min(lane, 32)) >> 4 & 2**32 - 1 for lane in active(chip)]
    assert set(reads) == {75} and first[::3] == second[::3] == WORDS[::3]


# Two values change places in each round, and one takes in its neighbour's.
ROUNDS = """%all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 70)
            br label %loop
          loop:
            %round = phi i32 [0, %body], [%next, %loop]
            %a = phi i32 [%all, %body], [%b, %loop]
            %b = phi i32 [1, %body], [%sum, %loop]
            %near = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %a, i32 273, i32 15, i32 15, i1 false)
            %sum = add i32 %a, {addend}
            %next = add i32 %round, 1
            %again = icmp ult i32 %next, {rounds}
            br i1 %again, label %loop, label %after
          after:
            %both = xor i32 %sum, %b
            %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %both)"""
BRANCHES = """%is_first = icmp eq i32 %third, 1
              br i1 %is_first, label %first, label %second
            first:
              %triple = mul i32 %x, 3
              store volatile i32 %x, ptr addrspace(1) %own
              br label %join
            second:
              %less = sub i32 %x, 9
              br label %join
            join:
              %either = phi i32 [%triple, %first], [%less, %second]
              %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %either)"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("chip", CHIPS)
def test_phis_in_whole_wave_mode(chip, level, tmp_path):
    """Where lanes part, each must still get what its own path gives."""
    bodies = [ROUNDS.format(addend="%near", rounds=5), ROUNDS.format(addend=7, rounds="%lane"), BRANCHES]
    (together, words), (parted, _), (joined, _) = run_bodies(chip, bodies, tmp_path, level)

    def after(rounds, addend):
        a, b = [WORDS[lane] if lane % 3 else 70 for lane in range(64)], [1] * 64
        for _ in range(rounds):
            a, b = b, [(a[lane] + addend(a, lane)) % 2**32 for lane in range(64)]
        return list(map(operator.xor, a, b))

    lanes = active(chip)
    assert together == [after(5, lambda a, lane: a[lane - 1] if lane % 16 else 0)[lane] for lane in lanes]
    assert parted == [after(lane, lambda *_: 7)[lane] for lane in lanes]
    assert joined == [(WORDS[lane] * 3 if lane % 3 == 1 else WORDS[lane] - 9) % 2**32 for lane in lanes]
    assert words == WORDS


@pytest.mark.parametrize("make", [gpu.dagmill_code, gpu.llc_code])
def test_return_from_a_leaf(make, tmp_path):
    """On gfx12 a vector read of s30 delays later writes of it, but not a call's."""
    leaf = "define internal i32 @leaf(i32 %x) noinline {\n%r = mul i32 %x, 3\nret i32 %r\n}\n"
    body = """%read = call i32 asm sideeffect "v_mov_b32 $0, $1", "=v,{s30}"(i32 1)
              %once = call i32 @leaf(i32 %x)
              %twice = call i32 @leaf(i32 %once)
              %r = add i32 %twice, %read"""
    out = Buffer("I", [0] * 32)
    gpu.run(make(write_module([body], tmp_path, leaf), "gfx1201"), Launch("k0", [Buffer("I", WORDS), out], 32))
    assert out.values == [(WORDS[lane] * 9 + 1) % 2**32 if lane % 3 else 0 for lane in range(32)]


@pytest.mark.parametrize("chip", CHIPS)
def test_append(chip, tmp_path):
    body = """store i32 100, ptr addrspace(3) @lds
              %first = call i32 @llvm.amdgcn.ds.append.p3(ptr addrspace(3) @lds, i1 false)
              %second = call i32 @llvm.amdgcn.ds.consume.p3(ptr addrspace(3) @lds, i1 false)
              %r = add i32 %first, %second"""
    [(results, _)] = run_bodies(chip, [body], tmp_path)
    assert set(results) == {200 + len(results)}


@pytest.mark.parametrize("chip", CHIPS)
def test_rounding(chip, tmp_path):
    """The input lies between the halves 0x3c00 and 0x3c01, nearer to the first, and is negative in odd lanes."""
    words = [float_bits((-1)**lane * (1 + 2**-12)) for lane in range(512)]
    modes = {"tonearest": (0, 0), "upward": (1, 0), "downward": (0, 1), "towardzero": (0, 0)}
    bodies = [f"""%f = bitcast i32 %x to float
                  %h = call half @llvm.fptrunc.round.f16.f32(float %f, metadata !"round.{mode}")
                  %bits = bitcast half %h to i16
                  %r = zext i16 %bits to i32""" for mode in modes]
    settings = [0, 1, 2, 3, 8, 13, 19]
    bodies += [f"call void @llvm.set.rounding(i32 {each})\n%r = call i32 @llvm.get.rounding()" for each in settings]
    bodies += ["""%saved = call i64 @llvm.get.fpenv.i64()
                  call void @llvm.set.rounding(i32 3)
                  call void @llvm.set.fpenv.i64(i64 %saved)
                  %r = call i32 @llvm.get.rounding()"""]
    results = [each for each, _ in run_bodies(chip, bodies, tmp_path, words=words)]
    for result, steps in zip(results, modes.values()):
        assert result == [0x3C00 + steps[lane % 2] | lane % 2 << 15 for lane in active(chip)]
    assert [result[0] for result in results[len(modes):]] == [*settings, 1]


@pytest.mark.parametrize("chip", CHIPS)
def test_constants_in_mixed_precision(chip, tmp_path):
    """Each has an inline form: the powers of two, 1/(2 pi) and a subnormal number. All the products are exact."""
    constants = [0x3F000000, 0xBF800000, 0x40000000, 0xC0800000, 0x3E22F983, 64]
    singles = struct.unpack("<6f", struct.pack("<6I", *constants))
    halves = [(-2.0)**(lane % 8) for lane in range(512)]
    words = struct.unpack("<512I", b"".join(struct.pack("<ee", half, 3) for half in halves))
    bodies = [f"""%bits = trunc i32 %x to i16
                  %half = bitcast i16 %bits to half
                  %wide = fpext half %half to float
                  %product = fmul float %wide, bitcast (i32 {constant} to float)
                  %r = bitcast float %product to i32""" for constant in constants]
    for (result, _), single in zip(run_bodies(chip, bodies, tmp_path, words=words), singles):
        assert result == [struct.unpack("<I", struct.pack("<f", halves[lane] * single))[0] for lane in active(chip)]


# The input is an image of 4 by 32 texels of four floats.
IMAGE = """%address = ptrtoint ptr addrspace(1) %in to i64
           %shifted = lshr i64 %address, 8
           %first = or i64 %shifted, {format}
           %quads = insertelement <4 x i64> <i64 0, i64 {shape}, i64 0, i64 0>, i64 %first, i32 0
           %image = bitcast <4 x i64> %quads to <8 x i32>
           %row = uitofp i32 %lane to float\n"""
IMAGE_FORMATS = {"gfx1030": 77 << 20, "gfx1100": 63 << 20, "gfx1201": 63 << 17}
IMAGE_BODIES = [
    """%texel = call <2 x i32> @llvm.amdgcn.image.load.2d.v2i32.i32.v8i32(i32 6, i32 3, i32 %lane, <8 x i32> %image,
                                                                          i32 0, i32 0)
       %r = extractelement <2 x i32> %texel, i32 1""",
    """%f = call float @llvm.amdgcn.image.sample.lz.2d.f32.f32.v8i32.v4i32(i32 2, float 2.5, float %row,
           <8 x i32> %image, <4 x i32> <i32 32786, i32 0, i32 0, i32 0>, i1 true, i32 0, i32 0)
       %r = bitcast float %f to i32""",
    """%texel = insertelement <4 x float> zeroinitializer, float %row, i32 2
       call void @llvm.amdgcn.image.store.2d.v4f32.i32.v8i32(<4 x float> %texel, i32 15, i32 1, i32 %lane,
                                                            <8 x i32> %image, i32 0, i32 0)
       %r = add i32 0, 0"""]

# Each adds its report, which is zero for a page that is present, to the third component.
REPORT = """%texel = extractvalue {<4 x float>, i32} %pair, 0
            %component = extractelement <4 x float> %texel, i32 2
            %bits = bitcast float %component to i32
            %report = extractvalue {<4 x float>, i32} %pair, 1
            %r = add i32 %bits, %report"""
REPORTING_CALLS = [
    "load.2d.sl_v4f32i32s.i32.v8i32(i32 15, i32 3, i32 %lane, <8 x i32> %image",
    """sample.lz.2d.sl_v4f32i32s.f32.v8i32.v4i32(i32 7, float 3.5, float %row, <8 x i32> %image,
                                                 <4 x i32> <i32 32786, i32 0, i32 0, i32 0>, i1 true"""]
REPORTING_BODIES = [f"%pair = call {{<4 x float>, i32}} @llvm.amdgcn.image.{call}, i32 {request}, i32 0)\n{REPORT}"
                    for request in (2, 1, 3) for call in REPORTING_CALLS]
PREFETCH = """call void @llvm.amdgcn.image.sample.2d.nortn.f32.v8i32.v4i32(i32 15, float 0.5, float %row,
                  <8 x i32> %image, <4 x i32> zeroinitializer, i1 true, i32 0, i32 0)\n"""


@pytest.mark.parametrize("chip", IMAGE_FORMATS)
def test_images(chip, tmp_path):
    image = IMAGE.format(format=(IMAGE_FORMATS[chip] | 3 << 30) << 32, shape=31 << 14 | (0o7654 | 9 << 28) << 32)
    words = struct.unpack("<512I", struct.pack("<512f", *range(512)))
    bodies = [image + PREFETCH + body for body in IMAGE_BODIES + REPORTING_BODIES]
    loaded, sampled, stored, *reported = run_bodies(chip, bodies, tmp_path, words=words)
    lanes = active(chip)
    assert [results for results, _ in reported] == [loaded[0]] * len(REPORTING_BODIES)
    assert loaded[0] == [words[16 * lane + 14] for lane in lanes]
    assert sampled[0] == [words[16 * lane + 9] for lane in lanes]
    assert [stored[1][16 * lane + 6] for lane in lanes] == [words[lane] for lane in lanes]


@pytest.mark.outside
@pytest.mark.parametrize("chip", ["gfx90a", *IMAGE_FORMATS])
def test_text_of_images_and_typed_buffers(chip, tmp_path):
    typed = """%r = call i32 @llvm.amdgcn.struct.ptr.tbuffer.load.i32(ptr addrspace(8) %buffer, i32 %lane, i32 8, i32 0,
                                                                      i32 22, i32 2)"""
    atomic = """%r = call i32 @llvm.amdgcn.image.atomic.cmpswap.1darray.i32.i32.v8i32(i32 %x, i32 1, i32 %lane, i32 2,
                                                                                      <8 x i32> %image, i32 0, i32 0)"""
    image = IMAGE.format(format=0, shape=0)
    bodies = [*IMAGE_BODIES[::2], REPORTING_BODIES[0]] if chip == "gfx90a" else IMAGE_BODIES + REPORTING_BODIES
    if chip == "gfx90a":
        bodies.append("""%texel = call i32 @llvm.amdgcn.image.load.1d.i32.i32.v8i32(i32 1, i32 %lane, <8 x i32> %image,
                                                                                    i32 0, i32 0)
                         %r = call i32 asm "v_accvgpr_read_b32 $0, $1", "=v,a"(i32 %texel)""")
    module = write_module([typed] + [image + body for body in [atomic, *bodies]], tmp_path)
    text = run(DAGMILL, f"-mcpu={chip}", "-filetype=asm", module, "-o", "-").stdout
    ours, theirs = (run("llvm-objdump-22", "-d", "--no-leading-addr", code).stdout.split("\n", 2)[2]
                    for code in (gpu.dagmill_code(module, chip), gpu.assemble(text, chip, tmp_path)))
    assert ours == theirs


@pytest.mark.parametrize("chip", CHIPS)
def test_buffer_loads_that_report_missing_pages(chip, tmp_path):
    """Odd lanes read from outside all memory, but for CDNA, which cannot report that."""
    far = 0 if chip.startswith("gfx9") else 1 << 24
    start = f"""%wide = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 -1,
                                                                                 i32 822243328)
                %odd = and i32 %lane, 1
                %jump = mul i32 %odd, {far}
                %near = shl i32 %lane, 2
                %at = add i32 %near, %jump
             """
    load = "@llvm.amdgcn.raw.ptr.buffer.load.sl_{}i32s(ptr addrspace(8) %wide, i32 %at, i32 0, i32 0)"
    kinds = [("i8", "i8", "zext i8 %value to i32"), ("i32", "i32", "add i32 %value, 0"),
             ("<4 x i32>", "v4i32", "extractelement <4 x i32> %value, i32 3")]
    bodies = [f"""{start}%both = call {{{kind}, i32}} {load.format(name)}
                  %value = extractvalue {{{kind}, i32}} %both, 0
                  %status = extractvalue {{{kind}, i32}} %both, 1
                  %word = {to_word}
                  %r = sub i32 %word, %status""" for kind, name, to_word in kinds]
    models = [lambda lane: WORDS[lane] % 256, lambda lane: WORDS[lane], lambda lane: WORDS[lane + 3]]
    for (got, _), model in zip(run_bodies(chip, bodies, tmp_path), models, strict=True):
        assert got == [2**32 - 1 if far and lane % 2 else model(lane) for lane in active(chip)]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_llcs_marks_of_control_flow(level, tmp_path):
    body = """br label %loop
      loop:
        %left = phi i32 [0, %body], [%leaving, %loop]
        %turn = phi i32 [0, %body], [%next, %loop]
        %next = add i32 %turn, 1
        %enough = icmp uge i32 %next, %lane
        %leaving = call i32 @llvm.amdgcn.if.break.i32(i1 %enough, i32 %left)
        %all_left = call i1 @llvm.amdgcn.loop.i32(i32 %leaving)
        br i1 %all_left, label %after, label %loop
      after:
        call void @llvm.amdgcn.end.cf.i32(i32 %leaving)
        %is_odd = trunc i32 %lane to i1
        %if = call {i1, i32} @llvm.amdgcn.if.i32(i1 %is_odd)
        %takes_then = extractvalue {i1, i32} %if, 0
        %others_wait = extractvalue {i1, i32} %if, 1
        br i1 %takes_then, label %then, label %flow
      then:
        %doubled = shl i32 %next, 1
        br label %flow
      flow:
        %so_far = phi i32 [%doubled, %then], [poison, %after]
        %else = call {i1, i32} @llvm.amdgcn.else.i32.i32(i32 %others_wait)
        %takes_else = extractvalue {i1, i32} %else, 0
        %saved = extractvalue {i1, i32} %else, 1
        br i1 %takes_else, label %otherwise, label %join
      otherwise:
        %raised = add i32 %next, 1000
        br label %join
      join:
        %r = phi i32 [%so_far, %flow], [%raised, %otherwise]
        call void @llvm.amdgcn.end.cf.i32(i32 %saved)"""
    [(got, _)] = run_bodies("gfx1100", [body], tmp_path, level)
    assert got == [2 * lane if lane % 2 else lane + 1000 for lane in active("gfx1100")]


@pytest.mark.parametrize("chip", ["gfx950", "gfx1030", "gfx1100"])
def test_halves_change_places(chip, tmp_path):
    body = """%all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 9)
              %swapped = call i32 @llvm.amdgcn.permlane64.i32(i32 %all)
              %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %swapped)"""
    [(got, _)] = run_bodies(chip, [body], tmp_path, WAVE64)
    assert got == [WORDS[lane ^ 32] if (lane ^ 32) % 3 else 9 for lane in active(chip, 64)]


def test_uniform_arithmetic_stays_in_sgprs(tmp_path):
    start = "%same = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)\n"
    floats = {"rcp": 1 / 4, "rsq": 1 / 2, "sqrt": 2, "exp2": 16, "log": 2}
    bodies = [f"""{start}%one = call i32 @llvm.umin.i32(i32 %same, i32 1)
                  %four = shl i32 %one, 2
                  %real = uitofp i32 %four to {kind}
                  %value = call {kind} @llvm.amdgcn.{name}.{suffix}({kind} %real)
                  %scaled = fmul {kind} %value, 16.0
                  %r = fptoui {kind} %scaled to i32"""
              for name in floats for kind, suffix in (("float", "f32"), ("half", "f16"))]
    bodies += [f"{start}%r = udiv i32 4000000000, %same",
               f"""{start}%short = sext i32 %same to i64
                   %long = shl i64 %short, 7
                   %square = mul i64 %long, %short
                   %high = lshr i64 %square, 32
                   %r = trunc i64 %high to i32"""]
    signed = WORDS[1] - (WORDS[1] >> 31 << 32)
    expected = [int(16 * value) for value in floats.values() for _ in range(2)]
    expected += [4000000000 // WORDS[1], signed * signed << 7 >> 32 & 0xffffffff]
    assert [got[0] for got, _ in run_bodies("gfx1201", bodies, tmp_path)] == expected
    text = run(DAGMILL, "-mcpu=gfx1201", "-filetype=asm", tmp_path / "module.ll", "-o", "-").stdout
    names = [f"v_s_{name}_f{bits}" for name in ("rcp", "rsq", "sqrt", "exp", "log") for bits in (16, 32)]
    assert not [name for name in [*names, "s_mul_u64"] if name not in text]


def test_wide_products_of_24_bits(tmp_path):
    bodies = [f"""%product = call i64 @llvm.amdgcn.mul.{sign}24.i64(i32 %x, i32 -3)
                  %middle = lshr i64 %product, 20
                  %r = trunc i64 %middle to i32""" for sign in "ui"]
    unsigned, signed = (got for got, _ in run_bodies("gfx1030", bodies, tmp_path))
    factors = [WORDS[lane] % 2**24 for lane in active("gfx1030")]
    assert unsigned == [factor * (2**24 - 3) >> 20 for factor in factors]
    assert signed == [((factor - (factor >> 23 << 24)) * -3 >> 20) % 2**32 for factor in factors]


@pytest.mark.parametrize("chip", ["gfx90a", "gfx1201"])
def test_integer_powers(chip, tmp_path):
    exponents = {"%varying": None, "0": 0, "1": 1, "5": 5, "-3": -3}
    bodies = [f"""%eighth = and i32 %lane, 7
                  %varying = sub i32 %third, %eighth
                  %loaded = call {kind} asm "", "=v,0"({kind} -2.0)
                  %power = call {kind} @llvm.powi.{name}.i32({kind} %loaded, i32 {exponent})
                  %wide = {"fadd double %power, 0.0" if name == "f64" else f"fpext {kind} %power to double"}
                  %scaled = fmul double %wide, 65536.0
                  %r = fptosi double %scaled to i32"""
              for kind, name in (("half", "f16"), ("float", "f32"), ("double", "f64")) for exponent in exponents]
    results = run_bodies(chip, bodies, tmp_path)
    for (got, _), exponent in zip(results, itertools.cycle(exponents.values())):
        powers = [lane % 3 - lane % 8 if exponent is None else exponent for lane in active(chip)]
        assert got == [int((-2.0)**power * 65536) % 2**32 for power in powers]


@pytest.mark.parametrize(("chip", "feature", "call"), [
    ("gfx950", "gfx10-insts", "permlanex16.i32(i32 0, i32 %x, i32 0, i32 0, i1 0, i1 0)"),
    ("gfx90a", "gfx10-insts", "mov.dpp8.i32(i32 %x, i32 5)"),
    ("gfx1100", "dot2-insts", "udot2(<2 x i16> zeroinitializer, <2 x i16> zeroinitializer, i32 %x, i1 0)")])
def test_functions_for_other_chips_trap(chip, feature, call, tmp_path):
    rest = f"""define internal i32 @other(i32 %x) noinline "target-features"="+{feature}" {{
                 %r = call i32 @llvm.amdgcn.{call}
                 ret i32 %r
               }}\n"""
    guarded = """%never = icmp eq i32 %x, 1
                 br i1 %never, label %call, label %join
               call:
                 %got = call i32 @other(i32 %x)
                 br label %join
               join:
                 %r = phi i32 [%got, %call], [7, %body]"""
    assert run_bodies(chip, [guarded], tmp_path, "-O0", rest=rest)[0][0] == [7] * len(active(chip))
    with pytest.raises(gpu.RefusedError, match="traps"):
        run_bodies(chip, ["%r = call i32 @other(i32 %x)"], tmp_path, rest=rest)
    module = write_module([guarded], tmp_path, rest.replace(feature, "dpp"))
    assert "function 'other'" in run(DAGMILL, f"-mcpu={chip}", module, "-o", "-", status=1).stderr


@pytest.mark.parametrize(("chip", "pattern"), [("gfx1030", 0x130), ("gfx942", 0x160), ("gfx1100", 0x100)])
def test_patterns_that_the_chip_lacks_are_refused(chip, pattern, tmp_path):
    module = write_module([f"%r = call i32 @llvm.amdgcn.mov.dpp.i32(i32 %x, i32 {pattern}, i32 15, i32 15, i1 1)"],
                          tmp_path)
    assert f"pattern {pattern:#x}" in run(DAGMILL, f"-mcpu={chip}", module, "-o", "-", status=1).stderr
