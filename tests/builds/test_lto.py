"""dagmill-ld as the linker of a build that uses link-time optimization."""
import os
import random
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import BUILD, CLANG, ROOT, execute, run
from support.samples import TARGET

pytestmark = pytest.mark.outside
WRAPPER = BUILD / "dagmill-ld"
COMPILE = (CLANG, f"--target={TARGET.triple}", "-O1", "-c")
KINDS = {"native": ["-fno-lto"], "full": ["-flto=full"], "thin": ["-flto=thin"], "plain": ["-emit-llvm"],
         "fat": ["-flto=full", "-ffat-lto-objects"]}

# Runs the constructors, then prints what `f0` gives. Without a C library, a link takes a few milliseconds.
START = r"""
extern void (*__init_array_start[])(void), (*__init_array_end[])(void);
int f0(int);
static long call(long number, long a, const void *b, long c) {
  register long v0 __asm__("$2") = number, a0 __asm__("$4") = a, a1 __asm__("$5") = (long)b, a2 __asm__("$6") = c;
  __asm__ volatile("syscall" : "+r"(v0) : "r"(a0), "r"(a1), "r"(a2) : "memory", "$1", "$3", "$7", "$8", "$9", "$10",
                   "$11", "$12", "$13", "$14", "$15", "$24", "$25", "hi", "lo");
  return v0;
}
void say(char letter) { call(4004, 1, &letter, 1); }
void __start(void) {
  for (void (**each)(void) = __init_array_start; each != __init_array_end; each++) (*each)();
  say(' ');
  f0(3);
  call(4001, 0, 0, 0);
}
"""
NAMES = 7


def unit(index: int, chance: random.Random) -> str:
    """It defines one function and perhaps a weak rival of another, calls some, and mentions one in dead code."""
    letter = chr(ord("a") + index)
    defined = {chance.randrange(NAMES): True} | {index % NAMES: index >= NAMES}
    text = "void say(char);\n" + "".join(f"int f{name}(int);\n" for name in range(NAMES))
    for name, is_weak in defined.items():
        calls = "".join(f"f{callee}(n - 1); " for callee in chance.sample(range(NAMES), chance.randint(1, 2)))
        text += f"{'__attribute__((weak)) ' * is_weak}int f{name}(int n) {{ say('{letter}'); if (n) {{ {calls}}} " \
                "return n; }\n"
    return text + f"int dead{index}(void) {{ return f{chance.randrange(NAMES)}(0); }}\n" \
                  f"__attribute__((constructor)) static void start(void) {{ say('{letter.upper()}'); }}\n"


