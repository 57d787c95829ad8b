"""A debugger can follow our code, and debug information never changes it."""
import json
import os
import random
import re
import subprocess
import time
from pathlib import Path

import pytest
from support import BUILD, DAGMILL, TARGETS, bitcode, compile_ir, execute, link, run

HERE = Path(__file__).parent
C, CXX = HERE / "program.c", HERE / "program.cpp"


def line_of(source, name):
    return next(number for number, line in enumerate(source.read_text().splitlines(), 1) if line.endswith(f"// {name}"))


def verified(code):
    report = run("llvm-dwarfdump-22", "--verify", code).stdout
    assert report.endswith("No errors.\n") and "warning" not in report
    return code


def debug(program, target, *commands):
    """What gdb prints, as it drives the program under qemu."""
    socket = program.parent / "gdb"
    with subprocess.Popen([*target.qemu, "-g", socket, program]) as qemu:
        try:
            while not socket.exists() and qemu.poll() is None:
                time.sleep(0.01)
            script = ["set width 0", f"target remote {socket}", *commands]
            result = run("gdb-multiarch", "-nx", "-batch", *(f"--eval-command={line}" for line in script), program,
                         status=None)
        finally:
            qemu.kill()
    return result.stdout + result.stderr


def assert_in_order(text, *patterns):
    position = 0
    for pattern in patterns:
        found = re.compile(pattern).search(text, position)
        assert found, f"no /{pattern}/ after offset {position} of:\n{text}"
        position = found.end()


@pytest.mark.parametrize(("name", "clang", "flags"), [
    ("o32", 22, "-O2 -gdwarf-5"), ("o32be", 19, "-O2 -gdwarf-4"), ("n64", 14, "-O2 -gdwarf-4"),
    ("n64be", 16, "-O2 -gdwarf-5 -S"), ("o32be", 22, "-O0 -gdwarf-5"), ("n64", 19, "-O0 -gdwarf-4 -S"),
])
def test_gdb_follows_c(name, clang, flags, tmp_path):
    target = TARGETS[name]
    module = bitcode(C, tmp_path / "module", target, *flags.split(), clang=f"clang-{clang}")
    program = link([verified(compile_ir(module, tmp_path / "code.o", target))], tmp_path / "program", target)
    text = debug(program, target, "break observe", "continue", "backtrace", "up 2", "print table", "print calls",
                 "print origin", "print greeting", "print ones.bytes", "whatis ones", "delete",
                 f"break program.c:{line_of(C, 'loop')} if i == 3", "continue", "print total", "up", "print start")
    assert_in_order(
        text,
        rf"#0  observe \(something=0x\w+ <greeting>\) at \S*program.c:{line_of(C, 'leaf')}\n",
        rf"#1 .* twice \(half=-8\) at \S*program.c:{line_of(C, 'inlined')}\n",
        rf"#2 .* middle \(big=4886718345, small=-9 '.*', colour=GREEN, ratio=2.5.*program.c:{line_of(C, 'middle')}\n",
        rf"#3 .* main \(\) at \S*program.c:{line_of(C, 'main')}\n",
        r"= \{10, 20, 30\}", "= 42", r"= \{x = 3, y = -4, wide = 5, tall = 300, next = 0x\w+ <origin>\}", '= "hello"',
        r'= \{"\\001\\001", "\\001\\001"\}', "type = word", r"\$\d+ = -13\n", r"\$\d+ = 5\n")


