; the program exited with -7
; machine: dsp -O2
; passes:
; lanes: 0
; common: 9a7f75da9157903cc13e88ec68b832aa1a121e9a00000080e53abe2572ab0429
; record: ebe353d23d5974f8d2bdd099ea540f4c3a8c89e18785994a58bf45cb3168903bd375aab161f03f1ee2b108f3297159be9673d801613a6b2a07abe6624da9e304b41e0644ad1dca69cdf1c995b3483025db2d619cdc86d16d388e23a034f8a901abc250c5d6d17d7eb3b3faff35a05ab8ce120fd85d649e451aca9fdb16255859f95cd13a4fd8680f996a909cde9e5aa83eeaa4e9673804785c1862abaa6a42457c82422ebbf75984263c41e9cd7a1077bf1c2a4de9a8a713d3aa9b309a5d52d6f3d2fccb0105fd4d7dcb853ac648bc0167e09316e41b79f131d9885df99e0136cbb8fa0e0ae1f8d66ac0f329dfbf213f60c031ab1aa0306e8a78540ef8d7fa99cc3bf2d54bc08780180d1fcc3812847aa59a31c6ff6d37d74230a123a7c5696502004fbcbd16944700000000000000806b4669f64ab60632026dffc508fd1cced0db264e78f74c4a379f2861d80b779502000000000000000000000000000000
; leaves:
@case0.common = global [32 x i8] c"\9A\7F\75\DA\91\57\90\3C\C1\3E\88\EC\68\B8\32\AA\1A\12\1E\9A\00\00\00\80\E5\3A\BE\25\72\AB\04\29", align 16
@case0.own = internal global [96 x i8] zeroinitializer, align 16
define void @case0.main(ptr %record) optsize {
b0:
  %in336.1 = load i32, ptr %record, align 16
  %v1 = alloca [48 x i8], align 16, addrspace(0)
  switch i32 %in336.1, label %b2 [i32 24, label %b1 i32 27, label %b1 i32 25, label %b2 i32 16, label %b2 i32 64, label %b1 i32 18, label %b2]
b1:
  %v16 = getelementptr i8, ptr %v1, i32 17
  %v17 = load <1 x i32>, ptr %v16, align 4
  store <1 x i32> %v17, ptr %record, align 4
  br label %b1
b2:
  ret void
}
@cases = constant [1 x ptr] [ptr @case0.main]
