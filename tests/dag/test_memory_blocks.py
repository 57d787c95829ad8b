"""memcpy, memmove and memset of constant sizes, at each alignment, against Python's slices."""
import random
from pathlib import Path

import pytest
from support import MAIN_TARGETS, Target, compile_and_run

LENGTH = 256
PATTERN = bytes((37 * i + 11) % 256 for i in range(LENGTH))
DRIVER = f"""
#include <stdio.h>
extern void (*const functions[])(unsigned char *, int);
int main(void) {{
  for (int i = 0; functions[i]; i++) {{
    _Alignas(16) unsigned char bytes[{LENGTH}];
    for (int k = 0; k < {LENGTH}; k++) bytes[k] = 37 * k + 11;
    functions[i](bytes, 0x1a5);
    for (int k = 0; k < {LENGTH}; k++) printf("%02x", bytes[k]);
    puts("");
  }}
}}
"""
HEADER = """
@constant = private constant <{ [5 x i8], i16, i8, [2 x i32], [8 x i8] }>
  <{ [5 x i8] c"hello", i16 258, i8 -1, [2 x i32] [i32 7, i32 -3], [8 x i8] zeroinitializer }>, align 16
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memcpy.inline.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memmove.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
declare void @llvm.memset.inline.p0.i32(ptr, i8, i32, i1)
"""


def constant_bytes(target: Target) -> bytes:
    order = "big" if target.name.endswith("be") else "little"
    numbers = [value.to_bytes(size, order, signed=True) for value, size in ((258, 2), (-1, 1), (7, 4), (-3, 4))]
    return b"hello" + b"".join(numbers) + bytes(8)


def operation(rng: random.Random, kind: str, size: int, target: Target) -> tuple[str, bytes]:
    to_alignment, from_alignment = rng.choice([1, 2, 4, 8]), rng.choice([1, 2, 4, 8])
    to = to_alignment * rng.choice([1, 3])
    start = from_alignment * rng.choice([1, 3]) + (128 if kind.startswith("memcpy") else 0)
    base, data = "%bytes", PATTERN[start:start + size]
    if kind == "constant":
        kind, base, start, from_alignment = "memcpy", "@constant", rng.randrange(4), 1
        data = constant_bytes(target)[start:start + size]
    source, suffix = f"ptr align {from_alignment} %from", "p0.p0.i32"
    if kind.startswith("memset"):
        value, byte = rng.choice([("0", 0), ("-2", 0xfe), ("%byte", 0xa5)])
        source, suffix, data = f"i8 {value}", "p0.i32", bytes([byte]) * size
    volatile = int(rng.random() < 0.2)
    code = f"""%byte = trunc i32 %value to i8
  %to = getelementptr i8, ptr %bytes, i32 {to}
  %from = getelementptr i8, ptr {base}, i32 {start}
  call void @llvm.{kind}.{suffix}(ptr align {to_alignment} %to, {source}, i32 {len(data)}, i1 {volatile})"""
    return code, PATTERN[:to] + data + PATTERN[to + len(data):]


@pytest.mark.parametrize("target", MAIN_TARGETS, ids=lambda target: target.name)
def test_exactly_the_block_changes(target: Target, tmp_path: Path) -> None:
    rng = random.Random(target.name)
    cases = [operation(rng, kind, size, target) for size in [*range(35), 47, 64, 71, 99] * 2
             for kind in ("memcpy", "memcpy.inline", "memmove", "memset", "memset.inline", "constant")]
    module = [f"define void @f{i}(ptr %bytes, i32 signext %value) {{\n  {code}\n  ret void\n}}"
              for i, (code, _) in enumerate(cases)]
    table = "".join(f"ptr @f{i}, " for i in range(len(cases)))
    module += [HEADER, f"@functions = constant [{len(cases) + 1} x ptr] [{table}ptr null]"]
    (tmp_path / "driver.c").write_text(DRIVER)
    lines = compile_and_run("\n".join(module), tmp_path, target, beside=[tmp_path / "driver.c"]).split()
    assert len(lines) == len(cases)
    for line, (code, expected) in zip(lines, cases):
        assert line == expected.hex(), code
