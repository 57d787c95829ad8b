"""The tables of meanings are complete and true: nothing that changes llc's object is dropped without a reason."""
import re
from pathlib import Path

import pytest
from support import CLANG, DAGMILL, run
from support.meanings import PAGE, page, rows, verdict_on

HEADERS = Path("/usr/lib/llvm-22/include/llvm/IR")
SAMPLE = Path(__file__).with_name("sample.c")
MIPS, AMDGPU = rows("MIPS") + rows("All targets"), rows("AMDGPU") + rows("All targets")
ATTRIBUTES = re.findall(r'(?m)^def \w+\s*: (\w+)Attr<\s*"([^"]+)"([^;]*);', (HEADERS / "Attributes.td").read_text())


def features(triple):
    listing = run("llc-22", f"-mtriple={triple}", "-mattr=help", input="").stderr.split("Available features")[1]
    return re.findall(r"(?m)^  (\S+) +- ", listing)


def feature_verdict(known, feature):
    return verdict_on(known, "FEATURE", feature) or verdict_on(known, "FEATURE", feature[1:])


def test_the_page_is_made_from_the_tables():
    assert PAGE.read_text() == page(), "run tests/support/meanings.py"


def test_every_name_of_llvm_is_listed():
    kinds = re.findall(r'LLVM_FIXED_MD_KIND\(\w+,\s*"([^"]+)"', (HEADERS / "FixedMetadataKinds.def").read_text())
    names = [("STRING" if "Str" in form else "ATTRIBUTE", name) for form, name, _ in ATTRIBUTES]
    names += [("ATTACHMENT", kind) for kind in kinds]
    assert len(names) > 150
    assert [name for name in names if not verdict_on(MIPS, *name) or not verdict_on(AMDGPU, *name)] == []
    for triple, known in (("mips", MIPS), ("amdgcn", AMDGPU)):
        assert [sign + name for name in features(triple) for sign in "+-"
                if not feature_verdict(known, sign + name)] == []


def test_every_calling_convention_is_as_listed(tmp_path):
    numbers = set(map(int, re.findall(r"(?m)^ +\w+ = (\d+),", (HEADERS / "CallingConv.h").read_text())))
    accepted = {int(name.split("=")[1]) for row in MIPS if row.kind == "CONVENTION" and row.verdict != "REFUSED"
                for name in row.names}
    for number in numbers:
        (tmp_path / f"{number}.ll").write_text(f"define cc {number} void @f() {{\n  ret void\n}}\n")
    errors = run(DAGMILL, "-mtriple=mipsel", "--keep-going", "--out-dir=out", ".", cwd=tmp_path, status=1).stderr
    assert len(numbers) > 60
    assert set(map(int, re.findall(r"calling convention (\d+)", errors))) == numbers - accepted


def names_in(text):
    """The (kind, name, value) of all that the tables cover."""
    found = set()
    for group in re.findall(r"(?m)^attributes #\d+ = \{(.*)\}", text):
        for key, value in re.findall(r'"([^"]+)"(?:="([^"]*)")?', group):
            found |= ({("FEATURE", each, "") for each in value.split(",")} if key == "target-features" else
                      {("STRING", key, value)})
        plain = re.sub(r'"[^"]*"(="[^"]*")?', "", group)
        found |= {("ATTRIBUTE", *pair) for pair in re.findall(r"([a-z_]+)(\([^)]*\)|=\d+)?", plain)}
    flags = re.search(r"!llvm.module.flags = !\{(.*)\}", text)[1].split(", ")
    found |= {("FLAG", *re.search(rf'(?m)^{node} = !\{{i32 \d, !"([^"]+)", (.*)', text).groups()) for node in flags}
    found |= {("METADATA", name, "") for name in re.findall(r"(?m)^!([a-z][\w.-]*) =", text)}
    return found | {("ATTACHMENT", name, "") for name in re.findall(r" !([a-zA-Z][\w.]*) !\d", text)}


def verdict(kind, name, value):
    if kind == "FEATURE":
        return feature_verdict(MIPS, name)
    return verdict_on(MIPS, kind, f"{name}={value}") or verdict_on(MIPS, kind, name)


def objects(text, *flags):
    """llc's and ours; None for a refusal."""
    results = [run(tool, "-O2", "-filetype=obj", "-relocation-model=pic", *flags, "-", "-o", "-",
                   input=text.encode(), text=False, status=None) for tool in ("llc-22", DAGMILL)]
    return [None if result.returncode else result.stdout for result in results]


def source(*flags):
    return run(CLANG, "--target=mipsel-linux-gnu", "-O2", "-fPIC", "-S", "-emit-llvm", "-w", *flags, SAMPLE, "-o", "-",
               "-fno-sanitize-ignorelist").stdout


