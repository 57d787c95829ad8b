"""Every row of the instruction table, as we print it, has our encoding in other assemblers and in our own."""
import re
import struct

import pytest
from mips_tools import module_asm, section_bytes, table_rows
from support import DAGMILL, run

GNU_AS = ("mips64el-linux-gnuabi64-as", "-mno-fix-loongson3-llsc")
TRIPLE = "mips64el-linux-gnuabi64"
MODULES = "msa dspr2 mt virt eva xpa"
CPUS = {"mips64r5": MODULES, "mips64r6": f"{MODULES} crc ginv", "octeon+": ""}

# What llvm-mc lacks, or spells otherwise.
NOT_IN_LLVM = r"\t(cmp\.s?(or|une|ne)\.|b?c2|bc2[ft]l?|m[ft]h[c][02]|[cm][ft]c2|dm[ft]c2|prefx|..pgpr|synciobdma)"


def features(cpu):
    return ",".join(f"+{name}" for name in CPUS[cpu].split())


def with_llvm(source, code, cpu):
    run("llvm-mc-22", f"-triple={TRIPLE}", f"-mcpu={cpu}", f"-mattr={features(cpu)}", "-filetype=obj", source,
        "-o", code)


def with_gnu(source, code, cpu):
    run(*GNU_AS, f"-march={cpu}", *(f"-m{name}" for name in CPUS[cpu].split()), source, "-o", code)


def with_ours(source, code, cpu):
    module = source.with_suffix(".ll")
    module.write_text(module_asm(source.read_text()))
    run(DAGMILL, f"-mtriple={TRIPLE}", f"-mcpu={cpu}", f"-mattr={features(cpu)}", "-relocation-model=static",
        module, "-o", code)


@pytest.mark.parametrize("assemble", [with_llvm, with_gnu, with_ours])
@pytest.mark.parametrize("cpu", ["mips64r5", "mips64r6", "octeon+"])
def test_rows_assemble_to_their_encodings(tmp_path, cpu, assemble):
    rows = [(row.word, row.text) for row in table_rows(TRIPLE, cpu, features(cpu)) if row.is_available]
    if assemble is with_gnu:
        # It leaves every branch of release 6 to the linker.
        rows = [row for row in rows if cpu != "mips64r6" or not re.search(r"\.[+-]", row[1])]
    if assemble is with_llvm:
        rows = [row for row in rows if not re.search(NOT_IN_LLVM, row[1])]
    assert len(rows) > 500
    source, code = tmp_path / "rows.s", tmp_path / "rows.o"
    source.write_text(".set noreorder\n.set noat\n" + "".join(f"{text}\nnop\n" for _, text in rows))
    assemble(source, code, cpu)
    words = [word for word, _ in struct.iter_unpack("<II", section_bytes(code))]
    wrong = [f"{text} is {found:08x}, not {word:08x}" for (word, text), found in zip(rows, words) if word != found]
    assert len(words) >= len(rows)
    assert not wrong, "\n".join(wrong[:40])


@pytest.mark.parametrize("cpu", ["mips2", "mips3", "mips4", "mips32", "mips64"])
def test_older_cpus_get_no_newer_row(tmp_path, cpu):
    is_narrow = cpu in ("mips2", "mips32")
    rows = table_rows("mipsel" if is_narrow else TRIPLE, cpu, "")
    source = tmp_path / "rows.s"
    source.write_text(".set noreorder\n" + "".join(f"{row.text}\nnop\n" for row in rows if row.is_available))
    run(*GNU_AS, f"-march={cpu}", *["-32"] * is_narrow, source, "-o", tmp_path / "rows.o")


def test_operators_bind_as_in_gnu_as(tmp_path):
    operators = "<< >> && || == != <> <= >= * / % | & ^ + - < >".split()
    text = ".data\n" + "".join(f".quad {a} {first} {b} {second} {c}\n" for first in operators for second in operators
                               for a, b, c in [(13, 5, 2), (7, 9, 2), (0, 3, 1), (3, 2, 1)])
    (tmp_path / "words.s").write_text(text)
    (tmp_path / "words.ll").write_text(module_asm(text))
    run(*GNU_AS, tmp_path / "words.s", "-o", tmp_path / "gnu.o")
    run(DAGMILL, f"-mtriple={TRIPLE}", tmp_path / "words.ll", "-o", tmp_path / "own.o")
    assert section_bytes(tmp_path / "own.o", ".data") == section_bytes(tmp_path / "gnu.o", ".data")
