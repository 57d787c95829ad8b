; First-class aggregates: small ones as leaves, a large one through memory.
%pair = type { i8, { double, [2 x i16] }, {}, i64 }
%large = type { i32, [1000 x i32] }

@format = private constant [19 x i8] c"%d %g %d %d %lld\0A\00\00"
@numbers = private constant [10 x i8] c"%d %d %d\0A\00"
@a = global %large zeroinitializer
@b = global %large zeroinitializer
@flag = global i1 true
declare i32 @printf(ptr, ...)

define void @show(%pair %p) noinline {
  %byte = extractvalue %pair %p, 0
  %inner = extractvalue %pair %p, 1
  %real = extractvalue { double, [2 x i16] } %inner, 0
  %low = extractvalue { double, [2 x i16] } %inner, 1, 0
  %high = extractvalue %pair %p, 1, 1, 1
  %long = extractvalue %pair %p, 3
  %byte32 = sext i8 %byte to i32
  %low32 = sext i16 %low to i32
  %high32 = sext i16 %high to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %byte32, double %real, i32 %low32, i32 %high32, i64 %long)
  ret void
}

define %pair @grow(%pair %start) noinline {
entry:
  br label %loop
loop:
  %p = phi %pair [ %start, %entry ], [ %next, %loop ]
  %n = extractvalue %pair %p, 3
  %twice = shl i64 %n, 1
  %next = insertvalue %pair %p, i64 %twice, 3
  %more = icmp ult i64 %twice, 10000000000
  br i1 %more, label %loop, label %done
done:
  ret %pair %p
}

define void @copy_large() noinline {
  %last = getelementptr %large, ptr @a, i32 0, i32 1, i32 999
  store i32 7, ptr %last
  %old = load %large, ptr @a
  store %large zeroinitializer, ptr @a
  store %large %old, ptr @b
  %kept = extractvalue %large %old, 1, 999
  %cleared = load volatile i32, ptr %last
  %copied = load volatile i32, ptr getelementptr (%large, ptr @b, i32 0, i32 1, i32 999)
  call i32 (ptr, ...) @printf(ptr @numbers, i32 %kept, i32 %cleared, i32 %copied)
  ret void
}

; The second link has two users, so the third must not overwrite it.
define void @chain() noinline {
  %first = insertvalue [12 x i32] zeroinitializer, i32 1, 3
  %second = insertvalue [12 x i32] %first, i32 2, 11
  %third = insertvalue [12 x i32] %second, i32 3, 3
  %x = extractvalue [12 x i32] %second, 3
  %y = extractvalue [12 x i32] %third, 3
  %z = extractvalue [12 x i32] %third, 11
  call i32 (ptr, ...) @printf(ptr @numbers, i32 %x, i32 %y, i32 %z)
  ret void
}

define i32 @main() {
  %slot = alloca %pair
  store %pair { i8 -1, { double, [2 x i16] } { double 2.5, [2 x i16] [i16 3, i16 -4] }, {} {}, i64 5 }, ptr %slot
  %loaded = load volatile %pair, ptr %slot
  call void @show(%pair %loaded)
  %grown = call %pair @grow(%pair %loaded)
  %changed = insertvalue %pair %grown, [2 x i16] [i16 8, i16 9], 1, 1
  %flag = load volatile i1, ptr @flag
  %chosen = select i1 %flag, %pair %changed, %pair zeroinitializer
  %frozen = freeze %pair %chosen
  call void @show(%pair %frozen)
  call void @copy_large()
  call void @chain()
  ret i32 0
}
