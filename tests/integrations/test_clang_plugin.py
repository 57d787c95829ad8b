"""clang -fpass-plugin=dagmill-clang.so"""
import json
import os
import re
import shutil
import subprocess

import pytest
from support import BUILD, CLANG, DAGMILL, ROOT, TARGETS, built, execute, link, run
from support.samples import TARGET, sample

pytestmark = pytest.mark.outside
PLUGIN = BUILD / "dagmill-clang.so"
FLAG = f"-fpass-plugin={PLUGIN}"
MIPS = f"--target={TARGET.triple}"
STRICT = "-Werror=backend-plugin"
REFUSED = 'void f(void) { asm(".set micromips; nop; .set nomicromips"); }'
PROGRAM = """volatile int zero, one = 1;
__attribute__((constructor)) void start(void) { one = zero; }
int divide(int a, int b) { return a / b; }
double mix(double a, double b, double *c) { return a * b + *c; }
"""


@pytest.fixture(scope="module", autouse=True)
def plugin():
    built(PLUGIN.name)


@pytest.fixture
def clang(tmp_path):
    """Compiles text as in.c, to `out`."""
    def call(source, *flags, status=0, flag=FLAG, compiler=CLANG, **variables):
        (tmp_path / "in.c").write_text(source)
        return run(compiler, MIPS, *[flag] * bool(flag), "-c", *flags, "in.c", "-o", "out", cwd=tmp_path,
                   status=status, env={**os.environ, **variables}).stderr
    return call


def is_ours(path):
    return "dagmill" in run("readelf", "-p", ".comment", path).stdout


def described(path):
    return run("llvm-readelf-22", "-AhrSW", path).stdout + run("llvm-objdump-22", "-d", path).stdout


@pytest.mark.parametrize("name, flags", [("o32be", ["-O0", "-g"]), ("n64", ["-Os", "-ffunction-sections"]),
                                         ("n32", ["-O2"]), ("o32", ["-O2", "-save-temps"]),
                                         ("o32", ["-O2", "-g", "-fno-integrated-as"])])
def test_a_program_runs(tmp_path, name, flags):
    target = TARGETS[name]
    run(CLANG, f"--target={target.triple}", FLAG, STRICT, *flags, "-c", *ROOT.glob("examples/hello/*.c"), cwd=tmp_path)
    objects = [tmp_path / "main.o", tmp_path / "fibonacci.o"]
    assert all(map(is_ours, objects))
    assert execute(link(objects, tmp_path / "program", target), target) == "fibonacci(30) = 832040\n"


def test_an_exception_is_caught(clang, tmp_path):
    clang("int main() { try { throw 7; } catch (int n) { return n - 7; } return 1; }", "-xc++", STRICT)
    execute(link([tmp_path / "out"], tmp_path / "program", TARGET, cxx=True), TARGET)


@pytest.mark.parametrize("flag, sign", [
    ("-march=mips32r6", "ISA: MIPS32r6"),
    ("-msoft-float", "Soft float"),
    ("-mfp64", r"Hard float.*64-bit FPU"),
    ("-mnan=2008", "nan2008"),
    ("-fdata-sections", r"\.data\.n"),
    ("-fno-pic -mno-abicalls -G8", r"\.sdata"),
])
def test_settings_reach_a_file_without_functions(clang, tmp_path, flag, sign):
    clang("int n = 1;", STRICT)
    assert not re.search(sign, described(tmp_path / "out"))
    clang("int n = 1;", STRICT, *flag.split())
    assert is_ours(tmp_path / "out") and re.search(sign, described(tmp_path / "out"))


@pytest.mark.parametrize("flag, sign", [
    ("-ffunction-sections", r"\.text\.divide"),
    ("-mno-check-zero-division", r"\bteq\b"),
    ("-mno-ldc1-sdc1", r"\bldc1\b"),
    ("-fno-pic", "R_MIPS_GOT16"),
    ("-fno-zero-initialized-in-bss", r"\.bss +NOBITS +\w+ \w+ (?!000000)"),
    ("-fno-use-init-array", r"\.ctors"),
])
def test_a_setting_changes_the_code_as_it_changes_clangs(clang, tmp_path, flag, sign):
    def has_sign(*flags, **options):
        clang(PROGRAM, "-O2", STRICT, *flags, **options)
        return bool(re.search(sign, described(tmp_path / "out")))

    assert has_sign(*flag.split()) == has_sign(*flag.split(), flag=None) != has_sign()


