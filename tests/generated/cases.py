"""A case from a seed: its types, functions and inputs."""
from dataclasses import dataclass
from random import Random

from generated.evaluate import settle
from generated.expressions import ROOM, draw
from generated.program import AREA, I1, I8, I16, I32, I64, MAIN, Aggregate, Case, Function, Pointer, Value
from generated.regions import size_of
from generated.statements import ARRAY, Statements
from support.values import BFLOAT, DOUBLE, FLOAT, HALF, QUAD, Int, Vector

RECORDS = 3
LARGEST_RECORD = 4096  # what support/run_cases.c has room for
REGISTER_SHAPES = ((16, I8), (8, I16), (4, I32), (2, I64), (4, FLOAT), (2, DOUBLE), (4, I8), (2, I16), (2, I16),
                   (2, HALF), (2, I32), (4, I16), (2, FLOAT))


class Slots:
    """The layout of a record."""

    def __init__(self, size):
        self.size, self.inputs = size, []

    def add(self, size):
        self.size += -self.size % min(16, 1 << (size - 1).bit_length()) + size
        return self.size - size

    def add_input(self, type):
        self.inputs.append((self.add(size_of(type)), type))
        return self.inputs[-1][0]

    def draw(self, rng, order):
        data = bytearray(rng.randbytes(self.size + -self.size % 16))
        for offset, type in self.inputs:
            data[offset:offset + size_of(type)] = draw(rng, type).to_bytes(size_of(type), order)
        return bytes(data)


@dataclass
class Signature:
    result: object
    prefix: str  # the convention, and the result's attribute
    parameters: list  # of each: its type, its attributes, and its size if it is passed by value
    names: list

    def text(self, name, arguments):
        listed = ", ".join(f"{type}{attributes} {argument}"
                           for (type, attributes, _), argument in zip(self.parameters, arguments))
        return f"{self.prefix} {self.result} {name}({listed})".lstrip()


