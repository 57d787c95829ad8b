"""Kernels made of a few lines of assembly. A target is a chip, with `-wave64` after it for RDNA's larger waves."""

import re

from gpu_emulator import gpu

# s[2:3] points at the first argument's buffer, v0 is the work-item's number, and v1 is zero.
KERNEL = """
.text
.globl {name}
.p2align 8
{name}:
  s_load_dwordx2 s[2:3], s[0:1], 0
  v_mov_b32 v1, 0
  {wait}
  {body}
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel {name}
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_group_segment_fixed_size {lds}
  .amdhsa_private_segment_fixed_size 16
  .amdhsa_next_free_sgpr 32
  {settings}
.end_amdhsa_kernel
"""
METADATA = """
  - {{.name: {name}, .symbol: {name}.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, .wavefront_size: {lanes},
      .group_segment_fixed_size: {lds}, .private_segment_fixed_size: 16, .sgpr_count: 32, .vgpr_count: {vgprs},
      .max_flat_workgroup_size: 128, .args: [{{.offset: 0, .size: 8, .value_kind: global_buffer}}]}}"""


def lanes_of(target):
    return 64 if target.endswith("-wave64") else gpu.LANES[target]


def settings_of(target, vgprs, agprs):
    if target.startswith("gfx9"):
        settings = [f"next_free_vgpr {vgprs + agprs}", f"accum_offset {vgprs}"]
    else:
        settings = [f"next_free_vgpr {vgprs}", f"wavefront_size32 {int(lanes_of(target) == 32)}", "user_sgpr_count 15"]
    if not re.match("gfx90a|gfx10", target):
        settings.append("enable_private_segment 1")
    return "\n".join(f".amdhsa_{setting}" for setting in settings)


def build(target, bodies, folder, vgprs=64, agprs=64, lds=1024):
    """One code object, with a kernel for each name in `bodies`. Semicolons part a body's lines."""
    chip, lanes = target.removesuffix("-wave64"), lanes_of(target)
    shared = {"lanes": lanes, "lds": lds, "vgprs": vgprs, "settings": settings_of(target, vgprs, agprs)}
    wait = "s_wait_kmcnt 0" if chip.startswith("gfx12") else "s_waitcnt lgkmcnt(0)"
    text = "".join(KERNEL.format(name=name, body=bodies[name].replace(";", "\n"), wait=wait, **shared)
                   for name in bodies)
    text += ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:"
    text += "".join(METADATA.format(name=name, **shared) for name in bodies) + "\n.end_amdgpu_metadata\n"
    return gpu.assemble(text, chip, folder, f"-mattr=+wavefrontsize{lanes}")
