"""dagmill-ld as the linker of a build that uses link-time optimization."""
import os
import re
from pathlib import Path

import pytest
from support import CLANG, DAGMILL, ROOT, execute, run
from support.samples import TARGET

pytestmark = pytest.mark.outside
WRAPPER = ROOT / "cli/lto/dagmill-ld.bash"
WITH_DAGMILL = {**os.environ, "DAGMILL": str(DAGMILL)}


@pytest.mark.parametrize("modes", [("full", "full"), ("thin", "thin"), ("full", "thin"), ("thin", None)])
def test_a_program(tmp_path: Path, modes: tuple[str, str | None]) -> None:
    clang = [CLANG, f"--target={TARGET.triple}", "-O2"]
    for name, mode in zip(("main", "fibonacci"), modes):
        run(*clang, f"-flto={mode}" if mode else "-fno-lto", "-c", ROOT / f"examples/hello/{name}.c", cwd=tmp_path)
    run(*clang, "-flto", "-fuse-ld=lld", f"--ld-path={WRAPPER}", "-static", "-Wl,-z,execstack,--lto-partitions=4",
        "main.o", tmp_path / "fibonacci.o", "-o", "program", cwd=tmp_path, env=WITH_DAGMILL)
    assert execute(tmp_path / "program", TARGET) == "fibonacci(30) = 832040\n"
    assert "dagmill" in run("readelf", "-p", ".comment", tmp_path / "program").stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fibonacci.o", "main.o", "program"]


def test_thin_members_of_an_archive_are_refused_with_a_remedy(tmp_path: Path) -> None:
    clang = [CLANG, f"--target={TARGET.triple}", "-O2", "-flto=thin"]
    run(*clang, "-c", *(ROOT / f"examples/hello/{name}.c" for name in ("main", "fibonacci")), cwd=tmp_path)
    run("llvm-ar-22", "qcs", "lib.a", "fibonacci.o", cwd=tmp_path)
    link = [*clang, "-fuse-ld=lld", f"--ld-path={WRAPPER}", "-static", "-Wl,-z,execstack", "-o", "program", "main.o"]
    errors = run(*link, "lib.a", cwd=tmp_path, env=WITH_DAGMILL, status=1).stderr
    assert re.search(r"lib\.a\(fibonacci\.o.*--start-lib", errors) and not (tmp_path / "program").exists()
    run(*link, "-Wl,--start-lib", "fibonacci.o", "-Wl,--end-lib", cwd=tmp_path, env=WITH_DAGMILL)
    assert execute(tmp_path / "program", TARGET) == "fibonacci(30) = 832040\n"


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
    run(*hip, "--hip-link", "-B", "bin", "--no-gpu-bundle-output", "kernels.o", "scaled.o", "-o", "code", cwd=tmp_path,
        env=WITH_DAGMILL)
    assert len(re.findall(r"kernel\d\.kd", run("llvm-nm-22", "-D", tmp_path / "code").stdout)) == 9
    assert "dagmill" in run("readelf", "-p", ".comment", tmp_path / "code").stdout
