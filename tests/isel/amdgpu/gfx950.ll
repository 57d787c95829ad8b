; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx950

; count 2: ^v_cvt_pk_bf16_f32
; at-most: 5
define <4 x bfloat> @to_bfloats(<4 x float> %v) {
  %r = fptrunc <4 x float> %v to <4 x bfloat>
  ret <4 x bfloat> %r
}

; expect: ^v_cvt_pk_f16_f32
; at-most: 3
define <2 x half> @to_halves(<2 x float> %v) {
  %r = fptrunc <2 x float> %v to <2 x half>
  ret <2 x half> %r
}

; expect: ^v_bitop3_b32 .* bitop3:40$
define i32 @logic(i32 %a, i32 %b, i32 %c) {
  %x = xor i32 %a, %b
  %r = and i32 %x, %c
  ret i32 %r
}

; expect: ^v_maximum3_f32
; at-most: 3
define float @strict_maximum(float %a, float %b) {
  %r = call float @llvm.maximum.f32(float %a, float %b)
  ret float %r
}

; expect: ^ds_read_b64_tr_b16 .* offset:64
define <4 x half> @transposed(ptr addrspace(3) %p) {
  %q = getelementptr i8, ptr addrspace(3) %p, i32 64
  %r = call <4 x half> @llvm.amdgcn.ds.read.tr16.b64.v4f16(ptr addrspace(3) %q)
  ret <4 x half> %r
}

; An inline 1.0 would be the low half's.
; reject: , 1\.0,
define float @bfloat_constant(<2 x bfloat> %a, float %c) {
  %r = call float @llvm.amdgcn.fdot2.f32.bf16(<2 x bfloat> %a, <2 x bfloat> <bfloat 0.0, bfloat 1.0>, float %c, i1 false)
  ret float %r
}

; expect: ^s_getreg_b32 ... ^s_setreg_imm32_b32 ... ^v_fma ... ^s_setreg_b32 ... ^v_div_fixup
define float @divides_in_the_callers_mode(float %a, float %b) "denormal-fp-math"="dynamic,dynamic" {
  %q = fdiv float %a, %b
  ret float %q
}
