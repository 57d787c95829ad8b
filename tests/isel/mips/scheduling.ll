; flags: -mtriple=mipsel-linux-gnu -mcpu=mips32r2
; flags: -mtriple=mipsel-linux-gnu -mcpu=mips32r2 -mtune=24kc
; flags: -mtriple=mips64el-linux-gnuabi64 -mcpu=i6400
; A slow result is not used at once where other work is ready.

; expect: ^lw ... ^xor ... ^addiu
define i32 @after_a_load(ptr %p, i32 signext %a, i32 signext %b) {
  %v = load i32, ptr %p
  %w = add i32 %v, 3
  %x = xor i32 %a, %b
  %r = sub i32 %w, %x
  ret i32 %r
}

; expect: ^lw ... ^lw ... ^xori ... ^sw
define void @loads_first(ptr noalias %from, ptr %to, ptr %end) {
entry:
  br label %loop
loop:
  %p = phi ptr [%from, %entry], [%p.next, %loop]
  %q = phi ptr [%to, %entry], [%q.next, %loop]
  %a = load i32, ptr %p
  %x = xor i32 %a, 5
  store i32 %x, ptr %q
  %p.b = getelementptr i8, ptr %p, i32 12
  %q.b = getelementptr i8, ptr %q, i32 12
  %b = load i32, ptr %p.b
  %y = xor i32 %b, 9
  store i32 %y, ptr %q.b
  %p.next = getelementptr i8, ptr %p, i32 32
  %q.next = getelementptr i8, ptr %q, i32 32
  %more = icmp ne ptr %q.next, %end
  br i1 %more, label %loop, label %done
done:
  ret void
}
