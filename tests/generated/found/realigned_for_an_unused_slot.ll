; in record 0, the bytes at 512 are 9048, not 5700
; machine: gfx90a -O2
; passes:
; lanes: 0
; common: 6f5b69faa60a853b44d53af8448c8af7dd8da93411bc51a573ea160000000000b4e472d8fc56478900000000008012c050dc02000000d4416ea4e4671c8bc40c1cd844cdd6aab7cc5da65a5100000000478180c98c8569e07fb57e3e737a905502b0628c3bbad2e72267e1ce15293d634002bd24e974135b01000000000000001f59d96cb6a7b6ca530c86bf710a9269
; record: 2f91cafdb237dcaf305fefb9dd0e492b1b54dd9716e705acd78fe3da89c17bf36634f98b2e403b1eb68522f3e5ea7b9bce0777a84d25ec3b6c46049d3e445d92248c80a524c4190617df6c2f3336382f3d6a9303a30c29f30ca9ab0c8004278aa65d427f48e969c5d25cfe8491593df3758ec9d67278437bbe8054228b938a411b04b518e72077a3de10ff2fbbb3686200ca61918fa3b34cd43b6baa47309fe32a58788c077bee757c499fbdc4605cce7fc74ef603759ecdd269c2c786ec82f0bd4040d4747f2326561e7066efb8aa5f0fe4fa2ab30bc1e9208b35d33ec6bc8e15e891dee933109f93aad16b7a39e1a56bee58c5f1c5901012cfa94c87a70529f9e350e3184fb1d42df82bba012fdea6077f507b6e6b4cd501f84f2db578556e5963f1ff0a02b6eb9b12d2a3ed93ffff00f1166c1e269b13bb1d9034291a15ff7f32466f160000001460d540fd7f3e290200000000000000e7b634ff5282cf9c98941c23c781ca69f997be15bf79d14ca32af9f50348f15f02376bbc6055b1370541366b33ad338972f8b9ae0f57c0cc0040000000000000000000000000000054b1e04e493036900f00000000000000db8abf44c00b66553b207af6f0bb8466c9e2fb653133ab2211c59b3049a20b2ff4089f93d62c876951c7a6801e0468f803e6cbad71817ee8597a688a6cfcbc9b8aad132e0b2a06f683aa97e85475238463ebec4d3c4ff0a47c792d360fa38014fd8242170fe314b6723571995b5c64e4a7eee047fb69b7be40791cc90b06f854651fa2a42428e41dde805fa7f7905e5fe9104e5e875bf25efc61c9ceab86db8bbd34d47e10c366badde51893d5d0e3874428a834e2ae87df485335ee6848328a121b53136acf7e5eb40f72be76b43233e41ac0f418c823b99322eb1247fd08c37ed2cc693b4f2875c4825865512e1a9a000000000000000000000000000000007f32466f160000000000000000000000ffffffff000000000000000000000000
; leaves: 0=03 1=00 2=00 3=00 504=3c 505=91 506=ca 507=fd 508=b2 509=37 510=dc 511=af 512=57 513=00 514=00 515=00 516=00 517=00 518=00 519=00
@case0.lds = internal addrspace(3) global [64 x [96 x i8]] poison, align 16
define i64 @case0.f2(ptr addrspace(1) %p0, i8 signext %p1, i64 signext %p2, i8 zeroext %p3, i64 signext %p4, i64 signext %p5, i8 zeroext %p6, i8 %p7, i8 zeroext %p8, i8 %p9) nounwind {
b0:
  %v2 = load i64, ptr addrspace(1) %p0, align 8
  ret i64 %v2
}
define i64 @case0.f3(ptr addrspace(1) %p0, i8 signext %p1, i64 signext %p2, i8 zeroext %p3, i64 signext %p4, i64 signext %p5, i8 zeroext %p6, i8 %p7, i8 zeroext %p8, i8 %p9) "amdgpu-num-vgpr"="64" {
b0:
  %v1 = call ptr addrspace(5) @llvm.stacksave.p5()
  call void @llvm.stackrestore.p5(ptr addrspace(5) %v1)
  ret i64 15
}
define internal fastcc zeroext i8 @case0.f1(ptr addrspace(1) %p0) "amdgpu-num-vgpr"="64" {
b0:
  %in688.1 = load i64, ptr addrspace(1) %p0, align 16
  %in672.0 = getelementptr i8, ptr addrspace(1) %p0, i32 672
  %in672.1 = load i8, ptr addrspace(1) %in672.0, align 16
  %in672.2 = trunc i8 %in672.1 to i1
  %v84 = alloca [3 x i8], align 64, addrspace(5)
  %v9 = getelementptr i8, ptr addrspace(1) %p0, i32 292
  %v10 = load i8, ptr addrspace(1) %v9, align 1
  br label %b1
b1:
  %v11 = phi i32 [3, %b0], [%v11, %b9]
  %v17 = trunc i8 %v10 to i1
  br i1 %v17, label %b3, label %b4
b2:
  %v79 = call {i64, i1} @llvm.uadd.with.overflow.i64(i64 %in688.1, i64 13)
  %v80 = extractvalue {i64, i1} %v79, 0
  %v81 = lshr i64 %v80, 57
  %v82 = select i1 %v17, ptr @case0.f2, ptr @case0.f3
  %v83 = tail call i64 %v82(ptr addrspace(1) %p0, i8 signext %v10, i64 signext %v80, i8 zeroext %v10, i64 signext %in688.1, i64 signext %v80, i8 zeroext %v67, i8 %v68, i8 zeroext %v67, i8 %v10)
  store i8 0, ptr addrspace(5) %v84, align 1
  store i32 %v11, ptr addrspace(1) %p0, align 4
  %v118 = getelementptr i8, ptr addrspace(1) %p0, i32 504
  store i64 %v80, ptr addrspace(1) %v118, align 8
  %v120 = getelementptr i8, ptr addrspace(1) %p0, i64 512
  store i64 %v81, ptr addrspace(1) %v120, align 8
  ret i8 1
b3:
  br label %b3
b4:
  br i1 %v17, label %b6, label %b7
b6:
  br label %b7
b7:
  %v67 = phi i8 [10, %b4], [127, %b6]
  %v68 = phi i8 [%v10, %b4], [%v10, %b6]
  %v72 = getelementptr i8, ptr addrspace(1) %p0, i64 334
  %v73 = load i8, ptr addrspace(1) %v72, align 1
  %v74 = trunc i8 %v73 to i1
  br i1 %v74, label %b8, label %b9
b8:
  ret i8 10
b9:
  br i1 %in672.2, label %b1, label %b2
}
define amdgpu_kernel void @case0.main(ptr addrspace(1) %records, ptr addrspace(4) noalias readonly %common) nounwind {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %record = getelementptr [720 x i8], ptr addrspace(1) %records, i32 %lane
  %own = getelementptr [96 x i8], ptr addrspace(3) @case0.lds, i32 %lane
  br label %b0
b0:
  %v88 = tail call fastcc zeroext i8 @case0.f1(ptr addrspace(1) %record)
  ret void
}
declare ptr addrspace(5) @llvm.stacksave.p5()
declare void @llvm.stackrestore.p5(ptr addrspace(5))
declare {i64, i1} @llvm.uadd.with.overflow.i64(i64, i64)
declare i32 @llvm.amdgcn.workitem.id.x()
