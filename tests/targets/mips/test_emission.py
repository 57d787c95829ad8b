"""Frames, far branches and assembly output on each kind of CPU, and what an object says about itself."""
import re
from pathlib import Path

import pytest
from mips_tools import STATIC, VARIANTS, module_asm, section_bytes
from support import CLANG, DAGMILL, ROOT, bitcode, compile_ir, execute, link, run

SHAPES = Path(__file__).with_name("shapes.c")


@pytest.fixture(scope="module", name="expected")
def native_output(tmp_path_factory):
    program = tmp_path_factory.mktemp("native") / "shapes"
    run(CLANG, "-O1", SHAPES, "-o", program)
    return run(program).stdout


@pytest.mark.parametrize("name", VARIANTS)
def test_shapes_run(tmp_path, expected, name):
    target = VARIANTS[name]
    code = compile_ir(bitcode(SHAPES, tmp_path / "shapes.bc", target, "-DFAR"), tmp_path / "shapes.o", target)
    assert execute(link([code], tmp_path / "shapes", target), target) == expected


@pytest.mark.parametrize("name", ["o32", "n64be", "n64-static", "n32", "o32r6", "msa", "dsp", "fp64"])
def test_assemblers_make_the_same_code(tmp_path, expected, name):
    target = VARIANTS[name]
    module = bitcode(SHAPES, tmp_path / "shapes.bc", target, "-DFAR")
    ours = section_bytes(compile_ir(module, tmp_path / "ours.o", target))
    text = compile_ir(module, tmp_path / "shapes.s", target)
    cpu = next((flag[6:] for flag in target.flags if flag.startswith("-mcpu=")), "mips32r6")
    pic = STATIC not in target.flags
    run("llvm-mc-22", f"-triple={target.triple}", f"-mcpu={cpu}", *["-position-independent"] * pic, "-filetype=obj",
        text, "-o", tmp_path / "llvm.o")
    run(*target.gcc(), f"-march={cpu}", "-c", text, "-o", tmp_path / "gnu.o")
    for code in tmp_path / "llvm.o", tmp_path / "gnu.o":
        # Under o32 assemblers put local symbols' offsets in the instructions, and GNU as relocates release 6 branches.
        assert len(section_bytes(code).rstrip(b"\0")) == len(ours.rstrip(b"\0"))
        if name in ("n64be", "n32", "msa"):
            assert section_bytes(code).rstrip(b"\0") == ours.rstrip(b"\0")
        assert execute(link([code], tmp_path / "program", target), target) == expected


@pytest.mark.parametrize("name", ["o32", "n64be"])
@pytest.mark.parametrize("program", ["module", "operands"])
def test_source_assembly_survives_as_text(tmp_path, program, name):
    target, source = VARIANTS[name], ROOT / "tests/run/assembly" / f"{program}.c"
    text = compile_ir(bitcode(source, tmp_path / "program.bc", target), tmp_path / "program.s", target)
    assert execute(link([text], tmp_path / "program", target), target) == source.with_suffix(".out").read_text()


@pytest.mark.parametrize(("flags", "facts"), [
    ("-mtriple=mipsel-linux-gnu", ["0x50001005", "ISA: MIPS32 ", "Hard float (double precision)"]),
    ("-mtriple=mips-linux-musl -mcpu=mips32r2 -mattr=+fpxx,+nooddspreg -relocation-model=pic",
     ["0x70001007", "Any FPU", "FLAGS 1: 00000000"]),
    ("-mtriple=mips-none-elf -mcpu=mips32r5 -mattr=+fp64,+msa,+dspr2,+noabicalls,+nan2008",
     ["0x70001401", "MIPS32r5", "CPR1 size: 128", "64-bit FPU", "DSP R2 ASE", "MSA ASE"]),
    ("-mtriple=mipsisa32r6el-linux-gnu", ["0x90001405", "64-bit FPU"]),
    ("-mtriple=mips -mcpu=mips64r3", ["0x80001105", "MIPS64r3"]),
    ("-mtriple=mips64-linux-gnuabin32 -mattr=+single-float", ["0x60000025", "ELF32", "single precision"]),
    ("-mtriple=mips64el-unknown-freebsd -float-abi=soft", ["0x60000005", "ELF64", "FreeBSD", "Soft float"]),
    ("-mtriple=mipsel -mcpu=mips2", ["0x10001005", "ISA: MIPS2 "]),
    ("-mtriple=mips64 -mcpu=mips4", ["0x30000005", "ISA: MIPS4 "]),
    ("-mtriple=mips64 -mcpu=octeon+", ["0x808b0005", "OcteonP"]),
    ("-mtriple=mips64 -mcpu=i6500 -mattr=+crc,+ginv,+eva", ["0xa0000405", "CRC ASE", "GINV ASE", "Enhanced VA"]),
    ("-mtriple=mips64el -target-abi=o32 -mcpu=mips32", ["0x50001005", "ELF32"]),
])
def test_objects_state_their_abi(tmp_path, flags, facts):
    run(DAGMILL, *flags.split(), "-", "-o", tmp_path / "empty.o", input="define void @f() {\n ret void\n}")
    report = run("readelf", "-h", "-A", tmp_path / "empty.o").stdout.replace("\n", " ")
    assert [fact for fact in facts if fact not in report] == []


