"""What the MIPS tests share."""
from support import run


def module_asm(text):
    """A module that holds only this assembly."""
    escaped = text.replace("\\", "\\5C").replace('"', "\\22")
    return "".join(f'module asm "{line}"\n' for line in escaped.splitlines())


def section_bytes(code, name=".text"):
    out = code.with_suffix(".bin")
    run("llvm-objcopy-22", f"--dump-section={name}={out}", code, "/dev/null")
    return out.read_bytes()
