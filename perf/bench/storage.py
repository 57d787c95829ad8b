"""Writing many objects, on the working folder's storage and on a model of slow storage."""
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inputs import PIC
from measure import Bench, Command, Missing, Table, output
from scale import write_small_modules

DELAY_SECONDS = 0.001
# A worker opens no ring with so few descriptors; see has_descriptors in driver/publish.c.
FEW_DESCRIPTORS = 24


@contextmanager
def slow_folder(mount: Path) -> Iterator[None]:
    behind = Path("behind")
    behind.mkdir()
    mount.mkdir()
    command: Command = [sys.executable, "-B", Path(__file__).with_name("slow_folder.py"), behind, mount]
    with subprocess.Popen([*command, str(DELAY_SECONDS)]) as server:
        try:
            while not mount.is_mount():
                if server.poll() is not None:
                    raise Missing("the right to mount a FUSE folder")
                time.sleep(0.01)
            yield
        finally:
            server.terminate()


def compare(bench: Bench, table: Table, name: str, folder: str) -> None:
    command: Command = [bench.dagmill, "-j1", "--quiet", PIC, f"--out-dir={folder}", "in"]
    output(*command)  # so that both replace files, which costs more than making them
    direct, usual = bench.race(["prlimit", f"--nofile={FEW_DESCRIPTORS}", *command], ["prlimit", *command])
    table.row(name, direct.wall * 1000, usual.wall * 1000, direct.wall / usual.wall)


def measure(bench: Bench) -> None:
    """Small modules on fast and slow storage, with and without a worker's ring."""
    count = bench.scaled(200)
    write_small_modules(bench, count)
    table = Table(f"{count:,} modules, wall time", ("no ring, ms", ".0f"), ("as usual, ms", ".0f"), ("gain", ".2f"))
    compare(bench, table, "the working folder", "out")
    with slow_folder(Path("slow")):
        compare(bench, table, f"FUSE, {DELAY_SECONDS * 1000:g} ms for each change", "slow")