class Plan:
    """What the functions of a case share. Each case leans its own way, which reaches further than an even mix."""

    def __init__(self, rng, dialect):
        self.rng, self.dialect = rng, dialect
        self.record, self.common = Slots(ARRAY), Slots(16)
        self.numbers = self.palette()
        self.types = self.numbers * 3 + [dialect.pointer(rng.choice((0, 1)))] * (rng.random() < 0.2)
        if rng.random() < 0.15:
            self.types += [self.aggregate(nesting=1)] * 3
        self.flags, self.poison = rng.choice((0, 0.4, 0.9)), rng.choice((0, 0, 0, 0.03))
        self.flow, self.calls = rng.choice((0, 0.2, 0.4)), rng.choice((0, 0, 0, 3))
        self.uniform = rng.choice((0, 0.5, 0.95)) if dialect.is_gpu else 0.2
        self.is_deep, self.phis = rng.random() < 0.5, 6 if rng.random() < 0.04 else 1
        self.functions, self.signatures, self.begun = {}, [], 0

    def scalar(self):
        rng = self.rng
        return rng.choice((I8, I16, I32, I32, I32, I32, I64, I64, I64, FLOAT, DOUBLE, I1,
                           Int(rng.randrange(2, 33)), Int(rng.randrange(2, 65)),
                           Int(rng.choice((24, 48, 65, 96, 128, 128, rng.randrange(65, 201)))),
                           rng.choice((HALF, HALF, FLOAT, BFLOAT, DOUBLE if self.dialect.is_gpu else QUAD))))

    def palette(self):
        rng, order = self.rng, self.dialect.order
        scalars, way = [self.scalar() for _ in range(rng.choice((1, 2, 2, 3)))], rng.random()
        if way < 0.6:
            return scalars
        if way < 0.85:
            vector = Vector(*rng.choice(REGISTER_SHAPES), order)
        else:
            lanes = rng.choice((1, 2, 3, 3, 4, 5, 7, 8) if scalars[0].bits <= 64 else (1, 2))
            vector = Vector(lanes, scalars[0], order)
        return [vector, vector, vector.element, *scalars[1:2]]

    def aggregate(self, nesting):
        rng = self.rng
        fields = [self.aggregate(nesting - 1) if nesting and rng.random() < 0.2 else rng.choice(self.numbers)
                  for _ in range(rng.randrange(1, 5))]
        is_array = rng.random() < 0.3
        return Aggregate(tuple(fields[:1] * len(fields) if is_array else fields), is_array)

    def extension(self, type):
        return self.rng.choice(("", " signext", " zeroext")) if isinstance(type, Int) else ""

    def parameter(self):
        rng = self.rng
        if rng.random() < 0.04:
            size = rng.choice((ROOM, ROOM + 3, 72))
            return self.dialect.pointer(5), f" byval([{size} x i8]) align {rng.choice((4, 8, 16))}", size
        type = rng.choice(self.types) if rng.random() < 0.7 else rng.choice((I8, I16, I32, I64, FLOAT, DOUBLE))
        return type, self.extension(type), 0

    def callee(self, result):
        """A signature whose functions are finished, so that no call recurses; or None."""
        rng = self.rng
        known = [each for each in self.signatures if result in (None, each.result)]
        if self.begun >= 3 or (known and rng.random() < 0.5):
            return rng.choice(known) if known else None
        result = result or rng.choice(self.types)
        result = I32 if isinstance(result, Pointer) else result
        parameters = [self.parameter() for _ in range(rng.choice((0, 1, 2, 3, 5, 9, rng.randrange(36))))]
        names = [f"@.f{self.begun + index}" for index in range(rng.choice((1, 1, 1, 2)))]
        self.begun += len(names)
        signature = Signature(result, rng.choice(("", "", "fastcc")) + self.extension(result),
                              [(self.dialect.pointer(1), "", 0), *parameters], names)
        for name in names:
            self.functions[name] = self.helper(name, signature)
        self.signatures.append(signature)
        return signature

    def attributes(self):
        choices = ["nounwind", "", "", "optsize", '"frame-pointer"="all"']
        return self.rng.choice(choices + ['"amdgpu-num-vgpr"="64"'] * (2 * self.dialect.is_gpu))

    def body(self, record, parameters=(), common=None, own=None, result=None):
        rng, body = self.rng, Statements(self, record)
        body.common, body.result, body.areas = common, result, [(record, ARRAY)] * 2
        for value in parameters:
            body.offer(value)
            if isinstance(value.type, Pointer):
                body.areas.append((value, ROOM))
        if own and rng.random() < 0.15:
            body.areas.append((body.initialize(own, AREA), AREA))
        if rng.random() < 0.15:
            size = rng.choice((48, 64, AREA))
            body.areas += [(body.private_copy(size), size)] * 2
        # Many values that live through the whole function.
        held = [body.input(rng.choice(self.numbers)) for _ in range(rng.randrange(8, 60) * (rng.random() < 0.05))]
        body.statements(rng.randrange(3) if parameters else rng.randrange(1, 6), nesting=1 if parameters else 2)
        body.made += held
        return body

    def helper(self, name, signature):
        parameters = [Value(type, f"%p{index}") for index, (type, _, _) in enumerate(signature.parameters)]
        body = self.body(parameters[0], parameters[1:], result=signature.result)
        result = body.operand(signature.result, 1, 0.1)
        last = body.block
        body.used.add(result)
        body.close_scope()
        body.observe_unused()
        body.block = last
        last.operand = (self.rng.random() < 0.3 and body.call(signature.result, offers=False)) or result
        header = signature.text(name, [parameter.name for parameter in parameters])
        copied = {value: size for value, (_, _, size) in zip(parameters, signature.parameters) if size}
        return Function(f"define {self.rng.choice(('', 'internal '))}{header} {self.attributes()} {{", parameters,
                        body.blocks, copied)

    def main(self):
        if self.dialect.is_gpu:
            common = Pointer(self.rng.choice((1, 4)))
            parameters = [Value(Pointer(1), "%record"), Value(common, "%common"), Value(Pointer(3), "%own")]
            header = (f"define amdgpu_kernel void {MAIN}(ptr addrspace(1) %records, {common} noalias readonly %common) "
                      f"{self.attributes()} {{\n  %lane = call i32 @llvm.amdgcn.workitem.id.x()\n"
                      "  %record = getelementptr [RECORD_SIZE x i8], ptr addrspace(1) %records, i32 %lane\n"
                      f"  %own = getelementptr [{AREA} x i8], ptr addrspace(3) @.lds, i32 %lane\n  br label %b0")
        else:
            parameters = [Value(Pointer(), name) for name in ("%record", "@.common", "@.own")]
            header = f"define void {MAIN}(ptr %record) {self.attributes()} {{"
        body = self.body(parameters[0], (), *parameters[1:])
        body.close_scope()
        body.observe_unused()
        return Function(header, parameters, body.blocks)


def generate(dialect, name):
    """The case with that name, which is its seed; or None if it is too large, or undefined on all its inputs."""
    rng = Random(name)
    plan = Plan(rng, dialect)
    plan.functions[MAIN] = plan.main()
    if plan.record.size > LARGEST_RECORD:
        return None
    case = Case(name, dialect, plan.functions, [plan.record.draw(rng, dialect.order) for _ in range(RECORDS)],
                plan.common.draw(rng, dialect.order), lanes=rng.choice((37, 64)) if rng.random() < 0.1 else 0)
    return case if settle(case) else None


def generate_batch(dialect, seed, count):
    return [case for index in range(count) if (case := generate(dialect, f"{seed}.{index}"))]
