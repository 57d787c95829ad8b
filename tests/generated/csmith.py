"""Csmith's random C programs must print the checksum that gcc's build of them prints."""
from random import Random

from generated.machines import run_briefly
from support import TARGETS, bitcode, compile_ir, execute, link, run

INCLUDE = "-I/usr/include/csmith"
# Smaller than Csmith's default, whose time goes into a few huge programs. With packed structs it makes misaligned
# pointers, which trap in any compiler's code.
SHAPE = ("--max-funcs", "3", "--max-block-depth", "3", "--max-array-len-per-dim", "4", "--max-expr-complexity", "8",
         "--no-packed-struct", "--no-argc")
LEVELS = (("-O0", "-Xclang", "-disable-O0-optnone"), ("-O1",), ("-O2",), ("-O2", "-fno-inline"), ("-Os",), ("-O3",))
FLAGS = ((), (), (), ("-O0",), ("-relocation-model=static",))
SHORTEST = 6000  # bytes; a shorter program is little more than its checksum
PATIENCE = 0.3  # seconds for gcc's build, as one program in ten never ends


def compare(seed, folder):
    """Whether the program could be compared. An AssertionError is a finding."""
    rng, source = Random(seed), folder / "program.c"
    target = list(TARGETS.values())[seed % len(TARGETS)]
    level, flags = rng.choice(LEVELS), rng.choice(FLAGS)
    run("csmith", "--seed", str(seed), *SHAPE, "-o", source, cwd=folder)
    if source.stat().st_size < SHORTEST:
        return False
    if rng.random() < 0.7:  # the optimizer can fold less of what is visible outside the program
        source.write_text(source.read_text().replace("\nstatic ", "\n"))
    # `inline` spares gcc the time for Csmith's unused helpers, and it lets a variable say so too.
    reference = link(["-w", "-Dstatic=static inline", INCLUDE, source], folder / "reference", target)
    wanted = run_briefly(target, reference, PATIENCE)
    if wanted.returncode != 0:
        return False
    module = bitcode(source, folder / "program.bc", target, INCLUDE, *level)
    got = execute(link([compile_ir(module, folder / "program.o", target, *flags)], folder / "program", target), target)
    assert got == wanted.stdout, f"{target.name}, clang {level[0]}, flags {flags}: {got!r}, not {wanted.stdout!r}"
    return True