@pytest.mark.parametrize(("name", "flags"), [("o32", "-O0 -gdwarf-4"), ("n64", "-O1 -gdwarf-5")])
def test_gdb_follows_cxx(name, flags, tmp_path):
    target = TARGETS[name]
    module = bitcode(CXX, tmp_path / "module", target, "-std=c++17", *flags.split())
    program = link([verified(compile_ir(module, tmp_path / "code.o", target))], tmp_path / "program", target, cxx=True)
    text = debug(program, target, "break outer::inner::Box<short>::convert<int>", "continue", "print *this", "up",
                 "print counter", "print box.id", "ptype box")
    assert_in_order(
        text, r"outer::inner::Box<short>::convert<int> \(this=(this@entry=)?0x\w+, scale=2\)",
        f"cpp:{line_of(CXX, 'method')}\n",
        r"<outer::inner::Base> = \{.*id = 11\}.*static made = 5, item = 21, state = outer::.*::State::full",
        "= 9\n", "= 11\n", r"struct outer::inner::Box<short> .*: public virtual outer::inner::Base",
        r"virtual int kind\(void\) const")


def test_a_thread_local_variable_is_at_its_offset(tmp_path):
    target = TARGETS["o32"]
    code = compile_ir(bitcode(C, tmp_path / "module", target, "-gdwarf-5"), tmp_path / "code.o", target)
    run(*target.gcc(), "-shared", code, "-o", tmp_path / "library.so")
    entry = run("llvm-dwarfdump-22", "--name=per_thread", tmp_path / "library.so").stdout
    assert "DW_OP_const4u 0x0, DW_OP_form_tls_address" in entry


def section(code, name):
    return run("llvm-objdump-22", "-s", "-r", "-j", name, code).stdout.split("\n", 2)[2]


