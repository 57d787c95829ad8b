"""Memory, for the evaluator."""
from dataclasses import dataclass

from generated.program import Aggregate, Undefined, from_bits, poison, to_bits
from support.values import Vector


def size_of(type):
    return (type.bits + 7) // 8


def layout(aggregate):
    """Offsets and size. In memory, fields are of the types that every target aligns to their size."""
    offsets, end = [], 0
    for size in map(size_of, aggregate.fields):
        offsets.append(end + -end % size)
        end = offsets[-1] + size
    return offsets, end + -end % max(map(size_of, aggregate.fields))


def certain_bits(type, value):
    """Some of a value's bits, and a mask of those. Of a NaN, only the exponent is certain."""
    if isinstance(type, Vector):
        return map(type.join, zip(*(certain_bits(type.element, lane) for lane in value)))
    if value is None:
        return 0, 0
    return (type.infinity, type.infinity) if to_bits(type, value) is None else (value, (1 << type.bits) - 1)


@dataclass
class Expectation:
    data: bytes
    mask: bytes

    def difference(self, got):
        """Describes the first place where real memory contradicts it, if there is one."""
        assert len(got) == len(self.data)
        real, wanted, mask = (int.from_bytes(each, "little") for each in (got, self.data, self.mask))
        if not (wrong := (real ^ wanted) & mask):
            return None
        first = ((wrong & -wrong).bit_length() - 1) // 8
        shown = slice(first, min((wrong.bit_length() + 7) // 8, first + 32))
        return f"the bytes at {first} are {got[shown].hex()}, not {self.data[shown].hex()}"


class Region:
    """An object. A value whose bytes are not all fixed can be read back only whole, as its own type."""

    def __init__(self, data, order, align=16):
        self.data, self.order, self.align = bytearray(data), order, align
        self.vague = {}  # offset -> None, or (type, value, which of its bytes)

    @classmethod
    def uninitialized(cls, size, order):
        region = cls(bytes(size), order)
        region.vague = dict.fromkeys(range(size))
        return region

    def span(self, offset, size):
        if offset < 0 or offset + size > len(self.data):
            raise Undefined("out of bounds")
        return range(offset, offset + size)

    def write(self, offset, data, vague=()):
        span = self.span(offset, len(data))
        self.data[offset:span.stop] = data
        if self.vague:
            for place in span:
                self.vague.pop(place, None)
        self.vague.update((offset + place, cell) for place, cell in vague)

    def read(self, offset, size):
        """What `write` takes."""
        span = self.span(offset, size)
        return self.data[offset:span.stop], [(at - offset, self.vague[at]) for at in span if at in self.vague]

    def store(self, offset, type, value):
        if isinstance(type, Aggregate):
            offsets, size = layout(type)
            self.write(offset, bytes(size), [(place, None) for place in range(size)])
            for place, field, part in zip(offsets, type.fields, value):
                self.store(offset + place, field, part)
        elif type.bits % 8 == 0 and (bits := to_bits(type, value)) is not None:
            self.write(offset, bits.to_bytes(type.bits // 8, self.order))
        else:
            self.write(offset, bytes(size_of(type)), [(place, (type, value, place)) for place in range(size_of(type))])

    def load(self, offset, type):
        if isinstance(type, Aggregate):
            offsets, size = layout(type)
            self.span(offset, size)
            return tuple(self.load(offset + place, field) for place, field in zip(offsets, type.fields))
        data, vague = self.read(offset, size_of(type))
        if not vague and type.bits % 8 == 0:
            return from_bits(type, int.from_bytes(data, self.order))
        value = vague[0][1][1] if vague and vague[0][1] else None
        return value if vague == [(place, (type, value, place)) for place in range(len(data))] else poison(type)

    def expectation(self):
        data, mask = bytearray(self.data), bytearray(b"\xff" * len(self.data))
        for offset, cell in self.vague.items():
            mask[offset] = 0
            if cell:
                type, value, place = cell
                data[offset], mask[offset] = (bits.to_bytes(size_of(type), self.order)[place]
                                              for bits in certain_bits(type, value))
        return Expectation(data, mask)
