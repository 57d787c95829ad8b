; The intrinsics for the rounding mode and the whole environment. qemu's default 64-bit CPU ignores writes to them.
; targets: o32 o32be n64r6
@format = constant [7 x i8] c"%d %x\0A\00"

define void @show() noinline strictfp {
  %mode = call i32 @llvm.get.rounding()
  %third = call float @llvm.experimental.constrained.fdiv.f32(float -1.0, float 3.0, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %bits = bitcast float %third to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 signext %mode, i32 signext %bits) strictfp
  ret void
}

define i32 @main() strictfp {
  call void @llvm.set.rounding(i32 0)
  call void @show() strictfp
  %toward_zero = call i32 @llvm.get.fpenv.i32()
  call void @llvm.set.rounding(i32 3)
  call void @show() strictfp
  %downward = call i32 @llvm.get.fpmode.i32()
  call void @llvm.reset.fpmode()
  call void @show() strictfp
  call void @llvm.set.fpenv.i32(i32 %toward_zero)
  call void @show() strictfp
  call void @llvm.set.fpmode.i32(i32 %downward)
  call void @show() strictfp
  call void @llvm.reset.fpenv()
  call void @show() strictfp
  ret i32 0
}

declare i32 @printf(ptr, ...)
