; in record 0, the bytes at 0 are ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff, not 0000000000000000000000000000000000000000000000000000000000000000
; machine: gfx90a -O0
; lanes: 0
; common: 96518ba4dcc7bbb41cfe3001295eb64901000000bc005ec544823991ffffffffea68feff8801337aead362604f9263c0
; record: ba89d4d12c1a01c40db12ff50bd7939beaede36b2b72e4b403997a4a77d380d3862a36c952d1705af32b348b836dfd32ba1c75e1604239fcc9ec9d97f46e5569fd718f3377626d2acb89681c6d01551393026a4b309f58b44c0d75c241bc24cbdd1f8c23c85bd5d960d953156fc084a0c3010e05a31920fbfd67ba4424583cfb24466dc21e6be6e91f4faf7889f31110f1ad51f99ea214f69a55f17625bdc838448d40f60dd6bc55be16bf8f958f75d702b11650fd0fd2450326e14e219d3ae0a37bcc80dac4e651f79fa9e322b2486b7e61c6696c98cfccc9bee3e6f33069712cdd3bbcfa9f545b827dcdb96ff9ac6915c905deac1b5daaa944354802a6fb0f14272691ce01c4734312ab81439a7491f6e74d1954389bb61c0583ca5e7fe7a2ffff7f0012f29cccb8cb626e691b2fa7ff3f0000000000006c9345b7256cb08b10000000000000007403c1c42045fed9c330bc962d000000faea450620bef4e6000000000000008001000000000000001fa5a80a20846be4000000000002000028b93160371ee95e02dcd529965b0200ffffffffffffffffffff1f00000000004cb90504ee848096ffffff07000000007705f099513ecac6f518030a38d44021b0526dc3d8df1c3cc0221a61c3558d16bb2ced4fc2bc1742f0d238416220c3034e1d927d6f6889f1a8ecc852b0b94f1550fd04bc7af4ab98d88da5ee05e0b8bf54d17beb11683a062b192819344c817d12e60d354f8384f320a6ce4f4890bac9bae479b549f62340311c04672fc274c33fe641f617783a3b6f5dd59b0312a7ffae49c9a2ccc3e6358b0248a56b42d1cc5cbca0fad51098b6b8217ea92dc9c52d868eaf554d4874a2f333480830d8d6a3c1315aa974f5c84f72d62e8da0ed42723245cbdd328e0aed5d351fc844b59669a7b90ef167124954cf6db3771564dadb7568f0473d84814583dc039333242b46607557857895e418850905930c32926f
; leaves: 0=00 1=00 2=00 3=00 4=00 5=00 6=00 7=00 8=00 9=00 10=00 11=00 12=00 13=00 14=00 15=00 16=00 17=00 18=00 19=00 20=00 21=00 22=00 23=00 24=00 25=00 26=00 27=00 28=00 29=00 30=00 31=00
@case0.lds = internal addrspace(3) global [64 x [96 x i8]] poison, align 16
define amdgpu_kernel void @case0.main(ptr addrspace(1) %records, ptr addrspace(4) noalias readonly %common) "amdgpu-num-vgpr"="64" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %record = getelementptr [704 x i8], ptr addrspace(1) %records, i32 %lane
  %own = getelementptr [96 x i8], ptr addrspace(3) @case0.lds, i32 %lane
  br label %b0
b0:
  br label %b1
b1:
  %v33 = phi <8 x i64> [<i64 -1, i64 -1, i64 -1, i64 -1, i64 -1, i64 -1, i64 -1, i64 -1>, %b0], [%v33, %b1]
  %v40 = call {<8 x i64>, <8 x i1>} @llvm.smul.with.overflow.v8i64(<8 x i64> %v33, <8 x i64> %v33)
  %v41 = extractvalue {<8 x i64>, <8 x i1>} %v40, 1
  br i1 true, label %b2, label %b1
b2:
  %v75 = sext <8 x i1> %v41 to <8 x i32>
  store <8 x i32> %v75, ptr addrspace(1) %record, align 16
  ret void
}
declare {<8 x i64>, <8 x i1>} @llvm.smul.with.overflow.v8i64(<8 x i64>, <8 x i64>)
declare i32 @llvm.amdgcn.workitem.id.x()
