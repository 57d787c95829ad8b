"""slow_folder.py FOLDER MOUNT SECONDS: shows FOLDER at MOUNT, with a delay on each change, until it is terminated."""
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import fusepy

DELAYED = ("create", "write", "release", "rename")


def status(path: str) -> dict[str, int]:
    found = os.lstat(path)
    return {name: getattr(found, name) for name in ("st_mode", "st_size", "st_nlink", "st_uid", "st_gid")}


class SlowFolder:
    """What a writer of objects needs. fusepy asks for an attribute to see whether it is served, and then calls this."""

    use_ns = True

    def __init__(self, folder: str, delay: float) -> None:
        self._delay = delay
        self.getattr: Callable[..., Any] = lambda path, _=None: status(folder + path)
        self.create: Callable[..., Any] = lambda path, mode: os.open(folder + path, os.O_RDWR | os.O_CREAT, mode)
        self.write: Callable[..., Any] = lambda _, data, offset, file: os.pwrite(file, data, offset)
        self.release: Callable[..., Any] = lambda _, file: os.close(file)
        self.rename: Callable[..., Any] = lambda old, new: os.rename(folder + old, folder + new)
        self.unlink: Callable[..., Any] = lambda path: os.unlink(folder + path)
        self.mkdir: Callable[..., Any] = lambda path, mode: os.mkdir(folder + path, mode)

    def __call__(self, operation: str, *arguments: object) -> Any:
        if operation in DELAYED:
            time.sleep(self._delay)
        return getattr(self, operation)(*arguments)


if __name__ == "__main__":
    fusepy.FUSE(SlowFolder(os.path.abspath(sys.argv[1]), float(sys.argv[3])), sys.argv[2], foreground=True,
                big_writes=True)
