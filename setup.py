"""Puts the library inside the wheel: from the Meson build folder that $DAGMILL_BUILD names, or else from a new one."""
import os
import re
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

LIBRARY = "libdagmill.so.0"
RELEASE = ["--buildtype=release", "-Db_lto=true", "-Dwerror=false", "-Dtests=false", "-Djemalloc=false",
           "-Dclang_plugin=disabled"]


class BuildWithLibrary(build_py):  # type: ignore[misc]
    def run(self) -> None:
        super().run()
        with tempfile.TemporaryDirectory() as fresh:
            folder = os.environ.get("DAGMILL_BUILD", fresh)
            if folder == fresh:
                subprocess.run(["meson", "setup", folder, *RELEASE], check=True)
                subprocess.run(["ninja", "-C", folder, LIBRARY], check=True)
            self.copy_file(os.path.join(folder, LIBRARY), os.path.join(self.build_lib, "dagmill", LIBRARY))


# The library is bound to a platform, but to no version of Python.
setup(version=re.findall(r'DAGMILL_VERSION "(.*)"', Path("include/dagmill.h").read_text())[0],
      cmdclass={"build_py": BuildWithLibrary},
      options={"bdist_wheel": {"plat_name": sysconfig.get_platform()}, "build": {"build_base": "build-wheel"}})
