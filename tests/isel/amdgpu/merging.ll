; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; Accesses merge and pair, as far as what lies between them allows.

; count 1: ^buffer_load
; expect: ^buffer_load_dwordx4 .* offset:16
define i32 @buffer_loads(ptr addrspace(8) inreg %r, i32 %at) {
  %a.at = add i32 %at, 16
  %b.at = add i32 %at, 20
  %c.at = add i32 %at, 24
  %a = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %a.at, i32 0, i32 0)
  %c = call i64 @llvm.amdgcn.raw.ptr.buffer.load.i64(ptr addrspace(8) %r, i32 %c.at, i32 0, i32 0)
  %b = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %b.at, i32 0, i32 0)
  %t = trunc i64 %c to i32
  %x = mul i32 %a, %b
  %y = xor i32 %x, %t
  ret i32 %y
}

; count 2: ^buffer_load_dword\s
define i32 @swizzled_buffer(ptr addrspace(8) inreg %r, i32 %at) {
  %b.at = add i32 %at, 4
  %a = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %at, i32 0, i32 8)
  %b = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %b.at, i32 0, i32 8)
  %x = mul i32 %a, %b
  ret i32 %x
}

; count 2: ^buffer_load_dword\s
define i32 @buffer_past_a_store(ptr addrspace(8) inreg %r, i32 %at, ptr addrspace(1) %p) {
  %b.at = add i32 %at, 4
  %a = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %at, i32 0, i32 0)
  store i32 %a, ptr addrspace(1) %p
  %b = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %b.at, i32 0, i32 0)
  ret i32 %b
}

; count 1: ^buffer_store
; expect: ^buffer_store_dwordx2
define void @buffer_stores(ptr addrspace(8) inreg %r, i32 %at, float %a, i32 %b) {
  %b.at = add i32 %at, 4
  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %b, ptr addrspace(8) %r, i32 %b.at, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %a, ptr addrspace(8) %r, i32 %at, i32 0, i32 0)
  ret void
}

; expect: ^ds_write2_b32 .* offset0:3 offset1:50
; expect: ^ds_write2st64_b64 .* offset0:2 offset1:10
; count 2: ^ds_write
define void @lds_stores(ptr addrspace(3) %p, i32 %a, float %b, i64 %c, double %d) {
  %a.at = getelementptr i32, ptr addrspace(3) %p, i32 3
  %b.at = getelementptr i32, ptr addrspace(3) %p, i32 50
  %c.at = getelementptr i8, ptr addrspace(3) %p, i32 1024
  %d.at = getelementptr i8, ptr addrspace(3) %p, i32 5120
  store i32 %a, ptr addrspace(3) %a.at
  store double %d, ptr addrspace(3) %d.at
  store float %b, ptr addrspace(3) %b.at
  store i64 %c, ptr addrspace(3) %c.at
  ret void
}

; expect: ^global_load_dwordx2 ... ^global_store_dwordx2
define void @copy_between_distinct(ptr addrspace(1) noalias %p, ptr addrspace(1) noalias %q) {
  %p1 = getelementptr i32, ptr addrspace(1) %p, i64 1
  %q1 = getelementptr i32, ptr addrspace(1) %q, i64 1
  %a = load i32, ptr addrspace(1) %p
  store i32 %a, ptr addrspace(1) %q
  %b = load i32, ptr addrspace(1) %p1
  store i32 %b, ptr addrspace(1) %q1
  ret void
}

; reject: dwordx2
define void @copy_between_any(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %p1 = getelementptr i32, ptr addrspace(1) %p, i64 1
  %q1 = getelementptr i32, ptr addrspace(1) %q, i64 1
  %a = load i32, ptr addrspace(1) %p
  store i32 %a, ptr addrspace(1) %q
  %b = load i32, ptr addrspace(1) %p1
  store i32 %b, ptr addrspace(1) %q1
  ret void
}

; expect: ^global_load_dwordx2 ... ^global_store_dwordx2
define void @update_in_place(ptr addrspace(1) %p, i32 %x) {
  %p1 = getelementptr i32, ptr addrspace(1) %p, i64 1
  %a = load i32, ptr addrspace(1) %p
  %c = mul i32 %a, %x
  store i32 %c, ptr addrspace(1) %p
  %b = load i32, ptr addrspace(1) %p1
  %d = mul i32 %b, %x
  store i32 %d, ptr addrspace(1) %p1
  ret void
}

; The first store moves down to the second, so the last load, which reads part of it, must not move up.
; expect: ^ds_read ... ^ds_write ... ^ds_read
define i64 @load_under_a_moved_store(ptr addrspace(3) %p, i32 %x) {
  %p1 = getelementptr i32, ptr addrspace(3) %p, i32 1
  %p2 = getelementptr i32, ptr addrspace(3) %p, i32 2
  %p9 = getelementptr i32, ptr addrspace(3) %p, i32 8
  store i32 %x, ptr addrspace(3) %p1
  %a = load i64, ptr addrspace(3) %p9
  %t = trunc i64 %a to i32
  store i32 %t, ptr addrspace(3) %p2
  %b = load i64, ptr addrspace(3) %p
  %r = xor i64 %a, %b
  ret i64 %r
}

; The second address differs from the first only in a bit that was clear.
; count 1: ^ds_read
; count 1: ^v_xor
define i64 @swizzled_lds(i32 %lane) {
  %row = and i32 %lane, 1016
  %a.at = xor i32 %row, 24
  %b.at = xor i32 %row, 4120
  %a.p = inttoptr i32 %a.at to ptr addrspace(3)
  %b.p = inttoptr i32 %b.at to ptr addrspace(3)
  %a = load i64, ptr addrspace(3) %a.p
  %b = load i64, ptr addrspace(3) %b.p
  %r = and i64 %a, %b
  ret i64 %r
}
