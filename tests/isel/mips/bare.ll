; flags: -mtriple=mipsel-none-elf -mcpu=mips32r2 -mattr=+noabicalls -mgpopt -trap-unreachable -no-trap-after-noreturn
; flags: -mtriple=mipsel-none-elf -mcpu=mips32r2 -mattr=+noabicalls -mgpopt -trap-unreachable -no-trap-after-noreturn -O0

@small = external global i32
@large = external global [3 x i32]
@optional = extern_weak global i32

declare void @far() "long-call"
declare void @near() "short-call"
declare void @stop() noreturn

; expect: ^jalr\s
define void @calls_far() {
  call void @far()
  ret void
}

; expect: ^jal\s+near
; expect: ^jalr\s
define void @calls_near() "target-features"="+long-calls" {
  call void @near()
  call void @calls_far()
  ret void
}

; count 1: %gp_rel
; expect: %gp_rel\(small\)\(\$gp\)
define void @reaches_small_data() {
  store i32 0, ptr @small
  store i32 0, ptr @large
  store i32 0, ptr @optional
  ret void
}

; reject: div|mod
define i64 @divides_by_shifts(i64 %a) {
  %quotient = sdiv i64 %a, -4096
  %remainder = srem i64 %quotient, 16
  ret i64 %remainder
}

; reject: div|mod|^b
define i128 @divides_wide_by_shifts(i128 %a) {
  %quotient = sdiv i128 %a, 4096
  ret i128 %quotient
}

; expect: ^break
define void @traps(i32 %a) {
  call void @near()
  unreachable
}

; reject: ^break
define void @trusts_noreturn() {
  call void @stop()
  unreachable
}

; reject: ^madd
define double @rounds_twice(double %a, double %b, double %c) {
  %product = fmul double %a, %b
  %sum = fadd contract double %product, %c
  ret double %sum
}

; expect: ^madd\.d
define double @may_fuse(double %a, double %b, double %c) {
  %sum = call double @llvm.fmuladd.f64(double %a, double %b, double %c)
  ret double %sum
}

; expect: ^addiu\s+\$sp ... ^mfc0\s+\$27, \$14 ... ^ins\s+\$27, \$zero, 8, 3 ... ^mtc0\s+\$27, \$12 ... ^sw\s+\$25 ... ^sw\s+\$1, ... ^mfhi ... ^jal
; expect: ^jal ... ^mtlo ... ^lw\s+\$2, ... ^lw\s+\$1, ... ^di ... ^mtc0\s+\$27, \$14 ... ^mtc0\s+\$27, \$12 ... ^addiu\s+\$sp ... ^eret
; reject: ^jr\s
define void @handles_line() "interrupt"="hw0" {
  tail call void @near()
  ret void
}

; expect: ^mfc0\s+\$26, \$13 ... ^ins\s+\$27, \$26, 10, 6 ... ^eret
; reject: ^sw\s+\$25
define void @handles_controller() "interrupt"="eic" {
  store i32 1, ptr @small
  ret void
}
