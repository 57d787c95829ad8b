; An output that is written early still shares its register with an input, if both name it.
define i32 @main() {
  %sum = call i32 asm "addiu $0, $1, 2", "=&{$2},{$2}"(i32 40)
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum)
  ret i32 0
}

@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)
