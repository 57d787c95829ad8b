; A swap writes both of its registers, even one whose parameter starts as poison.
; machine: dsp-big-endian -O2
; passes:
; lanes: 0
; common: 6d82ec6f8ff5dd3579a32894bf6f2359801df5e49f7d1c2c16aa8962014a4b8b
; record: 930613572b265f85e7a87b4952d5a73c70be58671b8d45cd6bc6ba600bead45ddc0d220bf8f60207eb4d752f50485272efb199b91e5599506e8921b1a67671a2a5805f6b4c3525d91fe509e5829673d37fcf161231bda740b29e25e6d178b5e5d1393e103d2885ffc13caa2a77143d6ba5b0e114d98f72d8a3227ba9b5f834efa0639a9a55f6461e2bfc9ee9491fe6b2956ad7ee58379d6fe3ba6300cd71a18ea249c30d23dcd1b31551bea7d2a2cdeae4d71701530f82c8a46cb995dfea16b2cb98e251fcdfc120fdc069e8d9ced8c513a0319a6d5b35aba7890e435ad01db1a53657a5c145589a9d4dde16e9d6786b8f7adeb71e3eceabde499937ef20ff3525d766f5c117981230ba6dc5505462bbf7d5ad312412e2459a7adc88936ffc9600000000ddbd2a07635ac315bc7ef51bd95eba8cac009f081bfcd9b5866d6a1995ebb3c3cf67a07341bc178830bdacaafaae4a0d995097a713bee011f4dda828aafa23a75462320a65ae58aca01d07280ab492f517a76ee88128742fc340f97eb210d458891b6b450ad583b50e46457520ee75546581fddd1b0d7391b7e13e3bbc2c24f2b3bb8e90c811142ea18195cd3764b2e8abee3af689171680fc26cf8c00000000000000000000000000000007
; leaves: 0=ff 1=ff 2=ff 3=ff 4=ff 5=ff 6=ff 7=ff 8=ff 9=ff 10=ff 11=ff 12=ff 13=ff 14=ff 15=ff 16=ff 17=ff 18=ff 19=ff 20=ff 21=ff 22=ff 23=ff 24=ff 25=ff 26=ff 27=ff 28=ff 29=ff 30=ff 31=ff 32=ff 33=ff 34=ff 35=ff 36=ff 37=ff 38=ff 39=ff
@case0.common = global [32 x i8] c"\6D\82\EC\6F\8F\F5\DD\35\79\A3\28\94\BF\6F\23\59\80\1D\F5\E4\9F\7D\1C\2C\16\AA\89\62\01\4A\4B\8B", align 16
@case0.own = internal global [96 x i8] zeroinitializer, align 16
define void @case0.main(ptr %record) optsize {
b0:
  %in448.1 = load i128, ptr %record, align 16
  %in448.2 = trunc i128 %in448.1 to i70
  br label %b1
b1:
  %v15 = phi <5 x i64> [<i64 -1, i64 -1, i64 -1, i64 -1, i64 -1>, %b0], [%v16, %b1], [%v16, %b1]
  %v16 = phi <5 x i64> [poison, %b0], [%v15, %b1], [%v15, %b1]
  switch i70 %in448.2, label %b2 [i70 1, label %b1 i70 0, label %b1]
b2:
  %v24 = phi <5 x i64> [%v15, %b1]
  store <5 x i64> %v24, ptr %record, align 16
  ret void
}
@cases = constant [1 x ptr] [ptr @case0.main]
