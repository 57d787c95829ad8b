; gpu-emulator: 0x1950: s_lshr_b32 s5, s10, 16: s10 is beyond the 10 registers that the descriptor grants (in case0.main, workgroup (0, 0, 0), wave 0)
; machine: gfx942 -O2
; passes:
; lanes: 0
; common: 9bcae16dd338d6f89953c096c6d944f1c3fba1c76f1d723300000080d77f226700001f0003004f767000269f2400759a
; record: da1e57e7f9a5fb8c0e13c3392c5f6f4ed44a3c2fb892e6608b2c0f7d29b7a04749812e3b4c90b45ca740c7483becf6e58c340c5a3f6bda08e0c18029e931340b97997ca82e523a2b97aa227f2879bceedc4bfe505e168295013fe2fcb001470ebc1aa0c544e9670b2ba49127f60a2fd713cac423f46b1afb509e3fe2ba1a4e2c20bbd6bb0c7d2947cd9da6206eff2e54247e5991ddcbe09193ea5131b3658076bc3948a8780249d6b1bcfdc6895a6e9c1527fe67748abad7cbaad5091ab528a94a7f3901d8c6325a6ee0e3267abb12bd264e48d12fd92ba7ec0484064119156e40b3ab808475a44deffd3fe45c69da415ff12c14b3c6daf6f1fa76f0b09ab5545436d82656c18ba8b6a71f76637054c1dc05918e1cdae8231c378ec88353fe6fd248b850958e53690100ff7f35fe43cb5455a145a5fdffffffffffffffffffffc465eefffffffffff2c11a000000000018b76693fcffffff000000000000008068e7c11d51a01c600000000000003140b5443580c193e6340a5101cf8ed5662bfef246b05123bfb5294d4f2dd255242476327e513d959dd6c738cd6dd08c7c43645b64ade9e6621e7cb2ea5eb6b48fd6a0151bb5829f649632d22f45c39a7ca111c521e7410767e975c7c5fc3131c73a686bad357c51e765c9a564a67c7f531b6f4fa1ad30c5deec8006ac07a464e9498aec463786a081be52b338b7bfc2457faa6a8a28e3ea4c40bc01f3187506fa70a624b4d55ec1b3b7c533d4917813d260ccf8627ca25dc7241020e56845ca617aef74cc43265ff30225a525787f2c5e1e3e5ca67c1239edaba7abb9cb24ba8d9c971d2e3bb201e161b5346b5b9c5b824c8db884466aa581c6b9a349a96105e5cd0d801178e9178e256bbe61ff1fe6f20ba825afe383ec67272e328ef1fd1c5c948237143da28666634644da3c4c3bfb2c38543cd072562dcd8d036fa002f6a77d85778393132754120f49635f440db88c93eecea2776811462f078c0267fd25d4
; leaves: 0=00 1=00 2=00 3=00 4=00 5=00 6=37 7=40 8=00/00 9=00/00 10=00/00 11=00/00 12=00/00 13=00/00 14=00/00 15=00/00 16=00/00 17=00/00 18=00/00 19=00/00 20=00/00 21=00/00 22=00/00 23=00/00 24=00/00 25=00/00 26=00/00 27=00/00 28=00/00 29=00/00 30=00/00 31=00/00 456=00/00 457=00/00 458=00/00 459=00/00 460=00/00 461=00/00 462=00/00 463=00/00 472=00/00 473=00/00 474=00/00 475=00/00 476=00/00 477=00/00 478=00/00 479=00/00 512=00/00 513=00/00 514=00/00 515=00/00
@case0.lds = internal addrspace(3) global [64 x [96 x i8]] poison, align 16
define amdgpu_kernel void @case0.main(ptr addrspace(1) %records, ptr addrspace(4) noalias readonly %common) "frame-pointer"="all" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %record = getelementptr [720 x i8], ptr addrspace(1) %records, i32 %lane
  %own = getelementptr [96 x i8], ptr addrspace(3) @case0.lds, i32 %lane
  br label %b0
b0:
  switch i40 182264651466, label %b4 [i40 182264651467, label %b5 i40 -22292528, label %b1 i40 182264651468, label %b3 i40 182264651470, label %b4]
b1:
  %v83 = load double, ptr addrspace(1) %record, align 8
  br label %b4
b3:
  br label %b4
b4:
  %v52 = phi [3 x {double, <4 x i16>, i16}] [poison, %b0], [poison, %b0], [[{double, <4 x i16>, i16} {double 0xC074200000000000, <4 x i16> <i16 1, i16 -2, i16 -459, i16 -13501>, i16 -1561}, {double, <4 x i16>, i16} {double 0xC032000000000000, <4 x i16> <i16 0, i16 0, i16 0, i16 0>, i16 1}, {double, <4 x i16>, i16} {double 0x404A000000000000, <4 x i16> <i16 1, i16 1, i16 1, i16 1>, i16 0}], %b1], [[{double, <4 x i16>, i16} {double 0xC03D000000000000, <4 x i16> <i16 poison, i16 -3, i16 -2, i16 9>, i16 0}, {double, <4 x i16>, i16} {double 0xE57DA8CBA4850352, <4 x i16> <i16 3, i16 511, i16 0, i16 0>, i16 2}, {double, <4 x i16>, i16} {double 0x2DD0000001000000, <4 x i16> <i16 -1975, i16 -1975, i16 -1975, i16 -1975>, i16 0}], %b3]
  %v54 = phi double [0x4037000000000000, %b0], [0x4037000000000000, %b0], [%v83, %b1], [0xC025000000000000, %b3]
  %v113 = getelementptr i8, ptr addrspace(1) %record, i32 456
  store <4 x i16> <i16 poison, i16 poison, i16 poison, i16 poison>, ptr addrspace(1) %v113, align 8
  %v118 = extractvalue [3 x {double, <4 x i16>, i16}] %v52, 2
  %v119 = extractvalue {double, <4 x i16>, i16} %v118, 0
  %v120 = getelementptr i8, ptr addrspace(1) %record, i64 472
  store double %v119, ptr addrspace(1) %v120, align 4
  %v122 = extractvalue {double, <4 x i16>, i16} %v118, 1
  %v123 = zext <4 x i16> %v122 to <4 x i64>
  store <4 x i64> %v123, ptr addrspace(1) %record, align 4
  %v126 = extractvalue {double, <4 x i16>, i16} %v118, 2
  %v127 = sext i16 %v126 to i32
  %v128 = getelementptr i8, ptr addrspace(1) %record, i64 512
  store i32 %v127, ptr addrspace(1) %v128, align 16
  store double %v54, ptr addrspace(1) %record, align 8
  br label %b6
b5:
  br label %b6
b6:
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
