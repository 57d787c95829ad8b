"""Very large modules, and very many."""
import os
import re
from pathlib import Path

from inputs import PIC, PROGRAMS, TRIPLES, joined_copies, kept, program
from measure import Bench, Command, output, peak_mebibytes, serial_share

CORES = len(os.sched_getaffinity(0))
C_PROGRAMS = [name for name, source in PROGRAMS.items() if source.suffix == ".c"]
SHARDS = 4


def on_threads(bench: Bench, module: Path, threads: int) -> Command:
    return [bench.dagmill, f"-j{threads}", module, "-o", "ours.o"]


def threads(bench: Bench, module: Path) -> None:
    script = f'for n in $(seq {CORES}); do "$0" -j1 "$1" -o "$n.o" & done; wait'
    apart: Command = ["sh", "-c", script, bench.dagmill, module]
    one, every, separate = bench.race(on_threads(bench, module, 1), on_threads(bench, module, CORES), apart)
    print(f"It takes {one.wall:.2f} s on one thread, and {every.wall:.2f} s on {CORES}, which is",
          f"{separate.wall / CORES / every.wall:.0%} of the throughput of {CORES} separate processes.")


def memory(bench: Bench, module: Path) -> None:
    two, sixteen = (peak_mebibytes(on_threads(bench, module, count)) for count in (2, 16))
    print(f"Peak memory is {two:.0f} MiB on two threads against llc's {peak_mebibytes(bench.rivals(module)[1]):.0f},",
          f"and {(sixteen - two) / 14:.1f} MiB more for each further thread up to 16.")


def phases(bench: Bench, module: Path) -> None:
    report = output(*on_threads(bench, module, 1), "--time-report")
    print(*report.split("\n\n")[:2], report[report.index("Speed-up projected"):].rstrip(), sep="\n")
    print(f"The serial share is {serial_share(bench, module):.1f}%, as the median of {bench.options.turns} runs.")


def shards(bench: Bench, module: Path) -> None:
    names = [f"{index}.shard" for index in range(SHARDS)]
    commands: list[Command] = [[bench.dagmill, "-j1", module, f"--shard={index}/{SHARDS}", "-o", name]
                               for index, name in enumerate(names)]
    whole, *parts, merge = bench.race(on_threads(bench, module, 1), *commands,
                                      [bench.dagmill, "merge", "-j1", *names, "-o", "merged.o"])
    print(f"The slowest of {SHARDS} shards costs {max(part.cpu for part in parts) / whole.cpu:.2f} of a whole run,",
          f"and the merge {merge.cpu / whole.cpu:.2f}.")


def tiny_functions(bench: Bench) -> None:
    count = bench.scaled(1_000_000)
    with open("tiny.ll", "w") as text:
        print(f'target triple = "{TRIPLES["o32"]}"', file=text)
        text.writelines(f"define i32 @f{n}(i32 %x) {{\n%y = add i32 %x, {n}\nret i32 %y\n}}\n" for n in range(count))
    command = on_threads(bench, Path("tiny.ll"), 1)
    print(f"A module of {count:,} two-instruction functions takes {bench.race(command)[0].cpu:.1f} s and",
          f"{peak_mebibytes(command):.0f} MiB as text.")


def huge(bench: Bench) -> None:
    """A module of three million instructions: threads, memory, phases, serial share and shards."""
    steps = {step.__name__: step for step in (phases, threads, memory, shards)}
    print()
    for name in bench.chosen([*steps, "tiny"]):
        if name == "tiny":
            tiny_functions(bench)
            continue
        parts = [program(bench, each, "o32", level) for each in bench.chosen(C_PROGRAMS)
                 for level in ("-O1", "-O2", "-O3", "-Os")]
        steps[name](bench, joined_copies(bench, parts, bench.scaled(5)))


def write_small_modules(bench: Bench, count: int) -> None:
    """Into the folder `in`. Each function of the smaller programs becomes a module, and the set is repeated."""
    def split(folder: Path) -> None:
        folder.mkdir()
        for module in modules:
            output("llvm-split-22", "--round-robin", f"-j{len(re.findall(' [Tt] ', output('llvm-nm-22', module)))}",
                   module, "-o", folder / module.stem)

    modules = [program(bench, name) for name in bench.chosen(C_PROGRAMS) if name != "duktape"]
    parts = sorted(kept(bench, "parts", modules, split).iterdir())
    Path("in").mkdir()
    for index in range(count):
        Path(f"in/{index}.bc").write_bytes(parts[index % len(parts)].read_bytes())


def bulk(bench: Bench) -> None:
    """Small modules in one command, against an llc process for each."""
    count = bench.scaled(1500)
    write_small_modules(bench, count)
    ours, theirs = bench.race(
        [bench.dagmill, "--quiet", PIC, "--out-dir=out", "in"],
        ["sh", "-c", f"ls in/*.bc | xargs -P{CORES} -n1 llc-22 -filetype=obj {PIC}"])
    print(f"\n{count:,} small modules take {ours.wall:.2f} s in one command, and {theirs.wall:.1f} s with one llc",
          f"process each on {CORES} cores: {theirs.wall / ours.wall:.0f} times as fast.")
