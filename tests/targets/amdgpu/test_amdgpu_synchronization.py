"""Named barriers, the global wave sync, GDS and ordered counters, run on the emulator."""

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch
from support import DAGMILL, run

WAVES = 4
BARRIER = 'target("amdgcn.named.barrier", 0)'

# Each wave runs the body with its number in %wave, and its first lane stores %r.
KERNEL = """
target triple = "amdgcn-amd-amdhsa"
@lds = internal addrspace(3) global [8 x i32] poison
define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %size = call i32 @llvm.amdgcn.wavefrontsize()
  %own = udiv i32 %item, %size
  %wave = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %own)
  %partner = xor i32 %wave, 1
  %mine = getelementptr i32, ptr addrspace(3) @lds, i32 %wave
  %theirs = getelementptr i32, ptr addrspace(3) @lds, i32 %partner
  %secret = add i32 %wave, 100
  {body}
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %r)
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %wave
  store i32 %first, ptr addrspace(1) %slot
  ret void
}}
"""
PUBLISH = 'store i32 %secret, ptr addrspace(3) %mine\nfence syncscope("workgroup") release\n'
READ = 'fence syncscope("workgroup") acquire\n%seen = load i32, ptr addrspace(3) %theirs\n'
SECRETS = [100 + (wave ^ 1) for wave in range(WAVES)]


def results(chip, body, folder, rest="", make=gpu.dagmill_code, as_bitcode=False):
    module = folder / "module.ll"
    module.write_text(KERNEL.format(body=body) + rest)
    if as_bitcode:
        run("llvm-as-22", module)
        module = module.with_suffix(".bc")
    out = Buffer("I", [0] * (WAVES + 2))
    gpu.run(make(module, chip), Launch("k", [out], WAVES * gpu.LANES[chip]))
    return out.values[:WAVES]


@pytest.mark.parametrize("make", [gpu.dagmill_code, pytest.param(gpu.llc_code, marks=pytest.mark.outside)])
def test_named_barriers(make, tmp_path):
    """Pairs of waves meet at a barrier of their own, and then all at one that only a callee names."""
    rest = f"""
        @pairs = internal addrspace(3) global [2 x {BARRIER}] poison
        @all = internal addrspace(3) global {{{BARRIER}}} poison
        define internal i32 @meet() noinline {{
          call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) @all)
          call void @llvm.amdgcn.s.barrier()
          call void @llvm.amdgcn.s.barrier.signal.var(ptr addrspace(3) @all, i32 {WAVES})
          call void @llvm.amdgcn.s.barrier.wait(i16 1)
          %state = call i32 @llvm.amdgcn.s.get.named.barrier.state(ptr addrspace(3) @all)
          ret i32 %state
        }}"""
    body = f"""
        %pair = lshr i32 %wave, 1
        %barrier = getelementptr {BARRIER}, ptr addrspace(3) @pairs, i32 %pair
        call void @llvm.amdgcn.s.barrier.init(ptr addrspace(3) %barrier, i32 2)
        call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) %barrier)
        call void @llvm.amdgcn.s.barrier()
        {PUBLISH}
        call void @llvm.amdgcn.s.barrier.signal.var(ptr addrspace(3) %barrier, i32 0)
        call void @llvm.amdgcn.s.barrier.wait(i16 1)
        {READ}
        call void @llvm.amdgcn.s.barrier.leave(i16 0)
        %is_odd = icmp ugt i32 %wave, %partner
        %bonus = select i1 %is_odd, i32 1000, i32 0
        %state = call i32 @meet()
        %high = shl i32 %state, 16
        %sum = add i32 %seen, %bonus
        %r = add i32 %sum, %high"""
    expected = [(WAVES << 4 | 1) << 16 | secret + 1000 * (wave % 2) for wave, secret in enumerate(SECRETS)]
    assert results("gfx1201", body, tmp_path, rest, make, as_bitcode=True) == expected


@pytest.mark.parametrize("chip", ["gfx950", "gfx1201"])
def test_a_workgroup_is_its_own_cluster(chip, tmp_path):
    body = f"""{PUBLISH}
        call void @llvm.amdgcn.s.cluster.barrier()
        {READ}
        %within = call i32 @llvm.amdgcn.cluster.workgroup.id.x()
        %most = call i32 @llvm.amdgcn.cluster.workgroup.max.flat.id()
        %cluster = call i32 @llvm.amdgcn.cluster.id.y()
        %some = or i32 %within, %most
        %all = or i32 %some, %cluster
        %r = add i32 %seen, %all"""
    assert results(chip, body, tmp_path) == SECRETS


@pytest.mark.parametrize("make", [gpu.dagmill_code, pytest.param(gpu.llc_code, marks=pytest.mark.outside)])
@pytest.mark.parametrize("chip", ["gfx90a", "gfx950", "gfx1030", "gfx1100"])
def test_global_wave_sync(chip, make, tmp_path):
    """All meet at a barrier. Then each waits for a semaphore that its partner raises."""
    body = f"""
        call void @llvm.amdgcn.ds.gws.init(i32 {WAVES - 1}, i32 9)
        call void @llvm.amdgcn.ds.gws.init(i32 0, i32 %wave)
        call void @llvm.amdgcn.s.barrier()
        call void @llvm.amdgcn.ds.gws.barrier(i32 {WAVES - 1}, i32 9)
        {PUBLISH}
        call void @llvm.amdgcn.ds.gws.sema.v(i32 %partner)
        call void @llvm.amdgcn.ds.gws.sema.p(i32 %wave)
        {READ}
        call void @llvm.amdgcn.ds.gws.sema.br(i32 2, i32 %wave)
        call void @llvm.amdgcn.ds.gws.sema.p(i32 %wave)
        call void @llvm.amdgcn.ds.gws.sema.p(i32 %wave)
        call void @llvm.amdgcn.ds.gws.sema.release.all(i32 9)
        %r = add i32 %seen, 0"""
    assert results(chip, body, tmp_path, make=make) == SECRETS


