"""rustc's bitcode for all of `core` and for a program without `std`, with debug information."""
import os
from pathlib import Path

from support import TARGETS, compile_ir, execute, link, run
from support.tools import RUSTC, rust_library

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


def test_program_runs_and_unwinds(tmp_path: Path) -> None:
    target, library = TARGETS["o32"], rust_library()
    program = tmp_path / "program.bc"
    run(RUSTC, "--target=mipsel-unknown-linux-gnu", "-O", "-g", "-Ccodegen-units=1", "--cap-lints=allow",
        "--crate-type=rlib", "--emit=llvm-bc", "--edition=2021", f"-L{library}", Path(__file__).with_name("program.rs"),
        "-o", program, env={**os.environ, "RUSTC_BOOTSTRAP": "1"})
    objects = [compile_ir(module, tmp_path / f"{module.stem}.o", target) for module in (program, library / "core.bc")]
    assert execute(link(objects, tmp_path / "program", target), target) == EXPECTED
    run("llvm-dwarfdump-22", "--verify", *objects)
