"""Flags, defaults and refusals of a single compilation."""
import json
import os
import re
import stat
from pathlib import Path

import pytest
from support import DAGMILL, ROOT, run
from support.samples import HEADER, function, object_of, sample


@pytest.fixture
def module(tmp_path: Path) -> Path:
    return sample(tmp_path / "m.ll")


@pytest.mark.parametrize("words", [["-O=0"], ["--O0"], ["-O", "0"], ["-O3", "-O0"], ["-j", "3", "-O0"], ["-j3", "-O0"]])
def test_spellings_agree(module: Path, words: list[str]) -> None:
    assert object_of(module, *words) == object_of(module, "-O0")


def test_flag_files_nest_and_quote(module: Path) -> None:
    spaced = module.rename(module.with_name("it's a module.ll"))
    (module.parent / "inner").write_bytes(b"\xef\xbb\xbf-O0 '-function-sections'\r\n")
    (module.parent / "outer").write_text(f'@inner -o "an object.o"\n{spaced.name}\n')
    run(DAGMILL, "@outer", cwd=module.parent)
    assert (module.parent / "an object.o").read_bytes() == object_of(spaced, "-O0", "-function-sections")


@pytest.mark.parametrize("words, message", [
    (["--relocation-modle=pic"], "did you mean '--relocation-model'"),
    (["--frobnicate"], "unknown flag '--frobnicate'"),
    (["-O7"], r"-O takes 0\|1\|2\|3, not '7'"),
    (["-filetype=exe"], r"obj\|asm\|null"),
    (["-j0"], "-j takes N"),
    (["--shard=2/2"], "-shard takes I/N"),
    (["--max-memory=lots"], "takes SIZE"),
    (["-mtriple=nonesuch-linux"], "m.ll: .*'nonesuch-linux' is not supported"),
    (["--only=absent"], "no function 'absent'"),
    (["--print-after=lunch"], "print-after takes"),
    (["@absent"], "cannot open 'absent'"),
    (["@loop"], "include itself"),
    (["other.ll"], "would both be written"),
    (["-mcpu"], "needs a value"),
])
def test_a_mistake_gets_one_line_and_changes_nothing(module: Path, words: list[str], message: str) -> None:
    (module.parent / "out.o").write_text("old")
    (module.parent / "loop").write_text("@loop")
    result = run(DAGMILL, "m.ll", "-o", "out.o", *words, status=1, cwd=module.parent)
    assert re.fullmatch(rf"dagmill: error: .*{message}.*\n", result.stderr)
    assert (module.parent / "out.o").read_text() == "old"


