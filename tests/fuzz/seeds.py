"""For each fuzz target, inputs that it accepts. fuzz.h says how an input is laid out."""
import itertools
import json
import re
from pathlib import Path
from random import Random

import legal_cases
import legal_gpu_cases
from gpu_emulator import gpu
from mips_tools import table_rows
from support import DAGMILL, ROOT, TARGETS, built, run
from support.cases import body, with_declarations

HERE = Path(__file__).parent
SEPARATOR = b"\n--next file--\n"
VARIATIONS = ["", "-O0", "-filetype=asm", "-relocation-model=static", "-function-sections -data-sections"]
PROGRAMS = """assembly/module assembly/operands data/aliases data/constructors data/initializers data/label_table
              lowering/computed_goto lowering/inline_asm lowering/library_calls lowering/machine_state
              lowering/must_tail lowering/shared_slots lowering/short_circuits selection/control""".split()
GPUS = [f"-mtriple={gpu.TRIPLE} -mcpu={chip}" for chip in gpu.CHIPS]


def flags_of(name):
    return " ".join([f"-mtriple={TARGETS[name].triple}", *TARGETS[name].flags])


def with_flags(flags, contents):
    return f"{flags.strip()}\n".encode() + contents


def clang(source, form, *flags, version=22):
    return run(f"clang-{version}", "-O2", "-w", form, "-emit-llvm", *flags, source, "-o", "-", text=False).stdout


def programs(form):
    """The tests' C and C++, each for one target."""
    for program, name, variation in zip(PROGRAMS, itertools.cycle(["o32", "n64be", "n32", "o32be"]),
                                        itertools.cycle(VARIATIONS)):
        source = ROOT / f"tests/run/{program}.c"
        yield with_flags(variation, clang(source, form, f"--target={TARGETS[name].triple}", "-fPIC"))
    for source, version in itertools.product(["object/program.c", "object/program.cpp"], [14, 22]):
        yield with_flags("", clang(ROOT / "tests" / source, form, "--target=mipsel-linux-gnu", "-g", version=version))


def kernels():
    """Flags and text, for one kernel or two at a time."""
    source = ROOT / "tests/gpu_emulator/kernels/programs.cl"
    for chip in gpu.CHIPS:
        whole = clang(source, "-c", f"--target={gpu.TRIPLE}", f"-mcpu={chip}", "-nogpulib",
                      "-cl-std=CL2.0", "-cl-no-stdinc")
        for names in ("collatz|indexing", "calls|fibonacci|square", "spaces|triple", "reverse|atomics",
                      "exchanges|resources", "multiply"):
            yield "", run("llvm-extract-22", f"--rfunc=^({names})$", "-S", input=whole, text=False).stdout
    yield GPUS[0], (ROOT / "tests/targets/amdgpu/machine/lds.ll").read_bytes()


def operations():
    """One operation in each module."""
    rng = Random(1)
    for family in ("integers", "floats", "vectors", "memory"):
        for case in rng.sample(list(getattr(legal_cases, family)(rng, "little")), 16):
            text = f"define void @f(ptr %record) {{\n{body(case, 'ptr')}\n}}\n"
            yield flags_of(rng.choice(["o32", "n64be", "o32r6", "msa", "dsp"])), with_declarations(text).encode()
    for family in ("integers", "floats", "vectors"):
        for case in rng.sample(list(getattr(legal_gpu_cases, family)(rng)), 12):
            text = f"define void @f(ptr addrspace(1) %record) {{\n{body(case, 'ptr addrspace(1)')}\n}}\n"
            yield rng.choice(GPUS), with_declarations(text).encode()


def written_modules():
    for expected in sorted((ROOT / "tests/run").glob("*/*.out")):
        if expected.with_suffix(".ll").exists():
            yield flags_of("o32"), expected.with_suffix(".ll").read_bytes()
    yield from kernels()
    yield from operations()


def text(_folder):
    yield from programs("-S")
    yield from itertools.starmap(with_flags, written_modules())


def bitcode(_folder):
    yield from programs("-c")
    for flags, module in written_modules():
        yield with_flags(flags, run("llvm-as-22", input=module, text=False).stdout)


def refused_modules(kind):
    """They hold every construct of the readers, and some that no target has."""
    for name, version in (("everything", 22), ("old", 14)):
        module = re.sub(rb"module asm .*", b"", (ROOT / f"tests/ir/{name}.ll").read_bytes())
        if kind == "bitcode":
            module = run(f"llvm-as-{version}", input=module, text=False).stdout
        yield with_flags("", module)


