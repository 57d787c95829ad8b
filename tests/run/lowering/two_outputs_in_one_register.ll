define {i32, i32} @f() {
  %both = call {i32, i32} asm "", "=v,={$3}"()
  ret {i32, i32} %both
}
