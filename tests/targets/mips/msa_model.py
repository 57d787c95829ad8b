"""What each MSA intrinsic means, by the architecture's definitions.

A row gives names, lane formats, the types of the result and the operands, and the meaning, which gets the lane's width
first. Lanes count from the right, and a name's `.?` stands for both `.s` and `.u`. The types are:

    s u f   a vector of signed, unsigned or float lanes; `?` follows the name, and `!` is that without zeros
    doubled, such as ss or FF    the lanes are half as wide, or with capitals twice as wide
    r       a general register, signed; R is one as wide as a lane
    rough   a float result that may be off by one ulp
    a name in IMMEDIATES         a constant
"""
import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain

from support.cases import Case
from support.values import (DOUBLE, FLOAT, HALF, Int, Vector, add, clamp, divide, integral, multiply, near, quotient,
                            signed, square_root)

IMMEDIATES = {"u5": lambda n: (0, 9, 31), "s5": lambda n: (-16, 3, 15), "u8": lambda n: (0x1b, 0xd2),
              "s10": lambda n: (-512, 77, 511), "bit": lambda n: (0, 3, n - 1), "lane": lambda n: (0, 128 // n - 1)}
FLOATS = {16: HALF, 32: FLOAT, 64: DOUBLE}


@dataclass(frozen=True)
class Real:
    """A float operand. `value` is what support.values computes with."""

    value: Fraction | float
    bits: int
    format: object

    is_nan = property(lambda self: self.format.is_nan(self.bits))
    is_signaling = property(lambda self: self.is_nan and not self.bits >> (self.format.fraction_bits - 1) & 1)
    is_negative = property(lambda self: self.bits >> (self.format.bits - 1))


class NotZero(Int):
    def draw(self, rng):
        return super().draw(rng) or 3


def sat(n, value):
    return clamp(n, True, value)


def shift_rounding(a, amount):
    return (a + (1 << amount >> 1)) >> amount


def mix(mask, if_set, if_clear):
    return if_set & mask | if_clear & ~mask


def to_integer(n, is_signed, a, rounding, scale=1):
    return 0 if a.is_nan else clamp(n, is_signed, rounding(clamp(n + 1, True, a.value * scale)))


def extreme(choose, key):
    """IEEE's minNum and its kin: a quiet NaN is a missing operand, and -0 is below +0."""
    def meaning(_, a, b):
        numbers = [each for each in (a, b) if not each.is_nan]
        if a.is_signaling or b.is_signaling or not numbers:
            return math.nan
        return choose(numbers, key=lambda each: (key(each.value), each.value, not each.is_negative)).value
    return meaning


def float_class(_, a):
    if a.is_nan:
        return 1 if a.is_signaling else 2
    size = a.bits % (1 << (a.format.bits - 1))
    kind = 0 if size == a.format.infinity else 3 if not size else 1 if size >> a.format.fraction_bits else 2
    return 4 << kind << (0 if a.is_negative else 4)


def whole_log2(_, a):
    if a.value == 0 or not 0 < a.value < math.inf:
        return -math.inf if a.value == 0 else math.inf if a.value > 0 else math.nan
    return Fraction(math.frexp(a.value)[1] - 1)


def compare(outcomes):
    return lambda _, a, b: -(("?" if a.is_nan or b.is_nan else "<=>"[(a.value >= b.value) + (a.value > b.value)])
                             in outcomes)


def reciprocal(value):
    return divide(Fraction(1), value)


BITWISE = {"and": lambda _, a, b: a & b, "or": lambda _, a, b: a | b, "nor": lambda _, a, b: ~(a | b),
           "xor": lambda _, a, b: a ^ b}
SELECTS = {"bmnz": lambda _, d, a, b: mix(b, a, d), "bmz": lambda _, d, a, b: mix(b, d, a),
           "bsel": lambda _, d, a, b: mix(d, b, a)}
COMPARES = {"af": "", "un": "?", "eq": "=", "ueq": "?=", "lt": "<", "ult": "?<", "le": "<=", "ule": "?<=", "or": "<=>",
            "une": "?<>", "ne": "<>"}

# These also have a form, with an i after the first word, whose last operand is the immediate named here.
WITH_IMMEDIATES = [
    ("addv", "u5", "u u u", lambda _, a, b: a + b),
    ("subv", "u5", "u u u", lambda _, a, b: a - b),
    ("max.?", "?5", "? ? ?", lambda _, a, b: max(a, b)),
    ("min.?", "?5", "? ? ?", lambda _, a, b: min(a, b)),
    ("ceq", "s5", "s s s", lambda _, a, b: -(a == b)),
    ("clt.?", "?5", "? ? ?", lambda _, a, b: -(a < b)),
    ("cle.?", "?5", "? ? ?", lambda _, a, b: -(a <= b)),
    ("sll", "bit", "u u u", lambda n, a, b: a << b % n),
    ("srl", "bit", "u u u", lambda n, a, b: a >> b % n),
    ("sra", "bit", "s s u", lambda n, a, b: a >> b % n),
    ("srlr", "bit", "u u u", lambda n, a, b: shift_rounding(a, b % n)),
    ("srar", "bit", "s s u", lambda n, a, b: shift_rounding(a, b % n)),
    ("bclr", "bit", "u u u", lambda n, a, b: a & ~(1 << b % n)),
    ("bset", "bit", "u u u", lambda n, a, b: a | 1 << b % n),
    ("bneg", "bit", "u u u", lambda n, a, b: a ^ 1 << b % n),
    ("binsl", "bit", "u u u u", lambda n, d, a, b: mix(-1 << (n - 1 - b % n), a, d)),
    ("binsr", "bit", "u u u u", lambda n, d, a, b: mix(-2 << b % n, d, a)),
]

# An operand of narrower lanes gives the pair (even, odd) that lies in the result's lane.
LANE_BY_LANE = [
    *((name, "bhwd", types, meaning) for name, _, types, meaning in WITH_IMMEDIATES),
    *((name.replace(".", "i.") if "." in name else name + "i", "bhwd", types[:-1] + last, meaning)
      for name, last, types, meaning in WITH_IMMEDIATES),
    *((name, "v", "u u u", meaning) for name, meaning in BITWISE.items()),
    *((name + "i", "b", "u u u8", meaning) for name, meaning in BITWISE.items()),
    *((name, "v", "u u u u", meaning) for name, meaning in SELECTS.items()),
    *((name + "i", "b", "u u u u8", meaning) for name, meaning in SELECTS.items()),
    ("move", "v", "u u", lambda _, a: a),
    ("fill", "bhwd", "u R", lambda _, a: a),
    ("ldi", "bhwd", "s s10", lambda _, a: a),
    ("add.a", "bhwd", "s s s", lambda _, a, b: abs(a) + abs(b)),
    ("adds.a", "bhwd", "s s s", lambda n, a, b: sat(n, abs(a) + abs(b))),
    ("adds.s", "bhwd", "s s s", lambda n, a, b: sat(n, a + b)),
    ("adds.u", "bhwd", "u u u", lambda n, a, b: clamp(n, False, a + b)),
    ("subs.s", "bhwd", "s s s", lambda n, a, b: sat(n, a - b)),
    ("subs.u", "bhwd", "u u u", lambda _, a, b: max(0, a - b)),
    ("subsus.u", "bhwd", "u u s", lambda n, a, b: clamp(n, False, a - b)),
    ("subsuu.s", "bhwd", "s u u", lambda n, a, b: sat(n, a - b)),
    ("asub.?", "bhwd", "u ? ?", lambda _, a, b: abs(a - b)),
    ("ave.?", "bhwd", "? ? ?", lambda _, a, b: (a + b) >> 1),
    ("aver.?", "bhwd", "? ? ?", lambda _, a, b: (a + b + 1) >> 1),
    ("max.a", "bhwd", "s s s", lambda _, a, b: a if abs(a) > abs(b) else b),
    ("min.a", "bhwd", "s s s", lambda _, a, b: a if abs(a) < abs(b) else b),
    ("sat.s", "bhwd", "s s bit", lambda _, a, top: sat(top + 1, a)),
    ("sat.u", "bhwd", "u u bit", lambda _, a, top: clamp(top + 1, False, a)),
    ("mulv", "bhwd", "u u u", lambda _, a, b: a * b),
    ("maddv", "bhwd", "u u u u", lambda _, d, a, b: d + a * b),
    ("msubv", "bhwd", "u u u u", lambda _, d, a, b: d - a * b),
    ("div.?", "bhwd", "? ? !", lambda _, a, b: quotient(a, b)),
    ("mod.?", "bhwd", "? ? !", lambda _, a, b: a - b * quotient(a, b)),
    ("pcnt", "bhwd", "u u", lambda _, a: a.bit_count()),
    ("nlzc", "bhwd", "u u", lambda n, a: n - a.bit_length()),
    ("nloc", "bhwd", "u u", lambda n, a: n - (~a % 2**n).bit_length()),
    ("dotp.?", "hwd", "? ?? ??", lambda _, a, b: a[0] * b[0] + a[1] * b[1]),
    ("dpadd.?", "hwd", "? ? ?? ??", lambda _, d, a, b: d + a[0] * b[0] + a[1] * b[1]),
    ("dpsub.?", "hwd", "? ? ?? ??", lambda _, d, a, b: d - a[0] * b[0] - a[1] * b[1]),
    ("hadd.?", "hwd", "? ?? ??", lambda _, a, b: a[1] + b[0]),
    ("hsub.?", "hwd", "? ?? ??", lambda _, a, b: a[1] - b[0]),
    ("mul.q", "hw", "s s s", lambda n, a, b: sat(n, a * b >> (n - 1))),
    ("mulr.q", "hw", "s s s", lambda n, a, b: sat(n, shift_rounding(a * b, n - 1))),
    ("madd.q", "hw", "s s s s", lambda n, d, a, b: sat(n, d + (a * b >> (n - 1)))),
    ("msub.q", "hw", "s s s s", lambda n, d, a, b: sat(n, d + (-a * b >> (n - 1)))),
    ("maddr.q", "hw", "s s s s", lambda n, d, a, b: sat(n, d + shift_rounding(a * b, n - 1))),
    ("msubr.q", "hw", "s s s s", lambda n, d, a, b: sat(n, d + shift_rounding(-a * b, n - 1))),

    *((f"f{kind}{name}", "wd", "s f f", compare(outcomes)) for kind in "cs" for name, outcomes in COMPARES.items()),
    ("fadd", "wd", "f f f", lambda _, a, b: add(a.value, b.value)),
    ("fsub", "wd", "f f f", lambda _, a, b: add(a.value, -b.value)),
    ("fmul", "wd", "f f f", lambda _, a, b: multiply(a.value, b.value)),
    ("fdiv", "wd", "f f f", lambda _, a, b: divide(a.value, b.value)),
    ("fmadd", "wd", "f f f f", lambda _, d, a, b: add(d.value, multiply(a.value, b.value))),
    ("fmsub", "wd", "f f f f", lambda _, d, a, b: add(d.value, multiply(-a.value, b.value))),
    ("fexp2", "wd", "f f s", lambda _, a, power: multiply(a.value, Fraction(2) ** sat(13, power))),
    ("flog2", "wd", "f f", whole_log2),
    ("fsqrt", "wd", "f f", lambda _, a: square_root(a.value)),
    ("frcp", "wd", "rough f", lambda _, a: reciprocal(a.value)),
    ("frsqrt", "wd", "rough f", lambda _, a: reciprocal(square_root(a.value))),
    ("frint", "wd", "f f", lambda _, a: integral(round)(a.value)),
    ("fmin", "wd", "f f f", extreme(min, lambda value: value)),
    ("fmax", "wd", "f f f", extreme(max, lambda value: value)),
    ("fmin.a", "wd", "f f f", extreme(min, abs)),
    ("fmax.a", "wd", "f f f", extreme(max, abs)),
    ("fclass", "wd", "s f", float_class),
    ("ffint.?", "wd", "f ?", lambda _, a: Fraction(a)),
    ("ftint.s", "wd", "s f", lambda n, a: to_integer(n, True, a, round)),
    ("ftint.u", "wd", "u f", lambda n, a: to_integer(n, False, a, round)),
    ("ftrunc.s", "wd", "s f", lambda n, a: to_integer(n, True, a, int)),
    ("ftrunc.u", "wd", "u f", lambda n, a: to_integer(n, False, a, int)),
]


def left(lanes):
    return lanes[len(lanes) // 2:]


def right(lanes):
    return lanes[:len(lanes) // 2]


def interleave(even, odd):
    return list(chain.from_iterable(zip(even, odd)))


def with_lane(lanes, index, value):
    return [*lanes[:index], value, *lanes[index + 1:]]


def slide(n, d, a, amount):
    """The registers' bytes are rows, as many as a lane has bytes, and each row of `a` is continued by that of `d`."""
    length, size = 128 // n, n // 8
    d, a = (b"".join(lane.to_bytes(size, "little") for lane in lanes) for lanes in (d, a))
    slid = b"".join((a[row:row + length] + d[row:row + length])[amount % length:][:length]
                    for row in range(0, 16, length))
    return [int.from_bytes(slid[at:at + size], "little") for at in range(0, 16, size)]


# These get lists of lanes.
WHOLE = [
    ("ilvl", "bhwd", "u u u", lambda _, a, b: interleave(left(b), left(a))),
    ("ilvr", "bhwd", "u u u", lambda _, a, b: interleave(right(b), right(a))),
    ("ilvev", "bhwd", "u u u", lambda _, a, b: interleave(b[::2], a[::2])),
    ("ilvod", "bhwd", "u u u", lambda _, a, b: interleave(b[1::2], a[1::2])),
    ("pckev", "bhwd", "u u u", lambda _, a, b: (b + a)[::2]),
    ("pckod", "bhwd", "u u u", lambda _, a, b: (b + a)[1::2]),
    ("vshf", "bhwd", "u u u u", lambda _, d, a, b: [0 if at & 0xc0 else (b + a)[at % len(b + a)] for at in d]),
    ("shf", "bhw", "u u u8", lambda _, a, order: [a[i & ~3 | order >> 2 * (i % 4) & 3] for i in range(len(a))]),
    ("sld", "bhwd", "u u u r", slide),
    ("sldi", "bhwd", "u u u lane", slide),
    ("splat", "bhwd", "u u r", lambda _, a, at: [a[at % len(a)]] * len(a)),
    ("splati", "bhwd", "u u lane", lambda _, a, at: [a[at]] * len(a)),
    ("copy.?", "bhwd", "R ? lane", lambda _, a, at: a[at]),
    ("insert", "bhwd", "u u lane R", lambda _, d, at, value: with_lane(d, at, value)),
    ("insve", "bhwd", "u u lane u", lambda _, d, at, a: with_lane(d, at, a[0])),
    ("bnz", "bhwd", "r u", lambda _, a: all(a)),
    ("bz", "bhwd", "r u", lambda _, a: not all(a)),
    ("bnz", "v", "r u", lambda _, a: any(a)),
    ("bz", "v", "r u", lambda _, a: not any(a)),
    ("fexdo", "hw", "f FF FF", lambda _, a, b: [lane.value for lane in b + a]),
    ("ftq", "hw", "s FF FF", lambda n, a, b: [to_integer(n, True, lane, round, 2 ** (n - 1)) for lane in b + a]),
    ("fexupl", "wd", "f ff", lambda _, a: [lane.value for lane in left(a)]),
    ("fexupr", "wd", "f ff", lambda _, a: [lane.value for lane in right(a)]),
    ("ffql", "wd", "f ss", lambda n, a: [Fraction(lane, 2 ** (n // 2 - 1)) for lane in left(a)]),
    ("ffqr", "wd", "f ss", lambda n, a: [Fraction(lane, 2 ** (n // 2 - 1)) for lane in right(a)]),
]


def type_of(word, n, order):
    if word in ("r", "R"):
        return Int(64 if word == "R" and n == 64 else 32)
    if word == "rough":
        return Vector(128 // n, near(FLOATS[n], 1), order)
    bits = n if len(word.rstrip("!")) == 1 else 2 * n if word.isupper() else n // 2
    return Vector(128 // bits, FLOATS[bits] if word[0] in "fF" else NotZero(bits) if "!" in word else Int(bits), order)


def decode(word, type, bits):
    if isinstance(type, Int):
        return signed(type.bits, bits)
    if word[0] in "fF":
        return [Real(type.element.value(lane), lane, type.element) for lane in type.split(bits)]
    return [signed(type.element.bits, lane) if word[0] == "s" else lane for lane in type.split(bits)]


def encode(type, result):
    if isinstance(type, Int):
        return int(result)
    return type.join(result if isinstance(type.element, Int) else [type.element.round(lane) for lane in result])


def on_each_lane(meaning):
    def whole(n, *operands):
        count = 128 // n
        columns = ([each] * count if isinstance(each, int) else each if len(each) == count
                   else zip(each[::2], each[1::2]) for each in operands)
        return [meaning(n, *lanes) for lanes in zip(*columns)]
    return whole


def call(name, n, words, meaning, constant, order):
    result, letters = type_of(words[0], n, order), iter("abc")
    types = [None if word in IMMEDIATES else type_of(word, n, order) for word in words[1:]]
    arguments = ", ".join(f"{type} %{next(letters)}" if type else f"i32 {constant}" for type in types)

    def on_bits(*values):
        values = iter(values)
        return encode(result, meaning(n, *(decode(word, type, next(values)) if type else constant
                                           for word, type in zip(words[1:], types))))

    return Case(f"%r = call {result} @llvm.mips.{name}({arguments})", result, tuple(filter(None, types)), on_bits)


def instructions(order):
    for names, formats, types, meaning in [*((*row[:3], on_each_lane(row[3])) for row in LANE_BY_LANE), *WHOLE]:
        for sign in "su" if "?" in names else "s":
            words = types.replace("!", "?!").replace("?", sign).split()
            for format in formats:
                n = 8 << max("bhwd".find(format), 0)
                for constant in next((IMMEDIATES[word](n) for word in words if word in IMMEDIATES), [None]):
                    yield call(f"{names.replace('?', sign)}.{format}", n, words, meaning, constant, order)


def accesses(format, order):
    """In memory that holds the lanes of %a and then those of %b, at the last lane of %a."""
    n = 8 << "bhwd".index(format)
    type, both, offset = type_of("u", n, order), Vector(256 // n, Int(n), order), 16 - n // 8
    start = (f"%p = alloca {both}, align 16\n%q = getelementptr i8, ptr %p, i32 16\n"
             f"store {type} %a, ptr %p\nstore {type} %b, ptr %q\n")
    for suffix, count in [("", type.lanes), ("r", 1)][:1 + (n >= 32)]:
        loaded = Vector(count, Int(n), order)
        lanes = ", ".join(f"i32 {lane}" for lane in range(count))
        yield Case(f"{start}%v = call {type} @llvm.mips.ld{suffix}.{format}(ptr %p, i32 {offset})\n"
                   f"%r = shufflevector {type} %v, {type} poison, <{count} x i32> <{lanes}>", loaded, (type, type),
                   lambda a, b, loaded=loaded: loaded.join([type.split(a)[-1], *type.split(b)][:loaded.lanes]))
        yield Case(f"{start}call void @llvm.mips.st{suffix}.{format}({type} %c, ptr %p, i32 {offset})\n"
                   f"%r = load {both}, ptr %p, align 16", both, (type,) * 3,
                   lambda a, b, c, count=count: both.join(type.split(a)[:-1] + type.split(c)[:count]
                                                          + type.split(b)[count - 1:]))


def cases(order):
    yield from instructions(order)
    for format in "bhwd":
        yield from accesses(format, order)
    for name, type in (("lsa", Int(32)), ("dlsa", Int(64))):
        for amount in (1, 4):
            yield Case(f"%r = call {type} @llvm.mips.{name}({type} %a, {type} %b, i32 {amount})", type, (type, type),
                       lambda a, b, amount=amount: a + (b << amount))
    # The rounding mode and the sticky flags of MSACSR, which is then cleared for the other cases.
    yield Case("%mode = and i32 %a, 127\ncall void @llvm.mips.ctcmsa(i32 1, i32 %mode)\n"
               "%r = call i32 @llvm.mips.cfcmsa(i32 1)\ncall void @llvm.mips.ctcmsa(i32 1, i32 0)", Int(32), (Int(32),),
               lambda a: a & 127)