@pytest.mark.parametrize("flag", [
    "-fbasic-block-address-map", "-fexperimental-call-graph-section", "-femulated-tls", "-fsjlj-exceptions",
    "-falign-loops=64", "-G8 -mno-abicalls -fno-pic", "-g -gdwarf-aranges",
    "-g -gstrict-dwarf -gdwarf-3", "-mllvm -mips-tail-calls", "-mfix4300", "-mno-relax-pic-calls"])
def test_no_setting_is_lost_without_a_word(clang, tmp_path, flag):
    source = PROGRAM + """_Thread_local int own;
        int other(int);
        int pass(int n) { return other(n); }
        float wrap(float a, float b) { while (other(own)) a *= b * b; return a; }"""
    base = ["-O2", "-fexceptions", *["-g"] * flag.startswith("-g ")]
    clang(source, *base)
    plain = (tmp_path / "out").read_bytes()
    flags = ["-Xclang", flag] if flag == "-fbasic-block-address-map" else flag.split()
    said = clang(source, *base, *flags)
    assert "dagmill: " in said or (tmp_path / "out").read_bytes() != plain
    assert is_ours(tmp_path / "out") != ("clang's own back end" in said)


FRAMES = """void use(char *);
void small(void) {}
static __attribute__((noinline)) void large(void) { char bytes[4000]; use(bytes); }
void varying(int count) { char bytes[count]; use(bytes); large(); }
"""


@pytest.mark.parametrize("flags", [[], ["-g"], ["-ffunction-sections", "-save-temps"]])
def test_stack_usage(clang, tmp_path, flags):
    assert not clang(FRAMES, "-O2", "-fstack-usage", "-fstack-size-section", *flags)
    (usage,) = tmp_path.glob("*.su")
    rows = sorted(line.split("\t") for line in usage.read_text().splitlines())
    assert [(row[0], row[2]) for row in rows] == [("in.c:2:small", "static"), ("in.c:3:large", "static"),
                                                  ("in.c:4:varying", "dynamic")]
    assert rows[0][1] == "0" and 4000 < int(rows[1][1]) < 4100
    assert f"addiu\t$sp, $sp, -{int(rows[1][1]):#x}" in described(tmp_path / "out")
    assert (".debug_info" in described(tmp_path / "out")) == ("-g" in flags)
    (tmp_path / "use.c").write_text("void use(char *bytes) {}\nint main(void) {}")
    program = link([tmp_path / "out", tmp_path / "use.c"], tmp_path / "program", TARGET)
    sizes = re.findall(r"(?m)^ +(\d+) +(\w+)$", run("llvm-readelf-22", "--stack-sizes", program).stdout)
    assert sorted(sizes) == [("0", "small"), (rows[1][1], "large")]


def test_constructors_keep_their_order_in_ctors(clang, tmp_path):
    source = "int putchar(int);\nint main(void) {}\n" + "".join(
        f"__attribute__(({kind}({priority}))) void {letter}(void) {{ putchar('{letter}'); }}\n"
        for kind, letters in (("constructor", "cdba"), ("destructor", "fegh"))
        for letter, priority in zip(letters, (65535, 65535, 300, 200)))
    clang(source, "-fno-use-init-array", STRICT)
    assert execute(link([tmp_path / "out"], tmp_path / "program", TARGET), TARGET) == "abcdefgh"


def test_assembly_searches_the_include_path(clang, tmp_path):
    (tmp_path / "my data").mkdir()
    (tmp_path / "my data/blob").write_text("a needle")
    clang(r'asm(".data; .incbin \"blob\"");', "-Imy data", STRICT)
    assert b"a needle" in (tmp_path / "out").read_bytes()


@pytest.mark.parametrize("flag, sign", [
    ("-gdwarf-3", "version = 0x0003"), ("-gz", r"\.debug_info .* C "), ("-gz=zstd", r"\.debug_info .* C "),
    ("-gsplit-dwarf", r'DW_AT_dwo_name\s+\("out.dwo"'), ("-gsplit-dwarf=single", r"\.debug_info\.dwo ")])
def test_debug_settings(clang, tmp_path, flag, sign):
    clang(PROGRAM, "-g", flag, STRICT)
    units = run("llvm-dwarfdump-22", "--debug-info", *tmp_path.glob("out*")).stdout
    assert re.search(sign, units + described(tmp_path / "out")) and '"divide"' in units
    assert (tmp_path / "out.dwo").exists() == (flag == "-gsplit-dwarf")


