; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1150
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1201

; expect: ^s_cvt_f32_i32 ... ^s_mul_f32 ... ^s_sub_f32 ... ^s_cvt_f16_f32
; reject: ^v_(cvt|mul|sub)
define half @arithmetic(i32 inreg %n, float inreg %x) {
  %a = sitofp i32 %n to float
  %b = fmul float %a, %x
  %c = fsub float %b, %x
  %d = fptrunc float %c to half
  ret half %d
}

; expect: ^s_cmp_lt_f32 ... ^s_cselect_b32
define i32 @compare(float inreg %x, float inreg %y) {
  %less = fcmp olt float %x, %y
  %r = select i1 %less, i32 7, i32 9
  ret i32 %r
}

; expect: ^s_fmaak_f32
define float @literal_addend(float inreg %x, float inreg %y) {
  %r = call float @llvm.fma.f32(float %x, float %y, float 100.0)
  ret float %r
}

; expect on gfx1201: ^s_add_nc_u64
define amdgpu_kernel void @wide(ptr addrspace(4) %p, ptr addrspace(1) %out) {
  %a = load i64, ptr addrspace(4) %p
  %q = getelementptr i8, ptr addrspace(4) %p, i64 256
  %b = load i64, ptr addrspace(4) %q
  %s = add i64 %a, %b
  store i64 %s, ptr addrspace(1) %out
  ret void
}

; expect on gfx1201: ^s_load_i16
define i32 @narrow_load(ptr addrspace(4) inreg %p) {
  %v = load i16, ptr addrspace(4) %p, align 2
  %w = sext i16 %v to i32
  ret i32 %w
}

; expect on gfx1201: ^s_barrier_signal -1 ... ^s_barrier_wait
; expect on gfx1150: ^s_barrier$
define void @barrier() {
  call void @llvm.amdgcn.s.barrier()
  ret void
}

; expect: ^s_floor_f32 ... ^s_add_f32 ... ^s_ceil_f32 ... ^s_add_f32 ... ^s_trunc_f32 ... ^s_add_f32 ... ^s_rndne_f32
define float @roundings(float inreg %x) {
  %a = call float @llvm.floor.f32(float %x)
  %b = fadd float %a, %x
  %c = call float @llvm.ceil.f32(float %b)
  %d = fadd float %c, %x
  %e = call float @llvm.trunc.f32(float %d)
  %f = fadd float %e, %x
  %r = call float @llvm.rint.f32(float %f)
  ret float %r
}

; expect: ^s_cvt_f32_f16 ... ^s_cvt_u32_f32 ... ^s_cvt_f32_u32 ... ^s_cvt_i32_f32
define i32 @conversions(half inreg %x) {
  %a = fpext half %x to float
  %b = fptoui float %a to i32
  %c = add i32 %b, 1
  %d = uitofp i32 %c to float
  %e = fmul float %d, %a
  %r = fptosi float %e to i32
  ret i32 %r
}

; expect: ^s_min(_num)?_f32 ... ^s_max(_num)?_f32
define float @bounded(float inreg %x, float inreg %low, float inreg %high) {
  %a = call float @llvm.minnum.f32(float %x, float %high)
  %r = call float @llvm.maxnum.f32(float %a, float %low)
  ret float %r
}

; expect on gfx1201: ^s_minimum_f32 ... ^s_maximum_f32
define float @bounded_or_nan(float inreg %x, float inreg %low, float inreg %high) {
  %a = call float @llvm.minimum.f32(float %x, float %high)
  %r = call float @llvm.maximum.f32(float %a, float %low)
  ret float %r
}

; expect on gfx1201: ^v_minimum3_f32 ... ^v_maximum3_f32
define float @extremes_of_three(float %x, float %y, float %z) {
  %a = call float @llvm.minimum.f32(float %x, float %y)
  %b = call float @llvm.minimum.f32(float %a, float %z)
  %c = call float @llvm.maximum.f32(float %b, float %y)
  %r = call float @llvm.maximum.f32(float %c, float %z)
  ret float %r
}

; expect on gfx1201: ttmp9
define i32 @workgroup() {
  %r = call i32 @llvm.amdgcn.workgroup.id.x()
  ret i32 %r
}
