"""At -O0, narrow and double-word integers are taken apart during lowering."""
import re

import pytest
from support import DAGMILL, run

LOOP = """
define zeroext i8 @f(ptr %p, i8 signext %a, WIDE %w) !dbg !3 {
  br label %loop
loop:
  %sum = phi WIDE [%w, %0], [%next, %loop]
  %byte = phi i8 [%a, %0], [%mixed, %loop]
  %half = load volatile i16, ptr %p
  %wide = sext i16 %half to WIDE
  %next = add WIDE %sum, %wide
    #dbg_value(WIDE %next, !5, !DIExpression(), !7)
  %low = trunc WIDE %next to i8
  %mixed = xor i8 %byte, %low
  store i8 %mixed, ptr %p, !dbg !7
  %more = icmp slt WIDE %next, -5, !dbg !7
  br i1 %more, label %loop, label %done, !dbg !7
done:
  ret i8 %mixed, !dbg !7
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "next", scope: !3, file: !1, line: 2, type: !6)
!6 = !DIBasicType(name: "wide", size: BITS, encoding: DW_ATE_signed)
!7 = !DILocation(line: 2, scope: !3)
"""


@pytest.mark.parametrize(("triple", "bits"), [("mipsel-linux-gnu", 64), ("mips64el-linux-gnuabi64", 128)])
def test_lowering_leaves_legal_types_and_whole_variables(tmp_path, triple, bits):
    source, output = tmp_path / "f.ll", tmp_path / "f.o"
    source.write_text(LOOP.replace("WIDE", f"i{bits}").replace("BITS", str(bits)))
    result = run(DAGMILL, f"-mtriple={triple}", "-O0", "--verify", "--print-after=lower", source, "-o", output)
    types = set(re.findall(r":(i\d+)", result.stderr))
    assert "i32" in types and types <= {"i1", "i32", f"i{bits // 2}"}
    piece = rf"DW_OP_reg\d+ \w+, DW_OP_piece {bits // 16:#x}"
    assert re.search(f"{piece}, {piece}", run("llvm-dwarfdump-22", "--name=next", output).stdout)
