"""`import dagmill`, and the wheel."""
import ctypes
import importlib.util
import json
import os
import shutil
import sys
import threading

import pytest
from support import BUILD, DAGMILL, ROOT, built, run
from support.samples import HEADER, object_of, sample

pytestmark = pytest.mark.outside


@pytest.fixture(scope="module")
def dagmill():
    built("product")
    specification = importlib.util.spec_from_file_location("dagmill", BUILD / "dagmill.py")
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def test_every_form_of_input_gives_the_commands_object(dagmill, tmp_path):
    module = sample(tmp_path / "m.ll", 50)
    module.write_text('source_filename = "m.c"\n' + module.read_text())
    bitcode = run("llvm-as-22", module, "-o", "-", text=False).stdout
    for form in (module, module.read_text(), module.read_bytes(), bitcode, bytearray(bitcode)):
        assert dagmill.compile(form, ["-O1"]) == object_of(module, "-O1")
    assert b"f49:" in dagmill.compile(module, ["-filetype=asm"], threads=1)


def test_failures(dagmill, tmp_path):
    with pytest.raises(dagmill.InputError, match="mine.ll:4:"):
        dagmill.compile(HEADER + "nonsense", name="mine.ll")
    with pytest.raises(dagmill.UnsupportedError, match="x86_64"):
        dagmill.compile('target triple = "x86_64-linux-gnu"')
    with pytest.raises(dagmill.InputError, match="-wrong"):
        dagmill.compile(HEADER, ["-wrong"])
    with pytest.raises(dagmill.InputError, match="-wrong"):
        dagmill.check_flag("-wrong")
    with pytest.raises(dagmill.Error, match="missing.bc"):
        dagmill.compile(tmp_path / "missing.bc")
    with pytest.raises(dagmill.InputError):
        dagmill.compile(b"")
    with pytest.raises(TypeError):
        dagmill.compile(HEADER, "-O2")
    with pytest.raises(ValueError):
        dagmill.compile(HEADER, ["-O2\0-wrong"])


def test_warnings_listings_and_profiles(dagmill, tmp_path, capsys):
    module = HEADER + 'declare void @rare() "dontcall-warn"="why"\ndefine void @f() {\ncall void @rare()\nret void\n}'
    with pytest.warns(dagmill.CompileWarning, match="why"):
        dagmill.compile(module, ["-print-after=lower"], profile=tmp_path / "p.json")
    assert "rare" in capsys.readouterr().err and json.loads((tmp_path / "p.json").read_text())["functions"]
    run(DAGMILL, "report", tmp_path / "p.json")


def test_the_gil_is_released(dagmill, tmp_path):
    """The library waits for its input until another Python thread has written it."""
    os.mkfifo(tmp_path / "pipe")
    run(sys.executable, "-c", f"""if True:
        import dagmill, pathlib, threading
        pipe = pathlib.Path("pipe")
        def feed():
            with pipe.open("w") as end:
                end.write({HEADER!r})
        threading.Thread(target=feed).start()
        assert dagmill.compile(pipe).startswith(b"\\x7fELF")""", cwd=tmp_path, timeout=60,
        env={**os.environ, "PYTHONPATH": str(BUILD)})


def test_threads_compile_side_by_side(dagmill, tmp_path):
    modules, results = [sample(tmp_path / f"{seed}.ll", 200, seed) for seed in range(4)], {}
    threads = [threading.Thread(target=lambda m=m: results.update({m: dagmill.compile(m)})) for m in modules]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert results == {module: object_of(module) for module in modules}


def test_the_declarations_agree_with_the_header(dagmill):
    facts = [f"DAGMILL_WARNING == {dagmill._WARNING}", f"DAGMILL_LISTING == {dagmill._LISTING}"]
    names = {"InputError": "BAD_INPUT", "UnsupportedError": "UNSUPPORTED", "InternalError": "INTERNAL_ERROR"}
    facts += [f"DAGMILL_{names[error.__name__]} == {status}" for status, error in dagmill._ERRORS.items()]
    for name, mirror in (("pool_settings", dagmill._PoolSettings), ("job", dagmill._Job), ("run", dagmill._Run),
                         ("diagnostic", dagmill._Diagnostic), ("kernel", dagmill._Kernel)):
        facts += [f"offsetof(struct dagmill_{name}, {field}) == {getattr(mirror, field).offset}"
                  for field, _ in mirror._fields_]
        facts += [f"sizeof(struct dagmill_{name}) == {ctypes.sizeof(mirror)}"] * (name not in ("diagnostic", "kernel"))
    run("cc", "-fsyntax-only", "-include", ROOT / "include/dagmill.h", "-xc", "-",
        input="".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts))


def test_a_wheel_installs_from_a_git_url_and_from_a_file(dagmill, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in run("git", "ls-files", "*.toml", "setup.*", "LICENSE", "include", "docs/python.md",
                    "integrations/python", cwd=ROOT).stdout.split():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Snapshot"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-C", source, *words)
    pip = ["/usr/bin/python3", "-m", "pip", "--isolated", "--no-cache-dir", "--disable-pip-version-check"]
    run(*pip, "wheel", "--no-index", "--no-build-isolation", f"git+file://{source}", cwd=tmp_path,
        env={**os.environ, "DAGMILL_BUILD": str(BUILD)})
    (wheel,) = tmp_path.glob(f"dagmill-{run(DAGMILL, '--version').stdout.split()[1]}-py3-none-linux_*.whl")
    run(*pip, "install", "--no-index", f"--target={site}", wheel)
    module = sample(tmp_path / "m.ll")
    script = "import dagmill; print(dagmill.compile(open('m.ll').read()).hex(), open('/proc/self/maps').read())"
    printed = run(sys.executable, "-c", script, cwd=tmp_path, env={"PYTHONPATH": str(site)}).stdout
    assert bytes.fromhex(printed.split()[0]) == object_of(module) and f"{site}/dagmill/libdagmill.so.0" in printed
    assert (site / "dagmill/py.typed").exists() and (site / "dagmill_triton/py.typed").exists()
