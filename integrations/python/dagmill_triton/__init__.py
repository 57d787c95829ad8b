"""Importing this makes dagmill Triton's code generator for AMD GPUs, in place of LLVM's."""
import os
import re
import shlex
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dagmill
import triton
from triton import knobs
from triton._C.libtriton import amd
from triton.backends.amd.compiler import HIPBackend

__all__ = ["FallbackWarning"]

Stage = Callable[[Any, dict[str, Any]], Any]

# The stages and their options are Triton's private matter, and change with its versions.
if not triton.__version__.startswith("3.6."):
    raise ImportError(f"dagmill_triton needs Triton 3.6, but this is {triton.__version__}")


class FallbackWarning(UserWarning):
    """dagmill refused a kernel, and LLVM compiled it."""


def _read_environment() -> tuple[list[str], Path | None]:
    """The flags of code generation in $DAGMILL_FLAGS, and the folder for profiles."""
    flags, profiles = [], None
    for flag in shlex.split(os.environ.get("DAGMILL_FLAGS", "")):
        if folder := re.fullmatch(r"--?profile=(.+)", flag):
            profiles = Path(folder[1])
        elif not re.fullmatch(r"--?(j=?\d+|cache=.+|ignore=.+)", flag):  # those are for the clang plugin
            dagmill.check_flag(flag)
            flags.append(flag)
    return flags, profiles


def _flags_for(options: Any) -> list[str]:
    """What Triton gives LLVM's target machine. Denormals, waves and sizes are attributes in the IR."""
    is_optimized = os.environ.get("DISABLE_LLVM_OPT", "").lower() not in ("1", "on", "true")
    flags = ["-O3" if is_optimized else "-O0", f"-mtriple={amd.TARGET_TRIPLE}", f"-mcpu={options.arch}",
             "-relocation-model=pic", "-trap-unreachable",
             f"-fp-contract={'fast' if options.enable_fp_fusion else 'on'}"]
    if options.arch.startswith("gfx11"):
        flags.append("-mattr=-real-true16")
    if knobs.compilation.enable_asan:
        flags.append("-mattr=+xnack")
    return flags


def _link(code: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        relocatable, shared = Path(folder, "kernel.o"), Path(folder, "kernel.hsaco")
        relocatable.write_bytes(code)
        amd.link_hsaco(str(relocatable), str(shared))
        return shared.read_bytes()


class _Compilation:
    """The last two stages of one kernel. The first makes both text and an object, which is quicker than assembling."""

    def __init__(self, stages: dict[str, Stage], options: Any) -> None:
        self.llvm_amdgcn, self.llvm_hsaco = stages["amdgcn"], stages["hsaco"]
        self.options = options
        self.text: str | None = None
        self.code = b""

    def amdgcn(self, module: str, metadata: dict[str, Any]) -> Any:
        (name,) = re.findall(r"define [^@\n]*\bamdgpu_kernel void @(\w+)", module)
        user_flags, profiles = _read_environment()
        flags = _flags_for(self.options) + user_flags
        if profiles:
            profiles.mkdir(parents=True, exist_ok=True)
        profile = profiles / f"{name[:150]}.{metadata['hash'][:16]}.json" if profiles else None
        kernels: dict[str, dict[str, int]] = {}
        try:
            self.code = dagmill.compile(module, flags, name=f"{name}.llir", threads=1, profile=profile, kernels=kernels)
            self.text = dagmill.compile(module, [*flags, "-filetype=asm"], name=f"{name}.llir", threads=1).decode()
        except (dagmill.UnsupportedError, dagmill.InputError) as refusal:  # Triton's IR is valid, even if we disagree
            warnings.warn(f"dagmill: {refusal}; using LLVM's back end", FallbackWarning)
            metadata["code_generator"] = "llvm"
            return self.llvm_amdgcn(module, metadata)
        metadata["name"] = name
        metadata["code_generator"] = "dagmill"
        metadata["resources"] = kernels[name]
        if knobs.amd.dump_amdgcn:
            print(self.text)
        return self.text

    def hsaco(self, text: str, metadata: dict[str, Any]) -> Any:
        """Other text is LLVM's after a refusal, or the user's under TRITON_KERNEL_OVERRIDE."""
        return _link(self.code) if text == self.text else self.llvm_hsaco(text, metadata)


_earlier_hook = knobs.runtime.add_stages_inspection_hook
_plain_hash = HIPBackend.hash


def _swap_stages(backend: Any, stages: dict[str, Stage], options: Any, *others: Any) -> None:
    if isinstance(backend, HIPBackend):
        compilation = _Compilation(stages, options)
        stages["amdgcn"], stages["hsaco"] = compilation.amdgcn, compilation.hsaco
    if _earlier_hook:
        _earlier_hook(backend, stages, options, *others)


def _hash(backend: Any) -> Any:
    """Part of the key of Triton's caches, which do not know of hooks. A later hook may or may not call ours."""
    hook = knobs.runtime.add_stages_inspection_hook
    if hook is _earlier_hook or hook is None:
        return _plain_hash(backend)
    flags, _ = _read_environment()
    return f"{_plain_hash(backend)}-dagmill-{dagmill.build_identity()}-{flags}-{hook is _swap_stages}"


knobs.runtime.add_stages_inspection_hook = _swap_stages
HIPBackend.hash = _hash
