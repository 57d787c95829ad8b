; Each pair of the three variables is in some kernel, so they cannot all have one address.
@a = internal addrspace(3) global [64 x i32] poison, align 4
@b = internal addrspace(3) global [128 x i32] poison, align 4
@c = internal addrspace(3) global [192 x i32] poison, align 4
@own = internal addrspace(3) global [64 x i32] poison, align 4
@small = internal addrspace(3) global [5 x i32] poison, align 4
@odd = internal addrspace(3) global [4 x i8] poison, align 1
@dynamic = external addrspace(3) global [0 x i32], align 16

; Each of these exchanges a work-item's word of its variable for `value`.
define internal i32 @exchange(ptr addrspace(3) %variable, i32 %value) noinline {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr i32, ptr addrspace(3) %variable, i32 %id
  %old = load volatile i32, ptr addrspace(3) %place
  store volatile i32 %value, ptr addrspace(3) %place
  ret i32 %old
}

define internal i32 @in_a(i32 %value) noinline {
  %old = call i32 @exchange(ptr addrspace(3) @a, i32 %value)
  ret i32 %old
}

define internal i32 @in_b(i32 %value) noinline {
  %old = call i32 @exchange(ptr addrspace(3) @b, i32 %value)
  ret i32 %old
}

define internal i32 @in_c(i32 %value) noinline {
  %old = call i32 @exchange(ptr addrspace(3) @c, i32 %value)
  ret i32 %old
}

define internal i32 @in_dynamic(i32 %value) noinline {
  %old = call i32 @exchange(ptr addrspace(3) @dynamic, i32 %value)
  ret i32 %old
}

; Each kernel puts 100, 20 and 3 in three variables, and gives back the sum of what they then hold.
define amdgpu_kernel void @ab(ptr addrspace(1) %out) {
  call i32 @in_a(i32 100)
  call i32 @in_b(i32 20)
  call i32 @exchange(ptr addrspace(3) @own, i32 3)
  %x = call i32 @in_a(i32 0)
  %y = call i32 @in_b(i32 0)
  %z = call i32 @exchange(ptr addrspace(3) @own, i32 0)
  %xy = add i32 %x, %y
  %xyz = add i32 %xy, %z
  store i32 %xyz, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @bc(ptr addrspace(1) %out) {
  call i32 @in_b(i32 100)
  call i32 @in_c(i32 20)
  call i32 @in_dynamic(i32 3)
  %x = call i32 @in_b(i32 0)
  %y = call i32 @in_c(i32 0)
  %z = call i32 @in_dynamic(i32 0)
  %xy = add i32 %x, %y
  %xyz = add i32 %xy, %z
  store i32 %xyz, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @ac(ptr addrspace(1) %out) {
  call i32 @in_a(i32 100)
  call i32 @in_c(i32 20)
  call i32 @in_dynamic(i32 3)
  %x = call i32 @in_a(i32 0)
  %y = call i32 @in_c(i32 0)
  %z = call i32 @in_dynamic(i32 0)
  %xy = add i32 %x, %y
  %xyz = add i32 %xy, %z
  store i32 %xyz, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @padded(i8 %byte, <3 x i16> %triple, ptr addrspace(3) align 8 %local,
                                  ptr addrspace(4) byref({ i64, i8 }) align 16 %pair) #0 {
  store volatile i8 %byte, ptr addrspace(3) @odd
  store volatile i8 %byte, ptr addrspace(3) @small
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,128" "amdgpu-no-heap-ptr" "uniform-work-group-size"="true" }
