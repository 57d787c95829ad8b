"""Cases as functions of a record, which holds the result and then the operands."""
import re
from dataclasses import dataclass

ROWS = 24  # for each case
SLOT = 144  # bytes for one value
RECORD = 4 * SLOT


def stored(type):
    """The width of a value in a record. It leaves room for garbage above an operand."""
    return type.bits // 32 * 32 + 32


def body(case, pointer):
    lines = []
    for slot, (type, letter) in enumerate(zip(case.operands, "abc"), 1):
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
    declarations = {"declare " + re.sub(r" (%\w+|false|true|\d+)(?=[,)])", "", call) + "\n" for call in calls}
    return text + "".join(sorted(declarations))


@dataclass(frozen=True)
class Row:
    operands: list
    wanted: int
    record: bytes


def draw_rows(rng, case, order):
    """Leaves out the operands that give poison."""
    rows = []
    for _ in range(ROWS):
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
