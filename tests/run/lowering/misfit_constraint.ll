define void @f(i32 %variable) {
  call void asm sideeffect "addiu $$2, $$2, $0", "I"(i32 %variable)
  ret void
}
