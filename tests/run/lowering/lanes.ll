; targets: o32 n64be msa
; The intrinsics that move values between lanes or touch only some of them.
@format = private constant [13 x i8] c"%d %d %d %d\0A\00"
@a = global <4 x i32> <i32 1, i32 2, i32 3, i32 4>
@b = global <4 x i32> <i32 5, i32 6, i32 7, i32 8>
@mask = global <4 x i32> <i32 0, i32 1, i32 0, i32 1>
@three = global i32 3
declare i32 @printf(ptr, ...)

define void @show(<4 x i32> %v) noinline {
  %x = extractelement <4 x i32> %v, i32 0
  %y = extractelement <4 x i32> %v, i32 1
  %z = extractelement <4 x i32> %v, i32 2
  %w = extractelement <4 x i32> %v, i32 3
  call i32 (ptr, ...) @printf(ptr @format, i32 %x, i32 %y, i32 %z, i32 %w)
  ret void
}

define i32 @main() {
  %a = load volatile <4 x i32>, ptr @a
  %b = load volatile <4 x i32>, ptr @b
  %bits = load volatile <4 x i32>, ptr @mask
  %mask = trunc <4 x i32> %bits to <4 x i1>
  %three = load volatile i32, ptr @three

  %reversed = call <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32> %a)
  call void @show(<4 x i32> %reversed)
  %spliced = call <4 x i32> @llvm.vector.splice.v4i32(<4 x i32> %a, <4 x i32> %b, i32 -1)
  call void @show(<4 x i32> %spliced)
  %woven = call <8 x i32> @llvm.vector.interleave2.v8i32(<4 x i32> %a, <4 x i32> %b)
  %upper = call <4 x i32> @llvm.vector.extract.v4i32.v8i32(<8 x i32> %woven, i64 4)
  call void @show(<4 x i32> %upper)
  %patched = call <8 x i32> @llvm.vector.insert.v8i32.v2i32(<8 x i32> %woven, <2 x i32> <i32 -1, i32 -2>, i64 2)
  %halves = call { <4 x i32>, <4 x i32> } @llvm.vector.deinterleave2.v8i32(<8 x i32> %patched)
  %odd = extractvalue { <4 x i32>, <4 x i32> } %halves, 1
  call void @show(<4 x i32> %odd)
  %packed = call <4 x i32> @llvm.experimental.vector.compress.v4i32(<4 x i32> %a, <4 x i1> %mask, <4 x i32> %b)
  call void @show(<4 x i32> %packed)
  %steps = call <4 x i32> @llvm.stepvector.v4i32()
  %active = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i32(i32 1, i32 %three)
  %merged = call <4 x i32> @llvm.vp.merge.v4i32(<4 x i1> %active, <4 x i32> %steps, <4 x i32> %b, i32 %three)
  call void @show(<4 x i32> %merged)

  %expanded = call <4 x i32> @llvm.masked.expandload.v4i32(ptr @b, <4 x i1> %mask, <4 x i32> %a)
  call void @show(<4 x i32> %expanded)
  %places = getelementptr i32, ptr @b, <4 x i32> <i32 100000000, i32 3, i32 -100000000, i32 0>
  %gathered = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> %places, i32 4, <4 x i1> %mask, <4 x i32> %a)
  call void @show(<4 x i32> %gathered)
  call void @llvm.masked.compressstore.v4i32(<4 x i32> %a, ptr @b, <4 x i1> %mask)
  call void @llvm.experimental.vp.strided.store.v4i32.p0.i32(<4 x i32> %b, ptr getelementptr (i32, ptr @b, i32 4), i32 -4, <4 x i1> %mask, i32 %three)
  %stored = load volatile <4 x i32>, ptr @b
  call void @show(<4 x i32> %stored)

  %first = call i32 @llvm.experimental.cttz.elts.i32.v4i1(<4 x i1> %mask, i1 false)
  %last = call i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32> %b, <4 x i1> %active, i32 0)
  %product = call i32 @llvm.vp.reduce.mul.v4i32(i32 10, <4 x i32> %b, <4 x i1> %mask, i32 %three)
  %sum = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %patched)
  call i32 (ptr, ...) @printf(ptr @format, i32 %first, i32 %last, i32 %product, i32 %sum)
  ret i32 0
}
