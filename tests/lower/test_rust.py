"""rustc's bitcode for all of `core` and for a program without `std`, with debug information."""
import os
from pathlib import Path

from support import ROOT, TARGETS, compile_ir, execute, link, run

RUSTC = "/usr/bin/rustc"  # Debian's, which comes with the source of its library
WIDE = (2**128 - 1) // 7
EXPECTED = f"""\
[-70, -3, 0, 5, 12, 99] Some(None)
[Circle {{ radius: 0.30000000000000004 }}, Label("né\\n", 'ß')]
{WIDE} {(WIDE << 5 | WIDE >> 123) % 2**128 % 1_000_003:#x} None
Ok(0.0025) 1.235e4 {-2**63}
4
index out of bounds: the len is 6 but the index is 6
dropped 2
dropped 1
"""


def rustc(source: Path, name: str, folder: Path, *flags: str) -> Path:
    run(RUSTC, "--target=mipsel-unknown-linux-gnu", "-O", "-g", "-Ccodegen-units=1", "--cap-lints=allow",
        "--crate-type=rlib", f"--crate-name={name}", "--emit=llvm-bc,metadata", f"--out-dir={folder}", *flags, source,
        env={**os.environ, "RUSTC_BOOTSTRAP": "1"}, timeout=900)
    return folder / f"{name}.bc"


def library_folder() -> Path:
    """`core` takes half a minute to build, so all builds share one copy."""
    version = run(RUSTC, "--version").stdout.split()[1]
    folder = ROOT / f"build/rust-{version}"
    if not (folder / "compiler_builtins.bc").exists():
        rustc(Path(f"/usr/src/rustc-{version}/library/core/src/lib.rs"), "core", folder, "--edition=2024")
        stub = folder / "builtins.rs"
        stub.write_text("#![feature(compiler_builtins)]\n#![compiler_builtins]\n#![no_std]\n")
        rustc(stub, "compiler_builtins", folder, f"-L{folder}")
    return folder


def test_program_runs_and_unwinds(tmp_path: Path) -> None:
    target, library = TARGETS["o32"], library_folder()
    program = rustc(Path(__file__).with_name("program.rs"), "program", tmp_path, "--edition=2021", f"-L{library}")
    objects = [compile_ir(module, tmp_path / f"{module.stem}.o", target) for module in (program, library / "core.bc")]
    assert execute(link(objects, tmp_path / "program", target), target) == EXPECTED
    run("llvm-dwarfdump-22", "--verify", *objects)
