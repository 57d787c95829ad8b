; An undefined truth value that comes through a phi is still 0 or 1.
@format = private constant [4 x i8] c"%d\0A\00"
@seen = global i32 0
declare i32 @printf(ptr, ...)

define i32 @widen(i32 %x, i32 %y) noinline {
entry:
  %skips = icmp ugt i32 %x, 5
  br i1 %skips, label %join, label %test
test:
  store volatile i32 %y, ptr @seen
  %less = icmp slt i32 %x, %y
  br label %join
join:
  %truth = phi i1 [ undef, %entry ], [ %less, %test ]
  %frozen = freeze i1 %truth
  %wide = zext i1 %frozen to i32
  ret i32 %wide
}

define i32 @main() {
  %wide = call i32 @widen(i32 6, i32 8)
  %excess = lshr i32 %wide, 1
  call i32 (ptr, ...) @printf(ptr @format, i32 %excess)
  ret i32 0
}
