; in record 0, the bytes at 0 are ce, not 67
; machine: gfx1100 -O2
; passes:
; lanes: 0
; common: b1041eb8b9dd89ef183e29ca511097e355b5ca6fee1f3113443d13dd8ee6ffff00c44425007eabc0f885c612b5908204
; record: 9c803cc64b006f2a6738663e089bb625cdcebf7e2497f190a1c08b46ee7a1e1c354481b29ccaa4765e868ca02efa69a2da960e864982c6d14476d149d7111cb7687dea250735b087bad1753311ed69e11efb7360271cbdfc748f41910e6323f9bd4f264904507f36a3fed73ff0499104f1abcd7b5c9ee187910e2bf46ad86be77c8ed3b320145e9af97b641fd05507c1314264ba8e9fcdbf1f1a6f60a02bc5bf3c5994bf2ec533e94fc6967a87f7dfc8ae395992ca5cf898a893a90b702ec1f5d22b646a572156312b92bb65b0f8b69737ad1b4494fa0e5be10c563fab16aa243fb76c2e97173d4c47693b694ba99dac84c36a5ef93b421c0797fe2182a621ea999d869f966b16cd05d0f6b617b5aec5f589f50e6bad85408c19bd469599a8d125b68e6cd692989d5afd81da11f2ab9cd2bed091095aea72bb2c3cee7603ffd7
; leaves: 0=67 1=00
@case0.lds = internal addrspace(3) global [64 x [96 x i8]] poison, align 16
define amdgpu_kernel void @case0.main(ptr addrspace(1) %records, ptr addrspace(4) noalias readonly %common) "amdgpu-num-vgpr"="64" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %record = getelementptr [320 x i8], ptr addrspace(1) %records, i32 %lane
  %own = getelementptr [96 x i8], ptr addrspace(3) @case0.lds, i32 %lane
  br label %b0
b0:
  %v4 = load half, ptr addrspace(4) %common, align 1
  %v27 = fdiv half %v4, 0xH49D4
  store half %v27, ptr addrspace(1) %record, align 2
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
