"""The back end alone: CPU time of the whole process on one thread, against llc's."""
import os
from pathlib import Path

from inputs import LARGE_PROGRAMS, PIC, kept, program, zig
from measure import Bench, Table, host_instructions, number, output, section_bytes, serial_share

# Each has an ABI, flags for clang, and a level for the back end.
FORMS = {
    "o32, -O2": ("o32", (), "-O2"),
    "n64, -O2": ("n64", (), "-O2"),
    "text": ("o32", (), "-O2"),
    "with -g": ("o32", ("-g",), "-O2"),
    "-O0 on optimized IR": ("o32", (), "-O0"),
    "debug build": ("o32", ("-O0", "-g"), "-O0"),
}

SMALL_KERNEL = """target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @twice(ptr addrspace(1) %values) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr float, ptr addrspace(1) %values, i32 %lane
  %old = load float, ptr addrspace(1) %own
  %new = fadd float %old, %old
  store float %new, ptr addrspace(1) %own
  ret void
}
"""


def ratio_table(title: str) -> Table:
    return Table(title, ("llc ms", ".0f"), ("-j1 ms", ".1f"), ("llc/-j1", ".1f"),
                 (f"-j{len(os.sched_getaffinity(0))} wall ms", ".1f"), ("code/llc's", ".2f"))


def compare(bench: Bench, table: Table, name: str, module: Path, *flags: str) -> None:
    ours, theirs, every = bench.race(*bench.rivals(module, *flags), [bench.dagmill, *flags, module, "-o", "ours.o"])
    table.row(name, theirs.cpu * 1e3, ours.cpu * 1e3, theirs.cpu / ours.cpu, every.wall * 1e3,
              section_bytes("ours.o", ".text") / section_bytes("theirs.o", ".text"))


def programs(bench: Bench) -> None:
    """Times llc's speed on MIPS: -O2, text, -g, -O0 and a debug build."""
    table = ratio_table("CPU time on one thread")
    for form in bench.chosen(FORMS):
        abi, flags, level = FORMS[form]
        for name in bench.chosen(LARGE_PROGRAMS):
            module = program(bench, name, abi, *flags)
            if form == "text":
                output("llvm-dis-22", module, "-o", "module.ll")
                module = Path("module.ll")
            compare(bench, table, f"  {name}", module, level, PIC)
        table.mean(form)


def zig_tests(bench: Bench) -> None:
    """The same on Zig's standard tests, and the serial share of their debug build."""
    compiler = zig(bench)
    library = Path(output(compiler, "env").partition('.lib_dir = "')[2].partition('"')[0]).absolute()
    filters = [f"--test-filter={topic}." for topic in bench.chosen(["json", "unicode", "hash", "sort", "fmt"])]

    def tests(target: str, mode: str, *passes: str) -> Path:
        def make(out: Path) -> None:
            output("env", "ZIG_GLOBAL_CACHE_DIR=cache", "ZIG_LOCAL_CACHE_DIR=cache", compiler, "test",
                   library / "std/std.zig", "--zig-lib-dir", library, "-target", target, "-O", mode,
                   *(word for each in filters for word in each.split("=")), "-fno-emit-bin", "--test-no-exec",
                   "-femit-llvm-bc=written.bc")
            output("opt-22", *passes, "written.bc", "-o", out)

        return kept(bench, "zig.bc", [str(compiler), target, mode, filters], make)

    table = ratio_table("Zig's standard tests")
    for form in bench.chosen(["release", "debug"]):
        if form == "release":
            compare(bench, table, form, tests("mips-linux-musleabi", "ReleaseFast", "-O2", "-disable-builtin=strlen"),
                    "-O2", PIC)
            continue
        module = tests("mips64el-linux-muslabi64", "Debug")
        compare(bench, table, form, module, "-O0", PIC)
        print(f"The debug build's serial share is {serial_share(bench, module, '-O0', PIC):.1f}%.")


def start(bench: Bench) -> None:
    """What a module of one small kernel costs."""
    output("llvm-as-22", "-o", "kernel.bc", feed=SMALL_KERNEL)
    ours, theirs = bench.rivals(Path("kernel.bc"), "-mcpu=gfx942")
    calls = output("valgrind", "--tool=none", "--trace-syscalls=yes", *ours).splitlines()
    faults = [number(r"faults (\d+)", output("/usr/bin/time", "-f", "faults %R", *command))
              for command in (ours, ["true"])]
    times = bench.race(ours, theirs)
    print(f"\nA small kernel takes {times[0].cpu * 1e3:.1f} ms against llc's {times[1].cpu * 1e3:.1f}:",
          f"{host_instructions(ours):,} host instructions,",
          f"{sum(line.startswith('SYSCALL') and ' ... [async]' not in line for line in calls)} system calls and",
          f"{faults[0]:.0f} page faults. `true` takes {faults[1]:.0f} page faults.")
