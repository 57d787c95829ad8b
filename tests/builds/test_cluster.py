"""dagmill-cluster, on this machine's loopback address only."""
from pathlib import Path

import pytest
from support import DAGMILL, ROOT, run
from support.samples import object_of, sample

pytestmark = pytest.mark.outside
CLUSTER = (ROOT / "integrations/dask/dagmill_cluster.py", f"--dagmill={DAGMILL}")


def script(path: Path, body: str) -> str:
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return f"--worker-dagmill={path}"


def test_the_embedded_cluster_goes_on_past_a_bad_module(tmp_path: Path) -> None:
    modules = [sample(tmp_path / f"in/{index}/m.ll", 5, seed=index) for index in range(10)]
    (tmp_path / "in/bad.ll").write_text("nonsense")
    result = run(*CLUSTER, "in", "--out-dir=out", "--workers=2", "--keep-going", "--", "-O1", cwd=tmp_path, status=1)
    assert "error: in/bad.ll" in result.stderr
    written = [path.read_bytes() for path in sorted(tmp_path.glob("out/in/*/m.o"))]
    assert written == [object_of(module, "-O1") for module in modules]


def test_it_picks_and_names_files_as_the_command_does(tmp_path: Path, scheduler: str) -> None:
    for index, name in enumerate(["in/a.ll", "in/.hidden/b.ll", "other/c.ll", "d.ll", "in/caf\udce9.ll"]):
        sample(tmp_path / name, seed=index)
    (tmp_path / "in/link").symlink_to("../other")
    run("llvm-ar-22", "qcS", "lib.a", "d.ll", cwd=tmp_path)
    run(DAGMILL, "in", "lib.a", "--out-dir=local", "-filetype", "asm", cwd=tmp_path)
    run(*CLUSTER, "--scheduler", scheduler, "in", "lib.a", "--out-dir=far", "--", "-filetype", "asm", cwd=tmp_path)
    local, far = ({path.relative_to(tmp_path / top): path.read_bytes() for path in (tmp_path / top).rglob("*.[os]")}
                  for top in ("local", "far"))
    assert far == local and sorted(path.name for path in far) == ["a.s", "c.s", "caf\udce9.s", "d.s"]


def test_a_worker_dies_in_the_middle(tmp_path: Path, scheduler: str) -> None:
    """The first attempt at shard 3 kills the worker that runs it, which is this script's parent."""
    module = sample(tmp_path / "m.ll", 800)
    tool = script(tmp_path / "tool",
                  f'case "$*" in *shard=3/*) mkdir {tmp_path}/died 2>/dev/null && kill -9 $PPID; esac\n'
                  f'exec {DAGMILL} "$@"')
    run(*CLUSTER, "--scheduler", scheduler, tool, "--shards=6", module, "-o", tmp_path / "m.o")
    assert (tmp_path / "died").exists() and (tmp_path / "m.o").read_bytes() == object_of(module)


def test_a_worker_with_another_build_is_refused(tmp_path: Path, scheduler: str) -> None:
    tool = script(tmp_path / "tool", "echo 'dagmill 0.0.1 (build 0)'")
    errors = run(*CLUSTER, "--scheduler", scheduler, tool, sample(tmp_path / "m.ll"), status=1).stderr
    assert "a worker has 'dagmill 0.0.1" in errors
    assert not (tmp_path / "m.o").exists()
