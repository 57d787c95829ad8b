"""What is honoured has the right effect."""
import json
import random
import re

import pytest
from support import DAGMILL, TARGETS, compile_and_run, compile_ir, run

O32 = TARGETS["o32"]


def compiled(text, folder, *flags, name="out.o"):
    (folder / "module.ll").write_text(text)
    return compile_ir(folder / "module.ll", folder / name, O32, *flags)


def messages(text, *flags, status=0):
    return run(DAGMILL, "-mtriple=mipsel-linux-gnu", "-filetype=null", *flags, "-", input=text, status=status).stderr


SECTIONS = """
$count_group = comdat nodeduplicate
@first = global i32 1, section "anchors"
@count_group = global i32 1, section "counts", comdat
@follower = global i32 2, section "linked", !associated !0
@unwanted = constant i32 3, section "excluded", !exclude !1
@map = constant i32 4, section "__llvm_covmap"
!llvm.dependent-libraries = !{!2}
!llvm.linker.options = !{!3}
!llvm.commandline = !{!2}
!0 = !{ptr @first}
!1 = !{}
!2 = !{!"m"}
!3 = !{!"key", !"value"}
"""


def sections(code):
    """For each, its type, flags, link and bytes; and the group's kind."""
    found = json.loads(run("llvm-readobj-22", "-S", "-g", "--section-data", "--elf-output-style=JSON", code).stdout)[0]
    listed = [each["Section"] for each in found["Sections"]]
    names = "counts linked excluded __llvm_covmap .deplibs .linker-options .GCC.command.line".split()
    return ({each["Name"]["Name"]: (each["Type"]["Value"], each["Flags"]["Value"], listed[each["Link"]]["Name"]["Name"],
                                    each["SectionData"]["Bytes"]) for each in listed if each["Name"]["Name"] in names},
            found["Groups"]["Group"]["Type"]["Value"])


def test_sections_and_groups_are_as_llc_makes_them(tmp_path):
    ours = sections(compiled(SECTIONS, tmp_path))
    run("llc-22", "-mtriple=mipsel-linux-gnu", "-filetype=obj", tmp_path / "module.ll", "-o", tmp_path / "theirs.o")
    assert len(ours[0]) == 7 and ours == sections(tmp_path / "theirs.o")
    text = compiled(SECTIONS, tmp_path, "-filetype=asm", name="out.s")
    run("llvm-mc-22", "-triple=mipsel-linux-gnu", "-mcpu=mips32r2", "-filetype=obj", text, "-o", tmp_path / "again.o")
    assert sections(tmp_path / "again.o") == ours


CALLS = """
declare void @bad() "dontcall-%s"="no, thanks"
define void @f() "warn-stack-size"="100" {
  %%room = alloca [200 x i8]
  store volatile i8 0, ptr %%room
  call void @bad(), !srcloc !{i64 77}
  ret void
}
"""


def test_calls_and_frames_are_reported():
    assert re.search("error: .*function 'f': call to 'bad' .*no, thanks", messages(CALLS % "error", status=1))
    assert re.search(r"(?s)warning: .*'f'.*no, thanks.*warning: .*frame size \(2\d\d\) exceeds limit \(100\)",
                     messages(CALLS % "warn"))


def test_an_unknown_feature_gets_one_warning():
    text = "".join(f'define void @f{i}() "target-features"="+msb,+dsp" "own"="{i}" {{\n ret void\n}}\n' for i in (1, 2))
    assert messages(text, "-mattr=+nonsense").count("not a known feature") == 2
    assert "mips16" in messages(text, "-mattr=+mips16", status=1)
    assert messages("@x = global i8 0", "-mattr=-micromips") == ""


