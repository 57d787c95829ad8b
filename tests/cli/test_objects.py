"""Sections and symbols, read back by LLVM's and GNU's tools."""
import re
from pathlib import Path

import pytest
from support import DAGMILL, MAIN_TARGETS, TARGETS, Target, compile_ir, execute, link, run

GLOBALS = """
$shared = comdat any
@shared = linkonce_odr global i32 1, comdat
@text = private unnamed_addr constant [3 x i8] c"hi\\00", align 1
@wide = private unnamed_addr constant [2 x i16] [i16 1, i16 0], align 2
@pair = private unnamed_addr constant [2 x i32] [i32 1, i32 2]
@pointers = constant [3 x ptr] [ptr getelementptr (i8, ptr @text, i32 1), ptr @wide, ptr @later]
@more = hidden global [3 x ptr] [ptr @pair, ptr @maybe, ptr getelementptr (i8, ptr @later, i32 2)]
@later = private global i32 7
@offset = constant i32 trunc (i64 sub (i64 ptrtoint (ptr @more to i64), i64 ptrtoint (ptr @offset to i64)) to i32)
@odd = protected global {i24, <3 x i4>, i96} {i24 66051, <3 x i4> <i4 1, i4 2, i4 3>, i96 -2}
@zeros = internal global [100 x i8] zeroinitializer, align 64
@tentative = common global i64 0
@counter = thread_local global i32 1
@kept = global i32 2
@"odd name" = weak global i8 3, section "custom"
@maybe = extern_weak global i32
@unused = external global i32
@inside = alias i8, getelementptr (i8, ptr @odd, i32 1)
@llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"
"""


def compiled(text: str, folder: Path, target: Target, *flags: str, name: str = "m.o") -> Path:
    (folder / "m.ll").write_text(text)
    return compile_ir(folder / "m.ll", folder / name, target, *flags)


@pytest.mark.parametrize("target", MAIN_TARGETS, ids=lambda target: target.name)
def test_each_global_lands_where_it_belongs(target: Target, tmp_path: Path) -> None:
    code = compiled(GLOBALS, tmp_path, target)
    table = run("llvm-objdump-22", "-t", code).stdout
    for line in (r"w +O .data.shared\s+0+4 shared", r"g +O .data.rel.ro\s+\w+ pointers", r"\.hidden more",
                 r"\.protected odd", r"l +O .bss\s+0+64 zeros", r"\*COM\*\s+0+8 tentative", r"\.tdata\s+0+4 counter",
                 r"\.data.kept\s+0+4 kept", r"w +O custom\s+0+1 odd name", r"w +\*UND\*\s+0+ maybe", r"0+1 inside"):
        assert re.search(line, table), f"{line}\n{table}"
    assert "unused" not in table and "later" not in table
    sections = run("readelf", "-SW", code)
    for line in (r"\.rodata\.str1\.1 .* 01 AMS", r"\.rodata\.str2\.2 .* 02 AMS", r"\.rodata\.cst8 .* 08 +AM",
                 " WAR ", " WAG "):
        assert re.search(line, sections.stdout) and not sections.stderr, f"{line}\n{sections.stdout}"


@pytest.mark.parametrize("target", MAIN_TARGETS, ids=lambda target: target.name)
def test_data_links_to_the_same_image_as_its_text(target: Target, tmp_path: Path) -> None:
    def image(code: Path) -> str:
        run("ld.lld-22", "--entry=0", "--section-start=.data=0x100000", "--section-start=.rodata=0x200000", "-O0",
            "--section-start=.data.rel.ro=0x300000", "-znorelro", code, "-o", tmp_path / "image")
        return str(run("llvm-objdump-22", "-s", "-j.data", "-j.rodata", "-j.data.rel.ro", tmp_path / "image").stdout)

    text = compiled(GLOBALS, tmp_path, target, name="m.s")
    run("llvm-mc-22", f"-triple={target.triple}", "-filetype=obj", text, "-o", tmp_path / "assembled.o")
    ours = image(compiled(GLOBALS, tmp_path, target))
    assert ours == image(tmp_path / "assembled.o")
    assert re.search("010203" if target.name.endswith("be") else "030201", ours)


def test_more_sections_than_the_header_can_count(tmp_path: Path) -> None:
    count, target = 66000, TARGETS["o32"]
    variables = "".join(f"@v{i} = global i32 {i + 1}\n" for i in range(count))
    code = compiled(f"{variables}@last = global ptr @v{count - 1}\n", tmp_path, target, "-data-sections")
    (tmp_path / "main.c").write_text('#include <stdio.h>\nextern int *last;\nint main() { printf("%d", *last); }\n')
    program = link([code, tmp_path / "main.c", "-Wl,--gc-sections"], tmp_path / "program", target)
    assert execute(program, target) == "66000"


def test_an_object_past_four_gibibytes(tmp_path: Path) -> None:
    code = compiled("@vast = global {i8, [5000000000 x i8], ptr} {i8 1, [5000000000 x i8] zeroinitializer, ptr @vast}\n"
                    "@after = global i8 42\n", tmp_path, TARGETS["n64"])
    size, blocks = code.stat().st_size, code.stat().st_blocks
    listing = run("llvm-readelf-22", "-rsS", code).stdout
    with code.open("rb") as file:
        file.seek(int(re.findall(r"\.data +PROGBITS +\w+ (\w+)", listing)[0], 16) + 5000000016)
        last = file.read(1)
    code.unlink()
    assert size > 5 * 10**9 and blocks < 10000 and last == b"\x2a"
    assert re.search(f"0*{5000000008:x} .*R_MIPS_64.* vast", listing)


