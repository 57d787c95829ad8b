"""The manual is true: its commands run, its examples compile, and the flags, files and links that it names exist."""
import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support import BUILD, CLANG, DAGMILL, ROOT, built, run
from support.samples import TARGET, sample

pytestmark = pytest.mark.outside
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "tests/README.md"]

# What stands for each command of these names. Those that would run this test again only check their arguments.
TOOLS = {
    "dagmill": f'exec {DAGMILL} "$@"',
    "dagmill-ld": f'exec {BUILD}/dagmill-ld "$@"',
    "dagmill-cluster": f'exec {ROOT}/integrations/dask/dagmill_cluster.py --dagmill={DAGMILL} "$@"',
    "clang": f'exec {CLANG} "$@"',
    "ld.lld": 'exec ld.lld-22 "$@"',
    "dev": f'{ROOT}/dev help | grep -q "^  $1 "',
    "pytest": f'cd {ROOT} && exec pytest-3 --collect-only -q "$@"',
    "ninja": f'exec flock {BUILD}/.test-lock {shutil.which("ninja")} "$@"',
    "gdb-multiarch": f'until [ -S gdb.socket ]; do sleep 0.1; done; exec {shutil.which("gdb-multiarch")} "$@"',
}


def name_of(page: Path) -> str:
    return str(page.relative_to(ROOT))


def fenced(page: Path, language: str) -> list[str]:
    return [text for name, text in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text()) if name == language]


def commands(page: Path) -> str:
    """The indented blocks that start with a program's name, but for a synopsis."""
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    blocks = re.findall(r"(?m)^\n((?: {4}.*\n)+)", prose)
    first_words = [re.sub(r"^\s*(\w+=\S+ )*", "", block).split()[0] for block in blocks]
    return "".join(block for block, word in zip(blocks, first_words)
                   if (word in TOOLS or shutil.which(word) or "/" in word) and "[options]" not in block)


def provide_tools(folder: Path) -> None:
    for name, body in TOOLS.items():
        tool = folder / ("dev" if name == "dev" else f"bin/{name}")
        tool.parent.mkdir(exist_ok=True)
        tool.write_text(f"#!/bin/sh\n{body}\n")
        tool.chmod(0o755)
    for name in ("build", "build-asan"):
        (folder / name).symlink_to(BUILD)
    for name in ("combine", "dag", "tests"):
        (folder / name).symlink_to(ROOT / name)


def provide_inputs(folder: Path, script: str) -> None:
    """The files of a user's own that the examples name."""
    for name in ("hello.c", "program.c"):
        (folder / name).write_text('#include <stdio.h>\nint main(void) { puts("hello"); }\n')
    (folder / "kernels.cl").write_text("kernel void twice(global int *value) { *value *= 2; }\n")
    (folder / "bitcode").mkdir()
    run("llvm-as-22", sample(folder / "module.ll", 6), "-o", folder / "huge.bc")
    for name in ("codec.bc", "bitcode/one.bc", "member.bc", "listed.bc"):
        shutil.copy(folder / "huge.bc", folder / name)
    for name in ("modules.txt", "more.list"):
        (folder / name).write_text("listed.bc\n")
    if "libfoo.a" in script:
        run("llvm-ar-22", "qc", "libfoo.a", "member.bc", cwd=folder)
    for name, source in (("a.o", "main.c"), ("b.o", "fibonacci.c")):
        if f" {name}" in script:
            run(CLANG, f"--target={TARGET.triple}", "-O2", "-flto", "-c", ROOT / "examples/hello" / source, "-o",
                folder / name)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=name_of)
