; in record 0, the bytes at 3 are 7c, not 00
; machine: o32 -O2 -relocation-model=static
; lanes: 0
; common: fc8528ef79fd4b9dd511ea7399741d42d41d6b0cfd87d2aa1cdadbc6e7470d4b
; record: d8a9204dc4cf707ec74d6acc3bc8a55017bdf37d83625a809084996f9ecc18287057148cd3bca1da2ce7d8f8de2adc8e6f0c6c8494f065547abed30fbf091bb93e5a153c06e163d6ced360f6acdfcacd4779497fc83eee94e0d712f503d8fda3b02af2aa723309c4b9a8be24104abe5486370e002f39bea4beca25c925913fa7650f02d436be37f88f187e9e0619043787ba6a243714e00b0117468c06ab97fbdd2821e5d6d3bc4b080ee18ca037ab0a2d45ab41992eed3f84e4977f9a98ad1483c9f808d4cc2fa05b34574f6a221722f587068b3fc5eebf27e6813d127f6a63aef9e4b9d07a4f4c0f640e6c56bffb42059befac9222ac8b0f22df5d337478fa82f40f975f22794a7219685167f960602b213466d0179e3547d261b35238e2d758b299205a0e3f5940cd80c860504322c04800c205ffeeaa0046f7b330ab355b20c4deb7665fab3f00000000af9f9c0d47d3abe7004a00c877c5c5567cbb6a9bca6807bb25dc14bd9b1b5525d580a508cf176f3612a8166085349bf3f2a7db77acf2680292eaf082c10274069c6afcd247db2ff76f5ebb269f827412b25af3b845db88f088624609878f6dd175a3d8bfe98798698e1a54ca5864625d51f435bb000000000d0000000000000000000000
; leaves: 0=00 1=7c 2=00 3=00
@case0.common = global [32 x i8] c"\FC\85\28\EF\79\FD\4B\9D\D5\11\EA\73\99\74\1D\42\D4\1D\6B\0C\FD\87\D2\AA\1C\DA\DB\C6\E7\47\0D\4B", align 16
@case0.own = internal global [96 x i8] zeroinitializer, align 16
define void @case0.main(ptr %record)  {
b0:
  %in448.1 = load <2 x i32>, ptr %record, align 16
  %v92 = call <2 x half> @llvm.ldexp.v2f16.v2i32(<2 x half> <half 0xH001C, half 0xH0000>, <2 x i32> %in448.1)
  %v129 = insertvalue {{<2 x half>}, {half, half, <2 x half>, <2 x half>}, <2 x half>} {{<2 x half>} {<2 x half> <half 0xH5160, half 0xH5020>}, {half, half, <2 x half>, <2 x half>} {half 0xH5530, half 0xHC280, <2 x half> <half 0xH192A, half 0xH192A>, <2 x half> <half 0xHCC40, half 0xHCC40>}, <2 x half> <half poison, half poison>}, <2 x half> %v92, 2
  %v215 = extractvalue {{<2 x half>}, {half, half, <2 x half>, <2 x half>}, <2 x half>} %v129, 2
  store <2 x half> %v215, ptr %record, align 4
  ret void
}
declare <2 x half> @llvm.ldexp.v2f16.v2i32(<2 x half>, <2 x i32>)
@cases = constant [1 x ptr] [ptr @case0.main]
