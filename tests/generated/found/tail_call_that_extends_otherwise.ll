; A result that comes zero-extended cannot be passed on as a plain one.
; machine: dsp-n64 -O2
; passes:
; lanes: 0
; common: 2767e556fcb889a9cfa9db12f6f8dfad98d055f31980bc90c30bfefa87720e53
; record: 1eb756d55eae556dc8445a54bce1fac1ade3ae1ff30f81ecb314ddc47c5a82164a479b85175e8ce3bde531f87e14e4d1c974d87a0f4feb242b9d151db3a6899787279984f25da0649625a396a9f537342fb226cc3089a07171dc81a9bed2ff50996196c1c50915a90905b090be692ee962ab37d2755f29af53bec6a977c1a53827c3912e123c528c7c5baf0098f40802dac95d9611a6bdea716e72ead761e6097aaa4725fe8ef9e6447a3bba912b4eaf5819f15befac4843f08edf172f1be9c0dcce388afb8583428449afd5d063709c18a684fc93f7e8cd709bc36f59915002240ae379ae9c2d2685c2844360fbe71afaa9c3d401750dab1277023c22dba300e618c33600a4cb1a4cb832d419836a10ac92b7b2e6832271de059a28cc40145c7fbf229d2df5ffff000000803e0d1da13354edff2cc1e052ffffffff7f5e6922fcb3db02000000000140205512bf8c9f0bc0d54f44292f7284fa73b43c64389879ae53e51a72fb0ddaf93150baa73c9bc1c3def69c0fffe74a532e6285c6bd7330e9a34df16ec03c6b1b4cf0c107ed87e4f8bbc31059865762ad8b1315d9b0440b9736196866eb605cba0f28923ee0be78e3b6b939e3c3730d1b1dd7f1d588ff519880c278a7ff7ac73996ff9a27192c466da04b78e0e58a8efa2f9ae3c416a166a8daff000000000000000000000000
; leaves: 0=00 1=00 2=00 3=80 4=ff 5=ff 6=ff 7=ff
@case0.common = global [32 x i8] c"\27\67\E5\56\FC\B8\89\A9\CF\A9\DB\12\F6\F8\DF\AD\98\D0\55\F3\19\80\BC\90\C3\0B\FE\FA\87\72\0E\53", align 16
@case0.own = internal global [96 x i8] zeroinitializer, align 16
define internal fastcc zeroext i32 @case0.f2(ptr %p0) optsize {
b0:
  ret i32 -2147483648
}
define fastcc i32 @case0.f1(ptr %p0, i8 signext %p1, half %p2)  {
b0:
  %v8 = tail call fastcc zeroext i32 @case0.f2(ptr %p0)
  ret i32 %v8
}
define internal zeroext i32 @case0.f0(ptr %p0)  {
b0:
  %v13 = tail call fastcc i32 @case0.f1(ptr %p0, i8 signext 44, half 0xH52E0)
  %v150 = sext i32 %v13 to i64
  store i64 %v150, ptr %p0, align 2
  ret i32 %v13
}
define void @case0.main(ptr %record)  {
b0:
  %v3 = tail call zeroext i32 @case0.f0(ptr %record)
  ret void
}
@cases = constant [1 x ptr] [ptr @case0.main]
