; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a
; The orders that a program asks for with sched.group.barrier and iglp.opt.

; expect: ^v_mfma ... ^ds_read ... ^v_mfma ... ^ds_read
define <4 x float> @groups_alternate(ptr addrspace(3) %p, ptr addrspace(3) %q, float %x, <4 x float> %s) {
  %a = load float, ptr addrspace(3) %p
  %b = load float, ptr addrspace(3) %q
  %s1 = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %x, <4 x float> %s, i32 0, i32 0, i32 0)
  %s2 = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %x, <4 x float> %s1, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 256, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 256, i32 1, i32 0)
  %r1 = insertelement <4 x float> %s2, float %a, i32 0
  %r2 = insertelement <4 x float> %r1, float %b, i32 1
  ret <4 x float> %r2
}

; A load that no group names still starts early.
; expect: ^global_load ... ^v_mfma ... ^ds_read ... ^v_mfma ... ^ds_read
define <4 x float> @others_are_free(ptr addrspace(3) %p, ptr addrspace(3) %q, ptr addrspace(1) %g, ptr addrspace(1) %h, float %x, <4 x float> %s) {
  %a = load float, ptr addrspace(3) %p
  %b = load float, ptr addrspace(3) %q
  %s1 = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %x, <4 x float> %s, i32 0, i32 0, i32 0)
  %s2 = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %x, <4 x float> %s1, i32 0, i32 0, i32 0)
  %c = load float, ptr addrspace(1) %g
  call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 256, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 256, i32 1, i32 0)
  %r0 = insertelement <4 x float> %s2, float %a, i32 0
  %r1 = insertelement <4 x float> %r0, float %b, i32 1
  %r2 = insertelement <4 x float> %r1, float %c, i32 2
  ret <4 x float> %r2
}

; One id orders the loads after the multiplies.
; expect: ^v_mfma ... ^ds_read ... ^v_mfma ... ^ds_read ... ^global_load
; reject: ^global_load ... ^v_mfma
define <4 x float> @one_id(ptr addrspace(3) %p, ptr addrspace(3) %q, ptr addrspace(1) %g, ptr addrspace(1) %h, float %x, <4 x float> %s) {
  %a = load float, ptr addrspace(3) %p
  %b = load float, ptr addrspace(3) %q
  %c = load float, ptr addrspace(1) %g
  %d = load float, ptr addrspace(1) %h
  %s1 = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %x, <4 x float> %s, i32 0, i32 0, i32 0)
  %s2 = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %x, <4 x float> %s1, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 256, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 256, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 32, i32 2, i32 0)
  %e = fadd float %c, %d
  %r0 = insertelement <4 x float> %s2, float %a, i32 0
  %r1 = insertelement <4 x float> %r0, float %b, i32 1
  %r2 = insertelement <4 x float> %r1, float %e, i32 2
  ret <4 x float> %r2
}

; Another id does not.
; expect: ^global_load ... ^global_load ... ^v_mfma ... ^ds_read ... ^v_mfma ... ^ds_read
define <4 x float> @ids_are_independent(ptr addrspace(3) %p, ptr addrspace(3) %q, ptr addrspace(1) %g, ptr addrspace(1) %h, float %x, <4 x float> %s) {
  %a = load float, ptr addrspace(3) %p
  %b = load float, ptr addrspace(3) %q
  %c = load float, ptr addrspace(1) %g
  %d = load float, ptr addrspace(1) %h
  %s1 = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %x, <4 x float> %s, i32 0, i32 0, i32 0)
  %s2 = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %x, <4 x float> %s1, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 256, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 256, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 32, i32 2, i32 65536)
  %e = fadd float %c, %d
  %r0 = insertelement <4 x float> %s2, float %a, i32 0
  %r1 = insertelement <4 x float> %r0, float %b, i32 1
  %r2 = insertelement <4 x float> %r1, float %e, i32 2
  ret <4 x float> %r2
}

; expect: ^v_mfma ... ^ds_read ... ^v_mfma ... ^ds_read
; expect: ^v_mfma ... ^global_load ... ^v_mfma ... ^global_load
define <4 x float> @ids_share_multiplies(ptr addrspace(3) %p, ptr addrspace(3) %q, ptr addrspace(1) %g, ptr addrspace(1) %h, float %x, <4 x float> %s) {
  %a = load float, ptr addrspace(3) %p
  %b = load float, ptr addrspace(3) %q
  %c = load float, ptr addrspace(1) %g
  %d = load float, ptr addrspace(1) %h
  %s1 = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %x, <4 x float> %s, i32 0, i32 0, i32 0)
  %s2 = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %x, <4 x float> %s1, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 256, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 256, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 1)
  call void @llvm.amdgcn.sched.group.barrier(i32 32, i32 1, i32 1)
  call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 1)
  call void @llvm.amdgcn.sched.group.barrier(i32 32, i32 1, i32 1)
  %e = fadd float %c, %d
  %r0 = insertelement <4 x float> %s2, float %a, i32 0
  %r1 = insertelement <4 x float> %r0, float %b, i32 1
  %r2 = insertelement <4 x float> %r1, float %e, i32 2
  ret <4 x float> %r2
}

