"""The small floats, from their definitions: every value is listed, and rounding picks from the list."""

import bisect
import functools
import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    bits: int
    fraction: int
    bias: int
    finite: int  # how many codes, from zero, are finite
    infinity: bool = False
    negative_zero: bool = True

    @functools.cached_property
    def magnitudes(self):
        """With one more than is finite, which is where rounding overflows."""
        unit = 1 << self.fraction
        return [math.ldexp(code % unit + unit * (code >= unit), max(code // unit, 1) - self.bias - self.fraction)
                for code in range(self.finite + 1)]

    def decode(self, code):
        negative, magnitude = divmod(code, 1 << self.bits - 1)
        if magnitude >= self.finite:
            value = math.inf if self.infinity and magnitude == self.finite else math.nan
        else:
            value = math.nan if negative and not magnitude and not self.negative_zero else self.magnitudes[magnitude]
        return -value if negative else value

    def round(self, value, random=None):
        """To nearest even, or up if `random` / 2^32 of the gap reaches the next value."""
        if math.isnan(value):
            return value
        code = min(bisect.bisect_right(self.magnitudes, abs(value)) - 1, self.finite - 1)
        low, high = self.magnitudes[code:code + 2]
        part = (abs(value) - low) / (high - low)
        code += (part > 0.5 or (part == 0.5 and code % 2)) if random is None else part + random / 2**32 >= 1
        if code == self.finite and self.bits >= 8:
            return math.copysign(math.inf, value) if self.infinity else math.nan
        magnitude = self.magnitudes[min(code, self.finite - 1)]
        return math.copysign(magnitude, value) if magnitude or self.negative_zero else 0.0

    def encode(self, value):
        """Of a finite value that the format has."""
        return self.magnitudes.index(abs(value)) | (value < 0) << self.bits - 1


OCP = {
    "f16": Format(16, 10, 15, 0x7C00, infinity=True),
    "bf16": Format(16, 7, 127, 0x7F80, infinity=True),
    "fp8": Format(8, 3, 7, 127),
    "bf8": Format(8, 2, 15, 124, infinity=True),
    "fp6": Format(6, 3, 1, 32),
    "bf6": Format(6, 2, 3, 32),
    "fp4": Format(4, 1, 1, 8),
}
FNUZ = {"fp8": Format(8, 3, 8, 128, negative_zero=False), "bf8": Format(8, 2, 16, 128, negative_zero=False)}


def formats(chip):
    return OCP | FNUZ if chip == "gfx942" else OCP


def next_random(value):
    return (value << 1 ^ (197 if value >> 31 else 0)) % 2**32
