"""What differs between chips and wave sizes: whole programs, their own intrinsics, and how kernels start."""

import random
import re
import struct

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch, Value
from gpu_emulator.numbers_model import formats
from support import DAGMILL, ROOT, run
from targets.amdgpu.test_amdgpu_intrinsics import SLOT_WORDS, SLOTS, random_words, write_module
from targets.amdgpu.test_amdgpu_kernels import KERNELS, check

EVERY_CHIP = re.findall(r'(?m)^CHIP\("(.*?)"', (ROOT / "targets/amdgpu/chips.def").read_text())
WAVE64 = "+wavefrontsize64"


@pytest.mark.parametrize(("chip", "name", "lanes"), [
    ("gfx950", "rarities", 64), ("gfx1030", "calls", 32), ("gfx1030", "rarities", 64), ("gfx1100", "calls", 64),
    ("gfx1150", "rarities", 32), ("gfx1201", "calls", 32), ("gfx1201", "rarities", 64)])
def test_programs(chip, name, lanes, tmp_path):
    flags = [f"-mattr={WAVE64}"] if lanes != gpu.LANES[chip] else []
    check(KERNELS / f"{name}.c", chip, tmp_path, *flags, cflags=["-mwavefrontsize64"] if flags else [])


def test_the_manual_lists_every_chip():
    table = (ROOT / "docs/amdgpu.md").read_text().split("## Chips")[1].split("\n## ")[0]
    assert not [chip for chip in EVERY_CHIP if not re.search(rf"\| ([^|]*, )?{chip}[, ]", table)]


def header_of(tool, folder, *flags):
    run(tool, f"-mtriple={gpu.TRIPLE}", "-filetype=obj", *flags, "-o", folder / "out.o", "-",
        input="define amdgpu_kernel void @k() {\nret void\n}\n")
    data = (folder / "out.o").read_bytes()
    return data[7:9], data[48:52], re.search(rb"amdgcn-amd-amdhsa--[-+:\w]+", data)[0]


@pytest.mark.outside
def test_flags_and_target_ids_are_llcs(tmp_path):
    for chip in EVERY_CHIP:
        assert header_of(DAGMILL, tmp_path, f"-mcpu={chip}") == header_of("llc-22", tmp_path, f"-mcpu={chip}"), chip
    assert (header_of(DAGMILL, tmp_path, "-mcpu=gfx942:sramecc+:xnack-")
            == header_of("llc-22", tmp_path, "-mcpu=gfx942", "-mattr=+sramecc,-xnack"))


@pytest.mark.parametrize(("flags", "problem"), [
    ("-mcpu=gfx1100:xnack-", "'xnack-' is not a setting of gfx1100"),
    ("-mcpu=gfx942:xnack", "followed by + or -"),
    ("-mcpu=gfx11-generic --amdhsa-code-object-version=5", "needs code object version 6"),
    ("-mcpu=gfx1030 -mattr=+enable-flat-scratch", "enable-flat-scratch"),
    ("-mcpu=gfx942 -amdgpu-enable-hipstdpar", "unknown flag"),
])
def test_refusals(flags, problem, tmp_path):
    result = run(DAGMILL, f"-mtriple={gpu.TRIPLE}", *flags.split(), "-", "-o", tmp_path / "out.o",
                 input="define void @f() {\nret void\n}\n", status=None)
    assert result.returncode > 0 and problem in result.stderr


# Intrinsics, written as in test_amdgpu_intrinsics.

def eight_bit_conversions():
    return [call for small in ("fp8", "bf8") for call in (
        f"float cvt.f32.{small}(i32, i32 0)", f"float cvt.f32.{small}(i32, i32 1)",
        f"float cvt.f32.{small}(i32, i32 2)",
        f"<2 x float> cvt.pk.f32.{small}(i32, i1 0)", f"<2 x float> cvt.pk.f32.{small}(i32, i1 1)",
        f"i32 cvt.pk.{small}.f32(float, float, i32, i1 1)", f"i32 cvt.sr.{small}.f32(float, i32, i32, i32 1)")]


