"""Many modules in one command, the cache, and shards."""
import json
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import DAGMILL, execute, link, run
from support.samples import HEADER, TARGET, object_of, sample

pytestmark = pytest.mark.threads


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    for index in range(12):
        sample(tmp_path / f"in/{index % 3}/m{index}.ll", functions=1 + index * index, seed=index)
    return tmp_path


def objects_in(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def report_of(folder: Path, *words: str, status: int = 0) -> dict:
    run(DAGMILL, "-j8", *words, "--report=report.json", cwd=folder, status=status)
    return dict(json.loads((folder / "report.json").read_text()))


def test_a_folder_gives_what_single_runs_give(folder: Path) -> None:
    run("prlimit", "--nofile=20", DAGMILL, "-j32", "in", "--out-dir=out", cwd=folder)
    assert objects_in(folder / "out") == {str(path.relative_to(folder).with_suffix(".o")): object_of(path)
                                          for path in folder.rglob("*.ll")}


def test_outputs_stay_inside_the_folder_and_apart(folder: Path) -> None:
    run(DAGMILL, "../1/m1.ll", "--out-dir=out", cwd=folder / "in/0")
    assert list(objects_in(folder / "in/0/out")) == ["1/m1.o"]
    shutil.copy(folder / "in/0/m0.ll", folder / "in/0/m0.bc")
    assert "would both be written" in run(DAGMILL, "in", "--out-dir=out", cwd=folder, status=1).stderr
    assert not (folder / "out").exists()


def test_one_bad_module_costs_only_its_own_object(folder: Path) -> None:
    (folder / "in/0/bad.ll").write_text("define void @f( {")
    report = report_of(folder, "in", "--out-dir=out", "--keep-going", status=1)
    assert (report["compiled"], report["failed"], len(objects_in(folder / "out"))) == (12, 1, 12)
    assert [(error["file"], error["line"]) for error in report["diagnostics"]] == [("in/0/bad.ll", 1)]
    assert report_of(folder, "-j1", "in", "--out-dir=other", status=1)["skipped"] == 12


@pytest.mark.parametrize("form", ["gnu", "bsd"])
def test_an_archive_with_long_and_repeated_names(folder: Path, form: str) -> None:
    members = [folder / "in/0/a_rather_long_member_name.o", folder / "in/1/same.o", folder / "in/2/same.o"]
    for index, member in enumerate(members):
        run("llvm-as-22", member.with_name(f"m{index}.ll"), "-o", member)
    run("llvm-ar-22", f"--format={form}", "qc", folder / "lib.a", *members)
    run(DAGMILL, "lib.a", "--out-dir=out", cwd=folder)
    names = ["lib/a_rather_long_member_name.o", "lib/same.o", "lib/same-2.o"]
    assert objects_in(folder / "out") == dict(zip(names, map(object_of, members)))
    (folder / "lib.a").write_bytes((folder / "lib.a").read_bytes()[:-100])
    assert "lib.a: the archive is damaged" in run(DAGMILL, "lib.a", "--out-dir=out", cwd=folder, status=1).stderr


def test_a_manifest_gives_flags_to_each_module(folder: Path) -> None:
    modules = [{"input": "in/0/m3.ll"}, {"input": "in/0/m3.ll", "output": "sub/big.o", "flags": ["-march=mips"]}]
    (folder / "jobs.json").write_text(json.dumps({"version": 1, "flags": ["-O0"], "modules": modules}))
    run(DAGMILL, "--manifest=jobs.json", "--out-dir=out", cwd=folder)
    source = folder / "in/0/m3.ll"
    assert objects_in(folder / "out") == {"in/0/m3.o": object_of(source, "-O0"),
                                          "sub/big.o": object_of(source, "-O0", "-march=mips")}
    (folder / "jobs.json").write_text('{"version": 1, "modules": [{"input": "x", "flag": []}]}')
    assert "unpacked: flag" in run(DAGMILL, "--manifest=jobs.json", cwd=folder, status=1).stderr


@pytest.mark.skipif(not os.path.exists("/dev/pts/ptmx"), reason="this system has no pseudo-terminals, as in a chroot")
@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_bar_and_a_summary(folder: Path, no_color: str) -> None:
    (folder / "in/z.ll").write_text("nonsense")
    reader, terminal = pty.openpty()
    subprocess.run([DAGMILL, "in", "--out-dir=out", "--keep-going"], cwd=folder, stderr=terminal,
                   env={**os.environ, "TERM": "xterm", "NO_COLOR": no_color})
    os.write(terminal, b"\0")
    shown = ""
    while not shown.endswith("\0"):
        shown += os.read(reader, 1 << 16).decode()
    os.close(reader)
    os.close(terminal)
    assert "/13 modules" in shown and "12 compiled, 1 failed" in shown and ("\x1b[1;31m" in shown) == (not no_color)


def test_the_cache_hits_mends_itself_and_minds_flags(folder: Path) -> None:
    def hits(out: str, *flags: str) -> int:
        return int(report_of(folder, "in", f"--out-dir={out}", "--cache=cache", *flags)["cached"])

    assert (hits("cold"), hits("warm")) == (0, 12)
    first, second, third = sorted(folder.glob("cache/?/*"))[:3]
    assert first.read_bytes().startswith(b"dagmill-cache 1\0")
    third.write_bytes(first.read_bytes())
    first.write_bytes(first.read_bytes().replace(b"ELF", b"ELG"))
    second.write_bytes(second.read_bytes()[:20])
    assert (hits("mended"), hits("again"), hits("other", "-O0")) == (9, 12, 0)
    assert objects_in(folder / "cold") == objects_in(folder / "warm") == objects_in(folder / "mended")


def test_the_cache_keeps_to_its_bound_and_to_its_own_files(folder: Path) -> None:
    (folder / "cache/0").mkdir(parents=True)
    (folder / "cache/0/notes").write_text("mine")
    commands = [[DAGMILL, "in", f"--out-dir=out{i}", "--cache=cache", "--cache-size=40K"] for i in range(4)]
    assert [child.wait() for child in [subprocess.Popen(command, cwd=folder) for command in commands]] == [0] * 4
    assert 0 < sum(path.stat().st_size for path in folder.glob("cache/?/" + "?" * 32)) <= 40 << 10
    assert (folder / "cache/0/notes").exists()
    assert all(objects_in(folder / f"out{i}") == objects_in(folder / "out0") for i in range(4))


def split(module: Path, count: int, *flags: str) -> list[Path]:
    paths = [module.with_name(f"part{index}{''.join(flags)}.shard") for index in range(count)]
    for index, path in enumerate(paths):
        run(DAGMILL, module, f"--shard={index}/{count}", *flags, "-o", path)
    return paths


@pytest.mark.parametrize("count, flags", [(1, []), (3, []), (12, ["-function-sections"]), (2, ["-filetype=asm"])])
def test_shards_merge_into_the_local_bytes(tmp_path: Path, count: int, flags: list[str]) -> None:
    module = sample(tmp_path / "m.ll", 500)
    merged = run(DAGMILL, "merge", *reversed(split(module, count, *flags)), "-o", "-", text=False).stdout
    assert merged == object_of(module, *flags)


def test_a_wrong_set_of_shards_is_refused_by_name(tmp_path: Path) -> None:
    module = sample(tmp_path / "m.ll", 300)
    (a, b, c), foreign = split(module, 3), split(module, 3, "-O0")[0]
    (tmp_path / "cut").write_bytes(b.read_bytes()[:-9])
    for shards, message in (([a, c], "shard 1/3 of this set is missing"), ([a, b, b], f"{b}: shard 1 is given twice"),
                            ([foreign, b, c], f"error: {foreign}: this shard and"), ([a, module], "m.ll: not a shard"),
                            ([a, tmp_path / "cut", c], "cut: this shard is damaged")):
        assert message in run(DAGMILL, "merge", *shards, "-o", tmp_path / "out.o", status=1).stderr
    assert not (tmp_path / "out.o").exists()


@pytest.mark.parametrize("version", [1, 2])
def test_stored_shards_of_earlier_formats_still_merge(tmp_path: Path, version: int) -> None:
    """They hold tests/run/data/constructors.c with debug information, and tests/targets/amdgpu/machine/lds.ll."""
    stored = Path(__file__).with_name("stored")
    run(DAGMILL, "merge", *stored.glob(f"version-{version}-program-*.shard"), "-o", tmp_path / "program.o")
    printed = execute(link([tmp_path / "program.o"], tmp_path / "program", TARGET), TARGET)
    assert printed == (stored / "program.out").read_text()
    run(DAGMILL, "merge", stored / f"version-{version}-kernels.shard", "-o", tmp_path / "kernels.o")
    assert run("llvm-readelf-22", "--notes", tmp_path / "kernels.o").stdout == (stored / "kernels.notes").read_text()


def test_shards_of_two_builds_do_not_mix(tmp_path: Path) -> None:
    first, second = sorted(Path(__file__).with_name("stored").glob("version-1-program-*.shard"))
    assert "of this set is missing" in run(DAGMILL, "merge", first, "-o", "-", status=1).stderr
    ours = split(sample(tmp_path / "m.ll"), 2)[0]
    assert "build of dagmill" in run(DAGMILL, "merge", ours, second, "-o", "-", status=1).stderr


def test_modules_wait_for_memory_and_warn_once(tmp_path: Path) -> None:
    variables = "".join(f"@v{i} = global i32 {i}\n" for i in range(25000))
    first = ('define void @g() "warn-stack-size"="0" {\n%a = alloca [99 x i8]\nstore volatile i8 0, ptr %a\n'
             "ret void\n}\n")
    modules = [tmp_path / f"{index}.ll" for index in range(6)]
    for module in modules:
        module.write_text(HEADER + first + variables)
    result = run(DAGMILL, "-j3", "--max-memory=24M", *modules, "--report=-")
    assert [module["functions"] for module in json.loads(result.stdout)["modules"]] == [1] * 6
    assert result.stderr.count("warning") == 6
    assert {module.with_suffix(".o").read_bytes() for module in modules} == {object_of(modules[0])}


@pytest.mark.outside
def test_slow_storage_gets_its_outputs_through_a_ring(tmp_path: Path) -> None:
    """strace delays each direct rename. A name that is too long fails only there, or in the ring's last step."""
    modules = [sample(tmp_path / f"in/{index:02}.ll", seed=index) for index in range(30)]
    jobs = [{"input": str(module), "output": f"out/{module.stem * (200 if module.stem == '20' else 1)}.o"}
            for module in modules]
    (tmp_path / "list").write_text(json.dumps({"version": 1, "modules": jobs}))
    errors = run("strace", "-fo", "calls", "-e", "trace=rename,io_uring_setup", "-e", "inject=rename:delay_enter=2ms",
                 DAGMILL, "-j1", "--manifest=list", "--keep-going", cwd=tmp_path, status=1,
                 env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}).stderr
    assert errors.count("File name too long") == 1
    written = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert written == {f"{module.stem}.o": object_of(module) for module in modules if module.stem != "20"}
    calls = (tmp_path / "calls").read_text()
    assert calls.count("io_uring_setup(") == 1
    assert calls.count("rename(") == (4 if re.search(r"io_uring_setup.* = \d", calls) else 30)


def test_a_shard_keeps_the_options_of_its_target(tmp_path: Path) -> None:
    (tmp_path / "k.ll").write_text('target triple = "amdgcn-amd-amdhsa"\ndefine amdgpu_kernel void @k() {\nret void\n}')
    flags = ("-mcpu=gfx90a", "-mattr=+xnack", "-amdhsa-code-object-version=5")
    run(DAGMILL, "k.ll", *flags, "--shard=0/1", cwd=tmp_path)
    run(DAGMILL, "merge", "k.0.shard", "-o", "k.o", cwd=tmp_path)
    merged = (tmp_path / "k.o").read_bytes()
    assert merged == object_of(tmp_path / "k.ll", *flags) != object_of(tmp_path / "k.ll", *flags[:2])
