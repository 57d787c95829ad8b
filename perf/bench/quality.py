"""What the generated code and its debug information are worth, beside llc's."""
import json
from pathlib import Path

from inputs import HERE, PIC, PROGRAMS, TRIPLES, kept, program
from measure import Bench, Table, output, section_bytes


def run_on_model(bench: Bench, code: str, abi: str) -> tuple[str, list[int]]:
    """What the program prints; and its instructions and cycles, as mips_model.c counts them."""
    source, triple = HERE / "mips_model.c", TRIPLES[abi]
    plugin = kept(bench, "model.so", [source], lambda out: output("cc", "-O2", "-shared", "-fPIC", source, "-o", out))
    output(f"{triple}-gcc", "-static", code, "-lstdc++", "-lm", "-pthread", "-latomic", "-o", "program")
    qemu = f"/usr/bin/qemu-{triple.partition('-')[0]}"
    printed, _, counts = output("env", "-i", qemu, "-plugin", plugin, "./program").rstrip().rpartition("\n")
    return printed, [int(word) for word in counts.split()]


def compile_with_both(bench: Bench, module: Path, level: str) -> None:
    for command in bench.rivals(module, level, PIC):
        output(*command)


def running(bench: Bench) -> None:
    """Instructions executed under qemu, cycles on two modelled cores, and bytes of code."""
    table = Table("As a share of llc's", ("executed/llc's", ".2f"), ("single issue/llc's", ".2f"),
                  ("dual issue/llc's", ".2f"), ("code/llc's", ".2f"))
    for form in bench.chosen(["o32 -O2", "n64 -O2", "o32 -O0"]):
        abi, level = form.split()
        for name in bench.chosen(PROGRAMS):
            compile_with_both(bench, program(bench, name, abi), level)
            (printed, ours), (expected, theirs) = (run_on_model(bench, code, abi) for code in ("ours.o", "theirs.o"))
            if printed != expected:
                raise SystemExit(f"{name}, {form}: the program prints\n{printed}\nand with llc\n{expected}")
            table.row(f"  {name}", *(own / other for own, other in zip(ours, theirs)),
                      section_bytes("ours.o", ".text") / section_bytes("theirs.o", ".text"))
        table.mean(form)


def described(code: str) -> tuple[int, int]:
    """Warnings follow the statistics, as llvm-dwarfdump does not know the relocations of .eh_frame."""
    statistics, _ = json.JSONDecoder().raw_decode(output("llvm-dwarfdump-22", "--statistics", code))
    return statistics["#source variables with location"], section_bytes(code, ".debug")


def debugging(bench: Bench) -> None:
    """Variables with a location, and bytes of DWARF, at -O2 -g."""
    table = Table("o32, -O2 -g", ("variables", ","), ("llc's", ","), ("ours/llc's", ".2f"), ("bytes", ","),
                  ("llc's", ","), ("ours/llc's", ".2f"))

    def row(name: str, variables: int, size: int, their_variables: int, their_size: int) -> None:
        table.row(name, variables, their_variables, variables / their_variables, size, their_size, size / their_size)

    figures = []
    for name in bench.chosen(PROGRAMS):
        compile_with_both(bench, program(bench, name, "o32", "-g"), "-O2")
        figures.append((*described("ours.o"), *described("theirs.o")))
        row(name, *figures[-1])
    row("all", *map(sum, zip(*figures)))
