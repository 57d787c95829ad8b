; flags: -mtriple=mips64-linux-gnuabi64 -relocation-model=pic -mcpu=mips64r2 -mcpu=mips64r5 -mattr=+msa

; reject: ^fill\.d\s
; reject: ^copy_s\.w\s
define void @lane_of_a_scalar(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load i64, ptr %a.at
  %b = load i64, ptr %b.at
  %v3 = add i64 %a, %b
  %v4 = bitcast i64 %v3 to <2 x i32>
  %v5 = extractelement <2 x i32> %v4, i32 0
  store i32 %v5, ptr %out
  ret void
}

; expect: ^shf\.w\s
; reject: ^vshf\.b\s
define void @shf(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %c = load <4 x i32>, ptr %c.at
  %v3 = add <4 x i32> %a, %b
  %v4 = shufflevector <4 x i32> %v3, <4 x i32> %c, <4 x i32> <i32 1, i32 0, i32 3, i32 2>
  store <4 x i32> %v4, ptr %out
  ret void
}

; expect: ^ilvev\.w\s
; reject: ^vshf\.b\s
define void @ilvev(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %c = load <4 x i32>, ptr %c.at
  %v3 = add <4 x i32> %a, %b
  %v4 = shufflevector <4 x i32> %v3, <4 x i32> %c, <4 x i32> <i32 0, i32 4, i32 2, i32 6>
  store <4 x i32> %v4, ptr %out
  ret void
}

; expect: ^ilvod\.w\s
; reject: ^vshf\.b\s
define void @ilvod(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %c = load <4 x i32>, ptr %c.at
  %v3 = add <4 x i32> %a, %b
  %v4 = shufflevector <4 x i32> %v3, <4 x i32> %c, <4 x i32> <i32 1, i32 5, i32 3, i32 7>
  store <4 x i32> %v4, ptr %out
  ret void
}

; expect: ^ilvl\.w\s
; reject: ^vshf\.b\s
define void @ilvl(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %c = load <4 x i32>, ptr %c.at
  %v3 = add <4 x i32> %a, %b
  %v4 = shufflevector <4 x i32> %v3, <4 x i32> %c, <4 x i32> <i32 2, i32 6, i32 3, i32 7>
  store <4 x i32> %v4, ptr %out
  ret void
}

; expect: ^ilvr\.w\s
; reject: ^vshf\.b\s
define void @ilvr(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %c = load <4 x i32>, ptr %c.at
  %v3 = add <4 x i32> %a, %b
  %v4 = shufflevector <4 x i32> %v3, <4 x i32> %c, <4 x i32> <i32 0, i32 4, i32 1, i32 5>
  store <4 x i32> %v4, ptr %out
  ret void
}

; expect: ^pckev\.w\s
; reject: ^vshf\.b\s
define void @pckev(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %c = load <4 x i32>, ptr %c.at
  %v3 = add <4 x i32> %a, %b
  %v4 = shufflevector <4 x i32> %v3, <4 x i32> %c, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  store <4 x i32> %v4, ptr %out
  ret void
}

; expect: ^pckod\.w\s
; reject: ^vshf\.b\s
define void @pckod(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %c = load <4 x i32>, ptr %c.at
  %v3 = add <4 x i32> %a, %b
  %v4 = shufflevector <4 x i32> %v3, <4 x i32> %c, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  store <4 x i32> %v4, ptr %out
  ret void
}

; expect: ^splati\.w\s
; reject: ^vshf\.b\s
define void @splati(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %c = load <4 x i32>, ptr %c.at
  %v3 = add <4 x i32> %a, %b
  %v4 = shufflevector <4 x i32> %v3, <4 x i32> %c, <4 x i32> <i32 2, i32 2, i32 2, i32 2>
  store <4 x i32> %v4, ptr %out
  ret void
}
