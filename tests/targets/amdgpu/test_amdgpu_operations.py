"""Operations that involve a whole wave, a mode or a resource, run on the emulator against models of them."""

import functools
import itertools
import operator
import struct

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch
from support import DAGMILL, run

CHIPS = ("gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201")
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


def active(chip):
    return [lane for lane in range(gpu.LANES[chip]) if lane % 3]


def run_bodies(chip, bodies, folder, *flags, rest="", words=WORDS):
    """For each body, %r in the lanes that ran it, and what became of the input."""
    lanes = gpu.LANES[chip]
    launches = [Launch(f"k{index}", [Buffer("I", words), Buffer("I", [0] * lanes)], lanes)
                for index in range(len(bodies))]
    gpu.run(gpu.dagmill_code(write_module(bodies, folder, rest), chip, *flags), *launches)
    return [([each.arguments[1].values[lane] for lane in active(chip)], each.arguments[0].values) for each in launches]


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
    words = [struct.unpack("<I", struct.pack("<f", (-1)**lane * (1 + 2**-12)))[0] for lane in range(512)]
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


@pytest.mark.parametrize("chip", IMAGE_FORMATS)
def test_images(chip, tmp_path):
    image = IMAGE.format(format=(IMAGE_FORMATS[chip] | 3 << 30) << 32, shape=31 << 14 | (0o7654 | 9 << 28) << 32)
    words = struct.unpack("<512I", struct.pack("<512f", *range(512)))
    loaded, sampled, stored = run_bodies(chip, [image + body for body in IMAGE_BODIES], tmp_path, words=words)
    lanes = active(chip)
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
    module = write_module([typed] + [image + body for body in [atomic, *IMAGE_BODIES[::2 if chip == "gfx90a" else 1]]],
                          tmp_path)
    text = run(DAGMILL, f"-mcpu={chip}", "-filetype=asm", module, "-o", "-").stdout
    ours, theirs = (run("llvm-objdump-22", "-d", "--no-leading-addr", code).stdout.split("\n", 2)[2]
                    for code in (gpu.dagmill_code(module, chip), gpu.assemble(text, chip, tmp_path)))
    assert ours == theirs
