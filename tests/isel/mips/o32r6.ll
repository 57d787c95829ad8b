; flags: -mtriple=mipsisa32r6el-linux-gnu -relocation-model=pic

; count 1: ^lw\s
; reject: ^lbu\s
define void @misaligned_word(ptr %a.at, ptr %out) nounwind {
  %r = load i32, ptr %a.at, align 1
  store i32 %r, ptr %out
  ret void
}

; expect: ^(bgec|bltc)\s
; reject: ^slt\s
define void @compare_and_branch(ptr %a.at, ptr %b.at, ptr %out) nounwind {
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  %less = icmp slt i32 %a, %b
  br i1 %less, label %one, label %end
one:
  store i32 %a, ptr %out
  br label %end
end:
  ret void
}
