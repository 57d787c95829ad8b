"""Random values of a given type, made top down so that many have just one user."""
from fractions import Fraction
from functools import cache

from generated import arithmetic, movement
from generated.arithmetic import ARITY, DIVISIONS, PREDICATES, SHIFTS, convert, integer
from generated.idioms import idiom
from generated.program import (I1, I8, I16, I32, I64, Aggregate, Block, Instruction, Pointer, Value, constant,
                               element_of, poison, shaped_like)
from generated.regions import size_of
from support.values import DOUBLE, FLOAT, HALF, Float, Int, Vector

ROOM = 40  # bytes that may be accessed after any pointer that `value` gives
WIDTHS = (1, 8, 8, 16, 16, 32, 32, 32, 64, 64)
INTEGER_NAMES = ("add sub mul and or xor shl lshr ashr".split() * 6 + [*DIVISIONS, *arithmetic.INTEGER_INTRINSICS])
FLOAT_NAMES = ("fadd fsub fmul fneg".split() * 6 + "fdiv fabs fma minnum maxnum".split() * 2 +
               [*arithmetic.FLOAT_INSTRUCTIONS, *arithmetic.FLOAT_INTRINSICS, *arithmetic.FUSED])
# Immediates that just fit an instruction, or just do not.
LIMITS = (15, 16, 17, 31, 32, 63, 64, 65, 255, 256, 2047, 4095, 32767, 32768, 65535, 65536, 0xffffff, 2**31, 2**32 - 1)


def draw(rng, type):
    """The bits of an input. Floats are mostly tame, or every result would be a NaN."""
    if isinstance(type, Vector):
        return type.join([draw(rng, type.element) for _ in range(type.lanes)])
    if isinstance(type, Float) and rng.random() < 0.8:
        return type.round(Fraction(rng.randrange(-40, 90), rng.choice((1, 1, 2, 3, 8))))
    return rng.getrandbits(type.bits) if rng.random() < 0.3 else type.draw(rng)


@cache
def reading(type):
    """The type to load for an input, and the operations that make a `type` of it. Its spare bits hold garbage."""
    if type.bits % 8 == 0:
        return type, []
    loaded, exact = Int(max(8, 1 << type.bits.bit_length())), Int(type.bits)
    return loaded, [convert("trunc", loaded, exact), *([convert("bitcast", exact, type)] if type != exact else [])]


def is_integer(type):
    return isinstance(element_of(type), Int)


