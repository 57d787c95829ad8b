"""Code that the passes after expansion rewrite, or give up following, still runs on the emulator, and is
described rightly."""

import re

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch
from support import DAGMILL, run

LANES = 4


@pytest.mark.parametrize("value,result", [("v[2:3]", "v[4:5]"), ("v[0:1]", "v[0:1]"), ("v[6:7]", "v[6:7]")])
def test_shift_by_the_last_vgpr(value, result, tmp_path):
    """gfx90a misreads such an amount. In the last case it is the value's own high half."""
    amount = "%high = lshr i64 %x, 32\n%n = trunc i64 %high to i32" if value == "v[6:7]" else \
        '%n = call i32 asm sideeffect "", "={v7},0"(i32 %lane)'
    module = tmp_path / "shift.ll"
    module.write_text(f"""define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %at = getelementptr i64, ptr addrspace(1) %p, i32 %lane
        %loaded = load i64, ptr addrspace(1) %at
        %x = call i64 asm sideeffect "", "={{{value}}},0"(i64 %loaded)
        {amount}
        %wide = zext i32 %n to i64
        %shifted = shl i64 %x, %wide
        %r = call i64 asm sideeffect "", "={{{result}}},0"(i64 %shifted)
        store i64 %r, ptr addrspace(1) %at
        ret void
    }}""")
    code = gpu.dagmill_code(module, "gfx90a")
    numbers = [lane << 32 | 0xc0000005 for lane in range(LANES)]
    launch = Launch("k", [Buffer("Q", numbers)], LANES)
    gpu.run(code, launch)
    assert launch.arguments[0].values == [number << lane for lane, number in enumerate(numbers)]
    text = run("llvm-objdump-22", "-d", code).stdout
    assert "v7" in text and not re.search(r"\bv8\b|v\[8:|_b64 v\[\d+:\d+\], v7,", text)


@pytest.mark.parametrize("chip", ["gfx942", "gfx1201"])
def test_more_back_edges_than_are_followed(chip, tmp_path):
    """Each of them brings another load to the header, which spends the budget for walking loops again."""
    count = 80
    lines = ["define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %out) {", "entry:",
             "%lane = call i32 @llvm.amdgcn.workitem.id.x()", "br label %head", "head:",
             "%turn = phi i32 [0, %entry]" + "".join(f", [%next, %load{i}]" for i in range(count))]
    for i in range(count):
        edges = "".join(f", [%{'new' if i == j else 'x'}{i}, %load{j}]" for j in range(count))
        lines.append(f"%x{i} = phi i32 [0, %entry]{edges}")
    lines += ["%next = add i32 %turn, 1", "%own = getelementptr i32, ptr addrspace(1) %p, i32 %lane", "br label %b0"]
    for i in range(count):
        lines += [f"b{i}:", 'call void asm sideeffect "", ""()', f"%now{i} = icmp eq i32 %turn, {i}",
                  f"br i1 %now{i}, label %load{i}, label %b{i + 1}", f"load{i}:",
                  f"%at{i} = getelementptr i32, ptr addrspace(1) %own, i32 {i}",
                  f"%new{i} = load i32, ptr addrspace(1) %at{i}", "br label %head"]
    lines += [f"b{count}:", "%s0 = add i32 0, 0", *(f"%s{i + 1} = add i32 %s{i}, %x{i}" for i in range(count)),
              "%place = getelementptr i32, ptr addrspace(1) %out, i32 %lane",
              f"store i32 %s{count}, ptr addrspace(1) %place", "ret void", "}"]
    module = tmp_path / "edges.ll"
    module.write_text("\n".join(lines))
    numbers = [index * index for index in range(count + LANES)]
    launch = Launch("k", [Buffer("I", numbers), Buffer("I", [0] * LANES)], LANES)
    code = gpu.dagmill_code(module, chip)
    gpu.run(code, launch)
    assert re.search(r"(vmcnt\(0\)|loadcnt 0x0).*\n\s*s_c?branch", run("llvm-objdump-22", "-d", code).stdout)
    assert launch.arguments[1].values == [sum(numbers[lane:lane + count]) for lane in range(LANES)]


@pytest.mark.parametrize("chip", ["gfx90a", "gfx1100"])
def test_more_loads_than_are_tracked(chip, tmp_path):
    count, barrier = 200, "call void @llvm.amdgcn.sched.barrier(i32 0)"
    lines = ['define amdgpu_kernel void @k(ptr addrspace(1) %p) "amdgpu-flat-work-group-size"="1,64" {',
             "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
             "%own = getelementptr i32, ptr addrspace(1) %p, i32 %lane"]
    for i in range(count):
        lines += [f"%at{i} = getelementptr i32, ptr addrspace(1) %own, i32 {4 * i}",
                  f"%x{i} = load i32, ptr addrspace(1) %at{i}"]
    lines += [barrier, "%s0 = add i32 0, 0", *(f"%s{i + 1} = add i32 %s{i}, %x{i}" for i in range(count)),
              f"store i32 %s{count}, ptr addrspace(1) %own", "ret void", "}"]
    module = tmp_path / "loads.ll"
    module.write_text("\n".join(lines))
    numbers = [index * index for index in range(LANES * count)]
    launch = Launch("k", [Buffer("I", numbers)], LANES)
    gpu.run(gpu.dagmill_code(module, chip), launch)
    assert launch.arguments[0].values[:LANES] == [sum(numbers[lane::LANES]) for lane in range(LANES)]


@pytest.mark.parametrize("chip,flags", [("gfx1201", []), ("gfx1100", ["-mattr=+wavefrontsize64"])])
def test_far_branches_wait_for_their_sgprs(chip, flags, tmp_path):
    """In a function, any SGPR may be one that the vector unit has read."""
    module = tmp_path / "far.ll"
    module.write_text(r"""define internal i32 @count(i32 inreg %n) noinline {
        entry:
          br label %loop
        loop:
          %i = phi i32 [0, %entry], [%next, %loop]
          call void asm sideeffect ".rept 11000\0Av_add3_u32 v1, 0, 0, 999\0A.endr", "~{v1}"()
          %next = add i32 %i, 3
          %more = icmp ult i32 %next, %n
          br i1 %more, label %loop, label %done
        done:
          ret i32 %next
    }
    define amdgpu_kernel void @k(ptr addrspace(1) %p) {
        %r = call i32 @count(i32 inreg 5)
        store i32 %r, ptr addrspace(1) %p
        ret void
    }""")
    launch = Launch("k", [Buffer("I", [0])])
    gpu.run(gpu.dagmill_code(module, chip, *flags), launch)
    assert launch.arguments[0].values == [6]


@pytest.mark.parametrize("chip,words,lines", [("gfx1100", 31, 1), ("gfx1100", 32, 2), ("gfx1100", 3000, 63),
                                              ("gfx1201", 3000, 94), ("gfx1030", 32, 0)])
def test_prefetch_covers_the_kernel(chip, words, lines, tmp_path):
    """In lines of 128 bytes. The s_endpgm is one more word."""
    module, descriptor = tmp_path / "long.ll", tmp_path / "descriptor"
    module.write_text(rf"""define amdgpu_kernel void @k() {{
        call void asm sideeffect ".rept {words}\0As_nop 0\0A.endr", ""()
        ret void
    }}""")
    run(DAGMILL, f"-mtriple={gpu.TRIPLE}", f"-mcpu={chip}", module, "-o", tmp_path / "long.o")
    run("llvm-objcopy-22", "-O", "binary", "--only-section=.rodata", tmp_path / "long.o", descriptor)
    assert int.from_bytes(descriptor.read_bytes()[44:48], "little") == lines << 4
