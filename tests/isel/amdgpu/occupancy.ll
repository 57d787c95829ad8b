; flags: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030

; The twenty hoisted values would cost the sixteenth wave, so some are computed again in the loop.
; reject: \bv(6[4-9]|[7-9]\d)\b
define amdgpu_kernel void @short_of_a_wave(ptr addrspace(1) %data, i32 %turns) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr <48 x i32>, ptr addrspace(1) %data, i32 %id
  %start = load <48 x i32>, ptr addrspace(1) %own
  %one = insertelement <20 x i32> poison, i32 %id, i32 0
  %all = shufflevector <20 x i32> %one, <20 x i32> poison, <20 x i32> zeroinitializer
  %keys = xor <20 x i32> %all, <i32 1000, i32 1037, i32 1074, i32 1111, i32 1148, i32 1185, i32 1222, i32 1259, i32 1296, i32 1333, i32 1370, i32 1407, i32 1444, i32 1481, i32 1518, i32 1555, i32 1592, i32 1629, i32 1666, i32 1703>
  %wide = call <48 x i32> @llvm.vector.insert.v48i32.v20i32(<48 x i32> splat (i32 1), <20 x i32> %keys, i64 0)
  br label %loop
loop:
  %turn = phi i32 [0, %entry], [%next, %loop]
  %state = phi <48 x i32> [%start, %entry], [%mixed, %loop]
  %square = mul <48 x i32> %state, %state
  %mixed = xor <48 x i32> %square, %wide
  %next = add i32 %turn, 1
  %again = icmp ne i32 %next, %turns
  br i1 %again, label %loop, label %done
done:
  store <48 x i32> %mixed, ptr addrspace(1) %own
  ret void
}
