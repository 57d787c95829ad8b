; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100
; An operation reads another lane itself, unless some lanes would be skipped.

; reject: ^v_mov_b32_dpp
; expect: ^v_add_f32_dpp
define float @sum(float %x) {
  %moved = call float @llvm.amdgcn.update.dpp.f32(float poison, float %x, i32 280, i32 15, i32 15, i1 true)
  %r = fadd float %x, %moved
  ret float %r
}

; reject: ^v_mov_b32_dpp
; expect: ^v_add_(nc_)?u32_dpp .* row_mask:0xa
define i32 @skipped_lanes_add_zero(i32 %x) {
  %moved = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 273, i32 10, i32 15, i1 false)
  %r = add i32 %moved, %x
  ret i32 %r
}

; expect: ^v_mov_b32_dpp ... ^v_min_i32_e32
define i32 @skipped_lanes_matter(i32 %x) {
  %moved = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 273, i32 10, i32 15, i1 false)
  %r = call i32 @llvm.smin.i32(i32 %moved, i32 %x)
  ret i32 %r
}