@pytest.mark.parametrize("between", [0, 5, 40])
def test_high_parts_stand_before_their_low_parts(tmp_path, between):
    """An o32 linker takes a high part's addend from the low part that follows it in the table."""
    lines = ["lui $2, %hi(a+4)", "lui $3, %hi(b)", "lui $4, %hi(a+4)", *["jal c"] * between, "lw $2, %lo(b)($3)",
             "lw $2, %lo(a+4)($2)", "lw $2, %lo(b)($3)"]
    run(DAGMILL, "-mtriple=mipsel", "-mattr=+noabicalls", "-", "-o", tmp_path / "pairs.o",
        input=module_asm("\n".join(lines)))
    entries = re.findall(r"R_MIPS_(\w+) +\w+ +(\w+)", run("readelf", "-r", tmp_path / "pairs.o").stdout)
    assert len(entries) == len(lines)
    for (kind, symbol), following in zip(entries, [*entries[1:], None]):
        assert kind != "HI16" or following in [("HI16", symbol), ("LO16", symbol)]


def test_soft_float_attribute_reaches_the_flags(tmp_path):
    module = 'define void @f() "use-soft-float"="true" {\n ret void\n}'
    run(DAGMILL, "-mtriple=mips", "-", "-o", tmp_path / "soft.o", input=module)
    assert "Soft float" in run("readelf", "-A", tmp_path / "soft.o").stdout


def refusal(module, *flags):
    return run(DAGMILL, "-mtriple=mipsel-linux-gnu", *flags, "-", "-filetype=null", input=module, status=1).stderr


@pytest.mark.parametrize(("flag", "message"), [
    ("-mcpu=r4000", "CPU 'r4000'"),
    ("-mcpu=mips1", "MIPS I)"),
    ("-mattr=+mips16", "MIPS16"),
    ("-mattr=+micromips", "microMIPS"),
    ("-mattr=+mips32r5,+msa", "fp64"),
    ("-target-abi=eabi", "ABI 'eabi'"),
])
def test_refuses_by_name(flag, message):
    assert message in refusal("define void @f() {\n ret void\n}", flag)


@pytest.mark.parametrize(("text", "message"), [
    ("frobnicate $2", "unknown instruction"),
    ("seb $2, $3", "CPU does not have"),
    ("sll $2, $3, 32", "operands do not suit"),
    ("addiu $2, $3, later\nlater:", "operands do not suit"),
    (".set noat\nlw $2, 100000($3)", "needs \\$at"),
    (".set mips16", "not supported"),
    ("b 1f", "numbered label"),
    ("b far\n.space 200000\nfar:", "out of reach"),
    ("twice: twice:", "already defined"),
    (".word 1 / 0", "division by zero"),
    (".word " + "(" * 500, "nests too deeply"),
    (".macro loop\nloop\n.endm\nloop", "expands too far"),
    (".rept 3\nnop", "end is missing"),
    (".space -1", "negative"),
    ('.ascii "open', "does not end"),
    (".popsection", "no section was pushed"),
], ids=lambda value: value[:16])
def test_refuses_bad_assembly(text, message):
    assert re.search(message, refusal(module_asm(text)))


def test_refuses_intrinsics_without_their_feature():
    module = "define i32 @f(i32 %a) {\n %r = call i32 @llvm.mips.bitrev(i32 %a)\n ret i32 %r\n}\n"
    assert "needs the feature '+dsp'" in refusal(module + "declare i32 @llvm.mips.bitrev(i32)")
