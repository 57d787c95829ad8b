; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100
; Bytes that only move stay packed in their dwords.

; reject: ^v_(and|or|lshl|lshr|bfe|perm)
define void @halves_swapped(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %v = load <8 x i8>, ptr addrspace(1) %p
  %s = shufflevector <8 x i8> %v, <8 x i8> poison, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 0, i32 1, i32 2, i32 3>
  store <8 x i8> %s, ptr addrspace(1) %q
  ret void
}

; reject: ^v_(or|lshl|lshr|bfe|perm)
; count 2: v_(dual_)?cndmask.*v[0-9]
define void @chosen(ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %x) {
  %c = icmp eq i32 %x, 0
  %a = load <4 x i8>, ptr addrspace(1) %p
  %s = select i1 %c, <4 x i8> %a, <4 x i8> zeroinitializer
  store volatile <4 x i8> %s, ptr addrspace(1) %q
  %b = load <4 x i8>, ptr addrspace(1) %q
  %t = select i1 %c, <4 x i8> %b, <4 x i8> %s
  store <4 x i8> %t, ptr addrspace(1) %p
  ret void
}

; reject: ^v_(and|or|lshl|lshr|bfe|perm)
define void @carried(ptr addrspace(1) %p, ptr addrspace(3) %q, i32 inreg %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %v = phi <16 x i8> [zeroinitializer, %entry], [%loaded, %loop]
  store volatile <16 x i8> %v, ptr addrspace(3) %q
  %loaded = load volatile <16 x i8>, ptr addrspace(1) %p
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
