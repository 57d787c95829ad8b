"""The protocols that build tools speak, and Bazel's example."""
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support import DAGMILL, ROOT, bitcode, execute, link, run
from support.samples import TARGET, object_of, sample
from support.tools import conda_program

EXPECTED = "fibonacci(30) = 832040\n"


@pytest.fixture
def examples(tmp_path: Path) -> Path:
    return Path(shutil.copytree(ROOT / "examples", tmp_path / "examples"))


def threads_of(child: subprocess.Popen) -> int:
    return len(list(Path(f"/proc/{child.pid}/task").iterdir()))


@pytest.mark.parametrize("ending", ["success", "error", "signal"])
@pytest.mark.parametrize("form", ["fifo", "descriptors"])
def test_job_tokens_are_taken_and_returned(tmp_path: Path, form: str, ending: str) -> None:
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("one processor needs no token")
    module = sample(tmp_path / "m.ll", 2000)
    module.write_text(module.read_text() + "define i32 @bad() {\nret i8 0\n}\n" * (ending == "error"))
    os.mkfifo(tmp_path / "jobs")
    ends = [os.open(tmp_path / "jobs", mode) for mode in (os.O_RDONLY | os.O_NONBLOCK, os.O_WRONLY)]
    address = f"fifo:{tmp_path}/jobs" if form == "fifo" else f"{ends[0]},{ends[1]}"

    def threads_used() -> int:
        """An unread listing holds the compiler still while its threads are counted."""
        with subprocess.Popen([DAGMILL, "--print-after=lower", module], stderr=subprocess.PIPE, pass_fds=ends,
                              env={**os.environ, "MAKEFLAGS": f"s -j4 --jobserver-auth={address}"}) as child:
            assert child.stderr and child.stderr.read(1)
            count = threads_of(child)
            if ending == "signal":
                child.terminate()
            child.stderr.read()
        assert child.returncode == {"success": 0, "error": 1, "signal": -signal.SIGTERM}[ending]
        return count

    assert threads_used() == 1
    os.write(ends[1], b"t")
    assert threads_used() == 2
    assert os.read(ends[0], 10) == b"t"
    for end in ends:
        os.close(end)


def test_descriptors_that_were_not_inherited_are_left_alone(tmp_path: Path) -> None:
    module = sample(tmp_path / "m.ll", 2000)
    result = run(DAGMILL, module, "-o", "-", text=False, env={**os.environ, "MAKEFLAGS": "-j4 --jobserver-auth=3,4"})
    assert result.stdout == object_of(module)


@pytest.mark.threads
def test_the_worker_protocol(tmp_path: Path) -> None:
    modules = [sample(tmp_path / f"box{index}/m.ll", 100, seed=index) for index in range(1, 5)]
    sample(tmp_path / "slow.ll", 10000)
    requests = [{"arguments": ["-O=1", "m.ll", "-o", "m.o"], "requestId": index, "sandboxDir": f"box{index}"}
                for index in range(1, 5)]
    requests += [{"arguments": ['a"}.ll'], "requestId": 5}, {"arguments": ["slow.ll"], "requestId": 6},
                 {"requestId": 6, "cancel": True}, {"requestId": 77, "cancel": True}]
    stream = "".join(json.dumps(request, indent=1) for request in requests).replace("=", "\\u003d")
    lines = run(DAGMILL, "--persistent_worker", "-j4", input=stream, cwd=tmp_path).stdout.splitlines()
    responses = {response["requestId"]: response for response in map(json.loads, lines)}
    assert len(lines) == 6 and [responses[index]["exitCode"] for index in range(1, 6)] == [0, 0, 0, 0, 1]
    assert all(module.with_suffix(".o").read_bytes() == object_of(module, "-O1") for module in modules)
    assert 'a"}.ll: cannot open' in responses[5]["output"]
    assert responses[6].get("wasCancelled", False) != (tmp_path / "slow.o").exists()


@pytest.mark.outside
@pytest.mark.parametrize("tool, specification", [("make", "make>=4.4"), ("ninja", "ninja>=1.13")])
def test_the_fifo_job_server(tmp_path: Path, tool: str, specification: str) -> None:
    """Make counts its tokens at the end, and complains if any is missing."""
    module = sample(tmp_path / "m.ll", 2000)
    (tmp_path / "build.ninja").write_text(f"rule r\n  command = {DAGMILL} $in\nbuild m.o: r m.ll\n")
    step = f"{DAGMILL} m.ll" if tool == "make" else conda_program(tool, specification)
    (tmp_path / "Makefile").write_text(f"all:\n\t@echo $$MAKEFLAGS; {step}\n")
    result = run(conda_program("make", "make>=4.4"), "-j3", cwd=tmp_path)
    assert "fifo:" in result.stdout and not result.stderr
    assert (tmp_path / "m.o").read_bytes() == object_of(module)


@pytest.mark.outside
def test_bazel(examples: Path) -> None:
    if run("unshare", "--net", "true", status=None).returncode:
        pytest.skip("no network namespace can be made here")
    bazel, folder, stub = conda_program("bazel", "bazel=7"), examples / "bazel", examples / "stub"
    shutil.copy(DAGMILL, folder)
    for name in ("main", "fibonacci"):
        bitcode(examples / f"hello/{name}.c", folder / f"{name}.bc", TARGET)
    for path, text in json.loads(Path(__file__).with_name("bazel_stubs.json").read_text()).items():
        (stub / path).parent.mkdir(parents=True, exist_ok=True)
        (stub / path).write_text(text)
    (folder / "host").mkdir()
    (folder / "host/BUILD").write_text('platform(name = "host")\n')
    overrides = [f"--override_repository={name}={stub}" for name in ("rules_cc", "rules_java", "rules_java_builtin",
                                                                     "rules_python", "bazel_skylib")]
    result = run("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", bazel, "--batch",
                 f"--output_user_root={examples}/root", "build", "--noenable_bzlmod", "--host_platform=//host",
                 "--experimental_repository_disable_download", *overrides, "--strategy=Dagmill=worker",
                 "--experimental_worker_multiplex_sandboxing", "--experimental_worker_cancellation", "//:all",
                 cwd=folder, timeout=600, env={**os.environ, "CONDA_PREFIX": str(bazel.parents[1]),
                                               "JAVA_HOME": str(bazel.parents[1] / "lib/jvm")})
    assert "4 worker" in result.stderr
    assert execute(link(sorted(folder.glob("bazel-bin/*.o")), examples / "program", TARGET), TARGET) == EXPECTED
