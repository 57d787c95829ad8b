#!/usr/bin/python3
"""Compiles many modules, or the shards of one, on a Dask cluster. Workers need dagmill, but no shared files."""
import argparse
import hashlib
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, LocalCluster, as_completed

MODULES_IN_FLIGHT_PER_THREAD = 4


class Refusal(Exception):
    """An error that is complete as a message."""


@dataclass(frozen=True)
class Tool:
    """The dagmill that a worker runs, and the build that it must be."""

    command: str
    version: str

    def check(self) -> None:
        found = version_of(self.command)
        if found != self.version:
            raise Refusal(f"a worker has '{found}', but this machine has '{self.version}'")

    def run(self, name: str, arguments: Sequence[str], data: bytes = b"") -> tuple[bytes, str]:
        """Returns the output and the warnings. It checks each time, because workers may join at any time."""
        self.check()
        result = subprocess.run([self.command, *arguments, "-j1", "-o", "-"], input=data, capture_output=True)
        messages = result.stderr.decode(errors="replace").replace("<stdin>", name)
        if result.returncode:
            raise Refusal(messages.strip().removeprefix("dagmill: error: ") or f"{name}: dagmill was killed")
        return result.stdout, messages


@dataclass(frozen=True)
class Module:
    """A line of `dagmill --dry-run`."""

    input: str
    flags: list[str]
    output: str | None = None
    archive: str | None = None
    offset: int = 0
    size: int = -1

    def read(self) -> bytes:
        if self.input == "-":
            return sys.stdin.buffer.read()
        with open(self.archive or self.input, "rb") as file:
            if self.offset:
                file.seek(self.offset)
            return file.read(self.size)


def version_of(command: str) -> str:
    try:
        return subprocess.run([command, "--version"], capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError) as error:
        raise Refusal(f"cannot run '{command}': {error}") from None


def merge(tool: Tool, name: str, shards: list[tuple[bytes, str]]) -> tuple[bytes, str]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.shard") for index in range(len(shards))]
        for path, (data, _) in zip(paths, shards):
            path.write_bytes(data)
        return tool.run(name, ["merge", *map(str, paths)])


def submit(client: Any, tool: Tool, source: Module, flags: list[str], shards: int) -> Any:
    data = source.read()
    flags = [*flags, *source.flags]
    # A task rather than scattered data: the scheduler can then supply it again if its worker dies.
    module = client.submit(bytes, data, key=f"module-{hashlib.sha256(data).hexdigest()}")
    if shards == 1:
        return client.submit(tool.run, source.input, [*flags, "-"], module, pure=False)
    parts = [client.submit(tool.run, source.input, [*flags, f"--shard={index}/{shards}", "-"], module, pure=False)
             for index in range(shards)]
    return client.submit(merge, tool, source.input, parts, pure=False)


def write_whole(path: Path, data: bytes) -> None:
    if str(path) == "-":
        sys.stdout.buffer.write(data)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and not path.is_file():
        path.write_bytes(data)
        return
    path = path.resolve()
    temporary = path.with_name(f".dagmill-{os.getpid():x}.tmp")
    try:
        temporary.write_bytes(data)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def list_modules(command: str, options: argparse.Namespace, flags: list[str]) -> list[Module]:
    """The command itself picks the modules and names their outputs, and refuses what it would in a local run."""
    places = {"-o": options.output, "--out-dir": options.out_dir, "--manifest": options.manifest}
    words = [f"{flag}={value}" for flag, value in places.items() if value]
    result = subprocess.run([command, "--dry-run", *words, *flags, "--", *options.inputs], capture_output=True)
    if result.returncode:
        raise Refusal(result.stderr.decode(errors="replace").strip().removeprefix("dagmill: error: "))
    return [Module(**json.loads(line)) for line in result.stdout.splitlines()]


def compile_all(client: Any, tool: Tool, plan: list[Module], flags: list[str], options: argparse.Namespace) -> int:
    """Returns the number of modules that failed."""
    threads = max(sum(client.nthreads().values()), 1)
    shards = options.shards or max(threads // len(plan), 1)
    waiting, running, failures = list(reversed(plan)), as_completed(), 0
    outputs: dict[Any, str | None] = {}
    while waiting or outputs:
        try:
            if waiting and len(outputs) < MODULES_IN_FLIGHT_PER_THREAD * threads:
                module = waiting.pop()
                future = submit(client, tool, module, flags, shards)
                outputs[future] = module.output
                running.add(future)
                continue
            future = next(running)
            output = outputs.pop(future)
            data, messages = future.result()
            sys.stderr.write(messages)
            if output:
                write_whole(Path(output), data)
        except (Refusal, OSError, KilledWorker) as error:
            print(f"dagmill-cluster: error: {error}", file=sys.stderr)
            failures += 1
            if not options.keep_going:
                break
    return failures


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Flags after -- go to dagmill, such as -- -O1.")
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="a module, a folder, an archive or @FILE")
    parser.add_argument("--manifest", metavar="FILE", help="compile the modules that a JSON file lists")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-o", dest="output", type=Path, metavar="FILE", help="the output of a single module")
    where.add_argument("--out-dir", type=Path, metavar="DIR", help="write outputs under DIR, keeping relative paths")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler (default: a cluster on this machine)")
    parser.add_argument("--workers", type=positive, metavar="N", help="the size of the cluster on this machine")
    parser.add_argument("--shards", type=positive, metavar="N", help="parts per module (default: to fill the cluster)")
    parser.add_argument("--keep-going", action="store_true", help="go on with the other modules after an error")
    beside = Path(sys.argv[0]).with_name("dagmill")
    parser.add_argument("--dagmill", default=str(beside.absolute()) if beside.exists() else "dagmill", metavar="PATH",
                        help="the command here, whose build every worker must have")
    parser.add_argument("--worker-dagmill", metavar="PATH", help="the command on the workers (default: the same)")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    return parser.parse_args(words[:split]), words[split + 1:]


def main() -> int:
    options, flags = parse_arguments()
    command = os.path.abspath(shutil.which(options.dagmill) or options.dagmill)
    tool = Tool(options.worker_dagmill or command, version_of(command))
    plan = list_modules(command, options, flags)
    if not plan:
        return 0
    with ExitStack() as stack:
        cluster = options.scheduler or stack.enter_context(LocalCluster(
            n_workers=options.workers or len(os.sched_getaffinity(0)), threads_per_worker=1, processes=False,
            host="127.0.0.1", protocol="tcp", dashboard_address="127.0.0.1:0", silence_logs=logging.ERROR,
            local_directory=stack.enter_context(tempfile.TemporaryDirectory())))
        client = stack.enter_context(Client(cluster))
        client.run(tool.check)
        failures = compile_all(client, tool, plan, flags, options)
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Refusal, OSError) as refusal:
        sys.exit(f"dagmill-cluster: error: {refusal}")
    except KeyboardInterrupt:
        sys.exit(130)
