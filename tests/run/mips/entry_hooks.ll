; The calls after inlining, and no-ops that a tracer can find.
; targets: o32 n64be
@format = constant [13 x i8] c"%c %d %d %d\0A\00"
@__start_entries = external hidden global ptr

define void @note(i32 %letter, ptr %function, ptr %caller) {
  %is_traced = icmp eq ptr %function, @traced
  %first = load ptr, ptr @__start_entries
  %entry = getelementptr i8, ptr %first, i32 8
  %is_listed = icmp eq ptr %entry, @traced
  %nops = load i160, ptr %first, align 4
  %are_nops = icmp eq i160 %nops, 0
  %a = zext i1 %is_traced to i32
  %b = zext i1 %is_listed to i32
  %c = zext i1 %are_nops to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %letter, i32 %a, i32 %b, i32 %c)
  ret void
}

define void @__cyg_profile_func_enter(ptr %function, ptr %caller) {
  call void @note(i32 62, ptr %function, ptr %caller)
  ret void
}

define void @__cyg_profile_func_exit(ptr %function, ptr %caller) {
  call void @note(i32 60, ptr %function, ptr %caller)
  ret void
}

define i32 @traced() "instrument-function-entry-inlined"="__cyg_profile_func_enter"
    "instrument-function-exit-inlined"="__cyg_profile_func_exit" "patchable-function-prefix"="2"
    "patchable-function-entry"="3" "patchable-function-entry-section"="entries" {
  %zero = tail call i32 @fflush(ptr null)
  ret i32 %zero
}

define i32 @main() {
  %status = call i32 @traced()
  ret i32 %status
}

declare i32 @printf(ptr, ...)
declare i32 @fflush(ptr)
