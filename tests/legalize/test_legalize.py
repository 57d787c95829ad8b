"""Runs operations that need legalizing on seeded operands, and compares them with exact arithmetic."""
import io
import struct
from pathlib import Path
from random import Random

import legal_cases
import pytest
from legal_module import RECORD, body, complaints, draw_rows, with_declarations
from support import DAGMILL, TARGETS, compile_ir, link, run

HERE = Path(__file__).parent

PLANS = [
    *((family, target, flags) for family in ("integers", "floats", "vectors", "memory")
      for target, flags in (("o32", ()), ("n64be", ()))),
    ("integers", "o32be", ("-mcpu=mips32", "-O0")),
    ("integers", "n64r6", ()),
    ("memory", "o32be", ()),
    ("vectors", "o32be", ("-O0",)),
    ("vectors", "msa", ()),
    ("memory", "msa", ()),
    ("vectors", "dsp", ()),
    ("soft_floats", "n64", ("-float-abi=soft",)),
]


def module(cases):
    text = "".join(f"define void @case{index}(ptr %record) nounwind {{\n{body(case, 'ptr')}\n}}\n"
                   for index, case in enumerate(cases))
    table = ", ".join(f"ptr @case{index}" for index in range(len(cases)))
    return with_declarations(text) + f"@cases = constant [{len(cases)} x ptr] [{table}]\n"


@pytest.mark.parametrize(("family", "name", "flags"), PLANS, ids=["-".join((f, t, *rest)) for f, t, rest in PLANS])
def test_operations(tmp_path, family, name, flags):
    target, rng = TARGETS[name], Random(f"{family} {name}")
    order = "big" if name.endswith("be") else "little"
    cases = list(getattr(legal_cases, family)(rng, order))
    (tmp_path / "cases.ll").write_text(module(cases))
    code = compile_ir(tmp_path / "cases.ll", tmp_path / "cases.o", target, *flags)
    runtime = [HERE / "soft_runtime.c"] if family == "soft_floats" else []
    program = link([code, HERE / "driver.c", *runtime], tmp_path / "program", target)

    rows = [draw_rows(rng, case, order) for case in cases]
    header = struct.Struct("<II" if order == "little" else ">II")
    feed = b"".join(header.pack(index, RECORD) + row.record for index, some in enumerate(rows) for row in some)
    output = io.BytesIO(run(*target.qemu, program, input=feed, text=False).stdout)
    wrong = [complaint for index, (case, some) in enumerate(zip(cases, rows))
             for complaint in complaints(index, case, some, output.read(len(some) * RECORD), order)]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(("type", "operation", "message"), [
    ("i60000", "mul {0} %a, %a", "'mul' on i60000"),
    ("<10000 x i8>", "add {0} %a, %a", "10000 lanes is longer than"),
    ("fp128", "call {0} @llvm.sin.f128({0} %a)", "'sin' on f128"),
])
def test_refusals(tmp_path, type, operation, message):
    source = tmp_path / "refused.ll"
    source.write_text(f"define void @f(ptr %p) {{\n%a = load {type}, ptr %p\n%r = {operation.format(type)}\n"
                      f"store {type} %r, ptr %p\nret void\n}}\ndeclare fp128 @llvm.sin.f128(fp128)\n")
    assert message in run(DAGMILL, "-mtriple=mipsel-linux-gnu", source, "-o", tmp_path / "out.o", status=1).stderr
