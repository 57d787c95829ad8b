; in record 1, the bytes at 0 are a5ffffff, not 00000000
; machine: gfx1100 -O2
; passes:
; lanes: 0
; common: dbd079907e0f31db22409289103ba8ff4ac70a00a4cb4db9011f80d435a49f5eabf3dfada9a1074a0080d916abd20100ee4c49ffffffffff03f53916104d7963c0efd950e3e47609bd1ce4255927cb4f240730c27c69b9d463e752aa4c833a36eaea0100bd28e1c2020000000000000000a680a341a718627ca49873bdebc96f00017f1d9d48efb939827196d6475633
; record: be14af6914273560fa504c1ba32b865073da74d483bec5f4a197327084e0fd65aa8fdef660fd870961e15ceaaee64fd0f060838f5ea564e6dc254d1d39ffb40e21c0e849160a99b2cdb15bd59beb17fff752eb9286b126bb108bac25dcce153aedf1a19ea8df69fcbecede42e01f8ada4414ea9c89c0b9cbb7c03e48a5ddf28134bc8ac517b3c109ef91d5f03603dcfd67fae7c4c279408c9506137ba07cad9975602a952fca9038ae4c99aa2c57c095b217ef555cde6aaf815b47b40aadc50ca3bcfdbd7e860b695ea33ce079a1570f28f3706b1c953dd975d42aac2216b71c4208ce74ac011c13748cc17a8f0963958f2fbf1c09980bbb94495dbcbedc715fedd5da575f5d11f0f9077573fa21d545271e3a7b85f7d37cc974ab1f91a605b47f8184641097ddd4343593f74075c81ee1d823e4d4d440c2b2807aca7f8d290300994b00a5190700de7fd487f569bda13ea579bb376ff6a27f9434864a14cf8977c3f44fd428d8f14a311d7f1df52f9af14d5c29eb00c7eccb3e32d3ff0f00009bdb187a6fc8e25fcc992a87b987b1222f1c0002a9bb4deb15d6aac886c8b22e311abdb2ee0f75cc98fb1d4c7330698bbdfb021a54817892dd82038e6ae210b1d09f439950e21465bf1c944abd6cb8f08bde4ff3437c1f28e90ea2e6df5e8d09c5d298eea8357b9ae24e8c0b4738035e167ce775cfd67d4fdb71285668874d9c13e89bfd98fd7d94558f0d094ac64a7d0e2bb6f06f5fc1843691e7320ca0cd9d356ca9cfc18beef0bf48e66e1c770de93819c24d871b1d5bf6fb2c01ecdab19500000000000000000000000000000000000000000000000000000000000000000100000000000000000000000000000003000000000000000000000000000000
; leaves: 0=00 1=00 2=00 3=00
; record: cd227adbe04315fe82da26117fcc8d16f2b273470575c8c73e57949c4bb7f7314d257ee1446bc9b08b828950f686e5a427b2d0802cabdd0d032d38980d28766b703487717d61729cfd3d0f9655bab368fec985f6233657019b5b0ca00bd5913818ed5b156915c94a32893131e56281742ae85c18d684eeae37765bc7b2eb8f620815b4f75c3391a2f0062251192bd14c4513503cbbb243f4fb86b4ba77588cbaf65731454051b46aebc4cb52f4948273d346f8ae35d5962fa67b8ef49c426ed1c36c97bfb3a5a96ac9e9babb0a06cc46f849b229300dc4facfa97320fd7c0f1d799140a8b0b5f3b627b1b14d7f920ca7029a88ac7d31c8d54bdc907d43de216d599be1a7f318c2d2d3791b118c471e73966af3c5909c5afdb3872d3e426ef57e8078decadfa0f958e2f0b29f4518bddb637a48b6d05671bc9314126c00243bd67fc24d130cff0ec880002884a8e3f663693a3af77147111ffc033fc6d5b7e731effe26edbecefa040dd3768d57b49c9ec10a44cc34b213f4001b05604ac5443f09bb8feec2a1df8a887ebdd2ba101670b6d09ec8833a4910b48d86073c354b51cc1deb060118c8ccf1a2a38cfeffffff800086d5acdce6fbb23412c87c6b4b3199cbecb3d113489f6b0e7e16e95d1cd0f6c0417606532cd80e15ee9465ceb1761a1f795bd2674011ad94144bcb720348babee15809a5eb0478040f574fdfd9f6d1a9a0ae026706b5017d9ab8b5959d5b7571a8d067ebc164aacf2e3d27365cebef554ae85b4cae637a877ec1628c0e657ef621dcc772b36f8c4cb53241a6d29800000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003000000000000000000000000000000
; leaves: 0=00 1=00 2=00 3=00
@case0.lds = internal addrspace(3) global [64 x [96 x i8]] poison, align 16
define fastcc signext i8 @case0.f1(ptr addrspace(1) %p0, i16 zeroext %p1, i16 zeroext %p2, i64 %p3, i16 signext %p4, i16 %p5) nounwind {
b0:
  ret i8 0
}
define internal fastcc signext i8 @case0.f2(ptr addrspace(1) %p0, i16 zeroext %p1, i16 zeroext %p2, i64 %p3, i16 signext %p4, i16 %p5)  {
b0:
  ret i8 0
}
define internal fastcc signext i8 @case0.f0(ptr addrspace(1) %p0, i32 zeroext %p1, i8 signext %p2) "amdgpu-num-vgpr"="64" {
b0:
  %v6 = icmp sge i8 %p2, -1
  %v7 = select i1 %v6, ptr @case0.f1, ptr @case0.f2
  %v17 = tail call fastcc signext i8 %v7(ptr addrspace(1) %p0, i16 zeroext 512, i16 zeroext 512, i64 1644483357456463665, i16 signext -1091, i16 -1091)
  ret i8 %v17
}
define amdgpu_kernel void @case0.main(ptr addrspace(1) %records, ptr addrspace(4) noalias readonly %common)  {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %record = getelementptr [640 x i8], ptr addrspace(1) %records, i32 %lane
  %own = getelementptr [96 x i8], ptr addrspace(3) @case0.lds, i32 %lane
  br label %b0
b0:
  %in608.1 = load i8, ptr addrspace(1) %record, align 16
  %in608.2 = trunc i8 %in608.1 to i1
  %v3 = call ptr addrspace(5) @llvm.stacksave.p5()
  %v8 = alloca i8, i32 3, align 16, addrspace(5)
  switch i32 706378, label %b4 [i32 3, label %b4 i32 2147483647, label %b1 i32 0, label %b4 i32 2, label %b4 i32 1, label %b1]
b1:
  br label %b3
b3:
  br label %b4
b4:
  switch i5 -1, label %b5 [i5 2, label %b3 i5 1, label %b6]
b5:
  %v140 = phi i32 [3, %b4], [%v168, %b5]
  store i8 0, ptr addrspace(5) %v8, align 1
  %v168 = add i32 %v140, -1
  %v169 = icmp sgt i32 %v168, 0
  %v171 = and i1 %in608.2, %v169
  %v172 = xor i1 %v171, true
  br i1 %v172, label %b6, label %b5
b6:
  %v214 = tail call fastcc signext i8 @case0.f0(ptr addrspace(1) %record, i32 zeroext 706378, i8 signext -92)
  %v216 = load i8, ptr addrspace(5) %v8, align 1
  %v217 = sext i8 %v216 to i32
  store i32 %v217, ptr addrspace(1) %record, align 4
  call void @llvm.stackrestore.p5(ptr addrspace(5) %v3)
  ret void
}
declare ptr addrspace(5) @llvm.stacksave.p5()
declare void @llvm.stackrestore.p5(ptr addrspace(5))
declare i32 @llvm.amdgcn.workitem.id.x()
