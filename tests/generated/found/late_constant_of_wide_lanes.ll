; A fold during legalization makes a vector of i64, where i64 itself is illegal.
; machine: msa-o32 -O2 -relocation-model=static
; passes: debugify
; lanes: 0
; common: 5d94d0ece8bdb405f99ef52d95e96de84d004415aa01ca86f4467a91faa32932
; record: 52c436fa740217673e5a3e74795fc051221b8c3aaf30f0a80c46c40bdd157b48a8dc50b59f35b311bb2dfc62a93847f9084f3ab3f9f4db707baebdca386a1b0f1b122e9bc4c6261217452c86970e1cbffed82ce0f836cc1dacb2e58b078481051f92bda7289a4c5e5d689050b6adfa69c363f88cad6cf349090bafb56821b314e869c3b6766ccc60cbe36631db19927b2e0d4817a2052ec9dbc22b38e68881ddaa5667c2b81abfc24bb9bbc5629ba23222a7d0919ff57fcb5fe9b243b3cfdcd0d69f6a59da5396545c71b7d5e5fba1bbca9ae5fe7ed709ef55a387bc7e4fd95e72857a8d3c787b52771ab678b70a126487fdba71aad52e762f8ba93355bb4c683716448ef855ca974a678b159f7710db3416586d05dff844ad60c1f53f96303e129844260040db6d5c569c30cc61b4070000000000000080400000000000000000000000004000008d25bb4b7bdc761a1d6181041fe6b43fcbc4a26db11823f64ae222468403648860cb1997beb2914f39bab245c229af66661500b2de8137a1fbd80a2974833ea6d26b8fca810d074d000000000000008000000000000000004000000000000000000000000000000000000000004000000000000000000000
; leaves: 0=02 1=00 2=00 3=00 4=00 5=00 6=00 7=00 8=02 9=00 10=00 11=00 12=00 13=00 14=00 15=00 16=02 17=00 18=00 19=00 20=00 21=00 22=00 23=00
@case0.common = global [32 x i8] c"\5D\94\D0\EC\E8\BD\B4\05\F9\9E\F5\2D\95\E9\6D\E8\4D\00\44\15\AA\01\CA\86\F4\46\7A\91\FA\A3\29\32", align 16
@case0.own = internal global [96 x i8] zeroinitializer, align 16
define void @case0.main(ptr %record)  {
b0:
  %in400.1 = load <3 x i128>, ptr %record, align 16
  %v10 = mul <3 x i128> %in400.1, <i128 0, i128 0, i128 0>
  %v12 = trunc <3 x i128> %v10 to <3 x i64>
  %v13 = call {<3 x i64>, <3 x i1>} @llvm.ssub.with.overflow.v3i64(<3 x i64> <i64 0, i64 0, i64 0>, <3 x i64> %v12)
  %v14 = extractvalue {<3 x i64>, <3 x i1>} %v13, 1
  %v20.at = getelementptr i8, ptr %record, <3 x i64> <i64 8, i64 1, i64 0>
  %v20 = call <3 x i64> @llvm.masked.gather.v3i64.v3p0(<3 x ptr> %v20.at, i32 1, <3 x i1> %v14, <3 x i64> <i64 2, i64 2, i64 2>)
  store <3 x i64> %v20, ptr %record, align 16
  ret void
}
declare <3 x i64> @llvm.masked.gather.v3i64.v3p0(<3 x ptr>, i32, <3 x i1>, <3 x i64>)
declare {<3 x i64>, <3 x i1>} @llvm.ssub.with.overflow.v3i64(<3 x i64>, <3 x i64>)
@cases = constant [1 x ptr] [ptr @case0.main]
