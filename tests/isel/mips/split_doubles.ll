; flags: -mtriple=mips-linux-gnu -relocation-model=pic -mcpu=mips32r2 -mno-ldc1-sdc1

; reject: ^ldc1\s
; reject: ^sdc1\s
define void @doubles_in_halves(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load double, ptr %a.at
  %b = load double, ptr %b.at
  %v3 = fadd double %a, %b
  store double %v3, ptr %out
  ret void
}
