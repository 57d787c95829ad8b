"""Cases for what only AMDGPU's legalization does. %lane is the work-item's number."""
import math
import operator
from fractions import Fraction

import legal_cases
from legal_cases import intrinsic, on_numbers
from support.cases import Case
from support.values import (BFLOAT, DOUBLE, FLOAT, HALF, Below, Int, Vector, add, clamp, divide, multiply, near, signed,
                            square_root)

BLOCK_BYTES = 48
BLOCK = Int(8 * BLOCK_BYTES)


def integers(rng):
    for bits in (8, 16, 24, 32, 64, 96):
        yield from legal_cases.integer_cases(rng, bits)
    yield from legal_cases.loop_cases(16)
    wide = Int(64)
    for cast, read in (("zext", int), ("sext", lambda a: signed(32, a))):
        for name, function in {"mul": operator.mul, "or": operator.or_, "sub": operator.sub}.items():
            widened = f"%x = {cast} i32 %a to i64\n%y = {cast} i32 %b to i64\n%z = {name} i64 %x, %y\n"
            for amount in (0, 7, 32, 45):
                yield Case(f"{widened}%s = lshr i64 %z, {amount}\n%r = trunc i64 %s to i32", Int(32), (Int(32),) * 2,
                           lambda a, b, f=function, r=read, n=amount: f(r(a), r(b)) % 2**64 >> n)
        yield Case(f"%x = {cast} i32 %a to i64\n%r = mul i64 %x, %b", wide, (Int(32), wide),
                   lambda a, b, r=read: r(a) * b)
    for bits in (16, 32):
        yield Case(f"%n = add i{bits} %b, 1\n%r = mul i{bits} %a, %n", Int(bits), (Int(bits),) * 2,
                   lambda a, b: a * (b + 1))


def by_host(function):
    def meaning(value):
        try:
            result = function(float(value))
        except OverflowError:
            return math.inf
        except ValueError:
            return -math.inf if value == 0 else math.nan
        return Fraction(result) if result and math.isfinite(result) else result

    return meaning


def rewritten_floats():
    """One for each rule that may change a rounding or a NaN."""
    product, negate = "%p = fmul contract float %a, %b\n", "\n%r = fneg float %p"
    cases = {
        product + "%r = fadd contract float %p, %c": lambda a, b, c: add(multiply(a, b), c),
        product + "%r = fsub contract float %p, %c": lambda a, b, c: add(multiply(a, b), -c),
        product + "%r = fsub contract float %c, %p": lambda a, b, c: add(multiply(-a, b), c),
        product + "%n = fneg float %p\n%r = fadd contract float %n, %c": lambda a, b, c: add(multiply(-a, b), c),
        product + "%r = call float @llvm.canonicalize.f32(float %p)": lambda a, b, _: multiply(a, b),
        product + negate: lambda a, b, _: multiply(-a, b),
        "%p = call float @llvm.ldexp.f32.i32(float %a, i32 3)" + negate: lambda a, *_: multiply(a, Fraction(-8)),
    }
    for text, function in cases.items():
        yield Case(text, FLOAT, (FLOAT,) * 3, on_numbers(FLOAT, function))
    yield Case("%p = call nsz float @llvm.fma.f32(float %a, float %b, float %c)" + negate, FLOAT, (FLOAT,) * 3,
               lambda *values: FLOAT.round(-total) if (total := add(multiply(*map(FLOAT.value, values[:2])),
                                                                    FLOAT.value(values[2]))) else None)
    for name, type in (("fpext", HALF), ("fptrunc", DOUBLE)):
        yield Case(f"%p = {name} {type} %a to float" + negate, FLOAT, (type,),
                   lambda a, type=type: FLOAT.round(-type.value(a)))


def floats(_rng):
    types = (HALF, BFLOAT, FLOAT, DOUBLE)
    for type in types:
        yield from legal_cases.arithmetic(type)
        yield from legal_cases.functions(type)
        yield from legal_cases.conversions(type, types, (1, 8, 16, 32, 64))
        yield intrinsic("sqrt", type, (type,), on_numbers(type, square_root))
    for type in (HALF, FLOAT):
        for name, function in {"exp2": math.exp2, "exp": math.exp, "exp10": lambda a: 10.0**a, "log2": math.log2,
                               "log": math.log, "log10": math.log10}.items():
            yield intrinsic(name, near(type, 2), (type,), on_numbers(type, by_host(function)))
    rough = near(FLOAT, 2)
    yield Case("%r = fdiv float %a, %b, !fpmath !{float 2.5}", rough, (FLOAT,) * 2, on_numbers(FLOAT, divide))
    yield Case("%r = fdiv float -1.0, %a, !fpmath !{float 2.5}", rough, (FLOAT,),
               on_numbers(FLOAT, lambda a: divide(Fraction(-1), a)))
    yield Case("%r = fdiv float %a, 3.0, !fpmath !{float 2.5}", rough, (FLOAT,),
               on_numbers(FLOAT, lambda a: divide(a, Fraction(3))))
    yield from rewritten_floats()
    for shift in (0, 8, 24):
        yield Case(f"%s = lshr i32 %a, {shift}\n%t = trunc i32 %s to i8\n%r = uitofp i8 %t to float", FLOAT,
                   (Int(32),), lambda a, n=shift: FLOAT.round(a >> n & 255))


