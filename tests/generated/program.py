"""A generated program, and its text.

A scalar's value is its bits, or None if the language does not fix them. A vector or an aggregate is a tuple, and a
pointer is a region with an offset. The payload of a NaN is never relied on."""
import re
from dataclasses import dataclass, field

from support.values import BFLOAT, DOUBLE, FLOAT, HALF, Float, Int, Vector, signed

I1, I8, I16, I32, I64 = map(Int, (1, 8, 16, 32, 64))


class Undefined(Exception):
    """The program's behaviour is undefined on this input, or it runs for too long."""


@dataclass(frozen=True)
class Pointer:
    space: int = 0

    def __str__(self):
        return f"ptr addrspace({self.space})" if self.space else "ptr"


@dataclass(frozen=True)
class Aggregate:
    fields: tuple
    is_array: bool = False

    def __str__(self):
        if self.is_array:
            return f"[{len(self.fields)} x {self.fields[0]}]"
        return "{" + ", ".join(map(str, self.fields)) + "}"


def element_of(type):
    return type.element if isinstance(type, Vector) else type


def shaped_like(type, element):
    return Vector(type.lanes, element, type.order) if isinstance(type, Vector) else element


def suffix(type):
    if isinstance(type, Pointer):
        return f"p{type.space}"
    return f"v{type.lanes}{suffix(type.element)}" if isinstance(type, Vector) else type.suffix


def poison(type):
    if isinstance(type, Aggregate):
        return tuple(map(poison, type.fields))
    return (None,) * type.lanes if isinstance(type, Vector) else None


def to_bits(type, value):
    if isinstance(type, Vector):
        lanes = [to_bits(type.element, lane) for lane in value]
        return None if None in lanes else type.join(lanes)
    return None if value is None or (isinstance(type, Float) and type.is_nan(value)) else value


def from_bits(type, bits):
    if bits is None:
        return poison(type)
    return tuple(type.split(bits)) if isinstance(type, Vector) else bits


def literal(type, value):
    if value is None:
        return "poison"
    if isinstance(type, Int):
        return str(signed(type.bits, value)) if type.bits > 1 else ("false", "true")[value]
    if isinstance(type, Vector):
        return "<" + ", ".join(f"{type.element} {literal(type.element, lane)}" for lane in value) + ">"
    if isinstance(type, Aggregate):
        fields = ", ".join(f"{each} {literal(each, part)}" for each, part in zip(type.fields, value))
        return f"[{fields}]" if type.is_array else f"{{{fields}}}"
    if type in (HALF, BFLOAT):
        return f"0x{'H' if type == HALF else 'R'}{value:04X}"
    if type in (FLOAT, DOUBLE):
        return "0x7FF8000020000000" if type.is_nan(value) else f"0x{DOUBLE.round(type.value(value)):016X}"
    return f"0xL{value % 2**64:016X}{value >> 64:016X}"


@dataclass(eq=False, slots=True)
class Value:
    """Names that start with "@." belong to the case, and get its prefix in a module."""

    type: object
    name: str
    constant: object = None


def constant(type, value):
    return Value(type, literal(type, value), value)


class Operation:
    """In the form, $0 and up are the operands, $r is the result and $f the flags, or `unflagged` if there are none.

    `promises` maps each possible flag to a function of the result and the operands that says whether it holds.
    A call has no meaning of its own: its first operand names the function."""

    def __init__(self, type, form, meaning, promises=None, declaration="", has_effect=False, unflagged=""):
        self.type, self.meaning, self.promises = type, meaning, promises or {}
        self.declaration, self.has_effect, self.unflagged = declaration, has_effect, unflagged
        self.form = re.sub(r"\$(\d+|[rf])", r"{\1}", form.replace("{", "{{").replace("}", "}}"))


@dataclass(eq=False, slots=True)
class Instruction:
    """Evaluation removes the flags that do not hold, unless it is `stubborn`; then they give poison."""

    result: Value
    operation: Operation
    operands: list
    flags: tuple = ()
    stubborn: bool = False

    def text(self):
        return self.operation.form.format(*[operand.name for operand in self.operands], r=self.result.name,
                                          f="".join([f" {flag}" for flag in self.flags]) or self.operation.unflagged)


