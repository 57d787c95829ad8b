; dagmill --verify -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -O2 cases.ll -o cases.dagmill.o
; exited with -11:
; machine: gfx1100 -O2
; passes:
; lanes: 0
; common: 00e9265c434e0886384f8d2617df49c10243a309489f5200ac50ec0f50a897dec74d0000f2ff715e0700d44282e45d690000d1050f008e15c1b12ae40100264fc83ea9ca7fffe400010d050210220380766ba015010000003faaaad67144cb06b9da800452dfa6ca01e87affb6625d1600f18b7f67c7293b7e80dfb80001070645f802006d5152a7bd69a9a291a0d265
; record: fc49b5f06c7e536b5cfa8361986ea03c5daa57a7ce5c209c832d3abbf9b246958fea8736374bf848f3d123c9468888e08f29124473d200d1a202624786055ffdb6bd04a7a8a96ec4a22fc0b6abd7c68be3338934625e6a3863a13c536da4c7ec9f293913edf520796ae6bb54bd3e106f076e29dcf7643e8c7d306adb6337490d6cac5d0951f05dc978946b1794b02c3213eccf0af3f867ca45f3e7ec867597c56e0652dd2164669cbf28a7c18ea0c8f7c47907bcae69d94a67632f293eb1330508a55aca8539dcd6b74a12a3c763dc32fccbe3655adca2fc92a278ef403e6fed0f4a35e6a3d261be0092cbb09fbd471ed0314b3077864ce55439a8fe00231210da65fff9a9851b326855cb4e7c457f60091d2ece0396396f8707b8aefda88309f20100000000803ff6c99c77ceb46e53ffffffffffffffffffffffff0100000080ac810fdcff800404492d010fff0102ffffffff2a90240002000000000000008803a2a40751e04734f2171e6b04e267e03e79f62e8e56765c554cca4f008b8605ba26b4c990c7f3da8970d1e8b2681b0800000020a980e2e44cdcd0ffffff7f9c2cc4c650f0ffff0000000013cfb1f80200000069c36e7ba2298eed02000000b0ec284611cb8d71b5f3a3ec6302779de379f44551ba6b9cfad0ddac78d9c8c5446c00fe1dc20e6980336c015d7f7f7fec1c712180ff66c700cd3701ef02870155559541c379e1e63f4201695d4e81e2007f8f80800008801487e10480a780e200eff3cd02006800013806d6f5716603277f64cc801007371a67ffd497f481dd209733d04bf89b085efee80f92ef0c498ae96e2499511610a7ec538445c22aa9a534783dc65b48d73a0f721665374b730bd66197f1161612c4a0a24d8dc9715e0599ad2e0b7885ef19cd7204d02daf5ff30367d2063e4e50609e417fa28afe2b25f8acb7de39e38ae1909bd692a3a4873867c7b6720a4e2318f8059d106dade40f9bf509714f87b7776b2ff008b9de4056f67cf5a3657be2ab4a903b519c457287906cbcf06069f037d4e221f7f617938037c9d63ee8dc5a73b2a6b00a8f77ed4dd98de8a4292ec2e50ed88c91a9ccfb589daedcc5c834b626caf4828fc0cda04c1d398ed1bd74a9d2d3a628ef75f0beeb07d69a43a753d2951bed446e79f171a088ec12c482dfea28de6c7b4dcd5e9183ed840025e7eee4ec576ba8dfe9f857dfaf02630e266a4888bb57d386195dc2b465f106ed6e68c2840ebbabbc380ec3c81d4fd3fde4b860d9f501ea0960df343167aab8835480149572aaea69cf798831dacf8a684c1ed2fd0a5b9aadb08219241aa9bcd57227a4e63750a3b1242cd2f116d917885a52295a485eb6430a9b3e3a50a7477473adb20b023ff85cb39e6d1adbf196ac4fd4ae86b11ae4f462dd8be4818ec416e1166d00bd3061cbd1c6a0461a34751d813fb3561529e4f1652d0cc94a99ef93623fab791de33f8270d070404935d33fcd2aefbe408981554a78fe14e3bf93b9f601784f76aefd4e57ae951860ecfedc7814458c07dbb30c456befbe91dbe57bd238dcea937ced5bfe3d7d
; leaves:
@case0.lds = internal addrspace(3) global [64 x [96 x i8]] poison, align 16
define amdgpu_kernel void @case0.main(ptr addrspace(1) %records, ptr addrspace(1) noalias readonly %common) nounwind {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %record = getelementptr [1120 x i8], ptr addrspace(1) %records, i32 %lane
  %own = getelementptr [96 x i8], ptr addrspace(3) @case0.lds, i32 %lane
  br label %b0
b0:
  %v4 = load volatile i8, ptr addrspace(1) %common, align 1
  %v5 = mul i8 %v4, %v4
  %v6 = and i8 %v5, 15
  %v7 = add i8 %v6, -1
  switch i8 %v7, label %b4 [i8 39, label %b5 i8 38, label %b1 i8 45, label %b1 i8 10, label %b4 i8 34, label %b5 i8 22, label %b4 i8 25, label %b1 i8 33, label %b1 i8 54, label %b5 i8 20, label %b4 i8 9, label %b4]
b1:
  %v15 = load float, ptr addrspace(1) %record, align 4
  %v19 = fcmp ole float %v15, %v15
  br label %b7
b4:
  br label %b5
b5:
  ret void
b7:
  %v21 = phi i32 [2, %b1], [%v31, %b7], [%v31, %b7]
  %v31 = add i32 %v21, -1
  %v32 = icmp sgt i32 %v31, 0
  %v39 = select i1 %v19, i70 164961319, i70 4459928615
  %v40 = select i1 %v32, i70 %v39, i70 0
  switch i70 %v40, label %b9 [i70 9, label %b7 i70 -1, label %b7 i70 19, label %b9 i70 3, label %b8]
b8:
  br label %b10
b9:
  %v48 = phi float [0xBD16816FC0000000, %b7], [0xBD16816FC0000000, %b7]
  store float %v48, ptr addrspace(1) %record, align 4
  br label %b10
b10:
  br label %b5
}
declare i32 @llvm.amdgcn.workitem.id.x()
