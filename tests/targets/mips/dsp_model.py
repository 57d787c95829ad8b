"""What each DSP intrinsic means, by the architecture's definitions.

A row gives a name, the types of the result and the operands, and the meaning, which gets DSPControl first. A packed
value is the list of its lanes from the right of the register, whatever the byte order. The types are:

    qb uph       unsigned bytes or halfwords        sqb ph    signed ones
    w uw         a signed or an unsigned word       void      no result
    ac q31       an accumulator; one that holds a 32-bit number
    a number     a constant below it; followed by v, it may also be in a register
"""
import operator
from dataclasses import dataclass
from functools import partial, reduce
from random import Random

from support.cases import Case
from support.values import Int, clamp, signed

LANES = {"qb": (8, False), "sqb": (8, True), "uph": (16, False), "ph": (16, True), "uw": (32, False), "w": (32, True)}
FIELDS = [0x3f, 0x1f80, 0x2000, 0xff0000, 0xf000000, 0x4000]  # of DSPControl, by their bits in a mask
POSITION, SIZE, CARRY, OVERFLOWS, CONDITIONS, FAILED = FIELDS
ACCUMULATOR, SUM, PRODUCT, SHIFT, EXTRACTION = 16, 20, 21, 22, 23  # the bits that say what has overflowed
UNPREDICTABLE = 1 << 64  # as a result


class Control:
    def __init__(self, bits):
        self.bits = bits

    def __getitem__(self, field):
        return (self.bits & field) // (field & -field)

    def __setitem__(self, field, value):
        self.bits = self.bits & ~field | value * (field & -field) & field

    def fit(self, bit, n, value, is_signed=True, saturates=True):
        self.bits |= (clamp(n, is_signed, value) != value) << bit
        return clamp(n, is_signed, value) if saturates else value

    def product(self, bit, n, a, b):
        """Of two fractions of n bits, in twice as many."""
        return self.fit(bit, 2 * n, 2 * a * b)


def shift_rounding(a, amount):
    return (a + (1 << amount >> 1)) >> amount


