"""Sizes come from the module's datalayout, and from the target's only where that says nothing."""
import pytest
from support import TARGETS, bitcode, compile_and_run

SIZE = """
@format = private constant [3 x i8] c"%d\\00"
declare i32 @printf(ptr, ...)
define i32 @main() {
  %size = ptrtoint ptr getelementptr ({i8, TYPE}, ptr null, i32 1) to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 signext %size)
  ret i32 0
}
"""

BIT_FIELDS = """
int printf(const char *, ...);
#pragma pack(push, 1)
struct row { unsigned a : 12, b : 31, c : 31, d : 31, e : 23; long last; };
#pragma pack(pop)
struct row rows[3] = {{1, 2, 3, 4, 5, 6}, {7, 8, 9, 10, 11, 12}, {13, 14, 15, 16, 17, 18}};
struct { char first; __int128 wide; char last; } mixed[2] = {{19, 20, 21}, {22, 23, 24}};
volatile int one = 1;
int main(void) {
  printf("%d %d %ld %d %d", rows[one].a, rows[one].e, rows[one + 1].last, (int)mixed[one].wide, mixed[one].last);
}
"""


@pytest.mark.parametrize("layout, type, size", [
    ("", "i128", 32), ("e-m:e", "i128", 32), ("e-m:e", "i64", 16), ("e-i64:64-i128:128", "i128", 32),
    ("e-i64:64", "i128", 24), ("e-i64:64", "i96", 24), ("e-i64:64", "i256", 40), ("e-i8:8:32", "i64", 12)])
def test_the_size_of_a_struct(layout, type, size, tmp_path):
    text = f'target datalayout = "{layout}"\n' + SIZE.replace("TYPE", type)
    assert compile_and_run(text, tmp_path, TARGETS["n64"]) == str(size)


@pytest.mark.parametrize("version", [14, 16, 19, 22])
@pytest.mark.parametrize("name", ["n64", "n64be"])
def test_wide_bit_fields_of_each_clang(version, name, tmp_path):
    (tmp_path / "m.c").write_text(BIT_FIELDS)
    module = bitcode(tmp_path / "m.c", tmp_path / "m.bc", TARGETS[name], "-O0", clang=f"clang-{version}")
    assert compile_and_run(module, tmp_path, TARGETS[name]) == "7 11 18 23 24"
