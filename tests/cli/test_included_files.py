""".include and .incbin, and what builds must know of their files."""
import json

import pytest
from support import DAGMILL, run

MODULE = r'''target triple = "mipsel-linux-gnu"
module asm ".include \22macros.inc\22"
define void @f() {
  call void asm sideeffect "embed \22table bin\22", ""()
  ret void
}
'''
MACROS = '\ufeff.macro embed name\r\n.pushsection .embedded\r\n.incbin "\\name", 1, 4\r\n.popsection\r\n.endm\r\n'


@pytest.fixture(name="build")
def project(tmp_path):
    (tmp_path / "inc").mkdir()
    (tmp_path / "module.ll").write_text(MODULE)
    (tmp_path / "inc/macros.inc").write_text(MACROS)
    (tmp_path / "inc/table bin").write_text("-first")

    def build(status=0):
        result = run(DAGMILL, "-I", "inc", "--cache=cache", "-MD", "--report=report.json", "module.ll", "-o", "out.o",
                     cwd=tmp_path, status=status)
        if status:
            return result.stderr
        embedded = run("llvm-readelf-22", "-p", ".embedded", tmp_path / "out.o").stdout.split()[-1]
        return embedded, json.loads((tmp_path / "report.json").read_text())["cached"] == 1
    return build


def test_the_cache_and_the_depfile_follow_the_files(tmp_path, build):
    for is_cached in False, True:
        assert build() == ("firs", is_cached)
        assert (tmp_path / "out.d").read_text() == "out.o: module.ll inc/macros.inc inc/table\\ bin\n"
    (tmp_path / "inc/table bin").write_text("-second")
    assert build() == ("seco", False)
    (tmp_path / "table bin").write_text("-nearer")
    assert build() == ("near", False)
    (tmp_path / "table bin").unlink()
    assert build() == ("seco", True)


def test_bad_files_are_named(tmp_path, build):
    build()
    table = tmp_path / "inc/table bin"
    table.write_text("-a")
    assert "not that long" in build(1)
    table.unlink()
    assert "table bin\", 1, 4': there is no such file" in build(1)
    table.mkdir()
    assert "not a regular file" in build(1)
    (tmp_path / "inc/macros.inc").write_text('.include "macros.inc"')
    assert "expands too far" in build(1)


def test_shards_must_have_read_the_same_files(tmp_path):
    body = 'call void asm sideeffect ".incbin \\22word\\22", ""()\n' * 400
    (tmp_path / "module.ll").write_text("".join(f"define void @f{n}() {{\n{body}ret void\n}}\n" for n in range(16)))
    command = (DAGMILL, "-mtriple=mipsel", "module.ll")

    def merge(*words, status=0):
        for index, word in enumerate(words):
            (tmp_path / "word").write_text(word)
            run(*command, "--cache=cache", f"--shard={index}/2", "-o", index, cwd=tmp_path)
        return run(DAGMILL, "merge", "0", "1", "-o", "merged.o", cwd=tmp_path, status=status).stderr

    assert "and '0' were made from different versions of the file 'word'" in merge("old!", "new!", status=1)
    merge("new!", "new!")
    run(*command, cwd=tmp_path)
    assert (tmp_path / "merged.o").read_bytes() == (tmp_path / "module.o").read_bytes()