def scaled_conversions():
    calls, scale = [], "float 4.0"
    for wide, real in (("f32", "float"), ("f16", "half"), ("bf16", "bfloat")):
        two, block = f"<2 x {real}>", f"<32 x {real}>"
        pair = "float, float" if wide == "f32" else two
        calls += [f"{two} cvt.scalef32.pk.{wide}.bf8(i32, {scale}, i1 1)",
                  f"{two} cvt.scalef32.pk.{wide}.fp4(i32, {scale}, i32 2)",
                  f"<2 x i16> cvt.scalef32.pk.fp8.{wide}(<2 x i16>, {pair}, {scale}, i1 1)",
                  f"i32 cvt.scalef32.pk.fp4.{wide}(i32, {pair}, {scale}, i32 1)",
                  f"i32 cvt.scalef32.sr.fp8.{wide}(i32, {real}, i32, {scale}, i32 2)",
                  f"{block} cvt.scalef32.pk32.{wide}.fp6(<6 x i32>, {scale})",
                  f"<6 x i32> cvt.scalef32.sr.pk32.bf6.{wide}({block}, i32, {scale})"]
    return calls + ["float cvt.scalef32.f32.fp8(i32, float, i32 1)",
                    "<2 x half> cvt.scalef32.f16.bf8(<2 x half>, i32, float, i32 2, i1 1)",
                    f"<6 x i32> cvt.scalef32.pk32.fp6.f16(<32 x half>, {scale})",
                    "<2 x bfloat> cvt.sr.bf16.f32(<2 x bfloat>, float, i32, i1 1)"]


def rdna4_matrices(lanes):
    def vector(count, element):
        count = count * 32 // lanes
        return (f"<{count} x {element}>" if count > 1 else element,
                (f"v{count}" if count > 1 else "") + {"float": "f32", "half": "f16"}.get(element, element))
    (f8, f8n), (h8, h8n), (h16, h16n) = vector(8, "float"), vector(8, "half"), vector(16, "half")
    (i2, i2n), (i8, i8n) = vector(2, "i32"), vector(8, "i32")
    return [f"{f8} wmma.f32.16x16x16.f16.{f8n}.{h8n}({h8}, {h8}, {f8})",
            f"{h8} wmma.f16.16x16x16.f16.{h8n}.{h8n}({h8}, {h8}, {h8}, i1 0)",
            f"{f8} wmma.f32.16x16x16.fp8.bf8.{f8n}.{i2n}({i2}, {i2}, {f8})",
            f"{i8} wmma.i32.16x16x16.iu8.{i8n}.{i2n}(i1 1, {i2}, i1 0, {i2}, {i8}, i1 1)",
            f"{f8} swmmac.f32.16x16x32.f16.{f8n}.{h8n}.{h16n}.i16({h8}, {h16}, {f8}, i16 19660)",
            f"{h8} global.load.tr.b128.{h8n}(%own)"]


BUFFERS = ["<3 x i32> raw.ptr.buffer.load.v3i32(%buffer, %offset, i32 4, i32 2)",
           "i32 raw.ptr.buffer.atomic.add.i32(i32, %buffer, %offset, i32 0, i32 0)",
           "i64 update.dpp.i64(i64, i64, i32 275, i32 7, i32 13, i1 false)"]
