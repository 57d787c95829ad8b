"""Runs a program by the meanings of its operations."""
from generated.program import AREA, MAIN, Undefined, poison
from generated.regions import Region

MOST_STEPS = 5000


def check_flags(instruction, result, operands):
    promises = instruction.operation.promises
    kept = tuple([flag for flag in instruction.flags if promises[flag](result, *operands)])
    if not instruction.stubborn:
        instruction.flags = kept
    return result if kept == instruction.flags else poison(instruction.result.type)


def successor(block, selector):
    if block.operand is None:
        return block.targets[0]
    if selector is None:
        raise Undefined("a branch on poison")
    if not block.cases:
        return block.targets[1 - selector]
    return block.targets[block.cases.index(selector) if selector in block.cases else -1]


class Run:
    """One record's. `values` holds what each value was last; nothing recurses, so functions can share it."""

    def __init__(self, case, record):
        order = case.dialect.order
        self.case, self.steps, self.values = case, 0, {}
        self.record = Region(record, order)
        self.call(MAIN, (self.record, 0), (Region(case.common, order), 0), (Region.uninitialized(AREA, order), 0))

    def copy(self, pointer, size):
        if pointer is None:
            raise Undefined("poison passed by value")
        region = Region(bytes(size), self.case.dialect.order, align=4)
        region.write(0, *pointer[0].read(pointer[1], size))
        return region, 0

    def call(self, name, *arguments):
        if name is None:
            raise Undefined("a call of poison")
        function, values = self.case.functions[name], self.values
        values.update(zip(function.parameters, arguments, strict=True))
        for parameter, size in function.copied.items():
            values[parameter] = self.copy(values[parameter], size)
        block = next(iter(function.blocks.values()))
        while True:
            self.execute(block)
            operand = block.operand and values.get(block.operand, block.operand.constant)
            if not block.targets:
                return operand
            source, block = block.label, function.blocks[successor(block, operand)]
            values.update([(result, values.get(inputs[source], inputs[source].constant))
                           for result, inputs in block.phis.items()])

    def execute(self, block):
        self.steps += len(block.instructions) + 1
        if self.steps > MOST_STEPS:
            raise Undefined("too many steps")
        values = self.values
        for instruction in block.instructions:
            operands = [values.get(operand, operand.constant) for operand in instruction.operands]
            result = (instruction.operation.meaning or self.call)(*operands)
            values[instruction.result] = check_flags(instruction, result, operands) if instruction.flags else result


def settle(case):
    """Keeps the records on which the case is defined, with what it must leave in them. Returns their runs."""
    runs = {}
    for record in case.records:
        try:
            runs[record] = Run(case, record)
        except Undefined:
            continue
    case.records, case.wanted = list(runs), [run.record.expectation() for run in runs.values()]
    return list(runs.values())
