; A flat access picks its aperture by the base alone, so an offset folds only if the base is in the same object.
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1201

; expect: ^flat_load.* offset:8
define i32 @in_bounds(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 8
  %v = load i32, ptr %q
  ret i32 %v
}

; expect: ^flat_load_(dwordx2|b64).* offset:8
define i32 @merged(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 8
  %r = getelementptr inbounds i8, ptr %p, i64 12
  %v = load i32, ptr %r
  %w = load i32, ptr %q
  %s = add i32 %v, %w
  ret i32 %s
}

; reject: offset:
define i32 @not_in_bounds(ptr %p) {
  %q = getelementptr nuw i8, ptr %p, i64 8
  %v = load i32, ptr %q
  ret i32 %v
}

; reject: offset:
define i32 @constant_from_the_index(ptr %p, i64 %i) {
  %j = add nsw i64 %i, 1
  %q = getelementptr inbounds i32, ptr %p, i64 %j
  %v = load i32, ptr %q
  ret i32 %v
}

; reject: offset:
define i32 @constant_before_the_index(ptr %p, i64 %i) {
  %q = getelementptr inbounds [4 x i32], ptr %p, i64 1, i64 %i
  %v = load i32, ptr %q
  ret i32 %v
}
