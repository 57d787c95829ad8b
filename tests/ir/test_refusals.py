"""Malformed input is refused, with its cause and its place."""
import gzip
import re

import pytest
from support import built, run


def function(body, header="i32 @f(i32 %a, ptr %p, i1 %c)"):
    return f"define {header} {{\n{body}\n}}\n"


EH = "void @f(ptr %p) personality ptr @f"
PAD = "pad:\n%e = landingpad i32 cleanup\nret void"

# The text, the line of the error, and its message. LLVM's verifier, not its parser, finds those of VERIFIED.
VERIFIED = {
    "use before definition": (function("%x = add i32 %y, 1\n%y = add i32 %a, 1\nret i32 %x"), 2, "dominate"),
    "own operand": (function("%x = add i32 %x, 1\nret i32 %x"), 2, "dominate"),
    "one arm": (function("br i1 %c, label %t, label %j\nt:\n%x = add i32 1, 1\nbr label %j\nj:\nret i32 %x"),
                7, "dominate"),
    "from dead code": (function("br label %j\nt:\n%x = add i32 1, 1\nbr label %j\nj:\nret i32 %x"), 7, "dominate"),
    "phi input": (function("br i1 %c, label %t, label %j\nt:\n%x = add i32 1, 1\nbr label %j\nj:\n"
                           "%y = phi i32 [%x, %0], [%x, %t]\nret i32 %y"), 7, "dominate"),
    "invoke's result in its pad": (function("%x = invoke i32 %p() to label %n unwind label %pad\nn:\nret void\npad:\n"
                                            "%e = landingpad i32 cleanup\nresume i32 %x", EH), 7, "dominate"),
    "short phi": (function("br i1 %c, label %j, label %j\nj:\n%x = phi i32 [1, %0]\nret i32 %x"),
                  4, "2 predecessors"),
    "phi of a stranger": (function("br label %j\nj:\n%x = phi i32 [1, %j]\nret i32 %x"), 4, "no value for"),
    "phi with two minds": (function("br i1 %c, label %j, label %j\nj:\n%x = phi i32 [1, %0], [2, %0]\nret i32 %x"),
                           4, "different values"),
    "late phi": (function("br label %j\nj:\n%y = add i32 1, 1\n%x = phi i32 [1, %0]\nret i32 %x"),
                 5, "phi comes after"),
    "branch to the entry": (function("e:\nbr label %e"), 3, "entry block"),
    "pad without invoke": (function(f"br label %pad\n{PAD}", EH), 4, "only invokes"),
    "invoke without pad": (function("invoke void %p() to label %n unwind label %n\nn:\nret void", EH),
                           2, "landingpad"),
    "no personality": (function(f"invoke void %p() to label %n unwind label %pad\nn:\nret void\n{PAD}",
                                "void @f(ptr %p)"), 6, "personality"),
    "odd atomic": (function("%x = load atomic i24, ptr %p seq_cst, align 4\nret i32 0"), 2, "'load'.*i24"),
    "alias cycle": ("@a = alias i8, ptr @b\n@b = alias i8, ptr @a", 0, "cycle"),
    "common with a value": ("@g = common global i8 1", 1, "'g' is common"),
}