def test_the_object_is_the_commands(clang, tmp_path):
    clang(PROGRAM, "-O1", "-fPIC", "-emit-llvm")
    expected = run(DAGMILL, "-O1", tmp_path / "out", "-o", "-", text=False).stdout
    clang(PROGRAM, "-O1", "-fPIC")
    assert (tmp_path / "out").read_bytes() == expected


def test_a_refusal_falls_back_with_one_warning(clang, tmp_path):
    said = clang(REFUSED)
    assert re.match(r"warning: dagmill: in 'f': .*micromips.*own back end \[-Wbackend-plugin\]\nin.c:1:\d+: note", said)
    assert said.endswith("1 warning generated.\n")
    ours = (tmp_path / "out").read_bytes()
    clang(REFUSED, flag=None)
    assert ours == (tmp_path / "out").read_bytes()
    assert "error: dagmill: " in clang(REFUSED, STRICT, status=1) and not (tmp_path / "out").exists()


@pytest.mark.parametrize("flags", ["-mmicromips", "--target=amdgcn-amd-amdhsa -mcpu=gfx803 -nogpulib"])
def test_a_processor_that_dagmill_lacks_falls_back(clang, tmp_path, flags):
    assert "own back end" in clang("int next(int n) { return n + 1; }", *flags.split())
    assert "next" in run("llvm-nm-22", tmp_path / "out").stdout


def test_mllvm_options(clang, tmp_path):
    assert not clang(PROGRAM, "-mllvm", "-inline-threshold=9") and is_ours(tmp_path / "out")
    assert "-enable-misched=0 has no effect" in clang(PROGRAM, "-mllvm", "-enable-misched=0")
    assert "'-tail-dup-size=9' is not supported" in clang(PROGRAM, "-mllvm", "-tail-dup-size=9")
    assert not clang(PROGRAM, "-mllvm", "-tail-dup-size=9", DAGMILL_FLAGS="--ignore=tail-*")
    assert "hides its -mllvm options" in clang(PROGRAM, "-Xclang", "-gno-codeview-command-line")


@pytest.mark.parametrize("line, flags, status, expected", [
    ('asm("no_such $2");', [], 1, r"in.c:3:\d+: error: unknown instruction"),
    ('void never(void) __attribute__((error("why"))); never();', [], 1, r"in.c:3:\d+: error: call to 'never' .*why"),
    ('void rare(void) __attribute__((warning("why"))); rare();', [], 0, r"in.c:3:.*why \[-Wattribute-warning"),
    ("char large[999]; use(large);", ["-Wframe-larger-than=500"], 0, r"in.c:2:6: .*\(10\d\d\) exceeds limit \(500\)"),
    ("char large[999]; use(large);", ["-Wframe-larger-than=500", "-Werror"], 1, r"in.c:2:6: error: stack frame"),
])
def test_a_diagnostic_has_its_source_line(clang, tmp_path, line, flags, status, expected):
    said = clang(f"void use(char *);\nvoid f(void) {{\n{line}\n}}\n", *flags, status=status)
    assert len(re.findall(expected, said)) == 1 and ("asm" in line) == ("own back end" in said)
    assert is_ours(tmp_path / "out") if status == 0 else not (tmp_path / "out").exists()


def test_another_target_passes_in_silence(clang, tmp_path):
    assert not clang(PROGRAM, "--target=x86_64-linux-gnu", DAGMILL_FLAGS="--wrong") and not is_ours(tmp_path / "out")


@pytest.mark.parametrize("version", [14, 19])
def test_another_clang_is_told_so(clang, tmp_path, version):
    assert re.fullmatch(r"error: .* needs clang 22, .*\n", clang(PROGRAM, compiler=f"clang-{version}", status=1))
    assert os.listdir(tmp_path) == ["in.c"]


def test_flags_from_the_environment(clang, tmp_path):
    (tmp_path / "my flags").write_text("-function-sections\n")
    clang(PROGRAM, DAGMILL_FLAGS="-j2 '@my flags'")
    assert ".text.divide" in described(tmp_path / "out")
    assert "divide" in clang(PROGRAM, DAGMILL_FLAGS="--print-after=lower")
    for wrong in ("--wrong", "-j0", "@missing", "--profile=in.c/folder"):
        assert "error: dagmill: " in clang(PROGRAM, DAGMILL_FLAGS=wrong, status=1) and not (tmp_path / "out").exists()


