"""Times each interface that users call beside its peer, or beside copying its bytes: wall time, best of several turns.
dagmill was tuned to neither input. An interface that this build or machine lacks is named, and left out."""
import ctypes
import importlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir
from dataclasses import dataclass
from pathlib import Path

from front_ends import with_triton
from inputs import PIC, ROOT, TRIPLES, clang
from measure import Bench, Missing

CLUSTER = ROOT / "integrations/dask/dagmill_cluster.py"
TRIPLE = TRIPLES["o32"]
LLC = ("llc-22", "-O2", PIC)
SHARDS, MODULES = 4, 40

# Each has a language and a source.
INPUTS = {
    "small": ("c", "#define STB_PERLIN_IMPLEMENTATION\n#include <stb/stb_perlin.h>\n"),
    "large": ("c++", """#include <nlohmann/json.hpp>
using nlohmann::json;
std::string patched(const std::string &text, const std::vector<uint8_t> &changes) {
  json old = json::parse(text), now = old.patch(json::from_cbor(changes));
  return json::diff(old, json::from_msgpack(json::to_bson(now.flatten()))).dump(2);
}
"""),
}

Step = Callable[[], object]


@dataclass(frozen=True)
class Row:
    name: str
    ours: Step
    peer: str
    theirs: Step


def command(*words: str | Path) -> Step:
    return lambda: subprocess.run(words, check=True, stdout=subprocess.DEVNULL)


def copying(*paths: str) -> Step:
    return command("sh", "-c", 'cat "$@" >copy', "sh", *paths)


def built(path: Path) -> Path:
    if not path.exists():
        raise Missing(str(path))
    return path


