"""Lanes that save and restore the stack at different times keep their own data, and the stack stays bounded."""
import pytest
from gpu_emulator import gpu

LANES, TRIPS = 70, 60

# Each trip takes about a kilobyte, and frees it in one of two places. The emulator's dynamic stack has 16 KiB.
SOURCE = """
target triple = "amdgcn-amd-amdhsa"

define internal i32 @overwrite(i32 %x) noinline {
  %junk = alloca [64 x i32], addrspace(5)
  call void @llvm.memset.p5.i32(ptr addrspace(5) %junk, i8 -1, i32 256, i1 true)
  ret i32 %x
}

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %size = add i32 %lane, 200
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%total, %latch]
  %saved = call ptr addrspace(5) @llvm.stacksave.p5()
  %buffer = alloca i32, i32 %size, addrspace(5)
  %mine = add i32 %i, %lane
  store volatile i32 %mine, ptr addrspace(5) %buffer
  %odd = trunc i32 %mine to i1
  br i1 %odd, label %early, label %late
early:
  %a = load volatile i32, ptr addrspace(5) %buffer
  call void @llvm.stackrestore.p5(ptr addrspace(5) %saved)
  %b = call i32 @overwrite(i32 %a)
  br label %latch
late:
  %c = call i32 @overwrite(i32 0)
  %d = load volatile i32, ptr addrspace(5) %buffer
  call void @llvm.stackrestore.p5(ptr addrspace(5) %saved)
  br label %latch
latch:
  %got = phi i32 [%b, %early], [%d, %late]
  %total = add i32 %sum, %got
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, TRIPS
  br i1 %more, label %loop, label %done
done:
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %total, ptr addrspace(1) %at
  ret void
}
""".replace("TRIPS", str(TRIPS))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("chip", ["gfx90a", "gfx1100"])
def test_a_divergent_restore_in_a_loop_frees_memory(tmp_path, chip, level):
    source = tmp_path / "stack.ll"
    source.write_text(SOURCE)
    launch = gpu.Launch("k", [gpu.Buffer("I", [0] * LANES)], LANES)
    gpu.run(gpu.dagmill_code(source, chip, level), launch)
    assert launch.arguments[0].values == [sum(range(lane, lane + TRIPS)) for lane in range(LANES)]
