"""Every row of the instruction table, as we print it, has our encoding in other assemblers and in our own."""
import re
import struct

import pytest
from mips_tools import NEEDS_R6, module_asm, section_bytes, table_rows
from support import DAGMILL, run

GNU_AS = ("mips64el-linux-gnuabi64-as", "-mno-fix-loongson3-llsc")
TRIPLE = "mips64el-linux-gnuabi64"


def samples(cpu):
    return [(row.word, row.text) for row in table_rows() if bool(row.needs & NEEDS_R6) == (cpu == "mips64r6")]


def with_llvm(source, code, cpu):
    run("llvm-mc-22", f"-triple={TRIPLE}", f"-mcpu={cpu}", "-mattr=+msa,+dspr2", "-filetype=obj", source, "-o", code)


def with_gnu(source, code, cpu):
    run(*GNU_AS, f"-march={cpu}", "-mmsa", "-mdspr2", source, "-o", code)


def with_ours(source, code, cpu):
    module = source.with_suffix(".ll")
    module.write_text(module_asm(source.read_text()))
    run(DAGMILL, f"-mtriple={TRIPLE}", f"-mcpu={cpu}", "-mattr=+msa,+dspr2", "-relocation-model=static", module,
        "-o", code)


@pytest.mark.parametrize("assemble", [with_llvm, with_gnu, with_ours])
@pytest.mark.parametrize("cpu", ["mips64r5", "mips64r6"])
def test_rows_assemble_to_their_encodings(tmp_path, cpu, assemble):
    rows = samples(cpu)
    if assemble is with_gnu:
        # It leaves every branch of release 6 to the linker.
        rows = [row for row in rows if cpu != "mips64r6" or not re.search(r"\.[+-]", row[1])]
    if assemble is with_llvm:
        # It lacks these compares.
        rows = [row for row in rows if not re.search(r"\tcmp\.s?(or|une|ne)\.", row[1])]
    assert len(rows) > 500
    source, code = tmp_path / "rows.s", tmp_path / "rows.o"
    source.write_text(".set noreorder\n.set noat\n" + "".join(f"{text}\nnop\n" for _, text in rows))
    assemble(source, code, cpu)
    words = [word for word, _ in struct.iter_unpack("<II", section_bytes(code))]
    wrong = [f"{text} is {found:08x}, not {word:08x}" for (word, text), found in zip(rows, words) if word != found]
    assert len(words) >= len(rows)
    assert not wrong, "\n".join(wrong[:40])


def test_operators_bind_as_in_gnu_as(tmp_path):
    operators = "<< >> && || == != <> <= >= * / % | & ^ + - < >".split()
    text = ".data\n" + "".join(f".quad {a} {first} {b} {second} {c}\n" for first in operators for second in operators
                               for a, b, c in [(13, 5, 2), (7, 9, 2), (0, 3, 1), (3, 2, 1)])
    (tmp_path / "words.s").write_text(text)
    (tmp_path / "words.ll").write_text(module_asm(text))
    run(*GNU_AS, tmp_path / "words.s", "-o", tmp_path / "gnu.o")
    run(DAGMILL, f"-mtriple={TRIPLE}", tmp_path / "words.ll", "-o", tmp_path / "own.o")
    assert section_bytes(tmp_path / "own.o", ".data") == section_bytes(tmp_path / "gnu.o", ".data")