def test_a_build_is_profiled_into_one_folder(clang, tmp_path):
    for level in ("-O0", "-O2", "-O2"):
        clang(PROGRAM, level, DAGMILL_FLAGS=f"--profile={tmp_path}/a/profiles")
    profiles = list(tmp_path.glob("a/profiles/*"))
    assert len(profiles) == 2 and json.loads(profiles[0].read_text())["modules"] == [["in.c"]]
    assert "divide" in run(DAGMILL, "report", *profiles).stdout


def test_threads(tmp_path):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("one processor needs no token")
    small, large = sample(tmp_path / "small.ll", 400), sample(tmp_path / "large.ll", 400, data=600_000)
    os.mkfifo(tmp_path / "jobs")
    server = os.open(tmp_path / "jobs", os.O_RDWR | os.O_NONBLOCK)

    def threads_for(module, make_flags):
        trace = ["strace", "--seccomp-bpf", "-fqq", "-e", "trace=clone,clone3"]
        if subprocess.run([*trace, "true"]).returncode:
            pytest.skip("processes cannot be traced here")
        said = run(*trace, CLANG, MIPS, FLAG, "-w", "-c", module, cwd=tmp_path,
                   env={**os.environ, "MAKEFLAGS": make_flags}).stderr
        return 1 + said.count("CLONE_THREAD")

    assert threads_for(small, "") == 1 and threads_for(large, "") == 2
    assert threads_for(large, "-j4 --jobserver-auth=8,9") == 1
    assert threads_for(large, f"-j4 --jobserver-auth=fifo:{tmp_path}/jobs") == 1
    os.write(server, b"t")
    assert threads_for(large, f"-j4 --jobserver-auth=fifo:{tmp_path}/jobs") == 2
    assert os.read(server, 9) == b"t"
    os.close(server)


def test_ccache(tmp_path):
    copy = shutil.copy(PLUGIN, tmp_path)
    (tmp_path / "in.c").write_text(PROGRAM)
    environment = {**os.environ, "CCACHE_DIR": str(tmp_path / "cache"), "CCACHE_EXTRAFILES": copy}

    def hits(*flags):
        run("ccache", CLANG, MIPS, *flags, "-c", "in.c", cwd=tmp_path, env=environment)
        assert is_ours(tmp_path / "in.o") == bool(flags)
        return sum(map(int, re.findall(r"_cache_hit\t(\d+)", run("ccache", "--print-stats", env=environment).stdout)))

    assert [hits(), hits(f"-fpass-plugin={copy}"), hits(f"-fpass-plugin={copy}")] == [0, 0, 1]
    with open(copy, "ab") as upgraded:
        upgraded.write(b"\0")
    assert hits(f"-fpass-plugin={copy}") == 1


def test_opencl(tmp_path):
    run(CLANG, "--target=amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-nogpulib", FLAG, STRICT, "-xcl", "-c", "-", "-o",
        tmp_path / "out", input="kernel void twice(global int *value) { *value *= 2; }")
    assert is_ours(tmp_path / "out") and "gfx1100" in run("llvm-readelf-22", "-h", tmp_path / "out").stdout


def test_the_plugin_exports_one_symbol_and_links_no_llvm():
    assert run("nm", "-D", "--defined-only", "--just-symbols", PLUGIN).stdout == "llvmGetPassPluginInfo\n"
    assert "LLVM" not in run("readelf", "-d", PLUGIN).stdout


def test_the_rest_builds_without_llvms_headers(tmp_path):
    (tmp_path / "llvm-config-22").write_text('#!/bin/sh\n[ "$1" = --version ] && echo 22.1.0 || echo /nowhere\n')
    (tmp_path / "llvm-config-22").chmod(0o755)
    run("meson", "setup", tmp_path / "build", ROOT, "-Dtests=false",
        env={**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"})
    commands = run("ninja", "-C", tmp_path / "build", "-t", "commands").stdout
    assert "libdagmill.so" in commands and "plugin" not in commands and "llvm-22" not in commands


def test_an_internal_error_never_falls_back(clang, tmp_path):
    flag = f"-fpass-plugin={built('tests/faults/broken-clang.so')}"
    message = clang("void sound(void) {}\nvoid doomed(void) {}", "-Wno-backend-plugin", flag=flag, status=1)
    for part in "error: dagmill", "internal error", "function 'doomed'", "broken_pass.c", "-emit-llvm":
        assert part in message
    assert "own back end" not in message and not (tmp_path / "out").exists()
    clang("void sound(void) {}", flag=flag)
    assert is_ours(tmp_path / "out")
