; Two indirect branches share a destination, and one label is in a block that nothing reaches.
@format = private constant [4 x i8] c"%d\0A\00"
@labels = global [4 x ptr] [ptr blockaddress(@walk, %double), ptr blockaddress(@walk, %increment),
                            ptr blockaddress(@walk, %done), ptr blockaddress(@walk, %orphan)]
@lone_label = global ptr blockaddress(@main, %orphan)
declare i32 @printf(ptr, ...)

define i32 @walk(i32 %first, i32 %second) noinline {
entry:
  %place = getelementptr ptr, ptr @labels, i32 %first
  %label = load ptr, ptr %place
  indirectbr ptr %label, [label %double, label %done, label %double]
double:
  %x = phi i32 [ 21, %entry ], [ 21, %entry ]
  %twice = mul i32 %x, 2
  %place2 = getelementptr ptr, ptr @labels, i32 %second
  %label2 = load ptr, ptr %place2
  indirectbr ptr %label2, [label %increment, label %done]
increment:
  %more = add i32 %twice, 1
  br label %done
orphan:
  br label %done
done:
  %result = phi i32 [ -1, %entry ], [ %twice, %double ], [ %more, %increment ], [ 0, %orphan ]
  ret i32 %result
}

define i32 @main() {
  %a = call i32 @walk(i32 2, i32 0)
  %b = call i32 @walk(i32 0, i32 2)
  %c = call i32 @walk(i32 0, i32 1)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a)
  call i32 (ptr, ...) @printf(ptr @format, i32 %b)
  call i32 (ptr, ...) @printf(ptr @format, i32 %c)
  ret i32 0
orphan:
  unreachable
}
