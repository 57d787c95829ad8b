declare i32 @llvm.x86.sse42.crc32.32.8(i32, i8)

define i32 @checksum(i32 %sum, i8 %byte) {
  %next = call i32 @llvm.x86.sse42.crc32.32.8(i32 %sum, i8 %byte)
  ret i32 %next
}
