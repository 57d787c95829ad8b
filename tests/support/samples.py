"""Modules of any size, for the tests that care about what surrounds code generation."""
from pathlib import Path

from support import DAGMILL, TARGETS, Word, run

TARGET = TARGETS["o32"]
HEADER = f'target triple = "{TARGET.triple}"\n!llvm.module.flags = !{{!0}}\n!0 = !{{i32 8, !"PIC Level", i32 2}}\n'


def function(name: str, steps: int, seed: int = 0) -> str:
    lines = "".join(f"  %v{i + 1} = {('mul', 'xor', 'add')[i % 3]} i32 %v{i}, %v{i // 2}\n"
                    for i in range(1, steps + 1))
    return (f'define i32 @"{name}"(i32 %v0) {{\n  %v1 = add i32 %v0, {seed + 1}\n{lines}'
            f"  store i32 %v{steps + 1}, ptr @last\n  ret i32 %v{steps + 1}\n}}\n")


def sample(path: Path, functions: int = 3, seed: int = 0, steps: int = 20, data: int = 4) -> Path:
    """Writes a module with that many functions, and a variable of `data` bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'{HEADER}@last = global i32 {seed}\n@text = constant [{data} x i8] c"{"x" * data}"\n' +
                    "".join(function(f"f{i}", steps + i % 7, seed + i) for i in range(functions)))
    return path


def object_of(source: Path, *flags: Word) -> bytes:
    """What a plain run on one thread gives."""
    return bytes(run(DAGMILL, "-j1", *flags, source, "-o", "-", text=False).stdout)
