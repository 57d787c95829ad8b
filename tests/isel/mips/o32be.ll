; flags: -mtriple=mips-linux-gnu -relocation-model=pic -mcpu=mips32r2

; expect: ^lh\s
; reject: ^sra\s
define void @high_half_loaded(ptr %a.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %v3 = ashr i32 %a, 16
  store i32 %v3, ptr %out
  ret void
}

; expect: ^wsbh\s
; count 1: ^sw\s
; reject: ^sb\s
define void @bytes_stored_swapped(ptr %a.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %s0 = lshr i32 %a, 0
  %t0 = trunc i32 %s0 to i8
  %p0 = getelementptr i8, ptr %out, i32 0
  store i8 %t0, ptr %p0, align 4
  %s1 = lshr i32 %a, 8
  %t1 = trunc i32 %s1 to i8
  %p1 = getelementptr i8, ptr %out, i32 1
  store i8 %t1, ptr %p1, align 1
  %s2 = lshr i32 %a, 16
  %t2 = trunc i32 %s2 to i8
  %p2 = getelementptr i8, ptr %out, i32 2
  store i8 %t2, ptr %p2, align 1
  %s3 = lshr i32 %a, 24
  %t3 = trunc i32 %s3 to i8
  %p3 = getelementptr i8, ptr %out, i32 3
  store i8 %t3, ptr %p3, align 1
  ret void
}
