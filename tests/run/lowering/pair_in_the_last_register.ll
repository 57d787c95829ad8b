; targets: o32
define i64 @f() {
  %pair = call i64 asm "", "={$31}"()
  ret i64 %pair
}
