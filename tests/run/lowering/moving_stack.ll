; Stack arguments follow the stack pointer as dynamic allocas come and go. The last one is too far for a short offset.
; flags: -O2
; flags: -O0
@large = global [10000 x i32] zeroinitializer
@length = global i32 300
@format = private constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)

define void @show(ptr byval([10000 x i32]) align 8 %copy, i32 %last) noinline {
  %place = getelementptr i32, ptr %copy, i32 20
  %word = load i32, ptr %place
  %sum = add i32 %word, %last
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum)
  ret void
}

define i32 @main() {
entry:
  %word = getelementptr i32, ptr @large, i32 20
  call void @show(ptr byval([10000 x i32]) align 8 @large, i32 100)
  br label %loop
loop:
  %i = phi i32 [1, %entry], [%next, %loop]
  store i32 %i, ptr %word
  %thousands = mul i32 %i, 1000
  call void @show(ptr byval([10000 x i32]) align 8 @large, i32 %thousands)
  %saved = call ptr @llvm.stacksave.p0()
  %length = load volatile i32, ptr @length
  %array = alloca i8, i32 %length
  store volatile i8 1, ptr %array
  call void @show(ptr byval([10000 x i32]) align 8 @large, i32 10000)
  call void @llvm.stackrestore.p0(ptr %saved)
  %next = add i32 %i, 1
  %again = icmp ult i32 %i, 2
  br i1 %again, label %loop, label %done
done:
  store i32 7, ptr %word
  call void @show(ptr byval([10000 x i32]) align 8 @large, i32 100000)
  ret i32 0
}