def test_a_got_too_large_for_short_offsets_gets_advice(tmp_path: Path) -> None:
    count = 17000
    (tmp_path / "m.ll").write_text("".join(f"declare void @f{i}()\n" for i in range(count)) + "define void @all() {\n" +
                                   "".join(f"call void @f{i}()\n" for i in range(count)) + "ret void\n}\n")
    command = (DAGMILL, "-mtriple=mipsel-linux-gnu", "-relocation-model=pic", tmp_path / "m.ll")
    assert re.search(r"warning: .*\+xgot", run(*command).stderr)
    assert not run(*command, "-mattr=+xgot").stderr


def test_private_names_stay_apart_from_made_up_labels(tmp_path: Path) -> None:
    names = ["cie", "BB2_2", "label.2.0", "block.8.1", "debug_cie", "entry.1"]
    (tmp_path / "m.ll").write_text(
        "".join(f"@{name} = private global i32 {1 << i}\n" for i, name in enumerate(names)) +
        "@place = global ptr blockaddress(@main, %sum)\ndefine i32 @main() uwtable {\nbr label %sum\nsum:\n"
        "%s0 = add i32 0, 0\n" +
        "".join(f"%v{i} = load volatile i32, ptr @{name}\n%s{i + 1} = add i32 %s{i}, %v{i}\n"
                for i, name in enumerate(names)) + f"ret i32 %s{len(names)}\n}}\n")
    target = TARGETS["o32"]
    for output, flags in (("m.o", []), ("m.s", ["-filetype=asm"])):
        compiled = compile_ir(tmp_path / "m.ll", tmp_path / output, target, *flags)
        assert execute(link([compiled], tmp_path / "program", target), target, status=63) == ""


def test_every_function_may_have_features_of_its_own(tmp_path: Path) -> None:
    """More of them than a worker keeps targets for."""
    (tmp_path / "m.ll").write_text("".join(
        f'define i32 @f{i}(i32 %x) "target-features"="{",".join(["+dsp"] * (i + 1))}" {{\n'
        f"%y = {f'call i32 @f{i - 1}(i32 %x)' if i else 'add i32 %x, 0'}\n%z = add i32 %y, 1\nret i32 %z\n}}\n"
        for i in range(100)) + "define i32 @main() {\n%r = call i32 @f99(i32 0)\nret i32 %r\n}\n")
    target = TARGETS["o32"]
    compiled = compile_ir(tmp_path / "m.ll", tmp_path / "m.o", target, "-j1")
    assert execute(link([compiled], tmp_path / "program", target), target, status=100) == ""


def test_a_jump_table_does_not_span_wide_gaps(tmp_path: Path) -> None:
    keys = [*range(1000), *range(2000, 9000, 1000)]
    (tmp_path / "m.ll").write_text(
        "define i32 @f(i32 %x) {\nswitch i32 %x, label %none [" +
        " ".join(f"i32 {key}, label %c{key}" for key in keys) +
        "]\nnone:\nret i32 0\n" + "".join(f"c{key}:\nret i32 {key * 7}\n" for key in keys) + "}\n")
    compiled = compile_ir(tmp_path / "m.ll", tmp_path / "m.o", TARGETS["o32"])
    assert re.search(r"\.rodata +4000 ", run("llvm-size-22", "-A", compiled).stdout)


@pytest.mark.parametrize("name", ["o32be", "n64"])
def test_fields_are_filled_in_wherever_their_bytes_waited(name: str, tmp_path: Path) -> None:
    """A module of this size keeps them all in memory. Under a limit they wait in a scratch file, and the code streams,
    with a gap where it has a field."""
    count, target = 12000, TARGETS[name]
    lines = [f"@v{i} = private global [2 x ptr] [ptr @v{(i + 1) % count}, ptr inttoptr (i32 {i} to ptr)]"
             for i in range(count)]
    lines.append("@first = global ptr @v0")
    lines.append("@ballast = global {i8, [9000000 x i8]} {i8 1, [9000000 x i8] zeroinitializer}")
    for i in range(40):
        field = f"ptrtoint (ptr @f{(i + 1) % 40} to i32), i32 ptrtoint (ptr @f{i} to i32)"
        prefix = f"prefix i32 sub (i32 {field})" if i % 20 == 19 else ""
        lines.append(f'define void @f{i}() {prefix} {{\ncall void asm sideeffect ".space 9000", ""()\nret void\n}}')
        lines.append(f"@pad{i} = global i8 {i + 1}, align {1 << i % 14}")
    (tmp_path / "main.c").write_text(f"""
        extern struct link {{ struct link *next; long number; }} *first;
        extern const char f0[], f19[], f20[], f39[], pad13[];
        int main(void) {{
          struct link *link = first;
          for (long i = 0; i < {count}; i++, link = link->next) if (link->number != i) return 1;
          if (link != first || (long)pad13 % 8192 || *pad13 != 14) return 2;
          return ((int *)f19)[-1] != f20 - f19 || ((int *)f39)[-1] != f0 - f39;
        }}""")
    kept = compiled("\n".join(lines), tmp_path, target, "-j4")
    spilled = compile_ir(tmp_path / "m.ll", tmp_path / "spilled.o", target, "-j1", "--max-memory=64M")
    assert kept.read_bytes() == spilled.read_bytes()
    execute(link([kept, tmp_path / "main.c"], tmp_path / "program", target), target)
