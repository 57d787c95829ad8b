; targets: o32 o32be
; Constrained operations stay between the changes of mode, and are neither folded nor shared.
@format = private constant [13 x i8] c"%a %a %d %d\0A\00"
declare i32 @printf(ptr, ...)
declare i32 @fesetround(i32)
declare double @llvm.experimental.constrained.fdiv.f64(double, double, metadata, metadata)
declare i32 @llvm.experimental.constrained.lrint.i32.f64(double, metadata, metadata)
declare i1 @llvm.experimental.constrained.fcmp.f64(double, double, metadata, metadata)

define i32 @main() strictfp {
  call i32 @fesetround(i32 signext 2) strictfp
  %up = call double @llvm.experimental.constrained.fdiv.f64(double 1.0, double 3.0, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %one = call i32 @llvm.experimental.constrained.lrint.i32.f64(double 0.25, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  call i32 @fesetround(i32 signext 3) strictfp
  %down = call double @llvm.experimental.constrained.fdiv.f64(double 1.0, double 3.0, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  call i32 @fesetround(i32 signext 0) strictfp
  %above = call i1 @llvm.experimental.constrained.fcmp.f64(double %up, double %down, metadata !"ogt", metadata !"fpexcept.strict") strictfp
  %truth = zext i1 %above to i32
  call i32 (ptr, ...) @printf(ptr @format, double %up, double %down, i32 %one, i32 %truth) strictfp
  ret i32 0
}