CALLS = {
    ("gfx942", 64): eight_bit_conversions() + [
        "<4 x float> smfmac.f32.16x16x32.f16(<4 x half>, <8 x half>, <4 x float>, i32 -1145324613, i32 0, i32 1)",
        "<4 x float> mfma.f32.16x16x8.xf32(<2 x float>, <2 x float>, <4 x float>, i32 0, i32 0, i32 0)"],
    ("gfx950", 64): eight_bit_conversions() + scaled_conversions() + [
        "<16 x float> mfma.f32.32x32x16.bf16(<8 x bfloat>, <8 x bfloat>, <16 x float>, i32 0, i32 0, i32 0)",
        "<4 x float> mfma.scale.f32.16x16x128.f8f6f4.v6i32.v4i32(<6 x i32>, <4 x i32>, <4 x float>, i32 2, i32 4, "
        "i32 1, i32 2122219134, i32 2, i32 2155839358)",
        "<16 x float> mfma.scale.f32.32x32x64.f8f6f4.v8i32.v8i32(<8 x i32>, <8 x i32>, <16 x float>, i32 0, i32 4, "
        "i32 0, i32 0, i32 0, i32 0)",
        "{i32,i32} permlane16.swap(i32, i32, i1 0, i1 0)", "{i32,i32} permlane32.swap(i32, i32, i1 1, i1 0)",
        "i32 bitop3.i32(i32, i32, i32, i32 154)", "i16 bitop3.i16(i16, i16, i16, i32 105)", "i32 prng.b32(i32)",
        "i16 ashr.pk.i8.i32(i32, i32, i32)", "float fdot2.f32.bf16(<2 x bfloat>, <2 x bfloat>, float, i1 0)"],
    ("gfx1030", 32): BUFFERS + ["i32 sdot4(i32, i32, i32, i1 false)",
                                "float raw.ptr.buffer.atomic.fmin.f32(float, %buffer, %offset, i32 0, i32 0)"],
    ("gfx1100", 64): ["<4 x i32> wmma.i32.16x16x16.iu8.v4i32.v4i32(i1 1, <4 x i32> splat (i32 -7), i1 0, "
                      "<4 x i32> splat (i32 -3), <4 x i32>, i1 1)", "i32 permlane64.i32(i32)"],
    ("gfx1201", 32): eight_bit_conversions() + rdna4_matrices(32) + BUFFERS + [
        "i32 permlanex16.var(i32, i32, i32, i1 0, i1 0)", "float dot4.f32.fp8.bf8(i32, i32, float)"],
    ("gfx1201", 64): rdna4_matrices(64),
}


@pytest.mark.parametrize(("chip", "lanes"), CALLS)
def test_intrinsics(chip, lanes, tmp_path):
    calls, module = write_module(";".join(CALLS[chip, lanes]), chip, tmp_path)
    words, results = random_words(random.Random(chip), lanes * SLOTS * SLOT_WORDS), []
    for make in (gpu.dagmill_code, gpu.llc_code):
        launches = [Launch(f"k{index}", [Buffer("I", words)], lanes) for index in range(len(calls))]
        gpu.run(make(module, chip, f"-mattr=+wavefrontsize{lanes}"), *launches)
        results.append([launch.arguments[0].values for launch in launches])
    assert not [call for call, ours, theirs in zip(calls, *results) if ours != theirs or ours == words]


def compiled(text, chip, folder, *flags):
    (folder / "module.ll").write_text(text)
    return gpu.dagmill_code(folder / "module.ll", chip, *flags)


ROUND_TRIP = """
define amdgpu_kernel void @k(ptr addrspace(1) %values) {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr float, ptr addrspace(1) %values, i32 %lane
  %value = load float, ptr addrspace(1) %own
  {steps}
  store float %back, ptr addrspace(1) %own
  ret void
}}"""
ROUNDINGS = {"bf16": "%small = fptrunc float %value to bfloat\n%back = fpext bfloat %small to float"} | {
    name: f"%small = call i32 @llvm.amdgcn.cvt.pk.{name}.f32(float 1.0, float %value, i32 0, i1 1)\n"
          f"%back = call float @llvm.amdgcn.cvt.f32.{name}(i32 %small, i32 3)" for name in ("fp8", "bf8")}


@pytest.mark.parametrize(("chip", "name"),
                         [("gfx942", "fp8"), ("gfx950", "bf8"), ("gfx950", "bf16"), ("gfx1201", "fp8")])
def test_small_floats_round_as_their_formats_say(chip, name, tmp_path):
    generator = random.Random(1)
    values = [generator.randrange(-1 << 12, 1 << 12) * 2.0 ** generator.randrange(-22, -5) for _ in range(256)]
    buffer = Buffer("f", values)
    gpu.run(compiled(ROUND_TRIP.format(steps=ROUNDINGS[name]), chip, tmp_path), Launch("k", [buffer], len(values)))
    assert buffer.values == [formats(chip)[name].round(value) for value in values]


# How a kernel starts

IDS = """
define i32 @groups() noinline {
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %high = mul i32 %z, 10
  %both = add i32 %high, %y
  ret i32 %both
}
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %groups = call i32 @groups()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %a = mul i32 %groups, 1000
  %b = mul i32 %x, 100
  %c = mul i32 %z, 10
  %ab = add i32 %a, %b
  %cy = add i32 %c, %y
  %sum = add i32 %ab, %cy
  %old = atomicrmw umax ptr addrspace(1) %out, i32 %sum syncscope("agent") monotonic
  ret void
}"""


