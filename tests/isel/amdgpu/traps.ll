; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100
; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1150

@orphan = addrspace(3) global i32 poison

; expect: ^s_trap 2
; expect on gfx1100: ^s_trap ... ^s_sendmsg_rtn ... ^s_waitcnt ... ^s_sendmsg ... ^s_sethalt 5
; reject on gfx942|gfx1150: ^s_sethalt
define void @traps() {
  call void @llvm.trap()
  ret void
}

; expect: ^s_trap 2
; expect on gfx1100: ^s_sethalt 5
define void @names_lds_that_no_kernel_has() {
  store i32 1, ptr addrspace(3) @orphan
  ret void
}
