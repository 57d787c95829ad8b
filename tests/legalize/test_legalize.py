"""Runs operations that need legalizing on seeded operands, and compares them with exact arithmetic."""
import re
import struct
from pathlib import Path
from random import Random

import legal_cases
import pytest
from support import DAGMILL, TARGETS, compile_ir, link, run

HERE = Path(__file__).parent
ROWS = 24
SLOT = 144  # bytes of a record for each operand, and for the result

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


def stored(type):
    """The width of a value in a record. It leaves room for garbage above an operand."""
    return type.bits // 32 * 32 + 32


def function(name, case):
    lines = []
    for slot, (type, letter) in enumerate(zip(case.operands, "abc"), 1):
        lines += [f"%{letter}.at = getelementptr i8, ptr %record, i32 {slot * SLOT}",
                  f"%{letter}.stored = load i{stored(type)}, ptr %{letter}.at, align 16",
                  f"%{letter}.bits = trunc i{stored(type)} %{letter}.stored to i{type.bits}",
                  f"%{letter} = bitcast i{type.bits} %{letter}.bits to {type}"]
    type = case.result
    lines += [case.body, f"%r.bits = bitcast {type} %r to i{type.bits}",
              f"%r.stored = zext i{type.bits} %r.bits to i{stored(type)}",
              f"store i{stored(type)} %r.stored, ptr %record, align 16", "ret void"]
    return f"define void @{name}(ptr %record) nounwind {{\n" + "\n".join(lines) + "\n}\n"


def module(cases):
    text = "".join(function(f"case{index}", case) for index, case in enumerate(cases))
    declarations = {f"declare {head}({', '.join(argument.split()[0] for argument in arguments.split(', '))})\n"
                    for head, arguments in re.findall(r"call (\S+ @llvm\.[\w.]+)\((.*)\)", text)}
    table = ", ".join(f"ptr @case{index}" for index in range(len(cases)))
    return text + "".join(sorted(declarations)) + f"@cases = constant [{len(cases)} x ptr] [{table}]\n"


def record(rng, case, operands, order):
    slots = [(value | rng.getrandbits(stored(type) - type.bits) << type.bits).to_bytes(stored(type) // 8, order)
             for type, value in zip(case.operands, operands)]
    return b"".join(slot.ljust(SLOT, b"\0") for slot in (b"", *slots))


@pytest.mark.parametrize(("family", "name", "flags"), PLANS, ids=["-".join((f, t, *rest)) for f, t, rest in PLANS])
def test_operations(tmp_path, family, name, flags):
    target, rng = TARGETS[name], Random(f"{family} {name}")
    order = "big" if name.endswith("be") else "little"
    cases = list(getattr(legal_cases, family)(rng, order))
    (tmp_path / "cases.ll").write_text(module(cases))
    code = compile_ir(tmp_path / "cases.ll", tmp_path / "cases.o", target, *flags)
    runtime = [HERE / "soft_runtime.c"] if family == "soft_floats" else []
    program = link([code, HERE / "driver.c", *runtime], tmp_path / "program", target)

    drawn = [(index, case, [type.draw(rng) for type in case.operands])
             for index, case in enumerate(cases) for _ in range(ROWS)]
    rows = [(index, case, operands, wanted) for index, case, operands in drawn
            if (wanted := case.meaning(*operands)) is not None]
    records = [record(rng, case, operands, order) for _, case, operands, _ in rows]
    header = struct.Struct("<II" if order == "little" else ">II")
    feed = b"".join(header.pack(row[0], len(data)) + data for row, data in zip(rows, records))
    output = run(*target.qemu, program, input=feed, text=False).stdout

    wrong, at = {}, 0
    for (index, case, operands, wanted), data in zip(rows, records):
        got = int.from_bytes(output[at : at + stored(case.result) // 8], order)
        at += len(data)
        if not case.result.agree(got, wanted):
            wrong[index] = f"@case{index}: {case.body} on {list(map(hex, operands))}: {got:#x}, not {wanted:#x}"
    assert at == len(output)
    assert not wrong, "\n".join(wrong.values())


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
