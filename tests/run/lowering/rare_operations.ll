; Operations that clang seldom writes for these targets, and constants that must be folded.
@integer = constant [4 x i8] c"%d\0A\00"
@real = constant [4 x i8] c"%g\0A\00"
@seven = internal constant i32 7
@offsets = internal constant [1 x i32]
  [i32 trunc (i64 sub (i64 ptrtoint (ptr @seven to i64), i64 ptrtoint (ptr @offsets to i64)) to i32)]
@cell = global i32 -5, align 4
declare i32 @printf(ptr, ...)

define void @show(i32 %value) {
  call i32 (ptr, ...) @printf(ptr @integer, i32 %value)
  ret void
}

define void @show_real(double %value) {
  call i32 (ptr, ...) @printf(ptr @real, double %value)
  ret void
}

define void @variadic(i32 %unused, ...) {
  %list = alloca ptr
  %copy = alloca ptr
  call void @llvm.va_start(ptr %list)
  %first = va_arg ptr %list, i32
  call void @llvm.va_copy(ptr %copy, ptr %list)
  %second = va_arg ptr %list, double
  %third = va_arg ptr %list, i32
  %again = va_arg ptr %copy, double
  call void @show(i32 %first)
  call void @show_real(double %second)
  call void @show(i32 %third)
  call void @show_real(double %again)
  ret void
}

define ptr @return_address() noinline {
  %address = call ptr @llvm.returnaddress(i32 0)
  ret ptr %address
}

define i32 @main() {
  call void (i32, ...) @variadic(i32 0, i32 1, double 2.5, i32 -3)

  %place = call ptr @llvm.load.relative(ptr @offsets, i32 0)
  %seven = load volatile i32, ptr %place
  call void @show(i32 %seven)
  %carryless = call i32 @llvm.clmul(i32 %seven, i32 %seven)
  call void @show(i32 %carryless)

  %back = call ptr @return_address()
  %at = ptrtoint ptr %back to i32
  %distance = sub i32 %at, ptrtoint (ptr @main to i32)
  %is_in_main = icmp ult i32 %distance, 1000
  %flag = zext i1 %is_in_main to i32
  call void @show(i32 %flag)

  %a = atomicrmw max ptr @cell, i32 3 seq_cst
  %b = atomicrmw umax ptr @cell, i32 -9 seq_cst
  %c = atomicrmw min ptr @cell, i32 4 seq_cst
  %d = atomicrmw umin ptr @cell, i32 6 seq_cst
  %e = load i32, ptr @cell
  call void @show(i32 %a)
  call void @show(i32 %b)
  call void @show(i32 %c)
  call void @show(i32 %d)
  call void @show(i32 %e)

  %remainder = frem double -7.5, 2.0
  call void @show_real(double %remainder)
  %root = call double @llvm.sqrt(double 6.25)
  call void @show_real(double %root)
  %scaled = call double @llvm.ldexp(double 3.0, i32 -2)
  call void @show_real(double %scaled)
  %fixed = call i32 @llvm.smul.fix(i32 -6, i32 10, i32 2)
  call void @show(i32 %fixed)
  ret i32 0
}
