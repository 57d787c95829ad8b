"""Operations that move values: choices, lanes, fields, addresses and memory."""
import operator
from functools import cache

from generated.arithmetic import floating, integer, intrinsic
from generated.program import I1, I8, Aggregate, Operation, Undefined, poison, shaped_like, suffix
from generated.regions import Region, size_of
from support.values import Float, Vector, signed


@cache
def select(condition, type):
    def choose(c, a, b):
        return poison(type) if c is None else a if c else b

    def choose_lanes(*vectors):
        return tuple([None if c is None else a if c else b for c, a, b in zip(*vectors)])

    return Operation(type, f"$r = select {condition} $0, {type} $1, {type} $2",
                     choose if condition == I1 else choose_lanes)


@cache
def freeze(type):
    return Operation(type, f"$r = freeze {type} $0", lambda a: a)


@cache
def frozen_is_one_value(type, name, slot):
    """True even of poison: a use of a frozen value agrees with the same use of a copy, which goes through $2."""
    return Operation(I1, f"""$r.frozen = freeze {type} $0
  store volatile {type} $r.frozen, {slot} $2, align 1
  $r.copy = load volatile {type}, {slot} $2, align 1
  $r.other = freeze {type} $1
  $r.first = {name} {type} $r.frozen, $r.other
  $r.second = {name} {type} $r.copy, $r.other
  $r = icmp eq {type} $r.first, $r.second""", lambda a, _, pointer: store(type, slot).meaning(pointer, a) or 1)


@cache
def extract_lane(type, index):
    return Operation(type.element, f"$r = extractelement {type} $0, {index} $1",
                     lambda vector, at: vector[at] if at is not None and at < type.lanes else None)


@cache
def insert_lane(type, index):
    def meaning(vector, lane, at):
        return (*vector[:at], lane, *vector[at + 1:]) if at is not None and at < type.lanes else poison(type)

    return Operation(type, f"$r = insertelement {type} $0, {type.element} $1, {index} $2", meaning)


def shuffle(type, picks):
    mask = ", ".join(f"i32 {'poison' if pick is None else pick}" for pick in picks)
    return Operation(Vector(len(picks), type.element, type.order),
                     f"$r = shufflevector {type} $0, {type} $1, <{len(picks)} x i32> <{mask}>",
                     lambda a, b: tuple([None if pick is None else (a + b)[pick] for pick in picks]))


@cache
def extract_field(type, index):
    return Operation(type.fields[index], f"$r = extractvalue {type} $0, {index}", operator.itemgetter(index))


@cache
def insert_field(type, index):
    return Operation(type, f"$r = insertvalue {type} $0, {type.fields[index]} $1, {index}",
                     lambda whole, part: (*whole[:index], part, *whole[index + 1:]))


def is_inside(pointer):
    return pointer is not None and 0 <= pointer[1] <= len(pointer[0].data)


@cache
def offset(type, index, stride=1):
    """Offsets are exact, so one that is in bounds is right at any width of pointer."""
    def meaning(base, steps):
        return None if base is None or steps is None else (base[0], base[1] + signed(index.bits, steps) * stride)

    def inside(result, base, _):
        return is_inside(result) and is_inside(base)

    flags = {"inbounds": inside, "nuw": lambda result, base, _: inside(result, base, _) and result[1] >= base[1]}
    element = I8 if stride == 1 else f"[{stride} x i8]"
    return Operation(type, f"$r = getelementptr$f {element}, {type} $0, {index} $1", meaning, flags)


@cache
def cast_pointer(source, type):
    return Operation(type, f"$r = addrspacecast {source} $0 to {type}", lambda pointer: pointer)


@cache
def compare_pointers(predicate, type):
    def meaning(a, b):
        comparable = is_inside(a) and is_inside(b) and a[0] is b[0]
        return int(getattr(operator, predicate[-2:])(a[1], b[1])) if comparable else None

    return Operation(I1, f"$r = icmp {predicate} {type} $0, $1", meaning)


@cache
def distance(type, result):
    """The result is no wider than any pointer."""
    def meaning(a, b):
        return (a[1] - b[1]) % (1 << result.bits) if a and b and a[0] is b[0] else None

    return Operation(result, f"""$r.first = ptrtoint {type} $0 to {result}
  $r.second = ptrtoint {type} $1 to {result}
  $r = sub {result} $r.first, $r.second""", meaning)


@cache
def allocate(type, size, align, order):
    return Operation(type, f"$r = alloca [{size} x i8], align {align}, addrspace({type.space})",
                     lambda: (Region.uninitialized(size, order), 0))


def is_aligned(pointer, align):
    return (pointer[0].align | pointer[1]) % align == 0


@cache
def allocate_dynamically(type, count, align, order):
    def meaning(size):
        if size is None:
            raise Undefined("an alloca of poison size")
        return Region.uninitialized(size, order), 0

    return Operation(type, f"$r = alloca i8, {count} $0, align {align}, addrspace({type.space})", meaning)


@cache
def save_stack(type):
    return intrinsic("stacksave", type, [], lambda: None, [type])


@cache
def restore_stack(type):
    return intrinsic("stackrestore", None, [type], lambda _: None, has_effect=True)


