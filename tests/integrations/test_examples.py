"""Unchanged projects build with the plugin in CFLAGS, and the recipes for other front ends work."""
import os
import shutil
from pathlib import Path

import pytest
from gpu_emulator import gpu
from support import BUILD, CLANG, ROOT, built, execute, run
from support.samples import TARGET
from support.tools import CACHE, conda_program, rust_library

pytestmark = pytest.mark.outside
FLAG = f"-fpass-plugin={BUILD}/dagmill-clang.so"
WORDS = "4 words, 'be' 2 times\n"


@pytest.fixture
def examples(tmp_path):
    built("product")
    return shutil.copytree(ROOT / "examples", tmp_path / "examples")


@pytest.mark.parametrize("tool, script", [
    ("make", "make -j3"),
    ("autotools", "autoreconf -i && ./configure --host=mipsel-linux-gnu && make"),
    ("cmake", "cmake -G Ninja -B build -DCMAKE_SYSTEM_NAME=Linux && ninja -C build"),
    ("meson", "unset CC && meson setup build --cross-file mipsel.ini && ninja -C build"),
])
def test_a_build_system(examples, tool, script):
    variables = {"CC": f"{CLANG} --target={TARGET.triple}", "CFLAGS": f"-O2 {FLAG} -Werror=backend-plugin",
                 "LDFLAGS": "-static"}
    printed = run("sh", "-c", script, cwd=examples / tool, env={**os.environ, **variables}).stdout
    objects = [path for name in ("main", "fibonacci") for path in examples.rglob(f"*{name}*.o")]
    assert len(objects) == 2 and all(b"dagmill 0" in path.read_bytes() for path in objects)
    (program,) = [path for path in (examples / tool).rglob("hello") if path.is_file()]
    assert execute(program, TARGET) == "fibonacci(30) = 832040\n"
    if tool == "autotools":
        assert all(line in printed for line in ("long... 4", "bigendian... no", "printf... yes", "function... no"))


def test_hip_with_its_host_half(examples):
    folder = examples / "hip"
    old_rocm = ["--rocm-path=/usr", f"--rocm-device-lib-path={next(Path('/usr/lib').glob('*/amdgcn/bitcode'))}",
                "-mcode-object-version=5", "-D__AMDGCN_WAVEFRONT_SIZE=64"]  # Debian's predates clang 22
    assert not run(CLANG, "-O3", "--offload-arch=gfx90a", *old_rocm, FLAG, "-c", "scale.hip", cwd=folder).stderr
    assert "launch_scale" in run("nm", folder / "scale.o").stdout
    assert "dagmill" not in run("readelf", "-p", ".comment", folder / "scale.o").stdout
    run("objcopy", "-Obinary", "--only-section=.hip_fatbin", "scale.o", "bundle", cwd=folder)
    bundle = (folder / "bundle").read_bytes()
    (folder / "device").write_bytes(bundle[bundle.index(b"\x7fELF"):])
    values = gpu.Buffer("f", range(64))
    gpu.run(folder / "device", gpu.Launch("scale", [values, gpu.Value("f", 0.5)], grid=64))
    assert b"dagmill 0" in bundle and values.values == [number / 2 for number in range(64)]


def test_zig(examples):
    zig = conda_program("zig", "zig=0.15.2")
    variables = {"PATH": f"{BUILD}:/usr/bin:{zig.parent}", "ZIG_GLOBAL_CACHE_DIR": CACHE / "zig-cache"}
    run("make", cwd=examples / "zig", timeout=600, env={**os.environ, **variables})
    assert run(*TARGET.qemu, examples / "zig/words").stderr == WORDS
    assert b"dagmill 0" in (examples / "zig/words").read_bytes()


def test_rust(examples):
    run("make", f"LIBRARY={rust_library()}", cwd=examples / "rust", env={**os.environ, "PATH": f"{BUILD}:/usr/bin"})
    assert execute(examples / "rust/words", TARGET) == WORDS
