; flags: -mtriple=mipsel-linux-gnu -relocation-model=pic -mcpu=mips32r2 -mcpu=mips32r5 -mattr=+msa,+fp64

; expect: ^copy_s\.h\s
; reject: ^seh\s
define void @lane_sign_extended(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load <8 x i16>, ptr %a.at
  %b = load <8 x i16>, ptr %b.at
  %v3 = add <8 x i16> %a, %b
  %v4 = extractelement <8 x i16> %v3, i32 1
  %v5 = sext i16 %v4 to i32
  store i32 %v5, ptr %out
  ret void
}
