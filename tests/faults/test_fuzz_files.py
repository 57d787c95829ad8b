"""Fuzzes archives, flag files, sealed files and stored fragments. FUZZ_SECONDS=900 makes it a long run."""
import os
import struct
from collections.abc import Iterator
from pathlib import Path

import pytest
from support import DAGMILL, ROOT, bitcode, run
from support.samples import TARGET

SOURCES = ["tests/faults/fuzz_files.c", "cli/flag_file.c",
           *(f"base/{name}.c" for name in "arena array buffer failure map sort".split()),
           *(f"io/{name}.c" for name in "archive elf fragment input object output packed resolve ring sealed section "
                                        "stream temporary".split())]


def batches_of(shard: bytes) -> Iterator[bytes]:
    at = 32 + 8 + 40  # the seal, then the header with its length
    while at < len(shard) - 16:
        size = struct.unpack_from("<Q", shard, at + 8)[0]
        yield shard[at + 16:at + 16 + size]
        at += 16 + size


def seeds(folder: Path) -> Iterator[bytes]:
    (folder / "a_member_with_a_long_name").write_text("odd")
    for form in ("gnu", "bsd"):
        run("llvm-ar-22", f"--format={form}", "qc", f"{form}.a", "a_member_with_a_long_name", cwd=folder)
        yield b"\0" + (folder / f"{form}.a").read_bytes()
    yield b"\1-O1 'a b' \"c\\\" d\"\r\n@more --flagfile=x\n"
    for name in ("aliases", "label_table"):
        module = bitcode(ROOT / f"tests/run/data/{name}.c", folder / "m.bc", TARGET, "-g", "-fexceptions")
        for index in range(1, 4):
            shard = run(DAGMILL, module, f"--shard={index}/4", "-o", "-", text=False).stdout
            yield b"\2" + shard
            yield from (bytes([3 + 20 * index]) + batch for batch in batches_of(shard))


@pytest.mark.outside
def test_no_input_crashes_a_parser(tmp_path: Path) -> None:
    (tmp_path / "corpus").mkdir()
    for index, seed in enumerate(seeds(tmp_path)):
        (tmp_path / f"corpus/{index}").write_bytes(seed)
    run("clang-14", "-O1", "-gline-tables-only", "-D_GNU_SOURCE", "-I.", "-Iinclude", "-fno-sanitize-recover=all",
        "-fsanitize=fuzzer,address,undefined", *SOURCES, "-luring", "-o", tmp_path / "fuzz", cwd=ROOT, timeout=900)
    seconds = int(os.environ.get("FUZZ_SECONDS", 0))
    length = [f"-max_total_time={seconds}"] if seconds else ["-runs=30000", "-seed=1"]
    assert "Done " in run("./fuzz", "corpus", "-timeout=60", *length, cwd=tmp_path, timeout=seconds + 900).stderr