def each_lane(name, formats, rest, meaning):
    """Rows for a meaning that gets the lanes' width. `rest` is an operand of the same format, "amount", or nothing."""
    for format in formats.split():
        n, suffix = LANES[format][0], format.lstrip("su")

        def whole(control, *operands, n=n):
            columns = ([each] * (32 // n) if isinstance(each, int) else each for each in operands)
            lanes = [meaning(control, n, *inputs) for inputs in zip(*columns)]
            return lanes if n < 32 else lanes[0]

        yield f"{name}.{suffix}", f"{format} {format} { {'same': format, 'amount': f'{n}v', '': ''}[rest]}", whole


def checked(bit, function, is_signed, saturates):
    return lambda control, n, *inputs: control.fit(bit, n, function(n, *inputs), is_signed, saturates)


def arithmetic():
    for name, step in (("add", operator.add), ("sub", operator.sub)):
        for sign, wrapping, saturating, halving in (("u", "qb uph", "qb uph", "qb"), ("q", "ph", "ph w", "ph w")):
            for suffix, formats in (("", wrapping), (".s", saturating)):
                yield from each_lane(name + sign + suffix, formats, "same",
                                     checked(SUM, lambda _, a, b, step=step: step(a, b), sign == "q", bool(suffix)))
            for suffix, bias in (("h", 0), ("h.r", 1)):
                yield from each_lane(name + sign + suffix, halving, "same",
                                     lambda _c, _n, a, b, step=step, bias=bias: (step(a, b) + bias) >> 1)
    for name, formats, rest, meaning in [
        ("absq.s", "sqb ph w", "", checked(SUM, lambda _, a: abs(a), True, True)),
        ("mul", "ph", "same", checked(PRODUCT, lambda _, a, b: a * b, True, False)),
        ("mul.s", "ph", "same", checked(PRODUCT, lambda _, a, b: a * b, True, True)),
        ("mulq.s", "ph w", "same", checked(PRODUCT, lambda n, a, b: a * b >> (n - 1), True, True)),
        ("mulq.rs", "ph w", "same", checked(PRODUCT, lambda n, a, b: shift_rounding(a * b, n - 1), True, True)),
        ("shll", "qb", "amount", checked(SHIFT, lambda n, a, b: a << b % n, False, False)),
        ("shll", "ph", "amount", checked(SHIFT, lambda n, a, b: a << b % n, True, False)),
        ("shll.s", "ph w", "amount", checked(SHIFT, lambda n, a, b: a << b % n, True, True)),
        ("shrl", "qb uph", "amount", lambda _, n, a, b: a >> b % n),
        ("shra", "sqb ph", "amount", lambda _, n, a, b: a >> b % n),
        ("shra.r", "sqb ph w", "amount", lambda _, n, a, b: shift_rounding(a, b % n)),
    ]:
        yield from each_lane(name, formats, rest, meaning)


def comparisons():
    def compare(test, sets_conditions):
        def meaning(control, a, b):
            outcomes = sum(test(x, y) << lane for lane, (x, y) in enumerate(zip(a, b)))
            if sets_conditions:
                control[CONDITIONS] = control[CONDITIONS] >> len(a) << len(a) | outcomes
            return outcomes
        return meaning

    for name in ("eq", "lt", "le"):
        test = getattr(operator, name)
        yield f"cmp.{name}.ph", "void ph ph", compare(test, True)
        yield f"cmpu.{name}.qb", "void qb qb", compare(test, True)
        yield f"cmpgu.{name}.qb", "w qb qb", compare(test, False)
        yield f"cmpgdu.{name}.qb", "w qb qb", compare(test, True)
    for format in ("qb", "ph"):
        yield f"pick.{format}", f"{format} {format} {format}", lambda control, a, b: [
            pair[not control[CONDITIONS] >> lane & 1] for lane, pair in enumerate(zip(a, b))]


def widenings():
    for name, lanes in {"qbr": (0, 1), "qbl": (2, 3), "qbra": (0, 2), "qbla": (1, 3)}.items():
        yield f"preceu.ph.{name}", "ph qb", lambda _, a, lanes=lanes: [a[lane] for lane in lanes]
        yield f"precequ.ph.{name}", "ph qb", lambda _, a, lanes=lanes: [a[lane] << 7 for lane in lanes]
    for at, side in enumerate("rl"):
        yield f"preceq.w.ph{side}", "w ph", lambda _, a, at=at: a[at] << 16
        yield f"muleq.s.w.ph{side}", "w ph ph", lambda control, a, b, at=at: control.product(PRODUCT, 16, a[at], b[at])
        yield f"muleu.s.ph.qb{side}", "uph qb uph", lambda control, a, b, at=at: [
            control.fit(PRODUCT, 16, x * y, is_signed=False) for x, y in zip(a[2 * at:], b)]


def accumulations():
    def dot(pairs, signs, fraction_bits=0, limit=0):
        """Adds the products of these pairs of lanes, and saturates at `limit` bits if there is one."""
        def meaning(control, total, a, b):
            a, b = ([each] if isinstance(each, int) else each for each in (a, b))
            multiply = partial(control.product, ACCUMULATOR, fraction_bits) if fraction_bits else operator.mul
            total += sum(sign * multiply(a[i], b[j]) for (i, j), sign in zip(pairs, signs))
            return control.fit(ACCUMULATOR, limit, total) if limit else total
        return meaning

    straight, crossed = ((0, 0), (1, 1)), ((0, 1), (1, 0))
    for letter, word, sign in (("a", "madd", 1), ("s", "msub", -1)):
        signs = (sign, sign)
        yield word, "ac ac w w", dot(straight[:1], signs)
        yield word + "u", "ac ac uw uw", dot(straight[:1], signs)
        yield f"dp{letter}.w.ph", "ac ac ph ph", dot(straight, signs)
        yield f"dp{letter}x.w.ph", "ac ac ph ph", dot(crossed, signs)
        yield f"dp{letter}u.h.qbr", "ac ac qb qb", dot(straight, signs)
        yield f"dp{letter}u.h.qbl", "ac ac qb qb", dot(((2, 2), (3, 3)), signs)
        yield f"dp{letter}q.s.w.ph", "ac ac ph ph", dot(straight, signs, 16)
        yield f"dp{letter}qx.s.w.ph", "ac ac ph ph", dot(crossed, signs, 16)
        yield f"dp{letter}qx.sa.w.ph", "ac q31 ph ph", dot(crossed, signs, 16, 32)
        yield f"dp{letter}q.sa.l.w", "ac ac w w", dot(straight[:1], signs, 32, 64)
    for at, side in enumerate("rl"):
        yield f"maq.s.w.ph{side}", "ac ac ph ph", dot([(at, at)], [1], 16)
        yield f"maq.sa.w.ph{side}", "ac q31 ph ph", dot([(at, at)], [1], 16, 32)
    yield "mulsa.w.ph", "ac ac ph ph", dot(straight, (-1, 1))
    yield "mulsaq.s.w.ph", "ac ac ph ph", dot(straight, (-1, 1), 16)


def extract_word(rounds, saturates):
    def meaning(control, total, amount):
        """The flag is set if either the rounded or the plain value overflows."""
        values = total >> amount % 32, shift_rounding(total, amount % 32)
        return [control.fit(EXTRACTION, 32, value, saturates=saturates) for value in values][rounds]
    return meaning


def extract_field(moves_position):
    def meaning(control, total, last):
        lowest = control[POSITION] - last % 32
        control[FAILED] = lowest < 0
        if lowest < 0:
            return UNPREDICTABLE
        control[POSITION] = lowest - 1 if moves_position else control[POSITION]
        return total >> lowest & ((2 << last % 32) - 1)
    return meaning


def insert_field(control, into, value):
    mask = (1 << control[SIZE]) - 1 << control[POSITION]
    return into & ~mask | value << control[POSITION] & mask if 0 < mask < 2**32 else UNPREDICTABLE


def add_setting_carry(control, a, b):
    control[CARRY] = (a + b) >> 32
    return a + b


def move_in_word(control, total, word):
    if control[POSITION] >= 32:
        return None
    control[POSITION] += 32
    return total % 2**32 << 32 | word


def fields_in(mask):
    return sum(field for bit, field in enumerate(FIELDS) if mask >> bit & 1)


def write_control(control, value, mask):
    control.bits = control.bits & ~fields_in(mask) | value & fields_in(mask)
    return 0


def to_unsigned_fraction(control, value):
    control.bits |= (not 0 <= value <= 0x7f80) << SHIFT
    return clamp(8, False, value >> 7)


ROWS = [
    *arithmetic(), *comparisons(), *widenings(), *accumulations(),
    ("addsc", "w uw uw", add_setting_carry),
    ("addwc", "w w w", lambda control, a, b: control.fit(SUM, 32, a + b + control[CARRY], saturates=False)),
    ("modsub", "w uw uw", lambda _, a, b: a - b % 256 if a else b >> 8 & 0xffff),
    ("raddu.w.qb", "w qb", lambda _, a: sum(a)),
    ("bitrev", "w uw", lambda _, a: int(f"{a & 0xffff:016b}"[::-1], 2)),
    ("repl.qb", "qb 256v", lambda _, a: [a] * 4),
    ("repl.ph", "ph 512v", lambda _, a: [a] * 2),
    ("packrl.ph", "ph ph ph", lambda _, a, b: [b[1], a[0]]),
    ("precr.qb.ph", "qb ph ph", lambda _, a, b: b + a),
    ("precrq.qb.ph", "qb ph ph", lambda _, a, b: [lane >> 8 for lane in b + a]),
    ("precrqu.s.qb.ph", "qb ph ph", lambda control, a, b: [to_unsigned_fraction(control, lane) for lane in b + a]),
    ("precrq.ph.w", "ph w w", lambda _, a, b: [b >> 16, a >> 16]),
    ("precrq.rs.ph.w", "ph w w", lambda control, *words: [control.fit(SHIFT, 16, shift_rounding(word, 16))
                                                          for word in words[::-1]]),
    ("precr.sra.ph.w", "ph w w 32", lambda _, a, b, amount: [b >> amount, a >> amount]),
    ("precr.sra.r.ph.w", "ph w w 32", lambda _, a, b, amount: [shift_rounding(word, amount) for word in (b, a)]),
    ("append", "w uw uw 32", lambda _, a, b, bits: a << bits | b % (1 << bits)),
    ("prepend", "w uw uw 32", lambda _, a, b, bits: (b << 32 | a) >> bits),
    ("balign", "w uw uw 4", lambda _, a, b, size: (a << 32 | b) >> (32 - 8 * size)),
    ("insv", "w uw uw", insert_field),
    ("mult", "ac w w", lambda _, a, b: a * b),
    ("multu", "ac uw uw", lambda _, a, b: a * b),
    ("extr.w", "w ac 32v", extract_word(False, False)),
    ("extr.r.w", "w ac 32v", extract_word(True, False)),
    ("extr.rs.w", "w ac 32v", extract_word(True, True)),
    ("extr.s.h", "w ac 32v", lambda control, total, amount: control.fit(EXTRACTION, 16, total >> amount % 32)),
    ("extp", "w ac 32v", extract_field(False)),
    ("extpdp", "w ac 32v", extract_field(True)),
    ("shilo", "ac ac 32v", lambda _, total, amount: total % 2**64 << 32 >> (32 + signed(6, amount % 64))),
    ("mthlip", "ac ac uw", move_in_word),
    ("bposge32", "w", lambda control: control[POSITION] >= 32),
    ("rddsp", "w 64", lambda control, mask: control.bits & fields_in(mask)),
    ("wrdsp", "void uw 64", write_control),
]


@dataclass(frozen=True)
class Edgy(Int):
    """Its lanes are often the least or the greatest, where arithmetic saturates."""

    lane_bits: int = 32

    def draw(self, rng):
        n = self.lane_bits
        lanes = [rng.choice((1 << (n - 1), Int(n).draw(rng), Int(n).draw(rng))) for _ in range(0, self.bits, n)]
        return sum(lane << n * index for index, lane in enumerate(lanes))


class SmallAccumulator(Int):
    def draw(self, rng):
        return signed(32, Int(32).draw(rng)) % 2**64


class ControlBits(Int):
    def draw(self, rng):
        flags = rng.getrandbits(32) & rng.getrandbits(32) & 0xf00000
        return rng.getrandbits(32) & (CARRY | CONDITIONS | FAILED) | flags | rng.randrange(33) << 7 | rng.randrange(48)


class Outcome(Int):
    """A result above DSPControl. Which accumulator's flag an overflow sets is up to the allocator."""

    def agree(self, got, wanted):
        def seen(bits):
            control = bits & sum(FIELDS) & ~(15 << ACCUMULATOR), bool(bits >> ACCUMULATOR & 15)
            return control if wanted >> 32 == UNPREDICTABLE else (control, bits >> 32)
        return seen(got) == seen(wanted)


def spell(word):
    n = LANES.get(word, (32,))[0]
    return "i64" if word in ("ac", "q31") else "void" if word == "void" else f"<{32 // n} x i{n}>" if n < 32 else "i32"


def operand_type(word):
    return SmallAccumulator(64) if word == "q31" else Int(64) if word == "ac" else Edgy(32, LANES.get(word, (32,))[0])


def decode(word, bits):
    if word not in LANES:
        return signed(64, bits) if spell(word) == "i64" else bits
    n, is_signed = LANES[word]
    lanes = [signed(n, bits >> at & (2**n - 1)) if is_signed else bits >> at & (2**n - 1) for at in range(0, 32, n)]
    return lanes if n < 32 else lanes[0]


def encode(word, result):
    if isinstance(result, list):
        n = LANES[word][0]
        return sum(lane % 2**n << n * index for index, lane in enumerate(result))
    return 0 if word == "void" else result if result is UNPREDICTABLE else result % 2 ** (64 if word == "ac" else 32)


def call(name, result, words, meaning, constants):
    """%a is DSPControl, which instructions of the test's own write and read."""
    types = [operand_type(word) for word in words[:len(words) - len(constants)]]
    lines = [f"%{letter}.in = bitcast {type} %{letter} to {spell(word)}"
             for word, type, letter in zip(words, types, "bcd")]
    arguments = [f"{spell(word)} %{letter}.in" for word, _, letter in zip(words, types, "bcd")]
    text = f"call {spell(result)} @llvm.mips.{name}({', '.join(arguments + [f'i32 {each}' for each in constants])})"
    whole = "i64" if result == "ac" else "i32"
    lines += ['call void asm sideeffect "wrdsp $0, 63", "r"(i32 %a)',
              *([text, "%bits = add i32 0, 0"] if result == "void"
                else [f"%out = {text}", f"%bits = bitcast {spell(result)} %out to {whole}"]),
              '%control = call i32 asm sideeffect "rddsp $0, 63", "=r"()', "%low = zext i32 %control to i96",
              f"%wide = zext {whole} %bits to i96", "%high = shl i96 %wide, 32", "%r = or i96 %high, %low"]

    def on_bits(control, *values):
        control = Control(control)
        value = meaning(control, *map(decode, words, values), *constants)
        return None if value is None else encode(result, value) << 32 | control.bits

    return Case("\n".join(lines), Outcome(96), (ControlBits(32), *types), on_bits)


def indexed_load(name, size, is_signed, order):
    def meaning(memory):
        return int.from_bytes(memory.to_bytes(8, order)[8 - size:], order, signed=is_signed)

    return Case(f"%p = alloca i64\nstore i64 %a, ptr %p\n%r = call i32 @llvm.mips.{name}(ptr %p, i32 {8 - size})",
                Int(32), (Edgy(64, 8),), meaning)


def interleaved_sums(rng, count):
    """Keeps several accumulators going, among products and quotients that need the first for themselves."""
    rows = {name: meaning for name, types, meaning in ROWS
            if types in ("ac ac w w", "ac ac ph ph") and ".sa." not in name}
    steps = [(rng.randrange(count), rng.randrange(count) if rng.random() < 0.1 else None, rng.choice(sorted(rows)),
              rng.choice(("xor", "xor", "mul", "udiv"))) for _ in range(24)]
    lines = ["%x0 = add i32 %b, 0", "%odd = or i32 %c, 1", *(f"%start{i} = add i64 %a, {i}" for i in range(count))]
    sums = [f"%start{i}" for i in range(count)]
    for step, (into, source, name, op) in enumerate(steps):
        type = spell("ph" if ".ph" in name else "w")
        lines += [f"%y{step} = {op} i32 %x{step}, %odd", f"%x{step + 1} = add i32 %y{step}, %b",
                  f"%l{step} = bitcast i32 %x{step + 1} to {type}", f"%m{step} = bitcast i32 %c to {type}",
                  f"%s{step} = call i64 @llvm.mips.{name}(i64 {sums[into if source is None else source]}, "
                  f"{type} %l{step}, {type} %m{step})"]
        sums[into] = f"%s{step}"
    lines += [f"%t{i + 1} = xor i64 {f'%t{i}' if i else 0}, {total}" for i, total in enumerate(sums)]

    def meaning(a, b, c):
        totals, x = [a + i for i in range(count)], b
        for into, source, name, op in steps:
            x = ({"xor": operator.xor, "mul": operator.mul, "udiv": operator.floordiv}[op](x, c | 1) + b) % 2**32
            factors = (decode("ph" if ".ph" in name else "w", each) for each in (x, c))
            totals[into] = rows[name](Control(0), totals[into if source is None else source], *factors)
        return reduce(operator.xor, totals)

    return Case("\n".join([*lines, f"%r = add i64 %t{count}, 0"]), Int(64), (Int(64), Int(32), Int(32)), meaning)


def cases(order):
    for seed in range(24):
        yield interleaved_sums(Random(seed), 1 + seed % 6)
    for name, types, meaning in ROWS:
        result, *words = types.split()
        limit = int(words[-1].rstrip("v")) if words and words[-1][0].isdigit() else 0
        for constant in sorted({0, 1, limit // 2, limit - 1}) if limit else ():
            yield call(name, result, words, meaning, [constant])
        if not limit or words[-1].endswith("v"):
            yield call(name, result, words, meaning, [])
    for load in (("lbux", 1, False), ("lhx", 2, True), ("lwx", 4, True)):
        yield indexed_load(*load, order)