@cache
def lifetime(edge, type):
    def meaning(_, pointer):
        pointer[0].vague = dict.fromkeys(range(len(pointer[0].data)))

    return intrinsic(f"lifetime.{edge}", None, ["i64", type], meaning, [type], has_effect=True)


def place(pointer, align=1):
    if pointer is None or not is_aligned(pointer, align):
        raise Undefined("a bad address")
    return pointer


# An alignment is a flag, so evaluation takes back one that is untrue.
ALIGNMENTS = {str(align): lambda _, pointer, *rest, align=align: is_aligned(pointer, align) for align in (2, 4, 8, 16)}


@cache
def load(type, pointer_type, manner=""):
    return Operation(type, f"$r = load{manner} {type}, {pointer_type} $0, align$f",
                     lambda pointer: place(pointer)[0].load(pointer[1], type), ALIGNMENTS, unflagged=" 1")


@cache
def store(type, pointer_type, manner=""):
    return Operation(None, f"store{manner} {type} $1, {pointer_type} $0, align$f",
                     lambda pointer, value: place(pointer)[0].store(pointer[1], type, value), ALIGNMENTS,
                     has_effect=True, unflagged=" 1")


@cache
def copy(name, destination, source, length):
    def meaning(to, origin, size):
        must_be_apart = name == "memcpy" and place(to)[0] is place(origin)[0]
        if size is None or (must_be_apart and 0 < abs(to[1] - origin[1]) < size):
            raise Undefined("a bad copy")
        place(to)[0].write(to[1], *place(origin)[0].read(origin[1], size))

    operands = [destination, source, length]
    return intrinsic(name, None, operands, meaning, operands, "i1 false", has_effect=True)


@cache
def fill(destination, length):
    def meaning(to, byte, size):
        if size is None or byte is None or size > len(place(to)[0].data):
            raise Undefined("a bad fill")
        to[0].write(to[1], bytes([byte]) * size)

    return intrinsic("memset", None, [destination, I8, length], meaning, [destination, length], "i1 false",
                     has_effect=True)


@cache
def masked_store(type, pointer_type):
    size = size_of(type.element)

    def meaning(vector, pointer, _, mask):
        if None in mask:
            raise Undefined("a poison mask")
        for lane, value in enumerate(vector):
            if mask[lane]:
                place(pointer)[0].store(pointer[1] + lane * size, type.element, value)

    return intrinsic("masked.store", None, [type, pointer_type, "i32", shaped_like(type, I1)], meaning,
                     [type, pointer_type], has_effect=True)


def load_lanes(type, pointer, offsets, mask, others):
    def lane(offset, is_wanted, other):
        if is_wanted is None or is_wanted and offset is None:
            raise Undefined("a poison mask or offset")
        return place(pointer)[0].load(pointer[1] + offset, type.element) if is_wanted else other

    return tuple(map(lane, offsets, mask, others))


@cache
def masked_load(type, pointer_type):
    offsets = range(0, size_of(type), size_of(type.element))
    return intrinsic("masked.load", type, [pointer_type, "i32", shaped_like(type, I1), type],
                     lambda pointer, _, *rest: load_lanes(type, pointer, offsets, *rest), [type, pointer_type])


@cache
def gather(type, pointer_type, offsets):
    pointers, mask = shaped_like(type, pointer_type), shaped_like(type, I1)
    name = f"@llvm.masked.gather.{suffix(type)}.{suffix(pointers)}"

    def meaning(pointer, lanes, *rest):
        return load_lanes(type, pointer, [lane and signed(offsets.element.bits, lane) for lane in lanes], *rest)

    return Operation(type, f"""$r.at = getelementptr i8, {pointer_type} $0, {offsets} $1
  $r = call {type} {name}({pointers} $r.at, i32 1, {mask} $2, {type} $3)""", meaning,
                     declaration=f"declare {type} {name}({pointers}, i32, {mask}, {type})\n")


ATOMIC_UPDATES = {"add": "add", "sub": "sub", "and": "and", "or": "or", "xor": "xor", "min": "smin", "max": "smax",
                  "umin": "umin", "umax": "umax", "xchg": None}
FLOAT_UPDATES = {"fadd": "fadd", "fsub": "fsub", "fmin": "minnum", "fmax": "maxnum", "xchg": None}


@cache
def atomic(name, type, pointer_type):
    family, names = (floating, FLOAT_UPDATES) if isinstance(type, Float) else (integer, ATOMIC_UPDATES)
    update = family(names[name], type).meaning if names[name] else lambda _, new: new

    def meaning(pointer, value):
        region, at = place(pointer, size_of(type))
        old = region.load(at, type)
        region.store(at, type, update(old, value))
        return old

    return Operation(type, f"$r = atomicrmw {name} {pointer_type} $0, {type} $1 monotonic", meaning, has_effect=True)


@cache
def compare_and_swap(type, pointer_type):
    def meaning(pointer, guess, value):
        region, at = place(pointer, size_of(type))
        old = region.load(at, type)
        if old is None or guess is None:
            raise Undefined("an exchange that depends on poison")
        if old == guess:
            region.store(at, type, value)
        return old, int(old == guess)

    return Operation(Aggregate((type, I1)), f"$r = cmpxchg {pointer_type} $0, {type} $1, {type} $2 seq_cst monotonic",
                     meaning, has_effect=True)
