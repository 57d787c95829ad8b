"""Functions with random signatures call gcc's builds of each other, in both directions."""
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import TARGETS, Target, bitcode, compile_ir, execute, run

FUNCTIONS = 50
INTEGERS = ("signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long", "long long")
FLOATS = ("float", "double", "long double")
PROMOTED = ("int", "unsigned", "long", "long long", "double", "long double", "void *")
N32_BIG = Target("n32be", "mips64-linux-gnuabin32", ("qemu-mipsn32",), flags=("-mcpu=mips64r2",),
                 link_flags=("-mabi=n32",), linker_triple="mips64-linux-gnuabi64")
ABIS = [*(TARGETS[name] for name in ("o32", "o32be", "n64", "n64be", "n32", "o32r6", "n64r6")), N32_BIG]


@dataclass(frozen=True)
class Type:
    name: str
    scalars: tuple[tuple[str, str], ...]  # for each: how to reach it from a value `{}`, and its type


def scalar(name: str) -> Type:
    return Type(name, (("{}", name),))


class Program:
    def __init__(self, abi: str, floats: str) -> None:
        self.random = random.Random(f"{abi} {floats}")
        # Under n32 and n64, clang's IR disagrees with gcc on complex arguments and on soft complex floats.
        is_o32 = abi.startswith("o32")
        self.complex_arguments = FLOATS[:2] if is_o32 else ()
        self.complex_results = FLOATS[:2] if is_o32 or floats == "hard" else ("double",)
        self.lines = ["#include <stdarg.h>", "void same(const void *, const void *, __SIZE_TYPE__, const char *);"]
        self.calls: list[str] = []

    def plain_type(self) -> Type:
        return scalar(self.random.choice(self.random.choice([INTEGERS, FLOATS, ("void *", "_Bool", "int")])))

    def structure(self, depth: int) -> Type:
        only_floats = self.random.random() < 0.3
        fields, scalars = [], []
        for i in range(self.random.choice([1, 1, 2, 2, 3, 5])):
            if only_floats:
                field = scalar(self.random.choice(FLOATS))
            else:
                field = self.structure(depth - 1) if depth and self.random.random() < 0.15 else self.plain_type()
            length = 0 if only_floats else self.random.choice([0, 0, 0, 0, 1, 3, 7])
            fields.append(f"{field.name} f{i}{f'[{length}]' if length else ''};")
            for index in [f"[{k}]" for k in range(length)] or [""]:
                scalars += [(path.format(f"{{}}.f{i}{index}"), name) for path, name in field.scalars]
        name = f"struct s{len(self.lines)}"
        self.lines.append(f"{name} {{ {' '.join(fields)} }};")
        return Type(name, tuple(scalars))

    def any_type(self, complex_parts: tuple[str, ...]) -> Type:
        choice = self.random.random()
        if choice < 0.1 and complex_parts:
            part = self.random.choice(complex_parts)
            return Type(f"_Complex {part}", (("__real__ {}", part), ("__imag__ {}", part)))
        return self.structure(1) if choice < 0.35 else self.plain_type()

    def literal(self, name: str) -> str:
        if name in FLOATS:
            return f"({name}){self.random.uniform(-1e6, 1e6)!r}L"
        bits = self.random.getrandbits(1 if name == "_Bool" else 64)
        return f"({name}){'(long)' if name == 'void *' else ''}{bits}ULL"

    def transfer(self, variable: str, kind: Type, place: str) -> tuple[str, str]:
        """Code that sets a variable, and code that checks it. Integers are widened, to expose a missing extension."""
        sets, checks = [], []
        for path, name in kind.scalars:
            value, part = self.literal(name), path.format(variable)
            held = "long long" if name in INTEGERS or name == "_Bool" else name
            sets.append(f"{part} = {value};")
            checks.append(f'CHECK({held}, {part}, {value}, "{place} {part}");')
        return " ".join(sets), "\n  ".join(checks)

    def variadic_types(self) -> Iterator[Type]:
        for _ in range(self.random.randint(1, 9)):
            yield self.structure(0) if self.random.random() < 0.2 else scalar(self.random.choice(PROMOTED))

    def add_function(self, name: str) -> None:
        fixed = [self.any_type(self.complex_arguments) for _ in range(self.random.choice([0, 1, 2, 3, 4, 6, 9, 12]))]
        extra = []
        if self.random.random() < 0.3:
            # gcc and clang disagree on whether fixed floats of a variadic function go in float registers.
            fixed = [scalar(self.random.choice(INTEGERS)) for _ in fixed[:5]] + [scalar("int")]
            extra = list(self.variadic_types())
        result, arguments = self.any_type(self.complex_results), fixed + extra
        sets, checks = zip(*(self.transfer(f"a{i}", kind, name) for i, kind in enumerate([*arguments, result])))
        parameters = [f"{kind.name} a{i}" for i, kind in enumerate(fixed)] + ["..."] * bool(extra)
        signature, last = f"({', '.join(parameters) or 'void'})", f"a{len(arguments)}"
        body = [f"va_list list; va_start(list, a{len(fixed) - 1});"] * bool(extra)
        body += [f"{kind.name} a{i} = va_arg(list, {kind.name});" for i, kind in enumerate(extra, len(fixed))]
        body += [*checks[:-1], f"{result.name} {last}; {sets[-1]} return {last};"]
        call = [f"{kind.name} a{i}; {sets[i]}" for i, kind in enumerate(arguments)]
        passed = ", ".join(f"a{i}" for i in range(len(arguments)))
        call += [f"{result.name} {last} = OTHER({name})({passed});", checks[-1]]
        self.lines += [f"{result.name} OTHER({name}){signature};",
                       f"{result.name} OWN({name}){signature} {{\n  " + "\n  ".join(body) + "\n}",
                       f"void OWN(call_{name})(void) {{\n  " + "\n  ".join(call) + "\n}"]
        self.calls.append(f"OWN(call_{name})();")

    def text(self) -> str:
        check = ("#define CHECK(type, got, wanted, place) { type a = got; static type const b = wanted; "
                 'same(&a, &b, sizeof a, SIDE ": " place "\\n"); }')
        return "\n".join([check, *self.lines, f"void OWN(calls)(void) {{ {' '.join(self.calls)} }}", ""])


def side(own: str, other: str) -> list[str]:
    return [f"-DOWN(name)={own}_##name", f"-DOTHER(name)={other}_##name", f'-DSIDE="{own}"', "-ffreestanding",
            "-fno-inline"]


@pytest.mark.parametrize("floats", ["hard", "soft"])
@pytest.mark.parametrize("target", ABIS, ids=lambda target: target.name)
def test_calls_both_ways(target: Target, floats: str, tmp_path: Path) -> None:
    program = Program(target.name, floats)
    for i in range(FUNCTIONS):
        program.add_function(f"f{i}")
    source, convention = tmp_path / "functions.c", f"-m{floats}-float"
    source.write_text(program.text())
    module = bitcode(source, tmp_path / "ours.bc", target, "-O1", convention, *side("ours", "theirs"))
    ours = compile_ir(module, tmp_path / "ours.o", target)
    run(*target.gcc(), "-w", "-static", "-nostdlib", convention, *side("theirs", "ours"), source,
        Path(__file__).with_name("runtime.c"), ours, "-o", tmp_path / "program")
    assert execute(tmp_path / "program", target) == "done\n"
