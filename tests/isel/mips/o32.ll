; flags: -mtriple=mipsel-linux-gnu -relocation-model=pic -mcpu=mips32r2

; expect: ^multu\s
; reject: ^divu\s
define void @unsigned_quotient(ptr %a.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %v3 = udiv i32 %a, 7
  store i32 %v3, ptr %out
  ret void
}

; expect: ^mult\s
; reject: ^div\s
define void @signed_remainder(ptr %a.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %v3 = srem i32 %a, 10
  store i32 %v3, ptr %out
  ret void
}

; expect: ^sll\s
; expect: ^addu\s
; reject: ^mul\s
define void @small_multiple(ptr %a.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %v3 = mul i32 %a, 9
  store i32 %v3, ptr %out
  ret void
}

; count 1: ^div\s
; expect: ^mflo\s
; expect: ^mfhi\s
define void @quotient_and_remainder(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  %v3 = sdiv i32 %a, %b
  %v4 = srem i32 %a, %b
  %v5 = sub i32 %v3, %v4
  store i32 %v5, ptr %out
  ret void
}

; count 2: ^madd\s
; count 1: ^mflo\s
; count 1: ^mfhi\s
; reject: ^mtlo\s
define void @products_added(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  %c = load i32, ptr %c.at
  %v3 = sext i32 %a to i64
  %v4 = sext i32 %b to i64
  %v5 = mul i64 %v3, %v4
  %v6 = sext i32 %c to i64
  %v7 = mul i64 %v4, %v6
  %v8 = add i64 %v5, %v7
  %v9 = mul i64 %v3, %v6
  %v10 = add i64 %v8, %v9
  store i64 %v10, ptr %out
  ret void
}

; expect: ^msubu\s
; expect: ^msub\s
; count 1: ^mflo\s
define void @products_subtracted(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  %c = load i32, ptr %c.at
  %v3 = zext i32 %a to i64
  %v4 = zext i32 %b to i64
  %v5 = mul i64 %v3, %v4
  %v6 = zext i32 %c to i64
  %v7 = mul i64 %v4, %v6
  %v8 = sub i64 %v5, %v7
  %v9 = sext i32 %a to i64
  %v10 = sext i32 %c to i64
  %v11 = mul i64 %v9, %v10
  %v12 = sub i64 %v8, %v11
  store i64 %v12, ptr %out
  ret void
}

; expect: ^rotr\s
; reject: ^or\s
define void @rotation(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  %v3 = add i32 %a, %b
  %v4 = shl i32 %v3, 5
  %v5 = lshr i32 %v3, 27
  %v6 = or i32 %v4, %v5
  store i32 %v6, ptr %out
  ret void
}

; expect: ^wsbh\s
; expect: ^rotr\s
; reject: ^or\s
define void @byte_swap(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  %v3 = add i32 %a, %b
  %v4 = shl i32 %v3, 24
  %v5 = and i32 %v3, 65280
  %v6 = shl i32 %v5, 8
  %v7 = or i32 %v4, %v6
  %v8 = lshr i32 %v3, 8
  %v9 = and i32 %v8, 65280
  %v10 = lshr i32 %v3, 24
  %v11 = or i32 %v9, %v10
  %v12 = or i32 %v7, %v11
  store i32 %v12, ptr %out
  ret void
}

; expect: ^ext\s
; reject: ^srl\s
define void @field_extracted(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  %v3 = add i32 %a, %b
  %v4 = lshr i32 %v3, 4
  %v5 = and i32 %v4, 255
  store i32 %v5, ptr %out
  ret void
}

; expect: ^ins\s
; reject: ^or\s
define void @field_inserted(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  %v3 = and i32 %a, -4081
  %v4 = and i32 %b, 255
  %v5 = shl i32 %v4, 4
  %v6 = or i32 %v3, %v5
  store i32 %v6, ptr %out
  ret void
}

; expect: ^seb\s
; reject: ^sra\s
define void @byte_extended(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  %v3 = add i32 %a, %b
  %v4 = shl i32 %v3, 24
  %v5 = ashr i32 %v4, 24
  store i32 %v5, ptr %out
  ret void
}

; expect: ^srl\s
; reject: ^andi\s
; reject: ^ext\s
define void @high_byte(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  %v3 = add i32 %a, %b
  %v4 = lshr i32 %v3, 24
  %v5 = and i32 %v4, 255
  store i32 %v5, ptr %out
  ret void
}

; expect: ^lbu\s
; reject: ^andi\s
define void @low_byte_loaded(ptr %a.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %v3 = and i32 %a, 255
  store i32 %v3, ptr %out
  ret void
}

; expect: ^lh\s
; reject: ^seh\s
define void @half_loaded(ptr %a.at, ptr %out) nounwind {
  %a = load i16, ptr %a.at
  %v3 = sext i16 %a to i32
  store i32 %v3, ptr %out
  ret void
}

; expect: ^(movz|movn)\s
; reject: ^beqz\s
; reject: ^bnez\s
; reject: ^sltiu\s
define void @conditional_move(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  %c = load i32, ptr %c.at
  %v3 = icmp eq i32 %a, 0
  %v4 = select i1 %v3, i32 %b, i32 %c
  store i32 %v4, ptr %out
  ret void
}

; count 1: ^sw\s
; reject: ^sb\s
define void @bytes_stored(ptr %a.at, ptr %out) nounwind {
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

; count 1: ^lui\s
; reject: ^ori\s
define void @far_offsets(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  %p = getelementptr i8, ptr %out, i32 100000
  store i32 %a, ptr %p
  %q = getelementptr i8, ptr %out, i32 100008
  store i32 %b, ptr %q
  ret void
}

; count 1: ^lw\s
define void @store_forwarded(ptr %a.at, ptr %c.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  store i32 %a, ptr %out
  %r = load i32, ptr %out
  store i32 %r, ptr %c.at
  ret void
}

; expect: ^lwl\s
; expect: ^lwr\s
; expect: ^swl\s
; expect: ^swr\s
define void @misaligned_word(ptr %a.at, ptr %out) nounwind {
  %r = load i32, ptr %a.at, align 1
  store i32 %r, ptr %out, align 1
  ret void
}

; reject: ^move\s
; reject: ^sll\s
define void @strided_loop(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  br label %loop
loop:
  %i = phi i32 [0, %0], [%next, %loop]
  %p = getelementptr [3 x i32], ptr %out, i32 %i
  store i32 %b, ptr %p
  %next = add nuw nsw i32 %i, 1
  %more = icmp ne i32 %next, %a
  br i1 %more, label %loop, label %done
done:
  ret void
}
