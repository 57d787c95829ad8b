; The address of a byval argument must not be reused once the stack pointer has moved.
; machine: release-1-fp32 -O0
; passes:
; lanes: 0
; common: 2a81617c5eb0b2f3a5efdc4713b10bf17f6eb1c3dfab1fd8405100000000000003625d2bfbbde12578eb077b1b267a84
; record: 65f21cb9841a0870e3ec179553d91e2a22e38b905c3fd4ea7ca5d709081760b29905d86dfa50149fdc208ca056e46ed613653b38d1263cfc5e03187bdea2d2542b14e124d84abaa7fdcaef7ae1a23be0bbd6d9ff489da2ae7e7cd620179b18ea695a6e0a004c5904ba681c2f30f2f060e9417f9eb9404f144f4f548bc9d714b2d2d46e288e33ff6a90665f7fc1c6eb4ccdb015bee599144c338bed5e9effbe1fc5589e3b53aed9f89c3da6fc873db02fde8eb78de130dab549c6894c96a36a5eab6bbdd70a19f5c1602965afe9b802adfb8e39ea722c8509c2f952d08b89d9ba95b3e960a309cc807ae5cb8444f86129f4c4aa0568255737886e218949599e9426ad1c08aff2456fb158e620e232c199a632701fb9aafb8c36a0a26713a14385fffffff83fea1014768b2df2f48534b9adc499625fd57fbc9b550765b885ca968a14e15f86968ca54ba8a6b9dedcbadd9b6899e7c0e3a466417f9a99ec0291ff08ae3c9450a425e954f84526c40e0b49a6f49b0137b1acb7a16895b7731fd4c2b9ccd80effd85801030a8cf413d837860f6fef4d8b40bd88ac151fdf0351e819b90ee9fcf909376bf50d2c66cc4b6e2051174ee294f716f2d1a53d610c087a7080688ae385ccbeac233033c0d36474c153d0b40f55cfcdec3a68cd0c50bf8e3c4366dddc1fd1a85a029ebaaf95b8a4054808ca2d1b9dbcd0337f0f7f8089f857e2393e2f83e770be8771a97fda02afa8e197bec48d8b187513145db0b627854aaf0a85d5104e5591624135df764f420f50749c658f53907055aad404d5fb58c98c241bb5fee177000a404a9a1819310b561ad1f0fb90176cd2745059af1638f7d6b2ad18039eedbb9b197630b1ae78685deee6c85836e5345002371554ecb426fa4283722e470367aab9af9be86d2e0eaa275ea326bb90d19034ce3ba3d74d8f712aa78c7aafe83c37cb06395291d7dacbd092849658134f7f5ae4f9169397dd70e1e1b33ac050741332aa4651f9d58442640000d90b8dd8316412401e8b9a86012ed500ebdca0bc00000040d8953740ffffffffffffffff0257cc8879fd2810d0a839694ee5c1558072b0cb0000000185084fec41b26e6b8000000065982c81fffffffffffffffa000ebe7b2ea6dd3007be4dd183d7855aa3eb04ee3d74af41396d9a9154831546b02ce611a7aa80c73164dfb128dde109a6e39dc4a7e67878c06681bcf8254517c48911482e804f08f4969fc5d2d741a3eb713e63d29cf7ca86bb551d476b9cdce9b6f4c427e0f361d24eb5509b7e06d87156c8df9c36aa073f8b76efffa7539919a3e0730046dfd9d004d15d9693556af943158ebd6afc4db8b5b6758be3155e504e8e15d192e18a337f0f7f000000000000000000000000
; leaves: 0=00 1=3f
@case0.common = global [48 x i8] c"\2A\81\61\7C\5E\B0\B2\F3\A5\EF\DC\47\13\B1\0B\F1\7F\6E\B1\C3\DF\AB\1F\D8\40\51\00\00\00\00\00\00\03\62\5D\2B\FB\BD\E1\25\78\EB\07\7B\1B\26\7A\84", align 16
@case0.own = internal global [96 x i8] zeroinitializer, align 16
define internal <4 x i8> @case0.f1(ptr %p0, i32 signext %p1, i32 zeroext %p2, <4 x i8> %p3, float %p4, i32 %p5, i64 signext %p6, i8 zeroext %p7, i64 %p8, <4 x i8> %p9, i32 %p10, double %p11, float %p12, <4 x i8> %p13, <4 x i8> %p14, i16 signext %p15, double %p16, i8 %p17, i32 %p18, i8 %p19, i8 %p20, double %p21, double %p22, i32 zeroext %p23, ptr byval([40 x i8]) align 16 %p24, i8 signext %p25, ptr byval([40 x i8]) align 8 %p26) nounwind {
b0:
  store volatile i16 %p15, ptr %p0, align 2
  ret <4 x i8> <i8 51, i8 127, i8 15, i8 127>
}
define void @case0.main(ptr %record) optsize {
b0:
  %v79 = alloca [40 x i8], align 16, addrspace(0)
  %v75 = alloca [40 x i8], align 16, addrspace(0)
  %v45 = alloca [40 x i8], align 16, addrspace(0)
  %v43 = alloca [40 x i8], align 16, addrspace(0)
  %v5 = call ptr @llvm.stacksave.p0()
  %v6 = getelementptr nuw i8, ptr %record, i32 288
  %v7 = load i32, ptr %v6, align 4
  %v8 = and i32 %v7, 127
  %v10 = alloca i8, i32 %v8, align 16, addrspace(0)
  store i8 63, ptr %v10, align 1
  %v23 = sext i8 63 to i16
  %v47 = call <4 x i8> @case0.f1(ptr %record, i32 signext %v7, i32 zeroext 4095, <4 x i8> <i8 -128, i8 -128, i8 -128, i8 -128>, float 0x404C800000000000, i32 1, i64 signext 3558989672129206918, i8 zeroext 63, i64 3558989672129206918, <4 x i8> <i8 1, i8 46, i8 -43, i8 0>, i32 %v7, double 0x4051000000000000, float 0xC7E8000000000000, <4 x i8> <i8 81, i8 -7, i8 -43, i8 -124>, <4 x i8> <i8 81, i8 -7, i8 -43, i8 -124>, i16 signext %v23, double 0x4051000000000000, i8 127, i32 -16, i8 63, i8 63, double 0x4051000000000000, double 0x4051000000000000, i32 zeroext %v7, ptr byval([40 x i8]) align 16 %v43, i8 signext -2, ptr byval([40 x i8]) align 8 %v45)
  call void @llvm.stackrestore.p0(ptr %v5)
  %v81 = call <4 x i8> @case0.f1(ptr %record, i32 signext 64, i32 zeroext %v7, <4 x i8> <i8 -128, i8 -128, i8 -128, i8 -128>, float 0xB883410E00000000, i32 64, i64 signext 1, i8 zeroext 63, i64 -1, <4 x i8> <i8 -128, i8 -128, i8 -128, i8 -128>, i32 %v7, double 0x4051000000000000, float 0x404C800000000000, <4 x i8> <i8 -128, i8 -128, i8 -128, i8 -128>, <4 x i8> <i8 -128, i8 -128, i8 -128, i8 -128>, i16 signext %v23, double 0x4051000000000000, i8 2, i32 64, i8 63, i8 3, double 0x4051000000000000, double 0x4051000000000000, i32 zeroext %v7, ptr byval([40 x i8]) align 16 %v75, i8 signext 87, ptr byval([40 x i8]) align 8 %v79)
  ret void
}
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
@cases = constant [1 x ptr] [ptr @case0.main]