class Interfaces:
    """Each public method gives the rows of one interface, for the input in the working folder."""

    def __init__(self, bench: Bench, size: str, cleanup: ExitStack) -> None:
        language, source = INPUTS[size]
        self._bench, self._size, self._cleanup = bench, size, cleanup
        self._build, self._dagmill = bench.build, bench.dagmill
        self._clang = [*clang(is_cxx=language == "c++"), "-O2", "-x", language, "source"]
        Path("source").write_text(source)
        command(*self._clang, "-emit-llvm", "-o", "m.bc")()
        self._compile = command(self._dagmill, "m.bc", "-o", "m.o")
        self._compile()

    def command(self) -> Iterator[Row]:
        command("llvm-dis-22", "m.bc", "-o", "m.ll")()
        command(*self._clang, "-g", "-emit-llvm", "-o", "debug.bc")()
        for name, module, kind in (("bitcode", "m.bc", "obj"), ("text", "m.ll", "obj"), ("-g", "debug.bc", "obj"),
                                   ("assembly output", "m.bc", "asm")):
            words = (module, f"-filetype={kind}", "-o", "out")
            yield Row(f"command, {name}", command(self._dagmill, *words), "llc", command(*LLC, *words))

    def bulk(self) -> Iterator[Row]:
        Path("many").mkdir()
        for index in range(MODULES):
            os.link("m.bc", f"many/{index}.bc")
        yield Row(f"{MODULES} modules", command(self._dagmill, "--quiet", "many"), "a process each",
                  command("sh", "-c", 'for each in many/*.bc; do "$0" "$each"; done', self._dagmill))

    def library(self) -> Iterator[Row]:
        built(self._build / "libdagmill.so.0")
        sys.path.insert(0, str(self._build))
        dagmill, module = importlib.import_module("dagmill"), Path("m.bc").read_bytes()
        yield Row("library", lambda: dagmill.compile(module), "libLLVM", llvm_in_process(module))

    def plugin(self) -> Iterator[Row]:
        plugin = f"-fpass-plugin={built(self._build / 'dagmill-clang.so')}"
        yield Row("clang plugin", command(*self._clang, plugin), "clang", command(*self._clang))

    def triton(self) -> Iterator[Row]:
        """Its inputs are its own: the example's smallest tiles, or all of them."""
        tiles = " 32" if self._size == "small" else ""
        theirs, ours = (command("sh", "-c", script + tiles) for script in with_triton(self._bench))
        yield Row("Triton, with its start", ours, "LLVM", theirs)

    def linker(self) -> Iterator[Row]:
        for kind in ("full", "thin"):
            command(*self._clang, f"-flto={kind}", "-o", f"{kind}.o")()
            words = ("-shared", "-zexecstack", f"/usr/{TRIPLE}/lib/crti.o", f"{kind}.o", "-o", "out")
            yield Row(f"dagmill-ld, {kind} LTO", command(built(self._build / "dagmill-ld"), *words), "lld",
                      command("ld.lld-22", *words))

    def worker(self) -> Iterator[Row]:
        worker = self._cleanup.enter_context(subprocess.Popen(
            [self._dagmill, "--persistent_worker"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))

        def request() -> None:
            assert worker.stdin and worker.stdout
            print(json.dumps({"arguments": ["m.bc", "-o", "m.o"]}), file=worker.stdin, flush=True)
            if (answer := json.loads(worker.stdout.readline())).get("exitCode"):
                raise RuntimeError(answer["output"])

        yield Row("Bazel's worker", request, "the command", self._compile)

    def cache(self) -> Iterator[Row]:
        cached = command(self._dagmill, "m.bc", "--cache=cache")
        cached()
        yield Row("cache hit", cached, "copying", copying("m.bc", "m.o"))

    def shards(self) -> Iterator[Row]:
        steps = [command(self._dagmill, "m.bc", f"--shard={index}/{SHARDS}") for index in range(SHARDS)]
        shards = [f"m.{index}.shard" for index in range(SHARDS)]
        for step in steps:
            step()
        yield Row(f"{SHARDS} shards in turn", lambda: [step() for step in steps], "the command", self._compile)
        yield Row("merge", command(self._dagmill, "merge", *shards, "-o", "out"), "copying", copying(*shards))

    def cluster(self) -> Iterator[Row]:
        if subprocess.run([CLUSTER, "--help"], capture_output=True).returncode:
            raise Missing("python3-distributed")
        yield Row("cluster, with its start", command(CLUSTER, f"--dagmill={self._dagmill}", "--workers=2", "m.bc"),
                  "the command", self._compile)

    def report(self) -> Iterator[Row]:
        command(self._dagmill, "m.bc", "--profile=p.json")()
        yield Row("report", command(self._dagmill, "report", "p.json"), "copying", copying("p.json"))


def llvm_in_process(module: bytes) -> Step:
    """What a host does through LLVM's C interface: from bitcode in memory to an object in memory."""
    default_level, pic, object_file = 2, 2, 1
    llvm, pointer = ctypes.CDLL("libLLVM-22.so"), ctypes.c_void_p
    for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter"):
        getattr(llvm, f"LLVMInitializeMips{part}")()
    for name in ("LLVMContextCreate", "LLVMCreateMemoryBufferWithMemoryRange", "LLVMCreateTargetMachine"):
        getattr(llvm, name).restype = pointer
    target, message = pointer(), ctypes.c_char_p()
    llvm.LLVMGetTargetFromTriple(TRIPLE.encode(), ctypes.byref(target), ctypes.byref(message))
    machine = pointer(llvm.LLVMCreateTargetMachine(target, TRIPLE.encode(), b"", b"", default_level, pic, 0))

    def step() -> None:
        context, parsed, output = pointer(llvm.LLVMContextCreate()), pointer(), pointer()
        source = pointer(llvm.LLVMCreateMemoryBufferWithMemoryRange(module, ctypes.c_size_t(len(module)), b"", 0))
        if llvm.LLVMParseBitcodeInContext2(context, source, ctypes.byref(parsed)) or \
                llvm.LLVMTargetMachineEmitToMemoryBuffer(machine, parsed, object_file, ctypes.byref(message),
                                                         ctypes.byref(output)):
            raise RuntimeError(f"LLVM failed: {message.value!r}")
        llvm.LLVMDisposeMemoryBuffer(source)
        llvm.LLVMDisposeMemoryBuffer(output)
        llvm.LLVMContextDispose(context)

    return step


def seconds(step: Step) -> float:
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def show(row: Row, size: str, turns: int) -> None:
    ours, theirs = (min(times) for times in zip(*([seconds(row.ours), seconds(row.theirs)] for _ in range(turns))))
    print(f"{row.name:26}{size:7}{ours * 1e3:10.1f}{theirs * 1e3:10.1f}{theirs / ours:11.3g}  {row.peer}", flush=True)


def measure(bench: Bench) -> None:
    """Each way of calling dagmill, on a small and a large input, beside its peer."""
    print(f"\n{'Wall time':33}{'ms':>10}{'peer ms':>10}{'peer/ours':>11}  peer")
    for size in bench.chosen(INPUTS):
        Path(size).mkdir()
        with chdir(size), ExitStack() as cleanup:
            interfaces = Interfaces(bench, size, cleanup)
            for name in bench.chosen(name for name in vars(Interfaces) if not name.startswith("_")):
                try:
                    for row in getattr(interfaces, name)():
                        show(row, size, bench.options.turns + 1)
                except Missing as missing:
                    print(f"{name:26}{size:7}needs {missing}")
