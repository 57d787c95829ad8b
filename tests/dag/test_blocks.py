"""Blocks that follow each other without a choice."""
from pathlib import Path

import pytest
from support import DAGMILL, TARGETS, compile_and_run, run

CHAIN = """
@format = private constant [3 x i8] c"%d\\00"
@start = global i32 20
declare i32 @printf(ptr, ...)
define i32 @main() {
entry:
  %start = load volatile i32, ptr @start
  br label %second
third:
  %pair = phi {i32, i32} [%made, %second]
  %value = extractvalue {i32, i32} %pair, 1
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  ret i32 0
unreached:
  br label %second
second:
  %passed = phi i32 [%start, %entry], [7, %unreached]
  %sum = add i32 %passed, 22
  %made = insertvalue {i32, i32} zeroinitializer, i32 %sum, 1
  br label %third
}
"""


def test_a_chain_passes_its_values_on(tmp_path: Path) -> None:
    assert compile_and_run(CHAIN, tmp_path, TARGETS["o32"]) == "42"


@pytest.mark.parametrize("level, jumps", [("-O0", 2), ("-O2", 0)])
def test_a_chain_is_one_block_when_optimized(level: str, jumps: int, tmp_path: Path) -> None:
    (tmp_path / "m.ll").write_text(CHAIN)
    graph = run(DAGMILL, "-mtriple=mipsel-linux-gnu", level, "--print-after=lower", "-filetype=null", tmp_path / "m.ll")
    assert (graph.stdout + graph.stderr).split().count("jump") == jumps
