; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -mattr=-xnack

; With XNACK, a repeated clause would let the load see the store.
; expect on gfx90a|gfx942$: ^global_load ... ^s_nop 0 ... ^global_store
; reject on -xnack: ^s_nop
define i32 @store_after_load(ptr addrspace(1) %p, i32 %v) {
  %old = load i32, ptr addrspace(1) %p
  store i32 %v, ptr addrspace(1) %p
  ret i32 %old
}

; The caller may use the result at once, in any way.
; expect: ^v_mfma ... ^s_nop [89] ... ^s_setpc
define <4 x float> @multiply_then_return() {
  %r = call <4 x float> asm "v_mfma_f32_16x16x4f32 $0, v4, v5, 0", "={v[0:3]}"()
  ret <4 x float> %r
}

; But a plain result is the caller's to wait for.
; reject: ^s_nop
define float @add_then_return(float %a) {
  %r = fadd float %a, %a
  ret float %r
}

; expect: ^s_swappc ... ^s_nop 0 ... _dpp
define i32 @call_then_dpp() {
  %x = call i32 @elsewhere()
  %r = call i32 asm "v_mov_b32_dpp $0, $1 row_shl:1", "=v,v"(i32 %x)
  ret i32 %r
}

declare i32 @elsewhere()

; reject: ^s_nop
define float @plain_asm(float %a, float %b) {
  %x = call float asm "v_fmac_f32 $0, $1, $1", "=v,v,0"(float %a, float %b)
  %y = call float asm "v_fmac_f32 $0, $1, $1", "=v,v,0"(float %a, float %x)
  ret float %y
}

; An instruction that is given as data may be anything.
; expect: ^v_add_f32 ... ^s_nop 1
define float @opaque_asm(float %a) {
  %x = fadd float %a, %a
  %y = call float asm ".long 0x7e000300", "=v,0"(float %x)
  ret float %y
}

; Within one asm, nothing is added.
; reject: ^s_nop
define i32 @whole_asm(i32 %a) {
  %r = call i32 asm "v_not_b32 $0, $1\0Av_mov_b32_dpp $0, $0 row_shl:1", "=v,v"(i32 %a)
  ret i32 %r
}
