; The hash stands just before the function, which stays aligned.
@format = constant [7 x i8] c"%x %d\0A\00"
@address = global ptr @checked
declare i32 @printf(ptr, ...)

define void @checked() align 16 prefix i8 1 !kcfi_type !{i32 305419896} {
  ret void
}

define i32 @main() {
  %function = load volatile ptr, ptr @address
  %before = getelementptr i8, ptr %function, i32 -4
  %hash = load i32, ptr %before
  %number = ptrtoint ptr %function to i32
  %rest = and i32 %number, 15
  call i32 (ptr, ...) @printf(ptr @format, i32 %hash, i32 %rest)
  ret i32 0
}