; The second id's multiplies are those after the first id's groups, though that left one out.
; expect: ^v_mfma ... ^ds_read
; expect: ^v_mfma ... ^v_mfma ... ^v_mfma ... ^global_load
define <4 x float> @ids_have_their_own_code(ptr addrspace(3) %p, ptr addrspace(3) %q, ptr addrspace(1) %g, ptr addrspace(1) %h, float %x, <4 x float> %s) {
  %a = load float, ptr addrspace(3) %p
  %s1 = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %x, <4 x float> %s, i32 0, i32 0, i32 0)
  %s2 = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %x, <4 x float> %s1, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 256, i32 1, i32 0)
  %c = load float, ptr addrspace(1) %g
  %t1 = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %x, <4 x float> %s2, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 1, i32 1)
  call void @llvm.amdgcn.sched.group.barrier(i32 32, i32 1, i32 1)
  %r0 = insertelement <4 x float> %t1, float %a, i32 0
  %r1 = insertelement <4 x float> %r0, float %c, i32 1
  ret <4 x float> %r1
}

; reject: ^v_mfma ... ^v_mfma ... ^ds_read
define {<16 x float>, [4 x float]} @reads_go_first(ptr addrspace(3) %p0, ptr addrspace(3) %p1, ptr addrspace(3) %p2, ptr addrspace(3) %p3, float %x, <16 x float> %s0) {
  %v0 = load float, ptr addrspace(3) %p0
  %v1 = load float, ptr addrspace(3) %p1
  %v2 = load float, ptr addrspace(3) %p2
  %v3 = load float, ptr addrspace(3) %p3
  %s1 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s0, i32 0, i32 0, i32 0)
  %s2 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s1, i32 0, i32 0, i32 0)
  %s3 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s2, i32 0, i32 0, i32 0)
  %s4 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s3, i32 0, i32 0, i32 0)
  %r0 = insertvalue {<16 x float>, [4 x float]} poison, <16 x float> %s4, 0
  %r1 = insertvalue {<16 x float>, [4 x float]} %r0, float %v0, 1, 0
  %r2 = insertvalue {<16 x float>, [4 x float]} %r1, float %v1, 1, 1
  %r3 = insertvalue {<16 x float>, [4 x float]} %r2, float %v2, 1, 2
  %r4 = insertvalue {<16 x float>, [4 x float]} %r3, float %v3, 1, 3
  ret {<16 x float>, [4 x float]} %r4
}

; expect: ^ds_read ... ^v_mfma ... ^ds_read ... ^v_mfma ... ^ds_read ... ^v_mfma ... ^ds_read ... ^v_mfma
define {<16 x float>, [4 x float]} @lds_is_spread(ptr addrspace(3) %p0, ptr addrspace(3) %p1, ptr addrspace(3) %p2, ptr addrspace(3) %p3, float %x, <16 x float> %s0) {
  call void @llvm.amdgcn.iglp.opt(i32 0)
  %v0 = load float, ptr addrspace(3) %p0
  %v1 = load float, ptr addrspace(3) %p1
  %v2 = load float, ptr addrspace(3) %p2
  %v3 = load float, ptr addrspace(3) %p3
  %s1 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s0, i32 0, i32 0, i32 0)
  %s2 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s1, i32 0, i32 0, i32 0)
  %s3 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s2, i32 0, i32 0, i32 0)
  %s4 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s3, i32 0, i32 0, i32 0)
  %r0 = insertvalue {<16 x float>, [4 x float]} poison, <16 x float> %s4, 0
  %r1 = insertvalue {<16 x float>, [4 x float]} %r0, float %v0, 1, 0
  %r2 = insertvalue {<16 x float>, [4 x float]} %r1, float %v1, 1, 1
  %r3 = insertvalue {<16 x float>, [4 x float]} %r2, float %v2, 1, 2
  %r4 = insertvalue {<16 x float>, [4 x float]} %r3, float %v3, 1, 3
  ret {<16 x float>, [4 x float]} %r4
}