@pytest.fixture(scope="module")
def units(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """KIND/N.o for ten units, and start.o."""
    folder, chance = tmp_path_factory.mktemp("units"), random.Random(1)
    (folder / "start.c").write_text(START)
    run(*COMPILE, "-fno-pic", "start.c", cwd=folder)
    for index in range(10):
        (folder / f"{index}.c").write_text(unit(index, chance))
    for kind, flags in KINDS.items():
        (folder / kind).mkdir()
        run(*COMPILE, "-fno-pic", *flags, *(f"../{index}.c" for index in range(10)), cwd=folder / kind)
    for path in folder.glob("plain/*.bc"):
        path.rename(path.with_suffix(".o"))
    return folder


def link_line(folder: Path, units: Path, chance: random.Random) -> list[str]:
    kinds = chance.choice([["full"], ["thin"], ["native", "full", "plain", "fat"], list(KINDS), list(KINDS)])
    waiting, line = chance.sample(range(10), 10), []
    while waiting:
        place = folder / chance.choice(["in", "Zoë x", "a=b#c", "[d]*(e)"])
        place.mkdir(exist_ok=True)
        files = []
        for index in [waiting.pop() for _ in range(min(chance.randint(1, 3), len(waiting)))]:
            files.append(os.path.relpath(place / f"{index}.o", folder))
            (folder / files[-1]).write_bytes((units / chance.choice(kinds) / f"{index}.o").read_bytes())
        form = chance.choice(["files", "lazy", "list", "archive", "whole", "library", "script"])
        archive = os.path.relpath(place / f"libé{len(waiting)}.a", folder)
        if form in ("archive", "whole", "library"):
            run("llvm-ar-22", chance.choice(["qc", "qcT"]), archive, *files, cwd=folder)
        quoted = " ".join(f'"{file}"' for file in files)
        (folder / f"text{len(waiting)}").write_text(f"{quoted}\r\n" if form == "list" else f"GROUP({quoted})")
        line += {"files": files, "lazy": ["--start-lib", *files, "--end-lib"], "list": [f"@text{len(waiting)}"],
                 "archive": [archive], "whole": ["--whole-archive", archive, "--no-whole-archive"],
                 "library": ["-L", str(place), f"-lé{len(waiting)}"], "script": [f"text{len(waiting)}"]}[form]
    extras = ["--gc-sections", "--thinlto-jobs=1", "--lto-O0", "--thinlto-cache-dir=cache", "--wrap=f9", "-r"]
    return ["--fat-lto-objects", "-melf32ltsmip", *chance.sample(extras, 2), str(units / "start.o"), *line]


@pytest.mark.parametrize("seed", range(int(os.environ.get("LINK_LINES", 8))))
def test_generated_lines_link_as_with_lld(tmp_path: Path, units: Path, seed: int) -> None:
    line = link_line(tmp_path, units, random.Random(seed))
    (tmp_path / "tmp").mkdir()

    def outcome(linker: str | Path) -> tuple[int, str, str, str]:
        result = subprocess.run([linker, *line, "--dependency-file=out.d", "-o", "out"], cwd=tmp_path, text=True,
                                capture_output=True, env={**os.environ, "TMPDIR": str(tmp_path / "tmp")})
        if result.returncode:
            return result.returncode, "", "", "".join(sorted(re.findall("error: .*", result.stderr)))
        if "-r" in line:
            run("ld.lld-22", "out", "-o", "out", cwd=tmp_path)
        inputs = (tmp_path / "out.d").read_text().split("\n\n")[0]
        return 0, execute(tmp_path / "out", TARGET), inputs, result.stderr

    expected = outcome("ld.lld-22")
    before = sorted(tmp_path.rglob("*"))
    assert outcome(WRAPPER) == expected
    assert sorted(tmp_path.rglob("*")) == before
    assert expected[0] or b"dagmill" in (tmp_path / "out").read_bytes()


def test_a_file_that_is_named_twice(tmp_path: Path, units: Path) -> None:
    (tmp_path / "a.c").write_text("void say(char); __attribute__((weak)) int f0(int n) { return n; }\n"
                                  "__attribute__((constructor)) static void start(void) { say('A'); }")
    run(*COMPILE, "-flto", "a.c", cwd=tmp_path)
    run("llvm-ar-22", "qc", "a.a", "a.o", cwd=tmp_path)
    run(WRAPPER, units / "start.o", "a.o", "a.o", "--whole-archive", "a.a", "a.a", "-o", "out", cwd=tmp_path)
    assert execute(tmp_path / "out", TARGET) == "AAAA "


def test_classes_that_are_split_for_devirtualization(tmp_path: Path, units: Path) -> None:
    (tmp_path / "shape.cpp").write_text(
        'extern "C" void say(char); struct A { virtual void f() { say(65); } };\n'
        'struct B : A { void f() override { say(66); } }; A a; B b; A *volatile both[] = {&a, &b};\n'
        'extern "C" int f0(int) { both[1]->f(); both[0]->f(); return 0; }')
    run(*COMPILE, "-flto=thin", "-fwhole-program-vtables", "-fvisibility=hidden", "-fno-rtti", "-fno-exceptions",
        "-fno-pic", "shape.cpp", cwd=tmp_path)
    run("llvm-ar-22", "qc", "shape.a", "shape.o", cwd=tmp_path)
    for name in ("shape.o", "shape.a"):
        run(WRAPPER, units / "start.o", name, "-o", "out", cwd=tmp_path)
        assert execute(tmp_path / "out", TARGET) == " BA"


@pytest.mark.parametrize("kind", ["full", "thin"])
def test_odd_files(tmp_path: Path, units: Path, kind: str) -> None:
    """A name that is not UTF-8, a list from a pipe, and an output that is no regular file."""
    name = os.fsdecode(b"caf\xe9.o")
    (tmp_path / name).write_bytes((units / kind / "0.o").read_bytes())
    rest = " ".join(str(units / "native" / f"{index}.o") for index in range(1, NAMES))
    result = subprocess.run([WRAPPER, units / "start.o", name, "@/dev/stdin", "-o", "/dev/stdout"], cwd=tmp_path,
                            input=rest.encode(), capture_output=True, check=True)
    assert result.stdout.startswith(b"\x7fELF") and b"dagmill" in result.stdout


def test_a_signal_leaves_nothing(tmp_path: Path, units: Path) -> None:
    (tmp_path / "tmp").mkdir()
    (tmp_path / "clang").write_text(f"#!/bin/sh\necho started >{tmp_path}/pipe\nexec sleep 60\n")
    (tmp_path / "clang").chmod(0o755)
    os.mkfifo(tmp_path / "pipe")
    variables = {**os.environ, "TMPDIR": str(tmp_path / "tmp"), "DAGMILL_CLANG": str(tmp_path / "clang")}
    with subprocess.Popen([WRAPPER, "-r", units / "thin/0.o", "-o", "out"], cwd=tmp_path, env=variables) as link:
        assert (tmp_path / "pipe").read_text() == "started\n"
        link.terminate()
        assert link.wait(30) == -signal.SIGTERM
    assert not list((tmp_path / "tmp").iterdir()) and not (tmp_path / "out").exists()


@pytest.mark.parametrize("modes", [("full", "thin"), ("thin", None)])
def test_a_program(tmp_path: Path, modes: tuple[str, str | None]) -> None:
    clang = [CLANG, f"--target={TARGET.triple}", "-O2"]
    for name, mode in zip(("main", "fibonacci"), modes):
        run(*clang, f"-flto={mode}" if mode else "-fno-lto", "-c", ROOT / f"examples/hello/{name}.c", cwd=tmp_path)
    run(*clang, "-flto", "-fuse-ld=lld", f"--ld-path={WRAPPER}", "-static", "-Wl,-z,execstack,--lto-partitions=4",
        "main.o", tmp_path / "fibonacci.o", "-o", "program", cwd=tmp_path)
    assert execute(tmp_path / "program", TARGET) == "fibonacci(30) = 832040\n"
    assert "dagmill" in run("readelf", "-p", ".comment", tmp_path / "program").stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fibonacci.o", "main.o", "program"]


def test_relocatable_device_code_keeps_every_kernel(tmp_path: Path) -> None:
    kernels = "".join(f'extern "C" __attribute__((global)) void kernel{i}(int *out) {{ *out = scaled(*out + {i}); }}\n'
                      for i in range(9))
    (tmp_path / "kernels.hip").write_text("__attribute__((device)) int scaled(int);\n" + kernels)
    (tmp_path / "scaled.hip").write_text("__attribute__((device)) int scaled(int value) { return value * 3; }\n")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/lld").symlink_to(WRAPPER)
    hip = ["clang-19", "--offload-arch=gfx90a", "-fgpu-rdc", "-nogpulib", "-nogpuinc", "--cuda-device-only", "-O2"]
    run(*hip, "--gpu-bundle-output", "-c", "kernels.hip", "-o", "kernels.o", cwd=tmp_path)
    run(*hip, "--gpu-bundle-output", "-c", "scaled.hip", "-o", "scaled.o", cwd=tmp_path)
    run(*hip, "--hip-link", "-B", "bin", "--no-gpu-bundle-output", "kernels.o", "scaled.o", "-o", "code", cwd=tmp_path)
    assert len(re.findall(r"kernel\d\.kd", run("llvm-nm-22", "-D", tmp_path / "code").stdout)) == 9
    assert "dagmill" in run("readelf", "-p", ".comment", tmp_path / "code").stdout
