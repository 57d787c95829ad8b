"""Files as people name, link and list them."""
import json
import os
from pathlib import Path

import pytest
from support import DAGMILL, run
from support.samples import object_of, sample


@pytest.mark.parametrize("other", ["{top}/out/m.o", "link/m.o", "new/../out/m.o", "dangling.o", "link/../out/m.o"])
@pytest.mark.parametrize("is_made", [False, True])
def test_two_spellings_of_one_output_are_refused(tmp_path: Path, other: str, is_made: bool) -> None:
    if is_made:
        (tmp_path / "out").mkdir()
    (tmp_path / "link").symlink_to("out")
    (tmp_path / "dangling.o").symlink_to("link/m.o")
    modules = [{"input": str(sample(tmp_path / f"{index}.ll")), "output": output.format(top=tmp_path)}
               for index, output in enumerate(["out/m.o", other])]
    (tmp_path / "list").write_text(json.dumps({"version": 1, "modules": modules}))
    assert "would both be written" in run(DAGMILL, "--manifest=list", cwd=tmp_path, status=1).stderr
    assert not (tmp_path / "out/m.o").exists()


def test_linked_folders_are_followed_but_not_in_circles(tmp_path: Path) -> None:
    sample(tmp_path / "in/real/a.ll")
    sample(tmp_path / "far/b.ll")
    for name, target in {"in/alias": "real", "in/far": "../far", "in/real/back": "..", "far/self": "."}.items():
        (tmp_path / name).symlink_to(target)
    run(DAGMILL, "in", "--out-dir=out", cwd=tmp_path)
    assert sorted(str(path.relative_to(tmp_path / "out/in")) for path in tmp_path.glob("out/**/*.o")) == [
        "alias/a.o", "far/b.o", "real/a.o"]
    assert len(run(DAGMILL, "in", "--dry-run", cwd=tmp_path).stdout.splitlines()) == 2


def test_the_members_of_a_thin_archive(tmp_path: Path) -> None:
    module = sample(tmp_path / "lib/m.ll")
    run("llvm-ar-22", "qcST", "lib/all.a", "lib/m.ll", cwd=tmp_path)
    run(DAGMILL, "lib/all.a", "--out-dir=out", cwd=tmp_path)
    assert (tmp_path / "out/lib/all/m.o").read_bytes() == object_of(module)


@pytest.mark.parametrize("text", ["my a.ll \nb.ll \n", "\tmy a.ll\t\r\nb.ll\r\n", "my a.ll\rb.ll\r", "'my a.ll' b.ll"])
def test_a_list_as_people_save_it(tmp_path: Path, text: str) -> None:
    sample(tmp_path / "my a.ll")
    sample(tmp_path / "b.ll")
    (tmp_path / "list").write_bytes(text.encode())
    lines = run(DAGMILL, "@list", "--dry-run", cwd=tmp_path).stdout.splitlines()
    assert [json.loads(line)["output"] for line in lines] == ["my a.o", "b.o"]


@pytest.mark.parametrize("name", ["a:b", "a=b", "a;b", "a b#$", "a|b%", "a\\ b", "a\tb", "a[1]", "a=b;c:d=e"])
def test_make_reads_the_depfile(tmp_path: Path, name: str) -> None:
    source, output = sample(tmp_path / f"{name}.ll"), tmp_path / f"{name.replace('%', '').replace(chr(9), '')}.o"
    (tmp_path / "a1.ll").touch()
    run(DAGMILL, source.name, "-o", output.name, "-MF", "deps", cwd=tmp_path)
    (tmp_path / "Makefile").write_text("include deps\n%.o:\n\t@echo rebuilt\n")
    later = output.stat().st_mtime + 10
    os.utime(output, (later, later))
    assert "rebuilt" not in run("make", "-r", cwd=tmp_path).stdout
    os.utime(source, (later + 10, later + 10))
    assert "rebuilt" in run("make", "-r", cwd=tmp_path).stdout


@pytest.mark.parametrize("name, contents, cause", [
    ("@list", b"\n", "'list' names none"), ("@list", "a.ll".encode("utf-16"), "UTF-16"),
    ("--manifest=list", b'{"version": 1.0, "modules": [{"input": "a.ll"}], "modules": []}', "duplicate")])
def test_a_list_that_cannot_be_used_says_why(tmp_path: Path, name: str, contents: bytes, cause: str) -> None:
    (tmp_path / "list").write_bytes(contents)
    assert cause in run(DAGMILL, name, cwd=tmp_path, status=1).stderr
