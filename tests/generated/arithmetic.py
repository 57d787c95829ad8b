"""Operations on numbers and their lanes, as LLVM's language reference defines them."""
import math
import operator
from fractions import Fraction
from functools import cache, reduce

from generated.program import (I1, I32, Aggregate, Operation, Undefined, element_of, from_bits, shaped_like, suffix,
                               to_bits)
from support.values import (Float, Int, Vector, add, away, clamp, divide, integral, multiply, quotient, remainder,
                            signed, square_root)


def on_signed(function):
    return lambda bits, *values: function(bits, *[signed(bits, value) for value in values])


def shifting(function):
    return lambda bits, a, b: function(bits, a, b) if b < bits else None


def fits(bits, is_signed, value):
    return clamp(bits, is_signed, value) == value


# Each takes the width, and then the operands. A result is reduced to the width.
BINARY = {
    "add": lambda _, a, b: a + b,
    "sub": lambda _, a, b: a - b,
    "mul": lambda _, a, b: a * b,
    "and": lambda _, a, b: a & b,
    "or": lambda _, a, b: a | b,
    "xor": lambda _, a, b: a ^ b,
    "shl": shifting(lambda _, a, b: a << b),
    "lshr": shifting(lambda _, a, b: a >> b),
    "ashr": shifting(lambda bits, a, b: signed(bits, a) >> b),
    "udiv": lambda _, a, b: a // b,
    "urem": lambda _, a, b: a % b,
    "sdiv": on_signed(lambda _, a, b: quotient(a, b)),
    "srem": on_signed(lambda _, a, b: a - b * quotient(a, b)),
}
INTEGER_INTRINSICS = {
    "abs": on_signed(lambda _, a: abs(a)),
    "ctpop": lambda _, a: a.bit_count(),
    "ctlz": lambda bits, a: bits - a.bit_length(),
    "cttz": lambda bits, a: (a & -a).bit_length() - 1 if a else bits,
    "bitreverse": lambda bits, a: int(f"{a:0{bits}b}"[::-1], 2),
    "bswap": lambda bits, a: int.from_bytes(a.to_bytes(bits // 8, "big"), "little"),
    "umin": lambda _, a, b: min(a, b),
    "umax": lambda _, a, b: max(a, b),
    "smin": on_signed(lambda _, a, b: min(a, b)),
    "smax": on_signed(lambda _, a, b: max(a, b)),
    "uadd.sat": lambda bits, a, b: clamp(bits, False, a + b),
    "usub.sat": lambda bits, a, b: clamp(bits, False, a - b),
    "sadd.sat": on_signed(lambda bits, a, b: clamp(bits, True, a + b)),
    "ssub.sat": on_signed(lambda bits, a, b: clamp(bits, True, a - b)),
    "ushl.sat": shifting(lambda bits, a, b: clamp(bits, False, a << b)),
    "sshl.sat": shifting(lambda bits, a, b: clamp(bits, True, signed(bits, a) << b)),
    "fshl": lambda bits, a, b, c: (a << bits | b) << c % bits >> bits,
    "fshr": lambda bits, a, b, c: (a << bits | b) >> c % bits,
}
# The operand that an intrinsic's last argument, if true, turns into poison.
POISONED = {"abs": lambda bits: 1 << (bits - 1), "ctlz": lambda _: 0, "cttz": lambda _: 0}
DIVISIONS = ("udiv", "urem", "sdiv", "srem")
SHIFTS = ("shl", "lshr", "ashr", "ushl.sat", "sshl.sat")
PREDICATES = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
# The bits of a predicate's position say when it holds: equal, greater, less, unordered.
FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true".split()


def extremum(choose, propagates_nan):
    def function(a, b):
        if a != a or b != b:
            return math.nan if propagates_nan else None  # a signalling NaN may or may not be ignored
        if a == b == 0 and not propagates_nan:
            return a if math.copysign(1, a) == math.copysign(1, b) else None
        return choose(a, b, key=lambda value: (value, value == 0 and math.copysign(1, value)))

    return function


def copy_sign(a, b):
    if b != b:
        return None
    return -abs(a) if (math.copysign(1, b) if b == 0 else b) < 0 else abs(a)


# On exact numbers. A result is rounded once.
FLOAT_INSTRUCTIONS = {"fadd": add, "fsub": lambda a, b: add(a, -b), "fmul": multiply, "fdiv": divide,
                      "frem": remainder, "fneg": operator.neg}
FLOAT_INTRINSICS = {
    "fabs": abs, "sqrt": square_root, "canonicalize": operator.pos, "floor": integral(math.floor),
    "ceil": integral(math.ceil), "trunc": integral(math.trunc), "round": integral(away), "rint": integral(round),
    "roundeven": integral(round), "nearbyint": integral(round), "copysign": copy_sign, "minnum": extremum(min, False),
    "maxnum": extremum(max, False), "minimum": extremum(min, True), "maximum": extremum(max, True),
}
FUSED = ("fma", "fmuladd")
ARITY = {**dict.fromkeys("abs ctpop ctlz cttz bitreverse bswap fneg fabs sqrt canonicalize floor ceil trunc round rint "
                         "roundeven nearbyint".split(), 1), **dict.fromkeys(("fshl", "fshr", *FUSED), 3)}


def lanewise(type, function):
    """Poison in, poison out."""
    mask = (1 << element_of(type).bits) - 1

    def scalar(*values):
        result = None if None in values else function(*values)
        return result if result is None else result & mask

    return (lambda *vectors: tuple(map(scalar, *vectors))) if isinstance(type, Vector) else scalar


def promises(type, **tests):
    """Each test takes a lane of the result and of each operand."""
    def on_lanes(test):
        if isinstance(type, Vector):
            return lambda *vectors: all(None in lanes[1:] or test(*lanes) for lanes in zip(*vectors))
        return lambda *values: None in values[1:] or test(*values)

    return {flag: on_lanes(test) for flag, test in tests.items()}


def intrinsic(name, result, operands, meaning, overloads=None, last="", flags=None, has_effect=False):
    """`last` is a constant argument, with its type."""
    name = ".".join([f"@llvm.{name}", *map(suffix, overloads or operands[:1])])
    arguments = [f"{type} ${index}" for index, type in enumerate(operands)] + ([last] if last else [])
    parameters = [*map(str, operands), *last.split()[:1]]
    call = f"call$f {result or 'void'} {name}({', '.join(arguments)})"
    return Operation(result, f"$r = {call}" if result else call, meaning, flags,
                     f"declare {result or 'void'} {name}({', '.join(parameters)})\n", has_effect)


def binary_promises(name, type):
    bits = element_of(type).bits
    if name in ("add", "sub", "mul"):
        exact = BINARY[name]
        return promises(type, nuw=lambda _, a, b: fits(bits, False, exact(bits, a, b)),
                        nsw=lambda _, a, b: fits(bits, True, exact(bits, signed(bits, a), signed(bits, b))))
    return promises(type, **{
        "shl": {"nuw": lambda _, a, b: b >= bits or fits(bits, False, a << b),
                "nsw": lambda _, a, b: b >= bits or fits(bits, True, signed(bits, a) << b)},
        "lshr": {"exact": lambda _, a, b: b >= bits or a >> b << b == a},
        "ashr": {"exact": lambda _, a, b: b >= bits or a >> b << b == a},
        "udiv": {"exact": lambda _, a, b: a % b == 0},
        "sdiv": {"exact": lambda _, a, b: signed(bits, a) % signed(bits, b) == 0},
        "or": {"disjoint": lambda _, a, b: not a & b},
    }.get(name, {}))


def checked_division(name, type, meaning):
    bits = element_of(type).bits
    overflows = {(None, 2**bits - 1), (2**(bits - 1), 2**bits - 1)} if name[0] == "s" else ()

    def checked(a, b):
        if any(not pair[1] or pair in overflows for pair in (zip(a, b) if isinstance(type, Vector) else [(a, b)])):
            raise Undefined("a bad division")
        return meaning(a, b)

    return checked


@cache
def integer(name, type, poisons=False):
    bits, function = element_of(type).bits, BINARY.get(name) or INTEGER_INTRINSICS[name]
    if name in POISONED:
        meaning = lanewise(type, lambda a: None if poisons and a == POISONED[name](bits) else function(bits, a))
        return intrinsic(name, type, [type], meaning, last=f"i1 {str(poisons).lower()}")
    meaning = lanewise(type, lambda *values: function(bits, *values))
    if name in INTEGER_INTRINSICS:
        return intrinsic(name, type, [type] * ARITY.get(name, 2), meaning)
    if name in DIVISIONS:
        meaning = checked_division(name, type, meaning)
    return Operation(type, f"$r = {name}$f {type} $0, $1", meaning, binary_promises(name, type))


def reader(bits, is_signed):
    return (lambda value: signed(bits, value)) if is_signed else int


@cache
def with_overflow(name, type):
    bits, is_signed, truth = element_of(type).bits, name[0] == "s", shaped_like(type, I1)
    read, exact = reader(bits, is_signed), BINARY[name[1:]]
    overflows = lanewise(truth, lambda a, b: not fits(bits, is_signed, exact(bits, read(a), read(b))))
    wrapped = integer(name[1:], type).meaning
    return intrinsic(f"{name}.with.overflow", Aggregate((type, truth)), [type, type],
                     lambda a, b: (wrapped(a, b), overflows(a, b)))


@cache
def three_way(name, type, result):
    read = reader(element_of(type).bits, name == "scmp")
    meaning = lanewise(result, lambda a, b: (read(a) > read(b)) - (read(a) < read(b)))
    return intrinsic(name, result, [type, type], meaning, (result, type))


@cache
def compare(predicate, type):
    bits, truth = element_of(type).bits, shaped_like(type, I1)
    read, holds = reader(bits, predicate[0] == "s"), getattr(operator, predicate[-2:])
    return Operation(truth, f"$r = icmp$f {predicate} {type} $0, $1",
                     lanewise(truth, lambda a, b: holds(read(a), read(b))),
                     promises(type, samesign=lambda _, a, b: (a ^ b) >> (bits - 1) == 0))


def float_promises(type, has_result=True):
    element = element_of(type)

    def all_sizes(test):
        return lambda *values: all(value is not None and test(value % (1 << (element.bits - 1)))
                                   for value in values[not has_result:])

    return promises(type, nnan=all_sizes(lambda size: size <= element.infinity), nsz=all_sizes(bool),
                    ninf=all_sizes(lambda size: size != element.infinity))


def is_tie(element, exact):
    nearest = element.value(element.round(exact))
    if isinstance(nearest, float) or nearest == exact:
        return False
    return element.value(element.round(2 * exact - nearest)) == 2 * exact - nearest


def fused(name, element):
    def function(a, b, c):
        product = multiply(a, b)
        exact = add(product, c)
        if name == "fmuladd":
            apart = add(element.value(element.round(product)), c)
            return exact if element.agree(element.round(exact), element.round(apart)) else None
        # Under qemu 7, the C library's fma rounds ties wrongly on 64-bit MIPS, whoever compiled the caller. That
        # includes a product which is a tie but for a far smaller addend.
        return None if element.bits >= 32 and (is_tie(element, exact) or is_tie(element, product)) else exact

    return function


@cache
def floating(name, type):
    element, count = element_of(type), ARITY.get(name, 2)
    function = fused(name, element) if name in FUSED else FLOAT_INSTRUCTIONS.get(name) or FLOAT_INTRINSICS[name]

    def rounded(*values):
        exact = function(*map(element.value, values))
        return None if exact is None else element.round(exact)

    def is_exact(result, *values):
        return element.value(result) == function(*map(element.value, values))

    if name not in FLOAT_INSTRUCTIONS:
        return intrinsic(name, type, [type] * count, lanewise(type, rounded), flags=float_promises(type))
    # Fusing changes nothing if the product is exact.
    fusing = {"fadd": lambda *_: True, "fsub": lambda *_: True, "fmul": is_exact}
    flags = float_promises(type) | (promises(type, contract=fusing[name]) if name in fusing else {})
    operands = "$0, $1" if count == 2 else "$0"
    return Operation(type, f"$r = {name}$f {type} {operands}", lanewise(type, rounded), flags)


@cache
def split_exponent(type):
    element, powers = element_of(type), shaped_like(type, I32)

    def exponent(a):
        value = abs(element.value(a))
        if isinstance(value, float):
            return 0 if value == 0 else None
        return value.numerator.bit_length() - value.denominator.bit_length() + 1

    def fraction(a):
        return element.round(element.value(a) / Fraction(2) ** exponent(a)) if exponent(a) else a

    fractions, exponents = lanewise(type, fraction), lanewise(powers, exponent)
    return intrinsic("frexp", Aggregate((type, powers)), [type], lambda a: (fractions(a), exponents(a)), [type, powers])


@cache
def scale(type):
    element = element_of(type)

    def function(a, power):
        limit = 4 * element.bias + element.fraction_bits
        return element.round(multiply(element.value(a), Fraction(2) ** max(-limit, min(signed(32, power), limit))))

    operands = [type, shaped_like(type, I32)]
    return intrinsic("ldexp", type, operands, lanewise(type, function), operands)


@cache
def float_compare(predicate, type):
    element, truth, outcomes = element_of(type), shaped_like(type, I1), FLOAT_PREDICATES.index(predicate)

    def holds(a, b):
        a, b = element.value(a), element.value(b)
        return outcomes >> (0 if a == b else 1 if a > b else 2 if a < b else 3) & 1

    return Operation(truth, f"$r = fcmp$f {predicate} {type} $0, $1", lanewise(truth, holds),
                     float_promises(type, has_result=False))


def classify(classes, type):
    element, truth = element_of(type), shaped_like(type, I1)

    def holds(a):
        is_negative, size = divmod(a, 1 << (element.bits - 1))
        if size > element.infinity:
            return {0: 0, 3: 1}.get(classes & 3)
        rank = (size > 0) + (size >> element.fraction_bits > 0) + (size == element.infinity)
        return classes >> (5 - rank if is_negative else 6 + rank) & 1

    return intrinsic("is.fpclass", truth, [type], lanewise(truth, holds), last=f"i32 {classes}")


def to_integer(name, source, bits):
    is_signed = name[4] == "s"

    def function(a):
        value = source.value(a)
        if value != value:
            return 0 if name.endswith("sat") else None
        whole = int(max(-2 << bits, min(value, 2 << bits)))
        return clamp(bits, is_signed, whole) if name.endswith("sat") or fits(bits, is_signed, whole) else None

    return function


@cache
def convert(name, source, type):
    if name == "bitcast":
        return Operation(type, f"$r = bitcast {source} $0 to {type}", lambda a: from_bits(type, to_bits(source, a)))
    old, new = element_of(source), element_of(type)
    if isinstance(old, Float):
        function = to_integer(name, old, new.bits) if isinstance(new, Int) else lambda a: new.round(old.value(a))
    else:
        read = reader(old.bits, name[0] == "s")
        function = read if isinstance(new, Int) else lambda a: new.round(read(a))
    if name.endswith("sat"):
        return intrinsic(name, type, [source], lanewise(type, function), (type, source))
    tests = {"nneg": lambda _, a: a >> (old.bits - 1) == 0} if name in ("zext", "uitofp") else {}
    if name == "trunc":
        tests = {"nuw": operator.eq, "nsw": lambda result, a: signed(new.bits, result) == signed(old.bits, a)}
    return Operation(type, f"$r = {name}$f {source} $0 to {type}", lanewise(type, function), promises(type, **tests))


@cache
def reduction(name, type):
    """Sums and products of floats go in order, from a first operand."""
    element = type.element
    step = (floating if isinstance(element, Float) else integer)(name, element).meaning
    if isinstance(element, Float):
        return intrinsic(f"vector.reduce.{name}", element, [element, type], lambda a, b: reduce(step, b, a), [type])
    return intrinsic(f"vector.reduce.{name}", element, [type], lambda a: reduce(step, a))
