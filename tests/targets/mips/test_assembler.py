"""Our assembler against GNU as, and what only a compiler's assembler has to do."""
import re

import pytest
from mips_tools import module_asm, section_bytes
from support import DAGMILL, run

SOURCES = {
    "forward": """
        .word (end - start) / 4, size * 2, (end - start) + (2f - 1f), later
        .byte 2f - 1f
        .space gap
start:  .uleb128 end - start
1:      .fill 200, 1, 7
2:      .balign 4
        addiu $2, $3, end - start
end:    size = end - start
        gap = 3
        later = 5
""",
    "aligning": """
begin:  .byte 1
moved:  .word moved - begin
        .byte 2
        .half 3
        .byte 4
        .4byte 5
        .dword 6
        .align 0
        .byte 7
        .word 8
        .org 64, 9
""",
    "patterns": """
        .dc.w 10
        .balignw 8, 0x1122
        .dc.a 11
        .p2alignl 4, 0x33445566
        .dc.b 12
        .balign 4, -1
        .dc.l 13
""",
    "macros": r"""
        .macro pair a b=2 rest:vararg
        .byte \a, \b
        .ifnb \rest
        pair \rest
        .endif
        .endm
        pair 1 3
        pair b=4, a=5
        pair 1 + 1, (2 * 3), 7, 8, 9
        .macro early n
        .iflt \n
        .exitm
        .endif
        .byte \n
        .endm
        early -1
        early 6
        .irpc digit, 135
        .byte \digit
        .endr
        .irp name, "a b" c
        .ascii "\name"
        .endr
        .ifeqs "x", "x"
        .byte '\n', 5UL
        .endif
""",
    "modes": """
        .set noreorder
        .set push
        .set arch=r4000
        beqzl $2, .+8
        .set pop
        bgel $2, $3, 1f
        bleul $2, $3, 1f
        divu $2, $3, 7
        rem $2, $3, 70000
        .set at=$26
        sgt $2, $3, 70000
        .set mt
        dvpe
        mftc0 $2, $12, 1
        yield $3
        .set arch=octeon
        bbit0 $2, 40, 1f
        cins $2, $3, 35, 4
1:      ulhu $2, 4($3)
""",
}


def ours(folder, text, *flags):
    (folder / "source.ll").write_text(module_asm(text))
    run(DAGMILL, "-mtriple=mipsel-linux-gnu", "-mcpu=mips32r2", *flags, folder / "source.ll", "-o", folder / "own.o")
    return folder / "own.o"


def gnu(folder, text):
    (folder / "source.s").write_text(text)
    run("mipsel-linux-gnu-as", "-march=mips32r2", folder / "source.s", "-o", folder / "gnu.o")
    return folder / "gnu.o"


@pytest.mark.parametrize("name", SOURCES)
def test_gives_the_bytes_of_gnu_as(tmp_path, name):
    section = ".text" if name == "modes" else ".data"
    own, expected = (section_bytes(assemble(tmp_path, f"{section}\n{SOURCES[name]}"), section).rstrip(b"\0")
                     for assemble in (ours, gnu))
    assert own.hex(" ", -4) == expected.hex(" ", -4)


def rules_of(report):
    rows = [line.split() for line in report[report.rindex("LOC"):].strip().splitlines()]
    return [rows[0], *([int(row[0], 16) - int(rows[1][0], 16), *row[1:]] for row in rows[1:])]


def test_frames_are_those_of_gnu_as(tmp_path):
    text = """
f:      .cfi_startproc
        .cfi_signal_frame
        .cfi_personality 0, routine
        .cfi_lsda 0x1b, table
        addiu $sp, $sp, -32
        .cfi_adjust_cfa_offset 32
        .cfi_rel_offset $ra, 28
        .cfi_offset 16, 8
        .cfi_remember_state
        nop
        .cfi_def_cfa $fp, 64
        .cfi_register $17, $2
        .cfi_undefined 18
        .cfi_val_offset $sp, -8
        nop
        .cfi_restore_state
        .cfi_adjust_cfa_offset -16
        .cfi_restore $ra
        .cfi_escape 0x08, 19
        nop
        .cfi_endproc
"""
    own, expected = (run("readelf", "--debug-dump=frames-interp", assemble(tmp_path, text)).stdout
                     for assemble in (ours, gnu))
    assert '"zPLRS"' in own
    assert rules_of(own) == rules_of(expected)


def test_relocations_and_flags_reach_the_object(tmp_path):
    text = ".module mt\n.reloc 1f, R_MIPS_JALR, callee\nnop\n1: jalr $25\n.reloc 0, BFD_RELOC_NONE, kept\n"
    report = run("readelf", "-rA", ours(tmp_path, text, "-mattr=+virt")).stdout
    for fact in r"00000004 .* R_MIPS_JALR .* callee", r"00000000 .* R_MIPS_NONE .* kept", "MT ASE", "VZ ASE":
        assert re.search(fact, report)


def functions(*texts):
    return "".join(f'define void @f{number}() {{\n call void asm sideeffect "{text}", ""()\n ret void\n}}\n'
                   for number, text in enumerate(texts))


def test_strings_stay_lines_of_the_text():
    """Linux's build reads its offsets from these."""
    module = functions(r".ascii \22->A 1 a\22", r".ascii \22->BC 22 b\22")
    text = run(DAGMILL, "-mtriple=mipsel", "-filetype=asm", "-", "-o", "-", input=module).stdout
    assert re.findall(r'(?m)^\s*\.ascii\s*"(->.*)"', text) == ["->A 1 a", "->BC 22 b"]


@pytest.mark.parametrize(("module", "message"), [
    (module_asm("1: .space 1 - (2f - 1b)\n2:"), "depends on itself"),
    (module_asm(".word missing * 2"), "expected a constant"),
    (module_asm(".cfi_startproc\nnop"), "lacks a .cfi_endproc"),
    (module_asm(".cfi_offset 31, -4"), "no .cfi_startproc"),
    (module_asm(".cfi_startproc\n.cfi_offset 31, -3"), "not aligned"),
    (module_asm(".exitm"), "outside any macro"),
    (module_asm(".macro m a:req\n.endm\nm"), "requires"),
    (module_asm(".module softfloat"), "another floating-point ABI"),
    (module_asm("dvpe"), "CPU does not have"),
    (module_asm(".reloc nowhere, R_MIPS_32, x"), "expected a place"),
    (module_asm("nop\n.org 2"), "backward"),
    (functions(".cfi_startproc"), "already has a frame"),
    (module_asm("n = 0") + functions(r"n = n + 1\0A.word n"), "function 'f0': assembly changes the constant 'n'"),
    (functions(r".ifndef id\0Aid = 0\0A.endif\0Aid = id + 1"), "changes the constant 'id'"),
], ids=lambda value: value[-16:])
def test_refuses(module, message):
    assert message in run(DAGMILL, "-mtriple=mipsel", "-", "-filetype=null", input=module, status=1).stderr


def test_a_rule_reaches_the_table_of_a_function_with_branches(tmp_path):
    """Its assembly is also measured, on the side. Zig's entry point is such a function."""
    (tmp_path / "m.ll").write_text(
        'define void @f(i1 %c) nounwind {\ncall void asm sideeffect ".cfi_undefined $$ra", ""()\n'
        'br i1 %c, label %a, label %b\na:\ncall void asm sideeffect "nop", ""()\nbr label %b\nb:\nret void\n}\n')
    run(DAGMILL, "-mtriple=mipsel", tmp_path / "m.ll")
    assert "DW_CFA_undefined: r31" in run("readelf", "--debug-dump=frames", tmp_path / "m.o").stdout
