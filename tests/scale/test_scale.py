"""Functions and modules large enough for what small ones never reach: arrays that are given back between phases,
initializers that workers read, and tables that are written in parts."""
import re
from collections.abc import Callable
from pathlib import Path

import pytest
from support import DAGMILL, TARGETS, compile_and_run, compile_ir, execute, link, run

MASK = 0xFFFFFFFF
SEED = 77
MAIN = f"""
@format = private constant [3 x i8] c"%u\\00"
@seed = global i32 {SEED}
declare i32 @printf(ptr, ...)
define i32 @main() {{
  %seed = load volatile i32, ptr @seed
  %result = call i32 @giant(i32 %seed)
  call i32 (ptr, ...) @printf(ptr @format, i32 %result)
  ret i32 0
}}
"""


def one_block() -> tuple[list[str], int]:
    lines, value = ["%v0 = add i32 %x, 0"], SEED
    for i in range(100_000):
        lines.append(f"%s{i} = lshr i32 %v{i}, 5\n%m{i} = xor i32 %v{i}, %s{i}\n%v{i + 1} = add i32 %m{i}, {i * 977}")
        value = (value ^ value >> 5) + i * 977 & MASK
    return [*lines, "ret i32 %v100000"], value


def deep_nest() -> tuple[list[str], int]:
    """The innermost block counts its runs, and each latch goes back while the count is below its own limit."""
    depth = 100_000
    lines = ["%count = alloca i32\nstore volatile i32 0, ptr %count\nbr label %head0"]
    lines += [f"head{i}:\nbr label %head{i + 1}" for i in range(depth)]
    lines.append(f"head{depth}:\n%old = load volatile i32, ptr %count\n%new = add i32 %old, 1\n"
                 f"store volatile i32 %new, ptr %count\nbr label %latch{depth}")
    lines += [f"latch{i + 1}:\n%back{i} = icmp ult i32 %new, {(depth - i) // 10_000}\n"
              f"br i1 %back{i}, label %head{i}, label %latch{i}" for i in reversed(range(depth))]
    return [*lines, "latch0:\nret i32 %new"], 10


def crowded_nest() -> tuple[list[str], int]:
    """Each loop has a counter that lives through all the inner ones. Four of the loops run twice."""
    depth = 20_000
    lines = ["%cell = alloca i32\nstore volatile i32 %x, ptr %cell\nbr label %head0\nhead0:\nbr label %head1"]
    for i in range(1, depth + 1):
        lines.append(f"head{i}:\n%count{i} = phi i32 [{i}, %head{i - 1}], [%more{i}, %latch{i}]\n"
                     f"br label %{f'head{i + 1}' if i < depth else f'latch{i}'}")
    for i in range(depth, 0, -1):
        lines.append(f"latch{i}:\n%old{i} = load volatile i32, ptr %cell\n%new{i} = add i32 %old{i}, %count{i}\n"
                     f"store volatile i32 %new{i}, ptr %cell\n%more{i} = add i32 %count{i}, %x\n"
                     f"%again{i} = icmp ult i32 %more{i}, {i + SEED + (i % 5000 == 0)}\n"
                     f"br i1 %again{i}, label %head{i}, label %latch{i - 1}")
    total = 0
    for i in range(depth, 0, -1):
        total = 2 * (total + i) + SEED if i % 5000 == 0 else total + i
    return [*lines, "latch0:\nret i32 %new1"], SEED + total & MASK


def wide_switch() -> tuple[list[str], int]:
    keys = [i * 3 if i % 64 < 40 else 1_000_000 + i * 4099 for i in range(30_000)]
    lines = ["%key = mul i32 %x, 3\nswitch i32 %key, label %none [",
             *(f"i32 {key}, label %case{key}" for key in keys), "]\nnone:\nret i32 0"]
    lines += [f"case{key}:\n%r{key} = mul i32 %x, {key + 5}\nbr label %join" for key in keys]
    lines.append("join:\n%r = phi i32 " + ", ".join(f"[%r{key}, %case{key}]" for key in keys) + "\nret i32 %r")
    return lines, SEED * (SEED * 3 + 5)


@pytest.mark.parametrize("shape", [one_block, deep_nest, crowded_nest, wide_switch])
def test_a_giant_function_gives_its_value(shape: Callable[[], tuple[list[str], int]], tmp_path: Path) -> None:
    lines, value = shape()
    source = "define i32 @giant(i32 %x) {\n" + "\n".join(lines) + "\n}\n" + MAIN
    assert compile_and_run(source, tmp_path, TARGETS["o32"]) == str(value)


