"""Constrained operations, each in a rounding mode that is its first operand."""
import math
from dataclasses import dataclass, replace
from fractions import Fraction

from support.cases import Case
from support.values import (BFLOAT, DOUBLE, DOWNWARD, FLOAT, HALF, QUAD, TO_WHOLE, Below, Int, Vector, add, divide,
                            integral, multiply, signed, square_root, stand_in)

MODE = Below(32, 4)
DYNAMIC, STRICT = 'metadata !"round.dynamic"', 'metadata !"fpexcept.strict"'
INEXACT, UNDERFLOW, OVERFLOW, DIVISION_BY_ZERO, INVALID = 4, 8, 16, 32, 64  # the flags in MIPS's FCSR


def call(name, result, operands):
    arguments = [f"{type} %{letter}" for type, letter in zip(operands, "bcd")]
    modes = [STRICT] if name.startswith(("fpext", "roundeven")) else [DYNAMIC, STRICT]
    return f"call {result} @llvm.experimental.constrained.{name}({', '.join(arguments + modes)})"


def in_mode(text):
    return f"call void @llvm.set.rounding(i32 %a)\n{text}\ncall void @llvm.set.rounding(i32 1)"


def sum_in(mode, a, b):
    """Rounding downward, an exact zero is negative unless both terms are positive."""
    return -add(-a, -b) if mode == DOWNWARD else add(a, b)


def value_of(type, bits, sign="s"):
    return (signed(type.bits, bits) if sign == "s" else bits) if isinstance(type, Int) else type.value(bits)


def conversions(floats, widths):
    """Each operation is its name, its types, and its exact result from the mode and the operands' bits."""
    for to in floats:
        for type in floats:
            if type.bits != to.bits:
                name = "fptrunc" if type.bits > to.bits else "fpext"
                yield f"{name}.{to.suffix}.{type.suffix}", to, (type,), lambda _, a, type=type: type.value(a)
        for type in map(Int, widths):
            for sign in "su":
                yield (f"{sign}itofp.{to.suffix}.{type}", to, (type,),
                       lambda _, a, type=type, sign=sign: value_of(type, a, sign))


def arithmetic(type):
    functions = {"fadd": (2, sum_in), "fsub": (2, lambda mode, a, b: sum_in(mode, a, -b)),
                 "fmul": (2, lambda _, a, b: multiply(a, b)), "fdiv": (2, lambda _, a, b: divide(a, b)),
                 "sqrt": (1, lambda _, a: square_root(a)),
                 "fma": (3, lambda mode, a, b, c: sum_in(mode, multiply(a, b), c)),
                 "rint": (1, lambda mode, a: integral(TO_WHOLE[mode])(a)),
                 "roundeven": (1, lambda _, a: integral(round)(a))}
    for name, (count, function) in functions.items():
        yield (f"{name}.{type.suffix}", type, (type,) * count,
               lambda mode, *bits, function=function: function(mode, *map(type.value, bits)))


def result_case(name, type, operands, exact):
    return Case(in_mode(f"%r = {call(name, type, operands)}"), type, (MODE, *operands),
                lambda mode, *bits: type.round(exact(mode, *bits), mode), "strictfp")


def vector_case(name, type, operands, exact):
    vector = Vector(128 // type.bits, type, "little")
    name, operands = name.replace(".", f".v{vector.lanes}"), (vector,) * len(operands)
    return Case(in_mode(f"%r = {call(name, vector, operands)}"), vector, (MODE, *operands),
                lambda mode, *all: vector.join([type.round(exact(mode, *lane), mode)
                                                for lane in zip(*map(vector.split, all))]), "strictfp")


def is_signaling(type, bits):
    return not isinstance(type, Int) and type.is_nan(bits) and not bits >> (type.fraction_bits - 1) & 1


def flags_case(name, type, operands, exact):
    def flags(mode, *bits):
        values, result = list(map(value_of, operands, bits)), exact(mode, *bits)
        if any(map(is_signaling, operands, bits)):
            return INVALID
        if isinstance(result, float):
            if any(math.isnan(stand_in(value)) for value in values):
                return 0
            has_pole = name.startswith("fdiv") and isinstance(values[0], Fraction) and values[1] == 0
            return INVALID if math.isnan(result) else DIVISION_BY_ZERO * has_pole
        rounded = type.value(type.round(result, mode))
        if abs(result) >= 2 ** (type.bias + 1) or math.isinf(stand_in(rounded)):
            return OVERFLOW | INEXACT
        return 0 if rounded == result else INEXACT | UNDERFLOW * (abs(result) < Fraction(2) ** (1 - type.bias))

    text = in_mode(f"%x = {call(name, type, operands)}\n%state = call i32 @llvm.get.fpenv.i32()")
    return Case(f"call void @llvm.reset.fpenv()\n{text}\n%r = and i32 %state, 124", Int(32), (MODE, *operands), flags,
                "strictfp")


def on_mips(has_vectors):
    if has_vectors:
        yield from (vector_case(*each) for type in (FLOAT, DOUBLE) for each in arithmetic(type))
        yield from (result_case(*each) for each in conversions((HALF, BFLOAT, QUAD), (128,)))
        return
    own = [*conversions((HALF, BFLOAT, FLOAT, DOUBLE, QUAD), (32, 128)), *arithmetic(HALF), *arithmetic(QUAD)]
    yield from (result_case(*each) for each in (*own, *arithmetic(BFLOAT), *arithmetic(DOUBLE)))
    yield from (flags_case(*each) for each in own if not each[0].startswith(("rint", "roundeven")))


@dataclass(frozen=True)
class Always(Int):
    value: int = 0

    def draw(self, rng):
        return self.value


def on_gpu():
    """All lanes of a wave share one mode."""
    floats = (HALF, BFLOAT, FLOAT, DOUBLE)
    operations = (*conversions(floats, (16, 64)), *(each for type in floats for each in arithmetic(type)))
    cases = [result_case(*each) for each in operations]
    cases += [Case(in_mode(f"%r = udiv {type} %b, %c"), type, (MODE, type, type), lambda _, a, b: a // b if b else None,
                   "strictfp") for type in (Int(32), Int(64))]
    return [replace(case, operands=(Always(32, mode), *case.operands[1:])) for case in cases for mode in range(4)]
