"""A few bytes that name a vast number are compiled or refused in little memory, and a refusal names the limit."""
import re

import pytest
from support import DAGMILL, run
from support.samples import HEADER


def function(body, parameters="ptr %p"):
    return f"define void @f({parameters}) {{\n{body}\nret void\n}}\n"


def assembly(*lines):
    return "".join(f'module asm "{line}"\n' for line in lines)


COMPILED = {
    "value number": function("%4000000000 = add i32 1, 1"),
    "block number": function("br label %4000000000\n4000000000:"),
    "node number": "!4000000000 = !{}\n!list = !{!4000000000}",
    "group number": "declare void @f() #4000000000\nattributes #4000000000 = { nounwind }",
    "global number": "@4000000000 = global i8 0",
    "zeros": "@g = global [2000000000 x i8] zeroinitializer",
    "inline copy": function("call void @llvm.memcpy.inline(ptr %p, ptr null, i32 2000000000, i1 false)"),
    "byval": function("call void %p(ptr byval([1000000000 x i8]) %p)"),
    "local label": assembly(".subsection 2000000000", "2000000000: .byte 1"),
}

REFUSED = {
    "vector": ("@g = global <65536 x i65536> splat (i65536 1)", "limit of 1048576 bytes"),
    "members": (function("store [1000000 x [1000000 x {}]] undef, ptr %p"), "limit of 1048576 members"),
    "result": (function("%x = load [2000000 x i8], ptr %p"), "limit of 1048576 members"),
    "argument": (function("call void %p([1000000 x i65536] undef)"), "limit of .* 16777216 bytes"),
    "parameter": (function("", "[1000000 x i65536] %x"), "limit of .* 16777216 bytes"),
    "type": ("@g = external global [4000000000 x [4000000000 x i8]]", r"2\^60"),
    "repeats": (assembly(".rept 2000000000", ".byte 1", ".endr"), "limit is 64 MiB"),
    "recursion": (assembly(".macro m", "m", "m", ".endm", "m"), "limit is 64 levels"),
    "filling": (assembly(".fill 2000000000, 8, 1"), "limit of 1 GiB"),
    "offset": (assembly("lui $2, %hi(f + 9223372036854775807)"), "limit of 48 bits"),
    "branch": (assembly("b f - 9223372036854775807 - 1"), "limit of 48 bits"),
    "field width": (assembly(".set mips32r2", "ins $2, $3, 1, 9223372036854775807"), "do not suit"),
    "padding": (assembly(".p2align 31"), "at most 16 MiB"),
    "parentheses": (assembly(".byte " + "(" * 10**5), "limit is 100 levels"),
}


def compile_in_little_memory(text, status):
    return run(DAGMILL, "--max-memory=8M", "-filetype=null", "-", input=HEADER + text, status=status).stderr


@pytest.mark.parametrize("name", COMPILED)
def test_compiled(name):
    assert not compile_in_little_memory(COMPILED[name], 0)


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name):
    text, message = REFUSED[name]
    assert re.search(message, compile_in_little_memory(text, 1))


@pytest.mark.parametrize("bits", [16, 128])
@pytest.mark.parametrize("use", ["call addrspace(1) void %p()", "indirectbr ptr addrspace(1) %p, [label %on]\non:",
                                 'call void asm "", "*m"(ptr addrspace(1) elementtype(i8) %p)'])
def test_a_pointer_that_fits_no_register(use, bits):
    text = f'target datalayout = "e-p:32:32-p1:{bits}:32"\n{function(use, "ptr addrspace(1) %p")}'
    assert f"through a pointer of {bits} bits" in compile_in_little_memory(text, 1)