@pytest.mark.parametrize("chip", ["gfx1030", "gfx1100"])
def test_gds(chip, tmp_path):
    rest = """@bytes = internal addrspace(2) global [19 x i8] poison
              @rows = internal addrspace(2) global [4 x <4 x i32>] poison"""
    body = """
        %row = getelementptr <4 x i32>, ptr addrspace(2) @rows, i32 %wave
        %start = insertelement <4 x i32> <i32 0, i32 5, i32 7, i32 0>, i32 %secret, i32 0
        store <4 x i32> %start, ptr addrspace(2) %row
        %byte = getelementptr i8, ptr addrspace(2) @bytes, i32 %wave
        store i8 3, ptr addrspace(2) %byte
        %second = getelementptr i32, ptr addrspace(2) %row, i32 1
        %third = getelementptr i32, ptr addrspace(2) %row, i32 2
        %counter = getelementptr i32, ptr addrspace(2) %row, i32 3
        %added = atomicrmw add ptr addrspace(2) %second, i32 2 seq_cst
        %swapped = cmpxchg ptr addrspace(2) %third, i32 7, i32 1000 seq_cst seq_cst
        %looped = atomicrmw nand ptr addrspace(2) %byte, i8 -1 seq_cst
        %up = call i32 @llvm.amdgcn.ds.append.p2(ptr addrspace(2) %counter, i1 0)
        %again = call i32 @llvm.amdgcn.ds.append.p2(ptr addrspace(2) %counter, i1 0)
        %down = call i32 @llvm.amdgcn.ds.consume.p2(ptr addrspace(2) %counter, i1 0)
        call void @llvm.amdgcn.s.barrier()
        %all = load volatile <4 x i32>, ptr addrspace(2) %row
        %small = load volatile i8, ptr addrspace(2) %byte
        %wide = zext i8 %small to i32
        %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %all)
        %r = add i32 %sum, %wide"""
    assert results(chip, body, tmp_path, rest) == [100 + wave + 5 + 2 * 32 + 1000 + 32 + 3 for wave in range(WAVES)]


def ordered(operation, value, done):
    place = f"ptr addrspace(2) inttoptr (i32 {64 << 16} to ptr addrspace(2))"
    return (f"call i32 @llvm.amdgcn.ds.ordered.{operation}({place}, i32 {value}, i32 0, i32 0, i1 0, "
            f"i32 {1 << 24 | 3}, i1 1, i1 {done})")


@pytest.mark.parametrize("make", [gpu.dagmill_code, pytest.param(gpu.llc_code, marks=pytest.mark.outside)])
@pytest.mark.parametrize("chip", ["gfx1030", "gfx1100"])
def test_ordered_counters(chip, make, tmp_path):
    body = f"""%old = {ordered("swap", 7, 0)}
               call void @llvm.amdgcn.s.barrier()
               %r = {ordered("add", "%secret", 1)}"""
    assert results(chip, body, tmp_path, make=make) == [7, 107, 208, 310]


def test_ordered_sums_in_memory(tmp_path):
    """Only the wave whose number the place holds adds to it, and only its first lane."""
    body = f"""
        %place = getelementptr i32, ptr addrspace(1) %out, i32 {WAVES}
        %half = insertelement <2 x i32> poison, i32 %wave, i32 0
        %both = insertelement <2 x i32> %half, i32 %secret, i32 1
        %data = bitcast <2 x i32> %both to i64
        %old = call i64 @llvm.amdgcn.global.atomic.ordered.add.b64(ptr addrspace(1) %place, i64 %data)
        %high = lshr i64 %old, 32
        %r = trunc i64 %high to i32"""
    assert results("gfx1201", body, tmp_path) == [0, 100, 201, 303]


@pytest.mark.parametrize(("chip", "body", "rest", "problem"), [
    ("gfx942", "%r = load i32, ptr addrspace(2) null", "", "gfx942 has no GDS"),
    ("gfx1201", f"%r = {ordered('add', 1, 1)}", "", "gfx1201 has no GDS"),
    ("gfx1100", f"%r = {ordered('add', 1, 1).replace(str(1 << 24 | 3), '3')}", "", "1 to 4 dwords"),
    ("gfx1100", "%r = load i32, ptr addrspace(2) @big", "@big = addrspace(2) global [65536 x i8] poison", "past the"),
    ("gfx1201", "%r = ptrtoint ptr addrspace(3) @many to i32", f"@many = addrspace(3) global [17 x {BARRIER}] poison",
     "needs 17 named barriers"),
    ("gfx1201", "%r = add i32 0, 0", '@other = global target("spirv.Event") poison', '"spirv.Event") is not supported'),
])
def test_refusals(chip, body, rest, problem):
    result = run(DAGMILL, f"-mcpu={chip}", "-", "-o", "-", input=KERNEL.format(body=body) + rest, status=1)
    assert problem in result.stderr
