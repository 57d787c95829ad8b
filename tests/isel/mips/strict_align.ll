; flags: -mtriple=mipsisa32r6el-linux-gnu -relocation-model=pic -mattr=+strict-align

; reject: ^lw\s
; count 4: ^lbu\s
define void @misaligned_word(ptr %a.at, ptr %out) nounwind {
  %r = load i32, ptr %a.at, align 1
  store i32 %r, ptr %out
  ret void
}
