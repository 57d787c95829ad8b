"""The installed library and the packages, used from outside the checkout."""
import os
import shutil
from pathlib import Path

import pytest
from support import BUILD, ROOT, built, run
from support.samples import HEADER, object_of, sample

pytestmark = pytest.mark.outside
EXAMPLE = ROOT / "examples/library"


@pytest.fixture(scope="module")
def package(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The unpacked Debian package."""
    folder = tmp_path_factory.mktemp("package")
    built("product")
    run(ROOT / "packaging/make-deb.sh", BUILD, folder / "dagmill.deb")
    assert "liburing2" in run("dpkg-deb", "--field", folder / "dagmill.deb", "Depends").stdout
    run("dpkg-deb", "--extract", folder / "dagmill.deb", folder)
    return folder


def library(package: Path, name: str) -> Path:
    return next(package.glob(f"usr/lib/*/{name}"))


def test_the_package_runs_the_demo(package: Path) -> None:
    plugin = package / "usr/lib/dagmill/dagmill-clang.so"
    shown = run(ROOT / "examples/demo/run.sh", package / "usr/bin/dagmill", plugin)
    assert "print the same" in shown.stdout and not shown.stderr
    assert all((package / "usr" / path).exists() for path in (
        "bin/dagmill-cluster", "bin/dagmill-ld", "share/man/man1/dagmill.1.gz",
        "share/bash-completion/completions/dagmill"))


@pytest.mark.parametrize("name, flag", [("libdagmill.so", "-D"), ("libdagmill.a", "-g")])
def test_only_public_symbols_are_exported(package: Path, name: str, flag: str) -> None:
    symbols = run("nm", flag, "--defined-only", "--just-symbols", library(package, name)).stdout.split()
    assert "dagmill_compile" in symbols and not [symbol for symbol in symbols if not symbol.startswith("dagmill_")]


def test_the_library_leaves_the_process_to_its_host(package: Path) -> None:
    needed = run("nm", "-D", "--undefined-only", "--just-symbols", library(package, "libdagmill.so")).stdout.split()
    forbidden = {"exit", "_exit", "abort", "sigaction", "signal", "mallocx", "stderr"}
    assert not {name.split("@")[0] for name in needed} & forbidden


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(package: Path, tmp_path: Path, static: bool) -> None:
    folder = library(package, "pkgconfig")
    environment = {**os.environ, "PKG_CONFIG_PATH": str(folder), "LD_LIBRARY_PATH": str(folder.parent)}
    flags = run("pkg-config", f"--define-variable=prefix={package}/usr", "--cflags", "--libs", *["--static"] * static,
                "dagmill", env=environment).stdout.split()
    run("cc", *["-static"] * static, EXAMPLE / "to_assembly.c", *flags, "-o", tmp_path / "program")
    assert "addu" in run(tmp_path / "program", env=environment).stdout


def test_the_python_package_finds_the_installed_library(package: Path, tmp_path: Path) -> None:
    module, packages = sample(tmp_path / "m.ll", 50), package / "usr/lib/python3/dist-packages"
    script = "import dagmill, sys; sys.stdout.buffer.write(dagmill.compile(sys.stdin.read()))"
    environment = {"PYTHONPATH": str(packages), "LD_LIBRARY_PATH": str(library(package, "libdagmill.so").parent)}
    code = run("/usr/bin/python3", "-c", script, input=module.read_bytes(), text=False, env=environment).stdout
    assert code == object_of(module) and (packages / "dagmill_triton/py.typed").exists()


def test_numbers_are_read_alike_in_a_host_with_a_decimal_comma(package: Path, tmp_path: Path) -> None:
    run("localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "comma")
    (tmp_path / "host.c").write_text("""#include <dagmill.h>
        #include <locale.h>
        int main(int count, char **words) {
          if (count != 3 || !setlocale(LC_NUMERIC, "comma") || *localeconv()->decimal_point != ',') return 9;
          struct dagmill_job job = {.input_path = words[1], .output_path = words[2]};
          return dagmill_compile(dagmill_pool_create(0), &job, 1, 0);
        }""")
    shared, module = library(package, "libdagmill.so"), tmp_path / "m.ll"
    run("cc", f"-I{package}/usr/include", tmp_path / "host.c", shared, f"-Wl,-rpath,{shared.parent}",
        "-o", tmp_path / "host")
    module.write_text(HEADER + 'module asm ".data; .float 1.5; .double 2.25"\n@x = global double 0.75\n')
    run(tmp_path / "host", module, tmp_path / "m.o", env={**os.environ, "LOCPATH": str(tmp_path)})
    assert (tmp_path / "m.o").read_bytes() == object_of(module)


def test_the_header_is_valid_cxx_and_c99() -> None:
    for command in (("g++", "-std=c++11", "-xc++"), ("gcc", "-std=c99", "-xc")):
        run(*command, "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", ROOT / "include/dagmill.h")


def test_a_source_tarball_and_a_subproject(tmp_path: Path) -> None:
    """The tarball must hold exactly what the subproject is built from, so one build covers both."""
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-C", tmp_path / "source")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "source" / name)
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Snapshot"]):
        run(*git, *words)
    run("meson", "setup", tmp_path / "dist", tmp_path / "source")
    run("meson", "dist", "-C", tmp_path / "dist", "--no-tests", "--formats=gztar")
    shutil.unpack_archive(next(tmp_path.glob("dist/meson-dist/*.tar.gz")), tmp_path)

    user = Path(shutil.copytree(EXAMPLE, tmp_path / "user"))
    (user / "subprojects").mkdir()
    (user / "subprojects/dagmill.wrap").write_text(f"[wrap-git]\nurl = file://{tmp_path}/source\nrevision = HEAD\n")
    run("meson", "setup", "build", "--buildtype=plain", "--wrap-mode=forcefallback", cwd=user)
    run("diff", "-r", "-x.git", "-x.meson*", next(tmp_path.glob("dagmill-*")), user / "subprojects/dagmill")
    run("ninja", "-C", user / "build", timeout=1800)
    assert "addu" in run(user / "build/to_assembly").stdout
    run(ROOT / "examples/demo/run.sh", user / "build/subprojects/dagmill/dagmill")
