; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -mattr=+cumode
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1201 -mattr=+cumode

; A vector store goes through another cache, and could overtake the scalar load.
; expect: ^s_load_(dword|b32)\s ... (lgkmcnt\(0\)|kmcnt 0) ... ^global_store ... ^global_store
define amdgpu_kernel void @scalar_load_then_store(ptr addrspace(1) %p, ptr addrspace(1) %out) {
  %old = load i32, ptr addrspace(1) %p
  store i32 0, ptr addrspace(1) %p
  store i32 %old, ptr addrspace(1) %out
  ret void
}

; expect: ^s_load_(dword|b32)\s ... (lgkmcnt\(0\)|kmcnt 0) ... ^global_store ... ^global_store
define amdgpu_kernel void @scalar_load_then_asm(ptr addrspace(1) %p) {
  %old = load i32, ptr addrspace(1) %p
  call void asm sideeffect "global_store_dword $0, $1, off", "v,v,~{memory}"(ptr addrspace(1) %p, i32 0)
  store i32 %old, ptr addrspace(1) %p
  ret void
}

; Not one of another object.
; expect: ^s_load_(dword|b32)\s ... ^global_store ... (lgkmcnt\(0\)|kmcnt 0) ... ^global_store
define amdgpu_kernel void @scalar_load_then_other_store(ptr addrspace(1) noalias %p, ptr addrspace(1) noalias %q) {
  %old = load i32, ptr addrspace(1) %p
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store i32 0, ptr addrspace(1) %q
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store i32 %old, ptr addrspace(1) %p
  ret void
}

; So could another wave's, after a barrier or a release.
; expect: ^s_load_(dword|b32)\s ... (lgkmcnt\(0\)|kmcnt 0) ... ^s_barrier
define amdgpu_kernel void @scalar_load_then_barrier(ptr addrspace(1) %p) {
  %old = load i32, ptr addrspace(1) %p
  call void @llvm.amdgcn.s.barrier()
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store i32 %old, ptr addrspace(1) %p
  ret void
}

; expect: ^s_load_(dword|b32)\s ... (lgkmcnt\(0\)|kmcnt 0) ... ^ds_(write|store)
define amdgpu_kernel void @scalar_load_then_release(ptr addrspace(1) %p) {
  %old = load i32, ptr addrspace(1) %p
  fence syncscope("workgroup") release
  store atomic i32 1, ptr addrspace(3) @flag syncscope("workgroup") monotonic, align 4
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store i32 %old, ptr addrspace(1) %p
  ret void
}

@flag = addrspace(3) global i32 poison

; The waves of a workgroup share a cache that keeps their accesses in order.
; expect on gfx9: ^global_load ... ^s_barrier ... vmcnt\(0\)
; reject on gfx9: ^global_load ... vmcnt\(0\) ... ^s_barrier
; expect on gfx1: ^global_load ... (vmcnt\(0\)|loadcnt) ... ^s_barrier
define i32 @load_across_barrier(ptr addrspace(1) %p) {
  %x = load i32, ptr addrspace(1) %p
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret i32 %x
}

; Each load stays in flight for a whole turn.
; count 2: (vmcnt\(1\)|loadcnt 1)
; reject: (vmcnt\(1\)|loadcnt 1) ... (vmcnt\(0\)|loadcnt 0) ... ^s_cbranch
define amdgpu_kernel void @prefetch(ptr addrspace(1) %p, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %start = getelementptr float, ptr addrspace(1) %p, i32 %lane
  %second = getelementptr float, ptr addrspace(1) %start, i32 64
  %a0 = load float, ptr addrspace(1) %start
  %b0 = load float, ptr addrspace(1) %second
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %a = phi float [ %a0, %entry ], [ %a1, %loop ]
  %b = phi float [ %b0, %entry ], [ %b1, %loop ]
  %at = phi ptr addrspace(1) [ %start, %entry ], [ %next, %loop ]
  %sum = phi float [ 0.0, %entry ], [ %with_b, %loop ]
  %next = getelementptr float, ptr addrspace(1) %at, i32 128
  %next_b = getelementptr float, ptr addrspace(1) %at, i32 192
  %with_a = fadd float %sum, %a
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %a1 = load float, ptr addrspace(1) %next
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %with_b = fadd float %with_a, %b
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %b1 = load float, ptr addrspace(1) %next_b
  %j = add i32 %i, 1
  %more = icmp slt i32 %j, %n
  br i1 %more, label %loop, label %done
done:
  store float %with_b, ptr addrspace(1) %p
  ret void
}

; In the loop, a wait for the first load would also wait for the store of the turn before.
; expect on gfx9: ^global_load ... vmcnt\(0\) ... ^global_store
; reject on gfx9: ^global_load ... ^v_mul_lo_u32 ... vmcnt ... ^s_cbranch
define amdgpu_kernel void @load_before_loop(ptr addrspace(1) %p, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %start = getelementptr i32, ptr addrspace(1) %p, i32 %lane
  %x = load i32, ptr addrspace(1) %start
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %power = phi i32 [ %lane, %entry ], [ %square, %loop ]
  %square = mul i32 %power, %power
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %value = xor i32 %x, %square
  store i32 %value, ptr addrspace(1) %start
  %j = add i32 %i, 1
  %more = icmp slt i32 %j, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; What an asm starts is waited for.
; count 1: (vmcnt\(0\)|loadcnt 0)
define amdgpu_kernel void @load_in_asm(ptr addrspace(1) %p) {
  %x = call i32 asm "global_load_dword $0, $1, off", "=v,v"(ptr addrspace(1) %p)
  store i32 %x, ptr addrspace(1) %p
  ret void
}

; expect on gfx12: ^global_load ... ^s_wait_loadcnt 0 ... ^global_store.*SCOPE_SYS
; reject on gfx12: ^global_store ... ^s_wait_loadcnt
define i32 @system_store(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %x = load i32, ptr addrspace(1) %p
  store volatile i32 1, ptr addrspace(1) %q
  ret i32 %x
}
