; What LLVM 14 wrote and later versions do not. old.out is how it must be read.
target datalayout = "e-p:64:64"
target triple = "mips64el-unknown-linux-gnuabi64"

%node = type { %node*, void (%holder)*, [2 x %holder]*, i8 addrspace(3)* }
%holder = type { %node }

@list = global %node { %node* @list, void (%holder)* null, [2 x %holder]* bitcast (%node* @list to [2 x %holder]*), i8 addrspace(3)* null }
@weak = extern_weak global i32
@chosen = global i64 select (i1 icmp eq (i32* @weak, i32* null), i64 1, i64 lshr (i64 ptrtoint (%node* @list to i64), i64 2))
@table = constant { [2 x i8*] } zeroinitializer
@entry = global i8** getelementptr inbounds ({ [2 x i8*] }, { [2 x i8*] }* @table, i32 0, inrange i32 0, i32 1)
@name = alias i8, bitcast (%node* @list to i8*)

declare void @llvm.lifetime.start.p0i8(i64, i8*)
declare void @llvm.masked.store.v2i32.p0v2i32(<2 x i32>, <2 x i32>*, i32, <2 x i1>)
declare <2 x i32> @llvm.experimental.vector.reverse.v2i32(<2 x i32>)
declare i32 @llvm.flt.rounds()
declare void @llvm.dbg.value(metadata, metadata, metadata)
declare void @llvm.dbg.declare(metadata, metadata, metadata)
declare i32 @print(i8* nocapture readonly, ...) argmemonly

define void @upgraded(<2 x i32> %v, <2 x i1> %mask) !dbg !4 {
  %slot = alloca <2 x i32>
  call void @llvm.dbg.declare(metadata <2 x i32>* %slot, metadata !5, metadata !DIExpression()), !dbg !6
  %bytes = bitcast <2 x i32>* %slot to i8*
  call void @llvm.lifetime.start.p0i8(i64 8, i8* %bytes)
  %reversed = call <2 x i32> @llvm.experimental.vector.reverse.v2i32(<2 x i32> %v)
  call void @llvm.masked.store.v2i32.p0v2i32(<2 x i32> %reversed, <2 x i32>* %slot, i32 4, <2 x i1> %mask)
  call void @llvm.dbg.value(metadata i32 %mode, metadata !5, metadata !DIExpression(DW_OP_LLVM_fragment, 0, 32)), !dbg !6
  %mode = call i32 @llvm.flt.rounds(), !dbg !DILocation(line: 9, scope: !4)
  %count = call i32 (i8*, ...) @print(i8* %bytes, i32 %mode), !range !{i32 0, i32 5}, !dbg !6
  ret void
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "old.c", directory: "/")
!4 = distinct !DISubprogram(name: "upgraded", file: !2, line: 3, isLocal: false, isDefinition: true, unit: !1)
!5 = !DILocalVariable(name: "both", scope: !4, type: !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed))
!6 = !DILocation(line: 4, column: 2, scope: !4)
