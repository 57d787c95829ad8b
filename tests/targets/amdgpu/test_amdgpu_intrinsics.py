"""An intrinsic stands for an instruction, so on the emulator it must give what llc's code for it gives."""

import random
import re

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch
from support import DAGMILL, run

GFX9, GFX11 = ("gfx90a", "gfx942"), ("gfx1100",)
ALL = GFX9 + GFX11
SLOT_WORDS, SLOTS = 32, 5
GLOBAL = "ptr addrspace(1)"

# RESULT NAME(ARGUMENTS). A type alone is a random value in each lane; %own is the lane's last slot, and %offset is
# where that is in %buffer. MASK is the integer with a bit for each lane.
CALLS = {
    ALL: """
        i32 alignbyte(i32, i32, i32); i32 lerp(i32, i32, i32); i32 perm(i32, i32, i32); i32 msad.u8(i32, i32, i32)
        i32 sad.u8(i32, i32, i32); i32 sad.hi.u8(i32, i32, i32); i32 sad.u16(i32, i32, i32); i32 sffbh.i32(i32)
        i32 sbfe.i32(i32, i32, i32); i32 ubfe.i32(i32, i32, i32); i32 sbfe.i32(i32, i32 3, i32 9)
        i32 ubfe.i32(i32, i32 28, i32 9); i32 mul.i24.i32(i32, i32); i32 mul.u24.i32(i32, i32)
        i32 mulhi.i24(i32, i32); i32 mulhi.u24(i32, i32); i1 class.f32(float, i32); i1 class.f64(double, i32 264)
        i1 class.f16(half, i32); float sin.f32(float); half cos.f16(half); float exp2.f32(float); half log.f16(half)
        half rcp.f16(half); float rcp.f32(float); double rcp.f64(double); float rsq.f32(float); double rsq.f64(double)
        float rsq.clamp.f32(float); float sqrt.f32(float); double sqrt.f64(double); float fract.f32(float)
        half fract.f16(half); double frexp.mant.f64(double); i32 frexp.exp.i32.f32(float); i16 frexp.exp.i16.f16(half)
        float fmed3.f32(float, float, float); half fmed3.f16(half, half, half); float fmul.legacy(float, float)
        float div.fixup.f32(float, float, float); double trig.preop.f64(double, i32); float cvt.off.f32.i4(i32)
        <2 x i16> cvt.pk.i16(i32, i32); <2 x i16> cvt.pk.u16(i32, i32); i32 cvt.pk.u8.f32(float, i32, i32)
        <2 x i16> cvt.pknorm.i16(float, float); <2 x i16> cvt.pknorm.u16(float, float)
        <2 x half> cvt.pkrtz(float, float); float fdot2(<2 x half>, <2 x half>, float, i1 false)
        i32 sdot4(i32, i32, i32, i1 false); i32 sdot8(i32, i32, i32, i1 true); i32 udot4(i32, i32, i32, i1 true)
        i32 udot8(i32, i32, i32, i1 false)
        i32 readfirstlane.i32(i32); double readfirstlane.f64(double); i32 readlane.i32(i32, i32 5)
        i64 writelane.i64(i64 81985529216486895, i32 7, i64); i32 ds.bpermute(i32, i32); i32 ds.swizzle(i32, i32 1055)
        i32 mbcnt.lo(i32, i32); i32 mbcnt.hi(i32, i32); MASK ballot.MASK(i1); MASK icmp.MASK.i64(i64, i64, i32 36)
        MASK fcmp.MASK.f32(float, float, i32 4); i1 inverse.ballot.MASK(MASK -1234567891)
        i64 update.dpp.i64(i64, i64, i32 275, i32 7, i32 13, i1 false)
        i32 mov.dpp.i32(i32, i32 27, i32 15, i32 15, i1 true)
        <3 x i32> raw.ptr.buffer.load.v3i32(%buffer, %offset, i32 4, i32 0)
        i16 struct.ptr.buffer.load.i16(%buffer, i32 0, %offset, i32 2, i32 0)
        i32 raw.ptr.atomic.buffer.load.i32(%buffer, %offset, i32 0, i32 1)
        void raw.ptr.buffer.store.v2f32(<2 x float>, %buffer, %offset, i32 8, i32 0)
        i32 raw.ptr.buffer.atomic.add.i32(i32, %buffer, %offset, i32 0, i32 0)
        i32 raw.ptr.buffer.atomic.xor.i32(%offset, %buffer, %offset, i32 0, i32 0)
        i64 struct.ptr.buffer.atomic.umax.i64(i64, %buffer, i32 0, %offset, i32 0, i32 0)
        i32 raw.ptr.buffer.atomic.cmpswap.i32(i32, i32 0, %buffer, %offset, i32 0, i32 0)
        i64 raw.ptr.buffer.atomic.cmpswap.i64(i64, i64 0, %buffer, %offset, i32 0, i32 0)
        float raw.ptr.buffer.atomic.fadd.f32(float, %buffer, %offset, i32 0, i32 0)
        i32 atomic.inc.i32.p1(%own, i32, i32 0, i32 0, i1 false); i64 atomic.dec.i64.p1(%own, i64, i32 0, i32 0, i1 0)
        float global.atomic.fadd.f32.p1.f32(%own, float)
        float cubeid(float, float, float); float cubema(float, float, float); float cubesc(float, float, float)
        float cubetc(float, float, float); i64 qsad.pk.u16.u8(i64, i32, i64); i64 mqsad.pk.u16.u8(i64, i32, i64)
        <4 x i32> mqsad.u32.u8(i64, i32, <4 x i32>); float fdiv.fast(float, float)
        float div.fmas.f32(float, float, float, i1); double div.fmas.f64(double, double, double, i1)
        i32 wave.reduce.add.i32(i32, i32 0); i32 wave.reduce.sub.i32(i32, i32 0); i32 wave.reduce.min.i32(i32, i32 0)
        i32 wave.reduce.xor.i32(i32, i32 0); i32 wave.reduce.and.i32(i32 5, i32 0)
        i64 wave.reduce.umax.i64(i64, i32 0); i64 wave.reduce.add.i64(i64, i32 0)
        float wave.reduce.fmax.f32(float, i32 0); i1 wqm.vote(i1); i32 s.wqm.i32(i32 4097)
        i32 s.quadmask.i32(i32 4097); i64 s.bitreplicate(i32 4097)
        i32 s.buffer.load.i32(%words, i32 132, i32 0); <3 x i32> s.buffer.load.v3i32(%words, %offset, i32 0)
        <8 x i32> s.buffer.load.v8i32(%words, i32 128, i32 0)""",
    GFX9: """
        i32 sdot2(<2 x i16>, <2 x i16>, i32, i1 true); i32 udot2(<2 x i16>, <2 x i16>, i32, i1 false)
        double raw.ptr.buffer.atomic.fmax.f64(double, %buffer, %offset, i32 0, i32 0)
        <2 x half> raw.ptr.buffer.atomic.fadd.v2f16(<2 x half>, %buffer, %offset, i32 0, i32 0)
        double global.atomic.fmin.f64.p1.f64(%own, double)
        <32 x float> mfma.f32.32x32x1f32(float, float, <32 x float>, i32 1, i32 1, i32 2)
        <4 x float> mfma.f32.4x4x4f16(<4 x half>, <4 x half>, <4 x float>, i32 0, i32 0, i32 0)
        <16 x i32> mfma.i32.16x16x4i8(i32, i32, <16 x i32> zeroinitializer, i32 0, i32 0, i32 0)
        <16 x float> mfma.f32.32x32x8bf16.1k(<4 x i16>, <4 x i16>, <16 x float>, i32 0, i32 0, i32 0)
        <4 x float> raw.ptr.tbuffer.load.v4f32(%buffer, %offset, i32 0, i32 10, i32 0)
        void raw.ptr.tbuffer.store.v2i32(<2 x i32>, %buffer, %offset, i32 0, i32 75, i32 0)
        double mfma.f64.4x4x4f64(double, double, double, i32 0, i32 0, i32 0)""",
    GFX11: """
        i32 sudot4(i1 true, i32, i1 false, i32, i32, i1 false); i32 sudot8(i1 false, i32, i1 true, i32, i32, i1 true)
        float fma.legacy(float, float, float); half fdot2.f16.f16(<2 x half>, <2 x half>, half)
        i32 permlane16.i32(i32, i32, i32 305419896, i32 -19088744, i1 false, i1 false)
        i32 mov.dpp8.i32(i32, i32 342391); i32 wave.shuffle.i32(i32, i32 3)
        <4 x float> raw.ptr.tbuffer.load.v4f32(%buffer, %offset, i32 0, i32 42, i32 0)
        <16 x half> wmma.f16.16x16x16.f16.tied.v16f16.v16f16(<16 x half> splat (half 2.0), \
<16 x half> splat (half 3.0), <16 x half>, i1 true)
        i64 permlanex16.i64(i64, i64, i32 1985229328, i32 7, i1 true, i1 false)
        float raw.ptr.buffer.atomic.fmin.f32(float, %buffer, %offset, i32 0, i32 0)
        <8 x i32> wmma.i32.16x16x16.iu8.v8i32.v4i32(i1 true, <4 x i32> splat (i32 -7), i1 false, \
<4 x i32> splat (i32 -3), <8 x i32>, i1 true)""",
}

