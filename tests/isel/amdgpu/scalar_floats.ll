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