; expect: ^global_load ... ^v_mfma ... ^global_load ... ^v_mfma ... ^global_load ... ^v_mfma ... ^global_load ... ^v_mfma
define {<16 x float>, [4 x float]} @memory_is_spread(ptr addrspace(1) %p0, ptr addrspace(1) %p1, ptr addrspace(1) %p2, ptr addrspace(1) %p3, float %x, <16 x float> %s0) {
  call void @llvm.amdgcn.iglp.opt(i32 1)
  %v0 = load float, ptr addrspace(1) %p0
  %v1 = load float, ptr addrspace(1) %p1
  %v2 = load float, ptr addrspace(1) %p2
  %v3 = load float, ptr addrspace(1) %p3
  %s1 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s0, i32 0, i32 0, i32 0)
  %s2 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s1, i32 0, i32 0, i32 0)
  %s3 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s2, i32 0, i32 0, i32 0)
  %s4 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s3, i32 0, i32 0, i32 0)
  %r0 = insertvalue {<16 x float>, [4 x float]} poison, <16 x float> %s4, 0
  %r1 = insertvalue {<16 x float>, [4 x float]} %r0, float %v0, 1, 0
  %r2 = insertvalue {<16 x float>, [4 x float]} %r1, float %v1, 1, 1
  %r3 = insertvalue {<16 x float>, [4 x float]} %r2, float %v2, 1, 2
  %r4 = insertvalue {<16 x float>, [4 x float]} %r3, float %v3, 1, 3
  ret {<16 x float>, [4 x float]} %r4
}

; expect: ^v_exp ... ^v_mfma ... ^v_exp ... ^v_mfma ... ^v_exp ... ^v_mfma ... ^v_exp ... ^v_mfma
define {<16 x float>, [4 x float]} @attention_is_spread(float %p0, float %p1, float %p2, float %p3, float %x, <16 x float> %s0) {
  call void @llvm.amdgcn.iglp.opt(i32 2)
  %v0 = call float @llvm.amdgcn.exp2.f32(float %p0)
  %v1 = call float @llvm.amdgcn.exp2.f32(float %p1)
  %v2 = call float @llvm.amdgcn.exp2.f32(float %p2)
  %v3 = call float @llvm.amdgcn.exp2.f32(float %p3)
  %s1 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s0, i32 0, i32 0, i32 0)
  %s2 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s1, i32 0, i32 0, i32 0)
  %s3 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s2, i32 0, i32 0, i32 0)
  %s4 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s3, i32 0, i32 0, i32 0)
  %r0 = insertvalue {<16 x float>, [4 x float]} poison, <16 x float> %s4, 0
  %r1 = insertvalue {<16 x float>, [4 x float]} %r0, float %v0, 1, 0
  %r2 = insertvalue {<16 x float>, [4 x float]} %r1, float %v1, 1, 1
  %r3 = insertvalue {<16 x float>, [4 x float]} %r2, float %v2, 1, 2
  %r4 = insertvalue {<16 x float>, [4 x float]} %r3, float %v3, 1, 3
  ret {<16 x float>, [4 x float]} %r4
}

; reject: ^v_mfma ... ^v_mfma ... ^ds_read
define {<16 x float>, [4 x float]} @only_exponentials_are_spread(ptr addrspace(3) %p0, ptr addrspace(3) %p1, ptr addrspace(3) %p2, ptr addrspace(3) %p3, float %x, <16 x float> %s0) {
  call void @llvm.amdgcn.iglp.opt(i32 3)
  %v0 = load float, ptr addrspace(3) %p0
  %v1 = load float, ptr addrspace(3) %p1
  %v2 = load float, ptr addrspace(3) %p2
  %v3 = load float, ptr addrspace(3) %p3
  %s1 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s0, i32 0, i32 0, i32 0)
  %s2 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s1, i32 0, i32 0, i32 0)
  %s3 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s2, i32 0, i32 0, i32 0)
  %s4 = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s3, i32 0, i32 0, i32 0)
  %r0 = insertvalue {<16 x float>, [4 x float]} poison, <16 x float> %s4, 0
  %r1 = insertvalue {<16 x float>, [4 x float]} %r0, float %v0, 1, 0
  %r2 = insertvalue {<16 x float>, [4 x float]} %r1, float %v1, 1, 1
  %r3 = insertvalue {<16 x float>, [4 x float]} %r2, float %v2, 1, 2
  %r4 = insertvalue {<16 x float>, [4 x float]} %r3, float %v3, 1, 3
  ret {<16 x float>, [4 x float]} %r4
}
