; flags: -mtriple=mipsel-linux-gnu -relocation-model=pic -mcpu=mips32r2

; A loop does not build long constants, even when registers run out.
; count 40: ^ori\s
; reject: ^xor\s ... ^ori\s
define void @many_constants(ptr %a.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  br label %loop
loop:
  %i = phi i32 [0, %0], [%next, %loop]
  %x0 = xor i32 %i, 305419896
  store volatile i32 %x0, ptr %out
  %x1 = xor i32 %i, 305485433
  store volatile i32 %x1, ptr %out
  %x2 = xor i32 %i, 305550970
  store volatile i32 %x2, ptr %out
  %x3 = xor i32 %i, 305616507
  store volatile i32 %x3, ptr %out
  %x4 = xor i32 %i, 305682044
  store volatile i32 %x4, ptr %out
  %x5 = xor i32 %i, 305747581
  store volatile i32 %x5, ptr %out
  %x6 = xor i32 %i, 305813118
  store volatile i32 %x6, ptr %out
  %x7 = xor i32 %i, 305878655
  store volatile i32 %x7, ptr %out
  %x8 = xor i32 %i, 305944192
  store volatile i32 %x8, ptr %out
  %x9 = xor i32 %i, 306009729
  store volatile i32 %x9, ptr %out
  %x10 = xor i32 %i, 306075266
  store volatile i32 %x10, ptr %out
  %x11 = xor i32 %i, 306140803
  store volatile i32 %x11, ptr %out
  %x12 = xor i32 %i, 306206340
  store volatile i32 %x12, ptr %out
  %x13 = xor i32 %i, 306271877
  store volatile i32 %x13, ptr %out
  %x14 = xor i32 %i, 306337414
  store volatile i32 %x14, ptr %out
  %x15 = xor i32 %i, 306402951
  store volatile i32 %x15, ptr %out
  %x16 = xor i32 %i, 306468488
  store volatile i32 %x16, ptr %out
  %x17 = xor i32 %i, 306534025
  store volatile i32 %x17, ptr %out
  %x18 = xor i32 %i, 306599562
  store volatile i32 %x18, ptr %out
  %x19 = xor i32 %i, 306665099
  store volatile i32 %x19, ptr %out
  %x20 = xor i32 %i, 306730636
  store volatile i32 %x20, ptr %out
  %x21 = xor i32 %i, 306796173
  store volatile i32 %x21, ptr %out
  %x22 = xor i32 %i, 306861710
  store volatile i32 %x22, ptr %out
  %x23 = xor i32 %i, 306927247
  store volatile i32 %x23, ptr %out
  %x24 = xor i32 %i, 306992784
  store volatile i32 %x24, ptr %out
  %x25 = xor i32 %i, 307058321
  store volatile i32 %x25, ptr %out
  %x26 = xor i32 %i, 307123858
  store volatile i32 %x26, ptr %out
  %x27 = xor i32 %i, 307189395
  store volatile i32 %x27, ptr %out
  %x28 = xor i32 %i, 307254932
  store volatile i32 %x28, ptr %out
  %x29 = xor i32 %i, 307320469
  store volatile i32 %x29, ptr %out
  %x30 = xor i32 %i, 307386006
  store volatile i32 %x30, ptr %out
  %x31 = xor i32 %i, 307451543
  store volatile i32 %x31, ptr %out
  %x32 = xor i32 %i, 307517080
  store volatile i32 %x32, ptr %out
  %x33 = xor i32 %i, 307582617
  store volatile i32 %x33, ptr %out
  %x34 = xor i32 %i, 307648154
  store volatile i32 %x34, ptr %out
  %x35 = xor i32 %i, 307713691
  store volatile i32 %x35, ptr %out
  %x36 = xor i32 %i, 307779228
  store volatile i32 %x36, ptr %out
  %x37 = xor i32 %i, 307844765
  store volatile i32 %x37, ptr %out
  %x38 = xor i32 %i, 307910302
  store volatile i32 %x38, ptr %out
  %x39 = xor i32 %i, 307975839
  store volatile i32 %x39, ptr %out
  %next = add nuw nsw i32 %i, 1
  %more = icmp ne i32 %next, %a
  br i1 %more, label %loop, label %done
done:
  ret void
}
