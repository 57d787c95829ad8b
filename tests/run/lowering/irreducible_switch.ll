; A switch on the widest type that is extended, in a loop with two entries.
; flags: -O2
; flags: -O0
@format = private constant [10 x i8] c"%d %d %d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @classify(i63 %x, i1 %enters) noinline {
entry:
  br i1 %enters, label %first, label %second
first:
  br label %second
second:
  switch i63 %x, label %other [i63 5, label %low
                               i63 6, label %low
                               i63 7, label %low
                               i63 900, label %first]
low:
  ret i32 1
other:
  ret i32 2
}

define i32 @main() {
  %a = call i32 @classify(i63 6, i1 true)
  %b = call i32 @classify(i63 8, i1 false)
  %c = call i32 @classify(i63 -1, i1 true)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c)
  ret i32 0
}
