"""Types, and exact arithmetic on their bits."""
import math
from dataclasses import dataclass
from fractions import Fraction

TOWARD_ZERO, NEAREST, UPWARD, DOWNWARD = range(4)  # as llvm.get.rounding numbers them
TO_WHOLE = (math.trunc, round, math.ceil, math.floor)


def signed(bits, value):
    return value - (value >> (bits - 1) << bits)


def clamp(bits, is_signed, value):
    low = -(is_signed << (bits - 1))
    return max(low, min(value, low + (1 << bits) - 1))


def quotient(a, b):
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


@dataclass(frozen=True)
class Int:
    bits: int

    def __str__(self):
        return f"i{self.bits}"

    suffix = property(__str__)

    def draw(self, rng):
        edge = 1 << rng.randrange(self.bits + 1)
        choices = (rng.getrandbits(self.bits), rng.randrange(edge), -rng.randrange(edge), edge - rng.randrange(2),
                   (1 << (self.bits - 1)) - rng.randrange(2), rng.randrange(-1, 3))
        return rng.choice(choices) % (1 << self.bits)

    def agree(self, got, wanted):
        return got == wanted % (1 << self.bits)


@dataclass(frozen=True)
class Below(Int):
    limit: int = 0

    def draw(self, rng):
        return rng.randrange(self.limit)


@dataclass(frozen=True)
class Float:
    """A finite value other than zero is a Fraction; zeros, infinities and NaNs are Python's."""

    name: str
    suffix: str
    bits: int
    fraction_bits: int

    def __str__(self):
        return self.name

    @property
    def bias(self):
        return (1 << (self.bits - self.fraction_bits - 2)) - 1

    @property
    def infinity(self):
        return (2 * self.bias + 1) << self.fraction_bits

    def value(self, bits):
        sign, size = (-1) ** (bits >> (self.bits - 1)), bits % (1 << (self.bits - 1))
        if size == 0 or size >= self.infinity:
            return sign * (0.0 if size == 0 else math.inf if size == self.infinity else math.nan)
        field, fraction = divmod(size, 1 << self.fraction_bits)
        whole = fraction + (bool(field) << self.fraction_bits)
        return sign * whole * Fraction(2) ** (max(field, 1) - self.bias - self.fraction_bits)

    def round(self, value, mode=NEAREST):
        if isinstance(value, float):
            size = 0 if value == 0 else self.infinity + math.isnan(value)
            return size | (math.copysign(1, value) < 0) << (self.bits - 1)
        size = abs(Fraction(value))
        if size == 0:
            return 0
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent = max(exponent - (size < Fraction(2) ** exponent), 1 - self.bias)
        is_inward = mode in (TOWARD_ZERO, UPWARD if value < 0 else DOWNWARD)
        whole = abs(TO_WHOLE[mode](Fraction(value) / Fraction(2) ** (exponent - self.fraction_bits)))
        bits = min(((exponent + self.bias - 1) << self.fraction_bits) + whole, self.infinity - is_inward)
        return bits | (value < 0) << (self.bits - 1)

    def is_nan(self, bits):
        return bits % (1 << (self.bits - 1)) > self.infinity

    def draw(self, rng):
        top = 2 * self.bias + 1
        field = rng.choice((0, 1, top - 1, top, rng.randrange(top), self.bias + rng.randrange(-26, 70),
                            self.bias + rng.randrange(-3, 4), self.bias + rng.randrange(self.fraction_bits + 2)))
        fraction = Int(self.fraction_bits).draw(rng)
        return rng.getrandbits(1) << (self.bits - 1) | max(0, min(field, top)) << self.fraction_bits | fraction

    def agree(self, got, wanted):
        return got == wanted or (self.is_nan(got) and self.is_nan(wanted))


@dataclass(frozen=True)
class Near(Float):
    """A result that may be off by some ulps."""

    ulps: int = 0

    def agree(self, got, wanted):
        return super().agree(got, wanted) or (abs(got - wanted) <= self.ulps and not self.is_nan(got))


def near(type, ulps):
    return Near(type.name, type.suffix, type.bits, type.fraction_bits, ulps)


HALF, BFLOAT = Float("half", "f16", 16, 10), Float("bfloat", "bf16", 16, 7)
FLOAT, DOUBLE, QUAD = Float("float", "f32", 32, 23), Float("double", "f64", 64, 52), Float("fp128", "f128", 128, 112)


@dataclass(frozen=True)
class Vector:
    """Its value is the integer that it bitcasts to."""

    lanes: int
    element: Int | Float
    order: str

    def __str__(self):
        return f"<{self.lanes} x {self.element}>"

    @property
    def bits(self):
        return self.lanes * self.element.bits

    def split(self, bits):
        lanes = [bits >> (lane * self.element.bits) & ((1 << self.element.bits) - 1) for lane in range(self.lanes)]
        return lanes[::-1] if self.order == "big" else lanes

    def join(self, lanes):
        lanes = lanes[::-1] if self.order == "big" else lanes
        return sum(lane % (1 << self.element.bits) << (index * self.element.bits) for index, lane in enumerate(lanes))

    def draw(self, rng):
        return self.join([self.element.draw(rng) for _ in range(self.lanes)])

    def agree(self, got, wanted):
        return got == wanted or all(map(self.element.agree, self.split(got), self.split(wanted)))


def stand_in(value):
    """A Python float that behaves like the value next to a zero, an infinity or a NaN."""
    return value if isinstance(value, float) else 1.0 if value > 0 else -1.0


def add(a, b):
    if isinstance(a, float) and isinstance(b, float):
        return a + b
    if isinstance(a, float) or isinstance(b, float):
        special, other = (a, b) if isinstance(a, float) else (b, a)
        return other if special == 0 else special
    return a + b or 0.0


def multiply(a, b):
    return stand_in(a) * stand_in(b) if isinstance(a, float) or isinstance(b, float) else a * b


def divide(a, b):
    return multiply(a, math.copysign(math.inf, b) if b == 0 else 1 / b)


def remainder(a, b):
    if b == 0 or not math.isfinite(stand_in(a)) or math.isnan(stand_in(b)):
        return math.nan
    if a == 0 or isinstance(b, float):
        return a
    return multiply(abs(a) % abs(b) or 0.0, Fraction(1 if a > 0 else -1))


def square_root(value):
    if isinstance(value, float) or value < 0:
        return math.nan if value < 0 else value
    places = value.denominator.bit_length() + 120
    whole = math.isqrt(int(value * 4**places))
    return Fraction(2 * whole + (whole**2 != value * 4**places), 2**(places + 1))


def integral(function):
    return lambda a: a if isinstance(a, float) else function(a) or math.copysign(0, 1 if a > 0 else -1)


def away(a):
    return math.floor(abs(a) + Fraction(1, 2)) * (1 if a > 0 else -1)
