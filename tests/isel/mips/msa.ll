; flags: -mtriple=mips64el-linux-gnuabi64 -relocation-model=pic -mcpu=mips64r5 -mattr=+msa

; reject: ^ld\.w\s
; reject: ^copy_s\.w\s
define void @lane_loaded(ptr %c.at, ptr %out) nounwind {
  %v = load  <4 x i32>, ptr %c.at
  %r = extractelement <4 x i32> %v, i32 2
  store i32 %r, ptr %out
  ret void
}

; reject: ^ld\.w\s
; reject: ^copy_s\.w\s
define void @variable_lane_loaded(ptr %a.at, ptr %c.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %v = load  <4 x i32>, ptr %c.at
  %r = extractelement <4 x i32> %v, i32 %a
  store i32 %r, ptr %out
  ret void
}

; expect: ^ld\.w\s
; expect: ^copy_s\.w\s
define void @volatile_vector_loaded(ptr %c.at, ptr %out) nounwind {
  %v = load volatile <4 x i32>, ptr %c.at
  %r = extractelement <4 x i32> %v, i32 2
  store i32 %r, ptr %out
  ret void
}

; reject: ^insert\.w\s
define void @poison_inserted(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %v3 = add <4 x i32> %a, %b
  %v4 = insertelement <4 x i32> %v3, i32 poison, i32 1
  store <4 x i32> %v4, ptr %out
  ret void
}

; reject: ^insert\.w\s
; reject: ^move\.v\s
define void @undef_inserted(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %v3 = add <4 x i32> %a, %b
  %v4 = insertelement <4 x i32> %v3, i32 undef, i32 1
  store <4 x i32> %v4, ptr %out
  ret void
}

; expect: ^splati\.w\s
; reject: ^copy_s\.w\s
define void @lane_into_poison(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %v3 = add <4 x i32> %a, %b
  %v4 = extractelement <4 x i32> %v3, i32 1
  %v5 = insertelement <4 x i32> splat (i32 poison), i32 %v4, i32 0
  store <4 x i32> %v5, ptr %out
  ret void
}

; expect: ^splati\.w\s
; reject: ^insert\.w\s
define void @lane_into_all(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %v3 = add <4 x i32> %a, %b
  %v4 = extractelement <4 x i32> %v3, i32 1
  %v5 = insertelement <4 x i32> splat (i32 undef), i32 %v4, i32 2
  %v6 = insertelement <4 x i32> %v5, i32 %v4, i32 0
  %v7 = insertelement <4 x i32> %v6, i32 %v4, i32 3
  %v8 = insertelement <4 x i32> %v7, i32 %v4, i32 1
  store <4 x i32> %v8, ptr %out
  ret void
}

; reject: ^addv\.w\s
; reject: ^ld\.w\s
define void @lane_through_shuffle(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %c = load <4 x i32>, ptr %c.at
  %v3 = add <4 x i32> %a, %b
  %v4 = insertelement <4 x i32> %v3, i32 7, i32 3
  %v5 = shufflevector <4 x i32> %v4, <4 x i32> %c, <4 x i32> <i32 3, i32 4, i32 3, i32 4>
  %v6 = extractelement <4 x i32> %v5, i32 2
  store i32 %v6, ptr %out
  ret void
}

; expect: ^copy_u\.b\s
; reject: ^andi\s
define void @lane_zero_extended(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load <16 x i8>, ptr %a.at
  %b = load <16 x i8>, ptr %b.at
  %v3 = add <16 x i8> %a, %b
  %v4 = extractelement <16 x i8> %v3, i32 1
  %v5 = zext i8 %v4 to i32
  store i32 %v5, ptr %out
  ret void
}

; expect: ^(bsel\.v|bmnz\.v|bmz\.v)\s
; reject: ^or\.v\s
define void @bit_select(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %c = load <4 x i32>, ptr %c.at
  %v3 = and <4 x i32> %a, %c
  %v4 = xor <4 x i32> %c, splat (i32 -1)
  %v5 = and <4 x i32> %b, %v4
  %v6 = or <4 x i32> %v3, %v5
  store <4 x i32> %v6, ptr %out
  ret void
}

; expect: ^(binsri\.w|binsli\.w)\s
; reject: ^or\.v\s
define void @bit_insert(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %v3 = and <4 x i32> %a, splat (i32 7)
  %v4 = and <4 x i32> %b, splat (i32 -8)
  %v5 = or <4 x i32> %v3, %v4
  store <4 x i32> %v5, ptr %out
  ret void
}

; expect: ^nor\.v\s
define void @nor(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %v3 = or <4 x i32> %a, %b
  %v4 = xor <4 x i32> %v3, splat (i32 -1)
  store <4 x i32> %v4, ptr %out
  ret void
}

; expect: ^min_u\.h\s
; reject: ^clt_u\.h\s
define void @minimum(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load <8 x i16>, ptr %a.at
  %b = load <8 x i16>, ptr %b.at
  %v3 = icmp ult <8 x i16> %a, %b
  %v4 = select <8 x i1> %v3, <8 x i16> %a, <8 x i16> %b
  store <8 x i16> %v4, ptr %out
  ret void
}

; expect: ^msubv\.h\s
define void @multiply_subtract(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load <8 x i16>, ptr %a.at
  %b = load <8 x i16>, ptr %b.at
  %c = load <8 x i16>, ptr %c.at
  %v3 = mul <8 x i16> %b, %c
  %v4 = sub <8 x i16> %a, %v3
  store <8 x i16> %v4, ptr %out
  ret void
}

; expect: ^addvi\.w\s
; reject: ^ldi\.w\s
define void @small_immediate(ptr %a.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %v3 = add <4 x i32> %a, splat (i32 5)
  store <4 x i32> %v3, ptr %out
  ret void
}

; expect: ^vshf\.b\s
define void @any_shuffle(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {
  %a = load <4 x i32>, ptr %a.at
  %b = load <4 x i32>, ptr %b.at
  %c = load <4 x i32>, ptr %c.at
  %v3 = add <4 x i32> %a, %b
  %v4 = shufflevector <4 x i32> %v3, <4 x i32> %c, <4 x i32> <i32 3, i32 4, i32 4, i32 1>
  store <4 x i32> %v4, ptr %out
  ret void
}
