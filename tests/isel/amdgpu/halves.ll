; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100
; Instructions read halves and bytes where they lie.

; count 1: ^v_
; expect: ^v_fma_mix_f32 .* op_sel:\[1,0,0\]
define float @high_half_added(i32 %word, float %x) {
  %high = lshr i32 %word, 16
  %bits = trunc i32 %high to i16
  %half = bitcast i16 %bits to half
  %wide = fpext half %half to float
  %sum = fadd float %wide, %x
  ret float %sum
}

; An inline constant of a mixed instruction is marked as a half.
; count 1: ^v_
; expect: ^v_fma_mix_f32 v\d+, v\d+, -4\.0, 0\.5 op_sel_hi:\[1,1,1\]
define float @mixed_with_powers_of_two(half %half) {
  %wide = fpext half %half to float
  %r = call float @llvm.fma.f32(float %wide, float -4.0, float 0.5)
  ret float %r
}

; 1/(2 pi) and the least subnormal number have other values as halves, so they come in registers.
; expect: ^v_fma_mix_f32 v\d+, v\d+, [sv]\d+, [sv]\d+ op_sel_hi:\[1,0,0\]
define float @mixed_with_singles(half %half) {
  %wide = fpext half %half to float
  %r = call float @llvm.fma.f32(float %wide, float 0x3FC45F3060000000, float 0x36A0000000000000)
  ret float %r
}

; expect: ^v_fma_mixlo_f16 ... ^v_fma_mixhi_f16
; reject: ^v_(cvt|perm|mul)
define <2 x half> @products_rounded(float %a, float %b, float %c) {
  %x = fmul contract float %a, %c
  %y = fmul contract float %b, %c
  %low = fptrunc float %x to half
  %high = fptrunc float %y to half
  %v = insertelement <2 x half> poison, half %low, i32 0
  %w = insertelement <2 x half> %v, half %high, i32 1
  ret <2 x half> %w
}

; The product must be rounded to a single first.
; expect: ^v_mul_f32 ... ^v_cvt_f16_f32
define half @product_rounded_twice(float %a, float %b) {
  %x = fmul float %a, %b
  %r = fptrunc float %x to half
  ret half %r
}

; count 1: ^v_
; expect: ^v_perm_b32
define i32 @bytes_gathered(i32 %a, i32 %b) {
  %low = lshr i32 %a, 16
  %up = shl i32 %b, 8
  %high = and i32 %up, -65536
  %r = or i32 %high, %low
  ret i32 %r
}

; With ECC a load into one half clears the other.
; expect on gfx1100: ^ds_load_u16\s ... ^ds_load_u16_d16_hi
; reject on gfx1100: ^v_(perm|lshl)
; reject on gfx942: d16
define <2 x half> @halves_loaded(ptr addrspace(3) %p, ptr addrspace(3) %q) {
  %low = load half, ptr addrspace(3) %p
  %high = load half, ptr addrspace(3) %q
  %v = insertelement <2 x half> poison, half %low, i32 0
  %w = insertelement <2 x half> %v, half %high, i32 1
  ret <2 x half> %w
}

; expect on gfx1100: ^ds_load_u16_d16_hi ... ^ds_load_u16_d16\s
; reject on gfx1100: ^v_(perm|lshl)
define <2 x half> @high_half_first(ptr addrspace(3) %p, ptr addrspace(3) %q) {
  %high = load half, ptr addrspace(3) %q
  %low = load half, ptr addrspace(3) %p
  %v = insertelement <2 x half> poison, half %low, i32 0
  %w = insertelement <2 x half> %v, half %high, i32 1
  ret <2 x half> %w
}

; count 2: ^v_cndmask
; count 1: ^v_perm_b32
; reject: ^v_(lshr|and)
define i32 @high_halves_chosen(<2 x i32> %words, <2 x float> %x) {
  %high = lshr <2 x i32> %words, splat (i32 16)
  %short = trunc <2 x i32> %high to <2 x i16>
  %real = bitcast <2 x i16> %short to <2 x bfloat>
  %is_nan = fcmp uno <2 x float> %x, zeroinitializer
  %chosen = select <2 x i1> %is_nan, <2 x bfloat> splat (bfloat 0xR7FFF), <2 x bfloat> %real
  %r = bitcast <2 x bfloat> %chosen to i32
  ret i32 %r
}