def vectors(rng):
    for lanes, bits in ((2, 16), (3, 16), (4, 8), (3, 32), (4, 32), (5, 32), (2, 64), (11, 1)):
        yield from legal_cases.vector_cases(rng, Vector(lanes, Int(bits), "little"))
    for lanes in (2, 4, 6):
        type = Vector(lanes, Int(16), "little")
        for sign, read in (("u", int), ("s", lambda a: signed(16, a))):
            for name in ("add", "sub"):

                def meaning(a, b, type=type, read=read, step=getattr(operator, name), is_signed=sign == "s"):
                    return type.join([clamp(16, is_signed, step(read(x), read(y)))
                                      for x, y in zip(type.split(a), type.split(b))])

                yield intrinsic(f"{sign}{name}.sat", type, (type, type), meaning, suffix=f"v{lanes}i16")


def access_sequence(rng, space, place):
    """Random loads and stores in a block that starts as %a; some are at an offset that %b chooses."""
    pointer = f"ptr addrspace({space})"
    types = [Int(8), Int(16), Int(32), Int(32), Int(32), Int(64), FLOAT, HALF, Vector(3, Int(32), "little")]
    lines, steps = [place, f"store {BLOCK} %a, {pointer} %block, align 16", "%sum0 = add i128 %c, 0"], []
    for step in range(14):
        type, is_store, is_indexed = rng.choice(types), rng.random() < 0.4, rng.random() < 0.15
        size = type.bits // 8
        align = min(size, 4) if space == 5 or rng.random() < 0.8 else 1
        offset = rng.randrange((BLOCK_BYTES - 12 - size) // align + 1) * align
        steps.append((size, is_store, is_indexed, offset))
        lines += [f"%row{step} = getelementptr i32, {pointer} %block, i32 {'%b' if is_indexed else 0}",
                  f"%p{step} = getelementptr i8, {pointer} %row{step}, i32 {offset}"]
        if is_store:
            lines += [f"%n{step} = trunc i128 %sum{step} to i{type.bits}",
                      f"%v{step} = bitcast i{type.bits} %n{step} to {type}",
                      f"store {type} %v{step}, {pointer} %p{step}, align {align}",
                      f"%sum{step + 1} = add i128 %sum{step}, %c"]
        else:
            lines += [f"%v{step} = load {type}, {pointer} %p{step}, align {align}",
                      f"%n{step} = bitcast {type} %v{step} to i{type.bits}",
                      f"%w{step} = zext i{type.bits} %n{step} to i128",
                      f"%sum{step + 1} = add i128 %sum{step}, %w{step}"]
    lines += [f"%after = load {BLOCK}, {pointer} %block, align 16", f"%total = zext i128 %sum14 to {BLOCK}",
              f"%r = xor {BLOCK} %after, %total"]

    def meaning(a, b, c):
        total = c
        for size, is_store, is_indexed, offset in steps:
            shift, mask = 8 * (offset + 4 * b * is_indexed), (1 << 8 * size) - 1
            if is_store:
                a = a & ~(mask << shift) | (total & mask) << shift
            total += c if is_store else a >> shift & mask
        return a ^ total % 2**128

    return Case("\n".join(lines), BLOCK, (BLOCK, Below(32, 4), Int(128)), meaning)


def narrow_loads(space, place, bits, cast):
    """Neighbours, which become one wide load."""
    pointer, type = f"ptr addrspace({space})", Vector(12, Int(32), "little")
    lines = [place, f"store volatile {BLOCK} %a, {pointer} %block, align 16", f"%v0 = freeze {type} poison"]
    for lane in range(12):
        lines += [f"%p{lane} = getelementptr i{bits}, {pointer} %block, i32 {lane}",
                  f"%n{lane} = load i{bits}, {pointer} %p{lane}, align {4 if lane * bits % 32 == 0 else bits // 8}",
                  f"%w{lane} = {cast} i{bits} %n{lane} to i32",
                  f"%v{lane + 1} = insertelement {type} %v{lane}, i32 %w{lane}, i32 {lane}"]
    narrow = Vector(12, Int(bits), "little")
    return Case("\n".join([*lines, f"%r = freeze {type} %v12"]), type, (BLOCK,),
                lambda a: type.join([signed(bits, lane) if cast == "sext" else lane for lane in narrow.split(a)]))


def memory(rng):
    places = {1: "%block = getelementptr i8, ptr addrspace(1) %record, i32 64",
              3: f"%block = getelementptr [{BLOCK_BYTES} x i8], ptr addrspace(3) @shared, i32 %lane",
              5: f"%block = alloca [{BLOCK_BYTES} x i8], align 16, addrspace(5)"}
    for space, place in places.items():
        for _ in range(25):
            yield access_sequence(rng, space, place)
        yield narrow_loads(space, place, 8, "sext")
        yield narrow_loads(space, place, 16, "zext")
