; flags: -mtriple=mipsel-linux-gnu -mcpu=mips32r2

; The loop is two loads, two steps, the product and the branch.
; expect: ^mtlo ... ^lw ... ^madd ... ^mflo
; reject: ^lw ... ^mt(lo|hi)
; reject: ^mf(lo|hi) ... ^bne
define i64 @dot(ptr %a, ptr %b, ptr %end) {
entry:
  br label %loop
loop:
  %p = phi ptr [%a, %entry], [%next_p, %loop]
  %q = phi ptr [%b, %entry], [%next_q, %loop]
  %sum = phi i64 [0, %entry], [%next, %loop]
  %x = load i32, ptr %p
  %y = load i32, ptr %q
  %wide_x = sext i32 %x to i64
  %wide_y = sext i32 %y to i64
  %product = mul nsw i64 %wide_x, %wide_y
  %next = add i64 %sum, %product
  %next_p = getelementptr i32, ptr %p, i32 1
  %next_q = getelementptr i32, ptr %q, i32 1
  %is_done = icmp eq ptr %next_p, %end
  br i1 %is_done, label %done, label %loop
done:
  ret i64 %next
}
