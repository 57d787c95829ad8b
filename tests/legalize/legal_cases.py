"""Single operations on types that need legalizing, each with its meaning. A meaning of None is poison."""
import math
import operator
from fractions import Fraction

from support.cases import Case
from support.values import (BFLOAT, DOUBLE, FLOAT, HALF, QUAD, Below, Int, Vector, add, away, clamp, divide,
                            integral, multiply, quotient, remainder, signed)

I1, I32 = Int(1), Int(32)


def intrinsic(name, result, operands, meaning, extra="", suffix=None):
    arguments = ", ".join(f"{type} %{letter}" for type, letter in zip(operands, "abc"))
    return Case(f"%r = call {result} @llvm.{name}.{suffix or operands[0].suffix}({arguments}{extra})", result, operands,
                meaning)


def integer_cases(rng, bits):
    type, amount = Int(bits), Below(bits, bits)
    pair = (type, type)

    def on_signed(function):
        return lambda *values: function(*(signed(bits, value) for value in values))

    def dividing(function):
        return lambda a, b: function(a, b) if b and (a, b) != (-1 << (bits - 1), -1) else None

    for name, meaning in {"add": operator.add, "sub": operator.sub, "mul": operator.mul,
                          "udiv": dividing(operator.floordiv), "urem": dividing(operator.mod),
                          "sdiv": on_signed(dividing(quotient)),
                          "srem": on_signed(dividing(lambda a, b: a - b * quotient(a, b)))}.items():
        yield Case(f"%r = {name} {type} %a, %b", type, pair, meaning)
    for name, meaning in {"shl": operator.lshift, "lshr": operator.rshift,
                          "ashr": lambda a, b: signed(bits, a) >> b}.items():
        yield Case(f"%r = {name} {type} %a, %b", type, (type, amount), meaning)
        fixed = amount.draw(rng)
        yield Case(f"%r = {name} {type} %a, {fixed}", type, (type,), lambda a, f=meaning, b=fixed: f(a, b))
    for name in ("eq", "ult", "uge", "sgt", "sle"):
        meaning = getattr(operator, name[-2:])
        meaning = on_signed(meaning) if name[0] == "s" else meaning
        yield Case(f"%r = icmp {name} {type} %a, %b", I1, pair, meaning)
        fixed = type.draw(rng)
        yield Case(f"%r = icmp {name} {type} %a, {signed(bits, fixed)}", I1, (type,),
                   lambda a, f=meaning, b=fixed: f(a, b))
    yield intrinsic("ctpop", type, (type,), int.bit_count)
    yield intrinsic("ctlz", type, (type,), lambda a: bits - a.bit_length(), ", i1 false")
    yield intrinsic("cttz", type, (type,), lambda a: (a & -a).bit_length() - 1 if a else bits, ", i1 false")
    yield intrinsic("bitreverse", type, (type,), lambda a: int(f"{a:0{bits}b}"[::-1], 2))
    yield intrinsic("fshl", type, (type,) * 3, lambda a, b, c: (a << bits | b) << c % bits >> bits)
    yield intrinsic("fshr", type, (type,) * 3, lambda a, b, c: (a << bits | b) >> c % bits)
    yield intrinsic("sadd.sat", type, pair, on_signed(lambda a, b: clamp(bits, True, a + b)))
    yield intrinsic("usub.sat", type, pair, lambda a, b: max(a - b, 0))
    yield intrinsic("smul.fix.sat", type, pair, on_signed(lambda a, b: clamp(bits, True, a * b)), ", i32 0")


def loop_cases(bits):
    """Narrow values that go round a loop, and are read there by users that want each extension."""
    type = Int(bits)
    for step, predicate, cast in (("add", "slt", "zext"), ("xor", "ult", "sext"), ("mul", "ne", "sext")):
        body = f"""br label %start
            start: br label %loop
            loop: %x = phi {type} [%a, %start], [%next, %loop]
            %turn = phi i32 [0, %start], [%again, %loop]
            %sum = phi i64 [0, %start], [%r, %loop]
            %stepped = {step} {type} %x, %b
            %holds = icmp {predicate} {type} %stepped, %c
            %next = select i1 %holds, {type} %stepped, {type} -3
            %wide = {cast} {type} %x to i64
            %r = add i64 %sum, %wide
            %again = add i32 %turn, 1
            %more = icmp ult i32 %again, 5
            br i1 %more, label %loop, label %done
            done:"""

        def meaning(x, b, c, step=step, predicate=predicate, cast=cast):
            total = 0
            for _ in range(5):
                total += signed(bits, x) if cast == "sext" else x
                x = getattr(operator, step)(x, b) % (1 << bits)
                holds = {"slt": signed(bits, x) < signed(bits, c), "ult": x < c, "ne": x != c}[predicate]
                x = x if holds else -3 % (1 << bits)
            return total

        yield Case(body, Int(64), (type,) * 3, meaning)


