"""Whatever goes wrong, the old output stays or the new one is whole, and no stray file is left."""
import os
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest
from support import CLANG, DAGMILL, built, run
from support.samples import object_of, sample


@pytest.mark.parametrize("functions, data, threads",
                         [(3, 4, 1), pytest.param(250, 4, 3, marks=pytest.mark.threads), (3, 1_900_000, 1)])
def test_each_allocation_and_call_fails_in_turn(tmp_path: Path, functions: int, data: int, threads: int) -> None:
    module = sample(tmp_path / "m.ll", functions, data=data)
    run("llvm-as-22", module)
    assert int(run(built("tests/faults/sweep"), tmp_path, "m.bc", str(threads), timeout=600).stdout) > 15


@pytest.mark.parametrize("triple, cpu", [("mips64el-linux-gnuabi64", "mips64r2"), ("amdgcn-amd-amdhsa", "gfx942")])
def test_each_allocation_in_an_arena_fails_in_turn(tmp_path: Path, triple: str, cpu: str) -> None:
    (tmp_path / "m.c").write_text('int f(int *p, int n) { while (n--) p[n] /= n; asm(""); return f(p, *p) * 3; }')
    flags = [f"-mcpu={cpu}", "-nogpulib"] if "amd" in triple else [f"-march={cpu}"]
    run(CLANG, f"--target={triple}", *flags, "-Os", "-g", "-c", "-emit-llvm", "m.c", cwd=tmp_path)
    assert int(run(built("tests/faults/sweep"), tmp_path, "m.bc", "1", "arenas", timeout=600).stdout) > 7


@pytest.mark.parametrize("limit", [100, 200_000, 1_500_000])
def test_a_file_size_limit(tmp_path: Path, limit: int) -> None:
    module = sample(tmp_path / "m.ll", data=2_000_000)
    (tmp_path / "m.o").write_text("old")
    assert "File too large" in run("prlimit", f"--fsize={limit}", DAGMILL, module, status=1).stderr
    assert (tmp_path / "m.o").read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_a_missing_folder_and_a_folder_as_output(tmp_path: Path) -> None:
    module = sample(tmp_path / "m.ll")
    assert "absent/m.o': No such file" in run(DAGMILL, module, "-o", tmp_path / "absent/m.o", status=1).stderr
    assert "Is a directory" in run(DAGMILL, module, "-o", tmp_path, status=1).stderr


