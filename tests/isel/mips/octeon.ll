; flags: -mtriple=mips64-linux-gnuabi64 -mcpu=octeon

; expect: ^dmul\s ... ^dpop\s ... ^seqi\s
define i1 @counts(i64 %a, i64 %b) {
  %product = mul i64 %a, %b
  %count = call i64 @llvm.ctpop.i64(i64 %product)
  %is_five = icmp eq i64 %count, 5
  ret i1 %is_five
}

; expect: ^baddu\s ... ^cins32\s
define i64 @fields(i64 %a, i64 %b, ptr %out) {
  %sum = add i64 %a, %b
  %byte = and i64 %sum, 255
  store volatile i64 %byte, ptr %out
  %low = and i64 %a, 4095
  %moved = shl i64 %low, 40
  ret i64 %moved
}

; expect: ^exts\s
define i64 @signed_field(i64 %a) {
  %raised = shl i64 %a, 40
  %field = ashr i64 %raised, 50
  ret i64 %field
}

; expect: ^bbit[01]32\s+\$4, 8,
define void @tests_a_bit(i64 %a, ptr %out) {
  %bit = and i64 %a, 1099511627776
  %is_clear = icmp eq i64 %bit, 0
  br i1 %is_clear, label %store, label %done
store:
  store i64 %a, ptr %out
  br label %done
done:
  ret void
}