@pytest.mark.parametrize("name", ["o32", "n64be"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_code_is_the_same_without_it(name, level, tmp_path):
    target = TARGETS[name]
    module = bitcode(HERE.parent / "ir/sample.cpp", tmp_path / "module", target, "-g", level)
    run("opt-22", "--strip-debug", module, "-o", tmp_path / "stripped")
    with_it, without = (compile_ir(each, each.with_suffix(".o"), target) for each in (module, tmp_path / "stripped"))
    assert section(verified(with_it), ".text") == section(without, ".text")


def test_assembly_text_holds_the_same(tmp_path):
    target = TARGETS["o32"]
    module = bitcode(CXX, tmp_path / "module", target, "-std=c++17", "-g")
    compile_ir(module, tmp_path / "code.s", target, "-filetype=asm")
    run("clang-22", f"--target={target.triple}", "-fPIC", "-c", tmp_path / "code.s", "-o", tmp_path / "assembled.o")
    direct, assembled = (run("llvm-dwarfdump-22", "--debug-info", "--debug-line", code).stdout.split("\n", 1)[1]
                         for code in (compile_ir(module, tmp_path / "code.o", target), tmp_path / "assembled.o"))
    assert "convert<int>" in direct == assembled


def test_joined_modules_keep_their_files(tmp_path):
    target = TARGETS["n64"]
    modules = [bitcode(source, tmp_path / source.name, target, "-g") for source in (C, HERE.parent / "ir/sample.cpp")]
    run("llvm-link-22", *modules, "-o", tmp_path / "joined")
    code = verified(compile_ir(tmp_path / "joined", tmp_path / "code.o", target))
    places = run("llvm-symbolizer-22", "--obj", code, "main", "_Z3mixDv4_iS_").stdout
    assert re.search(r"program\.c:4\d", places) and re.search(r"sample\.cpp:27", places)


def rustc(*arguments, **options):
    run("/usr/bin/rustc", "--target=mipsel-unknown-linux-gnu", "--crate-type=lib", "--edition=2024", "-g",
        "-Cpanic=abort", "-Copt-level=2", "-Ccodegen-units=1", "--cap-lints=allow", *arguments,
        env={**os.environ, "RUSTC_BOOTSTRAP": "1"}, timeout=1800, **options)


def rust_core():
    """A folder with the core library as bitcode. It takes half a minute to make, so it is kept."""
    folder = BUILD / "tests" / "-".join(run("/usr/bin/rustc", "--version").stdout.split()[:2])
    if not (folder / "libcompiler_builtins.rmeta").exists():
        rustc("/usr/lib/rustlib/src/rust/library/core/src/lib.rs", "--crate-name=core", "--emit=llvm-bc,metadata",
              "-Zforce-unstable-if-unmarked", f"--out-dir={folder}")
        rustc("-", "--crate-name=compiler_builtins", "--emit=metadata", f"-L{folder}", f"--out-dir={folder}",
              input="#![feature(compiler_builtins)] #![compiler_builtins] #![no_std]")
    return folder


@pytest.mark.outside
def test_rust_runs_and_gdb_follows_it(tmp_path):
    target, core = TARGETS["o32"], rust_core()
    rustc(HERE / "program.rs", f"-L{core}", "--emit=llvm-bc", f"--out-dir={tmp_path}")
    objects = [verified(compile_ir(module, tmp_path / f"{module.stem}.o", target))
               for module in (tmp_path / "program.bc", core / "core.bc")]
    program = link(objects, tmp_path / "program", target)
    assert execute(program, target) == (f"Band {{ width: {2**64 - 1}, height: 2.5 }} {2**65 - 2}\n"
                                        "Square(200) 40000\nDot 0\n")
    text = debug(program, target, "break program::area", *["continue", "print *shape"] * 3)
    assert_in_order(text, rf"Shape::Band\{{width: {2**64 - 1}, height: 2.5\}}", r"Shape::Square\(200\)", "Shape::Dot")


VALUES = HERE / "values.c"


@pytest.mark.parametrize(("name", "cflags", "flags"), [
    ("o32", "-gdwarf-5", "-compress-debug-sections=zlib"), ("n64be", "-gdwarf-5 -S", "-dwarf-version=4"),
])
def test_gdb_recovers_values(name, cflags, flags, tmp_path):
    target = TARGETS[name]
    module = bitcode(VALUES, tmp_path / "module", target, *cflags.split())
    code = compile_ir(module, tmp_path / "code.o", target, flags)
    text = debug(link([verified(code)], tmp_path / "program", target), target, "break observe", "continue", "up",
                 "continue", "up", "print sum", "continue", "up", "print row", "print sizeof row", "print sink")
    assert_in_order(text, r"forgets \(gone=(gone@entry=)?41\)", r"\$1 = 12\n", r"\$2 = \{0, 1, 4\}", r"\$3 = 12\n",
                    r"\$4 = 3\n")


@pytest.mark.parametrize("version", [2, 3])
def test_gdb_follows_old_versions(version, tmp_path):
    target = TARGETS["o32"]
    code = compile_ir(bitcode(C, tmp_path / "module", target, "-g"), tmp_path / "code.o", target,
                      f"-dwarf-version={version}")
    assert f"version = 0x000{version}," in run("llvm-dwarfdump-22", code).stdout
    text = debug(link([verified(code)], tmp_path / "program", target), target, "break observe", "continue",
                 "backtrace", "print origin")
    assert_in_order(text, r"twice \(half=-8\)", r"x = 3, y = -4, wide = 5, tall = 300")


def test_gdb_follows_a_split_unit(tmp_path):
    """At -O0, as gdb 13 ignores the base address of a location list in a .dwo file."""
    target, split = TARGETS["o32be"], tmp_path / "code.dwo"
    code = compile_ir(bitcode(C, tmp_path / "module", target, "-O0", "-g"), tmp_path / "code.o", target,
                      f"-split-dwarf-file={split}", f"-split-dwarf-output={split}", "-compress-debug-sections=zlib")
    text = debug(link([verified(code)], tmp_path / "program", target), target, "break observe", "continue",
                 "backtrace", "print origin")
    assert_in_order(text, r"twice \(half=-8\)", r"x = 3, y = -4, wide = 5, tall = 300")


def dump(code):
    return run("llvm-dwarfdump-22", "--debug-info", "--debug-line", code).stdout.split("\n", 1)[1]


@pytest.mark.parametrize(("name", "method"), [("o32be", "zlib"), ("n64", "zstd")])
def test_compressed_sections_hold_the_same(name, method, tmp_path):
    """The names are long enough for several slices."""
    target = TARGETS[name]
    (tmp_path / "many.c").write_text("".join(f"int v{i}_{'long' * 500} = {i};\n" for i in range(1200)))
    module = bitcode(tmp_path / "many.c", tmp_path / "module", target, "-g")
    plain = compile_ir(module, tmp_path / "plain.o", target)
    packed = compile_ir(module, tmp_path / "packed.o", target, f"-compress-debug-sections={method}")
    assert packed.stat().st_size < plain.stat().st_size - 2_000_000
    assert dump(packed) == dump(plain)


def test_a_split_unit_leaves_only_a_skeleton(tmp_path):
    target = TARGETS["n64"]
    module, split = bitcode(CXX, tmp_path / "module", target, "-std=c++17", "-g"), tmp_path / "code.dwo"
    code = compile_ir(module, tmp_path / "code.o", target, "-split-dwarf-file=code.dwo", f"-split-dwarf-output={split}")
    assert "convert<int>" in dump(split) and "DW_TAG_subprogram" not in dump(code)
    assert ".rel" not in run("llvm-readelf-22", "-S", split).stdout
    text = compile_ir(module, tmp_path / "code.s", target, "-split-dwarf-file=code.dwo", "-filetype=asm")
    run("clang-22", f"--target={target.triple}", "-fPIC", "-c", text, "-o", tmp_path / "single.o")
    assert dump(tmp_path / "single.o").count("DW_TAG_") == dump(split).count("DW_TAG_") + 1


@pytest.mark.parametrize(("chip", "frame"), [("gfx90a", r"DW_OP_lit6, DW_OP_shr, "), ("gfx942", "")])
def test_variables_of_a_gpu_are_in_private_memory(chip, frame, tmp_path):
    (tmp_path / "kernel.cl").write_text("int twice(int half_of) { return 2 * half_of; }\n")
    run("clang-22", "--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-nogpulib", "-O0", "-g", "-c", "-emit-llvm",
        tmp_path / "kernel.cl", "-o", tmp_path / "module")
    run(DAGMILL, "-O0", tmp_path / "module", "-o", tmp_path / "code.o")
    entry = run("llvm-dwarfdump-22", "--name=half_of", verified(tmp_path / "code.o")).stdout
    assert re.search(rf"DW_OP_bregx SGPR3[23]\+\d+, {frame}.*DW_OP_lit5, DW_OP_swap, DW_OP_xderef", entry), entry


def debug_bytes(code):
    return sum(map(int, re.findall(r"(?m)^\.debug_\w+ +(\d+)", run("llvm-size-22", "-A", code).stdout)))


def test_a_deep_scope_costs_no_more_than_a_shallow_one_or_than_with_llc(tmp_path):
    def size(depth):
        nodes = [f"!{10 + k} = distinct !DILocation(line: 1, scope: !3{f', inlinedAt: !{9 + k}' if k else ''})"
                 for k in range(depth + 1)]
        stores = f"store volatile i32 0, ptr %p, !dbg !10\nstore volatile i32 1, ptr %p, !dbg !{10 + depth}\n" * 2000
        (tmp_path / "deep.ll").write_text(
            f"define void @f(ptr %p) !dbg !3 {{\n{stores}ret void\n}}\n!llvm.dbg.cu = !{{!0}}\n"
            '!llvm.module.flags = !{!2}\n!4 = !DISubroutineType(types: !{null})\n'
            '!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)\n'
            '!1 = !DIFile(filename: "f.c", directory: "/")\n!2 = !{i32 2, !"Debug Info Version", i32 3}\n'
            '!3 = distinct !DISubprogram(name: "f", file: !1, type: !4, unit: !0, spFlags: DISPFlagDefinition)\n'
            + "\n".join(nodes))
        return debug_bytes(compile_ir(tmp_path / "deep.ll", tmp_path / "deep.o", TARGETS["o32"]))

    shallow, deep = size(1), size(100)
    run("llc-22", "-mtriple=mipsel-linux-gnu", "-filetype=obj", tmp_path / "deep.ll", "-o", tmp_path / "llc.o")
    assert deep < shallow + 100 * 30 and deep < 1.01 * debug_bytes(tmp_path / "llc.o")


@pytest.mark.parametrize("name", ["o32", "n64be"])
def test_as_many_variables_have_places_as_with_llc_at_no_more_bytes_each(name, tmp_path):
    """Its inlined helpers work on narrow integers, in loops that are scheduled, with values that sink."""
    target = TARGETS[name]
    (tmp_path / "dxt.c").write_text("#include <string.h>\n#define STB_DXT_IMPLEMENTATION\n#include <stb/stb_dxt.h>\n")
    module = bitcode(tmp_path / "dxt.c", tmp_path / "module", target, "-O2", "-g", "-idirafter", "/usr/include")
    run("llc-22", "-relocation-model=pic", "-filetype=obj", module, "-o", tmp_path / "llc.o")
    codes = verified(compile_ir(module, tmp_path / "code.o", target)), tmp_path / "llc.o"
    ours, theirs = (json.loads(run("llvm-dwarfdump-22", "--statistics", code).stdout)["#source variables with location"]
                    for code in codes)
    assert ours >= 0.98 * theirs and debug_bytes(codes[0]) / ours <= debug_bytes(codes[1]) / theirs


def test_an_emulated_thread_local_variable_can_be_printed_by_a_call(tmp_path):
    target = TARGETS["o32"]
    (tmp_path / "tls.c").write_text("_Thread_local int count = 5;\nvoid stop(void) {}\n"
                                    "int main(void) { count += 2; stop(); return 0; }\n")
    module = bitcode(tmp_path / "tls.c", tmp_path / "module", target, "-O0", "-g")
    code = compile_ir(module, tmp_path / "code.o", target, "-emulated-tls")
    text = debug(link([verified(code)], tmp_path / "program", target), target, "break stop", "continue",
                 "print *(int *)__emutls_get_address(&'__emutls_v.count')")
    assert "= 7\n" in text


def random_function(rng):
    """Its variables are set once and in order, and `observe` tells how many are."""
    names, lines = ["a", "b", "c"], []
    for i in range(24):
        x, y = rng.choice(names), rng.choice(names)
        value = rng.choice([f"{x} + {rng.randrange(-99, 99)}", f"{x} + {y}", f"{x} - {y}", f"{x} * 3u", f"{x} & {y}",
                            f"{x} >> 2", f"{x} < {y}", "sink", str(rng.randrange(-999, 999)), f"passed({x})"])
        kind = rng.choice(["int", "unsigned", "unsigned", "short", "unsigned char", "long long"])
        lines.append(f"{kind} v{i} = {value};")
        names.append(f"v{i}")
        if rng.random() < 0.3:
            lines.append(f"if (sink) {{ observe({i}); sink = {rng.choice(names)}; sink = 77; }}")
    return "(unsigned a, int b, short c) {\n" + "\n".join(lines) + f"\nreturn {' ^ '.join(rng.sample(names, 5))};\n}}\n"


@pytest.mark.parametrize("name", ["o32", "n64be"])
def test_optimized_variables_are_right_or_absent(name, tmp_path):
    target, rng, count = TARGETS[name], random.Random(name), 12
    (tmp_path / "random.c").write_text(
        "volatile int sink = 5;\nstatic int passed(int x) { return x ^ 9; }\n"
        "__attribute__((noinline)) void observe(int set) { __asm__ volatile(\"\" : : \"r\"(set) : \"memory\"); }\n"
        + "".join(f"__attribute__((noinline)) int f{i}{random_function(rng)}" for i in range(count))
        + "int main(void) {" + "".join(f"sink = f{i}({i} * 1001, sink, -{i}); sink = 5;" for i in range(count)) + "}\n")
    (tmp_path / "script").write_text("set print entry-values no\nbreak observe\ncommands\nprint set\nup\ninfo args\n"
                                     "info locals\ncontinue\nend\ncontinue\n")

    def values(level):
        folder = tmp_path / level
        folder.mkdir()
        module = bitcode(tmp_path / "random.c", folder / "module", target, "-g", "-fwrapv", level)
        program = link([compile_ir(module, folder / "code.o", target, level)], folder / "program", target)
        stops = re.split(r"(?m)^\$\d+ = (\d+)$", debug(program, target, f"source {tmp_path / 'script'}"))
        return {(i, variable): value for i in range(1, len(stops), 2)
                for variable, number, value in re.findall(r"(?m)^([abc]|v(\d+)) = (-?\d+)", stops[i + 1])
                if int(number or 0) <= int(stops[i])}

    truth, shown = values("-O0"), values("-O2")
    assert len(shown) > len(truth) / 3 > 200
    assert [(key, value, truth[key]) for key, value in shown.items() if value != truth[key]] == []


def test_a_variable_is_right_at_every_instruction(tmp_path):
    """Instructions that fill stalls and delay slots run out of their order. Each variable has one value, or none."""
    target, rng = TARGETS["o32"], random.Random(1)
    given, values, lines = {f"in[{i}]": 3 + 7 * i for i in range(8)}, {}, []
    for i in range(60):
        x, y = (rng.choice([*values][-4:] if i and rng.random() < 0.6 else [*given]) for _ in "xy")
        operation = rng.choice("+*^-")
        lines.append(f"unsigned v{i} = {x} {operation} {y};" + f" out[{i}] = v{i};" * (rng.random() < 0.5))
        values[f"v{i}"] = eval(f"{(given | values)[x]} {operation} {(given | values)[y]}") % 2**32
    (tmp_path / "steps.c").write_text(
        "unsigned in[] = {3, 10, 17, 24, 31, 38, 45, 52}, out[60];\n__attribute__((noinline)) void f(void) {\n"
        + "\n".join(lines) + "\n}\nint main(void) { f(); }\n")
    (tmp_path / "script").write_text("break *f\ncontinue\nwhile $pc >= f && $pc < main\ninfo locals\nstepi\nend\n")
    module = bitcode(tmp_path / "steps.c", tmp_path / "module", target, "-O2", "-g")
    program = link([compile_ir(module, tmp_path / "code.o", target)], tmp_path / "program", target)
    shown = re.findall(r"(?m)^(v\d+) = (\d+)$", debug(program, target, f"source {tmp_path / 'script'}"))
    assert len({name for name, _ in shown}) > 30
    assert {(name, value) for name, value in shown if int(value) != values[name]} == set()


def test_a_giant_is_described_alike_by_any_number_of_workers(tmp_path):
    count, target = 2200, TARGETS["o32"]
    body = "".join(f"{{ int a{i} = next(x), b{i} = next(a{i}); x = next(a{i} + b{i}); }}\n" for i in range(count))
    (tmp_path / "giant.c").write_text(f"int next(int);\nint giant(int x) {{\n{body}return x;\n}}\n")
    module = bitcode(tmp_path / "giant.c", tmp_path / "module", target, "-O1", "-g")
    alone, shared = (compile_ir(module, tmp_path / f"{jobs}.o", target, f"-j{jobs}") for jobs in (1, 4))
    assert alone.read_bytes() == shared.read_bytes()
    figures = json.loads(run("llvm-dwarfdump-22", "--statistics", verified(shared)).stdout)
    assert figures["#source variables with location"] == 2 * count + 1