def loop_among_values(count: int) -> str:
    """The values live through the loop, and each is then tested in a block of its own. The loop's sum outlives all."""
    lines = ["define i32 @giant(i32 %x) {\n%cell = alloca i32\nstore volatile i32 %x, ptr %cell"]
    lines += [f"%v{i} = load volatile i32, ptr %cell" for i in range(count)]
    lines.append("""%factor = load volatile i32, ptr %cell
        br label %loop
        loop:
        %i = phi i32 [0, %0], [%next, %loop]
        %sum = phi i32 [0, %0], [%more, %loop]
        %mixed = xor i32 %sum, %i
        %product = mul i32 %mixed, %factor
        %first = load i32, ptr %cell
        %scaled = mul i32 %first, %x
        %partial = add i32 %product, %scaled
        %second = load i32, ptr @seed
        %more = add i32 %partial, %second
        %next = add i32 %i, 1
        %again = icmp ne i32 %next, %x
        br i1 %again, label %loop, label %test0""")
    lines += [f"test{i}:\n%c{i} = icmp eq i32 %v{i}, %factor\nbr i1 %c{i}, label %then{i}, label %test{i + 1}\n"
              f"then{i}:\nstore volatile i32 %v{i}, ptr %cell\nbr label %test{i + 1}" for i in range(count)]
    return "\n".join([*lines, f"test{count}:\nret i32 %more\n}}\n"])


def test_values_that_live_elsewhere_leave_a_hot_loop_alone(tmp_path: Path) -> None:
    def loop_opcodes(count: int) -> list[str]:
        source = tmp_path / f"{count}.ll"
        source.write_text(loop_among_values(count) + MAIN)
        text = compile_ir(source, tmp_path / f"{count}.s", TARGETS["o32"], "-filetype=asm").read_text()
        loop = re.search(r"^(\S+):\n((?:\t.*\n)*?\tmul\t.*\n(?:\t.*\n)*?\tbne\t.*, \1\n)", text, re.M)
        assert loop, "the loop is no longer one block"
        return [line.split()[0] for line in loop[2].splitlines()]

    assert loop_opcodes(6000) == loop_opcodes(40) == loop_opcodes(4)
    total = 0
    for i in range(SEED):
        total = (total ^ i) * SEED + SEED * SEED + SEED & MASK
    assert compile_and_run(loop_among_values(6000) + MAIN, tmp_path, TARGETS["o32"]) == str(total)


def test_a_giant_is_the_same_whether_or_not_its_pages_move(tmp_path: Path) -> None:
    """They stay where they are under a memory limit."""
    source = tmp_path / "m.ll"
    source.write_text("define i32 @giant(i32 %x) {\n" + "\n".join(one_block()[0]) + "\n}\n")
    moved = compile_ir(source, tmp_path / "moved.o", TARGETS["o32"])
    kept = compile_ir(source, tmp_path / "kept.o", TARGETS["o32"], "--max-memory=2G")
    assert moved.read_bytes() == kept.read_bytes()


def tables(rows: int) -> str:
    """A row names a later variable, so its field is patched at the end. Two rows are also values in a function."""
    row = "{i32, ptr, [2 x i16]}"
    items = [f"{row} {{i32 {i}, ptr @g{i % 5000}, [2 x i16] [i16 {i % 7}, i16 9]}}" for i in range(rows)]
    text = ", ".join(f"i8 {i % 100}" for i in range(1000))
    return "\n".join([
        f"@table = global [{rows} x {row}] [{', '.join(items)}]",
        f"@twice = constant <{{i8, [1000 x i8], [1000 x i8]}}> <{{i8 1, [1000 x i8] [{text}], [1000 x i8] [{text}]}}>",
        *(f"@g{i} = {'private' if i % 2 else 'internal'} global i32 {3 * i}" for i in range(5000)),
        f"""define i32 @giant(i32 %x) {{
          %odd = trunc i32 %x to i1
          %chosen = select i1 %odd, {items[10]}, {items[11]}
          %ten = extractvalue {row} %chosen, 0
          %field = getelementptr {row}, ptr @table, i32 {rows - 1}, i32 1
          %pointer = load volatile ptr, ptr %field
          %pointed = load volatile i32, ptr %pointer
          %last = load volatile i8, ptr getelementptr (i8, ptr @twice, i32 2000)
          %wide = zext i8 %last to i32
          %part = add i32 %ten, %pointed
          %sum = add i32 %part, %wide
          ret i32 %sum
        }}""", MAIN])


@pytest.mark.threads
@pytest.mark.parametrize("name", ["o32", "n64be"])
def test_large_tables_are_the_same_from_any_form_and_threads(name: str, tmp_path: Path) -> None:
    target, text, binary = TARGETS[name], tmp_path / "m.ll", tmp_path / "m.bc"
    text.write_text('source_filename = "m"\n' + tables(90_000))
    run("llvm-as-22", text, "-o", binary)
    objects = [compile_ir(source, tmp_path / f"{threads}.o", target, f"-j{threads}")
               for source, threads in ((text, 1), (binary, 7))]
    assert objects[0].read_bytes() == objects[1].read_bytes()
    assert execute(link(objects[:1], tmp_path / "program", target), target) == str(10 + 3 * 4999 + 99)


def test_a_mistake_in_an_initializer_keeps_its_place(tmp_path: Path) -> None:
    (tmp_path / "m.ll").write_text("@good = global i32 1\n@bad = global [2 x ptr] [ptr @good, ptr @missing]\n")
    result = run(DAGMILL, "-mtriple=mipsel-linux-gnu", tmp_path / "m.ll", status=1)
    assert re.search(r"m\.ll:2:41: variable 'bad': '@missing' is not declared", result.stderr)
    assert not (tmp_path / "m.o").exists()
