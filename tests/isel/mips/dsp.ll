; flags: -mtriple=mipsel-linux-gnu -relocation-model=pic -mcpu=mips32r2 -mattr=+dspr2

; expect: ^addu\.qb\s
; expect: ^shll\.qb\s
define void @packed_shift(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load <4 x i8>, ptr %a.at
  %b = load <4 x i8>, ptr %b.at
  %v3 = add <4 x i8> %a, %b
  %v4 = shl <4 x i8> %v3, splat (i8 3)
  store <4 x i8> %v4, ptr %out
  ret void
}

; expect: ^cmp\.lt\.ph\s
; expect: ^pick\.ph\s
define void @packed_select(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load <2 x i16>, ptr %a.at
  %b = load <2 x i16>, ptr %b.at
  %c = load <2 x i16>, ptr %c.at
  %v3 = icmp slt <2 x i16> %a, %b
  %v4 = select <2 x i1> %v3, <2 x i16> %b, <2 x i16> %c
  store <2 x i16> %v4, ptr %out
  ret void
}

; expect: \$ac1
; expect: \$ac2
; expect: \$ac3
; count 4: ^mflo\s
define void @accumulators(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  %m0.0 = call i64 @llvm.mips.dpaq.sa.l.w(i64 1, i32 %a, i32 %b)
  %m1.0 = call i64 @llvm.mips.dpaq.sa.l.w(i64 2, i32 %a, i32 %b)
  %m2.0 = call i64 @llvm.mips.dpaq.sa.l.w(i64 3, i32 %a, i32 %b)
  %m3.0 = call i64 @llvm.mips.dpaq.sa.l.w(i64 4, i32 %a, i32 %b)
  %m0.1 = call i64 @llvm.mips.dpaq.sa.l.w(i64 %m0.0, i32 %b, i32 %b)
  %m1.1 = call i64 @llvm.mips.dpaq.sa.l.w(i64 %m1.0, i32 %b, i32 %b)
  %m2.1 = call i64 @llvm.mips.dpaq.sa.l.w(i64 %m2.0, i32 %b, i32 %b)
  %m3.1 = call i64 @llvm.mips.dpaq.sa.l.w(i64 %m3.0, i32 %b, i32 %b)
  store volatile i64 %m0.1, ptr %out
  store volatile i64 %m1.1, ptr %out
  store volatile i64 %m2.1, ptr %out
  store volatile i64 %m3.1, ptr %out
  ret void
}