def in_groups(flags, lines):
    return (with_flags(flags, b"\n" + "\n".join(lines[at:at + 12]).encode()) for at in range(0, len(lines), 96))


def assembly(_folder):
    for block in (HERE / "assembly.txt").read_text().split("\n== ")[1:]:
        targets, _, rest = block.partition("\n")
        for name in targets.split():
            flags = GPUS[gpu.CHIPS.index(name)] if name in gpu.CHIPS else flags_of(name)
            for variation in ("-relocation-model=pic", "-filetype=asm"):
                yield with_flags(f"{flags} {variation}", rest.encode())
    for cpu in ("mips64r5", "mips64r6"):
        rows = [row.text for row in table_rows("mips64el", cpu, "+msa,+dspr2") if row.is_available]
        yield from in_groups(f"{flags_of('n64')} -mcpu={cpu} -mattr=+msa,+dspr2 -relocation-model=static", rows)
    for chip, flags in zip(gpu.CHIPS, GPUS):
        samples = run(built("tests/targets/amdgpu/machine/samples"), chip, "").stdout.splitlines()
        yield from in_groups(flags, [line.split("|", 1)[1] for line in samples])


def shards(folder):
    modules = [with_flags(flags, module) for flags, module in list(kernels())[1::4]]
    for name, target, variation in (("aliases", "o32", ""), ("label_table", "n64be", "-function-sections"),
                                    ("constructors", "o32be", "-filetype=asm")):
        cflags = f"--target={TARGETS[target].triple}", "-g", "-fexceptions"
        modules.append(with_flags(variation, clang(ROOT / f"tests/run/data/{name}.c", "-c", *cflags)))
    modules.append(with_flags(GPUS[2], (ROOT / "tests/targets/amdgpu/machine/lds.ll").read_bytes()))
    for module, count in zip(modules, itertools.cycle([1, 2, 1])):
        flags, _, contents = module.partition(b"\n")
        (folder / "module").write_bytes(contents)
        yield SEPARATOR.join(run(DAGMILL, *flags.decode().split(), folder / "module", f"--shard={index}/{count}",
                                 "-o", "-", text=False).stdout for index in range(count))


def cache(_folder):
    """The target supplies the identity, the key and the checksum, for which there is room here. No notes."""
    for usage in (b"", b"dagmill-usage 1 00000000000000001000\n", b"dagmill-usage 1 18446744073709551615\n"):
        yield b"dagmill-cache 1\0" + bytes(32 + 8) + b"an object" + bytes(16) + SEPARATOR + usage


def archives(folder):
    names = ["a_member_with_a_long_name.bc", "m.o", "m.bc"]
    for name in names:
        (folder / name).write_text("odd")
    for form in ("gnu", "bsd"):
        run("llvm-ar-22", f"--format={form}", "qc", f"{form}.a", *names, cwd=folder)
        yield (folder / f"{form}.a").read_bytes()


def flags(_folder):
    manifest = {"version": 1, "flags": ["-O1"], "modules": [{"input": "a.bc", "output": "b/a.o", "flags": ["-dot"]}]}
    yield b"-O1 'a b.bc' \"c\\\" d.ll\"\r\n@more --flagfile=more\n" + SEPARATOR + b"-j8 --max-memory=512MiB -MD"
    yield b"--manifest more --out-dir=out --keep-going" + SEPARATOR + json.dumps(manifest).encode()
    yield b"\xef\xbb\xbf--shard=1/4 --cache c --cache-size 1g -mattr=+msa -mattr -dsp -filetype=asm -- -m.bc"
    yield b"merge a.shard b.shard -o m.o --diagnostics-format=json"
    yield b"report --diff a.json b.json --fail-above=2.5% --html p.html"
    yield b"m.ll -global-isel -print-after=all -verify=false -relocation-model pic -MF d -MT t -o m.s"


def profiles(folder):
    (folder / "module.ll").write_text('define i8 @f(i8 %a) {\n%b = udiv i8 %a, 3\nret i8 %b\n}\n@x = global i8 1\n')
    run(DAGMILL, *flags_of("o32").split(), folder / "module.ll", f"--profile={folder}/p.json")
    recorded = (folder / "p.json").read_bytes()
    yield from (recorded, recorded + SEPARATOR + recorded)


KINDS = {kind.__name__: kind for kind in (bitcode, text, assembly, shards, cache, archives, flags, profiles)}


def every_seed(kind, folder):
    yield from KINDS[kind](folder)
    if kind in ("bitcode", "text"):
        yield from refused_modules(kind)
