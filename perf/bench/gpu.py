"""Debian's GPU libraries: libclc, ROCm's device libraries and rocPRIM."""
import re
import zlib
from pathlib import Path

from chips import CHIPS, TRIPLE, Chip
from inputs import HERE, kept
from measure import Bench, Table, output

ROCM = next(Path("/usr/lib").glob("*/amdgcn/bitcode"), Path("/usr/lib/amdgcn/bitcode"))
OPENCL, OCML, OCKL = (ROCM / f"{name}.bc" for name in ("opencl", "ocml", "ockl"))

# Each has the library, those that it calls, and its passes. libclc comes optimized; ROCm's must first have their
# control constants folded.
LIBRARIES = {"libclc": ([Path("/usr/lib/clc/amdgcn--amdhsa.bc")], "always-inline,globaldce"),
             "opencl": ([OPENCL, OCML, OCKL], "default<O2>"),
             "ocml": ([OCML, OCKL], "default<O2>"),
             "ockl": ([OCKL, OCML], "default<O2>")}

LEFT_OUT = "|".join([
    r"image|Image|sampler|fetch4",  # gfx942 has no image instructions
    r"__ocml_native_\w+_f64",  # llc cannot select f64 sin, cos, exp and log
    r"__get_scratch_lds|__ockl_wgred|(?<!async_)work_group_",  # LDS in a function that no kernel reaches
    r"__amd_scheduler",  # calls into the driver
])
LEFT_OUT_ON = {  # they need instructions that the chip lacks
    "gfx1100": r"|__ockl_(mem(real)?time|rtcwait|dm_alloc|sdot|udot2)",
    "gfx1201": r"|__ockl_(mem(real)?time|rtcwait|dm_alloc|sdot|udot2|gws|(multi_)?grid_sync)",
}


def assemble(name: str, lines: list[str]) -> str:
    output("llvm-as-22", "-o", name, feed="\n".join([f'target triple = "{TRIPLE}"', *lines]))
    return name


def controls(chip: Chip) -> str:
    """The constants that configure the ROCm libraries. Debian's own stop before gfx942 and gfx1100."""
    values = {"ISA_version": f"i32 {chip.isa_version}", "ABI_version": "i32 500",
              "wavefrontsize64": f"i8 {chip.wavefront == 64:d}", "daz_opt": "i8 0", "unsafe_math_opt": "i8 0",
              "finite_only_opt": "i8 0", "correctly_rounded_sqrt32": "i8 0"}
    return assemble("controls.bc", [f"@__oclc_{name} = linkonce_odr protected addrspace(4) constant {value}"
                                    for name, value in values.items()])


def library(bench: Bench, name: str, chip: Chip) -> Path:
    """Every scalar function, and one in eight of the overloads for vectors, which mostly repeat the scalar's code."""
    parts, passes = LIBRARIES[name]
    unwanted = re.compile(LEFT_OUT + LEFT_OUT_ON.get(chip.name, ""))
    defined = re.findall(r" [TW] (\S+)", output("llvm-nm-22", "--defined-only", "--extern-only", parts[0]))
    names = [each for each in defined
             if not unwanted.search(each) and ("Dv" not in each or zlib.crc32(each.encode()) % 8 == 0)]
    names = names[:bench.scaled(len(names))]

    def make(out: Path) -> None:
        """The functions are linkonce, so only llvm.compiler.used keeps them."""
        used = f"[{len(names)} x ptr] [{', '.join(f'ptr @{each}' for each in names)}]"
        roots = assemble("roots.bc", [
            *(f"declare void @{each}()" for each in names),
            f'@llvm.compiler.used = appending addrspace(1) global {used}, section "llvm.metadata"'])
        output("llvm-link-22", "--suppress-warnings", roots, *parts, controls(chip), "-o", "linked.bc")
        output("opt-22", f"-passes={passes}", *chip.flags, "linked.bc", "-o", out)

    return kept(bench, f"{name}.bc", [chip, passes, names, *parts], make)


def rocprim(bench: Bench, chip: Chip) -> Path:
    source = HERE / "programs/primitives.hip"

    def make(out: Path) -> None:
        # rocPRIM 5.3 predates gfx1100; its code for gfx1030 suits it.
        macros = [f"-D__AMDGCN_WAVEFRONT_SIZE={chip.wavefront}", *["-D__gfx1030__"] * (chip.wavefront == 32)]
        linked = [word for each in (ROCM / "hip.bc", OCML, OCKL, controls(chip))
                  for word in ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(each))]
        output("clang-22", "-std=c++17", "--cuda-device-only", f"--offload-arch={chip.name}", "-cuid=0",
               "--rocm-path=/usr", "-nogpulib", "-O2", "-w", "-D__HIP_PLATFORM_AMD__", *macros, *linked, "-c",
               "-emit-llvm", source, "-o", out)

    return kept(bench, "rocprim.bc", [chip, source], make)


def instructions(code: str) -> int:
    """A dual-issue pair counts as two. Padding and hints do not count."""
    listing = output("llvm-objdump-22", "-d", code)
    listing = re.sub(r"(?m)^(?:\t(?:s_nop 0|s_code_end|\.\.\.).*\n)+(?=\n|\Z)", "", listing)
    return len(re.findall(r"(?m)^\t(?!s_delay_alu|s_clause)", listing)) + listing.count(" :: ")


def measure(bench: Bench) -> None:
    """Speed, instructions and occupancy on GPU libraries; for gfx942, unless --only names other chips."""
    for name in [each for each in CHIPS if each in bench.options.only] or ["gfx942"]:
        chip = CHIPS[name]
        table = Table(name, ("llc ms", ".0f"), ("-j1 ms", ".1f"), ("llc/-j1", ".1f"), ("instructions/llc's", ".2f"))
        reached: list[bool] = []
        for part in bench.chosen([*LIBRARIES, "rocprim"]):
            module = library(bench, part, chip) if part in LIBRARIES else rocprim(bench, chip)
            ours, theirs = bench.race(*bench.rivals(module, "-O2", *chip.flags))
            table.row(part, theirs.cpu * 1e3, ours.cpu * 1e3, theirs.cpu / ours.cpu,
                      instructions("ours.o") / instructions("theirs.o"))
            if part == "rocprim":
                waves = chip.occupancies("ours.o")
                reached = [waves[kernel] >= count for kernel, count in chip.occupancies("theirs.o").items()]
        table.mean()
        if reached:
            print(f"{sum(reached) / len(reached):.0%} of rocPRIM's {len(reached)} kernels reach llc's occupancy.")
