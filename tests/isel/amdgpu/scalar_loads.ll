; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; The scalar cache does not see vector stores, so it serves only memory that the kernel has not written.

; reject: ^global_load
define amdgpu_kernel void @after_another_store(ptr addrspace(1) noalias %p, ptr addrspace(1) %q) {
  store volatile i32 1, ptr addrspace(1) %q
  %x = load i32, ptr addrspace(1) %p
  store i32 %x, ptr addrspace(1) %q
  ret void
}

; expect: ^global_load
define amdgpu_kernel void @after_any_store(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  store volatile i32 1, ptr addrspace(1) %q
  %x = load i32, ptr addrspace(1) %p
  store i32 %x, ptr addrspace(1) %q
  ret void
}

; reject: ^global_load
define amdgpu_kernel void @after_a_barrier(ptr addrspace(1) noalias %p, ptr addrspace(1) %q) {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %x = load i32, ptr addrspace(1) %p
  store i32 %x, ptr addrspace(1) %q
  ret void
}

; Another wave may have got to the store.
; expect: ^global_load
define amdgpu_kernel void @before_a_store_of_others(ptr addrspace(1) noalias %p, i64 %i) {
  fence syncscope("workgroup") acquire
  %x = load i32, ptr addrspace(1) %p
  %q = getelementptr i32, ptr addrspace(1) %p, i64 %i
  store i32 %x, ptr addrspace(1) %q
  ret void
}

; Another kernel may have written it.
; expect: ^global_load
define amdgpu_kernel void @after_a_wide_fence(ptr addrspace(1) %p, ptr addrspace(3) %q) {
  fence acquire
  %x = load i32, ptr addrspace(1) %p
  store i32 %x, ptr addrspace(3) %q
  ret void
}

; Scopes hold within one trip, and the pointers swap.
; expect: ^global_load
define amdgpu_kernel void @scopes_in_a_loop(ptr addrspace(1) %a, ptr addrspace(1) %b) {
entry:
  br label %loop
loop:
  %p = phi ptr addrspace(1) [%a, %entry], [%q, %loop]
  %q = phi ptr addrspace(1) [%b, %entry], [%p, %loop]
  %x = load i32, ptr addrspace(1) %p, !alias.scope !2
  %y = add i32 %x, -1
  store i32 %y, ptr addrspace(1) %q, !noalias !2
  %more = icmp ne i32 %y, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}