@pytest.fixture(scope="module")
def plain():
    text = source()
    return text, objects(text)


def dropped(plain, text):
    """The new names in `text` that are not listed, or that should have changed our object as they changed llc's."""
    new = names_in(text) - names_in(plain[0])
    theirs, ours = objects(text)
    if any(verdict(*name) == "REFUSED" for name in new):
        return [] if ours is None else sorted(new)
    is_dropped = theirs not in (None, plain[1][0]) and ours == plain[1][1]
    return [name for name in sorted(new) if not verdict(*name) or (is_dropped and verdict(*name) != "SAFE")]


FLAGS = """-fstack-protector-all -fstack-protector-strong -fno-omit-frame-pointer -mstackrealign -mstack-alignment=64
-fno-jump-tables -ftrap-function=stop -fsanitize=kcfi -fsanitize=function -fsanitize=undefined -fsanitize=address
-fsanitize-coverage=trace-pc-guard,pc-table -fprofile-instr-generate,-fcoverage-mapping -fprofile-generate -pg
-finstrument-functions -finstrument-functions-after-inlining -fxray-instrument -fsplit-stack -frecord-command-line
-Xclang,-fpatchable-function-entry=2 -Xclang,--dependent-lib=m -Xclang,-fzero-call-used-regs=all -ffast-math
-Xclang,-fstack-clash-protection -mspeculative-load-hardening -fexperimental-sanitize-metadata=covered -fno-plt
-funwind-tables -fexceptions -fcommon -fsemantic-interposition -fvisibility=hidden -fshort-wchar -fno-builtin -g
-gdwarf-2 -fpseudo-probe-for-profiling -fembed-bitcode=marker -flto -flto=thin -msoft-float -mxgot -mfp64 -mnan=2008
-mmicromips -mips16 -mlong-calls -mindirect-jump=hazard -mno-implicit-float -falign-functions=64 -Os -Oz
-ftls-model=local-exec -fdenormal-fp-math=preserve-sign -fno-delete-null-pointer-checks -Wframe-larger-than=4096
-fno-optimize-sibling-calls -Xclang,-mframe-pointer=non-leaf -fno-direct-access-external-data""".split()


@pytest.mark.outside
@pytest.mark.parametrize("flags", FLAGS)
def test_no_flag_of_clang_is_dropped(flags, plain):
    assert dropped(plain, source(*re.split(r",(?=-)", flags))) == []


@pytest.mark.outside
def test_no_function_attribute_is_dropped(plain):
    names = [name for form, name, uses in ATTRIBUTES if form == "Enum" and "FnAttr" in uses]
    assert len(names) > 50
    for name in names:
        text = re.sub(r"(?m)^(attributes #\d+ = \{)", rf"\1 {'noinline optnone' if name == 'optnone' else name}",
                      plain[0])
        assert dropped(plain, text) == []


KERNEL = """
define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %q, <2 x float> %x) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <2 x float>, ptr addrspace(1) %p, i32 %id
  %old = load <2 x float>, ptr addrspace(1) %at, align 1
  %new = fmul <2 x float> %old, %x
  store <2 x float> %new, ptr addrspace(1) %q
  fence release
  call void @llvm.trap()
  ret void
}
"""


@pytest.mark.outside
@pytest.mark.parametrize(("triple", "cpu"), [("mipsel-linux-gnu", "mips32r2"), ("amdgcn-amd-amdhsa", "gfx942")])
def test_no_feature_is_dropped(triple, cpu, plain):
    known = AMDGPU if cpu.startswith("gfx") else MIPS
    text = KERNEL if known is AMDGPU else re.sub(r'"target-features"="[^"]*"', "", plain[0])
    flags = (f"-mtriple={triple}", f"-mcpu={cpu}")
    usual = objects(text, *flags)
    assert all(usual)
    lost = []
    for feature in (sign + name for name in features(triple) for sign in ("+-" if known is AMDGPU else "+")):
        if feature_verdict(known, feature) == "REFUSED":
            result = run(DAGMILL, *flags, f"-mattr={feature}", "-", "-o", "-", input=text.encode(), text=False,
                         status=None)
            lost += [feature] * (result.returncode != 1)
        elif feature_verdict(known, feature) != "SAFE":
            theirs, ours = objects(text, *flags, f"-mattr={feature}")
            lost += [feature] * (ours == usual[1] and theirs not in (None, usual[0]))
    assert lost == []


def test_an_attribute_of_a_later_llvm_is_refused():
    module = "define void @f() denormal_fpenv(preservesign) {\nret void\n}\n"
    result = run(DAGMILL, "-mtriple=mipsel", "-", "-filetype=null", input=module, status=1)
    assert re.search(":1:18: .*this attribute is newer than LLVM 22", result.stderr)
