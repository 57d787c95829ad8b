"""Compiles LLVM IR to ELF objects, in this process and without the GIL.

    code = dagmill.compile(llvm_ir, ["-O3", "-mcpu=gfx942"])
"""
import ctypes
import os
import sys
import warnings
from collections.abc import Iterable
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from pathlib import Path

__all__ = ["CompileWarning", "Error", "InputError", "InternalError", "UnsupportedError", "build_identity", "check_flag",
           "compile"]


class Error(Exception):
    """A compilation failed. The text is what the command would print."""


class InputError(Error):
    """Malformed IR, or a wrong flag."""


class UnsupportedError(Error):
    """Valid IR that dagmill refuses."""


class InternalError(Error):
    """A bug in dagmill."""


class CompileWarning(UserWarning):
    pass


# The declarations of dagmill.h. Of a diagnostic, which the library allocates, only the first fields are needed.

_ERRORS = {1: InputError, 2: UnsupportedError, 5: InternalError}
_WARNING, _LISTING = 1, 2


class _PoolSettings(ctypes.Structure):
    _fields_ = [("threads", c_uint), ("max_memory", c_uint64), ("allocator", c_void_p * 3), ("tokens", c_void_p * 3)]


class _Job(ctypes.Structure):
    _fields_ = [("input_path", c_char_p), ("input", c_char_p), ("input_size", c_size_t), ("output_path", c_char_p),
                ("flags", POINTER(c_char_p)), ("shard_index", c_uint), ("shard_count", c_uint), ("status", c_int),
                ("output", c_void_p), ("output_size", c_uint64), ("functions", c_uint64), ("was_cached", c_bool)]


class _Diagnostic(ctypes.Structure):
    _fields_ = [("severity", c_int), ("job", c_void_p), ("file", c_char_p), ("line", c_uint), ("column", c_uint),
                ("symbol", c_char_p), ("message", c_char_p), ("text", c_char_p)]


_FIGURES = ("wave_size", "sgprs", "vgprs", "agprs", "occupancy", "lds_bytes", "scratch_bytes", "has_dynamic_stack",
            "sgpr_spills", "vgpr_spills", "sgpr_loop_spills", "vgpr_loop_spills")


class _Kernel(ctypes.Structure):
    _fields_ = [("job", c_void_p), ("name", c_char_p), *((figure, c_uint32) for figure in _FIGURES)]


_OnKernel = ctypes.CFUNCTYPE(None, c_void_p, POINTER(_Kernel))
_OnDiagnostic = ctypes.CFUNCTYPE(None, c_void_p, POINTER(_Diagnostic))
_OnProfile = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_size_t)


class _Run(ctypes.Structure):
    _fields_ = [("diagnostic", _OnDiagnostic), ("progress", c_void_p), ("profile", _OnProfile), ("context", c_void_p),
                ("keep_going", c_bool), ("create_folders", c_bool), ("cache_folder", c_char_p),
                ("cache_limit", c_uint64)]


def _load() -> ctypes.CDLL:
    """A wheel and a build folder hold the library beside this file. An installation has it on the system's path."""
    beside = Path(__file__).with_name("libdagmill.so.0")
    try:
        library = ctypes.CDLL(str(beside) if beside.exists() else beside.name)
    except OSError as error:
        raise ImportError(f"cannot load dagmill's library: {error}") from error
    for name, result, parameters in (
            ("dagmill_pool_create", c_void_p, [POINTER(_PoolSettings)]),
            ("dagmill_pool_destroy", None, [c_void_p]),
            ("dagmill_pool_report_kernels", None, [c_void_p, _OnKernel]),
            ("dagmill_compile", c_int, [c_void_p, POINTER(_Job), c_size_t, POINTER(_Run)]),
            ("dagmill_release_output", None, [c_void_p, POINTER(_Job)]),
            ("dagmill_check_flag", c_bool, [c_char_p, c_char_p, c_size_t]),
            ("dagmill_build_identity", None, [c_char_p])):
        library_function = getattr(library, name)
        library_function.restype, library_function.argtypes = result, parameters
    return library