@pytest.mark.parametrize("end", ["\r", "\r\n", "\n"])
def test_a_comment_ends_with_its_line(end, tmp_path):
    lines = ["; first", "define i32 @f() { ; second", "  ret i32 %s", "}", ""]
    (tmp_path / "bad.ll").write_bytes((end.join(lines) % "%x").encode())
    (tmp_path / "good.ll").write_bytes((end.join(lines) % "1").encode())
    assert " f\n" in run("llvm-nm-22", compile_ir(tmp_path / "good.ll", tmp_path / "out.o", O32)).stdout
    errors = run(DAGMILL, "-mtriple=mipsel", "-filetype=null", tmp_path / "bad.ll", status=1).stderr
    assert "bad.ll:3:11:" in errors and "\n  ret i32 %x\n" in errors


def frame_size(text):
    return int(re.search(r"frame size \((\d+)\)", messages(text))[1])


def scoped(count, depth):
    """`count` nests of `depth` buffers, one after another, each behind a branch."""
    names = [[f"%b{i}.{k}" for k in range(depth)] for i in range(count)]
    lines = ["declare void @use(ptr)", 'define void @f(i1 %c) "warn-stack-size"="0" {', "call void @use(ptr null)"]
    lines += [f"{name} = alloca [64 x i8]" for nest in names for name in nest]
    for i, nest in enumerate(names):
        lines += [f"call void @llvm.lifetime.start(ptr {name})\ncall void @use(ptr {name})" for name in nest]
        lines += [f"br i1 %c, label %in{i}, label %out{i}", f"in{i}:", "call void @use(ptr null)", f"br label %out{i}",
                  f"out{i}:", *(f"call void @llvm.lifetime.end(ptr {name})" for name in nest)]
    return "\n".join([*lines, "ret void", "}"])


@pytest.mark.parametrize(("count", "depth"), [(2, 1), (3000, 1), (4, 700)])
def test_slots_are_shared_at_any_count(count, depth):
    assert 64 * depth <= frame_size(scoped(count, depth)) <= 64 * depth + 128


def random_scopes(rng, live, depth):
    """C whose buffers must keep their contents for as long as they are in scope."""
    name = f"b{rng.randrange(10**9)}"
    parts = [f"{{ char {name}[{rng.choice([8, 40, 200])}]; fill({name}, sizeof {name}, {name[1:]});"]
    for _ in range(rng.randrange(1, 4) if depth else 0):
        head = rng.choice(["", "if (next() & 1)", "for (int i = 0; i < 2; i++)"])
        parts += [head, random_scopes(rng, [*live, name], depth - 1)]
        parts += [f"check({each}, sizeof {each}, {each[1:]});" for each in (*live, name)]
    return "\n".join([*parts, "if (next() % 97 == 0) goto again; }"])


def test_shared_slots_never_overlap(tmp_path):
    rng = random.Random(1)
    (tmp_path / "scopes.c").write_text("""
    #include <stdio.h>
    #define KEPT __attribute__((noinline))
    static unsigned state, wrong, rounds;
    KEPT unsigned next(void) { return (state = state * 1103515245 + 12345) >> 16; }
    KEPT void fill(volatile char *at, int size, int seed) { while (size--) at[size] = seed + size; }
    KEPT void check(volatile char *at, int size, int seed) { while (size--) wrong += at[size] != (char)(seed + size); }
    int main(void) { again: while (rounds++ < 20) { %s } printf("%%u\\n", wrong); }
    """ % "\n".join(random_scopes(rng, [], 3) for _ in range(8)))
    assert compile_and_run(tmp_path / "scopes.c", tmp_path, O32) == "0\n"


def test_a_tail_call_is_found_behind_many_markers(tmp_path):
    ends = "call void @llvm.lifetime.end(ptr %room)\n" * 40
    text = (f"define internal i32 @f(i32 %n) {{\n%room = alloca i32\n%r = musttail call i32 @f(i32 %n)\n{ends}"
            "ret i32 %r\n}")
    assert "jal" not in compiled(text, tmp_path, "-filetype=asm", name="out.s").read_text()
