; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a
; What the scheduler moves, what keeps it from that, and where sums live.

; expect: ^global_load ... ^global_load ... ^global_store
define void @load_passes_store(ptr addrspace(1) noalias %from, ptr addrspace(1) %to) {
  %from.b = getelementptr i8, ptr addrspace(1) %from, i64 400
  %to.b = getelementptr i8, ptr addrspace(1) %to, i64 400
  %a = load i32, ptr addrspace(1) %from
  store i32 %a, ptr addrspace(1) %to
  %b = load i32, ptr addrspace(1) %from.b
  store i32 %b, ptr addrspace(1) %to.b
  ret void
}

; expect: ^global_load ... ^global_store ... ^global_load
define void @load_may_alias(ptr addrspace(1) %from, ptr addrspace(1) %to) {
  %from.b = getelementptr i8, ptr addrspace(1) %from, i64 400
  %to.b = getelementptr i8, ptr addrspace(1) %to, i64 400
  %a = load i32, ptr addrspace(1) %from
  store i32 %a, ptr addrspace(1) %to
  %b = load i32, ptr addrspace(1) %from.b
  store i32 %b, ptr addrspace(1) %to.b
  ret void
}

; expect: ^v_mul_f32 ... ^global_load
define float @nothing_crosses(ptr addrspace(1) %p, float %x) {
  %square = fmul float %x, %x
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %v = load float, ptr addrspace(1) %p
  %r = fsub float %v, %square
  ret float %r
}

; expect: ^global_load ... ^v_mul_f32
define float @reads_may_cross(ptr addrspace(1) %p, float %x) {
  %square = fmul float %x, %x
  call void @llvm.amdgcn.sched.barrier(i32 32)
  %v = load float, ptr addrspace(1) %p
  %r = fsub float %v, %square
  ret float %r
}

; expect: ^v_mul_f32 ... ^global_load
define float @only_lds_may_cross(ptr addrspace(1) %p, float %x) {
  %square = fmul float %x, %x
  call void @llvm.amdgcn.sched.barrier(i32 128)
  %v = load float, ptr addrspace(1) %p
  %r = fsub float %v, %square
  ret float %r
}

; expect: ^v_mul_f32 ... ^s_setprio 2 ... ^global_load
define float @priority_stays_put(ptr addrspace(1) %p, float %x) {
  %square = fmul float %x, %x
  call void @llvm.amdgcn.s.setprio(i16 2)
  %v = load float, ptr addrspace(1) %p
  %r = fsub float %v, %square
  ret float %r
}

; expect: ^v_mfma\S+ ([av]\[\d+:\d+\]), \w+, \w+, \1$
; reject: ^v_mfma ... ^v_mov|^v_accvgpr|^v_pk_mov ... ^s_cbranch
define amdgpu_kernel void @sum_in_place(ptr addrspace(1) %p, float %x, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <16 x float>, ptr addrspace(1) %p, i32 %id
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %s = phi <16 x float> [zeroinitializer, %entry], [%t, %loop]
  %t = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x1f32(float %x, float %x, <16 x float> %s, i32 0, i32 0, i32 0)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  store <16 x float> %t, ptr addrspace(1) %at
  ret void
}

; The fence waits for the read, and the products fill that time.
; expect: ^ds_read ... ^v_mul_f32 ... ^v_mul_f32 ... ^s_waitcnt lgkmcnt\(0\) ... ^s_barrier
define float @work_goes_before_a_barrier(ptr addrspace(3) %p, float %x) {
  %v = load float, ptr addrspace(3) %p
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  %square = fmul float %x, %x
  %cube = fmul float %square, %x
  %r = fsub float %v, %cube
  ret float %r
}
