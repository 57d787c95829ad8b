"""Every form of a module is read the same."""
import re
import struct
from pathlib import Path

import pytest
from support import DAGMILL, TARGETS, bitcode, built, run

HERE = Path(__file__).parent
N64 = TARGETS["n64"]
SAMPLE = HERE / "sample.cpp"


def dump(module):
    return run(built("tests/ir/ir-dump"), module).stdout


def refusal(module):
    return run(built("tests/ir/ir-dump"), module, status=1).stderr


@pytest.mark.parametrize("name", ["everything", "old"])
def test_text(name):
    assert dump(HERE / f"{name}.ll") == (HERE / f"{name}.out").read_text()


def test_bitcode_of_llvm_22(tmp_path):
    run("llvm-as-22", HERE / "everything.ll", "-o", tmp_path / "m.bc")
    assert dump(tmp_path / "m.bc") == (HERE / "everything.out").read_text()


def test_bitcode_of_llvm_14(tmp_path):
    run("llvm-as-14", HERE / "old.ll", "-o", tmp_path / "m.bc")
    assert dump(tmp_path / "m.bc") == (HERE / "old.out").read_text()


@pytest.mark.parametrize("flags", [("-O2", "-g"), ("-O0", "-g", "-fno-discard-value-names")], ids=" ".join)
@pytest.mark.parametrize("version", [14, 16, 19, 22])
def test_text_and_bitcode_of_each_clang_agree(version, flags, tmp_path):
    binary = dump(bitcode(SAMPLE, tmp_path / "m.bc", N64, *flags, clang=f"clang-{version}"))
    assert dump(bitcode(SAMPLE, tmp_path / "m.ll", N64, *flags, "-S", clang=f"clang-{version}")) == binary
    for expected in ("landingpad", "indirectbr", "shufflevector", "atomicrmw", 'name="Grid<float, 3>"', " declare "):
        assert expected in binary


@pytest.mark.parametrize("flag", ["-flto", "-flto=thin"])
def test_link_time_bitcode(flag, tmp_path):
    module = bitcode(SAMPLE, tmp_path / "m.bc", N64, flag, "-g")
    run("ld.lld-22", "-shared", "--plugin-opt=emit-llvm", module, "-o", tmp_path / "linked.bc")
    for each in (module, tmp_path / "linked.bc"):
        run("llvm-dis-22", each, "-o", tmp_path / "m.ll")
        assert "function @_Z3mix" in dump(each) == dump(tmp_path / "m.ll")


SAVED = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "no final newline": bytes.rstrip,
    "tabs": lambda text: text.replace(b"\n  ", b"\n\t"),
    "comments": lambda text: text.replace(b"\n}\n", '\n  ; } café { "\n /* } " */\n}\n'.encode()),
    "one line": lambda text: b" ".join(text.split(b"\n")[1:]),
    "wide": lambda text: re.sub(rb"(?m)^  .*", lambda line: re.sub(rb"(,| =|\b(?:ptr|label)) ", rb"\1  ", line[0])
                                if b'"' not in line[0] else line[0], text),
    "many lines": lambda text: text.split(b"\n", 1)[1].replace(b", ", b"\n,\n").replace(b" = ", b"\n=\n"),
}


@pytest.mark.parametrize("form", SAVED)
def test_text_as_people_save_it(form, tmp_path):
    (tmp_path / "m.ll").write_bytes(SAVED[form]((HERE / "everything.ll").read_bytes()))
    assert dump(tmp_path / "m.ll") == (HERE / "everything.out").read_text()


@pytest.fixture(name="binary")
def fixture_binary(tmp_path):
    run("llvm-as-22", HERE / "everything.ll", "-o", tmp_path / "m.bc")
    return (tmp_path / "m.bc").read_bytes()


def test_wrapped_bitcode(binary, tmp_path):
    (tmp_path / "m").write_bytes(struct.pack("<5I", 0x0B17C0DE, 0, 20, len(binary), 0) + binary + bytes(12))
    assert dump(tmp_path / "m") == (HERE / "everything.out").read_text()


