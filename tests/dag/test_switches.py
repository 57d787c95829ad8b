"""Generated switches of every density, against a dictionary."""
import random
from collections.abc import Iterator
from pathlib import Path

import pytest
from support import DAGMILL, MAIN_TARGETS, TARGETS, Target, compile_and_run, run

MAIN = """
@format = private constant [4 x i8] c"%d\\0A\\00"
declare i32 @printf(ptr, ...)
define void @probe(ptr %function, ptr %values, i32 %count) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %place = getelementptr i128, ptr %values, i32 %i
  %result = call i32 %function(ptr %place)
  call i32 (ptr, ...) @printf(ptr @format, i32 %result)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}
"""


def random_values(rng: random.Random, bits: int) -> Iterator[int]:
    """Runs of several densities, some at the ends of the signed and the unsigned range."""
    for _ in range(rng.choice([1, 1, 2, 5])):
        value = rng.choice([0, 1, 2, 9, -20, 2**(bits - 1) - 9, 2**(bits - 1), 2**64 - 5, rng.getrandbits(bits)])
        gap = rng.choice([1, 1, 2, 4, 12, 1000])
        for _ in range(rng.choice([1, 2, 3, 5, 9, 30])):
            yield value % 2**bits
            value += rng.randint(1, gap)


def switch(name: str, bits: int, cases: dict[int, int], has_default: bool, weights: list[int]) -> str:
    """Gives the case's number, or 0. Number 1 goes straight to the phi."""
    numbers = sorted(set(cases.values()) - {1})
    arms = "\n".join(f"    i{bits} {value}, label %{'done' if n == 1 else f'case{n}'}" for value, n in cases.items())
    incoming = [f"[{n}, %case{n}]" for n in numbers] + ["[1, %entry]"] * list(cases.values()).count(1)
    profile = f', !prof !{{!"branch_weights", {", ".join(f"i32 {weight}" for weight in weights)}}}' if weights else ""
    return f"""
define i32 @{name}(ptr %place) {{
entry:
  %wide = load i128, ptr %place
  %value = trunc i128 %wide to i{bits}
  switch i{bits} %value, label %default [
{arms}
  ]{profile}
{"".join(f"case{n}: br label %done " for n in numbers)}
default:
  {"br label %done" if has_default else "unreachable"}
done:
  %result = phi i32 {", ".join(incoming + ["[0, %default]"] * has_default)}
  ret i32 %result
}}
"""


def sparse_values(rng: random.Random, bits: int) -> Iterator[int]:
    """About enough for a search, some with a neighbour, and other runs among them."""
    width = rng.choice([1, 2])
    for _ in range(rng.choice([255, 256, 257, 512, 900])):
        value = rng.getrandbits(min(bits, 64))
        yield from ((value + step) % 2**bits for step in range(rng.randint(1, width)))
    if rng.random() < 0.5:
        yield from random_values(rng, bits)


@pytest.mark.parametrize("target", MAIN_TARGETS, ids=lambda target: target.name)
@pytest.mark.parametrize("values, count, widths", [
    (random_values, 150, [1, 2, 8, 8, 16, 32, 32, 32, 40, 64, 64, 100]),
    (sparse_values, 24, [20, 32, 32, 40, 64, 100]),
], ids=["small", "sparse"])
def test_each_value_finds_its_case(values, count: int, widths: list[int], target: Target, tmp_path: Path) -> None:
    rng = random.Random(target.name)
    module, calls, expected = [MAIN], [], []
    for i in range(count):
        bits, destinations = rng.choice(widths), rng.choice([1, 2, 3, 4, 50])
        cases = {value: rng.randint(1, destinations) for value in values(rng, bits)}
        has_default = rng.random() < 0.8
        weights = [rng.choice([0, 1, 50, 2**rng.randrange(31)]) for _ in range(len(cases) + 1)] * (rng.random() < 0.3)
        near = {value + step for value in [*cases, 0, 2**(bits - 1)] for step in (-1, 0, 1, 32, 2**32, 2**64)}
        probes = sorted({value % 2**bits for value in near} if has_default else cases)
        module += [switch(f"f{i}", bits, cases, has_default, weights),
                   f"@values{i} = constant [{len(probes)} x i128] [{', '.join(f'i128 {value}' for value in probes)}]"]
        calls.append(f"call void @probe(ptr @f{i}, ptr @values{i}, i32 {len(probes)})")
        expected += [cases.get(value, 0) for value in probes]
    module += ["define i32 @main() {", *calls, "ret i32 0", "}"]
    assert list(map(int, compile_and_run("\n".join(module), tmp_path, target).split())) == expected


@pytest.mark.parametrize("cases, tables, branches", [
    ({value: value + 2 for value in range(40)}, 1, 1),
    ({value + base: value + 2 for value in range(10) for base in (0, 10**6)}, 2, 2),
    ({value: 2 for value in (1, 5, 9, 11, 20, 30)}, 0, 2),
    ({value: 2 for value in range(100, 200)}, 0, 1),
    ({value * 1000: value + 2 for value in range(1000)}, 1, 2),
])
def test_shape(cases: dict[int, int], tables: int, branches: int, tmp_path: Path) -> None:
    source = tmp_path / "module.ll"
    source.write_text(switch("f", 32, cases, True, []))
    target = TARGETS["o32"]
    graph = run(DAGMILL, f"-mtriple={target.triple}", "--print-after=lower", "-filetype=null", source)
    words = (graph.stdout + graph.stderr).split()
    assert (words.count("table_jump"), words.count("branch")) == (tables, branches)
