; dagmill --verify -mtriple=mips-linux-gnu -relocation-model=pic -mcpu=mips32r2 -O2 cases.ll -o cases.o
; exited with 1:
; dagmill: error: cases.ll: function 'case0.main': internal error in phase 'legalize': ..rebuild.c:64: id && !op_is(old, node->op, OP_PINNED)
; This is a bug in dagmill. To save a reproducer: llvm-extract --func='case0.main' 'cases.ll' -o bug.bc
; machine: o32be -O2
; lanes: 0
; common: 3e0f2748807c6df0e4da19bf9642cf3a010ba93e38d9f93f21808e24d78ac571
; record: 5ddce0a3d6b129890a09aa44f01801570222849cf17ce9b99b7cf1c882def5431ababf0f5d16aebd66d3440b3b8467362a82e35fe2d6134bd95a861d5cf83cda0f5d9a0c256e46723c6039798749680ce43acd8f672ad048819a58eacc434bccbcf4fb76eb32b8bbed2876fc10b4cf5af69d1475fc7455fcde5473ff3fb0eed977e55a7a30085180cc1a6165ec92bae243145c59a7446d610fb4857109b91b1a95c96c39b68259f042b79c65144d48306fe2c0a126115fdb95aaa6923d431f530b892872f6546b5506f48713c74c80932960f797a1cf26ebe8417e37ee0368bad979f5b78051d82e2bec5ab90c322388280168e447953bbfa08452d9fda2bbe11119f33dfa8730e8092b503c3ecfdd5e8ada20d8b5028ab4e542f49f060c1dac807d17d5554a30acce6052566013336a40224000000000004023000000000000ff81213b51954ccf7fffffffffffffff22bb7003657d1a0fd030bfd9d8bee68756617b23ea8d6d52702bfac76e87cc1bd742f62165e336c227b5b4922ca593700d82be0d809016955012fc5482d07ed9
; leaves: 0=40 1=5c 2=00 3=00 4=00 5=00 6=00 7=00 8=3f 9=fe 10=00 11=00 12=00 13=00 14=00 15=00
@case0.common = global [32 x i8] c"\3E\0F\27\48\80\7C\6D\F0\E4\DA\19\BF\96\42\CF\3A\01\0B\A9\3E\38\D9\F9\3F\21\80\8E\24\D7\8A\C5\71", align 16
@case0.own = internal global [96 x i8] zeroinitializer, align 16
define void @case0.main(ptr %record)  {
b0:
  %v11 = load <2 x double>, ptr %record, align 16
  %v12 = call <2 x double> @llvm.fma.v2f64(<2 x double> %v11, <2 x double> %v11, <2 x double> <double 0x3FFE000000000000, double 0x3FFE000000000000>)
  br label %b1
b1:
  %v36 = phi double [0x404C000000000000, %b0], [%v36, %b1]
  br i1 false, label %b1, label %b2
b2:
  %v62 = call double @llvm.fma.f64(double %v36, double 0x3FF0000000000000, double %v36)
  store <2 x double> %v12, ptr %record, align 16
  store double %v62, ptr %record, align 8
  ret void
}
declare <2 x double> @llvm.fma.v2f64(<2 x double>, <2 x double>, <2 x double>)
declare double @llvm.fma.f64(double, double, double)
@cases = constant [1 x ptr] [ptr @case0.main]