def integers(rng, _order):
    for bits in (1, 7, 16, 33, 64, 100, 200):
        yield from integer_cases(rng, bits)
    for bits in (5, 8, 16, 48):
        yield from loop_cases(bits)


def on_numbers(type, function):
    return lambda *values: type.round(function(*map(type.value, values)))


def arithmetic(type):
    for name, function in {"fadd": add, "fsub": lambda a, b: add(a, -b), "fmul": multiply, "fdiv": divide}.items():
        yield Case(f"%r = {name} {type} %a, %b", type, (type, type), on_numbers(type, function))
    for name, function in {"oeq": operator.eq, "olt": operator.lt, "oge": operator.ge, "ugt": lambda a, b: not a <= b,
                           "one": lambda a, b: a < b or a > b, "uno": lambda a, b: not (a < b or a >= b)}.items():
        yield Case(f"%r = fcmp {name} {type} %a, %b", I1, (type, type),
                   lambda a, b, f=function: f(type.value(a), type.value(b)))


def conversions(type, floats, widths):
    for other in floats:
        if other.bits != type.bits:
            name = "fpext" if other.bits > type.bits else "fptrunc"
            yield Case(f"%r = {name} {type} %a to {other}", other, (type,), lambda a, to=other: to.round(type.value(a)))
    for bits in widths:
        for sign in "su":

            def saturated(a, bits=bits, is_signed=sign == "s"):
                value = type.value(a)
                whole = 0 if type.is_nan(a) else int(max(-1 << bits, min(value, 1 << bits)))
                return clamp(bits, is_signed, whole)

            yield intrinsic(f"fpto{sign}i.sat", Int(bits), (type,), saturated, suffix=f"i{bits}.{type.suffix}")
            yield Case(f"%r = {sign}itofp i{bits} %a to {type}", type, (Int(bits),),
                       lambda a, bits=bits, sign=sign: type.round(signed(bits, a) if sign == "s" else a))


def functions(type):
    for name, function in {"floor": math.floor, "round": away, "roundeven": round}.items():
        yield intrinsic(name, type, (type,), on_numbers(type, integral(function)))
    yield Case(f"%r = frem {type} %a, %b", type, (type, type), on_numbers(type, remainder))
    yield intrinsic("fma", type, (type,) * 3, on_numbers(type, lambda a, b, c: add(multiply(a, b), c)))
    yield intrinsic("ldexp", type, (type, Below(32, 40)),
                    lambda a, b: type.round(multiply(type.value(a), Fraction(2) ** b)), suffix=f"{type.suffix}.i32")


def floats(_rng, _order):
    for type in (HALF, BFLOAT, QUAD):
        yield from arithmetic(type)
        yield from functions(type)
    for type in (HALF, BFLOAT, FLOAT, DOUBLE, QUAD):
        yield from conversions(type, (HALF, BFLOAT, FLOAT, DOUBLE, QUAD), (9, 32, 64, 150))


def soft_floats(_rng, _order):
    for type in (HALF, FLOAT, DOUBLE):
        yield from arithmetic(type)
        yield from conversions(type, (HALF, FLOAT, DOUBLE), (8, 32, 64))