def test_the_commands_run(page: Path, tmp_path: Path, request: pytest.FixtureRequest) -> None:
    script = commands(page)
    provide_tools(tmp_path)
    provide_inputs(tmp_path, script)
    for program in re.findall(r"\bbuild/(tests/\S+)", script):
        built(program)
    environment = {**os.environ, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "DAGMILL": str(DAGMILL)}
    assert "://" not in script, "an example must not name a host, as it is run"
    if "$SCHEDULER" in script:
        environment["SCHEDULER"] = request.getfixturevalue("scheduler")
    with (tmp_path / "log").open("w") as log:
        shell = subprocess.Popen(["bash", "-exc", script], cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL,
                                 stdout=log, stderr=log, start_new_session=True)
    try:
        assert shell.wait(timeout=600) == 0, (tmp_path / "log").read_text()[-3000:]
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)  # what it left in the background


def test_the_examples_of_rules_compile(tmp_path: Path) -> None:
    examples = [text for page in PAGES for text in fenced(page, "") if re.match(r"rewrite |select ", text)]
    assert len(examples) >= 3
    for text in examples:
        (tmp_path / "example.rules").write_text(text)
        run(built("rules/rulec"), tmp_path, tmp_path / "example.inc", tmp_path / "example.rules", ROOT / "dag/ops.def")


def test_the_example_of_the_library_compiles() -> None:
    (text,) = fenced(ROOT / "docs/library.md", "c")
    run("cc", "-Wall", "-Werror", "-fsyntax-only", f"-I{ROOT}/include", "-xc", "-",
        input=f"#include <dagmill.h>\nvoid use(void *, uint64_t);\nvoid f(char *bitcode, size_t size) {{{text}}}")


def test_the_example_of_a_manifest_is_read(tmp_path: Path) -> None:
    (text,) = fenced(ROOT / "docs/builds.md", "json")
    (tmp_path / "manifest.json").write_text(text)
    sample(tmp_path / "codec.bc")
    (tmp_path / "kernels.bc").write_text('target triple = "amdgcn-amd-amdhsa"\n')
    run(DAGMILL, "--manifest=manifest.json", "--out-dir=out", cwd=tmp_path)
    assert (tmp_path / "out/gfx942/kernels.o").exists() and (tmp_path / "out/codec.o").exists()


def quoted(page: Path) -> list[str]:
    return re.findall(r"`([^`\n]+)`", page.read_text().replace("\\|", "|"))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_paths_lead_somewhere(page: Path) -> None:
    links = re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
    sources = [f"/{path.relative_to(ROOT)}{'/' * path.is_dir()}" for top in ROOT.iterdir()
               if not top.name.startswith(("build", ".")) for path in (top, *top.rglob("*"))]
    names = [word for word in quoted(page) if re.fullmatch(r"[a-z_][a-z_/.]*(/|\.(c|h|def|rules|py|sh))", word)]
    assert [name for name in names if not name.startswith("build/") and not any(
        source.endswith(f"/{name}") for source in sources)] == []


def listed_flags() -> dict[str, str]:
    """Those of --help, each with its value."""
    return dict(re.findall(r"(?m)^  --?([\w-]+)[= ]?(\S*)", run(DAGMILL, "--help").stdout))


def flags_among(words: list[str]) -> list[tuple[str, str]]:
    return [flag for word in words for flag in re.findall(r"^--?([a-zA-Z][\w-]*)(?:=(\S+))?", word)]


@pytest.mark.parametrize("name", ["docs/command.md", "docs/profiling.md", "packaging/dagmill.1"])
def test_the_command_takes_the_flags_that_are_described(name: str) -> None:
    text = (ROOT / name).read_text().replace("\\-", "-").replace('"', "")
    words = quoted(ROOT / name) if name.endswith(".md") else " ".join(re.findall(r"(?m)^\.B.*", text)).split()
    flags, listed = flags_among(words), listed_flags()
    assert len(flags) > 10
    for flag, value in flags:
        assert "unknown flag" not in run(DAGMILL, f"-{flag}", "--version", status=None).stderr
        assert "|" not in value or value == listed[flag]


def test_the_readme_lists_every_page() -> None:
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []
