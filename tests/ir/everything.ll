; One of each construct, as LLVM 22 spells it. everything.out is how it must be read.
source_filename = "everything.c"
target datalayout = "E-m:e-p:32:32-p5:16:16-i8:8:32-i64:64-n32-S64"
target triple = "mips-unknown-linux-gnu"

module asm "first"
module asm "second"

%0 = type [3 x i16]
%later = type <{ i8, %pair, %0 }>
%pair = type { i8, i64 }
%hidden = type opaque

$group = comdat any
$alone = comdat nodeduplicate

@integers = global { i1, i7, i64, i65, i128, i32, i32 } { i1 true, i7 -1, i64 -9223372036854775808, i65 -2, i128 18446744073709551617, i32 u0xFFFF0000, i32 4294967295 }
@floats = constant { half, half, bfloat, float, float, float, double, fp128 } { half 1.5, half 0x3E70000000000000, bfloat 0xR3F80, float -2.5e-1, float 0x7FF8000020000000, float 0x36A0000000000000, double 1.0e+308, fp128 0xL00000000000000013FFF000000000000 }
@"a \22name\22" = private unnamed_addr constant [4 x i8] c"a\00\\\FF", section ".odd", align 16
@0 = internal thread_local(initialexec) global %later zeroinitializer
@alone = weak_odr hidden global [2 x float] [float 0.0, float -0.0], comdat
@zeros = linkonce dso_local global [2 x %pair] [%pair { i8 0, i64 0 }, %pair zeroinitializer], comdat($group)
@lanes = protected local_unnamed_addr addrspace(5) externally_initialized global { <2 x i32>, <2 x i32>, <2 x i1>, <3 x i8> } { <2 x i32> splat (i32 7), <2 x i32> <i32 7, i32 7>, <2 x i1> <i1 true, i1 poison>, <3 x i8> <i8 1, i8 2, i8 3> }
@addresses = global [6 x ptr] [ptr null, ptr getelementptr inbounds nuw (i8, ptr @integers, i32 4), ptr addrspacecast (ptr addrspace(5) @lanes to ptr), ptr inttoptr (i32 8 to ptr), ptr blockaddress(@branches, %far), ptr dso_local_equivalent @calls]
@distance = global i32 sub (i32 ptrtoint (ptr @floats to i32), i32 ptrtoint (ptr @integers to i32))
@outside = extern_weak global %hidden, !note !0
@shared = common global i32 0, align 4 #1
@"\01verbatim" = external global i8

@second = weak alias i8, getelementptr (i8, ptr @integers, i32 1)
@picked = ifunc void (), ptr @resolver

define preserve_mostcc ptr @resolver() { ret ptr null }
declare i32 @personality(...)
declare signext i8 @takes(ptr byref(%pair), ptr byval(%pair) align 8, i16 inreg zeroext, ...) #0

define spir_kernel void @kernel(i32 %first, i32, ptr %"the third") { ret void }

define <2 x float> @arithmetic(i32 %a, i32, <2 x float> nofpclass(nan pzero) %v, double %"d d") {
  %2 = add nuw nsw i32 %a, %0
  %3 = sdiv exact i32 %2, -3
  %4 = or disjoint i32 %3, 1
  %9 = trunc nuw i32 %4 to i8
  zext nneg i8 %9 to i64
  %less = icmp samesign ult i64 %10, 5
  %sum = fadd nnan contract <2 x float> %v, splat (float 1.0)
  %minus = fneg fast <2 x float> %sum
  %unordered = fcmp nsz uno <2 x float> %minus, %v
  %chosen = select ninf <2 x i1> %unordered, <2 x float> %v, <2 x float> zeroinitializer
  %narrow = fptrunc afn double %"d d" to float
  %put = insertelement <2 x float> %chosen, float %narrow, i64 1
  %wide = shufflevector <2 x float> %put, <2 x float> poison, <3 x i32> <i32 1, i32 poison, i32 0>
  %got = extractelement <3 x float> %wide, i8 %9
  %bits = bitcast <2 x float> %put to i64
  %frozen = freeze i64 %bits
  %made = insertvalue %later undef, i64 %frozen, 1, 1
  %part = extractvalue %later %made, 2, 0
  %root = fdiv float 1.0, %got, !fpmath !{float 2.5}
  ret <2 x float> %put
}

define internal void @memory(ptr noalias dereferenceable(8) %p, <2 x i32> %indices) section ".text.x" align 32 prefix { i32 } { i32 1 } {
  %one = alloca %pair
  %many = alloca i8, i32 9, align 64
  %field = getelementptr inbounds %later, ptr %p, i32 1, i32 1, i32 1
  %several = getelementptr nusw i16, ptr %p, <2 x i32> %indices
  %plain = load i64, ptr %field, !invariant.load !{}, !range !{i64 0, i64 9}
  store volatile i64 %plain, ptr %one, align 1, !nontemporal !{i32 1}, !some.target !{}
  %atomic = load atomic volatile i32, ptr %p syncscope("agent") acquire, align 4
  store atomic i32 %atomic, ptr %p syncscope("singlethread") release, align 4
  %old = atomicrmw volatile uinc_wrap ptr %p, i16 3 acq_rel
  %float = atomicrmw fmaximum ptr %p, float 2.0 monotonic, align 8
  %swapped = cmpxchg weak ptr %p, ptr null, ptr %many seq_cst monotonic
  fence syncscope("agent") seq_cst
  %next = va_arg ptr %p, double
  ret void
}

define range(i32 -1, 5) i32 @branches(i32 %x, ptr %where) !note !0 {
entry:
  switch i32 %x, label %left [ i32 1, label %join
                               i32 -7, label %join
                               i32 9, label %right ]
dead:
  %self = add i32 %self, 1
  br label %join
use:
  ret i32 %defined
left:
  br i1 undef, label %right, label %join, !prof !{!"branch_weights", i32 3, i32 1}
right:
  indirectbr ptr %where, [label %left, label %far, label %other]
join:
  %defined = phi i32 [ %self, %dead ], [ %x, %left ], [ 4, %entry ], [ 4, %entry ]
  br label %use
far:
  unreachable
other:
  unreachable
}

define void @calls(ptr %p, <2 x i32> %v) #0 personality ptr @personality {
  %a = notail call signext i8 (ptr, ptr, i16, ...) @takes(ptr byref(%pair) %p, ptr byval(%pair) %p, i16 1, double 2.0) cold
  %b = tail call reassoc cc 77 float %p(ptr blockaddress(@branches, %other)) "key"="value" #1
  %c = call { i32, i32 } asm sideeffect "x $0", "=r,=&r,~{memory}"(), !srcloc !{i64 5}
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i32 4), "nonnull"(ptr %p) ]
  %d = call <2 x i1> @llvm.vp.icmp.v2i32(<2 x i32> %v, <2 x i32> %v, metadata !"sle", <2 x i1> splat (i1 true), i32 1)
  %e = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr align 8 %p, <2 x i1> %d, <2 x i32> %v)
  %f = invoke i32 %p() to label %normal unwind label %pad
normal:
  %g = phi i32 [ %f, %0 ]
  callbr void asm "j ${0:l}", "!i"() to label %done [label %aside]
aside:
  br label %done
pad:
  %caught = landingpad { ptr, i32 } cleanup catch ptr null filter [1 x ptr] [ptr @floats]
  resume { ptr, i32 } %caught
done:
  musttail call void @calls(ptr %p, <2 x i32> %v)
  ret void
}

attributes #0 = { nounwind uwtable(sync) memory(argmem: read) nofree alignstack=16 "bare" "target-cpu"="mips32" }
attributes #1 = { "kind"="other" }

!list = !{!0, !7}
!0 = !{!"text", i32 1, null, ptr @floats, !7}
!7 = distinct !{!7}