def test_two_modules(binary, tmp_path):
    (tmp_path / "joined").write_bytes(binary + binary)
    run("llvm-cat-22", "-b", tmp_path / "m.bc", tmp_path / "m.bc", "-o", tmp_path / "both")
    for name in ("joined", "both"):
        assert re.search(r"more than one module \(made by LLVM22", refusal(tmp_path / name))


def test_every_cut_says_truncated(binary, tmp_path):
    tool = built("tests/ir/ir-dump")
    for length in [*range(1, 48), *range(48, len(binary), 101), len(binary) - 1]:
        (tmp_path / "cut").write_bytes(binary[:length])
        assert "truncated" in run(tool, tmp_path / "cut", status=1).stderr, length


def with_producer(binary, name):
    """The file with another identification block: unabbreviated records, in a block with 2-bit codes."""
    def chunks(number):
        return [(number & 31 | 32, 6), *chunks(number >> 5)] if number > 31 else [(number, 6)]
    fields = [(3, 2), (1, 6), *chunks(len(name)), *(chunk for letter in name for chunk in chunks(letter)), (0, 2)]
    bits = int("".join(f"{value:0{width}b}" for value, width in reversed(fields)), 2)
    words = (sum(width for _, width in fields) + 31) // 32
    rest = binary[12 + 4 * struct.unpack_from("<I", binary, 8)[0]:]
    return binary[:4] + struct.pack("<2I", 1 | 13 << 2 | 2 << 10, words) + bits.to_bytes(4 * words, "little") + rest


def test_a_newer_producer_is_named_only_if_reading_fails(binary, tmp_path):
    (tmp_path / "m").write_bytes(with_producer(binary, b"LLVM31.0.0"))
    assert dump(tmp_path / "m") == (HERE / "everything.out").read_text()
    (tmp_path / "odd.ll").write_text("@g = external global x86_fp80")
    run("llvm-as-22", tmp_path / "odd.ll", "-o", tmp_path / "odd.bc")
    (tmp_path / "m").write_bytes(with_producer((tmp_path / "odd.bc").read_bytes(), b"LLVM31.0.0"))
    assert re.search("LLVM31.0.0.*14 to 22", refusal(tmp_path / "m"))


@pytest.mark.threads
def test_a_fault_that_a_worker_finds_among_many_globals_names_the_producer_too(tmp_path):
    lines = [f"@g{i} = external global {'x86_fp80' if i == 7000 else 'i32'}" for i in range(9000)]
    run("llvm-as-22", "-o", tmp_path / "m.bc", input="\n".join(lines))
    (tmp_path / "m").write_bytes(with_producer((tmp_path / "m.bc").read_bytes(), b"LLVM31.0.0"))
    result = run(DAGMILL, "-mtriple=mipsel", "-j4", "-filetype=null", tmp_path / "m", status=1)
    assert re.search("LLVM31.0.0.*14 to 22.*x86_fp80", result.stderr)


def test_unnamed_functions_count_from_one(tmp_path):
    (tmp_path / "m.ll").write_text("@0 = global i8 0\n@1 = global i8 0\n"
                                   "define void @2() { ret void }\ndefine void @3() { ret void }\n")
    assert re.findall(r"@(__unnamed_\w+)", dump(tmp_path / "m.ll")) == ["__unnamed_data_0", "__unnamed_data_1",
                                                                        "__unnamed_1", "__unnamed_2"]


# Up to seven digits before a blank, a comma or a line's end are read as one word; the rest take the general path.
@pytest.mark.parametrize("after", [" ", "", ";\n", "\t", "\r\n", "\n"], ids=repr)
@pytest.mark.parametrize("number", ["1", "007", "90", "1234567", "9999999", "12345678", "1234567890"])
def test_a_number_names_one_value_however_it_ends(number, after, tmp_path):
    def module(name, spelling):
        path = tmp_path / "m.ll"
        path.write_text(f"define ptr @f(ptr %p) {{\n  %{spelling}{after}= load ptr, ptr %p\n"
                        f"  store ptr %{name}{after}, ptr %{spelling}{after}\n  ret ptr %{name}{after}}}\n")
        return path
    assert dump(module(int(number), number)) == dump(module(1, 1))
