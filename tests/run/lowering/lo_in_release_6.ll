; targets: o32r6 n64r6
define void @f(i32 %a) {
  call void asm sideeffect "", "l"(i32 %a)
  ret void
}