def vector_cases(rng, type):
    lanes, element, index = type.lanes, type.element, Below(32, type.lanes)

    def each(result, function):
        return lambda *values: result.join([function(*row) for row in zip(*map(type.split, values))])

    yield Case(f"%less = icmp slt {type} %a, %b\n%sum = add {type} %a, %b\n"
               f"%r = select <{lanes} x i1> %less, {type} %sum, {type} %b", type, (type, type),
               each(type, lambda a, b: a + b if signed(element.bits, a) < signed(element.bits, b) else b))
    for bits in {1, 8, 32, 64} - {element.bits}:
        other = Vector(lanes, Int(bits), type.order)
        name = "trunc" if bits < element.bits else rng.choice(("sext", "zext"))
        yield Case(f"%r = {name} {type} %a to {other}", other, (type,),
                   each(other, lambda a, name=name: signed(element.bits, a) if name == "sext" else a))
    yield Case(f"%r = extractelement {type} %a, i32 %b", element, (type, index), lambda a, b: type.split(a)[b])
    yield Case(f"%r = insertelement {type} %a, {element} %b, i32 %c", type, (type, element, index),
               lambda a, b, c: type.join([b if at == c else lane for at, lane in enumerate(type.split(a))]))
    picks = [rng.randrange(2 * lanes) for _ in range(rng.randrange(1, 10))]
    picked = Vector(len(picks), element, type.order)
    yield Case(f"%r = shufflevector {type} %a, {type} %b, <{len(picks)} x i32> <"
               + ", ".join(f"i32 {pick}" for pick in picks) + ">", picked, (type, type),
               lambda a, b: picked.join([(type.split(a) + type.split(b))[pick] for pick in picks]))


def vectors(rng, order):
    for lanes, bits in ((1, 32), (3, 8), (5, 16), (7, 32), (3, 64), (16, 8), (11, 1), (3, 12), (4, 8), (2, 16)):
        yield from vector_cases(rng, Vector(lanes, Int(bits), order))


def in_memory(order, type, offset, action, update):
    """Does something to part of a block %a, with the operands %b and %c. Gives %old above the block's new bits."""
    size, block = (type.bits + 7) // 8, Int(256)
    result = Int(block.bits + type.bits)
    shift = 8 * (offset if order == "little" else 32 - offset - size)
    body = f"""%block = alloca i256, align 16
        store volatile i256 %a, ptr %block, align 16
        %p = getelementptr i8, ptr %block, i32 {offset}
        {action}
        %after = load volatile i256, ptr %block, align 16
        %low = zext i256 %after to {result}
        %old.bits = bitcast {type} %old to i{type.bits}
        %old.wide = zext i{type.bits} %old.bits to {result}
        %high = shl {result} %old.wide, 256
        %r = or {result} %high, %low"""

    def meaning(a, b, c):
        old = a >> shift & ((1 << type.bits) - 1)
        return old << 256 | a ^ (old ^ update(old, b, c) % (1 << type.bits)) << shift

    return Case(body, result, (block, type, type), meaning)


def memory(rng, order):
    odd_vectors = [Vector(lanes, Int(bits), order) for lanes, bits in ((3, 8), (7, 16), (24, 1), (2, 12), (5, 32))]
    for type in (*map(Int, (16, 24, 32, 56, 64, 72, 136)), HALF, FLOAT, DOUBLE, QUAD, *odd_vectors):
        for offset in (1, 2, 4):
            action = (f"%old = load volatile {type}, ptr %p, align {offset}\n"
                      f"store volatile {type} %b, ptr %p, align {offset}")
            yield in_memory(order, type, offset, action, lambda _old, b, _c: b)
    for bits in (8, 16, 32, 64, 128):
        type, size = Int(bits), bits // 8
        updates = {"xchg": lambda _old, b: b, "add": operator.add, "and": operator.and_, "or": operator.or_,
                   "nand": lambda old, b: ~(old & b), "umin": min,
                   "max": lambda old, b, bits=bits: max(signed(bits, old), signed(bits, b)),
                   "udec_wrap": lambda old, b: b if old == 0 or old > b else old - 1}
        for name, update in updates.items():
            yield in_memory(order, type, size * rng.randrange(min(4, 32 // size)),
                            f"%old = atomicrmw {name} ptr %p, {type} %b seq_cst, align {size}",
                            lambda old, b, _c, f=update: f(old, b))
        for align in {1, size}:
            action = f"""%held = load atomic {type}, ptr %p acquire, align {align}
                %hits = trunc {type} %c to i1
                %guess = select i1 %hits, {type} %held, {type} %c
                %both = cmpxchg ptr %p, {type} %guess, {type} %b acq_rel acquire, align {align}
                %old = extractvalue {{{type}, i1}} %both, 0"""
            yield in_memory(order, type, align, action, lambda old, b, c: b if c & 1 or c == old else old)
