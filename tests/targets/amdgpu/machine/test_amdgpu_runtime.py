"""What a runtime finds in an object beside the code: printf's formats, enqueued blocks, and directives in assembly."""

import re
import struct

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch
from support import DAGMILL, run


def notes(code):
    return run("llvm-readelf-22", "--notes", code).stdout


def from_opencl(text, folder, *flags):
    (folder / "source.cl").write_text(text)
    return gpu.bitcode(folder / "source.cl", "gfx942", folder, "-cl-std=CL2.0", *flags)


PRINTS = """
global char *room;
global char *__printf_alloc(uint bytes) {
  global char *taken = room;
  if (taken) room += bytes;
  return taken;
}
__attribute__((noinline)) int helper(int x) { return printf("%s: 100%% %d\\n", "four", x); }
kernel void k(global int *out, global float *real) {
  out[0] = helper(0);
  room = (global char *)(out + 2);
  out[1] = helper(7) | printf("%f %v2hhx;", real[0], (uchar2)(1, 200));
}
"""


def test_printf_after_lto(tmp_path):
    code = gpu.dagmill_code(from_opencl(PRINTS, tmp_path, "-flto"), "gfx942")
    numbers = dict(reversed(pair) for pair in re.findall(r"- '?(\d+):(\d+:.*?)'?\n", notes(code)))
    out = Buffer("i", [0] * 10)
    gpu.run(code, Launch("k", [out, Buffer("f", [1.5])]))
    text, real = struct.unpack("<2i", b"four" + struct.pack("<f", 1.5))
    assert out.values[:6] == [-1, 0, int(numbers[r"2:8:4:%s\72 100%% %d\n"]), text, 0, 7]
    assert out.values[7:] == [real, 1, 200]
    assert re.search(rf"- '?{out.values[6]}:2:4:8:%f %v2hhx;", notes(code)) and "hidden_printf_buffer" in notes(code)


def test_an_enqueued_block_is_exported(tmp_path):
    source = "kernel void k(global int *p) { enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ p[0] = 1; }); }"
    run(DAGMILL, from_opencl(source, tmp_path), "-o", tmp_path / "out.o")
    handle = re.search(r"device_enqueue_symbol: (\S+)", notes(tmp_path / "out.o"))[1]
    exported = run("llvm-nm-22", "-gj", "--defined-only", tmp_path / "out.o").stdout.split()
    assert {handle, "__k_block_invoke_kernel", "__k_block_invoke_kernel.kd"} <= set(exported)


def test_grid_limits(tmp_path):
    text = 'define amdgpu_kernel void @k() "amdgpu-max-num-workgroups"="8,4294967295,2" {\nret void\n}\n'
    run(DAGMILL, f"-mtriple={gpu.TRIPLE}", "-mcpu=gfx942", "-", "-o", tmp_path / "out.o", input=text)
    assert re.findall(r"max_num_workgroups_(.): (\d+)", notes(tmp_path / "out.o")) == [("x", "8"), ("z", "2")]


BY_HAND = """
.amdgcn_target "amdgcn-amd-amdhsa--{chip}"
.text
.globl nine
.p2align 8
nine:
  s_load_dwordx2 s[0:1], s[0:1], 0
  v_mov_b32 v0, 0
  v_mov_b32 v9, later - 1
  s_waitcnt lgkmcnt(0)
  global_store_dword v0, v9, s[0:1]
  s_endpgm
.set later, 10
.section .rodata,"a"
.p2align 6
.amdhsa_kernel nine
  .amdhsa_user_sgpr_kernarg_segment_ptr 1 ; a comment
  .amdhsa_kernarg_size 2 * 4
  .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
  .amdhsa_next_free_sgpr 20
  {own}
.end_amdhsa_kernel
.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: nine
    .symbol: nine.kd
    .args:
      - {{.name: !str y, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}}
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .uses_dynamic_stack: false
    .wavefront_size: {lanes}
    .sgpr_count: 26
    .vgpr_count: 10
    .max_flat_workgroup_size: 0x100
...
  .end_amdgpu_metadata
"""


def assemble(text, chip, folder, status=0):
    lines = text.replace('"', r"\22").splitlines()
    (folder / "module.ll").write_text("".join(f'module asm "{line}"\n' for line in lines))
    return run(DAGMILL, f"-mtriple={gpu.TRIPLE}", f"-mcpu={chip}", folder / "module.ll", "-o", folder / "ours.o",
               status=status)


@pytest.mark.parametrize(("chip", "own"), [("gfx942", ".amdhsa_accum_offset 12"), ("gfx1101", ".amdhsa_ieee_mode 0"),
                                           ("gfx1201", ".amdhsa_inst_pref_size 200")])
def test_a_kernel_in_assembly(chip, own, tmp_path):
    text = BY_HAND.format(chip=chip, lanes=64 if chip == "gfx942" else 32, own=own)
    text = text.replace("s_waitcnt lgkmcnt(0)", "s_wait_kmcnt 0") if chip == "gfx1201" else text
    assemble(text, chip, tmp_path)
    gpu.assemble(text, chip, tmp_path)
    descriptors, metadata = [], []
    for name in ("ours.o", "assembled.o"):
        descriptors.append(run("llvm-objdump-22", "-st", "-j.rodata", tmp_path / name).stdout.split(" g ", 1)[1])
        metadata.append(re.search(r"(?s)amdhsa\.kernels:\n  -.*?\.\.\.", notes(tmp_path / name))[0])
    assert descriptors[0] == descriptors[1] and metadata[0] == metadata[1]
    out = Buffer("I", [0])
    gpu.run(gpu.link(tmp_path / "ours.o"), Launch("nine", [out]))
    assert out.values == [9]
    assert re.search(r" \.rodata .* A ", run("llvm-readelf-22", "-S", tmp_path / "ours.o").stdout)
    text = run(DAGMILL, f"-mtriple={gpu.TRIPLE}", f"-mcpu={chip}", "-filetype=asm", tmp_path / "module.ll", "-o", "-")
    out = Buffer("I", [0])
    gpu.run(gpu.assemble(text.stdout, chip, tmp_path), Launch("nine", [out]))
    assert out.values == [9] and ".amdhsa_kernel nine" in text.stdout


@pytest.mark.parametrize(("old", "new", "problem"), [
    ("--gfx942", "--gfx90a", "another chip"),
    (".amdhsa_accum_offset 4", ".amdhsa_wavefront_size32 1", "no such field"),
    (".amdhsa_accum_offset 4", "", "accum_offset"),
    ("ptr 1", "ptr 2", "out of range"),
    (".end_amdhsa_kernel", "", "expected an .amdhsa_ directive"),
    ("[1, 2]", "[1, 2", "not valid YAML"),
    ("[1, 2]", "[" * 99, "nests too deeply"),
    (".end_amdgpu_metadata", "", "expected .end_amdgpu_metadata"),
])
def test_refusals(old, new, problem, tmp_path):
    text = BY_HAND.format(chip="gfx942", lanes=64, own=".amdhsa_accum_offset 4").replace(old, new)
    assert problem in assemble(text, "gfx942", tmp_path, status=1).stderr


def test_the_kernel_for_constructors_has_the_modules_language():
    module = """@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 1, ptr @f, ptr null}]
                define void @f() {
                  ret void
                }
                !opencl.ocl.version = !{!0}
                !0 = !{i32 2, i32 0}"""
    text = run(DAGMILL, f"-mtriple={gpu.TRIPLE}", "-mcpu=gfx1103", "-filetype=asm", "-", "-o", "-", input=module).stdout
    assert ".language_version: [2, 0]" in text
