; flags: -mtriple=mipsel-linux-gnu -mcpu=mips32r2 -relocation-model=static -mattr=+noabicalls
; Each function stores to %p and to %q, and loads %p again. The load goes if the two cannot alias.

@one = global [4 x i32] zeroinitializer
@other = global [4 x i32] zeroinitializer
@sizeless = external global [0 x i32]

; expect: ^lw\s
define i32 @plain(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}

; reject: ^lw\s
define i32 @noalias_argument(ptr noalias %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}

; A pointer from memory may be a copy of the argument.
; count 2: ^lw\s
define i32 @noalias_escaped(ptr noalias %p, ptr %at, i32 %x) {
  %q = load ptr, ptr %at
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}

; expect: ^lw\s
define i32 @either_argument(ptr noalias %p, ptr noalias %o, i32 %x, i1 %c) {
  %q = select i1 %c, ptr %p, ptr %o
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}

; reject: ^lw\s
define i32 @stepping_pointer(ptr noalias %p, ptr %first, i32 %x, ptr %end) {
entry:
  br label %loop
loop:
  %q = phi ptr [%first, %entry], [%next, %loop]
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %r = load i32, ptr %p
  %next = getelementptr i32, ptr %q, i32 1
  %more = icmp ne ptr %next, %end
  br i1 %more, label %loop, label %done
done:
  ret i32 %r
}

; reject: ^lw\s
define i32 @globals(i32 %i, i32 %x) {
  %p = getelementptr i32, ptr @one, i32 %i
  %q = getelementptr i32, ptr @other, i32 %x
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}

; expect: ^lw\s
define i32 @global_without_a_size(i32 %i, i32 %x) {
  %p = getelementptr i32, ptr @one, i32 %i
  %q = getelementptr i32, ptr @sizeless, i32 %x
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}

; expect: ^lw\s
define i32 @global_and_argument(ptr %q, i32 %x) {
  store i32 %x, ptr @one
  store i32 0, ptr %q
  %r = load i32, ptr @one
  ret i32 %r
}

; reject: ^lw\s
define i32 @types(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p, !tbaa !10
  store i16 0, ptr %q, !tbaa !11
  %r = load i32, ptr %p, !tbaa !10
  ret i32 %r
}

; expect: ^lw\s
define i32 @characters(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p, !tbaa !10
  store i8 0, ptr %q, !tbaa !12
  %r = load i32, ptr %p, !tbaa !10
  ret i32 %r
}

; reject: ^lw\s
define i32 @members(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p, !tbaa !13
  store i32 0, ptr %q, !tbaa !14
  %r = load i32, ptr %p, !tbaa !13
  ret i32 %r
}

; expect: ^lw\s
define i32 @member_of_a_member(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p, !tbaa !14
  store i32 0, ptr %q, !tbaa !15
  %r = load i32, ptr %p, !tbaa !14
  ret i32 %r
}

; expect: ^lw\s
define i32 @member_and_its_type(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p, !tbaa !15
  store i32 0, ptr %q, !tbaa !10
  %r = load i32, ptr %p, !tbaa !15
  ret i32 %r
}

; expect: ^lw\s
define i32 @other_root(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p, !tbaa !10
  store i32 0, ptr %q, !tbaa !16
  %r = load i32, ptr %p, !tbaa !10
  ret i32 %r
}

; expect: ^lw\s
define i32 @type_spelled_twice(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p, !tbaa !10
  store i32 0, ptr %q, !tbaa !17
  %r = load i32, ptr %p, !tbaa !10
  ret i32 %r
}

; The two halves become one store, which has neither's type.
; expect: ^lhu?\s
define i16 @merged_store(ptr %p, ptr %q, i16 %x) {
  %high = getelementptr i8, ptr %p, i32 2
  store i16 1, ptr %p, align 4, !tbaa !11
  store i16 2, ptr %high, !tbaa !12
  store i32 0, ptr %q, !tbaa !10
  %r = load i16, ptr %high, !tbaa !12
  ret i16 %r
}

; reject: ^lw\s
define i32 @scopes(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p, !alias.scope !23
  store i32 0, ptr %q, !noalias !25
  %r = load i32, ptr %p, !alias.scope !23
  ret i32 %r
}

; expect: ^lw\s
define i32 @one_scope_of_two(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p, !alias.scope !25
  store i32 0, ptr %q, !noalias !23
  %r = load i32, ptr %p, !alias.scope !25
  ret i32 %r
}

!0 = !{!"Simple C/C++ TBAA"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"short", !1, i64 0}
!4 = !{!"pair", !2, i64 0, !2, i64 4}
!5 = !{!"outer", !3, i64 0, !4, i64 4}
!6 = !{!"another language"}
!7 = !{!"word", !6, i64 0}
!8 = !{!"int", !1, i64 0}
!10 = !{!2, !2, i64 0}
!11 = !{!3, !3, i64 0}
!12 = !{!1, !1, i64 0}
!13 = !{!4, !2, i64 0}
!14 = !{!4, !2, i64 4}
!15 = !{!5, !2, i64 8}
!16 = !{!7, !7, i64 0}
!17 = !{!8, !8, i64 0}

!20 = distinct !{!20}
!21 = distinct !{!21, !20}
!22 = distinct !{!22, !20}
!23 = !{!21}
!25 = !{!21, !22}