class Expressions:
    """Appends to `block`. `pool` holds, by type, the values that dominate its end."""

    def __init__(self, plan, record):
        self.plan, self.rng, self.record = plan, plan.rng, record
        self.blocks, self.pool, self.used, self.count = {}, {}, set(), 0
        self.made = []  # the values of the innermost scope
        self.areas = []  # pointers, each with its size
        self.common = None
        self.numbers = [1]
        self.block = self.new_block()

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, choices):
        return choices[int(self.rng.random() * len(choices))]

    def new_block(self):
        block = Block(f"b{len(self.blocks)}")
        self.blocks[block.label] = block
        return block

    def new_value(self, type):
        self.count += 1
        return Value(type, f"%v{self.count}")

    def offer(self, value):
        self.pool[value.type] = (*self.pool.get(value.type, ())[-7:], value)
        self.made.append(value)
        return value

    def emit(self, operation, *operands, flags=None):
        """The result is not offered to later code."""
        stubborn = False
        if flags is None:
            flags = operation.promises and tuple([flag for flag in operation.promises if self.chance(self.plan.flags)])
            stubborn = self.chance(self.plan.poison)
        result = self.new_value(operation.type)
        self.used.update(operands)
        self.block.instructions.append(Instruction(result, operation, operands, flags or (), stubborn))
        return result

    def apply(self, name, *operands):
        """Integer arithmetic that is never poison. A plain number stands for a constant."""
        type = operands[0].type
        operands = [self.number(type, each) if isinstance(each, int) else each for each in operands]
        result = self.emit(arithmetic.compare(name, type) if name in PREDICATES else integer(name, type), *operands)
        self.block.instructions[-1].stubborn = False
        return result

    def resize(self, value, type, extension):
        if value.type == type:
            return value
        name = "trunc" if element_of(type).bits < element_of(value.type).bits else extension
        return self.emit(convert(name, value.type, type), value)

    # Constants

    def number(self, type, number):
        lane = number % (1 << element_of(type).bits)
        return constant(type, (lane,) * type.lanes if isinstance(type, Vector) else lane)

    def any_number(self, bits):
        rng, last = self.rng, self.pick(self.numbers)
        number = self.pick((0, 1, -1, self.pick(LIMITS), -self.pick(LIMITS), last, ~last, last + 1, None, None, None,
                            int(rng.random() * 40) - 8))
        if number is None:
            self.numbers.append(number := Int(bits).draw(rng))
        return number % (1 << bits)

    def any_bits(self, type):
        if isinstance(type, Aggregate):
            return tuple(map(self.any_bits, type.fields))
        if not isinstance(type, Vector):
            return self.any_number(type.bits) if isinstance(type, Int) else draw(self.rng, type)
        if self.chance(0.6):
            return (self.any_bits(type.element),) * type.lanes
        lanes = [self.any_bits(type.element) for _ in range(type.lanes)]
        return tuple([None if self.chance(self.plan.poison) else lane for lane in lanes])

    def unspecified(self, type):
        return Value(type, self.pick(("poison", "undef")), poison(type))

    # Memory

    def shift(self, pointer, offset):
        if offset == 0:
            return pointer
        index = self.pick((I32, I64))
        return self.emit(movement.offset(pointer.type, index), pointer, self.number(index, offset))

    def alignment(self, type):
        natural = 8 if isinstance(type, Aggregate) else min(16, 1 << (size_of(type) - 1).bit_length())
        align = natural if self.chance(0.7) else self.pick((1, 2, 4, 8, 16))
        return (str(align),) if align > 1 else ()

    def load(self, type, pointer):
        operation = movement.load(type, pointer.type, " volatile" if self.chance(0.04) else "")
        return self.emit(operation, pointer, flags=self.alignment(type))

    def store(self, value, pointer):
        operation = movement.store(value.type, pointer.type, " volatile" if self.chance(0.04) else "")
        self.emit(operation, pointer, value, flags=self.alignment(value.type))

    def address(self, size):
        room = min(ROOM - size, self.pick((4, 8, ROOM)))
        offset = self.rng.randrange(room + 1)
        return self.shift(self.value(self.pick(self.areas)[0].type, 1), offset - offset % size * self.chance(0.7))

    def input(self, type):
        loaded, conversions = reading(type)
        is_common = self.common and self.chance(self.plan.uniform)
        slots = self.plan.common if is_common else self.plan.record
        value = self.load(loaded, self.shift(self.common if is_common else self.record, slots.add_input(loaded)))
        for operation in conversions:
            value = self.emit(operation, value)
        return value

    def observe(self, value):
        type = value.type
        if isinstance(type, Aggregate):
            for index in range(len(type.fields)):
                self.observe(self.emit(movement.extract_field(type, index), value))
        elif isinstance(type, Pointer):
            self.observe(self.load(I16, value))
        else:
            if is_integer(type) and element_of(type).bits < 64 and self.chance(0.3 if type.bits % 8 == 0 else 0.7):
                wide = I32 if element_of(type).bits < 32 and self.chance(0.6) else I64
                value = self.resize(value, shaped_like(type, wide), self.pick(("zext", "sext")))
            self.store(value, self.shift(self.record, self.plan.record.add(size_of(value.type))))

    # Values

    def value(self, type, depth):
        known = self.pool.get(type)
        if known and (depth <= 0 and self.chance(0.85) or self.chance(0.3)):
            return self.pick(known)
        if isinstance(type, (Aggregate, Pointer)) or depth > 0:
            value = self.make(type, depth - 1)
            return self.offer(value) if self.chance(0.6) else value
        return self.offer(self.input(type))

    def operand(self, type, depth, constants=0.3):
        if self.chance(constants) and not isinstance(type, Pointer):
            return constant(type, self.any_bits(type))
        return self.value(type, depth)

    def doubtful(self, type, depth):
        return self.unspecified(type) if self.chance(2 * self.plan.poison) else self.operand(type, depth, 0.25)

    def make(self, type, depth):
        return self.pick(self.producers(type))(self, type, depth) or self.input(type)

    @staticmethod
    @cache
    def producers(type):
        """Each returns a value, or None if it has none of that type."""
        self = Expressions
        if isinstance(type, Pointer):
            return [self.pointer]
        if isinstance(type, Aggregate):
            return [self.aggregate]
        choices = [self.choice, self.choice, self.conversion, self.conversion, self.reinterpretation, self.loaded,
                   self.part]
        if element_of(type) == I1:
            choices += [self.comparison] * 14 + [self.overflow] + [self.integer_arithmetic] * 4
        elif is_integer(type):
            choices += [self.integer_arithmetic] * 8 + [idiom] * 5 + [self.overflow, self.conversion]
        else:
            choices += [self.float_arithmetic] * 8 + [idiom] * 4
        return choices + [self.lanes] * (5 if isinstance(type, Vector) else 0)

    def below(self, type, limit, depth):
        """Mostly below the limit."""
        if self.chance(0.6):
            if isinstance(type, Vector) and self.chance(0.3):
                return constant(type, tuple([self.rng.randrange(limit) for _ in range(type.lanes)]))
            edge = self.pick((1, 8, 16, 24, 31, 32, 33, 64, limit - 1, limit // 2))
            return self.number(type, edge if edge < limit and self.chance(0.5) else self.rng.randrange(limit))
        if isinstance(type, Vector) and self.chance(0.5):
            return self.splat(type, self.below(type.element, limit, depth))
        value = self.value(type, depth)
        if self.chance(self.plan.poison):
            return value
        if self.chance(0.2):
            return self.apply("umin", value, limit - 1)
        return self.apply("and", value, (1 << limit.bit_length() - 1) - 1)

    def divisor(self, type, depth):
        if self.chance(0.6):
            return self.number(type, self.any_number(element_of(type).bits) or 7)
        return self.apply("umax" if self.chance(0.3) else "or", self.apply("and", self.value(type, depth), ~2), 1)

    def integer_arithmetic(self, type, depth):
        name, bits = self.pick(INTEGER_NAMES), element_of(type).bits
        if name == "bswap" and bits % 16 or name in DIVISIONS and bits < 3:
            name = "xor"
        operands = [self.operand(type, depth, 0.06)]
        if name in SHIFTS:
            operands.append(self.below(type, bits, depth))
        elif name in DIVISIONS:
            operands.append(self.divisor(type, depth))
        else:
            operands += [self.operand(type, depth, 0.4) for _ in range(ARITY.get(name, 2) - 1)]
        return self.emit(integer(name, type, name in arithmetic.POISONED and self.chance(0.15)), *operands)

    def overflow(self, type, depth):
        is_truth = element_of(type) == I1
        source = self.related(type, is_integer) if is_truth else type
        if not is_truth and self.chance(0.3):
            source = self.related(type, is_integer)
            return self.emit(arithmetic.three_way(self.pick(("scmp", "ucmp")), source, type),
                             self.value(source, depth), self.operand(source, depth))
        operation = arithmetic.with_overflow(self.pick("su") + self.pick(("add", "sub", "mul")), source)
        both = self.emit(operation, self.value(source, depth), self.operand(source, depth))
        if self.chance(0.6):
            self.offer(self.emit(movement.extract_field(both.type, int(not is_truth)), both))
        return self.emit(movement.extract_field(both.type, int(is_truth)), both)

    def float_arithmetic(self, type, depth):
        name = self.pick(FLOAT_NAMES)
        if self.chance(0.03):
            powers = shaped_like(type, I32)
            return self.emit(arithmetic.scale(type), self.value(type, depth),
                             self.apply("ashr", self.operand(powers, depth), self.pick((20, 24, 28))))
        if self.chance(0.03):
            both = self.emit(arithmetic.split_exponent(type), self.value(type, depth))
            self.offer(self.emit(movement.extract_field(both.type, 1), both))
            return self.emit(movement.extract_field(both.type, 0), both)
        if name == "sqrt" and element_of(type).bits == 128:  # o32 has no library for it
            name = "fneg"
        operands = [self.operand(type, depth, 0.25 if index else 0.06) for index in range(ARITY.get(name, 2))]
        return self.emit(arithmetic.floating(name, type), *operands)

    def related(self, type, suits=bool):
        """A type with as many lanes, most often of an element that the case has already."""
        element = element_of(self.pick(self.plan.numbers))
        if self.chance(0.3) or not suits(element):
            element = Int(self.pick(WIDTHS))
        return shaped_like(type, element)

    def comparison(self, type, depth):
        source = self.related(type)
        if source == I1 and self.chance(0.5):
            return self.frozen(depth) if self.chance(0.5) else self.pointer_comparison(depth)
        first = self.operand(source, depth, 0.04)
        if is_integer(source):
            return self.emit(arithmetic.compare(self.pick(PREDICATES), source), first, self.operand(source, depth, 0.5))
        if self.chance(0.15):
            return self.emit(arithmetic.classify(self.rng.randrange(256) << 2 | self.pick((0, 3)), source), first)
        return self.emit(arithmetic.float_compare(self.pick(arithmetic.FLOAT_PREDICATES), source), first,
                         self.operand(source, depth))

    def frozen(self, depth):
        type, usual = Int(self.pick((*WIDTHS, 5, 24, 48))), self.plan.poison
        self.plan.poison = 1
        value = self.pick((self.integer_arithmetic, self.conversion))(type, 0) or self.unspecified(type)
        self.plan.poison = usual
        name = self.pick(("and", "add", "udiv", "sdiv", "lshr", "ashr") if type.bits > 2 else ("xor",))
        other = self.rng.randrange(1, type.bits) if name in SHIFTS + DIVISIONS else self.any_number(type.bits)
        slot = self.shift(self.record, self.plan.record.add(8))
        return self.emit(movement.frozen_is_one_value(type, name, slot.type), value, self.number(type, other), slot)

    def pointer_comparison(self, depth):
        area = self.pick(self.areas)
        a, b = self.within(*area, depth), self.within(*area, depth)
        if self.chance(0.3):
            return self.apply(self.pick(PREDICATES), self.emit(movement.distance(a.type, I32), a, b), 0)
        return self.emit(movement.compare_pointers(self.pick(PREDICATES[:6]), a.type), a, b)

    def choice(self, type, depth):
        if self.chance(0.1):
            return self.emit(movement.freeze(type), self.value(type, depth))
        condition = self.value(shaped_like(type, I1) if self.chance(0.7) else I1, max(depth, self.chance(0.7)))
        arms = [self.operand(type, depth), self.doubtful(type, depth)]
        self.rng.shuffle(arms)
        return self.emit(movement.select(condition.type, type), condition, *arms)

    def conversion(self, type, depth):
        source = self.related(type)
        old, new = element_of(source), element_of(type)
        if isinstance(old, Int) != isinstance(new, Int):
            name = self.pick(("sitofp", "uitofp") if isinstance(old, Int) else
                             ("fptosi", "fptosi", "fptoui", "fptosi.sat", "fptoui.sat"))
        elif old.bits == new.bits:
            return None
        elif isinstance(old, Float):
            name = "fpext" if old.bits < new.bits else "fptrunc"
        else:
            name = self.pick(("zext", "sext")) if old.bits < new.bits else "trunc"
        return self.emit(convert(name, source, type), self.operand(source, depth, 0.03))

    def reinterpretation(self, type, depth):
        order, bits = self.plan.dialect.order, type.bits
        elements = [each for each in (I1, I8, I16, I32, I64, *((HALF, FLOAT, DOUBLE) * self.chance(0.3)))
                    if bits % each.bits == 0 and bits <= 16 * each.bits]
        choices = [each if each.bits == bits else Vector(bits // each.bits, each, order) for each in elements]
        source = self.pick(choices + [Int(bits)] * (bits <= 256 or not choices))
        return self.emit(convert("bitcast", source, type), self.operand(source, depth, 0.05))

    def loaded(self, type, _depth):
        if type.bits % 8 or size_of(type) > ROOM:
            return None
        pointer = self.address(size_of(type))
        if not isinstance(type, Vector) or type.element.bits not in (8, 16, 32, 64) or self.chance(0.8):
            return self.load(type, pointer)
        mask, others = self.operand(shaped_like(type, I1), 1), self.doubtful(type, 0)
        if self.chance(0.5):
            return self.emit(movement.masked_load(type, pointer.type), pointer, self.number(I32, 1), mask, others)
        offsets = self.below(shaped_like(type, self.pick((I8, I32, I64))), size_of(type) - size_of(type.element) + 1, 0)
        return self.emit(movement.gather(type, pointer.type, offsets.type), pointer, offsets, mask, others)

    def part(self, type, depth):
        """A field, a lane or a reduction."""
        wholes = [each for each in self.plan.types if isinstance(each, Aggregate) and type in each.fields
                  or isinstance(each, Vector) and each.element == type]
        if not wholes or depth < -1:
            return None
        whole = self.value(self.pick(wholes), depth)
        if isinstance(whole.type, Aggregate):
            index = self.pick([index for index, field in enumerate(whole.type.fields) if field == type])
            return self.emit(movement.extract_field(whole.type, index), whole)
        if self.chance(0.75):
            index = self.lane_index(whole.type, depth)
            return self.emit(movement.extract_lane(whole.type, index.type), whole, index)
        if isinstance(type, Float):
            start = self.operand(type, 0)
            return self.emit(arithmetic.reduction(self.pick(("fadd", "fmul")), whole.type), start, whole)
        return self.emit(arithmetic.reduction(self.pick("add mul and or xor smin smax umin umax".split()), whole.type),
                         whole)

    def lane_index(self, type, depth):
        return self.below(self.pick((I32, I32, I64, I8)), type.lanes, depth)

    def insert(self, vector, lane, index):
        return self.emit(movement.insert_lane(vector.type, index.type), vector, lane, index)

    def splat(self, type, lane):
        first = self.insert(self.unspecified(type), lane, self.number(I32, 0))
        return self.emit(movement.shuffle(type, [0] * type.lanes), first, self.unspecified(type))

    def lanes(self, type, depth):
        way = self.rng.random()
        if way < 0.15:
            return self.splat(type, self.value(type.element, depth))
        if way < 0.3:
            vector = self.unspecified(type)
            for index in self.rng.sample(range(type.lanes), type.lanes):
                lane = self.operand(type.element, min(depth, type.lanes < 5))
                vector = self.insert(vector, lane, self.number(I32, index))
            return vector
        if way < 0.6:
            return self.insertions(type, depth)
        lanes = type.lanes if self.chance(0.7) else self.pick((1, 2, 3, 4, 8, min(2 * type.lanes, 32)))
        source = Vector(lanes, type.element, type.order)
        return self.emit(movement.shuffle(source, self.shuffle_mask(lanes, type.lanes)), self.value(source, depth),
                         self.operand(source, depth))

    def insertions(self, type, depth):
        """Often of lanes from a vector of the same type."""
        vector, other = self.operand(type, depth), self.value(type, 0) if self.chance(0.5) else None
        for _ in range(self.pick((1, 1, 2, 3, type.lanes))):
            index = self.lane_index(type, depth)
            if other:
                source = index if self.chance(0.3) else self.lane_index(type, 0)
                lane = self.emit(movement.extract_lane(type, source.type), other, source)
            else:
                lane = self.doubtful(type.element, 0)
            vector = self.insert(vector, lane, index)
        return vector

    def shuffle_mask(self, lanes, count):
        start, group = self.rng.randrange(2 * lanes), [self.rng.randrange(4) for _ in range(4)]
        pick = self.pick((
            lambda i: self.rng.randrange(2 * lanes), lambda i: self.rng.randrange(lanes), lambda i: start,
            lambda i: start + i, lambda i: lanes - 1 - i, lambda i: 2 * i + start % 2, lambda i: i ^ start,
            lambda i: i // 2 + i % 2 * lanes + start % 2 * lanes // 2, lambda i: (i & ~1) + i % 2 * lanes + start % 2,
            lambda i: i + lanes * self.chance(0.5), lambda i: (i & ~3) + group[i % 4]))
        return [None if self.chance(4 * self.plan.poison) else pick(i) % (2 * lanes) for i in range(count)]

    def aggregate(self, type, depth):
        if depth > 0 and self.chance(0.3):
            return self.choice(type, depth)
        is_plain = all(field in (I8, I16, I32, I64, FLOAT, DOUBLE) for field in type.fields)
        if is_plain and self.chance(0.4):
            return self.load(type, self.address(8 * len(type.fields)))
        is_new = type not in self.pool or self.chance(0.5)
        whole = self.unspecified(type) if is_new else self.operand(type, 0)
        for index in range(len(type.fields)) if is_new else [self.rng.randrange(len(type.fields))]:
            whole = self.emit(movement.insert_field(type, index), whole, self.operand(type.fields[index], depth))
        if is_plain and self.chance(0.3):
            self.store(whole, self.address(8 * len(type.fields)))
        return whole

    def within(self, area, size, depth):
        spare = min(size - ROOM, 56)
        if spare < 16 or self.chance(0.6):
            return self.shift(area, min(spare, self.pick((0, 0, 0, 1, 2, 4, 8, 16))))
        stride, type = self.pick((1, 2, 3, 4, 8)), self.pick((I8, I16, I32, I32, I64))
        index = self.apply("and", self.value(type, depth), 3 if spare > 40 else 1)
        if spare > 40 and self.chance(0.4):
            index = self.apply(self.pick(("add", "or")), index, self.pick((1, 2, 4)))
        if self.chance(0.5):
            index = self.resize(index, self.pick((I32, I64)), self.pick(("zext", "sext")))
        return self.emit(movement.offset(area.type, index.type, stride), area, index)

    def pointer(self, type, depth):
        if depth >= 0 and self.chance(0.15):
            return self.emit(movement.select(I1, type), self.value(I1, 1), self.value(type, 0), self.pointer(type, -1))
        pointer = self.within(*self.pick([area for area in self.areas if type in (area[0].type, Pointer())]), depth)
        if pointer.type != type:
            return self.emit(movement.cast_pointer(pointer.type, type), pointer)
        return pointer
