"""Shapes that make compilers quadratic. Each gives about `n` instructions, as the lines of a function of %x and
%memory that leaves %result. A line that starts a definition goes outside it."""
from collections.abc import Iterator
from pathlib import Path

from inputs import TRIPLES, kept
from measure import Bench, Table, output, peak_mebibytes

Lines = Iterator[str]

# Each has a size and flags. More live values would not fit a GPU lane's scratch.
TARGETS = {"o32": (100_000, f"-mtriple={TRIPLES['o32']}", "-mcpu=mips32r2"),
           "gfx942": (20_000, "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942")}


def mix(name: str, value: str, other: object) -> str:
    return f"{name}.s = lshr i32 {value}, 7\n{name}.x = xor i32 {value}, {name}.s\n{name} = add i32 {name}.x, {other}"


def word(name: str, index: int, base: str = "%memory") -> str:
    return f"{name} = getelementptr i32, ptr {base}, i32 {index}"


def fold(values: list[str]) -> Lines:
    total = "%x"
    for i, value in enumerate(values):
        yield mix(f"%total{i}", total, value)
        total = f"%total{i}"
    yield f"%result = add i32 {total}, 1"


def many_functions(n: int) -> Lines:
    value = "%x"
    for i in range(n // 5):
        yield f"define internal i32 @f{i}(i32 %a) {{\n{mix('%b', '%a', i)}\nret i32 %b\n}}"
        yield f"%v{i} = call i32 @f{i}(i32 {value})"
        value = f"%v{i}"
    yield from fold([value])


def giant_block(n: int) -> Lines:
    recent = [f"%start{i}" for i in range(12)]
    yield from (f"{name} = add i32 %x, {i}" for i, name in enumerate(recent))
    for i in range(n // 3):
        yield mix(f"%v{i}", recent[i % 12], recent[(i * 5 + 1) % 12])
        recent[i % 12] = f"%v{i}"
    yield from fold(recent)


def dependency_chain(n: int) -> Lines:
    yield "%v0 = add i32 %x, 1"
    for i in range(n):
        yield f"%v{i + 1} = {('add', 'xor', 'sub', 'xor')[i % 4]} i32 %v{i}, {'%x' if i % 3 else i}"
    yield from fold([f"%v{n}"])


def live_values(n: int) -> Lines:
    """Thousands of values stay live across thousands of blocks."""
    count = n // 16
    for i in range(count):
        yield f"{word(f'%at{i}', i % 64)}\n%v{i} = load volatile i32, ptr %at{i}"
    for i in range(count // 2):
        yield (f"%is{i} = icmp eq i32 %x, {i}\nbr i1 %is{i}, label %rare{i}, label %next{i}\n"
               f"rare{i}:\nstore volatile i32 {i}, ptr %memory\nbr label %next{i}\nnext{i}:")
    yield from fold([f"%v{i}" for i in range(count)])


def block_chain(n: int) -> Lines:
    """If after if, each also able to leave by one far exit."""
    yield "%v0 = add i32 %x, 1"
    for i in range(n // 10):
        yield (f"br label %head{i}\nhead{i}:\n%odd{i} = trunc i32 %v{i} to i1\n"
               f"br i1 %odd{i}, label %then{i}, label %join{i}\nthen{i}:\n{mix(f'%new{i}', f'%v{i}', i)}\n"
               f"%stop{i} = icmp eq i32 %x, {i}\nbr i1 %stop{i}, label %far, label %join{i}\n"
               f"join{i}:\n%v{i + 1} = phi i32 [%v{i}, %head{i}], [%new{i}, %then{i}]")
    yield "br label %last\nfar:\nret i32 0\nlast:"
    yield from fold([f"%v{n // 10}"])


def giant_switch(n: int) -> Lines:
    """Dense runs of cases alternate with sparse ones."""
    keys = [i if i % 100 < 50 else n + i * 1009 for i in range(n // 5)]
    yield "br label %head\nhead:\nswitch i32 %x, label %join ["
    yield from (f"i32 {key}, label %case{key}" for key in keys)
    yield "]"
    for key in keys:
        yield f"case{key}:\n%in{key} = add i32 %x, {key}\n{mix(f'%v{key}', f'%in{key}', key)}\nbr label %join"
    yield "join:\n%result = phi i32 [0, %head], " + ", ".join(f"[%v{key}, %case{key}]" for key in keys)


def loop_nest(n: int) -> Lines:
    depth = n // 10
    yield "%v0 = add i32 %x, 1\nbr label %loop0\nloop0:"
    for i in range(1, depth + 1):
        yield f"br label %loop{i}\nloop{i}:\n%count{i} = phi i32 [{i}, %loop{i - 1}], [%more{i}, %latch{i}]"
        yield mix(f"%v{i}", f"%v{i - 1}", f"%count{i}")
    for i in range(depth, 0, -1):
        yield (f"br label %latch{i}\nlatch{i}:\n%more{i} = add i32 %count{i}, 12345\n"
               f"%again{i} = icmp ult i32 %more{i}, %x\nbr i1 %again{i}, label %loop{i}, label %done{i}\ndone{i}:")
    yield from fold([f"%v{depth}"])


def memory_block(n: int) -> Lines:
    yield "%v0 = add i32 %x, 1"
    for i in range(n // 7):
        yield (f"{word(f'%from{i}', i * 31 % 4099)}\n%old{i} = load i32, ptr %from{i}\n"
               f"{mix(f'%v{i + 1}', f'%v{i}', f'%old{i}')}\n{word(f'%to{i}', i * 17 % 4099)}\n"
               f"store i32 %v{i + 1}, ptr %to{i}")
    yield from fold([f"%v{n // 7}"])


def strided_stores(n: int) -> Lines:
    for i in range(n // 3):
        yield f"%v{i} = add i32 %x, {i}\n{word(f'%at{i}', 3 * i)}\nstore i32 %v{i}, ptr %at{i}"
    yield from fold([])


def large_frame(n: int) -> Lines:
    slots = range(n // 9)
    yield from (f"%slot{i} = alloca [3 x i32]" for i in slots)
    for i in slots:
        yield f"%in{i} = xor i32 %x, {i}\n{word(f'%at{i}', i % 3, f'%slot{i}')}\nstore volatile i32 %in{i}, ptr %at{i}"
    yield from (f"%v{i} = load volatile i32, ptr %at{i}" for i in slots)
    yield from fold([f"%v{i}" for i in slots])


def huge_initializer(n: int) -> Lines:
    count = n // 10 + 1
    yield from (f"@g{i} = internal global i32 {i + 1}" for i in range(count))
    rows = ", ".join(f"{{i32, ptr}} {{i32 {i * 7}, ptr @g{i % count}}}" for i in range(n))
    yield f"@table = global [{n} x {{i32, ptr}}] [{rows}]"
    yield from fold([])


MIPS_SHAPES = (large_frame, huge_initializer)  # their address spaces differ on a GPU
SHAPES = {shape.__name__: shape for shape in (
    many_functions, giant_block, dependency_chain, live_values, block_chain, giant_switch, loop_nest, memory_block,
    strided_stores, *MIPS_SHAPES)}


def module(bench: Bench, shape: str, size: int) -> Path:
    def make(out: Path) -> None:
        body, outside = ["define i32 @shape(i32 %x, ptr %memory) {"], ["ret i32 %result\n}"]
        for line in SHAPES[shape](size):
            (outside if line.startswith(("define", "@")) else body).append(line)
        output("llvm-as-22", "-disable-verify", "-o", out, feed="\n".join(body + outside))

    return kept(bench, f"{shape}.bc", [size, Path(__file__)], make)


def measure(bench: Bench) -> None:
    """Time and memory for ten times the input, on shapes that make compilers quadratic."""
    for target in bench.chosen(TARGETS):
        usual, *flags = TARGETS[target]
        size = bench.scaled(usual)
        table = Table(f"{target}, {size:,} to {10 * size:,}", ("seconds", ".3f"), ("growth", ".1f"), ("MiB", ".0f"),
                      ("growth", ".1f"))
        for shape in bench.chosen(SHAPES):
            if target != "o32" and SHAPES[shape] in MIPS_SHAPES:
                continue
            commands = [bench.rivals(module(bench, shape, count), *flags)[0] for count in (size, 10 * size)]
            (small, large), (before, after) = bench.race(*commands), map(peak_mebibytes, commands)
            table.row(shape, large.cpu, large.cpu / small.cpu, after, after / before)
