"""Cases as functions of a record, which holds the result and then the operands."""
import io
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from support import compile_ir, link, run

ROWS = 24  # for each case
SLOT = 144  # bytes for one value
RECORD = 5 * SLOT


@dataclass(frozen=True)
class Case:
    """The body computes %r from %a, %b, %c and %d. A meaning of None is poison."""

    body: str
    result: object
    operands: tuple
    meaning: Callable
    attributes: str = ""


def stored(type):
    """The width of a value in a record. It leaves room for garbage above an operand."""
    return type.bits // 32 * 32 + 32


def body(case, pointer):
    lines = []
    for slot, (type, letter) in enumerate(zip(case.operands, "abcd"), 1):
        lines += [f"%{letter}.at = getelementptr i8, {pointer} %record, i32 {slot * SLOT}",
                  f"%{letter}.stored = load i{stored(type)}, {pointer} %{letter}.at, align 16",
                  f"%{letter}.bits = trunc i{stored(type)} %{letter}.stored to i{type.bits}",
                  f"%{letter} = bitcast i{type.bits} %{letter}.bits to {type}"]
    type = case.result
    lines += [case.body, f"%r.bits = bitcast {type} %r to i{type.bits}",
              f"%r.stored = zext i{type.bits} %r.bits to i{stored(type)}",
              f"store i{stored(type)} %r.stored, {pointer} %record, align 16", "ret void"]
    return "\n".join(lines)


def with_declarations(text):
    calls = re.findall(r"call (?:nsz )?(.+ @llvm\.[\w.]+\(.*\))", text)
    argument = r' (%[\w.]+|false|true|-?\d+|!"[\w.]+")(?=[,)])'
    declarations = {"declare " + re.sub(argument, "", call) + "\n" for call in calls}
    return text + "".join(sorted(declarations))


@dataclass(frozen=True)
class Row:
    operands: list
    wanted: int
    record: bytes


def draw_rows(rng, case, order, count=ROWS):
    """Leaves out the operands that give poison."""
    rows = []
    for _ in range(count):
        operands = [type.draw(rng) for type in case.operands]
        slots = [(value | rng.getrandbits(stored(type) - type.bits) << type.bits).to_bytes(stored(type) // 8, order)
                 for type, value in zip(case.operands, operands)]
        record = b"".join(slot.ljust(SLOT, b"\0") for slot in (b"", *slots)).ljust(RECORD, b"\0")
        if (wanted := case.meaning(*operands)) is not None:
            rows.append(Row(operands, wanted, record))
    assert rows, case.body
    return rows


def complaints(index, case, rows, records, order):
    """The first wrong result, if any."""
    assert len(records) == len(rows) * RECORD
    for number, row in enumerate(rows):
        got = int.from_bytes(records[number * RECORD:][:stored(case.result) // 8], order)
        if not case.result.agree(got, row.wanted):
            return [f"@case{index}: {case.body} on {list(map(hex, row.operands))}: {got:#x}, not {row.wanted:#x}"]
    return []


def module(cases):
    text = "".join(f"define void @case{index}(ptr %record) nounwind {case.attributes} {{\n{body(case, 'ptr')}\n}}\n"
                   for index, case in enumerate(cases))
    table = ", ".join(f"ptr @case{index}" for index in range(len(cases)))
    return with_declarations(text) + f"@cases = constant [{len(cases)} x ptr] [{table}]\n"


def check_on_qemu(folder, drawn, order, target, flags=(), beside=()):
    """`drawn` has each case with its rows."""
    (folder / "cases.ll").write_text(module([case for case, _ in drawn]))
    code = compile_ir(folder / "cases.ll", folder / "cases.o", target, *flags)
    program = link([code, Path(__file__).with_name("run_cases.c"), *beside], folder / "program", target)
    header = struct.Struct("<II" if order == "little" else ">II")
    feed = b"".join(header.pack(index, RECORD) + row.record for index, (_, rows) in enumerate(drawn) for row in rows)
    output = io.BytesIO(run(*target.qemu, program, input=feed, text=False).stdout)
    wrong = [complaint for index, (case, rows) in enumerate(drawn)
             for complaint in complaints(index, case, rows, output.read(len(rows) * RECORD), order)]
    assert not wrong, "\n".join(wrong)
