; flags: -mtriple=mipsisa32r6el-linux-gnu -mips-compact-branches=never
; flags: -mtriple=mips64-linux-gnuabi64 -mcpu=mips3 -mfix4300

; reject: ^(b[a-z]*c|ji[a-z]*c)\s
define void @orders(i32 %a, i32 %b, ptr %out) {
  %is_less = icmp slt i32 %a, %b
  br i1 %is_less, label %store, label %done
store:
  store volatile i32 %a, ptr %out
  br label %done
done:
  ret void
}

; expect on 4300: ^mul\.d ... ^nop ... ^mul\.d ... ^nop ... ^jr
; reject on r6: ^mul\.d ... ^nop ... ^mul\.d
define double @cubes(double %a) {
  %square = fmul double %a, %a
  %cube = fmul double %square, %a
  ret double %cube
}
