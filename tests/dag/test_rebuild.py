"""The rebuild's flat copy, and where it must start over."""
from pathlib import Path

import pytest
from support import TARGETS, compile_and_run

PROGRAM = """
@format = private constant [6 x i8] c"%d %d\\00"
@cell = global i32 0
@bytes = global [5 x i8] c"\\01\\02\\FD\\04\\05"
@count = global i32 5
declare i32 @printf(ptr, ...)
define i32 @main() {
entry:
  %count = load volatile i32, ptr @count
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i64 [4294967295, %entry], [%added, %loop]
  %address = getelementptr i8, ptr @bytes, i32 %i
  %byte = load i8, ptr %address
  %wide = sext i8 %byte to i64
  %added = add i64 %sum, %wide
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %count
  br i1 %more, label %loop, label %choice
choice:
  store i32 STORED, ptr @cell
  %again = load i32, ptr @cell
  %is_five = icmp eq i32 %again, 5
  br i1 %is_five, label %five, label %done
five:
  %shifted = lshr i64 %added, 32
  %high = trunc i64 %shifted to i32
  br label %done
done:
  %chosen = phi i32 [%high, %five], [-1, %choice]
  %low = trunc i64 %added to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %chosen, i32 %low)
  ret i32 0
}
"""


@pytest.mark.parametrize("stored, printed", [("%count", "1 8"), ("5", "1 8"), ("6", "-1 8")])
def test_a_branch_that_the_combiner_decides_after_split_values(stored: str, printed: str, tmp_path: Path) -> None:
    assert compile_and_run(PROGRAM.replace("STORED", stored), tmp_path, TARGETS["o32"]) == printed