@dataclass(eq=False)
class Block:
    """With no targets it returns `operand`. With `cases` it is a switch, whose default is the last target."""

    label: str
    phis: dict = field(default_factory=dict)  # result -> predecessor's label -> value
    instructions: list = field(default_factory=list)
    operand: Value | None = None
    targets: tuple = ()
    cases: tuple = ()

    def terminator(self):
        operand = f"{self.operand.type} {self.operand.name}" if self.operand else ""
        labels = [f"label %{target}" for target in self.targets]
        if not labels:
            return f"ret {operand or 'void'}"
        if not self.cases:
            return "br " + ", ".join([operand, *labels] if operand else labels)
        type = self.operand.type
        arms = " ".join(f"{type} {literal(type, case)}, {label}" for case, label in zip(self.cases, labels))
        return f"switch {operand}, {labels[-1]} [{arms}]"


@dataclass(eq=False)
class Function:
    """`header` is its text up to the first block. Its first parameter is the record."""

    header: str
    parameters: list
    blocks: dict  # by label, the entry first
    copied: dict = field(default_factory=dict)  # the size of each byval parameter

    def predecessors(self):
        edges = {label: [] for label in self.blocks}
        for block in self.blocks.values():
            for target in block.targets:
                edges[target].append(block.label)
        return edges

    def text(self):
        lines, predecessors = [], self.predecessors()
        for label, block in self.blocks.items():
            body = [f"{result.name} = phi {result.type} " +
                    ", ".join(f"[{inputs[source].name}, %{source}]" for source in predecessors[label])
                    for result, inputs in block.phis.items()]
            body += [instruction.text() for instruction in block.instructions]
            lines.append("\n  ".join([f"{label}:", *body, block.terminator()]))
        return "\n".join([self.header, *lines, "}\n"])


@dataclass(frozen=True)
class Dialect:
    """What a program's text and meaning depend on. One program runs on every machine of its dialect."""

    order: str
    is_gpu: bool = False

    def pointer(self, gpu_space):
        return Pointer(gpu_space if self.is_gpu else 0)


MAIN = "@.main"
AREA = 96  # bytes in the variable or LDS of a case, and in an alloca


@dataclass(eq=False)
class Case:
    """MAIN takes a record of inputs and outputs, inputs that are `common` to all records, and an area of its own."""

    name: str
    dialect: Dialect
    functions: dict
    records: list  # the initial bytes of each run, or of each lane
    common: bytes
    lanes: int = 0  # how many work-items to launch, if more than there are records
    wanted: list = field(default_factory=list)  # an expectation for each record

    def instructions(self):
        return [instruction for function in self.functions.values() for block in function.blocks.values()
                for instruction in block.instructions]

    def text(self, prefix):
        if self.dialect.is_gpu:
            data = f"@.lds = internal addrspace(3) global [64 x [{AREA} x i8]] poison, align 16\n"
        else:
            escaped = "".join(f"\\{byte:02X}" for byte in self.common)
            data = (f'@.common = global [{len(self.common)} x i8] c"{escaped}", align 16\n'
                    f"@.own = internal global [{AREA} x i8] zeroinitializer, align 16\n")
        text = data + "".join(function.text() for function in self.functions.values())
        return text.replace("@.", f"@{prefix}.").replace("RECORD_SIZE", str(len(self.records[0])))


def module_text(cases):
    declarations = {instruction.operation.declaration for case in cases for instruction in case.instructions()}
    if cases[0].dialect.is_gpu:
        ending = "declare i32 @llvm.amdgcn.workitem.id.x()\n"
    else:
        table = ", ".join(f"ptr @case{index}.main" for index in range(len(cases)))
        ending = f"@cases = constant [{len(cases)} x ptr] [{table}]\n"
    return "".join([*(case.text(f"case{index}") for index, case in enumerate(cases)), *sorted(declarations), ending])
