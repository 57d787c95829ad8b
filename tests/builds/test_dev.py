"""Each command of ./dev needs only the packages that it installs. A machine that has them all hides a missing one."""
import functools
import os
import re
import shutil
from pathlib import Path

import pytest
from support import BUILD, DAGMILL, ROOT, built, run

pytestmark = pytest.mark.outside
TRAINING = BUILD / "training"
INTERCHANGEABLE = {"awk", "ccache"}  # every system has some awk, and Meson takes ccache only if it is there


def listed_for(command):
    text = re.sub(r"(?m)^#.*", "", (ROOT / "packages.txt").read_text())
    end = re.search(rf"\[{command}\][^[]*", text).end()
    return [word for word in text[:end].split() if not word.startswith("[")]


@functools.cache
def installed_for(command):
    """What a bare system has after the command's `apt-get install`."""
    fields = "${db:Status-Status}\t${Package}\t${Priority}\t${Provides}\t${Depends}, ${Pre-Depends}\n"
    rows = [line.split("\t") for line in run("dpkg-query", "-W", f"-f={fields}").stdout.splitlines()]
    rows = [row[1:] for row in rows if row[0] == "installed"]
    providers = {name.split()[0]: row[0] for row in rows for name in row[2].split(",") if name.strip()}
    providers |= {row[0]: row[0] for row in rows}
    depends = {row[0]: row[3] for row in rows}
    found, waiting = set(), listed_for(command) + [row[0] for row in rows if row[1] == "required"]
    while waiting:
        if (package := waiting.pop()) not in found:
            found.add(package)
            for choice in depends.get(package, "").split(","):
                names = re.findall(r"(?:^|\|)\s*([^\s:]+)", choice)
                waiting += [providers[name] for name in names if name in providers][:1]
    return found


@functools.cache
def owners():
    found = {}
    for listing in Path("/var/lib/dpkg/info").glob("*.list"):
        for path in listing.read_text(errors="replace").splitlines():
            found.setdefault(path.removeprefix("/usr"), set()).add(listing.stem.split(":")[0])
    return found


def strangers(command, paths):
    """The packages that the paths lead through, and that the command does not install. A folder counts too: clang
    reaches a C library's headers by way of the folder of a gcc."""
    if not shutil.which("dpkg-query"):
        pytest.skip("not a Debian system")
    paths = {Path(path) for path in paths if path.startswith("/") and Path(path).name not in INTERCHANGEABLE}
    assert paths
    steps = {os.path.normpath(step) for path in paths for step in (path, path.resolve(), *path.parents)}
    needed = {step: owners().get(step.removeprefix("/usr")) for step in steps}
    return {min(names): step for step, names in needed.items() if names and not names & installed_for(command)}


def files_used(folder, *command):
    """The programs that a command runs, and the headers and libraries that they build from."""
    trace = ["strace", "--seccomp-bpf", "-fzqq", "-e", "trace=execve,openat", "-e", "signal=none", "-o", folder / "log"]
    if run(*trace, "true", status=None).returncode:
        pytest.skip("processes cannot be traced here")
    run(*trace, *command, env={**os.environ, "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})
    log = (folder / "log").read_text()
    return re.findall(r'execve\("([^"]+)"', log) + re.findall(r'openat\([^"]*"([^"]+\.[chao])"', log)


def test_a_header_found_through_a_stranger_is_noticed():
    headers = run("clang-22", "--target=mips64el-linux-gnuabi64", "-M", "-xc", "-", input="#include <stdio.h>").stdout
    assert any("mips64el" in package for package in strangers("demo", headers.split()))


def test_the_build_needs_only_its_packages():
    built("product")
    used = run("ninja", "-C", BUILD, "-t", "deps").stdout + run("ninja", "-C", BUILD, "-t", "commands").stdout
    assert not strangers("build", set(used.split()))


@pytest.mark.skipif(not TRAINING.exists(), reason="this build was not trained")
def test_training_works_with_only_the_packages_of_the_build(tmp_path):
    """./dev goes on without a profile, so nothing else would tell."""
    folder = shutil.copytree(TRAINING, tmp_path / "training", ignore=shutil.ignore_patterns("*.o", "*.s"))
    used = files_used(tmp_path, ROOT / "perf/train.sh", DAGMILL, folder)
    assert not strangers("build", used + [word for path in folder.glob("*/*.d") for word in path.read_text().split()])
    assert (BUILD / "default.profdata").exists()


def own_folder(tmp_path):
    """A build folder that has kept no inputs of the benchmark."""
    (tmp_path / "dagmill").symlink_to(DAGMILL)
    return tmp_path


@pytest.mark.parametrize("command", ["deb", "demo", "bench"])
def test_a_command_needs_only_its_packages(tmp_path, command):
    built("product")
    words = {"deb": [ROOT / "packaging/make-deb.sh", BUILD, tmp_path / "dagmill.deb"],
             "demo": [ROOT / "examples/demo/run.sh", DAGMILL, BUILD / "dagmill-clang.so"],
             "bench": ["python3", ROOT / "perf/bench/bench.py", f"--build={own_folder(tmp_path)}", "quality",
                       "--only=kernels", "--only=n64"]}
    assert not strangers(command, files_used(tmp_path, *words[command]))


@pytest.mark.parametrize(("words", "figure"), [
    ("speed --only=debug --only=image", r"debug build +[\d.]+ +[\d.]+\n"), ("start", r"[\d,]+ host instructions"),
    ("debug --only=dxt", r"all +\d+ +\d+ +[\d.]+"), ("huge --only=dxt --scale=0.001", r"and the merge [\d.]+"),
    ("bulk --only=dxt --scale=0.004", r"6 small modules"),
    ("growth --only=o32 --scale=0.002", r"huge_initializer +\d")])
def test_a_suite_of_the_benchmark_gives_its_figures(tmp_path, words, figure):
    report = run("python3", "-B", ROOT / "perf/bench/bench.py", f"--build={own_folder(tmp_path)}", "--turns=1",
                 *words.split())
    assert re.search(figure, report.stdout)


@pytest.mark.parametrize("failing", ["", "train.sh", "llvm-profdata-22"])
def test_a_failed_training_step_does_not_fail_the_build(tmp_path, failing):
    for name in ("dev", "packages.txt"):
        shutil.copy(ROOT / name, tmp_path)
    for name in ("bin/dpkg-query", "bin/meson", "bin/ninja", "bin/llvm-profdata-22", "perf/train.sh"):
        tool = tmp_path / name
        tool.parent.mkdir(exist_ok=True)
        tool.write_text(f'#!/bin/sh\necho {tool.name} "$@" >>log\necho installed\nexit {int(tool.name == failing)}\n')
        tool.chmod(0o755)
    (tmp_path / "bin/ninja").write_text('#!/bin/sh\necho ninja "$@" >>log\ninstall -D bin/meson build/dagmill\n')
    result = run(tmp_path / "dev", "build", env={**os.environ, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})
    *_, configuration, last = (tmp_path / "log").read_text().splitlines()
    assert f"-Db_pgo={'off' if failing else 'use'}" in configuration and last == "ninja -C build product"
    assert re.search(r"-Dlibdir=lib/\S+-linux-", configuration)
    assert ("without a profile" in result.stderr) == bool(failing)
    assert run(tmp_path / "build/dagmill", cwd=tmp_path).stdout == "installed\n"