# These need a resource with a format, so only their instructions are compared.
UNRUN = """
    <4 x float> struct.ptr.buffer.load.format.v4f32(%buffer, i32, i32 0, i32 0, i32 0)
    <3 x half> raw.ptr.buffer.load.format.v3f16(%buffer, i32, i32 0, i32 0)
    void struct.ptr.buffer.store.format.v4f16(<4 x half>, %buffer, i32, i32 0, i32 0, i32 0)
    void raw.ptr.buffer.store.format.f32(float, %buffer, i32, i32 0, i32 0)"""

NAMED = {"%buffer": "ptr addrspace(8) %buffer", "%words": "<4 x i32> %words",
         "%offset": "i32 %offset", "%own": f"{GLOBAL} %own"}


def kernel(index, call):
    result, name, arguments = re.fullmatch(r"(.*) (\S+?)\((.*)\)", call).groups()
    loads, passed = "", []
    for argument in arguments.split(", "):
        if re.fullmatch(r"[a-z]\w*|<[^>]*>", argument):
            slot = 1 + loads.count("load")
            loads += (f"%at{slot} = getelementptr [{SLOT_WORDS} x i32], {GLOBAL} %record, i32 {slot}\n"
                      f"%in{slot} = load {argument}, {GLOBAL} %at{slot}\n")
            if argument == "i1":
                loads = loads.replace(f"%in{slot} = load i1", "%byte = load i8") + f"%in{slot} = trunc i8 %byte to i1\n"
            argument += f" %in{slot}"
        passed.append(NAMED.get(argument, argument))
    callee = f"{result} @llvm.amdgcn.{name}"
    keep = {"void": "", "i1": f"%wide = zext i1 %result to i32\nstore i32 %wide, {GLOBAL} %record"}
    types = ", ".join(re.match(r"<[^>]*>|ptr \S+|\w+", each)[0] for each in passed)
    return f"declare {callee}({types})\n", f"""define amdgpu_kernel void @k{index}({GLOBAL} %records) {{
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %start = mul i32 %lane, {4 * SLOT_WORDS * SLOTS}
        %offset = add i32 %start, {4 * SLOT_WORDS * (SLOTS - 1)}
        %record = getelementptr i8, {GLOBAL} %records, i32 %start
        %own = getelementptr i8, {GLOBAL} %records, i32 %offset
        %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1({GLOBAL} %records, i16 0, i64 65536,
                                                                             i32 822243328)
        %bits = ptrtoint ptr addrspace(8) %buffer to i128
        %words = bitcast i128 %bits to <4 x i32>
        {loads}{"" if result == "void" else "%result = "}call {callee}({", ".join(passed)})
        {keep.get(result, f"store {result} %result, {GLOBAL} %record")}
        ret void
    }}\n"""