@pytest.mark.parametrize("chip", ["gfx1030", "gfx1201"])
def test_ids(chip, tmp_path):
    out = Buffer("I", [0])
    gpu.run(compiled(IDS, chip, tmp_path), Launch("k", [out], [2, 3 * 4, 2 * 5], [1, 3, 2]))
    assert out.values == [43112]


PRELOADS = """
define amdgpu_kernel void @k(ptr addrspace(1) {0} %out, i8 {0} %a, i16 {0} %b, <3 x i32> {0} %c, i64 {0} %d, i32 %e,
                             i32 inreg "amdgpu-hidden-argument" %groups) #0 {{
  %wide_a = sext i8 %a to i32
  %wide_b = zext i16 %b to i32
  %third = extractelement <3 x i32> %c, i32 2
  %shifted = lshr i64 %d, 32
  %high = trunc i64 %shifted to i32
  %v0 = insertelement <6 x i32> poison, i32 %wide_a, i32 0
  %v1 = insertelement <6 x i32> %v0, i32 %wide_b, i32 1
  %v2 = insertelement <6 x i32> %v1, i32 %third, i32 2
  %v3 = insertelement <6 x i32> %v2, i32 %high, i32 3
  %v4 = insertelement <6 x i32> %v3, i32 %e, i32 4
  %v5 = insertelement <6 x i32> %v4, i32 %groups, i32 5
  store <6 x i32> %v5, ptr addrspace(1) %out
  ret void
}}
attributes #0 = {{ "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-dispatch-id" }}"""


class Triple(Value):
    def request(self):
        return {"value": struct.pack("<4I", *self.value, 0).hex()}


@pytest.mark.parametrize(("chip", "marker", "flags", "dwords"), [
    ("gfx942", "inreg", [], 10), ("gfx90a", "inreg", [], 7), ("gfx950", "", ["-amdgpu-kernarg-preload-count=3"], 3),
    ("gfx942", "inreg", ["-mattr=-kernarg-preload"], 0), ("gfx1100", "inreg", [], 0)])
def test_preloaded_arguments(chip, marker, flags, dwords, tmp_path):
    code = compiled(PRELOADS.format(marker), chip, tmp_path, *flags)
    text = run(DAGMILL, f"-mtriple={gpu.TRIPLE}", f"-mcpu={chip}", *flags, "-filetype=asm", tmp_path / "module.ll",
               "-o", "-").stdout
    assert f"kernarg_preload_length {dwords}\n" in text or chip == "gfx1100"
    assert text.count("by_value") == 5
    # Without the length, the kernel starts as it would under firmware that does not preload.
    older = re.sub(r"preload_length \d+", "preload_length 0", text)
    for each in (code, gpu.assemble(older, chip, tmp_path)):
        out = Buffer("i", [0] * 6)
        arguments = [out, Value("b", -3), Value("H", 60000), Triple("", (1, 2, 3)), Value("Q", 7 << 32), Value("I", 9)]
        gpu.run(each, Launch("k", arguments, 5, 1))
        assert out.values == [-3, 60000, 3, 7, 9, 5]


@pytest.mark.parametrize(("flags", "kept"), [([], True), (["-denormal-fp-math-f32=preserve-sign"], False),
                                             (["-denormal-fp-math=preserve-sign", "-amdgpu-sroa=false"], False)])
def test_denormal_flags(flags, kept, tmp_path):
    buffer = Buffer("f", [2.0 ** -130])
    gpu.run(compiled(ROUND_TRIP.format(steps="%back = fmul float %value, 2.0"), "gfx942", tmp_path, *flags),
            Launch("k", [buffer]))
    assert buffer.values == [2.0 ** -129 * kept]


def test_lds_is_as_large_as_the_chips(tmp_path):
    steps = ("%last = getelementptr float, ptr addrspace(3) @tile, i32 39999\n"
             "store volatile float %value, ptr addrspace(3) %last\n"
             "%same = load volatile float, ptr addrspace(3) %last\n"
             "%back = fneg float %same")
    buffer = Buffer("f", [3])
    text = "@tile = addrspace(3) global [40000 x float] poison\n" + ROUND_TRIP.format(steps=steps)
    gpu.run(compiled(text, "gfx950", tmp_path), Launch("k", [buffer]))
    assert buffer.values == [-3]
