"""Shrinks a failing case. The evaluator keeps every variant defined, and says what it must compute."""
from dataclasses import replace
from itertools import islice

from generated import movement
from generated.evaluate import settle
from generated.expressions import reading
from generated.findings import first_failure
from generated.program import I32, MAIN, Aggregate, Instruction, Pointer, Value, constant, poison, to_bits
from generated.regions import size_of

LARGEST_BATCH = 64


def clone(case):
    def clone_block(block):
        return replace(block, phis={result: dict(inputs) for result, inputs in block.phis.items()},
                       instructions=[replace(instruction) for instruction in block.instructions])

    return replace(case, functions={
        name: replace(function, blocks={label: clone_block(block) for label, block in function.blocks.items()})
        for name, function in case.functions.items()})


def blocks_of(case):
    return [block for function in case.functions.values() for block in function.blocks.values()]


def substitute(case, old, new):
    for block in blocks_of(case):
        block.operand = new if block.operand is old else block.operand
        block.phis.pop(old, None)
        for inputs in block.phis.values():
            inputs.update([(label, new) for label, value in inputs.items() if value is old])
        for instruction in block.instructions:
            instruction.operands = [new if operand is old else operand for operand in instruction.operands]


def tidy_flow(case, function):
    """Drops the blocks that nothing reaches, and joins those that only follow each other."""
    reached = [next(iter(function.blocks))]
    for label in reached:
        reached += [target for target in dict.fromkeys(function.blocks[label].targets) if target not in reached]
    function.blocks = {label: block for label, block in function.blocks.items() if label in reached}
    for label in reached[1:]:
        block, sources = function.blocks[label], function.predecessors()[label]
        block.phis = {result: {source: inputs[source] for source in sources} for result, inputs in block.phis.items()}
        if len(sources) > 1 or len((before := function.blocks[sources[0]]).targets) > 1:
            continue
        for result in list(block.phis):
            substitute(case, result, block.phis[result][before.label])
        before.instructions += block.instructions
        before.operand, before.targets, before.cases = block.operand, block.targets, block.cases
        del function.blocks[label]
        for target in block.targets:
            for inputs in function.blocks[target].phis.values():
                inputs[before.label] = inputs[label]


def sweep(case):
    """Drops the functions and values that no effect or branch needs."""
    live, needs, work, names = set(), {}, [Value(None, MAIN)], []
    while work:
        value = work.pop()
        if value.name in case.functions and value.name not in names:
            names.append(value.name)
            for block in case.functions[value.name].blocks.values():
                needs.update((result, inputs.values()) for result, inputs in block.phis.items())
                needs.update((each.result, each.operands) for each in block.instructions)
                work += [each.result for each in block.instructions if each.operation.has_effect]
                work += [block.operand] if block.operand else []
        elif value not in live:
            live.add(value)
            work += needs.get(value, ())
    case.functions = {name: function for name, function in case.functions.items() if name in names}
    for block in blocks_of(case):
        block.phis = {result: inputs for result, inputs in block.phis.items() if result in live}
        block.instructions = [each for each in block.instructions if each.result in live]


def drop(case, results):
    for block in blocks_of(case):
        block.instructions = [each for each in block.instructions if each.result not in results]


def take_branch(case, name, label, target):
    block = case.functions[name].blocks[label]
    block.operand, block.targets, block.cases = None, (target,), ()


def bypass(case, old, new):
    substitute(case, old, new)
    drop(case, {old})


def drop_effect(case, result):
    bypass(case, result, Value(result.type, "poison", poison(result.type)))


def make_input(case, name, old, values):
    """Loads a value from the record, where the compiler cannot see it as it would a constant."""
    function, (loaded, conversions) = case.functions[name], reading(old.type)
    record, offset, size = function.parameters[0], len(case.records[0]), size_of(loaded)
    case.records = [data + bits.to_bytes(size, case.dialect.order) + bytes(-size % 16)
                    for data, bits in zip(case.records, values)]
    steps, operands = [], [record, constant(I32, offset)]
    operations = [movement.offset(record.type, I32), movement.load(loaded, record.type), *conversions]
    for index, operation in enumerate(operations):
        steps.append(Instruction(Value(operation.type, f"%in{offset}.{index}"), operation, operands,
                                 ("16",) if index == 1 else ()))
        operands = [steps[-1].result]
    bypass(case, old, operands[0])
    next(iter(function.blocks.values())).instructions[:0] = steps


def drop_flags(case, result):
    for instruction in case.instructions():
        if instruction.result is result:
            instruction.flags = ()


def keep_records(case, records):
    case.records, case.lanes = records, 0


def value_edits(name, value, operands, runs):
    yield from ((bypass, value, operand) for operand in operands if operand.type == value.type)
    if isinstance(value.type, Pointer) or not (seen := [run.values[value] for run in runs if value in run.values]):
        return
    if not isinstance(value.type, Aggregate):
        yield make_input, name, value, [to_bits(value.type, run.values.get(value, seen[0])) or 0 for run in runs]
    yield bypass, value, constant(value.type, seen[0])


def edits(case):
    """Each is a function and its arguments, the boldest first."""
    yield keep_records, case.records
    yield from ((keep_records, [each for each in case.records if each != record]) for record in case.records)
    for name, function in reversed(case.functions.items()):
        for block in function.blocks.values():
            if len(block.targets) > 1:
                yield from ((take_branch, name, block.label, target) for target in dict.fromkeys(block.targets))
    effects = [each.result for each in case.instructions() if each.operation.has_effect and not each.result.type]
    for size in sorted({len(effects) >> shift or 1 for shift in (1, 2, 3, 4)} | {1}, reverse=True):
        yield from ((drop, set(effects[start:start + size])) for start in range(0, len(effects), size))
    runs = settle(case)
    for name, function in case.functions.items():
        for block in reversed(function.blocks.values()):
            for instruction in reversed(block.instructions):
                if instruction.result.type:
                    yield from value_edits(name, instruction.result, instruction.operands, runs)
                    if instruction.operation.has_effect:
                        yield drop_effect, instruction.result
            for phi in block.phis:
                yield from value_edits(name, phi, (), runs)
    flagged = [each for each in case.instructions() if each.flags and not each.operation.unflagged]
    yield from ((drop_flags, each.result) for each in flagged)


def size(case):
    instructions = case.instructions()
    return (sum(3 + len(block.phis) + len(block.targets) for block in blocks_of(case)) + len(instructions),
            len(case.records) + case.lanes, sum(len(each.flags) for each in instructions))


def variants(case, skipped):
    for number, (edit, *arguments) in enumerate(edits(case)):
        if number < skipped:
            continue
        smaller = clone(case)
        edit(smaller, *arguments)
        for function in smaller.functions.values():
            tidy_flow(smaller, function)
        sweep(smaller)
        if size(smaller) < size(case) and settle(smaller):
            yield number, smaller


def shrink_once(finding, skipped, folder):
    """A smaller finding and the number of the edit that gave it, or None."""
    remaining, count = variants(finding.case, skipped), 4
    while batch := {smaller: number for number, smaller in islice(remaining, count)}:
        count = min(2 * count, LARGEST_BATCH)
        if smaller := first_failure(sorted(batch, key=size), finding.machine, folder):
            return smaller, min(batch.values())
    return None


def reductions(finding, folder):
    """The finding, and then ever smaller ones. Each search starts about where the last edit worked, and the last from
    the start."""
    yield finding
    skipped = 0
    while (step := shrink_once(finding, skipped, folder)) or skipped:
        finding, skipped = step or (finding, 0)
        yield finding