_library = _load()


def _c_string(text: str | os.PathLike[str]) -> bytes:
    if b"\0" in (encoded := os.fsencode(text)):
        raise ValueError(f"embedded null byte in {text!r}")
    return encoded


def _bytes_at(address: int | None, size: int) -> bytes:
    """ctypes.string_at takes only an int's worth."""
    return bytes((ctypes.c_char * size).from_address(address)) if address else b""


def build_identity() -> str:
    """Differs between any two builds of the library, so it belongs in the key of a cache."""
    identity = ctypes.create_string_buffer(33)
    _library.dagmill_build_identity(identity)
    return identity.value.decode()


def check_flag(flag: str) -> None:
    """Raises InputError unless `compile` takes the flag."""
    why = ctypes.create_string_buffer(1024)
    if not _library.dagmill_check_flag(_c_string(flag), why, len(why)):
        raise InputError(why.value.decode(errors="replace"))


def _run_job(job: _Job, run: _Run, threads: int, kernels: dict[str, dict[str, int]] | None) -> bytes:
    # A pool for each call leaves no thread behind, so the process may fork.
    pool = _library.dagmill_pool_create(_PoolSettings(threads=threads))
    if not pool:
        raise MemoryError
    try:
        if kernels is not None:
            note = kernels.update
            on_kernel = _OnKernel(lambda _, kernel: note(
                {kernel[0].name.decode(errors="replace"): {name: getattr(kernel[0], name) for name in _FIGURES}}))
            _library.dagmill_pool_report_kernels(pool, on_kernel)
        _library.dagmill_compile(pool, job, 1, run)
        return _bytes_at(job.output, job.output_size)
    finally:
        _library.dagmill_release_output(pool, job)
        _library.dagmill_pool_destroy(pool)


def compile(module: bytes | str | os.PathLike[str], flags: Iterable[str] = (), *, name: str = "<memory>",
            threads: int = 0, profile: os.PathLike[str] | None = None,
            kernels: dict[str, dict[str, int]] | None = None) -> bytes:
    """Returns a relocatable object, or assembly text under "-filetype=asm".

    `module` is bitcode, the text of IR, or a Path; `name` stands for one in memory in messages. `flags` are the
    command's for code generation. `threads` defaults to the processors available. `profile` gets a file for
    `dagmill report`. `kernels` gets each GPU kernel's registers, occupancy, scratch and spills, by its name. Warnings
    are CompileWarning, and a failure raises Error.
    """
    if isinstance(flags, str):
        raise TypeError("flags must be a list of strings, not one string")
    if threads < 0:
        raise ValueError("threads must not be negative")
    words = [_c_string(flag) for flag in flags]
    job = _Job(flags=(c_char_p * (len(words) + 1))(*words))
    if isinstance(module, os.PathLike):
        job.input_path = _c_string(Path(module).absolute())  # "-" would be standard input
    else:
        contents = module.encode() if isinstance(module, str) else bytes(module)
        job.input_path, job.input, job.input_size = _c_string(name), contents, len(contents)

    # An exception could not pass through the library, so the callbacks only collect.
    messages: list[tuple[int, bytes]] = []
    recordings: list[bytes] = []
    run = _Run(diagnostic=_OnDiagnostic(lambda _, said: messages.append((said[0].severity, said[0].text))))
    if profile is not None:
        run.profile = _OnProfile(lambda _, json, size: recordings.append(_bytes_at(json, size)))
    output = _run_job(job, run, threads, kernels)

    errors = []
    for severity, encoded in messages:
        text = encoded.decode(errors="replace")
        if severity == _LISTING:
            sys.stderr.write(text)
        elif severity == _WARNING:
            warnings.warn(text.rstrip(), CompileWarning, stacklevel=2)
        else:
            errors.append(text.rstrip())
    if job.status:
        raise _ERRORS.get(job.status, Error)("\n".join(errors))
    if profile is not None:
        Path(profile).write_bytes(b"".join(recordings))
    return output