def write_module(text, chip, folder):
    calls = [call.strip() for call in re.split(r"[;\n]", text.replace("MASK", f"i{gpu.LANES[chip]}")) if call.strip()]
    declarations, kernels = zip(*(kernel(index, call) for index, call in enumerate(calls)))
    module = folder / "calls.ll"
    module.write_text(f'target triple = "{gpu.TRIPLE}"\ndeclare i32 @llvm.amdgcn.workitem.id.x()\n'
                      f"declare ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1({GLOBAL}, i16, i64, i32)\n"
                      + "".join(sorted(set(declarations))) + "".join(kernels))
    return calls, module


def random_words(generator, count):
    """No half, float or double in them is a NaN, whose payload would depend on the order of operands."""
    kinds = [0, 0x8000801F, 0xBBFFBBFF, 0xBBFFBBFF, 0xC3FFC3FF]
    return [generator.getrandbits(32) & generator.choice(kinds) for _ in range(count)]


@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_results(chip, tmp_path):
    calls, module = write_module("".join(text for chips, text in CALLS.items() if chip in chips), chip, tmp_path)
    lanes, results = gpu.LANES[chip], []
    words = random_words(random.Random(chip), lanes * SLOTS * SLOT_WORDS)
    for code in (gpu.dagmill_code(module, chip), gpu.llc_code(module, chip)):
        launches = [Launch(f"k{index}", [Buffer("I", words)], lanes) for index in range(len(calls))]
        gpu.run(code, *launches)
        results.append([launch.arguments[0].values for launch in launches])
    assert not [call for call, ours, theirs in zip(calls, *results) if ours != theirs or ours == words]


