; flags: -float-abi=soft
define void @upward() strictfp {
  call void @llvm.set.rounding(i32 1)
  call void @llvm.set.rounding(i32 2)
  ret void
}