def test_an_unwritable_folder(tmp_path: Path) -> None:
    module = sample(tmp_path / "m.ll")
    (tmp_path / "m.o").write_text("old")
    tmp_path.chmod(0o555)
    as_anyone = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    errors = run(*as_anyone, DAGMILL, module, status=1).stderr
    tmp_path.chmod(0o755)
    assert "m.o': Permission denied" in errors
    assert (tmp_path / "m.o").read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_no_locked_memory(tmp_path: Path) -> None:
    module = sample(tmp_path / "m.ll", data=2_000_000)
    as_anyone = ["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else []
    run(*as_anyone, "prlimit", "--memlock=0", DAGMILL, module)
    assert (tmp_path / "m.o").read_bytes() == object_of(module)


@pytest.mark.parametrize("words", [["m.ll", "-o", "-"], ["--help"], ["m.ll", "--report=-"]])
def test_a_closed_pipe(tmp_path: Path, words: list[str]) -> None:
    reader, writer = os.pipe()
    os.close(reader)
    sample(tmp_path / "m.ll")
    result = subprocess.run([DAGMILL, *words], stdout=writer, stderr=subprocess.PIPE, cwd=tmp_path)
    os.close(writer)
    assert result.returncode == 1 and b"Broken pipe" in result.stderr


def test_a_fifo_is_written_in_place(tmp_path: Path) -> None:
    module = sample(tmp_path / "m.ll", data=1_000_000)
    os.mkfifo(tmp_path / "fifo")
    with subprocess.Popen([DAGMILL, module, "-o", tmp_path / "fifo"]) as child:
        received = (tmp_path / "fifo").read_bytes()
    run(DAGMILL, module)
    assert child.returncode == 0 and received == (tmp_path / "m.o").read_bytes() and (tmp_path / "fifo").is_fifo()


@pytest.mark.parametrize("minor, status", [(3, 0), (7, 1)], ids=["null", "full"])
def test_a_private_device_is_never_replaced(tmp_path: Path, minor: int, status: int) -> None:
    try:
        os.mknod(tmp_path / "device", stat.S_IFCHR | 0o666, os.makedev(1, minor))
        (tmp_path / "device").open("wb").close()
    except PermissionError:
        pytest.skip("no device can be made here")
    run(DAGMILL, sample(tmp_path / "m.ll"), "-o", tmp_path / "device", status=status)
    assert (tmp_path / "device").is_char_device()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_at_any_moment(tmp_path: Path, number: signal.Signals) -> None:
    modules = [sample(tmp_path / f"in/m{index}.ll", 20) for index in range(60)]
    whole = object_of(modules[0])
    for written in (0, 1, 10, 30):
        out = tmp_path / f"out{written}"
        command = ["env", "--default-signal", DAGMILL, "-j4", "in", f"--out-dir={out}"]
        with subprocess.Popen(command, cwd=tmp_path) as child:
            while child.poll() is None and len(list(out.glob("in/*.o"))) < written:
                time.sleep(0.001)
            child.send_signal(number)
        assert child.returncode in (0, -number)
        assert all(path.read_bytes() == whole for path in out.glob("in/*.o"))
        assert number == signal.SIGKILL or all(path.suffix == ".o" for path in out.glob("in/*"))


@pytest.mark.outside
def test_a_crash_names_the_function_and_the_phase(tmp_path: Path) -> None:
    """Stopped in lowering by a debugger, it is sent the signal of a bad access."""
    module = sample(tmp_path / "m.ll")
    result = run("prlimit", "--core=0", "gdb-multiarch", "-nx", "-batch", "-ex", "handle SIGSEGV nostop pass",
                 "-ex", "rbreak ^dag_finish", "-ex", "run",
                 "-ex", "signal SIGSEGV", "--args", DAGMILL, "-j1", module)
    assert "m.ll: 'f0': internal error in phase 'lower'" in result.stderr
    assert "terminated with signal SIGSEGV" in result.stdout and list(tmp_path.iterdir()) == [module]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("listed", [0, 1200])
def test_an_input_truncated_while_the_output_has_a_temporary_name(tmp_path: Path, threads: int, listed: int) -> None:
    """Late in the file, finding the error's line touches thousands of missing pages. Under a limit on memory, the
    output is opened early."""
    module = sample(tmp_path / "m.ll", 1500, steps=200)
    command = [built("tests/faults/failing-dagmill"), f"-j{threads}", "--max-memory=4G", "--print-after=layout", module]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=os.environ | {"NO_TMPFILE": "1"}) as child:
        while listed > 0 or not list(tmp_path.glob(".dagmill-*")):
            assert (text := child.stderr.read(1 << 16))
            listed -= text.count(b"after layout")
        os.truncate(module, 0)
        messages = child.stderr.read()
    assert child.returncode == 1 and b"truncated" in messages and list(tmp_path.iterdir()) == [module]


def test_an_input_truncated_while_mapped(tmp_path: Path) -> None:
    """The listing fills a pipe that nobody reads, which holds the compiler still in the middle of its input."""
    module = sample(tmp_path / "m.ll", 3000)
    with subprocess.Popen([DAGMILL, "-j1", "--print-after=all", module], stderr=subprocess.PIPE) as child:
        assert child.stderr and child.stderr.read(1)
        os.truncate(module, 0)
        messages = child.stderr.read()
    assert child.returncode == 1 and b"truncated" in messages and list(tmp_path.iterdir()) == [module]