@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_instructions(chip, tmp_path):
    calls, module = write_module(UNRUN, chip, tmp_path)
    texts = [run("llvm-objdump-22", "-d", make(module, chip)).stdout for make in (gpu.dagmill_code, gpu.llc_code)]
    ours, theirs = (re.findall(r"\bbuffer_\w+", text) for text in texts)
    assert ours == theirs and len(ours) == len(calls)


ACCUMULATE = """
typedef float four __attribute__((vector_size(16)));
__attribute__((device_kernel, visibility("protected"))) void sums(__attribute__((address_space(1))) float *out) {
  float seed, last;
  __asm__ volatile("v_accvgpr_write_b32 %0, %1" : "=a"(seed) : "v"(out[0]));
  four sum = {seed, seed, seed, seed};
  __asm__ volatile("v_mfma_f32_4x4x1f32 %0, %1, %1, %0\\ns_nop 7" : "+a"(sum) : "v"(3.0F));
  __asm__ volatile("v_accvgpr_read_b32 %0, %1" : "=v"(last) : "a"(sum[3]));
  out[1] = last;
}
"""


@pytest.mark.parametrize("chip", GFX9)
def test_accumulators_in_assembly(chip, tmp_path):
    (tmp_path / "sums.c").write_text(ACCUMULATE)
    out = Buffer("f", [5, 0])
    gpu.run(gpu.dagmill_code(gpu.bitcode(tmp_path / "sums.c", chip, tmp_path), chip), Launch("sums", [out], 64))
    assert out.values == [5, 14]


@pytest.mark.parametrize(("text", "problem"), [
    ("define i32 @f(ptr addrspace(8) %p) {\n%x = load i32, ptr addrspace(8) %p\nret i32 %x\n}", "address space 8"),
    ("define amdgpu_gfx void @f() {\nret void\n}", "calling convention 100"),
    ("declare i32 @llvm.amdgcn.strict.wqm.i32(i32)\ndefine i32 @f(i32 %a) {\n"
     "%x = call i32 @llvm.amdgcn.strict.wqm.i32(i32 %a)\nret i32 %x\n}", "llvm.amdgcn.strict.wqm"),
])
def test_refusals(text, problem, tmp_path):
    (tmp_path / "module.ll").write_text(text)
    command = [DAGMILL, f"-mtriple={gpu.TRIPLE}", "-mcpu=gfx942", tmp_path / "module.ll", "-o", tmp_path / "out.o"]
    assert problem in run(*command, status=1).stderr