@pytest.mark.parametrize("layout, flags", [("E-p:32:32", []), ("e-p:64:64", []),
                                           ("e-p5:64:64", ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942"])])
def test_a_datalayout_at_odds_with_the_triple(tmp_path: Path, layout: str, flags: list[str]) -> None:
    (tmp_path / "m.ll").write_text(f'target datalayout = "{layout}"\n{HEADER}')
    assert "another byte order or pointer size" in run(DAGMILL, *flags, tmp_path / "m.ll", status=1).stderr


def test_a_harmless_llc_flag_warns(module: Path) -> None:
    result = run(DAGMILL, "-verify-machineinstrs", "-regalloc", "fast", module)
    assert result.stderr.count("has no effect") == 2
    assert module.with_suffix(".o").read_bytes() == object_of(module)


def test_the_kind_of_output(module: Path) -> None:
    text = object_of(module, "-filetype=asm")
    run(DAGMILL, module, "-o", module.with_name("named.S"))
    run(DAGMILL, module, "-filetype=asm")
    run(DAGMILL, module, "-filetype=null")
    assert b"f0:" in text and module.with_name("named.S").read_bytes() == module.with_suffix(".s").read_bytes() == text
    assert not module.with_suffix(".o").exists()


def test_as_llc_it_reads_standard_input_and_writes_assembly(module: Path) -> None:
    module.with_name("llc").symlink_to(DAGMILL)
    printed = run(module.with_name("llc"), input=module.read_bytes(), text=False).stdout
    assert printed == object_of(module, "-filetype=asm")


def test_march_replaces_the_architecture(module: Path) -> None:
    assert object_of(module, "-march=mips") == object_of(module, "-mtriple=mips-linux-gnu") != object_of(module)


@pytest.mark.threads
def test_the_bytes_do_not_depend_on_threads_or_memory(tmp_path: Path) -> None:
    module = sample(tmp_path / "m.ll", 1500)
    module.write_text(module.read_text() + function("large", 8000))
    expected = object_of(module)
    for flags in (["-j2"], ["-j3"], ["-j64"], ["-j8", "--max-memory=40M"]):
        assert object_of(module, *flags) == expected


@pytest.mark.threads
def test_the_first_error_is_the_one_reported(tmp_path: Path) -> None:
    module = sample(tmp_path / "m.ll", 1500)
    module.write_text(re.sub(r'(@"f\d*[13]00"\(i)32', r"\g<1>64", module.read_text()))
    errors = {run(DAGMILL, f"-j{threads}", module, status=1).stderr for threads in (1, 4, 32)}
    assert len(errors) == 1 and re.search(r"m.ll:\d+:\d+: function 'f100': .*\n.*%v0.*\n *\^", errors.pop())


def test_a_function_that_cannot_fit_is_named(module: Path) -> None:
    module.write_text(module.read_text() + function("vast", 60000))
    result = run(DAGMILL, "--max-memory=4M", module, status=1)
    assert re.search("function 'vast': out of memory.*max-memory", result.stderr)


def test_names_stay_text_in_diagnostics(tmp_path: Path) -> None:
    (tmp_path / "m.ll").write_text(HEADER + '@"a\\1B\\FF\\22" = appending global [1 x i8] zeroinitializer\n')
    assert "\x1b" not in run(DAGMILL, tmp_path / "m.ll", status=1).stderr
    error = json.loads(run(DAGMILL, "--diagnostics-format=json", tmp_path / "m.ll", status=1, text=False).stderr)
    assert (error["severity"], error["symbol"]) == ("error", 'a\x1b?"')


def test_print_after_and_only(module: Path) -> None:
    module.write_text(module.read_text().replace("@last = global", "@last = private global"))
    listing = run(DAGMILL, module, "--only=f1", "--print-after=all").stderr
    assert set(re.findall(r"(?m)^; (\w+) after", listing)) == {"f1"} and "after allocate" in listing
    assert re.findall(r" T (\w+)", run("llvm-nm-22", module.with_suffix(".o")).stdout) == ["f1"]


def test_a_depfile_names_the_input_and_flag_files(tmp_path: Path) -> None:
    sample(tmp_path / "a $b.ll")
    (tmp_path / "flags").write_text("-O1")
    run(DAGMILL, "@flags", "a $b.ll", "-MD", "-o", "x.o", cwd=tmp_path)
    assert (tmp_path / "x.d").read_text() == "x.o: a\\ $$b.ll flags\n"


def test_links_and_the_umask(module: Path) -> None:
    module.with_name("link.o").symlink_to("real.o")
    run(DAGMILL, module, "-o", module.with_name("link.o"), umask=0o027)
    assert module.with_name("link.o").is_symlink() and module.with_name("real.o").read_bytes() == object_of(module)
    assert stat.S_IMODE(module.with_name("real.o").stat().st_mode) == 0o640


@pytest.mark.parametrize("make_link", [os.link, os.symlink])
def test_an_output_never_replaces_its_input(module: Path, make_link) -> None:
    before = module.read_bytes()
    make_link(module, module.with_name("alias.o"))
    assert "overwrite" in run(DAGMILL, module, "-o", module.with_name("alias.o"), status=1).stderr
    assert module.read_bytes() == before


@pytest.mark.parametrize("words", [
    ["m.ll", "--report=m.ll"], ["m.ll", "-MF", "link"], ["m.ll", "--profile=./m.ll"], ["@flags", "-o", "flags"],
    ["lib.a", "-o", "lib.link"], ["m.ll", "link.ll", "--manifest=manifest"], ["report", "m.ll", "--html=link"],
    ["m.ll", "-o", "x", "--report=x"], ["m.ll", "-MD", "-o", "x.d"]], ids=" ".join)
def test_no_kind_of_output_replaces_an_input_or_another_output(module: Path, words: list[str]) -> None:
    folder = module.parent
    run("ar", "qc", "lib.a", "m.ll", cwd=folder)
    (folder / "flags").write_text("m.ll")
    (folder / "manifest").write_text('{"version": 1, "modules": [{"input": "lib.a", "output": "link"}]}')
    for link, target in (("link", "m.ll"), ("link.ll", "m.ll"), ("lib.link", "lib.a")):
        (folder / link).symlink_to(target)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert re.search("would overwrite|would both be written", run(DAGMILL, *words, status=1, cwd=folder).stderr)
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


def test_a_folder_as_the_one_input(tmp_path: Path) -> None:
    assert "this is a folder; use --out-dir" in run(DAGMILL, tmp_path, "-o", tmp_path / "m.o", status=1).stderr


def test_a_module_for_another_processor(tmp_path: Path) -> None:
    (tmp_path / "m.ll").write_text('target triple = "x86_64-pc-linux-gnu"')
    assert re.search("x86_64.* not supported; .*--target", run(DAGMILL, tmp_path / "m.ll", status=1).stderr)


def test_the_manual_names_every_flag() -> None:
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    flags = re.findall(r"(?m)^  --?([\w-]+)", run(DAGMILL, "--help").stdout)
    assert len(flags) > 30 and not [flag for flag in flags if not re.search(rf"`--?{flag}", manual)]


def test_completion() -> None:
    def offers(*words: str) -> list[str]:
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _dagmill "$1"; echo "${COMPREPLY[@]}"'
        return str(run("bash", "-c", script, ROOT / "packaging/completion.bash", DAGMILL, *words).stdout).split()

    assert offers("--rel") == ["--relocation-model"]
    assert offers("-filetype", "=") == ["obj", "asm", "null"]