PARSED = {
    "wrong type": (function("ret i32 %c"), 2, "'%c' has type i1, but is used as i32"),
    "wrong type ahead": (function("br label %j\nk:\nret i32 %x\nj:\n%x = add i8 1, 1\nbr label %k"), 4, "has type i8"),
    "wrong result": (function("ret i1 %c"), 2, "result type is i32"),
    "undefined value": (function("ret i32 %nothing"), 2, "'%nothing' is not defined"),
    "undefined block": (function("br label %nowhere"), 2, "'%nowhere' is not defined"),
    "undefined global": (function("call void @g()\nret i32 0"), 2, "'@g' is not declared"),
    "undefined type": ("@g = external global %t", 1, "'%t' is not defined"),
    "undefined node": ("!list = !{!3}", 1, "'!3' is not defined"),
    "undefined comdat": ("@g = global i8 0, comdat", 1, "comdat"),
    "value twice": (function("%a = add i32 1, 1\nret i32 0"), 2, "twice"),
    "global twice": ("@g = global i8 0\n@g = global i8 1", 2, "twice"),
    "case twice": (function("switch i32 %a, label %j [i32 1, label %j i32 1, label %j]\nj:\nret i32 0"),
                   2, "same case"),
    **{f"i{bits} case twice, far apart": (function(
        f"switch i{bits} 0, label %j [" + " ".join(f"i{bits} {n % 99 << bits - 8}, label %j" for n in range(100))
        + "]\nj:\nret i32 0"), 2, "same case") for bits in (32, 100)},
    "number taken": (function("%0 = add i32 1, 1\nret i32 0"), 2, "number 0 is taken"),
    "named store": (function("%x = store i32 1, ptr %p\nret i32 0"), 2, "no value"),
    "no terminator": (function("%x = add i32 1, 1"), 3, "terminator"),
    "misspelt": (function("%x = ad i32 1, 1\nret i32 0"), 2, "expected an instruction"),
    "wrong flag": (function("%x = xor nsw i32 1, 1\nret i32 0"), 2, "flags"),
    "float add of integers": (function("%x = fadd i32 %a, %a\nret i32 0"), 2, "'fadd'"),
    "narrowing zext": (function("%x = zext i32 %a to i8\nret i32 0"), 2, "'zext'.*i32.*i8"),
    "field out of range": (function("%x = getelementptr {i8}, ptr %p, i32 0, i32 1\nret i32 0"), 2, "getelementptr"),
    "lane out of range": (function("%x = shufflevector <1 x i8> undef, <1 x i8> undef, <1 x i32> <i32 2>\nret i32 0"),
                          2, "shufflevector"),
    "member out of range": (function("%x = extractvalue {i8} undef, 1\nret i32 0"), 2, "no member 1"),
    "too few arguments": (function("call void (i32) %p()\nret i32 0"), 2, "'call'"),
    "intrinsic's types": (function("%x = call i32 @llvm.smax(i32 1, i8 2)\nret i32 0"), 2, "llvm.smax"),
    "intrinsic's constant": (function("%x = call i32 @llvm.ctlz(i32 1, i1 %c)\nret i32 0"), 2, "llvm.ctlz"),
    "inexact float": ("@g = global float 0.1", 1, "type float"),
    "short string": ('@g = global [3 x i8] c"ab"', 1, "2 bytes"),
    "long array": ("@g = global [1 x i8] [i8 1, i8 2]", 1, "expected ']'"),
    "type in itself": ("%t = type {%t}", 1, "contains itself"),
    "junk after a body": (function("ret i32 0") + "junk", 4, "expected a definition"),
    "open body": ("define void @f() {\nret void\n", 1, "truncated"),
    "open string": ('\n@g = global [1 x i8] c"a', 2, "truncated"),
    "bad datalayout": ('target datalayout = "p:32:7"', 0, "p:32:7"),
    "too large": ('target datalayout = "p:32:32"\n@vast = global [4294967296 x i8] zeroinitializer', 2, "vast"),
    "wide integer": ("@g = external global i65537", 1, "limit of 65536"),
    "long vector": ("@g = external global <65537 x i8>", 1, "limit of 65536"),
    "deep type": ("@g = external global " + "{" * 10**6 + "i8" + "}" * 10**6, 1, "more than 250 deep"),
    "deep constant": ("@g = global i8 " + "add (i8 1, i8 " * 10**5 + "1" + ")" * 10**5, 1, "more than 250 deep"),
    "scalable vector": ("@g = external global <vscale x 2 x i8>", 1, "scalable"),
    "C source": ("#include <stdio.h>\nint main(void) {}", 1, "clang -emit-llvm"),
}


def refusal(path):
    return run(built("tests/ir/ir-dump"), path, status=1).stderr


@pytest.mark.parametrize("name", [*VERIFIED, *PARSED])
def test_text(name, tmp_path):
    text, line, message = {**VERIFIED, **PARSED}[name]
    (tmp_path / "m.ll").write_text(text)
    assert re.match(rf"{line}:\d+: .*{message}", refusal(tmp_path / "m.ll"))


@pytest.mark.parametrize("name", VERIFIED)
def test_bitcode(name, tmp_path):
    text, _, message = VERIFIED[name]
    run("llvm-as-22", "--disable-verify", "-o", tmp_path / "m.bc", input=text)
    assert re.search(message, refusal(tmp_path / "m.bc"))


def test_the_caret_is_under_the_cause(tmp_path):
    (tmp_path / "m.ll").write_bytes('define void @f() {\r\n\t%"é" = add i8 1, %b\r\nret void }'.encode())
    assert refusal(tmp_path / "m.ll").splitlines()[1:] == ['\t%"é" = add i8 1, %b', "\t" + " " * 17 + "^"]


@pytest.mark.parametrize(("data", "message"), [
    (b"", "empty"), (b"\x7fELF\1\1\1" + bytes(60), "ELF object"), (gzip.compress(b"text"), "gzip"),
    ("; text".encode("utf-16"), "UTF-16"), (b"!<arch>\n", "archive"), (b"\1\2\0\3", "neither"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_other_kinds_of_file(data, message, tmp_path):
    (tmp_path / "m").write_bytes(data)
    assert message in refusal(tmp_path / "m")
