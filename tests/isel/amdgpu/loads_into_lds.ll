; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx950
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -mattr=+cumode

@front = internal addrspace(3) global [64 x i32] poison
@back = internal addrspace(3) global [64 x i32] poison

; Each read waits for its own buffer alone.
; expect: lds ... lds ... vmcnt\(1\) ... ^ds_read ... vmcnt\(0\) ... ^ds_read
define amdgpu_kernel void @two_buffers(ptr addrspace(1) %p, ptr addrspace(8) %buffer) {
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) @front, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr addrspace(8) %buffer, ptr addrspace(3) @back, i32 4, i32 0, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %x = load i32, ptr addrspace(3) @front
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %y = load i32, ptr addrspace(3) @back
  %sum = add i32 %x, %y
  store i32 %sum, ptr addrspace(1) %p
  ret void
}

; expect: lds ... vmcnt\(0\) ... ^ds_read
define amdgpu_kernel void @unknown_places(ptr addrspace(1) %p, ptr addrspace(3) %a, ptr addrspace(3) %b) {
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) %a, i32 4, i32 0, i32 0)
  %x = load i32, ptr addrspace(3) %b
  store i32 %x, ptr addrspace(1) %p
  ret void
}

; The load is from the turn before.
; expect: vmcnt\(0\) ... ^ds_read ... lds ... ^s_cbranch
define amdgpu_kernel void @around_a_loop(ptr addrspace(1) %p, ptr addrspace(3) %a, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %x = load volatile i32, ptr addrspace(3) %a
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) %a, i32 4, i32 0, i32 0)
  %j = add i32 %i, 1
  %more = icmp slt i32 %j, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; With scopes the kernel counts the loads itself, in every turn.
; reject: vmcnt
define amdgpu_kernel void @scopes(ptr addrspace(1) %p, ptr addrspace(3) %a, ptr addrspace(3) %b, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %x = load volatile i32, ptr addrspace(3) %b, !noalias !0
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) %a, i32 4, i32 0, i32 0), !alias.scope !0
  %j = add i32 %i, 1
  %more = icmp slt i32 %j, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Other waves read it after the barrier.
; expect: lds ... vmcnt\(0\) ... ^s_barrier
define amdgpu_kernel void @released(ptr addrspace(1) %p) {
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) @front, i32 4, i32 0, i32 0)
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  ret void
}

; reject: vmcnt
define amdgpu_kernel void @bare_barrier(ptr addrspace(1) %p) {
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) @front, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.s.barrier()
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
