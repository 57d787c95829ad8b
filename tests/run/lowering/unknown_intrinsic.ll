declare void @llvm.not.invented.yet()

define void @f() {
  call void @llvm.not.invented.yet()
  ret void
}
