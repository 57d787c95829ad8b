"""Values in the shapes that idioms.txt lists."""
import re
from fractions import Fraction
from pathlib import Path

from generated import arithmetic, movement
from generated.program import I1, element_of, shaped_like
from support.values import DOUBLE, FLOAT, HALF, Float, Int


def parse(tokens):
    token = tokens.pop(0)
    if token != "(":
        return compile(token[1:-1], "idioms.txt", "eval") if token[0] == "{" else token
    names, _, operand_type = tokens.pop(0).partition(":")
    operands = []
    while tokens[0] != ")":
        operands.append(parse(tokens))
    tokens.pop(0)
    return arithmetic.PREDICATES if names == "icmp" else tuple(names.split("|")), operand_type, tuple(operands)


INTEGER_IDIOMS, FLOAT_IDIOMS = (
    [parse(re.findall(r"\{.*?\}|[()]|[^\s()]+", line)) for line in section.strip().splitlines()]
    for section in re.split(r"(?m)^\[\w+\]$", Path(__file__).with_name("idioms.txt").read_text())[1:])


def operation_named(name, source, type):
    if name in ("zext", "sext", "trunc", "fpext", "fptrunc"):
        return arithmetic.convert(name, source, type)
    if isinstance(element_of(source), Float):
        return (arithmetic.floating if source == type else arithmetic.float_compare)(name, source)
    return (arithmetic.compare if name in arithmetic.PREDICATES else arithmetic.integer)(name, source)


def neighbours(builder, element):
    """A narrower type and a wider one. Where there is none, the type stands in, and conversions are left out."""
    if isinstance(element, Float):
        return {FLOAT: HALF, DOUBLE: FLOAT}.get(element, element), {HALF: FLOAT, FLOAT: DOUBLE}.get(element, element)
    bits = element.bits
    return (Int(builder.pick([each for each in (8, 16, 32, bits // 2, bits - 1) if each < bits])),
            Int(2 * bits if bits >= 32 or builder.chance(0.5) else 32))


def idiom(builder, type, depth):
    element = element_of(type)
    narrow, wide = neighbours(builder, element)
    types = {letter: shaped_like(type, each) for letter, each in zip("TNWB", (element, narrow, wide, I1))}
    s, t, ones = (builder.pick((8, 16, 24, 32, *builder.rng.choices(range(256), k=3))) % element.bits for _ in range(3))
    names = {"w": element.bits, "n": narrow.bits, "s": s, "t": t, "m": (1 << (ones or 1)) - 1,
             "k": builder.any_number(element.bits), "j": builder.any_number(element.bits)}
    made = {}

    def number(code, type):
        value = eval(code, names)
        return builder.number(type, element_of(type).round(Fraction(value)) if isinstance(element, Float) else value)

    def operation(choices, operand_type, operands, type):
        name, source = builder.pick(choices), types.get(operand_type, type)
        if name == "select":
            condition = build(operands[0], types["B"])
            return builder.emit(movement.select(condition.type, type), condition,
                                *[build(each, type) for each in operands[1:]])
        values = [build(each, source) for each in operands]
        if name.startswith("fp") and source == type:
            return values[0]
        return builder.emit(operation_named(name, source, type), *values)

    def build(node, type):
        if (node, type) not in made:
            made[node, type] = (builder.value(type, depth - 1) if isinstance(node, str) else
                                operation(*node, type) if isinstance(node, tuple) else number(node, type))
        return made[node, type]

    return build(builder.pick(FLOAT_IDIOMS if isinstance(element, Float) else INTEGER_IDIOMS), type)
