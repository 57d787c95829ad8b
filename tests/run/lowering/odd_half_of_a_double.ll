; targets: o32
define double @f() {
  %held = call double asm sideeffect "", "={$f0}"()
  call float asm sideeffect "mtc1 $$0, $0", "={$f1}"()
  ret double %held
}
