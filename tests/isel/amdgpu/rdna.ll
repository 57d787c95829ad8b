; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1201
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1201 -mattr=+wavefrontsize64

; count 2 on gfx1\d+$: ^v_dual_\w+ .* :: v_dual_
; reject on size64: ^v_dual
define <4 x float> @pairs(<4 x float> %a, <4 x float> %b) {
  %r = fadd <4 x float> %a, %b
  ret <4 x float> %r
}

; The second reads the first: VALU_DEP_1.
; reject: ^v_dual
; expect: ^v_add_f32 ... ^s_delay_alu 1$ ... ^v_mul_f32
define float @chain(float %a, float %b, float %c) {
  %x = fadd float %a, %b
  %y = fmul float %x, %c
  ret float %y
}

; One s_delay_alu serves two: TRANS32_DEP_1, and for the next instruction VALU_DEP_1. gfx1100 must drain instead.
; count 1: ^s_delay_alu
; expect on gfx11: ^v_exp_f32 ... ^s_waitcnt_depctr 0xfff ... ^v_add_f32
; expect on gfx12: ^v_exp_f32 ... ^s_delay_alu 0x95$ ... ^v_add_f32 ... ^v_mul_f32
define float @transcendental(float %a, float %b) {
  %x = call float @llvm.amdgcn.exp2.f32(float %a)
  %y = fadd float %x, %b
  %z = fmul float %y, %b
  ret float %z
}

; expect: ^s_clause 2$ ... ^global_load ... ^global_load ... ^global_load
define i32 @clause(ptr addrspace(1) %p) {
  %q = getelementptr i32, ptr addrspace(1) %p, i32 64
  %r = getelementptr i32, ptr addrspace(1) %p, i32 128
  %x = load i32, ptr addrspace(1) %p
  %y = load i32, ptr addrspace(1) %q
  %z = load i32, ptr addrspace(1) %r
  %sum = add i32 %x, %y
  %all = add i32 %sum, %z
  ret i32 %all
}

; The addends allow for the waits that come after s_getpc_b64.
; expect on gfx11: ^s_add_u32.*@rel32@lo\+4$ ... ^s_addc_u32.*@rel32@hi\+12$
; expect on gfx12: ^s_getpc ... ^s_wait_alu ... ^s_sext ... @rel32@lo\+12$ ... ^s_wait_alu ... @rel32@hi\+24$
define ptr addrspace(1) @address() {
  ret ptr addrspace(1) @word
}

@word = hidden addrspace(1) global i32 0

; expect: ^global_store ... ^s_nop 0 ... ^s_sendmsg 3 ... ^s_endpgm
define amdgpu_kernel void @many_vgprs(ptr addrspace(1) %p) "amdgpu-flat-work-group-size"="1,64" {
  call void asm sideeffect "", "~{v200}"()
  store i32 0, ptr addrspace(1) %p
  ret void
}

; reject: ^s_sendmsg
define amdgpu_kernel void @few_vgprs(ptr addrspace(1) %p) {
  store i32 0, ptr addrspace(1) %p
  ret void
}

; gfx12 counts samples apart from other loads.
; expect on gfx11: ^image_sample ... ^global_load ... vmcnt\(1\) ... ^v_mul_f32
; expect on gfx12: ^image_sample ... ^global_load ... ^s_wait_samplecnt 0 ... ^v_mul_f32 ... ^s_wait_loadcnt 0
define float @sample(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %s, ptr addrspace(1) %p) {
  %texel = call float @llvm.amdgcn.image.sample.lz.1d.f32.f32.v8i32.v4i32(i32 1, float %s, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %x = load float, ptr addrspace(1) %p
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %square = fmul float %texel, %texel
  %sum = fadd float %square, %x
  ret float %sum
}
